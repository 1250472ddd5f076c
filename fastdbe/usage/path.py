"""The path of a word's mean context through the periods, as a sum of jumps and ramps.

The mean in period t is Σ_k f_k(t) β_k, with f_0 = 1. Each other f_k is a move that rises from 0 to
1. It is the posterior mean over all jumps and ramps, given the other moves, so that a doubtful
date gives a rise spread over the periods in doubt. Moves are added while the table asks for more.
"""

from functools import lru_cache
from typing import NamedTuple

import numpy as np

from fastdbe.support.arrays import ratio
from fastdbe.usage.native import loops

MOST_MOVES = 4
#: A move after the first, which the test vouches for, needs this mean ratio of likelihoods.
FURTHER_MOVE = 1_000


class Cells(NamedTuple):
    """What a path is fitted to, for some words."""

    sums: np.ndarray  # periods × WIDTH
    masses: np.ndarray  # periods
    open_cuts: np.ndarray  # whether a move may be halfway done just before each later period
    noise: np.ndarray  # the expected squared error of a mean with a mass of 1
    dimensions: np.ndarray  # the noise over its part along the word's own move


class Path(NamedTuple):
    """For some words. Moves that are not needed are 0 throughout."""

    moves: np.ndarray  # periods × k: the f_k
    betas: np.ndarray  # k × WIDTH
    gram: np.ndarray  # k × k: their products
    error: np.ndarray  # k × k: what noise adds to that
    sudden: np.ndarray  # k: the chance that each move is a jump
    occam: np.ndarray  # ln of the prior chance of the first move's likely dates
    choices: np.ndarray  # the effective number of those

    def squares(self, mixes: np.ndarray, doubt: float = 1) -> np.ndarray:
        """Squared lengths of rows that mix the β_k, less `doubt` times their noise."""
        return np.maximum(np.vecdot(mixes @ (self.gram - doubt * self.error), mixes), 0)

    def chord(self, filled: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The mixes of the two `filled` periods that lie furthest apart, found by two sweeps. The
        one that is more like the earliest comes first."""
        words = np.arange(len(filled))
        earliest = end = self.moves[words, filled.argmax(axis=1)][:, None]
        for _ in range(2):
            far = np.where(filled, self.squares(self.moves - end, 0), -1).argmax(axis=1)
            start, end = end, self.moves[words, far][:, None]
        turn = (self.squares(start - earliest, 0) > self.squares(end - earliest, 0))[..., None]
        return np.where(turn, end, start), np.where(turn, start, end)


class Ramps(NamedTuple):
    """The ramps of two steps or more between some evenly spaced periods, the knots.

    Each is the difference of two hinges over its length, and a hinge rises from its knot on.
    """

    knots: np.ndarray
    first: np.ndarray  # each ramp's knots
    last: np.ndarray
    lengths: np.ndarray
    halfway: np.ndarray  # the cut in its middle
    profiles: np.ndarray  # ramps × periods
    squares: np.ndarray  # of those

    @classmethod
    @lru_cache(4)
    def over(cls, periods: int) -> "Ramps":
        knots = np.unique(np.linspace(0, periods - 1, loops.MAX_SPANS + 1).round().astype(int))
        first, last = np.nonzero(knots[:, None] + 2 <= knots)
        lengths, halfway = knots[last] - knots[first], (knots[first] + knots[last] - 1) // 2
        profiles = np.clip((np.arange(periods) - knots[first, None]) / lengths[:, None], 0, 1)
        return cls(knots, first, last, lengths, halfway, profiles, profiles**2)


def fit_path(cells: Cells, moving: np.ndarray | bool = True) -> Path:
    """The path of each word. One that is not `moving` stays at its mean."""
    cells = cells._replace(masses=cells.masses.astype(float))
    n, periods = cells.masses.shape
    moves, sudden = np.zeros((n, periods, MOST_MOVES + 1)), np.zeros((n, MOST_MOVES + 1))
    moves[..., 0], occam, choices, ramps = 1, np.zeros(n), np.ones(n), Ramps.over(periods)
    (active,) = np.nonzero(cells.open_cuts.any(axis=1) & moving)
    for count in range(1, min(MOST_MOVES + 1, periods)):
        # The first move had to stand for all, so it is found again beside each new one.
        for move in dict.fromkeys((count, 1)):
            if not len(active):
                break
            others = np.delete(moves[active, :, : count + 1], move, axis=2)
            chances, prior, evidence = _weigh_moves(cells, active, others, ramps)
            kept = evidence > (np.log(FURTHER_MOVE) if move == count > 1 else -np.inf)
            own, chances, prior = active[kept], chances[kept], prior[kept]
            moves[own, :, move] = chances[:, periods - 1 :] @ ramps.profiles
            moves[own, 1:, move] += np.cumsum(chances[:, : periods - 1], axis=1)
            sudden[own, move] = chances[:, : periods - 1].sum(axis=1)
            active = own if move == count else active
            if count == 1:
                logs = np.log(chances + 1e-300)
                occam[own] = np.vecdot(chances, np.log(prior + 1e-300) - logs)
                choices[own] = np.exp(-np.vecdot(chances, logs))
    betas, inverse = _least_squares(moves, cells.masses, cells.sums)
    return Path(
        moves, betas, betas @ betas.mT, cells.noise[:, None, None] * inverse, sudden, occam, choices
    )


def _least_squares(
    moves: np.ndarray, masses: np.ndarray, sums: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """β, and its covariance for unit noise. A move that repeats others, or is 0, gets none."""
    information = moves.mT @ (masses[..., None] * moves)
    ridged = np.linalg.inv(information + 1e-4 * np.eye(moves.shape[-1]))
    return ridged @ (moves.mT.astype(np.float32) @ sums), ridged @ information @ ridged


def _weigh_moves(
    cells: Cells, words: np.ndarray, known: np.ndarray, ramps: Ramps
) -> tuple[np.ndarray, ...]:
    """The posterior and the prior over all jumps and then ramps, beside some `known` moves; and
    the log of their mean likelihood against no further move.

    If a move explains x times what noise would, in ν dimensions, its likelihood at the best size
    is exp(ν (x − 1 − ln x) / 2).
    """
    masses, open_cuts, noise, dimensions = (part[words] for part in cells[1:])
    sums = cells.sums if len(words) == len(cells.sums) else cells.sums[words]
    (betas, inverse), loadings = _least_squares(known, masses, sums), masses[..., None] * known
    tails, hinges = loops.sweep(sums, loadings.astype("f4"), betas.astype("f4"), ramps.knots)
    gram, first, last = hinges.astype(float) @ hinges.mT.astype(float), ramps.first, ramps.last
    by_ramp = gram[:, first, first] + gram[:, last, last] - 2 * gram[:, first, last]
    pull = np.hstack([tails[:, 1:], by_ramp / ramps.lengths**2])

    after = np.cumsum(loadings[:, :0:-1], axis=1)[:, ::-1]
    shared = np.hstack([after, ramps.profiles @ loadings])
    square = np.hstack([after[..., 0], masses @ ramps.squares.T])
    information = square - np.einsum("wpk,wpk->wp", shared @ inverse, shared)
    possible = np.hstack([open_cuts, open_cuts[:, ramps.halfway]])
    possible &= information > 1e-4 * square
    # Jumps and ramps are equally likely beforehand.
    kinds = np.split(possible, [after.shape[1]], axis=1)
    prior = np.hstack([ratio(kind, kind.sum(axis=1, keepdims=True)) for kind in kinds])
    prior = ratio(prior, prior.sum(axis=1, keepdims=True))

    explained = np.maximum(ratio(pull, information * noise[:, None], possible), 1)
    logs = dimensions[:, None] / 2 * (explained - 1 - np.log(explained))
    top = logs.max(axis=1, keepdims=True)
    joint = prior * np.exp(np.maximum(logs - top, -80))
    total = joint.sum(axis=1, keepdims=True)
    return (
        ratio(joint, total),
        prior,
        np.where(total > 0, top + np.log(total + 1e-300), -np.inf)[:, 0],
    )
