import csv
import getpass
import re
import shutil
import subprocess
import time
import zipfile

import docx
import openpyxl
import pytest

from prsladder.display.table import HIDDEN, SHADE, WORD_JOINER, Column, Table
from prsladder.report.manuscript import write_tables
from prsladder.report.manuscript.word import add_table
from tests.display.frames import AWKWARD
from tests.display.reading import html_rows

TEXTS = [*AWKWARD, "[x] *", 'a--b "c" \\d ~^#|&%', "χ² ≥ 5, Δ, é", "@SUM(A1)", "- y"]


def awkward_table(text):
    """The text in every place that a table has."""
    columns = [Column(text, [text, "a"]), Column("n", ["12", HIDDEN], spanner=text, note=text)]
    return Table(text, columns, groups=[text, text], indent=[False, True], bold=[False, True], notes=[text])


TABLES = {f"table_{i}": awkward_table(text) for i, text in enumerate(TEXTS)}
each_text = pytest.mark.parametrize(("name", "text"), list(zip(TABLES, TEXTS, strict=True)))


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    folder = tmp_path_factory.mktemp("manuscript")
    write_tables(TABLES, folder)
    return folder


@each_text
def test_html(folder, name, text):
    page = (folder / "tables" / f"{name}.html").read_text(encoding="utf-8")
    header, body = [[text], [text, text], ["na"]], [[text], [text, "12"], ["a", "hiddenb"]]
    assert html_rows(page) == [*header, *body, [text], [f"a {text}"], [f"b {HIDDEN.note}"]]
    assert re.search(f'background-color: #{SHADE}[^>]*>hidden<span class="gt_footnote_marks"[^>]*>b<', page)
    assert "http" not in page


@each_text
def test_word(folder, name, text):
    document = docx.Document(folder / "tables" / f"{name}.docx")
    (table,) = document.tables
    rows = [[cell.text for cell in row.cells] for row in table.rows]
    assert rows == [["", text], [text, "na"], [text, text], [text, "12"], ["a", "hiddenb"]]
    assert [paragraph.text for paragraph in document.paragraphs] == [
        text,
        text,
        f"a {text}",
        f"b {HIDDEN.note}",
    ]
    hidden = table.cell(4, 1)
    assert hidden.paragraphs[0].runs[1].font.superscript
    assert SHADE in hidden._tc.xml
    assert SHADE not in table.cell(3, 1)._tc.xml


@each_text
def test_csv(folder, name, text):
    with (folder / "tables" / f"{name}.csv").open(encoding="utf-8-sig", newline="") as file:
        rows = list(csv.reader(file))
    assert not any(cell.startswith(tuple("=+-@")) for row in rows for cell in row)
    assert [[cell.removeprefix(WORD_JOINER) for cell in row] for row in rows] == [
        ["Section", text, f"{text}: n", "suppressed"],
        [text, text, "12", ""],
        [text, "a", "", f"{text}: n"],
    ]


def test_workbook(folder):
    book = openpyxl.load_workbook(folder / "tables.xlsx")
    assert book.sheetnames == ["Contents", *TABLES]
    for name, text in zip(TABLES, TEXTS, strict=True):
        filled = [cell for row in book[name].iter_rows() for cell in row if cell.value is not None]
        assert {cell.data_type for cell in filled} == {"s"}
        assert [cell.value for cell in filled].count(text) == 6
        assert [cell.value for cell in filled if cell.fill.fgColor.rgb.endswith(SHADE)] == ["hidden [b]"]


def test_long_ids_get_distinct_sheets(tmp_path):
    write_tables({"x" * 40 + end: awkward_table("a") for end in "12"}, tmp_path, {"xlsx"})
    names = openpyxl.load_workbook(tmp_path / "tables.xlsx").sheetnames
    assert len(set(names)) == 3
    assert max(map(len, names)) <= 31


