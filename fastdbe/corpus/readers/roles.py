"""Which columns hold the text, the time and the author."""

import logging
from collections.abc import Collection, Mapping, Sequence
from functools import cache
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from fastdbe.corpus.cells import TEXT, as_text, is_text, name_key, used_values, value_counts
from fastdbe.corpus.columns import ending_in, find_column, matches
from fastdbe.corpus.dates import LAST_YEAR, numbers_in, read_dates
from fastdbe.corpus.datetext import UNREADABLE, day_number
from fastdbe.corpus.documents import Documents
from fastdbe.corpus.metadata import rounded_id
from fastdbe.corpus.readers import platforms
from fastdbe.corpus.readers.datecolumns import composed, composite_names, is_composite
from fastdbe.corpus.readers.filenames import NAME_DATE
from fastdbe.corpus.readers.header import AUTHORS, OBVIOUS
from fastdbe.corpus.readers.request import Request
from fastdbe.support.errors import InputError

logger = logging.getLogger(__name__)

MIN_AUTHORS = 6  # with fewer, no word can be tested
ROLES = ("text", "time", "author")
_SAMPLE = 200


def _why_not_text(cells: pa.Array) -> str | None:
    """What a column holds in place of documents, if it plainly does."""
    if not (
        is_text(cells.type) or pa.types.is_dictionary(cells.type) or pa.types.is_integer(cells.type)
    ):
        return None
    texts = as_text(platforms.without_deleted(cells[:: len(cells) // 1000 + 1])).drop_null()
    texts = texts.filter(pc.not_equal(texts, ""))
    if len(texts) < 100:
        return None
    values = texts.unique()
    if len(values) <= len(texts) / 10 and pc.max(pc.count_substring(values, " ")).as_py() < 6:
        return f"{len(values)} labels, such as {values[0].as_py()[:40]!r}"
    if pc.all(pc.match_substring_regex(values, r"^(https?://\S+|[\d\s.,-]+)$")).as_py():
        return f"numbers or links, such as {values[0].as_py()[:40]!r}"
    return None


def _dated_share(cells: pa.Array, name: str, request: Request) -> float:
    """The share of cells that are dates. A bare number must be no day, nor a time such as 1415."""
    read = read_dates([cells], request.date_format)
    clock = name_key(name).endswith("time") and not request.of_works
    years = [day_number(year, 1, 1) for year in (1800 if clock else 1000, LAST_YEAR)]
    dated = read.precision != UNREADABLE
    if (numbers := numbers_in(cells)) is not None:
        dated &= ~(np.abs(numbers) < 1e6) | (np.digitize(read.day_first, years) == 1)
    return float(dated.mean()) if len(cells) else 0.0


def _obvious(aliases: Sequence[str], columns: Collection[str], request: Request) -> list[str]:
    """The columns with one of these names. In XML, that may be the last part of their path."""
    finders = (matches, ending_in) if request.by_file else (matches,)
    return list(dict.fromkeys(c for find in finders for a in aliases for c in find(a, columns)))


def role_cells(batch: pa.RecordBatch, name: str, where: str) -> pa.Array:
    """The column with this name, which may be made of several, or be missing."""
    if is_composite(name, batch.schema.names):
        return composed(batch, name, where)
    return batch[name] if name in batch.schema.names else pa.nulls(len(batch), TEXT)


def _obvious_times(batch: pa.RecordBatch, where: str, request: Request) -> list[str]:
    """Those that hold dates, best first. A sheet outranks what a file says, but not a table."""
    columns = batch.schema.names
    found = _obvious(OBVIOUS["time"], columns, request)
    for name in composite_names(columns) if request.dated and not request.date_format else ():
        year = name.partition("+")[0]
        found.insert(found.index(year) if year in found else len(found), name)
    found.sort(key=lambda name: (name.partition("+")[0] in request.joined) != request.by_file)
    named = [NAME_DATE] * (NAME_DATE in columns and batch[NAME_DATE].null_count < len(batch))
    if len(found + named) < 2:
        return found + named
    cells = {name: role_cells(batch, name, where)[:: len(batch) // _SAMPLE + 1] for name in found}
    if request.dated:
        shares = [_dated_share(cells[name], name, request) for name in found]
    else:
        shares = [platforms.filled(own).null_count < len(own) for own in cells.values()]
    return named if named and not any(shares) else _fullest(found, shares, 0.8)


def _obvious_texts(batch: pa.RecordBatch, where: str, request: Request) -> list[str]:
    """Those that hold text in many rows, best first."""
    columns = batch.schema.names
    found = [n for n in _obvious(OBVIOUS["text"], columns, request) if n not in request.joined]
    if len(found) == 1 and name_key(found[0]) == "text":
        return found
    reasons = {name: name_key(name) != "text" and _why_not_text(batch[name]) for name in found}
    if found and all(reasons.values()):
        raise InputError(
            f"the column {found[0]!r} of {where} holds {reasons[found[0]]}, and no text. The "
            f"columns are: {', '.join(map(repr, columns[:60]))}. Choose one with text=."
        )
    found = [name for name in found if not reasons[name]]
    return _fullest(
        found, [platforms.filled(batch[name]).is_valid().true_count for name in found], 0.5
    )


def _fullest(names: list[str], sizes: Sequence[float], share: float) -> list[str]:
    """The names whose size is at least this share of the largest."""
    return [name for name, size in zip(names, sizes, strict=True) if size >= share * max(sizes)]


def _find_role(role: str, name: str, batch: pa.RecordBatch, where: str, request: Request) -> str:
    """The column for `role`, which is "text", "time" or "author"."""
    obvious = {"text": _obvious_texts, "time": _obvious_times}.get(role)
    found = obvious(batch, where, request) if obvious and name == role else []
    if request.bad_names and NAME_DATE in (name, *found[:1]):
        raise request.bad_names
    if found:
        return found[0]
    if role == "time" and is_composite(name, batch.schema.names):
        composed(batch[:0], name, where)  # which fails now, if at all
        return name
    try:
        return find_column(name, batch.schema.names, where, role)
    except InputError as error:
        if name != role or role == "author":
            raise
        advice = "If it has no header, name its columns with names=."
        if role == "time":
            advice = f"Dates may also come from metadata= or filename=. {advice}"
        advice = f"Also, {request.bad_names}" if request.bad_names else advice
        raise InputError(f"{error} {advice}") from None


def find_roles(
    asked: Mapping[str, str], batch: pa.RecordBatch, where: str, request: Request
) -> dict[str, str]:
    """The column for each role that is asked for."""
    found = {role: _find_role(role, name, batch, where, request) for role, name in asked.items()}
    if found["text"] == found.get("time"):
        raise InputError("text= and time= must name different columns")
    return found


def author_columns(columns: Collection[str], taken: Collection[str], request: Request) -> list[str]:
    """The obvious columns of authors, best first."""
    columns = [name for name in columns if name not in taken]
    if request.of_works:  # a play's speakers are no authors
        columns = [name for name in columns if name == "author" or name in request.joined]
    return _obvious(AUTHORS, columns, request)


def find_author(
    documents: Documents, kept: np.ndarray, found: list[str], request: Request
) -> str | None:
    """The first of the obvious columns that most `kept` rows fill with enough values."""

    @cache
    def size(name: str) -> int:
        return int(value_counts(documents.codes(name), kept).sum())

    least, notes = 1 if request.of_works else MIN_AUTHORS, []
    for name in found:
        if size(name) < 0.9 * kept.sum() and size(name) < 0.9 * max(map(size, found)):
            continue
        authors = used_values(documents.codes(name), kept)
        if rounded := rounded_id(authors):
            notes.append((name, f"ids such as {rounded} have lost their last digits"))
        elif len(authors) >= least:
            return name
        elif authors:
            notes.append((name, f"it has {len(authors)} values, and a test needs {MIN_AUTHORS}"))
    for note in notes[:1]:
        logger.warning("The column %r is not taken as the author: %s.", *note)
    return None


def name_roles(options: Mapping[str, Any]) -> str:
    """Say which columns a corpus was read from."""
    named = [f"{role}={options[role]!r}" for role in ROLES if options[role]]
    return ", ".join(named) + ("" if options["author"] else ", no author")
