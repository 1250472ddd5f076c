"""The one object that training, the tables and the language models ask about uses."""

from __future__ import annotations

from collections import deque
from collections.abc import Callable, Iterable, Sequence
from functools import cached_property, partial
from typing import TYPE_CHECKING, Any
from weakref import WeakKeyDictionary, WeakValueDictionary

import numpy as np
import pandas as pd

from fastdbe.corpus import Corpus, _count
from fastdbe.corpus.columns import find_column, matches
from fastdbe.support.arrays import digest
from fastdbe.support.blas import one_blas_thread
from fastdbe.usage._concordance import count_witnesses
from fastdbe.usage._loops import subtract_rows
from fastdbe.usage.batches import (
    MIN_USES,
    TEST_USES,
    Batch,
    Contexts,
    Result,
    as_batch,
    map_batches,
)
from fastdbe.usage.collocation import Collocation
from fastdbe.usage.concordance import Concordance
from fastdbe.usage.contrasts import lay_out, remove_strata
from fastdbe.usage.controls import Control, Covariate, read_control
from fastdbe.usage.copies import find_originals
from fastdbe.usage.design import Design, make_design
from fastdbe.usage.drift import Drift, fit_drift, moments, sample_words
from fastdbe.usage.kinds import word_kinds
from fastdbe.usage.scan import gather, test_batch, why_untested
from fastdbe.usage.scope import DEFAULT, Scope
from fastdbe.usage.sides import Sides
from fastdbe.usage.uses import read_windows

if TYPE_CHECKING:
    from scipy.sparse import csr_array

#: The version of the estimators. A saved table with another is computed again.
METHOD = 2
REMEMBERED, DESIGNS = 6, 2  # tables and comparisons, other than the default ones
# The sample of a word's uses grows with the communities, up to this many times.
MAX_GROWTH = 8
PRIOR_WORDS = 1_000

Visit = Callable[[Batch, dict[str, np.ndarray]], None]


