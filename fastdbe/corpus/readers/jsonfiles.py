"""JSON Lines and JSON arrays, streamed, and the layouts in which pandas writes a table."""

import html
import json
import os
import re
from bisect import bisect
from collections.abc import Iterable, Iterator
from contextlib import suppress
from itertools import chain, islice
from typing import IO, Any

from fastdbe.corpus.cells import MAX_CELL, cell_text, flattened
from fastdbe.corpus.readers.header import Wanted, header_hits
from fastdbe.corpus.readers.opening import open_text, reading
from fastdbe.corpus.readers.records import find_records, holds_records
from fastdbe.support.errors import InputError

# Twitter's archive is a script that assigns one array.
JSON_START = re.compile(r'\s*(window\.YTD\.[\w.]+\s*=\s*)?(?=\{\s*["}]|\[\s*[\["{\]])')
_BETWEEN = re.compile(r"[\s,;\ufeff]*")
_BETWEEN_PARTS = re.compile(r"[\s,:]*")
_LIST = re.compile(r'"(\w+)"\s*:\s*\[\s*(?=\{)')
_BLOCK, _LARGE_SIZE, _ITEMS = 1 << 20, 3 << 20, 2000
_LARGE = object()
DECODER = json.JSONDecoder(parse_int=str, parse_float=str, parse_constant=lambda _: None)


class _Stream:
    """The values of a JSON file, one at a time. Numbers stay as typed."""

    def __init__(self, file: IO[str], wanted: Wanted, where: str, line: int = 1) -> None:
        self._file, self._wanted, self._where = file, wanted, where
        self._decode, self._text, self._lines = DECODER.raw_decode, file.read(_BLOCK), line
        self._place = start.end() if (start := JSON_START.match(self._text)) else 0

    def _read_on(self) -> bool:
        text, place = self._text, self._place
        if len(text) - place > MAX_CELL:
            raise InputError(
                f"{self._where} has an object of over {MAX_CELL:,} characters: write JSON Lines"
            )
        if more := self._file.read(max(_BLOCK, len(text) - place)):
            self._lines += text.count("\n", 0, place)
            self._text, self._place = text[place:] + more, 0
        return bool(more)

    def _next(self, between: re.Pattern[str] = _BETWEEN) -> str:
        """The character with which the next value begins, or nothing at the end."""
        while True:
            self._place = between.match(self._text, self._place).end()  # type: ignore[union-attr]
            if self._place < len(self._text) or not self._read_on():
                return self._text[self._place : self._place + 1]

    def _is_export(self) -> bool:
        """Whether a list of records has begun in the object. A page or a record stays whole."""
        for found in islice(_LIST.finditer(self._text, self._place), 100):
            with suppress(json.JSONDecodeError):
                outer = self._decode(self._text[self._place : found.end()] + "]}")[0]
                if found[1] == "data" or header_hits(list(outer), self._wanted[:2]) == 2:
                    return False
            with suppress(json.JSONDecodeError):
                if holds_records([self._decode(self._text, found.end())[0]], self._wanted):
                    return True
        return False

    def _value(self, inside: bool = False) -> Any:
        """The next value, or _LARGE if it is long and is better read in parts."""
        while True:
            try:
                value, end = self._decode(self._text, self._place)
                if end < len(self._text) or not inside or not self._read_on():  # a number may go on
                    self._place = end
                    return value
            except json.JSONDecodeError as error:
                # Only an error on the last line can come from where the block happens to end.
                final, size = self._text.find("\n", error.pos) >= 0, len(self._text) - self._place
                large, first = not final and size > _LARGE_SIZE, self._text[self._place]
                if large and (first == "[" or (first == "{" and self._is_export())):
                    return _LARGE
                if final or not self._read_on():
                    line = self._lines + error.lineno - 1
                    raise InputError(
                        f"{self._where}, line {line:,}: not valid JSON ({error.msg})"
                    ) from None

    def _parts(self) -> Iterator[Any]:
        """The values in a large object or array, a few thousand at a time."""
        closing, items = "]" if self._next() == "[" else "}", []
        self._place += 1
        while (following := self._next(_BETWEEN_PARTS)) != closing:
            if not following:
                raise InputError(f"{self._where} is cut short: its JSON is not closed")
            if (value := self._value(inside=True)) is not _LARGE:
                items.append(value if closing == "]" else {"value": value})
            if value is _LARGE or len(items) == _ITEMS:
                yield items
                items = []
                yield from self._parts() if value is _LARGE else ()
        self._place += 1
        yield items

    def __iter__(self) -> Iterator[Any]:
        """Each value at the top of the file or in an array there."""
        in_array = False
        try:
            while following := self._next():
                if following == ("]" if in_array else "["):
                    self._place, in_array = self._place + 1, not in_array
                elif (value := self._value()) is not _LARGE:
                    yield value
                else:
                    parts = ({"items": items} for items in self._parts())
                    yield from (part for part in parts if holds_records(part, self._wanted))
        except RecursionError:
            raise InputError(f"{self._where} nests its JSON too deeply") from None
        if in_array:
            raise InputError(f"{self._where} is cut short: its JSON array is not closed")


