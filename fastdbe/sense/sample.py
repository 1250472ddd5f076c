"""The uses that were read of a word, and the words that describe some of them."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING, Any

import numpy as np

from fastdbe.sense.views import views_of
from fastdbe.support.arrays import ratio
from fastdbe.support.nearest import nearest
from fastdbe.usage import SHOWN, Batch, Term, Usage

if TYPE_CHECKING:
    from fastdbe.change.analysis import Analysis

COLLOCATE_USES = 1_000  # read of a word


@dataclass(frozen=True, eq=False)
class Sample:
    """The uses that were read of a word, with their `local` view."""

    model: Analysis
    usage: Usage
    design: Any
    term: Term
    batch: Batch
    local: np.ndarray

    @cached_property
    def population(self) -> np.ndarray:
        """The weights of the uses in the word's whole text, where periods are not sampled alike."""
        batch, (found,) = self.batch, self.usage.concordance.find([self.term])
        documents = found[self.design.locate(found[:, 0], found[:, 1])[0] >= 0, 0]
        counts = np.bincount(self.usage.corpus.period_ids[documents])
        masses = np.bincount(batch.periods, batch.weights, len(counts))
        weights = batch.weights * ratio(counts, masses)[batch.periods]
        return np.asarray(weights / weights.sum())

    def collocates(self, inside: np.ndarray) -> list[str]:
        """The context words that set some uses apart. Grammar and single letters say little."""
        ranked = self.usage.collocation.rank(self.batch, inside, 3 * SHOWN, COLLOCATE_USES)
        found = ranked.words[0, 1][ranked.words[0, 1] >= 0]
        merits = ranked.strengths[0, 1, : len(found)] * views_of(self.usage).weights[found] ** 3
        words = [self.model.words[i] for i in found[np.argsort(-merits, kind="stable")].tolist()]
        return sorted(words, key=lambda word: len(word) == 1 and word.isascii())[:SHOWN]


def alike(samples: Sequence[Sample], chances: Sequence[np.ndarray]) -> list[list[list[str]]]:
    """For each sample's senses, the frequent words whose contexts are most like their own."""
    views, words = views_of(samples[0].usage), samples[0].model.words
    means = [
        (own.T * sample.batch.weights).astype(np.float32) @ sample.local
        for sample, own in zip(samples, chances, strict=True)
    ]
    most = SHOWN + max(len(sample.term.parts) for sample in samples)
    found = (
        views.words[row[row >= 0]].tolist()
        for row in nearest(np.vstack(means), views.directions, most)
    )
    return [
        [[words[i] for i in next(found) if i not in sample.term.parts][:SHOWN] for _ in own]
        for sample, own in zip(samples, means, strict=True)
    ]
