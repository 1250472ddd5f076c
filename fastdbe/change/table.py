"""The table of changes."""

from __future__ import annotations

from collections.abc import Iterable, Mapping, Sequence
from functools import partial
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from fastdbe.change.answers import answer, figures, labels, ranked
from fastdbe.change.neighbors import either_side
from fastdbe.support.errors import InputError
from fastdbe.support.resources import together
from fastdbe.usage.rates import log_ratio, rate_steps, split_counts
from fastdbe.usage.scope import DEFAULT, Scope
from fastdbe.usage.statistic import LEVEL
from fastdbe.usage.timing import SHAPES
from fastdbe.usage.usage import Usage

if TYPE_CHECKING:
    from fastdbe.change.analysis import Analysis
    from fastdbe.usage.design import Design


def changes(
    model: Analysis,
    start: Any = None,
    end: Any = None,
    *,
    by: str | None = None,
    control: str | Sequence[str] | None = None,
    where: Mapping[str, Any] | None = None,
    words: str | Iterable[str] | None = None,
) -> pd.DataFrame:
    """Rank all words by how much their use changed over the periods `start` to `end`, inclusive.

    Args:
        by: The column whose values count as independent witnesses, or `"document"`. The default
            is the author if the corpus has one, else the document.
        control: Columns, categorical or numeric, to hold equal. The default is the model's
            `Categorical` and `IncomeClass` features, and `[]` is none.
        where: A value, or a list of them, for each of some columns: only those documents count.
        words: Words or phrases chosen in advance. Only they have rows, and they share the false
            discovery rate.

    Returns:
        A row for each word, highest `score` first. `attrs` says what was controlled, and what
        drift all words share.

        - `effect`: how far the word's typical context moved, free of sampling noise and of the
          shared drift. 1 is the distance between two unrelated words. `effect_low` and
          `effect_high` are its 95% interval.
        - `score`: the posterior mean of the effect, under a prior that is fitted to all words.
        - `p_value`, `q_value`: of no change. Missing, with a score of 0, for a word with too
          little evidence. A finding is a row with `q_value` under 0.05.
        - `changepoint`: the first period after the largest step. `changepoint_low` and
          `changepoint_high` bound it, and `shape` is abrupt, gradual, temporary or unclear.
        - `count`: uses in these periods. `frequency_change`: log2 of the word's rate after over
          its rate before a finding's changepoint or, for other words, the rate's own largest step.
        - `before`, `after`: the words used most like it on each side; empty where it is absent.
        - `lost`, `gained`: the context words that most set its earlier uses apart, and its later
          ones. See `collocates`.
        - `kind`: `"word"`, `"name"` or `"number"`.

    >>> table = model.changes()
    >>> table[table.q_value < 0.05].head(20)
    >>> model.changes(control="section", where={"party": "D"}, words=["mask", "delta"])
    """
    periods, scope = model.period_range(start, end, "changes"), Scope.of(by, control, where)
    default = scope == DEFAULT and periods == model.period_range(None, None, "changes")
    compute = partial(_compute, periods=None if default else periods, scope=scope)
    return answer(model, "changes", None if default else (periods, scope), compute, words)


def period_tokens(usage: Usage, design: Design) -> np.ndarray:
    """The tokens in each period of a comparison over time, which needs two that have some."""
    tokens = usage.whole.period_counts(design).sum(axis=1)
    if np.count_nonzero(tokens) < 2:
        raise InputError("a change needs two periods, and the documents of where= lie in fewer")
    return np.asarray(tokens)


def _compute(usage: Usage, periods: tuple[int, int] | None, scope: Scope) -> pd.DataFrame:
    """The table for a range of periods, or for None the default one."""
    corpus = usage.corpus
    first, last = periods or (0, len(corpus.periods) - 1)
    design = usage.design if periods is None else usage.over_time(first, last, scope)
    counts, tokens = usage.period_counts(design), period_tokens(usage, design)
    found, sides = (usage.evidence, usage.sides) if periods is None else usage.survey(design)
    names = corpus.periods[first : last + 1]
    ((before, after), (lost, gained)), table, steps = together(
        usage.threads,
        partial(either_side, usage, design, found, sides),
        partial(figures, usage, found),
        partial(rate_steps, counts, tokens),
    )
    timing = found.set_index("word").reindex(table.index)
    cuts = np.where(table["q_value"] < LEVEL, sides.cuts, steps)
    table = table.assign(
        changepoint=labels(timing["changepoint"], names),
        changepoint_low=labels(timing["low"], names),
        changepoint_high=labels(timing["high"], names),
        shape=labels(timing["shape"], SHAPES),
        count=counts.sum(axis=0),
        frequency_change=log_ratio(*split_counts(counts, tokens, cuts)),
        before=before,
        after=after,
        gained=gained,
        lost=lost,
    )
    return ranked(table, found)
