"""Atomic writes, and the versioned, checksummed file that holds arrays."""

import errno
import json
import mmap
import os
import stat
import sys
import uuid
import zlib
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

import numpy as np
from safetensors import SafetensorError, safe_open
from safetensors.numpy import save_file

from fastdbe.support.errors import InputError

StrPath = str | os.PathLike[str]
_META = "__meta__"
_CHUNK = 32 << 20
_TYPES = {f"{kind}{8 * size}": f"<{kind.lower()}{size}" for kind in "FIU" for size in (1, 2, 4, 8)}
_TYPES["BOOL"] = "?"
_FULL = (errno.ENOSPC, errno.EDQUOT, errno.EFBIG)

# What keeps other users from some files. Each limit is a closed folder, or "" for the mode of a
# file itself, and the group that it still lets in, or -1.
Access = frozenset[tuple[str, int]]
PRIVATE: Access = frozenset({("", -1)})


def access_of(paths: Iterable[StrPath]) -> Access:
    """What keeps other users from reading any of these files."""
    limits, parents = set(), set()
    for path in paths:
        status = os.lstat(path)
        if stat.S_ISLNK(status.st_mode):
            status = os.stat(path := os.path.realpath(path))
        parents.add(os.path.dirname(path))
        if not status.st_mode & stat.S_IROTH:
            limits.add(("", status.st_gid if status.st_mode & stat.S_IRGRP else -1))
    for folder in {up for p in parents for up in (Path(p) / "_").resolve().parents}:
        if not (status := folder.stat()).st_mode & stat.S_IXOTH:
            limits.add((str(folder), status.st_gid if status.st_mode & stat.S_IXGRP else -1))
    return frozenset(limits)


def allowed_mode(target: Path, access: Access) -> int:
    """The permission bits that `target` may have without being more readable than `access`."""
    target = target.resolve()
    groups = {group for folder, group in access if not (folder and target.is_relative_to(folder))}
    if not groups:
        return 0o777
    parent = target.parent.stat()
    inherits = parent.st_mode & stat.S_ISGID or sys.platform == "darwin"
    return 0o770 if groups == {parent.st_gid if inherits else os.getegid()} else 0o700


def restrict(path: Path, access: Access) -> None:
    """Make a file or folder no more readable than `access`, where its file system has modes."""
    with suppress(OSError):
        path.chmod(path.stat().st_mode & (0o7000 | allowed_mode(path, access)))


@contextmanager
def naming_full_disk(place: StrPath) -> Iterator[None]:
    """Add the place that was being written to the error of a full disk."""
    try:
        yield
    except OSError as error:
        if error.errno not in _FULL:
            raise
        raise OSError(error.errno, os.strerror(error.errno), os.fspath(place)) from error


@contextmanager
def atomic_write(path: StrPath, access: Access = frozenset()) -> Iterator[Path]:
    """Yield a temporary path that replaces `path` once the block has filled it.

    An error or a kill before then leaves an earlier file at `path` whole. A file that holds
    documents passes their `access`.
    """
    target = Path(path).expanduser().resolve()
    if target.is_dir():
        raise InputError(f"cannot write {path}: it is a folder")
    temporary = target.with_name(f".{uuid.uuid4().hex[:12]}.tmp{target.suffix}")
    try:
        target.parent.mkdir(parents=True, exist_ok=True)
        earlier = target.stat().st_mode if target.exists() else None
        allowed = allowed_mode(target, access)
        temporary.touch(allowed & 0o666 & (0o666 if earlier is None else earlier | 0o600))
    except OSError as error:
        raise InputError(f"cannot write {path}: {error.strerror}") from error
    try:
        with naming_full_disk(path):
            mode = allowed & (temporary.stat().st_mode if earlier is None else earlier)
            yield temporary
            with temporary.open("rb") as file:
                os.fsync(file.fileno())
            with suppress(OSError):  # some network mounts have no modes
                temporary.chmod(mode)
            temporary.replace(target)
    finally:
        temporary.unlink(missing_ok=True)


