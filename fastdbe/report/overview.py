"""What the report says of the model as a whole: its corpus, features and settings."""

from __future__ import annotations

import re
from contextlib import suppress
from dataclasses import asdict
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from fastdbe.corpus.sampling import sample
from fastdbe.embeddings.inspection import attention, importance
from fastdbe.report.charts import bar_chart
from fastdbe.report.numbers import compact, whole
from fastdbe.support.errors import InputError

if TYPE_CHECKING:
    from fastdbe.change.analysis import Analysis
    from fastdbe.corpus import Corpus

_SCORED_TOKENS = 200_000
_YEAR = re.compile(r"-?\d+(?=-|$)")


def facts(model: Analysis) -> dict[str, str]:
    """The few figures that head the report and the notebook summary."""
    figures = {} if model.corpus is None else {"documents": whole(len(model.corpus))}
    figures["tokens"] = compact(model.word_counts.sum())
    figures["words"] = whole(len(model.words))
    figures[f"period{'s' * (len(model.periods) > 1)}, {_span(model)}"] = whole(len(model.periods))
    if model.communities:
        figures[f"communities, by {model.community}"] = whole(len(model.communities))
    return figures


def _span(model: Analysis) -> str:
    """From when to when. A period of several years is named by its first, and ends later."""
    ends, length, data = (
        [model.periods[0], model.periods[-1]],
        model.corpus_options["period"],
        model.corpus,
    )
    if length in (None, 1) or isinstance(length, str):
        return " to ".join(dict.fromkeys(ends))
    if data is not None:
        dates = (
            set(data.dates(np.flatnonzero(data.period_ids == end)))
            for end in (data.period_ids.min(), data.period_ids.max())
        )
        first, last = (
            [int(y[0]) for date in part if (y := _YEAR.match(date or ""))] for part in dates
        )
        if first and last:
            return " to ".join(map(str, dict.fromkeys([min(first), max(last)])))
    return f"the last from {ends[-1]}"


def corpus(model: Analysis) -> dict[str, Any]:
    """The size of each period, and the rows that were skipped. Without a corpus, tokens only."""
    if model.corpus is None:
        table = pd.DataFrame({"period": model.periods, "tokens": model.period_tokens})
    else:
        table = model.corpus.summary().dropna(axis="columns")
    return {
        "columns": list(table.columns[1:]),
        "rows": table.to_dict("records"),
        "chart": bar_chart("Tokens in each period", model.periods, table["tokens"].to_numpy()),
        "empty": int((table["tokens"] == 0).sum()),
        "skipped": None if model.corpus is None else model.corpus.skipped,
    }


def features(model: Analysis, held_out: Corpus | None) -> dict[str, Any] | None:
    """Each feature's size, attention weight and, given documents, importance."""
    if not model.features:
        return None
    table = pd.DataFrame(
        [(feature.name, len(feature.values)) for feature in model.features],
        columns=["feature", "size"],
    )
    with suppress(InputError):  # Self-attention depends on the documents.
        table = table.merge(attention(model))
    scored = model.corpus if held_out is None else held_out
    if scored is not None:
        table = importance(model, sample(scored, _SCORED_TOKENS)).merge(table)
    return {
        "rows": table.to_dict("records"),
        "scored": scored is not None,
        "held_out": held_out is not None and held_out is not model.corpus,
    }


def settings(model: Analysis) -> dict[str, dict[str, str]]:
    """The options of reading and of training, as text."""
    training = asdict(model.settings)
    training["features"] = [feature.name for feature in model.features]
    # Phrases are counted and not named, since one author's may be among them.
    reading = model.corpus_options | {"phrases": len(model.corpus_options.get("phrases", ()))}
    reading.pop("forms", None)
    groups = {"Reading": reading, "Training": training}
    return {
        heading: {name: _text(value) for name, value in options.items()}
        for heading, options in groups.items()
    }


def _text(value: Any) -> str:
    if isinstance(value, list | tuple):
        more = f" and {len(value) - 30:,} more" if len(value) > 30 else ""
        return ", ".join(map(str, value[:30])) + more or "None"
    return f"{value:g}" if isinstance(value, float) else str(value)
