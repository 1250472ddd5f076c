"""The space in which uses are compared: the directions of context that best tell words apart."""

from __future__ import annotations

from functools import partial
from itertools import pairwise
from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from fastdbe.corpus.sampling import sample
from fastdbe.support.arrays import aligned, unit
from fastdbe.support.resources import in_threads, together
from fastdbe.usage.batches import map_batches
from fastdbe.usage.design import plain_design
from fastdbe.usage.native import loops
from fastdbe.usage.sample import Uses, Windows, read_windows

if TYPE_CHECKING:
    from fastdbe.corpus import Corpus

WIDTH = loops.WIDTH
# The sample that the space is fitted on. Each word has as many uses as a context has coordinates.
TOKENS, WORDS = 12_000_000, 5_000
# Words count as differing by at most this many times the variance within them; real text has 2.
MOST_RATIO = 4
# Topics are read with word2vec's subsampling at this frequency.
SUBSAMPLE = 3e-5
# A word of this frequency counts half for the topic: its weight is a smooth inverse frequency.
COMMON = 1e-3
# Sums are made in pieces of a fixed size, so that they do not depend on the number of threads.
PARTS, ROWS = 32, 2048


class Material(NamedTuple):
    """The sample of text that a space is fitted on. It needs no vectors."""

    windows: Windows  # some uses of the most frequent words
    edges: np.ndarray  # between those words
    passages: np.ndarray  # of `thin_passages`
    weights: np.ndarray  # how often each word is expected in those

    @classmethod
    def of(cls, corpus: Corpus, threads: int = 1) -> Material:
        part = sample(corpus, TOKENS, order=corpus.shuffled)
        uses = part.count_by(np.zeros(len(part), np.int32), 1)[0]
        kept = np.minimum(np.sqrt(SUBSAMPLE * uses.sum() / np.maximum(uses, 1)), 1).astype("f4")
        thin = partial(loops.thin_passages, part.tokens, part.starts, part.ends, kept)
        (windows, edges), passages = together(threads, partial(_sample, part, uses, threads), thin)
        return cls(windows, edges, passages, kept * uses.astype(np.float32))


