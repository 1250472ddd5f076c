"""How far each word moved at each step in time: the evidence that sets the prior of training."""

from typing import NamedTuple

import numpy as np
import pandas as pd

from fastdbe.support.arrays import ratio
from fastdbe.usage.contrasts import as_segments, lay_out
from fastdbe.usage.distance import LEVEL, relative
from fastdbe.usage.estimate import estimates, with_scores
from fastdbe.usage.evidence import Evidence
from fastdbe.usage.path import Cells, fit_path
from fastdbe.usage.sample import Batch
from fastdbe.usage.scope import Comparison
from fastdbe.usage.table import Table
from fastdbe.usage.usage import Usage, sample_size


class Steps(NamedTuple):
    """The paths of words, or of words in communities."""

    n_chains: int
    chains: np.ndarray  # those that moved, which the others describe
    pace: np.ndarray  # periods × chains: each step's length as a share of `distance`
    distance: np.ndarray  # between the two periods that lie furthest apart, if there was a change
    chance: np.ndarray  # that there was one

    @classmethod
    def of(cls, count: int, chains: np.ndarray, pace: np.ndarray, moved: pd.DataFrame) -> "Steps":
        score, chance = moved[["score", "chance"]].to_numpy().T
        return cls(count, chains, pace.T, ratio(score, chance), chance)

    def part(self, own: slice) -> "Steps":
        """Some of the chains that moved, numbered from 0."""
        n = len(self.chains[own])
        return Steps(n, np.arange(n), self.pace[:, own], self.distance[own], self.chance[own])


def _evidence(usage: Usage, comparison: Comparison, words: np.ndarray | None) -> Evidence:
    """That of the vocabulary, or the figures and paths of some `words` under their own prior."""
    if words is None:
        return usage.evidence(comparison)
    design = usage.design(comparison)
    found = usage.map_samples(
        design,
        words,
        lambda batch: estimates(design, usage.net(design, batch)),
        sample_size(design),
    )
    paces = [np.empty((0, len(design.span_of)), "f4"), *(own["pace"] for own in found if own)]
    return Evidence(with_scores(found, None), np.vstack(paces), None, None)


def word_steps(usage: Usage, comparison: Comparison, words: np.ndarray | None = None) -> Steps:
    """The paths behind the table of changes. Any but the `words` stand still."""
    evidence = _evidence(usage, comparison, words)
    moved = evidence.moved
    return Steps.of(len(usage.corpus.words), moved["word"].to_numpy(), evidence.pace, moved)


def community_steps(
    usage: Usage,
    comparison: Comparison,
    slots: np.ndarray,
    count: int,
    words: np.ndarray | None = None,
) -> tuple[Steps, np.ndarray]:
    """The paths of words that moved in a community otherwise than elsewhere, and by period the
    distance of each community's usage from the rest's.

    `slots` numbers the `count` pairs wanted, with -1 for the others: communities × words. Any
    but the `words` stand still and lie together.
    """
    design, evidence = usage.design(comparison), _evidence(usage, comparison, words)
    moved = evidence.moved
    chains = slots[moved["community"], moved["word"]]
    own = (chains >= 0) & (moved["p_apart"] < LEVEL).to_numpy()
    steps = Steps.of(count, chains[own], evidence.pace[own], moved[own])

    found, drift = evidence.figures, usage.drift(design)
    parting, gaps = np.zeros(count + 1, bool), np.zeros((len(design.span_of), count), np.float32)
    parting[slots[found["community"], found["word"]]] = found["p_apart"] < LEVEL

    def measure(batch: Batch) -> None:
        layout = lay_out(design, batch)
        drift.remove(design, batch, layout)
        communities = design.communities[batch.witnesses[layout.segments[:, 0]]]
        chains = slots[communities, batch.words[layout.words]]
        segments, owners, chains = (part[chains >= 0] for part in (*layout[1:3], chains))
        plain = np.empty((len(batch.weights), 0), np.float32)
        own, whole = (
            Table.of(design, batch, s, plain) for s in (segments, as_segments(batch.offsets))
        )
        # The table of differences between the community's means and those of the other uses.
        share = ratio(own.masses, whole.masses[owners])
        sums, masses = own.sums - share[..., None] * whole.sums[owners], own.masses * (1 - share)
        noise = (np.full(len(chains), value) for value in (drift.noise, drift.dimensions))
        path = fit_path(Cells(sums, masses.clip(0), own.open_cuts(), *noise), parting[chains])
        means = ratio(whole.sums.sum(axis=1), whole.masses.sum(axis=1, keepdims=True))
        # A gap that no test vouches for counts only beyond twice its noise.
        gaps[:, chains] = relative(
            path.squares(path.moves, 2).T, 2 * np.vecdot(means, means)[owners]
        )

    wanted = np.flatnonzero(slots.max(axis=0) >= 0)
    wanted = wanted if words is None else np.intersect1d(wanted, words)
    usage.map_samples(design, wanted, measure, sample_size(design))
    return steps, gaps
