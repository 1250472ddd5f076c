"""Which rows of the metadata belong to the documents: the key, and the join as they are read."""

import logging
import re
from collections.abc import Callable, Iterator, Sequence
from copy import copy
from dataclasses import dataclass
from functools import cache, partial
from itertools import groupby
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from fastdbe.corpus.cells import TEXT, as_text, encode, name_key, text_array
from fastdbe.corpus.columns import find_column, matches
from fastdbe.corpus.dates import numbers_in
from fastdbe.corpus.metadata import Metadata, check_ids, check_unique, name_apart
from fastdbe.corpus.readers.header import AUTHORS, header_hits, wanted_keys
from fastdbe.corpus.readers.opening import OPENERS
from fastdbe.corpus.readers.request import FORMAT_OF, Request
from fastdbe.support.errors import InputError, listed

logger = logging.getLogger(__name__)

_SUFFIXES = "|".join(map(re.escape, [*FORMAT_OF, *OPENERS, ".ana", ".tei-p5"]))
_SUFFIX = re.compile(f"({_SUFFIXES})+$")
_SAMPLE = 1000
# A key is a file's name, the author, another name that both have, or only alike in its values.
FILE, AUTHOR, NAME, VALUES = range(4)
_AUTHORS = wanted_keys(*AUTHORS)


def check_key(on: Any, metadata: Any) -> list[str] | None:
    """Validate the `on` option: the key's names in the documents and in the metadata."""
    if on is None:
        return None
    pair = [on] if isinstance(on, str) else list(on) if isinstance(on, list | tuple) else []
    if not 1 <= len(pair) <= 2 or not all(isinstance(name, str) and name for name in pair):
        raise InputError(
            "on must name the key's column, or its columns in the source and in the metadata, as "
            f'("speech", "speech_id") does; not {repr(on)[:60]}'
        )
    if metadata is None:
        raise InputError("on= names the key of metadata=, which is not given")
    return list(pair)


def _tails(path: str) -> Iterator[str]:
    """A file's name without its suffix, with all of its folders and then with ever fewer."""
    parts = _SUFFIX.sub("", path.lower()).replace("\\", "/").removeprefix("./").split("/")
    return ("/".join(parts[first:]) for first in range(len(parts)))


def _row_of_value(rows: dict[str, int], value: str) -> int:
    """A column of numbers with a gap is saved as 7.0."""
    return rows.get(value, rows.get(value.removesuffix(".0"), rows.get(f"{value}.0", -1)))


def _row_of_file(whole: dict[str, int], tails: dict[str, int], value: str) -> int:
    """Of two names of one file, either may have more of its folders."""
    own = list(_tails(value))
    return next((whole[tail] for tail in own if tail in whole), tails.get(own[0], -1))


def _finder(keys: Sequence[str | None], files: bool) -> Callable[[str], int]:
    """A function that gives a value's row, or -1."""
    rows = {key: row for row, key in enumerate(keys) if key}
    if not files:
        return partial(_row_of_value, rows)
    whole, tails = {next(_tails(key)): row for key, row in rows.items()}, dict[str, int]()
    for key, row in rows.items():
        for tail in _tails(key):
            tails[tail] = -1 if tail in tails else row
    return partial(_row_of_file, whole, tails)


class Key(NamedTuple):
    """A column of the documents and one of the metadata. The first `kind` is the likeliest."""

    kind: int
    own: str
    theirs: str


def _keys(
    columns: list[str], table: Metadata, options: dict[str, Any], request: Request
) -> list[Key]:
    """The pairs of columns that the options allow, the likeliest first."""
    on, author = options["on"] or [], options["author"]
    author = "author" if author is None and request.of_works else author
    authors = _AUTHORS if author is None else wanted_keys(author)

    def kind(own: str, theirs: str) -> int:
        if own == "file" and request.by_file and not header_hits([theirs], _AUTHORS):
            return FILE
        if theirs not in matches(own, table) + matches(own.rpartition(".")[2], table):
            return VALUES
        return AUTHOR if header_hits([own], authors) else NAME

    ours, others = (
        [name for name in columns if not header_hits([name], request.wanted[:1])],
        [*table],
    )
    if len(on) == 2 or (on and matches(on[0], columns)):
        ours = [find_column(on[0], columns, "the source", "on")]
    if len(on) == 2 or (on and (matches(on[0], table) or not matches(on[0], columns))):
        others = [find_column(on[-1], table, "the metadata", "on")]
    return sorted(Key(kind(own, theirs), own, theirs) for own in ours for theirs in others)


def _rows_of(cells: pa.Array, find: Callable[[str], int]) -> np.ndarray:
    numbers, values = encode([cells])
    return np.array([*map(find, values), -1])[numbers]


