"""What a corpus and all its parts share, and the folder that keeps it."""

import re
import uuid
from dataclasses import dataclass, field, fields, replace
from functools import cache, partial
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa

from fastdbe.corpus.blocks import Plain, damaged
from fastdbe.corpus.cells import Codes, encode, pick, string_buffers, strings_from
from fastdbe.corpus.documents import Documents
from fastdbe.corpus.metadata import join
from fastdbe.corpus.sections import Numbers, Section, write_section
from fastdbe.corpus.spool import map_file
from fastdbe.corpus.vocabulary import Coding, Tokens, chunks, is_verbatim
from fastdbe.support.errors import InputError
from fastdbe.support.storage import (
    Access,
    StrPath,
    access_of,
    atomic_write,
    load_arrays,
    save_arrays,
)

VERSION = 2
INDEX = "corpus.safetensors"
# A data file, a finished shard, or what a killed save left of one or of the index.
_OURS = re.compile(r"(corpus|shard)-[0-9a-f]{32}\.bin|\.[0-9a-f]{12}\.tmp\.(bin|safetensors)")
_IN_INDEX = ("periods", "metadata", "options", "skipped")
_PER_DOCUMENT = {
    "starts": "<i8",
    "ends": "<i8",
    "slots": "<i8",
    "rows": "<i8",
    "period_ids": "<i4",
}
_TYPES = _PER_DOCUMENT | {
    "tokens": "<i4",
    "rare": "<i4",
    "lexicon_offsets": "<i8",
    "lexicon_bytes": "u1",
}
_RISING = ("starts", "ends", "slots", "rows", "lexicon_offsets")  # as a rule


@dataclass
class Store:
    """A corpus's data. Stores that derive from one another share their large arrays.

    Document i came from source row `rows[i]`, and is row `slots[i]` of `documents`. `metadata`
    holds the author table's columns, and `swapped` those that stand in place of the source's.
    `access` says who may read the source. `file` is the data file that exactly this is mapped
    from, and `origin` the store that this derives from.
    """

    coding: Coding
    documents: Documents
    starts: np.ndarray
    ends: np.ndarray
    slots: np.ndarray
    rows: np.ndarray
    period_ids: np.ndarray
    words: list[str]
    periods: list[str]
    metadata: dict[str, list[str | None]]
    options: dict[str, Any]
    skipped: dict[str, int]
    access: Access
    swapped: dict[str, Codes] = field(default_factory=dict)
    file: Path | None = None
    origin: "Store | None" = None

    def __reduce__(self) -> tuple[Any, ...]:
        if self.file is not None and self.file.exists():
            return _reopen, (self.file,)
        own = {item.name: getattr(self, item.name) for item in fields(self)[:-2]}
        if self.origin is None:
            return Store, tuple(own.values())
        changes = {k: v for k, v in own.items() if v is not getattr(self.origin, k)}
        return partial(Store.derive, **changes), (self.origin,)

    @property
    def is_part(self) -> bool:
        """Whether this shares its arrays with documents that were left out of it."""
        slots = (self.origin or self).slots
        return slots is not self.slots and not np.isin(slots, self.slots).all()

    @property
    def is_saved(self) -> bool:
        """Whether the shared arrays are in a file, to which a pickle can refer."""
        file = (self.origin or self).file
        return file is not None and file.exists()

    def all_tokens(self, lexicon: pa.Array | None = None) -> Tokens:
        """The tokens as ids in a lexicon: by default, of all the words that the store knows."""
        lexicon = self.coding.lexicon if lexicon is None else lexicon
        ids = self.coding.recode(lexicon, not is_verbatim(self.options))
        return Tokens(lexicon, ids, self.starts, self.ends)

    def derive(self, **changes: Any) -> "Store":
        """A store with some fields changed."""
        return replace(self, file=None, origin=self.origin or self, **changes)

    def take(self, chosen: np.ndarray) -> "Store":
        """A store with the documents at these indices."""
        swapped = {name: pick(column, chosen) for name, column in self.swapped.items()}
        return self.derive(swapped=swapped, **{n: getattr(self, n)[chosen] for n in _PER_DOCUMENT})

    @property
    def columns(self) -> list[str]:
        """The names of all columns."""
        joined = list(self.metadata)[1:]
        return list(dict.fromkeys([*self.documents.columns, *joined, *self.swapped]))

    def codes(self, name: str) -> Codes:
        """A column's value for each document."""
        if name in self.swapped:
            return pick(self.swapped[name], slice(None))
        if name in self.documents.columns:
            return pick(self.documents.codes(name), self.slots)
        codes, authors = self.documents.codes(self.options["author"])
        return join(self.metadata, name, (codes[self.slots], authors))

    def cells(self, name: str) -> Codes:
        """`codes` with the values in any order. For a few documents, only their cells are read."""
        if name in self.swapped or 20 * len(self.slots) > len(self.documents):
            return self.codes(name)
        if name in self.documents.columns:
            return encode([self.documents.take(name, self.slots)])
        authors = self.documents.take(self.options["author"], self.slots)
        return join(self.metadata, name, encode([authors]))


def _reopen(file: Path) -> Store:
    store = open_store(file.parent)
    if store.file != file:
        raise InputError(f"the corpus {file.parent} was replaced after this one was pickled")
    return store


def claim_folder(path: StrPath) -> Path:
    """Resolve `path` if a corpus may be saved there: it is new, empty or an earlier corpus."""
    folder = Path(path).expanduser().resolve()
    if folder.is_dir():
        ours = [bool(_OURS.fullmatch(entry.name)) for entry in folder.iterdir()]
        if all(ours) or (any(ours) and (folder / INDEX).is_file()):
            return folder
    elif not folder.exists():
        return folder
    raise InputError(f"{path} exists and is not a corpus: choose a new or an empty folder")


