"""One word's path through the periods."""

from __future__ import annotations

from functools import lru_cache
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np
import pandas as pd

from fastdbe.change.neighbors import CANDIDATES, frequent, most_like, spelled
from fastdbe.change.selection import Lines, Where, chosen_documents
from fastdbe.corpus.index import established
from fastdbe.support.arrays import ratio, unit
from fastdbe.support.errors import InputError
from fastdbe.usage.batches import MAX_USES, MIN_USES
from fastdbe.usage.concordance import find_term, spread_uses
from fastdbe.usage.sides import BORROWED
from fastdbe.usage.statistic import MIN_BUCKETS, MIN_EACH_SIDE, relative
from fastdbe.usage.usage import Usage

if TYPE_CHECKING:
    from fastdbe.change.analysis import Analysis

# A period borrows from the nearest ones until it has MIN_BUCKETS, within this share of them all.
POOLED_REACH = 0.1
# The default baseline has as many uses as three tests need, or else as any period has.
BASELINE_USES = 3 * MIN_USES
RESAMPLES = 200


class Pooled(NamedTuple):
    """A word's uses by period and bucket, thin periods being widened."""

    sums: np.ndarray  # of the weighted contexts
    masses: np.ndarray  # of the weights
    uses: np.ndarray  # of each period

    @property
    def witnesses(self) -> np.ndarray:
        """The buckets that have uses in each period."""
        return np.asarray(np.count_nonzero(self.masses, axis=1))

    def at(self, period: int) -> Pooled:
        return Pooled(*(part[period : period + 1] for part in self))


