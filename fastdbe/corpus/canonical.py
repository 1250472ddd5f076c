"""Hashes and orders of documents that owe nothing to the order of a source's rows."""

from collections.abc import Sequence

import numpy as np
import pandas as pd

from fastdbe.corpus import _count
from fastdbe.corpus.blockwise import blocks, by_blocks
from fastdbe.corpus.cells import Codes, pick
from fastdbe.support.arrays import renumber


def mix(*parts: np.ndarray) -> np.ndarray:
    """One hash for each place in some arrays of integers."""
    mixed = np.zeros(len(parts[0]), np.uint64)
    for block in blocks(len(mixed)):
        for part in parts:
            _count.mix_in(mixed[block], part[block].astype(np.uint64))
    return mixed


def hash_texts(
    words: Sequence[str], tokens: np.ndarray, starts: np.ndarray, ends: np.ndarray, threads: int
) -> np.ndarray:
    """A hash of each document's words as they are spelt, however the vocabulary numbers them."""
    keys = pd.util.hash_array(np.array(["", *words], object), categorize=False)

    def hashes(block: slice) -> np.ndarray:
        return mix(_count.hash_documents(tokens, starts[block], ends[block], keys))

    return by_blocks(hashes, len(starts), threads)


def in_sorted_order(column: Codes) -> Codes:
    """A column with only the values in use, sorted.

    >>> in_sorted_order((np.array([2, -1, 0]), ["z", "unused", "a"]))
    (array([ 0, -1,  1], dtype=int32), ['a', 'z'])
    """
    codes, values = pick(column, slice(None))
    names = sorted(values)
    return renumber(codes, values, names), names
