"""The layout of the Word report: what Pandoc's default document lacks, and what Quarto gets in the way of."""

from pathlib import Path

import docx
from docx.document import Document
from docx.enum.text import WD_ALIGN_PARAGRAPH
from docx.oxml import parse_xml
from docx.oxml.ns import nsdecls, qn
from docx.shared import Cm, Pt, RGBColor
from docx.text.paragraph import Paragraph

_FONT = "Times New Roman"
_ACCENT, _GREY, _BLACK, _RED = map(RGBColor.from_string, ("1F4E79", "505050", "000000", "B3261E"))
# size, colour, bold, points before and after
_STYLES = {
    "Normal": (10.5, _BLACK, False, 0, 6),
    "Body Text": (10.5, _BLACK, False, 3, 5),
    "Title": (18, _ACCENT, True, 0, 4),
    "Subtitle": (11, _GREY, False, 0, 6),
    "Heading 1": (14, _ACCENT, True, 16, 4),
    "Heading 2": (11.5, _ACCENT, True, 12, 3),
    "TOC Heading": (14, _ACCENT, True, 0, 6),
    "Image Caption": (9.5, _BLACK, False, 8, 6),
}


def finish(path: Path) -> None:
    """Lay out a rendered Word file in place."""
    document = docx.Document(str(path))
    _unwrap_exhibits(document)
    _set_styles(document)
    _set_pages(document)
    document.save(str(path))


def _unwrap_exhibits(document: Document) -> None:
    """Quarto puts each table and figure in a one-cell table, where a long table cannot repeat its header."""
    for wrapper in document.element.body.xpath(
        "./w:tbl[count(w:tr/w:tc) = 1][.//w:pStyle[@w:val = 'ImageCaption']]"
    ):
        parts = [part for part in wrapper.xpath("w:tr/w:tc/*") if part.tag != qn("w:tcPr")]
        for part in parts:
            wrapper.addprevious(part)
            if part.tag != qn("w:p"):
                continue
            paragraph = Paragraph(part, document)
            if part.xpath(".//w:drawing"):
                paragraph.alignment = WD_ALIGN_PARAGRAPH.CENTER
                paragraph.paragraph_format.keep_with_next = True
            elif part.xpath("w:pPr/w:pStyle[@w:val = 'ImageCaption']"):
                _restyle_caption(paragraph, above=part is parts[0])
        wrapper.getparent().remove(wrapper)


def _restyle_caption(paragraph: Paragraph, above: bool) -> None:
    # Quarto writes a caption's properties twice, and in an order that the file format does not allow.
    for properties in paragraph._p.findall(qn("w:pPr")):
        paragraph._p.remove(properties)
    paragraph._p.style = "ImageCaption"
    paragraph.paragraph_format.keep_together = True
    paragraph.paragraph_format.keep_with_next = above
    first = paragraph.runs[0]
    number, stop, words = first.text.partition(". ")
    first.text = words
    lead = paragraph.add_run(number + stop)
    lead.bold = True
    first._r.addprevious(lead._r)


def _set_styles(document: Document) -> None:
    for fonts in document.styles.element.xpath(".//w:rFonts[@w:asciiTheme]"):
        fonts.attrib.clear()
        for script in ("ascii", "hAnsi", "cs"):
            fonts.set(qn(f"w:{script}"), _FONT)
    for style in document.styles:
        if style.name in _STYLES:
            size, colour, bold, before, after = _STYLES[style.name]
            style.font.size, style.font.color.rgb, style.font.bold = Pt(size), colour, bold
            style.font.italic = False
            for spacing in style.element.xpath("w:rPr/w:spacing"):
                spacing.getparent().remove(spacing)
            layout = style.paragraph_format
            layout.space_before, layout.space_after = Pt(before), Pt(after)
            layout.alignment = WD_ALIGN_PARAGRAPH.LEFT
            layout.page_break_before = style.name == "TOC Heading"
        elif style.name == "Hyperlink":
            style.font.color.rgb = _ACCENT


def _set_pages(document: Document) -> None:
    section = document.sections[0]
    section.page_width, section.page_height = Cm(21), Cm(29.7)
    section.left_margin = section.right_margin = Cm(2)
    section.top_margin = section.bottom_margin = Cm(2.2)
    section.header_distance = section.footer_distance = Cm(1.1)
    section.gutter = Cm(0)

    footer = section.footer.paragraphs[0]
    footer.alignment = WD_ALIGN_PARAGRAPH.CENTER
    footer._p.append(
        parse_xml(f'<w:fldSimple {nsdecls("w")} w:instr="PAGE"><w:r><w:t>1</w:t></w:r></w:fldSimple>')
    )
    for stamp in document.element.body.xpath("./w:p[w:pPr/w:pStyle/@w:val = 'Stamp']"):
        header = section.header.paragraphs[0]
        header.alignment = WD_ALIGN_PARAGRAPH.CENTER
        font = header.add_run(stamp.text).font
        font.bold, font.color.rgb = True, _RED
        stamp.getparent().remove(stamp)
