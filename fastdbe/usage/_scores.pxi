# Each bucket's score for a move along each profile, and the test of a segment. See agreement.py.
# A cut is the profile that is 0 before it and 1 after, and the code calls any profile one.

# The uses of one segment, and room for a value for each.
cdef struct Uses:
    Py_ssize_t count
    int cuts
    const float *contexts
    const float *weights
    const float *contrasts
    const float *profiles
    const int32_t *periods
    const uint8_t *buckets
    float *pulls

# What the test needs of a segment. Its buckets that have uses lie in the first `count` places.
cdef struct Sums:
    Cut cuts[SPANS]
    float residuals[BUCKETS][ROW]  # the centred contexts' sum
    float mean[ROW]
    float masses[BUCKETS]
    float lates[SPANS][BUCKETS]  # the weighted sum of the profile
    float shares[SPANS]  # its mean
    uint64_t sides[SPANS][2]  # a bit for each place with a use before halfway, and after
    int numbers[BUCKETS]
    int places[BUCKETS]  # of each number
    int count

# A word's scores in all its communities, by bucket number, less the step that they share.
cdef struct Pool:
    Cut cuts[SPANS]
    float common[SPANS][ROW]
    float sizes[ROW]  # of each cut; the rest keeps the next rows aligned

cdef struct Workspace:
    float residuals[BUCKETS][ROW]
    float masses[BUCKETS]
    Cut cut
    Pairs pairs
    Pool pool
    Sums sums

cdef struct Gap:  # see `distance.Gap`
    double squared
    double seen
    double noise
    double pairs
    double middle
    double middle_noise
    double along
    double along_both
    double along_middle
    double freedom


cdef void sum_scores(const Uses *uses, Sums *sums) noexcept nogil:
    """Sum, by bucket, the scores of a move of the mean context along each profile."""
    cdef Py_ssize_t i, first = 0, last
    cdef int a = 0, c, side
    cdef float loading, late, moved, value, pull, weight, own, mass = 0
    memset(sums.mean, 0, sizeof(sums.mean))
    memset(sums.shares, 0, sizeof(sums.shares))
    memset(sums.sides, 0, sizeof(sums.sides))
    while first < uses.count:
        last, own = first, 0
        while last < uses.count and uses.buckets[last] == uses.buckets[first]:
            own += uses.weights[last]
            last += 1
        sums.numbers[a], sums.places[uses.buckets[first]] = uses.buckets[first], a
        sum_rows(sums.residuals[a], uses.weights + first, uses.contexts + first * ROW, last - first)
        add(sums.mean, 1, sums.residuals[a])
        sums.masses[a], mass = own, mass + own
        for c in range(uses.cuts):
            loading = late = moved = 0
            side = 0
            for i in range(first, last):
                value, weight = uses.profiles[uses.periods[i] * uses.cuts + c], uses.weights[i]
                uses.pulls[i] = pull = weight * uses.contrasts[i * uses.cuts + c]
                loading, moved = loading + pull, moved + pull * value
                late, side = late + weight * value, side | 1 + (value >= ONE / 2)
            sums.cuts[c].loadings[a], sums.cuts[c].information[a] = loading, moved
            sums.lates[c][a] = late
            sums.shares[c] += late
            sums.sides[c][0] |= <uint64_t> (side & 1) << a
            sums.sides[c][1] |= <uint64_t> (side >> 1) << a
            sum_rows(sums.cuts[c].scores[a], uses.pulls + first, uses.contexts + first * ROW, last - first)
        first, a = last, a + 1
    sums.count = a
    assign(sums.mean, 1 / mass, sums.mean)
    for a in range(sums.count):
        add(sums.residuals[a], -sums.masses[a], sums.mean)
    for c in range(uses.cuts):
        sums.shares[c] /= mass
        for a in range(sums.count):
            loading = sums.cuts[c].loadings[a]
            add(sums.cuts[c].scores[a], -loading, sums.mean)
            sums.cuts[c].information[a] = max(sums.cuts[c].information[a] - sums.shares[c] * loading, 0)


cdef uint64_t find_witnesses(const Sums *sums, int c) noexcept nogil:
    """A bit for each bucket that bears on a cut, or 0 if either side has too few."""
    cdef int a, total = 0, before = 0, after = 0
    cdef uint64_t informs, bits = 0
    for a in range(sums.count):
        informs = sums.cuts[c].information[a] > <float> 1e-4 * sums.masses[a]
        total += informs
        before += informs & sums.sides[c][0] >> a
        after += informs & sums.sides[c][1] >> a
        bits |= informs << a
    return bits if total >= WITNESSES and 2 * min(before, after) >= WITNESSES else 0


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


