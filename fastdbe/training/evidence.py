"""The step between the warm-up and the main phase: the test of every word for change."""

import logging
from typing import NamedTuple

import numpy as np

from fastdbe.embeddings.communities import Communities
from fastdbe.embeddings.embeddings import Embeddings
from fastdbe.support.arrays import renumber
from fastdbe.usage import Comparison, Steps, Usage, community_steps, word_steps

logger = logging.getLogger(__name__)


class Found(NamedTuple):
    """What sets the prior of words and of communities' offsets; None where one λ does."""

    words: Steps | None
    communities: tuple[Steps, np.ndarray] | None


def test_for_change(model: Embeddings) -> Found:
    """Make the tests that the model's prior calls for."""
    membership = model.membership if model.walk is None else None
    return Found(
        test_words(model) if tests_words(model) else None,
        test_communities(model, membership) if membership else None,
    )


def tests_words(model: Embeddings) -> bool:
    """Whether a model's prior over time follows the evidence."""
    return model.walk is None and model.settings.dynamic and len(model.periods) > 1


def test_words(model: Embeddings, words: np.ndarray | None = None) -> Steps:
    """The path of each word, or of some. The model keeps the figures of all, which say what a
    report may show."""
    with model.analysing("training") as usage:
        comparison = _comparison(usage, None)
        design = usage.design(comparison)
        logger.info("testing every word for change, with each %s as a witness", design.by)
        if design.provisional:
            logger.warning("%s", design.notes[0])
        elif words is None:
            model.evidence["words"] = usage.evidence(comparison).figures
        return word_steps(usage, comparison, words)


def test_communities(
    model: Embeddings, membership: Communities, words: np.ndarray | None = None
) -> tuple[Steps, np.ndarray]:
    """The same for the slots of offsets, and how far each slot's usage lies from the rest's."""
    with model.analysing("training") as usage:
        comparison = _comparison(usage, membership.column)
        names = usage.design(comparison).community_names
        slots = np.pad(membership.slots(len(model.words)), ((0, 1), (0, 0)), constant_values=-1)
        slots = slots[renumber(np.arange(len(names)), names, membership.names)]
        if words is None and not comparison.fine:  # `community_changes` then need not test again
            kept = model.evidence["communities"] = usage.evidence(comparison).figures.copy(False)
            kept.attrs["key"] = model.key("training", membership.column)
        return community_steps(usage, comparison, slots, len(membership.pairs), words)


def _comparison(usage: Usage, column: str | None) -> Comparison:
    """That of the default table, unless a period has too few witnesses to move a vector."""
    return Comparison(column=column, fine=usage.design(Comparison(column=column)).scarce)
