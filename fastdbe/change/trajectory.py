"""One word's path through the periods."""

from __future__ import annotations

from functools import lru_cache
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from fastdbe.change.selection import Lines, Where
from fastdbe.support.errors import InputError
from fastdbe.usage import Means, find_term

if TYPE_CHECKING:
    from fastdbe.change.analysis import Analysis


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

    Both compare the mean contexts that `changes` does, less their sampling noise, the shared drift,
    who writes and the default controls. `drift` is the distance from the period `baseline`, on the
    scale of `effect`. The default, which `attrs["baseline"]` names, is the first well measured one.
    `similarity` is a cosine. Among many periods, one with few witnesses is pooled with the nearest.

    Only the documents of `where` count. `group` names a column, each of whose values gets a line,
    and drifts from its own usage in the one baseline.

    Returns:
        Any `group`; `period`; `drift` or `similarity`; `low` and `high`, a 95% band over
        witnesses; `count`, the word's uses; and `absent`, true where it or `other` does
        not occur. The measure is missing there, and where a single witness has all the uses. The
        band needs three.

    >>> (model.trajectory("mask").drift > 0.5).tolist()
    [False, False, True, True]
    >>> (model.trajectory("mask", "vaccine").similarity > 0.5).tolist()
    [False, False, True, True]
    >>> len(model.trajectory("a mask", group="party", baseline=2021))
    8
    """
    if other is not None and baseline is not None:
        raise InputError("baseline= is for a word's own drift, not for its similarity to another")
    terms = [find_term(model, name) for name in (word, other) if name is not None]
    attrs, n = {}, len(model.periods)
    with model.analysing("trajectory") as usage:
        lines = Lines.of(usage.corpus, where, group)
        counts = np.array(lines.counts(usage, terms))
        absent = (counts == 0).any(axis=0).reshape(-1, n)
        used = np.flatnonzero(~absent.all(axis=1))
        means = lru_cache(2)(lambda term, line: lines.means(usage, terms[term], line))
        if other is None:
            merits = np.zeros(absent.shape)
            for line in used:
                merits[line] = means(0, line).merit() * ~absent[line]
            first = _baseline(model, word, baseline, merits.sum(axis=0))
            attrs["baseline"], used = model.periods[first], np.flatnonzero(merits[:, first])
        bands = np.full((3, *absent.shape), np.nan)
        for line in used:
            own = means(0, line)
            bands[:, line] = (
                drift_from(own, first) if other is None else _cosine(own, means(1, line))
            )
        bands[1:] += np.nan if usage.design().provisional else 0
    value, low, high = np.where(absent, np.nan, bands).reshape(3, -1)
    table = lines.table(
        **{"drift" if other is None else "similarity": value},
        low=low,
        high=high,
        count=counts[0],
        absent=absent.ravel(),
    )
    table.attrs.update(attrs)
    return table


def drift_from(own: Means, baseline: int) -> np.ndarray:
    """The distance of each period's mean from a baseline, and its band."""
    return np.maximum(own.distance(own.at(baseline)), 0)


def _cosine(own: Means, other: Means) -> np.ndarray:
    """Between means of one length, the squared distance is 1 − cos."""
    return np.asarray(1 - np.maximum(own.unit().distance(other.unit()), 0)[[0, 2, 1]] ** 2)


def _baseline(model: Analysis, word: str, asked: Any, merits: np.ndarray) -> int:
    if asked is None:
        return int(merits.argmax())
    if not merits[period := model.period_index(asked)]:
        raise InputError(f"the baseline {asked!r} has fewer than two witnesses who use {word!r}")
    return period
