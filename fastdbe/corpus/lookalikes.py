"""Words that differ only in letters which keyboards and printers exchange.

No such letter is simply replaced, since ş is wrong in Romanian and right in Turkish. Words that are
alike become one, in the spelling that the corpus or the model prefers.
"""

import re
import unicodedata
from collections import Counter

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from fastdbe.corpus._scan import odd_words
from fastdbe.corpus.cells import replaced, string_buffers, text_array

# Each stand-in, and what it is compared as.
STAND_INS = {"ș": "ş", "ț": "ţ", "ک": "ك", "ی": "ي", "ʻ": "'", "œ": "oe", "ꝛ": "r"}
SUPERSCRIPT_E = "\u0364"
_TABLE = str.maketrans(STAND_INS)
_ODD = f"[{''.join(STAND_INS)}{SUPERSCRIPT_E}]"
_USUAL = np.isin(np.arange(0x3000), [*map(ord, _ODD)], invert=True).view(np.uint8)
_OLD_UMLAUT = re.compile(f"(?<=[aouAOU]){SUPERSCRIPT_E}")


def with_umlauts(text: str) -> str:
    """A text in the form NFKC, in which uͤ is ü."""
    text = _OLD_UMLAUT.sub("\u0308", text) if SUPERSCRIPT_E in text else text
    return unicodedata.normalize("NFKC", text)


def skeleton(word: str) -> str:
    """What all the words that look like this one have in common.

    >>> skeleton("cœur"), skeleton("și") == skeleton("şi")
    ('coeur', True)
    """
    return word if word.isascii() else with_umlauts(word).translate(_TABLE)


def skeletons(words: pa.Array) -> pa.Array:
    """Each word's skeleton. If all are their own, the very same array."""
    if not len(odd := odd_words(*string_buffers(words), _USUAL)):
        return words
    odd = odd[np.array(pc.match_substring_regex(words.take(odd), _ODD), bool)]
    plain = [skeleton(word) for word in words.take(odd).to_pylist()]
    return replaced(words, odd, text_array(plain)) if plain else words


def unify(words: pa.Array, counts: np.ndarray) -> pa.Array:
    """Spell each word as the commonest of those that look like it."""
    if (plain := skeletons(words)) is words:
        return words
    rivals = pc.is_in(plain, plain.filter(pc.not_equal(plain, words)))
    spellings, uses = words.filter(rivals).to_pylist(), Counter[str]()
    for word, count in zip(spellings, counts[np.array(rivals)].tolist(), strict=True):
        uses[word] += count
    best = {skeleton(word): word for word in sorted(uses, key=lambda word: (uses[word], word))}
    return pc.replace_with_mask(words, rivals, text_array([best[skeleton(w)] for w in spellings]))
