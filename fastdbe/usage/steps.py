"""How far each word moved at each step in time: the evidence that sets the prior of training."""

from typing import NamedTuple

import numpy as np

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

    pace: np.ndarray  # periods × chains: each step's length as a share of `distance`
    distance: np.ndarray  # between the two periods that lie furthest apart, if there was a change
    chance: np.ndarray  # that there was one; 0 unless the p-value is under LEVEL

    @classmethod
    def still(cls, periods: int, chains: int) -> "Steps":
        return cls(np.zeros((periods, chains), np.float32), np.zeros(chains), np.zeros(chains))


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
    steps, moved = Steps.still(evidence.pace.shape[1], len(usage.corpus.words)), evidence.moved
    steps.pace[:, moved["word"]], steps.chance[moved["word"]] = evidence.pace.T, moved["chance"]
    steps.distance[moved["word"]] = ratio(moved["score"].to_numpy(), moved["chance"].to_numpy())
    return steps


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
    steps, moved = Steps.still(len(design.span_of), count), evidence.moved
    chains = slots[moved["community"], moved["word"]]
    own = (chains >= 0) & (moved["p_apart"] < LEVEL).to_numpy()
    score, chance = moved.loc[own, ["score", "chance"]].to_numpy().T
    steps.pace[:, chains[own]], steps.chance[chains[own]] = evidence.pace[own].T, chance
    steps.distance[chains[own]] = ratio(score, chance)

    found, drift = evidence.figures, usage.drift(design)
    parting, gaps = np.zeros(count + 1, bool), np.zeros_like(steps.pace)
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
