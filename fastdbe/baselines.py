"""The skip-gram baselines, on gensim, behind the query interface of a model.

>>> from fastdbe import baselines
>>> histwords = baselines.histwords(corpus)
>>> list(histwords.neighbors("mask", 2020))
['word', 'similarity', 'count']
"""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass, fields
from typing import Any

import numpy as np
import pandas as pd

from fastdbe.corpus import Corpus
from fastdbe.corpus.coding import require_corpus
from fastdbe.embeddings.queries import Queries
from fastdbe.support.arrays import rotation, unit
from fastdbe.support.blas import one_blas_thread
from fastdbe.support.errors import InputError, check_integer, check_number
from fastdbe.support.extras import require
from fastdbe.support.resources import resolve_threads

METHODS = ("skipgram", "histwords", "incremental")
# gensim silently drops whatever follows this many words of a document.
_LONGEST = 10_000


@dataclass(frozen=True, kw_only=True)
class BaselineSettings:
    """The paper's choice: 100 dimensions, a window of 2, and gensim's defaults for the rest."""

    dim: int = 100
    window: int = 2
    negatives: int = 5
    epochs: int = 5
    subsample: float = 1e-3
    min_count: int = 5
    seed: int = 0

    def __post_init__(self) -> None:
        for name in ("dim", "window", "negatives", "epochs", "min_count"):
            check_integer(name, getattr(self, name), 1)
        check_number("subsample", self.subsample, most=1)
        check_integer("seed", self.seed, 0)

    @classmethod
    def of(cls, options: dict[str, Any]) -> BaselineSettings:
        """Settings from a caller's options, which may hold one that only `train` knows."""
        if unknown := options.keys() - {field.name for field in fields(cls)}:
            raise InputError(f"the baselines have no option {', '.join(sorted(unknown))}")
        return cls(**options)


class Baseline(Queries):
    """Skip-gram vectors for each period, with a model's `vectors`, `neighbors` and `changes`.

    A word with under `min_count` uses in a period is not attested there, and its row is zeros.
    """

    def __init__(
        self, method: str, settings: BaselineSettings, corpus: Corpus, layers: np.ndarray
    ) -> None:
        self.method, self.settings, self._layers = method, settings, layers
        self.words, self.periods, self.counts = corpus.words, corpus.periods, corpus.counts
        self.corpus = corpus

    def __repr__(self) -> str:
        return f"<{self.method} baseline: {len(self.words):,} words, {len(self.periods)} periods>"

    def vectors(self, period: Any, community: Any = None) -> np.ndarray:
        """One period's vectors, as float32 words × dim."""
        if community is not None:
            raise InputError("the baselines have no communities")
        return np.array(self._layers[self.period_index(period)])

    def attested(self, period: Any, community: Any = None) -> np.ndarray:
        """Whether each word has a vector in the period."""
        return np.asarray(self.vectors(period, community).any(axis=1))

    def changes(self, start: Any = None, end: Any = None) -> pd.DataFrame:
        """`word` and `score`, the cosine distance between two periods, highest first.

        By default they are the first and the last with text. Words that either lacks are left
        out. Without alignment, as in plain `skipgram`, the distance means nothing.
        """
        table = self.cosine_change(start, end).reset_index(name="score")
        return table.sort_values("score", ascending=False, kind="stable", ignore_index=True)

    def joined(self, other: Baseline, corpus: Corpus) -> Baseline:
        """One baseline of `corpus`, from two that were fitted on different periods of it."""
        return Baseline(self.method, self.settings, corpus, self._layers + other._layers)

    def aligned(self) -> Baseline:
        """HistWords: unit vectors, each period turned onto the one before by Procrustes."""
        layers, previous = np.zeros(self._layers.shape, np.float32), None
        with one_blas_thread():
            for own, layer in zip(self._layers, layers, strict=True):
                # A short period has few of the words, and only those are touched.
                if len(words := np.flatnonzero(own.any(axis=1))):
                    rows = unit(own[words])
                    layer[words] = (
                        rows if previous is None else rows @ rotation(rows, previous[words])
                    )
                    previous = layer
        return Baseline("histwords", self.settings, self.corpus, layers)


def skipgram(corpus: Corpus, *, threads: int | None = None, **options: Any) -> Baseline:
    """Skip-gram with negative sampling, for each period on its own. See `BaselineSettings`.

    >>> skipgram(corpus, dim=50).vectors(2020).shape
    (43, 50)
    """
    return _train("skipgram", corpus, BaselineSettings.of(options), threads)


def histwords(corpus: Corpus, *, threads: int | None = None, **options: Any) -> Baseline:
    """`skipgram`, aligned by orthogonal Procrustes (Hamilton, Leskovec and Jurafsky, 2016).

    >>> list(histwords(corpus).changes())
    ['word', 'score']
    """
    return skipgram(corpus, threads=threads, **options).aligned()


def incremental(corpus: Corpus, *, threads: int | None = None, **options: Any) -> Baseline:
    """Skip-gram that starts each period from the vectors of those before (Kim et al., 2014).

    >>> list(incremental(corpus).changes())
    ['word', 'score']
    """
    return _train("incremental", corpus, BaselineSettings.of(options), threads)


def _train(
    method: str, corpus: Corpus, settings: BaselineSettings, threads: int | None
) -> Baseline:
    word2vec = require("gensim.models", "A skip-gram baseline").Word2Vec
    require_corpus(corpus)
    if corpus.counts.max(initial=0) < settings.min_count:
        raise InputError(f"no word has min_count={settings.min_count} uses in one period")
    layers = np.zeros((*corpus.counts.shape, settings.dim), np.float32)
    # The newest input and output vector of each word, for a later period to start from.
    latest = np.zeros((2, len(corpus.words), settings.dim), np.float32)
    seeds = np.random.SeedSequence(settings.seed).generate_state(len(layers)) >> 1
    for period, counts in enumerate(corpus.counts):
        frequent = np.flatnonzero(counts >= settings.min_count)
        if not len(frequent):
            continue
        model = word2vec(
            sg=1,
            vector_size=settings.dim,
            window=settings.window,
            negative=settings.negatives,
            sample=settings.subsample,
            min_count=1,
            workers=resolve_threads(threads),
            seed=int(seeds[period]),
        )
        uses = zip(frequent.tolist(), counts[frequent].tolist(), strict=True)
        model.build_vocab_from_freq(dict(uses))
        words = np.array(model.wv.index_to_key)
        if method == "incremental":
            met = latest[0, words].any(axis=1)
            model.wv.vectors[met], model.syn1neg[met] = latest[:, words[met]]
        documents = _Documents(corpus.take(corpus.period_ids == period))
        model.train(documents, total_words=int(counts.sum()), epochs=settings.epochs)
        layers[period, words] = model.wv.vectors
        latest[:, words] = model.wv.vectors, model.syn1neg
    return Baseline(method, settings, corpus, layers)


@dataclass
class _Documents:
    """Lists of word ids, which gensim reads once an epoch."""

    corpus: Corpus

    def __iter__(self) -> Iterator[list[int]]:
        tokens = np.asarray(self.corpus.tokens)
        for start, end in zip(self.corpus.starts.tolist(), self.corpus.ends.tolist(), strict=True):
            for first in range(start, end, _LONGEST):
                piece = tokens[first : min(first + _LONGEST, end)]
                yield piece[piece >= 0].tolist()
