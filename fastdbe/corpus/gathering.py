"""One pass over a source: its parts become shards side by side, which are joined in order."""

import os
from collections.abc import Callable, Generator, Iterable, Iterator, Sequence
from functools import partial
from itertools import chain
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa

from fastdbe.corpus import _count
from fastdbe.corpus.blocks import Block, Packed, Plain
from fastdbe.corpus.cells import encode, name_key
from fastdbe.corpus.dates import read_dates
from fastdbe.corpus.datetext import UNREADABLE
from fastdbe.corpus.documents import Documents
from fastdbe.corpus.joining import Absent
from fastdbe.corpus.keeping import Keeping
from fastdbe.corpus.periods import NO_DATE
from fastdbe.corpus.readers.header import AUTHORS
from fastdbe.corpus.readers.naming import Naming, respelt
from fastdbe.corpus.readers.opening import unpacking_memory
from fastdbe.corpus.readers.sources import Part, read_parts
from fastdbe.corpus.shards import SHARD, Piece, Rules, Shard, Tally, read_shard
from fastdbe.corpus.skipping import skip_rows
from fastdbe.corpus.splitting import holds_tokens
from fastdbe.corpus.spool import Shelf, Shelved, let_go, spooled
from fastdbe.corpus.tokenizer import Tokenizer
from fastdbe.corpus.vocabulary import Run
from fastdbe.corpus.workers import Workers, has_backend
from fastdbe.support.resources import memory_limit

# Smaller files take more time in Python than outside the GIL, so one thread reads them in turn.
_SMALL_FILE = 1 << 17


def _check_first_dates(times: pa.Array, options: dict[str, Any]) -> None:
    """Refuse a column that holds no dates before reading all of a large source."""
    if options["period"] is not None and len(times) >= 1000:
        filled = encode([times[:1000]])[0] >= 0
        if (
            filled.all()
            and (read_dates([times[:1000]], options["date_format"]).precision == UNREADABLE).all()
        ):
            skip_rows(np.full(1000, NO_DATE), [times], options, filled)


def _keeping(options: dict[str, Any], naming: Naming) -> Keeping | None:
    if options["columns"] is None:
        return None
    needed = [*naming.chosen.values(), *(AUTHORS if options["author"] is None else ())]
    needed += [naming.join.key.own] if naming.join and naming.join.key else []
    return Keeping(list(options["columns"]), needed)


def _is_small(part: Part) -> bool:
    return isinstance(part.source, tuple) and os.path.getsize(part.paths[0]) < _SMALL_FILE


def _most_at_once(parts: Sequence[Part]) -> int:
    """How many files can be unpacked side by side in a quarter of the memory."""
    return memory_limit() // 4 // (max(unpacking_memory(part.paths[0]) for part in parts) + 1)


def _stretches(parts: Sequence[Part]) -> list[list[Part]]:
    """Each large file alone, and the small ones between them together."""
    stretches, small = list[list[Part]](), False
    for part in parts:
        after, small = small, _is_small(part)
        if not (small and after):
            stretches.append([])
        stretches[-1].append(part)
    return stretches


