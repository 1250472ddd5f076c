"""Find a bounded sample of each word's uses, and read the words round them."""

from __future__ import annotations

from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from fastdbe.support.errors import InputError
from fastdbe.usage import _windows

if TYPE_CHECKING:
    from fastdbe.corpus import Corpus
    from fastdbe.usage.design import Design

# In a document this long, a window that another document also has is taken for a copy.
COPY_LENGTH = 15
# A neighbour found beside this share of a word's uses counts half, so that no set phrase decides.
COLLOCATION = 0.2
# The share of uses to sample is a fraction of this, rounded up, which keeps the exact number.
WHOLE = 2**31


class Windows(NamedTuple):
    """Uses of several words, without copies. Word i has rows offsets[i]:offsets[i + 1]."""

    offsets: np.ndarray
    uses: np.ndarray  # document, place in it, and extent in tokens
    periods: np.ndarray
    clusters: np.ndarray
    strata: np.ndarray
    weights: np.ndarray
    words: np.ndarray  # the window; the size of the vocabulary marks a gap
    strengths: np.ndarray  # the weight of each word of the window


def quotas(counts: np.ndarray, limit: int) -> np.ndarray:
    """Share about `limit` uses of each word among spans as evenly as its `counts` allow."""
    level = np.zeros(counts.shape[1], dtype=np.int64)
    for _ in range(len(counts)):
        spare = limit - np.minimum(counts, level).sum(axis=0)
        short = (counts > level).sum(axis=0)
        if not (more := spare // np.maximum(short, 1) * (short > 0)).any():
            break
        level += more
    return np.minimum(counts, level)


class UseIndex:
    """The places of `wanted` uses (spans × words) of those in a design's documents.

    Only the words from `first` up to `last` are indexed, so that a large corpus can be taken a part
    at a time.
    """

    def __init__(
        self,
        corpus: Corpus,
        design: Design,
        wanted: np.ndarray,
        first: int = 0,
        last: int | None = None,
    ):
        wanted, available = wanted[:, first:last], np.maximum(design.counts[:, first:last], 1)
        self.corpus, self.design, self.first = corpus, design, first
        self.offsets = np.concatenate([[0], np.cumsum(wanted.sum(axis=0))]).astype(np.int64)
        self.uses = np.empty((self.offsets[-1], 2), dtype=np.int32)
        if available.max(initial=0) > WHOLE:
            raise InputError(f"a word may have {WHOLE:,} uses in a period at most")
        sampler = np.zeros((*wanted.T.shape, 2), np.uint32)
        sampler[..., 0] = -(-wanted * WHOLE // available).T
        sought = np.zeros(design.counts.shape[1] + 1, np.uint8)
        sought[1:][first:last] = wanted.any(axis=0)
        _windows.index_uses(
            corpus.tokens,
            design.documents,
            design.span_of,
            sought,
            first,
            sampler,
            self.offsets[:-1].copy(),
            self.uses,
        )

    def windows(self, first: int, last: int) -> Windows:
        """Read the uses of the words from `first` up to, not including, `last`."""
        offsets = self.offsets[first - self.first : last - self.first + 1]
        return read_windows(self.corpus, self.design, self.uses, offsets)


def read_windows(
    corpus: Corpus,
    design: Design,
    uses: np.ndarray,
    offsets: np.ndarray,
    *,
    damped: bool = True,
    copies: bool = False,
) -> Windows:
    """Read round `uses`, whose documents are rows of the design, for the words between `offsets`.

    Unless it is `damped`, a window owes nothing to the word's other uses.
    """
    return Windows(
        *_windows.read_windows(
            corpus.tokens,
            design.documents,
            uses,
            offsets,
            design.dispersion,
            design.skipped.view(np.uint8),
            -1 if copies else COPY_LENGTH,
            design.correlation,
            COLLOCATION if damped else np.inf,
        )
    )
