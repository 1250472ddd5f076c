"""The table of changes."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from functools import partial
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from fastdbe.change.answers import (
    EFFECTS,
    answer,
    for_each_word,
    labels,
    over_time,
    period_names,
    ranked,
    whole_table,
)
from fastdbe.change.neighbors import either_side
from fastdbe.change.selection import Where
from fastdbe.support.resources import together
from fastdbe.usage import LEVEL, SHAPES, Comparison, Scope, Term, Usage, q_values

if TYPE_CHECKING:
    from fastdbe.change.analysis import Analysis
    from fastdbe.encoder import Encoder

DATES = ["changepoint", "changepoint_low", "changepoint_high", "onset", "settled"]


def changes(
    model: Analysis,
    start: Any = None,
    end: Any = None,
    *,
    by: str | None = None,
    control: str | Sequence[str] | None = None,
    where: Where = None,
    words: str | Iterable[str] | None = None,
    encoder: Encoder | None = None,
) -> pd.DataFrame:
    """Rank all words by how much their use changed over the periods `start` to `end`, inclusive.

    Args:
        by: The column whose values count as independent witnesses, or `"document"`. The default
            is the author if the corpus has one, else the document.
        control: Columns, categorical or numeric, to hold equal. The default is the model's
            community and its `Categorical` and `IncomeClass` features, and `[]` is none.
        where: A value, or a list of them, for each of some columns: only those documents count.
        words: Words or phrases chosen in advance. Only they have rows, and they share the false
            discovery rate.
        encoder: As in `senses`: the source of vectors for the uses of those `words`.

    Returns:
        A row for each word, highest `score` first. `attrs` says what was controlled, what drift
        all words share, and the `typical_effect`.

        - `effect`: how far apart the two ends of the word's path lie, free of sampling noise and
          of the shared drift. 1 is the distance between two unrelated words. `effect_low` and
          `effect_high` are its 95% interval.
        - `score`: the posterior mean of the effect, under a prior that is fitted to all words.
        - `p_value`, `q_value`: of no change. Missing, with a score of 0, for a word with too
          little evidence. A finding is a row with `q_value` under 0.05.
        - `changepoint`: the first period after the largest step. `changepoint_low` and
          `changepoint_high` bound it, and `shape` is abrupt, gradual, temporary or unclear.
        - `onset`, `settled`: the first period that differs, and the first that has the new usage
          in full. For one abrupt step both are the changepoint.
        - `count`: uses in these periods. `frequency_change`: log2 of the word's rate after over
          its rate before a finding's changepoint or, for other words, the rate's own largest step.
        - `before`, `after`: the words used most like it on each side; empty where it is absent.
        - `lost`, `gained`: the context words that most set its earlier uses apart, and its later
          ones. See `collocates`.
        - `kind`: `"word"`, `"name"` or `"number"`.

    >>> model.changes().loc[0, ["word", "changepoint", "shape"]].tolist()
    ['mask', '2020', 'abrupt']
    >>> len(model.changes(control="section", where={"party": "D"}, words=["mask", "delta"]))
    2
    """
    comparison = comparison_of(model, start, end, by, control, where)
    return answer(model, "changes", comparison, _compute, words, encoder)


def comparison_of(model: Analysis, start: Any, end: Any, *scope: Any) -> Comparison:
    """What `changes` compares, given its periods and then `by`, `control` and `where`."""
    return Comparison(over_time(model, start, end, "changes"), Scope.of(*scope))


def all_changes(model: Analysis, comparison: Comparison) -> pd.DataFrame:
    """The model's own table over all words, which must not be altered."""
    return whole_table(model, "changes", comparison, _compute)


def foresee(usage: Usage) -> None:
    """Make the default table from the test that training made, for `changes` to find."""
    usage.remember(_compute, Comparison(), ())


def _compute(usage: Usage, comparison: Comparison, terms: Sequence[Term]) -> pd.DataFrame:
    names, evidence = period_names(usage, comparison), usage.evidence(comparison, terms)
    sides, rates = evidence.sides, evidence.rates
    assert sides is not None and rates is not None
    ((before, after), (lost, gained)), table, own_cuts = together(
        usage.threads,
        partial(either_side, usage, comparison, terms, evidence),
        partial(for_each_word, usage, evidence.figures, terms),
        rates.own_cuts,
    )
    # What is a finding is settled in the whole vocabulary, whichever words are asked about.
    p_values = usage.evidence(comparison).figures["p_value"].to_numpy()
    found = table["p_value"] <= p_values[q_values(p_values) < LEVEL].max(initial=0)
    table = table.assign(
        **{name: labels(table[name], names) for name in DATES},
        shape=labels(table["shape"], SHAPES),
        count=usage.count_by(comparison.sides(usage.corpus)[0].clip(max=0), 1, terms)[0],
        frequency_change=rates.change(np.where(found, sides.cuts, own_cuts)),
    )
    first = ["word", "score", "p_value", "q_value", *DATES, "shape", "count", "frequency_change"]
    table = table[[*first, *EFFECTS, "kind"]].assign(
        before=before, after=after, gained=gained, lost=lost
    )
    return ranked(table, evidence.figures)
