"""How often words are said."""

from itertools import pairwise
from typing import Any

import numpy as np

from fastdbe.support.arrays import ratio

# A rate has shifted if it is surely this many times higher in one span than in another. The drift's
# regression takes up smaller shifts.
SHIFT = 1.5
# A neighbour whose own rate swings wildly counts half at a share this many times smaller.
DISPERSION = 60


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


def rate_dispersion(counts: np.ndarray) -> np.ndarray:
    """DISPERSION times the squared swing of each word's rate over spans, beyond chance, up to 1."""
    totals = np.maximum(counts.sum(axis=0), 1)
    shares = (counts.sum(axis=1, keepdims=True) + 1) / (counts.sum() + len(counts))
    chi_square = ((counts - shares * totals) ** 2 / (shares * totals)).sum(axis=0)
    swing = np.clip((chi_square - 2 * len(counts) - 4) / totals, 0, 1)
    return np.append(DISPERSION * swing, 0).astype(np.float32)


def log_ratio(before: np.ndarray, after: np.ndarray, sizes: tuple[Any, Any]) -> np.ndarray:
    """log2 of the rate after over the rate before, given the tokens on each side.

    Each side's uses are set against those that an even rate would give it, with half a use added
    to both. So the ratio is finite, and a side with too little text to expect a use says little.

    >>> log_ratio(np.array([0, 0, 3000]), np.array([0, 63, 0]), (1e5, 2)).round(1).tolist()
    [0.0, 14.0, -0.2]
    """
    share, total = sizes[0] / (sizes[0] + sizes[1]), before + after
    early, late = (
        (before + 0.5) / (total * share + 0.5),
        (after + 0.5) / (total * (1 - share) + 0.5),
    )
    return np.log2(late / early)


def split_counts(
    counts: np.ndarray, tokens: np.ndarray, cuts: np.ndarray
) -> tuple[np.ndarray, np.ndarray, tuple[Any, Any]]:
    """Each word's uses before its cut and from it on, and the tokens on each side."""
    before = np.sum(counts, axis=0, where=np.arange(len(counts))[:, None] < cuts)
    early = np.cumsum(tokens)[cuts - 1]
    return before, counts.sum(axis=0) - before, (early, tokens.sum() - early)


def sure_factor(before: np.ndarray, after: np.ndarray, sizes: tuple[Any, Any]) -> np.ndarray:
    """The factor by which a rate surely rose or fell, given the tokens on each side."""
    early, late = rate_bounds(before, sizes[0]), rate_bounds(after, sizes[1])
    return np.maximum(late[0] / early[1], early[0] / late[1])


def rate_steps(counts: np.ndarray, tokens: np.ndarray) -> np.ndarray:
    """The period at which each word's rate steps up, or down, with the highest Poisson likelihood.

    The direction is that of the largest `sure_factor`, so a word that is born and then ebbs has
    risen. `counts` is periods × words, and at least two periods have `tokens`.

    >>> rate_steps(np.array([[0, 0], [900, 2], [30, 400], [30, 500]]), np.full(4, 5000)).tolist()
    [1, 2]
    """
    from scipy.special import xlogy

    total, every = counts.sum(axis=0), np.arange(counts.shape[1])
    so_far, rose, factors = np.zeros_like(total), np.zeros_like(total), np.full(len(total), -1.0)
    fits, cuts = np.full((2, len(total)), -np.inf), np.zeros((2, len(total)), np.int64)
    filled = np.flatnonzero(tokens)
    for last, cut in pairwise(filled):
        so_far += counts[last]
        # Within a stretch without uses, the best cut lies at one of its ends.
        inner = filled[0] < last and cut < filled[-1]
        words = np.flatnonzero(counts[last] + counts[cut] > 0) if inner else every
        early, sizes = so_far[words], (tokens[:cut].sum(), tokens[cut:].sum())
        late = total[words] - early
        rates = early / sizes[0], late / sizes[1]
        rising, factor = (rates[1] > rates[0]).astype(np.int64), sure_factor(early, late, sizes)
        surer = factor > factors[words]
        rose[words[surer]], factors[words[surer]] = rising[surer], factor[surer]
        fit = xlogy(early, rates[0]) + xlogy(late, rates[1])
        better = fit > fits[rising, words]
        at = rising[better], words[better]
        fits[at], cuts[at] = fit[better], cut
    return np.asarray(cuts[rose, every])
