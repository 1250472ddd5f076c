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
    steps = np.diff(level, axis=1)
    # Of the equal steps of a ramp, the one nearest to halfway counts.
    cut = (steps * (1 - EDGE * abs(level[:, 1:] - steps / 2 - 0.5))).argmax(axis=1)
    changepoint, early = cut + 1, periods <= cut[:, None]
    likely = _likely_cuts(path, cells, counts, ruler, cut, steps.max(axis=1, keepdims=True))

    low = np.where(early, level, np.inf).min(axis=1, keepdims=True)
    way = ratio(level - low, np.where(early, -np.inf, level).max(axis=1, keepdims=True) - low)
    onset, settled = _last(early & (way <= EDGE)) + 1, (~early & (way >= 1 - EDGE)).argmax(axis=1)
    # The chance that one jump makes nearly all of the change.
    at_once = np.max(path.sudden * (rises >= 1 - 2 * EDGE), axis=1)
    shapes = [
        filled.sum(axis=1) < 3,
        level[:, -1] < 0.5,
        at_once < 2 * EDGE,
        at_once > 1 - 2 * EDGE,
    ]
    shape = np.select(
        shapes, [SHAPES.index(s) for s in ("unclear", "temporary", "gradual", "abrupt")]
    )
    onset, settled = (np.where(shapes[-1], changepoint, ends) for ends in (onset, settled))
    interval = likely.argmax(axis=1) + 1, _last(likely) + 1
    return profile, Dates(changepoint, *interval, onset, settled, shape)


def _likely_cuts(
    path: Path,
    cells: Cells,
    counts: np.ndarray,
    ruler: np.ndarray,
    cut: np.ndarray,
    largest: np.ndarray,
) -> np.ndarray:
    """Where the `largest` rise along the `ruler` may lie, if not at its `cut`.

    That is in the central 95% of any move that may be large enough to hold it, unless the two
    periods there show a surely smaller step; and wherever too few uses tell a cut from that one.
    """
    from scipy.special import ndtri

    words, noise = np.arange(len(cut)), np.vecdot(ruler, ruler) / cells.dimensions[:, None]

    def may_hold(sizes: np.ndarray, variances: np.ndarray, best: np.ndarray) -> np.ndarray:
        doubt = np.sqrt(noise * (variances + variances[words, best, None]))
        return np.asarray(sizes + ndtri(1 - LEVEL / 2) * doubt >= largest)

    rises = np.vecdot(path.betas, ruler)
    large = may_hold(rises, np.diagonal(path.error, 0, 1, 2).clip(0), rises[:, 1:].argmax(1) + 1)
    under_way = (path.moves[:, 1:] > LEVEL / 2) & (path.moves[:, :-1] < 1 - LEVEL / 2)
    places = ratio(np.vecdot(cells.sums, ruler), cells.masses)
    errors = cells.noise[:, None] / np.maximum(cells.masses, 1e-9)
    likely = may_hold(np.diff(places, axis=1), errors[:, 1:] + errors[:, :-1], cut)
    likely &= (under_way & large[:, None]).any(axis=2)
    earlier = np.cumsum(counts, axis=1)[:, :-1]
    likely |= abs(earlier - earlier[words, cut, None]) < MIN_USES
    return np.asarray(likely & (earlier > 0) & (earlier < counts.sum(axis=1, keepdims=True)))


def _last(marks: np.ndarray) -> np.ndarray:
    """The place of each row's last mark."""
    return np.asarray(marks.shape[1] - 1 - marks[:, ::-1].argmax(axis=1))
