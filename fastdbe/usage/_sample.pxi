# Finds words' uses, samples them and reads the windows round them. See sample.py.

cdef enum:
    SLOTS = 2 * REACH

cdef packed struct Document:
    int64_t start
    int64_t end
    int32_t number
    int32_t period
    int32_t witness
    int32_t stratum

DOCUMENT = np.dtype(
    [("start", "i8"), ("end", "i8")] + [(n, "i4") for n in ("number", "period", "witness", "stratum")]
)
MULTIPLIERS = np.random.default_rng(0).integers(2**64, size=SLOTS + 1, dtype=np.uint64) | 1


def find_uses(
    const int32_t[::1] tokens,
    const int64_t[:] starts,
    const int64_t[:] ends,
    Py_ssize_t i,
    const uint8_t[::1] wanted,
    int64_t[::1] cursor,
    int32_t[:, ::1] uses,
):
    """File each use of a word w with wanted[w + 1], as (document, place), at the word's cursor.

    It begins at document `i`.
    """
    cdef Py_ssize_t k, n, row, place = 0, end
    cdef const uint8_t *marks = &wanted[0] + 1
    cdef int32_t found[512][3]
    cdef const int32_t *text
    with nogil:
        # Two loops over some hundreds of tokens, since which are wanted is too irregular for a branch.
        while i < starts.shape[0]:
            n = 0
            while n < 256 and i < starts.shape[0]:
                k = min(i + AHEAD, starts.shape[0] - 1)
                prefetch_text(&tokens[0], starts[k], ends[k])
                text, end = &tokens[0] + starts[i], min(place + 256, ends[i] - starts[i])
                for k in range(place, end):
                    found[n][0], found[n][1], found[n][2] = <int32_t> i, <int32_t> k, text[k]
                    n += marks[text[k]]
                place = end
                if end == ends[i] - starts[i]:
                    i, place = i + 1, 0
            for k in range(n):
                row = cursor[found[k][2]]
                uses[row, 0], uses[row, 1], cursor[found[k][2]] = found[k][0], found[k][1], row + 1
                prefetch(&uses[row, 0] + 16)


# A part of the documents, such as a period, that gets its own share of a word's sample.
cdef struct Cell:
    int64_t size  # its uses, after each witness's cap
    int64_t count  # of the current witness's uses, and then of those that were kept
    uint32_t rate  # the share to read, of WHOLE
    uint32_t credit  # each use adds the rate, and is read when this reaches WHOLE

cdef enum:
    WHOLE = 1 << 30


cdef Py_ssize_t cap_witnesses(
    const int32_t[:, ::1] uses, Py_ssize_t first, Py_ssize_t last, const int32_t[:, ::1] places,
    Py_ssize_t cap, Cell *cells, int32_t[:, ::1] left,
) noexcept nogil:
    """Leave the index and cell of an even `cap` of each witness's uses in a cell, and count them."""
    cdef Py_ssize_t i, k, n = 0, run = 0, end
    cdef int32_t witness
    cdef Cell *cell
    for i in range(first, last):
        prefetch(&places[uses[min(i + 2 * AHEAD, last - 1), 0], 0])
        witness = places[uses[i, 0], 1]
        run = n if i == first or witness != places[uses[i - 1, 0], 1] else run
        left[n, 0], left[n, 1], n = <int32_t> (i - first), places[uses[i, 0], 0], n + 1
        if n - run > cap and (i + 1 == last or witness != places[uses[i + 1, 0], 1]):
            for k in range(run, n):
                cells[left[k, 1]].count += 1
            end, n = n, run
            for k in range(run, end):
                cell = cells + left[k, 1]
                cell.credit += cap
                left[n, 0], left[n, 1] = left[k, 0], left[k, 1]
                n += cell.credit >= cell.count
                cell.credit -= cell.count * (cell.credit >= cell.count)
            for k in range(run, n):
                cells[left[k, 1]].count = cells[left[k, 1]].credit = 0
    for k in range(n):
        cells[left[k, 1]].size += 1
    return n


cdef double share_out(double limit, Cell *cells, Py_ssize_t n_cells) noexcept nogil:
    """Give each cell its rate, and return the quota of those that cannot be read whole."""
    cdef Py_ssize_t i, unfilled = 1
    cdef double level = 0, spare = 1
    while unfilled and spare > 0.5:
        spare, unfilled = limit, 0
        for i in range(n_cells):
            spare -= min(cells[i].size, level)
            unfilled += cells[i].size > level
        level += spare / max(unfilled, 1)
    for i in range(n_cells):
        cells[i].rate = <uint32_t> (WHOLE * (level / cells[i].size if cells[i].size > level else 1))
    return level


cdef inline bint seen_before(uint64_t *table, uint64_t mask, uint64_t key) noexcept nogil:
    cdef uint64_t slot = (key >> 32) & mask
    key |= 1
    while table[slot] != 0:
        if table[slot] == key:
            return True
        slot = (slot + 1) & mask
    table[slot] = key
    return False


