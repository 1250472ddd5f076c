# Decoded values as JSON again, several times as fast as `json.dumps`. _json.pyx includes this file.

cdef extern from "Python.h":
    const char* PyUnicode_AsUTF8AndSize(object, Py_ssize_t*) except NULL


@cython.final
cdef class Writer:
    """Collects values made of dicts, lists, strings, booleans and None, each on a line."""

    cdef uint8_t* letters
    cdef int64_t room
    cdef Cursor at

    def __dealloc__(self):
        free(self.letters)

    cdef inline int reserve(self, int64_t size) except -1:
        cdef int64_t used = self.at.out - self.letters if self.room else 0
        self.letters = <uint8_t*>with_room(self.letters, &self.room, used + size, 1)
        self.at.out = self.letters + used
        return 0

    cdef int mark(self, const char* text, int size) except -1:
        self.reserve(size)
        put(&self.at, text, size)
        return 0

    cdef int string(self, str text) except -1:
        cdef Py_ssize_t i, size
        cdef const uint8_t* p
        try:
            p = <const uint8_t*>PyUnicode_AsUTF8AndSize(text, &size)
        except UnicodeEncodeError:  # half of an emoji
            return self.string(text.encode(errors="replace").decode())
        self.reserve(6 * size + 2)
        put(&self.at, b'"', 1)
        cdef uint8_t* out = self.at.out
        for i in range(size):
            if p[i] < 32 or p[i] == c'"' or p[i] == c'\\':
                self.at.out = out
                put_character(&self.at, p[i], True)
                out = self.at.out
            else:
                out[0] = p[i]
                out += 1
        self.at.out = out
        put(&self.at, b'"', 1)
        return 0

    cdef int value(self, object value, int depth) except -1:
        cdef bint later = False
        if type(value) is str:
            return self.string(value)
        if value is None:
            return self.mark(b"null", 4)
        if value is True or value is False:
            return self.mark(b"true ", 5) if value else self.mark(b"false", 5)
        if depth > DEEPEST:
            raise RecursionError
        if type(value) is list:
            self.mark(b"[", 1)
            for item in <list>value:
                self.mark(b",", later)
                later = self.value(item, depth + 1) == 0
            return self.mark(b"]", 1)
        self.mark(b"{", 1)
        for key, item in (<dict?>value).items():
            self.mark(b",", later)
            self.string(key)
            self.mark(b":", 1)
            later = self.value(item, depth + 1) == 0
        return self.mark(b"}", 1)

    def write(self, value):
        """Add a value."""
        self.value(value, 0)
        self.mark(b"\n", 1)

    def text(self):
        """All that was written, as UTF-8."""
        return (<char*>self.letters)[: self.at.out - self.letters] if self.room else b""