def save_store(store: Store, path: StrPath, threads: int = 1) -> Store:
    """Write a new data file, switch the index to it, and only then remove the earlier one.

    Returns the store as the folder holds it.
    """
    folder = claim_folder(path)
    earlier = [entry for entry in folder.glob("*") if _OURS.fullmatch(entry.name)]
    offsets, letters = string_buffers(store.coding.lexicon)
    arrays = {name: getattr(store, name) for name in _PER_DOCUMENT} | {
        "tokens": store.coding.tokens,
        "rare": store.coding.rare,
        "lexicon_offsets": offsets,
        "lexicon_bytes": letters,
    }
    file = folder / f"corpus-{uuid.uuid4().hex}.bin"
    sections: dict[str, Section] = {}
    with atomic_write(file, store.access) as temporary, temporary.open("wb") as out:
        layout = store.documents.write(out, threads)
        for name, array in arrays.items():
            if name == "rows" and np.array_equal(array, store.slots):
                sections[name] = sections["slots"]
            else:
                sections[name] = write_section(out, array, _TYPES[name], name in _RISING)
        size = out.tell()
    meta: dict[str, Any] = {
        "file": file.name,
        "size": size,
        "sections": sections,
        "layout": layout,
        "n_words": len(store.words),
    } | {name: getattr(store, name) for name in _IN_INDEX}
    with file.open("rb") as opened:
        documents = _documents(folder, map_file(opened), VERSION, meta)
    save_arrays(folder / INDEX, "corpus", VERSION, meta, {}, store.access)
    for entry in earlier:
        entry.unlink(missing_ok=True)
    return replace(store, documents=documents, access=access_of([file]), file=file, origin=None)


def open_store(path: StrPath) -> Store:
    """Map a saved corpus, and check everything that native code will index by."""
    folder = Path(path).expanduser().resolve()
    if not (folder / INDEX).is_file():
        reason = f"it has no {INDEX}" if folder.exists() else "no such folder"
        raise InputError(f"{path} is not a saved corpus: {reason}. Corpus.build reads raw data.")
    version, meta, _ = load_arrays(folder / INDEX, "corpus", VERSION)
    try:
        return _read(folder, version, meta)
    except InputError:
        raise
    except PermissionError as error:
        raise InputError(f"cannot open the corpus {path}: {error.strerror}") from error
    except (OSError, KeyError, TypeError, ValueError, OverflowError) as error:
        raise damaged(f"the corpus {folder}", str(error)) from error


def within(array: np.ndarray, least: int, limit: int) -> bool:
    """Whether least <= value < limit for all values."""
    return all(chunk.min() >= least and chunk.max() < limit for chunk in chunks(array))


def _documents(folder: Path, data: np.ndarray, version: int, meta: dict[str, Any]) -> Documents:
    """The blocks of a data file. Version 1 has plain ones, with one checksum for them all."""
    layout, where = meta["layout"], f"the corpus {folder}"
    if version > 1:
        return Documents.packed(data, layout, where)

    @cache
    def section() -> np.ndarray:
        try:
            own = Section(*meta["sections"]["documents"], stored="u1")  # type: ignore[misc]
            return Numbers(data, own, "documents").unpacked("u1", folder)
        except ValueError as error:
            raise damaged(where, str(error)) from error

    return Documents.laid_out(Plain, section, layout, where)


def _read(folder: Path, version: int, meta: dict[str, Any]) -> Store:
    file = folder / Path(meta["file"]).name
    with file.open("rb") as opened:
        data = map_file(opened)
    if len(data) != meta["size"]:
        raise ValueError(f"{file.name} has {len(data):,} bytes in place of {meta['size']:,}")

    def numbers(name: str) -> Numbers:
        listed = meta["sections"][name] + [_TYPES[name]] * (version == 1)
        return Numbers(data, Section(*listed), name)

    def array(name: str) -> np.ndarray:
        return numbers(name).unpacked(_TYPES[name], folder)

    lexicon: pa.Array = strings_from(array("lexicon_offsets"), array("lexicon_bytes"))
    lexicon.validate(full=True)
    plain: dict[str, Any] = {name: meta[name] for name in _IN_INDEX}
    plain |= {name: array(name) for name in _PER_DOCUMENT if name != "rows"}
    alike = meta["sections"]["rows"] == meta["sections"]["slots"]
    tokens, rare = numbers("tokens"), numbers("rare")
    later = (partial(own.unpacked, "<i4", folder) for own in (tokens, rare))
    store = Store(
        coding=Coding(next(later), next(later), lexicon, meta["n_words"]),
        documents=_documents(folder, data, version, meta),
        rows=plain["slots"] if alike else array("rows"),
        words=lexicon[: meta["n_words"]].to_pylist(),
        access=access_of([file]),
        file=file,
        **plain,
    )
    if not (
        len({len(getattr(store, name)) for name in _PER_DOCUMENT}) == 1
        and tokens.within(-1, len(store.words))
        and rare.within(-1, len(lexicon))
        and within(store.starts, 0, len(tokens) + 1)
        and within(store.ends, 0, len(tokens) + 1)
        and all(map(np.all, map(np.less_equal, chunks(store.starts), chunks(store.ends))))
        and within(store.slots, 0, len(store.documents))
        and within(store.period_ids, 0, len(store.periods))
    ):
        raise ValueError("an index is out of range")
    return store
