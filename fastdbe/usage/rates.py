"""Whether, when and how far a word's rate rose or fell.

The size and the test read the same documents, copies aside, with the same contrasts: at each cut, a
document's c is whether it lies after it, less what its author and its stratum predict.
"""

from collections.abc import Sequence
from functools import cached_property
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from fastdbe.corpus import Corpus
from fastdbe.support.arrays import ratio
from fastdbe.usage.contrasts import centred
from fastdbe.usage.design import Design
from fastdbe.usage.native import loops
from fastdbe.usage.sample import Uses
from fastdbe.usage.shifted import rate_bounds


class Rates(NamedTuple):
    """Some words' uses by period, and what the contrasts make of them."""

    counts: np.ndarray  # periods × words
    factors: np.ndarray  # 2 × cuts × words: each side's rate, weighted by |c|, over its plain one
    tokens: np.ndarray  # in each period
    nearest: np.ndarray  # to the start of each period: a cut between spans

    def sides(self, cuts: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """Before each word's cut and from it on: its uses, the same adjusted, and the tokens."""
        before = np.sum(self.counts, axis=0, where=np.arange(len(self.counts))[:, None] < cuts)
        counts = np.array([before, self.counts.sum(axis=0) - before])
        early, factors = np.append(0, np.cumsum(self.tokens))[cuts], self.factors.swapaxes(0, 2)
        adjusted = counts * factors[np.arange(len(cuts)), self.nearest[cuts]].T
        return counts, adjusted, np.array([early, self.tokens.sum() - early])

    def change(self, cuts: np.ndarray) -> np.ndarray:
        """The `log_ratio` of the adjusted rates at each word's cut."""
        return log_ratio(*self.sides(cuts)[1:])

    def sure_change(self, cuts: np.ndarray) -> np.ndarray:
        """Their `sure_factor`."""
        return sure_factor(*self.sides(cuts)[1:])

    def own_cuts(self) -> np.ndarray:
        """The period at which each rate steps up, or down, with the highest Poisson likelihood.

        The direction is that of the largest `sure_factor`, so a word that is born and then ebbs has
        risen.
        """
        from scipy.special import xlogy

        counts, tokens, filled = self.counts, self.tokens, np.flatnonzero(self.tokens)
        total, every = counts.sum(axis=0), np.arange(counts.shape[1])
        (so_far, rose), factors = np.zeros((2, len(total)), np.int64), np.full(len(total), -1.0)
        fits, cuts = np.full((2, len(total)), -np.inf), np.zeros((2, len(total)), np.int64)
        for last, cut in pairwise(filled):
            so_far += counts[last]
            # Within a stretch without uses, the best cut lies at one of its ends.
            inner = filled[0] < last and cut < filled[-1]
            words = np.flatnonzero(counts[last] + counts[cut] > 0) if inner else every
            sizes = np.array([[tokens[:cut].sum()], [tokens[cut:].sum()]])
            sides = np.array([so_far[words], (total - so_far)[words]])
            sides = sides * self.factors[:, self.nearest[cut], words]
            rates, factor = sides / sizes, sure_factor(sides, sizes)
            rising, surer = (rates[1] > rates[0]).astype(np.int64), factor > factors[words]
            rose[words[surer]], factors[words[surer]] = rising[surer], factor[surer]
            fit = xlogy(sides, ratio(rates, sides.sum(axis=0) / sizes.sum())).sum(axis=0)
            better = fit > fits[rising, words]
            at = rising[better], words[better]
            fits[at], cuts[at] = fit[better], cut
        return np.asarray(cuts[rose, every])


def log_ratio(counts: np.ndarray, tokens: np.ndarray) -> np.ndarray:
    """log2 of the second side's rate over the first's.

    Each side's uses are set against those that an even rate would give it, with half a use added
    to both. So the ratio is finite, and a side with too little text to expect a use says little.

    >>> log_ratio(np.array([[0, 0, 3000], [0, 63, 0]]), np.array([[1e5], [2]])).round(1).tolist()
    [0.0, 14.0, -0.2]
    """
    early, late = np.log2((counts + 0.5) / (counts.sum(axis=0) * tokens / tokens.sum(axis=0) + 0.5))
    return np.asarray(late - early)


def sure_factor(counts: np.ndarray, tokens: np.ndarray) -> np.ndarray:
    """The factor by which a rate surely rose or fell between two sides."""
    low, high = rate_bounds(counts, tokens)
    return np.asarray((low / high[::-1]).max(axis=0))


class Frequency:
    """The contrasts of a design's documents, for the uses of any words."""

    def __init__(self, corpus: Corpus, design: Design):
        documents, self.design = design.documents, design
        sizes = corpus.sizes[documents["number"]]
        lengths = (corpus.ends - corpus.starts)[documents["number"]]
        self.sizes = sizes * ((documents["end"] - documents["start"]) / lengths)
        after = design.cuts.take(documents["period"], axis=0)
        self.contrasts = after.copy()
        if len(design.exposure):
            expected = design.exposure @ design.cuts[design.span_starts]
            self.contrasts -= expected.take(documents["witness"], axis=0)
        if after.size:
            centred(self.contrasts, self.sizes, documents["stratum"])
        if design.adjusted:
            self._weights = np.hstack([(after - 1) * self.contrasts, after * self.contrasts]).clip(
                0
            )
            self._weighted = (self.sizes @ self._weights).reshape(2, -1, 1)

    def measure(self, uses: Uses) -> tuple[np.ndarray, np.ndarray]:
        """The `counts` and the `factors` of `Rates`."""
        design, n = self.design, len(uses.words)
        if len(uses.extents):
            cells = design.cells[uses.places[:, 0], 0] * n + np.repeat(
                np.arange(n), np.diff(uses.offsets)
            )
            counts = np.bincount(cells, minlength=len(design.counts) * n).reshape(-1, n)
        else:
            counts = design.counts[:, uses.words]
        if not design.adjusted:
            return counts, np.ones((2, len(design.span_starts), n), np.float32)
        sides = np.array([1 - design.cuts.T, design.cuts.T])
        whole = np.array([0, len(self.sizes)]), np.empty(0, np.int32)
        weighted = loops.sum_documents(uses.offsets, uses.places, self._weights, *whole)[0][:, 0].T
        rates = ratio(weighted.reshape(2, -1, n), self._weighted)
        return counts, ratio(rates * (sides @ design.counts.sum(axis=1))[..., None], sides @ counts)

    def rates(self, parts: Sequence[tuple[np.ndarray, np.ndarray]]) -> Rates:
        """Join what `measure` gave."""
        design, periods = self.design, np.arange(len(self.design.span_of))
        counts, factors = (np.concatenate(part, axis=-1) for part in zip(*parts, strict=True))
        starts = design.span_starts[1:]
        nearest = np.searchsorted((starts[1:] + starts[:-1]) / 2, periods)
        return Rates(counts, factors, design.counts.sum(axis=1), nearest)

    def p_values(self, uses: Uses) -> np.ndarray:
        """For each word, that of a constant rate, over all cuts between spans (Bonferroni).

        A bucket's score sums c × (uses − rate × tokens) over its documents. The variance of their
        total is the larger of two: that between the buckets, and that of dealing the dates anew
        among a panel's documents or else among the witnesses.
        """
        from scipy.special import ndtr

        edges, loadings, usable, units, values, size = self._buckets
        sums, squares = loops.sum_documents(uses.offsets, uses.places, values, edges, units)
        rates = np.diff(uses.offsets) / self.sizes.sum()
        scores = sums[..., 1:] - rates[:, None, None] * loadings
        residual = squares - 2 * rates * sums[..., 0].sum(axis=1) + rates**2 * size
        variance = np.maximum(np.square(scores).sum(axis=1), residual[:, None] * self._spread)
        z = ratio(abs(scores.sum(axis=1)), np.sqrt(variance), usable).max(axis=1, initial=0)
        tested = np.count_nonzero(sums[..., 0], axis=1) >= loops.MIN_WITNESSES
        tested &= usable.any() and not self.design.provisional
        return np.where(tested, np.minimum(2 * usable.sum() * ndtr(-z), 1), np.nan)

    @cached_property
    def _spread(self) -> np.ndarray:
        return np.asarray(self.sizes @ self.contrasts**2 / self.sizes.sum())

    @cached_property
    def _buckets(self) -> tuple[np.ndarray, ...]:
        """The buckets' edges and sums of c × tokens; the cuts that have enough witnesses; each
        document's unit, among which dates would be dealt, and that unit's tokens beside its c; and
        the units' squared tokens."""
        design, witnesses = self.design, self.design.cells[:, 1]
        buckets = design.buckets[witnesses]
        edges = np.flatnonzero(np.diff(buckets, prepend=-1, append=-1))
        loadings = np.add.reduceat(self.sizes[:, None] * self.contrasts, edges[:-1])
        spans = design.span_of[design.cells[:, 0]]
        first, last = (end.reduceat(spans, edges[:-1])[:, None] for end in (np.minimum, np.maximum))
        cuts = np.arange(design.cuts.shape[1])
        fewest = np.minimum((first <= cuts).sum(axis=0), (last > cuts).sum(axis=0))
        units = np.arange(len(spans), dtype=np.int32) if len(design.exposure) else witnesses.copy()
        sizes = np.bincount(units, self.sizes)
        values = np.column_stack([sizes[units].astype(np.float32), self.contrasts])
        return edges, loadings, 2 * fewest >= loops.MIN_WITNESSES, units, values, sizes @ sizes
