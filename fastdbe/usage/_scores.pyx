# cython: language_level=3, boundscheck=False, wraparound=False, cdivision=True
# cython: initializedcheck=False
"""The loops of the test: each bucket's score for a step, and how far the buckets agree.

All release the GIL; the Python callers own and check the arrays. A segment is the (start, end) of
one word's uses. Each goes through the whole test while it is in the cache.
"""

from libc.math cimport fabsf

include "_shared.pxi"
include "_agreement.pxi"

cdef enum:
    LEAST_BUCKETS = 6  # with fewer, even full agreement has a chance above 0.05
    LEAST_EACH_SIDE = 3

MIN_BUCKETS, MIN_EACH_SIDE, MAX_BUCKETS = LEAST_BUCKETS, LEAST_EACH_SIDE, BUCKETS

# The uses of one segment, and room for a value for each.
cdef struct Uses:
    Py_ssize_t count
    int cuts
    const float *contexts
    const float *weights
    const float *contrasts
    const int32_t *spans
    const uint8_t *buckets
    int32_t *order
    float *pulls

# What the test needs of a segment. Its buckets that have uses lie in the first `count` places.
cdef struct Sums:
    Cut cuts[MOST_SPANS]
    float residuals[BUCKETS][ROW]  # the centred contexts' sum
    float mean[ROW]
    float masses[BUCKETS]
    float shares[MOST_SPANS]  # of the weight that lies after each cut
    int earliest[BUCKETS]  # span
    int latest[BUCKETS]
    int numbers[BUCKETS]
    int places[BUCKETS]  # of each number
    int count

# A word's scores in all its communities, by bucket number, less the step that they share.
cdef struct Pool:
    Cut cuts[MOST_SPANS]
    float common[MOST_SPANS][ROW]
    float sizes[ROW]  # of each cut; the rest keeps the next rows aligned

cdef struct Workspace:
    float residuals[BUCKETS][ROW]
    float masses[BUCKETS]
    Cut cut
    Pairs pairs
    Pool pool
    Sums sums

# See `statistic.Size`. The deviations are the scores at the best cut, less the step's part in them.
cdef struct Spread:
    double own  # the sum of the deviations' squared lengths
    double squares  # of their products, over pairs
    double step  # its squared length
    double along_step  # the sum of the squares of its products with the deviations
    double middle  # the same for the point midway between the two sides' means
    double along_middle

SPREAD = np.dtype([(name, "f8") for name in "own squares step along_step middle along_middle".split()])


cdef wide sum_scores(const Uses *uses, Sums *sums) noexcept nogil:
    """Sum, by bucket, the scores of a step in the mean context at each cut between spans."""
    cdef Py_ssize_t i, k, n
    cdef int a, b, c
    cdef int32_t edges[BUCKETS + 1]
    cdef float tails[MOST_SPANS]
    cdef float pull, loading, late
    cdef const int32_t *own = uses.order
    memset(edges, 0, sizeof(edges))
    memset(tails, 0, sizeof(tails))
    memset(sums.mean, 0, sizeof(sums.mean))
    for i in range(uses.count):
        edges[uses.buckets[i] + 1] += 1
        tails[uses.spans[i]] += uses.weights[i]
    for c in range(uses.cuts, 0, -1):
        tails[c - 1] += tails[c]
    for c in range(uses.cuts):
        sums.shares[c] = tails[c + 1] / tails[0]
    add_rows(sums.mean, uses.weights, uses.contexts, NULL, uses.count)
    assign(sums.mean, 1 / tails[0], sums.mean)

    sums.count = 0
    for b in range(BUCKETS):
        sums.numbers[sums.count], sums.places[b] = b, sums.count
        sums.count += edges[b + 1] > 0
        edges[b + 1] += edges[b]
    for i in range(uses.count):
        uses.order[edges[uses.buckets[i]]] = <int32_t> i
        edges[uses.buckets[i]] += 1

    for a in range(sums.count):
        n = uses.order + edges[sums.numbers[a]] - own
        loading, sums.earliest[a], sums.latest[a] = 0, MOST_SPANS, 0
        for k in range(n):
            uses.pulls[k] = uses.weights[own[k]]
            loading += uses.pulls[k]
            sums.earliest[a] = min(sums.earliest[a], uses.spans[own[k]])
            sums.latest[a] = max(sums.latest[a], uses.spans[own[k]])
        sums.masses[a] = loading
        assign(sums.residuals[a], -loading, sums.mean)
        add_rows(sums.residuals[a], uses.pulls, uses.contexts, own, n)
        for c in range(uses.cuts):
            loading = late = 0
            for k in range(n):
                pull = uses.pulls[k] = uses.weights[own[k]] * uses.contrasts[own[k] * uses.cuts + c]
                loading += pull
                late += pull * <float> (uses.spans[own[k]] > c)
            sums.cuts[c].loadings[a] = loading
            sums.cuts[c].information[a] = max(late - sums.shares[c] * loading, 0)
            assign(sums.cuts[c].scores[a], -loading, sums.mean)
            add_rows(sums.cuts[c].scores[a], uses.pulls, uses.contexts, own, n)
        own += n


