"""What the report says of a listed word's senses."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

from fastdbe.report.charts import Chart, line_chart
from fastdbe.report.quotes import quotations
from fastdbe.report.screen import Screen, as_dicts
from fastdbe.sense import Senses
from fastdbe.sense.find import find_senses

if TYPE_CHECKING:
    from fastdbe.change.analysis import Analysis

MOST_QUOTED = 2  # of each sense


def describe_senses(model: Analysis, screen: Screen, word: str, examples: int) -> dict[str, Any]:
    """The `rows` of a word's senses with their `quotes` and, if they are several, a `chart`."""
    found = find_senses(model, word)
    count = min(examples, MOST_QUOTED)
    quoted = quotations(found.examples(count), model.forms(word)) if count else []
    rows = [
        row
        | {name: screen.words(row[name]) for name in ("words", "like")}
        | {"quotes": [use for use in quoted if use["sense"] == row["sense"]]}
        for row in as_dicts(found.table)
    ]
    return {"rows": rows, "chart": _chart(found, model.periods) if len(rows) > 1 else None}


def _chart(found: Senses, periods: list[str]) -> Chart:
    """A line in a band for each sense, in percent. The class `s0` and so on gives its colour."""
    figures = 100 * found.shares()[["share", "low", "high"]].to_numpy()
    label = f"Shares of the {len(found)} senses of {found.word}, in percent"
    lines = [
        line_chart(label, periods, own[:, 0], (own[:, 1], own[:, 2]), None, reach=100)
        for own in figures.reshape(len(found), len(periods), 3)
    ]
    lines[0].shapes = {
        f"{kind} s{number}": line.shapes[kind]
        for kind in lines[0].shapes
        for number, line in enumerate(lines)
    }
    return lines[0]
