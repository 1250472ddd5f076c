"""The prior over time: where a chain gets a new row, and how firmly its rows are linked.

With `smoothing="auto"`, ρ_t = φ ρ_(t-1) + √(1 − φ²) ε, and the evidence of change sets φ for each
word and step. A number instead gives all words a row in each period, and the paper's walk.
"""

import numpy as np

from fastdbe.corpus.counts import DENSE_CELLS, Counts
from fastdbe.engine.parameters import Chains, new_rows
from fastdbe.engine.stretches import Stretches
from fastdbe.support.arrays import ratio
from fastdbe.usage import Steps

#: Uses whose mean contexts lie this far apart, as three in four pairs of unrelated words do, share
#: nothing of their vectors.
UNRELATED = 0.85
#: The φ that stands for a fresh start, when it has to be shared among several steps.
AFRESH = 0.01
#: A chain that would lose less than this in all keeps a single row.
LEAST_DECAY = 1e-4
#: A chain gets about this many rows at most, and a row between two others needs this many uses.
MOST_ROWS, LEAST_USES = 12, 10
#: The precision of a bias's step in time is λ times this, and at most 1: frequency may jump.
BIAS_WALK = 0.01


def correlation(distance: np.ndarray, chance: np.ndarray | float = 1) -> np.ndarray:
    """What two vectors are expected to share, if by this chance their uses lie so far apart.

    It is the cosine of their mean contexts, 1 − distance², except that below about 0.6 it falls
    faster, to nothing at UNRELATED.
    """
    return np.maximum(1 - chance * np.maximum(distance**2, (distance / UNRELATED) ** 3), AFRESH)


def decays(steps: Steps) -> np.ndarray:
    """−log φ: periods × chains. Along a straight path, the φ multiply to its ends' correlation."""
    decay = np.zeros((len(steps.pace), steps.n_chains), np.float32)
    whole = -np.log(correlation(steps.distance, steps.chance), dtype=np.float32)
    decay[:, steps.chains] = steps.pace * whole
    return decay


def offset_scales(offsets: Chains, gaps: np.ndarray, counts: np.ndarray) -> np.ndarray:
    """ψ of each row of offsets, from the widest gap in the periods where it is used."""
    widest = np.zeros(len(offsets.rows))
    for rows, gap, count in zip(offsets.cells["row"], gaps, counts, strict=True):
        widest[rows] = np.maximum(widest[rows], gap * (count > 0))
    return correlation(widest)


def cut_chains(decay: np.ndarray, counts: np.ndarray, dim: int) -> Chains:
    """Zeroed chains with the rows of `gather_steps`, and their φ."""
    steps = gather_steps(decay, counts)
    chains = Chains.cut(steps > 0, dim)
    chains.persistence[chains.cells["row"][steps > 0]] = np.exp(-steps[steps > 0])
    return chains


def cut_stretches(steps: Steps, counts: Counts, dim: int) -> Stretches:
    """The same for words, of which only those that moved get a column, some at a time."""
    n, size = steps.n_chains, max(DENSE_CELLS // len(counts), 1)
    owners, begins, persistence = [np.arange(n)], [np.zeros(n, int)], [np.zeros(n, np.float32)]
    for own in (slice(first, first + size) for first in range(0, len(steps.chains), size)):
        gathered = gather_steps(decays(steps.part(own)), counts.columns(steps.chains[own]))
        periods, columns = np.nonzero(gathered)
        owners.append(steps.chains[own][columns])
        begins.append(periods)
        persistence.append(np.exp(-gathered[periods, columns]))
    order = np.argsort(np.concatenate(owners), kind="stable")
    return Stretches(
        new_rows(len(order), dim),
        np.concatenate(persistence)[order],
        np.concatenate(begins, dtype=np.int32)[order],
        counts,
    )


def gather_steps(decay: np.ndarray, counts: np.ndarray) -> np.ndarray:
    """Gather `decay` into the few steps at which a row begins. All are periods × chains.

    A row begins in a period with uses. One that would lie between two others with too few uses
    joins the side to which its step is smaller.
    """
    least = np.maximum(decay.sum(axis=0) / (2 * MOST_ROWS), LEAST_DECAY)
    chains = np.arange(decay.shape[1])
    steps = np.zeros(decay.shape, np.float32)
    pending, uses, begun = np.zeros(len(chains)), counts[0].copy(), np.zeros(len(chains), int)
    for t in range(1, len(decay)):
        pending += decay[t]
        pending[uses == 0] = 0
        due = (pending >= least) & (counts[t] > 0)
        thin = due & (begun > 0) & (uses < LEAST_USES)
        stays = thin & (steps[begun, chains] >= pending)
        steps[begun[stays], stays] += pending[stays]
        goes, new = thin & ~stays, due & ~stays
        pending[goes] += steps[begun[goes], goes]
        steps[begun[goes], goes] = 0
        steps[t, new], begun[new], uses[new], pending[due] = pending[new], t, 0, 0
        uses += counts[t]
    return steps


def ages(chains: Chains) -> np.ndarray:
    """For each row, −log of its correlation with its chain's first."""
    decay = -np.log(np.maximum(chains.persistence, 1e-30), dtype=np.float64)
    decay[chains.firsts] = 0
    return _running(decay, chains)


def retention(chains: Chains, uses: np.ndarray) -> np.ndarray:
    """How much of a vector that was fitted to all of a chain's `uses` belongs in each row.

    It is the geometric mean, over those uses, of the variance that their row shares with this one:
    the square of their correlation.
    """
    age, owners = ages(chains), chains.owners
    share = ratio(uses, np.bincount(owners, uses)[owners])
    earlier, aged = _running(share, chains), _running(share * age, chains)
    mean_age = np.bincount(owners, share * age)[owners]
    return np.exp(-2 * np.maximum(age * (2 * earlier - 1) + mean_age - 2 * aged, 0))


def _running(values: np.ndarray, chains: Chains) -> np.ndarray:
    """Sums along each chain, up to and with each row."""
    so_far = np.cumsum(values)
    return np.asarray(so_far - (so_far - values)[chains.firsts][chains.owners])


def measured_links(chains: Chains, precision: float, bias_shrink: float = 0) -> np.ndarray:
    """The kernel's links for ρ_t = φ ρ_(t-1) + √(1 − φ²) ε, where ε has this `precision`."""
    before = chains.persistence.astype(np.float64)
    after = np.append(before[1:], 0)
    links = np.zeros((len(before), 2, 2), np.float32)
    links[:, 0, 0] = precision * before / np.maximum(1 - before**2, 1e-9)
    links[:, 1, 0] = precision * (1 / (1 + before) + 1 / (1 + after) - 1)
    links[:, 0, 1], links[:, 1, 1] = before, bias_shrink
    return links


def walk_links(
    chains: Chains, walk: float, every: float, first: float = 0, bias_shrink: float = 0
) -> np.ndarray:
    """The links of equation 11: the precisions of each step, of `every` row and of the `first`."""
    links = np.empty((len(chains.rows), 2, 2), np.float32)
    links[:] = (walk, min(BIAS_WALK * walk, 1)), (every, bias_shrink)
    links[chains.firsts, 0] = 0
    links[chains.firsts, 1, 0] += first
    return links
