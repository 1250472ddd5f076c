"""How far each word moved at each step in time: the evidence that sets the prior of training."""

from typing import NamedTuple

import numpy as np

from fastdbe.support.arrays import ratio
from fastdbe.usage._loops import sum_segments
from fastdbe.usage.batches import MIN_USES, Batch
from fastdbe.usage.design import Design
from fastdbe.usage.paths import Cells, Paths, fit_paths
from fastdbe.usage.statistic import LEVEL
from fastdbe.usage.usage import MAX_GROWTH, Usage

#: The path of a community's word is fitted to this many uses.
PATH_USES = 1_500


class Steps(NamedTuple):
    """Distances between mean contexts, for words or for words in communities.

    They are relative to the contexts' own lengths: 1 is a right angle, as between unrelated words.
    """

    lengths: np.ndarray  # periods × chains: of the step into each period
    diameters: np.ndarray  # between the two periods that lie furthest apart
    chance: np.ndarray  # that there was any change; 0 unless the p-value is under LEVEL

    @classmethod
    def still(cls, periods: int, chance: np.ndarray) -> "Steps":
        return cls(np.zeros((periods, len(chance)), np.float32), np.zeros(len(chance)), chance)

    def fill(
        self,
        chains: np.ndarray,
        cells: Cells,
        design: Design,
        levels: np.ndarray | None = None,
    ) -> Paths:
        """Fit the paths of some chains, and enter their steps.

        For paths of differences, `levels` has the squared lengths of what is compared.
        """
        paths = fit_paths(cells, design.stretches, self.chance[chains] > 0)
        span, middle = paths.extremes()
        scale = _scale(span, middle if levels is None else levels)
        self.lengths[:, chains] = np.sqrt(ratio(paths.steps.T, scale))
        self.diameters[chains] = np.sqrt(ratio(span, scale))
        return paths


def _scale(squared_distance: np.ndarray, squared_middle: np.ndarray) -> np.ndarray:
    """|a|² + |b|², from |a − b|² and |(a + b) / 2|². |a − b|² over it is about 1 − cos(a, b)."""
    return 2 * squared_middle + squared_distance / 2


def word_steps(usage: Usage) -> Steps:
    """Test all words, keep that as `usage.evidence`, and follow those that may have changed."""
    design = usage.design
    steps = Steps.still(design.n_periods, np.zeros(len(usage.corpus.words)))

    def follow(batch: Batch, tests: dict[str, np.ndarray]) -> None:
        words = tests["word"][tests["p_value"] < LEVEL]
        if len(words):
            steps.chance[words] = 1
            cells = _cells(batch, batch.offsets, design, np.isin(batch.words, words))
            steps.fill(words, cells, design)

    found, usage.sides = usage.survey(design, follow)
    usage.evidence = found
    steps.chance[found["word"]] *= found["chance"]
    return steps


def community_steps(
    usage: Usage, column: str, slots: np.ndarray, count: int
) -> tuple[Steps, np.ndarray]:
    """The steps of communities' usage against the rest's, and the gaps between them by period.

    `slots` numbers the `count` pairs wanted, with -1 for the others: the column's values × words.
    """
    design, found = usage.community_design(column), usage.community_evidence(column)
    members = design.communities
    assert members is not None
    steps = Steps.still(design.n_periods, np.zeros(count))
    tested = slots[found["community"], found["word"]]
    moved = (tested >= 0) & (found["p_interaction"] < LEVEL)
    steps.chance[tested[moved]] = found["chance_apart"][moved]
    gaps = np.zeros_like(steps.lengths)

    def measure(batch: Batch) -> None:
        community = members[batch.clusters]
        edges = np.union1d(batch.offsets, np.flatnonzero(np.diff(community)) + 1)
        word = np.searchsorted(batch.offsets, edges[:-1], side="right") - 1
        chains = slots[community[edges[:-1]], batch.words[word]]
        kept = (chains >= 0) & (np.diff(edges) >= MIN_USES)
        if kept.any():
            whole = _cells(batch, batch.offsets, design)
            own = _cells(batch, edges, design, kept)
            means = ratio(whole.sums.sum(axis=1), whole.masses.sum(axis=1, keepdims=True))
            chains, word = chains[kept], word[kept]
            levels = np.vecdot(means, means)[word]
            paths = steps.fill(chains, _against_the_rest(own, whole, word), design, levels)
            apart = paths.squares(paths.profiles).T
            gaps[:, chains] = np.sqrt(ratio(apart, _scale(apart, levels)))

    limit = PATH_USES * min(len(slots), MAX_GROWTH)
    usage.map_batches(design, slots.max(axis=0) >= 0, limit, measure)
    # Where only the rest moved, the gap grows but the community takes no step.
    steps.chance[tested[(tested >= 0) & (found["chance"] < 0.5)]] = 0
    return steps, gaps


def _cells(
    batch: Batch, edges: np.ndarray, design: Design, kept: np.ndarray | None = None
) -> Cells:
    """Sum the uses between each two `edges`, or only the `kept` runs of them, by period."""
    runs = np.column_stack([edges[:-1], edges[1:]])
    runs = runs if kept is None else runs[kept]
    uses = batch.contexts, batch.weights
    sums, masses, squares = sum_segments(*uses, runs, batch.periods, design.n_periods)
    mass = masses.sum(axis=1)
    means = sums.sum(axis=1) / mass[:, None]
    noise = np.maximum(squares - mass * np.vecdot(means, means), 1e-9) / np.maximum(mass - 1, 1)
    ends = np.cumsum(runs[:, 1] - runs[:, 0])
    some = np.arange(0, ends[-1], 1 + ends[-1] // 2000)
    owners = np.searchsorted(ends, some, side="right")
    residuals = batch.contexts[some + (runs[:, 1] - ends)[owners]] - means[owners]
    covariance = (residuals.T @ residuals).astype(np.float64)
    freedom = max(np.trace(covariance) ** 2 / (np.square(covariance).sum() or 1), 1)
    return Cells(sums, masses, noise, freedom)


def _against_the_rest(own: Cells, whole: Cells, words: np.ndarray) -> Cells:
    """Cells whose means are those of `own`, less those of the same words' other uses."""
    everybody = whole.masses[words]
    share = ratio(own.masses, everybody)
    sums = own.sums - share[..., None].astype(np.float32) * whole.sums[words]
    return own._replace(sums=sums, masses=np.maximum(own.masses * (1 - share), 0))
