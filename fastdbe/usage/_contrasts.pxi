# Each use's place in time, less what its witness leads one to expect. See contrasts.py.

cdef void fit_rates(
    Py_ssize_t n_runs, const int32_t *owners, const float *masses, const float[:, ::1] exposure,
    const float *observed, float *rates,
) noexcept nogil:
    """Fit a word's rate in each span, such that each witness's uses follow exposure × rate."""
    cdef Py_ssize_t run, s, spans = exposure.shape[1], _
    cdef float expected[SPANS]
    cdef const float *own
    cdef float total, error
    for s in range(spans):
        rates[s] = observed[s]
    for _ in range(50):
        memset(expected, 0, sizeof(expected))
        for run in range(n_runs):
            own, total = &exposure[owners[run], 0], 0
            for s in range(spans):
                total += own[s] * rates[s]
            total = masses[run] / total
            for s in range(spans):
                expected[s] += total * own[s]
        error = 0
        for s in range(spans):
            if observed[s] > 0:
                error = max(error, fabsf(expected[s] * rates[s] - observed[s]) / observed[s])
                rates[s] = observed[s] / expected[s]
        if error < 2e-3:
            return


def contrast(
    const float[::1] weights,
    const int32_t[::1] witnesses,
    const int32_t[::1] periods,
    const int64_t[:, ::1] segments,
    const float[:, :, ::1] profiles,
    const int32_t[::1] span_of,
    const float[:, ::1] exposure,
):
    """The first step of `contrasts.contrast`: uses × profiles, and 0 outside the segments.

    `profiles` is (1 or segments) × periods × k. Outside a panel, `exposure` has no rows.
    """
    cdef Py_ssize_t v, i, c, s, run, n, first, last, k = profiles.shape[2], spans = exposure.shape[1]
    cdef Py_ssize_t longest = np.diff(segments).max(initial=0) + 1
    cdef float[:, ::1] contrasts = np.zeros((weights.shape[0], k), np.float32)
    cdef int32_t[::1] owners = np.empty(longest, np.int32)
    cdef int64_t[::1] starts = np.empty(longest, np.int64)
    cdef float[::1] masses = np.empty(longest, np.float32)
    cdef float[SPANS] observed, rates, expected, own
    cdef float by_span[SPANS][SPANS]
    cdef const float *table
    cdef float total, trust, share
    cdef bint panel = exposure.shape[0] > 0
    with nogil:
        for v in range(segments.shape[0]):
            table, n = &profiles[min(v, profiles.shape[0] - 1), 0, 0], 0
            memset(observed, 0, sizeof(observed))
            memset(by_span, 0, sizeof(by_span))
            for i in range(segments[v, 0], segments[v, 1]):
                if n == 0 or (panel and witnesses[i] != owners[n - 1]):
                    owners[n], starts[n], masses[n], n = witnesses[i], i, 0, n + 1
                s = span_of[periods[i]]
                masses[n - 1] += weights[i]
                observed[s] += weights[i]
                for c in range(k):
                    by_span[s][c] += weights[i] * table[periods[i] * k + c]
            starts[n] = segments[v, 1]
            if panel:
                fit_rates(n, &owners[0], &masses[0], exposure, observed, rates)
            for run in range(n):
                first, last, total = starts[run], starts[run + 1], 0
                memset(expected, 0, sizeof(expected))
                memset(own, 0, sizeof(own))
                for s in range(spans):
                    if observed[s] > 0:
                        share = exposure[owners[run], s] * rates[s] if panel else observed[s]
                        total += share
                        share /= observed[s]
                        for c in range(SPANS):
                            expected[c] += share * by_span[s][c]
                for i in range(first, last):
                    for c in range(k):
                        own[c] += table[periods[i] * k + c]
                trust = 1
                for i in range(min(last - first, 100) - 2 if panel else 0):
                    trust *= <float> 0.8
                for c in range(SPANS):
                    expected[c] = trust / total * expected[c] + (1 - trust) / (last - first) * own[c]
                for i in range(first, last):
                    for c in range(k):
                        contrasts[i, c] = table[periods[i] * k + c] - expected[c]
    return np.asarray(contrasts)
