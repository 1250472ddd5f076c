"""What sets each of many groups apart from the rest, at the cost of one pass for them all.

The pass reads a few uses of each frequent word in each group, and picks candidates. Only those get
the test of `differences`. Their q-values count every word that was passed over as tested and not
found, so choosing them by the data makes no false finding.
"""

from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np
import pandas as pd

from fastdbe.support.arrays import aligned, cross_table, ratio
from fastdbe.usage.agreement import q_values
from fastdbe.usage.concordance import Term
from fastdbe.usage.contrasts import lay_out, run_of
from fastdbe.usage.design import Design
from fastdbe.usage.estimate import estimates
from fastdbe.usage.native import loops
from fastdbe.usage.pools import map_pools
from fastdbe.usage.sample import MIN_USES, USES, Batch
from fastdbe.usage.sides import SHOWN
from fastdbe.usage.usage import Usage

#: The pass reads so many of the most frequent words: so many uses of each, and more for each group.
WORDS, USES_IN_ALL, USES_BY_GROUP = 6_000, 100, 25
_COLUMNS = ["word", "group", "witnesses", "weight", "promise"]


class Survey(NamedTuple):
    """`pairs` has a row for each `word` and `group` with a few `witnesses`. Its `weight` is what a
    use counts on average, and its `promise` how far it surely lies from the rest, or else missing.

    `offsets` are what all of a group's words share: groups × WIDTH.
    """

    pairs: pd.DataFrame
    offsets: np.ndarray


def survey(usage: Usage, members: np.ndarray, n: int, allowed: np.ndarray) -> Survey:
    """Read some `allowed` words in `n` groups. `members` has each document's, or -1."""
    design, counts = usage.design(), usage.concordance.counts * allowed
    words = np.sort(np.argsort(-counts, kind="stable")[:WORDS])
    words, drift = words[counts[words] >= MIN_USES], usage.drift(design)

    def gather(batch: Batch) -> tuple[np.ndarray, ...]:
        cells, size = run_of(batch.offsets) * n + members[batch.documents], len(batch.words) * n
        seen = cross_table(cells, batch.buckets, batch.weights, size, loops.MAX_BUCKETS)
        witnesses, uses = np.count_nonzero(seen, axis=1), np.bincount(cells, minlength=size)
        (kept,) = np.nonzero(2 * witnesses >= loops.MIN_WITNESSES)
        contexts = drift.centre(design, batch).contexts
        sums, masses = loops.sum_groups(contexts, batch.weights, cells, size)
        rest, others = (
            part.reshape(-1, n, *part.shape[1:]).sum(axis=1)[kept // n] - part[kept]
            for part in (sums, masses)
        )
        means = sums[kept] / masses[kept, None], ratio(rest, others[:, None], others[:, None] > 0.5)
        about = batch.words[kept // n], kept % n, witnesses[kept], masses[kept] / uses[kept]
        return *about, masses[kept], others, *means

    limit = USES_IN_ALL + USES_BY_GROUP * n
    parts = map_pools(usage, words, gather, limit, members) if len(words) else []
    if not parts:
        return Survey(pd.DataFrame(columns=_COLUMNS), np.zeros((n, loops.WIDTH), np.float32))
    *about, masses, others, own, rest = map(np.concatenate, zip(*parts, strict=True))
    groups, gaps = about[1], own - rest
    noise = drift.noise * (1 / masses + 1 / np.maximum(others, 0.5))
    # Well measured words count alike, so that the commonest do not decide.
    says = (others > 0.5) / (noise + np.median(noise) + 1e-9)
    totals, mass = loops.sum_groups(gaps, says.astype(np.float32), groups, n)
    offsets = ratio(totals, mass[:, None]).astype(np.float32)

    shared = offsets[groups]
    part = np.clip(ratio(np.vecdot(gaps, shared), np.vecdot(shared, shared)), 0, 2)
    squared = np.square(gaps - part[:, None] * shared).sum(axis=1) - noise
    sure = squared - 2 * np.sqrt((2 * noise**2 + 4 * noise * squared.clip(0)) / drift.dimensions)
    promise = sure / np.maximum(np.vecdot(own, own) + np.vecdot(rest, rest), 1e-9)
    promise[others < loops.MIN_WITNESSES / 2] = np.nan
    pairs = pd.DataFrame(dict(zip(_COLUMNS, [*about, promise], strict=True)))
    return Survey(pairs, offsets / np.float32(drift.scale))


def against_rest(
    usage: Usage, terms: Sequence[Term], inside: np.ndarray, offset: np.ndarray
) -> tuple[Design, Batch]:
    """The uses of some terms, laid out as the comparison of the documents `inside` with all the
    others, within periods and net of the `offset` that their words share.

    It borrows the default design's witnesses, since making a design costs as much as the survey.
    """
    whole = usage.design()
    batch, drift = usage.sample(whole, terms, USES // 2, inside.take), usage.drift(whole)
    contexts = batch.contexts - drift.offsets[whole.span_of[batch.periods]]
    sides = inside[batch.documents].astype(np.int32)
    batch = batch._replace(contexts=contexts, periods=sides, strata=batch.periods)
    two, exposure = np.arange(2, dtype=np.int32), np.empty((0, 2), np.float32)
    design = replace(whole, span_of=two, exposure=exposure, controls=["period"])
    slopes = aligned((2, loops.WIDTH, loops.WIDTH), np.float32, np.zeros)
    offsets, course = np.stack([0 * offset, offset]), np.ones(1, np.float32)
    if len(batch.words):
        shared = drift._replace(offsets=offsets, slopes=slopes, course=course)
        shared.remove(design, batch, lay_out(design, batch))
    return design, batch


def judge(usage: Usage, design: Design, batch: Batch) -> pd.DataFrame:
    """For each word of a batch with two sides, whose contexts are net: its test, and for each side
    its `collocates` and the `best` use to show it: a list of one document and place, or of none."""
    found = estimates(design, batch)
    names = "p_value", "effect", "effect_low", "effect_high"
    table = pd.DataFrame({name: found.get(name, np.empty(0)) for name in names}, found.get("word"))
    table = table.reindex(batch.words)
    if design.provisional:
        table[["p_value", "effect_low", "effect_high"]] = np.nan
    if not len(batch.words):
        return table.assign(collocates=None, best=None)
    late, runs = batch.periods > 0, run_of(batch.offsets)
    cells, n = 2 * runs + late, 2 * len(batch.words)
    sums, masses = loops.sum_groups(batch.contexts, batch.weights, cells, n)
    means = ratio(sums, masses[:, None])
    along = np.vecdot(batch.contexts, means[cells] - means[cells ^ 1])
    best: list[list[tuple[int, int]]] = [[] for _ in range(n)]
    order = np.lexsort([-along, cells])
    for use in order[np.diff(cells[order], prepend=-1) > 0].tolist():
        best[cells[use]].append((batch.documents[use], batch.places[use]))
    words, ranked = usage.corpus.words, usage.collocation.rank(batch, late, SHOWN, USES // 5).words
    return table.assign(
        collocates=[[[words[i] for i in own if i >= 0] for own in sides] for sides in ranked],
        best=list(zip(best[::2], best[1::2], strict=True)),
    )


def among(p_values: pd.Series, family: int) -> np.ndarray:
    """The q-values of some p-values, if all the others of a `family` are 1."""
    tested = p_values.count()
    return np.minimum(q_values(p_values.to_numpy(float)) * max(family, tested) / max(tested, 1), 1)
