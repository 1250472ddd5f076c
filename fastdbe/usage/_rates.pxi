# Sums over all of a word's uses. See rates.py.

def sum_documents(
    const int64_t[::1] offsets,
    const int32_t[:, ::1] uses,
    const float[:, ::1] values,
    const int64_t[::1] edges,
    const int32_t[::1] units,
):
    """For each word, and the documents between each two `edges`: the sum of the documents' `values`
    over its uses. Also the sum of its squared count in each of the documents' `units`, if any."""
    cdef Py_ssize_t v, i, c, part, run, k = values.shape[1]
    cdef double[:, :, ::1] sums = np.zeros((offsets.shape[0] - 1, edges.shape[0] - 1, k))
    cdef int64_t[::1] squares = np.zeros(offsets.shape[0] - 1, np.int64)
    cdef double *total
    cdef const float *row
    with nogil:
        for v in range(offsets.shape[0] - 1):
            part = run = 0
            for i in range(offsets[v], offsets[v + 1]):
                prefetch(&values[uses[min(i + 2 * AHEAD, uses.shape[0] - 1), 0], 0])
                while uses[i, 0] >= edges[part + 1]:
                    part += 1
                total, row = &sums[v, part, 0], &values[uses[i, 0], 0]
                for c in range(k):
                    total[c] += row[c]
                if units.shape[0]:
                    run = 1 + run * (run > 0 and units[uses[i, 0]] == units[uses[i - 1, 0]])
                    squares[v] += 2 * run - 1
    return np.asarray(sums), np.asarray(squares)
