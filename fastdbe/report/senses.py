"""What the report says of a listed word's senses."""

from __future__ import annotations

from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

from fastdbe.change.examples import Picks
from fastdbe.report.charts import Chart, line_chart
from fastdbe.report.quotes import quotations
from fastdbe.report.screen import Screen
from fastdbe.sense import Senses
from fastdbe.sense.find import find_senses

if TYPE_CHECKING:
    from fastdbe.change.analysis import Analysis

MOST_QUOTED = 2  # of each sense


def describe_senses(
    model: Analysis, screen: Screen, words: Sequence[str], examples: int
) -> list[dict[str, Any]]:
    """For each word, the `rows` of its senses with their `quotes` and, if several, a `chart`."""
    count = min(examples, MOST_QUOTED)

    def read(found: Senses, figures: list[dict[str, Any]]) -> tuple[dict[str, Any], Picks]:
        rows: list[dict[str, Any]] = [
            row | {name: screen.words(row[name]) for name in ("words", "like")} | {"quotes": []}
            for row in figures
        ]
        chart = _chart(found, model.periods) if len(rows) > 1 else None
        return {"rows": rows, "chart": chart}, found.picks(count or 1)

    senses = [find_senses(model, word) for word in words]
    parts = list(map(read, senses, Senses.rows_of(senses)))
    for (part, _), quoted in zip(
        parts, quotations(model, [p for _, p in parts if count]), strict=False
    ):
        for row in part["rows"]:
            row["quotes"] = [use for use in quoted if use["sense"] == row["sense"]]
    return [part for part, _ in parts]


def _chart(found: Senses, periods: list[str]) -> Chart:
    """A line in a band for each sense, in percent. The class `s0` and so on gives its colour."""
    label = f"Shares of the {len(found)} senses of {found.word}, in percent"
    lines = [
        line_chart(label, periods, share, (low, high), None, reach=100)
        for share, low, high in 100 * found.bands().swapaxes(0, 1)
    ]
    lines[0].shapes = {
        f"{kind} s{number}": line.shapes[kind]
        for kind in lines[0].shapes
        for number, line in enumerate(lines)
    }
    return lines[0]
