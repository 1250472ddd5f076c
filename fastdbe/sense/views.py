"""Two views of a use in which senses differ: what its passage is about, and what could stand in.

In both, the average word lies at 0 and a use has length 1.
"""

from __future__ import annotations

import threading
from collections.abc import Sequence
from weakref import WeakKeyDictionary

import numpy as np

from fastdbe.support.arrays import ratio, unit
from fastdbe.usage import (
    DISTANCES,
    Batch,
    Space,
    Usage,
    as_bags,
    map_pools,
    subset,
    surroundings,
)

DIMENSIONS = 64  # of the topical view
# A word of this frequency counts half: its weight is a smooth inverse frequency.
COMMON = 3e-3
# The views are fitted to so many uses of each of the commonest words, the topical one to a part.
WORDS, USES_EACH, TOPICAL_USES = 6_000, 32, 48_000
_NEARNESS = (DISTANCES**-0.5).astype(np.float32)
_FITTING = threading.Lock()
_FITTED: WeakKeyDictionary[Usage, Views] = WeakKeyDictionary()


def views_of(usage: Usage) -> Views:
    """Those of a corpus, which are fitted at the first call."""
    with _FITTING:
        if usage not in _FITTED:
            _FITTED[usage] = Views(usage)
        return _FITTED[usage]


class Views:
    """Both views, and the frequent words that could stand in for another.

    The topical view sums the words of a wide window, each by its own vector and its topic vector.
    Then it is whitened by the spread of words' uses round their own means. That makes light of
    what varies within any word, such as style, spelling and the length of a document.
    """

    def __init__(self, usage: Usage):
        corpus, design = usage.corpus, usage.design()
        usage.concordance.index()
        counts = design.counts.sum(axis=0)
        frequent = np.argsort(-counts, kind="stable")[: min(WORDS, np.count_nonzero(counts))]
        # All documents lie in one cell, so this sample owes nothing to dates.
        cells = np.zeros(len(corpus), np.int8)
        batches = map_pools(usage, np.sort(frequent), lambda b: b, USES_EACH, cells)
        batch = Batch(*map(np.concatenate, zip(*batches, strict=True)))
        sizes = np.concatenate([np.diff(part.offsets) for part in batches])

        means = np.add.reduceat(batch.contexts, np.cumsum(sizes) - sizes) / sizes[:, None]
        self._average = means.mean(axis=0, dtype=np.float32)
        means = (means - self._average).astype(np.float32)
        self._whitening = _whitening(means.T @ means / len(means))
        self.words, self.directions = batch.words, unit(means @ self._whitening)

        frequency = (counts / counts.sum()).astype(np.float32)
        self.weights = weights = COMMON / (COMMON + frequency)
        assert isinstance(usage.space, Space)
        rows = np.hstack([usage.space.vectors, unit(usage.space.topics)])
        rows = (rows - np.average(rows, axis=0, weights=frequency * weights)) * weights[:, None]
        labels = np.repeat(np.arange(len(sizes)), sizes)
        some = labels % -(-len(labels) // TOPICAL_USES) == 0
        features = _sum_rows(rows, surroundings(corpus, subset(batch, some)))
        directions = _discriminants(features, labels[some])
        self._rows, self._centre = rows @ directions, unit(features @ directions).mean(axis=0)

    def topical(self, windows: np.ndarray) -> np.ndarray:
        """What the `surroundings` of uses are about."""
        return unit(_sum_rows(self._rows, windows) - self._centre)

    def about(self, words: Sequence[int]) -> np.ndarray:
        """The direction in that view of a passage of some words."""
        return unit(unit(self._rows[words]).mean(axis=0))

    def local(self, batch: Batch) -> np.ndarray:
        """The contexts of the test of change, whitened by the spread of words' means.

        Then the part of speech, which two senses often share, no longer outweighs all else.
        """
        return unit((batch.contexts - self._average) @ self._whitening)


def _sum_rows(rows: np.ndarray, windows: np.ndarray) -> np.ndarray:
    """The direction of each window's sum, in which nearer words count more."""
    return unit(as_bags(windows, _NEARNESS, len(rows)) @ rows)


def _whitening(covariance: np.ndarray) -> np.ndarray:
    """A ridge keeps the directions that a small vocabulary leaves unused from being blown up."""
    variances, axes = np.linalg.eigh(covariance.astype(float))
    ridge = 0.01 * variances.mean() + 1e-12
    return np.asarray(axes / np.sqrt(np.maximum(variances, 0) + ridge), np.float32)


def _discriminants(features: np.ndarray, labels: np.ndarray) -> np.ndarray:
    """The directions that best tell sorted classes apart, all with a spread of 1 within them."""
    firsts, sizes = np.unique(labels, return_index=True, return_counts=True)[1:]
    means = ratio(np.add.reduceat(features, firsts), sizes[:, None]).astype(np.float32)
    residuals = features - np.repeat(means, sizes, axis=0)
    whitening = _whitening(residuals.T @ residuals / len(residuals))
    spread = (means - means.mean(axis=0)) @ whitening
    return np.asarray(whitening @ np.linalg.eigh(spread.T @ spread)[1][:, -DIMENSIONS:])
