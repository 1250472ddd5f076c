"""The text round some uses, to be edited and then read again as the test reads it."""

from typing import NamedTuple

import numpy as np

from fastdbe.corpus import Corpus
from fastdbe.support.arrays import aligned
from fastdbe.usage.design import Design
from fastdbe.usage.native import loops
from fastdbe.usage.sample import COLLOCATION, CORRELATIONS, Batch, Contexts, Windows

#: In an excerpt: a word outside the vocabulary, a place beyond the document, and a word struck out.
UNKNOWN, BEYOND, STRUCK = -1, -2, -3
WINDOW = loops.WINDOW


class Excerpts(NamedTuple):
    """For each use, as many tokens before it as after it. The use itself is left out."""

    tokens: np.ndarray

    @classmethod
    def of(cls, corpus: Corpus, design: Design, batch: Batch) -> "Excerpts":
        """Wide enough to fill a window, though a third of the words that count are struck out."""
        counts = design.counts.sum(axis=0)
        kept = 1 - counts @ design.skipped[:-1] / counts.sum()
        reach = int(2 * WINDOW / max(kept, 0.25))
        records = design.documents.take(design.locate(batch.documents, batch.places)[0])
        at = corpus.starts[batch.documents] + batch.places
        before = read_on(corpus.tokens, at - 1, at - records["start"], reach, -1)
        at += batch.extents
        return cls(np.hstack([before, read_on(corpus.tokens, at, records["end"] - at, reach, 1)]))

    def contexts(self, design: Design, space: Contexts, batch: Batch, units: np.ndarray) -> Batch:
        """The batch with the contexts that these excerpts give, weighted by witnesses or other
        `units` of uses."""
        (n, width), gap = self.tokens.shape, len(design.skipped) - 1
        # Each excerpt is a document. A struck word is one more word that the windows pass over.
        text = np.insert(np.where(self.tokens == STRUCK, gap, self.tokens), width // 2, 0, axis=1)
        records = aligned((n,), loops.DOCUMENT, np.zeros)
        records["start"], records["witness"] = np.arange(n) * (width + 1), units
        records["end"] = records["start"] + width + 1
        alone = np.arange(n, dtype=np.int32)
        cells, uses = (np.column_stack(p) for p in ((0 * alone, alone), (alone, 0 * alone)))
        uses[:, 1] = width // 2
        *_, weights, _, words, strengths = loops.read_uses(
            text.ravel(),
            records,
            cells,
            1,
            batch.offsets,
            uses,
            alone[:0],
            np.insert(design.skipped, gap, True).view(np.uint8),
            np.append(design.swings, np.float32(0)),
            np.full(len(batch.words), 2**40),
            True,
            CORRELATIONS[design.grouped],
            COLLOCATION,
        )
        where = batch.documents, batch.places, batch.extents
        windows = Windows(*where, np.minimum(words, gap), strengths)
        return batch._replace(weights=weights).with_contexts(space.contexts(windows))


def read_on(
    tokens: np.ndarray, first: np.ndarray, available: np.ndarray, reach: int, step: int
) -> np.ndarray:
    """`reach` tokens from each `first`, forwards or backwards, in the order of the text.

    Places past the `available` ones are BEYOND.

    >>> read_on(np.arange(9), np.array([4]), np.array([2]), 3, -1).tolist()
    [[-2, 3, 4]]
    """
    steps = np.arange(reach)[::step]
    found = tokens.take(first[:, None] + step * steps, mode="clip")
    found[steps >= available[:, None]] = BEYOND
    return found
