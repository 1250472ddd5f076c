"""One date in writing, read whole or not at all, as days since 1970 in UTC."""

import calendar
import re
from collections.abc import Iterable
from contextlib import suppress
from datetime import UTC, date, datetime
from itertools import pairwise

import numpy as np

from fastdbe.corpus.loose import bounds, column_habits
from fastdbe.corpus.months import WORD, Meaning, fold, meanings
from fastdbe.support.errors import InputError

# How much a value tells: its day, only its week, and so on, or some other span of days.
DAY, WEEK, MONTH, QUARTER, HALF, YEAR, LOOSE, UNREADABLE = range(8)
MISSING = int(np.iinfo(np.int32).min)
PIVOT = 30  # two-digit years from here on are in the 1900s, as in spreadsheets

# Hours east of Greenwich. Other abbreviations, such as IST, name several zones.
_ZONES = {"": 0, "z": 0, "ut": 0, "utc": 0, "gmt": 0, "wet": 0, "bst": 1, "cet": 1, "cest": 2}
_ZONES |= {"eet": 2, "eest": 3, "msk": 3, "jst": 9, "kst": 9, "aest": 10, "aedt": 11}
_ZONES |= {"edt": -4, "est": -5, "cdt": -5, "cst": -6, "mdt": -6, "mst": -7, "pdt": -7, "pst": -8}
_CLOCK = re.compile(
    r"t?(?<![\d+])([01]?\d|2[0-4])[:h]([0-5]\d)(?::\d\d(?:[.,]\d+)?)?\s*(?:([ap])\.? ?m\b\.?)?\s*"
    rf"((?:{'|'.join(filter(None, _ZONES))})\b)?\s*"
    r"(?:([+-])(0?\d|1[0-4]):?(\d\d)?(?!\d)(?:\s*[(\[].*[)\]])?)?"
)
# Times of day that are written without a colon, and how to give them one.
_OTHER_CLOCKS = [
    (re.compile(r"^(\d{8})[t_ ](\d\d)(\d\d)(?:\d\d)?"), r"\1 \2:\3"),
    (
        re.compile(r"(\d{4}|/\d\d),? (?:klo |kl\.? )?(\d\d?)\.(\d\d)(?:\.\d\d)?(?![\d.])"),
        r"\1 \2:\3",
    ),
    (re.compile(r"(\d\d?)[時时点시] ?(\d\d)[分분](?: ?\d\d?[秒초])?"), r" \1:\2"),
]
_EXIF = re.compile(r"^(\d{4}):(\d\d):(\d\d) ")
_PART_OF_YEAR = re.compile(r"(\d{4})[-/ ]?([qhw])(\d\d?)|([qh])(\d)[-/ ]?(\d{4})")
_NUMBERED_MONTH = re.compile(r"(?<!\d)(\d\d?) ?[月월]|\b(?:thang|thg) (\d\d?)(?!\d)")
_THAI = re.compile("[\u0e00-\u0e7f]")
_BUDDHIST_ERA = 543
_DIRECTIVES = {"Y": 4, "j": 3} | dict.fromkeys("ymdHMS", 2)  # and their digits

# The first day when read day first, the same when read month first, the precision, and how many
# more days a LOOSE date may mean.
Reading = tuple[int, int, int, int]
NOTHING: Reading = (MISSING, MISSING, UNREADABLE, 0)


def day_number(year: int, month: int, day: int) -> int:
    """Days since 1970 of a date in any year, or MISSING if there is no such date."""
    cycles, year = divmod(year - 2000, 400)  # the calendar repeats every 400 years
    try:
        days = date(2000 + year, month, day).toordinal() - 719_163 + cycles * 146_097
    except (ValueError, OverflowError):
        return MISSING
    return days if abs(cycles) < 50 else MISSING


def _certain(day: int, precision: int) -> Reading:
    return NOTHING if day == MISSING else (day, day, precision, 0)


def last_day(reading: Reading) -> int:
    """The last of the days that a date stands for."""
    first, _, precision, reach = reading
    if precision in (DAY, WEEK, LOOSE):
        return first + reach + 6 * (precision == WEEK)
    months = {MONTH: 1, QUARTER: 3, HALF: 6, YEAR: 12}[precision]
    following = np.datetime64(first, "D").astype("datetime64[M]") + months
    return int(following.astype("datetime64[D]").astype(np.int64)) - 1


def _between(start: Reading, end: Reading) -> Reading:
    """All from one date to another. Just a day, a month or a year has that precision."""
    if MISSING in (start[0], end[0]) or (last := last_day(end)) < start[0]:
        return NOTHING
    first = np.datetime64(start[0], "D")
    for precision, unit in ((DAY, "D"), (MONTH, "M"), (YEAR, "Y")):
        whole = _certain(start[0], precision)
        if first.astype(f"datetime64[{unit}]") == first and last_day(whole) == last:
            return whole
    return start[0], start[0], LOOSE, last - start[0]


