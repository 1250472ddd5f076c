# Takes each word's part in the shared drift out of its contexts. See drift.py.

cdef struct Drift:  # see `drift.Drift`
    int n_spans
    const float *offsets
    const float *slopes
    const float *course
    float scale
    float noise


cdef void remove_part(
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
    cdef float shares[SPANS]
    cdef float leans[SPANS]
    cdef float path[SPANS][ROW]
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
    add_rows(mean, weights, contexts, n)
    add_rows(observed, pulls, contexts, n)
    assign(mean, 1 / mass, mean)
    add(observed, -lean, mean)

    assign(own, 1, mean)
    for s in range(drift.n_spans):
        shares[s] /= mass
        add(own, -shares[s], drift.offsets + s * ROW)
    for s in range(drift.n_spans):
        assign(path[s], 1, drift.offsets + s * ROW)
        if shares[s] > 0:
            add_rows(path[s], own, drift.slopes + s * ROW * ROW, ROW)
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
