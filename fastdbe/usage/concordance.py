"""Every use of a few words or phrases: the table that questions about them start from.

Such a table is an int32 array with a row for each use: its document, its place there, and its
extent in tokens.
"""

import logging
import re
import threading
from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

import numpy as np

from fastdbe.corpus import Corpus
from fastdbe.corpus.index import Index
from fastdbe.corpus.tokenizer import tokenize
from fastdbe.support.errors import InputError, listed
from fastdbe.usage.sample import Uses, find_uses
from fastdbe.usage.scope import as_tuple

LONGEST_PHRASE = 12  # words
KEPT_USES = 4_000_000  # of recent words, at 8 bytes each
INDEXED_USES = 10 * KEPT_USES
_SEVERAL = re.compile(r"\D,\S")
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
    if (term := _look_up(index, word)) is not None:
        return term
    if _SEVERAL.search(word):
        raise InputError(f"{word!r} looks like several words: name each by itself")
    for parts in (word.split(), tokenize(word)):
        if len(parts) > LONGEST_PHRASE:
            raise InputError(f"a phrase has at most {LONGEST_PHRASE} words, not {len(parts)}")
    unknown = (part for part in parts if len(parts) > 1 and index.find_word(part) < 0)
    raise index.unknown(next(unknown, word))


def _look_up(index: Index, word: str) -> Term | None:
    if (found := index.find_word(word)) >= 0:
        return Term(index.words[found], ((found,),))
    for parts in () if _SEVERAL.search(word) else (word.split(), tokenize(word)):
        if 1 < len(parts) <= LONGEST_PHRASE and (spellings := tuple(_spell(index, parts))):
            return Term(" ".join(index.words[i] for i in spellings[0]), spellings)
    return None


def _spell(index: Index, parts: list[str]) -> Iterator[tuple[int, ...]]:
    if not parts:
        yield ()
    for end in range(1, len(parts) + 1):
        if (first := index.find_word(" ".join(parts[:end]))) >= 0:
            yield from ((first, *rest) for rest in _spell(index, parts[end:]))


def find_terms(index: Index, words: Any, option: str = "words") -> list[Term]:
    """The distinct terms of one word or a list. Those that the text lacks are left out with a
    warning, unless that leaves none."""
    found = {str(word): _look_up(index, word) for word in as_tuple(words)}
    if not found:
        raise InputError(f"{option} must hold at least one word")
    phrases = [term for term in found.values() if term and term.word is None]
    if phrases and len(found) > 1 and (corpus := getattr(index, "corpus", None)) is not None:
        tables = Concordance(corpus).search(phrases)
        absent = {term for term, uses in zip(phrases, tables, strict=True) if not len(uses)}
        found = {word: None if term in absent else term for word, term in found.items()}
    missing = [word for word, term in found.items() if term is None]
    if missing:
        try:
            reason = _never(find_term(index, missing[0]))
        except InputError as error:
            reason = error
        if len(missing) == len(found):
            raise reason
        logging.getLogger(__name__).warning(
            "Left out of %s: %s (%s).", option, listed(list(map(repr, missing))), reason
        )
    return list(dict.fromkeys(filter(None, found.values())))


def _never(phrase: Term) -> InputError:
    return InputError(f"the phrase {phrase.name!r} does not occur in the corpus")


class Concordance:
    """Finds the uses of any number of terms in one pass over the tokens, and keeps the latest."""

    def __init__(self, corpus: Corpus):
        self.corpus, self.counts = corpus, corpus.word_counts
        self._places: dict[int, np.ndarray] = {}
        self._all: Uses | None = None

    def index(self) -> None:
        """Find all words' uses now, if they fit in INDEXED_USES, so that no term needs a pass."""
        if self._all is None and self.counts.sum() <= INDEXED_USES:
            text = self.corpus.tokens, self.corpus.starts, self.corpus.ends
            self._all = find_uses(*text, self.counts, np.arange(len(self.counts)))

    def find(self, terms: Sequence[Term]) -> list[np.ndarray]:
        """The table of each term's uses. A phrase that never occurs is an error."""
        tables = self.search(terms)
        for term, uses in zip(terms, tables, strict=True):
            if term.word is None and not len(uses):
                raise _never(term)
        return tables

    def search(self, terms: Sequence[Term]) -> list[np.ndarray]:
        """The same, where such a phrase has an empty table."""
        with _FINDING:
            places = self._places_of({run[0] for term in terms for run in term.spellings})
        return [
            np.concatenate([self._follow(places[run[0]], run) for run in term.spellings])
            for term in terms
        ]

    def _places_of(self, words: set[int]) -> dict[int, np.ndarray]:
        if self._all is not None:
            return {word: self._all.part(word, word + 1).places for word in words}
        corpus, kept = self.corpus, self._places
        places = {word: kept.pop(word) for word in words if word in kept}
        if missing := sorted(words - set(places)):
            uses = find_uses(
                corpus.tokens, corpus.starts, corpus.ends, self.counts, np.array(missing)
            )
            parts = np.split(uses.places, uses.offsets[1:-1])
            places |= zip(missing, map(np.copy, parts), strict=True)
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
