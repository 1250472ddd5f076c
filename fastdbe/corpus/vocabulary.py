"""Tokens as ids in a vocabulary, kept so that another vocabulary can be chosen later."""

from collections.abc import Callable, Iterable, Iterator, Mapping
from functools import cached_property
from itertools import pairwise
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from fastdbe.corpus import _count
from fastdbe.corpus._scan import Lexicon
from fastdbe.corpus.cells import as_text, string_buffers, text_array
from fastdbe.corpus.lookalikes import skeletons
from fastdbe.corpus.spool import Spool, let_go
from fastdbe.corpus.workers import Workers
from fastdbe.support.errors import InputError

_CHUNK = 1 << 20
_IN_MEMORY = 128 << 20  # bytes of tokens; a file takes only one writer at a time
Lazy = np.ndarray | Callable[[], np.ndarray]


def is_verbatim(options: Mapping[str, Any]) -> bool:
    """Whether a corpus's or a model's words came from anything but the default tokeniser."""
    return bool(options["tokenizer"] != "default")


def chunks(tokens: np.ndarray) -> Iterator[np.ndarray]:
    """Slices small enough that work on them stays in the cache."""
    for start in range(0, len(tokens), _CHUNK):
        yield (chunk := tokens[start : start + _CHUNK])
        let_go(chunk)


def count_words(tokens: np.ndarray, starts: np.ndarray, ends: np.ndarray, size: int) -> np.ndarray:
    """How often the documents use each id below `size`."""
    counts = np.zeros((1, size), np.int64)
    _count.count(tokens, starts, ends, np.zeros(len(starts), np.int32), counts)
    return counts[0]


