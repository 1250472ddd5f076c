"""What each use is compared with: its own witness and its own stratum.

A profile f gives each period a place between the two ends of a move: 0 and 1 for a plain step.
The contrast of use i is f at its date, less what is expected of it:

1. By default, that is the mean of f over the word's uses.
2. In a panel, it is λ E + (1 − λ) f̄, where f̄ is the mean over the author's n uses, and E follows
   from when that author writes at all. λ = min(0.8^(n − 2), 1), so an author who often uses the
   word is compared with themselves alone, and one who rarely does with everybody.
3. With controls, the contrasts are then centred within each stratum.
"""

from typing import NamedTuple

import numpy as np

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
    contrasts = contrast(design, batch, segments, strata, design.cuts[None])
    return Layout(edges, segments, words, strata, contrasts)


def as_segments(edges: np.ndarray) -> np.ndarray:
    """The start and end of each run between two `edges`."""
    return np.column_stack([edges[:-1], edges[1:]])


def contrast(
    design: Design,
    batch: Batch,
    segments: np.ndarray,
    strata: np.ndarray | None,
    profiles: np.ndarray,
) -> np.ndarray:
    """Uses × k, for `profiles` of (1 or segments) × periods × k."""
    uses = batch.weights, batch.witnesses, batch.periods, segments
    contrasts = loops.contrast(*uses, profiles, design.span_of, design.exposure)
    return contrasts if strata is None else centred(contrasts, batch.weights, strata)


def centred(values: np.ndarray, weights: np.ndarray, groups: np.ndarray) -> np.ndarray:
    """Rows less the weighted mean of their group, in place."""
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
