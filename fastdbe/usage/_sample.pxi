# Finds words' uses, samples them and reads the windows round them. See sample.py.

cdef enum:
    SLOTS = 2 * REACH
    AHEAD = 12  # uses between a prefetch and its read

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
    const uint8_t[::1] wanted,
    int64_t[::1] cursor,
    int32_t[:, ::1] uses,
):
    """File each use of a word w with wanted[w + 1], as (document, place), at the word's cursor."""
    cdef Py_ssize_t i = 0, k, n, row, place = 0, end
    cdef const uint8_t *marks = &wanted[0] + 1
    cdef int32_t found[512][3]
    cdef const int32_t *text
    with nogil:
        # Two loops over some hundreds of tokens, since which are wanted is too irregular for a branch.
        while i < starts.shape[0]:
            n = 0
            while n < 256 and i < starts.shape[0]:
                k = min(i + AHEAD, starts.shape[0] - 1)
                for row in range(3):
                    prefetch(&tokens[0] + min(starts[k] + 16 * row, ends[k]))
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


# A part of the documents, such as a period, that gets its own share of a word's sample.
cdef struct Cell:
    double size  # its uses, after each witness's cap
    double rate  # the share of them to read
    double credit  # each use adds its chance, and is read when this reaches 1
    int64_t count  # of the current witness's uses, and then of those that were kept

cdef struct Place:
    int32_t cell
    int32_t witness


cdef double share_out(
    const int32_t[:, ::1] uses, Py_ssize_t first, Py_ssize_t last, const Place *places,
    double limit, double cap, Cell *cells, Py_ssize_t n_cells, float *chances,
) noexcept nogil:
    """Give each use its chance under the `cap`, and each cell its rate. Return a cell's quota."""
    cdef Py_ssize_t i, end, run = first, open_cells = 1
    cdef double level = 0, spare = 1
    cdef Cell *cell
    memset(cells, 0, n_cells * sizeof(Cell))
    while run < last:
        end = run
        while end < last and places[uses[end, 0]].witness == places[uses[run, 0]].witness:
            prefetch(places + uses[min(end + AHEAD, last - 1), 0])
            cells[places[uses[end, 0]].cell].count += 1
            end += 1
        for i in range(run, end):
            cell = cells + places[uses[i, 0]].cell
            chances[i - first] = <float> (cap / cell.count) if cell.count > cap else 1
            cell.size += chances[i - first]
        for i in range(run, end):
            cells[places[uses[i, 0]].cell].count = 0
        run = end
    while open_cells and spare > 0.5:
        spare, open_cells = limit, 0
        for i in range(n_cells):
            spare -= min(cells[i].size, level)
            open_cells += cells[i].size > level
        level += spare / max(open_cells, 1)
    for i in range(n_cells):
        cells[i].rate = level / cells[i].size if cells[i].size > level else 1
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
    cdef float mass = 0, scale
    cdef float others[SLOTS]
    while run < n:
        end = run + 1
        while end < n and witnesses[end] == witnesses[run]:
            end += 1
        for i in range(run, end):
            weights[i] = 1 / (1 + correlation * (end - run - 1))
            mass += weights[i]
            for j in range(SLOTS):
                word = met[n_met] = words[i * SLOTS + j]
                n_met += together[word] == 0
                together[word] += weights[i]
        run = end
    damp_swinging(met, n_met, swings, together)
    scale = 1 / (collocation * mass)
    for i in range(n):
        for j in range(SLOTS):
            others[j] = together[words[i * SLOTS + j]] - weights[i]
        for j in range(SLOTS):
            strengths[i * SLOTS + j] /= 1 + scale * others[j]
    for i in range(n_met):
        together[met[i]] = 0


