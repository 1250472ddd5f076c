"""The `columns` option: which of a source's columns a corpus keeps."""

from collections.abc import Collection, Iterable
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa

from fastdbe.corpus.columns import IfPresent, ending_in, find_column, inside, matches
from fastdbe.corpus.readers import platforms
from fastdbe.support.errors import InputError


def check_columns(columns: Any) -> list[str] | None:
    """Validate the `columns` option."""
    if columns is None:
        return None
    several = isinstance(columns, Iterable) and not isinstance(columns, str)
    names = list(columns) if several else [columns]
    if not all(isinstance(name, str) and name.strip() for name in names):
        raise InputError(
            f'columns must be names in a list, like ["subreddit"]; not {repr(columns)[:60]}'
        )
    return sorted(names) if isinstance(columns, set | frozenset) else names


def named_columns(asked: list[str], columns: Collection[str]) -> list[str]:
    """The columns that some names mean. That of a nested object means all of its fields."""
    found = []
    for name in asked:
        own = matches(name, columns)
        if fields := inside(name, columns):
            found += own + fields
        elif own or ending_in(name, columns) or not isinstance(name, IfPresent):
            found.append(find_column(name, columns, "the source", "columns"))
    return list(dict.fromkeys(found))


class Keeping(NamedTuple):
    """Names that may mean a column which is kept, or which is needed until all rows are read."""

    asked: list[str]
    needed: list[str]

    def reduced(self, columns: dict[str, pa.Array]) -> dict[str, pa.Array]:
        """Of any other column, only which cells are filled: that tells posts from notices."""
        whole = {own for name in self.asked for own in inside(name, columns)}
        for name in (*self.asked, *self.needed):
            whole.update(matches(name, columns), ending_in(name, columns))
        return {
            name: cells if name in whole or platforms.is_telling(name) else _outline(cells)
            for name, cells in columns.items()
        }


def _outline(cells: pa.Array) -> pa.Array:
    return pa.array(np.zeros(len(cells), np.int8), mask=~platforms.valued(cells))
