"""Plain text files, dated by their names or their folders' names."""

import re
from collections.abc import Iterator, Mapping, Sequence
from typing import NamedTuple

from fastdbe.corpus.cells import MAX_CELL
from fastdbe.corpus.readers.delimited import HEAD_ROWS, is_table
from fastdbe.corpus.readers.filenames import Names, pattern_key, times_of
from fastdbe.corpus.readers.jsonfiles import JSON_START
from fastdbe.corpus.readers.listing import File, sample
from fastdbe.corpus.readers.opening import (
    encoding_of,
    first_text,
    open_bytes,
    open_text,
    reading,
    suffix_of,
)
from fastdbe.corpus.readers.request import FORMAT_OF, LAYOUTS, Request
from fastdbe.support.errors import InputError

_CLOCK = r",? \d\d?:\d\d"
_DATED_LINE = re.compile(
    r"[\[(\u200e]*(?:\d{4}([-/.])\d\d?\1\d\d?|\d\d?([-/])\d\d?\2(?:\d\d){1,2}|\d\d?\.\d\d?\.\d{4}"
    rf"|\d\d?\.\d\d?\.\d\d{_CLOCK}|(?:\w{{3}} \d\d?,|\d\d? \w{{3}}) \d{{4}}{_CLOCK})(?!\d)"
)
_PARAGRAPH = re.compile(r"\d+[.)]\s")
_MARK = re.compile(r"(?:@@|##)(\d+)(?:\s+|$)")
_FIELD = re.compile(
    r"^ *(?:((?:\w+[ -])?(?:date|datum|year):|PY  -|%D|PD) .*?\b(\d{4})\b|\d+ of \d+ DOCUMENTS).*",
    re.IGNORECASE | re.MULTILINE,
)
_BREAKS = "-‐¬⸗=\xad"
_SMALL = 1 << 16


def _start(path: str, request: Request) -> str:
    return first_text(path, request.encoding, _SMALL)


def _head(start: str) -> list[str]:
    return start.splitlines(keepends=True)[:HEAD_ROWS]


def _is_table(start: str, request: Request) -> bool:
    head = _head(start)
    return bool(JSON_START.match("".join(head[:3]))) or is_table(head, request.wanted)


def plain_files(files: Sequence[File], request: Request) -> list[File]:
    """The files that hold running text: they are named so, and have no header of a table."""
    if request.format is not None or request.names:
        return list(files) if request.format in ("text", *LAYOUTS) else []
    named = [file for file in files if FORMAT_OF.get(suffix_of(file.path)) == "text"]
    if len(named) < len(files) or any(
        _is_table(_start(f.path, request), request) for f in sample(named)
    ):
        named = [file for file in named if not _is_table(_start(file.path, request), request)]
    return named


def _check_lines(heads: Mapping[str, list[str]]) -> None:
    """Refuse chats and logs, whose names say nothing about when their lines were written."""
    logs = []
    for path, head in heads.items():
        dated = [bool(_DATED_LINE.match(line)) for line in head if line.strip()]
        if sum(dated) >= max(2, len(dated) / 3):
            logs.append(path)
    if len(logs) >= len(heads) / 5:
        raise InputError(
            f"the lines of {logs[0]} carry their own dates. Save them as a table with the columns "
            'time and text, or pass format="text" to date the whole file by its name.'
        )


def _check_records(starts: Mapping[str, str]) -> None:
    """Refuse downloads of many articles, whose names tell only when they were fetched."""
    found = [(path, own) for path, start in starts.items() if (own := _record_marks(start, path))]
    if len(found) >= len(starts) / 5:
        path, (first, second, *_) = found[0]
        raise InputError(
            f"{path} holds several records with their own dates, such as {first!r} and "
            f"{second!r}. Export them as a spreadsheet with a row for each, or pass "
            'format="text" to date the whole file by its name.'
        )


def _record_marks(text: str, path: str) -> list[str]:
    """The lines that number records, or that date them under one label otherwise than the name."""
    labels: dict[str, list[re.Match[str]]] = {}
    for field in _FIELD.finditer(text):
        labels.setdefault(field[1], []).append(field)
    for fields in labels.values():
        if len(fields) > 1 and any(not field[2] or field[2] not in path for field in fields):
            return [field[0].strip()[:60] for field in fields]
    return []


