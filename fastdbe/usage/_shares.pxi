# Counts over a design's records. See design.py and witnesses.py.

def count_words(
    const int32_t[::1] tokens, const int64_t[:] starts, const int64_t[:] ends, Py_ssize_t n_words
):
    """The uses of each word in some documents, which may lie anywhere."""
    cdef int64_t[::1] counts = np.zeros(n_words + 1, np.int64)
    cdef Py_ssize_t i, j
    with nogil:
        for i in range(starts.shape[0]):
            j = min(i + AHEAD, starts.shape[0] - 1)
            prefetch_text(&tokens[0], starts[j], ends[j])
            for j in range(starts[i], ends[i]):
                counts[tokens[j] + 1] += 1
    return np.asarray(counts)[1:]


def count_presence(const int32_t[::1] witnesses, const int32_t[::1] spans):
    """How many witnesses write in just each set of spans. Set s holds span k if its bit k is 1."""
    cdef uint16_t[::1] sets = np.zeros(np.max(witnesses, initial=0) + 1, np.uint16)
    cdef int64_t[::1] counts = np.zeros(1 << SPANS, np.int64)
    cdef Py_ssize_t i
    with nogil:
        for i in range(witnesses.shape[0]):
            sets[witnesses[i]] |= 1 << spans[i]
        for i in range(sets.shape[0]):
            counts[sets[i]] += sets[i] > 0
    return np.asarray(counts)
