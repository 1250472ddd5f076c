"""What is compared with what: periods in spans, documents in clusters, clusters in buckets."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING

import numpy as np

from fastdbe.support.arrays import aligned
from fastdbe.usage._loops import MAX_SPANS
from fastdbe.usage._scores import MAX_BUCKETS
from fastdbe.usage._windows import DOCUMENT
from fastdbe.usage.controls import WITHIN_SHARE, Covariate, stratify
from fastdbe.usage.rates import SHIFT, rate_dispersion, shifted_words
from fastdbe.usage.statistic import MIN_BUCKETS

if TYPE_CHECKING:
    from fastdbe.corpus import Corpus

# How alike two uses of a word in one cluster are taken to be, which bounds the cluster's say.
WITHIN_DOCUMENT, WITHIN_AUTHOR = 0.3, 0.08
# An author with no more documents, all in one span, says nothing by being absent from the others.
OCCASIONAL = 12
# Words whose rate shifted are also sought within this many communities or classes of strata.
PARTS = 8


@dataclass(frozen=True, eq=False)
class Design:
    """The layout of one comparison.

    A span is a run of periods; the test looks for a step at each cut between spans. A cluster is
    what counts as one witness: an author or a document. Clusters are dealt into a few buckets,
    which stay independent and bound the cost of a word's test.
    """

    documents: np.ndarray  # DOCUMENT records, by community and cluster, otherwise shuffled
    n_periods: int
    span_of: np.ndarray  # each period's span
    span_starts: np.ndarray  # each span's first period
    counts: np.ndarray  # spans × words
    buckets: np.ndarray  # of each cluster
    n_buckets: int
    correlation: float  # each of a cluster's n uses weighs 1 / (1 + correlation (n - 1))
    exposure: np.ndarray  # each cluster's share of tokens in each span; no rows unless a panel
    communities: np.ndarray | None  # of each cluster
    skipped: np.ndarray  # a mask of the words that are no context, and one more entry for a gap
    witness: str  # the column of the clusters, or "document"
    controls: list[str]  # the names of what the strata hold equal
    notes: list[str]  # for the user, on what could not be done as by default
    rows: np.ndarray  # each of the corpus's documents' place in `documents`, or -1

    @cached_property
    def dispersion(self) -> np.ndarray:
        return rate_dispersion(self.counts)

    @cached_property
    def stretches(self) -> tuple[np.ndarray, ...]:
        """The first and last period, as columns, of every stretch between the spans' edges."""
        knots = np.union1d(self.span_starts, [self.n_periods - 1])
        return tuple(knots[side][:, None] for side in np.triu_indices(len(knots), 1))


