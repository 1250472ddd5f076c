"""What `senses` returns."""

from __future__ import annotations

from collections.abc import Iterable, Mapping, Sequence
from copy import deepcopy
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from fastdbe.change.examples import Picks, cited, varied
from fastdbe.change.selection import Lines
from fastdbe.change.uses import use_table
from fastdbe.sense.sample import Sample, alike
from fastdbe.sense.shares import TRENDS, Moves, Votes, bands, find_moves, mean_votes, trends, votes
from fastdbe.support.blas import one_blas_thread
from fastdbe.support.errors import InputError, check_integer, listed
from fastdbe.usage import Means, as_tuple, subset


@dataclass(frozen=True, eq=False, repr=False)
class Senses:
    """The senses of one word. `merge` and `rename` give a new result, and leave this one as it is.

    >>> senses = model.senses("mask", k=3)
    >>> senses.merge(senses.names[:2], name="most").rename(senses.names[2], "rest").names
    ['most', 'rest']
    """

    _sample: Sample
    _labels: np.ndarray
    _chances: np.ndarray  # uses × senses
    _typical: np.ndarray  # how well each use shows its sense
    _given: tuple[str | None, ...]  # the names that the user chose

    @classmethod
    def of(
        cls, sample: Sample, labels: np.ndarray, chances: np.ndarray, typical: np.ndarray, cued: Any
    ) -> Senses:
        """The `cued` senses come first, and then the others, the largest first."""
        sizes, n = sample.population @ chances, len(cued)
        order = np.append(np.arange(n), n + np.argsort(-sizes[n:], kind="stable"))
        names = (*cued, *[None] * (len(order) - n))
        return cls(sample, np.argsort(order)[labels], chances[:, order], typical, names)

    @property
    def word(self) -> str:
        return self._sample.term.name

    @property
    def names(self) -> list[str]:
        """Unless the user named it, a sense goes by its strongest collocate that is still free."""
        names = list(self._given)
        for i, words in enumerate(self._collocates):
            spare = (f"sense {n}" for n in range(i + 1, i + 2 + len(names)))
            choices = [self.word] if len(names) == 1 else [*words, *spare]
            names[i] = names[i] or next(name for name in choices if name not in names)
        return list(map(str, names))

    @property
    def notes(self) -> list[str]:
        """What could not be done as by default, such as a test with too few witnesses."""
        return list(self._sample.design.notes)

    def __len__(self) -> int:
        return len(self._given)

    @property
    def table(self) -> pd.DataFrame:
        """A row for each sense.

        - `share`: of the word's uses in all periods.
        - `words`: its collocates, which set its uses apart from the other senses'.
        - `like`: the words that could stand in for it.
        - `trend`: `"gained"` or `"lost"` if its share moved by 0.05 or more, at p < 0.01, from the
          period `onset` on; else `"steady"`. It is missing where there is too little evidence.
        - `p_value`: of a constant share. A single sense has none.
        """
        table = pd.DataFrame(self.rows())
        table = table.assign(**{name: _as_text(table[name]) for name in ("trend", "onset")})
        table.attrs = self._about()
        return table

    def rows(self) -> list[dict[str, Any]]:
        """The rows of `table` as dicts, which are far quicker to make."""
        return deepcopy(self._own_rows)

    @staticmethod
    def rows_of(words: Sequence[Senses]) -> list[list[dict[str, Any]]]:
        """The `rows` of several words that were sought in the same documents, made together."""
        if not words:
            return []
        samples = [word._sample for word in words]
        with one_blas_thread():
            likes = alike(samples, [word._chances for word in words])
            moves = find_moves(samples, [word._votes for word in words])
            return list(map(Senses._rows, words, likes, moves))

    def _rows(self, like: list[list[str]], moves: Moves) -> list[dict[str, Any]]:
        figures, periods = trends(moves, lambda: self._means), self._sample.model.periods
        sizes = np.maximum(self._sample.population @ self._votes.values, 0)
        return [
            {
                "sense": name,
                "share": float(sizes[i] / sizes.sum()),
                "words": list(self._collocates[i]),
                "like": like[i],
                "trend": [*TRENDS, None][figures["trend"][i]],
                "onset": [*periods, None][figures["onset"][i]],
                "p_value": float(figures["p_value"][i]),
            }
            for i, name in enumerate(self.names)
        ]

    def bands(self) -> np.ndarray:
        """The `share`, `low` and `high` of `shares()` as an array: 3 × senses × periods."""
        return bands(self._sample, self._sample.batch, self._votes, self._means)

    def shares(self, group: str | None = None) -> pd.DataFrame:
        """Each sense's `share` in each period and in any value of a column `group`.

        `low` and `high` are its 95% band, and `count` is how many of the uses read have the sense.
        """
        sample, batch = self._sample, self._sample.batch
        lines = Lines.of(sample.usage.corpus, None, group)
        members, n, parts = lines.members[batch.documents], len(lines.periods), []
        if (members < 0).all():
            raise InputError(f"no use of {self.word!r} has a value of {group!r}")
        for line in np.unique(members[members >= 0]).tolist():
            rows = members == line
            own = self._votes._replace(values=self._votes.values[rows])
            part = sample, subset(batch, rows), own
            share, low, high = bands(*part, mean_votes(*part)).reshape(3, -1)
            counts = np.bincount((self._labels * n + batch.periods)[rows], minlength=len(share))
            columns = {} if group is None else {"group": lines.names[line]}
            columns |= {"sense": np.repeat(self.names, n), "period": lines.periods * len(self)}
            figures = {"share": share, "low": low, "high": high, "count": counts}
            parts.append(pd.DataFrame(columns | figures))
        table = pd.concat(parts, ignore_index=True)
        table.attrs = self._about()
        return table

    @property
    def uses(self) -> pd.DataFrame:
        """The uses read, as `model.uses` gives them, with their `sense` and its `probability`."""
        batch = self._sample.batch
        order = np.lexsort([batch.places, batch.documents])
        found = np.column_stack([batch.documents, batch.places, batch.extents])[order]
        labels = self._labels[order]
        own = {"sense": np.array(self.names)[labels], "probability": self._chances[order, labels]}
        return use_table(self._sample.model, self.word, found, weight=batch.weights[order], **own)

    def examples(self, k: int = 3) -> pd.DataFrame:
        """Up to `k` typical quotations of each sense, from different witnesses where possible.

        The columns are `sense` and `probability`, and those of `model.examples` but `side`.
        """
        table = cited(self._sample.model, [self.picks(k)])
        return table[["sense", *table.columns.drop(["sense", "probability"]), "probability"]]

    def picks(self, k: int) -> Picks:
        """Where the `examples` are, so that those of many words can be `cited` at once."""
        k, batch, chosen = check_integer("k", k, 1), self._sample.batch, []
        for sense in range(len(self)):
            (rows,) = np.nonzero(self._labels == sense)
            chosen.append(varied(rows, self._typical, batch.witnesses, batch.documents)[:k])
        rows = np.concatenate(chosen)
        labels = self._labels[rows]
        own = {"sense": np.array(self.names)[labels], "probability": self._chances[rows, labels]}
        return Picks(self.word, batch.documents[rows], batch.places[rows], own)

    def merge(self, *senses: str | Iterable[str], name: str | None = None) -> Senses:
        """Make one sense of two or more. It takes the first one's name, unless it gets another."""
        joined = list(dict.fromkeys(self._index(s) for part in senses for s in as_tuple(part)))
        if len(joined) < 2:
            raise InputError(f"merge needs two different senses of {listed(self.names)}")
        kept = [i for i in range(len(self)) if i not in joined[1:]]
        target = np.array([kept.index(joined[0] if i in joined else i) for i in range(len(self))])
        names = (name if i == joined[0] and name is not None else self.names[i] for i in kept)
        chances = self._chances @ np.eye(len(kept))[target]
        return Senses(
            self._sample, target[self._labels], chances, self._typical, checked_names(names)
        )

    def rename(self, names: Mapping[str, str] | str, new: str | None = None) -> Senses:
        """Give senses other names: `rename({old: new, ...})`, or `rename(old, new)`."""
        if isinstance(names, Mapping) == (new is not None):
            raise InputError("rename takes a dict from old names to new ones, or one of each")
        pairs = names.items() if isinstance(names, Mapping) else [(names, new)]
        renamed = dict(enumerate(self.names)) | {self._index(old): new for old, new in pairs}
        return replace(self, _given=checked_names(renamed.values()))

    def __repr__(self) -> str:
        return f"Senses of {self.word!r}\n{self._shown().to_string(index=False)}"

    def _repr_html_(self) -> str:
        return str(self._shown().to_html(index=False))

    def _shown(self) -> pd.DataFrame:
        table = self.table.round({"share": 2})
        lists = {name: table[name].map(", ".join) for name in ("words", "like")}
        p = table["p_value"].map("{:.2g}".format, na_action="ignore")
        return table.assign(**lists, p_value=p).astype(object).fillna("")

    def _index(self, name: Any) -> int:
        if name not in self.names:
            raise InputError(f"{self.word!r} has no sense {name!r}; it has {listed(self.names)}")
        return self.names.index(name)

    def _about(self) -> dict[str, Any]:
        design = self._sample.design
        told = {"by": design.by, "control": list(design.controls), "notes": self.notes}
        return {"word": self.word, "count": len(self._labels), **told}

    @cached_property
    def _collocates(self) -> list[list[str]]:
        return [self._sample.collocates(self._labels == sense) for sense in range(len(self))]

    @cached_property
    def _votes(self) -> Votes:
        return votes(self._chances, self._sample.batch.weights)

    @cached_property
    def _means(self) -> Means:
        return mean_votes(self._sample, self._sample.batch, self._votes)

    @cached_property
    def _own_rows(self) -> list[dict[str, Any]]:
        return self.rows_of([self])[0]


def _as_text(cells: pd.Series) -> pd.Series:
    """In pandas' own type for text, even if all are missing."""
    return cells.astype(pd.Series(["text"]).dtype)


def checked_names(names: Iterable[Any]) -> tuple[str, ...]:
    names = tuple(names)
    if not all(isinstance(name, str) and name for name in names) or len(set(names)) < len(names):
        raise InputError(f"senses need names that are text and differ, not {list(names)!r}")
    return names
