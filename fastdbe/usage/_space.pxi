# From windows and passages of words to sums of their vectors. See space.py.

cdef enum:
    PASSAGE = 40  # tokens that share a topic, at most

TOPIC_PASSAGE = PASSAGE


cdef inline Py_ssize_t part_of(Py_ssize_t slot) noexcept nogil:
    """0 for the word before, 1 for the word after and 2 for the others."""
    return 0 if slot == REACH - 1 else 1 if slot == REACH else 2


cdef inline void normalise(float *row) noexcept nogil:
    assign(row, ONE / max(sqrtf(dot(row, row)), <float> 1e-9), row)


cdef void embed_rows(
    const int32_t[:, ::1] words,
    const float[:, ::1] strengths,
    const uint32_t[:, :, ::1] tables,
    const float[::1] centre,
    float[:, ::1] contexts,
) noexcept nogil:
    cdef Py_ssize_t i, j, n = words.shape[0]
    cdef const uint32_t *parts[SLOTS]
    cdef const uint32_t *row
    cdef float total[ROW]
    cdef float *context = NULL
    for j in range(SLOTS):
        parts[j] = &tables[part_of(j), 0, 0]
    for i in range(n):
        for j in range(SLOTS):
            row = parts[j] + words[min(i + 4, n - 1), j] * (ROW // 2)
            prefetch(row)
            prefetch(row + ROW // 4)
        assign(total, -1, &centre[0])
        for j in range(SLOTS):
            add_narrow(total, strengths[i, j], parts[j] + words[i, j] * (ROW // 2))
        context = &contexts[i, 0]
        assign(context, 1, total)
        # The row before is complete by now, so nothing waits for the root.
        if i > 0:
            normalise(context - ROW)
    if n > 0:
        normalise(context)


def embed(
    const int32_t[:, ::1] words,
    const float[:, ::1] strengths,
    const uint32_t[:, :, ::1] tables,
    const float[::1] centre,
):
    """Sum each window's rows of tables[0] (the word before), [1] (after) and [2] (the others).

    Returns the sums' directions from `centre`. The tables are those of `space.narrow`.
    """
    cdef float[:, ::1] contexts = aligned((words.shape[0], ROW), np.float32)
    with nogil:
        embed_rows(words, strengths, tables, centre, contexts)
    return np.asarray(contexts)


cdef void add_windows(
    const int32_t[:, ::1] words,
    const float[:, ::1] strengths,
    const int64_t[::1] edges,
    const float[:, ::1] table,
    float[:, ::1] sums,
) noexcept nogil:
    cdef Py_ssize_t v, i, j, d, dim = table.shape[1] - ROW
    cdef const float *row
    cdef float *total
    cdef float strength
    for v in range(edges.shape[0] - 1):
        for i in range(edges[v], edges[v + 1]):
            for j in range(SLOTS):
                row = &table[words[min(i + 1, words.shape[0] - 1), j], 0]
                for d in range((dim + ROW + 15) // 16):
                    prefetch(row + 16 * d)
                row, total = &table[words[i, j], 0], &sums[v, dim * part_of(j)]
                strength = strengths[i, j]
                for d in range(dim):
                    total[d] += strength * row[d]
                add(&sums[v, 3 * dim], strength, row + dim)


def sum_windows(
    const int32_t[:, ::1] words,
    const float[:, ::1] strengths,
    const int64_t[::1] edges,
    const float[:, ::1] table,
):
    """For the windows between each two `edges`, four sums of `table`'s rows side by side.

    A row is a vector, which each of the window's three parts sums, and then a topic of ROW
    coordinates, which the whole window does.
    """
    cdef float[:, ::1] sums = np.zeros((edges.shape[0] - 1, 3 * table.shape[1] - 2 * ROW), np.float32)
    with nogil:
        add_windows(words, strengths, edges, table, sums)
    return np.asarray(sums)


def thin_passages(
    const int32_t[::1] tokens,
    const int64_t[::1] starts,
    const int64_t[::1] ends,
    const float[::1] kept,
):
    """Cut documents into equal passages, and keep the share `kept` of each word's uses.

    Returns those words, with -1 after each passage.
    """
    cdef int32_t[::1] words = np.empty(2 * np.subtract(ends, starts).sum() + 1, np.int32)
    cdef float[::1] credit = np.zeros(kept.shape[0], np.float32)
    cdef Py_ssize_t i, k, n = 0, place, length, passages
    cdef int32_t word
    cdef bint taken
    with nogil:
        for i in range(starts.shape[0]):
            k = min(i + AHEAD, starts.shape[0] - 1)
            prefetch_text(&tokens[0], starts[k], ends[k])
            length = ends[i] - starts[i]
            passages = (length + PASSAGE - 1) // PASSAGE
            for k in range(passages):
                for place in range(k * length // passages, (k + 1) * length // passages):
                    word = tokens[starts[i] + place]
                    if word >= 0:
                        credit[word] += kept[word]
                        taken = credit[word] >= 1
                        credit[word] -= taken
                        words[n] = word
                        n += taken
                words[n], n = -1, n + 1
    return np.array(words[:n])


def sum_passages(const int32_t[::1] words, const float[:, :] vectors):
    """For each word, sum the `vectors` of the others in its passages, of `thin_passages`.

    They have 8 coordinates, so that a word's vector and its sum share a cache line.
    """
    table = aligned((vectors.shape[0], 2, 8), np.float32, np.zeros)
    table[:, 0] = vectors
    cdef float[:, :, ::1] rows = table
    cdef float total[8]
    cdef float *row
    cdef Py_ssize_t i, first = 0, end, n = words.shape[0]
    with nogil:
        while first < n:
            memset(total, 0, sizeof(total))
            end = first
            while words[end] >= 0:
                prefetch(&rows[max(words[min(end + 2 * AHEAD, n - 1)], 0), 0, 0])
                add_eight(total, 1, &rows[words[end], 0, 0])
                end += 1
            for i in range(first, end):
                row = &rows[words[i], 0, 0]
                add_eight(row + 8, 1, total)
                add_eight(row + 8, -1, row)
            first = end + 1
    return table[:, 1]


cdef inline void add_eight(float *total, float scale, const float *row) noexcept nogil:
    cdef float sums[8]
    cdef Py_ssize_t d
    for d in range(8):
        sums[d] = total[d] + scale * row[d]
    for d in range(8):
        total[d] = sums[d]
