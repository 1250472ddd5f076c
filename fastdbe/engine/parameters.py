"""The arrays that the kernel learns, in the layout of csrc/fastdbe.h."""

from dataclasses import dataclass, field, replace

import numpy as np

from fastdbe.corpus.counts import Counts
from fastdbe.support.arrays import aligned
from fastdbe.support.storage import take_rows

CELL = np.dtype([("row", "i4"), ("shift", "f4")])


def stride_of(dim: int) -> int:
    """Floats in a row: the vector and its bias, padded to whole cache lines."""
    return (dim + 16) // 16 * 16


def new_rows(count: int, dim: int) -> np.ndarray:
    """Zeroed rows, each aligned to a cache line."""
    return aligned((count, stride_of(dim)), np.float32, np.zeros)


def copy_rows(rows: np.ndarray, dim: int, count: int = 0) -> np.ndarray:
    """An aligned copy of some rows, followed by zeros up to `count`."""
    copy = new_rows(max(len(rows), count), dim)
    copy[: len(rows)] = rows
    return copy


@dataclass
class Chains:
    """Vectors over time. A chain belongs to a word, or to a word in a community.

    It has a row for each stretch of periods in which it holds still, so memory follows the change
    and not the number of periods. A chain's rows are adjacent and in the order of time.
    """

    rows: np.ndarray  # a vector in [:dim], and its bias in [dim]
    cells: np.ndarray  # CELL, periods × chains: the row, and what the period adds to its bias
    persistence: np.ndarray  # φ, from each row to the one before; 0 for a chain's first
    scale: np.ndarray  # ψ, the part of the word's shared vector that a row of offsets builds on

    @classmethod
    def cut(cls, breaks: np.ndarray, dim: int) -> "Chains":
        """Zeroed chains with a new row in the first period, and wherever `breaks` is true."""
        cells = np.zeros(breaks.shape, CELL)
        np.cumsum(breaks[1:], axis=0, out=cells["row"][1:])
        sizes = cells["row"][-1] + 1
        cells["row"] += np.cumsum(sizes, dtype=np.int32) - sizes
        count = int(sizes.sum())
        return cls(
            new_rows(count, dim), cells, np.zeros(count, np.float32), np.ones(count, np.float32)
        )

    @classmethod
    def dense(cls, rows: np.ndarray, dim: int) -> "Chains":
        """Chains with a row for each period, from an array of periods × chains × row."""
        chains = cls.cut(np.ones(rows.shape[:2], bool), dim)
        chains.rows[chains.cells["row"]] = rows
        return chains

    @property
    def periods(self) -> int:
        return len(self.cells)

    @property
    def firsts(self) -> np.ndarray:
        """Each chain's first row."""
        return self.rows_in(0)

    def layer(self, period: int) -> np.ndarray:
        """The cells of one period."""
        return np.asarray(self.cells[period])

    def rows_in(self, period: int) -> np.ndarray:
        """Each chain's row in one period."""
        return self.layer(period)["row"]

    @property
    def breaks(self) -> np.ndarray:
        """Where a row begins: periods × chains."""
        return np.diff(self.cells["row"], axis=0, prepend=-1) > 0

    @property
    def sizes(self) -> np.ndarray:
        """Each chain's number of rows."""
        return np.diff(self.firsts, append=len(self.rows))

    @property
    def owners(self) -> np.ndarray:
        """Each row's chain."""
        return np.repeat(np.arange(len(self.firsts)), self.sizes)

    def totals(self, counts: np.ndarray | Counts) -> np.ndarray:
        """Sum counts, periods × chains, over each row's stretch."""
        sums, cells = (
            np.zeros(len(self.rows)),
            counts if isinstance(counts, Counts) else Counts.of(counts),
        )
        for period in range(self.periods):
            chains, values = cells.used(period)
            sums[self.rows_in(period)[chains]] += values
        return sums

    def at(self, period: int, dim: int, chains: np.ndarray | slice = slice(None)) -> np.ndarray:
        """A copy of the rows of one period, with their whole biases."""
        cells = self.layer(period)[chains]
        rows = take_rows(self.rows, cells["row"])
        rows[:, dim] += cells["shift"]
        return rows


@dataclass
class Parameters:
    """Rows hold a vector in `[:dim]` and, where there is one, its bias in `[dim]`."""

    dim: int
    context: np.ndarray  # α: a row for each word
    target: Chains  # ρ and b: a chain for each word; one period if the model is static
    offsets: Chains  # δ: a chain for each slot
    weights: np.ndarray  # the rows of each W_m, a row a_m for each feature, then all b_m
    tables: list[np.ndarray] = field(default_factory=list)  # f_m: [values, the feature's dim]

    @classmethod
    def plain(cls, dim: int, context: np.ndarray, target: Chains) -> "Parameters":
        """Parameters without features or communities."""
        offsets = Chains.cut(np.zeros((target.periods, 0), bool), dim)
        return cls(dim, context, target, offsets, new_rows(0, dim))

    @classmethod
    def static(cls, dim: int, context: np.ndarray, target: np.ndarray) -> "Parameters":
        """Plain parameters with a single period, in copies of the given rows."""
        return cls.plain(dim, copy_rows(context, dim), Chains.dense(target[None], dim))

    def with_own_weights(self) -> "Parameters":
        """The same parameters, with weights that may be changed."""
        return replace(self, weights=copy_rows(self.weights, self.dim))

    def set_tables(self, tables: list[np.ndarray]) -> None:
        """Take the features' tables, and make zeroed weights for them."""
        self.tables = tables
        bias_rows = -(-len(tables) // stride_of(self.dim))
        self.weights = new_rows(self.feature_rows + len(tables) + bias_rows, self.dim)

    @property
    def feature_rows(self) -> int:
        return sum(table.shape[1] for table in self.tables)

    def projection(self, feature: int) -> np.ndarray:
        """The transpose of W_m, so that u_m = f_m @ projection(m)."""
        first = sum(table.shape[1] for table in self.tables[:feature])
        return self.weights[first : first + self.tables[feature].shape[1], : self.dim]

    @property
    def attention(self) -> np.ndarray:
        """a_m for each feature. Self-attention uses the first alone."""
        return self.weights[self.feature_rows :][: len(self.tables), : self.dim]

    @property
    def attention_bias(self) -> np.ndarray:
        return self.weights[self.feature_rows + len(self.tables) :].reshape(-1)[: len(self.tables)]
