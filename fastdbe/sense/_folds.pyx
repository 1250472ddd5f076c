# cython: language_level=3, boundscheck=False, wraparound=False, cdivision=True
# cython: initializedcheck=False
"""Clusters' means by fold, and the k-means that sets each use against the other folds'.

Fold f has the rows edges[f]:edges[f + 1], of ROW coordinates. The label -1 is in no cluster.
"""

from libc.math cimport sqrtf
from libc.stdint cimport int64_t
from libc.string cimport memset

import numpy as np

cdef extern from "contexts.h" nogil:
    void add "row_add"(float *total, float scale, const float *row) noexcept
    void assign "row_set"(float *out, float scale, const float *row) noexcept
    float dot "row_dot"(const float *one, const float *other) noexcept

    enum:
        ROW


cdef void add_up(
    const float[:, ::1] rows, const float[::1] weights, const int64_t[::1] labels,
    const int64_t[::1] edges, float[:, :, ::1] sums,
) noexcept nogil:
    cdef Py_ssize_t fold, i
    memset(&sums[0, 0, 0], 0, sums.shape[0] * sums.shape[1] * ROW * sizeof(float))
    for fold in range(sums.shape[0]):
        for i in range(edges[fold], edges[fold + 1]):
            if labels[i] >= 0:
                add(&sums[fold, labels[i], 0], weights[i], &rows[i, 0])


cdef void compare(
    const float[:, ::1] rows, const int64_t[::1] edges, Py_ssize_t k, float[:, :, ::1] sums,
    float[:, ::1] found,
) noexcept nogil:
    """The cosines with the first `k` clusters, whose `sums` become the other folds' means."""
    cdef Py_ssize_t fold, cluster, i
    cdef float[ROW] total
    cdef float *mean
    for cluster in range(k):
        memset(total, 0, sizeof(total))
        for fold in range(sums.shape[0]):
            add(total, 1, &sums[fold, cluster, 0])
        for fold in range(sums.shape[0]):
            # A trace of its own fold keeps a cluster that has no other from vanishing.
            mean = &sums[fold, cluster, 0]
            assign(mean, -0.999, mean)
            add(mean, 1, total)
            assign(mean, 1 / max(sqrtf(dot(mean, mean)), <float> 1e-30), mean)
    for fold in range(sums.shape[0]):
        for i in range(edges[fold], edges[fold + 1]):
            for cluster in range(k):
                found[i, cluster] = dot(&rows[i, 0], &sums[fold, cluster, 0])


def fold_sums(
    const float[:, ::1] rows, const float[::1] weights, const int64_t[::1] labels, const int64_t[::1] edges
):
    """The weighted sums: folds × clusters × coordinates."""
    if rows.shape[1] != ROW:
        raise ValueError(f"a view has {ROW} coordinates, not {rows.shape[1]}")
    sums = np.empty((edges.shape[0] - 1, np.asarray(labels).max() + 1, ROW), np.float32)
    add_up(rows, weights, labels, edges, sums)
    return sums


def cosines(rows, weights, labels, edges):
    """Of each use with each cluster's mean in the other folds: uses × clusters."""
    sums = fold_sums(rows, weights, labels, edges)
    found = np.empty((len(rows), sums.shape[1]), np.float32)
    compare(rows, edges, sums.shape[1], sums, found)
    return found


def k_means(
    const float[:, ::1] rows, const float[::1] weights, start, const int64_t[::1] edges, int rounds,
    Py_ssize_t fewest,
):
    """Spherical k-means from the labels `start`, for up to so many `rounds`.

    A cluster that empties is dropped, but no round is taken that leaves under the `fewest`.
    """
    cdef float[:, :, ::1] sums = fold_sums(rows, weights, start, edges)
    cdef Py_ssize_t i, cluster, best, left, k = sums.shape[1], n = rows.shape[0]
    cdef int64_t[::1] labels = start.copy(), moved = np.empty(n, np.int64), numbers = np.empty(k, np.int64)
    cdef float[:, ::1] found = np.empty((n, k), np.float32)
    cdef bint changed
    cdef int _
    with nogil:
        for _ in range(rounds):
            compare(rows, edges, k, sums, found)
            numbers[:] = 0
            for i in range(n):
                best = 0
                for cluster in range(1, k):
                    best = cluster if found[i, cluster] > found[i, best] else best
                moved[i], numbers[best] = best, 1
            left, changed = 0, False
            for cluster in range(k):
                numbers[cluster], left = left, left + numbers[cluster]
            if left < fewest:
                break
            for i in range(n):
                changed |= labels[i] != numbers[moved[i]]
                labels[i] = numbers[moved[i]]
            if not changed:
                break
            k = left
            add_up(rows, weights, labels, edges, sums)
    return np.asarray(labels)