def compiled(path):
    command = ["pdflatex", "-interaction=nonstopmode", "-halt-on-error", path.name]
    run = subprocess.run(command, cwd=path.parent, capture_output=True, text=True, errors="replace")
    assert run.returncode == 0, run.stdout[-1500:]
    assert "Overfull \\hbox" not in run.stdout
    return path.with_suffix(".pdf")


@pytest.mark.slow
@pytest.mark.skipif(
    not (shutil.which("pdflatex") and shutil.which("pdftotext")), reason="needs LaTeX and poppler"
)
def test_latex_compiles_alone_and_in_a_manuscript(tmp_path):
    wide = Table("Wide and long", [Column("HR (95% CI)", ["1.25 (1.10 to 1.42)"] * 90)] * 8)
    write_tables(TABLES | {"wide": wide}, tmp_path, {"tex"})
    assert compiled(tmp_path / "tables" / "wide.tex").exists()
    packages = re.search("A manuscript needs (.*)", (tmp_path / "tables" / "wide.tex").read_text())[1]
    inputs = "".join(rf"\input{{tables/{name}}}" for name in TABLES)
    manuscript = tmp_path / "manuscript.tex"
    manuscript.write_text(
        rf"\documentclass{{article}}{packages}\begin{{document}}{inputs} The end.\end{{document}}"
    )
    printed = subprocess.check_output(["pdftotext", compiled(manuscript), "-"], text=True)
    assert "The end." in printed
    for text in AWKWARD:
        assert printed.count(text) >= 7


def test_files_are_the_same_on_another_day_and_name_nobody(folder, tmp_path, monkeypatch):
    monkeypatch.setattr(time, "time", lambda: 2e9)
    for path in write_tables(TABLES, tmp_path):
        assert path.read_bytes() == (folder / path.relative_to(tmp_path)).read_bytes()
    for path in (folder / "tables.xlsx", folder / "tables" / "table_0.docx"):
        with zipfile.ZipFile(path) as archive:
            assert {member.date_time[0] for member in archive.infolist()} == {1980}
            properties = "".join(
                archive.read(n).decode() for n in archive.namelist() if n.startswith("docProps")
            )
        assert not re.search(f"creator|created|modified|{re.escape(getpass.getuser())}", properties)


def test_only_the_allowed_file_types_are_written(tmp_path):
    written = write_tables({"a": awkward_table("a")}, tmp_path, {"csv", "png"})
    assert (
        written == [path for path in tmp_path.rglob("*") if path.is_file()] == [tmp_path / "tables" / "a.csv"]
    )


def test_control_characters_and_empty_tables_are_written(tmp_path):
    tables = {"control": awkward_table("a\x0bb\nc"), "empty": Table("Nothing", [Column("a", [])])}
    assert len(write_tables(tables, tmp_path)) == 9
    assert docx.Document(tmp_path / "tables" / "control.docx").paragraphs[0].text == "a b c"


def test_a_heading_that_comes_back_keeps_its_rows_in_place(tmp_path):
    write_tables({"t": Table("T", [Column("a", "123")], groups="ghg")}, tmp_path, {"html"})
    rows = html_rows((tmp_path / "tables" / "t.html").read_text(encoding="utf-8"))
    assert "".join(row[0] for row in rows).replace(WORD_JOINER, "") == "Tag1h2g3"


def test_a_long_word_table_breaks_only_between_its_groups():
    table = add_table(docx.Document(), Table("T", [Column("a", "x" * 12)], groups="g" * 6 + "h" * 6))
    free = [i for i, row in enumerate(table.rows) if not row._tr.xpath(".//w:keepNext")]
    assert free == [7, 14]  # after the header, each group has its name and 6 rows


def test_a_table_goes_before_a_given_paragraph():
    document = docx.Document()
    document.add_paragraph("first")
    add_table(document, awkward_table("note"), before=document.add_paragraph("last")._p)
    order = [getattr(item, "text", "TABLE") for item in document.iter_inner_content()]
    assert order[:3] == ["first", "TABLE", "note"]
    assert order[-1] == "last"
