"""The words that two groups use differently."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from fastdbe.change.answers import EFFECTS, answer, for_each_word, ranked
from fastdbe.change.community_changes import group_column
from fastdbe.change.neighbors import either_side
from fastdbe.change.selection import Where
from fastdbe.corpus.cells import plain_value
from fastdbe.corpus.columns import find_column
from fastdbe.support.errors import InputError, listed
from fastdbe.usage import Comparison, Scope, Term, Usage, as_tuple, as_values

if TYPE_CHECKING:
    from fastdbe.change.analysis import Analysis
    from fastdbe.encoder import Encoder


def differences(
    model: Analysis,
    a: Any,
    b: Any = None,
    period: Any = None,
    *,
    column: str | None = None,
    by: str | None = None,
    control: str | Sequence[str] | None = None,
    where: Where = None,
    words: str | Iterable[str] | None = None,
    encoder: Encoder | None = None,
) -> pd.DataFrame:
    """Rank the words that groups `a` and `b` use differently, in some periods or in all.

    `a` and `b` are values, or lists of values, of any `column`, by default the model's community.
    None stands for all the other values. `period` may be a list. Over several periods, uses are
    compared only within each. The other options are those of `changes`.

    Returns:
        `word`, `score`, `p_value`, `q_value`, the effect's columns and `kind` as in `changes`, with
        the two groups in place of before and after; `count_a` and `count_b`; `frequency_ratio`,
        log2 of the rate in `b` over that in `a`; `neighbors_a` and `neighbors_b`, the words used
        most like it in each; and `collocates_a` and `collocates_b`, the context words that most set
        each group's uses apart.

    >>> model.differences("D", "R", 2021).q_value.min() > 0.001
    np.True_
    >>> len(model.differences(["CA", "NY"], "TX", column="state", control="party", words="mask"))
    1
    >>> model.differences("TX", None, column="state", words="mask").count_b.gt(0).tolist()
    [True]
    """
    comparison, swapped = between(model, a, b, period, column, Scope.of(by, control, where))
    table = answer(model, "differences", comparison, _compute, words, encoder)
    if swapped:
        for name in ("count", "neighbors", "collocates"):
            table[f"{name}_a"], table[f"{name}_b"] = table[f"{name}_b"], table[f"{name}_a"]
        table["frequency_ratio"] *= -1
    return table


def between(
    model: Analysis, a: Any, b: Any, period: Any, column: str | None, scope: Scope
) -> tuple[Comparison, bool]:
    """The comparison of two groups in their one order, and whether that has `b` first."""
    column, corpus = group_column(model, column, scope.by), model.require_corpus("a comparison")
    column = column if column == "period" else find_column(column, corpus.columns, "the corpus")
    periods = None if period is None else tuple(sorted(map(model.period_index, as_tuple(period))))
    if a is None and b is None:
        raise InputError("name a group: None stands for all the values that the other one lacks")
    if a is None or b is None:
        named = as_values(b if a is None else a)
        known = corpus.periods if column == "period" else corpus.codes(column)[1]
        taken = set(map(plain_value, named))
        if not (rest := [value for value in known if value not in taken]):
            raise InputError(
                f"{column!r} has no values but {listed(sorted(taken))} to compare with"
            )
        a, b = (rest, b) if a is None else (a, rest)
    groups = [as_values(values) for values in (a, b)]
    ordered = sorted(groups, key=repr)
    return Comparison(periods, scope, column, tuple(ordered)), ordered != groups


def _compute(usage: Usage, comparison: Comparison, terms: Sequence[Term]) -> pd.DataFrame:
    evidence = usage.evidence(comparison, terms)
    assert evidence.sides is not None and evidence.rates is not None
    counts = usage.count_by(comparison.sides(usage.corpus)[0], 2, terms)
    neighbors, collocates = either_side(usage, comparison, terms, evidence)
    table = for_each_word(usage, evidence.figures, terms)
    table = table[["word", "score", "p_value", "q_value", *EFFECTS, "kind"]].assign(
        count=counts.sum(axis=0),
        count_a=counts[0],
        count_b=counts[1],
        frequency_ratio=evidence.rates.change(np.ones(len(table), int)),
        neighbors_a=neighbors[0],
        neighbors_b=neighbors[1],
        collocates_a=collocates[0],
        collocates_b=collocates[1],
    )
    return ranked(table[table["count"] > 0], evidence.figures).drop(columns="count")
