"""Words between two poles."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from functools import partial
from typing import TYPE_CHECKING

import pandas as pd

from fastdbe.change.answers import tell
from fastdbe.change.selection import Lines, Where
from fastdbe.support.errors import InputError
from fastdbe.usage import Axis, Scope, find_terms

if TYPE_CHECKING:
    from fastdbe.change.analysis import Analysis


def axis(
    model: Analysis,
    words: str | Iterable[str],
    low: str | Iterable[str],
    high: str | Iterable[str],
    *,
    where: Where = None,
    group: str | None = None,
    control: str | Sequence[str] | None = None,
    by: str | None = None,
) -> pd.DataFrame:
    """Place the uses of words or phrases between two lists of pole words, in each period.

    The poles' uses in the whole corpus make one ruler for all periods and groups, so a pole may be
    absent from any of them. The drift that all words share is taken out. A use is read by what its
    passage is about, and not by its grammar.

    Each pole word is left out in turn and placed by the others. Poles of three or more words that
    then do not keep to their sides raise an `InputError`, which names the words that fail.

    Args:
        group: A column, each of whose values gets a line.
        where, control, by: As in `changes`. Every point is given for the same mix of the controls.

    Returns:
        `word`, any `group`, and `period`; `position`, which is -1 for uses like those of `low` and
        1 for uses like those of `high`; `low` and `high`, its 95% band over witnesses; and `count`.
        The position is missing without uses, and the band without two witnesses.
        `attrs["left_out"]` has each pole word's position by the others, and `collocates_low` and
        `collocates_high` there are the context words that most mark each end.

    >>> model.axis("mask", ["halloween", "costume"], ["virus", "vaccine"], group="party").shape
    (8, 7)
    """
    terms, scope = find_terms(model, words), Scope.of(by, control)
    poles = find_terms(model, low, "low"), find_terms(model, high, "high")
    if both := set(poles[0]) & set(poles[1]):
        raise InputError(f"{min(both).name!r} is in both poles")
    tables = []
    with model.analysing("axis") as usage:
        lines = Lines.of(usage.corpus, where, group)
        ruler = Axis(usage, poles, scope, lines.column)
        for term, counts in zip(terms, lines.counts(usage, terms), strict=True):
            values = ruler.positions(term, partial(lines.cells, usage.corpus), counts)
            table = lines.table(position=values[0], low=values[1], high=values[2], count=counts)
            table.insert(0, "word", term.name)
            tables.append(table)
    table = pd.concat(tables, ignore_index=True)
    table.attrs = ruler.attrs
    return tell(table)
