"""Arrays with an entry for each document, worked through a block at a time.

NumPy's temporaries then stay small, and a large result lies in a mapped file as the tokens do.
"""

from collections.abc import Callable

import numpy as np

from fastdbe.corpus import _count
from fastdbe.corpus.spool import Spool
from fastdbe.support.arrays import aligned
from fastdbe.support.resources import in_threads

BLOCK = 1 << 16  # entries
#: The bytes of the largest array that stays in memory.
HELD = 32 << 20


def blocks(n: int, threads: int = 1) -> list[slice]:
    """Slices that cover `n` entries: at least one, and enough to keep some threads busy."""
    size = BLOCK if threads == 1 else min(n // (4 * threads) + 1, BLOCK)
    return [slice(first, min(first + size, n)) for first in range(0, max(n, 1), size)]


def by_blocks(function: Callable[[slice], np.ndarray], n: int, threads: int = 1) -> np.ndarray:
    """The rows that `function` gives for each block of `n` entries, end to end and read-only.

    >>> by_blocks(lambda block: np.arange(5)[block] ** 2, 5, threads=2)
    array([ 0,  1,  4,  9, 16])
    """
    empty, parts = function(slice(0, 0)), blocks(n, threads)
    shape = n, *empty.shape[1:]
    if empty.itemsize * np.prod(shape) <= HELD:
        result = aligned(shape, empty.dtype)
        in_threads(lambda block: np.copyto(result[block], function(block)), parts, threads)
        result.flags.writeable = False
        return result
    spool = Spool()
    for first in range(0, len(parts), 4 * threads):
        for rows in in_threads(function, parts[first : first + 4 * threads], threads):
            spool.write(np.ascontiguousarray(rows).reshape(-1).view(np.uint8))
    return spool.finish().view(empty.dtype).reshape(shape)


def set_aside(array: np.ndarray) -> np.ndarray:
    """A read-only copy, which takes no memory of its own if it is large."""
    return by_blocks(array.__getitem__, len(array))


def tally(codes: np.ndarray, size: int, weights: np.ndarray | None = None) -> np.ndarray:
    """`np.bincount` in whole numbers, without its two copies of the input.

    >>> tally(np.array([2, 0, 2]), 4, np.array([5, 1, 2]))
    array([1, 0, 7, 0])
    """
    totals = np.zeros(size, np.int64)
    for block in blocks(len(codes)):
        np.add.at(totals, codes[block], 1 if weights is None else weights[block].astype(np.int64))
    return totals


def stable_order(codes: np.ndarray) -> np.ndarray:
    """The stable `argsort` of codes from 0 up, in linear time.

    >>> stable_order(np.array([2, 0, 2, 1]))
    array([1, 3, 0, 2], dtype=int32)
    """
    return _count.stable_order(np.ascontiguousarray(codes, np.int32))
