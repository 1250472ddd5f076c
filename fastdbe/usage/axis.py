"""Place uses on the ruler between two lists of words."""

from collections.abc import Iterable, Sequence
from typing import Any

import numpy as np

from fastdbe.support.arrays import cross_table
from fastdbe.usage.concordance import Term
from fastdbe.usage.controls import Covariate, read_controls, stratify
from fastdbe.usage.distance import LEVEL
from fastdbe.usage.native import loops
from fastdbe.usage.ruler import Bags, Ruler, check_poles, make_ruler
from fastdbe.usage.sample import USES, Batch, Cells
from fastdbe.usage.scope import Comparison, Scope
from fastdbe.usage.sides import SHOWN
from fastdbe.usage.surroundings import subset
from fastdbe.usage.usage import Usage

MOST_STRATA = 600


class Axis:
    """One ruler between two `poles`, for all periods and for the lines of any column `group`.

    `attrs` says what was controlled in the words placed so far, where each pole word lies when it
    is left out, and which context words mark each end.
    """

    def __init__(
        self, usage: Usage, poles: Sequence[Sequence[Term]], scope: Scope, group: str | None
    ):
        self._usage, self._design = usage, usage.design(Comparison(scope=Scope(scope.by)))
        self._covariates, notes = read_controls(usage.corpus, usage.controls, scope, group)
        notes += self._design.notes * self._design.provisional
        self._bags, terms = usage.remember(Bags, self._design), [*poles[0], *poles[1]]
        batch = usage.sample(self._design, terms, 2 * USES, damped=False)
        sides = np.where(batch.words < len(poles[0]), -1, 1)
        self._ruler = ruler = make_ruler(self._bags, batch, sides)
        names = [terms[i].name for i in batch.words]
        self.attrs: dict[str, Any] = {
            "by": self._design.by,
            "control": [],
            "notes": notes + check_poles(names, sides, ruler.left_out),
            "left_out": {
                name: None if np.isnan(position) else position
                for name, position in zip(names, ruler.left_out.tolist(), strict=True)
            },
        }
        for end, cues in (("low", -ruler.cues), ("high", ruler.cues)):
            best = np.argsort(-cues)[: min(2 * SHOWN, np.count_nonzero(cues > 0))]
            self.attrs[f"collocates_{end}"] = [
                usage.corpus.words[i] for i in self._bags.words[best]
            ]

    def positions(self, term: Term, cells: Cells, counts: np.ndarray) -> np.ndarray:
        """The rows of `place`, given the term's `counts` in `cells` of lines × periods."""
        limit = USES * max(10, int(np.count_nonzero(counts)) // 10)
        batch = self._usage.sample(self._design, [term], limit, cells, damped=False)
        (bags, spans, weights), values = self._bags.of(batch), np.full((3, len(counts)), np.nan)
        if len(kept := np.flatnonzero(weights)):
            batch = subset(batch, kept)
            filled, own = np.unique(cells(batch.documents), return_inverse=True)
            strata = self._strata(batch, divmod(filled[own], len(self._design.span_of)))
            values[:, filled] = place(self._ruler, batch, bags[kept], spans[kept], own, strata)
        values[1:] += np.nan if self._design.provisional else 0
        return values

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


def place(
    ruler: Ruler, batch: Batch, bags: Any, spans: np.ndarray, cells: np.ndarray, strata: np.ndarray
) -> np.ndarray:
    """The mean position of the uses in each cell, and its 95% band: 3 × cells.

    `cells` and `strata` number the uses from 0, and no cell is empty. The positions are
    regressed on cells and strata, and given for the mix of strata that all these uses have. The
    variance adds up each bucket's influence, through the uses and through the poles.
    """
    from scipy.sparse import csr_array
    from scipy.special import stdtrit

    weights, buckets, n_buckets = batch.weights.astype(float), batch.buckets, loops.MAX_BUCKETS

    def table(rows: np.ndarray, columns: np.ndarray, terms: np.ndarray, n: int) -> np.ndarray:
        return cross_table(rows, columns, terms, rows.max() + 1, n)

    values, masses = (
        bags @ ruler.directions[0] + ruler.shifts[0, spans],
        np.bincount(cells, weights),
    )
    parts = weights / masses[cells]
    means = csr_array((parts, (cells, np.arange(len(cells))))) @ bags @ ruler.directions.T
    means += table(cells, spans, parts, ruler.shifts.shape[1]) @ ruler.shifts.T

    joint = table(cells, strata, weights, strata.max() + 1)
    mixes, sizes = joint / joint.sum(axis=1, keepdims=True), joint.sum(axis=0)
    # A ridge of a hundredth of a use leaves alone what the cells and the strata cannot tell apart.
    inverse = np.linalg.inv(np.diag(sizes + 0.01) - joint.T @ mixes)
    effects = inverse @ np.bincount(strata, weights * (values - means[cells, 0]))
    positions = means[:, 0] - (mixes - sizes / sizes.sum()) @ effects
    residuals = values - means[cells, 0] - effects[strata] + (mixes @ effects)[cells]

    shares = table(cells, buckets, parts, n_buckets)
    # A bucket's residuals are too small by its share of the cell (Bell and McCaffrey's correction).
    scores = weights * residuals / np.sqrt(np.maximum(1 - shares[cells, buckets], 1e-6))
    by_cell, by_stratum = (table(rows, buckets, scores, n_buckets) for rows in (cells, strata))
    influence = by_cell / masses[:, None] + means[:, :1] - means[:, 1:]
    influence -= (mixes - sizes / sizes.sum()) @ inverse @ (by_stratum - mixes.T @ by_cell)
    freedom = np.maximum(1 / np.vecdot(shares, shares) - 1, 1)
    reach = stdtrit(freedom, 1 - LEVEL / 2) * np.sqrt(np.vecdot(influence, influence))
    reach[np.count_nonzero(shares, axis=1) < 2] = np.nan
    return np.array([positions, positions - reach, positions + reach])
