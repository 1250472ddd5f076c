"""A batch of the source's rows as bytes: plain while it is temporary, and packed to be kept."""

import json
import struct
import zlib
from collections.abc import Callable, Iterable, Mapping
from functools import cached_property
from itertools import pairwise
from typing import Any

import numpy as np
import pyarrow as pa

from fastdbe.corpus.cells import TEXT, as_text, is_text, string_buffers
from fastdbe.corpus.spool import let_go
from fastdbe.support.errors import InputError

_PAGE, _PAGE_ROWS = 1 << 15, 1 << 11  # what is unpacked of a column to get at one cell
_ZSTD = pa.Codec("zstd", 1)
_LEAD = struct.Struct("<II")  # the size and the checksum of a packed block's header
# A page's rows, bytes, bytes when unpacked and checksum, and whether it holds text.
Page = list[int]


class Block:
    """Some rows. `data` gives their bytes, which are not needed before a cell is.

    `names` maps each column that is shown to its name in the bytes. None shows them as they are.
    """

    where = "the corpus"  # as messages call it

    def __init__(
        self, rows: int, data: Callable[[], np.ndarray], names: Mapping[str, str] | None = None
    ) -> None:
        self.rows, self.data, self.names = rows, data, names

    def _own(self, name: str) -> str | None:
        return name if self.names is None else self.names.get(name)

    def _shown(self, stored: Iterable[str]) -> Mapping[str, str]:
        return {name: name for name in stored} if self.names is None else self.names

    def column(self, name: str) -> pa.Array:
        """A column in the type that the source gave it. One that these rows lack is all missing."""
        raise NotImplementedError

    def take(self, name: str, rows: np.ndarray) -> pa.Array:
        """The cells of a column in some rows, which are in rising order, as text."""
        return as_text(_cells(self.column(name), rows))

    def packed(self) -> bytes:
        """A packed block with the columns that are shown."""
        raise NotImplementedError

    def let_go(self) -> None:
        """Let what has been read of a mapped file leave this process's memory."""
        let_go(self.data())


def _cells(column: pa.Array, rows: np.ndarray) -> pa.Array:
    adjacent = len(rows) == 1 or (np.diff(rows) == 1).all()
    return column.slice(rows[0], len(rows)) if adjacent else column.take(rows)


class Plain(Block):
    """An Arrow stream of one batch, whose cells are read in place."""

    @cached_property
    def _batch(self) -> pa.RecordBatch:
        return pa.ipc.open_stream(pa.py_buffer(self.data())).read_next_batch()

    def column(self, name: str) -> pa.Array:
        index = -1 if (own := self._own(name)) is None else self._batch.schema.get_field_index(own)
        return self._batch.column(index) if index >= 0 else pa.nulls(self.rows, TEXT)

    def packed(self) -> bytes:
        return pack({name: self.column(name) for name in self._shown(self._batch.schema.names)})


def write_plain(batch: pa.RecordBatch, file: Any) -> None:
    """Write a batch as a plain block."""
    # The buffer gathers the many small writes of a stream, and lets large ones through.
    sink = pa.BufferedOutputStream(pa.PythonFile(file, "w"), 1 << 16)
    with pa.ipc.new_stream(sink, batch.schema) as stream:
        stream.write_batch(batch)
    sink.detach()


