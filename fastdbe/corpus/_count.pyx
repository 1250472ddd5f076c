# cython: language_level=3, boundscheck=False, wraparound=False
"""Passes over token arrays, without the GIL. The callers have checked every index."""

from libc.stdint cimport int32_t, int64_t, uint32_t, uint64_t

import numpy as np


def count(
    const int32_t[::1] tokens,
    const int64_t[::1] starts,
    const int64_t[::1] ends,
    const int32_t[::1] groups,
    int64_t[:, ::1] counts,
    int32_t first=0,
):
    """Add each document's words to the row of its group, if the rows from group `first` on have it."""
    cdef int64_t i, j
    cdef int64_t* row
    with nogil:
        for i in range(starts.shape[0]):
            if first <= groups[i] < first + counts.shape[0]:
                row = &counts[groups[i] - first, 0]
                for j in range(starts[i], ends[i]):
                    if tokens[j] >= 0:
                        row[tokens[j]] += 1


def compress(const int64_t[:, ::1] table):
    """Return how many cells of each row are not 0, and the columns and values of those."""
    cdef int64_t i, j, n = 0, size = np.count_nonzero(table)
    result = np.zeros(table.shape[0], np.int64), np.empty(size + 1, np.int32), np.empty(size + 1, np.int64)
    cdef int64_t[::1] sizes = result[0], values = result[2]
    cdef int32_t[::1] columns = result[1]
    with nogil:
        for i in range(table.shape[0]):
            size = n
            for j in range(table.shape[1]):
                columns[n], values[n] = <int32_t>j, table[i, j]
                n += table[i, j] != 0
            sizes[i] = n - size
    return result[0], result[1][:n], result[2][:n]


def add_cells(int64_t[::1] totals, const int32_t[::1] columns, const int64_t[::1] values):
    """Add each value to the total of its column."""
    cdef int64_t i
    with nogil:
        for i in range(columns.shape[0]):
            totals[columns[i]] += values[i]


def digest(const int32_t[::1] tokens, const int64_t[::1] starts, const int64_t[::1] ends):
    """Return one hash of all the documents' tokens."""
    cdef int64_t i, j
    cdef uint64_t value = 0, mix = 0x9E3779B97F4A7C15
    with nogil:
        for i in range(starts.shape[0]):
            for j in range(starts[i], ends[i]):
                value = (value + <uint32_t>tokens[j]) * mix
            value = (value ^ (value >> 32)) + <uint64_t>(ends[i] - starts[i])
    return value


def gather(const int32_t[::1] tokens, const int64_t[::1] starts, const int64_t[::1] ends):
    """Return the tokens of the documents, end to end."""
    result = np.empty(np.subtract(ends, starts).sum(), np.int32)
    cdef int32_t[::1] out = result
    cdef int64_t i, j, size = 0
    with nogil:
        for i in range(starts.shape[0]):
            for j in range(starts[i], ends[i]):
                out[size] = tokens[j]
                size += 1
    return result


def translate(const int32_t[::1] tokens, const int32_t[::1] table):
    """Return `table[tokens]`, where -1 stays -1."""
    result = np.empty(tokens.shape[0], np.int32)
    cdef int32_t[::1] out = result
    cdef int64_t i
    with nogil:
        for i in range(tokens.shape[0]):
            out[i] = table[tokens[i]] if tokens[i] >= 0 else -1
    return result


def code(const int32_t[::1] tokens, const int32_t[::1] table, int32_t size):
    """Return `table[tokens]` with -1 for all but the first `size` ids, and the ids so replaced."""
    coded, others = np.empty(tokens.shape[0], np.int32), np.empty(tokens.shape[0], np.int32)
    cdef int32_t[::1] out = coded, rare = others
    cdef int64_t i, count = 0
    cdef int32_t word
    with nogil:
        for i in range(tokens.shape[0]):
            word = rare[count] = table[tokens[i]] if tokens[i] >= 0 else -1
            out[i] = word if word < size else -1
            count += out[i] < 0
    return coded, others[:count]


def pairs(const int32_t[::1] tokens, const int64_t[::1] starts, const int64_t[::1] ends):
    """Return `first << 32 | second` for all adjacent tokens, none of which may be negative."""
    result = np.empty(np.maximum(np.subtract(ends, starts) - 1, 0).sum(), np.int64)
    cdef int64_t[::1] out = result
    cdef int64_t i, j, size = 0
    with nogil:
        for i in range(starts.shape[0]):
            for j in range(starts[i] + 1, ends[i]):
                out[size] = <int64_t>tokens[j - 1] << 32 | tokens[j]
                size += 1
    return result


