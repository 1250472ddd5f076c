"""A trained network with its vocabulary: what the measures, the map and the test of change read."""

import numpy as np
import pandas as pd

from fastdbe.corpus import Corpus
from fastdbe.corpus.coding import require_corpus
from fastdbe.lm.coding import Coding
from fastdbe.lm.devices import using_threads
from fastdbe.lm.network import Join, Network
from fastdbe.lm.scoring import cross_entropies
from fastdbe.lm.settings import Settings
from fastdbe.support.errors import InputError


class Fitted:
    """The state of a `LanguageModel`, and the quantities that its other methods build on."""

    def __init__(
        self,
        settings: Settings,
        coding: Coding,
        network: Network,
        history: pd.DataFrame,
        *,
        corpus: Corpus | None = None,
        threads: int | None = None,
    ) -> None:
        self.settings, self.coding, self.network, self.history = settings, coding, network, history
        self.corpus, self.threads = corpus, threads
        self.words, self.periods = coding.words, coding.periods
        self.community, self.communities = settings.community, coding.communities

    def require_join(self, purpose: str) -> Join:
        """The layer that holds the community vectors, or an error for a plain model."""
        if self.network.join is None:
            raise InputError(f"{purpose} needs a model trained with community=")
        return self.network.join

    def cross_entropy(self, corpus: Corpus) -> np.ndarray:
        """H(m) of each document: the mean of -log P over its tokens and its end, in nats.

        A document without tokens gets NaN.

        >>> entropies = lm.cross_entropy(corpus)
        >>> strangest = corpus.texts(np.argsort(-entropies)[:5])
        >>> entropies.shape == (len(corpus),)
        True
        """
        documents = self.coding.encode(require_corpus(corpus))
        with using_threads(self.threads):
            return cross_entropies(self.network, documents, self.settings.length)

    def community_vectors(self) -> pd.DataFrame:
        """The learned vectors, indexed by community, and by period too if the model has periods.

        A period in which a community wrote nothing has no row.

        >>> sorted(lm.community_vectors().index)
        ['CA', 'NY', 'TX']
        """
        vectors = self.require_join("community_vectors").vectors().cpu().numpy()
        if not self.periods:
            return pd.DataFrame(vectors[:, 0], index=pd.Index(self.communities, name="community"))
        seen = self.coding.documents > 0
        cells = [(self.communities[c], self.periods[t]) for c, t in np.argwhere(seen)]
        index = pd.MultiIndex.from_tuples(cells, names=["community", "period"])
        return pd.DataFrame(vectors[seen], index=index)