class TextFile(NamedTuple):
    """A file with its columns, and whether its documents are "marked", "lines" or the whole."""

    path: str
    columns: dict[str, str]
    layout: str


def text_files(files: Mapping[File, dict[str, str]], request: Request) -> list[TextFile]:
    """The files with `time`, `file`, `folder` and the columns that each brings.

    A file that holds a whole period (2020.txt, or the only file in 2020/ where every period has
    just one) has a document on each line. Otherwise a file is a document.
    """
    names, request.by_file = Names.of(list(files)), True
    starts = {file.path: _start(file.path, request) for file in sample(list(files))}
    heads = {path: _head(start) for path, start in starts.items()}
    if request.format is None:
        _check_lines(heads)
        _check_records(starts)
    try:
        key, times = pattern_key(files, request) or "time", times_of(files, names, request)
    except InputError:
        if not request.dated_elsewhere:
            raise
        key, times = "time", [""] * len(files)
    paragraphs = any(all(map(_PARAGRAPH.match, head[:3])) for head in heads.values() if head)
    one_each = len(set(times)) == len(times) and not paragraphs
    marked = any(_MARK.match(start.lstrip()) for start in starts.values())
    found = []
    for (file, columns), name, folder, stem, time in zip(files.items(), *names, times, strict=True):
        path, record = file.path, {key: time, "file": name, "folder": folder} | columns
        by_line = one_each if time == folder else time == stem and not paragraphs
        by_line &= not request.dated_elsewhere and request.format != "documents"
        layout = "lines" if request.format == "lines" or by_line else "documents"
        layout = "marked" if marked and request.format not in LAYOUTS else layout
        found.append(TextFile(path, record, layout))
    return found


def text_records(files: Sequence[TextFile], request: Request) -> Iterator[dict[str, str]]:
    """The documents of some files, as records of `text` and their file's columns."""
    for path, record, layout in files:
        if layout == "marked":
            yield from (record | own for own in _marked(path, request))
        elif layout == "lines":
            yield from ({**record, "text": line} for line in _lines(path, request))
        else:
            yield record | {"text": _document(path, request)}


def _marked(path: str, request: Request) -> Iterator[dict[str, str]]:
    """The documents of a file in which each begins with its id, as in COCA and COHA."""
    number, lines = "", list[str]()
    for line in _lines(path, request):
        if mark := _MARK.match(line):
            yield from [{"id": number, "text": "\n".join(lines)}] if any(lines) else ()
            number, lines = mark[1], []
        lines.append(line[mark.end() if mark else 0 :])
    yield {"id": number, "text": "\n".join(lines)}


def _lines(path: str, request: Request) -> Iterator[str]:
    """The lines that are not blank. One that ends inside a word goes on with the next."""
    held: list[str] = []
    with reading(path), open_text(path, request.encoding) as (file, _):
        while line := file.readline(MAX_CELL + 1):
            if len(line) > MAX_CELL:
                raise InputError(f"{path} has a line of over {MAX_CELL:,} characters")
            if not (line := line.strip()):
                continue
            if held and not line[0].islower():
                yield "\n".join(held)
                held.clear()
            if line[-1] in _BREAKS and line[-2:-1].isalpha():
                held.append(line)
            elif held:
                yield "\n".join([*held, line])
                held.clear()
            else:
                yield line
    if held:
        yield "\n".join(held)


def _document(path: str, request: Request) -> str:
    with reading(path), open_bytes(path) as raw:
        data = raw.read(_SMALL)
        encoding = encoding_of(data, path, request.encoding)
        if len(data) == _SMALL:
            data += raw.read(4 * MAX_CELL)
        if len(data) > 4 * MAX_CELL or len(text := data.decode(encoding)) > MAX_CELL:
            raise InputError(f"the document {path} has over {MAX_CELL:,} characters")
    first = text[:200].partition("\n")[0]
    if request.format is None and _DATED_LINE.match(first) and re.search(_CLOCK, first[:30]):
        _check_lines({path: text[:_SMALL].splitlines()[:HEAD_ROWS]})
    suspect = first[:1] in "{[" or not re.search(r"\s\S+\s", first.replace("\t", ""))
    if request.format is None and suspect and _is_table(text[:_SMALL], request):
        raise InputError(
            f"{path} is a table, but the other files are plain text. Move it, or pass "
            'format="text" to read it as a document.'
        )
    return text
