"""Why a finding may be no change of meaning."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from typing import Any

import pandas as pd

from fastdbe import __version__
from fastdbe.change.analysis import EXPLANATIONS, Analysis
from fastdbe.change.answers import for_readers
from fastdbe.change.changes import all_changes, changes, comparison_of
from fastdbe.change.selection import Where
from fastdbe.rival import Rivals, is_typical
from fastdbe.usage import DEFAULT, LEVEL, Comparison, find_term

COLUMNS = ["explained_by", "detail"]
#: Each reason as a reader is told it. Any other is a column.
REASONS = {
    "spelling": "a change of spelling",
    "length": "the length of the documents",
    "style": "a change of style",
    "phrase": "a set phrase",
    "typical": "the usual drift of words",
}


def explain(
    model: Analysis,
    words: str | Iterable[str] | None = None,
    *,
    start: Any = None,
    end: Any = None,
    by: str | None = None,
    control: str | Sequence[str] | None = None,
    where: Where = None,
) -> pd.DataFrame:
    """Give each finding of `changes`, with the same options, its simplest rival explanation.

    An explanation says that the finding goes once something else is held equal. It alters no
    figure, since a real new sense can come with a new section, or within a phrase.

    Returns:
        A row for each finding, in the order of `changes`: `word`, `explained_by`, and the `detail`
        that shows it. Both are missing where nothing else explains the finding. The first of these
        by which it goes is named:

        - A column of the corpus: the mix of its values changed.
        - `"spelling"`: the word took over another spelling's uses, or its neighbours were respelt
          or misread.
        - `"length"`: the documents grew or shrank.
        - `"style"`: common words beside it became rarer, or commoner, everywhere.
        - `"phrase"`: one set phrase, or passages that many repeat, came or went.
        - `"typical"`: it moved about as far as words do in this corpus.

    >>> model.explain("mask").fillna("nothing").loc[0].tolist()
    ['mask', 'nothing', 'nothing']
    """
    model.require_corpus("an explanation")
    table = changes(model, start, end, by=by, control=control, where=where, words=words)
    comparison = comparison_of(model, start, end, by, control, where)
    findings = table[table["q_value"] < LEVEL].reset_index(drop=True)
    return explained(model, findings, comparison)[["word", *COLUMNS]]


def explained(
    model: Analysis, table: pd.DataFrame, comparison: Comparison = DEFAULT
) -> pd.DataFrame:
    """Some rows of `changes` with the two columns of `explain`, which only findings have."""
    whole, found = all_changes(model, comparison), table["q_value"] < LEVEL
    # A run keeps those of its default table, for as long as its corpus stays as it is.
    folder = model.require_corpus("an explanation").path if comparison == DEFAULT else None
    key = folder and f"{whole.attrs['key']} {__version__} {folder.stat().st_mtime_ns}"
    known = model.tables.get(EXPLANATIONS)
    if known is None or known.attrs["key"] != key:
        known = pd.DataFrame(columns=["word", *COLUMNS], dtype=table["word"].dtype)
    new = table[found & ~table["word"].isin(known["word"])]
    if len(new):
        with model.analysing("an explanation") as usage:
            terms = [find_term(model, word) for word in new["word"]]
            reasons = usage.remember(Rivals, comparison).explain(terms, new, _typical(whole))
        rows = [
            (word, *(why or (None, None))) for word, why in zip(new["word"], reasons, strict=True)
        ]
        more = pd.DataFrame(rows, columns=known.columns, dtype=table["word"].dtype)
        known = pd.concat([known, more], ignore_index=True)
        known.attrs["key"] = key
        if key:
            model.tables[EXPLANATIONS] = known
    own = known.set_index("word").reindex(table["word"]).set_axis(table.index)
    return table.assign(**{name: own[name].where(found) for name in COLUMNS})


def unexplained_first(
    model: Analysis, table: pd.DataFrame, most: int, comparison: Comparison = DEFAULT
) -> tuple[pd.DataFrame, pd.DataFrame]:
    """The first rows of `changes` for a reader, and the explained findings that they passed.

    Unexplained findings lead, then come the explained ones, and then the other rows. Each table
    has at `most` so many rows, and hardly more findings are explained than that takes.
    """
    table = for_readers(table).reset_index(drop=True)
    found = table["q_value"] < LEVEL
    waiting = table[found & ~is_typical(table, _typical(all_changes(model, comparison)))]
    leading, size, done = table.index[:0], most + most // 2, []
    while len(leading) < most and len(waiting):
        done.append(tried := explained(model, waiting[:size], comparison))
        leading = leading.append(tried.index[tried["explained_by"].isna()])[:most]
        waiting, size = waiting[size:], max(3 * (most - len(leading)), size // 2)
    rest = table.index.difference(leading)
    room, others = most - len(leading), rest[found[rest]]
    passed = others[room:] if room else others[others < max(leading, default=0)]
    parts = leading.append(rest[:room]), passed[:most]
    untried = parts[0].append(parts[1]).difference([row for own in done for row in own.index])
    both = pd.concat([*done, explained(model, table.loc[untried], comparison)])
    return both.loc[parts[0]], both.loc[parts[1]]


def in_words(explained_by: str) -> str:
    """A reason as a reader is told it.

    >>> in_words("phrase"), in_words("forum")
    ('a set phrase', 'the mix of forum')
    """
    return REASONS.get(explained_by, f"the mix of {explained_by}")


def _typical(table: pd.DataFrame) -> float:
    return float(table.attrs["typical_effect"] or 0)
