# Finds the documents that copy each other, or nearly. See copies.py.

cdef enum:
    HASHES = 8
    MOST_EDITS = 4  # two copies, each two words from the original


cdef inline uint32_t mix(uint64_t value) noexcept nogil:
    return <uint32_t> (((value ^ (value >> 29)) * 0xD6E8FEB86659FD93ULL) >> 32)


cdef void sign(const int32_t *text, Py_ssize_t n, uint32_t *signature) noexcept nogil:
    """The least of each of HASHES hashes, half of bigrams and half of trigrams; then one of all."""
    cdef Py_ssize_t i, k
    cdef uint64_t whole = 0, trigram = 0
    cdef uint32_t mixed[HASHES]
    cdef uint32_t two, three
    cdef uint32_t least[HASHES]
    cdef uint32_t odd[HASHES]
    for k in range(HASHES):
        least[k], odd[k] = 0xFFFFFFFFU, <uint32_t> (2 * k + 1) * 0x9E3779B1U
    for i in range(n):
        whole = (whole + <uint64_t> (text[i] + 2)) * 0x9E3779B97F4A7C15ULL
        trigram = (trigram << 22) + <uint64_t> (text[i] + 2)
        two, three = mix(trigram << 20), mix(trigram)
        for k in range(HASHES):
            mixed[k] = (two if k < HASHES // 2 else three) * odd[k]
        if i > 0:
            for k in range(HASHES):
                least[k] = min(least[k], mixed[k])
    for k in range(HASHES):
        signature[k] = least[k]
    signature[HASHES] = <uint32_t> (whole >> 32)


cdef Py_ssize_t edits(
    const int32_t *a, Py_ssize_t n, const int32_t *b, Py_ssize_t m, Py_ssize_t most
) noexcept nogil:
    """The edit distance, or -1 if it is over `most`, by how far each diagonal reaches."""
    cdef Py_ssize_t reach[2 * MOST_EDITS + 3]
    cdef Py_ssize_t *at = reach + MOST_EDITS + 1
    cdef Py_ssize_t e, k, i, left
    for k in range(2 * MOST_EDITS + 3):
        reach[k] = -1
    for e in range(most + 1):
        left = -1
        for k in range(-e, e + 1):
            i = min(max(at[k] + 1, at[k + 1] + 1, left), n, m - k)
            while i < n and i + k < m and a[i] == b[i + k]:
                i += 1
            left, at[k] = at[k], i
            if k == m - n and i == n:
                return e
    return -1


cdef bint is_copy(
    const int32_t *a,
    Py_ssize_t n,
    const int32_t *b,
    Py_ssize_t m,
    const float *surprisal,
    float least,
) noexcept nogil:
    cdef Py_ssize_t i, longer = max(n, m), most = min(MOST_EDITS, longer // 3, n, m)
    cdef Py_ssize_t distance = -1 if longer - min(n, m) > most else edits(a, n, b, m, most)
    cdef float total = 0
    if distance <= 0:
        return distance == 0
    for i in range(n):
        total += surprisal[a[i]] if a[i] >= 0 else 0
    return total * (longer - distance) >= least * n


cdef inline int32_t root(int32_t *parent, int32_t i) noexcept nogil:
    while parent[i] != i:
        parent[i] = parent[parent[i]]
        i = parent[i]
    return i


cdef void find_previous(
    const uint32_t[::1] hashes, uint64_t[::1] table, int32_t[::1] previous
) noexcept nogil:
    """For each document, the last one before it with its hash, or -1."""
    cdef Py_ssize_t i, n = hashes.shape[0]
    cdef uint64_t slot, mask = table.shape[0] - 1
    memset(&table[0], 0, table.shape[0] * sizeof(uint64_t))
    for i in range(n):
        prefetch(&table[hashes[min(i + 16, n - 1)] & mask])
        slot = hashes[i] & mask
        while table[slot] and table[slot] >> 32 != hashes[i]:
            slot = (slot + 1) & mask
        previous[i] = <int32_t> table[slot] - 1
        table[slot] = <uint64_t> hashes[i] << 32 | <uint64_t> (i + 1)


def link_copies(
    const int32_t[::1] tokens,
    const int64_t[::1] starts,
    const int64_t[::1] ends,
    const float[::1] surprisal,
    float least,
):
    """For each document, the first one to which a chain of copies links it.

    Near copies must share words whose `surprisal` adds up to `least`. A document is compared with
    the last one that had the same MinHash, or if it is short the last few, for each hash.
    """
    cdef Py_ssize_t i, j, k, other, _, n = starts.shape[0], bits = int(2 * n + 1).bit_length()
    cdef uint32_t[:, ::1] signatures = np.empty((HASHES + 1, n), np.uint32)
    cdef int32_t[::1] parent = np.arange(n, dtype=np.int32), previous = np.empty(n, np.int32)
    cdef uint64_t[::1] table = np.empty(1 << bits, np.uint64)
    cdef uint32_t signature[HASHES + 1]
    cdef int32_t a, b
    cdef const int32_t *text = &tokens[0]
    with nogil:
        for i in range(n):
            prefetch_text(text, starts[min(i + AHEAD, n - 1)], ends[min(i + AHEAD, n - 1)])
            sign(text + starts[i], ends[i] - starts[i], signature)
            for k in range(HASHES + 1):
                signatures[k, i] = signature[k]
        for k in range(HASHES + 1):
            find_previous(signatures[k], table, previous)
            for i in range(n):
                j = max(previous[min(i + 24, n - 1)], 0)
                prefetch(&starts[j])
                prefetch(&ends[j])
                prefetch(&parent[j])
                j = min(i + 12, n - 1)
                other = max(previous[j], 0)
                if previous[j] >= 0 and -MOST_EDITS <= ends[j] - starts[j] - ends[other] + starts[other] <= MOST_EDITS:
                    prefetch(text + starts[j])
                    prefetch(text + starts[other])
                j = previous[i]
                # In a short text, two copies of one original may be linked only through a third.
                for _ in range(MOST_EDITS if ends[i] - starts[i] < 3 * MOST_EDITS else 1):
                    if j < 0:
                        break
                    if parent[i] != parent[j] and is_copy(
                        text + starts[i], ends[i] - starts[i], text + starts[j], ends[j] - starts[j],
                        &surprisal[0], least,
                    ):
                        a, b = root(&parent[0], <int32_t> i), root(&parent[0], <int32_t> j)
                        parent[max(a, b)] = min(a, b)
                    j = previous[j]
        for i in range(n):
            parent[i] = parent[parent[i]]
    return np.asarray(parent)
