# A hash table of words. _scan.pyx and _json.pyx include this file, so that look-ups are inlined.

from libc.stdlib cimport calloc, free, realloc

# A slot holds all of a short word, so that most look-ups touch nothing else.
cdef struct Slot:
    uint64_t head  # the first eight bytes
    uint32_t rest  # the size and three more bytes or, past SHORT bytes, LONG and a hash of them all
    int32_t number  # the word's id plus one; zero marks a free slot

cdef extern from *:
    """
    #define MIX 0x9E3779B97F4A7C15ull
    #define ONES 0x0101010101010101ull
    #define TOPS 0x8080808080808080ull
    """
    const uint64_t MIX, ONES, TOPS
    int trailing_zeros "__builtin_ctzll"(uint64_t) nogil
    void prefetch "__builtin_prefetch"(const void*) nogil

cdef enum:
    SHORT = 11
    LONG = 15
    RUN = 64  # words whose slots are fetched together, since a large table lies outside the cache


cdef void* resized(void* block, int64_t size) except NULL nogil:
    block = realloc(block, size)
    if block == NULL:
        with gil:
            raise MemoryError()
    return block


cdef inline uint64_t load(const uint8_t* p) noexcept nogil:
    """Eight bytes, the first in the lowest place."""
    cdef uint64_t eight
    memcpy(&eight, p, 8)
    return eight


cdef inline uint64_t between(uint64_t eight, uint8_t low, uint8_t high) noexcept nogil:
    """The top bit of each byte whose other bits are from `low` to `high`."""
    eight &= ~TOPS
    return (eight + ONES * (128 - low)) & ~(eight + ONES * (127 - high)) & TOPS


cdef uint64_t HEAD_MASKS[SHORT + 1]
cdef uint32_t REST_MASKS[SHORT + 1]
for length in range(SHORT + 1):
    HEAD_MASKS[length] = 256 ** min(length, 8) - 1
    REST_MASKS[length] = (256 ** max(length - 8, 0) - 1) << 8


cdef inline Slot padded_key(const uint8_t* word, int64_t size) noexcept nogil:
    """A word as a slot holds it. The first 11 bytes at `word` are read, whatever its size."""
    cdef uint64_t value = size + 1  # so that even the empty word differs from a free slot
    cdef int64_t i = 8
    if size <= SHORT:
        value |= (load(word + 3) >> 32) & REST_MASKS[size]
        return Slot(load(word) & HEAD_MASKS[size], <uint32_t>value, 0)
    while i < size:
        value = (value ^ (value >> 32) ^ load(word + min(i, size - 8))) * MIX
        i += 8
    return Slot(load(word), <uint32_t>((value ^ (value >> 32)) * MIX >> 32) | LONG, 0)


cdef inline Slot key_of(const uint8_t* word, int64_t size) noexcept nogil:
    cdef uint8_t padded[SHORT]
    if size >= SHORT:
        return padded_key(word, size)
    memset(padded, 0, SHORT)
    memcpy(padded, word, size)
    return padded_key(padded, size)


