"""What a corpus and all its parts share, and the folder that keeps it."""

import re
import uuid
import zlib
from dataclasses import dataclass, field, fields, replace
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa

from fastdbe.corpus.cells import Codes, pick, string_buffers, strings_from
from fastdbe.corpus.documents import Documents
from fastdbe.corpus.metadata import join
from fastdbe.corpus.spool import map_file
from fastdbe.corpus.vocabulary import Coding, Tokens
from fastdbe.support.errors import InputError
from fastdbe.support.storage import (
    Access,
    StrPath,
    access_of,
    atomic_write,
    load_arrays,
    save_arrays,
)

VERSION = 1
INDEX = "corpus.safetensors"
# A data file, or what a killed save left of one or of the index.
_OURS = re.compile(r"corpus-[0-9a-f]{32}\.bin|\.[0-9a-f]{12}\.tmp\.(bin|safetensors)")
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
    "documents": "u1",
}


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
        ids = self.coding.recode(lexicon, self.options["tokenizer"] == "default")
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


def save_store(store: Store, path: StrPath) -> Path:
    """Write a new data file, switch the index to it, and only then remove the earlier one."""
    folder = claim_folder(path)
    earlier = [entry for entry in folder.glob("*") if _OURS.fullmatch(entry.name)]
    offsets, letters = string_buffers(store.coding.lexicon)
    arrays = {name: getattr(store, name) for name in _PER_DOCUMENT} | {
        "tokens": store.coding.tokens,
        "rare": store.coding.rare,
        "lexicon_offsets": offsets,
        "lexicon_bytes": letters,
        "documents": store.documents.data,
    }
    file = folder / f"corpus-{uuid.uuid4().hex}.bin"
    sections = {}
    with atomic_write(file, store.access) as temporary, temporary.open("wb") as out:
        for name, array in arrays.items():
            data = np.ascontiguousarray(array, _TYPES[name]).data
            sections[name] = [out.tell(), data.nbytes, zlib.crc32(data)]
            out.write(data)
            out.write(bytes(-out.tell() % 64))
        size = out.tell()
    meta = {
        "file": file.name,
        "size": size,
        "sections": sections,
        "layout": store.documents.layout,
        "n_words": len(store.words),
    } | {name: getattr(store, name) for name in _IN_INDEX}
    save_arrays(folder / INDEX, "corpus", VERSION, meta, {}, store.access)
    for entry in earlier:
        entry.unlink(missing_ok=True)
    return folder


def open_store(path: StrPath) -> Store:
    """Map a saved corpus, and check everything that native code will index by."""
    folder = Path(path).expanduser().resolve()
    if not (folder / INDEX).is_file():
        reason = f"it has no {INDEX}" if folder.exists() else "no such folder"
        raise InputError(f"{path} is not a saved corpus: {reason}. Corpus.build reads raw data.")
    _, meta, _ = load_arrays(folder / INDEX, "corpus", VERSION)
    try:
        return _read(folder, meta)
    except InputError:
        raise
    except PermissionError as error:
        raise InputError(f"cannot open the corpus {path}: {error.strerror}") from error
    except (OSError, KeyError, TypeError, ValueError) as error:
        raise _damaged(folder, str(error)) from error


def _damaged(folder: Path, reason: str) -> InputError:
    return InputError(f"the corpus {folder} is damaged ({reason}). Build it again.")


def _section(folder: Path, data: np.ndarray, sections: dict[str, Any], name: str) -> np.ndarray:
    start, size, checksum = sections[name]
    section = data[start : start + size]
    if zlib.crc32(section.data) != checksum:
        raise _damaged(folder, f"the checksum of its {name} does not match")
    return section.view(_TYPES[name])


def within(array: np.ndarray, least: int, limit: int) -> bool:
    """Whether least <= value < limit for all values."""
    return not array.size or bool(array.min() >= least and array.max() < limit)


def _read(folder: Path, meta: dict[str, Any]) -> Store:
    file = folder / Path(meta["file"]).name
    with file.open("rb") as opened:
        data = map_file(opened)
    if len(data) != meta["size"]:
        raise ValueError(f"{file.name} has {len(data):,} bytes in place of {meta['size']:,}")
    section = partial(_section, folder, data, meta["sections"])
    lexicon: pa.Array = strings_from(section("lexicon_offsets"), section("lexicon_bytes"))
    lexicon.validate(full=True)
    plain: dict[str, Any] = {name: meta[name] for name in _IN_INDEX}
    plain |= {name: section(name) for name in _PER_DOCUMENT}
    store = Store(
        coding=Coding(section("tokens"), section("rare"), lexicon, meta["n_words"]),
        documents=Documents(partial(section, "documents"), meta["layout"]),
        words=lexicon[: meta["n_words"]].to_pylist(),
        access=access_of([file]),
        file=file,
        **plain,
    )
    tokens = store.coding.tokens
    if not (
        len({len(getattr(store, name)) for name in _PER_DOCUMENT}) == 1
        and within(tokens, -1, len(store.words))
        and within(store.coding.rare, -1, len(lexicon))
        and within(store.starts, 0, len(tokens) + 1)
        and within(store.ends, 0, len(tokens) + 1)
        and (store.starts <= store.ends).all()
        and within(store.slots, 0, len(store.documents))
        and within(store.period_ids, 0, len(store.periods))
    ):
        raise ValueError("an index is out of range")
    return store
