"""A word's mean context in each period, for one fixed mix of some column's values.

A context is a level for its value plus an effect of its period, fitted by least squares. So only
change within values counts, and a value may be absent from any period, which weights cannot mend.
"""

import numpy as np

from fastdbe.support.arrays import cross_table, ratio
from fastdbe.usage.native import loops


def fixed_mix(
    contexts: np.ndarray,
    weights: np.ndarray,
    values: np.ndarray,
    periods: np.ndarray,
    folds: np.ndarray,
    shape: tuple[int, int],
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """For some uses, in a `shape` of periods × folds: each period's mean at the mix that they have
    in all; each fold's influence on it; and the weight of the uses that it rests on there.

    Uses of a value that no other period has say nothing about their own.
    """
    (n, n_folds), values = shape, np.unique(values, return_inverse=True)[1]
    joint = cross_table(values, periods, weights, values.max() + 1, n)
    by_value, by_period = joint.sum(axis=1), joint.sum(axis=0)
    shares, overall = ratio(joint, by_value[:, None]), ratio(by_period, by_period.sum())
    # A ridge of a thousandth of a use leaves alone what values and periods cannot tell apart.
    inverse = np.linalg.inv(np.diag(by_period + 1e-3) - joint.T @ shares)
    inverse = (inverse - overall @ inverse).astype(np.float32)
    shares = shares.astype(np.float32)

    def sums(rows: np.ndarray, groups: np.ndarray, count: int, masses: np.ndarray) -> np.ndarray:
        typed = masses.astype(np.float32), groups.astype(np.int64, copy=False)
        return np.asarray(loops.sum_groups(rows, *typed, count)[0])

    totals = sums(contexts, values, len(joint), weights)
    effects = inverse @ (sums(contexts, periods, n, weights) - shares.T @ totals)
    level = totals.sum(axis=0) / np.float32(by_period.sum())
    levels = ratio(totals, by_value[:, None].astype(np.float32)) - shares @ effects
    rest = contexts - effects[periods]
    influence = sums(rest - level, folds, n_folds, weights / by_period.sum())

    # A residual is too small by its use's share of its value.
    rest -= levels[values]
    scaled = weights / np.sqrt(np.maximum(1 - ratio(weights, by_value[values]), 0.01))
    in_periods, in_values = (
        sums(rest, groups * n_folds + folds, count * n_folds, scaled).reshape(count, -1)
        for groups, count in ((periods, n), (values, len(joint)))
    )
    influence = influence + (inverse @ (in_periods - shares.T @ in_values)).reshape(n, n_folds, -1)
    elsewhere = (1 - shares[values, periods] > 1e-4) | (overall[periods] > 1 - 1e-4)
    return level + effects, influence, cross_table(periods, folds, weights * elsewhere, *shape)
