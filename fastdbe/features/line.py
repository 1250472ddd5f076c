"""LINE (Tang et al., 2015): node vectors from the first- and second-order proximity of a graph."""

import copy
from concurrent.futures import ThreadPoolExecutor

import numpy as np
from numba import njit

from fastdbe.engine._kernel import alias_table
from fastdbe.features.jit import compiled
from fastdbe.support.arrays import aligned

NEGATIVES = 5
LEARNING_RATE = 0.05
SAMPLES_PER_EDGE = 50
SAMPLES_PER_NODE = 500  # the least, so that sparse graphs converge too
_BLOCK = 512
_CHUNK = 1_000_000  # samples in one native call; Ctrl-C is seen between calls
_SIGMOID = (1 / (1 + np.exp(-np.linspace(-8, 8, 1025)))).astype(np.float32)


class Line:
    """Vectors for `nodes` nodes. Half of `dim` is first order, and half second order.

    The two orders train side by side in two threads and share nothing, so the result depends on
    the seed alone.

    >>> line = Line(3, dim=8, seed=0)
    >>> line.fit(np.array([0, 1]), np.array([1, 2]), np.ones(2)).vectors().shape
    (3, 8)
    """

    def __init__(self, nodes: int, *, dim: int, seed: int) -> None:
        self._random = np.random.default_rng(seed)
        self._first, self._second = (
            (self._random.random((nodes, half), np.float32) - 0.5) / np.float32(half)
            for half in (dim // 2, dim - dim // 2)
        )
        self._context = np.zeros_like(self._second)

    def fit(
        self, sources: np.ndarray, targets: np.ndarray, weights: np.ndarray, *, threads: int = 1
    ) -> "Line":
        """Train on undirected edges with positive weights, from the vectors so far."""
        nodes = len(self._first)
        degrees = np.bincount(sources, weights, nodes) + np.bincount(targets, weights, nodes)
        edges = np.column_stack([sources, targets]).astype(np.int32)
        tables = (edges, _alias_table(weights), _alias_table(degrees**0.75))
        total = max(SAMPLES_PER_EDGE * len(edges), SAMPLES_PER_NODE * len(degrees.nonzero()[0]))
        # A row of 16 floats then lies in one cache line.
        self._first, self._second, self._context = (
            np.positive(rows, out=aligned(rows.shape, rows.dtype))
            for rows in (self._first, self._second, self._context)
        )
        orders = [(self._first, self._first), (self._second, self._context)]
        with ThreadPoolExecutor(min(threads, len(orders))) as pool:
            for done in range(0, total, _CHUNK):
                span = (done, min(done + _CHUNK, total), total)
                seeds = self._random.integers(2**63, size=len(orders), dtype=np.uint64)
                jobs = [
                    pool.submit(_descend, *order, *tables, *span, seed)
                    for order, seed in zip(orders, seeds, strict=True)
                ]
                for job in jobs:
                    job.result()
        return self

    def copy(self) -> "Line":
        """The same state, to train further while this one stays as it is."""
        return copy.deepcopy(self)

    def vectors(self) -> np.ndarray:
        """Each node's two halves side by side, each of length 1."""
        halves = (self._first, self._second)
        return np.hstack([half / np.linalg.norm(half, axis=1, keepdims=True) for half in halves])


def _alias_table(weights: np.ndarray) -> np.ndarray:
    """Walker's table. Row i holds the chance to keep i, out of 2³², and what to take instead."""
    return alias_table(np.ascontiguousarray(weights, np.float64)).view(np.uint32).reshape(-1, 2)


@njit
def _draw(table: np.ndarray, state: np.uint64) -> tuple[np.int64, np.uint64]:
    """One index from an alias table, and the next state of a SplitMix64 generator."""
    state += np.uint64(0x9E3779B97F4A7C15)
    bits = (state ^ (state >> np.uint64(30))) * np.uint64(0xBF58476D1CE4E5B9)
    bits = (bits ^ (bits >> np.uint64(27))) * np.uint64(0x94D049BB133111EB)
    bits ^= bits >> np.uint64(31)
    row = np.int64(((bits >> np.uint64(32)) * np.uint64(len(table))) >> np.uint64(32))
    keep = np.int64((bits & np.uint64(0xFFFFFFFF)) < table[row, 0])
    # Arithmetic, since a branch on `keep` cannot be predicted.
    return keep * row + (1 - keep) * np.int64(table[row, 1]), state


@njit(fastmath=True)
def _sigmoid(score: np.float32) -> np.float32:
    """From a table, as in word2vec."""
    return _SIGMOID[min(max(int(score * np.float32(64) + np.float32(512.5)), 0), 1024)]


@compiled(fastmath=True, error_model="numpy")
def _descend(
    vectors: np.ndarray,
    contexts: np.ndarray,
    edges: np.ndarray,
    edge_table: np.ndarray,
    node_table: np.ndarray,
    begin: int,
    end: int,
    total: int,
    state: np.uint64,
) -> float:
    """Steps `begin` to `end` of SGD with negative sampling. In first order, contexts is vectors.

    The result means nothing: it keeps the compiler from dropping the loads that fill the cache.
    """
    drawn = np.empty(_BLOCK, np.int64)
    samples = np.zeros((_BLOCK, 2 + NEGATIVES), np.uint32)  # node, neighbour, negatives
    pulls = np.empty(2 + NEGATIVES, np.float32)
    dim, loaded = vectors.shape[1], 0.0
    gradient = np.empty(dim, np.float32)
    for start in range(begin, end, _BLOCK):
        # A block is drawn, and its rows are loaded, in short loops: cache misses then overlap.
        for i in range(_BLOCK):
            drawn[i], state = _draw(edge_table, state)
        for i in range(_BLOCK):
            samples[i, 0], samples[i, 1] = edges[drawn[i], i & 1], edges[drawn[i], 1 - (i & 1)]
        for i in range(_BLOCK):
            for k in range(2, 2 + NEGATIVES):
                samples[i, k], state = _draw(node_table, state)
        for i in range(_BLOCK):
            loaded += vectors[samples[i, 0], 0]
            for k in range(1, 2 + NEGATIVES):
                loaded += contexts[samples[i, k], 0]
        for i in range(min(_BLOCK, end - start)):
            node, rate = samples[i, 0], np.float32(LEARNING_RATE * (1 - (start + i) / total))
            for k in range(1, 2 + NEGATIVES):
                other, score = samples[i, k], np.float32(0)
                for d in range(dim):
                    score += vectors[node, d] * contexts[other, d]
                pulls[k] = rate * (np.float32(k == 1) - _sigmoid(score)) * np.float32(other != node)
            gradient[:] = 0
            for k in range(1, 2 + NEGATIVES):
                other, pull = samples[i, k], pulls[k]
                for d in range(dim):
                    gradient[d] += pull * contexts[other, d]
                    contexts[other, d] += pull * vectors[node, d]
            for d in range(dim):
                vectors[node, d] += gradient[d]
    return loaded
