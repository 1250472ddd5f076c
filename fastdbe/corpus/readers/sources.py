"""Any source of rows as a stream of Arrow batches."""

import io
import sys
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from itertools import chain, islice
from typing import TYPE_CHECKING, Any

import pyarrow as pa

from fastdbe.corpus.cells import as_text, name_key, plain_value, record_batches
from fastdbe.corpus.readers.annotated import annotated_records, kind_of
from fastdbe.corpus.readers.files import file_batches, signature
from fastdbe.corpus.readers.header import wanted_keys
from fastdbe.corpus.readers.listing import as_paths, list_files, name_columns
from fastdbe.corpus.readers.records import find_records
from fastdbe.corpus.readers.request import FILE_OPTIONS, Request
from fastdbe.corpus.readers.tables import frame_batches, mapping_batch, polars_batches, tidy
from fastdbe.corpus.readers.textfiles import plain_files, text_records
from fastdbe.support.errors import InputError
from fastdbe.support.storage import PRIVATE, StrPath

if TYPE_CHECKING:
    import pandas as pd

# A file or table, as messages call it, and its rows.
Part = tuple[str, Iterator[pa.RecordBatch]]
# Raises if a part's first batch will not do.
Check = Callable[[pa.RecordBatch, str], object]


def _file_parts(paths: Sequence[StrPath], request: Request, check: Check | None) -> Iterator[Part]:
    files = name_columns(list_files(paths, request), request)
    if check and (kind := kind_of(list(files), request)):
        yield "the source", record_batches(annotated_records(files, kind, request))
        return
    if request.record:
        raise InputError(
            f"record= is for XML and vertical text, and {next(iter(files)).path} is neither"
        )
    plain = plain_files(list(files), request) if check else []
    if plain and len(plain) < len(files):
        table = next(iter(files.keys() - plain))
        raise InputError(
            f"{plain[0].path} has no header, but {table.path} is a table. Name the files to read "
            "with a pattern such as 'data/*.csv', or say what they all are with format=."
        )
    if plain:
        yield (
            "the plain text (if it is a table, pass format=)",
            record_batches(text_records(files, request)),
        )
        return
    if check and len(files) > 1:  # a file that will fail does so before the others are read
        kinds = {signature(file.path, request): file for file in reversed(files)}
        for file in reversed(kinds.values()):
            if file is not next(iter(files)):
                batches = tidy(file_batches(file, files[file], request), request.wanted, file.path)
                for batch in islice(batches, 1):
                    check(batch, file.path)
    for file, named in files.items():
        yield file.path, file_batches(file, named, request)


def _table_parts(source: Any, request: Request) -> Iterator[Part]:
    pandas, polars = sys.modules.get("pandas"), sys.modules.get("polars")
    if pandas is not None and isinstance(source, pandas.DataFrame):
        yield "the DataFrame", frame_batches(source)
    elif polars is not None and isinstance(source, polars.DataFrame | polars.LazyFrame):
        yield "the DataFrame", polars_batches(source)
    elif isinstance(source, Mapping):
        yield "the table", iter([mapping_batch(source)])
    elif hasattr(source, "__arrow_c_stream__") and not hasattr(source, "dtype"):
        yield "the table", iter(pa.RecordBatchReader.from_stream(source))
    elif isinstance(source, Iterable) and not isinstance(source, io.IOBase):
        items = iter(source)
        first = list(islice(items, 1))
        if first and hasattr(first[0], "columns") and hasattr(first[0], "shape"):  # tables in turn
            for table in chain(first, items):
                yield from _table_parts(table, request)
        else:
            records = find_records(chain(first, items), request.wanted, "the source")
            yield "the source", record_batches(records)
    else:
        raise InputError(
            "expected a file, pattern, folder, DataFrame, Arrow table or iterable of dicts, not "
            f"{type(source).__name__}"
        )


def read_parts(source: Any, request: Request, check: Check | None = None) -> Iterator[Part]:
    """Each file or table of a source. With a `check`, they are documents, and may be plain text."""
    if (paths := as_paths(source)) is not None:
        parts = _file_parts(paths, request, check)
    elif given := [name for name in FILE_OPTIONS if getattr(request, name)]:
        raise InputError(f"{given[0]}= is for files, and the source is in memory")
    else:
        request.access |= PRIVATE
        parts = _table_parts(source, request)
    for where, batches in parts:
        yield where, tidy(batches, request.wanted, where)


def read_columns(source: Any, request: Request) -> dict[str, list[str | None]]:
    """A whole table as lists of text, with None for blank cells."""
    columns: dict[str, list[str | None]] = {}
    spellings: dict[str, str] = {}
    size = 0
    for _, batches in read_parts(source, request):
        for batch in batches:
            own = batch.schema.names
            for name, array in zip(own, batch.columns, strict=True):
                known = spellings.setdefault(name_key(name), name)
                cells = columns.setdefault(name if known in own else known, [None] * size)
                cells += [plain_value(cell) or None for cell in as_text(array).to_pylist()]
            size += len(batch)
            for cells in columns.values():
                cells += [None] * (size - len(cells))
    return columns


def read_table(source: Any, encoding: str | None = None) -> "pd.DataFrame":
    """Read a table from any source that `Corpus.build` takes. Cells are text, or None if blank.

    >>> read_table([{"author": 7, "department": "01"}]).to_dict("records")
    [{'author': '7', 'department': '01'}]
    """
    import pandas as pd

    return pd.DataFrame(read_columns(source, Request(wanted_keys(), encoding)), dtype=object)
