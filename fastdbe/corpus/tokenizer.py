"""From cells of text to word ids."""

import threading
import unicodedata
from collections.abc import Callable, Iterable, Sequence
from functools import cache
from html.entities import html5
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from fastdbe.corpus import _scan
from fastdbe.corpus._scan import INVISIBLE, LETTER, MARK, Lexicon, Scanner
from fastdbe.corpus.cells import TEXT, TOKENS, replaced, string_buffers, strings_from, text_array
from fastdbe.corpus.lookalikes import with_umlauts
from fastdbe.corpus.markup import strip_markup
from fastdbe.corpus.phrases import join_phrases
from fastdbe.corpus.vocabulary import Tokens, positions
from fastdbe.support.errors import InputError

Tokenizer = Callable[[str], Iterable[str]]

_STAND_INS = {
    "'": "’‘ʼ´′＇\x92",
    "-": "‐‑",
    "#": "＃",
    "@": "＠",
    ":": "︓﹕",
    "*": "＊∗",
    # The zero-width space, the isolates around mentions, and an emoji that counts as a letter.
    " ": "\u200b\u2066\u2067\u2068\u2069ℹ",
}
# Variation selectors; letters that only stretch a word or fill a place; and the Armenian marks of
# stress and question, which stand on a word's vowel.
_UNSEEN = "".join(map(chr, range(0xFE00, 0xFE10))) + "\u0640\u07fa\u180a\u3164\uffa0՛՜՞"
_SOFT_HYPHEN = "\xad"
_KINDS = {
    INVISIBLE: _UNSEEN,
    _scan.BREAK: "¬⸗⹀֊\ufffe",  # in scans, Fraktur, Armenian and text from PDF
    _scan.SOFT_BREAK: _SOFT_HYPHEN,
    # MidLetter in Unicode's word boundaries, the geresh, and dots typed for the middle one.
    _scan.INNER: "·\u0387՟״‧׳⋅∙⸱",
}
_SPELLING: dict[int, str | None] = {
    ord(odd): plain for plain in "'-:*" for odd in _STAND_INS[plain]
} | dict.fromkeys(map(ord, _UNSEEN))
# A run that is too long for a word, in Chinese or Japanese, or in Thai, Lao, Burmese or Khmer.
_UNSPACED = (
    r"\p{Han}{4}|[\p{Han}\p{Hiragana}\p{Katakana}]{6}|[\p{Thai}\p{Lao}\p{Myanmar}\p{Khmer}]{16}"
)
_SPACED = np.ones(0xE00, np.uint8)  # the characters before Thai
_FIRST_USE = threading.Lock()  # or each thread would make the tables, all under one GIL


class Split(NamedTuple):
    """The tokens of some texts: `ids` index `words`, and `sizes` has each text's token count."""

    words: pa.Array
    ids: np.ndarray
    sizes: np.ndarray


@cache
def _scanner() -> Scanner:
    kind_of = dict.fromkeys(("Lu", "Ll", "Lt", "Lm", "Lo", "Nl"), LETTER)
    kind_of |= {"Mn": MARK, "Mc": MARK, "Cf": INVISIBLE}
    kind_of["Nd"] = ord("0")
    categories = map(unicodedata.category, map(chr, range(0x20000)))
    kinds = bytearray([kind_of.get(category, 32) for category in categories])
    for code in np.flatnonzero(np.frombuffer(kinds, np.uint8) == ord("0")).tolist():
        kinds[code] += unicodedata.decimal(chr(code))
    for kind, letters in _KINDS.items():
        for letter in letters:
            kinds[ord(letter)] = kind
    for plain, others in _STAND_INS.items():
        for other in others:
            kinds[ord(other)] = ord(plain)
    codes = {name[:-1]: ord(text[0]) for name, text in html5.items() if name.endswith(";")}
    entities = Lexicon()
    entities.intern(*string_buffers(text_array(list(codes))))
    return Scanner(kinds, entities, np.array(list(codes.values()), np.uint32))


@cache
def _final_letters() -> np.ndarray:
    """A mask of the letters, up to those of Arabic, that `_fold` leaves as they are in any word."""
    letters = map(chr, range(0x700))
    return np.array([c.isalpha() and _fold(c) == c for c in letters], np.uint8)


def normalize(word: str) -> str:
    """Spell a word or phrase as the default tokeniser does.

    >>> normalize("Don’t")
    "don't"
    """
    if word.isascii() and word.isalnum():
        return word.lower()
    visible = (
        str(unicodedata.decimal(letter, letter))
        for letter in " ".join(word.split()).translate(_SPELLING)
        if unicodedata.category(letter) != "Cf"
    )
    return _fold("".join(visible))


def _fold(word: str) -> str:
    # Python lowers the Turkish İ to an i with a second dot.
    return with_umlauts(word).replace("İ", "i").lower()


def tokenize(text: str) -> list[str]:
    """Split a text into lower-case words, without markup, tags, links, ids or punctuation.

    >>> tokenize("L’État can't wait :D #now @you https://t.co/x")
    ["l'", 'état', "can't", 'wait']
    """
    split = split_texts(text_array([text]))
    words = split.words.to_pylist()
    return [words[i] for i in split.ids.tolist()]


def split_texts(texts: pa.Array, known: Sequence[str] = ()) -> Split:
    """Run the default tokeniser. `known` words show how to spell those that a line break cuts."""
    split = scan_texts(texts)
    if not _is_broken(split.words).any():
        return split
    counts = np.bincount(split.ids, minlength=len(split.words))
    evidence = pa.concat_arrays([text_array(known), split.words])
    counts = np.append(np.arange(len(known), 0, -1) + len(split.ids), counts)
    return split._replace(words=mend_breaks(evidence, counts)[len(known) :])


