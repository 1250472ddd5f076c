"""Some findings on trial, and what a rival explanation does with them."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np

from fastdbe.usage import Batch, Design, Excerpts, Retest, Usage

#: A rival must leave at most this share of a squared effect.
HALF = 0.5
#: A detail quotes only what so many witnesses have written, so that none is given away.
WITNESSES = 3

#: What shows a rival's cause, for a word of the trial.
Detail = Callable[[int], str]


@dataclass(frozen=True)
class Trial:
    """The sample that the test took of some words, and what the test made of it."""

    usage: Usage
    design: Design
    batch: Batch  # with its contexts as the space gives them
    test: Retest
    excerpts: Excerpts
    ids: np.ndarray  # each word's place in the vocabulary, or -1 for a phrase
    names: np.ndarray

    def take(self, chosen: np.ndarray) -> "Trial":
        """The words under a mask."""
        if chosen.all():
            return self
        uses = chosen[self.owners]
        parts = self.batch.where(uses), self.test.take(chosen), Excerpts(self.excerpts.tokens[uses])
        return Trial(self.usage, self.design, *parts, self.ids[chosen], self.names[chosen])

    @cached_property
    def owners(self) -> np.ndarray:
        """Each use's word."""
        return np.repeat(np.arange(len(self.ids)), np.diff(self.batch.offsets))

    @cached_property
    def spans(self) -> np.ndarray:
        return np.asarray(self.design.span_of[self.batch.periods])

    @cached_property
    def late(self) -> np.ndarray:
        """Whether each use lies after its word's clearest cut."""
        return np.asarray(self.spans > self.test.cut[self.owners])

    @cached_property
    def shares(self) -> np.ndarray:
        """Each use's share in the weight of its word's uses on its side."""
        sides = 2 * self.owners + self.late
        return np.asarray(self.batch.weights / np.bincount(sides, self.batch.weights)[sides])

    @cached_property
    def signed(self) -> np.ndarray:
        """The same, negative before the cut: those of some uses sum to how far their share rose."""
        return np.where(self.late, self.shares, -self.shares)

    def uses(self, word: int) -> slice:
        return slice(*self.batch.offsets[word : word + 2])

    def reread(self, tokens: np.ndarray, units: np.ndarray | None = None) -> Batch:
        """The sample, with the contexts of edited excerpts."""
        units = self.batch.witnesses if units is None else units
        return Excerpts(tokens).contexts(self.design, self.usage.space, self.batch, units)


class Altered(NamedTuple):
    """A sample in which a rival's cause cannot show. It may lack words, and is used up."""

    batch: Batch
    detail: Detail
    left: float | np.ndarray = HALF  # the most that it may leave of each word; inf if any
    stratified: bool = False  # whether the uses have strata, whatever the design's controls


Alter = Callable[[Trial], Altered | None]


def shift(before: float, after: float) -> str:
    """Two shares in words.

    >>> shift(0.031, 0.5)
    'from 3% to 50%'
    """
    return f"from {before:.0%} to {after:.0%}"


def quoted(text: str) -> str:
    return f'"{text}"'