def trajectory(
    model: Analysis,
    word: str,
    other: str | None = None,
    *,
    where: Where = None,
    group: str | None = None,
    baseline: Any = None,
) -> pd.DataFrame:
    """A word's drift, or its similarity to `other`, in each period.

    Both compare mean contexts, less their sampling noise, the shared drift and the default
    controls. `drift` is the distance from the period `baseline`, on the scale of `effect`. The
    default, which `attrs["baseline"]` names, is the first period that is well measured.
    `similarity` is a cosine. Among many periods, one with few witnesses is pooled with the nearest.

    Only the documents of `where` count. `group` names a column, each of whose values gets a line,
    and drifts from its own usage in the one baseline.

    Returns:
        Any `group`; `period`; `drift` or `similarity`; `low` and `high`, a 95% band from
        resampling witnesses; `count`, the word's uses; and `absent`, true where it or `other` does
        not occur. The measure is missing there, and where a single witness has all the uses. The
        band needs three.

    >>> model.trajectory("mask")
    >>> model.trajectory("mask", "vaccine")
    >>> model.trajectory("a mask", group="party", baseline=2021)
    """
    if other is not None and baseline is not None:
        raise InputError("baseline= is for a word's own drift, not for its similarity to another")
    terms = [find_term(model, name) for name in (word, other) if name is not None]
    attrs, n = {}, len(model.periods)
    with model.analysing("trajectory") as usage:
        lines, found = Lines.of(usage.corpus, where, group), usage.concordance.find(terms)
        cells = [lines.cells(usage.corpus, uses[:, 0]) for uses in found]
        counts = np.array([np.bincount(own + 1, minlength=lines.size + 1)[1:] for own in cells])
        absent = (counts == 0).any(axis=0).reshape(-1, n)
        used = np.flatnonzero(~absent.all(axis=1))

        @lru_cache(maxsize=2)
        def pooled(term: int, line: int) -> Pooled:
            return _pooled(usage, found[term][cells[term] // n == line])

        # The first row of weights is the data as they are; the others are a Bayesian bootstrap.
        draws = np.random.default_rng(0).exponential(size=(RESAMPLES + 1, usage.design.n_buckets))
        draws[0] = 1
        if other is None:
            merits = np.zeros(absent.shape)
            for line in used:
                merits[line] = _merit(pooled(0, line)) * ~absent[line]
            first = _baseline(model, word, baseline, merits.sum(axis=0))
            attrs["baseline"], used = model.periods[first], np.flatnonzero(merits[:, first])
        bands = np.full((3, *absent.shape), np.nan)
        for line in used:
            own = pooled(0, line)
            against = own.at(first) if other is None else pooled(1, line)
            values = _drift(own, first, draws) if other is None else _cosine(own, against, draws)
            witnesses = np.minimum(*(part.witnesses for part in (own, against)))
            values[witnesses < MIN_EACH_SIDE, 1:] = np.nan
            bands[:, line] = values[:, 0], *np.quantile(values[:, 1:], [0.025, 0.975], axis=1)
    value, low, high = np.where(absent, np.nan, bands).reshape(3, -1)
    table = lines.table(
        **{"drift" if other is None else "similarity": value},
        low=np.minimum(low, value),
        high=np.maximum(high, value),
        count=counts[0],
        absent=absent.ravel(),
    )
    table.attrs.update(attrs)
    return table


def _cosine(own: Pooled, other: Pooled, draws: np.ndarray) -> np.ndarray:
    norms = [np.maximum(_product(part, part, draws), 0) for part in (own, other)]
    scale = norms[0] * norms[1]
    values = np.clip(ratio(_product(own, other, draws), np.sqrt(scale)), -1, 1)
    values[~(scale[:, 0] > 0)] = np.nan
    return np.asarray(values)


def _drift(own: Pooled, first: int, draws: np.ndarray) -> np.ndarray:
    norm = _product(own, own, draws)
    squared = norm + norm[first] - 2 * _product(own, own.at(first), draws)
    means = ratio(own.sums.sum(axis=1), own.masses.sum(axis=1, keepdims=True))
    raw = np.square(means + means[first]).sum(axis=1, keepdims=True) / 2
    noise = np.maximum(raw - (norm + norm[first] - squared / 2)[:, :1], 0)
    values = relative(np.maximum(squared, 0), ratio(raw**2, raw + noise))
    values[first] = 0
    return values


def _merit(own: Pooled) -> np.ndarray:
    """How well each period would serve as the baseline: not at all with a single witness."""
    enough = np.minimum(own.witnesses / MIN_BUCKETS, 1) * np.minimum(own.uses, BASELINE_USES)
    return np.asarray(enough * (own.witnesses > 1))


def _baseline(model: Analysis, word: str, asked: Any, merits: np.ndarray) -> int:
    if asked is None:
        return int(merits.argmax())
    if not merits[period := model.period_index(asked)]:
        raise InputError(f"the baseline {asked!r} has fewer than two witnesses who use {word!r}")
    return period


def period_neighbors(model: Analysis, word: str, *, where: Where = None) -> pd.DataFrame:
    """The words used most like a word in each period, found as `before` and `after` are.

    Only its uses in the documents of `where` count. A word with only stray uses in a period is not
    offered there.

    Returns:
        `period`, and `neighbors`, a list that is empty where the word is absent. Thin periods are
        pooled as in `trajectory`.

    >>> fastdbe.change.period_neighbors(model, "delta")
    """
    term = find_term(model, word)
    with model.analysing("period_neighbors") as usage:
        corpus, (uses,) = usage.corpus, usage.concordance.find([term])
        uses = uses[chosen_documents(corpus, where)[uses[:, 0]]]
        pool, own = frequent(usage.concordance.counts, CANDIDATES), _pooled(usage, uses)
        sums = own.sums.sum(axis=1)
        sums += BORROWED * sums.sum(axis=0) / max(own.masses.sum(), 1e-9)
        barred = ~np.array([established(counts)[pool] for counts in corpus.counts])
        barred[np.bincount(corpus.period_ids[uses[:, 0]], minlength=len(sums)) == 0] = True
        barred[:, np.isin(pool, term.parts)] = True
        directions = unit(usage.means[pool])
        found = most_like(sums, np.full(len(sums), -1), pool, directions, barred=barred)
    neighbors = list(map(list, spelled(found, model.words)))
    return pd.DataFrame({"period": model.periods, "neighbors": neighbors})


def _pooled(usage: Usage, found: np.ndarray) -> Pooled:
    from scipy.sparse import csr_array

    design = usage.design
    uses = usage.net(usage.read([spread_uses(design, found, MAX_USES)]))
    n, buckets = design.n_periods, design.n_buckets
    owners, periods = design.buckets[uses.clusters], np.arange(n)
    used = np.full((n, buckets), np.nan)
    used[uses.periods, owners] = uses.periods
    earlier, later = np.fmax.accumulate(used), np.fmin.accumulate(used[::-1])[::-1]
    distances = np.sort(np.fmin(periods[:, None] - earlier, later - periods[:, None]), axis=1)
    reach = np.fmin(distances[:, min(MIN_BUCKETS, buckets) - 1], int(POOLED_REACH * n)).astype(int)

    # Each period takes a run of the uses, once those are in the order of time.
    order = np.argsort(uses.periods, kind="stable")
    first, last = np.searchsorted(uses.periods[order], [periods - reach, periods + reach + 1])
    sizes = last - first
    rows = order[np.arange(sizes.sum()) + np.repeat(last - np.cumsum(sizes), sizes)]
    cells = np.repeat(periods, sizes) * buckets + owners[rows]
    members = csr_array((uses.weights[rows], (cells, rows)), (n * buckets, len(order)))
    sums, masses = members @ uses.contexts, members.sum(axis=1)
    return Pooled(sums.reshape(n, buckets, -1), masses.reshape(n, buckets), sizes)


def _product(one: Pooled, other: Pooled, draws: np.ndarray) -> np.ndarray:
    """The dot product of two mean contexts, periods × draws, from pairs of different buckets.

    Leaving out a bucket's product with itself removes the sampling noise. NaN without such a pair.
    """
    draws = draws.astype(np.float32)
    products = one.sums @ other.sums.mT.copy()
    first, second = np.triu_indices(draws.shape[1], 1)
    weights = draws.T[first] * draws.T[second]
    total = (products[:, first, second] + products[:, second, first]) @ weights
    ours, theirs, counts = (part.astype(np.float64) for part in (one.masses, other.masses, draws.T))
    pairs = (ours @ counts) * (theirs @ counts) - (ours * theirs) @ counts**2
    paired = one.witnesses * other.witnesses > np.count_nonzero(ours * theirs, axis=1)
    return np.where(paired[:, None], ratio(total.astype(np.float64), pairs), np.nan)
