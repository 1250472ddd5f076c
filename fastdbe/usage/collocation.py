"""The context words that set some uses of a word apart from its others."""

from typing import NamedTuple

import numpy as np

from fastdbe.corpus import Corpus
from fastdbe.usage.native import loops
from fastdbe.usage.sample import Batch

#: A side with few uses is joined by this many average ones, which stand in where it has none.
BORROWED = 5


class Collocates(NamedTuple):
    """Each array is words × 2 sides × k, strongest first."""

    words: np.ndarray  # padded with -1
    strengths: np.ndarray
    counts: np.ndarray  # of the side's uses that have it in their window


class Collocation:
    """Ranks context words by (√p − √q − two standard errors) × surprisal.

    p and q are the shares of one side's and the other side's uses that have the word in their
    window. The surprisal, −log of its frequency, puts content words before grammar.
    """

    def __init__(self, corpus: Corpus, counts: np.ndarray):
        frequency = (counts + 1) / (counts.sum() + len(counts) + 1)
        self.corpus = corpus
        self.usual = (1 - (1 - frequency) ** (2 * loops.WINDOW)).astype(np.float32)
        self.surprisal = -np.log(frequency).astype(np.float32)

    def rank(self, batch: Batch, sides: np.ndarray, k: int, most: int) -> Collocates:
        """The `k` strongest on each side, given whether each use is on the second.

        At `most` so many uses of a word are read, evenly spread.
        """
        firsts = batch.offsets[:-1]
        itself = self.corpus.tokens[
            self.corpus.starts[batch.documents[firsts]] + batch.places[firsts]
        ]
        itself[batch.extents[firsts] > 1] = -1
        uses = (
            batch.near,
            batch.offsets,
            itself,
            sides.view(np.uint8),
            batch.weights,
            batch.witnesses,
        )
        found = loops.rank_collocates(*uses, self.usual, self.surprisal, BORROWED, k, most)
        return Collocates(*found)
