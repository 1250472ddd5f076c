"""Finding words and periods by the names that people type."""

import difflib
from collections.abc import Sequence
from functools import cached_property
from typing import Any

import numpy as np

from fastdbe.corpus.cells import plain_value
from fastdbe.corpus.counts import Counts
from fastdbe.corpus.lemmas import Lemmas
from fastdbe.corpus.lookalikes import skeleton
from fastdbe.corpus.months import fold
from fastdbe.corpus.tokenizer import normalize, tokenize
from fastdbe.support.errors import InputError, listed

#: Fewer uses of a word in a period are strays.
STRAY_USES = 3


def find_period(periods: Sequence[str], period: Any) -> int:
    """The index of a period, given its label; `2020` finds `"2020"`."""
    if plain_value(period) not in periods:
        raise InputError(f"no period {period!r}; the periods are {listed(periods)}")
    return periods.index(plain_value(period))


def representative_periods(counts: np.ndarray, most: int) -> np.ndarray:
    """Up to `most` periods that have a count: the largest from each equal stretch of time.

    >>> representative_periods(np.array([0, 1, 5, 0, 2, 9, 0]), 2)
    array([2, 5])
    """
    used = np.flatnonzero(counts)
    if not 0 < most < len(used):
        return used[:most]
    stretches = np.array_split(np.arange(used[0], used[-1] + 1), most)
    return np.array([part[counts[part].argmax()] for part in stretches if counts[part].any()])


def established(counts: np.ndarray) -> np.ndarray:
    """Which words have more than stray uses. Where most of the text is strays, every use counts.

    >>> established(np.array([40, 3, 2, 0])).tolist(), established(np.array([3, 2, 2, 0])).tolist()
    ([True, True, False, False], [True, True, True, False])
    """
    enough = counts >= STRAY_USES
    tiny = 2 * (counts * enough).sum(axis=-1, keepdims=True) < counts.sum(axis=-1, keepdims=True)
    return np.asarray(enough | (tiny & (counts > 0)))


class Index:
    """The look-ups of whatever has words, periods and counts: corpora, models and baselines.

    It sets either `counts` or `sparse_counts`, and the other follows from that.
    """

    words: list[str]
    periods: list[str]

    @cached_property
    def counts(self) -> np.ndarray:
        """Uses of each word in each period: periods × words."""
        counts = np.asarray(self.sparse_counts)
        counts.flags.writeable = False
        return counts

    @cached_property
    def sparse_counts(self) -> Counts:
        """The cells of `counts` that are used."""
        return Counts.of(self.counts)

    @property
    def word_counts(self) -> np.ndarray:
        """Each word's uses in all periods."""
        return np.asarray(self.sparse_counts.sum(axis=0))

    @cached_property
    def _word_ids(self) -> dict[str, int]:
        return {word: index for index, word in enumerate(self.words)}

    @cached_property
    def _folded_ids(self) -> dict[str, int]:
        """Reversed, so that of two words that differ only in case the more frequent wins."""
        return {skeleton(normalize(word)): i for word, i in reversed(self._word_ids.items())}

    @cached_property
    def _lemmas(self) -> Lemmas | None:
        return Lemmas.kept(getattr(self, "corpus_options", None) or getattr(self, "options", {}))

    @cached_property
    def _forms(self) -> dict[str, list[str]]:
        forms: dict[str, list[str]] = {}
        for form, lemmas in self._lemmas.forms.items() if self._lemmas else ():
            for part in dict.fromkeys(" ".join(lemmas).split()):
                forms.setdefault(part, []).append(form)
        return forms

    def forms(self, word: str) -> tuple[tuple[str, ...], ...]:
        """For each part of a word or phrase, the ways in which the text may write it."""
        return tuple((part, *self._forms.get(part, ())) for part in word.split() or [word])

    def lemma(self, word: str) -> str:
        """What a word or phrase counts as: its commonest lemma, or without lemmas itself."""
        return " ".join(map(self._lemmas.of, word.split())) if self._lemmas else word

    def find_word(self, word: str) -> int:
        """The index of a word as typed or, failing that, spelt otherwise or as a lemma; or -1."""
        if not isinstance(word, str):
            raise InputError(f"a word must be a string, not {word!r}")
        for spelling in (word, normalize(word)):
            if spelling in self._word_ids:
                return self._word_ids[spelling]
        if " " in word and (phrase := " ".join(tokenize(word))).count(" ") >= word.count(" "):
            word = phrase if self.lemma(phrase) in self._word_ids else word  # l'état de droit
        found = self._folded_ids.get(skeleton(normalize(word)), -1)
        for spelling in (normalize(word), word) if found < 0 and self._lemmas else ():
            found = found if found >= 0 else self._word_ids.get(self.lemma(spelling), -1)
        return found

    def find_words(self, words: Sequence[str]) -> np.ndarray:
        """`find_word` for each of some words."""
        return np.array([self.find_word(word) for word in words], np.int64)

    def word_index(self, word: str) -> int:
        """Like `find_word`, but an unknown word is an error that lists near matches."""
        if (index := self.find_word(word)) < 0:
            raise self.unknown(word)
        return index

    def unknown(self, word: str) -> InputError:
        """The error for a word that the vocabulary lacks."""
        typed = normalize(word[:100])
        near = [other for other in self.words if fold(other) == fold(typed)]
        close = difflib.get_close_matches(skeleton(typed), self._folded_ids, 5)
        near = list(dict.fromkeys(near + [self.words[self._folded_ids[c]] for c in close]))[:5]
        hint = f"; near matches: {', '.join(near)}" if near else ""
        if len(word.split()) > 1:
            hint = ": a phrase has a vector only if phrases= declared it"
        return InputError(f"{word!r} is not in the vocabulary{hint}")

    def period_index(self, period: Any) -> int:
        """The index of a period, given its label; `2020` finds `"2020"`."""
        return find_period(self.periods, period)

    @cached_property
    def period_tokens(self) -> np.ndarray:
        """The uses of all words in each period."""
        return np.asarray(self.sparse_counts.sum(axis=1))

    def period_range(self, start: Any, end: Any, purpose: str) -> tuple[int, int]:
        """The indices of two periods to compare: by default the first and the last with text."""
        filled = np.flatnonzero(self.period_tokens)
        if len(filled) < 2:
            raise InputError(
                f"{purpose} needs at least two periods with words of the vocabulary, and there is "
                "one: choose a shorter period="
            )
        first = int(filled[0]) if start is None else self.period_index(start)
        last = int(filled[-1]) if end is None else self.period_index(end)
        between = f"{self.periods[first]} and {self.periods[last]}"
        if first >= last:
            raise InputError(f"{purpose} needs two periods, start before end, not {between}")
        if np.count_nonzero((filled >= first) & (filled <= last)) < 2:
            raise InputError(f"fewer than two periods between {between} have documents")
        return first, last