class Usage:
    """A corpus, and a `space` that gives each use of a word a vector that owes nothing to dates.

    `controls` are the default ones, from `default_controls`.
    """

    def __init__(
        self,
        corpus: Corpus,
        space: Contexts,
        threads: int = 1,
        controls: Iterable[Control | str] = (),
    ):
        self.corpus, self.space, self.threads = corpus, space, threads
        self.controls = [Control(item) if isinstance(item, str) else item for item in controls]
        self.words, self.concordance = corpus.words, Concordance(corpus)
        self.community_scans: dict[str, pd.DataFrame] = {}
        self._drifts: WeakKeyDictionary[Design, Drift] = WeakKeyDictionary()
        self._answers: dict[str, pd.DataFrame] = {}
        self._designs: WeakValueDictionary[str, Design] = WeakValueDictionary()
        self._recent: deque[Design] = deque(maxlen=DESIGNS)
        self._priors: WeakKeyDictionary[Design, list[float]] = WeakKeyDictionary()
        self._counts: WeakKeyDictionary[Design, np.ndarray] = WeakKeyDictionary()

    @property
    def whole(self) -> Usage:
        """The usage of the whole vocabulary."""
        return self

    def remember(self, question: Any, answer: Callable[[], pd.DataFrame]) -> pd.DataFrame:
        """The table of a recent `question`, which its repr identifies, or else a new one."""
        key = repr(question)
        table = self._answers[key] = self._answers.pop(key) if key in self._answers else answer()
        for old in list(self._answers)[:-REMEMBERED]:
            del self._answers[old]
        return table

    @cached_property
    def kinds(self) -> np.ndarray:
        """See `word_kinds`."""
        return word_kinds(self.corpus)

    @cached_property
    def originals(self) -> np.ndarray:
        """See `find_originals`."""
        return find_originals(self.corpus)

    @cached_property
    def collocation(self) -> Collocation:
        return Collocation(self.corpus, self.whole.concordance.counts)

    @cached_property
    def witnesses(self) -> np.ndarray:
        """How many authors use each word or, without authors, how many documents, copies aside."""
        corpus, documents = self.corpus, self.design.documents
        numbers, clusters = documents["number"], documents["cluster"].copy()
        if self.design.witness == "document":
            own = (documents["original"] < 0) | (documents["original"] == numbers)
            numbers, clusters = numbers[own], clusters[own]
        spans = corpus.starts[numbers], corpus.ends[numbers]
        return count_witnesses(corpus.tokens, *spans, clusters, len(corpus.words))

    def count_by(self, groups: np.ndarray, n_groups: int) -> np.ndarray:
        """See `Corpus.count_by`."""
        return self.corpus.count_by(groups, n_groups)

    def count_runs(self, documents: np.ndarray, edges: np.ndarray) -> csr_array:
        """The uses of each word in the `documents` between each two `edges`, not yet added up."""
        from scipy.sparse import csr_array

        starts, ends = self.corpus.starts[documents], self.corpus.ends[documents]
        tokens, firsts = (
            _count.gather(self.corpus.tokens, starts, ends),
            np.append(0, np.cumsum(ends - starts)),
        )
        cells = (tokens >= 0).astype(np.float32), np.maximum(tokens, 0), firsts[edges]
        return csr_array(cells, (len(edges) - 1, len(self.words)))

    def span_counts(self, design: Design) -> np.ndarray:
        """The uses that a design compares: spans × words."""
        return design.counts

    def period_counts(self, design: Design) -> np.ndarray:
        """The same by period."""
        if design not in self._counts:
            periods = np.append(design.documents["period"], -1)[design.rows]
            everything = self.whole is self and design is vars(self).get("design")
            counts = self.corpus.counts if everything else self.count_by(periods, design.n_periods)
            self._counts[design] = counts
        return self._counts[design]

    def compare(
        self,
        sides: np.ndarray,
        n_sides: int,
        scope: Scope = DEFAULT,
        *,
        communities: np.ndarray | None = None,
        net_of: Sequence[Covariate] = (),
        apart_from: str | None = None,
    ) -> Design:
        """The comparison of `sides`, one a document and -1 to leave it out, which act as periods.

        `net_of` joins the controls. The column `apart_from` is no default control.
        """
        members = () if communities is None else (communities,)
        key = repr((digest(sides, *members), n_sides, scope, [c.name for c in net_of], apart_from))
        if (design := self._designs.get(key)) is None:
            covariates, notes = self.covariates(scope, apart_from)
            design = self._designs[key] = make_design(
                self.corpus,
                np.where(scope.documents(self.corpus), sides, -1),
                n_sides,
                by=scope.by,
                communities=communities,
                covariates=[*net_of, *covariates],
                originals=self.originals,
            )
            design.notes.extend(notes)
            self._recent.append(design)
        return design

    def covariates(self, scope: Scope, apart_from: str | None) -> tuple[list[Covariate], list[str]]:
        """The controls that were asked for or else the default ones, and notes on any that lack."""
        corpus = self.corpus
        features = {control.column: control.feature for control in self.controls}
        absent = []
        if scope.control is None:
            barred = (corpus.author, scope.by, apart_from)
            columns = [name for name in features if name not in barred]
            absent = [name for name in columns if not matches(name, corpus.columns)]
            columns = [name for name in columns if name not in absent]
        else:
            columns = [find_column(name, corpus.columns, "the corpus") for name in scope.control]
        asked = scope.control is not None
        covariates = [
            read_control(corpus, Control(name, features.get(name)), asked, len(columns))
            for name in dict.fromkeys(columns)
        ]
        return covariates, [f"Not controlled for {name!r}: the corpus lacks it." for name in absent]

    def over_time(
        self, first: int, last: int, scope: Scope = DEFAULT, column: str | None = None
    ) -> Design:
        """The comparison of the periods from `first` to `last`, within each value of a `column`."""
        ids = self.corpus.period_ids
        periods = np.where((ids >= first) & (ids <= last), ids - first, -1)
        members = None if column is None else self.corpus.codes(column)[0]
        return self.compare(
            periods, last - first + 1, scope, communities=members, apart_from=column
        )

    @cached_property
    def design(self) -> Design:
        """The comparison of all periods, with the default witnesses and controls."""
        return self.over_time(0, len(self.corpus.periods) - 1)

    def witnessed(self, by: str | None) -> Design:
        """Like `design`, with the values of the column `by` as the witnesses."""
        return (
            self.design if by is None else self.over_time(0, self.design.n_periods - 1, Scope(by))
        )

    def community_design(self, column: str) -> Design:
        """Like `design`, within each value of a column, numbered as `corpus.codes` does."""
        return self.over_time(0, len(self.corpus.periods) - 1, column=column)

    @cached_property
    def evidence(self) -> pd.DataFrame:
        """The test of `design`. A saved one may be assigned."""
        found, self.sides = self.survey(self.design)
        return found

    @cached_property
    def sides(self) -> Sides:
        """The description that goes with `evidence`. A saved test needs a pass for it."""
        found = self.evidence
        if (sides := vars(self).get("sides")) is None:
            sides = self._blank_sides(self.design)
            sides.cuts[found["word"]] = found["changepoint"]
            self.map_batches(self.design, np.ones(len(self.words), bool), TEST_USES, sides.add)
        return sides

    def community_evidence(self, column: str) -> pd.DataFrame:
        """The test of `community_design`, which is kept in `community_scans`."""
        if column not in self.community_scans:
            self.community_scans[column] = self.test(self.community_design(column))
        return self.community_scans[column]

    def survey(self, design: Design, visit: Visit | None = None) -> tuple[pd.DataFrame, Sides]:
        """`test` all words, and in the same pass describe each on both sides of its changepoint.

        `visit` is shown each batch, as `map_batches` gives it, with its tests.
        """
        sides = self._blank_sides(design)

        def describe(batch: Batch, tests: dict[str, np.ndarray]) -> None:
            if tests:
                sides.cuts[tests["word"]] = tests["changepoint"]
                if visit is not None:
                    visit(batch, tests)
            sides.add(batch)

        return self._scan(design, np.ones(len(self.words), bool), describe), sides

    def _blank_sides(self, design: Design) -> Sides:
        """A word that is not tested is described across the middle of the periods with text."""
        filled = np.flatnonzero(self.whole.period_counts(design).any(axis=1))
        middle = filled[len(filled) // 2] if len(filled) else 0
        return Sides(np.full(len(self.words), middle), self.whole.collocation)

    def test(self, design: Design, most: int | None = None) -> pd.DataFrame:
        """A row of numbers for each word, or word and community, with enough uses to be tested.

        `word` and `community` are indices. `chance` is the posterior probability of a change, and
        `chance_apart` that of a community's moving otherwise than the others. `attrs` says how the
        comparison was made. With `most`, only so many evenly spread words are tested.
        """
        counts = self.span_counts(design)
        words = (counts.sum(axis=0) >= MIN_USES) & (np.count_nonzero(counts, axis=0) > 1)
        if most is not None and words.sum() > most:
            words &= np.cumsum(words) % -(-words.sum() // most) == 0
        return self._scan(design, words)

    def _scan(self, design: Design, words: np.ndarray, visit: Visit | None = None) -> pd.DataFrame:
        drift, limit = self.drift(design), TEST_USES
        if design.communities is not None:
            limit *= min(design.communities.max(initial=0) + 1, MAX_GROWTH)

        def scan(batch: Batch) -> dict[str, np.ndarray]:
            tests = test_batch(design, drift, batch)
            if visit is not None:
                visit(batch, tests)
            return tests

        found = gather(self.map_raw(design, words, limit, scan), self.prior(design))
        found.attrs |= {
            "method": METHOD,
            "by": design.witness,
            "control": design.controls,
            "shared_drift": drift.distance,
            "shifted_words": [self.corpus.words[i] for i in np.flatnonzero(design.skipped)],
            "notes": design.notes + why_untested(design, found),
        }
        return found

    def prior(self, design: Design) -> Sequence[float] | None:
        """The prior of the effects in a comparison, or None if its own tests are to fit it."""
        return None

    def sampled_prior(self, design: Design) -> list[float]:
        """The prior that a sample of the words fits."""
        if design not in self._priors:
            self._priors[design] = self.test(design, PRIOR_WORDS).attrs["prior"]
        return self._priors[design]

    def drift(self, design: Design) -> Drift:
        """What all words share in a comparison."""
        if design not in self._drifts:
            parts = self.map_raw(design, *sample_words(design), partial(moments, design))
            with one_blas_thread():
                self._drifts[design] = fit_drift(parts, len(design.span_starts))
        return self._drifts[design]

    def map_batches(
        self, design: Design, words: np.ndarray, limit: int, function: Callable[[Batch], Result]
    ) -> list[Result]:
        """Call `function`, in threads, on batches of the words under a mask, in their order.

        Each word has up to `limit` uses, spread evenly over time. Their contexts are net of the
        shared drift and of the controls: the average word's is 0, and unrelated words lie 1 apart.
        The function may alter its batch.
        """
        drift = self.drift(design)
        return self.map_raw(design, words, limit, lambda raw: function(_net(design, drift, raw)))

    def map_raw(
        self, design: Design, words: np.ndarray, limit: int, function: Callable[[Batch], Result]
    ) -> list[Result]:
        """Like `map_batches`, with contexts as the space gives them. `drift` has their scale."""
        with one_blas_thread():
            return map_batches(
                self.corpus, self.space, design, words, limit, function, self.threads
            )

    def read(
        self, tables: Sequence[np.ndarray], design: Design | None = None, **options: bool
    ) -> Batch:
        """The uses that `spread_uses` took for each of some terms, as `map_raw` gives them.

        The design is the default one unless given, and the `options` are those of `read_windows`.
        """
        design, uses = design or self.design, np.concatenate(tables)
        uses[:, 0] = design.rows[uses[:, 0]]
        offsets = np.cumsum([0, *map(len, tables)], dtype=np.int64)
        return as_batch(read_windows(self.corpus, design, uses, offsets, **options), self.space)

    def net(self, batch: Batch) -> Batch:
        """Make a batch that was `read` under the default design as `map_batches` gives it."""
        return _net(self.design, self.drift(self.design), batch) if len(batch.words) else batch

    def centred(self, batch: Batch) -> Batch:
        """Set each context of such a batch against the average word's at its time, and scale it."""
        drift, spans = self.drift(self.design), self.design.span_of[batch.periods]
        subtract_rows(batch.contexts, drift.offsets, spans.astype(np.int64), drift.scale)
        return batch

    @cached_property
    def means(self) -> np.ndarray:
        """Each word's mean context."""
        return self.sides.overall()


def _net(design: Design, drift: Drift, batch: Batch) -> Batch:
    layout = lay_out(design, batch)
    drift.remove(batch, layout)
    remove_strata(design, batch, layout)
    return batch
