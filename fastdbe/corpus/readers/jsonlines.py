"""JSON Lines, parsed natively a block at a time, to the batches that `jsonfiles` would give.

No rule of a platform is repeated here. `records` is asked about one object of each shape, and the
objects that it would change go through it. From a block that holds anything but whole objects, a
mistake included, `jsonfiles` reads the rest of the file.
"""

import codecs
import io
import json
from collections.abc import Iterable, Iterator
from functools import lru_cache
from itertools import chain, islice
from typing import Any

import numpy as np
import pyarrow as pa

from fastdbe.corpus import cells
from fastdbe.corpus.cells import TEXT, name_key, strings_from
from fastdbe.corpus.readers import _json, records
from fastdbe.corpus.readers.header import Wanted, wanted_keys
from fastdbe.corpus.readers.jsonfiles import DECODER, json_records, records_in
from fastdbe.corpus.workers import Workers
from fastdbe.support.errors import InputError

_BLOCK, _LONGEST_LINE = 4 << 20, 3 << 20
_MAX_SHAPES = 100_000


@lru_cache(maxsize=1 << 14)
def _last_part(name: str) -> str:
    return name_key(name).rpartition(".")[2]


class _Shapes:
    """Which objects of a file are one record each, just as they stand."""

    def __init__(self, wanted: Wanted, where: str) -> None:
        self.wanted, self.where = wanted, where
        self.texts = {
            _last_part(key) for keys in (*wanted[:1], *wanted_keys("text")) for key in keys
        }
        self._roles = {_last_part(key) for keys in wanted[:2] for key in keys}
        self._whole: dict[int, bool] = {0: False}
        self._telling = lru_cache(1 << 16)(self._tells)

    def _tells(self, key: str) -> int:
        if key in records.ALWAYS_READ:
            return _json.SHAPELESS
        if key in records.READ_BY_VALUE:
            return _json.BY_VALUE
        known = key in records.READ_BY_KIND or _last_part(key) in self._roles
        return _json.BY_KIND if known else _json.SILENT

    def others(self, block: "_Block") -> list[int]:
        """The rows that are not."""
        telling = np.fromiter(map(self._telling, block.table.key_list()), np.uint8)
        shapes, firsts, owners = np.unique(block.table.shapes(telling), True, True)
        whole = []
        for shape, row in zip(shapes.tolist(), firsts.tolist(), strict=True):
            if (found := self._whole.get(shape)) is None:
                value = block.value(row)
                found = list(islice(records_in([value], self.wanted, self.where), 2)) == [value]
                if len(self._whole) < _MAX_SHAPES:
                    self._whole[shape] = found
            whole.append(found)
        return np.flatnonzero(~np.array(whole, bool)[owners]).tolist()


