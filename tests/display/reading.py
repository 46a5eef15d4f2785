"""Reads figures and HTML tables as a person would see them."""

import lxml.html
import numpy as np
import pytest
from matplotlib.backends.backend_agg import FigureCanvasAgg
from matplotlib.figure import Figure
from matplotlib.text import Text


def drawn_texts(figure):
    """Each text that drawing puts on the page, with its box in pixels."""
    canvas, drawn, draw = FigureCanvasAgg(figure), [], Text.draw

    def spy(text, renderer):
        draw(text, renderer)
        if text.get_visible() and text.get_text():
            drawn.append((text.get_text(), text.get_window_extent(renderer)))

    Text.draw = spy
    try:
        canvas.draw()
    finally:
        Text.draw = draw
    return drawn


def words(figure):
    return [text for text, _ in drawn_texts(figure)]


def faults(figure):
    """The texts that leave the figure or lie on top of one another."""
    drawn = [(text, box.padded(-1)) for text, box in drawn_texts(figure)]
    found = [
        text for text, box in drawn if not all(figure.bbox.contains(*corner) for corner in box.corners())
    ]
    return found + [
        (a, b) for i, (a, box) in enumerate(drawn) for b, other in drawn[:i] if box.overlaps(other)
    ]


def html_rows(html):
    rows = lxml.html.fromstring(html).iter("tr")
    return [[cell.text_content().strip() for cell in row] for row in rows]


def rows_of(gt):
    return html_rows(gt.as_raw_html())


def released(values):
    """Equal to within the four significant digits that a protected estimate keeps."""
    return pytest.approx(np.asarray(values, float), rel=6e-4)


def sound(figure):
    assert isinstance(figure, Figure)
    assert faults(figure) == []
    return figure


def squares(axes):
    return axes.collections[-1].get_offsets()[:, 0].tolist()


def heights(area):
    """The top of a filled area at each of its times."""
    x, y = area.get_paths()[0].vertices.T
    return {time: y[x == time].max() for time in set(x)}
