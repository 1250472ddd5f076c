"""A date that lies in several columns, whose names are joined with +."""

import re
from collections.abc import Collection

import pyarrow as pa
import pyarrow.compute as pc

from fastdbe.corpus.cells import TEXT, as_text, name_key
from fastdbe.corpus.columns import find_column, matches

_PARTS = (
    ("year", "année", "jahr", "año"),
    ("month", "mois", "monat", "mes"),
    ("day", "jour", "tag", "día"),
)
_SPANS = (("datefrom", "dateto"), ("notBefore", "notAfter"), ("yearfrom", "yearto"))
_END = re.compile("(to|end|after|max|latest|until)$|^(end|max|latest)")
# What a month and a day may be. Anything else, such as NA or 0, is unknown.
_VALID = (r"^(0?[1-9]|1[0-2]|\pL{3,}\.?)$", r"^(0?[1-9]|[12]\d|3[01])$")


def composite_names(columns: Collection[str]) -> list[str]:
    """The obvious sets among some columns, such as year+month+day."""
    found = []
    for names in (*zip(*_PARTS, strict=True), *_SPANS):
        own = [next(iter(matches(name, columns)), None) for name in names]
        found += ["+".join(filter(None, own))] if own[0] and own[1] else []
    return found


def is_composite(name: str, columns: Collection[str]) -> bool:
    """Whether a name is of several columns."""
    return "+" in name and name not in columns


def _rank(name: str) -> int:
    key = name_key(name)
    return next((i for i, names in enumerate(_PARTS) if key.endswith(names)), 0)


def composed(batch: pa.RecordBatch, name: str, where: str) -> pa.Array:
    """A year, month and day as one date, or a first and a last date as a span."""
    names = sorted(name.split("+"), key=_rank)
    cells = (batch[find_column(own.strip(), batch.schema.names, where, "time")] for own in names)
    first, *rest = (pc.replace_substring_regex(as_text(c), r"^\s+|(\.0)?\s*$", "") for c in cells)
    missing = pa.scalar(None, TEXT)
    if _END.search(name_key(names[-1])):
        last = pc.if_else(
            pc.or_(pc.equal(rest[-1], first), pc.equal(rest[-1], "")), missing, rest[-1]
        )
        return pc.coalesce(pc.binary_join_element_wise(first, last, pa.scalar("/", TEXT)), first)
    date = longer = first
    for part, valid in zip(rest, _VALID, strict=False):
        known = pc.if_else(pc.match_substring_regex(part, valid), part, missing)
        longer = pc.binary_join_element_wise(longer, known, pa.scalar("-", TEXT))
        date = pc.coalesce(longer, date)
    return date
