"""The PGS Catalog's own terms for ancestries and cohorts."""

import re
from collections.abc import Iterable

NOT_REPORTED = "Not reported"
MULTIPLE = "Multiple Ancestries (report in Additional Ancestry Description column)"
_MIDDLE_EASTERN = "Greater Middle Eastern (Middle Eastern, North African, or Persian)"
# Each broad category, with the other words that authors use for it.
_ANCESTRIES = {
    "Aboriginal Australian": [],
    "African American or Afro-Caribbean": ["African American", "Afro-Caribbean"],
    "African unspecified": ["African", "AFR"],
    "Asian unspecified": ["Asian"],
    "Central Asian": [],
    "East Asian": ["EAS"],
    "European": ["EUR", "Finnish", "White British"],
    _MIDDLE_EASTERN: ["Greater Middle Eastern", "Middle Eastern", "MID"],
    "Hispanic or Latin American": ["Hispanic", "Latin American", "AMR"],
    "Native American": [],
    "Oceanian": [],
    "South Asian": ["SAS"],
    "South East Asian": [],
    "Sub-Saharan African": [],
    "Other": [],
    "Other admixed ancestry": ["Admixed"],
    NOT_REPORTED: [],
    MULTIPLE: ["Multiple ancestries", "Multiple", "Multi-ancestry"],
}
_COHORTS = {
    "UKB": ["UK Biobank", "UKBB"],
    "FinnGen": [],
    "AllofUs": ["AoU", "All of Us Research Program"],
    "BBJ": ["BioBank Japan"],
    "CKB": ["China Kadoorie Biobank"],
    "MVP": ["Million Veteran Program"],
}


def _term(typed: str, terms: dict[str, list[str]]) -> str:
    def letters(text: str) -> str:
        return re.sub(r"\W|ancestry$", "", text.casefold())

    return next(
        (term for term, others in terms.items() if letters(typed) in map(letters, [term, *others])), ""
    )


def broad_ancestry(typed: Iterable[str]) -> str:
    """The one category for persons whose ancestries the authors describe in these words."""
    words = [
        part
        for text in typed
        for part in ([text] if _term(text, _ANCESTRIES) else re.split(r",|;| and ", text))
    ]
    found = {_term(word, _ANCESTRIES) or NOT_REPORTED for word in words}
    return MULTIPLE if len(found) > 1 else next(iter(found), NOT_REPORTED)


def cohort_id(name: str) -> str:
    """The Catalog's short id of a well-known biobank, or a name that is itself one word."""
    return _term(name, _COHORTS) or ("" if " " in name.strip() else name.strip())
