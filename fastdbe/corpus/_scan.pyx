# cython: language_level=3, boundscheck=False, cdivision=True
"""The default tokeniser. It works on Arrow buffers without the GIL.

`clean` rewrites a text so that every byte above 127 belongs to a letter, and `split` then finds
the words byte by byte. Folding the case of other letters than ASCII is left to the caller, which
does it once for each distinct word. A word that a line break cuts keeps a soft hyphen there, since
only the other words can tell whether it has a hyphen of its own.
"""

cimport cython
from libc.stdint cimport int32_t, int64_t, uint8_t, uint32_t, uint64_t
from libc.string cimport memchr, memcmp, memcpy, memset

import numpy as np

include "_lexicon.pxi"
include "_numbers.pxi"
include "_words.pxi"
include "_marks.pxi"

# What a character above 127 is. Any other value in the table is the ASCII character it stands for.
cpdef enum:
    INVISIBLE = 0
    LETTER = 1
    MARK = 2
    BREAK = 3  # marks a word that goes on in the next line
    SOFT_BREAK = 4  # the same, and otherwise invisible
    INNER = 5  # belongs to a word between two of its letters

cdef enum:
    SOFT_HYPHEN = 0xAD
    FIRST_IDEOGRAPH = 0x2E80

cdef uint8_t LOWER[256]
cdef uint8_t ALNUM[256]
for byte in range(256):
    LOWER[byte] = 32 if byte < 32 else 39 if byte == 96 else byte + 32 * (65 <= byte <= 90)
    ALNUM[byte] = byte > 127 or chr(byte).isalnum()


cdef inline bint is_digit(uint8_t byte) noexcept nogil:
    return c'0' <= byte <= c'9'


cdef inline bint is_letter(uint8_t byte) noexcept nogil:
    return ALNUM[byte] and not is_digit(byte)


cdef inline bint one_of(uint8_t byte, const char* choices) noexcept nogil:
    while choices[0] and <uint8_t>choices[0] != byte:
        choices += 1
    return choices[0] != 0


cdef bint listed(const uint8_t* word, int64_t size, const char* words) noexcept nogil:
    """Whether the word is among `words`, each of which ends with a space."""
    cdef int64_t length
    while words[0]:
        length = 0
        while words[length] != c' ':
            length += 1
        if length == size and memcmp(words, word, size) == 0:
            return True
        words += length + 1
    return False


cdef inline uint8_t* put_utf8(uint8_t* out, uint32_t code) noexcept nogil:
    cdef int i, size = 2 if code < 0x800 else 3 if code < 0x10000 else 4
    for i in range(size - 1, 0, -1):
        out[i] = 0x80 | (code & 0x3F)
        code >>= 6
    out[0] = <uint8_t>((0xF00 >> size) | code)
    return out + size


cdef inline uint32_t read_utf8(const uint8_t** cursor, const uint8_t* end) noexcept nogil:
    """Read a character. What is not UTF-8 is a space."""
    cdef uint32_t code = cursor[0][0]
    cursor[0] += 1
    if code < 128:
        return code
    cdef int more = 1 if code < 0xE0 else 2 if code < 0xF0 else 3
    if code < 0xC2 or end - cursor[0] < more:
        return 32
    code &= 0x3F >> more
    for _ in range(more):
        code = code << 6 | (cursor[0][0] & 0x3F)
        cursor[0] += 1
    return code


cdef inline bint is_capitalized(const uint8_t* p, const uint8_t* end) noexcept nogil:
    """Whether raw text goes on with a capital, and not with a word in capitals."""
    return end - p > 1 and c'A' <= p[0] <= c'Z' and not c'A' <= p[1] <= c'Z'


