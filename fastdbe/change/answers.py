"""What the ranked tables share: their columns, their keeping, and the option `words`."""

from __future__ import annotations

import logging
from collections.abc import Callable, Iterable, Sequence
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from fastdbe.encoder import EncodedUsage, Encoder
from fastdbe.support.errors import InputError
from fastdbe.support.resources import uncollected
from fastdbe.usage import LEVEL, METHOD, Comparison, Term, Usage, find_terms, q_values

if TYPE_CHECKING:
    from fastdbe.change.analysis import Analysis

logger = logging.getLogger(__name__)

#: Makes the table of a comparison, for some terms or, if there are none, for the vocabulary.
Compute = Callable[[Usage, Comparison, Sequence[Term]], pd.DataFrame]

EFFECTS = ["effect", "effect_low", "effect_high"]
LIST_COLUMNS = {"before", "after", "lost", "gained"}
LIST_COLUMNS |= {"neighbors_a", "neighbors_b", "collocates_a", "collocates_b"}
_LAST = [*EFFECTS, "kind", "gained", "lost", "collocates_a", "collocates_b", "onset", "settled"]
_STALE = (
    "This table was saved by an earlier release, whose method gave other figures. Attach the "
    "corpus to compute it anew."
)


def answer(
    model: Analysis,
    name: str,
    comparison: Comparison,
    compute: Compute,
    words: str | Iterable[str] | None,
    encoder: Encoder | None = None,
) -> pd.DataFrame:
    """The user's own copy of a table, or of the rows of some `words` with q-values among them."""
    terms = [] if words is None else find_terms(model, words)
    phrases = [term for term in terms if term.word is None]
    if encoder is None:
        table = whole = whole_table(model, name, comparison, compute)
    elif not terms:
        raise InputError("an encoder is too slow for the whole vocabulary: name some with words=")
    else:
        with model.analysing(name) as usage:
            table, phrases = compute(EncodedUsage(usage, encoder), comparison, terms), []
    if terms:
        table = table[table["word"].isin([term.name for term in terms])]
    if phrases:
        with model.analysing("a phrase that was not declared") as usage:
            rows = compute(usage, comparison, phrases)
        table = pd.concat([table, rows] if len(table) else [rows])
        size = "score" if "score" in table else "change"
        table = table.sort_values(size, key=abs, ascending=False, kind="stable")
        table.attrs = whole.attrs
    if terms:
        table = table.reset_index(drop=True)
        for p, q in (("p_value", "q_value"), ("p_within", "q_within")):
            if p in table:
                table[q] = q_values(table[p].to_numpy())
    table = table.copy()
    with uncollected():
        for column in LIST_COLUMNS.intersection(table):
            table[column] = pd.Series(list(map(list, table[column].tolist())), dtype=object)
    return tell(table)


def in_family(rows: pd.DataFrame, table: pd.DataFrame) -> pd.DataFrame:
    """The `rows`, with the q-values that they would have among those of a whole `table`."""
    p_values = np.append(table["p_value"], rows["p_value"])
    return rows.assign(q_value=q_values(p_values)[len(table) :])


def tell(table: pd.DataFrame) -> pd.DataFrame:
    """Log a table's notes, and return it."""
    for note in table.attrs["notes"]:
        logger.warning("%s", note)
    return table


def whole_table(
    model: Analysis, name: str, comparison: Comparison, compute: Compute
) -> pd.DataFrame:
    """The table over all words. Those of the two default questions are saved with the model, under
    the key of their evidence."""
    saved = {"changes": Comparison(), "community_changes": Comparison(column=model.community)}
    if saved.get(name) != comparison:
        with model.analysing(name) as usage:
            return usage.remember(compute, comparison, ())
    kept = model.tables.get(name)
    if kept is not None and model.corpus is None:
        if kept.attrs.setdefault("method", 1) != METHOD:
            kept.attrs["notes"] = list(dict.fromkeys([_STALE, *kept.attrs.get("notes", [])]))
        return kept
    key = model.key(name, comparison.column)
    if kept is None or kept.attrs.get("key") != key:
        with model.analysing(name) as usage:
            kept = model.tables[name] = usage.remember(compute, comparison, ())
        kept.attrs["key"] = key
    return kept


def over_time(model: Analysis, start: Any, end: Any, purpose: str) -> range | None:
    """The periods from `start` to `end`, or None if those hold all the text."""
    first, last = model.period_range(start, end, purpose)
    return (
        None if (first, last) == model.period_range(None, None, purpose) else range(first, last + 1)
    )


def period_names(usage: Usage, comparison: Comparison) -> list[str]:
    """The periods of a comparison over time, which needs two with text."""
    if np.count_nonzero(usage.design(comparison).counts.any(axis=1)) < 2 and comparison.scope.where:
        raise InputError("a change needs two periods, and the documents of where= lie in fewer")
    return usage.corpus.periods[comparison.periods[0] if comparison.periods else 0 :]


def published(figures: pd.DataFrame) -> pd.DataFrame:
    """The figures without the p-values and intervals that stand-in witnesses cannot vouch for."""
    doubtful = ["p_value", "p_apart", *EFFECTS[1:], "changepoint_low", "changepoint_high"]
    return figures.assign(**dict.fromkeys(doubtful * figures.attrs["provisional"], np.nan))


def for_each_word(usage: Usage, figures: pd.DataFrame, terms: Sequence[Term]) -> pd.DataFrame:
    """The `published` figures with a row for every word or term, its kind and its q-value."""
    words, kinds = usage.describe(terms)
    table = published(figures).set_index("word").reindex(range(len(words))).reset_index(drop=True)
    q = q_values(table["p_value"].to_numpy())
    return table.assign(word=words, score=table["score"].fillna(0.0), q_value=q, kind=kinds)


def labels(indices: pd.Series, names: Sequence[str]) -> pd.Series:
    """The name at each index, and missing where the index is."""
    return indices.map(dict(enumerate(names))).astype(pd.Series(["text"]).dtype)


def ranked(table: pd.DataFrame, figures: pd.DataFrame, by: str = "score") -> pd.DataFrame:
    """Sort by a score, and equal scores by p-value and count. Say how the `figures` came about."""
    keys = -table["count"], table["p_value"], -table[by]
    columns = sorted(table, key=lambda name: _LAST.index(name) if name in _LAST else -1)
    table = table.iloc[np.lexsort(keys)][columns].reset_index(drop=True)
    table.attrs = dict(figures.attrs)
    return table


def for_readers(table: pd.DataFrame) -> pd.DataFrame:
    """The same rows with the findings first, any that are explained last among them, and in each
    part ordinary words before the others."""
    special = table["kind"] != "word" if "kind" in table else np.zeros(len(table))
    explained = table["explained_by"].notna() if "explained_by" in table else np.zeros(len(table))
    keys = special, explained, table["p_value"].isna(), ~(table["q_value"] < LEVEL)
    return table.iloc[np.lexsort(keys)]


def findings_of(table: pd.DataFrame) -> pd.DataFrame:
    """The rows that count as findings, ordinary words first."""
    return for_readers(table[table["q_value"] < LEVEL])


def describe(table: pd.DataFrame) -> list[str]:
    """Sentences on what a table allows for."""
    if "by" not in table.attrs:
        return []
    by, control = table.attrs["by"], table.attrs["control"]
    lines = [f"Witnesses: by {by}. Controlled for: {', '.join(control) or 'nothing'}."]
    if (drift := table.attrs.get("shared_drift")) is not None:
        shared = "difference" if "count_a" in table else "drift"
        lines.append(f"All words share a {shared} of {drift:.2f}, which is taken out.")
    return lines