cdef uint64_t find_witnesses(const Sums *sums, int c) noexcept nogil:
    """A bit for each bucket that bears on a cut, or 0 if either side has too few."""
    cdef int a, total = 0, before = 0, after = 0
    cdef bint informs
    cdef uint64_t bits = 0
    for a in range(sums.count):
        informs = sums.cuts[c].information[a] > <float> 1e-4 * sums.masses[a]
        total += informs
        before += informs & (sums.earliest[a] <= c)
        after += informs & (sums.latest[a] > c)
        bits |= <uint64_t> informs << a
    return bits if total >= LEAST_BUCKETS and min(before, after) >= LEAST_EACH_SIDE else 0


cdef int weigh(Workspace *work, int cuts, Step *steps, Verdict *verdict) noexcept nogil:
    """Test the segment for a step at any cut. Return the cut that explains most, or -1."""
    cdef Sums *sums = &work.sums
    cdef int c, best = -1
    cdef uint64_t bits
    cdef double gain, most = 0
    clear_pairs(&work.pairs, sums.count)
    for c in range(cuts):
        bits = find_witnesses(sums, c)
        if bits == 0:
            continue
        verdict.witnesses |= bits
        agree(&work.pairs, &sums.cuts[c], sums.residuals[0], sums.masses, steps + c)
        gain = steps[c].total * steps[c].amount / steps[c].crossed
        if best < 0 or gain > most:
            best, most = c, gain
    find_moments(&work.pairs, verdict)
    return best


cdef wide find_spread(Workspace *work, int best, double amount, Spread *spread) noexcept nogil:
    """Also leaves in `work.residuals` the shift that all buckets but each one show."""
    cdef Sums *sums = &work.sums
    cdef Cut *cut = &sums.cuts[best]
    cdef float[ROW] total, step, middle
    cdef Step deviations
    cdef int a
    memset(total, 0, sizeof(total))
    for a in range(sums.count):
        add(total, 1, cut.scores[a])
    assign(step, <float> (1 / amount), total)
    assign(middle, 1, sums.mean)
    add(middle, <float> 0.5 - sums.shares[best], step)
    spread.step, spread.middle = dot(step, step), dot(middle, middle)
    for a in range(sums.count):
        difference(work.residuals[a], 1, total, cut.scores[a])
        assign(work.cut.scores[a], 1, cut.scores[a])
        add(work.cut.scores[a], -cut.information[a], step)
        work.cut.loadings[a] = work.pairs.errors[a] = 0
        spread.own += dot(work.cut.scores[a], work.cut.scores[a])
        spread.along_step += square(dot(work.cut.scores[a], step))
        spread.along_middle += square(dot(work.cut.scores[a], middle))
    add_pairs(&work.pairs, &work.cut, 0, &deviations)
    spread.squares = deviations.squares


