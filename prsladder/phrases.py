"""Users' labels at the start of a sentence and within one."""

import re
from collections.abc import Mapping

# Names of persons and places that begin the labels of common covariates and diseases.
_NAMES = """
Addison African Agatston Alzheimer American Apgar Asian Barrett Barthel Braak Breslow British Burkitt
Carstairs Charlson Child Chinese Clark Cockcroft Crohn Cushing Down Duke Dukes Dupuytren East Elixhauser
English Epstein European Ewing Fagerström Finnish Framingham Fried Fuhrman Glasgow Gleason Graves Hashimoto
Hispanic Hodgkin Hoehn Huntington Japanese Kaposi Karnofsky Kawasaki Kellgren Killip Lewy Lynch Marfan Mayo
Mediterranean Ménière Montreal Nottingham Paget Parkinson Rankin Raynaud Scottish Sjögren South Townsend
Waldenström Welsh Wilms
"""
_PROPER_NAMES = frozenset(_NAMES.split())
_NAMES_A_SCORE = re.compile(r"\b(score|PRS|PGS)( |$)", re.IGNORECASE)
_FIRST_WORD = re.compile(r"([^\W\d_]{3,})(?=$|[ ,/-])")


def mid_sentence(label: str) -> str:
    """'Year of birth' as 'year of birth'. Abbreviations, symbols and names keep their capitals."""
    first = _FIRST_WORD.match(label)
    if not first or not first[1].istitle() or first[1] in _PROPER_NAMES:
        return label
    is_a_title = any(
        word.istitle() and len(word) > 2 and word not in _PROPER_NAMES for word in label.split()[1:]
    )
    return label if is_a_title else label[0].lower() + label[1:]


def score_in_words(name: str, labels: Mapping[str, str], opening: bool = False) -> str:
    """A score within a sentence, or opening one: 'the onset score', or a label that needs no article."""
    label = mid_sentence(labels[name]) if labels.get(name) else f"{name} score"
    phrase = f"the {label}" if _NAMES_A_SCORE.search(label) and not label.startswith("the ") else label
    return capitalized(phrase) if opening else phrase


def score_heading(label: str) -> str:
    """The heading of one score's rows in a table."""
    return label if _NAMES_A_SCORE.search(label) else f"Score: {label}"


def capitalized(text: str) -> str:
    """A sentence's first letter in upper case, unless the word has a spelling of its own, as 'eGFR' has."""
    return text[:1].upper() + text[1:] if text.partition(" ")[0].islower() else text
