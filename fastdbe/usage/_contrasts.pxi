# Each use's side of each cut, less what its witness predicts. See contrasts.py.

cdef extern from "contrasts.h" nogil:
    ctypedef struct Clusters "eight_clusters":
        float exposure[MOST_SPANS][8]
        float uses[MOST_SPANS][8]
        float offsets[MOST_SPANS][8]
        float mass[8]

    void clear_clusters(Clusters *group, int spans) noexcept
    void fit_rates(const Clusters *, int64_t count, int spans, const float *observed, float *rates) noexcept
    void find_offsets(Clusters *group, int spans, const float *rates) noexcept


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
