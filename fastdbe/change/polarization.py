"""How far apart two groups' usage is, period by period."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from typing import TYPE_CHECKING, Any

import pandas as pd

from fastdbe.change.answers import tell
from fastdbe.change.differences import between
from fastdbe.change.selection import Where
from fastdbe.corpus.columns import find_column
from fastdbe.support.errors import InputError, listed
from fastdbe.usage import Scope, as_tuple, distances, find_terms

if TYPE_CHECKING:
    from fastdbe.change.analysis import Analysis


def polarization(
    model: Analysis,
    a: Any,
    b: Any = None,
    *,
    column: str | None = None,
    by: str | None = None,
    control: str | Sequence[str] | None = None,
    where: Where = None,
    words: str | Iterable[str] | None = None,
    mix: str | Sequence[str] | None = None,
) -> pd.DataFrame:
    """How differently groups `a` and `b` use the same words, in each period.

    It averages over `words`, by default the 1,000 most frequent, each weighed by its uses in the
    whole corpus. What all of them share counts too. The options are those of `differences`.

    `mix` is a column whose shares within each group are held fixed over time, or `[]` for none. By
    default it is the model's community, if the groups are made of communities.

    Returns:
        `period`; `distance`, on the scale of `effect`; `low` and `high`, its 95% band; and
        `count_a` and `count_b`, the groups' uses of `words`, or else their tokens. The distance is
        free of sampling noise, so less text widens the band and leaves the level, and it may fall
        below 0. It needs two witnesses from each group, and the band four.

    >>> model.polarization("D", "R").columns.tolist()
    ['period', 'distance', 'low', 'high', 'count_a', 'count_b']
    >>> len(model.polarization(["CA", "NY"], "TX", column="state", words="mask"))
    4
    """
    comparison, swapped = between(model, a, b, None, column, Scope.of(by, control, where))
    terms = [] if words is None else find_terms(model, words)
    with model.analysing("polarization") as usage:
        held = _mix_column(model, usage.corpus.columns, mix), mix is not None
        (distance, low, high), counts, attrs = distances(usage, comparison, terms, *held)
    table = pd.DataFrame({"period": model.periods, "distance": distance, "low": low, "high": high})
    table[["count_a", "count_b"]] = counts[:, ::-1] if swapped else counts
    if len(thin := table["period"][table["low"].isna() & (counts.sum(axis=1) > 0)]):
        whose = f" from values of {attrs['mix']!r} that other periods have too" * bool(attrs["mix"])
        attrs["notes"].append(
            f"A group has under four witnesses{whose} in {listed(list(thin))}, so any distance "
            "there has no band and may be chance." + " mix=[] reads all values." * bool(whose)
        )
    table.attrs = attrs
    return tell(table)


def _mix_column(model: Analysis, columns: Sequence[str], mix: Any) -> str | None:
    if mix is None:
        return model.community if model.community in columns else None
    names = () if mix is False else as_tuple(mix)
    if names[1:] or not all(isinstance(name, str) for name in names):
        raise InputError(f"mix must be one column, or [] for none; not {mix!r}")
    return find_column(names[0], columns, "the corpus") if names else None
