"""Fit the path of a word's mean context through the periods, as a sum of jumps and ramps.

The mean context in period t is taken to be Σ_k f_k(t) β_k, with f_0 = 1. The other profiles f_k
are found one at a time (orthogonal matching pursuit). Each is the posterior mean over all jumps
and ramps, so that a doubtful date gives a step spread over the periods in doubt.
"""

from typing import NamedTuple

import numpy as np

from fastdbe.support.arrays import ratio
from fastdbe.usage._loops import tail_squares

MOST_MOVES = 4
#: A move after the first, which the test of change vouches for, needs this Bayes factor.
FURTHER_MOVE = 100
#: The squared sizes of a move that are equally likely beforehand.
SIZES = 4.0 ** np.arange(-5, 1)


class Cells(NamedTuple):
    """The uses of some words, or of words in communities, summed by period."""

    sums: np.ndarray  # words × periods × width: of the weighted contexts
    masses: np.ndarray  # words × periods: of the weights
    noise: np.ndarray  # each word's expected squared error, for a mean with a mass of 1
    freedom: float  # the effective number of coordinates among which that error is shared


class Paths(NamedTuple):
    """The squared length of Σ_k x_k β_k, free of sampling noise, is x' (`gram` − `error`) x."""

    profiles: np.ndarray  # words × periods × k
    gram: np.ndarray  # words × k × k: of the estimated β
    error: np.ndarray  # the same shape: what noise adds to `gram`
    freedom: float

    def squares(self, x: np.ndarray) -> np.ndarray:
        """Squared lengths for x of words × periods × k.

        The profiles were chosen on the same uses, so the noise is taken at its mean plus two
        standard deviations.
        """
        noise = (1 + 2 * np.sqrt(2 / self.freedom)) * self.error
        return np.asarray(np.maximum(np.vecdot(x @ (self.gram - noise), x), 0))

    @property
    def steps(self) -> np.ndarray:
        """The squared length of the step into each period."""
        return self.squares(np.diff(self.profiles, axis=1, prepend=self.profiles[:, :1]))

    def extremes(self) -> tuple[np.ndarray, np.ndarray]:
        """The squared distance between the two periods furthest apart (found by two sweeps), and
        the squared length of their midpoint."""
        words, end = np.arange(len(self.gram)), self.profiles[:, :1]
        for _ in range(2):
            far = self.squares(self.profiles - end).argmax(axis=1)
            start, end = end, self.profiles[words, far][:, None]
        return self.squares(end - start)[:, 0], self.squares((start + end) / 2)[:, 0]


def ramps_over(stretches: tuple[np.ndarray, ...], periods: int, shortest: float = 2) -> np.ndarray:
    """A row that rises from 0 to 1 over each stretch of at least `shortest` steps."""
    first, last = stretches
    ramps = np.clip((np.arange(periods) - first) / (last - first), 0, 1)
    return np.asarray(ramps[(last - first)[:, 0] >= shortest])


class Ramps(NamedTuple):
    """Each ramp's profile mixes a few pieces, the ramps between neighbouring knots."""

    profiles: np.ndarray  # ramps × periods
    pieces: np.ndarray  # pieces × periods
    mixtures: np.ndarray  # ramps × pieces

    @classmethod
    def over(cls, stretches: tuple[np.ndarray, ...], periods: int) -> "Ramps":
        knots, profiles = np.union1d(*stretches), ramps_over(stretches, periods)
        pieces = ramps_over((knots[:-1, None], knots[1:, None]), periods, 1)
        return cls(profiles, pieces.astype(np.float32), np.diff(profiles[:, knots]).astype("f4"))


def fit_paths(cells: Cells, stretches: tuple[np.ndarray, ...], moving: np.ndarray) -> Paths:
    """The path of each word; one that is not `moving` has none. Ramps run over `stretches`."""
    sums, masses = cells.sums, cells.masses.astype(np.float64)
    n, periods = masses.shape
    ramps = Ramps.over(stretches, periods)
    profiles = np.zeros((n, periods, MOST_MOVES + 1))
    profiles[..., 0] = 1
    active = np.flatnonzero(moving)
    for move in range(1, min(MOST_MOVES + 1, periods)):
        known, mass = profiles[active, :, :move], masses[active]
        residuals = sums[active]
        moves = _least_squares(known, mass, residuals)[0].astype(np.float32)
        residuals -= (mass[..., None] * known).astype(np.float32) @ moves
        profile, evidence = _next_move(residuals, mass, cells.noise[active], cells.freedom, ramps)
        kept = evidence > (np.log(FURTHER_MOVE) if move > 1 else -np.inf)
        active = active[kept]
        profiles[active, :, move] = profile[kept]
    moves, covariance = _least_squares(profiles, masses, sums)
    return Paths(profiles, moves @ moves.mT, cells.noise[:, None, None] * covariance, cells.freedom)


def _least_squares(
    profiles: np.ndarray, masses: np.ndarray, sums: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """β, and its covariance for unit noise. A profile that repeats others, or is 0, gets none."""
    information = profiles.mT @ (masses[..., None] * profiles)
    ridged = np.linalg.inv(information + 0.01 * np.eye(profiles.shape[-1]))
    return ridged @ (profiles.mT.astype(np.float32) @ sums), ridged @ information @ ridged


def _next_move(
    residuals: np.ndarray, masses: np.ndarray, noise: np.ndarray, freedom: float, every: Ramps
) -> tuple[np.ndarray, np.ndarray]:
    """The mean profile of one more move, and the log of the Bayes factor for it."""
    jumps, ramps = masses.shape[1] - 1, every.profiles
    after = np.cumsum(masses[:, :0:-1], axis=1)[:, ::-1]
    along = every.mixtures @ (every.pieces @ residuals)
    pull = np.hstack([tail_squares(residuals)[:, 1:], np.vecdot(along, along)])
    mean, square = np.hstack([after, masses @ ramps.T]), np.hstack([after, masses @ ramps.T**2])
    information = square - ratio(mean**2, masses.sum(axis=1, keepdims=True))
    possible = information > 1e-3
    chi_square = freedom * ratio(pull, information * noise[:, None], possible)
    signal = SIZES[:, None, None] * ratio(information, noise[:, None], possible)
    factors = (chi_square * signal / (1 + signal) - freedom * np.log(1 + signal)) / 2
    # Jumps and ramps are equally likely beforehand.
    prior = 1 / np.repeat([jumps, len(ramps)], [jumps, len(ramps)]) / (1 + (len(ramps) > 0))
    top = factors.max(axis=(0, 2))[:, None]
    joint = np.exp(np.maximum(factors - top, -80), dtype=np.float32).mean(axis=0) * prior * possible
    total = joint.sum(axis=1, keepdims=True) + 1e-300
    weights = joint / total
    profile = weights[:, jumps:] @ ramps
    profile[:, 1:] += np.cumsum(weights[:, :jumps], axis=1)
    return profile, (top + np.log(total))[:, 0]
