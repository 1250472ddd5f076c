"""Place uses on the line between the mean contexts of two lists of words."""

from collections.abc import Iterable, Sequence
from typing import Any, NamedTuple

import numpy as np

from fastdbe.support.arrays import ratio
from fastdbe.support.errors import InputError
from fastdbe.usage.concordance import Term
from fastdbe.usage.controls import Covariate, read_controls, stratify
from fastdbe.usage.distance import LEVEL
from fastdbe.usage.native import loops
from fastdbe.usage.sample import USES, Batch, Cells
from fastdbe.usage.scope import Comparison, Scope
from fastdbe.usage.usage import Usage

MOST_STRATA = 600


class Axis:
    """One ruler between two `poles`, for all periods and for the lines of any column `group`.

    `attrs` says what was controlled in the words placed so far.
    """

    def __init__(
        self, usage: Usage, poles: Sequence[Sequence[Term]], scope: Scope, group: str | None
    ):
        self._usage, self._design = usage, usage.design(Comparison(scope=Scope(scope.by)))
        self._covariates, notes = read_controls(usage.corpus, usage.controls, scope, group)
        notes += self._design.notes * self._design.provisional
        self.attrs: dict[str, Any] = {"by": self._design.by, "control": [], "notes": notes}
        self._ruler = make_ruler(*(self._sample(pole, 2 * USES) for pole in poles))

    def positions(self, term: Term, cells: Cells, counts: np.ndarray) -> np.ndarray:
        """The rows of `place`, given the term's `counts` in `cells` of lines × periods."""
        batch = self._sample([term], USES * max(10, int(np.count_nonzero(counts)) // 10), cells)
        values = np.full((3, len(counts)), np.nan)
        if len(batch.words):
            filled, own = np.unique(cells(batch.documents), return_inverse=True)
            strata = self._strata(batch, divmod(filled[own], len(self._design.span_of)))
            values[:, filled] = place(self._ruler, batch, own, strata)
        values[1:] += np.nan if self._design.provisional else 0
        return values

    def _sample(self, terms: Sequence[Term], *options: Any) -> Batch:
        batch = self._usage.sample(self._design, terms, *options, damped=False)
        return self._usage.drift(self._design).centre(self._design, batch)

    def _strata(self, batch: Batch, across: Iterable[np.ndarray]) -> np.ndarray:
        """The uses' strata, which must overlap `across` the lines and the periods."""
        strata, attrs = np.zeros(len(batch.documents), np.int64), self.attrs
        covariates: list[Covariate] = self._covariates
        for sides in across:
            if (sides := np.unique(sides, return_inverse=True)[1]).any():
                strata, kept, notes = stratify(covariates, batch.documents, sides, batch.witnesses)
                covariates = [covariate for covariate in covariates if covariate.name in kept]
                attrs["notes"] = list(dict.fromkeys(attrs["notes"] + notes))
        attrs["control"] = list(dict.fromkeys(attrs["control"] + [c.name for c in covariates]))
        # Neighbouring strata are alike, and are joined if they are too many for the regression.
        return strata * min(MOST_STRATA, strata.max() + 1) // (strata.max() + 1)


class Ruler(NamedTuple):
    """A context x lies at x @ directions[0] + shifts[0], with the poles at -1 and 1.

    Row b + 1 of each is the same ruler, made without the witnesses of bucket b.
    """

    directions: np.ndarray
    shifts: np.ndarray


def make_ruler(low: Batch, high: Batch) -> Ruler:
    """The ruler between two poles, in each of which all words weigh alike."""
    start, end = _pole(low), _pole(high)
    lengths = np.vecdot(end - start, end - start)
    if not lengths[0] > 1e-9:
        raise InputError("the two poles are used alike, or not at all: choose other words")
    directions = 2 * ratio(end - start, lengths[:, None])
    return Ruler(directions, -np.vecdot(directions, start + end) / 2)


def _pole(batch: Batch) -> np.ndarray:
    n, buckets = len(batch.words), loops.MAX_BUCKETS
    cells = np.repeat(np.arange(n) * buckets, np.diff(batch.offsets))
    cells += batch.buckets
    sums, masses = loops.sum_groups(batch.contexts, batch.weights, cells, n * buckets)
    sums, masses = sums.reshape(n, buckets, loops.WIDTH), masses.reshape(n, buckets, 1)
    sums, masses = (
        part.sum(axis=1, keepdims=True, dtype=float) - np.pad(part, [(0, 0), (1, 0), (0, 0)])
        for part in (sums, masses)
    )
    return ratio(ratio(sums, masses).sum(axis=0), np.count_nonzero(masses, axis=0))


def place(ruler: Ruler, batch: Batch, cells: np.ndarray, strata: np.ndarray) -> np.ndarray:
    """The mean position of the uses in each cell, and its 95% band: 3 × cells.

    `cells` and `strata` number the uses from 0, and no cell is empty. The positions are
    regressed on cells and strata, and given for the mix of strata that all these uses have. The
    variance adds up each bucket's influence, through the uses and through the poles.
    """
    from scipy.sparse import csr_array
    from scipy.special import stdtrit

    weights, buckets, n_buckets = batch.weights.astype(float), batch.buckets, loops.MAX_BUCKETS
    values = batch.contexts @ ruler.directions[0] + ruler.shifts[0]
    sums, masses = loops.sum_groups(batch.contexts, batch.weights, cells, cells.max() + 1)
    means = sums / masses[:, None] @ ruler.directions.T + ruler.shifts

    def table(rows: np.ndarray, columns: np.ndarray, terms: np.ndarray, n: int) -> np.ndarray:
        return np.asarray(csr_array((terms, (rows, columns)), (rows.max() + 1, n)).toarray())

    joint = table(cells, strata, weights, strata.max() + 1)
    mixes, sizes = joint / joint.sum(axis=1, keepdims=True), joint.sum(axis=0)
    # A ridge of a hundredth of a use leaves alone what the cells and the strata cannot tell apart.
    inverse = np.linalg.inv(np.diag(sizes + 0.01) - joint.T @ mixes)
    effects = inverse @ np.bincount(strata, weights * (values - means[cells, 0]))
    positions = means[:, 0] - (mixes - sizes / sizes.sum()) @ effects
    residuals = values - means[cells, 0] - effects[strata] + (mixes @ effects)[cells]

    shares = table(cells, buckets, weights / masses[cells], n_buckets)
    # A bucket's residuals are too small by its share of the cell (Bell and McCaffrey's correction).
    scores = weights * residuals / np.sqrt(np.maximum(1 - shares[cells, buckets], 1e-6))
    by_cell, by_stratum = (table(rows, buckets, scores, n_buckets) for rows in (cells, strata))
    influence = by_cell / masses[:, None] + means[:, :1] - means[:, 1:]
    influence -= (mixes - sizes / sizes.sum()) @ inverse @ (by_stratum - mixes.T @ by_cell)
    freedom = np.maximum(1 / np.vecdot(shares, shares) - 1, 1)
    reach = stdtrit(freedom, 1 - LEVEL / 2) * np.sqrt(np.vecdot(influence, influence))
    reach[np.count_nonzero(shares, axis=1) < 2] = np.nan
    return np.array([positions, positions - reach, positions + reach])
