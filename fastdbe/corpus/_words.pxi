# Where the words of cleaned text begin and end. _scan.pyx includes this file.

cdef const char* ELIDED = (
    b"l d j m n s t c \xc3\xa7 \xc3\x87 qu jusqu lorsqu puisqu quoiqu un all dall dell nell sull "
)
cdef const char* DOMAINS = b"com org net gov edu mil info ly io fr uk eu "


cdef const uint8_t* address_end(const uint8_t* start, const uint8_t** seen) noexcept nogil:
    """The end of a bare domain or e-mail address at `start`, or NULL. Sets how far it looked."""
    cdef const uint8_t* p = start
    cdef const uint8_t* label = NULL
    cdef bint mail = False
    while ALNUM[p[0]] or (one_of(p[0], b".-_+@") and ALNUM[p[1]]):
        if p[0] == c'.':
            label = p + 1
        elif p[0] == c'@':
            mail, label = True, NULL
        p += 1
    seen[0] = p
    if label == NULL or not is_letter(label[0]):
        return NULL
    if listed(start, 3, b"www ") and start[3] == c'.':
        return chunk_end(p)
    if p[0] == c'/' and (2 <= p - label <= 3 or listed(label, p - label, DOMAINS)):
        return chunk_end(p)
    return p if mail or listed(label, p - label, DOMAINS) else NULL


cdef inline const uint8_t* chunk_end(const uint8_t* p) noexcept nogil:
    while p[0] != c' ':
        p += 1
    return p


cdef inline const uint8_t* run_end(const uint8_t* p) noexcept nogil:
    """The end of the letters and digits at `p`."""
    cdef uint64_t eight, others
    while True:
        # Eight bytes at a time: a loop over single bytes mispredicts the end of every word.
        eight = load(p)
        others = ~(eight | between(eight, c'a', c'z') | between(eight, c'0', c'9')) & TOPS
        if others:
            return p + (trailing_zeros(others) >> 3)
        p += 8


cdef inline bint is_latin(const uint8_t* p) noexcept nogil:
    """Whether the byte at `p` is part of a Latin letter."""
    if p[0] < 128:
        return is_letter(p[0])
    return 0xC3 <= (p[0] if p[0] >= 0xC0 else p[-1]) <= 0xC9


cdef bint joins_letters(const uint8_t* p) noexcept nogil:
    """Whether the colon, star or quote at `p` is inside a word: bürger:innen, f*ck, צה"ל."""
    if p[0] == c'"':
        return p[-2] == 0xD7 and p[1] == 0xD7
    if not (is_letter(p[-1]) and is_letter(p[1])) or p[1] >= 0xE3:
        return False
    if p[0] == c':' and not (is_latin(p - 1) and is_latin(p + 1)):
        return False
    if p[0] == c':' and one_of(p[1], b"dp") and not ALNUM[p[2]]:  # a face
        return False
    p = run_end(p + 1)
    return not (one_of(p[0], b".@") and ALNUM[p[1]])  # an address


cdef const uint8_t* word_end(const uint8_t* start) noexcept nogil:
    """The end of the word at `start`, which runs on over the punctuation that words contain."""
    cdef const uint8_t* p = start
    cdef uint8_t byte
    while True:
        p = run_end(p)
        byte = p[0]
        if byte == c' ' or not ALNUM[p[1]]:
            return p
        if byte == c"'":
            if (p[1] > 127 or one_of(p[1], b"aeiouyh")) and listed(start, p - start, ELIDED):
                return p + 1  # l'état
        elif byte == c'#':
            if not (is_digit(p[1]) and not ALNUM[p[2]]):  # the lemma quis#2
                return p
        elif one_of(byte, b".,:") and is_digit(p[-1]) and is_digit(p[1]):
            pass  # 3.5
        elif one_of(byte, b':*"'):
            if not joins_letters(p):
                return p
        elif byte == c'.':
            if ALNUM[p[-2]] or ALNUM[p[2]] or is_digit(p[1]):  # u.s.a
                return p
        elif byte == c'&':
            if p - start > 2:  # at&t
                return p
        elif byte != c'-' and byte != c'_':
            return p
        p += 1


cdef inline bint is_emoticon(const uint8_t* word, int64_t size) noexcept nogil:
    """Whether a word is the mouth of :D, ;-p or <3, or a whole face."""
    if word[1] == c'_' or word[0] == c'x':
        return listed(word, size, b"o_o t_t x_x u_u xd ")
    if word[-1] == c' ' or size > 1:
        return False
    cdef const uint8_t* eyes = word - 1 - (word[-1] == c'-' or word[-1] == c"'")
    if one_of(eyes[0], b":;="):
        return one_of(word[0], b"dp") or (not ALNUM[eyes[-1]] and one_of(word[0], b"os3"))
    return word[0] == c'3' and word[-1] == c'<' and not ALNUM[word[-2]]


