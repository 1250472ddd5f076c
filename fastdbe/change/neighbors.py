"""Describe how words are used: by the words that are used like them, and those beside them."""

from __future__ import annotations

from collections.abc import Sequence
from itertools import product
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np
import pandas as pd

from fastdbe.change.selection import Lines, Where
from fastdbe.corpus.blockwise import by_blocks
from fastdbe.corpus.index import established
from fastdbe.support._largest import tuples
from fastdbe.support.arrays import unit
from fastdbe.support.nearest import nearest
from fastdbe.support.resources import in_threads
from fastdbe.usage import SHOWN, Comparison, Evidence, Term, Usage, find_term

if TYPE_CHECKING:
    from fastdbe.change.analysis import Analysis

#: Neighbours come from this many of the most frequent words, whose vectors are the best measured.
#: Below a quarter as many rows of a table they come from a quarter of those, to save time.
CANDIDATES = 8_000


class Company(NamedTuple):
    """For each of two sides, some words for each word."""

    neighbors: list[list[tuple[str, ...]]]
    collocates: list[list[tuple[str, ...]]]


def either_side(
    usage: Usage, comparison: Comparison, terms: Sequence[Term], evidence: Evidence
) -> Company:
    """The company of each word, or term, before and from its cut; none where it is absent."""
    sides, whole, vocabulary = evidence.sides, usage.evidence(comparison).sides, usage.corpus.words
    assert sides is not None and whole is not None
    cuts, nearby = sides.cuts, np.full_like(sides.collocates, -1)
    ids = np.full(len(cuts), -1) if terms else np.arange(len(cuts))
    leads = np.zeros(len(cuts), bool)
    leads[evidence.figures.nlargest(CANDIDATES // 4, "score")["word"]] = True
    counts, n = usage.design(comparison).counts, len(vocabulary)
    overall = by_blocks(lambda block: unit(whole.overall(block)), n, usage.threads)
    cases = list(product(np.unique(cuts), range(2)))
    threads = min(-(-4 * usage.threads // len(cases)), usage.threads)  # Cases are uneven.

    def search(case: tuple[int, int]) -> None:
        cut, side = case
        (own,) = np.nonzero((cuts == cut) & (sides.masses[:, side] > 0))
        before = counts.until(cut or len(counts))
        pool = frequent(counts.sum(axis=0) - before if side else before, CANDIDATES)
        for words, among in ((own[leads[own]], pool), (own[~leads[own]], pool[: CANDIDATES // 4])):
            if len(words):
                queries = sides.directions(words, side), ids[words]
                nearby[side, words] = most_like(*queries, among, overall[among], threads=threads)

    in_threads(search, cases, usage.threads)
    neighbors, collocates = (
        [spelled(s, vocabulary) for s in part] for part in (nearby, sides.collocates)
    )
    for lists, (i, term) in product(neighbors, enumerate(terms)):
        lists[i] = tuple(word for word in lists[i] if f" {word} " not in f" {term.name} ")
    return Company(neighbors, collocates)


def period_neighbors(model: Analysis, word: str, *, where: Where = None) -> pd.DataFrame:
    """The words used most like a word in each period, found as `before` and `after` are.

    Only its uses in the documents of `where` count. A word with only stray uses in a period is not
    offered there.

    Returns:
        `period`, and `neighbors`, a list that is empty where the word is absent. Thin periods are
        pooled as in `trajectory`.

    >>> "nurse" in sum(fastdbe.change.period_neighbors(model, "mask").neighbors[:2], [])
    False
    """
    term = find_term(model, word)
    with model.analysing("period_neighbors") as usage:
        lines, sides = Lines.of(usage.corpus, where, None), usage.evidence().sides
        assert sides is not None
        pool, (counts,) = (
            frequent(usage.concordance.counts, CANDIDATES),
            lines.counts(usage, [term]),
        )
        barred = ~np.array([established(own)[pool] for own in usage.corpus.sparse_counts])
        barred[counts == 0] = barred[:, np.isin(pool, term.parts)] = True
        means = lines.means(usage, term, 0).steadied()
        found = most_like(
            means, np.full(len(means), -1), pool, unit(sides.overall(pool)), barred=barred
        )
    neighbors = list(map(list, spelled(found, model.words)))
    return pd.DataFrame({"period": model.periods, "neighbors": neighbors})


def frequent(counts: np.ndarray, n: int) -> np.ndarray:
    """The `n` most frequent of the words that have more than stray uses."""
    (words,) = np.nonzero(established(counts))
    keys = words - counts[words].astype(np.int64) * len(counts)
    return np.sort(keys if len(keys) <= n else np.partition(keys, n)[:n]) % len(counts)


def most_like(
    queries: np.ndarray, words: np.ndarray, pool: np.ndarray, directions: np.ndarray, **search: Any
) -> np.ndarray:
    """For the `queries` of `words`, the other words of `pool` that are nearest.

    `directions` has a row of length 1 for each word of the pool. A word that is -1 lies outside
    the vocabulary.
    """
    place = np.full(max(pool.max(initial=0), words.max(initial=0)) + 2, -1, np.int32)
    place[pool] = np.arange(len(pool))
    found = nearest(queries, directions, SHOWN, itself=place[words], **search)
    return np.append(pool, -1)[found]


def spelled(found: np.ndarray, words: list[str]) -> list[tuple[str, ...]]:
    """Each row of word indices as words, without its padding.

    The garbage collector soon forgets a tuple, while it would walk so many lists again and again.
    """
    return tuples(found, words)