def _checksum(version: int, arrays: Mapping[str, np.ndarray]) -> str:
    value = version
    for name, array in sorted(arrays.items()):
        value = zlib.crc32(f"{name} {array.dtype.str} {array.shape}".encode(), value)
        data = array.reshape(-1).view(np.uint8)
        for start in range(0, len(data), _CHUNK):
            value = zlib.crc32(data[start : start + _CHUNK].data, value)
            _let_go(array)
    return f"{value:08x}"


def _let_go(array: np.ndarray) -> None:
    """If an array is mapped, let what has been read of its file leave this process's memory."""
    if isinstance(array.base, mmap.mmap):
        array.base.madvise(mmap.MADV_DONTNEED)


def take_rows(table: np.ndarray, rows: np.ndarray) -> np.ndarray:
    """`table[rows]`. Rows from all over a mapped table would otherwise make all of it resident."""
    taken = np.empty((len(rows), *table.shape[1:]), table.dtype)
    step = max(len(rows) * _CHUNK // max(table.nbytes, 1), 256)
    for start in range(0, len(rows), step):
        table.take(rows[start : start + step], 0, taken[start : start + step], "clip")
        _let_go(table)
    return taken


def _map_arrays(path: Path) -> dict[str, np.ndarray]:
    """Read-only views of a safetensors file whose header has been checked."""
    with path.open("rb") as file:
        data = mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ)
    start = 8 + int.from_bytes(data[:8], "little")
    entries = json.loads(data[8:start])
    return {
        name: np.ndarray(
            entry["shape"], _TYPES[entry["dtype"]], data, start + entry["data_offsets"][0]
        )
        for name, entry in entries.items()
        if name != "__metadata__"
    }


def save_arrays(
    path: StrPath,
    kind: str,
    version: int,
    meta: Any,
    arrays: Mapping[str, np.ndarray],
    access: Access = frozenset(),
) -> None:
    """Write numeric arrays and JSON-able `meta` as one safetensors file of the given kind."""
    tensors = {name: np.ascontiguousarray(array) for name, array in arrays.items()}
    tensors[_META] = np.frombuffer(json.dumps(meta).encode(), np.uint8)
    header = {
        "format": f"fastdbe {kind}",
        "version": str(version),
        "crc32": _checksum(version, tensors),
    }
    with atomic_write(path, access) as temporary:
        try:
            save_file(tensors, temporary, metadata=header)
        except SafetensorError as error:
            raise OSError(f"cannot write {path}: {error}") from error


def load_arrays(
    path: StrPath, kind: str, newest: int, *, mapped: bool = False
) -> tuple[int, Any, dict[str, np.ndarray]]:
    """Read a file from `save_arrays`, and return its version, meta and arrays.

    `mapped` leaves the arrays on disk, which suits a file that nobody will write over.
    """
    source = Path(path).expanduser()
    if not source.is_file():
        reason = "it is a folder" if source.is_dir() else "no such file"
        raise InputError(f"cannot open the {kind} {path}: {reason}")
    try:
        source.open("rb").close()
    except OSError as error:
        raise InputError(f"cannot open the {kind} {path}: {error.strerror}") from error
    try:
        with safe_open(source, "numpy") as file:
            header = file.metadata() or {}
            if header.get("format") != f"fastdbe {kind}":
                raise InputError(f"{path} is not a fastdbe {kind} file")
            version = int(header["version"])
            if version > newest:
                raise InputError(
                    f"{path} has {kind} format {version}, from a newer fastdbe; this one reads "
                    f"up to {newest}. Upgrade fastdbe."
                )
            names = file.keys()
            arrays = _map_arrays(source) if mapped else {n: file.get_tensor(n) for n in names}
    except InputError:
        raise
    except (SafetensorError, OSError, KeyError, TypeError, ValueError) as error:
        raise InputError(f"{path} is damaged, or not a fastdbe {kind} file ({error})") from error
    if header.get("crc32") != _checksum(version, arrays):
        raise InputError(f"{path} is damaged: its checksum does not match its contents")
    return version, json.loads(arrays.pop(_META).tobytes()), arrays
