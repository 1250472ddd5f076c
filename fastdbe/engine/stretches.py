"""Chains that keep only where each row begins, and work out a period's cells when asked."""

from functools import cached_property

import numpy as np

from fastdbe.corpus.counts import Counts
from fastdbe.engine.parameters import CELL, Chains


def shrunk_shift(counts: np.ndarray, expected: np.ndarray, pseudo: np.ndarray) -> np.ndarray:
    """The log of some counts over those `expected`, with `pseudo` uses added to both."""
    return np.asarray(np.log((counts + pseudo) / (expected + pseudo), dtype=np.float32))


class Stretches(Chains):
    """The words' chains, in memory that follows their rows and the `counts` that are used.

    `begins` has each row's first period. A bias's shift is the `shrunk_shift` of the word's count
    against an even rate, with its own `pseudo` uses; if there are none, it is 0.
    """

    def __init__(
        self,
        rows: np.ndarray,
        persistence: np.ndarray,
        begins: np.ndarray,
        counts: Counts,
        pseudo: np.ndarray | None = None,
    ) -> None:
        self.rows, self.persistence, self.scale = rows, persistence, np.ones_like(persistence)
        self.begins, self.counts, self.pseudo = begins, counts, pseudo
        self._firsts = np.flatnonzero(begins == 0).astype(np.int32)
        later = np.flatnonzero(begins)
        self._later = begins[later], self.owners[later]
        tokens = counts.sum(axis=1)
        self._even = (tokens / tokens.sum()).astype(np.float32), counts.sum(axis=0).astype("f4")

    @cached_property
    def cells(self) -> np.ndarray:  # type: ignore[override]
        """The whole table, which takes memory for every period and word."""
        cells = np.stack([self.layer(period) for period in range(self.periods)])
        cells.flags.writeable = False
        return cells

    @property
    def periods(self) -> int:
        return len(self.counts)

    @property
    def firsts(self) -> np.ndarray:
        return self._firsts

    def rows_in(self, period: int) -> np.ndarray:
        begins, owners = self._later
        begun = owners[begins <= range(self.periods)[period]]
        return self._firsts + np.bincount(begun, minlength=len(self._firsts))

    def layer(self, period: int) -> np.ndarray:
        cells, (shares, totals) = np.zeros(len(self._firsts), CELL), self._even
        cells["row"] = self.rows_in(period)
        if self.pseudo is not None:
            counts = self.counts[period].astype(np.float32)
            cells["shift"] = shrunk_shift(counts, shares[period] * totals, self.pseudo)
        return cells
