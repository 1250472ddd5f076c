"""How the report writes numbers. What is missing becomes a dash."""

import math
from collections.abc import Callable
from functools import wraps
from typing import Any

from fastdbe.usage import LEVEL

MISSING = "–"


def _or_missing(write: Callable[..., str]) -> Callable[..., str]:
    @wraps(write)
    def written(value: Any, *options: Any) -> str:
        return MISSING if value is None or not math.isfinite(value) else write(value, *options)

    return written


@_or_missing
def whole(value: float) -> str:
    """A count: 12,345."""
    return f"{value:,.0f}"


@_or_missing
def compact(value: float) -> str:
    """Three significant digits: 0.0123, 12.3, 12.3k, 1.23M."""
    value = float(f"{value:.3g}")
    for size, suffix in ((1e9, "B"), (1e6, "M"), (1e3, "k")):
        if abs(value) >= size:
            return f"{value / size:.3g}{suffix}"
    return f"{value:.3g}"


@_or_missing
def decimal(value: float, places: int = 3) -> str:
    """A fixed number of places, so that a column lines up."""
    return f"{value:z.{places}f}"


@_or_missing
def probability(value: float) -> str:
    """A p-value or q-value to three places, but a finding never reads as 0.050."""
    if value < LEVEL <= round(value, 3):
        return f"<{LEVEL}"
    return "<0.001" if value < 0.001 else f"{value:.3f}"


@_or_missing
def factor(log2: float) -> str:
    """A change of frequency, given as a base-2 logarithm: ×1/300, ×0.04, ×2.5, ×140."""
    size = 2**log2
    if size < 0.00995:
        return f"×1/{1 / size:,.0f}"
    return f"×{size:,.0f}" if size >= 9.95 else f"×{size:.1f}" if size >= 0.995 else f"×{size:.2g}"


FILTERS = {
    "whole": whole,
    "compact": compact,
    "decimal": decimal,
    "probability": probability,
    "factor": factor,
}