@cython.final
cdef class Lexicon:
    """Numbers distinct words in the order of their first use. For one thread at a time."""

    cdef Slot* slots
    cdef uint8_t* letters
    cdef int64_t* offsets
    cdef int64_t capacity, room, count
    cdef int shift

    def __cinit__(self):
        self.room = 1024
        self.letters = <uint8_t*>resized(NULL, self.room)
        self.grow(256)
        self.offsets[0] = 0

    def __dealloc__(self):
        free(self.slots)
        free(self.letters)
        free(self.offsets)

    cdef inline int64_t place_of(self, Slot key) noexcept nogil:
        """By the top bits of a hash, so that growing passes through both tables in order."""
        cdef uint64_t value = key.head * MIX
        return (value ^ (value >> 32) ^ key.rest) * MIX >> self.shift

    cdef int grow(self, int64_t capacity) except -1 nogil:
        cdef int64_t i, place, before = self.capacity
        cdef Slot* old = self.slots
        self.offsets = <int64_t*>resized(self.offsets, (capacity // 2 + 2) * sizeof(int64_t))
        cdef Slot* slots = <Slot*>calloc(capacity, sizeof(Slot)) if capacity <= 1 << 30 else NULL
        if slots == NULL:
            with gil:
                raise MemoryError()
        self.slots, self.capacity, self.shift = slots, capacity, 64 - trailing_zeros(capacity)
        for i in range(before):
            if old[i].number:
                place = self.place_of(old[i])
                while slots[place].number:
                    place = (place + 1) & (capacity - 1)
                slots[place] = old[i]
        free(old)
        return 0

    cdef inline void fetch(self, Slot key) noexcept nogil:
        prefetch(self.slots + self.place_of(key))

    cdef inline Slot* find(self, const uint8_t* word, int64_t size, Slot key) noexcept nogil:
        """The word's slot, or the free slot where it belongs."""
        cdef int64_t place = self.place_of(key)
        cdef Slot* slot
        while True:
            slot = self.slots + place
            if slot.head == key.head and slot.rest == key.rest:
                if size <= SHORT or (
                    self.offsets[slot.number] - self.offsets[slot.number - 1] == size
                    and memcmp(self.letters + self.offsets[slot.number - 1], word, size) == 0
                ):
                    return slot
            elif slot.number == 0:
                return slot
            place = (place + 1) & (self.capacity - 1)

    cdef inline int32_t add(self, const uint8_t* word, int64_t size) except -1 nogil:
        cdef Slot key = key_of(word, size)
        cdef Slot* slot = self.find(word, size, key)
        return slot.number - 1 if slot.number else self.insert(slot, word, size, key)

    cdef int32_t insert(
        self, Slot* slot, const uint8_t* word, int64_t size, Slot key
    ) except -1 nogil:
        cdef int64_t used = self.offsets[self.count]
        if used + size > self.room:
            self.letters = <uint8_t*>resized(self.letters, 2 * (used + size))
            self.room = 2 * (used + size)
        memcpy(self.letters + used, word, size)
        self.count += 1
        self.offsets[self.count] = used + size
        slot[0] = Slot(key.head, key.rest, <int32_t>self.count)
        if 2 * self.count > self.capacity:
            self.grow(self.capacity * (4 if self.capacity < 1 << 15 else 2))
        return <int32_t>self.count - 1

    def __len__(self):
        return self.count

    def intern(self, const int64_t[::1] offsets, const uint8_t[::1] data, bint add=True):
        """Return the id of each string. One that is new is added or, without `add`, is -1."""
        result = np.empty(offsets.shape[0] - 1, np.int32)
        cdef int32_t[::1] ids = result
        cdef int64_t i, size, first = 0, last
        cdef const uint8_t* word
        cdef Slot keys[RUN]
        cdef Slot* slot
        with nogil:
            while first < ids.shape[0]:
                last = min(first + RUN, ids.shape[0])
                for i in range(first, last):
                    word, size = &data[0] + offsets[i], offsets[i + 1] - offsets[i]
                    if offsets[i] + SHORT <= data.shape[0]:
                        keys[i - first] = padded_key(word, size)
                    else:
                        keys[i - first] = key_of(word, size)
                    self.fetch(keys[i - first])
                for i in range(first, last):
                    word, size = &data[0] + offsets[i], offsets[i + 1] - offsets[i]
                    slot = self.find(word, size, keys[i - first])
                    if slot.number or not add:
                        ids[i] = slot.number - 1
                    else:
                        ids[i] = self.insert(slot, word, size, keys[i - first])
                first = last
        return result

    def buffers(self):
        """Return the int64 offsets and the UTF-8 bytes of all words."""
        return (
            (<char*>self.offsets)[:(self.count + 1) * sizeof(int64_t)],
            (<char*>self.letters)[:self.offsets[self.count]],
        )
