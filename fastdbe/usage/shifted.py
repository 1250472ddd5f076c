"""Context words whose own rate shifted, which would pass for a change in the words beside them."""

import numpy as np

from fastdbe.support.arrays import ratio

#: A rate has shifted if it is surely this many times higher in one span than in another. Without
#: this, a terser style or a new spelling gives false findings (benchmarks.change_edits).
SHIFT = 1.5
#: A neighbour whose rate swings wildly counts half at a share this many times smaller. Without
#: this, the partners of words that only became rarer are findings (benchmarks.change_scores).
SWING = 60


def rate_bounds(counts: np.ndarray, tokens: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """About 95% bounds on Poisson rates: the root of a count has a standard error of a half."""
    low, high = np.maximum(np.sqrt(counts) - 1, 0) ** 2, (np.sqrt(counts + 1) + 1) ** 2
    return ratio(low, tokens), high / np.maximum(tokens, 1e-9)


def shifted_words(counts: np.ndarray, factor: float = SHIFT) -> np.ndarray:
    """A mask of the frequent words whose rate shifted, given counts by span.

    Such a word stands beside all others, so its rise or fall would pass for a change in them all.
    The frequent words are the first √V of the V in use, by their highest rate.
    """
    low, high = rate_bounds(counts, counts.sum(axis=1, keepdims=True))
    peak = low.max(axis=0)
    frequent = np.argsort(-peak, kind="stable")[: int(np.count_nonzero(counts.any(axis=0)) ** 0.5)]
    shifted = np.zeros(len(peak), bool)
    shifted[frequent] = (peak > factor * high.min(axis=0))[frequent]
    return shifted


def rate_swings(counts: np.ndarray) -> np.ndarray:
    """SWING times the squared swing of each word's rate over spans, beyond chance and up to 1."""
    totals = np.maximum(counts.sum(axis=0), 1)
    expected = totals * (counts.sum(axis=1, keepdims=True) + 1) / (counts.sum() + len(counts))
    chi_square = ((counts - expected) ** 2 / expected).sum(axis=0)
    return SWING * np.clip((chi_square - 2 * len(counts) - 4) / totals, 0, 1).astype(np.float32)
