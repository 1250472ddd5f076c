"""Test whether independent witnesses agree that a word's rate rose or fell."""

from collections.abc import Callable
from typing import Any

import numpy as np

from fastdbe.support.arrays import ratio
from fastdbe.support.resources import in_threads
from fastdbe.usage.design import Design
from fastdbe.usage.statistic import MIN_BUCKETS, MIN_EACH_SIDE

# Given documents and the edges of runs of them, the uses of each word in each run: a sparse array.
Counter = Callable[[np.ndarray, np.ndarray], Any]


def rate_p_values(design: Design, count: Counter, threads: int) -> np.ndarray:
    """For each word, the p-value of a constant rate, over all cuts between spans (Bonferroni).

    A bucket's score sums, over its documents, contrast × (uses − rate × length). The variance of
    their total is the larger of two: that between the buckets, and that of dealing the dates anew
    among a panel's documents or else among the witnesses.
    """
    from scipy.special import ndtr

    originals = design.documents["original"].copy()
    kept, (copied,) = originals < 0, np.nonzero(originals >= 0)
    kept[copied[np.unique(originals[copied], return_index=True)[1]]] = True
    numbers, lengths, periods, clusters, strata = (
        design.documents[name][kept]
        for name in ("number", "length", "period", "cluster", "stratum")
    )
    lengths, spans, buckets = (
        lengths.astype(float),
        design.span_of[periods],
        design.buckets[clusters],
    )
    contrasts = _contrasts(design, lengths, spans, clusters, strata)
    panel = len(design.exposure) > 0

    def score(rows: np.ndarray) -> tuple[np.ndarray, ...]:
        counts = count(numbers[rows], np.arange(len(rows) + 1))
        scores, sizes = counts.T @ contrasts[rows], lengths[rows]
        if not panel and design.witness != "document":
            edges = np.flatnonzero(np.diff(clusters[rows], prepend=-1, append=-1))
            counts = count(numbers[rows], edges)
            sizes = np.add.reduceat(sizes, edges[:-1])
        counts = counts.tocsc()  # which sorts a word's repeats together in linear time
        counts.sum_duplicates()
        moments = counts.T @ np.column_stack([np.ones(len(sizes)), sizes])
        squares = counts.power(2).T @ np.ones(len(sizes))
        return scores, lengths[rows] @ contrasts[rows], *moments.T, squares, sizes @ sizes

    members = np.split(np.argsort(buckets, kind="stable"), np.cumsum(np.bincount(buckets)))
    parts = in_threads(score, filter(len, members), threads)
    scores, loadings, uses, by_size, squares, size = zip(*parts, strict=True)
    rates = sum(uses) / lengths.sum()
    total = spread = np.zeros(scores[0].shape)
    for own, loading in zip(scores, loadings, strict=True):
        centred = own - rates[:, None] * loading
        total, spread = total + centred, spread + centred**2
    residual = sum(squares) - 2 * rates * sum(by_size) + rates**2 * sum(size)
    variance = np.maximum(spread, residual[:, None] * (lengths @ contrasts**2 / lengths.sum()))

    present = np.zeros((design.n_buckets, len(design.span_starts)), bool)
    present[buckets, spans] = True
    before = np.count_nonzero(np.cumsum(present, axis=1), axis=0)[:-1]
    after = np.count_nonzero(np.cumsum(present[:, ::-1], axis=1), axis=0)[-2::-1]
    usable = np.minimum(before, after) >= MIN_EACH_SIDE
    z = ratio(abs(total), np.sqrt(variance), usable).max(axis=1, initial=0)
    tested = (np.count_nonzero(uses, axis=0) >= MIN_BUCKETS) & usable.any()
    return np.where(tested, np.minimum(2 * usable.sum() * ndtr(-z), 1), np.nan)


def _contrasts(
    design: Design, lengths: np.ndarray, spans: np.ndarray, clusters: np.ndarray, strata: np.ndarray
) -> np.ndarray:
    """Documents × cuts: being after the cut, less what the witness and the stratum predict."""
    from scipy.sparse import csr_array

    steps = np.tri(len(design.span_starts), k=-1, dtype=np.float32)[:, :-1]
    contrasts = steps.take(spans, axis=0)
    if len(design.exposure):
        contrasts -= (design.exposure @ steps).take(clusters, axis=0)
    members = csr_array((lengths, strata, np.arange(len(spans) + 1))).T
    means = ratio(members @ contrasts, members.sum(axis=1)[:, None])
    return np.asarray(contrasts - means.astype(np.float32).take(strata, axis=0))
