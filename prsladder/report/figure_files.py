"""A report's figures as files: drawn anew, or taken from an earlier render if nothing in them has changed."""

import hashlib
import json
import pickle
import shutil
import warnings
from collections.abc import Callable, Collection, Mapping
from dataclasses import replace
from functools import partial
from io import BytesIO
from pathlib import Path

import matplotlib as mpl
from matplotlib import font_manager
from matplotlib.figure import Figure
from PIL import Image

from prsladder.display.figures import fonts, style
from prsladder.display.figures.layout import StyledFigure
from prsladder.errors import PrsladderWarning
from prsladder.installation import code_version
from prsladder.report.cache import cached
from prsladder.report.manuscript.files import DPI, save_figure, write_figure
from prsladder.report.word_layout import TALLEST_FIGURE, TEXT_WIDTH
from prsladder.study.release.writing import file_hash

Earlier = Mapping[str, tuple[Path, str]]  # by file name, an earlier figure and the hash in its manifest
_COMMON_CHARACTERS = [*range(0x20, 0x180), *range(0x391, 0x3CA), *range(0x2010, 0x2027), *map(ord, "−∞≤≥")]


def _font_subset() -> bytes:
    from fontTools import subset

    options = subset.Options(hinting=False, layout_features=["kern"], glyph_names=True, notdef_outline=True)
    options.drop_tables += ["FFTM", "MATH"]
    subsetter, file = subset.Subsetter(options), BytesIO()
    subsetter.populate(unicodes=_COMMON_CHARACTERS)
    with subset.load_font(fonts.own_font().fname, options) as font:
        subsetter.subset(font)
        font.save(file)
    return file.getvalue()


def small_font(folder: Path) -> Path:
    """The figures' font, cut down to common characters. Embedding the whole font takes most of a PDF's time."""
    path = folder / "font.ttf"
    path.write_bytes(cached(path.name, mpl.__version__.encode(), _font_subset))
    return path


def use_font(path: Path) -> None:
    """For the rest of this process, so only in a worker."""
    font_manager.fontManager.ttflist.append(
        font_manager.FontEntry(fname=str(path), name=path.stem, size="scalable")
    )
    style.settings()["font.family"].insert(0, path.stem)


def _pickled(value: object) -> bytes:
    pickler = pickle.Pickler(file := BytesIO(), protocol=4)
    pickler.fast = True  # no memo: equal values give equal bytes, whichever objects they share
    pickler.dump(value)
    return file.getvalue()


def fingerprint(draw: Callable[[], Figure]) -> str:
    """A hash of all that decides a figure's looks, or "" where that is unknown."""
    if not (isinstance(draw, partial) and "wording" in draw.keywords) or "<" in draw.func.__qualname__:
        return ""
    options = dict(draw.keywords)
    wording = options.pop("wording")
    content = _pickled((draw.func, draw.args, options))
    # A label can only show where the name that it stands for is among the arguments.
    used = {name: label for name, label in wording.labels.items() if name.encode() in content}
    software_and_words = f"{code_version()} {mpl.__version__} {replace(wording, labels=used)}"
    return hashlib.sha256(software_and_words.encode() + content).hexdigest()


def _reuse(earlier: Earlier, names: list[str], key: str, folder: Path) -> tuple[float, float, str] | None:
    """Copy the earlier files if they are this figure, unedited; and give its width, height and notes."""
    if not (key and names and names[0].endswith(".png")):
        return None
    if not all(name in earlier and file_hash(earlier[name][0]) == earlier[name][1] for name in names):
        return None
    with Image.open(earlier[names[0]][0]) as image:
        if image.info.get("Comment") != key:
            return None
        for name in names:
            shutil.copyfile(earlier[name][0], folder / name)
        return round(image.width / DPI, 2), round(image.height / DPI, 2), str(image.info["Description"])


def write_figure_files(
    id: str, draw: Callable[[], Figure], folder: Path, suffixes: Collection[str] | None, earlier: Earlier
) -> None:
    """Write `figures/<id>.*`, and in `parts/` what the filters need: its size and notes, and its pages."""
    (folder / "figures").mkdir(exist_ok=True)
    key = fingerprint(draw)
    pages: list[str] = []
    names = [f"{id}.{suffix}" for suffix in ("png", "pdf") if suffixes is None or suffix in suffixes]
    if reused := _reuse(earlier, names, key, folder / "figures"):
        width, height, note = reused
    else:
        # The report itself tells of missing curves and fonts.
        with warnings.catch_warnings(action="ignore", category=PrsladderWarning):
            warnings.filterwarnings("ignore", "Glyph .* missing|Matplotlib currently does not support")
            figure = draw()
            (width, height), note = figure.get_size_inches(), getattr(figure, "caption", "")
            if isinstance(figure, StyledFigure):
                for box in figure.pages(TALLEST_FIGURE / min(1, TEXT_WIDTH / width)):
                    pages.append(f"{id}.page-{len(pages) + 1}")
                    for suffix in ("png", "pdf"):
                        save_figure(figure, folder / "parts" / f"{pages[-1]}.{suffix}", bbox_inches=box)
                key = "" if pages or figure.has_other_scripts else key
            write_figure(figure, folder, id, suffixes, {"Comment": key, "Description": note} if key else {})
    scale = min(1, TEXT_WIDTH / width, 1 if pages else TALLEST_FIGURE / height)
    layout = {"width": f"{scale * width:.2f}in", "note": note, "pages": pages}
    (folder / "parts" / f"{id}.json").write_text(json.dumps(layout), encoding="utf-8")
