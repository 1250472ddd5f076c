"""CSV and its kin, and the rows of spreadsheets."""

import io
import logging
import re
from collections.abc import Iterable, Iterator
from importlib.util import find_spec, module_from_spec
from itertools import islice
from typing import Any

import pyarrow as pa

from fastdbe.corpus.cells import BATCH_BYTES, BATCH_ROWS, MAX_CELL, TEXT
from fastdbe.corpus.readers.header import Wanted, find_header, header_hits, header_names
from fastdbe.corpus.readers.lines import Lines
from fastdbe.support.errors import InputError

logger = logging.getLogger(__name__)

# The limit on a cell's size is state of the parser's module, so this is an instance of our own.
_SPEC: Any = find_spec("_csv")
csv = module_from_spec(_SPEC)
_SPEC.loader.exec_module(csv)
csv.field_size_limit(MAX_CELL)

HEAD_ROWS = 60
_DELIMITERS = ",\t;|"
_DATE = re.compile(r"\d{8}|\d{1,4}[-/.]\d\d?[-/.]\d")
_OPEN_CELL = re.compile(rf'(?:^|[{_DELIMITERS}])"(?![{_DELIMITERS}\r\n])(?:[^"]|"")*+$')
# What may be a date or may be prose: 2020, 2020-Q1, 10 Oct 2020.
_YEAR = re.compile(r'(?:[^\s"][^"]{0,25} )?-?\d{4}(?:\.0|-[QHW]?\d\d?)?\s*')
_WORDS = re.compile(r"(?!(?:n/?a|nan|null|none|unknown)\s*$)(?=.*\w)\D*", re.IGNORECASE)

# A row's line number, cells and size in characters.
Row = tuple[int, list[str], int]
# What no header has: a number, the end of a sentence, a label with a colon, or many words.
_NO_NAME = re.compile(r"^[\W\d]*$|[.:!?)]$|(\S+ ){5}")


def _first_rows(head: list[str], delimiter: str) -> list[list[str]]:
    # Line by line, so that an open quote in a title cannot swallow the header.
    return [next(csv.reader([line[:100_000]], delimiter=delimiter), []) for line in head]


def find_layout(head: list[str], wanted: Wanted) -> tuple[str, int]:
    """From a file's first lines: its delimiter and its header's line."""
    if not wanted:  # with no name to go by, the lines of a long cell would outvote the header
        opening = (i for i, line in enumerate(head) if i and _OPEN_CELL.search(line[:100_000]))
        head = head[: next(opening, len(head)) + 1]
    layouts = []
    for delimiter in _DELIMITERS:
        rows = _first_rows(head, delimiter)
        start = find_header(rows, wanted)
        width, hits = len(rows[start]), header_hits(rows[start], wanted)
        regular = sum(len(row) == width > 1 for row in rows[start:])
        layouts.append(((hits, regular, width, -start), (delimiter, start)))
    return max(layouts, key=lambda layout: layout[0])[1]


def is_table(head: list[str], wanted: Wanted) -> bool:
    """Whether the first lines of a file that may be running text are surely a table."""
    if not any(delimiter in line for line in head for delimiter in _DELIMITERS):
        return False
    delimiter, start = find_layout(head, wanted)
    rows = [row for row in _first_rows([line.rstrip() for line in head], delimiter) if row]
    header = _first_rows([head[start].rstrip()], delimiter)[0]
    hits = header_hits(header, wanted)
    even = len(rows) > 1 and all(len(row) == len(header) > 1 for row in rows)
    named = not any(_NO_NAME.search(cell.strip()[:200]) for cell in header)
    return hits > 1 or (even and named and (hits > 0 or delimiter == "\t"))


def _lacks_dates(rows: list[list[str]]) -> bool:
    """Whether one line has a date where the others have words, and no column is all dates."""
    undated = [
        [cell for cell in column if not (_DATE.match(cell) or _YEAR.fullmatch(cell))]
        for column in zip(*rows, strict=True)
    ]
    lone = (len(own) == len(rows) - 1 and all(map(_WORDS.fullmatch, own)) for own in undated)
    return all(undated) and any(lone)


def _separate_rows(lines: list[str], delimiter: str, width: int) -> bool:
    """Whether lines that quotes join into one row are really a row each."""
    if lines[-1].count(delimiter) < width - 1:
        return False
    rows = [line.split(delimiter) for line in lines if line.strip()]
    if min(map(len, rows)) < width:
        return False
    if delimiter == "\t":
        return max(map(len, rows)) == width and not _lacks_dates(rows)
    # Text has commas of its own, so look for a date at the same place in each line.
    return any(all(_DATE.match(row[i]) for row in rows) for i in range(-width, width))


def _may_be_rows(lines: list[str], delimiter: str, width: int) -> bool:
    """Whether each line has a row's cells and a year in the same one, which a text could have."""
    if lines[-1].count(delimiter) < width - 1:
        return False
    # In prose, a space follows the comma.
    rows = [re.split(f"[{delimiter}](?! )", line) for line in lines if line.strip()]
    return min(map(len, rows)) >= width and any(
        all(_YEAR.fullmatch(row[i]) for row in rows) for i in range(-width, width)
    )


