# cython: language_level=3, boundscheck=False, wraparound=False, cdivision=True
"""A few largest values of each row, without sorting it and without the GIL."""

from cpython.ref cimport Py_INCREF
from cpython.tuple cimport PyTuple_New, PyTuple_SET_ITEM
from libc.stdint cimport int32_t

import numpy as np

cdef extern from "Python.h":
    void PyObject_GC_UnTrack(void *container)

cdef enum:
    LANES = 64


def largest(const float[:, ::1] values, int k):
    """The columns of the k largest values in each row, best first, padded with -1."""
    result = np.full((values.shape[0], k), -1, np.int32)
    cdef int32_t[:, ::1] columns = result
    cdef float[::1] best = np.empty(k, np.float32)
    cdef Py_ssize_t i, j, lane, width = values.shape[1]
    cdef const float *row
    cdef float peaks[LANES]
    cdef float floor
    with nogil:
        for i in range(values.shape[0]):
            # The k best lie in the k lanes with the highest peaks, which vector code finds fast.
            row = &values[i, 0]
            for lane in range(LANES):
                peaks[lane] = row[width - 1 - (width - 1 - lane) % LANES] if lane < width else -3e38
            for j in range(width // LANES):
                for lane in range(LANES):
                    peaks[lane] = max(peaks[lane], row[LANES * j + lane])
            best[:] = -3e38
            for lane in range(LANES):
                insert(&best[0], &columns[i, 0], k, peaks[lane], -1)
            floor = best[k - 1]
            best[:] = -3e38
            for lane in range(LANES):
                j = lane
                while j < width and peaks[lane] >= floor:
                    if row[j] >= floor:
                        insert(&best[0], &columns[i, 0], k, row[j], <int32_t> j)
                    j += LANES
    return result


cdef inline void insert(
    float *best, int32_t *columns, int k, float value, int32_t column
) noexcept nogil:
    cdef int place = k
    while place > 0 and value > best[place - 1]:
        place -= 1
        if place + 1 < k:
            best[place + 1], columns[place + 1] = best[place], columns[place]
        best[place], columns[place] = value, column


def tuples(columns, list names):
    """Each row of padded `columns` as a tuple of their `names`, which are strings."""
    cdef const Py_ssize_t[:, ::1] rows = np.ascontiguousarray(columns, np.intp)
    cdef Py_ssize_t i, j, n
    result = []
    for i in range(rows.shape[0]):
        n = 0
        while n < rows.shape[1] and 0 <= rows[i, n] < len(names):
            n += 1
        row = PyTuple_New(n)
        for j in range(n):
            name = names[rows[i, j]]
            Py_INCREF(name)
            PyTuple_SET_ITEM(row, j, name)
        PyObject_GC_UnTrack(<void *> row)  # as the collector would on its first visit
        result.append(row)
    return result
