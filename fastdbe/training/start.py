"""Starting values: for the warm-up, and for the main phase that follows it."""

import logging

import numpy as np

from fastdbe.corpus import Corpus
from fastdbe.corpus.counts import Counts
from fastdbe.embeddings.communities import Communities
from fastdbe.embeddings.embeddings import Embeddings
from fastdbe.embeddings.settings import Settings
from fastdbe.engine.parameters import Chains, Parameters, copy_rows, new_rows
from fastdbe.engine.stretches import shrunk_shift
from fastdbe.features import Feature
from fastdbe.features.base import presence_patterns
from fastdbe.pretrained import WordVectors
from fastdbe.support.arrays import ratio
from fastdbe.support.errors import InputError
from fastdbe.training import prior
from fastdbe.training.evidence import Found
from fastdbe.training.sampling import Sampling, noise_weights
from fastdbe.usage import Steps

logger = logging.getLogger(__name__)

#: The length of a random starting vector.
START_NORM = 0.1
#: How much a word's rate varies is estimated as if it had this many more uses, with this excess χ².
PSEUDO_USES, PSEUDO_EXCESS = 20, 3
#: The length of a feature's first term w_m u_m.
PROJECTION_NORM = 0.15


def random_vectors(rng: np.random.Generator, count: int, dim: int, norm: float) -> np.ndarray:
    """Vectors of about the given length."""
    draws = rng.integers(-127, 128, (count, dim), np.int8)
    return draws * np.float32(norm * np.sqrt(3 / dim) / 127)


def log_odds(counts: np.ndarray, noise: np.ndarray, settings: Settings) -> np.ndarray:
    """The bias that fits each word when its context says nothing; 0 for a model without biases."""
    odds = np.maximum(counts, 0.5) / counts.sum() / (settings.negatives * noise / noise.sum())
    return np.asarray(settings.bias * np.log(odds))


def blank_bias(counts: np.ndarray, noise: np.ndarray, settings: Settings) -> np.ndarray:
    """The same during training, when a bias also carries the effect of subsampling."""
    return np.asarray(Sampling.of(counts, settings).thinning + log_odds(counts, noise, settings))


def new_model(corpus: Corpus, settings: Settings, pretrained: WordVectors | None) -> Embeddings:
    """A static model, ready for the warm-up."""
    dim, words = settings.dim, len(corpus.words)
    counts = corpus.word_counts
    if not counts.any():
        raise InputError("no document has a word of the vocabulary")
    noise = noise_weights(counts)
    rng = np.random.default_rng([settings.seed, 0])
    parameters = Parameters.plain(
        dim, new_rows(words, dim), Chains.cut(np.ones((1, words), bool), dim)
    )
    parameters.context[:, :dim] = random_vectors(rng, words, dim, START_NORM)
    parameters.target.rows[:, :dim] = random_vectors(rng, words, dim, START_NORM)
    parameters.target.rows[:, dim] = blank_bias(counts, noise, settings)
    if pretrained is not None:
        _start_from(pretrained, corpus.words, parameters)
    return Embeddings(
        words=list(corpus.words),
        periods=list(corpus.periods),
        sparse_counts=corpus.sparse_counts,
        noise=noise,
        settings=settings,
        walk=None if isinstance(settings.smoothing, str) else settings.smoothing,
        corpus_options=dict(corpus.options),
        parameters=parameters,
        static=parameters,
        pretrained=pretrained is not None,
        corpus=corpus,
    )


def _start_from(pretrained: WordVectors, words: list[str], parameters: Parameters) -> None:
    found, vectors = pretrained
    if vectors.shape[1] != parameters.dim:
        raise InputError(
            f"the pretrained vectors have {vectors.shape[1]} dimensions: pass "
            f"dim={vectors.shape[1]}, not {parameters.dim}"
        )
    index = {word: i for i, word in enumerate(words)}
    # One scale for all keeps their geometry, and brings them to the length that training gives.
    scale = 2 / (np.sqrt(np.mean(np.square(vectors, dtype=np.float64).sum(axis=1))) or 1)
    parameters.target.rows[[index[word] for word in found], : parameters.dim] = vectors * scale
    logger.info("%d of %d words start from pretrained vectors", len(found), len(words))


def unthin(target: Chains, dim: int, sampling: Sampling) -> None:
    """Take the effect of subsampling out of the biases."""
    target.rows[:, dim] -= sampling.thinning[target.owners]


def frequency_shifts(counts: np.ndarray, exposure: np.ndarray) -> np.ndarray:
    """The log of each word's rate in each period over its overall rate, shrunk towards 0.

    Rates vary by a gamma distribution whose spread is estimated for each word, so a word that comes
    and goes keeps its swings, and chance does not move a steady one. Both are periods × words.
    """
    totals, counts = np.maximum(counts.sum(axis=0), 1), counts.astype(np.float32)
    expected = ratio(exposure, exposure.sum(axis=0)).astype(np.float32) * totals.astype(np.float32)
    chi_square = ratio((counts - expected) ** 2, expected).sum(axis=0)
    return shrunk_shift(counts, expected, _pseudo(totals, chi_square, (expected > 0).sum(axis=0)))


