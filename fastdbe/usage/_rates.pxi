# Sums of the documents' contrasts, which are worked out as they are needed. See rates.py.
# A row has SPANS columns: one for each cut, and then zeros.

cdef class Contrasts:
    """A record's contrast is its period's row of `after`, less its witness's row of `expected` and
    its stratum's of `means`. A table with a single row has it for all."""

    cdef const int32_t[:, ::1] cells
    cdef const int32_t[:] strata
    cdef const float[:, ::1] after, expected, means

    def __init__(self, cells, strata, after, expected, means):
        self.cells, self.strata = cells, strata
        self.after, self.expected, self.means = after, expected, means

    @cython.final
    cdef inline const float *read(self, Py_ssize_t record, float *contrast) noexcept nogil:
        """Fill in a record's `contrast`, and return its row of `after`."""
        cdef const float *after = &self.after[self.cells[record, 0], 0]
        cdef const float *expected = &self.expected[self.cells[record, 1] if self.expected.shape[0] > 1 else 0, 0]
        cdef const float *mean = &self.means[self.strata[record] if self.means.shape[0] > 1 else 0, 0]
        cdef Py_ssize_t k
        for k in range(SPANS):
            contrast[k] = after[k] - expected[k] - mean[k]
        return after

    @cython.final
    cdef inline const float *read_use(self, const int32_t *use, Py_ssize_t left, float *contrast) noexcept nogil:
        """`read` for a use. For some of those `left` it prefetches a cell, and then what that names."""
        cdef Py_ssize_t record = use[2 * min(4 * AHEAD, left)]
        prefetch(&self.cells[record, 0])
        if self.means.shape[0] > 1:
            prefetch(&self.strata[record])
        if self.expected.shape[0] > 1:
            record = use[2 * min(2 * AHEAD, left)]
            prefetch(&self.expected[self.cells[record, 1], 0])
            prefetch(&self.expected[self.cells[record, 1], SPANS - 1])
        return self.read(use[0], contrast)

    def sum_records(self, const float[::1] sizes, const int32_t[:] groups, Py_ssize_t n):
        """For each of `n` groups of records, sums weighted by their `sizes`: of 1 before each cut
        and after it, of |c| on those two sides where it has their sign, of c and of c²."""
        cdef double[:, :, ::1] sums = np.zeros((n, 6, SPANS))
        cdef float c[SPANS]
        cdef const float *after
        cdef double *total
        cdef double size
        cdef Py_ssize_t i, k
        with nogil:
            for i in range(sizes.shape[0]):
                after, total, size = self.read(i, c), &sums[groups[i], 0, 0], sizes[i]
                for k in range(SPANS):
                    total[k] += size * (1 - after[k])
                    total[SPANS + k] += size * after[k]
                    total[2 * SPANS + k] += size * positive(c[k] * (after[k] - 1))
                    total[3 * SPANS + k] += size * positive(c[k] * after[k])
                    total[4 * SPANS + k] += size * c[k]
                    total[5 * SPANS + k] += size * c[k] * c[k]
        return np.asarray(sums)

    def sum_sides(self, const int64_t[::1] offsets, const int32_t[:, ::1] uses):
        """For each word, the same two sums of |c| over its uses."""
        cdef double[:, :, ::1] sums = np.zeros((offsets.shape[0] - 1, 2, SPANS))
        cdef float c[SPANS]
        cdef float part[2 * SPANS]
        cdef const float *after
        cdef Py_ssize_t v, i, k, first
        with nogil:
            for v in range(offsets.shape[0] - 1):
                for first in range(offsets[v], offsets[v + 1], 32):  # few enough for floats
                    memset(part, 0, sizeof(part))
                    for i in range(first, min(first + 32, offsets[v + 1])):
                        after = self.read_use(&uses[i, 0], uses.shape[0] - 1 - i, c)
                        for k in range(SPANS):
                            c[k] = positive(c[k] * (after[k] + after[k] - ONE))
                        for k in range(SPANS):
                            part[k] += c[k] * (ONE - after[k])
                        for k in range(SPANS):
                            part[SPANS + k] += c[k] * after[k]
                    for k in range(2 * SPANS):
                        (&sums[v, 0, 0])[k] += part[k]
        return np.asarray(sums)

    def sum_buckets(
        self,
        const int64_t[::1] offsets,
        const int32_t[:, ::1] uses,
        const uint8_t[::1] buckets,
        const float[::1] sizes,
        bint by_record,
    ):
        """For each word and bucket, the sum of c over its uses, and in the last column that of
        their units' `sizes`. Also the sum of its squared count in each unit: a record or a witness."""
        cdef double[:, :, ::1] sums = np.zeros((offsets.shape[0] - 1, BUCKETS, SPANS))
        cdef int64_t[::1] squares = np.zeros(offsets.shape[0] - 1, np.int64)
        cdef float c[SPANS]
        cdef double *total
        cdef Py_ssize_t v, i, k, run, unit, witness, before
        with nogil:
            for v in range(offsets.shape[0] - 1):
                run, before = 0, -1
                for i in range(offsets[v], offsets[v + 1]):
                    prefetch(&sizes[uses[min(i + 2 * AHEAD, uses.shape[0] - 1), 0] if by_record else 0])
                    self.read_use(&uses[i, 0], uses.shape[0] - 1 - i, c)
                    witness = self.cells[uses[i, 0], 1]
                    unit, total = uses[i, 0] if by_record else witness, &sums[v, buckets[witness], 0]
                    for k in range(SPANS):
                        total[k] += c[k]
                    total[SPANS - 1] += sizes[unit]
                    run, before = 1 + run * (unit == before), unit
                    squares[v] += 2 * run - 1
        return np.asarray(sums), np.asarray(squares)


cdef inline float positive(float x) noexcept nogil:
    """x or 0, in a form that compilers vectorise."""
    return (x + fabsf(x)) * <float> 0.5
