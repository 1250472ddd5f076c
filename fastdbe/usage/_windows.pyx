# cython: language_level=3, boundscheck=False, wraparound=False, cdivision=True
# cython: initializedcheck=False
"""The loops over text. All release the GIL; the Python callers own and check the arrays."""

from libc.math cimport sqrtf

include "_shared.pxi"

cdef enum:
    REACH = 5  # words on each side of a use
    SLOTS = 2 * REACH
    AHEAD = 12  # uses between a prefetch and its read
    PART = 256  # tokens that are indexed at a time
    PASSAGE = 40  # tokens, at most

cdef packed struct Document:
    int64_t start
    int32_t length
    int32_t number
    int32_t period
    int32_t cluster
    int32_t stratum
    int32_t original  # what its copies have in common, or -1 if it has none

cdef struct Found:
    int32_t document
    int32_t place
    int32_t word
    int32_t span

WINDOW = REACH
MULTIPLIERS = np.random.default_rng(0).integers(2**64, size=SLOTS + 1, dtype=np.uint64) | 1
DOCUMENT = np.dtype(
    [("start", "i8")]
    + [(name, "i4") for name in ("length", "number", "period", "cluster", "stratum", "original")]
)


def index_uses(
    const int32_t[::1] tokens,
    const Document[::1] documents,
    const int32_t[::1] span_of,
    const uint8_t[::1] wanted,
    int32_t first,
    uint32_t[:, :, ::1] sampler,
    int64_t[::1] cursor,
    int32_t[:, ::1] uses,
):
    """File each sampled use, as (row of `documents`, place in it), at its word's cursor.

    Only a word w with wanted[w + 1] is sought; in the other arrays, words count from `first`.
    sampler[word, span] is (share, credit), in units of 2^-31: each use adds the share to the
    credit, and is kept when that reaches 1.
    """
    cdef Py_ssize_t i = 0, k, n, kept, place = 0, end, n_spans = sampler.shape[1]
    cdef const uint8_t *marks = &wanted[0] + 1
    cdef Found found[2 * PART]
    cdef const int32_t *text
    cdef uint32_t *cell
    cdef uint32_t credit
    cdef int32_t span
    with nogil:
        # Three loops over some hundreds of tokens, since which are kept is too irregular for a branch.
        while i < documents.shape[0]:
            n = 0
            while n < PART and i < documents.shape[0]:
                k = min(i + AHEAD, documents.shape[0] - 1)
                prefetch(&tokens[documents[k].start])
                prefetch(&tokens[documents[k].start + min(documents[k].length - 1, 16)])
                prefetch(&tokens[documents[k].start + min(documents[k].length - 1, 32)])
                text, span = &tokens[documents[i].start], span_of[documents[i].period]
                end = min(place + PART, documents[i].length)
                for k in range(place, end):
                    found[n] = Found(<int32_t> i, <int32_t> k, text[k] - first, span)
                    n += marks[text[k]]
                place = end
                if end == documents[i].length:
                    i, place = i + 1, 0
            kept = 0
            for k in range(n):
                cell = &sampler[0, 0, 0] + 2 * (found[k].word * n_spans + found[k].span)
                credit = cell[0] + cell[1]
                cell[1], found[kept] = credit & 0x7FFFFFFF, found[k]
                kept += credit >> 31
            for k in range(kept):
                end = cursor[found[k].word]
                uses[end, 0], uses[end, 1] = found[k].document, found[k].place
                cursor[found[k].word] = end + 1


cdef inline bint seen_before(uint64_t *table, uint64_t mask, uint64_t key) noexcept nogil:
    cdef uint64_t slot = (key >> 32) & mask
    key |= 1
    while table[slot] != 0:
        if table[slot] == key:
            return True
        slot = (slot + 1) & mask
    table[slot] = key
    return False


cdef inline void damp_dispersed(
    const int32_t *words, Py_ssize_t n, const float *dispersion, float *together
) noexcept nogil:
    """Inflate the counts of the two of `n` distinct neighbours whose own rise or fall could move
    the word most."""
    cdef int32_t word, first = -1, second = -1
    cdef float push, most = 0, next_most = 0
    cdef Py_ssize_t i
    for i in range(n):
        word = words[i]
        push = together[word] * dispersion[word]
        if push > next_most:
            if push > most:
                first, second, most, next_most = word, first, push, most
            else:
                second, next_most = word, push
    if first >= 0:
        together[first] += most
    if second >= 0:
        together[second] += next_most


cdef inline Py_ssize_t read_side(
    const int32_t *text,
    Py_ssize_t available,
    Py_ssize_t step,
    const uint8_t *skipped,
    int32_t gap,
    int32_t *words,
) noexcept nogil:
    """Fill REACH `words` outwards from a use, and return how many beyond the nearest are known."""
    cdef Py_ssize_t i = 0, n = 0, known = 0
    cdef int32_t word
    while n < REACH and i < available:
        i += 1
        word = <int32_t> min(<unsigned> text[i * step], <unsigned> gap)
        words[n * step] = word
        n += 1 - skipped[word]
    for i in range(n, REACH):
        words[i * step] = gap
    for i in range(1, REACH):
        known += words[i * step] != gap
    return known


