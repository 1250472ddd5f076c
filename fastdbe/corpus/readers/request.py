"""What is asked of the readers, and what they note on the way."""

import codecs
from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass, field, replace
from typing import Any

from fastdbe.corpus.readers.header import Wanted
from fastdbe.support.errors import InputError, check_choice
from fastdbe.support.storage import Access

# Each format, and the suffixes that name it.
SUFFIXES = {
    "csv": (".csv", ".tsv", ".tab", ".psv"),
    "json": (".json", ".jsonl", ".ndjson", ".js"),
    "parquet": (".parquet", ".pq"),
    "arrow": (".arrow", ".feather"),
    "excel": (".xlsx", ".xlsm", ".xls", ".ods"),
    "xml": (".xml", ".tei"),
    "conllu": (".conllu", ".conllup", ".conll"),
    "vertical": (".vrt", ".vert", ".wlp"),
    "text": (".txt", ".md", ".text", ".rst", ".html", ".htm"),
}
FORMAT_OF = {suffix: name for name, suffixes in SUFFIXES.items() for suffix in suffixes}
LAYOUTS = ("lines", "documents")  # plain text, with a document on each line or in each file
ANNOTATED = ("xml", "conllu", "vertical")  # a corpus that comes as several is read as the first
FILE_OPTIONS = ("format", "filename", "record", "names")
# Formats that are not read: each one's name, and the function of pandas that loads it, if any.
_UNREAD = {
    ".dta": ("Stata", "read_stata"),
    ".sav .zsav .por": ("SPSS", "read_spss"),
    ".sas7bdat .xpt": ("SAS", "read_sas"),
    ".pkl .pickle": ("pickle", "read_pickle"),
    ".h5 .hdf5 .hdf": ("HDF5", "read_hdf"),
    ".orc": ("ORC", "read_orc"),
    ".xlsb": ("binary Excel", "read_excel"),
    ".rds .rda .rdata": ("R", None),
    ".sqlite .sqlite3 .db .duckdb .accdb .mdb": ("database", None),
    ".docx .doc": ("Word", None),
    ".odt .pages": ("word processor", None),
    ".rtf": ("RTF", None),
    ".pdf": ("PDF", None),
    ".epub": ("EPUB", None),
    ".pptx": ("PowerPoint", None),
    ".numbers": ("Numbers", None),
    ".avro": ("Avro", None),
    ".mbox .eml .pst": ("mail", None),
    ".ris .bib": ("bibliography", None),
    ".warc": ("WARC", None),
    ".tar .tgz .7z .rar": ("packed", None),
}
UNREAD = {suffix: about for suffixes, about in _UNREAD.items() for suffix in suffixes.split()}


def refuse_unread(path: str, suffix: str) -> None:
    """Refuse a file of a format that is not read, and say how to get at its text."""
    if suffix in UNREAD:
        name, function = UNREAD[suffix]
        advice = "Unpack it." if name == "packed" else "Save its text as CSV or as plain text."
        if function:
            advice = f"Load it with pandas.{function}({path!r}), and pass the DataFrame."
        raise InputError(f"{path} is a {name} file ({suffix}), a format that is not read. {advice}")


def check_names(names: Any) -> list[str] | None:
    """Validate the `names` option."""
    if names is None:
        return None
    own = list(names) if isinstance(names, Iterable) and not isinstance(names, str | set) else []
    if not own or not all(isinstance(n, str) and n.strip() for n in own) or len({*own}) < len(own):
        raise InputError(
            f'names must be distinct names in a list, like ["time", "text"]; not {repr(names)[:60]}'
        )
    return own


def check_format(name: Any) -> str | None:
    """Validate the `format` option. A suffix stands for its format."""
    if isinstance(name, str):
        name = FORMAT_OF.get(f".{name.lower().lstrip('.')}", name.lower())
    if name is not None:
        check_choice("format", name, (*SUFFIXES, *LAYOUTS))
    return name


@dataclass
class Request:
    """How to read a source. `wanted` begins with the text and the time, if those are sought."""

    wanted: Wanted
    encoding: str | None = None
    format: str | None = None
    filename: str | None = None
    date_format: str | None = None
    record: str | None = None
    names: list[str] | None = None
    lemmas: bool = False  # whether to mark the files' own lemmas in the text
    dated: bool = False  # whether the times must be dates
    dated_elsewhere: bool = False  # whether the metadata has dates
    leave_out: Any = None  # a file that a folder or pattern must not yield
    # The notes: files left out by reason, the suffixes read, and who may read it all.
    skipped: Counter[str] = field(default_factory=Counter)
    suffixes: set[str] = field(default_factory=set)
    access: Access = frozenset()
    by_file: bool = False  # the rows were made from files, and have `file` and `folder`
    bad_names: InputError | None = None  # why those files' names cannot date them all
    of_works: bool = False  # they are TEI, whose `author` is settled
    joined: set[str] = field(default_factory=set)  # the columns that came from the metadata

    def copy(self) -> "Request":
        """What is asked and what is settled, without the notes on the whole source."""
        return replace(self, leave_out=None, skipped=Counter(), suffixes=set(), access=frozenset())

    def __post_init__(self) -> None:
        try:
            b"a".decode(codecs.lookup(self.encoding or "utf-8").name, "ignore")
        except (LookupError, TypeError, UnicodeError):
            raise InputError(f"encoding={self.encoding!r} is not a known encoding") from None
