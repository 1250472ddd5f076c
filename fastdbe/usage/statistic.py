"""Test whether independent buckets of uses agree on a shift of the mean context.

Each bucket b has a score g_b, its evidence for a step. The statistic is the sum of g_a · g_b over
pairs of different buckets: a bucket never confirms itself. Without change, each score is as likely
as its negative, which gives the null distribution.
"""

from typing import NamedTuple

import numpy as np

from fastdbe.support.arrays import ratio
from fastdbe.usage import _scores

LEVEL = 0.05  # a finding has a q-value under this
MIN_BUCKETS, MIN_EACH_SIDE = _scores.MIN_BUCKETS, _scores.MIN_EACH_SIDE
# The null is approximate, and chance moves many words at once: small p-values are this much larger.
MARGIN = 1.5


class Tests(NamedTuple):
    """The sums of `test_segments`, whose records _scores.pyx and _agreement.pxi describe.

    A segment is one word, or one word in one community. Of the two tests, the first is for a step
    in the segment, and the second for one that the word's other communities lack.
    """

    steps: np.ndarray  # 2 × segments × cuts
    verdicts: np.ndarray  # 2 × segments
    cut: np.ndarray  # the one that explains most
    spreads: np.ndarray
    along: np.ndarray  # each use's place along its segment's shift, times its weight


class Steps(NamedTuple):
    """The step at each cut, segments × cuts, and the test of each segment."""

    usable: np.ndarray  # whether enough witnesses lie on each side. Other cuts hold zeros.
    squared: np.ndarray  # the squared length of the step, less its sampling noise
    noise: np.ndarray  # that noise: the expected squared length if nothing changed
    freedom: np.ndarray  # the degrees of freedom of the χ² with the noise's mean and variance
    p_value: np.ndarray  # of all cuts together; NaN if none is usable


class Size(NamedTuple):
    """The `relative` length of each segment's step at its best cut, with a 95% interval."""

    effect: np.ndarray
    low: np.ndarray
    high: np.ndarray
    specificity: np.ndarray


def weigh(tests: Tests, apart: bool = False) -> Steps:
    """Each segment's test for a step at any cut: its own or, `apart`, against other communities."""
    sums, verdicts = tests.steps[int(apart)], tests.verdicts[int(apart)]
    usable = sums["amount"] > 0
    moments = np.column_stack([verdicts[name] for name in ("total", "second", "third")])
    witnesses = np.bitwise_count(verdicts["witnesses"]).astype(np.int64)
    return Steps(
        usable=usable,
        squared=ratio(sums["total"], sums["crossed"]),
        noise=ratio(sums["own"], sums["crossed"]),
        freedom=ratio(sums["own"] ** 2, sums["squares"]),
        p_value=np.where(usable.any(axis=1), sign_flip_p(moments, witnesses), np.nan),
    )


def estimate(tests: Tests, steps: Steps) -> Size:
    """The effect at the best cut. The interval holds at all usable cuts at once (Bonferroni)."""
    from scipy.special import stdtrit

    at, spread = (np.arange(len(tests.cut)), tests.cut), tests.spreads
    squared, best = steps.squared[at], tests.steps[0][at]
    amount, crossed = best["amount"], best["crossed"]
    # The variance of the estimate, if the true squared length is d, is constant + slope × d.
    constant = ratio(2 * spread["squares"], crossed**2)
    slope = ratio(4 * spread["along_step"], crossed * spread["step"])
    raw = 2 * spread["middle"]
    specificity = ratio(raw**2, raw + ratio(spread["own"], crossed) / 2)
    error = ratio(4 * spread["along_middle"], crossed * specificity**2)
    constant += error * np.maximum(squared, 0) ** 2  # the specificity's, by the delta method

    freedom = np.maximum(ratio(crossed, amount**2 - crossed), 1)
    level = LEVEL / 2 / np.maximum(steps.usable.sum(axis=1), 1)
    quantile = stdtrit(freedom.round(), 1 - level)
    low, high = invert(squared, np.maximum(constant, 0) * quantile**2, slope * quantile**2)

    effect, low, high = (relative(d, specificity) for d in (squared, low, high))
    return Size(effect, low, high, specificity)


def invert(value: np.ndarray, constant: np.ndarray, slope: np.ndarray) -> list[np.ndarray]:
    """The two d with (value - d)² = constant + slope × max(d, 0)."""
    root = np.sqrt(np.maximum(constant + slope * value + slope**2 / 4, 0))
    plain = [(sign, value + sign * np.sqrt(constant)) for sign in (-1, 1)]
    return [np.where(d > 0, value + slope / 2 + sign * root, d) for sign, d in plain]


def relative(squared: np.ndarray, specificity: np.ndarray) -> np.ndarray:
    """|a - b| / √(|a|² + |b|²) for mean contexts a and b: 1 if they are unrelated.

    `squared` is |a - b|², which may be negative once its noise is taken off, and `specificity` is
    |a + b|² / 2.

    >>> relative(np.array([2.0, 0.0, -0.02]), np.array([1.0, 2.0, 2.0])).round(2).tolist()
    [1.0, 0.0, -0.1]
    """
    return np.asarray(
        np.sign(squared) * np.sqrt(ratio(abs(squared), specificity + abs(squared) / 2))
    )


def sign_flip_p(moments: np.ndarray, witnesses: np.ndarray) -> np.ndarray:
    """The chance that random signs s give s'Ks at least the sum of K.

    K is symmetric with a zero diagonal, and `witnesses` of its rows are not zero. Each row of
    `moments` has its sum, tr K² and tr K³. The tail is the χ² with the same three cumulants: 0,
    2 tr K² and 8 tr K³. Two witnesses' worth of variance is added for the fitted mean and rate, and
    the result is never below the chance of full agreement.

    >>> sign_flip_p(np.array([[132, 132, 1320]]), np.array([12])).round(4).tolist()
    [0.0007]
    """
    from scipy.special import chdtrc

    total, second, third = moments.T
    freedom = 1 / np.clip(ratio(np.maximum(third, 0) ** 2, second**3), 1e-3, 1)
    stretch = np.sqrt(ratio(freedom * np.maximum(witnesses - 2, 0), second * witnesses))
    p = np.clip(chdtrc(freedom, np.maximum(freedom + total * stretch, 0)), 0, 1 - 1e-12)
    p = np.maximum(-np.expm1(MARGIN * np.log1p(-p)), 0.5 ** np.maximum(witnesses - 1.0, 0))
    return np.where(second > 0, p, 1.0)


def q_values(p: np.ndarray) -> np.ndarray:
    """Benjamini and Hochberg's false discovery rates. NaN is no test, and stays NaN.

    >>> q_values(np.array([0.01, np.nan, 0.5])).tolist()
    [0.02, nan, 0.5]
    """
    order = np.argsort(p, kind="stable")[: np.count_nonzero(~np.isnan(p))]
    rates = p[order] * (len(order) / np.arange(1, len(order) + 1))
    q = np.full(len(p), np.nan)
    q[order] = np.minimum.accumulate(rates[::-1])[::-1]
    return q
