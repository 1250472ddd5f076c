"""Cells of any type as text, and rows of them as Arrow batches."""

import json
import re
import unicodedata
from collections import Counter
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping, Sequence
from datetime import date, datetime, time
from functools import lru_cache
from itertools import chain, compress, pairwise
from statistics import median
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from fastdbe.corpus._scan import Lexicon
from fastdbe.support.errors import InputError

TEXT = pa.large_string()
TOKENS = pa.large_list(TEXT)
BATCH_ROWS = 16_384
BATCH_BYTES = 4 << 20
MAX_CELL = 50_000_000
MAX_COLUMNS = 5_000
_MANY_KEYS, _DEEPEST = 20, 6
_LISTS = (list, tuple, np.ndarray)
_STRINGS = frozenset({str, type(None)})

# A column's value for each document as an index into the list of values; -1 is missing.
Codes = tuple[np.ndarray, list[str]]


@lru_cache(maxsize=1 << 14)
def name_key(name: str) -> str:
    """A column name without case, spaces and punctuation, but with the dots of nested fields."""
    return re.sub(r"[^\w.]|_", "", unicodedata.normalize("NFKC", name).casefold())


def cell_text(value: Any) -> str | None:
    """Write a value as it would be typed, so that 7, 7.0 and "7" agree. None means missing."""
    if value is None or isinstance(value, str):
        return value
    if isinstance(value, float | np.floating):
        if value != value:
            return None
        if value.is_integer():
            # Past 15 digits a float has lost the end of an id, and the exponent shows it.
            return str(int(value)) if abs(float(value)) < 2**53 else f"{value:.16e}"
    elif isinstance(value, bytes):
        return value.decode(errors="backslashreplace")
    elif isinstance(value, list | tuple | dict | np.ndarray):
        plain = value.tolist() if isinstance(value, np.ndarray) else value
        return json.dumps(plain, ensure_ascii=False, default=str)
    elif type(value).__name__ in ("NAType", "NaTType"):
        return None
    elif isinstance(value, datetime) and value.tzinfo is None and value.time() == time():
        return date.isoformat(value)
    return str(value)


def is_text(kind: pa.DataType) -> bool:
    """Whether an Arrow type holds strings."""
    return kind in (pa.string(), TEXT, pa.string_view())


def is_list(kind: pa.DataType) -> bool:
    """Whether an Arrow type holds lists."""
    return isinstance(kind, pa.ListType | pa.LargeListType | pa.FixedSizeListType)


def text_array(values: Sequence[Any]) -> pa.Array:
    """Python values as an array of text."""
    try:
        return pa.array(values, TEXT)
    except (pa.ArrowException, UnicodeError):
        # Exports cut emoji in half, and half of one is not valid Unicode.
        texts = map(cell_text, values)
        return pa.array([text and text.encode(errors="replace") for text in texts], TEXT)


def as_text(array: pa.Array) -> pa.Array:
    """An array of any type as an array of text."""
    if (kind := array.type) == TEXT:
        return array
    if pa.types.is_dictionary(kind):
        return as_text(array.dictionary).take(array.indices)
    if kind == pa.string_view() and int(pa.__version__.partition(".")[0]) < 18:
        return text_array(array.to_pylist())  # which has no cast yet
    if is_text(kind) or pa.types.is_integer(kind) or pa.types.is_date(kind):
        return array.cast(TEXT)
    if pa.types.is_timestamp(kind):
        texts = array.cast(pa.timestamp(kind.unit)).cast(TEXT)
        return pc.replace_substring_regex(texts, r"( 00:00:00)?(\.0+)?$", "", max_replacements=1)
    if pa.types.is_floating(kind):
        return text_array([cell_text(value) for value in array.to_numpy(zero_copy_only=False)])
    return text_array([cell_text(value) for value in array.to_pylist()])


def require_utf8(array: pa.Array, name: str) -> None:
    """Refuse a column of bytes that is to be read as running text, and is not UTF-8."""
    if "binary" in str(array.type):
        try:
            array.cast(TEXT)
        except pa.ArrowInvalid:
            raise InputError(
                f"{name!r} holds bytes that are not UTF-8: decode them first"
            ) from None


def plain_value(value: Any) -> str:
    """A value as a corpus spells it: without outer spaces or decomposed accents; "" if missing."""
    text = cell_text(value)
    return unicodedata.normalize("NFC", text.strip()) if text else ""