def _rows(lines: Lines, delimiter: str, number: int, where: str) -> Iterator[Row | list[pa.Array]]:
    """Parse lines, starting with the header. A stray quote is text where the row fits that way.

    Runs of rows that need no such care come as whole columns.
    """
    held: list[str] = []

    def feed() -> Iterator[str]:
        for line in lines:
            held.append(line)
            yield line

    header: list[str] = []
    width = wait = pause = 0  # rows until columns are tried again, which grows as they fail
    while True:
        problem = "a quote joins it to the next rows"
        try:
            # Spaces after a delimiter would hide an opening quote.
            for cells in csv.reader(
                feed(), delimiter=delimiter, strict=True, skipinitialspace=True
            ):
                if len(held) > 1 and width > 1:
                    if _separate_rows(held, delimiter, width):
                        break
                    if _may_be_rows(held, delimiter, width):
                        raise InputError(
                            f"{where}, lines {number:,} to {number + len(held) - 1:,}: quotes "
                            "join these into one row, but each looks like a row of its own. A "
                            'cell with quotes is written "like ""this"" one". If they are one '
                            "document, save the table as JSON Lines or Parquet."
                        )
                header = header or list(cells)
                width = len(header)
                yield number, cells, (size := sum(map(len, held)))
                number += len(held)
                held.clear()
                wait -= 1 + size // 1000  # a long row costs more than a try that fails
                while wait < 0 and width > 1 and header[-1].strip() and not lines.again:
                    columns, count = lines.columns(delimiter, header)
                    if columns:
                        yield columns
                    number += count
                    pause = 0 if count > 16 else min(2 * pause + 1, 1000)
                    wait = -1 if columns else pause
            else:
                return
        except csv.Error as error:
            problem = str(error)
        cells = held[0].rstrip("\r\n").split(delimiter)
        runs_on = len(held) > 1 and not _separate_rows(held[:2], delimiter, width)
        cut_short = "end of data" in problem and len(held) == 1
        if delimiter != "\t" and "field limit" in problem:
            raise InputError(
                f"{where}, line {number:,}: a cell has over {MAX_CELL:,} characters, or a quote is "
                "not closed"
            )
        if len(cells) != width or (delimiter != "\t" and (runs_on or cut_short)):
            raise InputError(
                f"{where}, line {number:,}: a quote is not closed or not doubled ({problem}). "
                'A cell with quotes is written "like ""this"" one".'
            )
        yield number, cells, len(held[0])
        number += 1
        lines.again.extendleft(reversed(held[1:]))
        held.clear()


def _delimiter_for(head: list[str], width: int) -> str:
    """The delimiter that gives the most lines this many cells. Text seldom has a tab."""

    def fit(delimiter: str) -> tuple[int, int]:
        sizes = [len(row) for row in _first_rows(head, delimiter)]
        return sum(size >= width for size in sizes), sizes.count(width)

    return max("\t|;,", key=fit)


def delimited_batches(
    lines: Lines, wanted: Wanted, where: str, names: list[str] | None = None
) -> Iterator[pa.RecordBatch]:
    """Read the lines of a delimited table. With `names`, it has no header."""
    if names:
        head = list(islice(lines, HEAD_ROWS))
        delimiter, header = _delimiter_for(head, len(names)), io.StringIO()
        csv.writer(header, delimiter=delimiter).writerow(names)
        lines.again += [header.getvalue(), *head]
        yield from row_batches(_rows(lines, delimiter, 0, where), wanted, where)
        return
    head = list(islice(lines, 1))
    named = (header_hits(row, wanted) for d in _DELIMITERS for row in _first_rows(head, d))
    if len(wanted) < 2 or len(wanted) not in named:  # the first line may be no header
        head += islice(lines, HEAD_ROWS - 1)
    if any(line.strip() for line in head):
        delimiter, start = find_layout(head, wanted)
        lines.again += head[start:]
        yield from row_batches(_rows(lines, delimiter, start + 1, where), wanted, where)


def row_batches(
    rows: Iterable[Row | list[pa.Array]], wanted: Wanted, where: str
) -> Iterator[pa.RecordBatch]:
    """Batch rows of text cells, of which the first is the header. Empty rows are left out."""
    rows = iter(rows)
    header = next(rows, (0, [], 0))[1]
    while len(header) > 1 and not header[-1].strip():
        header.pop()
    names, width = header_names(header, wanted, where), len(header)
    cells_held: list[str] = []  # flat, since many small lists keep the garbage collector busy
    pieces: list[list[pa.Array]] = []
    size = n_rows = n_short = first_short = 0

    def set_aside() -> None:
        if cells_held or not pieces:
            pieces.append([pa.array(cells_held[i::width], TEXT) for i in range(width)])
            cells_held.clear()

    def batch() -> pa.RecordBatch:
        set_aside()
        filled = [piece for piece in pieces if piece and len(piece[0])] or pieces
        columns = (
            filled[0] if len(filled) == 1 else map(pa.concat_arrays, zip(*filled, strict=True))
        )
        pieces.clear()
        return pa.record_batch(list(columns), names)

    for row in rows:
        if size >= BATCH_BYTES // 2 or n_rows >= BATCH_ROWS // 2:
            yield batch()
            size = n_rows = 0
        if isinstance(row, list):
            set_aside()
            pieces.append(row)
            size, n_rows = size + sum(column.nbytes for column in row), n_rows + len(row[0])
            continue
        number, cells, length = row
        if not (cells and cells[0].strip()) and not "".join(cells).strip():
            continue
        if len(cells) > width:
            if "".join(cells[width:]).strip():
                raise InputError(
                    f"{where}, line {number:,}: {len(cells)} cells, but the header has {width}. "
                    "Put quotes around text that holds the delimiter."
                )
            del cells[width:]
        elif len(cells) < width:
            n_short, first_short = n_short + 1, first_short or number
            cells += [""] * (width - len(cells))
        if cells == header:  # files joined end to end
            continue
        cells_held += cells
        size, n_rows = size + length, n_rows + 1
    yield batch()
    if n_short:
        logger.warning(
            "%s: %d rows have fewer cells than the header, first on line %d. Their last cells "
            "count as missing.",
            *(where, n_short, first_short),
        )
