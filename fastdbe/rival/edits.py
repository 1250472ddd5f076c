"""Which words are one edit apart."""

import re
import unicodedata
from collections.abc import Sequence

import numpy as np
import pandas as pd

LONGEST = 24  # letters; longer words are passed over
#: Two letters that scans, or other ages, take for one.
DIGRAPHS = {"rn": "m", "in": "m", "ni": "m", "li": "h", "cl": "d", "ii": "u", "ri": "n", "vv": "w"}
DIGRAPHS |= {"ph": "f", "ss": "ß", "ae": "æ", "ie": "y", "ij": "y"}
_DIGRAPH = re.compile(f"(?=({'|'.join(DIGRAPHS)}))")
_NO_DIGITS = re.compile(r"\D+")
_ACCENTS = dict.fromkeys(range(0x300, 0x370))  # of alphabets; other scripts' marks are vowels
_WEIGHTS = np.random.default_rng(0).integers(2**64, size=(2, LONGEST), dtype=np.uint64)


def one_edit(words: Sequence[str], asked: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Pairs of an `asked` word and another that is one edit from it, accents aside, in order.

    An edit adds, drops or replaces a letter, swaps two, or exchanges one of the DIGRAPHS. Signs
    have no such pairs, and nor have two different numbers.

    >>> words = ["modern", "modem", "mode", "über", "uber", "1850", "1851", "moedrn"]
    >>> [part.tolist() for part in one_edit(words, np.array([0, 3, 5]))]
    [[0, 0, 3], [1, 7, 4]]
    """
    plain = [
        w if w.isascii() else unicodedata.normalize("NFD", w).translate(_ACCENTS) for w in words
    ]
    ids, keys, open_ = _keys(plain)
    wanted = np.zeros(len(words), bool)
    wanted[asked] = True
    shared = pd.Series(keys).isin(keys[wanted[ids]]).to_numpy()
    table = pd.DataFrame({"word": ids[shared], "key": keys[shared], "open": open_[shared]})
    pairs = table[wanted[table["word"]]].merge(table, on="key")
    pairs = pairs[pairs["open_x"] | pairs["open_y"]]
    one, other = (np.append(pairs[f"word_{side}"], part) for side, part in _digraphs(plain))
    digits = pd.factorize(np.array(["", *(_NO_DIGITS.sub("", word) for word in plain)], object))[0][
        1:
    ]
    numbers = (digits[one] != digits[other]) & (digits[one] > 0) & (digits[other] > 0)
    kept = wanted[one] & (one != other) & ~numbers
    found = np.unique((one * len(words) + other)[kept])
    return found // len(words), found % len(words)


def edit_between(old: str, new: str) -> tuple[str, str]:
    """What one word has in place of the other's.

    >>> edit_between("theil", "teil"), edit_between("procent", "prozent")
    (('h', ''), ('c', 'z'))
    """
    while old and old[:1] == new[:1]:
        old, new = old[1:], new[1:]
    while old and old[-1:] == new[-1:]:
        old, new = old[:-1], new[:-1]
    return old, new


def _keys(words: Sequence[str]) -> tuple[np.ndarray, ...]:
    """Words, and hashes that two share if they differ only in one place.

    That place holds a letter, two letters in either order, or nothing. The last array says whether
    it holds any.
    """
    sizes = np.array([len(w) * (w.isalpha() or w.upper() != w.lower()) for w in words])
    parts = [(np.empty(0, int), np.empty(0, np.uint64), np.empty(0, bool))]
    for size in np.unique(sizes[(sizes > 0) & (sizes <= LONGEST)]):
        (own,) = np.nonzero(sizes == size)
        text = np.array([words[i] for i in own.tolist()], f"U{size}")
        letters = text.view(np.uint32).reshape(-1, size).astype(np.uint64)
        heads, tails = np.zeros((2, len(own), size + 1), np.uint64)
        heads[:, 1:] = np.cumsum(letters * _WEIGHTS[0, :size], axis=1)
        tails[:, :-1] = np.cumsum(letters[:, ::-1] * _WEIGHTS[1, :size], axis=1)[:, ::-1]
        left, right = letters[:, :-1], letters[:, 1:]
        swaps = heads[:, :-2] + tails[:, 2:] + (left * right << 22) + left + right
        keys = np.hstack([heads + tails, heads[:, :-1] + tails[:, 1:], swaps])
        filled = np.tile(np.arange(keys.shape[1]) > size, len(own))
        parts.append((np.repeat(own, keys.shape[1]), keys.ravel(), filled))
    return tuple(map(np.concatenate, zip(*parts, strict=True)))


def _digraphs(words: Sequence[str]) -> list[tuple[str, np.ndarray]]:
    """The two sides of the pairs that differ by a digraph, each pair in both orders."""
    index = {word: i for i, word in enumerate(words)}
    pairs = [
        (i, index[short])
        for i, word in enumerate(words)
        for at in _DIGRAPH.finditer(word)
        if (short := word[: at.start()] + DIGRAPHS[at[1]] + word[at.start() + 2 :]) in index
    ]
    both = np.array(pairs, int).reshape(-1, 2)
    return [("x", both.T.ravel()), ("y", both[:, ::-1].T.ravel())]