def _choose(
    keys: list[Key], batch: pa.RecordBatch, table: Metadata, options: dict[str, Any]
) -> Key:
    """The pair that fits: it has values in common, and none twice in the metadata.

    Failing that, one whose names agree. It may fit later documents, or be refused for its values.
    """
    finder = cache(lambda name, files: _finder(table[name], files))
    unique = cache(lambda name: len({*table[name], None}) > len(list(filter(None, table[name]))))
    sample, agreeing = batch[:_SAMPLE], list[Key]()
    for kind, alike in groupby(keys, key=lambda key: key.kind):
        fits: dict[Key, np.ndarray] = {}
        for key in alike:
            values = sample[key.own]
            if kind == VALUES and (
                agreeing or (not options["on"] and numbers_in(values) is not None)
            ):
                continue  # numbers agree by chance
            rows = _rows_of(values, finder(key.theirs, kind == FILE))
            common = (rows >= 0).mean() > (0.5 if kind == VALUES else 0)
            agreeing += [key] if common and kind != VALUES else []
            if unique(key.theirs) and (common or (kind == AUTHOR and options["author"])):
                fits[key] = rows
        if fits:
            best = max(fits, key=lambda key: (fits[key] >= 0).sum())
            for key in fits if kind != AUTHOR else ():
                if ((fits[key] != fits[best]) & (fits[key] >= 0)).any():
                    raise InputError(
                        f"the metadata could be joined on {best.theirs!r} or on {key.theirs!r}: "
                        "choose with on="
                    )
            return best
    for key in agreeing + [key for key in keys if key.kind in (AUTHOR, NAME) or len(keys) == 1]:
        return key
    raise InputError(
        f"no column of the metadata ({listed(list(table))}) has the values of a column of the "
        f"source ({listed(batch.schema.names)}). Name the key with on=, or with author=."
    )


@dataclass(frozen=True)
class Absent:
    """Of so many `rows`, how many the metadata lacks, and the key of the first that has one."""

    rows: int = 0
    count: int = 0
    example: str | None = None

    def __add__(self, other: "Absent") -> "Absent":
        return Absent(
            self.rows + other.rows, self.count + other.count, self.example or other.example
        )


class Join:
    """Adds the columns of the metadata to batches, or leaves a table of authors for the store."""

    def __init__(self, table: Metadata, options: dict[str, Any], request: Request) -> None:
        self.table, self._options, self._request = table, options, request
        self.key: Key | None = None
        self.of_authors = False
        self.absent = Absent()
        request.dated_elsewhere = bool(header_hits(list(table), request.wanted[1:2]))

    def copy(self, request: Request) -> "Join | None":
        """A join on the key that is settled, with its own count; None if it adds no columns."""
        other = copy(self)
        other.table, other._request, other.absent = {}, request, Absent()
        return None if self.of_authors else other

    def _settle(self, batch: pa.RecordBatch) -> Key:
        own, request = batch.schema.names, self._request
        keys = _keys(own, self.table, self._options, request)
        key = _choose(keys, batch, self.table, self._options)
        cells = self.table[key.theirs]
        check_ids(cells, "the metadata")
        check_unique(cells, "authors" if key.kind == AUTHOR else f"values of {key.theirs!r}")
        dated = any(
            header_hits([n], request.wanted[1:2]) and encode([batch[n][:_SAMPLE]])[1] for n in own
        )
        self.of_authors = key.kind == AUTHOR and (dated or not request.dated_elsewhere)
        self.table, self._find = {key.theirs: cells} | self.table, _finder(cells, key.kind == FILE)
        self._arrays = {name: text_array([*c, None]) for name, c in self.table.items()}
        if name_key(key.theirs) == name_key(key.own):
            del self._arrays[key.theirs]
        return key

    def __call__(self, batch: pa.RecordBatch, counted: bool = True) -> pa.RecordBatch:
        """The batch with the metadata's columns, unless those are about its authors."""
        own = dict(zip(batch.schema.names, batch.columns, strict=True))
        if self.key is None and not len(batch):  # a file without rows has the columns too
            return pa.record_batch({name: text_array([]) for name in self.table} | own)
        self.key = self.key or self._settle(batch)
        if self.of_authors:
            return batch
        cells = next((own[name] for name in matches(self.key.own, own)), pa.nulls(len(batch), TEXT))
        rows = _rows_of(cells, self._find)
        if counted:
            absent = cells.filter(rows < 0)
            example = next(iter(as_text(absent[:1]).to_pylist()), None)
            self.absent += Absent(len(rows), len(absent), example)
        added = {name: column.take(rows % len(column)) for name, column in self._arrays.items()}
        # What a sheet says of a file overrides what was found in it. A table's own columns hold.
        for name in own.keys() - {"text", "file", "folder"} if self._request.by_file else ():
            for theirs in matches(name, added)[:1]:
                own[name] = pc.coalesce(added.pop(theirs), as_text(own[name]))
        added = name_apart(added, list(own))
        self._request.joined = set(added)
        return pa.record_batch(own | added)

    def report(self, absent: Absent) -> None:
        """Refuse metadata that lacks all the documents, and report those that it lacks."""
        if self.key is None or not absent.count:
            return
        theirs = list(filter(None, self.table[self.key.theirs]))[:3]
        if absent.count == absent.rows:
            raise InputError(
                f"the metadata lists none of the documents: their {self.key.own!r} looks like "
                f"{absent.example!r}, and its {self.key.theirs!r} like {theirs}. Check on=."
            )
        logger.warning(
            "%d of %d rows are missing from the metadata, such as that whose %r is %r. They are "
            "kept, with those columns missing.",
            *(absent.count, absent.rows, self.key.own, absent.example),
        )
