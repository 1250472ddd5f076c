# Each use's place in time, less what its witness leads one to expect. See contrasts.py.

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


cdef inline float power(float base, Py_ssize_t n) noexcept nogil:
    cdef float result = 1
    while n > 0 and base > <float> 1e-4:  # which keeps clear of denormal numbers
        result, base, n = result * base if n & 1 else result, base * base, n >> 1
    return 0 if n else result


def contrast(
    const float[::1] weights,
    const int32_t[::1] witnesses,
    const int32_t[::1] spans,
    const int64_t[:, ::1] segments,
    const float[:, ::1] exposure,
):
    """The first two steps of contrasts.py: uses × cuts, and 0 outside the segments.

    Outside a panel `exposure` has no rows, and a segment is one run.
    """
    cdef int n_spans = <int> exposure.shape[1]
    cdef Py_ssize_t v, i, s, run, n, first, last, after, longest = np.diff(segments).max(initial=0) + ROW
    cdef float[:, ::1] contrasts = np.zeros((weights.shape[0], n_spans - 1), np.float32)
    cdef int64_t[::1] starts = np.empty(longest, np.int64)
    cdef uint8_t[::1] memory = np.empty(longest // ROW * sizeof(Runs), np.uint8)
    cdef Runs *blocks = <Runs *> &memory[0]
    cdef Runs *block = blocks
    cdef float[SPANS] observed, rates
    cdef float late, early, scale, expected
    cdef bint panel = exposure.shape[0] > 0
    with nogil:
        for v in range(segments.shape[0]):
            n = 0
            memset(observed, 0, sizeof(observed))
            for i in range(segments[v, 0], segments[v, 1]):
                if n == 0 or (panel and witnesses[i] != witnesses[i - 1]):
                    block, starts[n] = blocks + n // ROW, i
                    if n % ROW == 0:
                        memset(block, 0, sizeof(Runs))
                    for s in range(n_spans):
                        block.exposure[s][n % ROW] = exposure[witnesses[i], s] if panel else 1
                    n += 1
                block.masses[(n - 1) % ROW] += weights[i]
                observed[spans[i]] += weights[i]
            starts[n], rates = segments[v, 1], observed
            fit_rates(blocks, (n + ROW - 1) // ROW, n_spans, observed, rates)
            for run in range(n):
                block, first, last, late = blocks + run // ROW, starts[run], starts[run + 1], 0
                scale = ONE / block.totals[run % ROW]
                for s in range(n_spans - 1, 0, -1):
                    expected = late = late + scale * rates[s] * block.exposure[s][run % ROW]
                    if panel and last - first > 1:
                        after, early = 0, ONE - late
                        for i in range(first, last):
                            after += spans[i] >= s
                        expected = <float> after / (last - first)
                        expected -= ((after == last - first) - power(late, last - first)) * early
                        expected += ((after == 0) - power(early, last - first)) * late
                    for i in range(first, last):
                        contrasts[i, s - 1] = <float> (spans[i] >= s) - expected
    return np.asarray(contrasts)


def mix_contrasts(
    const float[:, ::1] contrasts,
    const int32_t[::1] periods,
    const int64_t[:, ::1] segments,
    const float[:, ::1] steps,
    const float[:, ::1] within,
):
    """For each use in a segment, contrasts · steps[segment] + within[segment, period]: uses × 1."""
    cdef float[:, ::1] mixed = np.zeros((contrasts.shape[0], 1), np.float32)
    cdef Py_ssize_t v, i, c
    cdef float total
    with nogil:
        for v in range(segments.shape[0]):
            for i in range(segments[v, 0], segments[v, 1]):
                total = within[v, periods[i]]
                for c in range(steps.shape[1]):
                    total += contrasts[i, c] * steps[v, c]
                mixed[i, 0] = total
    return np.asarray(mixed)
