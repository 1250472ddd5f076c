"""Document vectors: the pooled vectors of a text's words, in the period of its date."""

from __future__ import annotations

from collections.abc import Iterable
from typing import TYPE_CHECKING, Any

import numpy as np
import pyarrow as pa

from fastdbe.corpus import Corpus, period_labels
from fastdbe.corpus.cells import encode, text_array
from fastdbe.corpus.coding import encode_texts, same_periods, table_columns
from fastdbe.corpus.periods import merged_labels
from fastdbe.corpus.skipping import MAX_SKIPPED
from fastdbe.corpus.tokenizer import Tokenizer
from fastdbe.support.arrays import unit
from fastdbe.support.errors import InputError, check_choice, listed

if TYPE_CHECKING:
    from fastdbe.embeddings.embeddings import Embeddings

POOLINGS = ("mean", "sum", "topic")
OUTSIDE = ("error", "nearest")
_BATCH_TOKENS = 1_000_000


def document_vectors(
    model: Embeddings,
    texts: Any,
    times: Any = None,
    *,
    pooling: str = "mean",
    outside: str = "error",
    tokenizer: Tokenizer | None = None,
    day_first: bool | None = None,
    undated: bool = False,
) -> np.ndarray:
    """Return a float32 row for each text, in order. A text with no known word gets zeros.

    Args:
        texts: Strings or lists of tokens; a DataFrame with the model's text and time columns; or
            a `Corpus`.
        times: A date or period label for each text, or one for all. A table or corpus brings its
            own, and a model with one period or with `dynamic=False` needs none.
        pooling: The `"mean"` of the words' vectors or, as in the paper, their `"sum"`. `"topic"`
            gives 64 coordinates of length 1 for what a text is about, and reads no times.
        outside: For a time outside the model's periods, an `"error"` or the `"nearest"` period.
        tokenizer: The model's own tokeniser, if it had one: a model does not keep functions.
        day_first: As in `Corpus.build`; by default, as the model's corpus was read.
        undated: Whether a few texts may lack a usable date, as in training. They then take the
            period with the most text.

    >>> model.transform(["Wear a mask", "A ski mask"], ["2020-04-01", 2018]).shape
    (2, 16)
    """
    check_choice("pooling", pooling, POOLINGS)
    check_choice("outside", outside, OUTSIDE)
    options = model.corpus_options
    static = pooling == "topic" or not model.settings.dynamic
    timeless = static or len(model.periods) == 1
    if isinstance(texts, Corpus):
        corpus = texts.with_lemmas_of(options).with_words(model.words)
        tokens, starts, ends = corpus.tokens, corpus.starts, corpus.ends
        if times is None and same_periods(corpus, options):
            times = np.array(corpus.periods, object)[corpus.period_ids]
        elif times is None:
            times = corpus.column(corpus.options["time"])
    else:
        if hasattr(texts, "columns"):
            if times is None and not timeless:
                texts, times = table_columns(texts, options, ("text", "time"))
            else:
                (texts,) = table_columns(texts, options, ("text",))
        tokens, starts, ends = encode_texts(texts, model.words, options, tokenizer)
    if times is None and not timeless:
        raise InputError("give times: a date or a period for each text, or one for all")
    if times is None or static:
        periods = np.zeros(len(starts), np.int64)
    else:
        day_first = options.get("day_first") if day_first is None else day_first
        periods = _period_ids(model, times, len(starts), outside, day_first, undated)
    return _pool(model, tokens, starts, ends, periods, pooling)


def _period_ids(
    model: Embeddings, times: Any, count: int, outside: str, day_first: bool | None, undated: bool
) -> np.ndarray:
    """Each text's index in the model's periods. A time may be a period's label, or a date."""
    for_all = isinstance(times, str) or not isinstance(times, Iterable)
    if isinstance(times, pa.Array | pa.ChunkedArray):
        times = times.to_pylist()
    codes, values = encode([text_array([times] if for_all else list(times))])
    if not for_all and len(codes) != count:
        raise InputError(f"there are {count:,} texts and {len(codes):,} times")
    options, period = model.corpus_options, model.corpus_options["period"]
    index = {label: t for t, label in enumerate(model.periods)}
    dates = [value for value in values if value not in index]
    rules: dict[str, Any] = {"day_first": day_first, "date_format": options.get("date_format")}
    read = dict(zip(dates, period_labels(dates, period, **rules) if dates else [], strict=True))
    unread = np.array([*(read.get(value, value) is None for value in values), True])[codes]
    if unread.sum() > (max(MAX_SKIPPED * count, 2) if undated else 0):
        if (code := codes[unread.argmax()]) < 0:
            raise InputError(f"the text at index {unread.argmax()} has no time")
        raise InputError(
            f"the time {values[code][:60]!r} is not a date, or is too coarse to tell its period; "
            f"the model's periods are {listed(model.periods)}"
        )
    fullest = model.periods[model.period_tokens.argmax()]
    labels = {date: label or fullest for date, label in read.items()}
    for date, label in labels.items():
        if label not in index and outside == "error":
            raise InputError(
                f"the time {date[:60]!r} lies outside the model's periods, {model.periods[0]} to "
                f'{model.periods[-1]}: pass outside="nearest" to use the nearest period'
            )
    if strangers := sorted(set(labels.values()) - index.keys()):
        merged = merged_labels([model.periods, strangers], period, options)
        place = {label: position for position, label in enumerate(merged)}
        own = np.array([place[label] for label in model.periods])
        index |= {label: int(np.abs(own - place[label]).argmin()) for label in strangers}
    ids = np.array([index[labels.get(value, value)] for value in [*values, fullest]], np.int64)[
        codes
    ]
    return np.broadcast_to(ids, count)


def _pool(
    model: Embeddings,
    tokens: np.ndarray,
    starts: np.ndarray,
    ends: np.ndarray,
    periods: np.ndarray,
    pooling: str,
) -> np.ndarray:
    """Multiply sparse counts of words by each period's vectors, a batch of texts at a time."""
    from scipy.sparse import csr_array

    topics = model.topic_vectors() if pooling == "topic" else None
    width = model.settings.dim if topics is None else topics.shape[1]
    result = np.zeros((len(starts), width), np.float32)
    for period in np.unique(periods):
        vectors = model.vectors(model.periods[period]) if topics is None else topics
        members = np.flatnonzero(periods == period)
        batches = np.cumsum(ends[members] - starts[members]) // _BATCH_TOKENS
        for batch in np.split(members, np.flatnonzero(np.diff(batches)) + 1):
            sizes = ends[batch] - starts[batch]
            edges = np.append(0, np.cumsum(sizes))
            ids = tokens[np.repeat(starts[batch] - edges[:-1], sizes) + np.arange(edges[-1])]
            weights = (ids >= 0).astype(np.float32)
            counts = csr_array((weights, np.maximum(ids, 0), edges), (len(batch), len(vectors)))
            result[batch] = counts @ vectors
            if pooling == "mean":
                result[batch] /= np.maximum(counts.sum(axis=1), 1)[:, None]
    return result if topics is None else unit(result)