def _part_of_year(year: int, unit: str, number: int) -> Reading:
    if unit == "w":
        fourth = day_number(year, 1, 4)
        monday = fourth - (fourth + 3) % 7 + 7 * (number - 1)
        return _certain(monday, WEEK) if 1 <= number <= 53 else NOTHING
    months, precision = (3, QUARTER) if unit == "q" else (6, HALF)
    return _certain(day_number(year, (number - 1) * months + 1, 1), precision)


def check_pattern(pattern: str) -> None:
    """Refuse a `date_format` that strptime cannot use, or that has no year."""
    try:
        datetime.strptime("", pattern)
    except (ValueError, TypeError, re.error) as error:
        if "does not match" in str(error) and re.search("%[YyGxc]", pattern):
            return
    raise InputError(
        'date_format must be a strptime pattern with a year, such as "%d.%m.%Y", or the unit of '
        f'epoch times: "s", "ms", "us" or "ns"; not {pattern!r}'
    )


class DateReader:
    """Reads the dates of one column, and notes what only the whole column can settle.

    `undotted` is whether a date like 01/02/2018 was written other than with dots. `short` holds the
    first and the last number of each date with a two-digit year, and whether its shape is one that
    often begins with the year. `habits` are those of `loose.column_habits`.
    """

    def __init__(self, pattern: str | None = None, habits: frozenset[str] = frozenset()) -> None:
        self.habits = habits
        self.undotted = False
        self.short: dict[tuple[int, int, bool], str] = {}
        self._pattern = pattern
        self._words: set[str] = set()
        self._meanings: dict[str, Meaning] = {}
        self._known: dict[str, Reading] = {}
        self._bounds: dict[str, tuple[str, ...]] = {}

    def read(self, texts: Iterable[str]) -> list[Reading]:
        """Read some of the column's values."""
        given = [text.strip() if len(text) <= 100 else "" for text in texts]
        parts = [_without_clock(fold(text)) for text in given]
        for text in {text for text, _, _ in parts} - self._bounds.keys():
            self._bounds[text] = bounds(text, self.habits)
            words = WORD.findall(" ".join(self._bounds[text]))
            self._words.update(words, map(" ".join, pairwise(words)))
        if (found := meanings(self._words)) != self._meanings:
            self._meanings, self._known = found, {}
        if self._pattern is not None:
            return [self._by_pattern(text, self._pattern) for text in given]
        return [self._with_clock(*part) for part in parts]

    def habits_seen(self) -> frozenset[str]:
        """The habits of all the values that have been read."""
        return column_habits(self._bounds)

    def _by_pattern(self, text: str, pattern: str) -> Reading:
        directives = re.findall("%(.)", pattern)
        precision = min(
            (DAY if d in "djxc" else WEEK if d in "VUW" else MONTH if d in "mbB" else YEAR)
            for d in directives
        )
        spellings = [text]
        if text.isdecimal() and re.fullmatch(f"(%[{''.join(_DIRECTIVES)}])+", pattern):
            spellings = [text.zfill(sum(_DIRECTIVES[d] for d in directives))]  # lost zeros
        elif precision == WEEK and set(directives).isdisjoint("uwaA"):
            spellings, pattern = [f"{text} 1"], f"{pattern} %u"  # or strptime ignores the week
        elif precision == WEEK:
            precision = DAY
        elif not set(directives).isdisjoint("bB"):
            names = calendar.month_name if "B" in directives else calendar.month_abbr
            month = lambda word: self._meanings.get(fold(word), Meaning()).month  # noqa: E731
            spellings.append(WORD.sub(lambda word: names[month(word[0])] or word[0], text))
        for spelling in spellings:
            with suppress(ValueError, OverflowError):
                moment = datetime.strptime(spelling, pattern)
                moment = moment.astimezone(UTC) if moment.tzinfo else moment
                return _certain(day_number(moment.year, moment.month, moment.day), precision)
        # Typed dates, such as a spreadsheet's, reach here in ISO 8601.
        iso = re.match(r"\d{4}-\d\d-\d\d(?!\d)", text)
        return self._with_clock(*_without_clock(fold(text))) if iso else NOTHING

    def _with_clock(self, text: str, shift: int | None, zoned: bool) -> Reading:
        if text not in self._known:
            ends = [self._date(end) for end in self._bounds[text]]
            self._known[text] = _between(*ends) if len(ends) > 1 else ends[0]
        reading = self._known[text]
        if shift is None:
            return reading
        if reading[2] != DAY or (zoned and any(m.part_of_day for m in self._senses(text) or ())):
            return NOTHING
        first, second = (day if day == MISSING else day + shift for day in reading[:2])
        return first, second, DAY, 0

    def _senses(self, text: str) -> list[Meaning] | None:
        """The meaning of each word or pair of words, or None if one is unknown."""
        words, senses = WORD.findall(text), []
        while words:
            size = 2 if " ".join(words[:2]) in self._meanings else 1
            if (sense := self._meanings.get(" ".join(words[:size]))) is None:
                return None
            senses.append(sense)
            del words[:size]
        return senses

    def _date(self, written: str) -> Reading:
        """Read a folded date without a time of day."""
        text = written.strip(" ,'")
        if part := _PART_OF_YEAR.fullmatch(text):
            year, unit = int(part[1] or part[6]), part[2] or part[4]
            return _part_of_year(year, unit, int(part[3] or part[5]))
        text = re.sub(r"^(\d{4})(\d\d)(\d\d)$", r"\1-\2-\3", text)
        text, before_christ = re.subn(r"(?<![^\W\d])b\.?c\.?(e\.?)?$", "", text)
        text, anno_domini = re.subn(r"(?<![^\W\d])(a\.?d|c\.?e)(?![^\W\d])\.?", "", text)
        negative = bool(before_christ) or text.startswith("-")
        months = [int(a or b) for a, b in _NUMBERED_MONTH.findall(text)]
        numbered = bool(months)
        text = _NUMBERED_MONTH.sub(" ", text)
        senses, numbers = self._senses(text), re.findall(r"\d+", text)
        if senses is None or not numbers or max(map(len, numbers)) > 4 or text.endswith("-"):
            return NOTHING
        named = [sense for sense in senses if sense.month]
        if named and named[0].weekday and len(months) + len(named) + len(numbers) > 3:
            del named[0]  # mar is also Tuesday
        months += [sense.month for sense in named]
        year_first = len(numbers[0]) > 2 or text.startswith("-")
        first, digits = numbers[0], numbers.pop(0 if year_first else -1)
        rest = months + [int(number) for number in numbers]
        if len(months) > 1 or len(rest) > 2 or (numbered and len(digits) < 4):
            return NOTHING
        year = -int(digits) if negative else int(digits)
        if len(digits) <= 2 and not (negative or anno_domini):
            # In "10 Oct", "10/18" or "Oct 10 at 11", the last number need be no year.
            if len(rest) < 2 or len(digits) < 2 or any(not (s.month or s.weekday) for s in senses):
                return NOTHING
            if len(first) == 2 and text[0].isdecimal():
                iso_like = not months and bool(re.match(r"\d\d(-\d\d-|\. )", text))
                self.short.setdefault((int(first), year, iso_like), written)
            else:
                self.short.setdefault((-1, year, False), written)
            year += 2000 if year < PIVOT else 1900
        elif year > 2400 and _THAI.search(text):
            year -= _BUDDHIST_ERA
        if len(rest) < 2:
            if numbers and senses:
                return NOTHING  # "T1 2020" is not January
            return _certain(day_number(year, rest[0] if rest else 1, 1), MONTH if rest else YEAR)
        if year_first or months:
            return _certain(day_number(year, *rest), DAY)
        day_first, month_first = day_number(year, rest[1], rest[0]), day_number(year, *rest)
        self.undotted |= day_first != month_first and not re.search(r"\d\. ?\d+\.", text)
        return NOTHING if day_first == month_first == MISSING else (day_first, month_first, DAY, 0)

    def doubt(self, year_last: bool) -> str | None:
        """Why the two-digit years cannot be trusted, if so. `year_last` is known already."""
        years = {last for _, last, _ in self.short}
        both = [key for key in self.short if key[0] >= 0]
        if both and not year_last and all(1 <= last <= 31 for last in years):
            firsts, lasts, iso_like = zip(*both, strict=True)
            # Days spread over their whole range, and years seldom do.
            lead = (max(lasts) - min(lasts)) - (max(firsts) - min(firsts))
            no_days = min(firsts) == 0 or max(firsts) > 31
            if len(both) == len(self.short) and (
                no_days or lead > 5 or (any(iso_like) and lead >= -5)
            ):
                return (
                    f"dates like {self.short[both[0]]!r} may begin with a two-digit year. Say how "
                    'to read them, as in date_format="%y-%m-%d" or date_format="%d/%m/%y".'
                )
        if all(not years.isdisjoint(range(*span)) for span in ((20, PIVOT), (PIVOT, 50))):
            return (
                f"dates like {next(iter(self.short.values()))!r} do not tell their century: write "
                'the years with four digits or, if the year is first, pass date_format="%y/%m/%d".'
            )
        return None


def _without_clock(text: str) -> tuple[str, int | None, bool]:
    """The date, the days that its time and zone add in UTC (None without), and if it has a zone."""
    text = _EXIF.sub(r"\1-\2-\3 ", text)
    if not text.isascii():  # a weekday may be glued to 日
        text = re.sub(r"(?<=\d)日", "日 ", text.replace("−", "-").replace("–", "-"))
    for pattern, spelling in _OTHER_CLOCKS if ":" not in text else ():
        text = pattern.sub(spelling, text)
    clock = _CLOCK.search(text)
    if clock is None:
        return text, None, False
    hours, minutes, noon, zone, sign, zone_hours, zone_minutes = clock.groups("")
    hour = int(hours) % 12 + 12 * (noon == "p") if noon else int(hours)
    east = 60 * _ZONES[zone]
    if sign:
        east = int(f"{sign}1") * (60 * int(zone_hours) + int(zone_minutes or 0))
    shift = (60 * hour + int(minutes) - east) // 1440
    return f"{text[: clock.start()]} {text[clock.end() :]}", shift, east != 0
