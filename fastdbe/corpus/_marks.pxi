# Text in which a reader has marked each word's lemma. _scan.pyx includes this file.

cdef enum:
    WORD = 2  # as in lemmas.py
    LEMMA = 3
    END = 4


def separate(const int64_t[::1] offsets, const uint8_t[::1] data):
    """Cut marked texts at the spaces between words, and copy them without marks and lemmas.

    Returns what `Scanner.scan` does, and the offsets and bytes of the copies.
    """
    cdef int64_t i, at, start, count = 0, size = 0, texts = offsets.shape[0] - 1
    cdef Lexicon lexicon = Lexicon()
    all_ids = np.empty((offsets[texts] - offsets[0]) // 2 + texts + 1, np.int32)
    all_sizes, all_places = np.zeros(texts, np.int64), np.zeros(texts + 1, np.int64)
    all_plain = np.empty(offsets[texts] - offsets[0] + 1, np.uint8)
    cdef int32_t[::1] ids = all_ids
    cdef int64_t[::1] sizes = all_sizes, places = all_places
    cdef uint8_t[::1] plain = all_plain
    cdef uint8_t byte, state
    cdef const uint8_t* text = &data[0]
    with nogil:
        for i in range(texts):
            start, state = offsets[i], END
            for at in range(start, offsets[i + 1] + 1):
                byte = text[at] if at < offsets[i + 1] else 0
                if WORD <= byte <= END:
                    state = byte
                    continue
                if byte and state != LEMMA:
                    plain[size] = byte
                    size += 1
                if byte > c' ' or (byte and state != END):
                    continue
                if byte == c'\n' and at > start and text[at - 1] != END:
                    continue  # which may cut a word
                if at > start:
                    ids[count] = lexicon.add(text + start, at - start)
                    count += 1
                    sizes[i] += 1
                start = at + 1
            places[i + 1] = size
    return lexicon, all_ids[:count], all_sizes, all_places, all_plain[:size].copy()
