"""Every use of a few words or phrases: the table that questions about them start from.

Such a table is an int32 array with a row for each use: its document, its place there, and its
extent in tokens.
"""

import re
import threading
from collections.abc import Iterator, Sequence
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np

from fastdbe.corpus import Corpus
from fastdbe.corpus.index import Index
from fastdbe.corpus.tokenizer import tokenize
from fastdbe.support.errors import InputError
from fastdbe.usage._concordance import find_uses
from fastdbe.usage.design import Design
from fastdbe.usage.scope import as_tuple
from fastdbe.usage.uses import quotas

LONGEST_PHRASE = 12  # words
KEPT_USES = 4_000_000  # of recent words, at 8 bytes each
_FINDING = threading.Lock()


class Term(NamedTuple):
    """A word of the vocabulary, or a phrase with the runs of tokens that spell it."""

    name: str
    spellings: tuple[tuple[int, ...], ...]

    @property
    def word(self) -> int | None:
        """Its index, if the vocabulary has it."""
        return self.spellings[0][0] if len(self.spellings[0]) == 1 else None

    @property
    def parts(self) -> list[int]:
        """The words that occur in any spelling."""
        return [word for run in self.spellings for word in run]


def find_term(index: Index, word: str) -> Term:
    """A word, or a phrase of known words. Declared phrases may be among its parts.

    >>> find_term(model, "Wear a mask").name
    'wear a mask'
    """
    if index.find_word(word) < 0:
        if re.search(r"\D,\S", word):
            raise InputError(f"{word!r} looks like several words: name each by itself")
        for parts in (word.split(), tokenize(word)):
            if len(parts) > LONGEST_PHRASE:
                raise InputError(f"a phrase has at most {LONGEST_PHRASE} words, not {len(parts)}")
            if len(parts) > 1 and (spellings := tuple(_spell(index, parts))):
                return Term(" ".join(index.words[i] for i in spellings[0]), spellings)
        for part in parts if len(parts) > 1 else ():
            index.word_index(part)
    found = index.word_index(word)
    return Term(index.words[found], ((found,),))


def _spell(index: Index, parts: list[str]) -> Iterator[tuple[int, ...]]:
    if not parts:
        yield ()
    for end in range(1, len(parts) + 1):
        if (first := index.find_word(" ".join(parts[:end]))) >= 0:
            yield from ((first, *rest) for rest in _spell(index, parts[end:]))


def find_terms(index: Index, words: Any, option: str = "words") -> list[Term]:
    """The distinct terms of one word or a list."""
    terms = list(dict.fromkeys(find_term(index, word) for word in as_tuple(words)))
    if not terms:
        raise InputError(f"{option} must hold at least one word")
    return terms


class Concordance:
    """Finds the uses of any number of terms in one pass over the tokens, and keeps the latest."""

    def __init__(self, corpus: Corpus):
        self.corpus = corpus
        self._places: dict[int, np.ndarray] = {}

    @cached_property
    def counts(self) -> np.ndarray:
        """Each word's uses."""
        return self.corpus.counts.sum(axis=0)

    def find(self, terms: Sequence[Term]) -> list[np.ndarray]:
        """The table of each term's uses. A phrase that never occurs is an error."""
        with _FINDING:
            places = self._places_of({run[0] for term in terms for run in term.spellings})
        tables = []
        for term in terms:
            uses = np.concatenate([self._follow(places[run[0]], run) for run in term.spellings])
            if term.word is None and not len(uses):
                raise InputError(f"the phrase {term.name!r} does not occur in the corpus")
            tables.append(uses)
        return tables

    def _places_of(self, words: set[int]) -> dict[int, np.ndarray]:
        corpus, kept = self.corpus, self._places
        places = {word: kept.pop(word) for word in words if word in kept}
        if missing := sorted(words - set(places)):
            wanted, cursor = np.zeros(len(self.counts) + 1, np.uint8), np.zeros_like(self.counts)
            ends = np.cumsum(self.counts[missing])
            wanted[1:][missing], cursor[missing] = 1, ends - self.counts[missing]
            uses = np.empty((ends[-1], 2), np.int32)
            find_uses(corpus.tokens, corpus.starts, corpus.ends, wanted, cursor, uses)
            places |= zip(missing, map(np.copy, np.split(uses, ends[:-1])), strict=True)
        size = self.counts[[*kept, *places]].sum()
        while kept and size > KEPT_USES:
            size -= len(kept.pop(next(iter(kept))))
        kept |= places
        return places

    def _follow(self, places: np.ndarray, run: tuple[int, ...]) -> np.ndarray:
        """The uses of a run of tokens, among the `places` of its first."""
        corpus = self.corpus
        for step, word in enumerate(run[1:], 1):
            at = corpus.starts[places[:, 0]] + places[:, 1] + step
            inside = at < corpus.ends[places[:, 0]]
            places = places[inside][corpus.tokens[at[inside]] == word]
        return np.column_stack([places, np.full(len(places), len(run), np.int32)])


def spread_uses(
    design: Design, uses: np.ndarray, limit: int, cells: np.ndarray | None = None
) -> np.ndarray:
    """Up to `limit` of the uses that a design compares, in its order, as evenly as `cells` allow.

    `cells` numbers the uses, with -1 to leave one out. By default they are the design's spans, and
    the sample is the one that a test of the whole vocabulary takes.
    """
    rows = design.rows[uses[:, 0]]
    if cells is None:
        cells = np.zeros(len(rows), np.int32)
        cells[rows >= 0] = design.span_of[design.documents["period"][rows[rows >= 0]]]
    (chosen,) = np.nonzero((rows >= 0) & (cells >= 0))
    chosen = chosen[np.argsort(rows[chosen].astype(np.int64) << 32 | uses[chosen, 1])]
    if len(chosen) <= limit:
        return uses[chosen]
    cells = cells[chosen].astype(np.min_scalar_type(cells.max()))
    available = np.bincount(cells)
    wanted = quotas(available[:, None], max(limit, int(np.count_nonzero(available))))[:, 0]
    cell = np.repeat(np.arange(len(wanted)), wanted)
    nth = np.arange(len(cell)) - (np.cumsum(wanted) - wanted)[cell] + 1
    ranks = (np.cumsum(available) - available)[cell] + (nth * available[cell] - 1) // wanted[cell]
    return uses[chosen[np.sort(np.argsort(cells, kind="stable")[ranks])]]
