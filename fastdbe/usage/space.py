"""The space in which uses are compared: the directions of context that best tell words apart."""

from __future__ import annotations

from functools import partial
from typing import TYPE_CHECKING

import numpy as np

from fastdbe.corpus.sampling import sample
from fastdbe.support.arrays import aligned, unit
from fastdbe.support.resources import in_threads, together
from fastdbe.usage.design import plain_design
from fastdbe.usage.native import loops
from fastdbe.usage.sample import Windows, read_windows, uses_in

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


class Space:
    """Maps a use's window to a vector, blind to dates.

    The word before, the word after and the rest of the window each give a sum of
    `context_vectors`, and the whole window a sum of topic vectors. A discriminant analysis, with
    words as its classes, reduces the four to one short vector of length 1.
    """

    def __init__(self, corpus: Corpus, context_vectors: np.ndarray, threads: int = 1):
        counts, part = corpus.counts.sum(axis=0), sample(corpus.take(corpus.shuffled), TOKENS)
        (vectors, topics), (windows, edges) = together(
            threads, partial(_topics, part, context_vectors, counts), partial(_sample, part)
        )
        self.vectors, self.topics = vectors, topics
        table = np.zeros((len(vectors) + 1, vectors.shape[1] + WIDTH), np.float32)
        np.concatenate([vectors, topics], axis=1, out=table[:-1])

        size = len(edges) // 8 + 1  # words for a thread; each part holds a covariance matrix
        parts = (edges[at : at + size + 1] for at in range(0, len(edges) - 1, size))
        found = in_threads(partial(_moments, windows, table), parts, threads)
        means = np.vstack(
            [np.empty((0, 3 * vectors.shape[1] + WIDTH), np.float32), *(m for m, *_ in found)]
        )
        within = sum((scatter for _, scatter, _ in found), np.zeros((means.shape[1],) * 2))
        within /= max(sum(uses for *_, uses in found), 1)
        directions, centre = _directions(means, np.diff(edges), within)

        by_part, by_topic = np.split(directions, [3 * vectors.shape[1]])
        maps = [np.vstack([own, by_topic]) for own in np.split(by_part, 3)]
        tables = in_threads(partial(np.matmul, table), maps, threads)
        step = max(float(max(own.max(), -own.min())) for own in tables) / 32_000 or 1.0
        self.tables = aligned((3, len(table), WIDTH // 2), np.uint32)
        in_threads(lambda k: narrow(tables[k] / step, self.tables[k]), range(3), threads)
        self.centre = centre @ directions / step * 2**16

    def contexts(self, windows: Windows) -> np.ndarray:
        """One row for each use."""
        return loops.embed(windows.words, windows.strengths, self.tables, self.centre)


def narrow(table: np.ndarray, out: np.ndarray) -> None:
    """Round to 16 bits, so that more rows stay in the cache, and pack coordinate k below k + 32."""
    low, high = np.split(np.rint(table).astype(np.int32).view(np.uint32), 2, axis=-1)
    np.bitwise_or(low & 0xFFFF, high << 16, out=out)


def _centred(vectors: np.ndarray, weights: np.ndarray) -> np.ndarray:
    """The direction of each row from their weighted mean."""
    weights = (weights / max(weights.sum(), 1)).astype(np.float32)
    return unit(vectors - weights @ vectors).astype(np.float32, copy=False)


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


def _topics(
    part: Corpus, context_vectors: np.ndarray, counts: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """Each word's own direction, and a second-order one: that of its passages in `part`.

    Vectors from a narrow window know a word's grammar better than its subject.
    """
    known = context_vectors.any(axis=1)
    vectors = _centred(context_vectors, (counts**0.75 + 1) * known)
    vectors[~known] = 0
    uses = part.counts.sum(axis=0)
    kept = np.minimum(np.sqrt(SUBSAMPLE * uses.sum() / np.maximum(uses, 1)), 1).astype(np.float32)
    weights = kept * uses.astype(np.float32)
    centred = vectors - weights @ vectors / max(weights.sum(), 1)
    weighted = centred * np.sqrt(weights)[:, None]
    axes = np.linalg.eigh(weighted.T @ weighted)[1][:, ::-1][:, :WIDTH]
    axes = np.pad(axes, [(0, 0), (0, WIDTH - axes.shape[1])])
    rows = np.matmul(centred, axes, out=aligned((len(vectors), WIDTH), np.float32))
    topics = unit(loops.sum_passages(part.tokens, part.starts, part.ends, kept, rows))
    topics *= (COMMON / (COMMON + counts / max(counts.sum(), 1))).astype(np.float32)[:, None]
    return vectors, topics


def _sample(corpus: Corpus) -> tuple[Windows, np.ndarray]:
    """Some uses of the most frequent words, and the edges between the words."""
    design = plain_design(corpus, np.arange(len(corpus)))
    counts = design.counts[0]
    words = np.argsort(-counts, kind="stable")[:WORDS]
    words = np.sort(words[counts[words] >= min(WIDTH // 4, counts.max())])
    limit = max(WIDTH, 10 * WORDS // len(words))
    batch, windows = read_windows(corpus, design, uses_in(corpus, design, words), limit)
    return windows, batch.offsets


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
    means: np.ndarray, sizes: np.ndarray, within: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """`discriminants`, from the classes' means and sizes and the covariance within them."""
    width = len(within)
    if len(means) == 0:
        return np.zeros((width, WIDTH), dtype=np.float32), np.zeros(width, dtype=np.float32)
    centre, within = means.mean(axis=0), within.astype(np.float64)
    spread = (means - centre).astype(np.float64)
    between = spread.T @ spread / len(means) - within * np.mean(1 / sizes)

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
