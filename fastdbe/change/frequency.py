"""How often words are said, and which ones arrive, spread or fade."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from fastdbe.change.answers import answer, labels, over_time, period_names
from fastdbe.change.selection import Lines, Where
from fastdbe.rival import respellings, respelt_rates
from fastdbe.usage import LEVEL, Comparison, Scope, Term, Usage, find_terms, q_values

if TYPE_CHECKING:
    from fastdbe.change.analysis import Analysis


def frequency_changes(
    model: Analysis,
    start: Any = None,
    end: Any = None,
    *,
    by: str | None = None,
    control: str | Sequence[str] | None = None,
    where: Where = None,
    words: str | Iterable[str] | None = None,
) -> pd.DataFrame:
    """Rank the words that arrive, spread or fade. The options are those of `changes`.

    Returns:
        A row for each word: findings first and untested words last, and otherwise by how large the
        change surely is.

        - `change`: log2 of the word's rate from the changepoint on, over its rate before. Like the
          test, it is net of copies, of who writes and of the controls.
        - `changepoint`: the first period after the rate's largest step.
        - `p_value`, `q_value`: of a constant rate. Small only if independent witnesses agree, so
          one busy account or one pasted post is no finding. Missing below six witnesses.
        - `count_before`, `count_after`: its uses on each side, copies aside.
        - `kind`: as in `changes`.
        - `explained_by`: `"spelling"` for a finding that is only a respelling or a misreading, with
          the other spelling in `detail`. Such findings come after the others.

    >>> model.frequency_changes().columns[:5].tolist()
    ['word', 'change', 'changepoint', 'p_value', 'q_value']
    """
    periods, scope = over_time(model, start, end, "frequency_changes"), Scope.of(by, control, where)
    return answer(model, "frequency_changes", Comparison(periods, scope), _compute, words)


def _compute(usage: Usage, comparison: Comparison, terms: Sequence[Term]) -> pd.DataFrame:
    names, design = period_names(usage, comparison), usage.design(comparison)
    (rates, p_values), (words, kinds) = usage.rates(comparison, terms), usage.describe(terms)
    cuts = rates.own_cuts()
    before, after = rates.sides(cuts)[0]
    table = pd.DataFrame(
        {
            "word": words,
            "change": rates.change(cuts),
            "changepoint": labels(pd.Series(cuts), names),
            "p_value": p_values,
            "q_value": q_values(p_values),
            "count_before": before,
            "count_after": after,
            "kind": kinds,
        }
    )
    found, details = table["q_value"] < LEVEL, pd.Series(dtype=object)
    if not terms and found.any():
        spellings = usage.remember(respellings, comparison)
        details = respelt_rates(words, design, spellings, cuts, table["change"].to_numpy())
    details = details.reindex(table.index).where(found).astype(table["word"].dtype)
    table = table.assign(explained_by=details.mask(details.notna(), "spelling"), detail=details)
    table.attrs = {"by": design.by, "control": design.controls, "notes": design.notes}
    order = np.lexsort([-rates.sure_change(cuts), np.isnan(p_values), details.notna(), ~found])
    return table.iloc[order].reset_index(drop=True)


def frequencies(
    model: Analysis, words: str | Iterable[str], *, where: Where = None, group: str | None = None
) -> pd.DataFrame:
    """How often words or phrases are used in each period, and by each value of `group`.

    Returns:
        `word`, any `group`, `period`, `count`, and `per_million` tokens, which is missing where
        there is no text.

    >>> model.frequencies(["mask", "a mask"], group="party").shape
    (16, 5)
    """
    terms = find_terms(model, words)
    if where or group is not None or any(term.word is None for term in terms):
        corpus = model.require_corpus("a frequency by group, or of a phrase,")
        lines = Lines.of(corpus, where, group)
        tokens = np.bincount(lines.cells(corpus, slice(None)) + 1, corpus.sizes, lines.size + 1)[1:]
        with model.analysing("frequencies") as usage:
            counts = lines.counts(usage, terms)
    else:
        lines, tokens = Lines(None, [""], np.empty(0), model.periods), model.period_tokens
        counts = list(model.sparse_counts.columns(np.array([term.word for term in terms])).T)
    millions = np.where(tokens > 0, tokens / 1e6, np.nan)
    table, uses = lines.table(), np.array(counts)
    table = table.iloc[np.tile(np.arange(len(table)), len(terms))].reset_index(drop=True)
    table.insert(0, "word", [term.name for term in terms for _ in millions])
    return table.assign(count=uses.ravel(), per_million=(uses / millions).ravel())
