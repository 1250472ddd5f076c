# cython: language_level=3, boundscheck=False, wraparound=False, initializedcheck=False
"""Parses a run of JSON objects into columns of text, without the GIL. It knows no platform.

The cells are those that `cells.record_batches` makes of the objects as `jsonfiles` decodes them:
nested fields have dotted names, numbers stay as typed, and a list is JSON text.
"""

cimport cython
from libc.stdint cimport int32_t, int64_t, uint8_t, uint32_t, uint64_t
from libc.string cimport memchr, memcmp, memcpy, memset

import numpy as np

include "../_lexicon.pxi"
include "_jsontext.pxi"

# What a value is. A list also has the bits of its items.
cpdef enum:
    NOTHING = 0
    TEXT = 1
    FLAG = 2
    OBJECT = 4
    LIST = 8
    NESTED_LIST = 16

# What a key tells of an object's shape: nothing, its kind of value, its value, or that it has none.
cpdef enum:
    SILENT = 0
    BY_KIND = 1
    BY_VALUE = 2
    SHAPELESS = 3

cdef enum:
    ITEMS = 0xFF  # the key of a list's items, which no UTF-8 has
    DEEPEST = 500

cdef struct Node:  # a key at one place in the records
    int32_t parent
    int32_t column  # -1 in a list
    int32_t first  # the child that came first, and the sibling that came next, the last time
    int32_t following
    int32_t items
    int32_t holder  # the last object that had this key
    bint plain  # whether JSON writes the key as it is
    bint named  # whether it lies in one of a record's own objects, and is no number
    uint64_t path  # a hash of all keys down to it

cdef struct Field:
    int32_t node
    int32_t holder
    int32_t kind
    uint32_t start
    uint32_t end

cdef struct Row:
    int64_t start  # in the text that held it
    int64_t end
    int64_t first  # its fields
    int64_t last
    bint odd  # a key comes twice, or it may be a table by columns


cdef inline uint64_t mixed(uint64_t value, uint64_t more) noexcept nogil:
    value = (value ^ more) * MIX
    return value ^ (value >> 29)


cdef uint64_t mixed_bytes(uint64_t value, const uint8_t* p, int64_t size) noexcept nogil:
    cdef int64_t i
    for i in range(size):
        value = mixed(value, p[i])
    return mixed(value, 256)


cdef inline void* with_room(void* block, int64_t* room, int64_t count, int size) except NULL nogil:
    if count < room[0]:
        return block
    block = resized(block, (2 * count + 256) * size)
    room[0] = 2 * count + 256
    return block


include "_jsonwriter.pxi"


