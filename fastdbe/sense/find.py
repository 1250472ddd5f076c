"""From a word to its senses."""

from __future__ import annotations

import logging
from collections.abc import Iterable, Mapping
from typing import TYPE_CHECKING, Any

import numpy as np

from fastdbe.change.selection import Where
from fastdbe.encoder import EncodedUsage, Encoder
from fastdbe.sense.clusters import Points, divide, fold_order
from fastdbe.sense.result import Senses, checked_names
from fastdbe.sense.sample import Sample
from fastdbe.sense.views import Views, views_of
from fastdbe.support.arrays import unit
from fastdbe.support.errors import InputError, check_integer
from fastdbe.usage import Comparison, Scope, as_tuple, find_term, find_terms, surroundings

if TYPE_CHECKING:
    from fastdbe.change.analysis import Analysis

MOST_SENSES = 12
# A split needs this merit, in the two views and with an encoder (benchmarks/sense_*.py).
LEAST_MERIT, LEAST_ENCODED_MERIT = 0.595, 0.09
SEEDS = 12  # the fewest uses that stand for a sense's cues
_EVERYTHING = Scope()


def senses(
    model: Analysis,
    word: str,
    *,
    k: int | None = None,
    cues: Mapping[str, str | Iterable[str]] | None = None,
    where: Where = None,
    by: str | None = None,
    encoder: Encoder | None = None,
) -> Senses:
    """Divide a word's uses into senses, blind to dates, and follow their shares over time.

    Args:
        k: The number of senses. By default the uses decide.
        cues: For each sense, its name and some words that suggest it. With a single sense, or a
            larger `k`, the other senses are found in the remaining uses.
        where, by: The documents that count, and their witnesses, as in `changes`.
        encoder: A source of vectors for the uses, in place of the model's own: a Hugging Face name
            or folder, or a function from (texts, starts, ends) to an array with a row for each.

    >>> senses = model.senses("mask", cues={"disguise": ["halloween"], "medical": ["virus"]})
    >>> senses.table[["sense", "trend", "onset"]].to_numpy().tolist()
    [['disguise', 'lost', '2020'], ['medical', 'gained', '2020']]
    """
    found = find_senses(model, word, k, cues, Scope.of(by, None, where), encoder)
    for note in found.notes:
        logging.getLogger(__name__).warning("%s", note)
    return found


def find_senses(
    model: Analysis,
    word: str,
    k: int | None = None,
    cues: Any = None,
    scope: Scope = _EVERYTHING,
    encoder: Encoder | None = None,
) -> Senses:
    """`senses`, without telling the user its notes."""
    term, cued = find_term(model, word), _read_cues(model, cues)
    if k is not None or cued:
        k = check_integer("k", max(len(cued), 2) if k is None else k, len(cued) or 1, MOST_SENSES)
    with model.analysing("senses") as usage:
        design, views = usage.design(Comparison(scope=scope)), views_of(usage)
        if encoder is None:
            batch, encoded = usage.sample(design, [term]), None
        else:
            batch, encoded = EncodedUsage(usage, encoder).encoded(design, [term])
        if not len(batch.words):
            raise InputError(f"{term.name!r} does not occur in the documents that were chosen")
        order, witnesses = fold_order(batch.witnesses)
        windows, local = surroundings(usage.corpus, batch)[order], views.local(batch)
        topical = views.topical(windows)
        if encoded is None:
            seen, least = [topical, local[order]], LEAST_MERIT
        else:
            seen, least = [unit(encoded)[order]], LEAST_ENCODED_MERIT
        points = Points(seen, batch.weights[order], witnesses)
        if cued:
            labels = points.grow(_seeds(views, list(cued.values()), windows, topical), k or 0)
        else:
            labels = divide(points, least, k)
        if k and (found := len(np.unique(labels))) < k:
            raise InputError(
                f"{term.name!r} has too few distinct uses for {k} senses: its {len(labels):,} "
                f"give {found}"
            )
        labels, chances, typical = (part[np.argsort(order)] for part in points.assign(labels))
        sample = Sample(model, usage, design, term, batch, local)
        return Senses.of(sample, labels, chances, typical, list(cued))


def _read_cues(model: Analysis, cues: Any) -> dict[str, list[int]]:
    """The words of each sense. A phrase stands for its parts."""
    if cues is None:
        return {}
    if not isinstance(cues, Mapping) or not 0 < len(cues) <= MOST_SENSES:
        raise InputError(
            f"cues must be a dict of 1 to {MOST_SENSES} senses, such as "
            f'{{"river": ["bank", "flood"], "virus": ["variant"]}}; not {cues!r}'
        )
    return {
        name: [
            part
            for term in find_terms(model, as_tuple(words), f"the cues of {name!r}")
            for part in term.parts
        ]
        for name, words in zip(checked_names(cues), cues.values(), strict=True)
    }


def _seeds(
    views: Views, cues: list[list[int]], windows: np.ndarray, topical: np.ndarray
) -> np.ndarray:
    """Label the uses that have one sense's own cues near them or, where those are few, are most
    about them. The others get -1."""
    own = [set(words).difference(*cues[:i], *cues[i + 1 :]) for i, words in enumerate(cues)]
    hits = np.column_stack([np.isin(windows, list(words)).any(axis=1) for words in own])
    labels = np.where(hits.sum(axis=1) == 1, hits.argmax(axis=1), -1)
    about = topical @ np.column_stack([views.about(words) for words in cues])
    about -= about.mean(axis=1, keepdims=True) * (len(cues) > 1)
    for sense, merit in enumerate(about.T):
        lacking = min(SEEDS, len(labels) // (4 * len(cues)) + 1) - np.sum(labels == sense)
        (free,) = np.nonzero(labels < 0)
        labels[free[np.argsort(-merit[free])[: max(lacking, 0)]]] = sense
    return labels