def _by_columns(value: Any) -> Iterable[Any]:
    """The rows of a table by columns, or else the value itself."""
    if not isinstance(value, dict) or not value:
        return (value,)
    columns = value.values()
    first = next(iter(columns))
    if isinstance(first, dict):  # pandas, orient="columns"
        if all(isinstance(column, dict) and "".join(column).isdecimal() for column in columns):
            return ({name: column.get(row) for name, column in value.items()} for row in first)
    elif isinstance(first, list):
        names, rows = value.get("columns"), value.get("data")
        if _all(names, str) and _all(rows, list):  # orient="split"
            return (dict(zip(names, row, strict=False)) for row in rows)  # type: ignore[arg-type, union-attr]
        alike = all(isinstance(column, list) and len(column) == len(first) for column in columns)
        if alike and not all(_all(column, dict) for column in columns):
            return (dict(zip(value, row, strict=True)) for row in zip(*columns, strict=True))
    return (value,)


def _all(items: Any, kind: type) -> bool:
    return isinstance(items, list) and all(isinstance(item, kind) for item in items)


def json_records(
    file: IO[str], wanted: Wanted, where: str, line: int | None = None
) -> Iterator[Any]:
    """The records of a JSON file, or of what is left of one from a `line` on."""
    values = iter(_Stream(file, wanted, where, line or 1))
    head = list(islice(values, 2))
    yield from records_in(chain(head, values), wanted, where, len(head) == 1 and line is None)


def records_in(
    values: Iterable[Any], wanted: Wanted, where: str, whole: bool = False
) -> Iterator[dict[str, Any]]:
    """The records in some values of a file. `whole` says that it has just the one."""
    for record in find_records(values, wanted, where, _by_columns, whole):
        if not isinstance(record, dict):
            raise InputError(
                f'{where} must hold objects such as {{"text": "some words", "time": '
                f'"2020-01-31"}}, not {json.dumps(record)[:60]}'
            )
        yield record


def long_posts_of(path: str) -> str:
    """The file in which the archive of X would keep the long posts of a file."""
    return os.path.join(os.path.dirname(path), "note-tweet.js")


def with_long_posts(records: Iterator[Any], path: str, beginning: str) -> Iterator[Any]:
    """The archive of X cuts a long post short, and keeps the whole in a file beside it."""
    other = long_posts_of(path)
    if not re.match(r"\s*window\.YTD\.tweets?\.", beginning) or not os.path.isfile(other):
        return records
    with reading(other), open_text(other, None) as (file, _):
        notes = [flattened(note) for note in _Stream(file, [], other) if isinstance(note, dict)]
    texts = filter(None, (cell_text(note.get("noteTweet.core.text")) for note in notes))
    whole = sorted((_letters(text), text) for text in texts)

    def restored(record: dict[str, Any]) -> dict[str, Any]:
        cut, dots, _ = str(flattened(record).get("tweet.full_text")).rpartition("…")
        start = _letters(html.unescape(cut))
        for letters, text in whole[bisect(whole, (start,)) :][:1] if dots and start else ():
            if letters.startswith(start) and "tweet" in record:
                return {"tweet": record["tweet"] | {"note_tweet": {"text": text}}}
        return record

    return map(restored, records)


def _letters(text: str) -> str:
    """What a post and its cut copy have in common, which begins with whom it answers."""
    return re.sub(r"@\w+|https?://\S*|\W", "", text)
