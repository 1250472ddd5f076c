"""A text file as lines, or as whole columns where its rows are regular."""

import codecs
import io
import re
from collections import deque
from collections.abc import Iterator
from contextlib import suppress
from functools import partial
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa

from fastdbe.corpus.cells import BATCH_BYTES, BATCH_ROWS, MAX_CELL, strings_from
from fastdbe.corpus.readers import _rows
from fastdbe.corpus.workers import Workers
from fastdbe.support.errors import InputError

_LINE = re.compile(rb"[^\r\n]*+(?:\r\n?|\n)?")
_FEED = re.compile(rb"\n?")
_FIRST_BLOCK = 1 << 16
_MOST_RUNS = 200  # a block with more is left to the careful reader


class _Layout(NamedTuple):
    delimiter: int
    width: int
    last_name: bytes


class _Run(NamedTuple):
    """Some rows as columns. For each row and for their end: its place, and the lines before it."""

    columns: list[pa.Array]
    places: np.ndarray
    lines: np.ndarray


def _run(block: bytes, start: int, layout: _Layout) -> _Run:
    """The rows from `start` on that need no repair."""
    buffers, (places, lines) = _rows.split(block, start, *layout, BATCH_ROWS)
    columns = [strings_from(*pair) for pair in buffers]
    try:
        for column in columns:
            column.validate(full=True)
    except pa.ArrowInvalid:
        block[start : places[-1]].decode()  # which says what is wrong
        raise
    return _Run(columns, places, lines)


def _runs(layout: _Layout, pieces: list[memoryview]) -> tuple[bytes, deque[_Run]]:
    """A block and its runs, if it begins with a row."""
    block, runs, start = b"".join(pieces), deque[_Run](), 0
    with suppress(UnicodeError):  # which is raised again when the reader comes to it
        while start < len(block) and len(runs) < _MOST_RUNS:
            runs.append(run := _run(block, start, layout))
            start = run.places[-1] if run.columns else _rows.next_row(block, start, *layout[:2])
    return block, runs


def _blocks(file: io.TextIOWrapper) -> Iterator[list[memoryview]]:
    """A file as UTF-8, not yet checked, cut where rows seem to end. Each block is in pieces."""
    plain, rest, size = file.encoding in ("utf-8", "utf-8-sig"), memoryview(b""), _FIRST_BLOCK
    source: Any = file.buffer if plain else file
    while read := source.read(size):
        more = read if plain else read.encode()
        cut = _rows.last_row_end(more, rest.tobytes().count(b'"') % 2) or len(more)
        yield [rest, memoryview(more)[:cut]]
        rest, size = memoryview(more)[cut:], BATCH_BYTES
    yield from [[rest]] if rest else []


class Lines:
    """An iterator of lines with their ends. Those put in `again` come first.

    Once `columns` has told the layout, workers split the blocks that lie ahead. That changes no
    result: a run of theirs is used only if this reader comes to the very place of one of its rows.
    """

    def __init__(self, file: io.TextIOWrapper, where: str, workers: Workers | None = None) -> None:
        self.again: deque[str] = deque()
        self._where, self._workers, self._blocks = where, workers or Workers(), _blocks(file)
        self._ahead: Iterator[tuple[bytes, deque[_Run]]] | None = None
        self._block = b"".join(next(self._blocks, [])).removeprefix(codecs.BOM_UTF8)
        self._place, self._runs = 0, deque[_Run]()

    def _advance(self) -> bool:
        """Go on to the next block, if there is one."""
        unsplit = ((b"".join(pieces), deque[_Run]()) for pieces in self._blocks)
        following = next(self._ahead or unsplit, None)
        if following:
            (self._block, self._runs), self._place = following, 0
        return bool(following)

    def __iter__(self) -> "Lines":
        return self

    def __next__(self) -> str:
        if self.again:
            return self.again.popleft()
        found = _LINE.match(self._block, self._place)
        if found and found.end() < len(self._block) and len(found[0]) <= MAX_CELL:
            self._place = found.end()
            return found[0].decode()
        return self._across_blocks()

    def _across_blocks(self) -> str:
        pieces, size = list[bytes](), 0
        while not pieces or self._place == len(self._block):
            if pieces and (pieces[-1].endswith(b"\n") or not self._advance()):
                break
            cut = bool(pieces) and pieces[-1].endswith(b"\r")  # perhaps before its \n
            line = (_FEED if cut else _LINE).match(self._block, self._place)[0]  # type: ignore[index]
            pieces.append(line)
            self._place, size = self._place + len(line), size + len(line)
            if size > MAX_CELL and len(b"".join(pieces).decode(errors="ignore")) > MAX_CELL:
                raise InputError(f"{self._where} has a line of over {MAX_CELL:,} characters")
        if not size:
            raise StopIteration
        return b"".join(pieces).decode()

    def columns(self, delimiter: str, header: list[str]) -> tuple[list[pa.Array], int]:
        """The rows after `again` that need no repair, if any, and the number of their lines."""
        layout = _Layout(ord(delimiter), len(header), header[-1].encode())
        if self._ahead is None:
            self._ahead = self._workers.map(partial(_runs, layout), self._blocks)
        if self._place == len(self._block):
            self._advance()
        runs, place = self._runs, self._place
        while runs and runs[0].places[-1] < place + bool(runs[0].columns):
            runs.popleft()
        row = int(runs[0].places.searchsorted(place)) if runs else 0
        if runs and runs[0].places[row] == place:
            columns, places, lines = runs.popleft()
        else:
            row, (columns, places, lines) = 0, _run(self._block, place, layout)
        self._place = int(places[-1])
        return [column[row:] for column in columns], int(lines[-1] - lines[row])
