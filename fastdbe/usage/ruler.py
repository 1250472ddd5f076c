"""The direction of context between two lists of words, and whether those words lie along one.

A use is the bag of the words in its wide window. The contexts of the test of change would not do:
they are made to tell any two words apart, and do so mostly by grammar.
"""

from __future__ import annotations

from collections.abc import Sequence
from functools import partial
from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from fastdbe.support.arrays import cross_table, ratio
from fastdbe.support.errors import InputError, listed
from fastdbe.usage.contrasts import run_of
from fastdbe.usage.design import Design
from fastdbe.usage.drift import sample_words
from fastdbe.usage.native import loops
from fastdbe.usage.sample import Batch
from fastdbe.usage.space import COMMON
from fastdbe.usage.surroundings import DISTANCES, as_bags, surroundings
from fastdbe.usage.usage import Usage

if TYPE_CHECKING:
    from scipy.sparse import csr_array

#: Bags hold so many of the most frequent words. A rarer one would have next to no say.
CONTEXT_WORDS = 20_000
#: Within so many places stand a use's article, its agreement and its set phrases. They weigh just
#: enough to place a use that has nothing else.
GRAMMAR, NEAR = 2, 0.02
#: The ridge of the regression, as a share of the mean eigenvalue of the pole words.
RIDGE = 0.1
#: Poles of so many words each are refused unless, left out, all land on their own sides or the two
#: lists still lie so many standard errors apart (benchmarks.axis_poles).
CHECKED, SURE = 3, 2.5