class _Block:
    """Some lines. `lines` is their number, or -1 if they are left to the careful reader."""

    def __init__(self, text: bytes, shapes: _Shapes | None) -> None:
        self.text, self.table, self.lines = text, _json.Table(), -1
        self.rows = np.empty(0, np.int64)  # of the table: the records in their order
        self.keyed: set[str] = set()  # the fields whose keys are data
        self.objects = 0  # in the text
        self._texts = {0: text}  # all that the table was fed, by the first row of each
        self._flat: dict[int, dict[str, Any]] = {}
        if shapes is None or not _is_utf8(text):
            return
        lines = self.table.feed(text)
        self.objects = self.table.n_rows
        self.rows = np.arange(self.objects)
        try:
            if lines >= 0:
                self._expand(shapes)
                names, (used, counts, _) = self.table.name_list(), self.table.survey(self.rows)
                own = {names[column]: int(counts[column]) for column in used.tolist()}
                self.keyed = cells.keyed_by_data(
                    own, lambda prefix: self._under(names, {prefix})[1]
                )
                self.lines = lines
        except (InputError, RecursionError):
            pass  # the careful reader raises it again, after any mistake that comes before it

    def value(self, row: int) -> Any:
        """A row of the table as Python's objects."""
        text = self._texts[max(first for first in self._texts if first <= row)]
        return DECODER.raw_decode(text[slice(*self.table.span(row))].decode())[0]

    def _add(self, writer: _json.Writer) -> np.ndarray:
        """Put further objects in the table, and return their rows."""
        self._texts[first := self.table.n_rows] = writer.text()
        if self.table.feed(self._texts[first]) < 0:
            raise RecursionError  # they are too deep or too large for the table
        return np.arange(first, self.table.n_rows)

    def _expand(self, shapes: _Shapes) -> None:
        """Put the records in a page, a thread or a retweet in its place."""
        if not (others := shapes.others(self)):
            return
        others = sorted({0, *others})  # an object with the keys of an earlier record is one too
        writer, sizes, row = _json.Writer(), [1] * self.objects, 0

        def values() -> Iterator[Any]:
            nonlocal row
            for row in others:
                sizes[row] = 0
                yield self.value(row)

        for record in records_in(values(), shapes.wanted, shapes.where):
            writer.write(record)
            sizes[row] += 1
        self.rows = np.repeat(self.rows, sizes)
        self.rows[np.isin(self.rows, others)] = self._add(writer)

    def _flattened(self, rows: np.ndarray) -> list[dict[str, Any]]:
        for row in set(rows.tolist()) - self._flat.keys():
            self._flat[row] = cells.flattened(self.value(row))
        return [self._flat[row] for row in rows.tolist()]

    def _under(
        self, names: list[str], prefixes: set[str]
    ) -> tuple[np.ndarray, list[dict[str, Any]]]:
        """A mask of the records that have fields with any of some prefixes, and their cells."""
        starts = tuple(prefixes)
        marked = self.table.having(
            self.rows, np.array([n.startswith(starts) for n in names], np.uint8)
        )
        return marked, self._flattened(self.rows[marked])

    def batch(self, folded: set[str], texts: set[str]) -> pa.RecordBatch:
        """The records, with each field in `folded` as one cell. Columns whose names end in one of
        `texts` may hold lists of tokens, which the others have as JSON text."""
        names = self.table.name_list()
        marked, flat = self._under(names, folded) if folded else (self.rows[:0], [])
        if 2 * len(flat) > len(self.rows):
            return cells.folded_batch(self._flattened(self.rows), folded, names)
        if flat:
            cells.fold_up(flat, names, folded)
            writer = _json.Writer()
            for row in flat:
                writer.write(
                    {n: cells.cell_text(c) if type(c) is dict else c for n, c in row.items()}
                )
            self.rows[marked] = self._add(writer)
        names, (used, _, lists) = self.table.name_list(), self.table.survey(self.rows)
        cells.check_fields(len(used))
        kinds, offsets, missing, starts, letters = self.table.cells(self.rows, used)
        valid, columns = np.packbits(kinds, axis=1, bitorder="little"), {}
        for at, (column, absent) in enumerate(zip(used.tolist(), missing.tolist(), strict=True)):
            own = (valid[at], offsets[at], letters[starts[at] : starts[at + 1]])
            array = pa.Array.from_buffers(
                TEXT, len(self.rows), list(map(pa.py_buffer, own)), absent
            )
            of_strings = lists[column] in (_json.LIST, _json.LIST | _json.TEXT)
            if of_strings and _last_part(names[column]) in texts:
                pairs = zip(array.to_pylist(), (kinds[at] == _json.LIST).tolist(), strict=True)
                array = cells.column_array([json.loads(c) if listed else c for c, listed in pairs])
            columns[names[column]] = array
        return pa.record_batch(list(columns.values()), list(columns))


def _is_utf8(text: bytes) -> bool:
    try:
        strings_from(np.array([0, len(text)]), text).validate(full=True)
    except pa.ArrowInvalid:
        return False
    return True


def _blocks(file: io.TextIOWrapper) -> Iterator[bytes]:
    """The file as UTF-8, not yet checked, cut at the ends of lines where those are near."""
    source: Any = file.buffer if file.encoding in ("utf-8", "utf-8-sig") else file
    while block := source.read(_BLOCK):
        block += source.readline(_LONGEST_LINE)
        yield block if isinstance(block, bytes) else block.encode()


class _Text:
    """Blocks of UTF-8 as a file that is read once."""

    def __init__(self, blocks: Iterable[bytes]) -> None:
        self._texts, self._held = codecs.iterdecode(blocks, "utf-8-sig"), ""

    def read(self, size: int) -> str:
        while len(self._held) < size and (more := next(self._texts, "")):
            self._held += more
        text, self._held = self._held[:size], self._held[size:]
        return text


def json_batches(
    file: io.TextIOWrapper, wanted: Wanted, where: str, workers: Workers
) -> Iterator[pa.RecordBatch]:
    """The records of a JSON file that begins with an object."""
    shapes, folded, line, begun = _Shapes(wanted, where), set[str](), 1, False
    left: list[bytes] = []  # the block from which on the careful reader takes over
    blocks = workers.map(lambda text: _Block(text, None if left else shapes), _blocks(file))

    def regular() -> Iterator[tuple[_Block, set[str]]]:
        nonlocal line, begun
        for block in blocks:
            if block.lines < 0 or (not begun and block.objects < 2):  # one may be a whole export
                left.append(block.text)
                return
            folded.update(block.keyed)
            line, begun = line + block.lines, True
            if len(block.rows):
                yield block, set(folded)

    yield from workers.map(lambda pair: pair[0].batch(pair[1], shapes.texts), regular())
    if left:
        rest: Any = _Text(chain(left, (block.text for block in blocks)))
        found = json_records(rest, wanted, where, line if begun else None)
        yield from cells.record_batches(found, folded=folded)
