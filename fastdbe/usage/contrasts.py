"""What each use is compared with: its own witness and its own stratum."""

from typing import NamedTuple

import numpy as np

from fastdbe.usage import _loops
from fastdbe.usage.batches import MIN_USES, Batch
from fastdbe.usage.design import Design
from fastdbe.usage.statistic import MIN_BUCKETS


class Layout(NamedTuple):
    """A batch in runs: the uses of one word, or of one word in one community."""

    edges: np.ndarray  # of the runs
    segments: np.ndarray  # the start and end of each run with enough uses for a test
    spans: np.ndarray  # of each use
    groups: np.ndarray | None  # of each use, if there are controls: its run's merged strata
    contrasts: np.ndarray  # uses × cuts: being after it, less what witness and stratum predict


def lay_out(design: Design, batch: Batch) -> Layout:
    """Divide a batch into runs, and contrast each use with the others of its run."""
    edges = batch.offsets
    if design.communities is not None:
        edges = np.union1d(edges, np.flatnonzero(np.diff(design.communities[batch.clusters])) + 1)
    segments = np.column_stack([edges[:-1], edges[1:]])[np.diff(edges) >= MIN_USES]
    spans, groups = design.span_of.take(batch.periods), None
    contrasts = _loops.contrast_steps(
        batch.weights, batch.clusters, spans, segments, design.exposure
    )
    if design.controls and len(spans):
        from scipy.sparse import csr_array

        groups = _merge(_runs(edges), batch.strata)
        members = csr_array((batch.weights, (groups, np.arange(len(groups)))))
        contrasts -= (members @ contrasts / members.sum(axis=1)[:, None])[groups]
    return Layout(edges, segments, spans, groups, contrasts)


def _runs(edges: np.ndarray) -> np.ndarray:
    """The run of each use."""
    return np.repeat(np.arange(len(edges) - 1), np.diff(edges))


def _merge(runs: np.ndarray, strata: np.ndarray) -> np.ndarray:
    """Number each run's strata, joining neighbours that have few of its uses.

    >>> _merge(np.repeat([0, 1], [9, 2]), np.array([0, 0, 0, 0, 0, 0, 3, 1, 2, 1, 2]))
    array([0, 0, 0, 0, 0, 0, 1, 1, 1, 2, 2])
    """
    width = int(strata.max()) + 1
    keys, cells, sizes = np.unique(runs * width + strata, return_inverse=True, return_counts=True)
    large = sizes >= MIN_BUCKETS
    opens = large | np.roll(large, 1) | (np.diff(keys // width, prepend=-1) != 0)
    before = np.cumsum(sizes) - sizes
    before -= np.maximum.accumulate(np.where(opens, before, 0))
    opens |= np.diff(before // MIN_BUCKETS, prepend=0) != 0
    return (np.cumsum(opens) - 1)[cells]


def remove_strata(design: Design, batch: Batch, layout: Layout) -> None:
    """Take the strata's effects out of the contexts, in place. Each run keeps its mean.

    The effects come from a regression on strata and spans, with a ridge of one use on the strata.
    """
    if (groups := layout.groups) is None:
        return
    from scipy.sparse import csr_array

    runs, weights = _runs(layout.edges), batch.weights
    n_groups, n_runs, n_spans = groups.max() + 1, runs[-1] + 1, len(design.span_starts)
    sums, masses = _loops.sum_groups(batch.contexts, weights, groups, n_groups)
    cells = runs * n_spans + layout.spans
    span_sums, span_masses = _loops.sum_groups(batch.contexts, weights, cells, n_runs * n_spans)
    shared = csr_array((weights, (groups, cells)), shape=(n_groups, n_runs * n_spans))
    shares = shared.multiply(1 / (masses[:, None] + 1)).tocsr()

    # With the strata eliminated, each run has one small system for the effects of its spans.
    products = (shared.T @ shares).tocoo()
    system = np.eye(n_spans) * (span_masses + 1e-6).reshape(n_runs, n_spans, 1)
    system[products.row // n_spans, products.row % n_spans, products.col % n_spans] -= products.data
    target = (span_sums - shares.T @ sums).reshape(n_runs, n_spans, -1)
    steps = (np.linalg.inv(system) @ target).reshape(span_sums.shape).astype(np.float32)
    effects = (sums - shared @ steps) / (masses[:, None] + 1)

    owners = np.empty(n_groups, np.int64)
    owners[groups] = runs
    total, mass = _loops.sum_groups(effects, masses, owners, n_runs)
    _loops.subtract_rows(batch.contexts, effects - (total / mass[:, None])[owners], groups)
