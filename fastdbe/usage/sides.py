"""How each word is used on either side of its changepoint: its mean context and its collocates."""

import numpy as np

from fastdbe.usage.collocation import BORROWED, Collocation
from fastdbe.usage.design import Design
from fastdbe.usage.estimate import Estimates
from fastdbe.usage.native import loops
from fastdbe.usage.sample import USES, Batch

#: The words that describe one side: neighbours, or collocates.
SHOWN = 5


class Sides:
    """Gathers them a batch at a time. `cuts` has the first period of each word's later side.

    A word that is not tested is described across the middle of the periods with text.
    """

    def __init__(self, n_words: int, design: Design, collocation: Collocation) -> None:
        filled = np.flatnonzero(design.counts.any(axis=1))
        self.cuts = np.full(n_words, filled[len(filled) // 2] if len(filled) else 0, np.int32)
        self.collocates, self._collocation = np.full((2, n_words, SHOWN), -1, np.int32), collocation
        self.masses = np.zeros((n_words, 2), np.float32)
        self._sums = np.zeros((n_words, 2, loops.WIDTH), np.float32)

    def add(self, batch: Batch, found: Estimates) -> None:
        """Take in a batch whose contexts are net of the drift. Threads may add different ones."""
        if found:
            self.cuts[found["word"]] = found["changepoint"]
        n, sizes = len(batch.words), np.diff(batch.offsets)
        late = batch.periods >= np.repeat(self.cuts[batch.words], sizes)
        groups = np.repeat(2 * np.arange(n), sizes) + late
        sums, masses = loops.sum_groups(batch.contexts, batch.weights, groups, 2 * n)
        self._sums[batch.words] = sums.reshape(n, 2, loops.WIDTH)
        self.masses[batch.words] = masses.reshape(n, 2)
        ranked = self._collocation.rank(batch, late, SHOWN, USES // 5)
        self.collocates[:, batch.words] = ranked.words.swapaxes(0, 1)

    def overall(self, words: np.ndarray | slice = slice(None)) -> np.ndarray:
        """The mean context of all the uses of some words."""
        masses = np.maximum(self.masses[words].sum(axis=1, keepdims=True), 1e-9)
        return np.asarray(self._sums[words].sum(axis=1) / masses)

    def directions(self, words: np.ndarray, side: int) -> np.ndarray:
        """The direction of the same on one side, which borrows a few uses from the whole."""
        return np.asarray(self._sums[words, side] + BORROWED * self.overall(words))
