"""Tables of uses by period and word, which hold only the cells that are used."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from fastdbe.corpus import _count

#: The cells of a dense table that is filled at once.
DENSE_CELLS = 8_000_000


@dataclass(frozen=True, eq=False)
class Counts:
    """Rows × words in compressed rows: row t has words[edges[t]:edges[t + 1]], in order.

    It can stand for the dense array in `sum`, `any`, `len` and the reading of one row.

    >>> counts = Counts.of(np.array([[0, 2, 0], [1, 3, 0]]))
    >>> counts.sum(axis=0), counts[1], counts.until(1)
    (array([1, 5, 0]), array([1, 3, 0]), array([0, 2, 0]))
    """

    edges: np.ndarray
    words: np.ndarray  # int32
    values: np.ndarray  # int64
    n_words: int

    @classmethod
    def of(cls, dense: np.ndarray) -> Counts:
        return cls.stacked([dense])

    @classmethod
    def stacked(cls, tables: Iterable[np.ndarray]) -> Counts:
        """The rows of one or more dense tables."""
        parts = []
        for table in tables:
            parts.append(_count.compress(np.ascontiguousarray(table, np.int64)))
        sizes, words, values = map(np.concatenate, zip(*parts, strict=True))
        return cls(np.append(0, np.cumsum(sizes)), words, values, table.shape[1])

    @property
    def shape(self) -> tuple[int, int]:
        return len(self), self.n_words

    def __len__(self) -> int:
        return len(self.edges) - 1

    def used(self, row: int) -> tuple[np.ndarray, np.ndarray]:
        """The words that a row has, and their counts."""
        row = range(len(self))[row]
        own = slice(self.edges[row], self.edges[row + 1])
        return self.words[own], self.values[own]

    def __getitem__(self, row: int) -> np.ndarray:
        row = range(len(self))[row]
        return self.between(row, row + 1)

    def __iter__(self) -> Iterator[np.ndarray]:
        return map(self.__getitem__, range(len(self)))

    def __array__(self, dtype: Any = None, copy: bool | None = None) -> np.ndarray:
        return self.joined(np.arange(len(self))).astype(dtype or np.int64, copy=False)

    def between(self, first: int, last: int) -> np.ndarray:
        """The sum of the rows from `first` to before `last`."""
        own, total = slice(self.edges[first], self.edges[last]), np.zeros(self.n_words, np.int64)
        _count.add_cells(total, self.words[own], self.values[own])
        return total

    def joined(self, firsts: np.ndarray) -> np.ndarray:
        """A dense table of the sums from each of some rows to the next."""
        table = np.empty((len(firsts), self.n_words), np.int64)
        for row, first, last in zip(table, firsts, [*firsts[1:], len(self)], strict=False):
            row[:] = self.between(first, last)
        return table

    def until(self, row: int) -> np.ndarray:
        """The sum of the rows before one."""
        marks, sums = self._running
        mark = np.searchsorted(marks, row, side="right") - 1
        return np.asarray(sums[mark] + self.between(marks[mark], row))

    @cached_property
    def _running(self) -> tuple[np.ndarray, np.ndarray]:
        """Some rows, so few that the sums before them take less room than the cells."""
        marks = np.flatnonzero(np.diff(self.edges // (2 * self.n_words), prepend=-1))
        return marks, np.cumsum(self.joined(np.append(0, marks)), axis=0)[:-1]

    def before(self, cuts: np.ndarray) -> np.ndarray:
        """Each word's sum over the rows before its own cut."""
        total = np.zeros(self.n_words, np.int64)
        for row in range(min(cuts.max(initial=0), len(self))):
            words, values = self.used(row)
            _count.add_cells(total, words, values * (row < cuts)[words])
        return total

    def at(self, rows: np.ndarray, words: np.ndarray) -> np.ndarray:
        """Some cells that are used, in the order of their `rows`."""
        found, edges = np.empty(len(rows), np.int64), np.searchsorted(rows, range(len(self) + 1))
        for row in np.unique(rows).tolist():
            (known, values), own = self.used(row), slice(edges[row], edges[row + 1])
            found[own] = values[np.searchsorted(known, words[own])]
        return found

    def columns(self, words: np.ndarray) -> np.ndarray:
        """A dense table of some distinct words."""
        places = np.full(self.n_words, len(words))
        places[words] = np.arange(len(words))
        table = np.zeros((len(self), len(words) + 1), np.int64)
        for row, cells in enumerate(table):
            own, values = self.used(row)
            cells[places[own]] = values
        return table[:, :-1]

    def sum(self, axis: int | None = None) -> Any:
        return self._sums[1].sum() if axis is None else self._sums[axis].copy()

    def any(self, axis: int) -> np.ndarray:
        return self._sums[axis] > 0

    @cached_property
    def _sums(self) -> tuple[np.ndarray, np.ndarray]:
        rows = [self.used(row)[1].sum() for row in range(len(self))]
        return self.between(0, len(self)), np.array(rows, np.int64)
