# cython: language_level=3, boundscheck=False, wraparound=False
"""Splits the rows of a delimited table that need no repair, and stops before any other."""

from libc.stdint cimport int64_t, uint8_t
from libc.string cimport memchr, memcmp, memcpy

import numpy as np


cdef inline const uint8_t* find(const uint8_t* p, const uint8_t* end, uint8_t byte) noexcept nogil:
    cdef const uint8_t* found = <const uint8_t*>memchr(p, byte, end - p)
    if found == NULL:
        return end
    return found


cdef const uint8_t* row_end(
    const uint8_t* data, const uint8_t* p, const uint8_t* end, uint8_t delimiter, int64_t width,
    int64_t* spans,
) noexcept nogil:
    """Write where each cell begins and ends, with its quotes. Return the next row, or NULL."""
    cdef int64_t column
    for column in range(width):
        while p < end and p[0] == c' ':
            p += 1
        spans[2 * column] = p - data
        if p < end and p[0] == c'"':
            while p < end and p[0] == c'"':  # a doubled quote closes and opens again
                p = find(p + 1, end, c'"')
                p += p < end
        else:
            while p < end and p[0] != delimiter and p[0] != c'\n' and p[0] != c'\r':
                p += 1
        spans[2 * column + 1] = p - data
        if column == width - 1:
            p += p < end and p[0] == c'\r'
        if p == end or p[0] != (c'\n' if column == width - 1 else delimiter):
            return NULL
        p += 1
    return p


cdef int64_t count_lines(
    const uint8_t* p, const uint8_t* end, uint8_t delimiter, int64_t width
) noexcept nogil:
    """The lines of a row; or zero if there are several, each of which could be a row."""
    cdef int64_t lines = 0, delimiters
    cdef const uint8_t* feed = p - 1
    cdef const uint8_t* stop
    cdef bint alike = True, dated, filled
    while p < end:
        if feed < p:
            feed = find(p, end, c'\n')
        stop = find(p, feed, c'\r')  # a lone CR ends a line too
        stop += stop + 1 == feed
        alike &= lines > 0 or stop + 1 < end
        delimiters, dated, filled = 0, delimiter == c'\t', False
        while alike and p < stop:
            delimiters += p[0] == delimiter
            dated |= c'0' <= p[0] <= c'9'
            filled |= 32 < p[0] < 128
            p += 1
        alike &= not filled or (dated and delimiters >= width - 1)
        p, lines = stop + 1, lines + 1
    return 0 if alike else lines


cdef bint has_data(
    const uint8_t* data, const int64_t* spans, int64_t width, const uint8_t* name, int64_t size
) noexcept nogil:
    """Whether a row is surely neither blank nor the header, whose last cell is `name`."""
    cdef const uint8_t* last = data + spans[2 * width - 2]
    cdef int64_t column, length = spans[2 * width - 1] - spans[2 * width - 2]
    cdef bint quoted = length > 0 and last[0] == c'"'
    if length - 2 * quoted == size and memcmp(last + quoted, name, size) == 0:
        return False
    for column in range(width):
        last, length = data + spans[2 * column], spans[2 * column + 1] - spans[2 * column]
        if length and c'"' < last[last[0] == c'"'] < 128:
            return True
    return False


cdef int64_t copy_cell(const uint8_t* p, const uint8_t* end, uint8_t* out) noexcept nogil:
    """Copy a cell without its quotes, and return its size."""
    cdef const uint8_t* stop
    cdef int64_t size = 0
    if p == end or p[0] != c'"':
        memcpy(out, p, end - p)
        return end - p
    while p < end:
        stop = find(p + 1, end, c'"') + 1
        memcpy(out + size, p + 1, stop - p - 1)
        size, p = size + (stop - p - 1), stop
    return size - 1


def last_row_end(bytes block, uint8_t quotes):
    """Where the last line ends that leaves no quote open; or else the last line; or zero.

    `quotes` is 1 if one is open before the block.
    """
    cdef const uint8_t* data = block
    cdef int64_t i, last = 0, size = len(block)
    with nogil:
        for i in range(size):
            quotes += data[i] == c'"'
        while size and (data[size - 1] != c'\n' or quotes & 1):
            last = last or size * (data[size - 1] == c'\n')
            quotes -= data[size - 1] == c'"'
            size -= 1
    return size or last


def next_row(bytes block, int64_t start, uint8_t delimiter, int64_t width):
    """Where the row after one at which `split` has stopped is likely to begin."""
    cdef const uint8_t* data = block
    cdef const uint8_t* end = data + len(block)
    cdef int64_t[::1] spans = np.empty(2 * width, np.int64)
    cdef const uint8_t* following = row_end(data, data + start, end, delimiter, width, &spans[0])
    return (following or find(data + start, end, c'\n') + 1) - data


def split(
    bytes block, int64_t start, uint8_t delimiter, int64_t width, bytes last_name, int64_t most
):
    """Return each column's offsets and bytes and, for each row and the end of the last, its place
    in the block and the lines before it."""
    cdef const uint8_t* data = block
    cdef const uint8_t* name = last_name
    cdef const uint8_t* end = data + len(block)
    cdef const uint8_t* p = data + start
    cdef const uint8_t* following
    cdef int64_t i, column, own, rows = 0, size = len(last_name)
    places = np.empty((min(most, (end - p) // width + 1), width, 2), np.int64)
    all_marks = np.empty((2, len(places) + 1), np.int64)
    cdef int64_t[:, :, ::1] spans = places
    cdef int64_t[:, ::1] marks = all_marks
    marks[0, 0], marks[1, 0] = start, 0
    with nogil:
        while rows < spans.shape[0]:
            following = row_end(data, p, end, delimiter, width, &spans[rows, 0, 0])
            if following == NULL or not has_data(data, &spans[rows, 0, 0], width, name, size):
                break
            own = count_lines(p, following, delimiter, width)
            if not own:
                break
            p, rows = following, rows + 1
            marks[0, rows], marks[1, rows] = p - data, marks[1, rows - 1] + own

    cdef int64_t[::1] offsets
    cdef uint8_t[::1] letters
    columns = []
    for column in range(width if rows else 0):
        offsets = all_offsets = np.zeros(rows + 1, np.int64)
        letters = all_letters = np.empty(np.diff(places[:rows, column]).sum() + 1, np.uint8)
        with nogil:
            for i in range(rows):
                offsets[i + 1] = offsets[i] + copy_cell(
                    data + spans[i, column, 0], data + spans[i, column, 1], &letters[offsets[i]]
                )
        columns.append((all_offsets, all_letters[: offsets[rows]]))
    return columns, all_marks[:, : rows + 1].copy()
