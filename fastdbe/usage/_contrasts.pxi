# Each use's place in time, less what its witness leads one to expect. See contrasts.py.

TRUST = 0.8

cdef struct Runs:  # up to ROW witnesses' runs of uses, side by side
    float exposure[SPANS][ROW]
    float masses[ROW]
    float totals[ROW]  # of exposure × rate


cdef void fit_rates(Runs *blocks, Py_ssize_t n, int spans, const float *observed, float *rates) noexcept nogil:
    """Fit a word's rate in each span, such that each witness's uses follow exposure × rate."""
    cdef Py_ssize_t b, i, s, _
    cdef float[SPANS] expected
    cdef float[ROW] scales
    cdef float error
    for _ in range(50):
        memset(expected, 0, sizeof(expected))
        for b in range(n):
            for i in range(ROW):
                blocks[b].totals[i] = <float> 1e-20
            for s in range(spans):
                add(blocks[b].totals, rates[s], blocks[b].exposure[s])
            for i in range(ROW):
                scales[i] = blocks[b].masses[i] / blocks[b].totals[i]
            for s in range(spans):
                expected[s] += dot(scales, blocks[b].exposure[s])
        error = 0
        for s in range(spans):
            error = max(error, fabsf(expected[s] * rates[s] - observed[s]) - <float> 2e-3 * observed[s])
        if error <= 0 or _ == 49:
            return
        for s in range(spans):
            rates[s] = observed[s] / max(expected[s], <float> 1e-20)


def contrast(
    const float[::1] weights,
    const int32_t[::1] witnesses,
    const int32_t[::1] periods,
    const int64_t[:, ::1] segments,
    const float[:, :, ::1] profiles,
    const int32_t[::1] span_of,
    const float[:, ::1] exposure,
):
    """The first steps of `contrasts.contrast`: uses × profiles, and 0 outside the segments.

    `profiles` is (1 or segments) × periods × k. Outside a panel `exposure` has no rows, and a
    segment is one run.
    """
    cdef Py_ssize_t v, i, c, s, run, n, first, last, k = profiles.shape[2]
    cdef Py_ssize_t longest = np.diff(segments).max(initial=0) + ROW
    cdef float[:, ::1] contrasts = np.zeros((weights.shape[0], k), np.float32)
    cdef int64_t[::1] starts = np.empty(longest, np.int64)
    cdef uint8_t[::1] memory = np.empty(longest // ROW * sizeof(Runs), np.uint8)
    cdef float[::1] trusts = np.minimum(TRUST ** (np.arange(100) - 2), 1, dtype=np.float32)
    cdef Runs *blocks = <Runs *> &memory[0]
    cdef Runs *block = blocks
    cdef float[SPANS] observed, rates
    cdef float by_span[SPANS][SPANS]
    cdef float expected[SPANS][ROW]
    cdef const float *table
    cdef float trust, own, scale, rest
    cdef int spans = <int> exposure.shape[1]
    cdef bint panel = exposure.shape[0] > 0
    with nogil:
        for v in range(segments.shape[0]):
            table, n = &profiles[min(v, profiles.shape[0] - 1), 0, 0], 0
            memset(observed, 0, sizeof(observed))
            memset(by_span, 0, sizeof(by_span))
            for i in range(segments[v, 0], segments[v, 1]):
                if n == 0 or (panel and witnesses[i] != witnesses[i - 1]):
                    block, starts[n] = blocks + n // ROW, i
                    if n % ROW == 0:
                        memset(block, 0, sizeof(Runs))
                    for s in range(spans):
                        block.exposure[s][n % ROW] = exposure[witnesses[i], s] if panel else 1
                    n += 1
                s = span_of[periods[i]]
                block.masses[(n - 1) % ROW] += weights[i]
                observed[s] += weights[i]
                for c in range(k):
                    by_span[s][c] += weights[i] * table[periods[i] * k + c]
            starts[n] = segments[v, 1]
            for s in range(spans):
                rates[s] = observed[s]
            fit_rates(blocks, (n + ROW - 1) // ROW, spans, observed, rates)
            for run in range(n):
                block, first, last = blocks + run // ROW, starts[run], starts[run + 1]
                for c in range(k if run % ROW == 0 else 0):
                    memset(expected[c], 0, ROW * sizeof(float))
                    for s in range(spans):
                        add(expected[c], by_span[s][c] * rates[s] / max(observed[s], <float> 1e-20), block.exposure[s])
                trust = trusts[min(last - first, 99) if panel else 0]
                scale, rest = trust / block.totals[run % ROW], (1 - trust) / (last - first)
                for c in range(k):
                    own = 0
                    for i in range(first, last):
                        own += table[periods[i] * k + c]
                    own = scale * expected[c][run % ROW] + rest * own
                    for i in range(first, last):
                        contrasts[i, c] = table[periods[i] * k + c] - own
    return np.asarray(contrasts)
