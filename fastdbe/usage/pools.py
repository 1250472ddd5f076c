"""Small samples of many words, drawn without looking at every use of the frequent ones."""

from collections.abc import Callable

import numpy as np

from fastdbe.usage.batches import Result, map_batches
from fastdbe.usage.contrasts import run_of
from fastdbe.usage.sample import Batch, Uses, read
from fastdbe.usage.usage import Usage

#: A sample is drawn from so many times its size, so that copies and keen witnesses can be left.
POOL = 32


def map_pools(
    usage: Usage,
    words: np.ndarray,
    function: Callable[[Batch], Result],
    limit: int,
    cells: np.ndarray,
) -> list[Result]:
    """`Usage.map_samples` for the default design, given each document's cell or -1."""
    corpus, design = usage.corpus, usage.design()
    most = POOL * limit * len(cells) // max(int(np.sum(cells >= 0)), 1)

    def work(uses: Uses) -> Result:
        sizes = np.diff(uses.offsets)
        taken = np.minimum(sizes, most)
        offsets = np.append(0, np.cumsum(taken))
        runs = run_of(offsets)
        steps = (np.arange(len(runs)) - offsets[runs]) * sizes[runs] // taken[runs]
        pool = uses._replace(
            offsets=offsets, places=uses.places.take(uses.offsets[runs] + steps, axis=0)
        )
        return function(read(corpus, design, usage.space, pool, limit, cells.take))

    return map_batches(corpus, design, words, limit, work, threads=usage.threads)
