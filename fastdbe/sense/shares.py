"""The shares of senses and their trends, from the estimator that tests every other change."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np

from fastdbe.sense.sample import Sample
from fastdbe.support.arrays import ratio
from fastdbe.usage import LEVEL, Batch, Means, estimates

TRENDS = "steady", "lost", "gained"
#: A sense is gained or lost only if its share moves this far, with a p-value under this. People
#: look at many words, and nothing else allows for that.
LEAST_CHANGE, TREND_LEVEL = 0.05, 0.01


class Votes(NamedTuple):
    """What each use adds to each sense's share, and how often senses are misread as each other."""

    values: np.ndarray  # uses × senses
    misread: np.ndarray  # the part of each sense that is read as each other one


def votes(chances: np.ndarray, weights: np.ndarray) -> Votes:
    """Uses that are misread would draw all shares together, and keep a new sense from starting at
    0. The chances say how often that happens, so it is undone (adjusted classify and count)."""
    weighted = chances.T * weights
    confusion = ratio(weighted @ chances, weighted.sum(axis=1, keepdims=True))
    misread = confusion - np.diag(np.diag(confusion))
    # Senses that can hardly be told apart are not blown up without bound.
    confusion += (np.eye(len(confusion)) - confusion) * 0.05
    return Votes(chances @ np.linalg.inv(confusion), misread)


def mean_votes(sample: Sample, batch: Batch, votes: Votes) -> Means:
    """The votes of some uses, by period."""
    return sample.usage.means(sample.design, batch.with_contexts(votes.values))


def bands(sample: Sample, batch: Batch, votes: Votes, means: Means) -> np.ndarray:
    """The share, and its 95% band: 3 × senses × periods. A period without uses has none."""
    from scipy.special import stdtrit

    n, periods = votes.values.shape[1], len(sample.design.span_of)
    totals = [np.bincount(batch.periods, w, periods) for w in (batch.weights, batch.weights**2)]
    shares = np.clip(means.values[:, :n].T.astype(float), 0, 1)
    shares = ratio(shares, shares.sum(axis=0))
    quantile = stdtrit(np.maximum(means.freedom, 1), 1 - LEVEL / 2)
    errors = np.square(means.influences[..., :n], dtype=float).sum(axis=1).T
    # The corrections for what a sense takes from the others, and loses to them, are themselves
    # unsure. Each has a standard error of its own size (benchmarks/sense_merged.py).
    doubts = (votes.misread.T @ shares) ** 2 + (votes.misread.sum(axis=1)[:, None] * shares) ** 2
    reach = np.sqrt(quantile**2 * errors + 1.96**2 * doubts)
    # Where all the witnesses agree they show no variance, and Wilson's interval is the wider.
    prior = ratio(1.96**2 * totals[1], totals[0] ** 2) * (n > 1)
    middle = (shares + prior / 2) / (1 + prior)
    half = np.sqrt(prior * shares * (1 - shares) + prior**2 / 4) / (1 + prior)
    low, high = np.minimum(shares - reach, middle - half), np.maximum(shares + reach, middle + half)
    # The band also holds the plain share, where every use counts alike and nothing is held equal.
    sums = np.stack([np.bincount(batch.periods, own, periods) for own in votes.values.T])
    plain = ratio(sums, sums.sum(axis=0)) - shares
    low, high = low + np.minimum(plain, 0), high + np.maximum(plain, 0)
    alone = (means.witnesses < 2) | sample.design.provisional
    low, high = (np.where(alone, np.nan, np.clip(edge, 0, 1)) for edge in (low, high))
    return np.where(totals[0] > 0, [shares, low, high], np.nan)


class Moves(NamedTuple):
    """The test of a constant share for each of a word's senses, and the onset or -1."""

    p_values: np.ndarray
    onsets: np.ndarray


def find_moves(samples: Sequence[Sample], votes: Sequence[Votes]) -> list[Moves]:
    """Test the senses of several words, which share a design, in one batch.

    The p-values allow for a word's number of senses (Holm). Two senses need only one test.
    """
    design, sizes = samples[0].design, [own.values.shape[1] for own in votes]
    firsts = np.cumsum([0, *sizes])
    tested = {
        first + sense: (sample.batch, own.values[:, sense])
        for sample, own, first, n in zip(samples, votes, firsts, sizes, strict=False)
        for sense in range(n if n > 2 else n - 1)
    }
    p, onsets = np.full(firsts[-1], np.nan), np.full(firsts[-1], -1)
    if tested and (found := estimates(design, _as_words(tested))):
        p[found["word"]], onsets[found["word"]] = found["p_value"], found["onset"]
    p += np.nan if design.provisional else 0
    parts = zip(np.split(p, firsts[1:-1]), np.split(onsets, firsts[1:-1]), strict=True)
    return [Moves(p[[0, 0]], at[[0, 0]]) if len(p) == 2 else Moves(_holm(p), at) for p, at in parts]


def trends(moves: Moves, mean: Callable[[], Means]) -> dict[str, np.ndarray]:
    """Each sense's `trend` and `onset` as indices or -1, and its `p_value`."""
    (p, onsets), n = moves, len(moves.onsets)
    change = np.zeros(n)
    if (p < TREND_LEVEL).any():
        means = mean()
        masses, late = means.masses.sum(axis=1), np.arange(len(means.masses)) >= onsets[:, None]
        before, after = (ratio(side * masses, (side @ masses)[:, None]) for side in (~late, late))
        change = np.vecdot(after - before, means.values[:, :n].T)
    moved = (p < TREND_LEVEL) & (np.abs(change) >= LEAST_CHANGE)
    trend = np.where(np.isnan(p) & (n > 1), -1, moved * (1 + (change > 0)))
    return {"trend": trend, "onset": np.where(moved, onsets, -1), "p_value": p}


def _as_words(senses: dict[int, tuple[Batch, np.ndarray]]) -> Batch:
    """A batch in which each numbered sense is a word, whose contexts are its votes."""
    batches, values = zip(*senses.values(), strict=True)
    offsets, own = np.cumsum([0, *map(len, values)]), np.concatenate(values)
    about = map(np.concatenate, zip(*(batch[2:-1] for batch in batches), strict=True))
    stacked = Batch._make([np.array([*senses]), offsets, *about, own])
    return stacked.with_contexts(np.column_stack([own, 1 - own]))


def _holm(p: np.ndarray) -> np.ndarray:
    """NaN is no test, and stays NaN."""
    order = np.argsort(p)
    adjusted = np.maximum.accumulate(p[order] * (np.count_nonzero(p >= 0) - np.arange(len(p))))
    return np.asarray(np.minimum(adjusted, 1)[np.argsort(order)])
