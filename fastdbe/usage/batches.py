"""Stream the sampled uses of chosen words, a batch of words at a time."""

from collections.abc import Callable
from itertools import chain, pairwise
from typing import NamedTuple, Protocol, TypeVar

import numpy as np

from fastdbe.corpus import Corpus
from fastdbe.support.resources import in_threads
from fastdbe.usage._loops import WIDTH
from fastdbe.usage.design import Design
from fastdbe.usage.uses import UseIndex, Windows, quotas

MIN_USES = 10
TEST_USES, MAX_USES = 2_000, 4_000  # sampled of a word: for its test, and for other questions
INDEX_USES = 32_000_000  # held at once, at 8 bytes each
MAX_INDEXES = 4  # that are built side by side; each reads all the tokens
BATCH_BYTES, MAX_BATCHES = 24_000_000, 16  # and how many are worked on at once

Result = TypeVar("Result")


class Contexts(Protocol):
    """Gives each use up to WIDTH float32 coordinates that owe nothing to its date."""

    def contexts(self, windows: Windows) -> np.ndarray: ...


class Batch(NamedTuple):
    """Uses without copies. `words[i]` has the rows offsets[i]:offsets[i + 1], one or more."""

    words: np.ndarray
    offsets: np.ndarray
    documents: np.ndarray
    places: np.ndarray  # in the document
    extents: np.ndarray  # in tokens: more than one for a phrase that was not declared
    periods: np.ndarray  # counted from the design's first
    clusters: np.ndarray  # a word's uses in one cluster are adjacent
    strata: np.ndarray
    weights: np.ndarray
    contexts: np.ndarray  # uses × WIDTH


def as_batch(windows: Windows, space: Contexts, first: int = 0) -> Batch:
    """The uses of some words, which are numbered from `first`."""
    contexts = space.contexts(windows)
    if contexts.shape[1] < WIDTH:
        contexts = np.pad(contexts, [(0, 0), (0, WIDTH - contexts.shape[1])])
    words = first + np.flatnonzero(np.diff(windows.offsets))
    documents, places, extents = windows.uses.T
    about = windows.periods, windows.clusters, windows.strata, windows.weights
    return Batch(words, np.unique(windows.offsets), documents, places, extents, *about, contexts)


def map_batches(
    corpus: Corpus,
    space: Contexts,
    design: Design,
    words: np.ndarray,
    limit: int,
    function: Callable[[Batch], Result],
    threads: int,
) -> list[Result]:
    """See `Usage.map_batches`. The contexts are as the space gives them."""
    wanted = quotas(design.counts * words, limit)
    sizes = wanted.sum(axis=0)
    n_communities = 1 if design.communities is None else design.communities.max(initial=0) + 1
    segments = np.minimum(sizes // MIN_USES, n_communities)
    cost = 4 * WIDTH * (sizes + segments * design.n_periods)

    def index(runs: list[tuple[int, int]]) -> list[tuple[UseIndex, int, int]]:
        uses = UseIndex(corpus, design, wanted, runs[0][0], runs[-1][1])
        return [(uses, *run) for run in runs]

    def work(job: tuple[UseIndex, int, int]) -> Result:
        uses, first, last = job
        return function(as_batch(uses.windows(first, last), space, first))

    results = []
    for first, last in runs_of(sizes, INDEX_USES):
        runs = [(first + a, first + b) for a, b in runs_of(cost[first:last], BATCH_BYTES)]
        step = -(-len(runs) // min(threads, MAX_INDEXES))
        parts = (runs[at : at + step] for at in range(0, len(runs), step))
        jobs = chain(*in_threads(index, parts, threads))
        results += in_threads(work, jobs, min(threads, MAX_BATCHES))
    return results


def runs_of(costs: np.ndarray, budget: int) -> list[tuple[int, int]]:
    """Cut the words into runs that cost about `budget`, leaving out those that cost nothing."""
    run = (np.cumsum(costs) - costs) // budget
    edges = [*np.flatnonzero(np.diff(run, prepend=-1)).tolist(), len(costs)]
    return [(first, last) for first, last in pairwise(edges) if costs[first:last].any()]