cdef void measure_gap(Workspace *work, int c, const Step *step, Gap *gap) noexcept nogil:
    """The gap between a profile's two ends, from each bucket's influence on it and on its middle."""
    cdef Sums *sums = &work.sums
    cdef Cut *cut = &sums.cuts[c]
    cdef float[ROW] shift, middle, error
    cdef float mass = 0, along, across, scale = 1 / sqrtf(<float> step.crossed)
    cdef Step errors
    cdef int a
    memset(shift, 0, sizeof(shift))
    for a in range(sums.count):
        add(shift, <float> (1 / step.amount), cut.scores[a])
        mass += sums.masses[a]
    assign(middle, 1, sums.mean)
    add(middle, <float> 0.5 - sums.shares[c], shift)
    for a in range(sums.count):
        assign(work.cut.scores[a], scale, cut.scores[a])
        add(work.cut.scores[a], -scale * cut.information[a], shift)
        assign(error, 1, sums.residuals[a])
        add(error, sums.shares[c] * sums.masses[a] - sums.lates[c][a], shift)
        assign(error, scale * <float> step.amount / mass, error)
        add(error, <float> 0.5 - sums.shares[c], work.cut.scores[a])
        along, across = dot(work.cut.scores[a], shift), dot(error, middle)
        gap.noise += dot(work.cut.scores[a], work.cut.scores[a])
        gap.middle_noise += dot(error, error)
        gap.along += along * along
        gap.along_both += along * across
        gap.along_middle += across * across
        work.cut.loadings[a] = work.pairs.errors[a] = 0
    add_pairs(&work.pairs, &work.cut, 0, &errors)
    gap.squared, gap.seen, gap.middle = step.total / step.crossed, dot(shift, shift), dot(middle, middle)
    gap.pairs, gap.freedom = errors.squares, step.crossed / (square(step.amount) - step.crossed)


cdef void add_to_pool(Pool *pool, const Sums *sums, int cuts) noexcept nogil:
    cdef int a, c
    for c in range(cuts):
        for a in range(sums.count):
            add(pool.cuts[c].scores[sums.numbers[a]], 1, sums.cuts[c].scores[a])
            pool.cuts[c].information[sums.numbers[a]] += sums.cuts[c].information[a]


cdef void centre_pool(Pool *pool, int cuts) noexcept nogil:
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


cdef void weigh_apart(Workspace *work, int cuts, const Step *within, Verdict *verdict) noexcept nogil:
    """Test how the segment's step differs from the same word's in the other communities."""
    cdef Sums *sums = &work.sums
    cdef Pool *pool = &work.pool
    cdef int a, b, c, k, count = 0
    cdef int numbers[BUCKETS]
    cdef float own, share, rest
    cdef bint present
    cdef Step step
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
            memset(&step, 0, sizeof(step))
            agree(&work.pairs, &work.cut, work.residuals[0], work.masses, &step)
    find_moments(&work.pairs, verdict)


cdef inline bint has_bucket(const Sums *sums, int b) noexcept nogil:
    return sums.places[b] < sums.count and sums.numbers[sums.places[b]] == b


def test_segments(
    const float[:, ::1] contexts,
    const float[::1] weights,
    const float[:, ::1] contrasts,
    const uint8_t[::1] buckets,
    const int32_t[::1] periods,
    const int64_t[:, ::1] segments,
    const float[:, :, ::1] profiles,
    const int64_t[::1] firsts,
):
    """Test each segment for a move along any of its `profiles`: (1 or segments) × periods × k.

    The segments from firsts[i] up to firsts[i + 1] are one word's communities, which are also
    tested against each other. Returns the steps (segments × k), the verdicts of the two tests
    (2 × segments), and the gap of the profile that explains most.
    """
    cdef Py_ssize_t v, w, first, last, n = segments.shape[0]
    cdef int cut, cuts = <int> contrasts.shape[1]
    result = np.zeros((n, cuts), STEP), np.zeros((2, n), VERDICT), np.zeros((n, sizeof(Gap) // 8))
    cdef Step[:, ::1] steps = result[0]
    cdef Verdict[:, ::1] verdicts = result[1]
    cdef double[:, ::1] gaps = result[2]
    cdef float[::1] pulls = np.empty(np.diff(segments).max(initial=1), np.float32)
    cdef uint8_t[::1] memory = aligned((sizeof(Workspace),), np.uint8, np.zeros)
    cdef Workspace *work = <Workspace *> &memory[0]
    cdef Uses own, every = Uses(
        0, cuts, &contexts[0, 0], &weights[0], &contrasts[0, 0], &profiles[0, 0, 0], &periods[0],
        &buckets[0], &pulls[0],
    )
    with nogil:
        for w in range(firsts.shape[0] - 1):
            first, last = firsts[w], firsts[w + 1]
            if last - first > 1:
                memset(work.pool.cuts, 0, cuts * sizeof(Cut))
            for v in range(first, last):
                every.profiles = &profiles[min(v, profiles.shape[0] - 1), 0, 0]
                own = uses_of(every, &segments[v, 0])
                sum_scores(&own, &work.sums)
                cut = weigh(work, cuts, &steps[v, 0], &verdicts[0, v])
                if cut >= 0:
                    measure_gap(work, cut, &steps[v, cut], <Gap *> &gaps[v, 0])
                if last - first > 1:
                    add_to_pool(&work.pool, &work.sums, cuts)
            if last - first == 1:
                continue
            centre_pool(&work.pool, cuts)
            for v in range(first, last):
                if verdicts[0, v].witnesses:
                    own = uses_of(every, &segments[v, 0])
                    sum_scores(&own, &work.sums)
                    weigh_apart(work, cuts, &steps[v, 0], &verdicts[1, v])
    return result


cdef inline Uses uses_of(Uses uses, const int64_t *segment) noexcept nogil:
    uses.count = segment[1] - segment[0]
    uses.contexts += segment[0] * ROW
    uses.contrasts += segment[0] * uses.cuts
    uses.weights += segment[0]
    uses.periods += segment[0]
    uses.buckets += segment[0]
    return uses