def _is_broken(words: pa.Array) -> np.ndarray:
    return _scan.holding(*string_buffers(words), _SOFT_HYPHEN.encode()).view(np.bool_)


def mend_breaks(words: pa.Array, counts: np.ndarray) -> pa.Array:
    """Spell each word that a line break cuts with or without a hyphen, whichever is more usual.

    If neither is ever written whole, it keeps the hyphen only between two words.
    """
    broken = pa.array(_is_broken(words))
    if not broken.true_count:
        return words
    cut, padded = words.filter(broken), np.append(counts, 0)
    joined, hyphened = (pc.replace_substring(cut, _SOFT_HYPHEN, mark) for mark in ("", "-"))
    head, tail = (pc.replace_substring_regex(cut, part, "") for part in ("\xad.*", ".*\xad"))
    uses = padded[positions(pa.concat_arrays([joined, hyphened, head, tail]), words)].reshape(4, -1)
    hyphen = np.where(uses[:2].any(axis=0), uses[1] > uses[0], uses[2:].all(axis=0))
    return pc.replace_with_mask(words, broken, pc.if_else(hyphen, hyphened, joined))


def rewritten(split: Split, rewrite: Callable[[Tokens], Tokens]) -> Split:
    """The same texts after a step that works on a corpus's tokens."""
    coded, ends = split.words.dictionary_encode(), np.cumsum(split.sizes, dtype=np.int64)
    ids = coded.indices.to_numpy()[split.ids]
    tokens = rewrite(Tokens(coded.dictionary, ids, ends - split.sizes, ends))
    return Split(tokens.lexicon, tokens.ids, tokens.ends - tokens.starts)


def with_phrases(split: Split, phrases: Sequence[str]) -> Split:
    """The same texts, with each of the phrases as one token."""
    return rewritten(split, lambda tokens: join_phrases(tokens, phrases)) if phrases else split


def scan_texts(texts: pa.Array) -> Split:
    """The default tokeniser, before `mend_breaks`. Two of the words may be equal."""
    with _FIRST_USE:
        scanner, final = _scanner(), _final_letters()
    lexicon, ids, sizes = scanner.scan(*string_buffers(strip_markup(texts)))
    words = strings_from(*lexicon.buffers())
    if len(odd := _scan.odd_words(*string_buffers(words), final)):
        folded = _fold("\n".join(words.take(odd).to_numpy(zero_copy_only=False))).split("\n")
        words = replaced(words, odd, pa.array(folded, TEXT))
    return Split(words, ids, sizes)


def holds_sentences(lists: pa.Array) -> bool:
    """Whether lists of strings hold sentences or paragraphs. A token seldom has two spaces."""
    items = lists.flatten()
    sample = items[:: len(items) // 1000 + 1]
    return bool(pc.match_substring_regex(sample, r"\S\s+\S+\s+\S").true_count > len(sample) / 3)


def split_lists(lists: pa.Array) -> Split:
    """Take lists of tokens verbatim. Empty tokens are left out."""
    flat = lists.flatten()
    offsets, data = string_buffers(flat)
    lexicon = Lexicon()
    ids = lexicon.intern(offsets, data)
    sizes = pc.list_value_length(lists).fill_null(0).to_numpy()
    empty = offsets[1:] == offsets[:-1]
    if empty.any():
        owners = np.repeat(np.arange(len(lists)), sizes)
        ids, sizes = ids[~empty], np.bincount(owners[~empty], minlength=len(lists))
    return Split(strings_from(*lexicon.buffers()), ids, sizes)


def call_tokenizer(tokenizer: Tokenizer, texts: pa.Array) -> pa.Array:
    """Run the user's tokeniser on each text, and return the lists of tokens."""
    lists = []
    for text in texts.to_pylist():
        tokens = tokenizer(text) if text else []
        if isinstance(tokens, str) or not isinstance(tokens, Iterable):
            raise InputError(f"tokenizer must return a list of strings, not {repr(tokens)[:60]}")
        lists.append(list(tokens))
    try:
        return pa.array(lists, TOKENS)
    except pa.ArrowException as error:
        raise InputError(f"tokenizer must return a list of strings ({error})") from error


def spell_phrases(
    phrases: Sequence[str], kind: str, tokenizer: Tokenizer | None, lemma: Callable[[str], str]
) -> list[str]:
    """Phrases as a corpus spells them: their tokens, with spaces between. One word is no phrase."""
    split = tokenizer or (tokenize if kind == "default" else str.split)
    spelt = (" ".join(" ".join(map(lemma, split(phrase))).split()) for phrase in phrases)
    return list(dict.fromkeys(phrase for phrase in spelt if " " in phrase))


def check_spaced(words: pa.Array, counts: np.ndarray) -> None:
    """Refuse text that is largely in a script which puts no spaces between words."""
    odd = _scan.odd_words(*string_buffers(words), _SPACED)
    unspaced = odd[np.array(pc.match_substring_regex(words.take(odd), _UNSPACED), bool)]
    letters = counts * np.minimum(np.diff(string_buffers(words)[0]), 60)
    if letters[unspaced].sum() > 0.3 * letters.sum():
        example = words[unspaced[0]].as_py()[:20]
        raise InputError(
            f"the text is in a script without spaces between words, such as {example!r}. Pass "
            "tokenizer= a function that splits it (jieba.lcut for Chinese, say), or lists of tokens"
        )
