"""Results as an aligned table, CSV or JSON. Users' text stays text in all three."""

from __future__ import annotations

import csv
import json
import math
import re
import shutil
import sys
from collections.abc import Iterator, Mapping
from itertools import zip_longest
from typing import TYPE_CHECKING, Any

from rich.cells import cell_len

if TYPE_CHECKING:
    import pandas as pd

# Characters that a terminal would obey: controls, and the marks that reorder a line.
_CONTROL = re.compile("[\x00-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069]")
_FORMULA = re.compile(r"\s*[=+\-@]|[\t\r]")
# Negative numbers, and periods before the year 0 such as -44-Q1, call nothing.
_NEGATIVE = re.compile(r"-\d+(?:(?:\.|-[QHW]?|e[-+]?)\d+)*")
TABLE_ROWS = 20
_NARROWEST = 14
_GAP = "  "


def printable(text: str) -> str:
    """One line of text, with control characters spelled out."""
    return _CONTROL.sub(lambda match: ascii(match[0])[1:-1], " ".join(text.split()))


def note(message: str) -> None:
    """Tell the user something on standard error, apart from the results."""
    print(printable(message), file=sys.stderr)


def print_json(value: Any) -> None:
    """Print valid JSON: NumPy values as plain ones, and null for what is missing or infinite."""
    text = json.dumps(_plain(value), indent=2, ensure_ascii=False, allow_nan=False)
    print(_CONTROL.sub(lambda match: "\n" if match[0] == "\n" else f"\\u{ord(match[0]):04x}", text))


def print_table(frame: pd.DataFrame, format: str = "table") -> None:
    """Print the columns of a frame, without its index, as `"table"`, `"csv"` or `"json"`."""
    header = [str(column) for column in frame.columns]
    rows = _plain(frame.astype(object).where(frame.notna(), None).to_numpy())
    if format == "json":
        print_json([dict(zip(header, row, strict=True)) for row in rows])
    elif format == "csv":
        on_terminal = sys.stdout.isatty()
        # The writer quotes a lone carriage return only if its own line ending has one.
        lines = csv.writer(_Lines())
        for row in [header, *rows]:
            line = lines.writerow([_csv_cell(value, on_terminal) for value in row])
            print(line.removesuffix("\r\n"))
    else:
        for line in _aligned(header, rows):
            print(line)


def print_top(frame: pd.DataFrame, top: int | None, format: str) -> None:
    """Print the first `top` rows, or all for 0. By default a table has 20, and CSV and JSON all."""
    if top is None and format == "table":
        print_table(frame.head(TABLE_ROWS), format)
        note_more(len(frame))
    else:
        print_table(frame.head(top) if top else frame, format)


def note_more(rows: int) -> None:
    """Say so if a table of so many `rows` was cut short."""
    if rows > TABLE_ROWS:
        sys.stdout.flush()
        note(f"The first {TABLE_ROWS} of {rows:,} rows; --top N prints more.")


class _Lines:
    """A file whose `write` hands the line back, as `csv.writer.writerow` then does too."""

    def write(self, line: str) -> str:
        return line


def _plain(value: Any) -> Any:
    if hasattr(value, "tolist"):
        value = value.tolist()
    if isinstance(value, Mapping):
        return {str(key): _plain(item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [_plain(item) for item in value]
    if isinstance(value, float):
        return value if math.isfinite(value) else None
    return value if value is None or isinstance(value, str | int) else str(value)


def _joined(value: Any) -> str:
    if isinstance(value, list):
        return ", ".join(map(str, value))
    return "" if value is None else str(value)


def _csv_cell(value: Any, on_terminal: bool) -> str:
    text = printable(_joined(value)) if on_terminal else _joined(value)
    is_formula = _FORMULA.match(text) and not _NEGATIVE.fullmatch(text)
    return f"'{text}" if is_formula else text


def _table_cell(value: Any) -> str:
    if not isinstance(value, float):
        return printable(_joined(value))
    if 0 < abs(value) < 0.001:
        return f"{value:.1e}"
    return f"{value:.3f}" if abs(value) < 1000 else f"{value:.0f}"


def _aligned(header: list[str], rows: list[list[Any]]) -> Iterator[str]:
    """The lines of a table. On a terminal, the wide columns of text wrap to make it fit.

    Rich measures and wraps the cells. Its `Table` would take twenty times as long.
    """
    cells = [[_table_cell(value) for value in row] for row in [header, *rows]]
    widths = [max(map(cell_len, column)) for column in zip(*cells, strict=True)]
    textual = [any(isinstance(row[i], str | list) for row in rows) for i in range(len(header))]
    if sys.stdout.isatty():
        widths = _fitted(widths, textual, shutil.get_terminal_size().columns)
    cells.insert(1, ["-" * width for width in widths])
    for row in cells:
        for parts in zip_longest(*map(_wrapped, row, widths), fillvalue=""):
            yield _GAP.join(map(_padded, parts, widths, textual)).rstrip()


def _fitted(widths: list[int], textual: list[bool], room: int) -> list[int]:
    """The widths under the highest limit on columns of text that lets a line fit in `room`."""
    room -= len(_GAP) * (len(widths) - 1)
    for limit in range(max(room, _NARROWEST), _NARROWEST - 1, -1):
        fitted = [min(w, limit) if text else w for w, text in zip(widths, textual, strict=True)]
        if sum(fitted) <= room:
            break
    return fitted


def _wrapped(cell: str, width: int) -> list[str]:
    if cell_len(cell) <= width:
        return [cell]
    from rich import get_console
    from rich.text import Text

    return [line.plain.rstrip() for line in Text(cell).wrap(get_console(), width, overflow="fold")]


def _padded(cell: str, width: int, left: bool) -> str:
    spaces = " " * (width - cell_len(cell))
    return cell + spaces if left else spaces + cell
