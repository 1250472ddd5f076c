"""Reads new text as a model's was: with its options, in its words and in its periods."""

import inspect
import itertools
import logging
from collections.abc import Iterable, Mapping, Sequence
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa

from fastdbe.corpus.cells import TOKENS, as_text, is_list, text_array
from fastdbe.corpus.columns import IfPresent, matches
from fastdbe.corpus.corpus import Corpus
from fastdbe.corpus.lemmas import Lemmas, with_forms_of
from fastdbe.corpus.readers.header import wanted_keys
from fastdbe.corpus.readers.listing import as_paths, suffixes_in
from fastdbe.corpus.readers.naming import Naming
from fastdbe.corpus.readers.request import FILE_OPTIONS, Request
from fastdbe.corpus.readers.sources import read_parts
from fastdbe.corpus.tokenizer import (
    Split,
    Tokenizer,
    call_tokenizer,
    holds_sentences,
    rewritten,
    split_lists,
    split_texts,
    with_phrases,
)
from fastdbe.corpus.vocabulary import is_verbatim, positions
from fastdbe.corpus.workers import Workers
from fastdbe.support.arrays import renumber
from fastdbe.support.errors import InputError, listed

logger = logging.getLogger(__name__)

Options = Mapping[str, Any]
_REUSED = (
    *("text", "time", "period", "min_count", "max_words"),
    *("phrases", "encoding", "day_first", "date_format"),
)
_YEARLY = ([1, "year"], ["year", 1])
_BATCH_TEXTS = 50_000


def require_corpus(corpus: Any) -> Corpus:
    """Return `corpus` if it is a corpus with some text."""
    if not isinstance(corpus, Corpus):
        raise InputError(
            f"expected a Corpus, not a {type(corpus).__name__}: make one with fastdbe.Corpus.build"
        )
    if not (corpus.ends > corpus.starts).any() or not corpus.words:
        raise InputError("the corpus is empty: it has no document with any text")
    return corpus


def options_like(like: Options, source: Any) -> dict[str, Any]:
    """The options that read a source as an earlier one was read."""
    same = {name: like[name] for name in _REUSED if name in like}
    same["author"] = like["author"] or False
    same["order"] = like.get("order") if like["period"] is None else None
    same["columns"] = None if like.get("columns") is None else [*map(IfPresent, like["columns"])]
    same["lemmas"] = Lemmas.kept(like)
    if like.get("suffixes") and suffixes_in(as_paths(source) or ()) & set(like["suffixes"]):
        same |= {name: like.get(name) for name in FILE_OPTIONS}  # for files of that kind
    return same


def as_corpus(
    data: Any,
    reading: Options,
    like: Options | None = None,
    earlier: Corpus | None = None,
    **running: Any,
) -> Corpus:
    """A corpus as it is, or a source built with `reading` and otherwise `like` an earlier one.

    The `earlier` corpus lends its metadata, and the lemmas of its rare words.
    """
    if unknown := reading.keys() - inspect.signature(Corpus.build).parameters.keys():
        raise InputError(f"no such option: {', '.join(sorted(unknown))}")
    if like and earlier is not None:
        like = with_forms_of(like, earlier.options_in_full)
    if not isinstance(data, Corpus):
        if like and like["tokenizer"] == "custom" and "tokenizer" not in reading:
            raise InputError("the model was read with your own tokenizer: pass it as tokenizer=")
        same = options_like(like, data) if like else {}
        if like and "metadata" in reading:
            same["on"] = like.get("on")
        if same.get("lemmas") and same["lemmas"].is_lost and "lemmas" not in reading:
            logger.warning("Words that are new stay as written, unless you pass lemmas= again.")
        data = Corpus.build(data, **{**same, **reading}, **running)
    elif reading:
        raise InputError(
            f"{', '.join(reading)} cannot be applied to a corpus that is already built: pass it "
            "to Corpus.build, or use corpus.with_period"
        )
    elif like:
        data = data.with_lemmas_of(like)
        if phrases := sorted(set(like.get("phrases", ())) - {*data.phrases, *data.words}):
            limits = data.options["min_count"], data.options["max_words"]
            data = data.with_words([*data.words, *phrases]).with_vocabulary(*limits)
    if earlier is not None:
        data = data.with_metadata_of(earlier)
        if lost := [name for name in earlier.columns if not matches(name, data.columns)]:
            logger.warning("The new documents lack the columns %s.", listed(lost))
    return require_corpus(data)


