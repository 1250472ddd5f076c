"""From a column of dates to periods."""

import re
from collections.abc import Callable, Iterable, Mapping, Sequence
from datetime import date
from numbers import Integral
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa

from fastdbe.corpus import datetext
from fastdbe.corpus.cells import (
    as_text,
    cell_text,
    encode,
    name_key,
    plain_value,
    text_array,
    used_values,
)
from fastdbe.corpus.dates import (
    LAST_YEAR,
    Dates,
    check_date_format,
    numbers_in,
    padded_id,
    read_dates,
)
from fastdbe.corpus.datetext import MISSING, day_number
from fastdbe.corpus.order import evident_order
from fastdbe.corpus.workers import Workers
from fastdbe.support.errors import InputError, check_integer

Period = str | int | Sequence[Any] | None
MAX_PERIODS = 100_000
_RUN = 1 << 18  # rows at a time, where all at once would cost many bytes a row

_PRECISION = {
    "year": datetext.YEAR,
    "half": datetext.HALF,
    "quarter": datetext.QUARTER,
    "month": datetext.MONTH,
    "week": datetext.WEEK,
    "day": datetext.DAY,
}
_MONTHS_IN = {"half": 6, "quarter": 3, "month": 1}

# What stands in place of a period's id for a row that has none.
NO_DATE, TOO_COARSE, STRAY = -1, -2, -3


class Assignment(NamedTuple):
    """Each row's period, or NO_DATE, TOO_COARSE or STRAY; and the periods' labels.

    `inferred` has the options that the column has settled, by which other data can be read alike.
    """

    ids: np.ndarray
    labels: list[str]
    inferred: dict[str, Any]


def check_period(period: Any) -> Period:
    """Validate the `period` option, and return it in a form that JSON can hold."""
    if period is None or (isinstance(period, str) and period in _PRECISION):
        return period
    if isinstance(period, str) and period == "decade":
        return 10
    if isinstance(period, Integral):
        return check_integer("period, in years,", period, 1, 10_000)
    if isinstance(period, str) or not isinstance(period, Iterable):
        raise InputError(
            f"period must be one of {', '.join(map(repr, _PRECISION))}, a number of years, a list "
            f"of boundaries, or None for the column's own values; not {period!r}"
        )
    boundaries = [int(b) if isinstance(b, Integral) else cell_text(b) for b in period]
    _boundary_days(boundaries)
    return boundaries


def check_order(order: Any, period: Period) -> list[str] | None:
    """Validate the `order` option."""
    if order is None:
        return None
    listed = isinstance(order, Iterable) and not isinstance(order, str | set | frozenset)
    labels = [plain_value(label) for label in order] if listed else []
    if not labels or not all(labels) or len(set(labels)) < len(labels):
        raise InputError(f"order must be a list of distinct labels, not {repr(order)[:80]}")
    if period is not None:
        raise InputError("order= ranks the time column's own values, so it needs period=None")
    return labels


def _boundary_days(boundaries: Sequence[Any]) -> np.ndarray:
    read = read_dates([text_array(boundaries)])
    others = read.day_first if read.dotted else read.month_first
    for boundary, first, second in zip(boundaries, read.day_first, others, strict=True):
        timed = re.search(r"\d:\d\d", re.sub(r"00:00(:00)?", "", str(boundary)))
        if first == MISSING or first != second or timed or read.doubt or read.reach.any():
            raise InputError(
                f"the period boundary {boundary!r} must be a year or a date like '2020-03-15'"
            )
    if not boundaries or (np.diff(read.day_first) <= 0).any():
        raise InputError(f"period boundaries must be in rising order, not {boundaries!r}")
    return read.day_first


def _months(days: np.ndarray) -> np.ndarray:
    return days.astype("datetime64[D]").astype("datetime64[M]").astype(np.int64) + 1970 * 12


def _numbers(days: np.ndarray, period: Any) -> np.ndarray:
    """Consecutive numbers for consecutive periods."""
    if isinstance(period, list):
        return np.searchsorted(_boundary_days(period), days, side="right")
    if period == "day":
        return days
    if period == "week":
        return (days + 3) // 7
    return _months(days) // _MONTHS_IN.get(period, 12 * (period if isinstance(period, int) else 1))


