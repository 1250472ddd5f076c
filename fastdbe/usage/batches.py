"""Streams all the uses of many words, a batch of words at a time, in bounded memory."""

from collections.abc import Callable, Iterator
from itertools import pairwise
from typing import TypeVar

import numpy as np

from fastdbe.corpus import Corpus
from fastdbe.support.blas import one_blas_thread
from fastdbe.support.resources import in_threads
from fastdbe.usage.design import Design
from fastdbe.usage.native import loops
from fastdbe.usage.sample import USES, Uses, uses_in

#: The bytes that a batch may take. With half as many, 16 threads would mostly wait for the GIL.
#: An index of uses may take five times that, or one byte for each token. No result depends on it.
BATCH_BYTES = 48_000_000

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
    sizes = np.diff(words.offsets) if isinstance(words, Uses) else design.totals[words]
    periods, limit = len(design.span_of), limit if isinstance(limit, int) else limit[words]
    tables = np.minimum(sizes, len(design.community_names) * periods) + periods
    costs = 4 * loops.WIDTH * (np.minimum(sizes, limit) + tables) + 8 * sizes
    batches, results = list(_runs(costs, _budget(costs.sum()))), []
    loads = np.array([8 * sizes[first:last].sum() for first, last in batches])

    def work(runs: list[tuple[int, int]]) -> list[Result]:
        start, end = runs[0][0], runs[-1][1]
        if isinstance(words, Uses):
            uses = words.part(start, end)
        else:
            uses = uses_in(corpus, design, words[start:end], threads)
        return in_threads(function, (uses.part(a - start, b - start) for a, b in runs), threads)

    with one_blas_thread():
        for first, last in _runs(loads, _index_bytes(corpus.n_tokens)):
            results += work(batches[first:last])
    return results


def working_bytes(counts: np.ndarray, periods: int, threads: int) -> int:
    """About the most that `map_batches` holds at once for a test of words with these `counts`."""
    index = min(8 * counts.sum(), _index_bytes(counts.sum()))
    samples = 4 * loops.WIDTH * (np.minimum(counts, USES).sum() + periods * len(counts))
    # The sampler lists all the uses of the word that it is at.
    longest = 8 * np.sort(counts)[-threads:].sum()
    return int(index + longest + 1.6 * min(threads * _budget(samples), samples))


def _budget(total: float) -> float:
    """A small job still has batches for many threads, if they are large enough to be worth it."""
    return min(max(total / 48, BATCH_BYTES / 8), BATCH_BYTES)


def _index_bytes(tokens: int) -> int:
    return max(5 * BATCH_BYTES, tokens)


def _runs(costs: np.ndarray, budget: float) -> Iterator[tuple[int, int]]:
    """Cut some items into runs that cost about `budget`."""
    run = (np.cumsum(costs) - costs) // budget
    return pairwise([*np.flatnonzero(np.diff(run, prepend=-1)).tolist(), len(costs)])
