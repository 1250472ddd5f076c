"""The wide window round a use, which shows what its passage is about."""

from __future__ import annotations

from typing import TYPE_CHECKING

import numpy as np

from fastdbe.corpus import Corpus
from fastdbe.usage.sample import Batch

if TYPE_CHECKING:
    from scipy.sparse import csr_array

REACH = 30  # words on each side
#: How far from the use each column of a window lies.
DISTANCES = np.abs(_STEPS := np.r_[-REACH:0, 1 : REACH + 1])


def surroundings(corpus: Corpus, batch: Batch) -> np.ndarray:
    """The words round each use: uses × 2 REACH. Gaps, and the word itself, are -1."""
    starts, ends = corpus.starts[batch.documents, None], corpus.ends[batch.documents, None]
    first, extents = starts + batch.places[:, None], batch.extents[:, None]
    at = first + _STEPS + (_STEPS > 0) * (extents - 1)
    words = corpus.tokens.take(at, mode="clip")
    own = np.where(extents == 1, corpus.tokens[first], -1)
    words[(at < starts) | (at >= ends) | (words == own)] = -1
    return np.asarray(words)


def as_bags(windows: np.ndarray, weights: np.ndarray, n_words: int) -> csr_array:
    """Uses × words: the sum of the `weights` of the places in which each word stands."""
    from scipy.sparse import csr_array

    known = windows >= 0
    edges = np.append(0, np.cumsum(np.count_nonzero(known, axis=1))).astype(np.int32)
    cells = np.broadcast_to(weights, windows.shape)[known], windows[known], edges
    return csr_array(cells, (len(windows), n_words))


def subset(batch: Batch, rows: np.ndarray) -> Batch:
    """Some rows of a batch, in their order, as the uses of one word."""
    parts = [part[rows] for part in batch[2:]]
    return Batch(batch.words[:1], np.array([0, len(parts[0])]), *parts)
