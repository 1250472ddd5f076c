"""Loose dates, as catalogues write them: the first and the last date that each may mean."""

import re
from collections.abc import Iterable

_ABOUT = re.compile(
    r"^.*\bi\. ?e\.,? ?"  # 1580 [i.e. 1850]
    r"|^(?:circa|ca?|approx|about|around|anno|um|vers|hacia|omkring|около|ок|between|from|[~©℗])"
    r"(?:\.? ?(?=\d)|\.? (?=\w{3,}\.? \d))"
    r"|^(?:early|mid|late)[- ](?=\d{4}|\d\d?\w\w c)"
    r"|(?:(?<=\d{4})|(?<=\d{4}s)|(?<=[-/.]\d\d)) ?\(?[?~]\)?|(?<=[\d-]-)\?$"
)
_UNKNOWN = r"(?:00|xx|uu|\?\?)"
_UNKNOWN_PARTS = re.compile(
    rf"(?<=^\d{{4}})(?:[-/.]?{_UNKNOWN}){{2}}$|(?<=^\d{{4}})[-/.](?:xx|uu|\?\?)$"
    rf"|(?<=^\d{{4}}[-/.]\d\d)[-/.]{_UNKNOWN}$|^(?:{_UNKNOWN}[-/.]){{1,2}}(?=(?:\d\d[-/.])?\d{{4}}$)"
)
_OPEN_DIGITS = re.compile(r"([12]\d\d)[-?ux_.]|([12]\d)[-?ux_.]{2}")
_DECADE = re.compile(r"(?:the )?([12]\d\d)0(?:'?s|er(?: jahre)?|-talet|-е(?: гг\.?)?)")
_CENTURY = re.compile(r"(\d\d?)(?:st|nd|rd|th|\.|e) ?(?:c\.?|century|jh\.?|jahrhundert|siecle)")
# Each season's months in the north, by the calendar or by the sun. Winter is at a year's both ends.
_SEASONS = dict.fromkeys(("spring", "fruhling", "fruhjahr", "printemps", "primavera"), (3, 6))
_SEASONS |= dict.fromkeys(("summer", "sommer", "ete", "verano", "estate"), (6, 9))
_SEASONS |= dict.fromkeys(("autumn", "fall", "herbst", "automne", "otono", "autunno"), (9, 12))
_SEASONS |= dict.fromkeys(("winter", "hiver", "invierno", "inverno"), (1, 12))
_SEASON = re.compile(rf"\b({'|'.join(_SEASONS)})\b")
_TO = r"(?: ?(?:--?|—|/|\.\.) ?| (?:to|or|and|bis|a) )"
_ISO, _WORD = r"\d{4}(?:-\d\d){0,2}", r"[^\W\d]{3,}\.?"
_DAY = r"\d\d?(?:\.|st|nd|rd|th)?"
# Ranges, and how each end is spelt when it takes from the other what it leaves out.
_RANGES = [
    (re.compile(pattern), first, last)
    for pattern, first, last in [
        (rf"({_ISO}){_TO}({_ISO})", r"\1", r"\2"),
        (rf"(\d{{8}}){_TO}(\d{{8}})", r"\1", r"\2"),
        (rf"((?:{_DAY} )?{_WORD}(?: {_DAY})?,? \d{{4}}){_TO}(.*\D\d{{4}})", r"\1", r"\2"),
        (rf"({_DAY}){_TO}({_DAY})( {_WORD},? \d{{4}})", r"\1\3", r"\2\3"),
        (r"(\d\d?\.)-(\d\d?\.)(\d\d?\.\d{4})", r"\1\3", r"\2\3"),
        (rf"({_WORD} )({_DAY}){_TO}({_DAY})(,? \d{{4}})", r"\1\2\4", r"\1\3\4"),
        (rf"({_WORD}){_TO}({_WORD})(,? \d{{4}})", r"\1\3", r"\2\3"),
        (rf"({_DAY} {_WORD}){_TO}({_DAY} {_WORD})(,? \d{{4}})", r"\1\3", r"\2\3"),
        (rf"({_WORD} {_DAY}){_TO}({_WORD} {_DAY})(,? \d{{4}})", r"\1\3", r"\2\3"),
    ]
]
_SHORT_SPAN = re.compile(r"(\d{4}) ?[-/] ?(\d\d?)")
_PLAIN = re.compile(r"[\d ]*|\d{4}-[01][1-9]-[0-3][1-9] *")


def _span_end(text: str) -> int | None:
    """The last year of 1854-56, 1641/2 or 1999-00, if the text can be read so."""
    if (span := _SHORT_SPAN.fullmatch(text)) is None:
        return None
    first, unit = int(span[1]), 10 ** len(span[2])
    last = first + (int(span[2]) - first) % unit
    return last if last == first + 1 or (last > first and last // unit == first // unit) else None


def _could_be_month(text: str) -> bool:
    return (span := _SHORT_SPAN.fullmatch(text)) is not None and 1 <= int(span[2]) <= 12


def column_habits(texts: Iterable[str]) -> frozenset[str]:
    """What a column's values settle about each other.

    "spans": 1901-02 is two years, as it is beside 1999-00. "decades": the 1900s are ten years.
    """
    values = [text.strip() for text in texts]
    short = {text: _span_end(text) for text in values if _SHORT_SPAN.fullmatch(text)}
    yearly = len(short) > 2 and all(end == int(text[:4]) + 1 for text, end in short.items())
    spans = all(short.values()) and (yearly or not all(map(_could_be_month, short)))
    decades = any(found and found[1][-1] != "0" for found in map(_DECADE.fullmatch, values))
    return frozenset(name for name, holds in (("spans", spans), ("decades", decades)) if holds)


def bounds(written: str, habits: frozenset[str] = frozenset()) -> tuple[str, ...]:
    """A folded date without its doubts, or the two dates between which it lies.

    >>> bounds("ca. 1852"), bounds("1850s"), bounds("march-april 1850")
    (('1852',), ('1850', '1859'), ('march 1850', 'april 1850'))
    """
    if _PLAIN.fullmatch(written):
        return (written,)
    text = re.sub(r"[][]", "", written).strip(" ,")
    text = _UNKNOWN_PARTS.sub("", _ABOUT.sub("", re.sub(r"(?<=\d{4})\.$", "", text)))
    if digits := _OPEN_DIGITS.fullmatch(text) or _DECADE.fullmatch(text):
        known = digits[1] or digits[2]
        if digits.re is _DECADE and known < "200" and "decades" not in habits:
            known = known.removesuffix("0")
        return known.ljust(4, "0"), known.ljust(4, "9")
    if century := _CENTURY.fullmatch(text):
        return f"{int(century[1]) - 1:02}00", f"{int(century[1]) - 1:02}99"
    if seasons := [_SEASONS[name] for name in _SEASON.findall(text)]:
        years = _SEASON.sub("", text).strip(" ,-/").removeprefix("of ")
        ends = bounds(years, frozenset({"spans"}))
        months = (12, 3) if len(ends) > 1 and seasons[-1] == (1, 12) else None
        first, last = months or (min(seasons)[0], max(end for _, end in seasons))
        if all(re.fullmatch(r"\d{4}", end) for end in ends):
            return f"{ends[0]}-{first:02}", f"{ends[-1]}-{last:02}"
    if (end := _span_end(text)) and ("spans" in habits or not _could_be_month(text)):
        return text[:4], str(end).zfill(4)
    for pattern, *ends_spelt in _RANGES:
        if found := pattern.fullmatch(text):
            return tuple(map(found.expand, ends_spelt))
    return (text,)
