# What the loops of this package have in common.

from libc.stdint cimport int32_t, int64_t, uint8_t, uint32_t, uint64_t
from libc.string cimport memcpy, memset

import numpy as np

from fastdbe.support.arrays import aligned

cdef extern from "contexts.h" nogil:
    ctypedef void wide "WIDE void"  # a function that returns it is also compiled for AVX2
    void prefetch "__builtin_prefetch"(const void *address) noexcept
    void add "row_add"(float *total, float scale, const float *row) noexcept
    void add_narrow "row_add_narrow"(float *total, float scale, const uint32_t *row) noexcept
    void assign "row_set"(float *out, float scale, const float *row) noexcept
    void difference "row_difference"(float *out, float scale, const float *row, const float *other) noexcept
    void add_rows(
        float *total, const float *weights, const float *rows, const int32_t *picks, int64_t n
    ) noexcept
    float dot "row_dot"(const float *one, const float *other) noexcept
    void eight_dots(const float *one, const float *rows, float *out) noexcept

    enum:
        ROW  # coordinates of a context
        MOST_SPANS