cdef inline Py_ssize_t read_side(
    const int32_t *text, Py_ssize_t available, Py_ssize_t step, const uint8_t *skipped, int32_t gap,
    int32_t *near, int32_t *words,
) noexcept nogil:
    """Outwards from a use, fill REACH `near` tokens as they stand and as many `words` that are not
    skipped. Return how many of those beyond the nearest are known."""
    cdef Py_ssize_t i, n = 0, known = 0
    cdef int32_t word
    for i in range(REACH):
        word = text[min(i + 1, available) * step]
        word = near[i * step] = words[n * step] = word if (i < available) & (word >= 0) else gap
        n += 1 - skipped[word]
    i = REACH
    while n < REACH:
        i += 1
        word = words[n * step] = text[i * step] if i <= available and text[i * step] >= 0 else gap
        n += 1 - skipped[word]
    for i in range(1, REACH):
        known += words[i * step] != gap
    return known


cdef inline void damp_swinging(
    const int32_t *words, Py_ssize_t n, const float *swings, float *together
) noexcept nogil:
    """Inflate the counts of the two of `n` distinct neighbours whose own rise or fall could move
    the word most."""
    cdef int32_t word, first = -1, second = -1
    cdef float push, most = 0, next_most = 0
    cdef Py_ssize_t i
    for i in range(n):
        word = words[i]
        push = together[word] * swings[word]
        if push > most:
            first, second, most, next_most = word, first, push, most
        elif push > next_most:
            second, next_most = word, push
    if first >= 0:
        together[first] += most
    if second >= 0:
        together[second] += next_most


cdef void weigh_uses(
    Py_ssize_t n, const int32_t *witnesses, const int32_t *words, float correlation,
    float collocation, const float *swings, float *together, int32_t *met, float *weights, float *strengths,
) noexcept nogil:
    """Weigh each use by its witness's others, and each neighbour by the other uses that have it."""
    cdef Py_ssize_t i, j, end, run = 0, n_met = 0
    cdef int32_t word
    cdef float mass = 0, scale, weight
    cdef float others[SLOTS]
    while run < n:
        end = run + 1
        while end < n and witnesses[end] == witnesses[run]:
            end += 1
        weight = ONE / (ONE + correlation * (end - run - 1))
        for i in range(run, end):
            weights[i], mass = weight, mass + weight
            for j in range(SLOTS):
                word = met[n_met] = words[i * SLOTS + j]
                n_met += together[word] == 0
                together[word] += weight
        run = end
    damp_swinging(met, n_met, swings, together)
    scale = 1 / (collocation * mass)
    for i in range(n):
        for j in range(SLOTS):
            others[j] = together[words[i * SLOTS + j]] - weights[i]
        for j in range(SLOTS):
            strengths[i * SLOTS + j] /= ONE + scale * others[j]
    for i in range(n_met):
        together[met[i]] = 0


