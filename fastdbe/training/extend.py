"""Carries a model's chains on into later periods: which rows are new, and where they start."""

from dataclasses import replace

import numpy as np

from fastdbe.corpus import Corpus
from fastdbe.embeddings.embeddings import Embeddings
from fastdbe.embeddings.logits import context_sums
from fastdbe.engine.parameters import Chains, copy_rows
from fastdbe.support.arrays import rotation, unit
from fastdbe.training import evidence, prior, start
from fastdbe.training.fit import Fixed
from fastdbe.training.offsets import add_communities
from fastdbe.usage import USES, Batch

#: A vector is replaced by a better one when its word has this many times the uses that it rests
#: on, if this much of the word's static vector belongs in it.
OUTGROWN, STEADY = 3, 0.8
#: With this many uses a vector counts in full towards aligning two spaces.
WELL_MEASURED = 80
#: Without the earlier text, a word has changed if it fits its new uses this many standard
#: deviations worse than its peers in frequency do, and at most half as well.
MISFIT, PEERS, FEWEST_PEERS = 3, 200, 10


def extend(model: Embeddings, past: Embeddings, recent: Corpus) -> Fixed:
    """Give `model`, which is static so far, the parameters of `past` and rows for `recent`."""
    dim, old, before = model.settings.dim, len(past.words), past.parameters
    counts, periods = model.counts, len(past.periods)
    context = copy_rows(before.context, dim, len(model.words))
    context[old:] = _translated(model.static.context, before.context, past)[old:]
    context[old:, dim:] = 0
    general = _translated(model.static.target.rows, before.target.at(-1, dim), past)
    general[:, dim] = model.static.target.rows[:, dim]

    due = None if past.corpus is None else _due(counts, periods, old)
    if model.walk is not None:
        decay = None
    elif past.corpus is None:
        decay = _misfits(model, past, recent)
    else:
        decay = prior.decays(evidence.test_words(model, due))
    target, kept, frozen = _extended(before.target, decay, counts, dim)
    owners = target.owners
    target.rows[owners >= old] = general[owners[owners >= old]]
    if decay is not None:
        kept[owners >= old] = prior.retention(target, target.totals(counts))[owners >= old]
    start.forget(target, kept, start.log_odds(counts.sum(axis=0), model.noise, model.settings), dim)
    if model.settings.bias:
        shifts = start.frequency_shifts(counts, counts.sum(axis=1, keepdims=True))
        _carry_shifts(target, before.target, shifts, counts)
    if decay is not None and past.corpus is not None:
        target, kept, frozen = _improved(target, kept, frozen, general, model, past)

    model.parameters = replace(before.with_own_weights(), context=context, target=target)
    fixed = Fixed(old, frozen, kept=kept, features=True)
    if past.membership is None:
        model.parameters.offsets = Chains.cut(np.zeros((len(counts), 0), bool), dim)
        return fixed

    assert model.corpus is not None
    membership = model.membership = add_communities(past.membership, model.corpus, periods, dim)
    counts, gaps = membership.slot_counts(len(counts)), None
    if model.walk is None:
        steps, gaps = evidence.test_communities(model, membership, due)
        decay = prior.decays(steps)
        # A known word's new offset must not reach back into the past.
        late = np.flatnonzero(membership.pairs[:, 1] < old)
        decay[periods, late[late >= len(past.membership.pairs)]] -= np.log(prior.AFRESH)
    known = int((membership.pairs[:, 1] < old).sum())
    offsets, kept, fixed.offsets = _extended(
        _padded(before.offsets, known, dim), decay, counts, dim
    )
    offsets.rows *= kept[:, None].astype(np.float32)
    if gaps is not None:
        offsets.scale[~fixed.offsets] = prior.offset_scales(offsets, gaps, counts)[~fixed.offsets]
        if model.settings.bias:
            shifts = start.community_shifts(model, membership, counts)
            _carry_shifts(offsets, _padded(before.offsets, known, dim), shifts, counts)
    model.parameters.offsets = offsets
    return fixed


