"""What a model holds, and its vectors by period and community."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field, fields
from functools import cache, cached_property, partial
from typing import TYPE_CHECKING, Any, Self

import numpy as np
import pandas as pd

from fastdbe.corpus.cells import plain_value
from fastdbe.embeddings.queries import Queries
from fastdbe.support.blas import one_blas_thread
from fastdbe.support.errors import InputError, listed
from fastdbe.support.resources import resolve_threads, together
from fastdbe.usage import Contexts, Space, Usage, default_controls, evidence_key, find_copies

if TYPE_CHECKING:
    from fastdbe.corpus import Corpus
    from fastdbe.corpus.counts import Counts
    from fastdbe.embeddings.communities import Communities
    from fastdbe.embeddings.settings import Settings
    from fastdbe.engine.parameters import Parameters
    from fastdbe.features import FittedFeature


@dataclass(eq=False, repr=False, kw_only=True)
class Embeddings(Queries):
    """The fitted parameters, with the queries that need nothing else."""

    words: list[str]
    periods: list[str]
    sparse_counts: Counts = field()  # which keeps the look-up of `Index` from being a default
    noise: np.ndarray  # negatives are drawn in proportion to this
    settings: Settings
    walk: float | None  # the λ of all steps in time, or None if the evidence set each step's φ
    corpus_options: dict[str, Any]
    parameters: Parameters
    static: Parameters  # the end of the warm-up, which saw no dates, features or communities
    features: list[FittedFeature] = field(default_factory=list)
    presence: np.ndarray | None = None  # which features the documents had: see `presence_patterns`
    support: np.ndarray | None = None  # after an update: the uses that each last vector rests on
    topics: np.ndarray | None = None  # see `topic_vectors`
    pretrained: bool = False  # whether training began from given vectors, which are not kept
    membership: Communities | None = None
    stages: list[dict[str, Any]] = field(default_factory=list)
    evidence: dict[str, pd.DataFrame] = field(default_factory=dict)  # of `training.evidence`
    corpus: Corpus | None = None
    usage: Usage | None = None  # made from `corpus` when it is first needed
    threads: int = field(default_factory=partial(resolve_threads, None))  # for questions
    _keys: tuple[Corpus, Any] | None = None

    def __getstate__(self) -> dict[str, Any]:
        return vars(self) | {"usage": None, "_keys": None}

    @classmethod
    def of(cls, other: Embeddings) -> Self:
        """The same parameters in this class, without whatever else `other` holds."""
        return cls(**{part.name: getattr(other, part.name) for part in fields(Embeddings)})

    @property
    def history(self) -> pd.DataFrame:
        """The training curve: `epoch`, `phase`, `loss` on a sample of positions, `seconds`."""
        return pd.DataFrame(self.stages, columns=["epoch", "phase", "loss", "seconds"])

    @property
    def shrinkage(self) -> float:
        """λ0, the precision that holds vectors near zero."""
        given = self.settings.shrinkage
        return (self.walk if self.walk is not None else 100) / 1000 if given is None else given

    @property
    def smoothing(self) -> float:
        """λ or, if each step had its own prior, the one λ that allows as much movement in all."""
        if self.walk is not None:
            return self.walk
        target = self.parameters.target
        loss = np.sum(1 - target.persistence, dtype=float) - len(self.words)
        steps = len(self.words) * (target.periods - 1)
        return float(f"{min(self.shrinkage * steps / (2 * loss), 1e12):.2g}") if loss > 0 else 1e12

    @property
    def community(self) -> str | None:
        """The name of the community column."""
        return self.settings.community

    @property
    def communities(self) -> list[str]:
        return self.membership.names if self.membership else []

    @property
    def context_vectors(self) -> np.ndarray:
        """α, words × dim, which all periods share."""
        return self.parameters.context[:, : self.settings.dim].copy()

    @cached_property
    def static_context_vectors(self) -> np.ndarray:
        return self.static.context[:, : self.settings.dim].copy()

    @cached_property
    def static_vectors(self) -> np.ndarray:
        return self.static.target.rows[:, : self.settings.dim].copy()

    def community_index(self, community: Any) -> int:
        """The place of a community in `communities`."""
        if self.membership is None:
            raise InputError('this model has no communities: train it with community="column"')
        if plain_value(community) not in self.communities:
            raise InputError(
                f"no community {community!r}; the values of {self.community!r} are "
                f"{listed(self.communities)}"
            )
        return self.communities.index(plain_value(community))

    def community_counts(self, community: Any) -> np.ndarray:
        """Like `counts`, for one community's documents; None stands for everybody."""
        if community is None:
            return self.counts
        index = self.community_index(community)
        assert self.membership is not None
        return self.membership.counts(index, len(self.periods), len(self.words))

    def rows(
        self, period: Any, community: Any = None, chosen: np.ndarray | slice = slice(None)
    ) -> np.ndarray:
        """The kernel's rows of the `chosen` words for a period, with a community's offsets."""
        layer, dim = self.period_index(period) * self.settings.dynamic, self.settings.dim
        if community is None:
            return self.parameters.target.at(layer, dim, chosen)
        rows = self.parameters.target.at(layer, dim)
        index, offsets = self.community_index(community), self.parameters.offsets
        assert self.membership is not None
        slots = np.flatnonzero(self.membership.pairs[:, 0] == index)
        words = self.membership.pairs[slots, 1]
        rows[words, :dim] *= offsets.scale[offsets.cells["row"][layer, slots], None]
        rows[words] += offsets.at(layer, dim, slots)
        return rows[chosen]

    def vectors(self, period: Any, community: Any = None) -> np.ndarray:
        """ρ in one period, as float32 words × dim.

        Where `attested` is False, the row was filled in from other periods, not measured.
        """
        return self.rows(period, community)[:, : self.settings.dim].copy()

    def bias(self, period: Any, community: Any = None) -> np.ndarray:
        """Each word's bias, which takes up its frequency in the period."""
        return self.rows(period, community)[:, self.settings.dim].copy()

    def attested(self, period: Any, community: Any = None) -> np.ndarray:
        """Whether each word occurs in the period, or in one community's part of it."""
        return self.period_counts(period, community) > 0

    def topic_vectors(self) -> np.ndarray:
        """What each word's passages are about, words × 64. A frequent word's row is shorter."""
        if self.topics is None:
            with self.analysing("a model that was saved without topic vectors"):
                assert self.topics is not None  # `adopt` keeps them
        return self.topics

    def require_corpus(self, purpose: str) -> Corpus:
        """The training corpus, or an error that says how to attach it."""
        if self.corpus is None:
            raise InputError(
                f"{purpose} needs the documents, which a model file does not hold: use "
                "fastdbe.load(path, corpus=corpus) or model.attach(corpus)"
            )
        return self.corpus

    @contextmanager
    def analysing(self, purpose: str) -> Iterator[Usage]:
        """The uses. Meanwhile BLAS has one thread, so results do not depend on the count."""
        corpus = self.require_corpus(purpose)
        with one_blas_thread():
            if self.usage is None or self.usage.corpus is not corpus:
                fit = partial(Space, corpus, self.static_context_vectors, self.threads)
                self.adopt(*together(self.threads, fit, partial(find_copies, corpus, self.threads)))
            assert self.usage is not None
            self.usage.threads = self.threads
            yield self.usage

    def adopt(self, space: Contexts, copies: np.ndarray) -> None:
        """Make `usage` from its two costly parts, which owe nothing to dates or columns."""
        if self.topics is None and isinstance(space, Space):
            self.topics = space.topics
        corpus = self.require_corpus("an analysis")
        self.usage = Usage(corpus, space, self.threads, self.controls, copies)

    def key(self, purpose: str, column: str | None = None) -> str:
        """The `evidence_key` of the default comparison, within any `column`."""
        corpus, vectors = self.require_corpus(purpose), self.static_context_vectors
        if self._keys is None or self._keys[0] is not corpus:
            self._keys = corpus, cache(partial(evidence_key, corpus, vectors, self.controls))
        return str(self._keys[1](column))

    @property
    def controls(self) -> list[Any]:
        """What a comparison holds equal by default."""
        return default_controls(self.settings.features, self.community)
