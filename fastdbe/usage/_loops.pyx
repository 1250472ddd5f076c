# cython: language_level=3, boundscheck=False, wraparound=False, cdivision=True
# cython: initializedcheck=False
"""The loops over contexts. All release the GIL; the Python callers own and check the arrays.

A segment is the (start, end) of one word's uses, which lie in runs of one cluster.
"""

include "_shared.pxi"

cdef extern from "contrasts.h" nogil:
    ctypedef struct Clusters "eight_clusters":
        float exposure[MOST_SPANS][8]
        float uses[MOST_SPANS][8]
        float offsets[MOST_SPANS][8]
        float mass[8]

    void clear_clusters(Clusters *group, int spans) noexcept
    void fit_rates(const Clusters *, int64_t count, int spans, const float *observed, float *rates) noexcept
    void find_offsets(Clusters *group, int spans, const float *rates) noexcept

WIDTH, MAX_SPANS = ROW, MOST_SPANS


cdef wide contrast_in_panel(
    Py_ssize_t n,
    const float *weights,
    const int32_t *clusters,
    const int32_t *spans,
    const float[:, ::1] exposure,
    Clusters *groups,
    float *contrasts,
) noexcept nogil:
    cdef Py_ssize_t i, run = -1
    cdef int s, n_spans = <int> exposure.shape[1]
    cdef float observed[MOST_SPANS]
    cdef float rates[MOST_SPANS]
    cdef Clusters *group
    memset(observed, 0, sizeof(observed))
    for i in range(n):
        run += i == 0 or clusters[i] != clusters[i - 1]
        if i % 8 == 0:
            clear_clusters(groups + i // 8, n_spans)
        group = groups + (run >> 3)
        for s in range(n_spans):
            group.exposure[s][run & 7] = exposure[clusters[i], s]
        group.uses[spans[i]][run & 7] += 1
        group.mass[run & 7] += weights[i]
        observed[spans[i]] += weights[i]
    fit_rates(groups, run // 8 + 1, n_spans, observed, rates)
    for i in range(run // 8 + 1):
        find_offsets(groups + i, n_spans, rates)
    run = -1
    for i in range(n):
        run += i == 0 or clusters[i] != clusters[i - 1]
        for s in range(n_spans - 1):
            contrasts[i * (n_spans - 1) + s] = <float> (spans[i] > s) + groups[run >> 3].offsets[s][run & 7]


cdef wide contrast_with_all(
    Py_ssize_t n, const float *weights, const int32_t *spans, int n_spans, float *contrasts
) noexcept nogil:
    cdef Py_ssize_t i
    cdef int s
    cdef float tails[MOST_SPANS]
    memset(tails, 0, sizeof(tails))
    for i in range(n):
        tails[spans[i]] += weights[i]
    for s in range(n_spans - 1, 0, -1):
        tails[s - 1] += tails[s]
    for s in range(1, n_spans):
        tails[s] /= tails[0]
    for i in range(n):
        for s in range(n_spans - 1):
            contrasts[i * (n_spans - 1) + s] = <float> (spans[i] > s) - tails[s + 1]


def contrast_steps(
    const float[::1] weights,
    const int32_t[::1] clusters,
    const int32_t[::1] spans,
    const int64_t[:, ::1] segments,
    const float[:, ::1] exposure,
):
    """Each use's side of each cut between spans, less what is expected of it: uses × cuts.

    A use is set against its cluster's other uses. The cluster is set against its `exposure` or,
    if that has no rows, against the other clusters.
    """
    cdef int n_spans = <int> exposure.shape[1]
    if n_spans > MOST_SPANS:
        raise ValueError(f"spans may be {MOST_SPANS} at most")
    cdef float[:, ::1] contrasts = np.zeros((weights.shape[0], n_spans - 1), np.float32)
    cdef Py_ssize_t v, at, n, longest = np.diff(segments).max(initial=0)
    cdef uint8_t[::1] memory = aligned(((longest // 8 + 1) * sizeof(Clusters),), np.uint8)
    with nogil:
        for v in range(segments.shape[0]):
            at, n = segments[v, 0], segments[v, 1] - segments[v, 0]
            if exposure.shape[0] == 0:
                contrast_with_all(n, &weights[at], &spans[at], n_spans, &contrasts[at, 0])
            else:
                contrast_in_panel(
                    n, &weights[at], &clusters[at], &spans[at], exposure, <Clusters *> &memory[0],
                    &contrasts[at, 0],
                )
    return np.asarray(contrasts)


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


cdef struct Drift:  # see `drift.Drift`
    int n_spans
    const float *offsets
    const float *slopes
    const float *course
    float scale
    float noise


cdef wide remove_part(
    const Drift *drift,
    Py_ssize_t n,
    float *contexts,
    const float *weights,
    const int32_t *spans,
    const float *contrasts,
    float *pulls,
) noexcept nogil:
    cdef Py_ssize_t i
    cdef int s, cuts = drift.n_spans - 1
    cdef float shares[MOST_SPANS]
    cdef float leans[MOST_SPANS]
    cdef float path[MOST_SPANS][ROW]
    cdef float[ROW] mean, own, level, observed, usual
    cdef float contrast, mass = 0, lean = 0, squares = 0, part = 1
    for s in range(drift.n_spans):
        shares[s] = leans[s] = 0
    for i in range(ROW):
        mean[i] = level[i] = observed[i] = usual[i] = 0

    # The test's own contrasts, combined along the drift's main course, measure the part.
    for i in range(n):
        contrast = 0
        for s in range(cuts):
            contrast += contrasts[i * cuts + s] * drift.course[s]
        pulls[i] = weights[i] * contrast
        shares[spans[i]] += weights[i]
        leans[spans[i]] += pulls[i]
        squares += pulls[i] * contrast
    for s in range(drift.n_spans):
        mass, lean = mass + shares[s], lean + leans[s]
    add_rows(mean, weights, contexts, NULL, n)
    add_rows(observed, pulls, contexts, NULL, n)
    assign(mean, 1 / mass, mean)
    add(observed, -lean, mean)

    assign(own, 1, mean)
    for s in range(drift.n_spans):
        shares[s] /= mass
        add(own, -shares[s], drift.offsets + s * ROW)
    for s in range(drift.n_spans):
        assign(path[s], 1, drift.offsets + s * ROW)
        if shares[s] > 0:
            add_rows(path[s], own, drift.slopes + s * ROW * ROW, NULL, ROW)
        add(level, shares[s], path[s])
    for s in range(drift.n_spans):
        add(path[s], -1, level)
        add(usual, leans[s], path[s])
    add(observed, -1, usual)
    squares = dot(usual, usual) + drift.noise * squares
    if squares > 0:
        part += min(max(dot(observed, usual) / squares, -1), 1)
    for s in range(drift.n_spans):
        assign(path[s], part, path[s])
        add(path[s], 1, level)
    for i in range(n):
        difference(contexts + i * ROW, drift.scale, contexts + i * ROW, path[spans[i]])


def remove_drift(
    float[:, ::1] contexts,
    const float[::1] weights,
    const int32_t[::1] spans,
    const float[:, ::1] contrasts,
    const int64_t[::1] edges,
    const float[:, ::1] offsets,
    const float[:, :, ::1] slopes,
    const float[::1] course,
    float scale,
    float noise,
):
    """The work of `Drift.remove`. `noise` is a coordinate's variance over that of a run's part."""
    cdef Drift drift = Drift(offsets.shape[0], &offsets[0, 0], &slopes[0, 0, 0], &course[0], scale, noise)
    cdef float[::1] pulls = np.empty(np.diff(edges).max(initial=1), np.float32)
    cdef Py_ssize_t v, at
    with nogil:
        for v in range(edges.shape[0] - 1):
            at = edges[v]
            remove_part(
                &drift, edges[v + 1] - at, &contexts[at, 0], &weights[at], &spans[at],
                &contrasts[at, 0], &pulls[0],
            )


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