def _due(counts: np.ndarray, periods: int, old: int) -> np.ndarray | None:
    """The words to test, after so many `periods` and `old` words; None if it may as well be all.

    A known word is due whenever its uses pass a multiple of the fewest that a new row needs. So a
    small update tests few words, and yet none is put off for long by a series of them.
    """
    totals = counts.sum(axis=0)
    due = totals // prior.LEAST_USES > counts[:periods].sum(axis=0) // prior.LEAST_USES
    due[old:] = True
    costs = np.minimum(totals, USES)
    return None if 2 * costs[due].sum() >= costs.sum() else np.flatnonzero(due)


def _translated(static: np.ndarray, fitted: np.ndarray, past: Embeddings) -> np.ndarray:
    """Static rows, turned and scaled onto the `fitted` ones of the known words (Procrustes)."""
    dim = past.settings.dim
    weights = np.minimum(past.counts.sum(axis=0) / WELL_MEASURED, 1).astype(np.float32)[:, None]
    source, goal = weights * static[: len(fitted), :dim], weights * fitted[:, :dim]
    # The two spaces began as one, so what the words leave open stays as it is.
    turn = rotation(source, goal, inertia=1)
    result = static.copy()
    result[:, :dim] = static[:, :dim] @ turn * (np.linalg.norm(goal) / np.linalg.norm(source))
    return result


def _padded(chains: Chains, count: int, dim: int) -> Chains:
    """The same chains, and then chains of zeros up to `count`."""
    breaks = np.pad(chains.breaks, ((0, 0), (0, count - len(chains.firsts))))
    padded, rows = Chains.cut(breaks, dim), len(chains.rows)
    padded.rows[:rows], padded.cells[:, : len(chains.firsts)] = chains.rows, chains.cells
    padded.persistence[:rows], padded.scale[:rows] = chains.persistence, chains.scale
    return padded


def _extended(
    old: Chains, decay: np.ndarray | None, counts: np.ndarray, dim: int
) -> tuple[Chains, np.ndarray, np.ndarray]:
    """The `old` chains with more periods, and new chains after them; without `decay`, a row each.

    A new row of an old chain is a copy of that chain's last. Also returns how much of it each row
    should keep, and which rows are the old ones.
    """
    periods, known = old.cells.shape
    if decay is None:
        steps = np.ones(counts.shape, np.float32)
    else:
        # A change that only the new text revealed is made up for in the first new period.
        since = (old.cells["row"] == old.cells["row"][-1]) & ~old.breaks
        decay[periods, :known] += (decay[:periods, :known] * since).sum(axis=0)
        decay[:periods, :known] = 0
        steps = prior.gather_steps(decay, np.vstack([counts[:1] + 1, counts[1:]]))
    steps[:periods, :known] = old.breaks
    chains = Chains.cut(steps > 0, dim)
    rows = chains.cells["row"]
    if decay is not None:
        chains.persistence[rows[1:][steps[1:] > 0]] = np.exp(-steps[1:][steps[1:] > 0])
    frozen, source = np.zeros(len(chains.rows), bool), np.full(len(chains.rows), -1)
    source[rows[periods:, :known]] = old.cells["row"][-1]
    source[rows[:periods, :known]], frozen[rows[:periods, :known]] = old.cells["row"], True
    chains.rows[source >= 0] = old.rows[source[source >= 0]]
    chains.persistence[frozen] = old.persistence[source[frozen]]
    chains.scale[source >= 0] = old.scale[source[source >= 0]]
    chains.cells["shift"][:periods, :known] = old.cells["shift"]
    kept = np.ones(len(frozen))
    if decay is not None:
        age = prior.ages(chains)
        kept = np.exp(np.minimum(age[rows[periods - 1]][chains.owners] - age, 0))
    return chains, kept, frozen


def _carry_shifts(chains: Chains, old: Chains, shifts: np.ndarray, counts: np.ndarray) -> None:
    """Enter new `shifts` outside the `old` cells, at the level of each chain's last old row."""
    periods, known = old.cells.shape
    weights = (counts[:periods, :known] + 0.01) * (old.cells["row"] == old.cells["row"][-1])
    level = np.average(old.cells["shift"] - shifts[:periods, :known], axis=0, weights=weights)
    shifts[:, :known] += level
    shifts[:periods, :known] = old.cells["shift"]
    chains.cells["shift"] = shifts


