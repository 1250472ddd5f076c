"""A shard: the rows and tokens of a stretch of the source, with a lexicon of its own."""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, field
from functools import partial
from typing import NamedTuple

import numpy as np
import pyarrow as pa

from fastdbe.corpus._scan import Lexicon
from fastdbe.corpus.blocks import pack, write_plain
from fastdbe.corpus.cells import string_buffers, strings_from
from fastdbe.corpus.joining import Absent
from fastdbe.corpus.keeping import Keeping
from fastdbe.corpus.readers.naming import Naming
from fastdbe.corpus.splitting import Texts, holds_tokens, split_batch, texts_of
from fastdbe.corpus.spool import Shelf, Shelved
from fastdbe.corpus.tokenizer import Tokenizer, check_spaced
from fastdbe.corpus.vocabulary import count_words
from fastdbe.corpus.workers import Workers

SHARD = "shard-{}.bin"  # the file of one that was read on a cluster


class Rules(NamedTuple):
    """How batches are tokenised and kept."""

    text: str
    tokenizer: Tokenizer | None
    tokens: bool  # whether the source begins with lists of tokens
    lemmas: bool  # whether the readers mark the files' own lemmas
    keeping: Keeping | None
    packed: bool


class Piece(NamedTuple):
    """A batch on the shelf. Its token i is the shard's word `table[ids[i]]`.

    `sizes` has the number of tokens in each row, and `status` zero or why the row is skipped.
    """

    rows: int
    names: tuple[str, ...]
    block: Shelved
    ids: Shelved
    sizes: Shelved
    status: Shelved
    table: Shelved


@dataclass
class Shard:
    """`counts` has the uses of each of the `words` in all rows, and `tokens` says whether any came
    as lists."""

    pieces: list[Piece]
    words: pa.Array
    counts: np.ndarray
    packed: bool
    tokens: bool
    absent: Absent = field(default_factory=Absent)


class Tally:
    """Numbers words in the order of their first use, and adds up their counts."""

    def __init__(self) -> None:
        self._words, self._counts = Lexicon(), np.zeros(0, np.int64)
        self._only: tuple[pa.Array, np.ndarray] | None = None

    def add(self, words: pa.Array, counts: np.ndarray, distinct: bool = False) -> np.ndarray:
        """Return the ids of some words. The first need no look-up, if they are `distinct`."""
        only, self._only = self._only, None
        if only:
            self.add(*only)
        elif distinct and not len(self._words):
            self._only = words, counts
            return np.arange(len(words), dtype=np.int32)
        ids = self._words.intern(*string_buffers(words))
        if len(self._words) > len(self._counts):
            self._counts = np.append(self._counts, np.zeros(len(self._words), np.int64))
        np.add.at(self._counts, ids, counts)
        return ids

    def finish(self) -> tuple[pa.Array, np.ndarray]:
        """All words, and their counts."""
        if self._only:
            return self._only
        return strings_from(*self._words.buffers()), self._counts[: len(self._words)]


class _Done(NamedTuple):
    """A piece that lacks its table, and what that is made from."""

    piece: Callable[[Shelved], Piece]
    words: pa.Array
    counts: np.ndarray
    scanned: bool


def _shelve(rules: Rules, shelf: Shelf, job: tuple[pa.RecordBatch, Texts]) -> _Done:
    batch, given = job
    texts, (words, ids, sizes), status = split_batch(given)
    columns = dict(zip(batch.schema.names, batch.columns, strict=True)) | {rules.text: texts}
    columns = rules.keeping.reduced(columns) if rules.keeping else columns
    if rules.packed:
        block = shelf.keep(np.frombuffer(pack(columns), np.uint8))
    else:
        block = shelf.put(partial(write_plain, pa.record_batch(columns)))
    counts = count_words(ids, np.array([0]), np.array([len(ids)]), len(words))
    narrow = ids.astype(np.uint16) if len(words) <= 1 << 16 else ids
    arrays = map(shelf.keep, (narrow, sizes.astype(np.int32), status))
    piece = partial(Piece, len(batch), tuple(columns), block, *arrays)
    return _Done(piece, words, counts, given.is_scanned)


def read_shard(
    parts: Iterable[Iterable[pa.RecordBatch]],
    naming: Naming,
    rules: Rules,
    shelf: Shelf,
    workers: Workers,
    advance: Callable[[int], object],
    first: bool,
) -> Shard:
    """Tokenise and keep the batches that `naming` gives for some parts.

    The user's tokeniser runs on this thread, since it may not be thread-safe. The `first` shard
    looks at the script, which spares reading all of a source that will be refused.
    """
    any_tokens = False

    def jobs() -> Iterator[tuple[pa.RecordBatch, Texts]]:
        nonlocal any_tokens
        for batches in parts:
            tokens = rules.tokens
            for batch in batches:
                cells = batch[rules.text]
                any_tokens |= (tokens := tokens or holds_tokens(cells, rules.text))
                yield batch, texts_of(cells, rules.text, rules.tokenizer, tokens, rules.lemmas)

    tally, pieces = Tally(), list[Piece]()
    for done in workers.map(partial(_shelve, rules, shelf), jobs()):
        pieces.append(done.piece(shelf.keep(tally.add(done.words, done.counts))))
        if first and len(pieces) == 1 and pieces[0].rows >= 1000 and done.scanned:
            check_spaced(*tally.finish())
        advance(int(done.counts.sum()))
    absent = naming.join.absent if naming.join else Absent()
    return Shard(pieces, *tally.finish(), rules.packed, any_tokens, absent)
