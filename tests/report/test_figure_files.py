"""A figure is drawn again only if something in it has changed, and a tall one is cut into pages."""

import json
from functools import partial

import pytest
from PIL import Image

from prsladder.display import draw
from prsladder.display.wording import Wording
from prsladder.report import figure_files
from prsladder.report.figure_files import fingerprint, write_figure_files
from prsladder.study.release.writing import file_hash
from tests.display import frames


def ladder(top=1.4, **labels):
    wording = Wording(labels=labels, caption=False)
    return partial(draw.draw_ladder, frames.coefficients(["onset"], top), None, ["onset"], wording=wording)


def write(figure, folder, earlier=None):
    (folder / "parts").mkdir(parents=True)
    write_figure_files("f", figure, folder, {"png"}, earlier or {})
    return folder / "figures" / "f.png", json.loads((folder / "parts" / "f.json").read_text())


def test_the_fingerprint_follows_the_numbers_and_the_labels_that_a_figure_shows():
    assert fingerprint(ladder()) == fingerprint(ladder(sex="Sex")) != ""
    assert len({fingerprint(f) for f in (ladder(), ladder(1.4001), ladder(onset="Onset"))}) == 3
    assert fingerprint(lambda: None) == ""


def test_an_unchanged_figure_is_copied_and_a_changed_or_edited_one_is_drawn(tmp_path, monkeypatch):
    png, layout = write(ladder(), tmp_path / "first")
    earlier = {"f.png": (png, file_hash(png))}
    monkeypatch.setattr(figure_files, "write_figure", lambda *_: 1 / 0)
    copied, same = write(ladder(), tmp_path / "second", earlier)
    assert copied.read_bytes() == png.read_bytes() and same == layout
    with pytest.raises(ZeroDivisionError):
        write(ladder(1.5), tmp_path / "changed", earlier)
    png.write_bytes(png.read_bytes() + b"edited")
    with pytest.raises(ZeroDivisionError):
        write(ladder(), tmp_path / "edited", earlier)


@pytest.mark.slow
def test_a_forest_of_100_subgroups_keeps_its_type_size_on_three_pages(tmp_path):
    rows = frames.subgroups(["onset"], [f"Centre {i}" for i in range(100)])
    _, layout = write(partial(draw.draw_subgroups, *rows, wording=Wording(full_width=True)), tmp_path)
    assert layout["width"] == "6.69in" and len(layout["pages"]) == 3
    for page in layout["pages"]:
        with Image.open(tmp_path / "parts" / f"{page}.png") as image:
            assert 5 < image.height / 300 < 8
