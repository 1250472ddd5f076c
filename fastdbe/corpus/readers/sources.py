"""Any source of rows as a stream of Arrow batches."""

import io
import os
import sys
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from itertools import accumulate, chain, groupby, islice
from typing import TYPE_CHECKING, Any, NamedTuple

import pyarrow as pa

from fastdbe.corpus.cells import as_text, name_key, plain_value, record_batches
from fastdbe.corpus.readers.files import file_batches, signature
from fastdbe.corpus.readers.header import wanted_keys
from fastdbe.corpus.readers.jsonfiles import long_posts_of
from fastdbe.corpus.readers.listing import File, as_paths, list_files, name_columns, sample
from fastdbe.corpus.readers.opening import suffix_of
from fastdbe.corpus.readers.records import find_records
from fastdbe.corpus.readers.request import ANNOTATED, FILE_OPTIONS, FORMAT_OF, Request
from fastdbe.corpus.readers.tables import frame_batches, mapping_batch, polars_batches, tidy
from fastdbe.corpus.readers.textfiles import TextFile, plain_files, text_files, text_records
from fastdbe.corpus.workers import Workers
from fastdbe.support.errors import InputError
from fastdbe.support.storage import PRIVATE, StrPath

if TYPE_CHECKING:
    import pandas as pd

# Raises if a part's first batch will not do.
Check = Callable[[pa.RecordBatch, str], object]
_FEWEST_PIECES, _LARGEST_PIECE = 32, 64 << 20


class Part(NamedTuple):
    """A file, a table or a stream of records, and what messages call it.

    Its `source` is a table file with the columns of its name, some files of plain text, or else
    the batches themselves. One that `is_piece` of a larger part has the roles of that.
    """

    where: str
    source: tuple[File, dict[str, str]] | list[TextFile] | Iterator[pa.RecordBatch]
    is_piece: bool = False

    def batches(self, request: Request, workers: Workers) -> Iterator[pa.RecordBatch]:
        """Its rows, with columns of plain types."""
        if isinstance(source := self.source, tuple):
            source = file_batches(*source, request, workers)
        elif isinstance(source, list):
            source = record_batches(text_records(source, request))
        return tidy(source, request.wanted, self.where)

    @property
    def paths(self) -> list[str]:
        """The files from which any process could read it, if there are such."""
        if isinstance(source := self.source, tuple):
            return [source[0].path, long_posts_of(source[0].path)]
        return [file.path for file in source] if isinstance(source, list) else []

    def pieces(self) -> list["Part"]:
        """The parts into which it is cut for a cluster."""
        if not isinstance(source := self.source, list):
            return [self]
        sizes = [os.path.getsize(file.path) + 1 for file in source]
        step = min(sum(sizes) // _FEWEST_PIECES + 1, _LARGEST_PIECE)
        places = zip(accumulate(sizes, initial=0), source, strict=False)
        runs = groupby(places, key=lambda pair: pair[0] // step)
        return [Part(self.where, [file for _, file in run], True) for _, run in runs]

    def absolute(self) -> "Part":
        """The same part, for a process that works in another folder."""
        if isinstance(source := self.source, tuple):
            source = File(*map(os.path.abspath, source[0])), source[1]
        elif isinstance(source, list):
            source = [file._replace(path=os.path.abspath(file.path)) for file in source]
        return self._replace(source=source)


def _kind_of(files: Sequence[File], request: Request) -> str | None:
    """The files' format, if it is one of ANNOTATED."""
    if request.format:
        return request.format if request.format in ANNOTATED else None
    kinds = {FORMAT_OF.get(suffix_of(file.path)): file.path for file in files}
    if own := [kind for kind in ANNOTATED if kind in kinds]:
        if others := [path for kind, path in kinds.items() if kind != own[0]]:
            raise InputError(
                f"{kinds[own[0]]} and {others[0]} are of different kinds. Name the files to read "
                "with a pattern, or say what they all are with format=."
            )
        return own[0]
    if not kinds.keys() <= {"text", "csv", None}:
        return None
    from fastdbe.corpus.readers.vertical import is_vertical

    found = sum(is_vertical(file.path, request) for file in sample(files))
    return "vertical" if found > len(sample(files)) / 2 else None


def _file_parts(paths: Sequence[StrPath], request: Request, check: Check | None) -> Iterator[Part]:
    files = name_columns(list_files(paths, request), request)
    if check and (kind := _kind_of(list(files), request)):
        from fastdbe.corpus.readers.annotated import annotated_records  # which is slow to import

        yield Part("the source", record_batches(annotated_records(files, kind, request)))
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
        yield Part("the plain text (if it is a table, pass format=)", text_files(files, request))
        return
    if check and len(files) > 1:  # a file that will fail does so before the others are read
        kinds = {signature(file.path, request): file for file in reversed(files)}
        for file in reversed(kinds.values()):
            if file is not next(iter(files)):
                batches = Part(file.path, (file, files[file])).batches(request, Workers())
                for batch in islice(batches, 1):
                    check(batch, file.path)
    for file, named in files.items():
        yield Part(file.path, (file, named))


def _table_parts(source: Any, request: Request) -> Iterator[Part]:
    pandas, polars = sys.modules.get("pandas"), sys.modules.get("polars")
    if pandas is not None and isinstance(source, pandas.DataFrame):
        yield Part("the DataFrame", frame_batches(source))
    elif polars is not None and isinstance(source, polars.DataFrame | polars.LazyFrame):
        yield Part("the DataFrame", polars_batches(source))
    elif isinstance(source, Mapping):
        yield Part("the table", iter([mapping_batch(source)]))
    elif hasattr(source, "__arrow_c_stream__") and not hasattr(source, "dtype"):
        yield Part("the table", iter(pa.RecordBatchReader.from_stream(source)))
    elif isinstance(source, Iterable) and not isinstance(source, io.IOBase):
        items = iter(source)
        first = list(islice(items, 1))
        if first and hasattr(first[0], "columns") and hasattr(first[0], "shape"):  # tables in turn
            for table in chain(first, items):
                yield from _table_parts(table, request)
        else:
            records = find_records(chain(first, items), request.wanted, "the source")
            yield Part("the source", record_batches(records))
    else:
        raise InputError(
            "expected a file, pattern, folder, DataFrame, Arrow table or iterable of dicts, not "
            f"{type(source).__name__}"
        )


def read_parts(source: Any, request: Request, check: Check | None = None) -> Iterator[Part]:
    """Each file or table of a source. With a `check`, they are documents, and may be plain text."""
    if (paths := as_paths(source)) is not None:
        return _file_parts(paths, request, check)
    if given := [name for name in FILE_OPTIONS if getattr(request, name)]:
        raise InputError(f"{given[0]}= is for files, and the source is in memory")
    request.access |= PRIVATE
    return _table_parts(source, request)


def read_columns(source: Any, request: Request) -> dict[str, list[str | None]]:
    """A whole table as lists of text, with None for blank cells."""
    columns: dict[str, list[str | None]] = {}
    spellings: dict[str, str] = {}
    size = 0
    for part in read_parts(source, request):
        for batch in part.batches(request, Workers()):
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
