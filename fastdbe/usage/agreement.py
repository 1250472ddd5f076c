"""The test: whether independent buckets of uses agree on a move of the mean context.

For a profile f, with contrasts c and weights w, bucket b has a score and an information:

    g_b = Σ w c (x − x̄)        I_b = Σ w c (f − f̄)

A move of δ along f gives g_b the mean I_b δ. The statistic sums g_a · g_b / Σ I over pairs of
different buckets, and over the profiles: a bucket never confirms itself. Without change, each
score is as likely as its negative, which gives the null distribution.
"""

from typing import Any, NamedTuple

import numpy as np

from fastdbe.support.arrays import ratio
from fastdbe.usage.contrasts import Layout
from fastdbe.usage.distance import Gap
from fastdbe.usage.native import loops
from fastdbe.usage.sample import Batch

#: The null is approximate, and chance moves many words at once: small p-values are this much
#: larger. Without it, over 5% of the findings of benchmarks.change_scores are false.
MARGIN = 1.5


class Agreement(NamedTuple):
    """For each segment. A p-value is NaN if no profile has enough witnesses at both ends."""

    p_value: np.ndarray  # of no move along any profile
    p_apart: np.ndarray  # of the same move as in the word's other communities
    information: np.ndarray  # Σ I of each profile, or 0 where it lacks witnesses
    squared: np.ndarray  # the squared move along each profile
    best: np.ndarray  # the profile that explains most
    gap: Gap  # between its ends

    def take(self, rows: np.ndarray) -> "Agreement":
        """That of some segments."""
        parts: list[Any] = [part[rows] for part in self[:-1]]
        return Agreement._make([*parts, Gap(*(part[rows] for part in self.gap))])


def agree(batch: Batch, layout: Layout, profiles: np.ndarray, apart: bool = False) -> Agreement:
    """Test the segments of a layout whose contrasts are those of the `profiles`."""
    words = layout.words if apart else np.arange(len(layout.words))
    uses = batch.contexts, batch.weights, layout.contrasts, batch.buckets, batch.periods
    firsts = np.flatnonzero(np.diff(words, prepend=-1, append=-1))
    steps, verdicts, gaps = loops.test_segments(*uses, layout.segments, profiles, firsts)
    witnesses = np.bitwise_count(verdicts["witnesses"]).astype(float)
    p_values = sign_flip_p(verdicts["total"], verdicts["second"], verdicts["third"], witnesses)
    usable = steps["amount"] > 0
    gains = np.where(usable, ratio(steps["total"] * steps["amount"], steps["crossed"]), -np.inf)
    p_values[0, ~usable.any(axis=1)] = p_values[1, verdicts["second"][1] == 0] = np.nan
    squared = ratio(steps["total"], steps["crossed"], usable)
    found = steps["amount"], squared, gains.argmax(axis=1), Gap(*gaps.T)
    return Agreement(p_values[0], p_values[1], *found)


def sign_flip_p(
    total: np.ndarray, second: np.ndarray, third: np.ndarray, witnesses: np.ndarray
) -> np.ndarray:
    """The chance that random signs s give s'Ks at least the `total` of K.

    K is symmetric with a zero diagonal, `second` is tr K² and `third` tr K³, and `witnesses` of its
    rows are not zero. The tail is the χ² with the same three cumulants: 0, 2 tr K² and 8 tr K³. Two
    witnesses' worth of variance is added for the fitted mean and rate, and the result is never
    below the chance of full agreement.

    >>> sign_flip_p(*np.array([[132.0], [132], [1320], [12]])).round(4).tolist()
    [0.0007]
    """
    from scipy.special import chdtrc

    freedom = 1 / np.clip(ratio(np.maximum(third, 0) ** 2, second**3), 1e-3, 1)
    stretch = np.sqrt(ratio(freedom * np.maximum(witnesses - 2, 0), second * witnesses))
    p = np.clip(chdtrc(freedom, np.maximum(freedom + total * stretch, 0)), 0, 1 - 1e-12)
    p = np.maximum(-np.expm1(MARGIN * np.log1p(-p)), 0.5 ** np.maximum(witnesses - 1, 0))
    return np.where(second > 0, p, 1.0)


def q_values(p: np.ndarray) -> np.ndarray:
    """Benjamini and Hochberg's false discovery rates. NaN is no test, and stays NaN.

    scipy.stats has them too, but takes a second to import.

    >>> q_values(np.array([0.01, np.nan, 0.5])).tolist()
    [0.02, nan, 0.5]
    """
    order = np.argsort(p, kind="stable")[: np.count_nonzero(~np.isnan(p))]
    rates, q = p[order] * (len(order) / np.arange(1, len(order) + 1)), np.full(len(p), np.nan)
    q[order] = np.minimum.accumulate(rates[::-1])[::-1]
    return q
