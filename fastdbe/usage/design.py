"""The layout of a comparison: periods in spans, documents by witness, witnesses in buckets."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import cached_property
from itertools import pairwise

import numpy as np
import pandas as pd

from fastdbe.corpus import Corpus
from fastdbe.corpus.blockwise import by_blocks, set_aside, stable_order, tally
from fastdbe.corpus.canonical import in_sorted_order
from fastdbe.corpus.counts import Counts
from fastdbe.support.arrays import aligned
from fastdbe.support.resources import in_threads
from fastdbe.usage.controls import Control, Covariate, read_controls, stratify
from fastdbe.usage.copies import without_copies
from fastdbe.usage.native import loops
from fastdbe.usage.scope import Comparison
from fastdbe.usage.shifted import SHIFT, rate_swings, shifted_words
from fastdbe.usage.witnesses import PASSAGE, choose_witnesses, find_exposure, named_witnesses

#: Words whose rate shifted are also sought within this many communities, or classes of strata.
PARTS = 8
#: A share of the records is worth a count of each word if it has this many uses for each.
SHARE_USES = 4


@dataclass(frozen=True, eq=False)
class Design:
    """A span is a run of periods, and the test looks for a step at each cut between spans.

    Witnesses are dealt into a few buckets, which stay independent and bound the cost of a word's
    test. Two groups are laid out as two periods. With communities, an author is a witness of its
    own in each, and keeps one bucket.
    """

    documents: np.ndarray  # DOCUMENT records without copies, by community, bucket and witness
    rows: np.ndarray  # the record of each document or, where those are cut up, of each passage
    passages: np.ndarray | None  # each document's first
    span_of: np.ndarray  # each period's span
    counts: Counts  # periods × words
    buckets: np.ndarray  # of each witness
    communities: np.ndarray  # of each witness
    community_names: list[str]  # sorted; none if the comparison has no communities
    exposure: np.ndarray  # see `find_exposure`
    skipped: np.ndarray  # a mask of the words that are no context, and one more entry for a gap
    swings: np.ndarray  # of `rate_swings`, with the same entry
    by: str = "document"  # what a witness is
    grouped: bool = False  # whether that is a column's value, which may have several documents
    provisional: bool = False  # whether they stand in for witnesses that are too few
    scarce: bool = False  # see `Witnesses`
    controls: list[str] = field(default_factory=list)  # the names of what the strata hold equal
    notes: list[str] = field(default_factory=list)  # on what could not be done as by default
    _shares: dict[int, np.ndarray] = field(default_factory=dict, init=False)

    @cached_property
    def span_starts(self) -> np.ndarray:
        """Each span's first period."""
        return np.flatnonzero(np.diff(self.span_of, prepend=-1))

    @cached_property
    def cuts(self) -> np.ndarray:
        """Periods × cuts: 0 before the cut and 1 after it."""
        return (self.span_of[:, None] > np.arange(self.span_of[-1])).astype(np.float32)

    @cached_property
    def cells(self) -> np.ndarray:
        """Each record's period and witness, side by side for the sampler."""
        periods, witnesses = self.documents["period"], self.documents["witness"]
        return by_blocks(lambda own: np.column_stack([periods[own], witnesses[own]]), len(periods))

    @cached_property
    def totals(self) -> np.ndarray:
        """Each word's uses."""
        return np.asarray(self.counts.sum(axis=0))

    @cached_property
    def by_span(self) -> np.ndarray:
        """The same in each span: spans × words."""
        return self.counts.joined(self.span_starts)

    def share_counts(self, corpus: Corpus, threads: int) -> np.ndarray:
        """Each word's uses in equal shares of the records: up to one for each thread."""
        starts, ends, words = self.documents["start"], self.documents["end"], len(self.totals)
        if (n := min(threads, self.totals.sum() // (SHARE_USES * words))) < 2:
            return self.totals[None]
        if n not in self._shares:
            shares = (slice(*pair) for pair in pairwise(share_edges(len(starts), n)))
            counts = in_threads(
                lambda own: loops.count_words(corpus.tokens, starts[own], ends[own], words),
                shares,
                n,
            )
            self._shares[n] = np.array(counts)
        return self._shares[n]

    @property
    def adjusted(self) -> bool:
        """Whether uses are compared within authors or strata, and not all with all."""
        return bool(self.controls or len(self.exposure))

    def locate(self, documents: np.ndarray, places: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The record, or -1, and the place in it, of some places in the corpus's documents."""
        if self.passages is None:
            return self.rows[documents], places
        return self.rows[self.passages[documents] + places // PASSAGE], places % PASSAGE


def share_edges(records: int, shares: int) -> list[int]:
    """Where equal shares of some records begin, and the last ends."""
    return [records * k // shares for k in range(shares + 1)]


def make_design(
    corpus: Corpus, comparison: Comparison, copies: np.ndarray, defaults: Sequence[Control] = ()
) -> Design:
    """Lay out a comparison, given the corpus's `copies` and the default controls."""
    periods, n_periods = comparison.sides(corpus)
    covariates, notes = read_controls(corpus, defaults, comparison.scope, comparison.column)
    members, names = np.broadcast_to(np.int32(0), len(corpus)), list[str]()
    if comparison.column is not None and not comparison.groups:
        members, names = in_sorted_order(corpus.codes(comparison.column))
    elif comparison.column not in (None, "period") and np.ptp(corpus.period_ids[periods >= 0]):
        covariates.insert(0, Covariate("period", corpus.period_ids, False, ordered=True))

    meant = named_witnesses(corpus, comparison.scope.by)
    about = corpus.text_hashes, periods, members, *(covariate.codes for covariate in covariates)
    order = corpus.shuffled[((periods >= 0) & (members >= 0))[corpus.shuffled]]
    order = without_copies(order, copies, *about, *(k for k in [meant.keys] if k is not None))
    span_of = _spans(tally(periods[order], n_periods, corpus.sizes[order]))
    witnesses = choose_witnesses(meant, order, span_of[periods[order]], comparison.fine)
    if witnesses.note:
        notes.insert(0, witnesses.note)
        if meant.ranks is not None:
            authors = in_sorted_order(corpus.codes(meant.name))[0] + 1
            covariates.append(Covariate(meant.name, authors, False))

    passages, numbers, n_rows = None, order, len(corpus)
    if witnesses.note and witnesses.name == "passage":
        sizes = -(-(corpus.ends - corpus.starts) // PASSAGE)
        passages, numbers = np.cumsum(sizes) - sizes, np.repeat(order, sizes[order])
        nth = pd.Series(numbers).groupby(numbers).cumcount().to_numpy()
        order, n_rows = passages[numbers] + nth, sizes.sum()
    sorting, owners, buckets, communities = _deal(
        _people(witnesses.ranks, numbers), members[numbers] if names else None
    )
    numbers, order = numbers[sorting], order[sorting]
    del sorting
    spans, n_spans = span_of[periods[numbers]], int(span_of[-1]) + 1
    strata, controls, passed_over = stratify(covariates, numbers, spans, owners)

    def records(block: slice) -> np.ndarray:
        own = numbers[block]
        starts, ends = corpus.starts[own], corpus.ends[own]
        if passages is not None:
            starts += (order[block] - passages[own]) * PASSAGE
            ends = np.minimum(starts + PASSAGE, ends)
        fields = starts, ends, own, periods[own], owners[block], strata[block]
        return np.rec.fromarrays(fields, loops.DOCUMENT)

    documents, rows = by_blocks(records, len(numbers)), np.full(n_rows, -1, np.int32)
    rows[order] = np.arange(len(order), dtype=np.int32)
    rows = set_aside(rows)

    exposure = np.empty((0, n_spans), np.float32)
    if witnesses.ranks is not None and n_spans > 1:
        sizes = by_blocks(lambda block: corpus.sizes[numbers[block]], len(numbers))
        exposure = find_exposure(owners, spans, sizes, n_spans)
    kept = np.full(len(corpus), -1, np.int32)
    kept[numbers] = documents["period"]
    counts = corpus.count_sparsely(kept, n_periods)

    def shifted_within(parts: np.ndarray, factor: float) -> np.ndarray:
        kept[numbers] = np.where(parts < PARTS, parts * n_spans + spans, -1)
        each = corpus.count_by(kept, PARTS * n_spans).reshape(PARTS, n_spans, -1)
        return np.logical_or.reduce([shifted_words(own, factor) for own in each])

    by_span = counts.joined(np.flatnonzero(np.diff(span_of, prepend=-1)))
    skipped = shifted_words(by_span)
    if controls:
        # A shift that the controls explain does no harm. One that is half there within strata does.
        shares = np.bincount(strata) / len(strata)
        classes = ((np.cumsum(shares) - shares / 2) * PARTS).astype(np.int32)
        skipped &= shifted_within(classes[strata], SHIFT**0.5)
    if names:
        ranks = np.argsort(np.argsort(-np.bincount(members[numbers]), kind="stable"))
        skipped |= shifted_within(ranks[members[numbers]], SHIFT)
    return Design(
        documents=documents,
        rows=rows,
        passages=passages,
        span_of=span_of,
        counts=counts,
        buckets=buckets,
        communities=set_aside(communities),
        community_names=names,
        exposure=exposure,
        skipped=np.append(skipped, False),
        swings=np.append(rate_swings(by_span), np.float32(0)),
        by=witnesses.name,
        grouped=witnesses.ranks is not None,
        provisional=bool(witnesses.note),
        scarce=witnesses.scarce,
        controls=controls,
        notes=notes + passed_over,
    )


def plain_design(corpus: Corpus, documents: np.ndarray, counts: np.ndarray | None = None) -> Design:
    """Some documents in their order and copies too, each its own witness, in a single period.

    Uses can be sought in it if it has the words' `counts` in those documents.
    """
    n, records = len(documents), aligned(documents.shape, loops.DOCUMENT, np.zeros)
    records["start"], records["end"] = corpus.starts[documents], corpus.ends[documents]
    records["number"], records["witness"] = documents, np.arange(n)
    gaps, periods = np.zeros(len(corpus.words) + 1, np.float32), np.zeros(1, np.int32)
    witnesses = np.zeros(n, np.uint8), np.zeros(n, np.int32), list[str](), np.empty((0, 1), "f4")
    uses = Counts.of(np.zeros((1, len(corpus.words)), int) if counts is None else counts[None])
    return Design(records, documents[:0], None, periods, uses, *witnesses, gaps > 0, gaps)


def _people(ranks: np.ndarray | None, documents: np.ndarray) -> np.ndarray:
    """Number the witnesses of some documents from 0. Without `ranks`, each document is one."""
    if ranks is None:
        return np.arange(len(documents), dtype=np.int32)
    own, used = ranks[documents], np.zeros(ranks.max(initial=0) + 1, bool)
    used[own] = True
    return np.asarray((np.cumsum(used, dtype=np.int32) - 1)[own])


def _deal(people: np.ndarray, members: np.ndarray | None) -> tuple[np.ndarray, ...]:
    """Deal the `people` behind shuffled documents into buckets in turn, a community at a time.

    Returns the documents' new order and their witnesses in it, and each witness's bucket and
    community.
    """
    n, owners = int(people.max(initial=-1)) + 1, people
    persons, communities = slice(None), np.zeros(n, np.int32)
    if members is not None:
        owners, pairs = pd.factorize(members.astype(np.int64) * n + people, sort=True)
        communities, persons = (pairs // n).astype(np.int32), pairs % n
    bucket_of, rounds = np.zeros(n, np.uint8), len(communities) // loops.MAX_BUCKETS + 1
    bucket_of[persons] = np.tile(np.arange(loops.MAX_BUCKETS, dtype="u1"), rounds)[
        : len(communities)
    ]
    buckets = bucket_of[persons]
    turn = stable_order(communities * loops.MAX_BUCKETS + buckets)
    numbers = np.empty(len(turn), np.int32)
    numbers[turn] = np.arange(len(turn), dtype=np.int32)
    # Communities come in order, so the turn leaves them as they are.
    owners, buckets = numbers[owners], buckets[turn]
    del turn, numbers
    sorting = stable_order(owners)
    return sorting, owners[sorting], buckets, communities


def _spans(tokens: np.ndarray) -> np.ndarray:
    """Give each period with text its own span or, if they are too many, join them.

    Spans are shorter towards both ends, where a step has the least text on one side and would
    otherwise drown in its span.
    """
    (filled,) = np.nonzero(tokens)
    if len(filled) > loops.MAX_SPANS:
        # The root is a compromise between spans of equal length and spans of equal size.
        size = np.sqrt(tokens[filled])
        place = np.arccos(1 - 2 * (np.cumsum(size) - size / 2) / size.sum()) / np.pi
        filled = filled[np.diff((place * loops.MAX_SPANS).astype(int), prepend=-1) > 0]
    return np.searchsorted(filled[1:], np.arange(len(tokens)), side="right").astype(np.int32)
