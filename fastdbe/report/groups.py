"""What the report says of groups: two side by side, and change within the model's communities."""

from __future__ import annotations

import logging
from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

import numpy as np

from fastdbe import change
from fastdbe.change.answers import describe, findings_of, in_family
from fastdbe.change.community_changes import group_column
from fastdbe.report.charts import line_chart
from fastdbe.report.entry import Word
from fastdbe.report.quotes import quotations
from fastdbe.report.screen import Screen
from fastdbe.support.errors import InputError, listed
from fastdbe.usage import LEVEL, as_tuple

if TYPE_CHECKING:
    from fastdbe.change.analysis import Analysis

logger = logging.getLogger(__name__)

DIFFERENCES, COMMUNITY_FINDINGS = 12, 15
COMMUNITIES = 6  # that one word shows


def choose_groups(model: Analysis, groups: Any, column: str | None) -> tuple[str, list[Any]] | None:
    """The column and the two groups that were asked for, or else the two largest."""
    if groups is None and column is None and (model.corpus is None or not model.communities):
        return None
    corpus, name = model.require_corpus("a comparison of groups"), group_column(model, column)
    if groups is not None:
        if len(pair := as_tuple(groups)) != 2:
            raise InputError(f'groups must be a pair such as ("D", "R"), not {groups!r}')
        return name, [as_tuple(group) for group in pair]
    codes, values = corpus.codes(name)
    sizes = np.bincount(codes + 1, corpus.sizes, len(values) + 1)[1:]
    if np.count_nonzero(sizes) < 2:
        if column is None:
            return None
        raise InputError(f"column={name!r} needs two values with text")
    return name, [(value,) for value in sorted(values[i] for i in np.argsort(-sizes)[:2])]


def side_by_side(
    model: Analysis,
    screen: Screen,
    column: str,
    groups: Sequence[Any],
    chosen: list[str],
    quoted: bool,
) -> dict[str, Any]:
    """The groups' distance over time, and the words that most set them apart."""
    a, b = groups
    table = change.differences(model, a, b, column=column)
    findings = findings_of(table)
    rows = screen.records(findings.head(DIFFERENCES))
    if more := [word for word in chosen if word not in {row["word"] for row in rows}]:
        rows += screen.records(table[table["word"].isin(more)])
    if phrases := [word for word in more if model.find_word(word) < 0]:
        own = change.differences(model, a, b, column=column, words=phrases)
        rows += screen.records(in_family(own, table))
    for row in rows:
        for side, values in zip("ab", groups, strict=True):
            row[f"quotes_{side}"] = []
            if quoted:
                found = change.examples(
                    model, row["word"], 1, period=model.periods, where={column: values}
                )
                row[f"quotes_{side}"] = quotations(found, model.forms(row["word"]))

    names = [listed([str(value) for value in values]) for values in groups]
    path = change.polarization(model, a, b, column=column)
    distance, low, high = (path[name].to_numpy() for name in ("distance", "low", "high"))
    label, measured = f"Distance between {names[0]} and {names[1]}", not np.isnan(low).all()
    return {
        "column": column,
        "names": names,
        "found": len(findings),
        "tested": table["p_value"].count(),
        "method": " ".join(describe(table)),
        "notes": table.attrs["notes"],
        "rows": rows,
        "chart": line_chart(label, model.periods, distance, (low, high), None)
        if measured
        else None,
    }


def communities(model: Analysis, screen: Screen, words: Sequence[Word]) -> dict[str, Any] | None:
    """The findings by community. Each word gets those where it moved apart, then the largest."""
    section, measured = None, {}
    try:
        table = change.community_changes(model)
    except InputError as error:
        logger.info("the report has no changes by community: %s", error)
    else:
        findings = findings_of(table)
        section = {
            "found": len(findings),
            "rows": screen.records(findings.head(COMMUNITY_FINDINGS)),
        }
        own = table[table["word"].isin([word.row["word"] for word in words])]
        measured = {(row["word"], row["community"]): row for row in screen.records(own)}
    words = [word for word in words if word.index is not None]
    ids = np.array([word.index for word in words], np.int64)
    blank = dict.fromkeys(["change", "z", "q_value", "q_within", "changepoint", "first"])
    for name in model.communities:
        for word, counts in zip(words, model.community_counts(name).T[ids], strict=True):
            if counts.any():
                last = int(np.flatnonzero(counts)[-1])
                where = {"community": name, "at": last, "period": model.periods[last]}
                row = measured.get((word.row["word"], name), blank)
                word.communities.append(row | where | {"count": counts.sum()})
    for word in words:
        word.communities.sort(
            key=lambda row: (row["q_value"] is None or row["q_value"] >= LEVEL, -row["count"])
        )
        del word.communities[COMMUNITIES:]
    return section
