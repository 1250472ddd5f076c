"""Uses with contexts of a test's own making, in a design that `make_design` lays out."""

import numpy as np
import pandas as pd
import pytest

from fastdbe import Corpus
from fastdbe.usage import Comparison, Scope
from fastdbe.usage.contrasts import lay_out
from fastdbe.usage.design import make_design
from fastdbe.usage.estimate import estimate, with_scores
from fastdbe.usage.sample import read_windows, uses_in


class Trial:
    """Each document has one use of each of `words` words."""

    def __init__(self, periods, authors=None, words=1, column=None, control=None, **columns):
        names, n = [f"w{i}" for i in range(words)], len(periods)
        texts = [[token for name in names for token in (name, f"d{i}")] for i in range(n)]
        frame = pd.DataFrame({"text": texts, "time": 2000 + np.asarray(periods), **columns})
        frame = frame if authors is None else frame.assign(author=authors)
        corpus = Corpus.build(frame, min_count=1, threads=1)
        comparison = Comparison(scope=Scope.of(control=control), column=column)
        self.design = design = make_design(corpus, comparison, np.full(n, -1))
        uses = uses_in(corpus, design, corpus.find_words(names))
        self.batch = read_windows(corpus, design, uses, 100 * n)[0]._replace(words=np.arange(words))

    def holding(self, contexts):
        """The batch with contexts of words × documents × coordinates."""
        words = np.repeat(np.arange(len(contexts)), np.diff(self.batch.offsets))
        return self.batch.with_contexts(contexts[words, self.batch.documents])

    def figures(self, contexts):
        batch = self.holding(contexts)
        return with_scores([estimate(self.design, batch, lay_out(self.design, batch))], None)


@pytest.fixture(scope="session")
def trial():
    return Trial


@pytest.fixture(scope="session")
def moving():
    def contexts(words, shares, length, seed=0, authors=None):
        """Means of length 1 that step aside by `length` as the documents' `shares` go to 1."""
        rng, spread = np.random.default_rng(seed), np.geomspace(0.3, 0.08, 64)
        x = rng.normal(size=(words, len(shares), 64)) * spread
        if authors is not None:
            x += rng.normal(size=(words, max(authors) + 1, 64))[:, authors] * spread / 3
        x[..., 0] += 1
        x[..., 1] += np.outer(np.broadcast_to(length, words), np.asarray(shares) - 0.5)
        return x

    return contexts
