"""Reading files on the workers of a joblib backend, and the files that keep what they finish."""

import inspect
import io
import json
import logging
import os
import pickle
import struct
import threading
import zlib
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, suppress
from functools import partial
from pathlib import Path
from typing import IO, Any

import numpy as np

from fastdbe import __version__
from fastdbe.corpus.cells import string_buffers, strings_from
from fastdbe.corpus.joining import Absent
from fastdbe.corpus.readers.naming import Naming
from fastdbe.corpus.readers.sources import Part
from fastdbe.corpus.shards import SHARD, Piece, Rules, Shard, read_shard
from fastdbe.corpus.spool import Shelf, let_go
from fastdbe.corpus.tokenizer import Tokenizer
from fastdbe.corpus.workers import Workers, has_backend
from fastdbe.support.errors import InputError
from fastdbe.support.storage import Access, atomic_write

VERSION = 1  # a part of every shard's name, so that a shard of another version is not found
_FRAME = struct.Struct("<QI4s")  # the size, the checksum and the type of the array that follows
# A logger's name, a level and a message.
Logged = list[tuple[str, int, str]]


def _write(file: IO[bytes], shard: Shard, logged: Logged) -> None:
    meta = [[piece[:2] for piece in shard.pieces], shard.tokens, vars(shard.absent), logged]
    arrays = [np.frombuffer(json.dumps(meta).encode(), np.uint8), *string_buffers(shard.words)]
    arrays += [shard.counts, *(shelved() for piece in shard.pieces for shelved in piece[2:])]
    for array in arrays:
        file.write(_FRAME.pack(array.nbytes, zlib.crc32(array.data), array.dtype.str.encode()))
        file.write(array.data)
        let_go(array)


def _read(file: IO[bytes], shelf: Shelf) -> Shard:
    """Put a shard on the shelf, and log what reading it did. Damage is a ValueError."""
    end = file.seek(0, os.SEEK_END)
    file.seek(0)

    def array() -> np.ndarray:
        size, checksum, dtype = _FRAME.unpack(file.read(_FRAME.size).ljust(_FRAME.size, b"\xff"))
        if size > end or zlib.crc32(data := file.read(size)) != checksum:
            raise ValueError("a shard is damaged")
        if dtype not in (b"|u1\0", b"|i1\0", b"<u2\0", b"<i4\0", b"<i8\0"):
            raise ValueError("a shard is damaged")
        return np.frombuffer(data, dtype[:3].decode())

    listed, tokens, absent, logged = json.loads(array().tobytes())
    words, counts = strings_from(array(), array()), array()
    pieces = [
        Piece(rows, tuple(names), *(shelf.keep(array()) for _ in Piece._fields[2:]))
        for rows, names in listed
    ]
    for name, level, message in logged:
        logging.getLogger(name).log(level, "%s", message)
    return Shard(pieces, words, counts, True, tokens, Absent(**absent))


@contextmanager
def _logging() -> Iterator[Logged]:
    """Gather this thread's warnings, which nobody would see on a worker."""
    logged, thread = Logged(), threading.get_ident()

    class Gathering(logging.Handler):
        def emit(self, record: logging.LogRecord) -> None:
            if record.thread == thread:
                logged.append((record.name, record.levelno, record.getMessage()))

    logging.getLogger("fastdbe").addHandler(handler := Gathering(logging.WARNING))
    try:
        yield logged
    finally:
        logging.getLogger("fastdbe").removeHandler(handler)


def _work(
    part: Part, naming: Naming, rules: Rules, first: bool, path: Path | None, access: Access
) -> bytes | None:
    """A worker's job. The shard goes to `path` or, if its folder is out of reach, to the caller."""
    if path and path.exists():  # dask repeats the jobs of a worker that died, finished or not
        return None
    folder = path.parent if path and os.access(path.parent, os.W_OK) else None
    naming, shelf, alone = naming.copy(), Shelf(folder), Workers()
    with _logging() as logged:
        batches = [naming.batches(part, alone)]
        shard = read_shard(batches, naming, rules, shelf, alone, lambda _: None, first)
    shelf.finish()
    if path is None or folder is None:
        _write(data := io.BytesIO(), shard, logged)
        return data.getvalue()
    with atomic_write(path, access) as temporary, temporary.open("wb") as file:
        _write(file, shard, logged)
    return None


def _identity(tokenizer: Tokenizer | None) -> Any:
    """A tokeniser as a worker gets it and, if that is by its name, the code of its module."""
    import joblib

    try:
        sent = pickle.dumps(joblib.wrap_non_picklable_objects(tokenizer))
    except (pickle.PicklingError, TypeError, AttributeError) as error:
        raise InputError(
            f"the tokenizer cannot be sent to other processes ({error}). Wrap it in a function at "
            "the top of a module, which the workers can import."
        ) from error
    module = inspect.getmodule(getattr(tokenizer, "func", tokenizer))
    with suppress(OSError, TypeError):
        if module and module.__name__ != "__main__":
            return sent, Path(inspect.getfile(module)).read_bytes()
    return sent


def _stamp(path: str) -> tuple[int, ...] | None:
    """What changes with a file. Programs can set its time of writing back, but not its ctime."""
    with suppress(OSError):
        status = os.stat(path)
        return status.st_size, status.st_mtime_ns, status.st_ctime_ns
    return None


def shared_shards(
    parts: Sequence[Part],
    naming: Naming,
    rules: Rules,
    options: dict[str, Any],
    folder: Path | None,
    shelf: Shelf,
    here: Callable[[list[int]], Iterator[Shard]],
    advance: Callable[[int], object],
) -> Iterator[Shard]:
    """A shard for each part: from `folder`, or else from a worker. Without a backend, and for
    those that are damaged, `here` reads the parts with some numbers."""
    import joblib

    access, naming, rules = naming.request.access, naming.copy(), rules._replace(packed=True)
    shared = [__version__, VERSION, options, naming, rules._replace(tokenizer=None)]
    common = joblib.hash([*shared, _identity(rules.tokenizer)])
    parts, paths = [part.absolute() for part in parts], list[Path | None]()
    for part in parts:
        key = joblib.hash([common, part, [_stamp(path) for path in part.paths]])
        paths.append(folder and folder / SHARD.format(key))
    missing = {at: path for at, path in enumerate(paths) if not (path and path.exists())}
    results: Iterator[Any]
    if has_backend():
        if folder:
            try:
                folder.mkdir(parents=True, exist_ok=True)
            except OSError as error:
                raise InputError(f"cannot write {folder}: {error.strerror}") from error
        # As arguments, dask would put large ones on a worker, and lose them with it.
        calls = (
            joblib.delayed(partial(_work, parts[at], naming, rules, at == 0, path, access))()
            for at, path in missing.items()
        )
        streams = joblib.parallel.get_active_backend()[0].supports_return_generator
        results = iter(
            joblib.Parallel(batch_size=1, return_as="generator" if streams else "list")(calls)
        )
    else:
        results = here(list(missing))
    for at, path in enumerate(paths):
        result = next(results) if at in missing else None
        if isinstance(result, Shard):
            yield result
            continue
        if path and result:
            with atomic_write(path, access) as temporary:
                temporary.write_bytes(result)
        try:
            with path.open("rb") if path and not result else io.BytesIO(result or b"") as file:
                shard = _read(file, shelf)
            advance(int(shard.counts.sum()))
        except (ValueError, FileNotFoundError, PermissionError):
            (shard,) = here([at])
        yield shard
    next(results, None)  # which lets joblib finish