def read_uses(
    const int32_t[::1] tokens,
    const Document[::1] documents,
    const int32_t[:, ::1] places,
    Py_ssize_t n_cells,
    const int64_t[::1] offsets,
    const int32_t[:, ::1] uses,
    const int32_t[::1] extents,
    const uint8_t[::1] skipped,
    const float[::1] swings,
    const int64_t[::1] limits,
    bint copies,
    float correlation,
    float collocation,
):
    """The work of `sample.read_windows`. Word v has uses[offsets[v]:offsets[v + 1]].

    `places` has each document's cell and witness, and `extents` the tokens of each use, unless all
    have one. Returns the new offsets; the uses' places among all tokens; their document, extent,
    period, witness and stratum; their weights; and their `near` tokens, `words` and `strengths`.
    """
    counts = np.diff(offsets)
    cdef const int64_t[::1] rooms = np.minimum(counts, 2 * np.asarray(limits) + n_cells)
    cdef Py_ssize_t total = np.sum(rooms), longest = counts.max(initial=0) + 1
    cdef int64_t[::1] edges = np.zeros(offsets.shape[0], np.int64), found = np.empty(total, np.int64)
    cdef int32_t[:, ::1] about = np.empty((5, total), np.int32)
    cdef int32_t[:, :, ::1] windows = np.empty((2, total, SLOTS), np.int32)
    cdef int32_t[:, ::1] left = np.empty((longest, 2), np.int32), picks = np.empty_like(left)
    cdef int32_t[::1] met = np.empty(skipped.shape[0] + 1, np.int32)
    cdef float[::1] weights = np.empty(total, np.float32), together = np.zeros(len(skipped), "f4")
    cdef float[:, ::1] strengths = np.empty((total, SLOTS), np.float32)
    cdef uint64_t[::1] table = np.empty(8 * np.max(rooms, initial=0) + 1, np.uint64)
    cdef uint8_t[::1] memory = np.zeros(n_cells * sizeof(Cell), np.uint8)
    cdef const uint64_t[::1] odd = MULTIPLIERS
    cdef Cell *cells = <Cell *> &memory[0]
    cdef Cell *cell
    cdef const Document *own
    cdef const int32_t *text
    cdef int32_t *near
    cdef Py_ssize_t v, i, j, k, n = 0, first, count, n_picks, at, extent, far, cap
    cdef int32_t gap = <int32_t> skipped.shape[0] - 1
    cdef uint64_t key, size
    cdef double quota = 0
    cdef bint thinned, again
    with nogil:
        for v in range(offsets.shape[0] - 1):
            first, count, size, again = offsets[v], offsets[v + 1] - offsets[v], 1, True
            cap = limits[v] // (2 * WITNESSES) + 1
            thinned = count > cap
            if thinned:
                memset(cells, 0, n_cells * sizeof(Cell))
                count = cap_witnesses(uses, first, first + count, places, cap, cells, left)
                quota = share_out(limits[v], cells, n_cells)
            while size < <uint64_t> (4 * rooms[v]):
                size *= 2
            while again:
                n, n_picks, again = edges[v], 0, False
                for k in range(n_cells if thinned else 0):
                    cells[k].credit, cells[k].count = WHOLE // 2, 0
                for i in range(count):
                    picks[n_picks, 0], picks[n_picks, 1], k = <int32_t> i, 0, 1
                    if thinned:
                        picks[n_picks, 0], picks[n_picks, 1], cell = left[i, 0], left[i, 1], cells + left[i, 1]
                        k, cell.credit = (cell.credit + cell.rate) // WHOLE, (cell.credit + cell.rate) % WHOLE
                    n_picks += k
                memset(&table[0], 0, size * sizeof(uint64_t))
                for k in range(n_picks):
                    if n - edges[v] == rooms[v]:
                        break
                    prefetch(&documents[uses[ahead(picks, k + 2 * AHEAD, n_picks, first, uses), 0]].start)
                    i = ahead(picks, k + AHEAD, n_picks, first, uses)
                    at = documents[uses[i, 0]].start + uses[i, 1]
                    prefetch(&tokens[max(at - REACH, 0)])
                    prefetch(&tokens[min(at + REACH, tokens.shape[0] - 1)])

                    i, near = first + picks[k, 0], &windows[0, n, 0]
                    own, extent = &documents[uses[i, 0]], extents[i] if extents.shape[0] else 1
                    at = found[n] = own.start + uses[i, 1]
                    text, j = &tokens[at], own.end - at - extent
                    far = read_side(text, uses[i, 1], -1, &skipped[0], gap, near + REACH - 1, &windows[1, n, REACH - 1])
                    far += read_side(text + extent - 1, j, 1, &skipped[0], gap, near + REACH, &windows[1, n, REACH])
                    # Short windows can coincide by chance: only a witness's own repeats are copies.
                    key = odd[SLOTS] * (own.end - own.start < 3 * REACH) * <uint64_t> (own.witness + 1)
                    for j in range(SLOTS):
                        # The far words are averaged, so that more gaps do not pass for a change.
                        strengths[n, j] = ONE if REACH - 1 <= j <= REACH else <float> (SLOTS - 2) / max(far, 1)
                        key += odd[j] * <uint64_t> near[j]
                    if copies or not seen_before(&table[0], size - 1, key):
                        about[0, n], about[1, n], about[2, n] = own.number, <int32_t> extent, own.period
                        about[3, n], about[4, n], n = own.witness, own.stratum, n + 1
                        cells[picks[k, 1]].count += 1
                # Where copies took up most of a cell's quota, more of the cell is read.
                for k in range(n_cells if thinned else 0):
                    if cells[k].rate < WHOLE and 2 * cells[k].count + 1 < quota:
                        cells[k].rate, again = min(2 * cells[k].rate + 1, WHOLE), True
            first, edges[v + 1] = edges[v], n
            if n > first:
                weigh_uses(
                    n - first, &about[3, first], &windows[1, first, 0], correlation, collocation,
                    &swings[0], &together[0], &met[0], &weights[first], &strengths[first, 0],
                )
    parts = found, *np.asarray(about), weights, *np.asarray(windows), strengths
    return np.asarray(edges), *[np.asarray(part)[:n] for part in parts]


cdef inline Py_ssize_t ahead(
    int32_t[:, ::1] picks, Py_ssize_t k, Py_ssize_t n, Py_ssize_t first, const int32_t[:, ::1] uses
) noexcept nogil:
    """The use of the k-th of n picks. After the last come the next word's, if that is rare."""
    return min(first + picks[min(k, n - 1), 0] + max(k - n + 1, 0), uses.shape[0] - 1)