def _pseudo(totals: np.ndarray, chi_square: np.ndarray, periods: np.ndarray | int) -> np.ndarray:
    """The uses that shrink each word's shifts: few if its rate varies beyond chance."""
    excess = np.maximum(chi_square - periods + 1, 0)
    return ((totals + PSEUDO_USES) / (excess + PSEUDO_EXCESS)).astype(np.float32)


def _word_pseudo(counts: Counts) -> np.ndarray:
    """The same against an even rate. χ² = Σ count² / expected − total needs only the used cells."""
    totals, tokens = np.maximum(counts.sum(axis=0), 1), counts.sum(axis=1)
    squares = np.zeros(len(totals))
    for period in np.flatnonzero(tokens).tolist():
        words, values = counts.used(period)
        squares[words] += np.square(values, dtype=float) * (tokens.sum() / tokens[period])
    return _pseudo(totals, squares / totals - totals, int(np.count_nonzero(tokens)))


def softmax_scale(model: Embeddings) -> int:
    """A softmax starts by dividing each u_m by the number of features. W_m makes up for it."""
    return 1 if model.settings.attention == "sum" else len(model.features)


def leave_warmup(
    model: Embeddings, corpus: Corpus, wanted: list[Feature], sampling: Sampling, found: Found
) -> None:
    """Keep the static model, and add periods, features and communities."""
    settings, static, dim = model.settings, model.parameters, model.settings.dim
    target = _word_chains(model, found.words)
    model.parameters = parameters = Parameters.plain(dim, copy_rows(static.context, dim), target)
    unthin(static.target, dim, sampling)

    for feature in wanted:
        model.features += feature.fit(
            corpus, word_vectors=model.static_vectors, seed=settings.seed, threads=settings.threads
        )
    model.presence = presence_patterns(model.features, corpus)
    rng = np.random.default_rng([settings.seed, 2])
    parameters.set_tables(
        [
            random_vectors(rng, len(f.values), f.dim, 1) if f.vectors is None else f.vectors
            for f in model.features
        ]
    )
    rows = parameters.feature_rows
    parameters.weights[:rows, :dim] = random_vectors(rng, rows, dim, PROJECTION_NORM)
    parameters.weights *= softmax_scale(model)
    if model.membership is not None:
        parameters.offsets = _offset_chains(model, model.membership, found.communities)


def layered(counts: np.ndarray, model: Embeddings) -> np.ndarray:
    """Counts by period, or their sum if one vector serves all periods."""
    return counts if model.settings.dynamic else counts.sum(axis=0, keepdims=True)


def _word_chains(model: Embeddings, steps: Steps | None) -> Chains:
    """Each row starts from the part of the static vector that its own stretch of time supports."""
    settings, dim, counts = model.settings, model.settings.dim, model.sparse_counts
    target: Chains
    if steps is not None:
        target = stretches = prior.cut_stretches(steps, counts, dim)
        stretches.pseudo = _word_pseudo(counts) if settings.bias else None
    else:
        layers = counts.joined(np.arange(len(counts) if settings.dynamic else 1))
        target = Chains.cut(np.ones(layers.shape, bool), dim)
        if settings.bias:
            target.cells["shift"] = frequency_shifts(layers, layers.sum(axis=1, keepdims=True))
    np.take(model.static.target.rows, target.owners, axis=0, out=target.rows, mode="clip")
    if steps is not None:
        blank = blank_bias(model.word_counts, model.noise, settings)
        forget(target, prior.retention(target, target.totals(counts)), blank, dim)
    return target


def forget(target: Chains, kept: np.ndarray, blank: np.ndarray, dim: int) -> None:
    """Keep only part of each row, and fill up with no vector and its word's `blank` bias."""
    rows = np.flatnonzero(kept < 1)
    target.rows[rows] *= kept[rows, None]
    target.rows[rows, dim] += (1 - kept[rows]) * blank[target.owners[rows]]


def _offset_chains(
    model: Embeddings, membership: Communities, found: tuple[Steps, np.ndarray] | None
) -> Chains:
    """Offsets start from zero."""
    counts, dim = layered(membership.slot_counts(len(model.periods)), model), model.settings.dim
    if found is None:
        return Chains.cut(np.ones(counts.shape, bool), dim)
    decay, gaps = prior.decays(found[0]), found[1]
    if not model.settings.dynamic:
        decay, gaps = np.zeros(counts.shape), gaps.min(axis=0, keepdims=True)
    offsets = prior.cut_chains(decay, counts, dim)
    offsets.scale[:] = prior.offset_scales(offsets, gaps, counts)
    if model.settings.bias:
        offsets.cells["shift"] = community_shifts(model, membership, counts)
    return offsets


def community_shifts(model: Embeddings, membership: Communities, counts: np.ndarray) -> np.ndarray:
    """`frequency_shifts` of each slot, against what everybody's uses of its word predict."""
    community, (words, places) = (
        membership.pairs[:, 0],
        np.unique(membership.pairs[:, 1], return_inverse=True),
    )
    everybody = layered(model.sparse_counts.columns(words), model)
    tokens = layered(membership.tokens(len(model.periods)), model)
    shares = ratio(tokens, layered(model.period_tokens[:, None], model)).astype(np.float32)
    return frequency_shifts(counts, shares[:, community] * everybody[:, places])
