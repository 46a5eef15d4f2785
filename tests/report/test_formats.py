"""The rendered files, as their readers get them."""

import base64
import os
import re
import shutil
import subprocess
import zipfile

import docx
import lxml.html
import pytest

from prsladder.display.table import HIDDEN, SHADE
from prsladder.report.exhibits import TableExhibit
from prsladder.study.release.folder import read_release
from prsladder.study.release.writing import file_hash
from tests.report.studies import AWKWARD, MARKUP, exhibits, pdf_pages, text_of

pytestmark = pytest.mark.slow

needs_poppler = pytest.mark.skipif(not shutil.which("pdftotext"), reason="needs poppler's pdftotext")
each_format = pytest.mark.parametrize("suffix", ["html", pytest.param("pdf", marks=needs_poppler), "docx"])


def unspaced(text):
    return re.sub(r"\s", "", text)  # a PDF's lines break anywhere


@each_format
def test_text_appears_as_typed(rendered, suffix):
    text = unspaced(text_of(rendered["awkward"] / f"report.{suffix}"))
    assert text.startswith(unspaced(" ".join(AWKWARD)))
    assert text.count(unspaced(MARKUP)) == 2  # in a paragraph and in a table
    assert ":::second" in text
    for level in AWKWARD:
        assert unspaced(f"group: {level}") in text
    assert unspaced("Observed risk of $5_a$ by group of {{< env HOME >}}") in text


@each_format
def test_exhibits_are_numbered_in_order_and_every_reference_resolves(rendered, awkward, suffix):
    text = text_of(rendered["awkward"] / f"report.{suffix}")
    tables = [e.table.title for e in exhibits(awkward) if isinstance(e, TableExhibit)]
    figures = [e.caption for e in exhibits(awkward) if not isinstance(e, TableExhibit)]
    for kind, captions in {"Table": tables, "Figure": figures}.items():
        for number, caption in enumerate(captions, 1):
            assert unspaced(f"{kind} {number}: {caption}") in unspaced(text)
    assert not re.search(r"\?@|tables/\w|figures/\w|left out here", text)


@each_format
def test_reports_rendered_at_once_keep_their_own_numbers(rendered, awkward, unprotected, suffix):
    def ratio(release, score):
        row = release.results["ladder_coefficients"].query("term == @score").iloc[-1]
        return f"{row.hr:.2f} ({row.hr_lower:.2f} to {row.hr_upper:.2f})"

    first, second = (text_of(folder / f"report.{suffix}") for folder in rendered.values())
    harmful, protective = ratio(awkward, "progression"), ratio(unprotected, "onset")
    assert (harmful in first, protective in first) == (True, False)
    assert (harmful in second, protective in second) == (False, True)


def test_the_page_holds_its_own_figures(rendered):
    for folder in rendered.values():
        sources = lxml.html.parse(folder / "report.html").xpath("//img/@src")
        embedded = {base64.b64decode(source.partition(",")[2]) for source in sources}
        assert embedded == {file.read_bytes() for file in folder.glob("figures/*.png")}


def test_the_pages_tables_share_one_style_sheet(rendered):
    page = lxml.html.parse(rendered["awkward"] / "report.html")
    assert len(page.xpath("//div[starts-with(@id, 'gt-')]")) > 20
    (sheet,) = page.xpath("//div[starts-with(@id, 'gt-')]/style/text()")
    assert '[id^="gt-"] .gt_table' in sheet and "#gt-" not in sheet


def test_each_exhibit_has_its_manuscript_files_and_the_manifest_vouches_for_them(rendered, awkward):
    folder = rendered["awkward"]
    expected = {"tables.xlsx", "report.html", "report.pdf", "report.docx"}
    for exhibit in exhibits(awkward):
        place, types = (
            ("tables", "docx tex html csv") if isinstance(exhibit, TableExhibit) else ("figures", "png pdf")
        )
        expected |= {f"{place}/{exhibit.id}.{suffix}" for suffix in types.split()}
    files = read_release(folder).manifest["files"]
    assert expected <= set(files)
    assert all(file_hash(folder / name) == digest for name, digest in files.items())
    assert not list(folder.glob("figures/*.json"))


def test_hidden_cells_are_shaded_marked_and_footnoted(rendered):
    folder = rendered["awkward"]
    shaded = lxml.html.parse(folder / "report.html").xpath(f"//td[contains(@style, '{SHADE}')]")
    in_word = docx.Document(folder / "report.docx").element.xpath(f"//w:tc[w:tcPr/w:shd/@w:fill = '{SHADE}']")
    assert len(shaded) == len(in_word) > 0
    assert all(cell.text == HIDDEN.text and cell.find_class("gt_footnote_marks") for cell in shaded)
    assert HIDDEN.note in text_of(folder / "report.html")
    assert HIDDEN.note in text_of(folder / "report.docx")


