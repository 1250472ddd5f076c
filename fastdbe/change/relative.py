"""A word's change in one community, relative to its change in the others."""

import numpy as np
from numpy.typing import ArrayLike, NDArray

MIN_COMMUNITIES = 3


def relative_change(change: ArrayLike) -> NDArray[np.float64]:
    """Standardise each row of a words × communities table of change: z = (W - mean) / sd.

    NaN marks a community without a measure of the word; it takes no part. A row with fewer than
    three measures is NaN throughout, since two values always give ±1. A constant row gives 0.

    >>> relative_change([[0.0, 0.0, 3.0], [1.0, 2.0, float("nan")]]).round(2).tolist()
    [[-0.71, -0.71, 1.41], [nan, nan, nan]]
    """
    values = np.asarray(change, dtype=np.float64)
    known = np.isfinite(values)
    n = known.sum(axis=-1, keepdims=True)
    mean = np.where(known, values, 0).sum(axis=-1, keepdims=True) / np.maximum(n, 1)
    centred = np.where(known, values - mean, 0)
    spread = np.sqrt((centred**2).sum(axis=-1, keepdims=True) / np.maximum(n, 1))
    z = np.divide(centred, spread, out=np.zeros_like(centred), where=spread > 1e-12 * abs(mean))
    return np.where(known & (n >= MIN_COMMUNITIES), z, np.nan)


def relative_within(change: np.ndarray, words: np.ndarray) -> np.ndarray:
    """The same for a list of measures, in which those of each of the `words` are adjacent.

    >>> relative_within(np.array([0.0, 0.0, 3.0, 1.0]), np.array([4, 4, 4, 7])).round(2).tolist()
    [-0.71, -0.71, 1.41, nan]
    """
    firsts = np.flatnonzero(np.diff(words, prepend=-1))
    sizes, z = np.diff(firsts, append=len(words)), np.empty(len(words))
    for size in np.unique(sizes):
        rows = firsts[sizes == size, None] + np.arange(size)
        z[rows] = relative_change(change[rows])
    return z
