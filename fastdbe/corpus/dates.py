"""A column of dates, as people and programs write them, read as days since 1970 in UTC."""

import re
from collections.abc import Iterable, Sequence
from contextlib import suppress
from functools import partial
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from fastdbe.corpus._scan import holding
from fastdbe.corpus.cells import as_text, string_buffers
from fastdbe.corpus.datetext import (
    DAY,
    MISSING,
    MONTH,
    UNREADABLE,
    YEAR,
    DateReader,
    check_pattern,
    day_number,
)
from fastdbe.corpus.workers import Workers

SECONDS_A_DAY = 86_400
UNITS = ("s", "ms", "us", "ns")
_UTC_CLOCK = r"(\d) ([01]?\d|2[0-3]):[0-5]\d(:\d\d)?( ?[AP]M)?( \+0000( |$)| UTC$| GMT$|$)"
# With a leading zero, five digits or more are a date such as 030418, and not an amount.
_NUMBER = r"^[+-]?(\d{1,4}|[1-9]\d+)(\.\d*)?([eE]\+?\d\d?)?$"
_GROUPED_YEAR = r"^([12])[,.'’\pZ](\d{3})$"  # as a spreadsheet shows 1,850
# The epoch seconds of 1336 and 2103. A column that goes beyond has a finer unit.
_EARLIEST, _LATEST = -2e10, 4.2e9
LAST_YEAR = 2100  # a larger number is no year
_SAMPLE = 1 << 18  # the most numbers that are kept to judge a column by
_PADDED_ID = re.compile(r"[^\W\d_]0\d\d+")


class Dates(NamedTuple):
    """Each value's first day, read day first and read month first, and its precision.

    The two readings differ only for dates like 01/02/2018. An impossible reading is MISSING.
    `reach` is how many more days a LOOSE date may mean.
    `dotted` says that all such dates have dots. `unit` is that of epoch times, where one of them
    alone would not tell it. `doubt` says why the column as a whole may be misread.
    """

    day_first: np.ndarray
    month_first: np.ndarray
    precision: np.ndarray
    reach: np.ndarray
    dotted: bool
    unit: str | None
    doubt: str | None


class _Numbers(NamedTuple):
    """What the numbers of a column mean: "stamps", "calendar", or the unit of epoch times."""

    kind: str
    doubt: str | None = None
    hidden: bool = False  # some value's size suggests another unit


def check_date_format(date_format: str | None) -> str | None:
    """Validate the `date_format` option."""
    if date_format == "%s":
        return "s"
    if date_format is not None and date_format not in UNITS:
        check_pattern(date_format)
    return date_format


def padded_id(values: Sequence[str]) -> str | None:
    """A value such as A0012 among others of its shape, which shows that A1850 is no year either."""
    alike = [value for value in values if value[:1].isalpha() and value[1:].isdecimal()]
    return next(filter(_PADDED_ID.fullmatch, alike), None) if len(alike) > len(values) / 2 else None