def read_shards(
    source: Any,
    options: dict[str, Any],
    naming: Naming,
    tokenizer: Tokenizer | None,
    folder: Path | None,
    shelf: Shelf,
    workers: Workers,
    advance: Callable[[int], object],
) -> Generator[Shard]:
    """The shards of a source in order. Writes the columns that were chosen in `options`."""
    parts, sharing = read_parts(source, naming.request, naming.check), False
    if (first := next(parts, None)) is not None and first.paths:
        files = [first, *parts]
        sharing = has_backend() or bool(folder and any(folder.glob(SHARD.format("*"))))
        sharing = sharing and sum(len(file.pieces()) for file in files) > 1
        parts = iter(files[1:])
    for part in chain(filter(None, [first]), parts):
        batches = naming.batches(part, Workers() if sharing else workers)
        if (head := next(batches, None)) is not None:
            break
    else:
        return
    options |= naming.chosen
    _check_first_dates(head[options["time"]], options)
    tokens = holds_tokens(head[options["text"]], options["text"])
    keeping = _keeping(options, naming)
    rules = Rules(options["text"], tokenizer, tokens, naming.request.lemmas, keeping, bool(folder))
    settled, begun = naming.copy(), chain([head], batches)

    def shard(own: Iterable[Part], first: bool, going_on: bool = False) -> Shard:
        reader = naming if going_on else settled.copy()
        others = (reader.batches(p, Workers() if _is_small(p) else workers) for p in own)
        streams = chain([begun] * going_on, others)
        return read_shard(streams, reader, rules, shelf, workers, advance, first)

    if not part.paths:
        yield shard(parts, True, True)
        return
    files = [part, *parts]
    most = 1 if tokenizer else _most_at_once(files)
    if sharing:
        from fastdbe.corpus.cluster import shared_shards

        apart = [piece for own in files for piece in own.pieces()]

        def here(numbers: list[int]) -> Iterator[Shard]:
            return workers.side_by_side(
                [partial(shard, [apart[at]], at == 0) for at in numbers], most
            )

        yield from shared_shards(apart, settled, rules, options, folder, shelf, here, advance)
    else:
        (_, *small), *others = _stretches(files)
        jobs = [partial(shard, own, False) for own in others]
        yield from workers.side_by_side([partial(shard, small, True, True), *jobs], most)


class Gathered:
    """All rows of a source, and their tokens as ids in one `lexicon`.

    `status` is zero for each row or says why it is skipped, and `offsets` where its tokens begin.
    """

    def __init__(self, shards: Iterable[Shard], shelf: Shelf, folder: Path | None) -> None:
        tally, blocks, self.tokens, self.absent = Tally(), list[Block](), False, Absent()
        self._pieces: list[tuple[Piece, Shelved]] = []
        spellings, shown = dict[str, str](), dict[tuple[str, ...], dict[str, str]]()
        for shard in shards:
            table = shelf.keep(tally.add(shard.words, shard.counts, distinct=True))
            self.tokens, self.absent = self.tokens or shard.tokens, self.absent + shard.absent
            for piece in shard.pieces:
                if (names := piece.names) not in shown:
                    spellings = {name_key(name): name for name in reversed(names)} | spellings
                    shown[names] = dict(zip(respelt(names, spellings), names, strict=True))
                kind = Packed if shard.packed else Plain
                blocks.append(kind(piece.rows, piece.block, shown[names]))
                self._pieces.append((piece._replace(names=()), table))
        shelf.finish()
        columns = dict.fromkeys(name for names in shown.values() for name in names)
        self.documents = Documents(blocks, list(columns))
        self.lexicon, self._counts = tally.finish()
        self.status = np.empty(len(self.documents), np.int8)
        self.offsets = spooled(self._offsets(), folder, np.int64)

    def _offsets(self) -> Iterator[np.ndarray]:
        row, ends = 0, np.zeros(1, np.int64)
        yield ends
        for piece, _ in self._pieces:
            self.status[row : (row := row + piece.rows)] = piece.status()
            yield (ends := ends[-1] + np.cumsum(piece.sizes(), dtype=np.int64))
            let_go(piece.status())

    def runs(self) -> Iterator[Run]:
        """All tokens, a batch at a time."""
        for piece, table in self._pieces:
            yield Run(piece.ids(), table()[piece.table()])
            let_go(table())

    def counts(self, skipped: np.ndarray) -> np.ndarray:
        """How often the rows use each word, but for those that a mask marks as skipped."""
        counts, row = self._counts.copy(), 0
        for piece, table in self._pieces:
            first, row = row, row + piece.rows
            if skipped[first:row].any():
                ids = piece.ids()[np.repeat(skipped[first:row], piece.sizes())]
                np.subtract.at(counts, table()[piece.table()[ids]], 1)
                let_go(piece.ids())
        return counts

    def ids(self, folder: Path | None) -> np.ndarray:
        """All tokens in one array."""

        def translated(run: Run) -> np.ndarray:
            ids = _count.translate(run.ids.astype(np.int32, copy=False), run.table)
            let_go(run.ids)
            return ids

        return spooled(map(translated, self.runs()), folder)
