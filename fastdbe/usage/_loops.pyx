# cython: language_level=3, boundscheck=False, wraparound=False, cdivision=True
# cython: initializedcheck=False
"""The loops over contexts. All release the GIL; the Python callers own and check the arrays.

A segment is the (start, end) of one word's uses, which lie in runs of one cluster.
"""

include "_shared.pxi"
include "_contrasts.pxi"
include "_drift.pxi"

WIDTH, MAX_SPANS = ROW, MOST_SPANS


cdef wide add_to_groups(
    const float[:, ::1] contexts,
    const float[::1] weights,
    const int64_t[::1] groups,
    float[:, ::1] sums,
    float[::1] masses,
) noexcept nogil:
    cdef Py_ssize_t i
    for i in range(contexts.shape[0]):
        add(&sums[groups[i], 0], weights[i], &contexts[i, 0])
        masses[groups[i]] += weights[i]


def sum_groups(
    const float[:, ::1] contexts, const float[::1] weights, const int64_t[::1] groups, int n_groups
):
    """The weighted sum of each group's contexts, and the sum of its weights."""
    cdef float[:, ::1] sums = aligned((n_groups, ROW), np.float32, np.zeros)
    cdef float[::1] masses = np.zeros(n_groups, np.float32)
    with nogil:
        add_to_groups(contexts, weights, groups, sums, masses)
    return np.asarray(sums), np.asarray(masses)


cdef wide subtract(
    float[:, ::1] contexts, const float[:, ::1] table, const int64_t[::1] rows, float scale
) noexcept nogil:
    cdef Py_ssize_t i
    for i in range(contexts.shape[0]):
        difference(&contexts[i, 0], scale, &contexts[i, 0], &table[rows[i], 0])


def subtract_rows(
    float[:, ::1] contexts, const float[:, ::1] table, const int64_t[::1] rows, float scale=1
):
    """contexts = scale × (contexts - table[rows]), in place."""
    with nogil:
        subtract(contexts, table, rows, scale)


cdef wide sum_run(
    Py_ssize_t n,
    const float *contexts,
    const float *weights,
    const int32_t *cells,
    float *sums,
    float *masses,
    double *square,
) noexcept nogil:
    cdef Py_ssize_t i, d
    cdef float squares[ROW]
    memset(squares, 0, sizeof(squares))
    for i in range(n):
        add(sums + cells[i] * ROW, weights[i], contexts + i * ROW)
        masses[cells[i]] += weights[i]
        for d in range(ROW):
            squares[d] += weights[i] * contexts[i * ROW + d] * contexts[i * ROW + d]
    for d in range(ROW):
        square[0] += squares[d]


def sum_segments(
    const float[:, ::1] contexts,
    const float[::1] weights,
    const int64_t[:, ::1] segments,
    const int32_t[::1] cells,
    int n_cells,
):
    """Like `sum_groups` for the cells of each segment; then each segment's sum of squares."""
    cdef Py_ssize_t v, at, n = segments.shape[0]
    cdef float[:, :, ::1] sums = aligned((n, n_cells, ROW), np.float32, np.zeros)
    cdef float[:, ::1] masses = np.zeros((n, n_cells), np.float32)
    cdef double[::1] squares = np.zeros(n)
    with nogil:
        for v in range(n):
            at = segments[v, 0]
            sum_run(
                segments[v, 1] - at, &contexts[at, 0], &weights[at], &cells[at], &sums[v, 0, 0],
                &masses[v, 0], &squares[v],
            )
    return np.asarray(sums), np.asarray(masses), np.asarray(squares)


cdef wide square_tails(const float[:, ::1] rows, float[::1] squares) noexcept nogil:
    cdef Py_ssize_t t
    cdef float total[ROW]
    memset(total, 0, sizeof(total))
    for t in range(rows.shape[0] - 1, -1, -1):
        add(total, 1, &rows[t, 0])
        squares[t] = dot(total, total)


def tail_squares(const float[:, :, ::1] sums):
    """The squared length of the sum of sums[i, t:], for each i and t."""
    if sums.shape[2] != ROW:
        raise ValueError(f"contexts need {ROW} coordinates")
    cdef float[:, ::1] squares = np.empty((sums.shape[0], sums.shape[1]), np.float32)
    cdef Py_ssize_t i
    with nogil:
        for i in range(sums.shape[0]):
            square_tails(sums[i], squares[i])
    return np.asarray(squares)
