"""What the report says of groups: two side by side, and each of the model's communities."""

from __future__ import annotations

import logging
from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

import numpy as np

from fastdbe import change
from fastdbe.change.answers import describe, findings_of
from fastdbe.change.community_changes import group_column
from fastdbe.change.differences import between
from fastdbe.change.examples import Picks
from fastdbe.change.groups import largest_differences, own_of_each
from fastdbe.corpus.canonical import in_sorted_order
from fastdbe.report.charts import line_chart
from fastdbe.report.entry import Word
from fastdbe.report.quotes import quotations
from fastdbe.report.screen import Screen, as_dicts
from fastdbe.support.arrays import spread
from fastdbe.support.errors import InputError, listed
from fastdbe.usage import LEVEL, Scope, Usage, as_tuple, find_term

if TYPE_CHECKING:
    from fastdbe.change.analysis import Analysis

logger = logging.getLogger(__name__)

DIFFERENCES, COMMUNITY_FINDINGS = 12, 15
COMMUNITIES = 6  # that one word shows
MOST_COMMUNITIES, OWN_WORDS, OWN_SENSES = 100, 10, 3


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
    comparison, swapped = between(model, a, b, None, column, Scope())
    with model.analysing("a report") as usage:
        terms = [find_term(model, word) for word in chosen]
        table = largest_differences(usage, comparison, _allowed(usage, screen), DIFFERENCES, terms)
    rows = as_dicts(table)
    sides = [_sides(model, screen, rows, side, quoted) for side in range(2)]
    for row, one, other in zip(rows, *sides, strict=True):
        one["count"], other["count"] = row["count_a"], row["count_b"]
        row["sides"] = [other, one] if swapped else [one, other]

    names = [listed([str(value) for value in values]) for values in groups]
    path = change.polarization(model, a, b, column=column)
    distance, low, high = (path[name].to_numpy() for name in ("distance", "low", "high"))
    label, measured = f"Distance between {names[0]} and {names[1]}", not np.isnan(low).all()
    return {
        "column": column,
        "names": names,
        "found": table.attrs["found"],
        "read": table.attrs["read"],
        "method": " ".join(describe(table)),
        "notes": table.attrs["notes"],
        "rows": rows,
        "chart": line_chart(label, model.periods, distance, (low, high), None)
        if measured
        else None,
    }


def own_usage(model: Analysis, screen: Screen, quoted: bool) -> dict[str, Any] | None:
    """The words that each of the largest communities says far more, and those it uses otherwise."""
    if model.corpus is None or model.community not in model.corpus.columns:
        return None
    codes, names = in_sorted_order(model.corpus.codes(str(model.community)))
    sizes = np.bincount(codes + 1, model.corpus.sizes, len(names) + 1)[1:]
    if (total := np.count_nonzero(sizes)) < 2:
        return None
    shown = np.argsort(-sizes, kind="stable")[: min(total, MOST_COMMUNITIES)]
    places = np.full(len(names), len(shown))
    places[shown] = np.arange(len(shown))
    # A few communities have room for more.
    senses = max(OWN_SENSES, DIFFERENCES // len(shown))
    with model.analysing("a report") as usage:
        members, allowed = spread(places, codes), _allowed(usage, screen)
        found = own_of_each(usage, members, len(shown), allowed, OWN_WORDS, senses)
    every = [row for own in found for row in own.senses]
    for row, side in zip(every, _sides(model, screen, every, 1, quoted), strict=True):
        row |= side
    rows = [
        {
            "name": names[i],
            "tokens": sizes[i],
            "words": own.words,
            "tested": own.tested,
            "senses": own.senses,
        }
        for i, own in zip(shown, found, strict=True)
    ]
    return {"rows": rows, "left_out": total - len(shown), "share": sizes[shown].sum() / sizes.sum()}


def _allowed(usage: Usage, screen: Screen) -> np.ndarray:
    return np.asarray(screen.mask & (usage.kinds != "number"))


def _sides(
    model: Analysis, screen: Screen, rows: list[dict[str, Any]], side: int, quoted: bool
) -> list[dict[str, Any]]:
    """What sets one side of each row of `judge` apart: its `company`, and any `quotes`."""
    uses = (np.array(row["best"][side][:quoted], int).reshape(-1, 2).T for row in rows)
    picks = [Picks(row["word"], own[0], own[1], {}) for row, own in zip(rows, uses, strict=True)]
    return [
        {"company": screen.words(row["collocates"][side]), "quotes": quotes}
        for row, quotes in zip(rows, quotations(model, picks), strict=True)
    ]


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
