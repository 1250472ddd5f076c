"""A model's topic vectors, as a competitor in the studies."""

from typing import Any

import numpy as np

from fastdbe.embeddings.embeddings import Embeddings
from fastdbe.embeddings.queries import Queries


class TopicVectors(Queries):
    """The vectors of `transform(pooling="topic")`, which are the same in every period.

    >>> from fastdbe import evaluate
    >>> models = {"periods": model, "topics": TopicVectors(model)}
    >>> evaluate.topic(models, test, train=train, column="section").model.tolist()
    ['periods', 'topics']
    """

    method = "topic_vectors"

    def __init__(self, model: Embeddings):
        self.words, self.periods, self.counts = model.words, model.periods, model.counts
        self.corpus, self._vectors = model.corpus, model.topic_vectors()

    def vectors(self, period: Any, community: Any = None) -> np.ndarray:
        return self._vectors.copy()

    def attested(self, period: Any, community: Any = None) -> np.ndarray:
        return np.asarray(self._vectors.any(axis=1))
