"""The one distance between two mean contexts a and b, and its interval.

    distance² = |b − a|² / (|a|² + |b|²) = D / (S + D / 2),    D = |b − a|²,  S = |a + b|² / 2

It is 0 for equal means and 1 for unrelated ones; for equal lengths it is 1 − cos. D is estimated
without its sampling noise, so it can fall below 0, and the distance then takes its sign.
"""

from typing import NamedTuple

import numpy as np

from fastdbe.support.arrays import ratio

LEVEL = 0.05  # of tests and intervals; a finding has a q-value under it


class Gap(NamedTuple):
    """Estimates of δ = b − a and m = (a + b) / 2. Bucket k has the influence u_k and v_k."""

    squared: np.ndarray  # D
    seen: np.ndarray  # |δ|², with its noise
    noise: np.ndarray  # Σ |u|²
    pairs: np.ndarray  # Σ (u_j · u_k)² over different buckets: half the variance of D at δ = 0
    middle: np.ndarray  # |m|², with its noise
    middle_noise: np.ndarray  # Σ |v|²
    along: np.ndarray  # Σ (u · δ)²
    along_both: np.ndarray  # Σ (u · δ) (v · m)
    along_middle: np.ndarray  # Σ (v · m)²
    freedom: np.ndarray  # the effective number of buckets, less one

    @property
    def specificity(self) -> np.ndarray:
        """S. Its noise is taken off in a way that leaves it positive."""
        return ratio(2 * self.middle**2, self.middle + self.middle_noise)

    @property
    def dimensions(self) -> np.ndarray:
        """The effective number of coordinates among which the noise is shared."""
        return np.maximum(ratio(self.noise**2, self.pairs), 1)

    def distance(self) -> np.ndarray:
        return relative(self.squared, self.specificity)

    def interval(self, choices: np.ndarray | float = 1) -> list[np.ndarray]:
        """The 95% interval of the distance, if the two ends were the best of so many `choices`.

        It holds each value that a test with that value's own variance would not reject. That has a
        part from pairs of buckets, and one from single buckets that grows with the distance.
        """
        from scipy.special import stdtrit

        scale = self.specificity + abs(self.squared) / 2
        value = ratio(self.squared, scale)
        by_step, by_middle = 2 - np.maximum(value, 0), 4 * np.maximum(value, 0)
        singles = by_step**2 * self.along + by_middle**2 * self.along_middle
        singles -= 2 * by_step * by_middle * self.along_both
        constant, slope = ratio(2 * self.pairs, scale**2), ratio(singles, scale * self.seen)
        freedom = np.maximum(self.freedom, 1).round()
        square = stdtrit(freedom, 1 - LEVEL / 2 / choices) ** 2
        return [signed_root(invert(value, square * constant, square * slope, s)) for s in (-1, 1)]


def relative(squared: np.ndarray, specificity: np.ndarray) -> np.ndarray:
    """The distance, given D and S.

    >>> relative(np.array([2.0, 0.0, -0.02]), np.array([1.0, 2.0, 2.0])).round(2).tolist()
    [1.0, 0.0, -0.1]
    """
    return signed_root(ratio(squared, specificity + abs(squared) / 2))


def signed_root(squares: np.ndarray) -> np.ndarray:
    """The distance with this square. Opposite means lie √2 apart, and none further."""
    return np.asarray(np.sign(squares) * np.sqrt(np.minimum(abs(squares), 2)))


def invert(value: np.ndarray, constant: np.ndarray, slope: np.ndarray, side: int) -> np.ndarray:
    """The d below (-1) or above (1) a value with (value − d)² = constant + slope × max(d, 0)."""
    root = np.sqrt(np.maximum(constant + slope * value + slope**2 / 4, 0))
    plain = value + side * np.sqrt(constant)
    return np.where(plain > 0, value + slope / 2 + side * root, plain)