class Space:
    """Maps a use's window to a vector, blind to dates.

    The word before, the word after and the rest of the window each give a sum of
    `context_vectors`, and the whole window a sum of topic vectors. A discriminant analysis, with
    words as its classes, reduces the four to one short vector of length 1.
    """

    def __init__(self, corpus: Corpus, context_vectors: np.ndarray | None, threads: int = 1):
        """Without `context_vectors`, the space awaits `fit`."""
        self._counts = corpus.word_counts
        if context_vectors is not None:
            self.fit(Material.of(corpus, threads), context_vectors, threads)

    def fit(self, material: Material, context_vectors: np.ndarray, threads: int) -> None:
        """Find the directions, and the table that gives each word's part in a context."""
        table = _word_table(material, context_vectors, self._counts, threads)
        self.vectors, self.topics = vectors, _ = table[:-1, :-WIDTH], table[:-1, -WIDTH:].copy()
        windows, edges, rows = material.windows, material.edges, _pieces(len(table))
        size = len(edges) // PARTS + 1
        parts = (edges[at : at + size + 1] for at in range(0, len(edges) - 1, size))
        found = in_threads(partial(_moments, windows, table), parts, threads)
        means = np.vstack(
            [np.empty((0, 3 * vectors.shape[1] + WIDTH), np.float32), *(m for m, *_ in found)]
        )
        within = sum((scatter for _, scatter, _ in found), np.zeros((means.shape[1],) * 2))
        within /= max(sum(uses for *_, uses in found), 1)
        directions, centre = _directions(means, np.diff(edges), within, threads)

        by_part, by_topic = np.split(directions, [3 * vectors.shape[1]])
        maps = [np.vstack([own, by_topic]) for own in np.split(by_part, 3)]

        def project(own: slice) -> tuple[np.ndarray, float]:
            mapped = table[own] @ np.array(maps)
            return mapped, float(max(mapped.max(), -mapped.min()))

        tables, peaks = zip(*in_threads(project, rows, threads), strict=True)
        step = max(peaks) / 32_000 or 1.0
        self.tables = aligned((3, len(table), WIDTH // 2), np.uint32)
        pieces = range(len(rows))
        in_threads(lambda k: narrow(tables[k] / step, self.tables[:, rows[k]]), pieces, threads)
        self.centre = centre @ directions / step * 2**16

    def contexts(self, windows: Windows) -> np.ndarray:
        """One row for each use."""
        return loops.embed(windows.words, windows.strengths, self.tables, self.centre)


def narrow(table: np.ndarray, out: np.ndarray) -> None:
    """Round to 16 bits, so that more rows stay in the cache, and pack coordinate k below k + 32."""
    low, high = np.split(np.rint(table).astype(np.int32).view(np.uint32), 2, axis=-1)
    np.bitwise_or(low & 0xFFFF, high << 16, out=out)


def _pieces(n: int, size: int = ROWS) -> list[slice]:
    return [slice(*pair) for pair in pairwise([*range(0, n, size), n])]


def _moments(
    windows: Windows, table: np.ndarray, edges: np.ndarray
) -> tuple[np.ndarray, np.ndarray, int]:
    """Some words' mean features, the scatter of some uses round them, and the number of those."""
    sizes, stride = np.diff(edges), len(windows.words) // (10 * WORDS) + 1
    means = loops.sum_windows(windows.words, windows.strengths, edges, table)
    means /= sizes[:, None]
    some = np.arange(-(-edges[0] // stride) * stride, edges[-1], stride)
    labels = np.searchsorted(edges, some, side="right") - 1
    single = np.arange(len(some) + 1)
    features = loops.sum_windows(windows.words[some], windows.strengths[some], single, table)
    features -= means[labels]
    features *= np.sqrt(sizes / np.maximum(sizes - 1, 1), dtype=np.float32)[labels, None]
    return means, features.T @ features, len(some)


def _word_table(
    material: Material, context_vectors: np.ndarray, counts: np.ndarray, threads: int
) -> np.ndarray:
    """Each word's own direction, and beside it a second-order one: that of its passages.

    Vectors from a narrow window know a word's grammar better than its subject. A last row of zeros
    stands for a gap.
    """
    (n, dim), weights, known = (
        context_vectors.shape,
        material.weights,
        np.asarray(context_vectors.any(axis=1)),
    )
    table, rows = np.zeros((n + 1, dim + WIDTH), np.float32), _pieces(n)
    vectors, topics = table[:-1, :dim], table[:-1, dim:]
    shares = (counts**0.75 + 1) * known
    centre = (shares / max(shares.sum(), 1)).astype(np.float32) @ context_vectors

    def direct(own: slice) -> np.ndarray:
        vectors[own] = unit(context_vectors[own] - centre) * known[own, None]
        return np.asarray(weights[own] @ vectors[own])

    mean = sum(in_threads(direct, rows, threads)) / max(weights.sum(), 1)

    def scatter(own: slice) -> np.ndarray:
        weighted = (vectors[own] - mean) * np.sqrt(weights[own])[:, None]
        return np.asarray(weighted.T @ weighted)

    axes = np.linalg.eigh(sum(in_threads(scatter, rows, threads)))[1][:, ::-1][:, :WIDTH]
    axes = np.pad(axes, [(0, 0), (0, WIDTH - axes.shape[1])])
    in_threads(lambda own: np.copyto(topics[own], (vectors[own] - mean) @ axes), rows, threads)
    columns = np.split(topics, WIDTH // 8, axis=1)
    sums = in_threads(partial(loops.sum_passages, material.passages), columns, threads)
    scales = (COMMON / (COMMON + counts / max(counts.sum(), 1))).astype(np.float32)

    def finish(own: slice) -> None:
        topics[own] = unit(np.hstack([part[own] for part in sums])) * scales[own, None]

    in_threads(finish, rows, threads)
    return table


def _sample(corpus: Corpus, counts: np.ndarray, threads: int) -> tuple[Windows, np.ndarray]:
    """Some uses of the most frequent words, and the edges between the words."""
    design = plain_design(corpus, np.arange(len(corpus)), counts)
    words = np.argsort(-counts, kind="stable")[:WORDS]
    words = np.sort(words[counts[words] >= min(WIDTH // 4, counts.max())])
    limit = max(WIDTH, 10 * WORDS // len(words))

    def read(uses: Uses) -> tuple[np.ndarray, ...]:
        batch, windows = read_windows(corpus, design, uses, limit)
        return np.diff(batch.offsets), *windows

    parts = map_batches(corpus, design, words, limit, read, threads=threads)
    sizes, *windows = map(np.concatenate, zip(*parts, strict=True))
    return Windows(*windows), np.append(0, np.cumsum(sizes))


def discriminants(features: np.ndarray, labels: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The scaled directions, features × WIDTH, and the mean of the classes' means.

    Labels count from 0. `features` is overwritten.
    """
    from scipy.sparse import csr_array

    sizes = np.bincount(labels)
    members = csr_array(
        (1 / sizes[labels], (labels, np.arange(len(labels)))), (len(sizes), len(labels))
    )
    means = (members @ features).astype(np.float32)
    features -= means[labels]
    return _directions(means, sizes, features.T @ features / max(len(labels) - len(sizes), 1))


def _directions(
    means: np.ndarray, sizes: np.ndarray, within: np.ndarray, threads: int = 1
) -> tuple[np.ndarray, np.ndarray]:
    """`discriminants`, from the classes' means and sizes and the covariance within them."""
    width = len(within)
    if len(means) == 0:
        return np.zeros((width, WIDTH), dtype=np.float32), np.zeros(width, dtype=np.float32)
    centre, within = means.mean(axis=0), within.astype(np.float64)

    def scatter(own: slice) -> np.ndarray:
        spread = (means[own] - centre).astype(np.float64)
        return np.asarray(spread.T @ spread)

    between = sum(in_threads(scatter, _pieces(len(means), ROWS // 2), threads)) / len(means)
    between = between - within * np.mean(1 / sizes)

    ridge = 1e-3 * (np.trace(within) + max(np.trace(between), 0)) / width + 1e-30
    variances, axes = np.linalg.eigh(within + ridge * np.eye(width))
    whitening = axes / np.sqrt(np.maximum(variances, ridge))
    ratios, axes = np.linalg.eigh(whitening.T @ between @ whitening)
    ratios, axes = np.maximum(ratios[::-1][:WIDTH], 0), axes[:, ::-1][:, :WIDTH]
    # In formulaic text a few directions tell words apart almost perfectly. Uncapped, they would
    # leave no weight to the one along which a word has changed, and so varies.
    variances = np.maximum(ratios / MOST_RATIO, 1)
    ratios, axes = ratios / variances, axes / np.sqrt(variances)
    # The floor keeps directions that a small vocabulary leaves unused, where a word may yet move.
    ratios = ratios + 0.05 * ratios.mean() + 1e-3
    scales = np.sqrt(ratios)  # a direction's variance follows how far apart it puts words
    scales = np.sqrt(scales / (2 * scales @ ratios))
    directions = np.zeros((width, WIDTH), dtype=np.float32)
    directions[:, : len(scales)] = whitening @ axes * scales
    return directions, centre
