"""A table as LaTeX: one file that compiles alone, and that a manuscript can also `\\input`."""

import re
import unicodedata
from collections.abc import Iterator

from prsladder.display.table import SHADE, Cell, Table
from prsladder.report.manuscript.layout import PADDING, fit

_PORTRAIT, _LANDSCAPE = 5.8, 8.8  # inches of text, less a ninth for the wide letters of LaTeX's typeface
_PACKAGES = r"\usepackage[T1]{fontenc}\usepackage{array,booktabs,longtable,xcolor,colortbl}"
_ALIGN = {"left": r"\raggedright", "center": r"\centering", "right": r"\raggedleft"}
_MATHS = {"−": "-", "≤": r"\leq", "≥": r"\geq", "≈": r"\approx", "≠": r"\neq", "∞": r"\infty", "′": "'"}
_SPECIAL = (
    {c: "\\" + c for c in "#$%&_{}"}
    | {c: f"{{{c}}}" for c in "[]*"}  # at the start of a row, these would be read as options of \\
    | {c: rf"\ensuremath{{{command}}}" for c, command in _MATHS.items()}
    | {"\\": r"\textbackslash{}", "~": r"\textasciitilde{}", "^": r"\textasciicircum{}", "|": r"\textbar{}"}
    | {"<": r"\textless{}", ">": r"\textgreater{}", '"': r"\symbol{34}", "`": r"\textasciigrave{}"}
    | {"–": r"\textendash{}", "✓": r"\ensuremath{\surd}", "\u2060": "", "\u200b": ""}
)
_GREEK = re.compile(r"GREEK (SMALL|CAPITAL) LETTER (\w+)")
_GREEK_AS_LATIN = dict(zip("ΑΒΕΖΗΙΚΜΝΟΡΤΧο", "ABEZHIKMNOPTXo", strict=True))


def _character(c: str) -> str:
    if c in _SPECIAL:
        return _SPECIAL[c]
    if c.isascii():
        return c
    if greek := _GREEK.fullmatch(unicodedata.name(c, "")):
        name = greek[2].lower().replace("lamda", "lambda")
        return _GREEK_AS_LATIN.get(c, rf"\ensuremath{{\{name if greek[1] == 'SMALL' else name.title()}}}")
    return " " if c.isspace() else c


def escape(text: str) -> str:
    """Text that LaTeX prints as typed. A long name may break after a plus sign or an underscore."""
    escaped = "".join(map(_character, unicodedata.normalize("NFC", text)))
    escaped = escaped.replace(r"95\% CI", r"95\%~CI")
    escaped = re.sub(r"([-',])(?=\1)", r"\1{}", escaped)
    return re.sub(r"(?<=\w)(\+|\\_)(?=[A-Za-z])", r"\1\\allowbreak{}", escaped)


def _cell(cell: Cell, bold: bool = False) -> str:
    text = rf"\textbf{{{escape(cell.text)}}}" if bold else escape(cell.text)
    text += rf"\textsuperscript{{{cell.mark}}}" if cell.mark else ""
    return rf"\cellcolor[HTML]{{{SHADE}}}{text}" if cell.hidden else text


def _column(share: float, align: str, anchor: str = "p") -> str:
    width = rf"\dimexpr {share - 0.00005:.4f}\linewidth-2\tabcolsep\relax"
    return rf">{{{_ALIGN[align]}\arraybackslash}}{anchor}{{{width}}}"


def _across(columns: int, share: float, text: str, align: str = "left", anchor: str = "p") -> str:
    return rf"\multicolumn{{{columns}}}{{{_column(share, align, anchor)}}}{{{text}}}"


def _header(table: Table, shares: list[float]) -> Iterator[str]:
    yield r"\toprule"
    if table.spans:
        spanners = (
            _across(n, sum(shares[i : i + n]), _cell(Cell(text), bold=True), "center", "b")
            for text, i, n in table.spans
        )
        yield " &\n".join(spanners) + r" \\"
        yield "".join(rf"\cmidrule(lr){{{i + 1}-{i + n}}}" for text, i, n in table.spans if text)
    labels = zip(shares, table.labels, table.aligns, strict=True)
    yield (
        " &\n".join(_across(1, w, _cell(label, bold=True), align, "b") for w, label, align in labels) + r" \\"
    )
    yield r"\midrule"


def _longtable(table: Table, label: str, shares: list[float]) -> Iterator[str]:
    yield r"\begin{longtable}{" + "\n  ".join(map(_column, shares, table.aligns)) + "}"
    yield rf"\caption{{{escape(table.title)}}}\label{{tab:{label}}} \\"
    for end in (r"\endfirsthead", r"\endhead"):
        yield from _header(table, shares)
        yield end
    yield r"\bottomrule\endfoot\bottomrule"
    for mark, note in table.footnotes:
        text = (rf"\textsuperscript{{{mark}}}\," if mark else "") + escape(note)
        yield _across(len(shares), 1, text) + r" \\"
    yield r"\endlastfoot"
    for row in table.body:
        if row.starts_group:
            yield r"\addlinespace[2pt]" + _across(len(shares), 1, _cell(Cell(row.group), bold=True)) + r" \\*"
        yield r"\hspace*{1em}" * row.indent + " & ".join(_cell(c, row.bold) for c in row.cells) + r" \\"
    yield r"\end{longtable}"


def to_latex(table: Table, label: str) -> str:
    """A `longtable` as wide as the line. Text outside the Latin and Greek alphabets needs XeLaTeX."""
    layout = fit(table, _PORTRAIT)
    paper = "a4paper"
    if not layout.fits:
        layout, paper = fit(table, _LANDSCAPE), "a4paper,landscape"
    lines = [
        rf"% Compile this file alone, or \input it. It is laid out for: {paper}.",
        f"% A manuscript needs {_PACKAGES}",
        r"\ifdefined\thetable\else",
        rf"\documentclass{{article}}\usepackage[{paper},margin=0.85in]{{geometry}}",
        r"\IfFileExists{lmodern.sty}{\usepackage{lmodern}}{}",
        _PACKAGES,
        r"\pagestyle{empty}\def\EndOfTableFile{\end{document}}\begin{document}",
        r"\fi",
        rf"\begingroup\fontsize{{{layout.size:g}}}{{{1.25 * layout.size:g}}}\selectfont",
        rf"\setlength{{\tabcolsep}}{{{PADDING:g}pt}}\setlength{{\LTcapwidth}}{{\linewidth}}",
        *_longtable(table, label, layout.shares.tolist()),
        r"\endgroup",
        r"\csname EndOfTableFile\endcsname",
    ]
    return "\n".join(lines) + "\n"
