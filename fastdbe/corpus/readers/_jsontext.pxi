# JSON's strings and numbers, as Python's decoder takes them. _json.pyx includes this file.
# The text ends with a zero byte, at which every loop stops, and the output has room to spare.

cdef struct Cursor:
    const uint8_t* p
    const uint8_t* end
    uint8_t* out


cdef inline void skip_spaces(Cursor* at) noexcept nogil:
    while at.p[0] <= 32 and (at.p[0] == 32 or at.p[0] == 10 or at.p[0] == 13 or at.p[0] == 9):
        at.p += 1


cdef inline void put(Cursor* at, const char* text, int size) noexcept nogil:
    memcpy(at.out, text, size)
    at.out += size


cdef inline bint takes(Cursor* at, const char* word, int size) noexcept nogil:
    if at.end - at.p < size or memcmp(at.p, word, size) != 0:
        return False
    at.p += size
    return True


cdef inline int32_t hex_code(const uint8_t* p) noexcept nogil:
    """The value of four hexadecimal digits, or -1."""
    cdef int32_t i, code = 0
    for i in range(4):
        if c'0' <= p[i] <= c'9':
            code = code << 4 | (p[i] - 48)
        elif c'a' <= p[i] | 32 <= c'f':
            code = code << 4 | ((p[i] | 32) - 87)
        else:
            return -1
    return code


cdef int32_t read_escape(Cursor* at) noexcept nogil:
    """The character that the backslash at the cursor begins, or -1. Half of an emoji is "?"."""
    cdef const char* letters = b'"\\/bfnrt'
    cdef const char* meanings = b'"\\/\b\f\n\r\t'
    cdef int32_t i, code, low
    if at.p[1] != c'u':
        for i in range(8):
            if at.p[1] == letters[i]:
                at.p += 2
                return meanings[i]
        return -1
    code = hex_code(at.p + 2)
    at.p += 6 * (code >= 0)
    if 0xD800 <= code < 0xDC00 and at.p[0] == c'\\' and at.p[1] == c'u':
        low = hex_code(at.p + 2)
        if 0xDC00 <= low < 0xE000:
            at.p += 6
            return 0x10000 + ((code - 0xD800) << 10) + (low - 0xDC00)
    return c'?' if 0xD800 <= code < 0xE000 else code


cdef void put_character(Cursor* at, int32_t code, bint quoted) noexcept nogil:
    """Write UTF-8. In `quoted` text, escape what `json.dumps` does."""
    cdef const char* letters = b'"\\bfnrt'
    cdef const char* meanings = b'"\\\b\f\n\r\t'
    cdef const char* digits = b"0123456789abcdef"
    cdef int i, size = 1 if code < 0x80 else 2 if code < 0x800 else 3 if code < 0x10000 else 4
    if quoted and (code < 32 or code == c'"' or code == c'\\'):
        for i in range(7):
            if code == meanings[i]:
                at.out[0], at.out[1] = c'\\', letters[i]
                at.out += 2
                return
        put(at, b"\\u00", 4)
        put(at, digits + (code >> 4), 1)
        put(at, digits + (code & 15), 1)
        return
    for i in range(size - 1, 0, -1):
        at.out[i] = 0x80 | (code & 0x3F)
        code >>= 6
    at.out[0] = <uint8_t>(code if size == 1 else (0xF00 >> size) | code)
    at.out += size


cdef inline bint copy_string(Cursor* at, bint quoted) noexcept nogil:
    """Copy the string whose quote is at the cursor: as its characters, or `quoted` as JSON."""
    cdef const uint8_t* p = at.p + 1
    cdef uint8_t* out = at.out + quoted
    cdef uint64_t eight, odd
    cdef int32_t code
    at.out[0] = c'"'
    while True:
        while at.end - p >= 8:  # `odd` begins at the first quote, backslash or control
            eight = load(p)
            memcpy(out, &eight, 8)
            odd = ((eight ^ ONES * 2) - ONES * 33) | ((eight ^ ONES * 92) - ONES)
            odd &= ~eight & TOPS
            if odd:
                p, out = p + (trailing_zeros(odd) >> 3), out + (trailing_zeros(odd) >> 3)
                break
            p, out = p + 8, out + 8
        out[0] = p[0]
        if p[0] == c'"':
            at.p, at.out = p + 1, out + quoted
            return True
        if p[0] < 32:
            return False
        if p[0] != c'\\':
            p, out = p + 1, out + 1
            continue
        at.p, at.out = p, out
        if (code := read_escape(at)) < 0:
            return False
        put_character(at, code, quoted)
        p, out = at.p, at.out


cdef inline const uint8_t* after_digits(const uint8_t* p) noexcept nogil:
    while c'0' <= p[0] <= c'9':
        p += 1
    return p


cdef inline bint copy_number(Cursor* at, bint quoted) noexcept nogil:
    """Copy a number as it is typed. It is text like any other, and so is `quoted` in JSON."""
    cdef const uint8_t* p = at.p + (at.p[0] == c'-')
    cdef const uint8_t* power
    if not c'0' <= p[0] <= c'9':
        return False
    p = p + 1 if p[0] == c'0' else after_digits(p)
    if p[0] == c'.' and c'0' <= p[1] <= c'9':
        p = after_digits(p + 1)
    if p[0] | 32 == c'e':
        power = p + 1 + (p[1] == c'+' or p[1] == c'-')
        if c'0' <= power[0] <= c'9':
            p = after_digits(power)
    at.out[0] = c'"'
    at.out += quoted
    put(at, <const char*>at.p, p - at.p)
    at.out[0] = c'"'
    at.p, at.out = p, at.out + quoted
    return True