cdef inline bint is_reddit_name(const uint8_t* start, const uint8_t* slash) noexcept nogil:
    """Whether this is u/name or r/name, which are Reddit's mentions."""
    return slash - start == 1 and one_of(start[0], b"ur") and (
        ALNUM[slash[1]] and word_end(slash + 1) - slash > 3
    )


cdef const uint8_t* emoji_end(const uint8_t* name) noexcept nogil:
    """The end of a code such as :thumbs_up: whose name begins here, or else that beginning."""
    cdef const uint8_t* p = name
    while p[0] < 128 and (ALNUM[p[0]] or one_of(p[0], b"_+-")):
        p += 1
    return p + 1 if p > name and p[0] == c':' and not ALNUM[p[1]] else name


cdef struct Word:
    const uint8_t* start
    int64_t size
    Slot key


cdef inline int64_t number(
    Word* words, int64_t size, Lexicon lexicon, int32_t* ids
) except -1 nogil:
    """Write the ids of some words, but for those that are id numbers; return their count."""
    cdef int64_t i, count = 0
    cdef Slot* slot
    for i in range(size):
        slot = lexicon.find(words[i].start, words[i].size, words[i].key)
        if slot.number:
            ids[count] = slot.number - 1
        elif is_id(words[i].start, words[i].size):
            continue
        else:
            ids[count] = lexicon.insert(slot, words[i].start, words[i].size, words[i].key)
        count += 1
    return count


cdef int64_t split(
    const uint8_t* p, const uint8_t* end, Lexicon lexicon, int32_t* ids
) except -1 nogil:
    """Write the ids of the words in cleaned text that has spaces around it; return their count."""
    cdef const uint8_t* start
    cdef const uint8_t* stop
    cdef const uint8_t* seen = p  # how far addresses have been looked for
    cdef const uint8_t* counted = p  # and how far numbers
    cdef bint private = False
    cdef Word words[RUN]
    cdef int64_t size, count = 0, held = 0
    while p < end:
        if not ALNUM[p[0]]:
            p += 1
            if p[-1] == c'#' or p[-1] == c'@':
                while ALNUM[p[0]] or p[0] == c'_' or (one_of(p[0], b"-'") and ALNUM[p[1]]):
                    p += 1
            elif p[-1] == c':' and not ALNUM[p[-2]]:
                p = emoji_end(p)
            continue
        start = p
        if start[0] <= c'9' and start >= counted:
            counted = number_end(start, &private)
            if private:
                p = word_end(counted - 1)
                if p[0] == c'@' and (stop := address_end(p - 1, &seen)) != NULL:
                    p = stop
                continue
        p = run_end(start)
        if p[0] != c' ' and ALNUM[p[1]]:
            p = word_end(start)
        stop = p
        if p[0] == c' ' and p[-1] > c'9':
            pass  # the usual word
        elif p[0] == c':' and p[1] == c'/' and (p[2] == c'/' or listed(start, 4, b"http ")):
            # A link. It may be glued to the word before it.
            p = chunk_end(p)
            stop -= stop[-1] == c's'
            stop = stop - 4 if stop - start > 4 and listed(stop - 4, 4, b"http ") else start
            while stop > start and not ALNUM[stop[-1]]:
                stop -= 1
        elif p[0] != c' ' and ALNUM[p[1]] and start >= seen and one_of(p[0], b".@+"):
            stop = address_end(start, &seen)
            if stop != NULL:
                p = stop
                continue
            stop = p
        elif p[0] == c'/' and is_reddit_name(start, p):
            while ALNUM[p[0]] or one_of(p[0], b"/_-"):
                p += 1
            continue
        elif is_digit(p[-1]) and p >= counted and is_letter(start[0]) and begins_id(start, p):
            p = word_end(number_end(p - 1, &private) - 1)
            continue
        size = stop - start
        if size and not is_emoticon(start, size):
            words[held].start, words[held].size = start, size
            words[held].key = padded_key(start, size)
            lexicon.fetch(words[held].key)
            held += 1
            if held == RUN:
                count, held = count + number(words, RUN, lexicon, ids + count), 0
        p += p[0] == c' '
    return count + number(words, held, lexicon, ids + count)