cdef wide project(Workspace *work, const Uses *uses, const float *contexts, float *along) noexcept nogil:
    """Project each use, less the mean, on the shift that the other buckets show, and weight it."""
    cdef Py_ssize_t i
    cdef int a
    for a in range(work.sums.count):
        work.masses[a] = dot(work.sums.mean, work.residuals[a])
    for i in range(uses.count):
        a = work.sums.places[uses.buckets[i]]
        along[i] = uses.weights[i] * (dot(contexts + i * ROW, work.residuals[a]) - work.masses[a])


cdef wide add_to_pool(Pool *pool, const Sums *sums, int cuts) noexcept nogil:
    cdef int a, c
    for c in range(cuts):
        for a in range(sums.count):
            add(pool.cuts[c].scores[sums.numbers[a]], 1, sums.cuts[c].scores[a])
            pool.cuts[c].information[sums.numbers[a]] += sums.cuts[c].information[a]


cdef wide centre_pool(Pool *pool, int cuts) noexcept nogil:
    cdef int b, c
    for c in range(cuts):
        memset(pool.common[c], 0, ROW * sizeof(float))
        pool.sizes[c] = 0
        for b in range(BUCKETS):
            add(pool.common[c], 1, pool.cuts[c].scores[b])
            pool.sizes[c] += pool.cuts[c].information[b]
        assign(pool.common[c], 1 / pool.sizes[c] if pool.sizes[c] > 0 else 0, pool.common[c])
        for b in range(BUCKETS):
            add(pool.cuts[c].scores[b], -pool.cuts[c].information[b], pool.common[c])


cdef wide weigh_apart(
    Workspace *work, int cuts, const Step *within, Step *steps, Verdict *verdict
) noexcept nogil:
    """Test how the segment's step differs from the same word's in the other communities."""
    cdef Sums *sums = &work.sums
    cdef Pool *pool = &work.pool
    cdef int a, b, c, k, count = 0
    cdef int numbers[BUCKETS]
    cdef float own, share, rest
    cdef bint present
    for b in range(BUCKETS):
        present = has_bucket(sums, b)
        for c in range(cuts):
            present |= pool.cuts[c].information[b] > 0 or pool.cuts[c].scores[b][0] != 0
        numbers[count] = b
        count += present
    clear_pairs(&work.pairs, count)
    for c in range(cuts):
        share = 0
        for a in range(sums.count):
            share += sums.cuts[c].information[a]
        share = share / pool.sizes[c] if pool.sizes[c] > 0 else 0
        for k in range(count):
            b, own = numbers[k], 0
            assign(work.residuals[k], 1, pool.cuts[c].scores[b])
            assign(work.cut.scores[k], -share, work.residuals[k])
            if has_bucket(sums, b):
                own = sums.cuts[c].information[sums.places[b]]
                add(work.cut.scores[k], 1, sums.cuts[c].scores[sums.places[b]])
                add(work.cut.scores[k], -own, pool.common[c])
            work.masses[k] = pool.cuts[c].information[b]
            rest = work.masses[k] - own
            work.cut.loadings[k] = own - share * work.masses[k]
            work.cut.information[k] = own * (1 - share) * (1 - share) + rest * share * share
            verdict.witnesses |= <uint64_t> (work.cut.information[k] > 0) << k
        if within[c].amount > 0 and share < 0.999:
            agree(&work.pairs, &work.cut, work.residuals[0], work.masses, steps + c)
    find_moments(&work.pairs, verdict)


cdef inline bint has_bucket(const Sums *sums, int b) noexcept nogil:
    return sums.places[b] < sums.count and sums.numbers[sums.places[b]] == b


