"""How each word is used on either side of its cut: its mean context and its collocates."""

import numpy as np

from fastdbe.usage._loops import WIDTH, sum_groups
from fastdbe.usage.batches import Batch
from fastdbe.usage.collocation import Collocation

#: The words that describe one side: neighbours, or collocates.
SHOWN = 5
#: A word's collocates come from this many of its uses.
SAMPLED_USES = 400
#: A side's mean context borrows this weight from all of the word's uses.
BORROWED = 2.0


class Sides:
    """Gathers them a batch at a time. `cuts` has the first period of each word's later side."""

    def __init__(self, cuts: np.ndarray, collocation: Collocation) -> None:
        self.cuts, self._collocation = cuts, collocation
        self.collocates = np.full((2, len(cuts), SHOWN), -1, np.int32)
        self._sums = np.zeros((len(cuts), 2, WIDTH), np.float32)
        self._masses = np.zeros((len(cuts), 2, 1), np.float32)

    def add(self, batch: Batch) -> None:
        """Take in a batch whose contexts are net of the drift. Threads may add different ones."""
        n, sizes = len(batch.words), np.diff(batch.offsets)
        late = batch.periods >= np.repeat(self.cuts[batch.words].astype(np.int32), sizes)
        groups = np.repeat(2 * np.arange(n), sizes) + late
        sums, masses = sum_groups(batch.contexts, batch.weights, groups, 2 * n)
        self._sums[batch.words] = sums.reshape(n, 2, WIDTH)
        self._masses[batch.words] = masses.reshape(n, 2, 1)
        ranked = self._collocation.rank(batch, late, SHOWN, SAMPLED_USES)
        self.collocates[:, batch.words] = ranked.words.swapaxes(0, 1)

    def overall(self, words: np.ndarray | slice = slice(None)) -> np.ndarray:
        """The mean context of all the uses of some words."""
        sums, masses = self._sums[words], self._masses[words]
        return np.asarray(sums.sum(axis=1) / np.maximum(masses.sum(axis=1), 1e-9))

    def means(self, words: np.ndarray, side: int) -> np.ndarray:
        """The same on one side."""
        sums = self._sums[words, side] + BORROWED * self.overall(words)
        return np.asarray(sums / (self._masses[words, side] + BORROWED))
