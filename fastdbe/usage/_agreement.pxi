# How far the buckets' scores agree: the sums of their products over pairs. See agreement.py.

# The evidence for a step at one cut, by bucket.
cdef struct Cut:
    float scores[BUCKETS][ROW]
    float loadings[BUCKETS]  # how much of the mean the score subtracts
    float information[BUCKETS]  # a step of δ adds information × δ to the score

# Matrices over the first `count` buckets, of which the part below the diagonal is used.
cdef struct Pairs:
    float products[BUCKETS][ROW]
    float combined[BUCKETS][ROW]  # K: the cuts' products, each over its amount of information
    float errors[BUCKETS]
    int count
    int unused[15]  # what follows begins at a cache line

# The result at one cut. It stays 0 where the cut has too few witnesses.
cdef struct Step:
    double total  # of the products g_a · g_b over pairs of different buckets
    double squares  # of those products
    double amount  # of information
    double crossed  # its products over the same pairs

# The result of all cuts together, with K scaled to a largest entry of 1.
cdef struct Verdict:
    double total  # of K
    double second  # tr K²
    double third  # tr K³
    uint64_t witnesses  # a bit for each bucket

STEP = np.dtype([(name, "f8") for name in ("total", "squares", "amount", "crossed")])
VERDICT = np.dtype([("total", "f8"), ("second", "f8"), ("third", "f8"), ("witnesses", "u8")])


cdef inline double square(double x) noexcept nogil:
    return x * x


cdef inline void clear_pairs(Pairs *own, int count) noexcept nogil:
    own.count = count
    memset(own.combined, 0, (count + 7) // 8 * 8 * ROW * sizeof(float))


cdef void find_errors(Pairs *own, const Cut *cut, const float *residuals, const float *masses) noexcept nogil:
    """Each score's part in the error of the mean, with the variances of Hartley, Rao and Kiefer."""
    cdef Py_ssize_t a
    cdef float total = 1e-12, variance = 0, leverages = 1, excess, covariance
    cdef float[BUCKETS] shares, inflations, along, spread
    for a in range(own.count):
        total += masses[a]
        along[a] = dot(cut.scores[a], residuals + a * ROW)
        spread[a] = dot(residuals + a * ROW, residuals + a * ROW)
    for a in range(own.count):
        shares[a] = min(masses[a] / total, <float> 0.45)
        inflations[a] = ONE / (ONE - shares[a] - shares[a])
        variance += spread[a] * inflations[a]
        leverages += shares[a] * shares[a] * inflations[a]
    variance /= leverages
    for a in range(own.count):
        excess = spread[a] * inflations[a] - (shares[a] * inflations[a] + ONE) * shares[a] * variance
        covariance = (along[a] + cut.loadings[a] * excess / total) / (ONE - shares[a])
        own.errors[a] = (covariance - cut.loadings[a] * variance / (total + total)) / total


cdef void multiply_pairs(Pairs *own, const float *rows) noexcept nogil:
    """Fill `products` with those of each row and the rows before it, and some more."""
    cdef Py_ssize_t a, block
    for block in range((own.count + 6) // 8):
        for a in range(8 * block + 1, own.count):
            eight_dots(rows + a * ROW, rows + 8 * block * ROW, own.products[a] + 8 * block)


cdef void add_pairs(Pairs *own, const Cut *cut, float weight, Step *step) noexcept nogil:
    """Enter the sums of one cut's products and of their squares, and add them to `combined`."""
    cdef Py_ssize_t a, b
    cdef float[ROW] total, squares, errors, loadings
    cdef float pair
    memset(total, 0, sizeof(total))
    memset(squares, 0, sizeof(squares))
    multiply_pairs(own, cut.scores[0])
    for a in range(own.count):
        errors[a], loadings[a] = own.errors[a], cut.loadings[a]
        for b in range(a):
            pair = own.products[a][b] + errors[a] * loadings[b] + loadings[a] * errors[b]
            own.combined[a][b] += weight * pair
            total[b] += pair
            squares[b] += pair * pair
    step.total = step.squares = 0
    for a in range(own.count):
        step.total += 2 * total[a]
        step.squares += 2 * squares[a]


cdef void agree(
    Pairs *own, const Cut *cut, const float *residuals, const float *masses, Step *step
) noexcept nogil:
    """Measure one cut, and add it to `combined`.

    Each score has had its loading times an estimated mean taken off, whose error all buckets share.
    Left in, that would let one odd bucket make the others agree. Its part in each product is
    estimated from the `residuals`, and removed.
    """
    cdef int a
    for a in range(own.count):
        step.amount += cut.information[a]
        step.crossed -= square(cut.information[a])
    step.crossed += square(step.amount)
    find_errors(own, cut, residuals, masses)
    add_pairs(own, cut, <float> (1 / step.amount) if step.amount > 0 else 0, step)


cdef void find_moments(Pairs *own, Verdict *verdict) noexcept nogil:
    cdef int a
    cdef float[ROW] ones, peaks
    cdef float largest = 0
    cdef Py_ssize_t d
    for d in range(ROW):
        ones[d], peaks[d] = 1, 0
    for a in range(own.count):
        for d in range(ROW):
            peaks[d] = max(peaks[d], fabsf(own.combined[a][d]))
    for d in range(ROW):
        largest = max(largest, peaks[d])
    if largest < 1e-30:
        return
    for a in range(own.count):
        assign(own.combined[a], 1 / largest, own.combined[a])
        verdict.total += 2 * dot(own.combined[a], ones)
        verdict.second += 2 * dot(own.combined[a], own.combined[a])
    # The lower triangle meets each triple of buckets once, and the trace six times.
    multiply_pairs(own, own.combined[0])
    for a in range(own.count):
        verdict.third += 6 * dot(own.combined[a], own.products[a])
