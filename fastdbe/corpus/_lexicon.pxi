# A hash table of words. _scan.pyx includes this file, so that look-ups are inlined in its loop.

from libc.stdlib cimport calloc, free, realloc

cdef struct Slot:
    uint64_t head  # the word's first eight bytes, so that most look-ups touch only the slot
    uint32_t size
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
    AHEAD = 16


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


cdef inline uint64_t head_of(const uint8_t* word, int64_t size) noexcept nogil:
    cdef uint64_t head = 0
    memcpy(&head, word, min(size, 8))
    return head


cdef inline uint64_t hash_of(const uint8_t* word, int64_t size, uint64_t head) noexcept nogil:
    cdef uint64_t value = head * MIX
    cdef int64_t i = 8
    while i < size:
        value = (value ^ (value >> 32) ^ load(word + min(i, size - 8))) * MIX
        i += 8
    return (value ^ (value >> 32)) * MIX >> 32


@cython.final
cdef class Lexicon:
    """Numbers distinct words in the order of their first use. For one thread at a time."""

    cdef Slot* slots
    cdef uint8_t* letters
    cdef int64_t* offsets
    cdef int64_t capacity, room, count

    def __cinit__(self):
        self.capacity, self.room = 128, 1024
        self.letters = <uint8_t*>resized(NULL, self.room)
        self.grow()
        self.offsets[0] = 0

    def __dealloc__(self):
        free(self.slots)
        free(self.letters)
        free(self.offsets)

    cdef int grow(self) except -1 nogil:
        cdef int64_t i, size, capacity = 2 * self.capacity
        cdef const uint8_t* word
        cdef uint64_t head
        self.offsets = <int64_t*>resized(self.offsets, (capacity // 2 + 2) * sizeof(int64_t))
        cdef Slot* slots = <Slot*>calloc(capacity, sizeof(Slot)) if capacity <= 1 << 30 else NULL
        if slots == NULL:
            with gil:
                raise MemoryError()
        free(self.slots)
        self.slots, self.capacity = slots, capacity
        for i in range(self.count):
            word, size = self.letters + self.offsets[i], self.offsets[i + 1] - self.offsets[i]
            head = head_of(word, size)
            self.find(word, size, head)[0] = Slot(head, <uint32_t>size, <int32_t>i + 1)
        return 0

    cdef inline Slot* find(self, const uint8_t* word, int64_t size, uint64_t head) noexcept nogil:
        """The word's slot, or the free slot where it belongs."""
        cdef uint64_t place = hash_of(word, size, head)
        cdef Slot* slot
        while True:
            slot = self.slots + (place & (self.capacity - 1))
            if slot.number == 0 or (slot.head == head and slot.size == size and (
                size <= 8 or memcmp(self.letters + self.offsets[slot.number - 1], word, size) == 0
            )):
                return slot
            place += 1

    cdef inline int32_t add(self, const uint8_t* word, int64_t size, uint64_t head) except -1 nogil:
        cdef Slot* slot = self.find(word, size, head)
        return slot.number - 1 if slot.number else self.insert(slot, word, size)

    cdef int32_t insert(self, Slot* slot, const uint8_t* word, int64_t size) except -1 nogil:
        cdef int64_t used = self.offsets[self.count]
        if used + size > self.room:
            self.letters = <uint8_t*>resized(self.letters, 2 * (used + size))
            self.room = 2 * (used + size)
        memcpy(self.letters + used, word, size)
        self.count += 1
        self.offsets[self.count] = used + size
        slot[0] = Slot(head_of(word, size), <uint32_t>size, <int32_t>self.count)
        if 2 * self.count > self.capacity:
            self.grow()
        return <int32_t>self.count - 1

    def __len__(self):
        return self.count

    def intern(self, const int64_t[::1] offsets, const uint8_t[::1] data, bint add=True):
        """Return the id of each string. One that is new is added or, without `add`, is -1."""
        result = np.empty(offsets.shape[0] - 1, np.int32)
        cdef int32_t[::1] ids = result
        cdef int64_t i, size, count = ids.shape[0]
        cdef const uint8_t* word
        cdef uint64_t heads[AHEAD]
        cdef uint64_t head
        with nogil:
            # A large table lies outside the cache, so each slot is fetched some words ahead.
            for i in range(-AHEAD, count):
                if i >= 0:
                    word, size = &data[0] + offsets[i], offsets[i + 1] - offsets[i]
                    head = heads[i & (AHEAD - 1)]
                    ids[i] = self.add(word, size, head) if add else self.find(word, size, head).number - 1
                if i + AHEAD < count:
                    word, size = &data[0] + offsets[i + AHEAD], offsets[i + AHEAD + 1] - offsets[i + AHEAD]
                    if offsets[i + AHEAD] + 8 <= data.shape[0] and size:
                        head = load(word) & (~<uint64_t>0 >> (64 - 8 * min(size, 8)))
                    else:
                        head = head_of(word, size)
                    heads[i & (AHEAD - 1)] = head
                    prefetch(self.slots + (hash_of(word, size, head) & (self.capacity - 1)))
        return result

    def buffers(self):
        """Return the int64 offsets and the UTF-8 bytes of all words."""
        return (
            (<char*>self.offsets)[:(self.count + 1) * sizeof(int64_t)],
            (<char*>self.letters)[:self.offsets[self.count]],
        )