def _calendar_days(digits: np.ndarray) -> np.ndarray:
    """Days of numbers like 20181010, or MISSING."""
    unique, inverse = np.unique(digits.astype(np.int64), return_inverse=True)
    days = [day_number(n // 10_000, n // 100 % 100, n % 100) for n in unique.tolist()]
    return np.array(days, np.int64)[inverse]


def _unit_of(numbers: np.ndarray) -> np.ndarray:
    """The coarsest of UNITS in which each epoch time is within the usual centuries."""
    reach = np.maximum(numbers / _EARLIEST, numbers / _LATEST)
    return np.searchsorted([1, 1e3, 1e6], reach)


def _judge(sample: np.ndarray) -> _Numbers:
    """Find the one meaning of a column's numbers from a sample of them."""
    for zeros in (10, 12):  # 201810102019 or 20181010201924
        dated = _calendar_days(sample.clip(0, 1e15) // 10 ** (zeros - 6)) != MISSING
        if (dated & (sample >= 17 * 10**zeros) & (sample < 21 * 10**zeros)).mean() > 0.9:
            return _Numbers("stamps")
    if (np.abs(sample) < 1e8).mean() > 0.5:
        return _Numbers("calendar")
    units = _unit_of(sample)
    unit = int(np.quantile(units, 0.99, method="higher"))
    coarser = sample[(units < unit) & (sample != 0)]
    # Either they all lie in the first weeks of 1970, or they are recent and in another unit.
    seconds = coarser / 1000.0 ** _unit_of(coarser)
    mixed = len(coarser) > 0.01 * len(sample) and ((seconds > 6e8) & (seconds < 2.2e9)).all()
    doubt = None
    if mixed and np.abs(sample[units >= unit]).min() > 6e8 * 1000**unit and sample.min() >= 0:
        doubt = (
            f"the epoch times {coarser[0]:.0f} and {sample.max():.0f} seem to be in different "
            f'units. Convert them to one or, if they have one, pass date_format="{UNITS[unit]}".'
        )
    early = ((np.abs(sample) >= 1e6) & (np.abs(sample) < 1e8)).sum()
    return _Numbers(UNITS[unit], doubt, len(coarser) + early > 0.01 * len(sample))


def _read_numbers(numbers: np.ndarray, kind: str, given: bool) -> tuple[np.ndarray, np.ndarray]:
    """Days and precision of numbers of a kind, where only a `given` unit admits those near zero."""
    days = np.full(len(numbers), MISSING, np.int64)
    precision = np.full(len(numbers), DAY, np.int8)
    size = np.abs(numbers)
    if kind == "stamps":
        fits = (numbers >= 1e11) & (numbers < 1e14)
        days[fits] = _calendar_days(numbers[fits] // np.where(numbers[fits] < 1e12, 1e4, 1e6))
    elif kind in UNITS:
        seconds = numbers / 1000.0 ** UNITS.index(kind)
        epoch = (np.abs(seconds) < 2.5e11) & (given | (size >= 1e6))
        days[epoch] = seconds[epoch] // SECONDS_A_DAY
    else:
        compact = (numbers >= 1e7) & (numbers < 3e7)
        no_day, no_month = (compact & (numbers % unit == 0) for unit in (100, 10_000))  # 18520000
        days[compact] = _calendar_days((numbers + no_day + 100 * no_month)[compact])
        precision[no_day], precision[no_month] = MONTH, YEAR
        months = (numbers >= 190_000) & (numbers < 210_000)
        days[months], precision[months] = _calendar_days(numbers[months] // 1 * 100 + 1), MONTH
        serial = (numbers >= 25_569) & (numbers < 60_000)  # a spreadsheet's days, from 1970 on
        days[serial] = numbers[serial] // 1 - 25_569
        years = size < 10_000
        days[years], precision[years] = _calendar_days(numbers[years] // 1 * 10_000 + 101), YEAR
    return days, precision


def _number_texts(texts: pa.Array) -> pa.Array | None:
    """The texts that are numbers, with the others missing. Two usual cases need no pattern."""
    offsets, data = string_buffers(texts)
    sizes, letters = np.diff(offsets), data[offsets[0] : offsets[-1]]
    figure = (data.take(offsets[:-1], mode="clip") - np.uint8(ord("1"))) < 9
    timed = holding(offsets, data, b":") | (figure & holding(offsets, data, b"-"))
    if (timed | (sizes == 0)).all():  # dates such as 2018-10-23 or Tue Oct 23 20:19:24
        return None
    long = (figure & (sizes > 5)).sum() == len(texts) - texts.null_count
    if long and ord(".") <= letters.min() <= letters.max() <= ord("9"):  # epoch times
        with suppress(pa.ArrowInvalid):
            return texts.cast(pa.float64())
    texts = pc.replace_substring_regex(pc.utf8_trim_whitespace(texts), _GROUPED_YEAR, r"\1\2")
    return pc.if_else(pc.match_substring_regex(texts, _NUMBER), texts, None)


def numbers_in(chunk: pa.Array) -> np.ndarray | None:
    """The cells that are numbers, with NaN for the others; None if there are none."""
    if pa.types.is_timestamp(chunk.type) or pa.types.is_date(chunk.type):
        return None
    typed = pa.types.is_integer(chunk.type) or pa.types.is_floating(chunk.type)
    if not typed and (chunk := _number_texts(as_text(chunk))) is None:
        return None
    numbers = chunk.cast(pa.float64(), safe=False).to_numpy(zero_copy_only=False)
    finite = np.isfinite(numbers)
    return np.where(finite, numbers, np.nan) if finite.any() else None


def _as_timestamps(chunk: pa.Array, iso: bool) -> pa.Array | None:
    """The chunk as timestamps if it has such a type or is all ISO 8601, which Arrow reads fast."""
    if pa.types.is_timestamp(chunk.type):
        return chunk
    if pa.types.is_date(chunk.type):
        return chunk.cast(pa.timestamp("ms"))
    for kind in (pa.timestamp("us"), pa.timestamp("us", "UTC")) if iso else ():
        try:
            as_text(chunk[:100]).cast(kind)  # failing on a whole chunk is slow
            return as_text(chunk).cast(kind)
        except pa.ArrowInvalid:
            continue
    return None


def _prepared(
    kind: str | None, date_format: str | None, chunk: pa.Array
) -> tuple[np.ndarray, np.ndarray, pa.Array | None]:
    """A chunk's readings in four rows: day first, month first, the precision and the reach.

    The cells under a mask are left for a `DateReader`, and come as a dictionary array.
    """
    patterned = date_format not in (None, *UNITS)
    numbers = numbers_in(chunk) if kind else None
    readings = np.zeros((4, len(chunk)), np.int32)
    if numbers is None and (stamps := _as_timestamps(chunk, not patterned)) is not None:
        ticks = SECONDS_A_DAY * 1000 ** UNITS.index(stamps.type.unit)
        days = stamps.cast(pa.int64()).fill_null(0).to_numpy() // ticks
        known = stamps.is_valid().to_numpy(zero_copy_only=False) & (np.abs(days) < 7e6)
        readings[:2], readings[2] = np.where(known, days, MISSING), np.where(known, DAY, UNREADABLE)
        return readings, known[:0], None
    numeric = np.zeros(len(chunk), bool) if numbers is None else ~np.isnan(numbers)
    if kind and numbers is not None:
        days, precision = _read_numbers(numbers[numeric], kind, kind == date_format)
        precision[days == MISSING] = UNREADABLE
        for row, own in zip(readings, (days, days, precision), strict=False):
            row[numeric] = own
    if numeric.all():
        return readings, numeric[:0], None
    texts = as_text(chunk.filter(pa.array(~numeric))).fill_null("")
    if not patterned:
        # A time in UTC cannot change the day, and without it few of the values are distinct.
        texts = pc.replace_substring_regex(texts, _UTC_CLOCK, r"\1 00:00 ")
    return readings, ~numeric, texts.dictionary_encode()


def _read_all(
    prepared: Iterable[tuple[np.ndarray, np.ndarray, pa.Array | None]], reader: DateReader
) -> list[np.ndarray]:
    """The first four fields of `Dates`. Those that say nothing new take no memory."""
    firsts, seconds, precisions, reaches = [], {}, [], {}
    start = 0
    for readings, left, coded in prepared:
        if coded is not None:
            distinct = np.array(reader.read(coded.dictionary.to_pylist()), np.int32)
            readings[:, left] = distinct[coded.indices.to_numpy()].T
        firsts.append(readings[0].copy())
        precisions.append(readings[2].astype(np.int8))
        if (readings[0] != readings[1]).any():
            seconds[start] = readings[1].copy()
        if readings[3].any():
            reaches[start] = readings[3].copy()
        start += readings.shape[1]
    first, reach = np.concatenate(firsts), np.zeros(start, np.int32)
    firsts.clear()
    second = first.copy() if seconds else first
    for whole, pieces in ((second, seconds), (reach, reaches)):
        for start, piece in pieces.items():
            whole[start : start + len(piece)] = piece
    return [first, second, np.concatenate(precisions), reach]


def _sample(found: Iterable[np.ndarray | None]) -> np.ndarray:
    """Some numbers in rising order or, if they are many, an even share of them."""
    held, size, step = [np.empty(0)], 0, 1
    for numbers in found:
        if numbers is not None:
            held.append(np.sort(numbers[~np.isnan(numbers)])[::step].copy())
            size += len(held[-1])
        if size > _SAMPLE:
            held, size, step = [np.sort(np.concatenate(held))[::2]], size // 2, 2 * step
    return np.sort(np.concatenate(held))


def read_dates(
    chunks: Sequence[pa.Array],
    date_format: str | None = None,
    year_last: bool = False,
    workers: Workers | None = None,
) -> Dates:
    """Read a column of dates, given in at least one chunk of any type."""
    judged, kind = _Numbers(""), date_format if date_format in UNITS else None
    workers = workers or Workers()
    if date_format is None and len(sample := _sample(workers.map(numbers_in, chunks))):
        judged = _judge(sample[:: 1 + len(sample) // 2000])
        kind = judged.kind
        date_format = kind if judged.hidden else None
    reader = DateReader(None if date_format in UNITS else date_format)
    prepare = partial(_prepared, kind, date_format)
    first, second, precision, reach = _read_all(workers.map(prepare, chunks), reader)
    if date_format is None and (habits := reader.habits_seen()):
        reader = DateReader(None, habits)
        first, second, precision, reach = _read_all(workers.map(prepare, chunks), reader)
    unit, doubt = date_format if judged.hidden else None, judged.doubt or reader.doubt(year_last)
    return Dates(first, second, precision, reach, not reader.undotted, unit, doubt)