cdef wide soften(
    Py_ssize_t n,
    const int32_t *words,
    const float *weights,
    const float *together,
    float scale,
    float *strengths,
) noexcept nogil:
    """Weaken each neighbour by the weight of the other uses that have it."""
    cdef Py_ssize_t i, j
    cdef float others[SLOTS]
    for i in range(n):
        for j in range(SLOTS):
            others[j] = together[words[i * SLOTS + j]] - weights[i]
        for j in range(SLOTS):
            strengths[i * SLOTS + j] /= 1 + scale * others[j]


def read_windows(
    const int32_t[::1] tokens,
    const Document[::1] documents,
    const int32_t[:, ::1] uses,
    const int64_t[::1] offsets,
    const float[::1] dispersion,
    const uint8_t[::1] skipped,
    int copy_length,
    float correlation,
    float collocation,
):
    """Read the window round each use; word i has uses[offsets[i]:offsets[i + 1]], by cluster.

    A third column of `uses` gives their extents in tokens. `dispersion` and `skipped` have an entry
    for each word, and one for a gap. A negative `copy_length` keeps all copies. Returns the fields
    of `uses.Windows`.
    """
    cdef int32_t vocabulary = <int32_t> dispersion.shape[0] - 1
    cdef Py_ssize_t n_words = offsets.shape[0] - 1, total = offsets[n_words] - offsets[0]
    result = (
        np.empty((total, 3), np.int32),
        np.empty(total, np.int32),
        np.empty(total, np.int32),
        np.empty(total, np.int32),
        np.empty(total, np.float32),
        np.empty((total, SLOTS), np.int32),
        np.empty((total, SLOTS), np.float32),
    )
    cdef int64_t[::1] kept = np.zeros(n_words + 1, np.int64)
    cdef int32_t[:, ::1] places = result[0], words = result[5]
    cdef int32_t[::1] periods = result[1], clusters = result[2], strata = result[3]
    cdef float[::1] weights = result[4], together = np.zeros(vocabulary + 1, np.float32)
    cdef float[:, ::1] strengths = result[6]
    cdef uint64_t[::1] table = np.empty(8 * np.diff(offsets).max(initial=0) + 1, np.uint64)
    cdef Py_ssize_t v, i, j, n = 0, first, run, end, place, far, n_met, rest = 0
    cdef int32_t[::1] met = np.empty(vocabulary + 2, np.int32)
    cdef int32_t word
    cdef const int32_t *text
    cdef Document document
    cdef uint64_t key, size
    cdef bint copied = False, every = copy_length < 0
    cdef float weight, mass, scale
    cdef const uint64_t[::1] odd = MULTIPLIERS
    with nogil:
        for v in range(n_words):
            first, size = n, 1
            while size < <uint64_t> (4 * (offsets[v + 1] - offsets[v])):
                size *= 2
            memset(&table[0], 0, size * sizeof(uint64_t))
            for i in range(offsets[v], offsets[v + 1]):
                if i + 2 * AHEAD < offsets[n_words]:
                    prefetch(&documents[uses[i + 2 * AHEAD, 0]].start)
                    place = documents[uses[i + AHEAD, 0]].start + uses[i + AHEAD, 1]
                    prefetch(&tokens[max(place - REACH, 0)])
                    prefetch(&tokens[min(place + REACH, tokens.shape[0] - 1)])
                document, place = documents[uses[i, 0]], uses[i, 1]
                # Of the documents that copy each other, the first stands for all.
                if i == offsets[v] or uses[i, 0] != uses[i - 1, 0]:
                    key = <uint64_t> (document.original + 1) * 0xD6E8FEB86659FD93ULL
                    copied = document.original >= 0 and seen_before(&table[0], size - 1, key)
                if copied and not every:
                    continue
                if uses.shape[1] > 2:
                    rest = uses[i, 2] - 1
                text, end = &tokens[document.start + place], document.length - place - rest - 1
                far = read_side(text, place, -1, &skipped[0], vocabulary, &words[n, REACH - 1])
                far += read_side(text + rest, end, 1, &skipped[0], vocabulary, &words[n, REACH])
                # The far words are averaged, so that more gaps do not pass for a change.
                scale = <float> (SLOTS - 2) / max(far, 1)
                # Short windows can coincide by chance: only a cluster's own repeats are copies.
                key = odd[SLOTS] * (document.length < copy_length) * <uint64_t> (document.cluster + 1)
                for j in range(SLOTS):
                    strengths[n, j] = 1 if REACH - 1 <= j <= REACH else scale
                    key += odd[j] * <uint64_t> words[n, j]
                if every or not seen_before(&table[0], size - 1, key):
                    places[n, 0], places[n, 1] = document.number, <int32_t> place
                    periods[n], clusters[n] = document.period, document.cluster
                    places[n, 2], strata[n] = <int32_t> rest + 1, document.stratum
                    n += 1
            kept[v + 1] = n

            run, mass, n_met = first, 0, 0
            while run < n:
                end = run + 1
                while end < n and clusters[end] == clusters[run]:
                    end += 1
                weight = 1 / (1 + correlation * (end - run - 1))
                for i in range(run, end):
                    weights[i] = weight
                    mass += weight
                    for j in range(SLOTS):
                        word = met[n_met] = words[i, j]
                        n_met += together[word] == 0
                        together[word] += weight
                run = end
            damp_dispersed(&met[0], n_met, &dispersion[0], &together[0])
            scale = 1 / (collocation * mass)
            soften(n - first, &words[first, 0], &weights[first], &together[0], scale, &strengths[first, 0])
            for i in range(n_met):
                together[met[i]] = 0
    return np.asarray(kept), *[array[:n] for array in result]


include "_embedding.pxi"
