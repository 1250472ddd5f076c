"""Streams all the uses of many words, a batch of words at a time, in bounded memory."""

from collections.abc import Callable, Iterator
from itertools import chain, pairwise
from typing import TypeVar

import numpy as np

from fastdbe.corpus import Corpus
from fastdbe.support.blas import one_blas_thread
from fastdbe.support.resources import in_threads
from fastdbe.usage.design import Design
from fastdbe.usage.native import loops
from fastdbe.usage.sample import Uses, uses_in

#: The bytes that a batch may take. An index of uses may take ten times that, or one byte for each
#: token of the corpus. No result depends on it.
BATCH_BYTES = 24_000_000

Result = TypeVar("Result")


def map_batches(
    corpus: Corpus,
    design: Design,
    words: np.ndarray | Uses,
    limit: int | np.ndarray,
    function: Callable[[Uses], Result],
    *,
    threads: int,
) -> list[Result]:
    """Call `function` on the uses of some words, or on uses that are already found, in their order.

    It is expected to read up to `limit` of each word's. An array of limits is by the vocabulary.
    """
    sizes = np.diff(words.offsets) if isinstance(words, Uses) else design.counts.sum(axis=0)[words]
    periods, limit = len(design.span_of), limit if isinstance(limit, int) else limit[words]
    tables = np.minimum(sizes, len(design.community_names) * periods) + periods
    costs = 4 * loops.WIDTH * (np.minimum(sizes, limit) + tables) + 8 * sizes
    batches, results = list(_runs(costs, BATCH_BYTES)), []
    loads = np.array([8 * sizes[first:last].sum() for first, last in batches])

    def index(runs: list[tuple[int, int]]) -> list[Uses]:
        if isinstance(words, Uses):
            return [words.part(*run) for run in runs]
        start = runs[0][0]
        uses = uses_in(corpus, design, words[start : runs[-1][1]])
        return [uses.part(first - start, last - start) for first, last in runs]

    with one_blas_thread():
        for first, last in _runs(loads, max(10 * BATCH_BYTES, corpus.n_tokens)):
            # Each share of the index reads all the tokens, so more than a few gain nothing.
            shares = _runs(loads[first:last], loads[first:last].sum() / min(threads, 4) + 1)
            parts = in_threads(index, (batches[first:last][a:b] for a, b in shares), threads)
            results += in_threads(function, chain(*parts), threads)
    return results


def _runs(costs: np.ndarray, budget: float) -> Iterator[tuple[int, int]]:
    """Cut some items into runs that cost about `budget`."""
    run = (np.cumsum(costs) - costs) // budget
    return pairwise([*np.flatnonzero(np.diff(run, prepend=-1)).tolist(), len(costs)])
