# cython: language_level=3, boundscheck=False, wraparound=False, cdivision=True
# cython: initializedcheck=False
"""The loops of this package, a file for each concept.

All release the GIL; the Python callers own and check the arrays. A segment is the (start, end) of
one word's uses, which lie in runs of one bucket and, within those, of one witness.
"""

cimport cython
from libc.math cimport fabsf, sqrtf
from libc.stdint cimport int32_t, int64_t, uint8_t, uint16_t, uint32_t, uint64_t
from libc.string cimport memset

import numpy as np

from fastdbe.support.arrays import aligned

cdef extern from "contexts.h" nogil:
    void prefetch "__builtin_prefetch"(const void *address) noexcept
    int count_bits "__builtin_popcount"(uint32_t bits) noexcept
    void add "row_add"(float *total, float scale, const float *row) noexcept
    void add_narrow "row_add_narrow"(float *total, float scale, const uint32_t *row) noexcept
    void assign "row_set"(float *out, float scale, const float *row) noexcept
    void difference "row_difference"(float *out, float scale, const float *row, const float *other) noexcept
    void add_rows(float *total, const float *weights, const float *rows, int64_t n) noexcept
    void sum_rows(float *out, const float *weights, const float *rows, int64_t n) noexcept
    float dot "row_dot"(const float *one, const float *other) noexcept
    void eight_dots(const float *one, const float *rows, float *out) noexcept

    enum:
        ROW  # coordinates of a context

cdef extern from *:
    const float ONE "1.0f"  # Cython writes a plain 1 as a double, which would widen the arithmetic

cdef enum:
    REACH = 5  # words on each side of a use
    AHEAD = 12  # items between a prefetch and its read
    SPANS = 12  # at most, for the test
    BUCKETS = 48  # at most ROW, and a multiple of 8
    WITNESSES = 6  # with fewer, even full agreement has a chance above 0.05

WIDTH, WINDOW, MAX_SPANS, MAX_BUCKETS, MIN_WITNESSES = ROW, REACH, SPANS, BUCKETS, WITNESSES


cdef inline void prefetch_text(const int32_t *tokens, int64_t start, int64_t end) noexcept nogil:
    cdef int line
    for line in range(4):
        prefetch(tokens + min(start + 16 * line, end))


include "_copies.pxi"
include "_shares.pxi"
include "_sample.pxi"
include "_space.pxi"
include "_contrasts.pxi"
include "_table.pxi"
include "_drift.pxi"
include "_agreement.pxi"
include "_scores.pxi"
include "_rates.pxi"
include "_collocates.pxi"
