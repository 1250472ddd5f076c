# Who uses a word, and what stands beside it. See collocation.py.

cdef packed struct Tally:
    float mass[2]
    int32_t uses[2]
    int32_t witnesses[2]
    int32_t witness[2]  # the last one, plus 1
    int32_t use  # the last one, plus 1


def count_witnesses(
    const int32_t[::1] tokens,
    const int64_t[::1] starts,
    const int64_t[::1] ends,
    const int32_t[::1] witnesses,
    Py_ssize_t n_words,
):
    """How many witnesses use each word. The documents of one witness are adjacent."""
    cdef int32_t[::1] counts = np.zeros(n_words + 1, np.int32)
    cdef int32_t[::1] last = np.full(n_words + 1, -1, np.int32)
    cdef Py_ssize_t i, j, word
    with nogil:
        for i in range(starts.shape[0]):
            for j in range(starts[i], ends[i]):
                word = tokens[j] + 1
                counts[word] += last[word] != witnesses[i]
                last[word] = witnesses[i]
    return np.asarray(counts)[1:]


def rank_collocates(
    const int32_t[:, ::1] near,
    const int64_t[::1] offsets,
    const int32_t[::1] itself,
    const uint8_t[::1] sides,
    const float[::1] weights,
    const int32_t[::1] witnesses,
    const float[::1] usual,
    const float[::1] surprisal,
    float borrowed,
    Py_ssize_t k,
    Py_ssize_t most,
):
    """For each word and side, the `k` strongest collocates: their ids, strengths and counts.

    Word i has the uses offsets[i]:offsets[i + 1], by witness.
    """
    shape = (offsets.shape[0] - 1, 2, k)
    result = np.full(shape, -1, np.int32), np.zeros(shape, np.float32), np.zeros(shape, np.int32)
    cdef int32_t[:, :, ::1] found = result[0], counts = result[2]
    cdef float[:, :, ::1] strengths = result[1]
    cdef int32_t[::1] memory = np.zeros(usual.shape[0] * sizeof(Tally) // 4, np.int32)
    cdef int32_t[::1] touched = np.empty(usual.shape[0] + 1, np.int32)
    cdef Tally *tallies = <Tally *> &memory[0]
    cdef Tally *tally
    cdef Py_ssize_t v, i, j, n, side, rank, nth, count
    cdef double step
    cdef int32_t word
    cdef float mass[2]
    cdef float margin[2]
    cdef float other, strength
    with nogil:
        for v in range(offsets.shape[0] - 1):
            n, mass[0], mass[1] = 0, 0, 0
            count = min(offsets[v + 1] - offsets[v], most)
            step = <double> (offsets[v + 1] - offsets[v]) / count
            for nth in range(count):
                i = offsets[v] + <Py_ssize_t> (nth * step)
                side = sides[i]
                mass[side] += weights[i]
                for j in range(SLOTS):
                    prefetch(tallies + near[min(i + <Py_ssize_t> (2 * step), near.shape[0] - 1), j])
                    word = near[i, j]
                    if word == usual.shape[0] or word == itself[v]:
                        continue
                    tally = tallies + word
                    if tally.use == i + 1:
                        continue
                    touched[n] = word
                    n += tally.use == 0
                    tally.use = <int32_t> i + 1
                    tally.mass[side] += weights[i]
                    tally.uses[side] += 1
                    tally.witnesses[side] += tally.witness[side] != witnesses[i] + 1
                    tally.witness[side] = witnesses[i] + 1

            # Two standard errors: the root of a share of n has a variance of about 1 / 4n.
            for side in range(2):
                other = mass[1 - side] + borrowed
                margin[side] = sqrtf(1 / mass[side] + mass[1 - side] / (other * other))
            for j in range(n):
                word = touched[j]
                tally = tallies + word
                for side in range(2):
                    if tally.witnesses[side] < WITNESSES // 2:
                        continue
                    other = tally.mass[1 - side] + borrowed * usual[word]
                    other /= mass[1 - side] + borrowed
                    strength = sqrtf(tally.mass[side] / mass[side]) - sqrtf(other) - margin[side]
                    strength *= surprisal[word]
                    rank = k
                    while rank > 0 and strength > strengths[v, side, rank - 1]:
                        if rank < k:
                            found[v, side, rank] = found[v, side, rank - 1]
                            strengths[v, side, rank] = strengths[v, side, rank - 1]
                            counts[v, side, rank] = counts[v, side, rank - 1]
                        rank -= 1
                    if rank < k:
                        found[v, side, rank], strengths[v, side, rank] = word, strength
                        counts[v, side, rank] = tally.uses[side]
                memset(tally, 0, sizeof(Tally))
    return result
