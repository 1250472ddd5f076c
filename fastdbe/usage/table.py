"""The table that paths and trajectories are read from: a word's contexts, summed by period."""

from typing import NamedTuple

import numpy as np

from fastdbe.support.arrays import ratio
from fastdbe.usage.controls import WITHIN_SHARE
from fastdbe.usage.design import Design
from fastdbe.usage.native import loops
from fastdbe.usage.sample import Batch


class Table(NamedTuple):
    """For each segment, sums over its uses with weights w, contexts x and contrasts c."""

    sums: np.ndarray  # cells × WIDTH: of w x
    masses: np.ndarray  # cells: of w
    scores: np.ndarray  # cuts × WIDTH: of w c x
    loadings: np.ndarray  # cells × cuts: of w c
    seen: np.ndarray  # cells: a bit for each bucket that has a use there

    @classmethod
    def of(
        cls, design: Design, batch: Batch, segments: np.ndarray, contrasts: np.ndarray
    ) -> "Table":
        """The table by period, with only as much as `adjusted` needs."""
        contrasts = contrasts if design.adjusted else np.empty((len(contrasts), 0), np.float32)
        uses = batch.contexts, batch.weights, contrasts, batch.buckets, batch.periods
        return cls(*loops.tabulate(*uses, len(design.span_of), segments))

    def adjusted(self, design: Design) -> np.ndarray:
        """The sums, net of who writes and of the controls.

        Each span's means are moved together, so that the test's score for a step is 0 at each cut
        once they are taken off the contexts. A ridge of a use in each span leaves the plain means
        where the contrasts say next to nothing.
        """
        if not self.scores.size:
            return self.sums
        masses = self.masses.astype(float)
        steps = design.cuts - ratio(masses @ design.cuts, masses.sum(axis=1)[:, None])[:, None]
        ridge = WITHIN_SHARE**2 * masses + 1 / np.bincount(design.span_of)[design.span_of]
        system = (self.loadings + ridge[..., None] * steps).mT @ steps
        misfit = self.scores - ratio(self.loadings, self.masses[..., None]).mT @ self.sums
        moves = (masses[..., None] * steps) @ np.linalg.inv(system)
        return np.asarray(self.sums + moves.astype(np.float32) @ misfit)

    def open_cuts(self) -> np.ndarray:
        """Whether enough witnesses lie before each period after the first, and from it on."""
        before, after = (
            np.bitwise_or.accumulate(s, axis=1) for s in (self.seen, self.seen[:, ::-1])
        )
        fewest = np.minimum(np.bitwise_count(before[:, :-1]), np.bitwise_count(after[:, -2::-1]))
        return np.asarray(2 * fewest >= loops.MIN_WITNESSES)
