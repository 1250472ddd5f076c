"""How far apart two groups' contexts lie in each period, over many words at once.

Witnesses are dealt into folds that each hold both groups. A fold gives its own mean contexts a and
b for a word, within strata. Only different folds are multiplied, so sampling noise adds nothing:

    distance² = Σ (a_f − b_f) · (a_g − b_g) / Σ (a_f · a_g + b_f · b_g), over words and f ≠ g
"""

from collections.abc import Sequence
from itertools import pairwise
from typing import Any

import numpy as np
import pandas as pd

from fastdbe.support.arrays import ratio
from fastdbe.usage.concordance import Term
from fastdbe.usage.contrasts import run_of
from fastdbe.usage.controls import read_controls, stratify
from fastdbe.usage.distance import LEVEL, invert, signed_root
from fastdbe.usage.mix import fixed_mix
from fastdbe.usage.native import loops
from fastdbe.usage.sample import USES, Batch
from fastdbe.usage.scope import Comparison, Scope
from fastdbe.usage.usage import Usage

FOLDS = 16
#: Without chosen words, so many of the most frequent are read.
WORDS = 1_000


def distances(
    usage: Usage, comparison: Comparison, terms: Sequence[Term], mix: str | None, asked: bool
) -> tuple[list[np.ndarray], np.ndarray, dict[str, Any]]:
    """The `separation` of a comparison's groups in each period; their uses of the `terms`, or else
    their tokens, as periods × 2; and what was controlled.

    The shares of the values of `mix` are held fixed, if that is `asked` or they make up the groups.
    """
    corpus, design = usage.corpus, usage.design(Comparison(scope=Scope(comparison.scope.by)))
    sides, n = comparison.sides(corpus)[0], len(corpus.periods)
    cells = np.where(sides >= 0, 2 * corpus.period_ids + sides, -1)
    records = design.documents[sides[design.documents["number"]] >= 0]
    documents, witnesses = records["number"], records["witness"]
    covariates, notes = read_controls(corpus, usage.controls, comparison.scope, comparison.column)
    values = None
    if mix is not None and len(documents):
        if asked:  # A column that tells the time is refused, as it is for a control.
            usage.design(Comparison(scope=comparison.scope._replace(control=(mix,))))
        column = read_controls(corpus, usage.controls, Scope(control=(mix,)), None)[0][0]
        nested = not stratify(
            [column._replace(required=False)], documents, sides[documents], witnesses
        )[1]
        if nested:  # It cannot be a control, and no note need say so.
            covariates = [own for own in covariates if own.required or own.name != mix]
        mixed = len(pd.unique(2 * column.codes[documents] + sides[documents])) > 2
        values = column.codes if mixed and (asked or nested) else None
    strata, folds = np.zeros((2, len(corpus)), np.int32)
    strata[documents], controls, more = stratify(covariates, documents, sides[documents], witnesses)
    if len(documents):
        # A mix joins the periods, so the authors of a panel keep one fold in them all.
        periods = records["period"] * (values is None or not len(design.exposure))
        folds[documents] = deal_folds(periods, strata[documents], sides[documents], witnesses)

    words: Any = terms
    if terms:
        says = np.array([len(uses) for uses in usage.concordance.find(terms)])
        counts, limit = usage.count_by(cells, 2 * n, terms).sum(axis=1), USES * max(2, n // 2)
    else:
        says = usage.concordance.counts
        words = np.sort(np.argsort(-says, kind="stable")[:WORDS])
        counts = np.bincount(cells + 1, corpus.sizes, 2 * n + 1)[1:].astype(np.int64)
        limit = says * USES * WORDS // says[words].sum() + 1  # a word's sample follows its say
    drift = usage.drift(design)

    def measure(batch: Batch) -> np.ndarray:
        own, products = batch.documents, np.zeros((n, 3, FOLDS, FOLDS))
        if len(own):
            about = folds[own], strata[own], sides[own], says[batch.words].astype(float)
            mixes = None if values is None else values[own]
            periods, totals = fold_products(drift.centre(design, batch), *about, mixes)
            products[periods] = totals
        return products

    parts = usage.map_samples(design, words, measure, limit, cells.take)
    distance, *band = separation(sum(parts[1:], parts[0]))
    notes += more + design.notes * design.provisional
    held = None if values is None else mix
    band = [end + (np.nan if design.provisional else 0) for end in band]
    return (
        [distance, *band],
        counts.reshape(-1, 2),
        {"by": design.by, "control": controls, "mix": held, "notes": notes},
    )


def deal_folds(
    periods: np.ndarray, strata: np.ndarray, sides: np.ndarray, witnesses: np.ndarray
) -> np.ndarray:
    """A fold for each of some documents, the same for all of a witness's in a period.

    A stratum takes as many folds as it can give both sides: one for each witness who writes on
    both, and one for each pair of the others.

    >>> zeros = np.zeros(7, int)
    >>> deal_folds(zeros, zeros, np.array([0, 0, 0, 1, 1, 0, 1]), np.array([0, 1, 2, 3, 4, 5, 5]))
    array([1, 2, 0, 1, 2, 0, 0])
    """
    keys = witnesses.astype(np.int64) * (periods.max() + 1) + periods
    first, witness = np.unique(keys, return_index=True, return_inverse=True)[1:]
    kinds = np.zeros(len(first), np.int64)
    np.bitwise_or.at(kinds, witness, sides + 1)  # 1 and 2 for one side, 3 for both
    keys = periods[first].astype(np.int64) * (strata.max() + 1) + strata[first]
    blocks = np.unique(keys, return_inverse=True)[1]
    cells = 3 * blocks + kinds % 3
    both, *others = np.bincount(cells, minlength=3 * blocks.max() + 3).reshape(-1, 3).T
    taken = (both + np.minimum(*others)).clip(1, FOLDS)
    ranks = pd.Series(cells).groupby(cells).cumcount().to_numpy() + both[blocks] * (kinds < 3)
    return np.asarray(((np.cumsum(taken) - taken)[blocks] + ranks % taken[blocks]) % FOLDS)[witness]


def fold_products(
    batch: Batch,
    folds: np.ndarray,
    strata: np.ndarray,
    sides: np.ndarray,
    says: np.ndarray,
    mix: np.ndarray | None = None,
) -> tuple[np.ndarray, np.ndarray]:
    """Some periods, and for each the terms of the numerator, the denominator and their weights:
    3 × folds².

    `folds`, `strata`, `sides` and any values of a `mix` are those of the uses, and `says` weighs
    the batch's words.
    """
    n_periods, n_strata = int(batch.periods.max()) + 1, int(strata.max()) + 1
    words = run_of(batch.offsets)
    rows, labels = pd.factorize(words * n_periods + batch.periods)
    cells = rows * FOLDS + folds
    blocks = pd.factorize(cells * n_strata + strata)[0]
    masses = np.bincount(2 * blocks + sides, batch.weights, 2 * blocks.max() + 2).reshape(-1, 2)
    # Weighed by the other side's share of its stratum, both sides get one mix of strata.
    weights = batch.weights * masses[blocks, 1 - sides] / masses.sum(axis=1)[blocks]
    if mix is None:
        sums, information = loops.sum_groups(
            batch.contexts, weights.astype(np.float32), 2 * cells + sides, 2 * FOLDS * len(labels)
        )
        sums, information = (
            sums.reshape(-1, FOLDS, 2, loops.WIDTH),
            information[::2].reshape(-1, FOLDS),
        )
    else:
        values = mix.astype(np.int64) * n_strata + strata
        sums, information = _at_one_mix(batch, weights, values, rows, folds, sides)
    crossed = information.sum(axis=1, dtype=float) ** 2 - np.square(information, dtype=float).sum(1)
    scale = ratio(says[labels // n_periods], crossed, np.count_nonzero(information, axis=1) > 1)
    gaps, both = sums[:, :, 1] - sums[:, :, 0], sums.reshape(-1, FOLDS, 2 * loops.WIDTH)
    products = np.stack(
        [part @ part.mT.copy() for part in (gaps, both, information[..., None])], axis=1
    )
    periods, owners = np.unique(labels % n_periods, return_inverse=True)
    members = np.zeros((len(periods), len(labels)), np.float32)
    members[owners, np.arange(len(labels))] = scale
    totals = (members @ products.reshape(len(labels), -1)).reshape(-1, 3, FOLDS, FOLDS)
    return periods, totals


def _at_one_mix(
    batch: Batch,
    weights: np.ndarray,
    values: np.ndarray,
    rows: np.ndarray,
    folds: np.ndarray,
    sides: np.ndarray,
) -> tuple[np.ndarray, np.ndarray]:
    """Sums by row, fold and side, and their weights, with the means and the noise of `fixed_mix`.

    A row is a word in a period, and the rows of a word follow each other.
    """
    sums = np.zeros((rows.max() + 1, FOLDS, 2, loops.WIDTH), np.float32)
    information = np.zeros(sums.shape[:2], np.float32)
    for first, last in pairwise(batch.offsets.tolist()):
        own, fits = slice(rows[first], rows[first:last].max() + 1), []
        if not weights[first:last].any():
            continue
        for side in range(2):
            at = first + np.flatnonzero((sides[first:last] == side) & (weights[first:last] > 0))
            about = weights[at], values[at], rows[at] - own.start, folds[at]
            fits.append(fixed_mix(batch.contexts[at], *about, information[own].shape))
        information[own] = masses = np.minimum(fits[0][2], fits[1][2])
        for side, (means, influences, _) in enumerate(fits):
            total = masses.sum(axis=1)[:, None, None]
            sums[own, :, side] = masses[..., None] * means[:, None] + total * influences
    return sums, information


def separation(products: np.ndarray) -> list[np.ndarray]:
    """Each period's distance and its 95% band, from the sums of `fold_products`.

    The variance is that of a U-statistic: a part from pairs of folds, and one from single folds
    that grows with the squared distance. The band holds the values that a test would not reject,
    each with its own variance, as Wilson's interval does for a proportion.
    """
    from scipy.special import stdtrit

    above, below, weights = products.swapaxes(0, 1) * (1 - np.eye(FOLDS))
    total, n = below.sum(axis=(1, 2)), np.count_nonzero(weights.any(axis=1), axis=1)
    total = np.where(total > 0, total, np.nan)
    squared = above.sum(axis=(1, 2)) / total
    residuals = (above - squared[:, None, None] * below) / total[:, None, None]
    rows, cells = np.square(residuals.sum(axis=1)).sum(axis=1), np.square(residuals).sum((1, 2))
    n = np.where(n > 3, n, np.nan)  # the variance needs four folds
    pairs = np.maximum(2 * (n - 1) / (n - 3) * (cells - 2 * rows / (n - 2)), 0)
    singles = np.maximum((4 * rows - 2 * cells) * n * (n - 1) / (n - 2) / (n - 3) - pairs, 0)

    # Downwards, the singles' part vanishes at 0. Upwards, it grows as along the gap that was seen.
    quantile = stdtrit(n - 1, 1 - LEVEL / 2) ** 2
    seen = products[:, 0].sum(axis=(1, 2)) / total * (n - 1) / n
    slopes = quantile * ratio(singles, squared), quantile * ratio(singles + 2 * pairs, seen)
    low = invert(squared, quantile * pairs * _skew(residuals) ** 2, slopes[0], -1)
    variance = quantile * (pairs + singles)
    high = invert(np.minimum(squared, 0), variance, slopes[1], 1) + np.maximum(squared, 0)
    return [signed_root(squares) for squares in (squared, low, high)]


def _skew(residuals: np.ndarray) -> np.ndarray:
    """The upper quantile of the χ² with the pairs' third cumulant, over the normal one.

    It is about 1 where contexts vary in many directions, and 1.45 where they vary in one.
    """
    from scipy.special import chdtri, ndtri

    second, third = (
        np.sum(residuals * part, axis=(1, 2)) for part in (residuals, residuals @ residuals)
    )
    freedom = 1 / np.clip(ratio(third**2, second**3), 1e-3, 1)
    return np.asarray(
        (chdtri(freedom, LEVEL / 2) - freedom) / np.sqrt(2 * freedom) / ndtri(1 - LEVEL / 2)
    )