class Tokens(NamedTuple):
    """Document i is `ids[starts[i]:ends[i]]`, which index the distinct words of `lexicon`."""

    lexicon: pa.Array
    ids: np.ndarray
    starts: np.ndarray
    ends: np.ndarray

    def counts(self) -> np.ndarray:
        """How often the documents use each word."""
        return count_words(self.ids, self.starts, self.ends, len(self.lexicon))

    def runs(self) -> Iterator[tuple[np.ndarray, np.ndarray]]:
        """The starts and ends of the documents, about a million tokens at a time."""
        cuts = np.flatnonzero(np.diff(np.cumsum(self.ends - self.starts) // _CHUNK)) + 1
        return ((self.starts[a:b], self.ends[a:b]) for a, b in pairwise([0, *cuts, None]))


class Run(NamedTuple):
    """Tokens with ids of their own, so that token i is `table[ids[i]]` in a larger lexicon."""

    ids: np.ndarray
    table: np.ndarray


def choose_words(
    lexicon: pa.Array, counts: np.ndarray, min_count: int, max_words: int | None
) -> list[str]:
    """The vocabulary: most frequent first, and ties by spelling."""
    table = pa.table({"count": counts, "word": lexicon}).filter(pa.array(counts >= min_count))
    if not len(table):
        raise InputError(
            f"no word occurs min_count={min_count} times in the {counts.sum():,} tokens: lower "
            "min_count, or check that text= names the column with the documents"
        )
    ranked = table.sort_by([("count", "descending"), ("word", "ascending")])
    return ranked["word"][:max_words].to_pylist()


def _sought(values: pa.Array, among: pa.Array) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Ids of some values, those of `among` or -1, and each id's first index in `among` or -1."""
    ids = (few := Lexicon()).intern(*string_buffers(as_text(values)))
    hits = few.intern(*string_buffers(as_text(among)), False)
    places, firsts = np.flatnonzero(hits >= 0), np.full(len(few), -1, np.int32)
    found, first = np.unique(hits[places], return_index=True)
    firsts[found] = places[first]
    return ids, hits, firsts


def distinct(respelt: pa.Array, lexicon: pa.Array) -> tuple[pa.Array, np.ndarray]:
    """The distinct words of a lexicon in which a few are `respelt`, and each old word's new id."""
    _, hits, firsts = _sought(respelt.filter(pc.not_equal(respelt, lexicon)), respelt)
    table = np.arange(len(respelt))
    table[hits >= 0] = firsts[hits[hits >= 0]]
    kept = table == np.arange(len(table))
    return respelt.filter(kept), (np.cumsum(kept, dtype=np.int32) - 1)[table]


def positions(values: pa.Array, among: pa.Array, alike: bool = False) -> np.ndarray:
    """The int32 index of each value in `among`, or with `alike` of a look-alike of it, or -1."""
    if not alike and 4 * len(values) < len(among):  # a table of the few is quicker to make
        ids, _, firsts = _sought(values, among)
        return np.asarray(firsts[ids])
    found = pc.index_in(values, value_set=among)
    if alike and found.null_count:
        found = pc.coalesce(found, pc.index_in(skeletons(values), value_set=skeletons(among)))
    return found.fill_null(-1).to_numpy()


class Coding:
    """A flat array of tokens. The k-th -1 in `tokens` stands for `lexicon[rare[k]]`.

    `lexicon` holds every known word, and begins with the `size` words of the vocabulary. A -1 in
    `rare`, or no `rare` at all, means that the word is not known. A saved corpus gives both
    arrays as functions, and so unpacks them only if they are needed.
    """

    def __init__(self, tokens: Lazy, rare: Lazy, lexicon: pa.Array, size: int) -> None:
        self._tokens, self._rare, self.lexicon, self.size = tokens, rare, lexicon, size

    def __reduce__(self) -> tuple[Any, ...]:
        return Coding, (self.tokens, self.rare, self.lexicon, self.size)

    @cached_property
    def tokens(self) -> np.ndarray:
        """Each token's place in the vocabulary, or -1."""
        return self._tokens() if callable(self._tokens) else self._tokens

    @cached_property
    def rare(self) -> np.ndarray:
        """The places in the lexicon of the tokens outside the vocabulary."""
        return self._rare() if callable(self._rare) else self._rare

    @classmethod
    def from_ids(
        cls,
        ids: Iterable[np.ndarray | Run],
        lexicon: pa.Array,
        words: list[str],
        folder: Path | None = None,
        through: np.ndarray | None = None,
        workers: Workers | None = None,
        size: int | None = None,
    ) -> "Coding":
        """Code chunks of ids in `lexicon`, or indices of such ids in `through`, for `words`.

        If their `size` in all is given and is modest, the workers write them straight to memory.
        """
        vocabulary = text_array(words)
        table = positions(lexicon, vocabulary).copy()
        outside = table < 0
        table[outside] = len(words) + np.arange(outside.sum())
        table = table if through is None else table[through]

        held = None if size is None or 4 * size > _IN_MEMORY else np.empty(size, np.int32)

        def code(job: tuple[int, np.ndarray, np.ndarray | slice]) -> tuple[np.ndarray, np.ndarray]:
            start, own, known = job
            coded, others = _count.code(own.astype(np.int32, copy=False), table[known], len(words))
            let_go(own)
            if held is not None:
                held[start : start + len(coded)], coded = coded, coded[:0]
            return coded, others

        def jobs() -> Iterator[tuple[int, np.ndarray, np.ndarray | slice]]:
            start = 0
            for chunk in ids:
                own, known = chunk if isinstance(chunk, Run) else (chunk, slice(None))
                yield start, own, known
                start += len(own)

        tokens, rare = Spool(folder), Spool(folder)
        for coded, others in (workers or Workers()).map(code, jobs()):
            tokens.write(coded)
            rare.write(others)
        if held is None:
            held = tokens.finish(np.int32)
        held.flags.writeable = False
        lexicon = pa.concat_arrays([vocabulary, lexicon.filter(pa.array(outside))])
        return cls(held, rare.finish(np.int32), lexicon, len(words))

    def recode(self, words: pa.Array, alike: bool) -> np.ndarray:
        """The tokens as ids in other words, by spelling or, with `alike`, by their looks."""
        if words.equals(self.lexicon[: self.size]):
            return self.tokens
        table = positions(self.lexicon, words, alike)
        result, used = Spool(), 0
        for chunk in chunks(self.tokens):
            coded = _count.translate(chunk, table)
            if len(self.rare):
                places = np.flatnonzero(chunk < 0)
                coded[places] = _count.translate(self.rare[used : used + len(places)], table)
                used += len(places)
            result.write(coded)
        return result.finish(np.int32)
