"""What each use is compared with: its own witness and its own stratum.

At each cut between spans, t is 1 for a use after it and 0 before. The use's contrast is t less what
is expected of it:

1. By default, that is the mean of t over the word's uses.
2. In a panel, the author's n uses are set against each other, and against the chance p, from when
   that author writes at all, that one lies after the cut. With q = 1 − p, the contrast is
       t − t̄ + q ([all n lie after] − pⁿ) − p ([all lie before] − qⁿ)
   So an author who uses the word on both sides is compared with themselves, and one who takes it up
   or drops it with everybody. One who writes on one side only adds nothing.
3. With controls, the contrasts are then centred within each stratum.
"""

from typing import NamedTuple

import numpy as np

from fastdbe.support.arrays import ratio
from fastdbe.usage.design import Design
from fastdbe.usage.native import loops
from fastdbe.usage.sample import MIN_USES, Batch


class Layout(NamedTuple):
    """A batch in runs: the uses of one word, or of one word in one community."""

    edges: np.ndarray  # of the runs
    segments: np.ndarray  # the start and end of each run with enough uses
    words: np.ndarray  # each segment's place in the batch's words
    strata: np.ndarray | None  # of each use, if there are controls: its run's merged strata
    contrasts: np.ndarray  # uses × cuts


def lay_out(design: Design, batch: Batch, fewest: int = MIN_USES) -> Layout:
    """Divide a batch into runs, and contrast each use with the others of its run at each cut."""
    edges, strata = batch.offsets, None
    if design.community_names:
        edges = np.union1d(edges, np.flatnonzero(np.diff(design.communities[batch.witnesses])) + 1)
    segments = as_segments(edges)[np.diff(edges) >= fewest]
    if design.controls and len(batch.strata):
        strata = _merge(run_of(edges), batch.strata)
    words = np.searchsorted(batch.offsets, segments[:, 0], side="right") - 1
    uses = batch.weights, batch.witnesses, design.span_of.take(batch.periods)
    contrasts = centred(loops.contrast(*uses, segments, design.exposure), batch.weights, strata)
    return Layout(edges, segments, words, strata, contrasts)


def as_segments(edges: np.ndarray) -> np.ndarray:
    """The start and end of each run between two `edges`."""
    return np.column_stack([edges[:-1], edges[1:]])


def along(
    design: Design, batch: Batch, layout: Layout, profiles: np.ndarray, masses: np.ndarray
) -> Layout:
    """The layout with the one contrast of each segment's profile over the periods.

    The profile's means by span, under the segment's `masses`, are a sum of steps, whose contrasts
    add up. Within a span, a use is set against that mean.
    """
    sums = (
        np.add.reduceat(part, design.span_starts, axis=1) for part in (masses * profiles, masses)
    )
    levels = ratio(*sums).astype(np.float32)
    within = profiles - levels[:, design.span_of]
    uses = layout.contrasts, batch.periods, layout.segments
    contrasts = loops.mix_contrasts(*uses, np.diff(levels, axis=1), np.ascontiguousarray(within))
    return layout._replace(contrasts=centred(contrasts, batch.weights, layout.strata))


def centred(values: np.ndarray, weights: np.ndarray, groups: np.ndarray | None) -> np.ndarray:
    """Rows less the weighted mean of their group, if there are groups, in place."""
    if groups is None:
        return values
    from scipy.sparse import csc_array

    members = csc_array((weights, groups, np.arange(len(groups) + 1)))
    means = members @ values / np.maximum(members.sum(axis=1), 1e-30)[:, None]
    values -= means.astype(np.float32).take(groups, axis=0)
    return values


def run_of(edges: np.ndarray) -> np.ndarray:
    """The run of each use."""
    return np.repeat(np.arange(len(edges) - 1), np.diff(edges))


def _merge(runs: np.ndarray, strata: np.ndarray) -> np.ndarray:
    """Number each run's strata, joining neighbours that have few of its uses.

    >>> _merge(np.repeat([0, 1], [9, 2]), np.array([0, 0, 0, 0, 0, 0, 3, 1, 2, 1, 2]))
    array([0, 0, 0, 0, 0, 0, 1, 1, 1, 2, 2])
    """
    width = int(strata.max()) + 1
    keys, cells, sizes = np.unique(runs * width + strata, return_inverse=True, return_counts=True)
    large = sizes >= loops.MIN_WITNESSES
    opens = large | np.roll(large, 1) | (np.diff(keys // width, prepend=-1) != 0)
    before = np.cumsum(sizes) - sizes
    before -= np.maximum.accumulate(np.where(opens, before, 0))
    opens |= np.diff(before // loops.MIN_WITNESSES, prepend=0) != 0
    return (np.cumsum(opens) - 1)[cells]
