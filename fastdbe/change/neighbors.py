"""Describe how words are used: by the words that are used like them, and those beside them."""

from __future__ import annotations

from itertools import product
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

from fastdbe.corpus.index import established
from fastdbe.support.arrays import unit
from fastdbe.support.nearest import nearest
from fastdbe.support.resources import in_threads
from fastdbe.usage.sides import SHOWN, Sides
from fastdbe.usage.usage import Usage

if TYPE_CHECKING:
    import pandas as pd

    from fastdbe.usage.design import Design

# Neighbours come from this many of the most frequent words, whose vectors are the best measured.
CANDIDATES = 8_000
# Below the leading rows of a table, a shorter search keeps neighbours from being its main cost.
LEADING, FEWER_CANDIDATES = 2_000, 2_000


class Company(NamedTuple):
    """For each of two sides, some words for each word."""

    neighbors: list[list[tuple[str, ...]]]
    collocates: list[list[tuple[str, ...]]]


def either_side(usage: Usage, design: Design, found: pd.DataFrame, sides: Sides) -> Company:
    """Each word's company before, and from, its cut; none where it is absent.

    `found` is the scan, whose best words get the full search for neighbours.
    """
    whole, cuts, nearby = usage.whole, sides.cuts, np.full_like(sides.collocates, -1)
    overall = sides.overall() if usage is whole else whole.means
    ids = np.arange(len(cuts)) if usage is whole else whole.corpus.find_words(usage.words)
    overall, leads = unit(overall), np.zeros(len(cuts), dtype=bool)
    leads[found.nlargest(LEADING, "score")["word"]] = True
    counts, so_far = usage.period_counts(design), np.cumsum(whole.period_counts(design), axis=0)
    cases = list(product(np.unique(cuts), range(2)))
    threads = -(-usage.threads // len(cases))

    def search(case: tuple[int, int]) -> None:
        cut, side = case
        (own,) = np.nonzero(cuts == cut)
        own = own[np.split(counts[:, own], [cut])[side].any(axis=0)]
        pool = frequent(so_far[-1] - so_far[cut - 1] if side else so_far[cut - 1], CANDIDATES)
        for words, among in ((own[leads[own]], pool), (own[~leads[own]], pool[:FEWER_CANDIDATES])):
            if len(words):
                queries = sides.means(words, side), ids[words]
                nearby[side, words] = most_like(*queries, among, overall[among], threads=threads)

    in_threads(search, cases, usage.threads)
    neighbors, collocates = (
        [spelled(side, whole.words) for side in part] for part in (nearby, sides.collocates)
    )
    for lists in neighbors if usage is not whole else ():
        for i, phrase in enumerate(usage.words):
            lists[i] = tuple(word for word in lists[i] if f" {word} " not in f" {phrase} ")
    return Company(neighbors, collocates)


def frequent(counts: np.ndarray, n: int) -> np.ndarray:
    """The `n` most frequent of the words that have more than stray uses."""
    (words,) = np.nonzero(established(counts))
    return np.sort(words - counts[words].astype(np.int64) * len(counts))[:n] % len(counts)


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
    rows = list(zip(*np.array([*words, None], dtype=object)[found.T].tolist(), strict=True))
    lengths = np.count_nonzero(found >= 0, axis=1).tolist()
    return [row[:length] for row, length in zip(rows, lengths, strict=True)]