def _label(number: int, period: Any) -> str:
    if isinstance(period, list):
        start = str(period[max(number - 1, 0)]).removesuffix(" 00:00:00+00:00")
        return start if number else f"before {start}"
    if period == "year" or isinstance(period, int):
        return str(number * (1 if period == "year" else period))
    if period in _MONTHS_IN:
        year, part = divmod(number, 12 // _MONTHS_IN[period])
        mark = {"half": "H{}", "quarter": "Q{}", "month": "{:02}"}[period]
        return f"{year}-{mark.format(part + 1)}"
    # `date` knows only the years 1 to 9999, but the calendar repeats every 400 years.
    cycles, day = divmod(number * (7 if period == "week" else 1), 146_097)
    moment = date.fromordinal(719_163 + day)
    if period == "week":
        return f"{moment.year + 400 * cycles}-W{moment.isocalendar().week:02}"
    return f"{moment.year + 400 * cycles}-{moment:%m-%d}"


def spell_dates(cells: pa.Array, options: Mapping[str, Any]) -> list[str]:
    """Dates as periods are labelled, each at its own precision. A doubtful one stays as typed."""
    if options["period"] is None or not len(cells):
        return cells.to_pylist()
    day_first = options.get("day_first")
    read = read_dates([cells], options.get("date_format"), year_last=day_first is not None)
    days = read.month_first if day_first is False else read.day_first
    sure = (days != MISSING) & (day_first is not None or read.day_first == read.month_first)
    spelt = np.array(cells.to_pylist(), object)
    for unit, precision in _PRECISION.items():
        own = sure & (read.precision == precision)
        numbers, owners = np.unique(_numbers(days[own], unit), return_inverse=True)
        spelt[own] = np.array([_label(number, unit) for number in numbers.tolist()], object)[owners]
    return spelt.tolist()


def cell_at(chunks: Sequence[pa.Array], mask: np.ndarray) -> str:
    """Describe the first cell that `mask` marks, for a message."""
    index = row = int(mask.argmax())
    for chunk in chunks:
        if index < len(chunk):
            break
        index -= len(chunk)
    return f"{(as_text(chunk[index : index + 1])[0].as_py() or '')[:60]!r} in data row {row + 1:,}"


def _day_first(read: Dates) -> bool | None:
    """Whether a column's dates like 01/02/2018 have the day first, if the column tells."""
    if read.day_first is read.month_first:
        return None
    differ = read.day_first != read.month_first
    only_first = bool((differ & (read.month_first == MISSING)).any())
    if only_first != (differ & (read.day_first == MISSING)).any():
        return only_first
    # Those who write dots put the day first.
    return True if read.dotted and differ.any() and not only_first else None


def _read_days(
    chunks: Sequence[pa.Array],
    period: Any,
    options: Mapping[str, Any],
    workers: Workers | None = None,
) -> tuple[np.ndarray, np.ndarray, dict[str, Any]]:
    """Each value's day, whether that tells its period, and the options that the column settled."""
    day_first, date_format = options.get("day_first"), options.get("date_format")
    read = read_dates(chunks, date_format, day_first is not None, workers)
    if read.doubt:
        raise InputError(read.doubt)
    day_first = _day_first(read) if day_first is None else day_first
    if day_first is None:
        days = _either_order(read, period, lambda mask: cell_at(chunks, mask))
    else:
        days = read.day_first if day_first else read.month_first
    placed = (days != MISSING) & (read.precision <= _needed(period))
    if (loose := read.precision == datetext.LOOSE).any():
        first = days[loose]
        placed[loose] = _numbers(first, period) == _numbers(first + read.reach[loose], period)
    return days, placed, {"day_first": day_first, "date_format": date_format or read.unit}


def _either_order(read: Dates, period: Any, show: Callable[[np.ndarray], str]) -> np.ndarray:
    """The days of a column that does not settle its order, if no period depends on that."""
    first, second = read.day_first, read.month_first
    if first is second:
        return first
    differ = first != second
    only_first, only_second = differ & (second == MISSING), differ & (first == MISSING)
    open_ = differ & ~only_first & ~only_second
    open_[open_] = _numbers(first[open_], period) != _numbers(second[open_], period)
    if open_.any():
        mixed = f" The column has both {show(only_first)} and {show(only_second)}."
        raise InputError(
            f"the date {show(open_)} is ambiguous: its period depends on whether the day or the "
            "month comes first. Pass day_first=True or day_first=False, or write dates as "
            f"YYYY-MM-DD.{mixed if only_first.any() else ''}"
        )
    return np.maximum(first, second) if only_first.any() else first


def _counted(days: np.ndarray, mask: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The distinct days under a mask, and the number of rows of each."""
    runs = (slice(start, start + _RUN) for start in range(0, len(days), _RUN))
    found, counts = np.hstack([np.unique(days[run][mask[run]], return_counts=True) for run in runs])
    distinct, owners = np.unique(found, return_inverse=True)
    return distinct, np.bincount(owners, counts).astype(np.int64)


def _far_off(values: np.ndarray, counts: np.ndarray, share: float, least_gap: int) -> np.ndarray:
    """Of rising values, each of so many rows, mark those of the outer `share` of the rows, where a
    gap of thrice the others' span sets them apart."""
    reach = np.cumsum(counts)
    few = int(share * reach[-1])
    low, high = np.searchsorted(reach, [few, reach[-1] - few - 1], side="right")
    gaps = np.flatnonzero(np.diff(values) > max(3 * (values[high] - values[low]), least_gap))
    lowest = values[gaps[gaps < low].max(initial=-1) + 1]
    highest = values[gaps[gaps >= high].min(initial=len(values) - 1)]
    return (values < lowest) | (values > highest)


def _outside(days: np.ndarray, inner: np.ndarray) -> np.ndarray:
    return np.asarray((days < inner[0]) | (days > inner[-1]))


def _ranked(
    labels: list[str], options: Mapping[str, Any]
) -> tuple[list[str] | None, dict[str, Any]]:
    """Labels in their own order, if they have one, and the options that they have settled."""
    if not options.get("date_format") and all(re.fullmatch(r"[+-]?\d+(\.\d+)?", v) for v in labels):
        return sorted(labels, key=lambda value: (float(value), value)), {}
    cells = [text_array(labels)]
    if (read_dates(cells, options.get("date_format")).precision >= datetext.LOOSE).any():
        return evident_order(labels), {}
    days, _, inferred = _read_days(cells, "day", options)
    return [value for _, value in sorted(zip(days.tolist(), labels, strict=True))], inferred


def _own_values(
    chunks: Sequence[pa.Array], usable: np.ndarray, options: Mapping[str, Any]
) -> Assignment:
    codes, values = encode(chunks, len(usable))
    used = used_values((codes, values), usable)
    _check_count(len(used))
    kind, order = chunks[0].type, options.get("order")
    shown = ", ".join(repr(label[:40]) for label in used[:12]) + ", …" * (len(used) > 12)
    labels: list[str] | None
    if order and len(used) > 1:
        if absent := set(used) - set(order):
            raise InputError(f"order= lacks {min(absent)!r}: the time column has {shown}")
        places = [order.index(label) for label in used]
        labels, inferred = order[min(places) : max(places) + 1], {}
    elif pa.types.is_dictionary(kind) and kind.ordered:
        categories = [chunk.dictionary for chunk in chunks if pa.types.is_dictionary(chunk.type)]
        order = list(dict.fromkeys(encode(categories)[1] + used))
        labels, inferred = sorted(used, key=order.index), {"order": order}
    else:
        labels, inferred = _ranked(used, options)
    if labels is None:
        raise InputError(
            f"the periods {shown} do not tell their order in time. List them from first to last "
            "in order=, or give date_format= if they are dates."
        )
    number = {label: i for i, label in enumerate(labels)}
    ids = np.array([*(number.get(value, NO_DATE) for value in values), NO_DATE], np.int32)
    return Assignment(ids[codes], labels, inferred)


def _check_count(count: int) -> None:
    if count > MAX_PERIODS:
        raise InputError(
            f"there would be {count:,} periods, and the limit is {MAX_PERIODS:,}: choose a longer "
            "period"
        )


def _needed(period: Period) -> int:
    return _PRECISION[period] if isinstance(period, str) else datetext.YEAR


def _check_years(
    chunks: Sequence[pa.Array], days: np.ndarray, dated: np.ndarray, options: Mapping[str, Any]
) -> None:
    """Refuse a column of ids or counters. One value that is no year shows that none is."""
    counted = re.search(r"timestamp|created|(^|\.)ts$", name_key(options["time"]))
    odd = dated & (days >= day_number(LAST_YEAR + 1, 1, 1))
    if counted:
        odd |= dated & (days >= day_number(0, 1, 1)) & (days < day_number(10, 1, 1))
    start = 0
    for chunk in chunks if odd.any() else ():  # and is a bare number, for 2108-05-03 is a slip
        numbers = numbers_in(chunk)
        odd[start : (start := start + len(chunk))] &= numbers is not None and numbers < 10_000
    sample = encode([chunk[:: len(chunk) // 100 + 1] for chunk in chunks[:20]])[1]
    if shown := cell_at(chunks, odd) if odd.any() else padded_id(sample):
        raise InputError(
            f"the column {options['time']!r} seems to hold ids or counts, and no years: it has "
            f"{shown}. Name the column of dates with time=, convert counts of days to dates, pass "
            'period=None for numbered periods, or date_format="%Y" if these are years.'
        )


def assign_periods(
    chunks: Sequence[pa.Array],
    usable: np.ndarray,
    options: Mapping[str, Any],
    workers: Workers | None = None,
) -> Assignment:
    """Give each row its period. The periods span the `usable` rows, with any gaps among them."""
    period = options["period"]
    if period is None:
        return _own_values(chunks, usable, options)
    days, placed, inferred = _read_days(chunks, period, options, workers)
    ids = np.full(len(days), NO_DATE, np.int32)
    ids[~placed & (days != MISSING)] = TOO_COARSE
    dated = np.logical_and(placed, usable, out=placed)
    distinct, counts = _counted(days, dated)
    # Placeholders and slips, such as 1970-01-01 or 2108 among recent dates.
    if len(distinct) and (far := _far_off(distinct, counts, 0.01, 20 * 365)).any():
        distinct, counts = distinct[~far], counts[~far]
        stray = dated & _outside(days, distinct)
        ids[stray], dated[stray] = STRAY, False
    if not options.get("date_format"):
        _check_years(chunks, days, dated, options)
    if not len(distinct):
        return Assignment(ids, [], inferred)
    numbers = _numbers(distinct, period)
    first, last = int(numbers[0]), int(numbers[-1])
    table = np.zeros(distinct[-1] - distinct[0] + 1, np.int32)
    table[distinct - distinct[0]] = numbers - first
    for run in (slice(start, start + _RUN) for start in range(0, len(days), _RUN)):
        np.copyto(ids[run], table.take(days[run] - distinct[0], mode="clip"), where=dated[run])
    if last - first > 1000 and (far := _far_off(numbers, counts, 0.1, 1000)).any():
        dated &= _outside(days, distinct[~far])
        raise InputError(
            f"the date {cell_at(chunks, dated)} lies so far from the others that most of the "
            f"{last - first + 1:,} periods would be empty. Mend it, or give period= a list of "
            "boundaries."
        )
    _check_count(last - first + 1)
    return Assignment(ids, [_label(number, period) for number in range(first, last + 1)], inferred)


def earlier_than(
    chunks: Sequence[pa.Array], kept: np.ndarray, other: np.ndarray, options: Mapping[str, Any]
) -> np.ndarray:
    """Mark the `kept` rows whose period comes before that of all their latest dates.

    `chunks` has a date for each row, and then a second, which is its latest if `other` says so.
    """
    days, dated, _ = _read_days(chunks, period := options["period"], options)
    (own, second), (known, also) = days.reshape(2, -1), dated.reshape(2, -1) & kept
    latest = np.append(_counted(own, known & ~other)[0], _counted(second, also & other)[0])
    if not len(latest):
        return np.zeros(len(kept), bool)
    early = _counted(own, known)[0]
    early = early[_numbers(early, period) < _numbers(latest, period).min()]
    return known & (len(early) > 0 and own <= early[-1])


def period_labels(
    times: Iterable[Any],
    period: Period,
    *,
    day_first: bool | None = None,
    date_format: str | None = None,
) -> list[str | None]:
    """The label of each time's period, or None where it has no usable date.

    >>> period_labels(["10 Oct 2018", 1600000000, "soon"], "quarter")
    ['2018-Q4', '2020-Q3', None]
    """
    period = check_period(period)
    chunks = [text_array(list(times))]
    if period is None:
        codes, values = encode(chunks)
        return [values[code] if code >= 0 else None for code in codes.tolist()]
    options = {"day_first": day_first, "date_format": check_date_format(date_format)}
    days, dated, _ = _read_days(chunks, period, options)
    numbers = _numbers(np.where(dated, days, 0), period).tolist()
    labels = {number: _label(number, period) for number in set(numbers)}
    return [labels[n] if known else None for n, known in zip(numbers, dated, strict=True)]


def merged_labels(
    lists: Sequence[list[str]], period: Period, like: Mapping[str, Any] | None = None
) -> list[str]:
    """The periods of several corpora in order, with any that lie between them.

    Named periods are ranked by the options `like`, or else follow one another as the lists do.
    """
    options = like or {}
    labels = list(dict.fromkeys(label for labels in lists for label in labels))
    if len(labels) == len(lists[0]):
        return labels
    if period is None:
        order = [label for label in options.get("order") or () if label in labels]
        ranked = order if len(order) == len(labels) else _ranked(labels, options)[0] or labels
        first = set(lists[0])
        return ranked if [label for label in ranked if label in first] == lists[0] else labels
    if isinstance(period, list):
        span = [_label(number, period) for number in range(len(period) + 1)]
        numbers = np.array([span.index(label) if label in span else MISSING for label in labels])
    else:
        # The reader takes a short year for a day, unless it has its zeros.
        padded = [re.sub(r"^\d+", lambda year: year[0].zfill(4), label) for label in labels]
        days = read_dates([text_array(padded)]).day_first
        numbers = np.where(days == MISSING, MISSING, _numbers(days, period))
    if (numbers != MISSING).all():
        _check_count(int(np.ptp(numbers)) + 1)
        filled = [_label(n, period) for n in range(int(numbers.min()), int(numbers.max()) + 1)]
        if set(labels) <= set(filled):
            return filled
    return labels
