"""The evidence for one word: the uses that show its shift."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from fastdbe.change.selection import Where, chosen_documents
from fastdbe.change.uses import quote
from fastdbe.corpus.columns import matches
from fastdbe.support.arrays import ratio
from fastdbe.support.errors import check_integer
from fastdbe.usage import find_term

if TYPE_CHECKING:
    from fastdbe.change.analysis import Analysis

WORKS = "title", "work", "article", "file"  # the columns that may name a document's work


def examples(
    model: Analysis, word: str, k: int = 10, *, period: Any = None, where: Where = None
) -> pd.DataFrame:
    """Up to `k` uses that best show a word's shift, half from each side of its changepoint.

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
    if period is None:
        model.period_range(None, None, "examples")
    with model.analysing("examples") as usage:
        corpus, design = usage.corpus, usage.design()
        periods = np.where(chosen_documents(corpus, where), corpus.period_ids, -1)
        uses = usage.net(design, usage.sample(design, [term], cells=periods.take))
        # A word without a changepoint is split in the middle of the periods where it occurs.
        used, tested = np.unique(uses.periods), usage.test(design, uses)["changepoint"]
        changepoint = next(iter([*tested, *used[len(used) // 2 :]]), 0)
        second = corpus.period_ids >= changepoint
        if period is not None:
            second = chosen_documents(corpus, where, period)
            uses = usage.net(design, usage.sample(design, [term], cells=second.take))
        late = second[uses.documents]
        # A word met on one side only is set against words in general, whose mean is 0.
        shares = np.stack([~late, late]) * uses.weights
        means = ratio(shares @ uses.contexts, shares.sum(axis=1, keepdims=True))
        along = uses.contexts @ (means[1] - means[0])

    ranks = [
        varied(np.flatnonzero(side), sign * along, uses.witnesses, uses.documents)
        for side, sign in ((~late & (period is None), -1), (late, 1))
    ]
    n_before = min(len(ranks[0]), max(k // 2, k - len(ranks[1])))
    chosen = np.concatenate([ranks[0][:n_before], ranks[1][: k - n_before]])
    chosen = chosen[np.argsort(uses.periods[chosen], kind="stable")]
    table = quote(corpus, term.name, uses.documents[chosen], uses.places[chosen])
    table["side"] = np.where(uses.periods[chosen] >= changepoint, "after", "before")
    return cite(model, table, uses.documents[chosen])


def cite(model: Analysis, table: pd.DataFrame, documents: np.ndarray) -> pd.DataFrame:
    """Give the quotations of some documents any `author`, `work` and `community`."""
    part = model.require_corpus("a quotation").take(documents)
    work = next((name for key in WORKS for name in matches(key, part.columns)), None)
    for name, column in (("author", part.author), ("work", work), ("community", model.community)):
        if column in part.columns:
            table[name] = part.column(column)
    return table.assign(**{name: table.pop(name) for name in ("date", "start", "end")})


def varied(
    rows: np.ndarray, merit: np.ndarray, witnesses: np.ndarray, documents: np.ndarray
) -> np.ndarray:
    """Rank each document's best use, with every witness's best ahead of any second one."""
    rows = rows[np.argsort(-merit[rows], kind="stable")]
    rows = rows[np.sort(np.unique(documents[rows], return_index=True)[1])]
    repeat = np.ones(len(rows), dtype=bool)
    repeat[np.unique(witnesses[rows], return_index=True)[1]] = False
    return rows[np.argsort(repeat, kind="stable")]
