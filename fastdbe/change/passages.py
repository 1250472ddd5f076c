"""From a use among the tokens to the passage that holds it in the raw text."""

import re
from functools import lru_cache
from itertools import takewhile
from operator import eq

import numpy as np

from fastdbe.corpus import Corpus

# A longer document is cut down to this many characters round the word.
PASSAGE = 600
# A use is told from the word's others by this many tokens on each side, within so many characters.
NEIGHBORS, NEARBY = 3, 100
# What the tokeniser may drop between the words of a phrase.
_BETWEEN = r"(?:&#?\w+;|</?\w+>|[#@]\w+|\W)"


def passages(
    corpus: Corpus, word: str, documents: np.ndarray, places: np.ndarray
) -> tuple[list[str], list[int], list[int]]:
    """For each use of a word its document or, of a long one, the part round the use; and where the
    word starts and ends in that. The two are equal if the tokeniser respelt it past finding."""
    distinct, owners = np.unique(documents, return_inverse=True)
    texts, pattern = corpus.texts(distinct), spelling(word)
    found, starts, ends = [], [], []
    for text, document, place in zip(
        map(texts.__getitem__, owners), documents, places, strict=True
    ):
        seen = [match.start() for match in pattern.finditer(text)] if len(text) <= PASSAGE else []
        start = seen[0] if len(seen) == 1 else _locate(corpus, text, word, document, place)
        first, last = _bounds(text, start, PASSAGE)
        match = pattern.match(text, start)
        found.append(text[first:last])
        starts.append(start - first)
        ends.append(min(match.end() if match else start, last) - first)
    return found, starts, ends


def _locate(corpus: Corpus, text: str, word: str, document: int, place: int) -> int:
    """Where a use begins: search outwards from its share of the text, for its own neighbours."""
    tokens = corpus.tokens[corpus.starts[document] : corpus.ends[document]]
    left, right = tokens[:place][: -NEIGHBORS - 1 : -1], tokens[place : place + 1 + NEIGHBORS]
    known = ([corpus.words[i] for i in takewhile(lambda i: i >= 0, side)] for side in (left, right))
    before, after = _pieces(" ".join(next(known)[::-1]))[::-1], _pieces(" ".join(next(known)))
    guess, pattern = len(text) * int(place) // len(tokens), spelling(word)

    def misfit(start: int) -> tuple[int, int]:
        earlier = _pieces(text[max(start - NEARBY, 0) : start])[::-1]
        equal = sum(map(eq, before, earlier)) + sum(
            map(eq, after, _pieces(text[start : start + NEARBY]))
        )
        return len(before) + len(after) - equal, abs(start - guess)

    reach = PASSAGE
    while reach < len(text):
        starts = (
            match.start() for match in pattern.finditer(text, max(guess - reach, 0), guess + reach)
        )
        if fits := [start for start in starts if not misfit(start)[0]]:
            return min(fits, key=misfit)
        reach *= 4
    # Something that the tokeniser dropped or respelt stands beside it.
    found, same = [match.start() for match in pattern.finditer(text)], tokens == tokens[place]
    if len(found) == same.sum():
        return int(found[same[:place].sum()])
    return min(found, key=misfit, default=guess)


def _pieces(text: str) -> list[str]:
    return re.findall(r"\w+", text.lower())


@lru_cache(maxsize=64)
def spelling(word: str) -> re.Pattern[str]:
    """Finds a word or a phrase in raw text, as its one group.

    >>> spelling("climate change").findall("Climate  Change, #climate change, climate changes")
    ['Climate  Change']
    """
    parts = word.split() or [word]
    first, *rest = (re.escape(part).replace("'", "['’]") for part in parts)
    # The word comes first in the pattern, and what precedes it is checked after: that is faster.
    pattern = rf"{first}(?<![\w#@]{first})"
    for last, letters in zip(parts, rest, strict=False):
        pattern += f"{_BETWEEN}{{{int(last[-1].isalnum())},12}}?{letters}"
    end = r"(?!\w|['’]\w)" if word[-1:].isalnum() else ""
    return re.compile(f"({pattern}){end}", re.IGNORECASE)


def cut_passage(text: str, middle: int, size: int, mark: str = "") -> str:
    """About `size` characters round `middle`, in whole words, with `mark` where text is lost."""
    first, last = _bounds(text, middle, size)
    before, after = (f"{mark} ".lstrip(), f" {mark}".rstrip())
    return before * (first > 0) + text[first:last] + after * (last < len(text))


def _bounds(text: str, middle: int, size: int) -> tuple[int, int]:
    first = max(min(middle - size // 2, len(text) - size), 0)
    last = min(first + size, len(text))
    head = re.match(r"\S{0,30}\s+", text[first:last]) if first > 0 else None
    tail = re.search(r"\s+\S{0,30}\Z", text[max(last - 60, 0) : last]) if last < len(text) else None
    return first + (len(head[0]) if head else 0), last - (len(tail[0]) if tail else 0)
