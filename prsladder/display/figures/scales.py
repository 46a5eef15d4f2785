"""Axes that end on round numbers, so that a limit never repeats an extreme of the data."""

import math
from collections.abc import Iterable
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.axis import Axis
from matplotlib.ticker import FixedLocator, FuncFormatter, MaxNLocator, NullLocator

from prsladder.display.cells import format_number

_STEPS = [1, 2, 5, 10]
_RATIOS = [
    0.01,
    0.02,
    0.05,
    0.1,
    0.2,
    0.3,
    0.4,
    0.5,
    0.6,
    0.7,
    0.8,
    0.9,
    1,
    1.1,
    1.2,
    1.3,
    1.4,
    1.5,
    1.6,
    1.8,
]
_RATIOS += [2, 2.5, 3, 4, 5, 7, 10, 20, 50, 100]
_ROUNDEST_FIRST = [1, 10, 0.1, 100, 0.01, 2, 0.5, 5, 0.2, 3, 1.5, 0.8, 1.2, 1.4, 0.6, 0.7, 0.9, 1.1, *_RATIOS]


def finite(arrays: Iterable[Any]) -> np.ndarray:
    joined = np.concatenate([np.empty(0), *(np.ravel(np.asarray(array, dtype=float)) for array in arrays)])
    return joined[np.isfinite(joined)]


def round_limits(*arrays: Any, ticks: int = 6) -> tuple[float, float]:
    """Round numbers that hold every finite value."""
    values = finite(arrays)
    low, high = (values.min(), values.max()) if len(values) else (0.0, 1.0)
    if high - low < 1e-9:
        low, high = (low - 0.01, high + 0.01) if low else (0.0, 0.1)
    marks = MaxNLocator(2 * ticks, steps=_STEPS).tick_values(low, high)
    return round(max(m for m in marks if m <= low + 1e-12), 12), round(
        min(m for m in marks if m >= high - 1e-12), 12
    )


def ratio_limits(*arrays: Any) -> tuple[float, float]:
    """Round ratios on both sides of 1 that hold every value from 0.01 to 100."""
    values = finite([*arrays, [0.95, 1.05]])
    low = max((r for r in _RATIOS if r < values.min()), default=_RATIOS[0])
    return low, min((r for r in _RATIOS if r > values.max()), default=_RATIOS[-1])


def linear(axis: Axis, ticks: int = 5, percent: bool = False) -> None:
    """Round ticks with the same decimals; `percent` shows shares as percentages, without the sign."""
    factor = 100 if percent else 1

    def label(value: float, _: Any) -> str:
        marks = np.asarray(axis.get_majorticklocs()) * factor
        digits = next((d for d in range(8) if np.allclose(marks, marks.round(d), rtol=0, atol=1e-9)), 8)
        return format_number(value * factor, digits)

    axis.set_major_locator(MaxNLocator(ticks, steps=_STEPS))
    axis.set_major_formatter(FuncFormatter(label))


def log_x(axes: Axes, limits: tuple[float, float], inches: float) -> None:
    axes.set(xscale="log", xlim=limits)
    _label_ratios(axes.xaxis, limits, inches)


def log_y(axes: Axes, limits: tuple[float, float]) -> None:
    axes.set(yscale="log", ylim=limits)
    _label_ratios(axes.yaxis, limits, inches=2)


def _label_ratios(axis: Axis, limits: tuple[float, float], inches: float) -> None:
    """Give a logarithmic axis of this length the roundest labels that have room."""
    least = 0.25 * math.log(limits[1] / limits[0]) / inches
    marks: list[float] = []
    for ratio in _ROUNDEST_FIRST:
        if limits[0] <= ratio <= limits[1] and all(abs(math.log(ratio / mark)) >= least for mark in marks):
            marks.append(ratio)
    axis.set_major_locator(FixedLocator(sorted(marks)))
    axis.set_minor_locator(NullLocator())
    axis.set_major_formatter(
        FuncFormatter(lambda value, _: f"{value:.1f}" if 0.1 <= value < 10 else f"{value:g}")
    )


def risk_y(axes: Axes, top: float) -> None:
    axes.set_ylim(0, top)
    linear(axes.yaxis, 6, percent=True)
    axes.grid(axis="y")


def risk_square(axes: Axes, top: float, ticks: int) -> None:
    """The same range of risks on both axes."""
    axes.set(xlim=(0, top), ylim=(0, top))
    for axis in (axes.xaxis, axes.yaxis):
        linear(axis, ticks + 1, percent=True)
    axes.grid()
