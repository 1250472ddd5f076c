"""Finding columns by name."""

from collections.abc import Collection

from fastdbe.corpus.cells import name_key
from fastdbe.support.errors import InputError

# Platforms wrap each post in one of these fields.
WRAPPERS = ("", "tweet.", "data.", "object.", "record.", "post.", "post.record.", "commit.record.")


class IfPresent(str):
    """The name of a column to keep, which the source need not have."""


def matches(name: str, columns: Collection[str]) -> list[str]:
    """The columns that `name` may mean: itself, or else those that differ in case or spacing."""
    if name in columns:
        return [name]
    keys = [name_key(column) for column in columns]
    for wrapper in WRAPPERS if name_key(name) else ():
        if (key := wrapper + name_key(name)) in keys:
            return [column for column, own in zip(columns, keys, strict=True) if own == key]
    return []


def ending_in(name: str, columns: Collection[str]) -> list[str]:
    """The columns whose path ends with `name`, as meta.date does with date."""
    return [column for column in columns if name_key(column).endswith(f".{name_key(name)}")]


def inside(name: str, columns: Collection[str]) -> list[str]:
    """The columns that are fields of the nested object `name`, as user.id is of user."""
    starts = tuple(f"{wrapper}{name_key(name)}." for wrapper in WRAPPERS)
    return [column for column in columns if name_key(column).startswith(starts)]


def find_column(name: str, columns: Collection[str], where: str, option: str = "") -> str:
    """The one column that `name` means, or an error that lists the columns."""
    found = (matches(name, columns) or ending_in(name, columns)) if isinstance(name, str) else []
    if len(found) == 1:
        return found[0]
    shown = ", ".join(repr(column[:40]) for column in list(found or columns)[:60])
    problem = "several columns like" if found else "no column"
    advice = f" Choose one with {option}=." if option else ""
    raise InputError(f"{where} has {problem} {name!r}. Its columns are: {shown}.{advice}")
