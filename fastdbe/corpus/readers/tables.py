"""Tables in memory, and the columns of any table, as plain Arrow batches."""

import json
import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import suppress
from typing import TYPE_CHECKING, Any

import pyarrow as pa
import pyarrow.compute as pc

from fastdbe.corpus.cells import (
    BATCH_BYTES,
    BATCH_ROWS,
    MAX_CELL,
    as_text,
    column_array,
    is_text,
    record_batches,
    text_array,
)
from fastdbe.corpus.readers.header import Wanted, header_names
from fastdbe.support.errors import InputError

if TYPE_CHECKING:
    import pandas as pd

Columns = list[tuple[str, pa.Array]]
_NOT_ARROW = re.compile(r"Int128|Object")


def _batch(columns: Columns) -> pa.RecordBatch:
    return pa.record_batch([array for _, array in columns], [name for name, _ in columns])


def _cell_columns(name: str, cells: Sequence[Any]) -> Columns:
    """A column of Python values or, if they are dicts, a column for each of their fields."""
    array = column_array(cells)
    if is_text(array.type) and pc.any(pc.starts_with(array, "{")).as_py():
        records = [{name: cell if isinstance(cell, dict) else {}} for cell in cells]
        if sum(isinstance(cell, dict) for cell in cells) == len(array) - array.null_count:
            with suppress(InputError):  # with too many fields, they stay JSON text
                for batch in record_batches(records, split=False):
                    return list(zip(batch.schema.names, batch.columns, strict=True))
    return [(name, array)]


def _period_texts(periods: "pd.arrays.PeriodArray") -> pa.Array:
    """A pandas period is its label if that is the calendar's, and otherwise its first day."""
    labelled = periods.freqstr in ("Y-DEC", "Q-DEC", "M", "D")
    return text_array(list(periods if labelled else periods.asfreq("D", "start")))


def _series_columns(name: str, series: "pd.Series") -> Columns:
    if series.dtype.name == "category" and series.cat.categories.dtype.kind == "O":
        series = series.cat.rename_categories(str)  # intervals from `cut`, in their order
    if series.dtype.name.startswith("period"):
        return [(name, _period_texts(series.array))]
    if series.dtype != object and not series.dtype.name.startswith("interval"):
        with suppress(pa.ArrowException, TypeError):
            array = pa.array(series, from_pandas=True)
            if not isinstance(array, pa.ExtensionArray):
                return [
                    (name, array.combine_chunks() if isinstance(array, pa.ChunkedArray) else array)
                ]
    return _cell_columns(name, series.tolist())


def frame_batches(frame: "pd.DataFrame") -> Iterator[pa.RecordBatch]:
    """The rows of a DataFrame, with its named or dated index."""
    levels = [name for name in frame.index.names if name is not None and name not in frame.columns]
    dated = frame.index.dtype.kind == "M" and not levels and "timestamp" not in frame.columns
    for start in range(0, max(len(frame), 1), BATCH_ROWS):
        piece = frame.iloc[start : start + BATCH_ROWS]
        if levels or dated:
            piece = piece.reset_index(levels) if levels else piece.reset_index(names="timestamp")
        yield _batch(
            [c for name, cells in piece.items() for c in _series_columns(str(name), cells)]
        )


def mapping_batch(table: Mapping[Any, Any]) -> pa.RecordBatch:
    """The rows of a dict of columns."""
    sizes = {
        len(c) if hasattr(c, "__len__") and not isinstance(c, str) else -1 for c in table.values()
    }
    if len(sizes) != 1 or -1 in sizes:
        raise InputError("a dict as a table must map column names to lists of one length")
    return _batch(
        [c for name, cells in table.items() for c in _cell_columns(str(name), list(cells))]
    )


def polars_batches(frame: Any) -> Iterator[pa.RecordBatch]:
    """The rows of a polars frame, in types that every supported pyarrow knows."""
    frame = frame.collect() if hasattr(frame, "collect") else frame
    # Arrow has no integers of 128 bits and no Python objects, so those go as Python's values.
    foreign = {name for name, kind in frame.schema.items() if _NOT_ARROW.search(str(kind))}
    for start in range(0, max(len(frame), 1), BATCH_ROWS):
        columns: Columns = []
        for cells in frame.slice(start, BATCH_ROWS).get_columns():
            if cells.name in foreign:
                columns += _cell_columns(cells.name, cells.to_list())
            else:
                columns.append((cells.name, cells.to_frame().to_arrow()[0].combine_chunks()))
        yield _batch(columns)


def _plain(field: pa.Field, array: pa.Array) -> pa.Array:
    """A column without the types that Arrow's functions lack, or whose numbers would mislead."""
    notes = field.metadata or {}
    if isinstance(array, pa.ExtensionArray):
        notes = {b"ARROW:extension:name": array.type.extension_name.encode()}
        if hasattr(array.type, "freq"):
            notes[b"ARROW:extension:metadata"] = array.type.__arrow_ext_serialize__()
            array = array.storage
    if notes.get(b"ARROW:extension:name") == b"pandas.period":
        import pandas as pd

        dtype = pd.PeriodDtype(json.loads(notes[b"ARROW:extension:metadata"])["freq"])
        ordinals = array.fill_null(pd.NaT.value).to_numpy()
        return _period_texts(pd.arrays.PeriodArray(ordinals, dtype=dtype))
    if pa.types.is_dictionary(array.type) and array.type.value_type == pa.string_view():
        values = as_text(array.dictionary)
        return pa.DictionaryArray.from_arrays(array.indices, values, ordered=array.type.ordered)
    return as_text(array) if array.type == pa.string_view() else array


def _check_cells(name: str, array: pa.Array, where: str) -> None:
    cells = array.dictionary if pa.types.is_dictionary(array.type) else array
    if cells.nbytes > MAX_CELL and is_text(cells.type):
        if pc.max(pc.binary_length(cells)).as_py() <= MAX_CELL:
            return
        if pc.max(pc.utf8_length(cells)).as_py() > MAX_CELL:
            raise InputError(f"{where} has a cell of over {MAX_CELL:,} characters in {name!r}")


def tidy(batches: Iterable[pa.RecordBatch], wanted: Wanted, where: str) -> Iterator[pa.RecordBatch]:
    """Give nested fields dotted names and columns plain types, and cut large batches."""
    for batch in batches:
        while any(pa.types.is_struct(kind) for kind in batch.schema.types):
            table = pa.Table.from_batches([batch]).flatten()
            batch = pa.record_batch(
                [c.combine_chunks() for c in table.columns], schema=table.schema
            )
        names = header_names(batch.schema.names, wanted, where)
        batch = pa.record_batch(list(map(_plain, batch.schema, batch.columns)), names)
        if batch.nbytes > MAX_CELL:
            for name, array in zip(names, batch.columns, strict=True):
                _check_cells(name, array, where)
        step = min(2 * BATCH_BYTES * len(batch) // (batch.nbytes + 1) + 1, BATCH_ROWS)
        yield from (batch.slice(start, step) for start in range(0, max(len(batch), 1), step))
