"""The one object that training, the tables and the language models ask about uses."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Sequence
from dataclasses import replace
from functools import cached_property, lru_cache, partial
from typing import Any

import numpy as np
import pandas as pd

from fastdbe.corpus import Corpus
from fastdbe.corpus.kinds import word_kinds
from fastdbe.support.blas import one_blas_thread
from fastdbe.usage.batches import Result, map_batches
from fastdbe.usage.collocation import Collocation
from fastdbe.usage.concordance import Concordance, Term
from fastdbe.usage.contrasts import lay_out
from fastdbe.usage.controls import Control
from fastdbe.usage.copies import find_copies
from fastdbe.usage.design import PARTS, Design, make_design, plain_design
from fastdbe.usage.drift import Drift, fit_drift, moments, sample_words
from fastdbe.usage.estimate import Estimates, estimate, with_scores
from fastdbe.usage.evidence import Evidence, about
from fastdbe.usage.means import period_means
from fastdbe.usage.rates import Frequency, Rates
from fastdbe.usage.retest import Retest, column_classes, finer_strata, retest
from fastdbe.usage.sample import USES, Batch, Cells, Contexts, Uses, in_design, read
from fastdbe.usage.scope import DEFAULT, Comparison
from fastdbe.usage.sides import Sides
from fastdbe.usage.witnesses import count_witnesses

#: Indices into the vocabulary, or terms, which may be phrases and are then numbered from 0.
Words = np.ndarray | Sequence[Term]


class Usage:
    """A corpus, and a `space` that gives each use of a word a vector that owes nothing to dates.

    `controls` are the default ones, and `copies` those of `find_copies` if they are known. The
    designs, drifts and evidence of the latest few comparisons are kept.
    """

    def __init__(
        self,
        corpus: Corpus,
        space: Contexts,
        threads: int = 1,
        controls: Iterable[Control | str] = (),
        copies: np.ndarray | None = None,
    ):
        self.corpus, self.space, self.threads = corpus, space, threads
        self.controls = [Control(item) if isinstance(item, str) else item for item in controls]
        self.copies = find_copies(corpus) if copies is None else copies
        self.concordance = Concordance(corpus)
        self.collocation = Collocation(corpus, self.concordance.counts)
        make = partial(make_design, corpus, copies=self.copies, defaults=self.controls)
        self._design, self._evidence = lru_cache(4)(make), lru_cache(4)(self._survey)
        self.drift = lru_cache(4)(self._drift)
        #: remember(function, *arguments) is function(self, *arguments), or its recent result.
        self.remember = lru_cache(8)(lambda function, *arguments: function(self, *arguments))

    @cached_property
    def kinds(self) -> np.ndarray:
        """See `word_kinds`."""
        return word_kinds(self.corpus)

    @cached_property
    def witnesses(self) -> np.ndarray:
        """See `count_witnesses`."""
        return count_witnesses(self.corpus, self.design().documents["number"])

    def describe(self, terms: Sequence[Term] = ()) -> tuple[list[str], np.ndarray]:
        """The names and kinds of the vocabulary or of some `terms`. A phrase is a name or a number
        if all its words are."""
        if not terms:
            return self.corpus.words, self.kinds
        parts = (set(self.kinds[list(term.spellings[0])]) for term in terms)
        kinds = [own.pop() if len(own) == 1 else "word" for own in parts]
        return [term.name for term in terms], np.array(kinds, object)

    def count_by(self, groups: np.ndarray, n: int, terms: Sequence[Term] = ()) -> np.ndarray:
        """`Corpus.count_by`, for the vocabulary or for some `terms`."""
        if not terms:
            return self.corpus.count_by(groups, n)
        members = (groups[uses[:, 0]] + 1 for uses in self.concordance.find(terms))
        return np.column_stack([np.bincount(own, minlength=n + 1)[1:] for own in members])

    def design(self, comparison: Comparison = DEFAULT) -> Design:
        """The layout of a comparison, by default of all periods."""
        return self._design(comparison)

    def evidence(self, comparison: Comparison = DEFAULT, terms: Sequence[Term] = ()) -> Evidence:
        """The estimates for the whole vocabulary or, under its prior, for some `terms`."""
        return self._survey(comparison, terms) if terms else self._evidence(comparison)

    def rates(self, comparison: Comparison, terms: Sequence[Term] = ()) -> tuple[Rates, np.ndarray]:
        """The rates of the vocabulary or of some `terms`, and the p-values of constant ones."""
        design, words = self.design(comparison), terms or np.arange(len(self.corpus.words))
        frequency = Frequency(self.corpus, design)
        parts = self._map(design, words, 0, lambda u: (frequency.measure(u), frequency.p_values(u)))
        return frequency.rates([part for part, _ in parts]), np.concatenate([p for _, p in parts])

    def sample(self, design: Design, terms: Sequence[Term], *options: Any, **flags: Any) -> Batch:
        """The sample of some terms' uses, with the options of `sample.read`.

        By default it is the one that their test takes. Its contexts are as the space gives them.
        """
        uses = in_design(design, self.concordance.find(terms))
        return read(self.corpus, design, self.space, uses, *options, **flags)

    def vectors(self, found: np.ndarray) -> np.ndarray:
        """The context of each use in a concordance's table, copies too, from its own window alone.
        The average word's is 0, and unrelated words lie 1 apart."""
        design, n = self.design(), len(found)
        plain = replace(plain_design(self.corpus, found[:, 0]), skipped=design.skipped)
        places = np.column_stack([np.arange(n, dtype=np.int32), found[:, 1]])
        uses = Uses(np.zeros(1, int), np.array([0, n]), places, found[:, 2].copy())
        batch = read(self.corpus, plain, self.space, uses, 2**40, damped=False, copies=True)
        drift, tokens = self.drift(design), np.bincount(design.span_of, design.counts.sum(axis=1))
        centre = np.average(drift.offsets, axis=0, weights=tokens)
        return np.asarray((batch.contexts - centre) * drift.scale, np.float32)

    def map_samples(
        self,
        design: Design,
        words: Words,
        function: Callable[[Batch], Result],
        limit: int | np.ndarray = USES,
        cells: Cells | None = None,
    ) -> list[Result]:
        """Call `function`, in threads, on `sample` for batches of many words. An array of limits
        is indexed as a batch's words are."""

        def work(uses: Uses) -> Result:
            own = limit if isinstance(limit, int) else limit[uses.words]
            return function(read(self.corpus, design, self.space, uses, own, cells))

        return self._map(design, words, limit, work)

    def net(self, design: Design, batch: Batch) -> Batch:
        """Take the shared drift out of a batch, in place, and put unrelated words 1 apart."""
        if len(batch.words):
            self.drift(design).remove(design, batch, lay_out(design, batch))
        return batch

    def test(self, design: Design, batch: Batch) -> pd.DataFrame:
        """The figures of a batch's words by themselves, for its contexts as they are."""
        figures = with_scores([estimate(design, batch, lay_out(design, batch))], None)
        figures.attrs |= about(design, figures)
        return figures

    def retest(self, design: Design, batch: Batch, stratified: bool = False) -> Retest:
        """The test alone, for a batch as `sample` gives it, which is overwritten."""
        return retest(design, self.drift(design), batch, stratified)

    classes, strata = staticmethod(column_classes), staticmethod(finer_strata)
    means = staticmethod(period_means)

    def _survey(self, comparison: Comparison, terms: Sequence[Term] = ()) -> Evidence:
        corpus, design = self.corpus, self.design(comparison)
        words, drift = terms or np.arange(len(corpus.words)), self.drift(design)
        plain, limit = not design.community_names, sample_size(design)
        sides = Sides(len(words), design, self.collocation) if plain else None
        frequency = Frequency(corpus, design) if plain else None

        def work(uses: Uses) -> tuple[Estimates, Any]:
            batch = read(corpus, design, self.space, uses, limit)
            layout = lay_out(design, batch)
            drift.remove(design, batch, layout)
            found = estimate(design, batch, layout)
            if sides is not None:
                sides.add(batch, found)
            return found, frequency and frequency.measure(uses)

        found, measured = zip(*self._map(design, words, limit, work), strict=True)
        prior = self._evidence(comparison).figures.attrs["prior"] if terms else None
        with one_blas_thread():
            figures = with_scores(found, prior)
        shifted = [corpus.words[i] for i in np.flatnonzero(design.skipped)]
        figures.attrs |= about(design, figures)
        figures.attrs |= {"shared_drift": drift.distance, "shifted_words": shifted}
        paces = [np.empty((0, len(design.span_of)), "f4"), *(own["pace"] for own in found if own)]
        rates = frequency.rates(measured) if frequency else None
        return Evidence(figures, np.vstack(paces), sides, rates)

    def _drift(self, design: Design) -> Drift:
        """What all words share in a comparison."""
        words, limit = sample_words(design)
        parts = self.map_samples(design, words, partial(moments, design), limit)
        with one_blas_thread():
            return fit_drift(design, parts)

    def _map(self, design: Design, words: Words, *work: Any) -> list[Any]:
        """`map_batches`, with terms found by the concordance."""
        if isinstance(words, np.ndarray):
            return map_batches(self.corpus, design, words, *work, threads=self.threads)
        found = in_design(design, self.concordance.find(words))
        return map_batches(self.corpus, design, found, *work, threads=self.threads)


def sample_size(design: Design) -> int:
    """The uses of a word that a test reads. With communities, each of the larger ones gets that."""
    return USES * min(len(design.community_names) or 1, PARTS)