@cython.final
cdef class Table:
    """The objects that it has been fed, as rows of fields. For one thread at a time."""

    cdef Lexicon keys  # of each node: its parent's number, and its key
    cdef Lexicon names  # of the columns
    cdef Node* nodes
    cdef Field* fields
    cdef Row* rows
    cdef uint8_t* letters
    cdef uint8_t* scratch
    cdef int64_t node_room, field_room, row_room, scratch_room, n_fields, n_letters
    cdef int32_t n_objects
    # Of the row being read: whether a key came twice, and whether it is surely no table by columns.
    cdef bint twice, fixed
    cdef readonly int64_t n_rows

    def __cinit__(self):
        self.keys, self.names = Lexicon(), Lexicon()
        self.keys.add(<const uint8_t*>b"root", 4)
        self.nodes = <Node*>with_room(NULL, &self.node_room, 0, sizeof(Node))
        self.nodes[0] = Node(-1, -1, 0, 0, 0, 0, False, False, 1)

    def __dealloc__(self):
        free(self.nodes)
        free(self.fields)
        free(self.rows)
        free(self.letters)
        free(self.scratch)

    cdef int32_t node_for(self, int32_t parent, const uint8_t* key, int64_t size) except -1 nogil:
        cdef int64_t i, known = self.keys.count, before = 0
        cdef int32_t outer = self.nodes[parent].column
        if outer >= 0:
            before = self.names.offsets[outer + 1] - self.names.offsets[outer] + 1
        self.scratch = <uint8_t*>with_room(self.scratch, &self.scratch_room, before + size + 4, 1)
        memcpy(self.scratch, &parent, 4)
        memcpy(self.scratch + 4, key, size)
        cdef int32_t number = self.keys.add(self.scratch, size + 4)
        if number < known:
            return number
        self.nodes = <Node*>with_room(self.nodes, &self.node_room, number, sizeof(Node))
        cdef Node* node = &self.nodes[number]
        node[0] = Node(parent, -1, 0, 0, 0, 0, True, False, self.nodes[parent].path)
        node.path = mixed_bytes(node.path, key, size)
        for i in range(size):
            node.plain &= key[i] >= 32 and key[i] != c'"' and key[i] != c'\\'
            node.named |= key[i] < 128 and not c'0' <= key[i] <= c'9'
        node.named &= self.nodes[parent].parent == 0
        if (parent == 0 or outer >= 0) and not (size and key[0] == ITEMS):
            if before:
                memcpy(self.scratch, self.names.letters + self.names.offsets[outer], before - 1)
                self.scratch[before - 1] = c'.'
            memcpy(self.scratch + before, key, size)
            node.column = self.names.add(self.scratch, before + size)
        return number

    cdef inline int32_t read_key(
        self, Cursor* at, int32_t parent, int32_t guess, bint quoted
    ) except -1 nogil:
        """The node of the key at the cursor, or zero. Keys mostly come in one order."""
        cdef int64_t size = self.keys.offsets[guess + 1] - self.keys.offsets[guess] - 4
        cdef const uint8_t* key = self.keys.letters + self.keys.offsets[guess] + 4
        cdef Cursor ahead = at[0]
        if self.nodes[guess].plain and at.end - at.p > size + 1 and at.p[size + 1] == c'"':
            if memcmp(at.p + 1, key, size) == 0:
                if quoted:
                    put(at, <const char*>at.p, size + 2)
                at.p += size + 2
                return guess
        if not copy_string(&ahead, False):
            return 0
        guess = self.node_for(parent, at.out, ahead.out - at.out)
        if quoted:
            copy_string(at, True)
        at.p = ahead.p
        return guess

    cdef int read_object(self, Cursor* at, int32_t parent, bint quoted, int depth) except -2 nogil:
        """Note the fields of the object at the cursor, and if `quoted` write it. Failure is -1."""
        cdef int32_t node = 0, last, kind
        cdef uint32_t start
        self.n_objects += 1
        cdef int32_t holder = self.n_objects
        at.p += 1
        skip_spaces(at)
        if quoted:
            put(at, b"{", 1)
        while node or at.p[0] != c'}':
            if at.p[0] != c'"':
                return -1
            last = node
            node = self.nodes[last].following if last else self.nodes[parent].first
            if not (node := self.read_key(at, parent, node, quoted)):
                return -1
            if last:
                self.nodes[last].following = node
            else:
                self.nodes[parent].first = node
            self.twice |= self.nodes[node].holder == holder
            self.nodes[node].holder = holder
            skip_spaces(at)
            if at.p[0] != c':':
                return -1
            at.p += 1
            skip_spaces(at)
            if quoted:
                put(at, b": ", 2)
            start = at.out - self.letters
            if (kind := self.read_value(at, node, quoted, depth)) < 0:
                return -1
            self.fixed |= self.nodes[node].named or (parent == 0 and kind < OBJECT)
            self.fields = <Field*>with_room(
                self.fields, &self.field_room, self.n_fields, sizeof(Field)
            )
            self.fields[self.n_fields] = Field(node, holder, kind, start, at.out - self.letters)
            self.n_fields += 1
            skip_spaces(at)
            if at.p[0] == c'}':
                break
            if at.p[0] != c',':
                return -1
            at.p += 1
            skip_spaces(at)
            if quoted:
                put(at, b", ", 2)
        at.p += 1
        if quoted:
            put(at, b"}", 1)
        return OBJECT

    cdef int read_list(self, Cursor* at, int32_t parent, int depth) except -2 nogil:
        cdef int own, kind = LIST
        cdef uint8_t key = ITEMS
        cdef int32_t node = self.nodes[parent].items or self.node_for(parent, &key, 1)
        self.nodes[parent].items = node
        at.p += 1
        skip_spaces(at)
        put(at, b"[", 1)
        while kind != LIST or at.p[0] != c']':
            if (own := self.read_value(at, node, True, depth)) < 0:
                return -1
            kind |= NESTED_LIST if own & LIST else own or TEXT
            skip_spaces(at)
            if at.p[0] == c']':
                break
            if at.p[0] != c',':
                return -1
            at.p += 1
            skip_spaces(at)
            put(at, b", ", 2)
        at.p += 1
        put(at, b"]", 1)
        return kind

    cdef inline int read_value(
        self, Cursor* at, int32_t node, bint quoted, int depth
    ) except -2 nogil:
        cdef uint8_t first = at.p[0]
        if first == c'"':
            return TEXT if copy_string(at, quoted) else -1
        if first == c'{':
            return self.read_object(at, node, quoted, depth + 1) if depth < DEEPEST else -1
        if first == c'[':
            return self.read_list(at, node, depth + 1) if depth < DEEPEST else -1
        if first == c'f' and takes(at, b"false", 5):
            put(at, b"false" if quoted else b"False", 5)
            return FLAG
        if first == c't' and takes(at, b"true", 4):
            put(at, b"true" if quoted else b"True", 4)
            return FLAG
        if first != c'n' and copy_number(at, quoted):
            return TEXT
        if takes(at, b"null", 4) or takes(at, b"NaN", 3) or (
            takes(at, b"Infinity", 8) or takes(at, b"-Infinity", 9)
        ):
            if quoted:
                put(at, b"null", 4)
            return NOTHING
        return -1

    def feed(self, bytes text):
        """Add the objects of some UTF-8. Return its number of line ends, or -1 if it holds
        anything but whole objects; the table is then of no more use."""
        cdef const uint8_t* begin = text
        cdef Cursor at = Cursor(begin, begin + len(text), NULL)
        cdef Row row
        cdef int64_t lines = 0, room = self.n_letters + 3 * len(text) + 64  # "1," becomes '"1", '
        if room >= 1 << 30:
            return -1
        with nogil:
            self.letters = <uint8_t*>resized(self.letters, room)
            at.out = self.letters + self.n_letters
            while at.p < at.end:
                if at.p[0] != c'{':
                    if at.p[0] in b" \t\r\n,":
                        at.p += 1
                    elif not takes(&at, b"\xef\xbb\xbf", 3):
                        break
                    continue
                row.start, row.first = at.p - begin, self.n_fields
                self.twice = self.fixed = False
                if self.read_object(&at, 0, False, 0) < 0:
                    lines = -1
                    break
                row.end, row.last = at.p - begin, self.n_fields
                row.odd = self.twice or not self.fixed
                self.rows = <Row*>with_room(self.rows, &self.row_room, self.n_rows, sizeof(Row))
                self.rows[self.n_rows] = row
                self.n_rows += 1
            self.n_letters = at.out - self.letters
            lines = -1 if lines < 0 or at.p < at.end else count_lines(begin, at.end)
        return lines

    def span(self, int64_t row):
        """Where a row lies in the text that held it."""
        if not 0 <= row < self.n_rows:
            raise IndexError(row)
        return self.rows[row].start, self.rows[row].end

    def key_list(self):
        """The key of each node. That of a list's items, and of the root, is empty."""
        cdef const char* letters = <const char*>self.keys.letters
        cdef int64_t* offsets = self.keys.offsets
        return [
            letters[offsets[i] + 4 : offsets[i + 1]].decode("utf-8", "ignore")
            for i in range(self.keys.count)
        ]

    def name_list(self):
        """The name of each column. Those that only ever held objects are among them."""
        cdef const char* letters = <const char*>self.names.letters
        cdef int64_t* offsets = self.names.offsets
        return [letters[offsets[i] : offsets[i + 1]].decode() for i in range(self.names.count)]

    def shapes(self, const uint8_t[::1] telling):
        """A hash of each row's shape, given what each node tells of it; zero if it has none."""
        result = np.zeros(self.n_rows, np.uint64)
        cdef uint64_t[::1] hashes = result
        cdef int32_t[::1] holders = np.zeros(self.keys.count, np.int32)
        cdef int64_t row, i, size
        cdef uint64_t value
        cdef Field field
        cdef Node* node
        cdef bint odd
        if telling.shape[0] != self.keys.count:
            raise ValueError("one value for each node")
        with nogil:
            for row in range(self.n_rows):
                value, odd = 1, self.rows[row].odd
                for i in range(self.rows[row].first, self.rows[row].last):
                    if telling[self.fields[i].node] == SILENT:
                        continue
                    field = self.fields[i]
                    node = &self.nodes[field.node]
                    value = mixed(mixed(value, node.path), field.kind)
                    value = mixed(value, holders[node.parent] == field.holder)
                    holders[node.parent] = field.holder
                    odd |= telling[field.node] == SHAPELESS
                    if telling[field.node] == BY_VALUE and field.kind == TEXT:
                        size = field.end - field.start
                        value = mixed_bytes(value, self.letters + field.start, size)
                hashes[row] = 0 if odd else value | 1
        return result

    cdef inline int32_t column_of(self, int64_t field) noexcept nogil:
        if self.fields[field].kind == OBJECT:
            return -1
        return self.nodes[self.fields[field].node].column

    cdef check(self, const int64_t[::1] rows):
        if rows.shape[0] and not 0 <= np.min(rows) <= np.max(rows) < self.n_rows:
            raise IndexError("no such row")

    def survey(self, const int64_t[::1] rows):
        """The columns of some rows in the order of their first cells; and for all columns, the
        number of their cells and the kinds of their lists."""
        self.check(rows)
        found = np.zeros((3, self.names.count), np.int64)
        cdef int64_t[:, ::1] view = found
        cdef int64_t row, i, column, count = 0
        with nogil:
            for row in range(rows.shape[0]):
                for i in range(self.rows[rows[row]].first, self.rows[rows[row]].last):
                    if (column := self.column_of(i)) >= 0:
                        if not view[1, column]:
                            view[0, count] = column
                            count += 1
                        view[1, column] += 1
                        view[2, column] |= self.fields[i].kind if self.fields[i].kind & LIST else 0
        return found[0, :count], found[1], found[2]

    def having(self, const int64_t[::1] rows, const uint8_t[::1] columns):
        """Mark those of some rows that have a cell in any of the columns under a mask."""
        self.check(rows)
        if columns.shape[0] != self.names.count:
            raise ValueError("one value for each column")
        result = np.zeros(rows.shape[0], np.uint8)
        cdef uint8_t[::1] found = result
        cdef int64_t row, i, column
        with nogil:
            for row in range(rows.shape[0]):
                for i in range(self.rows[rows[row]].first, self.rows[rows[row]].last):
                    if (column := self.column_of(i)) >= 0:
                        found[row] |= columns[column]
        return result.view(np.bool_)

    def cells(self, const int64_t[::1] rows, const int64_t[::1] columns):
        """For some columns of some rows: the cells' kinds and offsets, each column's number of
        missing cells, where each column's bytes begin, and those bytes."""
        self.check(rows)
        cdef int64_t row, i, column, size = 0, height = rows.shape[0], width = columns.shape[0]
        all_places = np.full(self.names.count, -1, np.int64)
        all_places[np.asarray(columns)] = np.arange(width)
        all_kinds = np.empty((width, height), np.uint8)
        all_offsets = np.zeros((width, height + 1), np.int64)
        all_starts, all_missing = np.zeros(width + 1, np.int64), np.zeros(width, np.int64)
        cdef int64_t[::1] places = all_places, starts = all_starts, missing = all_missing
        cdef int64_t[:, ::1] offsets = all_offsets
        cdef uint8_t[:, ::1] kinds = all_kinds
        cdef Field* field
        with nogil:  # in place of its offset, a cell first holds its span, and whether it is a list
            for row in range(height):
                for i in range(self.rows[rows[row]].first, self.rows[rows[row]].last):
                    if (column := self.column_of(i)) >= 0 and places[column] >= 0:
                        field = &self.fields[i]
                        offsets[places[column], row + 1] = field.kind and (
                            <int64_t>field.start << 32 | <int64_t>(field.end - field.start) << 2
                            | (3 if field.kind & LIST else 1)
                        )
                        size += field.end - field.start
        all_letters = np.empty(size + 16, np.uint8)
        cdef uint8_t[::1] letters = all_letters
        cdef uint8_t* out
        cdef uint64_t cell
        cdef int64_t length, used, absent
        with nogil:
            for column in range(width):
                out, used, absent = &letters[starts[column]], 0, 0
                for row in range(height):
                    cell = offsets[column, row + 1]
                    length = <uint32_t>cell >> 2
                    if length <= 16:
                        memcpy(out + used, self.letters + (cell >> 32), 16)
                    else:
                        memcpy(out + used, self.letters + (cell >> 32), length)
                    used, absent = used + length, absent + (cell == 0)
                    offsets[column, row + 1] = used
                    kinds[column, row] = LIST if cell & 2 else cell & 1
                starts[column + 1], missing[column] = starts[column] + used, absent
        return all_kinds, all_offsets, all_missing, all_starts, all_letters


cdef int64_t count_lines(const uint8_t* p, const uint8_t* end) noexcept nogil:
    cdef int64_t lines = 0
    while (p := <const uint8_t*>memchr(p, c'\n', end - p)) != NULL:
        p, lines = p + 1, lines + 1
    return lines