def test_word_tables_are_not_nested_and_their_rows_stay_whole(rendered):
    body = docx.Document(rendered["awkward"] / "report.docx").element.body
    assert body.xpath("./w:tbl") and not body.xpath(".//w:tbl//w:tbl | .//w:tr[not(w:trPr/w:cantSplit)]")


@needs_poppler
def test_the_stamp_is_on_every_page_only_when_disclosure_is_off(rendered, unprotected):
    stamp, folder = unprotected.policy.stamp, rendered["unprotected"]
    assert all(stamp in page for page in pdf_pages(folder / "report.pdf"))
    assert docx.Document(folder / "report.docx").sections[0].header.paragraphs[0].text == stamp
    assert stamp in text_of(folder / "report.html")
    assert all(stamp in text_of(file) for file in folder.glob("tables/*.html"))
    assert not any(stamp in text_of(file) for file in rendered["awkward"].glob("report.*"))


@needs_poppler
def test_the_summary_takes_one_page(rendered):
    first, second, *_ = pdf_pages(rendered["awkward"] / "report.pdf")
    assert "Read with care" in first and second.startswith("Contents")


def test_no_local_path_is_in_a_report(rendered, tmp_path_factory):
    folder = rendered["awkward"]
    with zipfile.ZipFile(folder / "report.docx") as word:
        contents = [word.read(name) for name in word.namelist() if not name.endswith(".png")]
    page = re.sub(rb"base64,[^\"]+", b"", (folder / "report.html").read_bytes())
    for content in [*contents, page, (folder / "report.pdf").read_bytes()]:
        for path in (tmp_path_factory.getbasetemp(), "/prsladder-", "site-packages", ".cache/"):
            assert str(path).encode() not in content


# With a policy that allows nothing but embedded pictures and styles, the browser blocks and reports any
# request that the page tries.
WATCH = """<meta http-equiv="Content-Security-Policy"
  content="default-src 'none'; img-src data:; style-src 'unsafe-inline' data:; script-src 'nonce-watch'">
<script nonce="watch">
const faults = [];
addEventListener("securitypolicyviolation", event => faults.push("request " + event.blockedURI));
addEventListener("load", () => setTimeout(() => {
  const links = [...document.querySelectorAll("a")].map(link => link.getAttribute("href"));
  for (const href of links)
    if (href[0] != "#" || !document.getElementById(href.slice(1))) faults.push("link " + href);
  for (const image of document.images) if (!image.naturalWidth) faults.push("picture");
  if (document.documentElement.scrollWidth > innerWidth) faults.push("wider than the window");
  for (const box of document.querySelectorAll("figure div"))
    if (box.scrollWidth > box.clientWidth) faults.push("cut off " + box.id);
  document.body.textContent = `links ${links.length} faults [${faults}]`;
}, 100));
</script>"""


def in_browser(html, folder):
    page = folder / "page.html"
    page.write_text(html.replace("<head>", f"<head>{WATCH}", 1), encoding="utf-8")
    quiet = ["gpu", "quic", "background-networking", "component-update", "sync"]
    flags = ["--headless", "--no-first-run", *(f"--disable-{name}" for name in quiet)]
    flags += ["--no-sandbox"] * (hasattr(os, "geteuid") and os.geteuid() == 0)
    flags += [f"--user-data-dir={folder / 'profile'}", "--virtual-time-budget=5000", "--dump-dom"]
    flags += ["--window-size=1280,900"]
    dom = subprocess.run([shutil.which("chromium"), *flags, page.as_uri()], capture_output=True, timeout=120)
    links, faults = re.search(r"<body[^>]*>links (\d+) faults \[(.*)\]", dom.stdout.decode()).groups()
    return int(links), faults


@pytest.mark.skipif(not shutil.which("chromium"), reason="needs chromium")
def test_in_a_browser_every_link_leads_somewhere_and_nothing_is_requested(rendered, tmp_path):
    html = (rendered["awkward"] / "report.html").read_text(encoding="utf-8")
    links, faults = in_browser(html, tmp_path)
    assert links > 100 and faults == ""
    spoiled = html.replace("</body>", '<img src="local.png"><a href="#nowhere">x</a></body>')
    assert re.fullmatch("request file.*,link #nowhere,picture", in_browser(spoiled, tmp_path)[1])