def _improved(
    target: Chains,
    kept: np.ndarray,
    frozen: np.ndarray,
    general: np.ndarray,
    model: Embeddings,
    past: Embeddings,
) -> tuple[Chains, np.ndarray, np.ndarray]:
    """Give the `general` vector to steady words that have outgrown the one they had."""
    periods, old, dim, counts = len(past.periods), len(past.words), past.settings.dim, model.counts
    support = past.counts.sum(axis=0) if past.support is None else past.support
    model.support = counts.sum(axis=0)
    retained = prior.retention(target, target.totals(counts))[target.cells["row"][periods, :old]]
    renewed = (model.support[:old] >= OUTGROWN * support) & (retained >= STEADY)
    model.support[:old][~renewed], words = support[~renewed], np.flatnonzero(renewed)
    breaks = target.breaks
    breaks[periods, words] = True
    better = Chains.cut(breaks, dim)
    source = np.empty(len(better.rows), int)
    source[better.cells["row"]] = target.cells["row"]
    better.rows[:], better.persistence = target.rows[source], target.persistence[source]
    better.cells["shift"] = target.cells["shift"]
    rows = better.cells["row"][periods:, words]
    better.rows[rows, :dim], better.persistence[rows[0]] = general[words, :dim], 1
    better.rows[rows, dim] = general[words, dim] - np.average(
        target.cells["shift"][:, words], axis=0, weights=counts[:, words] + 0.01
    )
    kept, frozen = kept[source], frozen[source]
    kept[rows[0]], frozen[rows[0]] = 1, True
    return better, kept, frozen


def _misfits(model: Embeddings, past: Embeddings, recent: Corpus) -> np.ndarray:
    """Decays from the new text alone: its own steps, and one into it for each word whose last
    vector fits its new uses far worse than those of its peers in frequency fit theirs."""
    decay, old = prior.decays(evidence.test_words(model)), len(past.words)
    uses = np.minimum(recent.counts.sum(axis=0)[:old], past.counts.sum(axis=0))
    words = np.argsort(-uses, kind="stable")[: np.count_nonzero(uses >= prior.LEAST_USES)]
    if len(words) < FEWEST_PEERS:
        return decay
    fit = _fit_of_last_vectors(model, past, words)
    for peers in np.array_split(np.arange(len(words)), -(-len(words) // PEERS)):
        typical = max(np.median(fit[peers]), 1e-3)
        deviation = 1.4826 * np.median(np.abs(fit[peers] - typical))
        odd = peers[fit[peers] < min(typical - MISFIT * deviation, typical / 2)]
        distance = np.sqrt(1 - np.maximum(fit[odd], 0) / typical)
        decay[len(past.periods), words[odd]] -= np.log(prior.correlation(distance))
    return decay


def _fit_of_last_vectors(model: Embeddings, past: Embeddings, words: np.ndarray) -> np.ndarray:
    """The cosine between each word's last vector and its new mean context, both whitened."""
    dim, before = past.settings.dim, past.parameters
    frozen = replace(before, context=copy_rows(before.context, dim, len(model.words)))
    means = np.zeros((len(model.words), dim))
    with model.analysing("update") as usage:

        def average(batch: Batch) -> None:
            places = usage.corpus.starts[batch.documents] + batch.places
            sums = context_sums(frozen, usage.corpus, batch.documents, places, past.settings.window)
            totals = np.add.reduceat(sums, batch.offsets[:-1])
            means[batch.words] = totals / np.diff(batch.offsets)[:, None]

        usage.map_samples(usage.design(), words, average, 2 * PEERS)
    means, vectors = means[words], past.vectors(past.periods[-1])[words]
    means, vectors = means - means.mean(axis=0), vectors - vectors.mean(axis=0)
    variances, axes = np.linalg.eigh(means.T @ means)
    spread = np.sqrt(np.maximum(variances, 0) + variances.mean())
    return np.asarray(np.vecdot(unit(means @ axes / spread), unit(vectors @ axes * spread)))
