"""Vectors of a few words' uses from an encoder, and the test of change on them."""

from __future__ import annotations

import os
from collections.abc import Callable, Sequence
from dataclasses import replace
from itertools import pairwise
from typing import Any
from weakref import WeakKeyDictionary

import numpy as np

from fastdbe.corpus import Corpus
from fastdbe.corpus.passages import passages
from fastdbe.encoder.transformer import load_transformer
from fastdbe.support.arrays import unit
from fastdbe.support.errors import InputError
from fastdbe.support.progress import Progress
from fastdbe.usage import Batch, Comparison, Evidence, Term, Usage

#: A Hugging Face name, a folder, or a function from (texts, starts, ends) to a row for each use.
Encoder = str | os.PathLike[str] | Callable[[list[str], list[int], list[int]], Any]
Use = tuple[str, int, int]

ENCODED_USES = 500  # sampled of a word
AT_ONCE = 128  # uses in one call
DIMENSIONS = 64  # that the estimator takes
_ALL = Comparison()
# For each corpus and encoder, the vectors so far. A list, since a function need not be hashable.
_KNOWN: WeakKeyDictionary[Corpus, list[tuple[Any, dict[Use, np.ndarray]]]] = WeakKeyDictionary()


class EncodedUsage(Usage):
    """A `Usage` whose evidence on terms comes from an encoder. All else is the other's.

    An encoder reads only the terms, so the drift that all words share is unknown and stays in.
    """

    def __init__(self, usage: Usage, encoder: Encoder):
        if not (callable(encoder) or isinstance(encoder, str | os.PathLike)):
            raise InputError(
                "encoder must be a Hugging Face name, a folder, or a function of (texts, starts, "
                f"ends), not {encoder!r}"
            )
        vars(self).update(vars(usage))
        self._plain, self._encoder = usage, encoder

    def encoded(self, design: Any, terms: Sequence[Term]) -> tuple[Batch, np.ndarray]:
        """A sample of the terms' uses, and a row of length about 1 for each, on the principal axes
        of its own term's uses."""
        batch = self.sample(design, terms, max(ENCODED_USES, len(design.span_of)))
        words = [
            self._uses(terms[word].name, batch.documents[first:last], batch.places[first:last])
            for word, (first, last) in zip(batch.words, pairwise(batch.offsets), strict=True)
        ]
        known = _vectors(self.corpus, self._encoder, [use for uses in words for use in uses])
        parts = [_reduce(np.stack([known[use] for use in uses])) for uses in words]
        return batch, np.vstack([np.empty((0, DIMENSIONS), np.float32), *parts])

    def evidence(self, comparison: Comparison = _ALL, terms: Sequence[Term] = ()) -> Evidence:
        if not terms:
            return self._plain.evidence(comparison)
        design = self.design(comparison)
        batch, vectors = self.encoded(design, terms)
        figures = self.test(design, batch.with_contexts(vectors))
        # A few words fit no prior. Under one, a word's score would grow with its noise, and so with
        # its number of senses, even where nothing changed (benchmarks/sense_rated.py).
        figures["score"] = figures["effect"].clip(lower=0)
        figures.attrs |= {"shared_drift": None, "shifted_words": [], "typical_effect": None}
        plain = self._plain.evidence(comparison, terms)
        assert plain.sides is not None
        # Neighbours and collocates describe the two sides of the encoder's changepoint.
        found = {name: figures[name].to_numpy() for name in ("word", "changepoint")}
        plain.sides.add(self.net(design, self.sample(design, terms)), found)
        return replace(plain, figures=figures, pace=plain.pace[:0])

    def _uses(self, word: str, documents: np.ndarray, places: np.ndarray) -> list[Use]:
        """The passages, with the lemma in place of any other form: forms would pass for senses."""
        uses, found = [], passages(self.corpus, word, documents, places)
        for text, start, end in zip(*found, strict=True):
            if (written := text[start:end]).casefold() != word.casefold():
                written = word[0].upper() + word[1:] if written[:1].isupper() else word
            uses.append((text[:start] + written + text[end:], start, start + len(written)))
        return uses


def _vectors(corpus: Corpus, encoder: Encoder, uses: list[Use]) -> dict[Use, np.ndarray]:
    """All that an encoder has said of a corpus, which now includes these uses."""
    key, stores = (
        encoder if callable(encoder) else os.fspath(encoder),
        _KNOWN.setdefault(corpus, []),
    )
    if (known := next((kept for other, kept in stores if other == key), None)) is None:
        stores.append((key, known := {}))
    if missing := [use for use in dict.fromkeys(uses) if use not in known]:
        function = key if callable(key) else load_transformer(key)
        with Progress("Encoding", len(missing), unit="uses") as bar:
            for first in range(0, len(missing), AT_ONCE):
                part = missing[first : first + AT_ONCE]
                rows = _checked(function(*map(list, zip(*part, strict=True))), len(part), known)
                known.update(zip(part, rows, strict=True))
                bar.update(first + len(part))
    return known


def _checked(result: Any, count: int, known: dict[Use, np.ndarray]) -> np.ndarray:
    try:
        rows = np.asarray(result.tolist() if hasattr(result, "detach") else result, np.float32)
    except (TypeError, ValueError) as error:
        raise InputError(f"the encoder must return an array of numbers: {error}") from error
    width = len(next(iter(known.values()))) if known else max(rows.size // count, 1)
    if rows.shape != (count, width):
        raise InputError(
            f"the encoder must return one row for each text, always of one length: it gave the "
            f"shape {rows.shape} for {count} texts"
        )
    if not np.isfinite(rows).all():
        raise InputError("the encoder returned numbers that are not finite")
    return unit(rows)


def _reduce(vectors: np.ndarray) -> np.ndarray:
    """The axes owe nothing to dates, so a test on them stays exact."""
    left, sizes, _ = np.linalg.svd(vectors, full_matrices=False)
    rows = left[:, :DIMENSIONS] * sizes[:DIMENSIONS]
    return np.pad(rows, [(0, 0), (0, DIMENSIONS - rows.shape[1])])
