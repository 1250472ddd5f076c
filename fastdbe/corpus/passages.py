"""From a use among the tokens to the passage that holds it in the raw text."""

import re
import unicodedata
from collections.abc import Sequence
from functools import lru_cache
from itertools import pairwise

import numpy as np

from fastdbe.corpus import Corpus, normalize
from fastdbe.corpus.lookalikes import STAND_INS, SUPERSCRIPT_E, skeleton

# A longer document is cut down to this many characters round the word.
PASSAGE = 600
# A use is told from the word's others by this many tokens on each side, within so many characters.
NEIGHBORS, NEARBY = 3, 100
# What the tokeniser may drop between the words of a phrase.
_BETWEEN = r"(?:&#?\w+;|</?\w+>|[#@]\w+|\W)"
# And within a word that a line break cuts. With ⸗ in the set, compiling takes thrice as long.
_CUT = r"(?:[-¬=]\s++|⸗\s++|\xad\s*+)?"
_LETTER = re.compile("oe|.", re.DOTALL)
_MARK = "\u0300-\u036f"
_END = rf"(?:(?<![\w{_MARK}])|(?![\w{_MARK}]|['’]\w))"
# A run of letters, or else a link, a tag, a mention or an entity, which the tokeniser may drop.
_PIECE = re.compile(rf"https?://\S+|[#@]\w+|&#?\w+;|([\w{_MARK}]+)")

# For each part of a word or phrase, the ways in which the text may write it.
Forms = tuple[tuple[str, ...], ...]


def passages(
    corpus: Corpus, words: str | Sequence[str], documents: np.ndarray, places: np.ndarray
) -> tuple[list[str], list[int], list[int]]:
    """For each use, of one word or of its own, its document or the part round it; and where the
    word starts and ends in that. The two are equal if the tokeniser respelt it past finding."""
    distinct, owners = np.unique(documents, return_inverse=True)
    texts, words = (
        corpus.texts(distinct),
        [words] * len(places) if isinstance(words, str) else words,
    )
    patterns = {word: spelling(corpus.forms(word)) for word in set(words)}
    found, starts, ends = [], [], []
    for word, owner, document, place in zip(words, owners, documents, places, strict=True):
        text, pattern = texts[owner], patterns[word]
        seen = [match.start() for match in pattern.finditer(text)] if len(text) <= PASSAGE else []
        start = seen[0] if len(seen) == 1 else _locate(corpus, text, word, document, place, seen)
        first, last = _bounds(text, start, PASSAGE)
        match = pattern.match(text, start)
        found.append(text[first:last])
        starts.append(start - first)
        ends.append(min(match.end() if match else start, last) - first)
    return found, starts, ends


def _locate(
    corpus: Corpus, text: str, word: str, document: int, place: int, seen: list[int]
) -> int:
    """Where a use begins: by its turn among those `seen`, if they are all, or else by a search."""
    tokens = corpus.tokens[corpus.starts[document] : corpus.ends[document]]
    start = _in_turn(seen, tokens, place) if seen else None
    return _search(corpus, text, word, tokens, place) if start is None else start


def _in_turn(found: list[int], tokens: np.ndarray, place: int) -> int | None:
    """The use's own start, if one was `found` in the text for each of the word's tokens."""
    (places,) = np.nonzero(tokens == tokens[place])
    return found[places.searchsorted(place)] if len(found) == len(places) else None


def _search(corpus: Corpus, text: str, word: str, tokens: np.ndarray, place: int) -> int:
    """Search outwards from a use's share of the text, for its own neighbours."""
    left, right = tokens[:place][-NEIGHBORS:].tolist(), tokens[place:][: 1 + NEIGHBORS].tolist()
    # A word outside the vocabulary is an empty piece, which anything may be written for.
    before, after = (
        [piece for i in side for piece in (_pieces(corpus.words[i]) if i >= 0 else [""])]
        for side in (left, right)
    )
    before.reverse()
    guess, pattern = len(text) * int(place) // len(tokens), spelling(corpus.forms(word))

    def written_as(piece: str, written: str) -> bool:
        return piece in (written, "") or normalize(written) in corpus.forms(piece)[0]

    def misfit(start: int) -> tuple[int, int]:
        earlier = _pieces(text[max(start - NEARBY, 0) : start])[::-1]
        later = _pieces(text[start : start + NEARBY])
        equal = sum(map(written_as, before, earlier)) + sum(map(written_as, after, later))
        return len(before) + len(after) - equal, abs(start - guess)

    def uses_in(first: int, last: int) -> list[int]:
        starts = (match.start() for match in pattern.finditer(text, max(first, 0), last + NEARBY))
        return [start for start in starts if start < last]

    telling = sum(i >= 0 and bool(_pieces(corpus.words[i])) for i in left + right) > NEIGHBORS
    found, searched, reach = list[int](), 0, PASSAGE // 2 if telling else len(text) + 1
    while searched <= len(text):
        ring = uses_in(guess - reach, guess - searched) + uses_in(guess + searched, guess + reach)
        for start in sorted(ring, key=lambda start: abs(start - guess)) if telling else ():
            if not misfit(start)[0]:
                return start
        found, searched, reach = sorted(found + ring), reach, 2 * reach
    # Too few neighbours are known, or one of them was dropped or respelt by the tokeniser.
    counted = _in_turn(found, tokens, place)
    return min(found, key=misfit, default=guess) if counted is None else counted


def _pieces(text: str) -> list[str]:
    return list(filter(None, _PIECE.findall(text.lower())))


@lru_cache(maxsize=1024)
def _letter(letter: str) -> str:
    """Finds whatever the tokeniser takes for a letter of a skeleton."""
    apart = unicodedata.normalize("NFD", letter)
    ways = [letter, apart, apart.replace("\u0308", SUPERSCRIPT_E), letter.replace("'", "’")]
    ways += [odd for odd, plain in STAND_INS.items() if plain == letter]
    distinct = [re.escape(way) for way in dict.fromkeys(ways)]
    return f"(?:{'|'.join(distinct)})" if len(distinct) > 1 else distinct[0]


def _any_of(forms: tuple[str, ...]) -> str:
    longest_first = sorted(map(skeleton, forms), key=len, reverse=True)
    ways = (_CUT.join(map(_letter, _LETTER.findall(form))) for form in longest_first)
    return f"(?:{'|'.join(ways)})"


@lru_cache(maxsize=512)
def spelling(forms: Forms) -> re.Pattern[str]:
    """Finds a word or a phrase in raw text, as its one group.

    >>> pattern = spelling((("climate",), ("change", "changes")))
    >>> pattern.findall("Climate  Change, #climate change, cli-\\nmate changes, climate changed")
    ['Climate  Change', 'cli-\\nmate changes']
    """
    pattern = _any_of(forms[0])
    for last, part in pairwise(forms):
        least = int(all(form[-1:].isalnum() for form in last))
        pattern += f"{_BETWEEN}{{{least},12}}?{_any_of(part)}"
    return re.compile(rf"(?<![\w#@{_MARK}])((?i:{pattern})){_END}")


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
