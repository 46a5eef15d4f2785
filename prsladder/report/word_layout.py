"""The layout of the Word report: what Pandoc's default document lacks, and what Quarto gets in the way of."""

from pathlib import Path

import docx
from docx.document import Document
from docx.enum.text import WD_ALIGN_PARAGRAPH
from docx.oxml import parse_xml
from docx.oxml.ns import nsdecls, qn
from docx.shared import Cm, Emu, Inches, Pt, RGBColor
from docx.text.paragraph import Paragraph

TEXT_WIDTH, TALLEST_FIGURE = 6.69, 8.2  # inches, on A4
_PANDOC_TEXT_WIDTH = Pt(420)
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
    _rule_markdown_tables(document)
    _widen_figures(document)
    _set_pages(document)
    document.save(str(path))


def _unwrap_exhibits(document: Document) -> None:
    """Quarto puts each table and figure in a one-cell table, where a long table cannot repeat its header."""
    for wrapper in document.element.body.xpath(
        "./w:tbl[count(w:tr/w:tc) = 1][.//w:pStyle[@w:val = 'ImageCaption']]"
    ):
        is_table = not wrapper.xpath(".//w:drawing")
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
                _restyle_caption(paragraph, above=is_table)
        wrapper.getparent().remove(wrapper)


def _restyle_caption(paragraph: Paragraph, above: bool) -> None:
    # Quarto writes a caption's properties twice, and in an order that the file format does not allow.
    for properties in paragraph._p.findall(qn("w:pPr")):
        paragraph._p.remove(properties)
    paragraph._p.style = "ImageCaption"
    paragraph.paragraph_format.keep_together = True
    paragraph.paragraph_format.keep_with_next = above
    first = paragraph.runs[0]
    number, stop, words = first.text.partition(": ")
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


def _rule_markdown_tables(document: Document) -> None:
    """Give them the type and rules of the other tables, and undo Quarto's centring of every cell."""
    rules = "".join(f'<w:{side} w:val="single" w:sz="8"/>' for side in ("top", "bottom"))
    for margins in document.styles.element.xpath("w:style[@w:styleId = 'Table']/w:tblPr/w:tblCellMar"):
        margins.addprevious(parse_xml(f"<w:tblBorders {nsdecls('w')}>{rules}</w:tblBorders>"))
    tables = "./w:tbl[w:tblPr/w:tblStyle]"
    for centring in document.element.body.xpath(f"{tables}//w:pPr/w:jc[@w:val = 'center']"):
        centring.getparent().remove(centring)
    for row in document.element.body.xpath(f"{tables}/w:tr"):
        row.get_or_add_trPr().insert(0, parse_xml(f"<w:cantSplit {nsdecls('w')}/>"))
    for run in document.element.body.xpath(f"{tables}//w:r"):
        run.get_or_add_rPr().sz_val = Pt(9)


def _widen_figures(document: Document) -> None:
    """Pandoc shrinks a wide figure to the text of its own, narrower page."""
    for inline in document.element.body.xpath(".//wp:inline"):
        inline.attrib.update({"distL": "0", "distR": "0"})  # LibreOffice's default pushes it into the margin
    for shape in document.inline_shapes:
        if shape.width == _PANDOC_TEXT_WIDTH:
            scale = min(Inches(TEXT_WIDTH) / shape.width, Inches(TALLEST_FIGURE) / shape.height)
            shape.width, shape.height = Emu(round(scale * shape.width)), Emu(round(scale * shape.height))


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