@cython.final
cdef class Scanner:
    """Splits texts into words. It never changes, so threads may share one.

    `kinds` says what each code point is; those past its end are letters. The HTML entity with
    id i in `entities` stands for `entity_codes[i]`.
    """

    cdef const uint8_t[::1] kinds
    cdef Lexicon entities
    cdef const uint32_t[::1] entity_codes

    def __init__(self, kinds, entities, entity_codes):
        self.kinds, self.entities, self.entity_codes = kinds, entities, entity_codes

    cdef uint32_t entity(self, const uint8_t** cursor, const uint8_t* end) noexcept nogil:
        """Read the entity that follows an ampersand. Returns zero if there is none."""
        cdef const uint8_t* name = cursor[0]
        cdef const uint8_t* stop = <const uint8_t*>memchr(name, c';', min(end - name, 10))
        cdef uint32_t code = 0, base = 10
        cdef int32_t number
        cdef uint8_t digit
        if stop == NULL:
            return 0
        if name[0] == c'#':
            if LOWER[name[1]] == c'x':
                base, name = 16, name + 1
            while name + 1 < stop:
                name += 1
                digit = name[0]
                if not (is_digit(digit) or (base == 16 and c'a' <= LOWER[digit] <= c'f')):
                    return 0
                code = code * base + (digit - 48 if is_digit(digit) else LOWER[digit] - 87)
        else:
            number = self.entities.find(name, stop - name, key_of(name, stop - name)).number
            code = self.entity_codes[number - 1] if number else 0
        if code:
            cursor[0] = stop + 1
        return code

    cdef inline uint8_t kind_of(self, uint32_t code) noexcept nogil:
        if code < 128:
            return LOWER[code]
        if code < self.kinds.shape[0]:
            return self.kinds[code]
        return LETTER if code < 0x40000 else INVISIBLE

    cdef bint letter_at(self, const uint8_t* p, const uint8_t* end) noexcept nogil:
        """Whether a letter of a script with spaces begins at `p` in raw text."""
        if p == end or p[0] < 128:
            return p < end and is_letter(p[0])
        cdef uint32_t code = read_utf8(&p, end)
        return code < FIRST_IDEOGRAPH and self.kind_of(code) == LETTER

    cdef const uint8_t* word_resumes(self, const uint8_t* p, const uint8_t* end) noexcept nogil:
        """Where a broken word goes on after the white space at `p`, or NULL."""
        cdef const uint8_t* limit = p + min(end - p, 80)
        while p < limit and p[0] <= 32:
            p += 1
        return p if self.letter_at(p, end) and not is_capitalized(p, end) else NULL

    cdef uint8_t* clean(self, const uint8_t* p, const uint8_t* end, uint8_t* out) noexcept nogil:
        """Copy a text with entities resolved and ASCII for all but letters. It never grows."""
        cdef uint32_t code, inner
        cdef uint8_t kind
        cdef int more
        cdef uint64_t eight, odd
        cdef const uint8_t* kinds = &self.kinds[0]
        cdef const uint8_t* begun
        cdef const uint8_t* resumed
        cdef uint8_t* last
        while p < end:
            if end - p >= 8:  # lower plain ASCII eight bytes at a time, up to any odd byte
                eight = load(p)
                odd = eight & TOPS | between(eight, 0, 31)
                odd |= between(eight, c'&', c'&') | between(eight, c'`', c'`')
                odd |= between(eight, c':', c':')
                eight |= between(eight, c'A', c'Z') >> 2
                memcpy(out, &eight, 8)
                if not odd:
                    p, out = p + 8, out + 8
                    continue
                more = trailing_zeros(odd) >> 3
                p, out = p + more, out + more
            begun = p
            while end - p >= 2 and 0xC2 <= p[0] < 0xE0:  # copy letters of two bytes
                if kinds[(p[0] & 0x1F) << 6 | (p[1] & 0x3F)] != LETTER:
                    break
                memcpy(out, p, 2)
                p, out = p + 2, out + 2
            if p > begun:
                continue
            code = read_utf8(&begun, end)
            while code == c'&':  # texts are often escaped twice
                inner = self.entity(&begun, end)
                if not inner:
                    break
                code = inner
            p = begun
            kind = self.kind_of(code)
            if code == c'\n' or code == c'\r' or code == c'\f':
                last = out - 1
                for _ in range(2):
                    last -= last[0] == c' '
                if one_of(last[0], b"-=") and is_letter(last[-1]):
                    resumed = self.word_resumes(p, end)
                    if resumed != NULL:
                        p, out = resumed, put_utf8(last, SOFT_HYPHEN)
                        continue
            elif kind == c':' and is_capitalized(p, end) and not (p[0] == c'I' and p[1] == c'n'):
                kind = c';'  # it ends "Update:We", and not "Bürger:Innen"
            elif kind == BREAK or kind == SOFT_BREAK:
                resumed = self.word_resumes(p, end) if is_letter(out[-1]) else NULL
                if resumed != NULL and (resumed > p or kind == BREAK):
                    p, code, kind = resumed, SOFT_HYPHEN, LETTER
                else:
                    kind = 32 if kind == BREAK else INVISIBLE
            elif kind == INNER:
                kind = LETTER if is_letter(out[-1]) and self.letter_at(p, end) else 32
            if kind == LETTER or (kind == MARK and is_letter(out[-1])):
                out = put_utf8(out, code)
            elif kind >= 32:
                out[0] = kind
                out += 1
        return out

    def scan(self, const int64_t[::1] offsets, const uint8_t[::1] data):
        """Return a new Lexicon, the ids of all words in it, and the number of words of each text."""
        cdef int64_t i, count = 0, texts = offsets.shape[0] - 1
        cdef Lexicon lexicon = Lexicon()
        # Spaces on each side let the rules look around without checking bounds.
        cdef uint8_t[::1] room = np.full(np.diff(offsets).max(initial=0) + 24, 32, np.uint8)
        all_ids = np.empty((offsets[texts] - offsets[0]) // 2 + texts + 1, np.int32)
        all_sizes = np.empty(texts, np.int64)
        cdef int32_t[::1] ids = all_ids
        cdef int64_t[::1] sizes = all_sizes
        cdef uint8_t* end
        with nogil:
            for i in range(texts):
                end = self.clean(&data[0] + offsets[i], &data[0] + offsets[i + 1], &room[8])
                memset(end, c' ', 16)
                sizes[i] = split(&room[8], end, lexicon, &ids[count])
                count += sizes[i]
        return lexicon, all_ids[:count], all_sizes


def odd_words(const int64_t[::1] offsets, const uint8_t[::1] data, const uint8_t[::1] usual):
    """Return the indices of the words that have a character outside the mask `usual`."""
    result = np.empty(offsets.shape[0] - 1, np.int64)
    cdef int64_t[::1] found = result
    cdef int64_t i = 0, count = 0
    cdef uint32_t code
    cdef const uint8_t* p = &data[0] + offsets[0]
    cdef const uint8_t* end = &data[0] + offsets[found.shape[0]]
    cdef const uint8_t* begun
    with nogil:
        while p < end:
            if end - p >= 8 and not load(p) & TOPS:  # ASCII is always usual
                p += 8
                continue
            begun = p
            code = read_utf8(&p, end)
            if code >= 128 and (code >= usual.shape[0] or not usual[code]):
                while offsets[i + 1] <= begun - &data[0]:
                    i += 1
                found[count], p = i, &data[0] + offsets[i + 1]
                count += 1
    return result[:count]


def holding(const int64_t[::1] offsets, const uint8_t[::1] data, bytes sign):
    """Return 1 for each text that holds `sign`, and 0 for the others."""
    result = np.zeros(offsets.shape[0] - 1, np.uint8)
    cdef uint8_t[::1] found = result
    cdef const char* wanted = sign
    cdef int64_t i = 0, size = len(sign)
    cdef const uint8_t* p = &data[0] + offsets[0]
    cdef const uint8_t* end = &data[0] + offsets[found.shape[0]]
    with nogil:
        while p < end and (p := <const uint8_t*>memchr(p, wanted[0], end - p)) != NULL:
            if end - p >= size and memcmp(p, wanted, size) == 0:
                while offsets[i + 1] <= p - &data[0]:
                    i += 1
                found[i], p = 1, &data[0] + offsets[i + 1]
            else:
                p += 1
    return result
