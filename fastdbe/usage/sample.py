"""The one sample of a word's uses that every figure rests on."""

from collections.abc import Callable, Sequence
from typing import Any, NamedTuple, Protocol

import numpy as np

from fastdbe.corpus import Corpus
from fastdbe.support.resources import in_threads
from fastdbe.usage.design import Design, share_edges
from fastdbe.usage.native import loops

#: A word needs this many uses for a test, and its sample has about this many at most.
MIN_USES, USES = 10, 2_000
#: Each of a witness's n uses weighs 1 / (1 + r (n − 1)): r for a document, and for an author.
#: One r for both ranks planted changes worse (benchmarks.change_scores).
CORRELATIONS = 0.3, 0.08
#: A neighbour found beside this share of a word's uses counts half, so that no set phrase decides.
COLLOCATION = 0.2

#: Numbers some of the corpus's documents by the part that each belongs to, or -1 to leave it out.
Cells = Callable[[np.ndarray], np.ndarray]


class Uses(NamedTuple):
    """All uses of some words in a design's order. `words[i]` has offsets[i]:offsets[i + 1]."""

    words: np.ndarray
    offsets: np.ndarray
    places: np.ndarray  # the design's record, and the place in it
    extents: np.ndarray  # in tokens, which a phrase has several of; empty if all have one

    def part(self, first: int, last: int) -> "Uses":
        """Those of words[first:last]."""
        offsets = self.offsets[first : last + 1]
        own = slice(offsets[0], offsets[-1])
        return Uses(self.words[first:last], offsets - offsets[0], *(a[own] for a in self[2:]))

    def where(self, kept: np.ndarray) -> "Uses":
        """Those under a mask."""
        offsets = np.append(0, np.cumsum(kept))[self.offsets]
        extents = self.extents[kept[: len(self.extents)]]
        return Uses(self.words, offsets, np.compress(kept, self.places, axis=0), extents)


class Windows(NamedTuple):
    """Where some uses are in the corpus, and the words round them."""

    documents: np.ndarray
    places: np.ndarray
    extents: np.ndarray
    words: np.ndarray  # the size of the vocabulary marks a gap
    strengths: np.ndarray  # the weight of each of those words


class Contexts(Protocol):
    """Gives each use up to WIDTH float32 coordinates that owe nothing to its date."""

    def contexts(self, windows: Windows) -> np.ndarray: ...