def extended(words: list[str], corpus: Corpus) -> list[str]:
    """A model's words, and then those of a corpus that it lacks in any spelling."""
    alike = not is_verbatim(corpus.options)
    places = positions(text_array(corpus.words), text_array(words), alike).tolist()
    return words + [word for word, place in zip(corpus.words, places, strict=True) if place < 0]


def same_periods(corpus: Corpus, like: Options) -> bool:
    """Whether labels mean the same in both. A decade and its first year share a label."""
    pair = [corpus.options["period"], like["period"]]
    return None in pair or pair[0] == pair[1] or pair in _YEARLY


def align_periods(corpus: Corpus, periods: list[str], like: Options) -> np.ndarray:
    """Each document's index in a model's `periods`, or -1."""
    if not same_periods(corpus, like):
        raise InputError(
            f"the corpus has period={corpus.options['period']!r}, but the model has "
            f"period={like['period']!r}: use corpus.with_period({like['period']!r})"
        )
    return renumber(corpus.period_ids, corpus.periods, periods)


def table_columns(table: Any, like: Options, roles: Sequence[str]) -> list[list[Any]]:
    """The cells of a table in memory for "text" and "time", found as an earlier table's were."""
    names = {role: like[role] if role in roles else None for role in ("text", "time", "author")}
    request = Request(wanted_keys(*names.values()), dated=like["period"] is not None)
    columns: list[list[Any]] = [[] for _ in roles]
    naming = Naming(names, request, None)
    parts = read_parts(table, request, naming.check)
    for batch in (own for part in parts for own in naming.batches(part, Workers())):
        for cells, role in zip(columns, roles, strict=True):
            array = batch[naming.chosen[role]]
            tokens = role == "text" and (is_list(array.type) or pa.types.is_union(array.type))
            cells += (array if tokens else as_text(array)).to_pylist()
    return columns


def encode_texts(
    texts: Any, words: list[str], like: Options, tokenizer: Tokenizer | None = None
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Strings or lists of tokens as a corpus holds them: `tokens`, `starts` and `ends`."""
    if isinstance(texts, pa.Array | pa.ChunkedArray):
        texts = texts.to_pylist()
    if isinstance(texts, str | bytes | Mapping) or not isinstance(texts, Iterable):
        raise InputError(f"texts must be a list of texts, not one {type(texts).__name__}")
    known, cells, lemmas = text_array(words), iter(texts), Lemmas.kept(like)
    tokens, sizes = [np.empty(0, np.int32)], [np.empty(0, np.int64)]
    while batch := list(itertools.islice(cells, _BATCH_TEXTS)):
        for are_lists, run in itertools.groupby(batch, key=_is_tokens):
            split = _split(list(run), are_lists, words, like, tokenizer)
            split = rewritten(split, lemmas.respell) if lemmas else split
            split = with_phrases(split, like.get("phrases", ()))
            tokens.append(positions(split.words, known, not is_verbatim(like))[split.ids])
            sizes.append(split.sizes.astype(np.int64))
    ends = np.cumsum(lengths := np.concatenate(sizes))
    return np.concatenate(tokens), ends - lengths, ends


def _is_tokens(cell: Any) -> bool:
    if isinstance(cell, str):
        return False
    if isinstance(cell, list | tuple | np.ndarray) or pd.isna(cell) is True:
        return True  # A missing text has no tokens, whatever the tokeniser.
    raise InputError(f"a text must be a string or a list of tokens, not {repr(cell)[:60]}")


def _split(
    texts: list[Any], are_lists: bool, words: list[str], like: Options, tokenizer: Tokenizer | None
) -> Split:
    if are_lists:
        try:
            lists = pa.array([list(t) if isinstance(t, Iterable) else [] for t in texts], TOKENS)
        except pa.ArrowException as error:
            raise InputError(f"a list of tokens must hold strings ({error})") from error
        if not holds_sentences(lists):
            return split_lists(lists)
        texts = [" ".join(filter(None, sentences)) for sentences in lists.to_pylist()]
    if tokenizer is not None:
        return split_lists(call_tokenizer(tokenizer, text_array(texts)))
    if is_verbatim(like):
        raise InputError(
            "this model was not trained with the default tokeniser: give each text as a list of "
            "tokens or, to transform, pass the same function as tokenizer="
        )
    return split_texts(text_array(texts), words)
