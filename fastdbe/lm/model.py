"""A trained language model: its measures, its community vectors and its file."""

from collections.abc import Sequence
from dataclasses import asdict, replace
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd
import torch

from fastdbe.corpus import Corpus
from fastdbe.corpus.coding import require_corpus
from fastdbe.lm.coding import Coding, Messages
from fastdbe.lm.devices import resolve_device, using_threads
from fastdbe.lm.fitted import Fitted
from fastdbe.lm.measures import exp_mean, group_labels
from fastdbe.lm.network import build_network
from fastdbe.lm.scoring import log_likelihoods
from fastdbe.lm.settings import Settings
from fastdbe.support.errors import check_choice
from fastdbe.support.storage import StrPath, load_arrays, save_arrays

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure

KIND, VERSION = "language model", 1


class LanguageModel(Fitted):
    """What `fastdbe.lm.train` and `fastdbe.lm.load` return.

    `history` has a row for each epoch: the training `loss`, the validation `perplexity` and the
    `seconds` taken. `corpus` is the training corpus, if it is attached.

    >>> list(lm.perplexity(test, by="party"))
    ['party', 'perplexity', 'documents']
    """

    def __repr__(self) -> str:
        settings, condition = self.settings, "plain"
        if self.community is not None:
            periods = f" in {len(self.periods)} periods" if self.periods else ""
            condition = (
                f"{len(self.communities)} values of {self.community!r}{periods} "
                f"at layer {settings.layer}"
            )
        return (
            f"<LanguageModel: {settings.architecture} of size {settings.hidden}, "
            f"{len(self.words):,} words, {condition}>"
        )

    @property
    def best_epoch(self) -> int:
        """The epoch whose weights the model has."""
        return int(self.history["epoch"][self.history["perplexity"].idxmin()])

    def perplexity(self, corpus: Corpus, *, by: str | None = None) -> float | pd.DataFrame:
        """exp(mean H) over the documents.

        `by` names a column, "community" or "period", and gives a table with a row for each
        value: `perplexity` and `documents`.

        >>> lm.perplexity(test, by="period").period.tolist()
        ['2018', '2019', '2020', '2021']
        """
        require_corpus(corpus)
        groups = None if by is None else group_labels(corpus, by, self.community)
        return exp_mean(self.cross_entropy(corpus), "perplexity", groups)

    def community_probabilities(
        self, messages: Corpus | Messages, *, period: Any = None, prior: str = "training"
    ) -> pd.DataFrame:
        """P(community | message) by Bayes' rule: a row a message, a column a community.

        `messages` is a corpus, a string, or a list of strings or of token lists. The `prior` is
        each community's share of the "training" documents, or "uniform". A model by period takes
        `period`, else a document's own, else each community's average over its periods.

        >>> lm.community_probabilities(["Secure the border.", "Wear a mask."]).shape
        (2, 3)
        """
        self.require_join("P(community | message)")
        check_choice("prior", prior, ("training", "uniform"))
        if isinstance(messages, Corpus):
            documents = self.coding.encode(messages, communities=False)
        else:
            documents = self.coding.encode_messages(messages)
        if period is not None:
            cell = (-1, self.coding.period_index(period))
            documents = replace(documents, cells=np.tile(cell, (len(documents), 1)))
        with using_threads(self.threads):
            scores = log_likelihoods(
                self.network, documents, self.settings.length, len(self.communities)
            )
        if prior == "training":
            scores += np.log(self.coding.documents.sum(1))
        return pd.DataFrame(torch.from_numpy(scores).softmax(1).numpy(), columns=self.communities)

    def community_changes(
        self,
        start: Any = None,
        end: Any = None,
        *,
        method: str = "uses",
        corpus: Corpus | None = None,
        community: str | None = None,
        by: str | None = None,
        progress: bool | None = None,
    ) -> pd.DataFrame:
        """Each word's change in each community, in the columns of `Model.community_changes`.

        Args:
            start, end: The first and last period compared; by default, all.
            method: "uses" tests the hidden states of the word's actual uses, with any model, and
                sorts by `change`. "vectors" is the cosine distance between the word's vector joined
                with the community's in the first period and in the last, sorted by `z`. It needs
                `by_period=True` and `layer=0`, and has no test: its p- and q-values are missing.
                It finds words only under `interaction="low-rank"`.
            corpus: The documents; by default, the training corpus.
            community: The column of communities; by default, the model's.
            by: The column whose values are independent witnesses, or "document". By default it is
                the corpus's author.
            progress: Show a bar. None shows it on a terminal.

        >>> table = lm.community_changes()
        >>> findings = table[table.q_value < 0.05]
        >>> list(findings)[:2]
        ['word', 'community']
        """
        from fastdbe.lm.change import community_changes

        return community_changes(
            self,
            start,
            end,
            method=method,
            corpus=corpus,
            community=community,
            by=by,
            progress=progress,
        )

    def plot(
        self, communities: Sequence[str] | None = None, *, ax: "Axes | None" = None
    ) -> "Figure":
        """Map the communities, by default the 20 largest, with arrows from period to period.

        >>> figure = lm.plot(["CA", "NY", "TX"])
        >>> figure.savefig("states.png")
        >>> figure.axes[0].get_title()
        'Vectors of state'
        """
        from fastdbe.lm.plot import plot_communities

        return plot_communities(self, communities, ax=ax)

    def save(self, path: StrPath) -> None:
        """Write one versioned file, with no pickle and no document text.

        >>> lm.save("states.lm")
        >>> fastdbe.lm.load("states.lm").words == lm.words
        True
        """
        coding = dict(vars(self.coding))
        arrays = {name: value.cpu().numpy() for name, value in self.network.state_dict().items()}
        arrays["documents"] = coding.pop("documents")
        meta = {
            "settings": asdict(self.settings),
            "coding": coding,
            "history": self.history.to_dict("list"),
        }
        save_arrays(path, KIND, VERSION, meta, arrays)


def load(
    path: StrPath,
    corpus: Corpus | None = None,
    *,
    device: str | None = None,
    threads: int | None = None,
) -> LanguageModel:
    """Open a file from `LanguageModel.save` on any device. Measures of change need `corpus`.

    >>> lm.save("states.lm")
    >>> fastdbe.lm.load("states.lm", corpus).community
    'state'
    """
    place = resolve_device(device)
    if corpus is not None:
        require_corpus(corpus)
    _, meta, arrays = load_arrays(path, KIND, VERSION)
    settings = Settings(**meta["settings"])
    coding = Coding(documents=arrays.pop("documents"), **meta["coding"])
    network = build_network(settings, coding).requires_grad_(False)
    network.load_state_dict({name: torch.tensor(array) for name, array in arrays.items()})
    history = pd.DataFrame(meta["history"])
    return LanguageModel(
        settings, coding, network.to(place), history, corpus=corpus, threads=threads
    )
