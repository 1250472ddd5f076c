# cython: language_level=3, boundscheck=False
"""The running text of TEI, cut into documents, at the speed of its bytes.

lxml has checked each block before it comes here, and parses whatever describes the text. A walk
over its tree from Python would take many times as long as the parse.
"""

cimport cython

include "_text.pxi"

# What an element does to the text. tei.py says which elements have each role.
cpdef enum:
    INLINE, BLOCK, SENTENCE, SEGMENT, LINE, PAGE, UNSAID, ASIDE, LABEL, HEADING, CHOICE, PREFERRED
    TOKEN, PUNCTUATION, DIVISION, INSET, SPEECH, BODY, GROUP, FRAME, FRONT, ABOUT, INCLUDE, CLOSE

cdef enum:
    DEEPEST = 1024
    LONGEST = 1 << 20  # bytes, after which a document ends with its paragraph
    LARGEST_ABOUT = 1 << 26

cdef struct Open:
    int role
    int64_t start  # of its text
    int state  # a choice's best reading so far; a token joins the next; a division is a unit


cdef const uint8_t* tag_end(const uint8_t* p, const uint8_t* end) noexcept:
    """Where a tag or a declaration ends, or `end`."""
    while p < end and p[0] != c'>' and p[0] != c'[':
        if p[0] == c'"' or p[0] == c"'":
            p = find(p + 1, end, p[0])
        p += p < end
    return p


cdef bytes attribute(const uint8_t* p, const uint8_t* end, bytes name):
    """The value of an attribute of the tag from `p` to `end`, or nothing."""
    cdef const uint8_t* value
    cdef const uint8_t* stop
    while (stop := find(p, end, c'=')) < end:
        value = stop
        while value < end and value[0] != c'"' and value[0] != c"'":
            value += 1
        while stop > p and stop[-1] <= c' ':
            stop -= 1
        if value == end:
            break
        stop -= min(len(name), stop - p)
        if stop > p and stop[-1] <= c' ' and begins(stop, end, name):
            return value[1:find(value + 1, end, value[0]) - value]
        p = find(value + 1, end, value[0])
    return b""


