"""Tables that show what a model does with its features."""

from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from fastdbe.corpus import Corpus
from fastdbe.corpus.coding import require_corpus
from fastdbe.corpus.sampling import sample
from fastdbe.embeddings.embeddings import Embeddings
from fastdbe.embeddings.likelihood import likelihood, period_layers
from fastdbe.embeddings.logits import attention_weights, context_sums, feature_terms, project
from fastdbe.engine import _kernel
from fastdbe.features.base import presence_patterns
from fastdbe.support.errors import InputError, check_choice

_ERASURE_TOKENS = 500_000
_SAMPLED_POSITIONS = 4_000


def _names(model: Embeddings) -> list[str]:
    if not model.features:
        raise InputError("this model has no features: train it with features=[...]")
    return [feature.name for feature in model.features]


def attention(model: Embeddings, by: str = "feature", period: Any = None) -> pd.DataFrame:
    """Attention weights: their mean for each `"feature"`, or a row for each `"word"`.

    Words are averaged over their uses, in one period or in all. A feature weighs 0 in the
    documents that lack it.
    """
    names = _names(model)
    check_choice("by", by, ("feature", "word"))
    labels = model.periods if period is None else [period]
    counts = np.array([model.period_counts(label) for label in labels])
    total = counts.sum(axis=0)
    if not total.any():
        raise InputError(f"the period {period} has no documents")
    patterns = model.presence
    if patterns is None:  # a model file of version 1
        patterns = np.ones((1, len(names) + 1))
        if model.corpus is not None:
            patterns = presence_patterns(model.features, model.corpus)
    if model.settings.attention == "self":
        weights = np.tile(_self_attention(model), (len(model.words), 1))
    else:
        weights = np.zeros((len(model.words), len(names)))
        for label, count in zip(labels, counts, strict=True):
            used = np.flatnonzero(count)
            vectors = model.vectors(label)[used]
            for *present, share in patterns:
                own = attention_weights(model, vectors, np.empty(0), np.array(present, bool))
                weights[used] += share * count[used, None] * own
        weights /= np.maximum(total, 1)[:, None]
    if by == "feature":
        return pd.DataFrame({"feature": names, "weight": np.average(weights, 0, total)})
    table = pd.DataFrame(weights, columns=names)
    table.insert(0, "count", total, allow_duplicates=True)
    table.insert(0, "word", model.words, allow_duplicates=True)
    return table[total > 0].reset_index(drop=True)


def _self_attention(model: Embeddings) -> np.ndarray:
    """The mean of weights that depend on the document alone."""
    corpus = model.require_corpus("averaging self-attention")
    chosen = np.random.default_rng(0).integers(len(corpus), size=_SAMPLED_POSITIONS)
    codes = np.stack([feature.codes(corpus)[chosen] for feature in model.features], axis=-1)
    unused = np.empty((len(codes), 1, 0))
    weights = attention_weights(model, unused, project(model, codes), codes >= 0)
    return np.asarray(weights.mean(axis=(0, 1), dtype=float))


def feature_vectors(model: Embeddings, name: str) -> pd.DataFrame:
    """u_m = W_m f_m for each `value` of one feature, with its `distance` from their mean."""
    names = _names(model)
    index = names.index(check_choice("the feature", name, names))
    vectors = model.parameters.tables[index] @ model.parameters.projection(index)
    table = pd.DataFrame(vectors, columns=[f"u{i}" for i in range(vectors.shape[1])])
    table.insert(0, "distance", np.linalg.norm(vectors - vectors.mean(axis=0), axis=1))
    table.insert(0, "value", model.features[index].values)
    return table


def importance(model: Embeddings, corpus: Corpus | None = None, seed: int = 0) -> pd.DataFrame:
    """What each feature is worth. Pass held-out documents: without them the training documents
    are scored, which flatters features with many values; the column `scored_on` says which.

    `erasure` is the log-likelihood lost when every value gets the feature's mean vector, and
    `importance` its share of all such losses. `zeroing` is the loss when u_m is set to zero, as in
    section 6.4 of the paper; a feature that only carries a constant can earn that too.
    `contribution` is how far η moves when the feature's value is swapped for another document's,
    as a standard deviation.
    """
    names = _names(model)
    scored_on = "training text" if corpus is None or corpus is model.corpus else "given text"
    corpus = model.require_corpus("importance") if corpus is None else require_corpus(corpus)
    rng = np.random.default_rng(seed)
    corpus = sample(corpus.with_words(model.words), _ERASURE_TOKENS, rng)
    whole = likelihood(model, corpus, seed)["log_likelihood"]
    lost, zeroed = np.empty((2, len(names)))
    for m, name in enumerate(names):
        lost[m] = whole - likelihood(_averaged(model, m, corpus), corpus, seed)["log_likelihood"]
        zeroed[m] = whole - likelihood(model, corpus, seed, [name])["log_likelihood"]
    table = pd.DataFrame(
        {
            "feature": names,
            "importance": np.maximum(lost, 0) / (np.maximum(lost, 0).sum() or 1),
            "erasure": lost,
            "zeroing": zeroed,
            "contribution": _contributions(model, corpus, rng),
            "scored_on": scored_on,
        }
    )
    return table.sort_values("erasure", ascending=False, kind="stable", ignore_index=True)


def _averaged(model: Embeddings, m: int, corpus: Corpus) -> Embeddings:
    """The model with one vector for all values of feature `m`: their mean over the text."""
    tables = list(model.parameters.tables)
    codes = model.features[m].codes(corpus)
    tokens = np.bincount(codes + 1, corpus.ends - corpus.starts, len(tables[m]) + 1)[1:]
    tables[m] = np.full_like(tables[m], tokens @ tables[m] / max(tokens.sum(), 1))
    return replace(model, parameters=replace(model.parameters, tables=tables))


def _contributions(model: Embeddings, corpus: Corpus, rng: np.random.Generator) -> list[float]:
    dim, window, parameters = model.settings.dim, model.settings.window, model.parameters
    lengths = corpus.ends - corpus.starts
    documents = rng.choice(len(corpus), _SAMPLED_POSITIONS, p=lengths / lengths.sum())
    places = corpus.starts[documents] + rng.integers(lengths[documents])
    known = corpus.tokens[places] >= 0
    documents, places = documents[known], places[known]
    context = context_sums(parameters, corpus, documents, places, window)
    seed = int(rng.integers(2**63))
    negatives = _kernel.draw(_kernel.alias_table(model.noise), seed, 4 * len(places))
    candidates = np.column_stack([corpus.tokens[places], negatives.reshape(-1, 4)])
    layers, rows = period_layers(model, corpus)[documents], np.empty_like(candidates)
    for layer in np.unique(layers):
        rows[layers == layer] = parameters.target.rows_in(layer)[candidates[layers == layer]]
    vectors = parameters.target.rows[rows, :dim]
    codes = np.stack([feature.codes(corpus)[documents] for feature in model.features], axis=-1)
    eta = feature_terms(model, vectors, context, codes).sum(axis=-1)
    spreads = []
    for m in range(len(model.features)):
        swapped = codes.copy()
        swapped[:, m] = rng.permutation(codes[:, m])
        moved = eta - feature_terms(model, vectors, context, swapped).sum(axis=-1)
        spreads.append(float(np.sqrt(np.mean(moved**2) / 2)))
    return spreads
