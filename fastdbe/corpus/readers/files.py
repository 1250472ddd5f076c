"""The rows of a table file, in any format."""

import logging
import re
from collections.abc import Hashable, Iterator, Mapping
from itertools import chain, islice
from typing import Any

import pyarrow as pa

from fastdbe.corpus.cells import BATCH_BYTES, BATCH_ROWS, TEXT, cell_text, record_batches
from fastdbe.corpus.readers.delimited import HEAD_ROWS, delimited_batches, row_batches
from fastdbe.corpus.readers.header import Wanted, find_header, header_hits
from fastdbe.corpus.readers.jsonfiles import JSON_START, json_records, with_long_posts
from fastdbe.corpus.readers.jsonlines import json_batches
from fastdbe.corpus.readers.lines import Lines
from fastdbe.corpus.readers.listing import File, partitions
from fastdbe.corpus.readers.opening import open_bytes, open_text, reading, suffix_of
from fastdbe.corpus.readers.request import ANNOTATED, FORMAT_OF, Request
from fastdbe.corpus.workers import Workers
from fastdbe.support.errors import InputError, listed

logger = logging.getLogger(__name__)

_HELD = 32 << 20  # the most of a row group that is read ahead


def _parquet_batches(path: str, workers: Workers) -> Iterator[pa.RecordBatch]:
    """The row groups, which are read side by side."""
    import pyarrow.parquet as pq

    # Spark's INT96 times overflow in nanoseconds before 1677.
    options = {"buffer_size": 1 << 20, "pre_buffer": False, "coerce_int96_timestamp_unit": "ms"}
    with pa.OSFile(path) as opened:
        whole = pq.ParquetFile(opened, **options)
        metadata = whole.metadata
        if not metadata.num_rows:
            yield pa.RecordBatch.from_pylist([], whole.schema_arrow)

    def rows_in(index: int) -> Iterator[pa.RecordBatch]:
        group = metadata.row_group(index)
        rows = min(BATCH_BYTES * group.num_rows // (group.total_byte_size + 1) + 1, BATCH_ROWS)
        with pa.OSFile(path) as opened:
            file = pq.ParquetFile(opened, metadata=metadata, **options)
            yield from file.iter_batches(rows, [index], use_threads=False)

    def begun(index: int) -> Iterator[pa.RecordBatch]:
        rest, held, size = rows_in(index), [], 0
        # The first batch of all settles what other threads wait for.
        while index and size < _HELD and (batch := next(rest, None)) is not None:
            held.append(batch)
            size += batch.nbytes
        return chain(held, rest)

    groups = range(metadata.num_row_groups)
    for batches in workers.map(begun if workers.threads > 1 else rows_in, groups, at_hand=True):
        yield from batches


def _arrow_batches(path: str) -> Iterator[pa.RecordBatch]:
    """Arrow's file format, or its stream format, which Hugging Face saves."""
    with pa.OSFile(path) as opened:
        if opened.read_at(6, 0) == b"ARROW1":
            reader = pa.ipc.open_file(opened)
            batches = map(reader.get_batch, range(reader.num_record_batches))
        else:
            opened.seek(0)
            batches = pa.ipc.open_stream(opened)
        for batch in batches:
            batch.validate(full=True)
            yield batch


def _sheet_batches(path: str, wanted: Wanted, names: list[str] | None) -> Iterator[pa.RecordBatch]:
    """The rows of every sheet that has the wanted columns, or else of the likeliest sheet."""
    from python_calamine import CalamineError, CalamineWorkbook

    def texts(sheet: Any) -> Iterator[list[str]]:
        rows = ([cell_text(cell) or "" for cell in row] for row in sheet.iter_rows())
        return chain([list(names)], rows) if names else rows

    try:
        with CalamineWorkbook.from_path(path) as book:
            sheets = [
                book.get_sheet_by_name(name, load_merged_cells=False) for name in book.sheet_names
            ]
    except CalamineError as error:
        raise InputError(f"cannot read the spreadsheet {path}: {error}") from error
    tables = []
    for sheet in filter(lambda sheet: sheet.height, sheets):
        head = list(islice(texts(sheet), HEAD_ROWS))
        start = find_header(head, wanted)
        tables.append((header_hits(head[start], wanted), sheet, start))
    complete = [table for table in tables if table[0] == len(wanted) > 0]
    chosen = complete or sorted(tables, key=lambda table: -table[0])[:1]
    if others := [table[1].name for table in tables if table not in chosen]:
        logger.warning(
            "%s: the sheets %s lack the columns, and are not read.", path, listed(others)
        )
    for _, sheet, start in chosen:
        rows = ((i, row, sum(map(len, row))) for i, row in enumerate(texts(sheet), 1))
        yield from row_batches(islice(rows, start, None), wanted, f"{path}, sheet {sheet.name}")


def _format(path: str, request: Request) -> str | None:
    return request.format or FORMAT_OF.get(suffix_of(path))


def _batches(path: str, request: Request, workers: Workers) -> Iterator[pa.RecordBatch]:
    kind = _format(path, request)
    if kind in ANNOTATED or (request.names and kind in ("parquet", "arrow", "json")):
        raise InputError(
            f"{path} is {kind}, and {'no table' if kind in ANNOTATED else 'takes no names='}"
        )
    if kind == "parquet":
        yield from _parquet_batches(path, workers)
    elif kind == "arrow":
        yield from _arrow_batches(path)
    elif kind == "excel":
        yield from _sheet_batches(path, request.wanted, request.names)
    else:
        with open_text(path, request.encoding) as (file, beginning):
            guessed = request.format is None and not request.names and JSON_START.match(beginning)
            if (kind == "json" or guessed) and beginning.lstrip().startswith("{"):
                yield from json_batches(file, request.wanted, path, workers)
            elif kind == "json" or guessed:
                records = json_records(file, request.wanted, path)
                yield from record_batches(with_long_posts(records, path, beginning))
            else:
                yield from delimited_batches(
                    Lines(file, path, workers), request.wanted, path, request.names
                )


def file_batches(
    file: File, named: Mapping[str, str], request: Request, workers: Workers
) -> Iterator[pa.RecordBatch]:
    """The rows of a table file, with the columns that its name and its folders add."""
    below, above = partitions(file)
    with reading(file.path):
        for batch in _batches(file.path, request, workers):
            batch.validate()
            own, added = batch.schema.names, below | dict(named)
            # A folder above the source counts only for a column that is sought and missing.
            lacking = [w for w in request.wanted if above and not header_hits([*own, *added], [w])]
            added |= {name: value for name, value in above.items() if header_hits([name], lacking)}
            for name in (name for name in added if name not in own):
                batch = batch.append_column(
                    name, pa.repeat(pa.scalar(added[name], TEXT), len(batch))
                )
            yield batch


def signature(path: str, request: Request) -> Hashable:
    """A cheap sign of a file's columns: files with the same one very likely have the same."""
    kind = _format(path, request)
    with reading(path):
        if kind == "parquet":
            import pyarrow.parquet as pq

            with pa.OSFile(path) as opened:
                return tuple(pq.read_schema(opened).names)
        if kind in ("arrow", "excel"):
            return kind
        with open_bytes(path) as raw:
            start = raw.read(2000)
    return tuple(re.findall(rb'"(\w+)": ?', start)[:3]) or start.partition(b"\n")[0]
