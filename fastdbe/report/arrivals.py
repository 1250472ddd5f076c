"""What the report says of words that arrive or fade."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

from fastdbe import change
from fastdbe.report.charts import sparkline
from fastdbe.report.screen import Screen
from fastdbe.usage import LEVEL, find_terms

if TYPE_CHECKING:
    from fastdbe.change.analysis import Analysis

SHOWN, COMPANY = 15, 4


def arrivals(model: Analysis, screen: Screen) -> dict[str, Any]:
    """The surest large rises and falls in frequency, numbers aside."""
    table = change.frequency_changes(model)
    findings = table[table["q_value"] < LEVEL]
    words = screen.rows(findings[findings["kind"] != "number"])
    lists = {
        "New or spreading": screen.records(words[words["change"] > 0].head(SHOWN)),
        "Fading": screen.records(words[words["change"] < 0].head(SHOWN)),
    }
    rows = [row for part in lists.values() for row in part]
    if rows:
        with model.analysing("a report") as usage:
            usage.concordance.find(find_terms(model, [row["word"] for row in rows]))
    for row in rows:
        row["path"] = sparkline(change.frequencies(model, row["word"])["per_million"].to_numpy())
        row["company"] = screen.words(change.collocates(model, row["word"], k=COMPANY)["word"])
    return {"found": len(findings), "tested": table["p_value"].count(), "lists": lists}