cdef inline int64_t slot_of(const int64_t* table, int64_t rows, int64_t key) noexcept nogil:
    """The row of a hash table that holds the key, or the free one where it belongs."""
    cdef uint64_t mix = 0x9E3779B97F4A7C15
    cdef int64_t row = (<uint64_t>key * mix >> 32) & (rows - 1)
    while table[2 * row] != key and table[2 * row] >= 0:
        row = (row + 1) & (rows - 1)
    return row


def edge_table(dict edges):
    """Return a hash table with rows of a key and its value. Free rows hold -1."""
    result = np.full((8 << len(edges).bit_length(), 2), -1, np.int64)
    cdef int64_t[:, ::1] table = result
    cdef int64_t key, value, row
    for key, value in edges.items():
        row = slot_of(&table[0, 0], table.shape[0], key)
        table[row, 0], table[row, 1] = key, value
    return result


def join(
    const int32_t[::1] tokens,
    const int64_t[::1] starts,
    const int64_t[::1] ends,
    const int64_t[:, ::1] edges,
    const int32_t[::1] results,
):
    """Replace each longest path through a trie by its result. Return the tokens and the sizes."""
    joined = np.empty(np.subtract(ends, starts).sum(), np.int32)
    lengths = np.empty(starts.shape[0], np.int64)
    cdef int32_t[::1] out = joined
    cdef int64_t[::1] sizes = lengths
    cdef int64_t i, j, ahead, node, size = 0
    with nogil:
        for i in range(starts.shape[0]):
            j, sizes[i] = starts[i], 0
            while j < ends[i]:
                node = out[size] = tokens[j]
                j = ahead = j + 1
                while node >= 0 and ahead < ends[i] and tokens[ahead] >= 0:
                    node = edges[slot_of(&edges[0, 0], edges.shape[0], node << 32 | tokens[ahead]), 1]
                    ahead += 1
                    if node >= 0 and results[node] >= 0:
                        out[size], j = results[node], ahead
                size += 1
                sizes[i] += 1
    return joined[:size], lengths


def hash_documents(
    const int32_t[::1] tokens,
    const int64_t[::1] starts,
    const int64_t[::1] ends,
    const uint64_t[::1] keys,
):
    """Return a hash of each document, in which the word w stands as keys[w + 1]."""
    result = np.empty(starts.shape[0], np.uint64)
    cdef uint64_t[::1] hashes = result
    cdef int64_t i, j
    cdef uint64_t value, mix = 0x9E3779B97F4A7C15
    with nogil:
        for i in range(starts.shape[0]):
            value = 0
            for j in range(starts[i], ends[i]):
                value = (value ^ (value >> 32) ^ keys[tokens[j] + 1]) * mix
            hashes[i] = value
    return result


def mix_in(uint64_t[::1] hashes, const uint64_t[::1] values):
    """Add each value to its hash, and scramble that with the finaliser of SplitMix64."""
    cdef int64_t i
    cdef uint64_t x
    with nogil:
        for i in range(hashes.shape[0]):
            x = hashes[i] + values[i] + 1
            x = (x ^ (x >> 30)) * 0xBF58476D1CE4E5B9ULL
            x = (x ^ (x >> 27)) * 0x94D049BB133111EBULL
            hashes[i] = x ^ (x >> 31)


def stable_order(const int32_t[::1] values):
    """Return the stable `argsort` of small numbers from 0 up, as int32 and in linear time."""
    result = np.empty(values.shape[0], np.int32)
    cdef int32_t[::1] order = result, first = np.zeros(np.max(values, initial=0) + 2, np.int32)
    cdef int64_t i
    with nogil:
        for i in range(values.shape[0]):
            first[values[i] + 1] += 1
        for i in range(1, first.shape[0]):
            first[i] += first[i - 1]
        for i in range(values.shape[0]):
            order[first[values[i]]] = <int32_t>i
            first[values[i]] += 1
    return result


def known(const int32_t[::1] tokens, const int64_t[::1] starts, const int64_t[::1] ends):
    """Return each document's number of tokens in the vocabulary."""
    result = np.empty(starts.shape[0], np.int64)
    cdef int64_t[::1] sizes = result
    cdef int64_t i, j, size
    with nogil:
        for i in range(starts.shape[0]):
            size = 0
            for j in range(starts[i], ends[i]):
                size += tokens[j] >= 0
            sizes[i] = size
    return result
