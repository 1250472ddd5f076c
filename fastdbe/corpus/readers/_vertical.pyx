# cython: language_level=3, boundscheck=False
"""Joins lines of one token each into text, and picks out the lines that may begin a document."""

cimport cython

from fastdbe.support.errors import InputError

include "_text.pxi"

cdef enum:
    MOST_COLUMNS = 64

cdef struct Cell:
    const uint8_t* start
    const uint8_t* end


cdef inline bint is_digit(uint8_t byte) noexcept:
    return c'0' <= byte <= c'9'


cdef inline bint is_unspaced(Cell word) noexcept:
    """Whether a word is Thai, Chinese or the like, whose tokens must stay apart."""
    return word.end - word.start > 2 and (
        0xE3 <= word.start[0] <= 0xE9 or (word.start[0] == 0xE0 and word.start[1] >= 0xB8)
    )


cdef int64_t number_at(const uint8_t** cursor, const uint8_t* end) noexcept:
    cdef int64_t number = 0
    while cursor[0] < end and is_digit(cursor[0][0]) and number < 1 << 40:
        number = 10 * number + cursor[0][0] - 48
        cursor[0] += 1
    return number


@cython.final
cdef class Joiner(Text):
    """`word` and `lemma` are columns. Unless it is -1, the lemma is marked as in lemmas.py.

    With `spacing`, a line may say that no space follows. `numbered` is for CoNLL-U, where lines
    begin with an id, and a sentence's comments are picked if a key has one of the `signs`.
    Otherwise, a tag is picked if it has one or its name is in `names`.
    """

    cdef int word, lemma, width
    cdef bint spacing, numbered, begun, telling
    cdef int64_t until  # the last part of the contraction that is open
    cdef tuple signs
    cdef public set names
    cdef int64_t lines
    cdef str where
    cdef list pieces, comments

    def __init__(self, word, lemma, spacing, numbered, signs, names, where):
        self.word, self.lemma, self.spacing, self.numbered = word, lemma, spacing, numbered
        self.signs, self.names, self.pieces, self.comments = signs, names, [], []
        self.where, self.width = where, max(word, lemma) + 1
        if word < 0 or self.width > MOST_COLUMNS:
            raise InputError(f"{where} must have its words in the first {MOST_COLUMNS} columns")

    cdef int pick(self, piece) except -1:
        if self.size:
            self.pieces.append(self.since(0))
        self.pieces.append(piece)
        self.size = 0
        return 0

    cdef bint signed(self, const uint8_t* p, const uint8_t* end) except -1:
        for sign in self.signs:
            if search(p, end, sign) < end:
                return True
        return False

    cdef int end_sentence(self) except -1:
        self.end_contraction()
        return self.line()

    cdef int end_contraction(self) except -1:
        if self.until and self.lemma >= 0:
            self.put_byte(END)
        self.until = 0
        return 0

    cdef int tag(self, const uint8_t* p, const uint8_t* end) except -1:
        cdef const uint8_t* start = p + 1 + (p[1] == c'/')
        cdef const uint8_t* stop = start
        while stop < end and stop[0] > c' ' and stop[0] != c'>' and stop[0] != c'/':
            stop += 1
        cdef bytes name = start[:stop - start]
        if name == b"g":
            self.glued = True
        elif name in self.names or (start == p + 1 and self.signed(stop, end)):
            self.end_sentence()
            self.pick(p[:end - p])
        elif name in (b"s", b"sentence", b"p", b"paragraph"):
            self.end_sentence()
        return 0

    cdef int token(self, const uint8_t* p, const uint8_t* end) except -1:
        cdef Cell cells[MOST_COLUMNS]
        cdef Cell word, lemma = Cell(p, p)
        cdef int i
        cdef int64_t first = 0, last = 0
        cdef const uint8_t* at = p
        for i in range(self.width):
            cells[i].start = at
            while at < end and at[0] != c'\t':
                at += 1
            cells[i].end = at
            at += at < end
        word = cells[self.word]
        if self.lemma >= 0:
            lemma = cells[self.lemma]
        if self.numbered:
            at = p
            first = number_at(&at, end)
            if at == p or word.start == word.end:
                raise InputError(
                    f"{self.where}, line {self.lines:,}: not CoNLL-U, in which a token's line has "
                    "its number, a tab, its form and further columns"
                )
            if at[0] == c'.':  # an empty node
                return 0
            if first <= self.until:
                if self.lemma >= 0:
                    self.put(lemma.start, lemma.end - lemma.start)
                    if first < self.until:
                        self.put_byte(c' ')
                return self.end_contraction() if first == self.until else 0
            if at[0] == c'-':
                at += 1
                last = number_at(&at, end)
        elif word.end - word.start > 2 and word.start[0] == word.start[1] and (
            (word.start[0] == c'@' or word.start[0] == c'#') and is_digit(word.start[2])
        ):
            self.end_sentence()
            return self.pick(word.start[:word.end - word.start])
        elif word.end - word.start == 3 and begins(word.start, word.end, b"<p>"):
            return self.end_sentence()
        self.end_contraction()
        self.glued &= not is_unspaced(word)
        self.space()
        if self.lemma >= 0:
            self.put_byte(WORD)
        self.put(word.start, word.end - word.start)
        self.until = last
        if self.lemma >= 0:
            self.put_byte(LEMMA) if last else self.end_word(lemma.start, lemma.end - lemma.start)
        self.glued = self.spacing and search(word.end, end, b"SpaceAfter=No") < end
        return 0

    def feed(self, bytes block):
        """Read whole lines. Returns text as str, picked lines as bytes, and comments as lists."""
        cdef const uint8_t* p = block
        cdef const uint8_t* end = p + len(block)
        cdef const uint8_t* stop
        cdef const uint8_t* following
        while p < end:
            stop = following = find(p, end, c'\n')
            while stop > p and stop[-1] <= c' ':
                stop -= 1
            self.lines += 1
            if stop == p:
                self.end_sentence()
            elif self.numbered and p[0] == c'#':
                if not (begins(p, stop, b"# text =") or begins(p, stop, b"# sent_id")):
                    self.comments.append(p[:stop - p])
                    self.telling |= not self.begun or self.signed(p, find(p, stop, c'='))
            elif not self.numbered and p[0] == c'<' and stop[-1] == c'>' and (
                find(p, stop, c'\t') == stop
            ):
                self.tag(p, stop)
            else:
                if self.comments:
                    if self.telling:
                        self.pick(self.comments)
                    self.comments, self.telling = [], False
                self.begun = True
                self.token(p, stop)
            p = following + (following < end)
        if not block:
            self.end_sentence()
        # The last sentence may go on in the next block.
        cdef int64_t whole = self.size
        while whole and self.out[whole - 1] != c'\n' and (block and self.size < 1 << 20):
            whole -= 1
        if whole and not self.until:
            self.pieces.append((<char*>self.out)[:whole].decode())
            self.room[:self.size - whole] = self.room[whole:self.size]
            self.size -= whole
        pieces, self.pieces = self.pieces, []
        return pieces
