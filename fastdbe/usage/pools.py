"""A few uses of each of many words, in a sample that owes nothing to dates."""

import numpy as np

from fastdbe.usage.batches import map_batches
from fastdbe.usage.contrasts import run_of
from fastdbe.usage.sample import Batch, Uses, read
from fastdbe.usage.usage import Usage

#: The sample is drawn from so many times its size, so that copies and keen witnesses can be left.
POOL = 32


def undated_sample(usage: Usage, words: np.ndarray, limit: int) -> list[Batch]:
    """About `limit` uses of each word, in batches. All documents lie in one cell."""
    corpus, design = usage.corpus, usage.design()

    def work(uses: Uses) -> Batch:
        sizes = np.diff(uses.offsets)
        taken = np.minimum(sizes, POOL * limit)
        offsets = np.append(0, np.cumsum(taken))
        runs = run_of(offsets)
        rows = (
            uses.offsets[runs] + (np.arange(len(runs)) - offsets[runs]) * sizes[runs] // taken[runs]
        )
        pool = uses._replace(offsets=offsets, places=uses.places[rows])
        return read(corpus, design, usage.space, pool, limit, np.zeros_like)

    return map_batches(corpus, design, words, limit, work, threads=usage.threads)