def encode(chunks: Iterable[pa.Array], size: int | None = None) -> Codes:
    """Number a column's distinct values. A blank cell is missing.

    Given their number of cells, the chunks may come one at a time.
    """
    size = sum(map(len, chunks := list(chunks))) if size is None else size
    lexicon, codes, cuts = Lexicon(), np.empty(size, np.int32), [0]
    for chunk in filter(len, chunks):
        cuts.append(cuts[-1] + len(chunk))
        codes[cuts[-2] : cuts[-1]] = lexicon.intern(*string_buffers(as_text(chunk)))
    numbers, values = {"": -1}, strings_from(*lexicon.buffers())
    if not pc.match_substring_regex(values, "^[^!-~]|[^ -~]|[^!-~]$|^$").true_count:
        return codes, values.to_pylist()  # ids, as a rule, which are plain as they are
    plain = map(plain_value, values.to_pylist())
    known = np.array([numbers.setdefault(value, len(numbers) - 1) for value in plain], np.int32)
    for start, end in pairwise(cuts) if len(numbers) <= len(known) else ():  # some are one
        codes[start:end] = known[codes[start:end]]
    return codes, list(numbers)[1:]


def value_counts(column: Codes, mask: np.ndarray) -> np.ndarray:
    """How many of the cells under a mask have each value."""
    (codes, values), step = column, max(len(column[1]), 1 << 18)
    counts = np.zeros(len(values) + 1, np.int64)
    for run in (slice(start, start + step) for start in range(0, len(codes), step)):
        counts += np.bincount(codes[run][mask[run]] + 1, minlength=len(counts))
    return counts[1:]


def used_values(column: Codes, mask: np.ndarray) -> list[str]:
    """The values of the cells under a mask."""
    return list(compress(column[1], value_counts(column, mask).tolist()))


def pick(column: Codes, indices: np.ndarray | slice) -> Codes:
    """Some cells of a column, with only the values that they use."""
    codes, values = column[0][indices], column[1]
    used = np.zeros(len(values) + 1, bool)
    used[codes] = True
    numbers = np.cumsum(used, dtype=np.int32) - 1
    numbers[-1] = -1
    return numbers[codes], [values[i] for i in np.flatnonzero(used[:-1])]


