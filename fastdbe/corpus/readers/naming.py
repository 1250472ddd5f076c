"""A source's batches as documents: reposts undone, metadata joined, and one name for each role."""

from collections.abc import Iterator, Mapping, Sequence
from copy import copy
from typing import Any

import pyarrow as pa

from fastdbe.corpus.cells import name_key
from fastdbe.corpus.columns import matches
from fastdbe.corpus.joining import Join
from fastdbe.corpus.readers import platforms
from fastdbe.corpus.readers.header import AUTHORS, wanted_keys
from fastdbe.corpus.readers.request import Request
from fastdbe.corpus.readers.roles import ROLES, find_roles, role_cells
from fastdbe.corpus.readers.sources import Part
from fastdbe.corpus.workers import Workers


def respelt(names: Sequence[str], spellings: Mapping[str, str]) -> list[str]:
    """Columns as `spellings` has their keys, unless another of them is spelt that way."""
    own, known = set(names), (spellings.get(name_key(name), name) for name in names)
    return [name if first in own else first for name, first in zip(names, known, strict=True)]


class Naming:
    """The first batch with rows settles the names in `chosen`, and how columns are spelt.

    After that a `copy` can read any other part, in any thread or process, to the same result.
    """

    def __init__(self, options: Mapping[str, Any], request: Request, join: Join | None) -> None:
        self.request, self.join = request, join
        self.chosen: dict[str, str] = {}
        self._asked = {role: options[role] for role in ROLES if options[role]}
        self._authors = set().union(*wanted_keys(*AUTHORS, options["author"] or None))
        self._spellings: dict[str, str] = {}
        self._first: dict[str, str] = {}  # the roles' columns in that batch

    def copy(self) -> "Naming":
        """The same rules, without the notes that reading has left."""
        other = copy(self)
        other.request = self.request.copy()
        other.join = self.join and self.join.copy(other.request)
        return other

    def check(self, batch: pa.RecordBatch, where: str) -> None:
        """Raise if a part's first batch lacks a role."""
        batch = platforms.restore_originals(batch)
        batch = self.join(batch, counted=False) if self.join else batch
        find_roles(self._asked, batch, where, self.request)

    def batches(self, part: Part, workers: Workers) -> Iterator[pa.RecordBatch]:
        """The batches of a part that have rows."""
        found = self._first if part.is_piece else {}

        def with_roles(batch: pa.RecordBatch) -> pa.RecordBatch:
            nonlocal found
            batch = self.join(batch) if self.join else batch
            found = found or find_roles(self._asked, batch, part.where, self.request)
            if not self._first:
                self._settle(batch, found)
            return batch

        whole = workers.map(platforms.restore_originals, part.batches(self.request, workers))
        named = workers.map(lambda b: self._named(b, found, part.where), map(with_roles, whole))
        return filter(len, named)

    def _is_reddit(self, names: list[str], found: dict[str, str]) -> bool:
        posts = self._asked["text"] == "text" and bool(matches("selftext", names))
        return posts and name_key(found["text"]).endswith(("body", "selftext"))

    def _settle(self, batch: pa.RecordBatch, found: dict[str, str]) -> None:
        names = batch.schema.names
        if not self.chosen:
            # Read again as text="selftext", as an update would, posts lose their titles.
            self.chosen = (found | {"text": "text"}) if self._is_reddit(names, found) else found
        self._spellings = {name_key(name): name for name in reversed(names)} | self._spellings
        self._first = found if len(batch) else {}

    def _named(self, batch: pa.RecordBatch, found: dict[str, str], where: str) -> pa.RecordBatch:
        own, chosen = batch.schema.names, self.chosen
        columns = dict(zip(respelt(own, self._spellings), batch.columns, strict=True))
        present = {role: [*matches(name, own), name][0] for role, name in found.items()}
        for role, name in present.items():
            columns[chosen[role]] = role_cells(batch, name, where)
        reddit = self._is_reddit(own, found)
        columns[chosen["text"]] = platforms.whole_text(batch, present["text"], reddit)
        for name in [name for name in columns if name_key(name) in self._authors]:
            columns[name] = platforms.without_deleted(columns[name])
        return pa.record_batch(columns)
