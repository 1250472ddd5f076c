"""What the report says of words that arrive or fade."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

import numpy as np

from fastdbe import change
from fastdbe.report.charts import sparkline
from fastdbe.report.screen import Screen
from fastdbe.usage import LEVEL, find_terms

if TYPE_CHECKING:
    from fastdbe.change.analysis import Analysis

SHOWN, COMPANY = 15, 4


def arrivals(model: Analysis, screen: Screen) -> dict[str, Any] | None:
    """The surest large rises and falls in frequency, numbers and respellings aside."""
    if model.corpus is None or np.count_nonzero(model.period_tokens) < 2:
        return None
    table = change.frequency_changes(model)
    findings = table[table["q_value"] < LEVEL]
    respelt = findings["explained_by"].notna()
    words = screen.rows(findings[(findings["kind"] != "number") & ~respelt])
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
    spellings = screen.records(findings[respelt].head(SHOWN))
    return {
        "found": len(findings),
        "tested": table["p_value"].count(),
        "lists": lists,
        "respelt": int(respelt.sum()),
        "spellings": [row for row in spellings if screen.detail("spelling", row["detail"], True)],
    }
