"""Which words a report may show. One that only a person or two used could give them away."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from fastdbe.change.answers import LIST_COLUMNS

if TYPE_CHECKING:
    from fastdbe.change.analysis import Analysis

MIN_WITNESSES = 3


def as_dicts(table: pd.DataFrame) -> list[dict[str, Any]]:
    """The rows, with None for what is missing."""
    cells = table.to_numpy(object, copy=True)
    cells[table.isna().to_numpy(bool)] = None
    return [dict(zip(table.columns, row, strict=True)) for row in cells.tolist()]


class Screen:
    """Passes the words of enough witnesses, and those that were `asked` for by name.

    Without its corpus, a model can vouch only for the words that it has tested.
    """

    def __init__(self, model: Analysis, asked: Sequence[str]):
        if model.corpus is not None:
            with model.analysing("a report") as usage:
                self.mask = usage.witnesses >= MIN_WITNESSES
        else:
            self.mask = np.zeros(len(model.words), bool)
            if (found := model.evidence.get("words")) is not None:
                self.mask[found["word"]] = True
            if (table := model.tables.get("changes")) is not None:
                self.mask |= pd.Index(model.words).isin(table["word"][table["p_value"].notna()])
        self._words = {model.words[i] for i in np.flatnonzero(self.mask)}.union(asked)

    def words(self, words: Iterable[str]) -> list[str]:
        return [word for word in words if word in self._words]

    def detail(self, explained_by: str, detail: str, quoting: bool) -> str | None:
        """The detail of an explanation, unless it holds a word that does not pass, or is a phrase
        and no text is to be quoted. A column's values have enough witnesses."""
        rare = explained_by == "spelling" and not self._words.issuperset(detail.split('"')[1::2])
        return None if rare or (explained_by == "phrase" and not quoting) else detail

    def rows(self, table: pd.DataFrame) -> pd.DataFrame:
        return table[np.array([word in self._words for word in table["word"].tolist()], bool)]

    def records(self, table: pd.DataFrame) -> list[dict[str, Any]]:
        """The rows that pass as dicts, with None for what is missing and their lists screened."""
        records = as_dicts(self.rows(table))
        for row in records:
            for name in LIST_COLUMNS:
                row[name] = [] if row.get(name) is None else self.words(row[name])
        return records
