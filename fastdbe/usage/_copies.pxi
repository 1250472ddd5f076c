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
    """For two texts that `may_copy` each other."""
    cdef Py_ssize_t i, longer = max(n, m), distance = edits(a, n, b, m, most_edits(n, m))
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


cdef packed struct Text:
    int64_t start
    int32_t length
    uint32_t sketch  # a bit for each of its words, by their hashes

TEXT = np.dtype([("start", "i8"), ("length", "i4"), ("sketch", "u4")])


def sketch_texts(const int32_t[::1] tokens, const int64_t[::1] starts, const int64_t[::1] ends):
    """The record of each of some documents."""
    cdef Py_ssize_t i, j, n = starts.shape[0]
    result = np.empty(n, TEXT)
    cdef Text[::1] texts = result
    cdef uint32_t sketch
    with nogil:
        for i in range(n):
            prefetch_text(&tokens[0], starts[min(i + AHEAD, n - 1)], ends[min(i + AHEAD, n - 1)])
            sketch = 0
            for j in range(starts[i], ends[i]):
                sketch |= 1U << (<uint32_t> (tokens[j] + 2) * 0x9E3779B1U >> 27)
            texts[i] = Text(starts[i], <int32_t> (ends[i] - starts[i]), sketch)
    return result


cdef inline Py_ssize_t most_edits(Py_ssize_t n, Py_ssize_t m) noexcept nogil:
    return min(MOST_EDITS, max(n, m) // 3, n, m)


cdef inline bint may_copy(Text a, Text b) noexcept nogil:
    """Without reading them: an edit moves the length by at most one, and so the sketch each way."""
    cdef Py_ssize_t only = max(count_bits(a.sketch & ~b.sketch), count_bits(b.sketch & ~a.sketch))
    return max(only, a.length - b.length, b.length - a.length) <= most_edits(a.length, b.length)


def sign_documents(const int32_t[::1] tokens, const Text[::1] texts):
    """The signature of each document."""
    cdef Py_ssize_t i, n = texts.shape[0]
    cdef uint32_t[:, ::1] signatures = np.empty((n, HASHES + 1), np.uint32)
    cdef Text later
    with nogil:
        for i in range(n):
            later = texts[min(i + AHEAD, n - 1)]
            prefetch_text(&tokens[0], later.start, later.start + later.length)
            sign(&tokens[0] + texts[i].start, texts[i].length, &signatures[i, 0])
    return np.asarray(signatures)


def find_previous(const uint32_t[::1] hashes, uint32_t part, uint32_t parts, int32_t[::1] previous):
    """For each document whose hash lies in one of so many `parts`, a power of two: the last one
    before it with that hash, or -1."""
    cdef Py_ssize_t i, k, m, first, n = hashes.shape[0]
    cdef uint64_t slot, size = 0
    cdef int32_t own[256]
    cdef uint64_t slots[256]
    with nogil:
        for i in range(n):
            size += hashes[i] & (parts - 1) == part
    size = 2 * size + 1
    cdef uint64_t[::1] table = np.zeros(size, np.uint64)
    with nogil:
        for first in range(0, n, 256):
            m = 0
            for i in range(first, min(first + 256, n)):
                own[m] = <int32_t> i
                m += hashes[i] & (parts - 1) == part
            for k in range(m):
                slots[k] = mix(hashes[own[k]]) * size >> 32
                prefetch(&table[slots[k]])
            for k in range(m):
                i, slot = own[k], slots[k]
                while table[slot] and table[slot] >> 32 != hashes[i]:
                    slot = slot + 1 if slot + 1 < size else 0
                previous[i] = <int32_t> table[slot] - 1
                table[slot] = <uint64_t> hashes[i] << 32 | <uint64_t> (i + 1)


def find_links(
    const int32_t[::1] tokens,
    const Text[::1] texts,
    const int32_t[::1] previous,
    const int32_t[::1] parent,
    const float[::1] surprisal,
    float least,
    Py_ssize_t first,
    Py_ssize_t last,
):
    """The pairs of copies, not yet under one `parent`, among some documents and their `previous`.

    Near copies must share words whose `surprisal` adds up to `least`.
    """
    cdef int32_t[:, ::1] links = np.empty((MOST_EDITS * (last - first), 2), np.int32)
    cdef int32_t[256][2] pairs, likely
    cdef Py_ssize_t start, i, j, k, depth, count, left, m, n = 0
    cdef const int32_t *text = &tokens[0]
    with nogil:
        # Some hundreds of chains are walked side by side, so that their cache misses overlap.
        for start in range(first, last, 256):
            count = 0
            for i in range(start, min(start + 256, last)):
                pairs[count][0], pairs[count][1] = <int32_t> i, previous[i]
                count += previous[i] >= 0
            for depth in range(MOST_EDITS):
                for k in range(count):
                    prefetch(&texts[pairs[k][1]])
                    prefetch(&previous[pairs[k][1]])
                left = m = 0
                for k in range(count):
                    i, j = pairs[k][0], pairs[k][1]
                    likely[m][0], likely[m][1] = <int32_t> i, <int32_t> j
                    m += may_copy(texts[i], texts[j])
                    # In a short text, two copies of one original may be linked only through a third.
                    pairs[left][0], pairs[left][1] = <int32_t> i, previous[j]
                    left += (previous[j] >= 0) & (texts[i].length < 3 * MOST_EDITS)
                count = left
                for k in range(m):
                    prefetch(&parent[likely[k][1]])
                    prefetch(text + texts[likely[k][0]].start)
                    prefetch(text + texts[likely[k][1]].start)
                for k in range(m):
                    i, j = likely[k][0], likely[k][1]
                    if parent[i] != parent[j] and is_copy(
                        text + texts[i].start, texts[i].length, text + texts[j].start, texts[j].length,
                        &surprisal[0], least,
                    ):
                        links[n, 0], links[n, 1], n = <int32_t> i, <int32_t> j, n + 1
    return np.array(links[:n])


def unite(int32_t[::1] parent, const int32_t[:, ::1] links):
    """Make each document's `parent` the first one to which a chain of links joins it."""
    cdef Py_ssize_t i
    cdef int32_t a, b
    with nogil:
        for i in range(links.shape[0]):
            a, b = root(&parent[0], links[i, 0]), root(&parent[0], links[i, 1])
            parent[max(a, b)] = min(a, b)
        for i in range(parent.shape[0]):
            parent[i] = parent[parent[i]]