def test_segments(
    const float[:, ::1] contexts,
    const float[:, ::1] adjusted,
    const float[::1] weights,
    const float[:, ::1] contrasts,
    const int32_t[::1] spans,
    const uint8_t[::1] buckets,
    const int64_t[:, ::1] segments,
    const int64_t[::1] firsts,
):
    """Test each segment for a step, and project its `adjusted` contexts on that step.

    The segments from firsts[i] up to firsts[i + 1] are one word's communities, which are also
    tested against each other; without communities, `firsts` is empty. Returns the fields of
    `statistic.Tests`.
    """
    cdef Py_ssize_t v, w, n = segments.shape[0], longest = np.diff(segments).max(initial=1)
    cdef int cuts = <int> contrasts.shape[1]
    if contexts.shape[1] != ROW or cuts >= MOST_SPANS:
        raise ValueError(f"contexts need {ROW} coordinates, and spans may be {MOST_SPANS} at most")
    result = (
        np.zeros((2, n, cuts), STEP),
        np.zeros((2, n), VERDICT),
        np.zeros(n, np.int64),
        np.zeros(n, SPREAD),
        np.zeros(weights.shape[0], np.float32),
    )
    cdef Step[:, :, ::1] steps = result[0]
    cdef Verdict[:, ::1] verdicts = result[1]
    cdef int64_t[::1] best = result[2]
    cdef Spread[::1] spreads = result[3]
    cdef float[::1] along = result[4], pulls = np.empty(longest, np.float32)
    cdef int32_t[::1] order = np.empty(longest, np.int32)
    cdef uint8_t[::1] memory = aligned((sizeof(Workspace),), np.uint8, np.zeros)
    cdef Workspace *work = <Workspace *> &memory[0]
    cdef Uses own, every = Uses(
        0, cuts, &contexts[0, 0], &weights[0], &contrasts[0, 0], &spans[0], &buckets[0],
        &order[0], &pulls[0],
    )
    cdef bint pooled = firsts.shape[0] > 0
    cdef Py_ssize_t first, last
    cdef int cut
    with nogil:
        for w in range(firsts.shape[0] - 1 if pooled else n):
            first, last = firsts[w] if pooled else w, firsts[w + 1] if pooled else w + 1
            if last - first > 1:
                memset(work.pool.cuts, 0, cuts * sizeof(Cut))
            for v in range(first, last):
                own = part_of(every, &segments[v, 0])
                sum_scores(&own, &work.sums)
                cut = weigh(work, cuts, &steps[0, v, 0], &verdicts[0, v])
                if cut >= 0:
                    best[v] = cut
                    find_spread(work, cut, steps[0, v, cut].amount, &spreads[v])
                    project(work, &own, &adjusted[segments[v, 0], 0], &along[segments[v, 0]])
                if last - first > 1:
                    add_to_pool(&work.pool, &work.sums, cuts)
            if last - first == 1:
                continue
            centre_pool(&work.pool, cuts)
            for v in range(first, last):
                if verdicts[0, v].witnesses:
                    own = part_of(every, &segments[v, 0])
                    sum_scores(&own, &work.sums)
                    weigh_apart(work, cuts, &steps[0, v, 0], &steps[1, v, 0], &verdicts[1, v])
    return result


cdef inline Uses part_of(Uses uses, const int64_t *segment) noexcept nogil:
    uses.count = segment[1] - segment[0]
    uses.contexts += segment[0] * ROW
    uses.contrasts += segment[0] * uses.cuts
    uses.weights += segment[0]
    uses.spans += segment[0]
    uses.buckets += segment[0]
    return uses


def sum_cells(
    const float[::1] values,
    const float[::1] weights,
    const uint8_t[::1] buckets,
    const int64_t[:, ::1] segments,
    const int32_t[::1] cells,
    int n_cells,
):
    """The sums of the uses' values and weights, and the count of their buckets: segments × cells."""
    cdef double[:, ::1] sums = np.zeros((segments.shape[0], n_cells))
    cdef double[:, ::1] masses = np.zeros((segments.shape[0], n_cells))
    cdef uint64_t[:, ::1] seen = np.zeros((segments.shape[0], n_cells), np.uint64)
    cdef Py_ssize_t v, i
    with nogil:
        for v in range(segments.shape[0]):
            for i in range(segments[v, 0], segments[v, 1]):
                sums[v, cells[i]] += values[i]
                masses[v, cells[i]] += weights[i]
                seen[v, cells[i]] |= 1ULL << buckets[i]
    return np.asarray(sums), np.asarray(masses), np.bitwise_count(seen).astype(np.int64)