class Bags:
    """Makes the bags of a design's uses. `drift` is how the average word's differs in each span."""

    def __init__(self, usage: Usage, design: Design):
        counts, self._corpus, self._design = design.counts.sum(axis=0), usage.corpus, design
        self.words = np.argsort(-counts, kind="stable")[:CONTEXT_WORDS]
        self._columns = np.full(len(counts) + 1, -1, np.int32)
        self._columns[self.words] = np.arange(len(self.words))
        self.frequency = (counts[self.words] / counts.sum()).astype(np.float32)
        words, limit = sample_words(design)
        parts = usage.map_samples(design, words, self._within_words, limit // 2)
        information, moves = map(sum, zip(*parts, strict=True))
        # A ridge of one use leaves a span alone that shares no word with the others.
        self.drift = np.linalg.solve(information + np.eye(len(design.span_starts)), moves)

    def of(self, batch: Batch) -> tuple[csr_array, np.ndarray, np.ndarray]:
        """Each use's bag, whose shares sum to 1; its span; and its weight, 0 if it stands alone."""
        windows = self._columns[surroundings(self._corpus, batch)]
        shares, near = (windows >= 0).astype(np.float32), DISTANCES <= GRAMMAR
        shares[:, near] *= NEAR
        totals = shares.sum(axis=1)
        bags = as_bags(windows, shares * ratio(1, totals)[:, None], len(self.words))
        return bags, self._design.span_of[batch.periods], batch.weights * (totals > 0)

    def _within_words(self, batch: Batch) -> tuple[np.ndarray, np.ndarray]:
        """The normal equations of bags on spans, where each word has a level of its own."""
        (bags, spans, weights), words = self.of(batch), run_of(batch.offsets)
        n = len(self._design.span_starts)
        masses = np.bincount(words * n + spans, weights, len(batch.words) * n).reshape(-1, n)
        contrasts = np.eye(n)[spans] - ratio(masses, masses.sum(axis=1, keepdims=True))[words]
        weighted = contrasts.T * weights
        return weighted @ contrasts, weighted.astype(np.float32) @ bags


class Ruler(NamedTuple):
    """A bag x in span s lies at x @ directions[0] + shifts[0, s], with the poles at -1 and 1.

    Row b + 1 of each is the same ruler, made without the witnesses of bucket b.
    """

    directions: np.ndarray
    shifts: np.ndarray
    left_out: np.ndarray  # where each pole word lies on the ruler of the others, if there is one
    cues: np.ndarray  # how much each context word does to put the high pole above the low one


def make_ruler(bags: Bags, batch: Batch, sides: np.ndarray) -> Ruler:
    """The ruler of a batch of pole words, whose `sides` are -1 or 1. All of a pole's weigh alike.

    It is a ridge regression of the sides on the words' mean bags. So what sets one pole's words
    apart from each other, as pronouns from nouns, is no part of it.
    """
    from scipy.sparse import csr_array

    (rows, spans, weights), words = bags.of(batch), run_of(batch.offsets)
    cells, n = batch.buckets.astype(int) * len(sides) + words, loops.MAX_BUCKETS * len(sides)
    sums = csr_array((weights, (cells, np.arange(len(cells)))), (n, len(cells))) @ rows
    masses = cross_table(cells, spans, weights, n, len(bags.drift))
    masses = masses.reshape(loops.MAX_BUCKETS, len(sides), -1)
    total = (csr_array((weights, (words, np.arange(len(words))))) @ rows).toarray()
    # As in a χ², a difference in a word's share counts by its standard deviation.
    scale, drift = (bags.frequency + COMMON) ** -0.5, bags.drift.astype(np.float32)

    def means(without: int | None) -> tuple[np.ndarray, np.ndarray]:
        own, by_span = total, masses.sum(axis=0)
        if without is not None:
            own = own - sums[without * len(sides) : (without + 1) * len(sides)].toarray()
            by_span = by_span - masses[without]
        mass = by_span.sum(axis=1, keepdims=True).astype(np.float32)
        known, own = mass[:, 0] > 1e-6, own - by_span.astype(np.float32) @ drift
        return (own[known] / mass[known] - bags.frequency) * scale, known

    directions, shifts = [], []
    for bucket in (None, *range(loops.MAX_BUCKETS)):
        points, known = means(bucket)
        coefficients, shift = _regress((points @ points.T).astype(float), sides[known])
        if bucket is None and not coefficients.any():
            raise InputError("the two poles are used alike, or not at all: choose other words")
        directions.append(coefficients.astype(np.float32) @ points * scale)
        shifts.append(shift - (bags.frequency + drift) @ directions[-1])

    points, known = means(None)
    left_out, gram = np.full(len(sides), np.nan), (points @ points.T).astype(float)
    left_out[known] = list(map(partial(_without, gram, sides[known]), range(len(gram))))
    gap = points[sides[known] > 0].mean(axis=0) - points[sides[known] < 0].mean(axis=0)
    cues = directions[0] * np.abs(gap) / scale
    return Ruler(np.array(directions), np.array(shifts), left_out, cues)


def _regress(gram: np.ndarray, sides: np.ndarray) -> tuple[np.ndarray, float]:
    """Coefficients for some points, given their products, and a shift. A new point's products
    with them, times those and plus that, give its position. They are 0 if the poles coincide."""
    n, high = len(sides), np.count_nonzero(sides > 0)
    if 0 < high < n:
        shares = 0.5 / np.where(sides > 0, high, n - high)
        centring = np.sqrt(shares)[:, None] * (np.eye(n) - shares)
        spread, contrast = centring @ gram @ centring.T, shares * sides
        if contrast @ gram @ contrast > 1e-6 * gram.diagonal().mean():
            spread += RIDGE * np.trace(spread) / n * np.eye(n)
            coefficients = np.linalg.solve(spread, np.sqrt(shares) * sides) @ centring
            coefficients /= contrast @ gram @ coefficients
            return coefficients, float(-shares @ gram @ coefficients)
    return np.zeros(n), 0.0


def _without(gram: np.ndarray, sides: np.ndarray, word: int) -> float:
    others = np.arange(len(sides)) != word
    coefficients, shift = _regress(gram[others][:, others], sides[others])
    return float(gram[word, others] @ coefficients + shift) if coefficients.any() else np.nan


def check_poles(names: Sequence[str], sides: np.ndarray, left_out: np.ndarray) -> list[str]:
    """Refuse poles that share no direction, or else return notes on what is in doubt.

    >>> check_poles("abcdef", np.repeat([-1, 1], 3), np.array([-1, -1, -1, 1, 1, -0.1]))[0][:50]
    "Left out of the poles, 'f' lands on the wrong side"
    """
    margins, notes = sides * left_out, []
    wrong = [repr(names[i]) for i in np.argsort(margins) if margins[i] <= 0]
    failure = f"{listed(wrong)} land{'s' * (len(wrong) == 1)} on the wrong side"
    low, high = (left_out[(sides == side) & ~np.isnan(left_out)] for side in (-1, 1))
    if (fewest := min(len(low), len(high))) >= CHECKED and wrong:
        error = np.sqrt(low.var(ddof=1) / len(low) + high.var(ddof=1) / len(high))
        if high.mean() - low.mean() < SURE * error:
            raise InputError(
                "these poles do not lie along one direction in this corpus: when each of the "
                f"{len(low) + len(high)} words is left out and placed by the others, {failure}. "
                f"Replace {'them' if wrong[1:] else 'it'}, or add frequent words that share each "
                "pole's subject"
            )
    if wrong:
        notes.append(
            f"Left out of the poles, {failure}, so the axis may not be the one that you mean."
        )
    if not fewest:
        notes.append("A pole of one word cannot be checked: the axis is all that sets it apart.")
    return notes
