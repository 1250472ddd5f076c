# Sums of contexts. See table.py.

def sum_groups(
    const float[:, ::1] contexts, const float[::1] weights, const int64_t[::1] groups, int n_groups
):
    """The weighted sum of each group's contexts, and the sum of its weights."""
    cdef float[:, ::1] sums = aligned((n_groups, ROW), np.float32, np.zeros)
    cdef float[::1] masses = np.zeros(n_groups, np.float32)
    cdef Py_ssize_t i
    with nogil:
        for i in range(contexts.shape[0]):
            add(&sums[groups[i], 0], weights[i], &contexts[i, 0])
            masses[groups[i]] += weights[i]
    return np.asarray(sums), np.asarray(masses)


def tabulate(
    const float[:, ::1] contexts,
    const float[::1] weights,
    const float[:, ::1] contrasts,
    const uint8_t[::1] buckets,
    const int32_t[::1] cells,
    int n_cells,
    const int64_t[:, ::1] segments,
):
    """The fields of `table.Table`."""
    cdef Py_ssize_t v, i, c, at, size, n = segments.shape[0], k = contrasts.shape[1]
    result = (
        aligned((n, n_cells, ROW), np.float32, np.zeros),
        np.zeros((n, n_cells), np.float32),
        aligned((n, k, ROW), np.float32, np.zeros),
        np.zeros((n, n_cells, k), np.float32),
        np.zeros((n, n_cells), np.uint64),
    )
    cdef float[:, :, ::1] sums = result[0], scores = result[2], loadings = result[3]
    cdef float[:, ::1] masses = result[1]
    cdef uint64_t[:, ::1] seen = result[4]
    cdef float[::1] pulls = np.empty(np.diff(segments).max(initial=0) + 1, np.float32)
    with nogil:
        for v in range(n):
            at, size = segments[v, 0], segments[v, 1] - segments[v, 0]
            for i in range(at, at + size):
                add(&sums[v, cells[i], 0], weights[i], &contexts[i, 0])
                masses[v, cells[i]] += weights[i]
                seen[v, cells[i]] |= 1ULL << buckets[i]
            for c in range(k if size else 0):
                for i in range(size):
                    pulls[i] = weights[at + i] * contrasts[at + i, c]
                    loadings[v, cells[at + i], c] += pulls[i]
                add_rows(&scores[v, c, 0], &pulls[0], &contexts[at, 0], size)
    return result


def sweep(
    const float[:, :, ::1] sums,
    const float[:, :, ::1] loadings,
    const float[:, :, ::1] betas,
    const int64_t[::1] knots,
):
    """For the residuals sums − loadings @ betas: the squared length of their sum from each
    period on, and their sum under the hinge at each of the `knots`. See path.py."""
    cdef float[:, ::1] squares = np.empty((sums.shape[0], sums.shape[1]), np.float32)
    cdef float[:, :, ::1] hinges = np.empty((sums.shape[0], knots.shape[0], ROW), np.float32)
    cdef Py_ssize_t i, t, k, knot
    cdef float[ROW] tail, hinge
    with nogil:
        for i in range(sums.shape[0]):
            memset(tail, 0, sizeof(tail))
            memset(hinge, 0, sizeof(hinge))
            knot = knots.shape[0] - 1
            for t in range(sums.shape[1] - 1, -1, -1):
                if t == knots[knot]:
                    assign(&hinges[i, knot, 0], 1, hinge)
                    knot -= 1
                add(tail, 1, &sums[i, t, 0])
                for k in range(loadings.shape[2]):
                    add(tail, -loadings[i, t, k], &betas[i, k, 0])
                add(hinge, 1, tail)
                squares[i, t] = dot(tail, tail)
    return np.asarray(squares), np.asarray(hinges)
