"""What `where`, `period` and `group` choose, the same in every question."""

from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from fastdbe.corpus import Corpus
from fastdbe.corpus.columns import find_column
from fastdbe.support.arrays import renumber
from fastdbe.support.errors import InputError
from fastdbe.usage import Means, Scope, Term, Usage, as_tuple

Where = Mapping[str, Any] | None
MOST_POINTS = 1_000_000  # groups × periods


def chosen_documents(corpus: Corpus, where: Where, period: Any = None) -> np.ndarray:
    """A mask of the documents that `where` keeps, in one period, a list of them or all."""
    chosen = Scope.of(where=where).documents(corpus)
    if period is not None:
        if not (periods := [corpus.period_index(label) for label in as_tuple(period)]):
            raise InputError("period must hold at least one period; None takes them all")
        chosen &= np.isin(np.arange(len(corpus.periods)), periods)[corpus.period_ids]
    return chosen


class Lines(NamedTuple):
    """The lines of a table by period: one for each value of a column, or a single one."""

    column: str | None
    names: list[str]
    members: np.ndarray  # each document's line, or -1
    periods: list[str]

    @classmethod
    def of(cls, corpus: Corpus, where: Where, group: str | None) -> "Lines":
        chosen = chosen_documents(corpus, where)
        if group is None:
            return cls(None, [""], chosen.view(np.int8) - np.int8(1), corpus.periods)
        column = find_column(group, corpus.columns, "the corpus")
        codes, values = corpus.codes(column)
        codes = np.where(chosen, codes, -1)
        names = sorted(values[i] for i in np.flatnonzero(np.bincount(codes + 1)[1:]))
        if not 0 < len(names) * len(corpus.periods) <= MOST_POINTS:
            raise InputError(
                f"group={column!r} has {len(names):,} values in these documents, and with "
                f"{len(corpus.periods):,} periods it may have 1 to "
                f"{MOST_POINTS // len(corpus.periods):,}"
            )
        return cls(column, names, renumber(codes, values, names), corpus.periods)

    @property
    def size(self) -> int:
        return len(self.names) * len(self.periods)

    def cells(self, corpus: Corpus, documents: Any) -> np.ndarray:
        """The row of `table` that each of some documents counts in, or -1."""
        lines = self.members[documents].astype(np.int64)
        return np.where(lines >= 0, lines * len(self.periods) + corpus.period_ids[documents], -1)

    def counts(self, usage: Usage, terms: Sequence[Term]) -> list[np.ndarray]:
        """Each term's uses in each row of `table`."""
        cells = (self.cells(usage.corpus, uses[:, 0]) for uses in usage.concordance.find(terms))
        return [np.bincount(own + 1, minlength=self.size + 1)[1:] for own in cells]

    def means(self, usage: Usage, term: Term, line: int) -> Means:
        """A term's mean context in each period of one line, from the sample that its test takes."""
        design, periods = usage.design(), usage.corpus.period_ids

        def cells(documents: np.ndarray) -> np.ndarray:
            return np.where(self.members[documents] == line, periods[documents], -1)

        return usage.means(design, usage.net(design, usage.sample(design, [term], cells=cells)))

    def table(self, **columns: Any) -> pd.DataFrame:
        """A row for each line and period, with `period`, the `columns` and any `group`."""
        table = pd.DataFrame({"period": self.periods * len(self.names), **columns})
        if self.column is not None:
            table.insert(0, "group", np.repeat(self.names, len(self.periods)).tolist())
        return table