class Packed(Block):
    """Each column as compressed pages, after a header that lists them. See docs/formats.md."""

    def _checked(self, data: np.ndarray, checksum: int) -> np.ndarray:
        if zlib.crc32(data.data) != checksum:
            raise damaged(self.where, "the checksum of its documents does not match")
        return data

    def _pages(self) -> dict[str, tuple[int, list[Page]]]:
        """Where each column's pages begin, and those pages."""
        data = self.data()
        size, checksum = _LEAD.unpack(data[: _LEAD.size].data)
        start, found = _LEAD.size + size, {}
        header = self._checked(data[_LEAD.size : start], checksum)
        for name, (length, pages) in json.loads(header.tobytes()).items():
            found[name], start = (start, pages), start + length
        return found

    @cached_property
    def _asked(self) -> dict[str, np.ndarray]:
        return {}

    def _table(self, name: str) -> np.ndarray:
        """A row for each page of a column: its first row, its place, and what the header says.

        Only those that are asked for are kept, since all of a wide source's would be many.
        """
        if name not in self._asked:
            start, pages = self._pages().get(self._own(name) or "", (0, []))
            listed = np.array(pages, np.int64).reshape(-1, 5)
            places = listed[:, :2].cumsum(axis=0) - listed[:, :2] + [0, start]
            self._asked[name] = np.hstack([places, listed])
        return self._asked[name]

    def _unpacked(self, page: list[int], data: np.ndarray) -> pa.Array:
        _, start, rows, length, size, checksum, text = page
        plain = _ZSTD.decompress(self._checked(data[start : start + length], checksum), size)
        try:
            if text:
                sizes, offsets = np.frombuffer(plain, "<u4", rows), np.zeros(rows + 1, np.int64)
                np.cumsum(np.maximum(sizes, 1) - 1, out=offsets[1:])
                valid = None if sizes.all() else pa.array(sizes > 0).buffers()[1]
                buffers = pa.py_buffer(offsets), plain[4 * rows :], valid
                cells = pa.LargeStringArray.from_buffers(rows, *buffers)
            else:
                cells = pa.ipc.open_stream(plain).read_next_batch().column(0)
            cells.validate()
        except (ValueError, IndexError) as error:
            raise damaged(self.where, str(error)) from error
        return cells

    def column(self, name: str) -> pa.Array:
        pieces = [self._unpacked(page, self.data()) for page in self._table(name).tolist()]
        if len(pieces) > 1:
            return pa.concat_arrays(pieces)
        return pieces[0] if pieces else pa.nulls(self.rows, TEXT)

    def take(self, name: str, rows: np.ndarray) -> pa.Array:
        if not len(table := self._table(name)):
            return pa.nulls(len(rows), TEXT)
        cuts, data = np.append(rows.searchsorted(table[:, 0]), len(rows)), self.data()
        pieces = [
            _cells(
                self._unpacked(table[i].tolist(), data), rows[cuts[i] : cuts[i + 1]] - table[i, 0]
            )
            for i in (cuts[1:] > cuts[:-1]).nonzero()[0].tolist()
        ]
        return as_text(pa.concat_arrays(pieces))

    def packed(self) -> bytes:
        found, data = self._pages(), self.data()

        def stored(start: int, pages: list[Page]) -> list[tuple[Page, Any]]:
            return [(page, data[start : (start := start + page[1])]) for page in pages]

        return _with_header({name: stored(*found[own]) for name, own in self._shown(found).items()})


def damaged(where: str, reason: str) -> InputError:
    """The error for a saved corpus that cannot be read."""
    return InputError(f"{where} is damaged ({reason}). Build it again.")


def _page(rows: int, plain: Any, text: bool) -> tuple[Page, Any]:
    data = _ZSTD.compress(plain, asbytes=True)
    return [rows, len(data), len(plain), zlib.crc32(data), int(text)], data


def _stream(cells: pa.Array) -> pa.Buffer:
    sink = pa.BufferOutputStream()
    with pa.ipc.new_stream(sink, pa.schema([("", cells.type)])) as stream:
        stream.write_batch(pa.record_batch([cells], [""]))
    return sink.getvalue()


def _paged(cells: pa.Array) -> list[tuple[Page, Any]]:
    if not is_text(cells.type):
        step = _PAGE_ROWS if pa.types.is_primitive(cells.type) else len(cells)
        pieces = (cells[start : start + step] for start in range(0, len(cells), step))
        return [_page(len(piece), _stream(piece), False) for piece in pieces]
    offsets, letters = string_buffers(cells := as_text(cells))
    sizes = np.diff(offsets).astype("<u4")
    sizes += np.array(cells.is_valid()) if cells.null_count else 1
    marks = np.arange(0, len(cells), _PAGE_ROWS)
    if offsets[-1] - offsets[0] > _PAGE * len(marks):
        marks = np.searchsorted(offsets, np.arange(offsets[0], offsets[-1], _PAGE))
    cuts = dict.fromkeys([*marks.tolist(), len(cells)])
    return [
        _page(b - a, b"".join([sizes[a:b].data, letters[offsets[a] : offsets[b]].data]), True)
        for a, b in pairwise(cuts)
    ]


def _with_header(columns: dict[str, list[tuple[Page, Any]]]) -> bytes:
    listed = {
        name: [sum(page[1] for page, _ in pages), [page for page, _ in pages]]
        for name, pages in columns.items()
    }
    header = json.dumps(listed, separators=(",", ":")).encode()
    stored = (data for pages in columns.values() for _, data in pages)
    return b"".join([_LEAD.pack(len(header), zlib.crc32(header)), header, *stored])


def pack(columns: Mapping[str, pa.Array]) -> bytes:
    """Some columns as a packed block."""
    return _with_header({name: _paged(cells) for name, cells in columns.items()})