@cython.final
cdef class Scanner(Text):
    """Turns blocks of well-formed UTF-8 XML into events, each a role and its details:

    - SPEECH, a document: its speech's tag, its text, its label, its division's tag and heading;
    - FRAME with its tag, and CLOSE, round a corpus, a work or a text;
    - FRONT, ABOUT and INCLUDE, with the element's bytes.

    `is_unit` tells from a division's tag that its own divisions are not documents. With `inside`,
    the XML is part of a body. With `lemmas`, the text has the marks of lemmas.py.
    """

    cdef dict roles
    cdef object is_unit
    cdef bint lemmas, prose, spoken
    cdef Open opened[DEEPEST]
    cdef int depth, unsaid, kept, bodies, groups, units, headings, tokens
    cdef list events, speeches, parts
    cdef bytes rest, division, lemma
    cdef bytearray about
    cdef str label, heading

    def __init__(self, roles, is_unit, lemmas, inside):
        self.roles, self.is_unit, self.lemmas, self.bodies = roles, is_unit, lemmas, inside
        self.events, self.speeches, self.parts, self.about = [], [b""], [], bytearray()
        self.rest = self.division = self.lemma = b""
        self.label = self.heading = ""
        self.opened[0] = Open(INLINE, 0, 0)

    cdef int cut(self) except -1:
        """End the document. Headings alone wait for the text under them."""
        self.line()
        if self.prose:
            self.trim()
            speech = self.speeches[len(self.speeches) - 1]
            self.events.append(
                (SPEECH, speech, self.since(0), self.label, self.division, self.heading)
            )
            self.size, self.prose = 0, False
        return 0

    cdef int end_body(self) except -1:
        self.prose |= self.size > 0 and not self.spoken
        self.cut()
        self.size, self.spoken, self.division, self.heading = 0, False, b"", ""
        return 0

    cdef int characters(self, const uint8_t* p, const uint8_t* end) except -1:
        cdef int64_t size = self.size
        cdef bint blank = self.glued or self.last() == c' ' or self.last() == c'\n', seen = False
        if self.unsaid or not self.bodies or self.opened[self.depth].role == CHOICE:
            return 0
        self.reserve(end - p)
        cdef uint8_t* out = self.out
        cdef uint8_t byte
        while p < end:  # without a branch, which would mispredict the end of every word
            byte = p[0]
            out[size] = max(byte, 32)
            size += (byte > 32) | (not blank)
            blank = byte <= 32
            seen |= not blank
            p += 1
        self.size = size
        if seen:
            self.glued = False
            self.prose |= not self.headings
            if size > 4 * LONGEST and blank and not self.tokens:
                self.cut()
        return 0

    cdef int line_break(self, const uint8_t* p, const uint8_t* end, int role) except -1:
        cdef bytes breaks = attribute(p, end, b"break")
        if breaks == b"no" or attribute(p, end, b"type") == b"inWord":
            self.trim()
            if self.size > 1 and self.out[self.size - 2] == 0xC2 and self.last() in (0xAC, 0xAD):
                self.size -= 2
            elif self.last() == c'-':  # which the tokeniser keeps if the corpus does elsewhere
                self.line()
            self.glued = True
        elif not self.glued and (role == LINE or breaks == b"yes" or self.last() == c'-'):
            self.line()
        return 0

    cdef int begin_token(self, const uint8_t* p, const uint8_t* end, Open* own) except -1:
        cdef bytes join = attribute(p, end, b"join")
        own.state = join == b"right" or join == b"both"
        if self.tokens:  # a part of a contraction
            self.parts.append(attribute(p, end, b"lemma"))
        elif join == b"left" or join == b"both":
            self.trim()
        elif own.role == TOKEN:
            self.space()
        if own.role == TOKEN and not self.tokens:
            self.parts.clear()
            if self.lemmas:
                self.lemma = attribute(p, end, b"lemma")
                self.put_byte(WORD)
        self.tokens += own.role == TOKEN
        return 0

    cdef int end_token(self, Open* own) except -1:
        self.tokens -= own.role == TOKEN
        cdef bint spaced = self.last() == c' '
        if self.tokens:
            return 0
        self.trim()
        if own.role == TOKEN and self.lemmas:
            self.lemma = self.lemma or b" ".join(self.parts)
            self.end_word(self.lemma, len(self.lemma))
        self.glued = own.state
        return self.space() if spaced else 0

    cdef int role_in_place(self, int role) noexcept:
        """What an element with some role does where it stands."""
        cdef Open* outer = &self.opened[self.depth]
        cdef int rank = 2 if role == PREFERRED else 1
        if not self.bodies:
            return role if role == UNSAID or role >= BODY else INLINE
        if outer.role == CHOICE and role != UNSAID:
            if rank <= outer.state:
                return UNSAID
            self.size, outer.state = min(outer.start, self.size), rank
        if role == SEGMENT:
            return BLOCK if outer.role == SPEECH else INLINE
        if role == HEADING or role == DIVISION:
            return BLOCK if len(self.speeches) > 1 else role
        return UNSAID if role == ABOUT else BLOCK if BODY <= role <= FRONT else role

    cdef int begin(self, const uint8_t* p, const uint8_t* end) except -1:
        """Open the element whose tag, without its brackets, is from `p` to `end`."""
        cdef const uint8_t* name = p
        cdef const uint8_t* stop = p
        cdef int role = INLINE
        if self.depth + 1 == DEEPEST:
            raise RecursionError()
        if not self.unsaid:
            while stop < end and stop[0] > c' ' and stop[0] != c'/':
                stop += 1
                name = stop if stop[-1] == c':' else name
            role = self.role_in_place(self.roles.get(name[:stop - name], INLINE))
        self.depth += 1
        cdef Open* own = &self.opened[self.depth]
        own[0] = Open(role, self.size, 0)
        if role == TOKEN or role == PUNCTUATION:
            self.begin_token(p, end, own)
        elif role == LINE or role == PAGE:
            self.line_break(p, end, role)
        elif role == BLOCK or role == HEADING or role == LABEL or role == INSET:
            self.line()
            own.start = self.size
            self.headings += role == HEADING or role == LABEL
            self.units += role == INSET
        elif role == DIVISION:
            own.state = self.is_unit(p[:end - p]) is not None
            if self.units or (self.groups and not own.state):
                own.role = BLOCK
                self.line()
            else:
                self.cut()
                self.division, self.heading = p[:end - p], ""
                self.units += own.state
        elif role == SPEECH:
            self.cut()
            self.speeches.append(p[:end - p])
            self.size, self.spoken, self.label = 0, True, ""
        elif role == FRAME:
            self.events.append((FRAME, p[:end - p]))
        elif role == INCLUDE:
            self.cut()
        self.bodies += role == BODY
        self.groups += role == GROUP
        if role == UNSAID or role == ASIDE or role >= FRONT:
            self.unsaid = self.depth
            self.kept = self.depth if role >= FRONT else 0
        return 0

    cdef int finish(self) except -1:
        """Close the innermost element."""
        cdef Open* own = &self.opened[self.depth]
        cdef int role = own.role
        if self.unsaid == self.depth:
            self.unsaid = self.kept = 0
        self.depth -= self.depth > 0
        if role == TOKEN or role == PUNCTUATION:
            self.end_token(own)
        elif role == SENTENCE or role == ASIDE:
            self.glued = False
            self.space()
        elif role == LABEL:
            self.label, self.size = self.since(own.start), min(own.start, self.size)
            self.headings -= 1
        elif role == BLOCK or role == HEADING or role == INSET:
            if role == HEADING and not self.heading:
                self.heading = self.since(own.start)
            self.headings -= role == HEADING
            self.units -= role == INSET
            self.cut() if self.size > LONGEST and not self.tokens else self.line()
        elif role == DIVISION:
            self.cut()
            self.units -= own.state
        elif role == SPEECH:
            self.cut()
            self.speeches.pop()
            self.size, self.label = 0, ""
        elif role == BODY:
            self.end_body()
        elif role == FRAME:
            self.events.append((CLOSE, b""))
        elif role >= FRONT:
            self.events.append((role, bytes(self.about)))
            self.about.clear()
        self.bodies -= role == BODY
        self.groups -= role == GROUP
        return 0

    cdef const uint8_t* markup(self, const uint8_t* p, const uint8_t* end) except NULL:
        """Take what begins with "<" at `p`, and return its end; or `p` if `end` cuts it short."""
        cdef const uint8_t* stop
        cdef bytes closing = None
        if end - p > 1 and p[1] == c'?':
            closing = b"?>"
        elif end - p > 1 and p[1] == c'!':
            if end - p < 9 and find(p, end, c'>') == end:
                return p
            closing = b"-->" if begins(p, end, b"<!--") else None
            closing = b"]]>" if begins(p, end, b"<![CDATA[") else closing
        stop = search(p + 2, end, closing) if closing else tag_end(p, end)
        if stop == end:
            return p
        if closing == b"]]>":
            literal = p[9:stop - p].replace(b"&", b"&amp;")
            self.characters(<bytes>literal, <const uint8_t*>literal + len(literal))
        if closing or p[1] == c'!':
            return stop + len(closing or b">")
        if p[1] != c'/':
            self.begin(p + 1, stop)
        self.keep(p, stop + 1)
        if p[1] == c'/' or stop[-1] == c'/':
            self.finish()
        return stop + 1

    cdef inline int keep(self, const uint8_t* p, const uint8_t* end) except -1:
        if self.kept and len(self.about) < LARGEST_ABOUT:
            self.about += p[:end - p]
        return 0

    def feed(self, bytes block):
        """Read on, and return the events so far. An empty block is the end."""
        cdef bytes data = self.rest + block
        cdef const uint8_t* p = data
        cdef const uint8_t* end = p + len(data)
        cdef const uint8_t* stop
        while p < end:
            if p[0] != c'<':
                stop = find(p, end, c'<')
                self.keep(p, stop)
                self.characters(p, stop)
            elif (stop := self.markup(p, end)) == p:
                break
            p = stop
        self.rest = p[:end - p]
        if not block:
            self.end_body()
        events, self.events = self.events, []
        return events
