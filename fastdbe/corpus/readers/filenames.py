"""What the names of files and their folders say: the columns `file` and `folder`, and a date."""

import os
import re
from collections.abc import Mapping, Sequence
from contextlib import suppress
from typing import NamedTuple

from fastdbe.corpus.cells import text_array
from fastdbe.corpus.dates import LAST_YEAR, padded_id, read_dates
from fastdbe.corpus.datetext import UNREADABLE
from fastdbe.corpus.readers.header import header_hits
from fastdbe.corpus.readers.listing import File
from fastdbe.corpus.readers.request import Request
from fastdbe.support.errors import InputError

NAME_DATE = "file_date"  # the column for it, beside what the file itself says
_YEAR, _MONTH, _DAY = r"(?:1\d|20)\d\d", "(?:0[1-9]|1[0-2])", r"(?:0[1-9]|[12]\d|3[01])"
_DATE = re.compile(
    rf"(?<!\d)(?:{_YEAR}[-_./]{_MONTH}(?:[-_./]{_DAY})?|{_YEAR}[-_]?[QH][1-4]|{_YEAR}{_MONTH}{_DAY}"
    rf"|{_DAY}[-_.]{_DAY}[-_.]{_YEAR}|{_YEAR})(?!\d|s\b)"
)
_LIKELY_YEARS = range(1500, 2100)  # beside a whole date, another number is an id
_NUMBERED = re.compile(r"(\D*)(\d{4,5})(?!\d)")


class Names(NamedTuple):
    """Of each file: its name below the folder that holds them all, and the parts of that."""

    files: list[str]
    folders: list[str]
    stems: list[str]

    @classmethod
    def of(cls, files: Sequence[File]) -> "Names":
        """A last folder that is a date counts as a part of the names."""
        paths = [os.path.abspath(file.path) for file in files]
        root = os.path.commonpath({os.path.dirname(path) for path in paths})
        if dated := re.search(rf"/{_YEAR}(?:[-_/]\d\d){{0,2}}$|/{_YEAR}[-_]?[QH]\d$", root):
            root = root[: dated.start()]
        names = [path[len(root) :].lstrip("/") for path in paths]
        stems = [re.sub(r"(\.[a-zA-Z]\w*){1,2}$", "", name.rpartition("/")[2]) for name in names]
        return cls(names, [name.rpartition("/")[0] for name in names], stems)


def _date_in(name: str, path: str) -> str | None:
    """The one date in a name. Several are an error."""
    found = list(dict.fromkeys(re.sub("[_/]", "-", date) for date in _DATE.findall(name)))
    whole = "".join(date for date in found if len(date) > 4)
    if whole:
        found = [d for d in found if len(d) > 4 or (int(d) in _LIKELY_YEARS and d not in whole)]
    if len(found) > 1:
        raise _two_dates(path, *found[:2])
    return found[0] if found else None


def _two_dates(path: str, first: str, second: str) -> InputError:
    return InputError(
        f"{path} may be from {first} or from {second}. Say where the date is with a pattern, such "
        'as filename="{id}_{time}.txt" or filename="{time}/*".'
    )


def _times(paths: Sequence[str], folders: Sequence[str], stems: Sequence[str]) -> list[str]:
    named = all(map(_DATE.search, stems))
    # A folder such as 1990-1999 only groups files whose names tell more.
    spans = {f for f in set(folders) if named and re.search(rf"{_YEAR}[-_]{_YEAR}(?![-_]?\d)", f)}
    outers = {f: None if f in spans else _date_in(f, f) for f in set(folders)}
    times = []
    for path, folder, stem in zip(paths, folders, stems, strict=True):
        date = outer = outers[folder]
        if outer is None:
            date = _date_in(stem, path) if named or not folder else None
        elif named:  # in a dated folder, 1234.txt is a number, but a whole date must agree
            inner = re.sub("[_/]", "-", max(_DATE.findall(stem), key=len))
            if outer[:4] in inner and len(inner) > len(outer):
                date = inner
            elif len(inner) >= 8 and outer[:4] not in inner:
                raise _two_dates(path, outer, inner)
        times.append(date or folder.partition("/")[0] or stem)
    return times


def _check_ids(times: Sequence[str], stems: Sequence[str]) -> None:
    """Refuse names that are ids. One number that is no year shows that its like are none."""
    numbered = [(_NUMBERED.match(stem), time) for stem, time in zip(stems, times, strict=True)]
    years = {found[1] for found, time in numbered if found and found[2] == time}
    late = (f.string for f, _ in numbered if f and f[1] in years and int(f[2]) > LAST_YEAR)
    own = [stem for stem, time in zip(stems, times, strict=True) if time in stem]
    if shown := padded_id(own) or next(late, None):
        raise InputError(
            f"the files' names seem to be ids and no years, since one is {shown!r}. Give their "
            "dates in a table as metadata=, or pass period=None if they number the periods."
        )


def _undated(times: Sequence[str], request: Request) -> list[bool]:
    precision = read_dates([text_array(times)], request.date_format).precision
    return list(precision == UNREADABLE)


def times_of(files: Mapping[File, dict[str, str]], names: Names, request: Request) -> list[str]:
    """Each file's date, or else the name of its period. Names that give none are an error."""
    paths, given = [file.path for file in files], list(files.values())
    if key := pattern_key(files, request):
        times = [columns[key] for columns in given]
    else:
        times = names.stems if request.date_format else _times(paths, names.folders, names.stems)
        if request.dated and not request.date_format:
            _check_ids(times, names.stems)
    undated = _undated(times, request) if request.dated else [False]
    if all(undated) or sum(undated) > max(len(times) / 5, 2):
        raise InputError(
            f"{sum(undated):,} of {len(times):,} files have no date in their names, such as "
            f"{paths[undated.index(True)]}. Say where it is with filename= and date_format=, give "
            "a table of dates as metadata=, or pass period=None to take the names as periods. A "
            'table needs format="csv" or, without a header, names=.'
        )
    return times


def pattern_key(files: Mapping[File, dict[str, str]], request: Request) -> str | None:
    """The part of the `filename` pattern that is the date, if it has one."""
    parts = next(iter(files.values()))
    return next((name for name in parts if header_hits([name], request.wanted[1:2])), None)


def date_or_none(name: str) -> str | None:
    """The date in a name, if it has just one."""
    with suppress(InputError):
        return _date_in(name, name)
    return None


def described(
    files: Mapping[File, dict[str, str]], request: Request
) -> dict[str, dict[str, str | None]]:
    """By path, the columns of files that may date themselves. The pattern's date overrides that.

    If their names are at fault, that matters only later, and is noted in the request.
    """
    names, dates = Names.of(list(files)), list[str | None]([None] * len(files))
    try:
        times = times_of(files, names, request)
        undated = _undated(times, request) if request.dated else [False] * len(times)
        dates = [None if none else time for time, none in zip(times, undated, strict=True)]
    except InputError as error:
        request.bad_names = error
        with suppress(InputError):
            _check_ids([date_or_none(stem) or stem for stem in names.stems], names.stems)
            dates = [date_or_none(name) for name in names.files]
    overridden = {"time": None} if pattern_key(files, request) else {}
    return {
        file.path: {"file": name, "folder": folder, NAME_DATE: date} | overridden | given
        for (file, given), name, folder, date in zip(
            files.items(), names.files, names.folders, dates, strict=True
        )
    }
