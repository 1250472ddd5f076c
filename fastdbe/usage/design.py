"""The layout of a comparison: periods in spans, documents by witness, witnesses in buckets."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import cached_property

import numpy as np
import pandas as pd

from fastdbe.corpus import Corpus
from fastdbe.corpus.canonical import in_sorted_order
from fastdbe.support.arrays import aligned
from fastdbe.usage.controls import Control, Covariate, read_controls, stratify
from fastdbe.usage.copies import without_copies
from fastdbe.usage.native import loops
from fastdbe.usage.scope import Comparison
from fastdbe.usage.shifted import SHIFT, rate_swings, shifted_words
from fastdbe.usage.witnesses import PASSAGE, choose_witnesses, find_exposure, named_witnesses

#: Words whose rate shifted are also sought within this many communities, or classes of strata.
PARTS = 8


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
    counts: np.ndarray  # periods × words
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
        return np.column_stack([self.documents["period"], self.documents["witness"]])

    @property
    def adjusted(self) -> bool:
        """Whether uses are compared within authors or strata, and not all with all."""
        return bool(self.controls or len(self.exposure))

    def locate(self, documents: np.ndarray, places: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The record, or -1, and the place in it, of some places in the corpus's documents."""
        if self.passages is None:
            return self.rows[documents], places
        return self.rows[self.passages[documents] + places // PASSAGE], places % PASSAGE


def make_design(
    corpus: Corpus, comparison: Comparison, copies: np.ndarray, defaults: Sequence[Control] = ()
) -> Design:
    """Lay out a comparison, given the corpus's `copies` and the default controls."""
    periods, n_periods = comparison.sides(corpus)
    covariates, notes = read_controls(corpus, defaults, comparison.scope, comparison.column)
    members, names = np.zeros(len(corpus), np.int32), list[str]()
    if comparison.column is not None and not comparison.groups:
        members, names = in_sorted_order(corpus.codes(comparison.column))
    elif comparison.column not in (None, "period") and np.ptp(corpus.period_ids[periods >= 0]):
        covariates.insert(0, Covariate("period", corpus.period_ids, False, ordered=True))

    meant = named_witnesses(corpus, comparison.scope.by)
    about = corpus.text_hashes, periods, members, *(covariate.codes for covariate in covariates)
    order = corpus.shuffled[((periods >= 0) & (members >= 0))[corpus.shuffled]]
    order = without_copies(order, copies, *about, *([] if meant.keys is None else [meant.keys]))
    span_of = _spans(np.bincount(periods[order], corpus.sizes[order], n_periods))
    witnesses = choose_witnesses(meant, order, span_of[periods[order]], comparison.fine)
    if witnesses.note:
        notes.insert(0, witnesses.note)
        if meant.keys is not None:
            authors = in_sorted_order(corpus.codes(meant.name))[0] + 1
            covariates.append(Covariate(meant.name, authors, False))

    passages, numbers = None, order
    starts, ends = corpus.starts[order], corpus.ends[order]
    if witnesses.note and witnesses.name == "passage":
        sizes = -(-(corpus.ends - corpus.starts) // PASSAGE)
        passages, numbers = np.cumsum(sizes) - sizes, np.repeat(order, sizes[order])
        nth = pd.Series(numbers).groupby(numbers).cumcount().to_numpy()
        starts, order = corpus.starts[numbers] + nth * PASSAGE, passages[numbers] + nth
        ends = np.minimum(starts + PASSAGE, corpus.ends[numbers])
    keys = None if witnesses.keys is None else witnesses.keys[numbers]
    sorting, owners, buckets, communities = _deal(keys, members[numbers])
    numbers, documents = numbers[sorting], aligned(sorting.shape, loops.DOCUMENT)
    spans, n_spans = span_of[periods[numbers]], int(span_of[-1]) + 1
    strata, controls, passed_over = stratify(covariates, numbers, spans, owners)
    fields = starts[sorting], ends[sorting], numbers, periods[numbers], owners, strata
    for name, values in zip(loops.DOCUMENT.names or (), fields, strict=True):
        documents[name] = values
    rows = np.full(len(corpus) if passages is None else sizes.sum(), -1, np.int32)
    rows[order[sorting]] = np.arange(len(order))

    exposure = np.empty((0, n_spans), np.float32)
    if keys is not None and n_spans > 1:
        exposure = find_exposure(owners, spans, corpus.sizes[numbers], n_spans)
    kept = np.full(len(corpus), -1, np.int32)
    kept[numbers] = periods[numbers]
    counts = corpus.count_by(kept, n_periods)

    def shifted_within(parts: np.ndarray, factor: float) -> np.ndarray:
        kept[numbers] = np.where(parts < PARTS, parts * n_spans + spans, -1)
        each = corpus.count_by(kept, PARTS * n_spans).reshape(PARTS, n_spans, -1)
        return np.logical_or.reduce([shifted_words(own, factor) for own in each])

    by_span = np.add.reduceat(counts, np.flatnonzero(np.diff(span_of, prepend=-1)))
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
        communities=communities,
        community_names=names,
        exposure=exposure,
        skipped=np.append(skipped, False),
        swings=np.append(rate_swings(by_span), np.float32(0)),
        by=witnesses.name,
        grouped=keys is not None,
        provisional=bool(witnesses.note),
        scarce=witnesses.scarce,
        controls=controls,
        notes=notes + passed_over,
    )


def plain_design(corpus: Corpus, documents: np.ndarray) -> Design:
    """Some documents in their order and copies too, each its own witness, in a single period."""
    n, records = len(documents), aligned(documents.shape, loops.DOCUMENT, np.zeros)
    records["start"], records["end"] = corpus.starts[documents], corpus.ends[documents]
    records["number"], records["witness"] = documents, np.arange(n)
    gaps, periods = np.zeros(len(corpus.words) + 1, np.float32), np.zeros(1, np.int32)
    witnesses = np.zeros(n, np.uint8), np.zeros(n, np.int32), list[str](), np.empty((0, 1), "f4")
    counts = corpus.counts.sum(axis=0, keepdims=True)
    return Design(records, documents[:0], None, periods, counts, *witnesses, gaps > 0, gaps)


def _deal(keys: np.ndarray | None, members: np.ndarray) -> tuple[np.ndarray, ...]:
    """Deal the witnesses of shuffled documents into buckets in turn, a community at a time.

    Returns the documents' new order and their witnesses in it, and each witness's bucket and
    community. Without `keys`, each document is a witness.
    """
    people = np.arange(len(members)) if keys is None else pd.factorize(keys, sort=True)[0]
    n = int(people.max(initial=0)) + 1
    distinct, owners = _ranks(members.astype(np.int64) * n + people)
    bucket_of = np.zeros(n, np.uint8)
    bucket_of[distinct % n] = np.arange(len(distinct)) % loops.MAX_BUCKETS
    communities, buckets = (distinct // n).astype(np.int32), bucket_of[distinct % n]
    turn = _stable_order(communities * loops.MAX_BUCKETS + buckets)
    numbers = np.empty(len(turn), np.int32)
    numbers[turn] = np.arange(len(turn))
    sorting = _stable_order(numbers[owners])
    return sorting, numbers[owners[sorting]], buckets[turn], communities[turn]


def _ranks(values: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The distinct values in order, and each value's place among them."""
    if (np.diff(values) > 0).all():
        return values, np.arange(len(values))
    codes, distinct = pd.factorize(values, sort=True)
    return distinct, codes


def _stable_order(values: np.ndarray) -> np.ndarray:
    """In the smallest type, NumPy sorts small numbers in linear time."""
    return np.argsort(values.astype(np.min_scalar_type(values.max(initial=0))), kind="stable")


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
