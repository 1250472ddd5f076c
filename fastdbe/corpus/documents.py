"""The source's rows, kept in blocks: raw text, dates and all other columns."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import cached_property, partial
from itertools import accumulate, pairwise, starmap
from typing import Any

import numpy as np
import pyarrow as pa

from fastdbe.corpus.blocks import Block, Packed, Plain, write_plain
from fastdbe.corpus.cells import TEXT, Codes, encode
from fastdbe.corpus.spool import Shelf, Spool
from fastdbe.corpus.workers import Workers
from fastdbe.support.errors import InputError
from fastdbe.support.resources import resolve_threads

MAX_ROWS = 2_000_000_000  # Documents are numbered in 32 bits.

# The `columns`, and the `rows` and `bytes` of each block.
Layout = dict[str, Any]


class Chunks(Sequence[pa.Array]):
    """A column, block by block. A chunk is read each time that it is asked for, and not kept."""

    def __init__(self, places: list[tuple[Block, str]]) -> None:
        self._places = places

    def __len__(self) -> int:
        return len(self._places)

    def __getitem__(self, index: Any) -> Any:
        if isinstance(index, slice):
            return Chunks(self._places[index])
        block, name = self._places[index]
        return block.column(name)

    def __iter__(self) -> Iterator[pa.Array]:
        for block, name in self._places:
            yield block.column(name)
            block.let_go()


class Documents:
    """Blocks of rows, end to end. A block may lack some of the `columns`."""

    def __init__(self, blocks: list[Block], columns: list[str]) -> None:
        self.blocks, self.columns = blocks, columns
        self._first_rows = np.cumsum([0, *(block.rows for block in blocks)])
        self._coded: dict[str, Codes] = {}
        if (rows := self._first_rows[-1]) > MAX_ROWS:
            raise InputError(
                f"a corpus holds at most {MAX_ROWS:,} rows, and this has {rows:,}: read fewer "
                "files, or join short texts into longer ones"
            )

    @classmethod
    def of(cls, batches: Iterable[pa.RecordBatch]) -> "Documents":
        """Keep some batches."""
        shelf, blocks, columns = Shelf(), list[Block](), dict[str, None]()
        for batch in batches:
            blocks.append(Plain(len(batch), shelf.put(partial(write_plain, batch))))
            columns |= dict.fromkeys(batch.schema.names)
        shelf.finish()
        return cls(blocks, list(columns))

    @classmethod
    def packed(cls, data: np.ndarray, layout: Layout, where: str = Block.where) -> "Documents":
        """The blocks that `write` wrote."""
        return cls.laid_out(Packed, lambda: data, layout, where)

    @classmethod
    def laid_out(
        cls, kind: type[Block], data: Callable[[], np.ndarray], layout: Layout, where: str
    ) -> "Documents":
        """Blocks of one kind that lie end to end, in what messages call `where`."""

        def block(rows: int, span: tuple[int, int]) -> Block:
            made = kind(rows, lambda: data()[span[0] : span[1]])
            made.where = where
            return made

        spans = pairwise(accumulate(layout["bytes"], initial=0))
        return cls(list(starmap(block, zip(layout["rows"], spans, strict=True))), layout["columns"])

    def __len__(self) -> int:
        return int(self._first_rows[-1])

    def __reduce__(self) -> tuple[Any, ...]:
        return Documents.packed, self._packed

    @cached_property
    def _packed(self) -> tuple[np.ndarray, Layout]:
        """Kept, since a search pickles its corpus for every fit."""
        layout = self.write(spool := Spool(), resolve_threads(None))
        return spool.finish(), layout

    def write(self, file: Any, threads: int) -> Layout:
        """Write the columns that are shown as packed blocks, end to end."""
        sizes = []
        with Workers(threads) as workers:
            for data in workers.map(_packed, self.blocks):
                file.write(data)
                sizes.append(len(data))
        rows = [block.rows for block in self.blocks]
        return {"columns": self.columns, "rows": rows, "bytes": sizes}

    def only(self, names: Iterable[str], coded: str | None) -> "Documents":
        """These rows without other columns, and without other `codes` in memory than `coded`.

        The blocks must have their `names`.
        """
        kept, shown = set(names), dict[int, dict[str, str]]()
        blocks = []
        for block in self.blocks:
            if id(block.names) not in shown:  # which most blocks share
                shown[id(block.names)] = {n: o for n, o in (block.names or {}).items() if n in kept}
            blocks.append(type(block)(block.rows, block.data, shown[id(block.names)]))
        other = Documents(blocks, [name for name in self.columns if name in kept])
        other._coded = {name: codes for name, codes in self._coded.items() if name == coded}
        return other

    def chunks(self, *names: str) -> Chunks:
        """A whole column, or several end to end, in the types that the source gave them."""
        return Chunks([(block, name) for name in names for block in self.blocks])

    def codes(self, name: str) -> Codes:
        """A whole column, with its distinct values numbered."""
        if name not in self._coded:
            self._coded[name] = encode(self.chunks(name), len(self))
        return self._coded[name]

    def take(self, name: str, slots: np.ndarray) -> pa.Array:
        """Some cells of a column, as text. Only the pages that hold them are read."""
        rising = bool((slots[1:] >= slots[:-1]).all())
        order = slice(None) if rising else np.argsort(slots, kind="stable")
        ordered = slots[order]
        cuts = np.searchsorted(ordered, self._first_rows)
        pieces, used = [pa.array([], TEXT)], np.flatnonzero(np.diff(cuts)).tolist()
        for i in used:
            rows = ordered[cuts[i] : cuts[i + 1]] - self._first_rows[i]
            # The copy frees the cells from their page.
            pieces.append(pa.concat_arrays([self.blocks[i].take(name, rows)]))
            self.blocks[i].let_go()
        taken = pieces[-1] if len(used) < 2 else pa.concat_arrays(pieces)
        return taken if isinstance(order, slice) else taken.take(np.argsort(order))

    def runs(self, count: int) -> Iterator[slice]:
        """Slices of `count` documents, each of about the size of an average block."""
        step = max(len(self) // max(len(self.blocks), 1), 1)
        return (slice(start, start + step) for start in range(0, count, step))


def _packed(block: Block) -> bytes:
    data = block.packed()
    block.let_go()
    return data