def read_uses(
    const int32_t[::1] tokens,
    const Document[::1] documents,
    const int32_t[:, ::1] cell_and_witness,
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
    """The work of `sample.read_windows`. Word v has uses[offsets[v]:offsets[v + 1]], as (document, place).

    `extents` has the tokens of each use, or is empty if all have one. Returns the new offsets, the
    uses that were kept, and their witnesses, weights, windows and the windows' strengths.
    """
    counts = np.diff(offsets)
    cdef const int64_t[::1] rooms = np.minimum(counts, 2 * np.asarray(limits) + n_cells)
    cdef Py_ssize_t total = np.sum(rooms), longest = counts.max(initial=1)
    result = (
        np.zeros(offsets.shape[0], np.int64),
        np.empty(total, np.int64),
        np.empty(total, np.int32),
        np.empty(total, np.float32),
        np.empty((total, SLOTS), np.int32),
        np.empty((total, SLOTS), np.float32),
    )
    cdef int64_t[::1] edges = result[0], kept = result[1], picks = np.empty(longest + 1, np.int64)
    cdef int32_t[::1] witnesses = result[2], met = np.empty(skipped.shape[0] + 1, np.int32)
    cdef float[::1] weights = result[3], chances = np.empty(longest, np.float32)
    cdef float[::1] together = np.zeros(skipped.shape[0], np.float32)
    cdef int32_t[:, ::1] words = result[4]
    cdef float[:, ::1] strengths = result[5]
    cdef uint64_t[::1] table = np.empty(8 * np.max(rooms, initial=0) + 1, np.uint64)
    cdef uint8_t[::1] memory = np.empty(n_cells * sizeof(Cell), np.uint8)
    cdef const uint64_t[::1] odd = MULTIPLIERS
    cdef Cell *cells = <Cell *> &memory[0]
    cdef Cell *cell
    cdef const Place *places = <const Place *> &cell_and_witness[0, 0]
    cdef const Document *document
    cdef const int32_t *text
    cdef Py_ssize_t v, i, j, k, n = 0, first, count, n_picks, at, extent, far
    cdef int32_t gap = <int32_t> skipped.shape[0] - 1
    cdef uint64_t key, size
    cdef double quota = 0, cap
    cdef bint thinned, again
    with nogil:
        for v in range(offsets.shape[0] - 1):
            first, count, size, again = offsets[v], offsets[v + 1] - offsets[v], 1, True
            cap = <double> limits[v] / (2 * WITNESSES)
            thinned = count > cap
            if thinned:
                quota = share_out(uses, first, first + count, places, limits[v], cap, cells, n_cells, &chances[0])
            while size < <uint64_t> (4 * rooms[v]):
                size *= 2
            while again:
                n, n_picks, again = edges[v], 0, False
                for k in range(n_cells if thinned else 0):
                    cells[k].credit, cells[k].count = 0.5, 0
                for i in range(first, first + count):
                    picks[n_picks], k = i, 1
                    if thinned:
                        cell = cells + places[uses[i, 0]].cell
                        cell.credit += cell.rate * chances[i - first]
                        k = cell.credit >= 1
                        cell.credit -= k
                    n_picks += k
                memset(&table[0], 0, size * sizeof(uint64_t))
                for k in range(n_picks):
                    if n - edges[v] == rooms[v]:
                        break
                    # A rare word's few uses are followed by the next word's.
                    i = picks[k + 2 * AHEAD] if k + 2 * AHEAD < n_picks else picks[k] + 2 * AHEAD
                    prefetch(&documents[uses[min(i, uses.shape[0] - 1), 0]].start)
                    i = picks[k + AHEAD] if k + AHEAD < n_picks else min(picks[k] + AHEAD, uses.shape[0] - 1)
                    at = documents[uses[i, 0]].start + uses[i, 1]
                    prefetch(&tokens[max(at - REACH, 0)])
                    prefetch(&tokens[min(at + REACH, tokens.shape[0] - 1)])

                    i = picks[k]
                    document, extent = &documents[uses[i, 0]], extents[i] if extents.shape[0] else 1
                    at = document.start + uses[i, 1]
                    text = &tokens[at]
                    far = read_side(text, uses[i, 1], -1, &skipped[0], gap, &words[n, REACH - 1])
                    far += read_side(text + extent - 1, document.end - at - extent, 1, &skipped[0], gap, &words[n, REACH])
                    # Short windows can coincide by chance: only a witness's own repeats are copies.
                    key = odd[SLOTS] * (document.end - document.start < 3 * REACH) * <uint64_t> (document.witness + 1)
                    for j in range(SLOTS):
                        # The far words are averaged, so that more gaps do not pass for a change.
                        strengths[n, j] = 1 if REACH - 1 <= j <= REACH else <float> (SLOTS - 2) / max(far, 1)
                    for j in range(min(REACH, uses[i, 1])):
                        key += odd[j] * <uint64_t> (text[-1 - j] + 2)
                    for j in range(min(REACH, document.end - at - extent)):
                        key += odd[REACH + j] * <uint64_t> (text[extent + j] + 2)
                    if copies or not seen_before(&table[0], size - 1, key):
                        kept[n], witnesses[n] = i, document.witness
                        n += 1
                        if thinned:
                            cells[places[uses[i, 0]].cell].count += 1
                # Where copies took up most of a cell's quota, more of the cell is read.
                for k in range(n_cells if thinned else 0):
                    if cells[k].rate < 1 and 2 * cells[k].count + 1 < quota:
                        cells[k].rate, again = min(2 * cells[k].rate, 1), True
            first, edges[v + 1] = edges[v], n
            if n > first:
                weigh_uses(
                    n - first, &witnesses[first], &words[first, 0], correlation, collocation,
                    &swings[0], &together[0], &met[0], &weights[first], &strengths[first, 0],
                )
    return result[0], *[array[:n] for array in result[1:]]