class Batch(NamedTuple):
    """Sampled uses without copies. `words[i]` has the rows offsets[i]:offsets[i + 1], if any."""

    words: np.ndarray
    offsets: np.ndarray
    documents: np.ndarray
    places: np.ndarray  # in the document
    extents: np.ndarray
    periods: np.ndarray  # counted from the design's first
    witnesses: np.ndarray
    buckets: np.ndarray
    strata: np.ndarray
    weights: np.ndarray
    near: np.ndarray  # the tokens round it as they stand; the size of the vocabulary marks a gap
    contexts: np.ndarray  # uses × WIDTH

    def where(self, kept: np.ndarray) -> "Batch":
        """The uses under a mask, and the words that have any."""
        offsets, rows = np.append(0, np.cumsum(kept))[self.offsets], np.flatnonzero(kept)
        parts = (part.take(rows, axis=0) for part in self[2:])
        return Batch(self.words[np.diff(offsets) > 0], np.unique(offsets), *parts)

    def by_side(self, sides: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Words × 2: the sum of the contexts on each of two `sides`, and their weight."""
        n = len(self.words)
        groups = np.repeat(2 * np.arange(n), np.diff(self.offsets)) + sides
        sums, masses = loops.sum_groups(self.contexts, self.weights, groups, 2 * n)
        return sums.reshape(n, 2, loops.WIDTH), masses.reshape(n, 2)

    def with_contexts(self, vectors: np.ndarray) -> "Batch":
        """The same uses with other vectors, of up to WIDTH coordinates."""
        if (spare := loops.WIDTH - vectors.shape[1]) < 0:
            raise ValueError(f"a use may have {loops.WIDTH} coordinates, not {vectors.shape[1]}")
        vectors = np.pad(vectors, [(0, 0), (0, spare)]) if spare else vectors
        return self._replace(contexts=np.ascontiguousarray(vectors, np.float32))


def find_uses(
    tokens: np.ndarray, starts: np.ndarray, ends: np.ndarray, counts: np.ndarray, words: np.ndarray
) -> Uses:
    """The uses of some words, in one pass over documents in which all words have these `counts`.

    Rows of `counts` are those of equal shares of the documents, which each get a thread.
    """
    shares = np.atleast_2d(counts)
    own, edges = shares[:, words], share_edges(len(starts), len(shares))
    offsets, before = np.append(0, np.cumsum(own.sum(axis=0))), np.cumsum(own, axis=0) - own
    wanted, places = np.zeros(shares.shape[1] + 1, np.uint8), np.empty((offsets[-1], 2), np.int32)
    wanted[words + 1] = 1

    def find(k: int) -> None:
        cursor, last = np.zeros(shares.shape[1], np.int64), edges[k + 1]
        cursor[words] = offsets[:-1] + before[k]
        loops.find_uses(tokens, starts[:last], ends[:last], edges[k], wanted, cursor, places)

    in_threads(find, range(len(shares)), len(shares))
    return Uses(words, offsets, places, np.empty(0, np.int32))


def uses_in(corpus: Corpus, design: Design, words: np.ndarray, threads: int = 1) -> Uses:
    """The uses of some words that a design compares."""
    text = corpus.tokens, design.documents["start"], design.documents["end"]
    return find_uses(*text, design.share_counts(corpus, threads), words)


def in_design(design: Design, tables: Sequence[np.ndarray]) -> Uses:
    """The uses that a design compares, among those of the concordance's `tables`."""
    found = np.concatenate(tables)
    rows, places = design.locate(found[:, 0], found[:, 1])
    words = np.repeat(np.arange(len(tables)), [len(table) for table in tables])
    order = np.lexsort([places, rows, words])
    order = order[rows[order] >= 0]
    offsets = np.searchsorted(words[order], np.arange(len(tables) + 1))
    return Uses(
        np.arange(len(tables)), offsets, np.column_stack([rows, places])[order], found[order, 2]
    )


def read_windows(
    corpus: Corpus,
    design: Design,
    uses: Uses,
    limit: int | np.ndarray = USES,
    cells: Cells | None = None,
    *,
    damped: bool = True,
    copies: bool = False,
) -> tuple[Batch, Windows]:
    """Sample about `limit` uses of each word, spread over the periods as evenly as they allow.

    No witness fills more than a twelfth of that in a period. Equal windows count once, unless
    `copies` are wanted, and where they took up most of a period's share, more of it is read.

    `cells` take the place of the periods. Unless it is `damped`, a use's context owes nothing to
    the word's other uses.
    """
    records, layout, n_cells = design.documents, design.cells, len(design.span_of)
    if cells is not None:  # Each use gets a record of its own.
        own = cells(records["number"][uses.places[:, 0]]).astype(np.int32)
        uses, n_cells = uses.where(own >= 0), int(own.max(initial=0)) + 1
        records = records.take(uses.places[:, 0])
        layout = np.column_stack([own[own >= 0], records["witness"]])
        uses.places[:, 0] = np.arange(len(records))
    text = corpus.tokens, records, layout, n_cells, *uses[1:], design.skipped.view(np.uint8)
    weighing = CORRELATIONS[design.grouped], COLLOCATION if damped else np.inf
    limits = np.full(len(uses.words), limit, np.int64)
    found = loops.read_uses(*text, design.swings, limits, copies, *weighing)
    offsets, at, documents, extents, periods, witnesses, strata, weights, near, *window = found
    where = documents, (at - corpus.starts.take(documents)).astype(np.int32), extents
    about = periods, witnesses, design.buckets.take(witnesses), strata, weights, near
    batch = Batch(uses.words[np.diff(offsets) > 0], np.unique(offsets), *where, *about, window[1])
    return batch, Windows(*where, *window)


def read(corpus: Corpus, design: Design, space: Contexts, *uses: Any, **flags: Any) -> Batch:
    """The sample of `read_windows`, with the contexts that a space gives those windows."""
    batch, windows = read_windows(corpus, design, *uses, **flags)
    return batch.with_contexts(space.contexts(windows))
