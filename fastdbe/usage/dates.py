"""When a word moved, and how: read from where its path lies between its two furthest points."""

from typing import NamedTuple

import numpy as np

from fastdbe.support.arrays import ratio
from fastdbe.usage.distance import LEVEL
from fastdbe.usage.path import Cells, Path
from fastdbe.usage.sample import MIN_USES

SHAPES = ("unclear", "abrupt", "gradual", "temporary")
#: A change has begun at this share of the way, and has settled with this share to go.
EDGE = 0.1


class Dates(NamedTuple):
    """Periods for each word, and an index in SHAPES."""

    changepoint: np.ndarray
    changepoint_low: np.ndarray
    changepoint_high: np.ndarray
    onset: np.ndarray
    settled: np.ndarray
    shape: np.ndarray


def undated(counts: np.ndarray, cuts: np.ndarray) -> Dates:
    """For words without a path, which are split at their first use from the `cuts` on."""
    filled, periods = counts > 0, np.arange(counts.shape[1])
    changepoint = (filled & (periods >= cuts[:, None])).argmax(axis=1)
    ends = filled.argmax(axis=1) + 1, _last(filled)
    return Dates(changepoint, *ends, changepoint.copy(), changepoint.copy(), np.zeros_like(cuts))


def read_dates(path: Path, cells: Cells, counts: np.ndarray) -> tuple[np.ndarray, Dates]:
    """Each path's profile, from 0 at the start of its chord to 1 at the end, and its dates.

    The changepoint follows the profile's largest rise. `counts` has the uses by period.
    """
    filled, periods = counts > 0, np.arange(counts.shape[1])
    start, end = path.chord(filled)
    chord = (end - start) @ path.betas
    ruler = ratio(chord, np.vecdot(chord, chord)[..., None])
    rises = np.vecdot(path.betas, ruler)  # of each move
    profile = np.vecdot(path.moves - start, rises[:, None])

    latest = np.maximum.accumulate(np.where(filled, periods, filled.argmax(axis=1)[:, None]), 1)
    level = np.take_along_axis(profile, latest, axis=1)
    cut, likely = _largest_step(path, cells, counts, ruler, np.diff(level, axis=1))
    changepoint, early = cut + 1, periods <= cut[:, None]

    low = np.where(early, level, np.inf).min(axis=1, keepdims=True)
    way = ratio(level - low, np.where(early, -np.inf, level).max(axis=1, keepdims=True) - low)
    onset, settled = _last(early & (way <= EDGE)) + 1, (~early & (way >= 1 - EDGE)).argmax(axis=1)
    # The chance that one jump makes nearly all of the change.
    at_once = np.max(path.sudden * (rises >= 1 - 2 * EDGE), axis=1)
    abrupt, gradual = at_once > 1 - 2 * EDGE, at_once < 2 * EDGE
    shape = np.select([filled.sum(axis=1) < 3, level[:, -1] < 0.5, gradual, abrupt], [0, 3, 2, 1])
    onset, settled = (np.where(abrupt, changepoint, ends) for ends in (onset, settled))
    interval = likely.argmax(axis=1) + 1, _last(likely) + 1
    return profile, Dates(changepoint, *interval, onset, settled, shape)


def pace(profiles: np.ndarray) -> np.ndarray:
    """The share of the way that each profile goes, there or back, at the step into each period.
    Nothing counts before a change has begun, or while it is settled."""
    way = np.clip(profiles, EDGE, 1 - EDGE) / (1 - 2 * EDGE)
    return np.asarray(abs(np.diff(way, axis=1, prepend=way[:, :1])))


def _largest_step(
    path: Path, cells: Cells, counts: np.ndarray, ruler: np.ndarray, fitted: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """The cut with the largest rise along the `ruler`, and a mask of those where that may lie.

    The steps of a ramp need not be equal, so each `fitted` one is taken to be unsure by its own
    size, and moves towards the step between its two periods as far as that is surer. The largest
    may lie in the central 95% of any move that may be large enough to hold it, unless the periods
    there show a surely smaller step; and wherever too few uses tell a cut from the best.
    """
    from scipy.special import ndtri

    words, noise = np.arange(len(counts)), np.vecdot(ruler, ruler) / cells.dimensions[:, None]
    seen = np.diff(ratio(np.vecdot(cells.sums, ruler), cells.masses), axis=1)
    errors = noise * cells.noise[:, None] / np.maximum(cells.masses, 1e-9)
    errors = errors[:, 1:] + errors[:, :-1]
    steps = fitted + ratio(fitted**2, fitted**2 + errors) * (seen - fitted)
    cut = np.where(fitted > 0, steps, -np.inf).argmax(axis=1)

    def may_hold(sizes: np.ndarray, variances: np.ndarray, best: np.ndarray) -> np.ndarray:
        doubt = ndtri(1 - LEVEL / 2) * np.sqrt(variances + variances[words, best, None])
        return np.asarray(sizes + doubt >= steps[words, cut, None])

    rises, unsure = np.vecdot(path.betas, ruler), np.diagonal(path.error, 0, 1, 2).clip(0)
    large = may_hold(rises, noise * unsure, rises[:, 1:].argmax(axis=1) + 1)
    under_way = (path.moves[:, 1:] > LEVEL / 2) & (path.moves[:, :-1] < 1 - LEVEL / 2)
    likely = may_hold(seen, errors, cut) & (under_way & large[:, None]).any(axis=2)
    earlier = np.cumsum(counts, axis=1)[:, :-1]
    likely |= abs(earlier - earlier[words, cut, None]) < MIN_USES
    return cut, likely & (earlier > 0) & (earlier < counts.sum(axis=1, keepdims=True))


def _last(marks: np.ndarray) -> np.ndarray:
    """The place of each row's last mark."""
    return np.asarray(marks.shape[1] - 1 - marks[:, ::-1].argmax(axis=1))
