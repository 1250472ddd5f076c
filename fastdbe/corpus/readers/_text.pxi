# The text of a document as it is put together. _tei.pyx and _vertical.pyx include this file.

from cpython.bytearray cimport PyByteArray_AS_STRING, PyByteArray_Resize
from libc.stdint cimport int64_t, uint8_t
from libc.string cimport memchr, memcmp, memcpy

cdef enum:
    WORD = 2  # as in lemmas.py
    LEMMA = 3
    END = 4


cdef inline const uint8_t* find(const uint8_t* p, const uint8_t* end, uint8_t byte) noexcept:
    cdef const uint8_t* found = <const uint8_t*>memchr(p, byte, end - p)
    return end if found == NULL else found


cdef inline bint begins(const uint8_t* p, const uint8_t* end, bytes start) noexcept:
    return end - p >= len(start) and memcmp(p, <const char*>start, len(start)) == 0


cdef const uint8_t* search(const uint8_t* p, const uint8_t* end, bytes sign) noexcept:
    """Where `sign` first begins, or `end`."""
    while (p := find(p, end, (<const uint8_t*>sign)[0])) < end and not begins(p, end, sign):
        p += 1
    return p


cdef class Text:
    """A growing text without doubled spaces. While `glued`, the next word joins the last."""

    cdef bytearray room
    cdef uint8_t* out
    cdef int64_t size
    cdef bint glued

    def __cinit__(self):
        self.room = bytearray()
        self.reserve(1024)

    cdef inline int reserve(self, int64_t more) except -1:
        if self.size + more > len(self.room):
            PyByteArray_Resize(self.room, 2 * (self.size + more))
            self.out = <uint8_t*>PyByteArray_AS_STRING(self.room)
        return 0

    cdef inline int put(self, const uint8_t* p, int64_t size) except -1:
        self.reserve(size)
        memcpy(self.out + self.size, p, size)
        self.size += size
        return 0

    cdef inline int put_byte(self, uint8_t byte) except -1:
        return self.put(&byte, 1)

    cdef inline uint8_t last(self) noexcept:
        return self.out[self.size - 1] if self.size else c'\n'

    cdef inline void trim(self) noexcept:
        while self.size and (self.last() == c' ' or self.last() == c'\n'):
            self.size -= 1

    cdef inline int space(self) except -1:
        if not self.glued and self.last() != c' ' and self.last() != c'\n':
            self.put_byte(c' ')
        return 0

    cdef inline int line(self) except -1:
        self.trim()
        self.glued = False
        return self.put_byte(c'\n') if self.size else 0

    cdef inline int end_word(self, const uint8_t* lemma, int64_t size) except -1:
        self.put_byte(LEMMA)
        self.put(lemma, size)
        return self.put_byte(END)

    cdef str since(self, int64_t start):
        return (<char*>self.out)[min(start, self.size):self.size].decode()