def make_design(
    corpus: Corpus,
    periods: np.ndarray,
    n_periods: int,
    *,
    by: str | None = None,
    communities: np.ndarray | None = None,
    covariates: Sequence[Covariate] = (),
    originals: np.ndarray | None = None,
) -> Design:
    """Lay out a comparison of `periods` (one a document, -1 to leave it out).

    `by` is the column of clusters, or "document"; None means the corpus's author if it has one.
    With `communities` (one a document), an author is a cluster of its own in each community.
    `originals` are those of `find_originals`.
    """
    periods = periods if communities is None else np.where(communities >= 0, periods, -1)
    periods = np.where(corpus.ends > corpus.starts, periods, -1).astype(np.int32)
    # Shuffled, so that which uses are sampled and which copy is kept owes nothing to dates.
    rng = np.random.default_rng(0)
    order = rng.permutation(np.flatnonzero(periods >= 0).astype(np.int32))
    lengths = (corpus.ends - corpus.starts)[order]
    span_starts = _span_starts(np.bincount(periods[order], lengths, n_periods))
    span_of = np.searchsorted(span_starts, np.arange(n_periods), side="right").astype(np.int32) - 1
    spans = np.append(span_of, np.int32(-1))[periods]

    authors = _authors(corpus, by, order)
    keys = np.arange(len(order)) if authors is None else authors
    n_authors = int(keys.max(initial=-1)) + 1
    if authors is not None:
        keys = rng.permutation(n_authors)[keys]
    if communities is not None:
        keys = keys + communities[order].astype(np.int64) * n_authors
    if authors is not None or communities is not None:
        sorting = np.argsort(keys.astype(np.min_scalar_type(keys.max(initial=0))), kind="stable")
        order, keys, lengths = order[sorting], keys[sorting], lengths[sorting]
    is_first = np.diff(keys, prepend=-1) != 0
    keys = keys[is_first]
    documents = aligned(order.shape, DOCUMENT)
    documents["start"], documents["length"] = corpus.starts[order], lengths
    documents["number"], documents["period"] = order, periods[order]
    documents["cluster"] = np.cumsum(is_first, dtype=np.int32) - 1
    documents["original"] = -1 if originals is None else originals[order]
    strata, controls, notes = stratify(covariates, order, spans[order], documents["cluster"])
    documents["stratum"] = strata
    witness = "document" if authors is None else str(by or corpus.author)
    if authors is not None and n_authors < MIN_BUCKETS:
        notes.append(
            f"The documents compared have {n_authors} values of {witness!r} and a p-value needs "
            f'{MIN_BUCKETS}; by="document" treats documents as independent instead.'
        )

    # An author keeps one bucket in every community. Dealing in turn fills each community's evenly.
    owners = keys % max(n_authors, 1)
    bucket_of = np.zeros(n_authors, dtype=np.uint8)
    bucket_of[owners] = np.arange(len(owners)) % MAX_BUCKETS
    buckets = bucket_of[owners]
    exposure = np.empty((0, len(span_starts)), dtype=np.float32)
    if authors is not None and len(span_starts) > 1:
        exposure = _exposure(documents["cluster"], spans[order], lengths, len(span_starts))
    counts = corpus.count_by(spans, len(span_starts))
    skipped = shifted_words(counts)
    if controls:
        # A shift that the controls explain does no harm. One that is half there within strata does.
        sizes, classes = np.bincount(strata), np.full(len(corpus), -1)
        classes[order] = ((np.cumsum(sizes) - sizes // 2 - 1) * PARTS // len(order))[strata]
        skipped &= _shifted_within(corpus, classes, spans, len(span_starts), SHIFT**0.5)
    if communities is not None:
        sizes = np.bincount(communities[order], minlength=communities.max(initial=0) + 1)
        ranks = np.argsort(np.argsort(-sizes, kind="stable"))[communities]
        skipped |= _shifted_within(corpus, ranks, spans, len(span_starts), SHIFT)
    rows = np.full(len(corpus), -1, np.int32)
    rows[order] = np.arange(len(order))
    return Design(
        documents=documents,
        n_periods=n_periods,
        span_of=span_of,
        span_starts=span_starts,
        counts=counts,
        buckets=buckets,
        n_buckets=int(buckets.max(initial=0)) + 1,
        correlation=WITHIN_DOCUMENT if authors is None else WITHIN_AUTHOR,
        exposure=exposure,
        communities=None if communities is None else keys // max(n_authors, 1),
        skipped=np.append(skipped, False),
        witness=witness,
        controls=controls,
        notes=notes,
        rows=rows,
    )


def _shifted_within(
    corpus: Corpus, parts: np.ndarray, spans: np.ndarray, n_spans: int, factor: float
) -> np.ndarray:
    """`shifted_words` in any of the first PARTS `parts` of the documents."""
    cells = np.where((spans >= 0) & (parts < PARTS), parts * n_spans + spans, -1)
    counts = corpus.count_by(cells, PARTS * n_spans).reshape(PARTS, n_spans, -1)
    return np.logical_or.reduce([shifted_words(own, factor) for own in counts])


def _span_starts(tokens: np.ndarray) -> np.ndarray:
    """Give each period with text its own span or, if they are too many, join them evenly."""
    filled = np.flatnonzero(tokens)
    if len(filled) > MAX_SPANS:
        # The root is a compromise between spans of equal length and spans of equal size.
        size = np.sqrt(tokens[filled])
        span = ((np.cumsum(size) - size / 2) / size.sum() * MAX_SPANS).astype(int)
        filled = filled[np.diff(span, prepend=-1) > 0]
    return np.concatenate([[0], filled[1:]]).astype(np.int64)


def _authors(corpus: Corpus, by: str | None, documents: np.ndarray) -> np.ndarray | None:
    """Number the documents' authors from 0, or give None if each document stands for itself."""
    column = corpus.author if by is None else by
    if column is None or (column == "document" and column not in corpus.columns):
        return None
    codes, values = corpus.codes(column)
    codes = codes[documents].astype(np.int64)
    unsigned = codes < 0
    codes[unsigned] = len(values) + np.arange(unsigned.sum())
    present = np.bincount(codes) > 0
    if by is None and len(values) == 1:
        return None
    return (np.cumsum(present) - 1)[codes]


def _exposure(
    clusters: np.ndarray, spans: np.ndarray, lengths: np.ndarray, n_spans: int
) -> np.ndarray:
    """Each author's share of tokens by span, if enough authors cross the cuts; else no rows."""
    documents = np.bincount(clusters)
    cells = clusters.astype(np.int64) * n_spans + spans
    tokens = np.bincount(cells, lengths, len(documents) * n_spans).reshape(-1, n_spans)
    sizes = tokens.sum(axis=1)
    shares, pooled = tokens / sizes[:, None], tokens.sum(axis=0) / sizes.sum()
    time = np.arange(n_spans)
    within = shares @ time**2 - (shares @ time) ** 2
    spanning = np.count_nonzero(tokens, axis=1) > 1
    # The root keeps one vast account, such as "anonymous", from deciding for all the others.
    votes = np.sqrt(sizes) / np.sqrt(sizes).sum()
    total = votes @ shares @ time**2 - (votes @ shares @ time) ** 2
    if spanning.sum() < MIN_BUCKETS or votes @ within < WITHIN_SHARE * total:
        return np.empty((0, n_spans), dtype=np.float32)
    few = max(OCCASIONAL, float(np.median(documents[spanning])) / 4)
    shares[~spanning & (documents <= few)] = pooled
    return shares.astype(np.float32)
