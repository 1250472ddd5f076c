"""The evidence for one word: the uses that show its shift."""

from __future__ import annotations

from collections.abc import Sequence
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np
import pandas as pd

from fastdbe.change.selection import Where, chosen_documents
from fastdbe.change.uses import quote
from fastdbe.corpus.columns import matches
from fastdbe.support.arrays import ratio
from fastdbe.support.errors import check_integer
from fastdbe.usage import Batch, Comparison, Scope, Usage, estimates, find_term

if TYPE_CHECKING:
    from fastdbe.change.analysis import Analysis

#: The columns that may name a document's work.
WORKS = "title", "work", "book", "headline", "article", "file", "filename", "url"


class Picks(NamedTuple):
    """Some uses of a word, with further columns about them."""

    word: str
    documents: np.ndarray
    places: np.ndarray
    columns: dict[str, np.ndarray]


def examples(
    model: Analysis, word: str, k: int = 10, *, period: Any = None, where: Where = None
) -> pd.DataFrame:
    """Up to `k` uses that best show a word's shift, half from each side of its changepoint.

    That is the changepoint of `changes` with the same `where`.
    They are the uses furthest along the shift, from different authors or documents where possible,
    so they illustrate a change and do not prove one. Only the documents of `where` count. With
    `period`, one or a list, they are the uses there that differ most from the word's other uses.

    Returns:
        `period`; `text`, the document or, of a long one, the passage round the word; `row`, the
        document's 0-based row in the source; `side`, "before" or "after"; the `author`, `work` and
        `community`, if any; the `date`; and `start` and `end`, the word's place in `text`.

    >>> model.examples("mask", 2).side.tolist()
    ['before', 'after']
    >>> set(model.examples("a mask", period=2021, where={"party": "R"}).period)
    {'2021'}
    """
    term, k = find_term(model, word), check_integer("k", k, 1)
    comparison = Comparison(scope=Scope.of(where=where))
    if period is None:
        model.period_range(None, None, "examples")
    with model.analysing("examples") as usage:
        corpus, design = usage.corpus, usage.design(comparison)
        uses = usage.net(design, usage.sample(design, [term]))
        changepoint = _changepoint(usage, comparison, uses)
        late = uses.periods >= changepoint
        if period is not None:  # These are set against all the word's other uses.
            design, second = usage.design(), chosen_documents(corpus, where, period)
            uses = usage.net(design, usage.sample(design, [term], cells=second.take))
            late = second[uses.documents]
        picks = furthest(term.name, uses, late, changepoint, k, period is None)
    return cited(model, [picks])


def furthest(
    word: str, uses: Batch, late: np.ndarray, changepoint: int, k: int, both: bool = True
) -> Picks:
    """The `k` uses that most set the `late` ones apart: of `both` sides, or of those alone."""
    # A word met on one side only is set against words in general, whose mean is 0.
    shares = np.stack([~late, late]) * uses.weights
    means = ratio(shares @ uses.contexts, shares.sum(axis=1, keepdims=True))
    along = uses.contexts @ (means[1] - means[0])
    ranks = [
        varied(np.flatnonzero(side), sign * along, uses.witnesses, uses.documents)
        for side, sign in ((~late & both, -1), (late, 1))
    ]
    n_before = min(len(ranks[0]), max(k // 2, k - len(ranks[1])))
    chosen = np.concatenate([ranks[0][:n_before], ranks[1][: k - n_before]])
    chosen = chosen[np.argsort(uses.periods[chosen], kind="stable")]
    sides = np.where(uses.periods[chosen] >= changepoint, "after", "before")
    return Picks(word, uses.documents[chosen], uses.places[chosen], {"side": sides})


def middle_period(uses: Batch) -> int:
    """Where the uses of a word without a changepoint are split."""
    used = np.unique(uses.periods)
    return int(used[len(used) // 2]) if len(used) else 0


def _changepoint(usage: Usage, comparison: Comparison, uses: Batch) -> int:
    """That of `changes`, whose sample these `uses` are; or else the middle of their periods."""
    found = estimates(usage.design(comparison), uses)
    return int(found["changepoint"][0]) if found else middle_period(uses)


def cited(model: Analysis, picks: Sequence[Picks]) -> pd.DataFrame:
    """The quotations of all the `picks` in turn, with any `author`, `work` and `community`."""
    corpus, words = (
        model.require_corpus("a quotation"),
        [own.word for own in picks for _ in own.places],
    )
    documents, places = (np.concatenate([own[i] for own in picks]) for i in (1, 2))
    table, part = quote(corpus, words, documents, places), corpus.take(documents)
    columns = {
        name: np.concatenate([own.columns[name] for own in picks]) for name in picks[0].columns
    }
    work = next((name for key in WORKS for name in matches(key, part.columns)), None)
    for name, column in (("author", part.author), ("work", work), ("community", model.community)):
        if column in part.columns:
            columns[name] = part.column(column)
    last = {name: table.pop(name) for name in ("date", "start", "end")}
    return table.assign(**columns, **last)


def varied(
    rows: np.ndarray, merit: np.ndarray, witnesses: np.ndarray, documents: np.ndarray
) -> np.ndarray:
    """Rank each document's best use, with every witness's best ahead of any second one."""
    rows = rows[np.argsort(-merit[rows], kind="stable")]
    rows = rows[np.sort(np.unique(documents[rows], return_index=True)[1])]
    repeat = np.ones(len(rows), dtype=bool)
    repeat[np.unique(witnesses[rows], return_index=True)[1]] = False
    return rows[np.argsort(repeat, kind="stable")]
