"""The geometry of the report's small charts. The `chart` macro in parts.html draws them as SVG."""

from __future__ import annotations

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from itertools import groupby

import numpy as np

from fastdbe.report.numbers import compact

_HEIGHT = 170
_LEFT, _RIGHT, _TOP, _BOTTOM = 44, 10, 16, 24
_CHARACTER = 6.8  # The width of one character of a label.


@dataclass
class Chart:
    """A chart over the periods, in SVG coordinates. Shapes are path data."""

    label: str
    width: int
    height: int = _HEIGHT
    left: int = _LEFT
    right: int = 0
    top: int = _TOP
    bottom: int = _HEIGHT - _BOTTOM
    x_ticks: list[tuple[float, str]] = field(default_factory=list)
    y_ticks: list[tuple[float, str]] = field(default_factory=list)
    shapes: dict[str, str] = field(default_factory=dict)
    change: tuple[float, str] | None = None


def line_chart(
    label: str,
    periods: Sequence[str],
    values: np.ndarray,
    band: tuple[np.ndarray, np.ndarray],
    change: tuple[int, int, int] | None,
    reach: float = 0,
) -> Chart:
    """A line in a band, broken where `values` is NaN.

    `change` holds the first period after a change: the earliest, likeliest and latest. The axis
    goes up to `reach` at least, so that noise is not stretched into a trend.
    """
    low, high = (np.where(np.isnan(values), np.nan, edge) for edge in band)
    chart, x, y = _frame(label, periods, np.concatenate([values, low, high, [reach]]), 480)
    half = (x(1) - x(0)) / 2
    if change is not None:
        earliest, likeliest, latest = (x(t) - half for t in change)
        chart.change = (round(likeliest, 1), periods[change[1]])
        if latest > earliest:
            chart.shapes["interval"] = _box(earliest, latest, chart.top, chart.bottom)
    areas, banded, runs = [], _runs(low + high), _runs(values)
    middles, lows, highs = values.tolist(), low.tolist(), high.tolist()
    for run in banded:
        if len(run) == 1:
            t, side = run[0], min(half, 3)
            areas.append(_box(x(t) - side, x(t) + side, y(highs[t]), y(lows[t])))
        else:
            outline = [(x(t), y(highs[t])) for t in run] + [(x(t), y(lows[t])) for t in run[::-1]]
            areas.append(_through(outline) + "Z")
    dotted = [t for run in runs for t in run if len(run) == 1 or len(periods) <= 30]
    chart.shapes |= {
        "band": "".join(areas),
        "line": "".join(_through([(x(t), y(middles[t])) for t in run]) for run in runs),
        "dots" if len(periods) <= 30 else "specks": "".join(
            _through([(x(t), y(middles[t]))]) + "h0" for t in dotted
        ),
    }
    return chart


def bar_chart(label: str, periods: Sequence[str], values: np.ndarray, width: int = 480) -> Chart:
    """One bar for each period."""
    chart, x, y = _frame(label, periods, values, width)
    half = min(0.4 * (x(1) - x(0)), 24)
    chart.shapes["bars"] = "".join(
        _box(x(t) - half, x(t) + half, y(value), y(0))
        for t, value in enumerate(values.tolist())
        if value > 0
    )
    return chart


def sparkline(values: np.ndarray) -> str:
    """The path of up to 50 bars in a box of 100 by 20, scaled to the highest."""
    parts = np.array_split(np.nan_to_num(values), min(len(values), 50))
    values = np.array([part.mean() for part in parts])
    heights, slot = 20 * values / (values.max() or 1), 100 / len(values)
    gap = 0.1 * (len(values) <= 30)
    return "".join(
        _box((t + gap) * slot, (t + 1 - gap) * slot, 20 - height, 20)
        for t, height in enumerate(heights.tolist())
        if height > 0
    )


def _frame(
    label: str, periods: Sequence[str], values: np.ndarray, width: int
) -> tuple[Chart, Callable[[int], float], Callable[[float], float]]:
    """An empty chart whose axis has round numbers and holds 0 and `values`, and its scales."""
    chart = Chart(label, width, right=width - _RIGHT)
    known = [*values[np.isfinite(values)].tolist(), 0]
    rough = (max(known) - min(known) or 1) / 4
    power = 10.0 ** math.floor(math.log10(rough))
    step = power * next(factor for factor in (1, 2, 5, 10) if power * factor >= rough)
    first = math.floor(min(known) / step)
    last = max(math.ceil(max(known) / step), first + 1)
    slot = (chart.right - chart.left) / len(periods)

    def x(t: int) -> float:
        return chart.left + (t + 0.5) * slot

    def y(value: float) -> float:
        return chart.bottom - (value / step - first) / (last - first) * (chart.bottom - chart.top)

    chart.y_ticks = [(round(y(n * step), 1), compact(n * step)) for n in range(first, last + 1)]
    names = [name if len(name) <= 16 else name[:15] + "…" for name in periods]
    reach = max(map(len, names)) * _CHARACTER / 2
    chart.x_ticks = [
        (round(x(t), 1), names[t])
        for t in range(0, len(names), math.ceil((2 * reach + 16) / slot))
        if reach <= x(t) <= width - reach
    ]
    return chart, x, y


def _runs(values: np.ndarray) -> list[list[int]]:
    """The stretches of consecutive positions that are not NaN."""
    missing = np.isnan(values).tolist()
    return [list(run) for gap, run in groupby(range(len(missing)), missing.__getitem__) if not gap]


def _through(points: Sequence[tuple[float, float]]) -> str:
    return "M" + " ".join(f"{x:.1f},{y:.1f}" for x, y in points)


def _box(left: float, right: float, top: float, bottom: float) -> str:
    return f"M{left:.1f},{bottom:.1f}V{top:.1f}H{right:.1f}V{bottom:.1f}Z"
