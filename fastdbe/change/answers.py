"""What the ranked tables share: their columns, their keeping, and the option `words`."""

from __future__ import annotations

import logging
from collections.abc import Callable, Iterable, Sequence
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from fastdbe.support.errors import listed
from fastdbe.usage.concordance import find_terms
from fastdbe.usage.statistic import LEVEL, q_values
from fastdbe.usage.terms import TermUsage
from fastdbe.usage.usage import METHOD, Usage

if TYPE_CHECKING:
    from fastdbe.change.analysis import Analysis

logger = logging.getLogger(__name__)

FEW_WORDS = 200
EFFECTS = ["effect", "effect_low", "effect_high"]
LIST_COLUMNS = {"before", "after", "lost", "gained"}
LIST_COLUMNS |= {"neighbors_a", "neighbors_b", "collocates_a", "collocates_b"}
_LAST = [*EFFECTS, "kind", "gained", "lost", "collocates_a", "collocates_b"]
_OLD = (
    "This table was saved by fastdbe 0.1, whose method allowed for neither controls nor shared "
    "drift. Attach the corpus to compute it anew."
)


def answer(
    model: Analysis,
    name: str,
    question: Any,
    compute: Callable[[Usage], pd.DataFrame],
    words: str | Iterable[str] | None,
    few: int = FEW_WORDS,
) -> pd.DataFrame:
    """The user's own copy of a table, or of the rows of some `words` with q-values among them.

    Up to `few` words are tested by themselves, unless the `question` is None, the default one.
    """
    terms = [] if words is None else find_terms(model, words)
    if question is not None and 0 < len(terms) <= few:
        with model.analysing(name) as usage:
            table = compute(TermUsage(usage, terms, None))
    else:
        table = whole = _whole(model, name, question, compute)
        if terms:
            table = table[table["word"].isin([term.name for term in terms])]
        if phrases := [term for term in terms if term.word is None]:
            with model.analysing("a phrase that was not declared") as usage:
                rows = compute(TermUsage(usage, phrases, whole.attrs.get("prior")))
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


def _whole(
    model: Analysis, name: str, question: Any, compute: Callable[[Usage], pd.DataFrame]
) -> pd.DataFrame:
    """The table over all words for a `question`. For None it is the one saved with the model."""
    kept = model.tables.get(name) if question is None else None
    if kept is not None and kept.attrs.get("method") != METHOD:
        kept.attrs.update(method=kept.attrs.get("method", 1), notes=[_OLD])
        kept = kept if model.corpus is None else None
    if kept is not None:
        return kept
    with model.analysing(name) as usage:
        if question is not None:
            return usage.remember((name, question), lambda: compute(usage))
        model.tables[name] = compute(usage)
    return model.tables[name]


def figures(usage: Usage, found: pd.DataFrame) -> pd.DataFrame:
    """The first columns of a table with a row for every word, from the tests that were `found`."""
    table = found.set_index("word").reindex(range(len(usage.words)))
    table = table.assign(
        word=usage.words,
        score=table["score"].fillna(0.0),
        q_value=q_values(table["p_value"].to_numpy()),
        kind=usage.kinds,
    )
    return table[["word", "score", "p_value", "q_value", *EFFECTS, "kind"]]


def labels(indices: pd.Series, names: Sequence[str]) -> pd.Series:
    """The name at each index, and missing where the index is."""
    return indices.map(dict(enumerate(names))).astype(pd.Series(["text"]).dtype)


def ranked(table: pd.DataFrame, found: pd.DataFrame, by: str = "score") -> pd.DataFrame:
    """Sort by a score, and equal scores by p-value and count. Say how the tests were `found`."""
    keys = -table["count"], table["p_value"], -table[by]
    columns = sorted(table, key=lambda name: _LAST.index(name) if name in _LAST else -1)
    table = table.iloc[np.lexsort(keys)][columns].reset_index(drop=True)
    told = "method", "by", "control", "shared_drift", "shifted_words", "notes", "prior"
    table.attrs = {name: found.attrs.get(name) for name in told}
    return table


def for_readers(table: pd.DataFrame) -> pd.DataFrame:
    """The same rows with the findings first, and in each part ordinary words before the others."""
    special = table["kind"] != "word" if "kind" in table else np.zeros(len(table))
    return table.iloc[np.lexsort([special, table["p_value"].isna(), ~(table["q_value"] < LEVEL)])]


def findings_of(table: pd.DataFrame) -> pd.DataFrame:
    """The rows that count as findings, ordinary words first."""
    return for_readers(table[table["q_value"] < LEVEL])


def describe(table: pd.DataFrame) -> list[str]:
    """Sentences on what a table allows for."""
    if "by" not in table.attrs:
        return []
    by, control, shifted = map(table.attrs.get, ("by", "control", "shifted_words"))
    lines = [f"Witnesses: by {by}. Controlled for: {', '.join(control) or 'nothing'}."]
    if (drift := table.attrs.get("shared_drift")) is not None:
        shared = "difference" if "count_a" in table else "drift"
        lines.append(f"All words share a {shared} of {drift:.2f}, which is taken out.")
    if shifted:
        lines.append(f"Frequent words whose rate shifted count as no context: {listed(shifted)}.")
    return lines
