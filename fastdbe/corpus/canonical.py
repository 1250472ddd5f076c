"""Hashes and orders of documents that owe nothing to the order of a source's rows."""

from collections.abc import Sequence

import numpy as np
import pandas as pd

from fastdbe.corpus import _count
from fastdbe.corpus.cells import Codes, pick
from fastdbe.support.arrays import renumber


def mix(*parts: np.ndarray) -> np.ndarray:
    """One hash for each place in some arrays of integers."""
    mixed = np.zeros(len(parts[0]), np.uint64)
    for part in parts:
        mixed = pd.util.hash_array(mixed + part.astype(np.uint64) + np.uint64(1))
    return mixed


def hash_texts(
    words: Sequence[str], tokens: np.ndarray, starts: np.ndarray, ends: np.ndarray
) -> np.ndarray:
    """A hash of each document's words as they are spelt, however the vocabulary numbers them."""
    keys = pd.util.hash_array(np.array(["", *words], object), categorize=False)
    return mix(_count.hash_documents(tokens, starts, ends, keys))


def in_sorted_order(column: Codes) -> Codes:
    """A column with only the values in use, sorted.

    >>> in_sorted_order((np.array([2, -1, 0]), ["z", "unused", "a"]))
    (array([ 0, -1,  1], dtype=int32), ['a', 'z'])
    """
    codes, values = pick(column, slice(None))
    names = sorted(values)
    return renumber(codes, values, names), names


def hash_members(groups: np.ndarray, hashes: np.ndarray) -> np.ndarray:
    """For each document, the sum of the `hashes` in its group. One in the group -1 stands alone."""
    sums = np.zeros(groups.max(initial=0) + 2, np.uint64)
    np.add.at(sums, groups, hashes)
    return np.where(groups < 0, hashes, sums[groups])
