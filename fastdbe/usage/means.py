"""One word's mean context in each period, and how far each bucket of witnesses sways it."""

from itertools import accumulate
from typing import NamedTuple

import numpy as np

from fastdbe.support.arrays import ratio
from fastdbe.usage.collocation import BORROWED
from fastdbe.usage.contrasts import as_segments, lay_out
from fastdbe.usage.design import Design
from fastdbe.usage.distance import Gap
from fastdbe.usage.native import loops
from fastdbe.usage.sample import MIN_USES, Batch
from fastdbe.usage.table import Table

#: A period with few witnesses is pooled with its neighbours, within this share of all periods.
REACH = 0.1


class Means(NamedTuple):
    """By period. The variance of a linear function of `values` is the sum, over the buckets, of its
    squares at the `influences`."""

    values: np.ndarray  # periods × WIDTH
    influences: np.ndarray  # periods × buckets × WIDTH
    masses: np.ndarray  # periods × buckets

    @property
    def witnesses(self) -> np.ndarray:
        """The buckets that have uses in each period."""
        return np.asarray(np.count_nonzero(self.masses, axis=1))

    @property
    def freedom(self) -> np.ndarray:
        """Their effective number, less one: the degrees of freedom of each period's variance."""
        return ratio(self.masses.sum(axis=1) ** 2, np.vecdot(self.masses, self.masses)) - 1

    def at(self, period: int) -> "Means":
        return Means(*(part[period : period + 1] for part in self))

    def steadied(self) -> np.ndarray:
        """The direction of each mean, which borrows a few uses from all the periods."""
        masses = self.masses.sum(axis=1, keepdims=True)
        sums = masses * self.values
        return np.asarray(sums + BORROWED * ratio(sums.sum(axis=0), masses.sum()), np.float32)

    def unit(self) -> "Means":
        """Scaled so that each mean has length 1 once its noise is taken off."""
        seen, noise = np.vecdot(self.values, self.values), np.square(self.influences).sum((1, 2))
        scale = ratio(1, np.sqrt(np.maximum(seen - noise, seen**2 / (seen + noise + 1e-30) / 4)))
        values, influences = scale[:, None] * self.values, scale[:, None, None] * self.influences
        return Means(values, influences, self.masses)

    def merit(self) -> np.ndarray:
        """How well each period would serve as a baseline: fully with six witnesses and the weight
        of two tests' uses, and not at all with a single witness."""
        enough = np.minimum(self.witnesses / loops.MIN_WITNESSES, 1) * (self.witnesses > 1)
        return np.asarray(enough * np.minimum(self.masses.sum(axis=1), 2 * MIN_USES))

    def distance(self, other: "Means") -> np.ndarray:
        """That of `gap`, given two witnesses on each side, and its band, given three."""
        gap, fewest = self.gap(other), np.minimum(self.witnesses, other.witnesses)
        return np.where(fewest > [[1], [2], [2]], [gap.distance(), *gap.interval()], np.nan)

    def gap(self, other: "Means") -> Gap:
        """From `other`, which may be one period, to these means."""
        step, middle = self.values - other.values, (self.values + other.values) / 2
        u, v = self.influences - other.influences, (self.influences + other.influences) / 2
        products = np.square(u @ u.mT.copy(), dtype=float)
        along, across = np.vecdot(u, step[:, None]), np.vecdot(v, middle[:, None])
        seen, noise = np.vecdot(step, step), np.square(u, dtype=float).sum((1, 2))
        own, theirs = (np.square(m.influences, dtype=float).sum((1, 2)) for m in (self, other))
        # Welch's degrees of freedom, or fewer where the same buckets speak on both sides.
        spread = ratio(own**2, self.freedom) + ratio(theirs**2, other.freedom)
        buckets = np.count_nonzero(self.masses + other.masses, axis=1)
        return Gap(
            squared=seen - noise,
            seen=seen,
            noise=noise,
            pairs=products.sum((1, 2)) - np.trace(products, axis1=1, axis2=2),
            middle=np.vecdot(middle, middle),
            middle_noise=np.square(v).sum((1, 2)),
            along=np.vecdot(along, along),
            along_both=np.vecdot(along, across),
            along_middle=np.vecdot(across, across),
            freedom=np.minimum(ratio((own + theirs) ** 2, spread), buckets - 1),
        )


def period_means(design: Design, batch: Batch) -> Means:
    """The means of the table that the path is fitted to, for the one word of a batch.

    A bucket's influence is what leaving it out would change, scaled by √(1 − its share) so that the
    variance is unbiased (Bell and McCaffrey 2002).
    """
    edges = np.searchsorted(batch.buckets, np.arange(loops.MAX_BUCKETS + 1))
    each = Table.of(design, batch, as_segments(edges), lay_out(design, batch, 1).contrasts)
    # The first table is the whole, and each other one lacks a bucket.
    rest = (part.sum(axis=0) - np.concatenate([0 * part[:1], part]) for part in each[:-1])
    tables, (first, last) = Table._make([*rest, each.seen]), _pools(each.masses.T > 0)

    def pooled(values: np.ndarray) -> np.ndarray:
        if (last - first == 1).all():
            return values.swapaxes(0, 1)
        rows = values.swapaxes(0, 1)  # `cumsum` is slow along a first axis
        totals = np.array([*accumulate(rows, initial=np.zeros(rows.shape[1:]))])
        return np.asarray(totals[last] - totals[first], np.float32)

    masses, others = pooled(each.masses), pooled(tables.masses)
    left = others > 1e-4 * others[:, :1]
    means = pooled(tables.adjusted(design)) * ratio(1, others, left)[..., None]
    scale = np.sqrt(ratio(others[:, 1:], others[:, :1], left[:, 1:]))[..., None]
    return Means(means[:, 0], (means[:, :1] - means[:, 1:]) * scale, masses)


def _pools(present: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The run of periods round each one that gives it enough witnesses, or all that there are."""
    periods = np.arange(len(present))
    used = np.where(present, periods[:, None], np.nan)
    earlier, later = np.fmax.accumulate(used), np.fmin.accumulate(used[::-1])[::-1]
    distances = np.sort(np.fmin(periods[:, None] - earlier, later - periods[:, None]), axis=1)
    needed = min(loops.MIN_WITNESSES, int(present.any(axis=0).sum()))
    reach = np.fmin(distances[:, needed - 1], int(REACH * len(present))).astype(int)
    return np.maximum(periods - reach, 0), np.minimum(periods + reach + 1, len(present))
