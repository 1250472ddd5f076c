"""The author table, and its join to the documents."""

import logging
import re
from collections import Counter
from collections.abc import Iterable, Sequence
from typing import Any

from fastdbe.corpus.cells import Codes, encode, pick, text_array
from fastdbe.support.errors import InputError

logger = logging.getLogger(__name__)

# Columns of text cells. The first holds the authors.
Metadata = dict[str, list[str | None]]
_ROUNDED = re.compile(r"\d([.,]\d+)?[eE]\+(1\d|2\d)")


def rounded_id(authors: Iterable[str | None]) -> str | None:
    """A long id that has passed through a float, if there is one."""
    return next((a for a in authors if a and "+" in a and _ROUNDED.fullmatch(a)), None)


def check_ids(authors: Iterable[str | None], where: str) -> None:
    """Refuse long ids that passed through a float, which makes different authors equal."""
    if rounded := rounded_id(authors):
        raise InputError(
            f"{where} has the author id {rounded}, a float that has lost its last digits. Read the "
            "ids as text (dtype=str in pandas, a text column in a spreadsheet)."
        )


def check_unique(keys: Iterable[str | None], kind: str) -> None:
    """Refuse metadata that lists one of its authors or other keys twice."""
    if twice := [name for name, count in Counter(keys).items() if name and count > 1]:
        raise InputError(
            f"the metadata lists {len(twice):,} {kind} more than once, such as {twice[0]!r}: "
            "keep one row for each, or name another key with on="
        )


def check_coverage(metadata: Metadata, authors: list[str]) -> None:
    """Refuse metadata that lacks all the authors, and report those that it lacks."""
    listed = next(iter(metadata.values()))
    if set(listed).isdisjoint(authors):
        raise InputError(
            f"the metadata lists none of the documents' authors: they look like {authors[:3]}, "
            f"and its own like {listed[:3]}"
        )
    report_absent(metadata, authors)


def report_absent(metadata: Metadata, authors: list[str]) -> None:
    """Report the authors whom the metadata lacks."""
    known = set(next(iter(metadata.values())))
    absent = [author for author in authors if author not in known]
    if absent:
        logger.warning(
            "%d of %d authors are missing from the metadata, such as %r. Their documents are kept, "
            "with those columns missing.",
            *(len(absent), len(authors), absent[0]),
        )


def name_apart(metadata: dict[str, Any], taken: list[str]) -> dict[str, Any]:
    """Rename to metadata.NAME the columns that the documents have too."""
    return {f"metadata.{name}" if name in taken else name: c for name, c in metadata.items()}


def join(metadata: Metadata, name: str, authors: Codes) -> Codes:
    """A column of the metadata for each document."""
    by_author = dict(zip(next(iter(metadata.values())), metadata[name], strict=True))
    cells = [by_author.get(author) for author in authors[1]]
    return pick(encode([text_array([*cells, None])]), authors[0])


def merged(tables: Sequence[Metadata]) -> Metadata:
    """One author table from several. Where they differ, the later one holds."""
    rows: dict[str | None, dict[str, str | None]] = {}
    for table in filter(None, tables):
        key, *names = table
        for index, author in enumerate(table[key]):
            rows.setdefault(author, {}).update({name: table[name][index] for name in names})
    if not rows:
        return {}
    key = next(name for table in tables for name in table)
    names = list(dict.fromkeys(name for row in rows.values() for name in row))
    return {key: list(rows)} | {name: [row.get(name) for row in rows.values()] for name in names}
