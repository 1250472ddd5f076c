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
from fastdbe.corpus.blockwise import by_blocks
from fastdbe.corpus.counts import Counts
from fastdbe.support.arrays import ratio
from fastdbe.usage.contrasts import run_of
from fastdbe.usage.design import Design
from fastdbe.usage.native import loops
from fastdbe.usage.sample import Uses
from fastdbe.usage.shifted import rate_bounds


class Rates(NamedTuple):
    """Some words' uses by period, and what the contrasts make of them."""

    counts: Counts  # periods × words
    factors: np.ndarray  # 2 × cuts × words: each side's rate, weighted by |c|, over its plain one
    tokens: np.ndarray  # in each period
    nearest: np.ndarray  # to the start of each period: a cut between spans

    def sides(self, cuts: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """Before each word's cut and from it on: its uses, the same adjusted, and the tokens."""
        before = self.counts.before(cuts)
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
        row = counts[int(filled[0]) if len(filled) else 0]
        for last, cut in pairwise(filled.tolist()):
            before, row = row, counts[cut]
            so_far += before
            # Within a stretch without uses, the best cut lies at one of its ends.
            inner = filled[0] < last and cut < filled[-1]
            words = np.flatnonzero(before + row > 0) if inner else every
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
        self.corpus, self.design, self.n_cuts = corpus, design, design.cuts.shape[1]
        if design.adjusted:
            self._weighted = self._totals[:, 2:4].sum(axis=0)[..., None]

    def measure(self, uses: Uses) -> tuple[np.ndarray | None, np.ndarray]:
        """The `counts` and the `factors` of `Rates`. The design has the counts of single words."""
        design, n, counts = self.design, len(uses.words), None
        if len(uses.extents) == len(uses.places):
            cells = design.cells[uses.places[:, 0], 0] * np.int64(n) + run_of(uses.offsets)
            counts = np.bincount(cells, minlength=len(design.counts) * n).reshape(-1, n)
        if not design.adjusted:
            return counts, np.ones((2, len(design.span_starts), n), np.float32)
        starts, tokens = design.span_starts, design.by_span.sum(axis=1)
        own = design.by_span[:, uses.words] if counts is None else np.add.reduceat(counts, starts)
        sides = np.array([1 - design.cuts[starts].T, design.cuts[starts].T])
        weighted = self._contrasts.sum_sides(uses.offsets, uses.places)[..., : self.n_cuts]
        rates = ratio(weighted.transpose(1, 2, 0), self._weighted)
        return counts, ratio(rates * (sides @ tokens)[..., None], sides @ own)

    def rates(self, parts: Sequence[tuple[np.ndarray | None, np.ndarray]]) -> Rates:
        """Join what `measure` gave for some terms, or for the whole vocabulary."""
        design, periods = self.design, np.arange(len(self.design.span_of))
        tables = [counts for counts, _ in parts if counts is not None]
        counts = Counts.of(np.hstack(tables)) if len(tables) == len(parts) else design.counts
        factors, starts = np.concatenate([own for _, own in parts], -1), design.span_starts[1:]
        nearest = np.searchsorted((starts[1:] + starts[:-1]) / 2, periods)
        return Rates(counts, factors, design.counts.sum(axis=1), nearest)

    def p_values(self, uses: Uses) -> np.ndarray:
        """For each word, that of a constant rate, over all cuts between spans (Bonferroni).

        A bucket's score sums c × (uses − rate × tokens) over its documents. The variance of their
        total is the larger of two: that between the buckets, and that of dealing the dates anew
        among a panel's documents or else among the witnesses.
        """
        from scipy.special import ndtr

        design, totals, (sizes, squared) = self.design, self._totals, self._units
        loadings, tokens = totals[:, 4], self._tokens
        usable = 2 * np.count_nonzero(totals[:, :2], axis=0).min(axis=0) >= loops.MIN_WITNESSES
        units = design.buckets, sizes, len(design.exposure) > 0
        sums, squares = self._contrasts.sum_buckets(uses.offsets, uses.places, *units)
        rates = np.diff(uses.offsets) / tokens
        scores = sums[..., : self.n_cuts] - rates[:, None, None] * loadings
        residual = squares - 2 * rates * sums[..., -1].sum(axis=1) + rates**2 * squared
        dealt = residual[:, None] * totals[:, 5].sum(axis=0) / tokens
        variance = np.maximum(np.square(scores).sum(axis=1), dealt)
        z = ratio(abs(scores.sum(axis=1)), np.sqrt(variance), usable).max(axis=1, initial=0)
        tested = np.count_nonzero(sums[..., -1], axis=1) >= loops.MIN_WITNESSES
        tested &= usable.any() and not design.provisional
        return np.where(tested, np.minimum(2 * usable.sum() * ndtr(-z), 1), np.nan)

    @cached_property
    def _sizes(self) -> np.ndarray:
        """Each record's tokens. A passage has its share of its document's."""
        corpus, records = self.corpus, self.design.documents

        def sizes(block: slice) -> np.ndarray:
            own, numbers = records[block], records["number"][block]
            tokens = corpus.sizes[numbers].astype(np.float32)
            if self.design.passages is not None:
                tokens *= (own["end"] - own["start"]) / (
                    corpus.ends[numbers] - corpus.starts[numbers]
                )
            return tokens

        return by_blocks(sizes, len(records))

    @cached_property
    def _tokens(self) -> float:
        return float(self._sizes.sum(dtype=float))

    @cached_property
    def _contrasts(self) -> "loops.Contrasts":
        design, strata = self.design, self.design.documents["stratum"]
        after = np.pad(design.cuts, [(0, 0), (0, loops.MAX_SPANS - self.n_cuts)])
        none = np.zeros_like(after[:1])
        expected = design.exposure @ after[design.span_starts] if len(design.exposure) else none
        tables, n = (design.cells, strata, after, expected), strata.max(initial=0) + 1
        sums = loops.Contrasts(*tables, none).sum_records(self._sizes, strata, n)
        return loops.Contrasts(*tables, ratio(sums[:, 4], sums[:, 0] + sums[:, 1]).astype("f4"))

    @cached_property
    def _totals(self) -> np.ndarray:
        """The `sum_records` of each bucket: buckets × 6 × cuts."""
        cells, buckets = self.design.cells, self.design.buckets
        groups = by_blocks(lambda block: buckets[cells[block, 1]].astype(np.int32), len(cells))
        sums = self._contrasts.sum_records(self._sizes, groups, loops.MAX_BUCKETS)
        return sums[..., : self.n_cuts]

    @cached_property
    def _units(self) -> tuple[np.ndarray, float]:
        """The tokens of each unit among which dates would be dealt, and their summed squares."""
        design, sizes = self.design, self._sizes
        if design.grouped and not len(design.exposure):
            firsts = np.searchsorted(design.cells[:, 1], np.arange(len(design.buckets), dtype="i4"))
            sizes = np.add.reduceat(sizes, firsts)
        return sizes, float(np.einsum("i,i", sizes, sizes, dtype=float))
