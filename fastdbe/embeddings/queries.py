"""Neighbours in any set of vectors by period."""

import warnings
from abc import ABC, abstractmethod
from typing import Any

import numpy as np
import pandas as pd

from fastdbe.corpus.index import Index, established
from fastdbe.support.arrays import unit
from fastdbe.support.errors import check_integer
from fastdbe.support.nearest import nearest


class Queries(Index, ABC):
    """What a model and the baselines have in common."""

    @abstractmethod
    def vectors(self, period: Any, community: Any = None) -> np.ndarray:
        """A new float32 array, words × dim."""

    @abstractmethod
    def attested(self, period: Any, community: Any = None) -> np.ndarray:
        """Whether each word has a measured vector in the period."""

    def community_counts(self, community: Any) -> np.ndarray:
        """Like `counts`, for one community's documents; None stands for everybody."""
        return self.counts

    def period_counts(self, period: Any, community: Any = None) -> np.ndarray:
        """One period's row of those."""
        counts = self.sparse_counts if community is None else self.community_counts(community)
        return np.asarray(counts[self.period_index(period)])

    def cosine_change(self, start: Any = None, end: Any = None) -> pd.Series:
        """The cosine distance between two periods, for each word that both have."""
        ends = [self.periods[index] for index in self.period_range(start, end, "a cosine")]
        before, after = (unit(self.vectors(period)) for period in ends)
        change = pd.Series(
            np.square(after - before).sum(axis=1) / 2, pd.Index(self.words, name="word")
        )
        return change[self.attested(ends[0]) & self.attested(ends[1])]

    def neighbors(
        self, word: str, period: Any, k: int = 10, community: Any = None, *, among: Any = None
    ) -> pd.DataFrame:
        """The `k` nearest words by cosine: `word`, `similarity`, and its `count` in the period.

        These are of the fitted vectors, which move only as far as the evidence warrants. To see
        what changed, read `before` and `after` in `changes`, which rest on the uses alone.

        Words with only a stray use there are not offered. With `among`, they are sought in that
        other period: the words that then stood where this one stands in `period`, itself included.

        `attrs["count"]` is the word's own uses. A word that is absent has no measured neighbours:
        the table is empty, its `attrs["absent"]` is True, and a warning says so.

        >>> "wear" in model.neighbors("mask", 2020, k=12).word.tolist()
        True
        >>> list(model.neighbors("mask", 2018, among=2021))
        ['word', 'similarity', 'count']
        """
        index, k = self.word_index(word), check_integer("k", k, 1)
        then = period if among is None else among
        here, there = self.period_index(period), self.period_index(then)
        absent = not self.attested(period, community)[index]
        if absent:
            whose = "" if community is None else f" among {community!r}"
            message = f"{self.words[index]!r} does not occur in {period}{whose}: no neighbours"
            warnings.warn(message, stacklevel=2)
        counts = self.period_counts(then, community)
        offered = established(counts) & self.attested(then, community) & (not absent)
        offered[index] &= here != there
        vectors = self.vectors(then, community)
        query = unit((vectors if here == there else self.vectors(period, community))[[index]])
        vectors /= np.maximum(np.sqrt(np.vecdot(vectors, vectors)), 1e-30)[:, None]
        (found,) = nearest(query, vectors, k, barred=~offered[None])
        found = found[found >= 0]
        table = pd.DataFrame(
            {
                "word": pd.Series([self.words[i] for i in found], dtype=str),
                "similarity": (vectors[found] @ query[0]).astype(float),
                "count": counts[found],
            }
        )
        table.attrs |= {
            "absent": absent,
            "count": int(self.period_counts(period, community)[index]),
        }
        return table
