"""The columns that are looked for, and the header among a table's first rows."""

from collections import Counter
from collections.abc import Collection, Sequence

from fastdbe.corpus.cells import MAX_COLUMNS, name_key
from fastdbe.corpus.columns import WRAPPERS
from fastdbe.support.errors import InputError

# What the default names also find, best first.
OBVIOUS = {
    "text": ["text", "full_text", "body", "selftext", "raw_content", "tweet_text", "tweet"],
    "time": ["time", "created_at", "created_utc", "timestamp", "datetime", "date", "published_at"],
}
OBVIOUS["text"] += ["content", "texte"]
OBVIOUS["time"] += ["published", "created", "timestamp_ms", "ts", "year", "année"]
OBVIOUS["time"] += ["date_created", "creation_date", "publication_date", "pub_date", "datum"]
OBVIOUS["time"] += ["datefrom"]
AUTHORS = [
    *("author", "author_id", "user_id", "user.id_str", "user.id", "author.id", "author.did"),
    *("account.id", "from_id", "speaker_id", "speaker", "screen_name", "user.screen_name"),
    *("username", "user_screen_name", "handle", "user", "author_name", "author.name"),
    *("speaker_name", "sender", "sender_name", "attributed_to", "auteur", "autor"),
    *("did", "person_id", "who"),
]

# For each column that is looked for, the keys of the names that it may have.
Wanted = Sequence[Collection[str]]


def wanted_keys(*names: str | None) -> Wanted:
    """The keys by which a header with these columns is recognised."""
    return [
        {wrapper + name_key(alias) for alias in OBVIOUS.get(name, [name]) for wrapper in WRAPPERS}
        for name in names
        if name
    ]


def header_hits(row: Sequence[str], wanted: Wanted) -> int:
    """How many of the wanted columns a row names."""
    keys = {name_key(cell) for cell in row if len(cell) < 200}
    return sum(not keys.isdisjoint(names) for names in wanted)


def find_header(rows: Sequence[Sequence[str]], wanted: Wanted) -> int:
    """The index of the header, below any titles and notes."""
    filled = [sum(bool(cell.strip()) for cell in row) for row in rows]
    widths = Counter(count for count in filled if count > 1) or Counter([1])
    usual = max(widths, key=lambda count: (widths[count], count))
    # A note such as "Date:,2020-01-31" may name a column, but it is narrower than the table.
    return max(
        range(len(rows)),
        key=lambda i: (
            header_hits(rows[i], wanted) if filled[i] > 1 or usual == 1 else 0,
            filled[i] >= min(usual, max(usual - 1, 2)),
            -i,
        ),
    )


def header_names(row: Sequence[str], wanted: Wanted, where: str) -> list[str]:
    """Distinct column names for a header."""
    if len(row) > MAX_COLUMNS:
        raise InputError(f"{where} has {len(row):,} columns, and the limit is {MAX_COLUMNS:,}")
    names: dict[str, None] = {}
    for number, cell in enumerate(row, 1):
        name = cell.strip().lstrip("\ufeff") or f"column {number}"
        if name in names and header_hits([name], wanted):
            raise InputError(f"{where} has two columns named {name!r}: rename one")
        while name in names:
            name = f"{name} {number}"
        names[name] = None
    return list(names)
