"""From a batch's column of text to its tokens."""

from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from fastdbe.corpus.cells import TEXT, TOKENS, as_text, is_list, require_utf8
from fastdbe.corpus.lemmas import is_marked, separate
from fastdbe.corpus.readers import platforms
from fastdbe.corpus.skipping import DELETED, NO_TEXT
from fastdbe.corpus.tokenizer import (
    Split,
    Tokenizer,
    call_tokenizer,
    holds_sentences,
    scan_texts,
    split_lists,
    tokenize,
)
from fastdbe.support.errors import InputError


class Texts(NamedTuple):
    """Raw texts, with their tokens unless those are yet to be found, by marks or by the default."""

    texts: pa.Array
    lists: pa.Array | None
    marked: bool = False

    @property
    def is_scanned(self) -> bool:
        """Whether the default tokeniser is to find the tokens."""
        return self.lists is None and not self.marked


def _lists(cells: pa.Array, name: str) -> pa.Array:
    try:
        lists = cells.cast(TOKENS)
    except pa.ArrowException as error:
        raise InputError(f"{name!r} must hold strings or flat lists of them") from error
    return pa.LargeListArray.from_arrays(lists.offsets, lists.values.fill_null(""))


def holds_tokens(cells: pa.Array, name: str) -> bool:
    """Whether a column has lists of tokens, and not only texts or lists of sentences."""
    cells = cells.field(1) if pa.types.is_union(cells.type) else cells
    return is_list(cells.type) and not holds_sentences(_lists(cells, name))


def texts_of(
    cells: pa.Array, name: str, tokenizer: Tokenizer | None, tokens: bool, lemmas: bool = False
) -> Texts:
    """The column `name`. `tokens` says that its lists are no sentences, and `lemmas` that a reader
    may have marked it. The user's tokeniser runs here."""
    if pa.types.is_union(cells.type):
        plain, given = (
            texts_of(cells.field(i), name, tokenizer or tokenize, tokens) for i in (0, 1)
        )
        listed = cells.field(1).is_valid()
        return Texts(*(pc.if_else(listed, given[i], plain[i]) for i in (0, 1)))
    if is_list(cells.type):
        texts = pc.binary_join(lists := _lists(cells, name), pa.scalar(" ", TEXT))
        return Texts(texts, lists) if tokens else texts_of(texts, name, tokenizer, tokens)
    require_utf8(cells, name)
    texts = as_text(cells)
    texts = texts.fill_null("") if texts.null_count else texts
    if lemmas and cells.type == TEXT and is_marked(cells):
        return Texts(texts, None, True)
    return Texts(texts, None if tokenizer is None else call_tokenizer(tokenizer, texts))


def split_batch(given: Texts) -> tuple[pa.Array, Split, np.ndarray]:
    """The texts to keep, their tokens, and for each row zero or why it is skipped."""
    texts, lists, marked = given
    try:
        texts.validate(full=True)
    except pa.ArrowInvalid as error:
        raise InputError(f"the text column is not valid UTF-8 ({error})") from error
    if marked:
        texts, split = separate(texts)
    else:
        split = scan_texts(texts) if lists is None else split_lists(lists)
    status = np.zeros(len(texts), np.int8)
    suspects = np.flatnonzero(split.sizes == 0) if lists is None else np.arange(len(texts))
    if len(suspects):
        cells = texts.take(suspects)
        blank = pc.or_(pc.equal(cells, ""), pc.utf8_is_space(cells))
        status[suspects[blank.to_numpy(zero_copy_only=False)]] = NO_TEXT
    status[platforms.is_deleted(texts).to_numpy(zero_copy_only=False)] = DELETED
    return texts, split, status
