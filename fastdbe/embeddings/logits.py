"""η for a few candidates at a time, in NumPy. The kernel does the same for whole corpora."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from fastdbe.corpus import Corpus
from fastdbe.embeddings.embeddings import Embeddings
from fastdbe.engine.parameters import Parameters
from fastdbe.features.base import cell
from fastdbe.support.errors import InputError


def context_sums(
    parameters: Parameters, corpus: Corpus, documents: np.ndarray, places: np.ndarray, window: int
) -> np.ndarray:
    """C at the given places of `corpus.tokens`, which lie in the given documents."""
    starts, ends = corpus.starts[documents], corpus.ends[documents]
    sums = np.zeros((len(places), parameters.context.shape[1]), np.float32)
    for step in (*range(-window, 0), *range(1, window + 1)):
        inside = (starts <= places + step) & (places + step < ends)
        words = corpus.tokens[places + step * inside]
        rows = parameters.context.take(words, axis=0)
        rows[~inside | (words < 0)] = 0
        sums += rows
    return sums[:, : parameters.dim]


def project(model: Embeddings, codes: np.ndarray) -> np.ndarray:
    """u_m for codes of shape [..., features], as [..., features, dim]; zero where missing."""
    parameters = model.parameters
    projected = [
        table[codes[..., m]] @ parameters.projection(m) for m, table in enumerate(parameters.tables)
    ]
    return np.asarray(np.stack(projected, axis=-2) * (codes >= 0)[..., None])


def attention_weights(
    model: Embeddings, vectors: np.ndarray, projected: np.ndarray, present: np.ndarray
) -> np.ndarray:
    """w_m as [..., candidates, features], for candidates' vectors [..., candidates, dim]."""
    parameters, kind = model.parameters, model.settings.attention
    present = present[..., None, :]
    shape = (*vectors.shape[:-1], len(model.features))
    if kind == "sum":
        return np.broadcast_to(present.astype(np.float32), shape)
    if kind == "self":
        scores = (projected @ parameters.attention[0])[..., None, :]
    else:
        scores = vectors @ parameters.attention.T
    scores = np.where(present, scores + parameters.attention_bias, np.float32(-1e30))
    weights = np.exp(scores - scores.max(axis=-1, keepdims=True)) * present
    return np.broadcast_to(weights / np.maximum(weights.sum(axis=-1, keepdims=True), 1e-30), shape)


def feature_terms(
    model: Embeddings, vectors: np.ndarray, context: np.ndarray, codes: np.ndarray
) -> np.ndarray:
    """What each feature adds to η, as [..., candidates, features].

    With `attention="observed"`, the first candidate is taken for the observed word.
    """
    projected = project(model, codes)
    weights = attention_weights(model, vectors, projected, codes >= 0)
    if model.settings.attention == "observed":
        weights = weights[..., :1, :]
    partner = context[..., None, :] if model.settings.side == "target" else vectors
    terms = weights * (partner @ projected.swapaxes(-1, -2))
    return np.broadcast_to(terms, (*vectors.shape[:-1], len(model.features)))


def logits(
    model: Embeddings,
    context: Sequence[str],
    candidates: Sequence[str],
    period: Any,
    features: Mapping[str, Any] | None = None,
) -> np.ndarray:
    """η of each candidate, given the context words and a document's cells by column.

    Context words outside the vocabulary add nothing, as in training.

    >>> mask, bill = model.logits(["wear", "a"], ["mask", "bill"], 2020, {"party": "D"})
    >>> bool(mask > bill)
    True
    """
    cells = features or {}
    if model.features and model.settings.attention == "observed":
        raise InputError(
            'attention="observed" needs the observed word to score any candidate, so it has no '
            'logits: train with attention="context"'
        )
    if isinstance(context, str) or isinstance(candidates, str):
        raise InputError("context and candidates are lists of words, not strings")
    if not isinstance(cells, Mapping):
        raise InputError('features is a dict of column values, such as {"state": "OH"}')
    dim = model.settings.dim
    label = model.periods[model.period_index(period)]
    known = model.find_words(context)
    summed = model.parameters.context[known[known >= 0], :dim].sum(axis=0)
    community = cell(cells, model.community) if model.community else None
    rows = model.rows(label, community if community in model.communities else None)
    rows = rows[[model.word_index(word) for word in candidates]]
    eta: np.ndarray = rows[:, :dim] @ summed + rows[:, dim]
    if model.features:
        codes = np.array([feature.code(cells, label) for feature in model.features])
        eta += feature_terms(model, rows[:, :dim], summed, codes).sum(axis=-1)
    return eta