def _valid(bits: pa.Buffer, array: pa.Array) -> np.ndarray:
    own = np.frombuffer(bits, np.uint8)[array.offset // 8 : (array.offset + len(array)) // 8 + 1]
    return np.unpackbits(own, bitorder="little")[array.offset % 8 :][: len(array)].view(np.bool_)


def only_where(offsets: np.ndarray, data: np.ndarray, valid: np.ndarray) -> pa.Array:
    """The array of text with these buffers, whose cells outside a mask are missing."""
    buffers = np.packbits(valid, bitorder="little"), offsets, data
    return pa.Array.from_buffers(TEXT, len(valid), list(map(pa.py_buffer, buffers)))


def string_buffers(array: pa.Array) -> tuple[np.ndarray, np.ndarray]:
    """The offsets and bytes of an array of text, where a missing cell is empty."""
    bits, offsets, data = array.buffers()
    places = np.frombuffer(offsets, np.int64)[array.offset : array.offset + len(array) + 1]
    # Arrow lets a missing cell have bytes, though it seldom does.
    if array.null_count and ((places[1:] > places[:-1]) > _valid(bits, array)).any():
        return string_buffers(array.fill_null(""))
    return places, np.frombuffer(data or b"\0", np.uint8)


def strings_from(offsets: Any, data: Any) -> pa.Array:
    """The array of text with these int64 offsets and UTF-8 bytes."""
    offsets, data = pa.py_buffer(offsets), pa.py_buffer(data)
    return pa.LargeStringArray.from_buffers(offsets.size // 8 - 1, offsets, data)


def replaced(texts: pa.Array, places: np.ndarray, others: pa.Array) -> pa.Array:
    """An array of text with `others` at some places."""
    order = np.arange(len(texts))
    order[places] = len(texts) + np.arange(len(places))
    return pa.concat_arrays([texts, others]).take(order)


def column_array(values: Sequence[Any]) -> pa.Array:
    """Python values as an array of text, of lists of strings, or of a union of the two.

    Lists of anything else become JSON text.
    """
    try:
        return pa.array(values, TEXT)
    except (pa.ArrowException, UnicodeError):
        kinds = set(map(type, values)) - {type(None)}
    if kinds <= {bytes, str} and bytes in kinds:  # Only its role says whether it must be UTF-8.
        return pa.array(values, pa.large_binary())
    if kinds == {int}:
        return pa.array([None if value is None else str(value) for value in values], TEXT)
    lists = [isinstance(value, _LISTS) for value in values]
    if not any(lists):
        return text_array(values)
    pairs = list(zip(lists, values, strict=True))
    try:
        tokens = pa.array([value if listed else None for listed, value in pairs], TOKENS)
    except (pa.ArrowException, UnicodeError):
        return text_array(values)
    others = text_array([None if listed else value for listed, value in pairs])
    if others.null_count == len(others):
        return tokens
    return pa.UnionArray.from_sparse(pa.array(np.array(lists, np.int8)), [others, tokens])


def flatten(record: Mapping[Any, Any], prefix: str, row: dict[str, Any]) -> int:
    """Fill `row` with the record's cells under dotted names, and return roughly their size."""
    size = 0
    for name, value in record.items():
        if type(value) is str:
            size += len(value)
        elif value is None or type(value) is int:
            pass
        elif isinstance(value, dict):
            size += flatten(value, f"{prefix}{name}.", row)
            continue
        elif isinstance(value, list):
            value = value.copy()  # a generator may reuse its list
            size += 8 * len(value)
        row[f"{prefix}{name}" if prefix else name] = value
    return size + 16 * len(record)


def flattened(record: Mapping[Any, Any]) -> dict[str, Any]:
    """A record's cells under dotted names."""
    flatten(record, "", row := dict[str, Any]())
    return row


def keyed_by_data(
    counts: Mapping[Any, int], rows_with: Callable[[str], Iterable[Iterable[Any]]]
) -> set[str]:
    """The nested fields whose keys are data, such as words or ids, from the rows of each name.

    Such keys are many, mostly rare, and few in any one row. `rows_with` gives the names in each
    row, or at least in those that have a name with some prefix.
    """
    if sum("." in str(name) for name in counts) <= _MANY_KEYS:
        return set()
    keys: dict[str, dict[str, int]] = {}
    for name, count in counts.items():
        parts = str(name).split(".", _DEEPEST)
        for depth in range(1, len(parts)):
            own = keys.setdefault(".".join(parts[:depth]) + ".", {})
            own[parts[depth]] = max(own.get(parts[depth], 0), count)
    found: set[str] = set()
    for prefix, own in sorted(keys.items()):
        rare = len(own) > _MANY_KEYS and (len(own) > 1000 or median(own.values()) <= 2)
        if rare and not prefix.startswith((*found,)):
            cut, rows = len(prefix), rows_with(prefix)
            inner = ((n[cut:] for n in map(str, row) if n.startswith(prefix)) for row in rows)
            sizes = filter(None, (len({n.partition(".")[0] for n in names}) for names in inner))
            found |= {prefix} if len(own) > min(3 * median(sizes), 1000) else set()
    return found


def fold_up(rows: list[dict[str, Any]], names: Iterable[Any], prefixes: set[str]) -> None:
    """Make one cell of all the fields under each prefix."""
    owners = {name: p for name in names for p in prefixes if str(name).startswith(p)}
    for row in rows if owners else ():
        cells: dict[str, dict[str, Any]] = {}
        for name in [name for name in row if name in owners]:
            cells.setdefault(owners[name][:-1], {})[name[len(owners[name]) :]] = row.pop(name)
        row |= cells


def _as_mapping(record: Any, number: int) -> Mapping[Any, Any]:
    if isinstance(record, tuple) and hasattr(record, "_asdict"):
        record = record._asdict()
    if not isinstance(record, Mapping):
        raise InputError(
            "each record must be a dict such as {'text': 'some words', 'time': '2020-01-31'}, "
            f"but record {number} is the {type(record).__name__} {repr(record)[:60]}"
        )
    return record


def record_batches(
    records: Iterable[Any], split: bool = True, folded: Iterable[str] = ()
) -> Iterator[pa.RecordBatch]:
    """Batch dicts or named tuples. Nested fields get dotted names. Without `split`, one batch.

    `folded` has the fields that were one cell in earlier batches.
    """
    rows: list[dict[str, Any]] = []
    row: dict[str, Any]
    size, flat, folded = 0, True, set(folded)
    for number, record in enumerate(records):
        if type(record) is not dict:
            record = _as_mapping(record, number)
        flat = flat and _STRINGS.issuperset(map(type, record.values()))
        if flat:  # as JSON's flat records are, whose numbers stay as typed
            size += sum(map(len, filter(None, record.values()))) + 16 * len(record)
            rows.append(dict(record))
        else:
            rows.append(row := {})
            size += flatten(record, "", row)
        if split and (size >= BATCH_BYTES or len(rows) == BATCH_ROWS):
            yield _batch_of(rows, folded)
            rows, size = [], 0
    if rows:
        yield _batch_of(rows, folded)


def _batch_of(rows: list[dict[str, Any]], folded: set[str]) -> pa.RecordBatch:
    """`folded` gathers the fields that are one cell, so that later batches agree."""
    counts = Counter(chain.from_iterable(rows))
    folded |= keyed_by_data(counts, lambda _: rows)
    return folded_batch(rows, folded, counts)


def check_fields(count: int) -> None:
    """Refuse records with too many fields."""
    if count > MAX_COLUMNS:
        raise InputError(f"the records have more than {MAX_COLUMNS:,} different fields")


def folded_batch(
    rows: list[dict[str, Any]], folded: set[str], names: Collection[Any]
) -> pa.RecordBatch:
    """Flat rows that have some `names`, with one cell for each field in `folded`."""
    if folded:
        fold_up(rows, names, folded)
        names = dict.fromkeys(chain.from_iterable(rows))
    check_fields(len(names))
    arrays = [column_array([row.get(name) for row in rows]) for name in names]
    return pa.record_batch(arrays, [str(name) for name in names])
