"""What a question compares: the options that all share, and the periods or groups."""

from collections.abc import Iterable, Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np

from fastdbe.corpus import Corpus
from fastdbe.corpus.cells import plain_value
from fastdbe.support.errors import InputError, listed


def as_tuple(values: Any) -> tuple[Any, ...]:
    """One value, or a list of them.

    >>> as_tuple("ab"), as_tuple(range(2))
    (('ab',), (0, 1))
    """
    several = isinstance(values, Iterable) and not isinstance(values, str | bytes)
    return tuple(values) if several else (values,)


def as_values(values: Any) -> tuple[Any, ...]:
    """One value of a column, or a list, in the one form that a cache can tell apart."""
    spelt = {v if isinstance(v, bool | np.bool_) else plain_value(v) for v in as_tuple(values)}
    return tuple(sorted(spelt, key=str))


class Scope(NamedTuple):
    """Which documents are compared, who the witnesses are and what is held equal."""

    by: str | None = None
    control: tuple[str, ...] | None = None  # None stands for the default controls
    where: tuple[tuple[str, tuple[Any, ...]], ...] = ()

    @classmethod
    def of(cls, by: str | None = None, control: Any = None, where: Any = None) -> "Scope":
        """Check the options as a user gives them."""
        if not isinstance(by, str | None):
            raise InputError(f'by must be one column or "document", not {by!r}')
        columns = None if control is None else as_tuple(control)
        if not all(isinstance(name, str) for name in columns or ()):
            raise InputError(f"control must be a column or a list, [] for none; not {control!r}")
        if not isinstance(where, Mapping | None):
            raise InputError(f'where must be a dict such as {{"party": "D"}}, not {where!r}')
        return cls(by, columns, tuple((name, as_values(v)) for name, v in (where or {}).items()))

    def documents(self, corpus: Corpus) -> np.ndarray:
        """A mask of the documents that `where` keeps."""
        return corpus.matching({name: list(values) for name, values in self.where})


class Comparison(NamedTuple):
    """A run of periods, by default all, compared with each other within each value of any `column`.

    With `groups`, two lists of that column's values take the place of earlier and later, and
    `periods` only chooses documents.
    """

    periods: Sequence[int] | None = None
    scope: Scope = Scope()
    column: str | None = None
    groups: tuple[tuple[Any, ...], ...] = ()
    fine: bool = False  # whether to divide scarce witnesses: see `witnesses.choose_witnesses`

    def sides(self, corpus: Corpus) -> tuple[np.ndarray, int]:
        """Each document's period from the first, or group, or else -1; and how many there are."""
        periods = range(len(corpus.periods)) if self.periods is None else self.periods
        chosen = self.scope.documents(corpus) & (corpus.sizes > 0)
        chosen &= np.isin(np.arange(len(corpus.periods)), periods)[corpus.period_ids]
        if self.groups:
            return np.where(chosen, self._groups(corpus, chosen), -1), 2
        return np.where(chosen, corpus.period_ids - periods[0], -1), len(periods)

    def _groups(self, corpus: Corpus, chosen: np.ndarray) -> np.ndarray:
        """Each document's group. Every value must occur, and every group must have text."""
        column, sides = str(self.column), np.full(len(corpus), -1, np.int32)
        if not all(self.groups) or self.periods == ():
            raise InputError("the groups, and any list of periods, need at least one value")
        when = " among the documents that where= selects" if self.scope.where else ""
        if self.periods is not None:
            when = f" in {listed([corpus.periods[period] for period in self.periods])}{when}"
        known = set(corpus.periods if column == "period" else corpus.codes(column)[1])
        for side, values in enumerate(self.groups):
            for value in set(values) - known:
                corpus.matching({column: [value]})
            members = corpus.matching({column: list(values)})
            if (sides[members] >= 0).any():
                name = min(set(values) & set(self.groups[0]) or values, key=str)
                raise InputError(f"a comparison needs two different groups, not {name!r} in both")
            sides[members] = side
            if not (chosen & members).any():
                raise InputError(f"the group [{listed(list(map(repr, values)))}] has no text{when}")
        return sides


DEFAULT = Comparison()
