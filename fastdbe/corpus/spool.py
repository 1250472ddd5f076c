"""Growing buffers that move from memory to disk."""

import io
import mmap
import os
import tempfile
from collections.abc import Callable, Iterable
from contextlib import AbstractContextManager
from pathlib import Path
from queue import LifoQueue
from typing import IO, Any

import numpy as np

from fastdbe.support.storage import naming_full_disk

IN_MEMORY = 16 << 20
_LANES = 4  # a file takes one writer at a time, and this many keep up with any disk
_NEIGHBORS = 2 << 20
Shelved = Callable[[], np.ndarray]


class Spool:
    """Collects bytes in memory and, once they are many, in a temporary file in `folder`.

    The file has no name, so the system frees it when its last user ends, even after a kill, and a
    forked child can neither lose it nor remove it.
    """

    closed = False  # Arrow asks this of a file that it writes to

    def __init__(self, folder: Path | None = None) -> None:
        self.size = 0
        self._folder = folder
        self._file: IO[bytes] = io.BytesIO()

    def write(self, data: Any) -> None:
        """Append a contiguous buffer."""
        with self._naming_folder():
            self.size += self._file.write(data)
            if self.size > IN_MEMORY and isinstance(self._file, io.BytesIO):
                held = self._file.getbuffer()
                self._file = tempfile.TemporaryFile(dir=self._folder)  # noqa: SIM115
                self._file.write(held)

    def flush(self) -> None:
        """Arrow calls this too."""

    close = flush

    def _naming_folder(self) -> AbstractContextManager[None]:
        return naming_full_disk(self._folder or tempfile.gettempdir())

    def finish(self, dtype: Any = np.uint8) -> np.ndarray:
        """Close the spool, and return what it holds as a read-only array."""
        with self._naming_folder(), self._file as file:
            if isinstance(file, io.BytesIO):
                return np.frombuffer(file.getvalue(), dtype)
            file.flush()
            return map_file(file).view(dtype)


class Shelf:
    """Spools that several threads fill at once. What they put there can be read after `finish`."""

    def __init__(self, folder: Path | None = None) -> None:
        self._spools = [Spool(folder) for _ in range(_LANES)]
        self._data: list[np.ndarray] = []
        self._free = LifoQueue[int]()
        for lane in range(_LANES):
            self._free.put(lane)

    def put(self, write: Callable[[Spool], object], dtype: Any = np.uint8) -> Shelved:
        """Keep what a function writes."""
        spool = self._spools[lane := self._free.get()]
        try:
            spool.write(bytes(-spool.size % 64))
            start = spool.size
            write(spool)
            span, data = slice(start, spool.size), self._data
        finally:
            self._free.put(lane)
        return lambda: data[lane][span].view(dtype)

    def keep(self, array: np.ndarray) -> Shelved:
        """Keep a contiguous array."""
        return self.put(lambda spool: spool.write(array), array.dtype)

    def finish(self) -> None:
        """End the writing."""
        self._data += [spool.finish() for spool in self._spools]


def spooled(
    chunks: Iterable[np.ndarray], folder: Path | None = None, dtype: Any = np.int32
) -> np.ndarray:
    """Chunks of one type end to end, on disk if they are many."""
    spool = Spool(folder)
    for chunk in chunks:
        spool.write(chunk)
    return spool.finish(dtype)


def spill_folder(target: Path | None) -> Path | None:
    """A folder on the disk where `target` will lie, or None for the system's temporary folder."""
    nearest = next((f for f in (target, *target.parents) if f.is_dir()), None) if target else None
    return nearest if nearest and os.access(nearest, os.W_OK) else None


class _Mapped(mmap.mmap):
    """A read-only map of ours, whose pages can be dropped without loss."""


def map_file(file: IO[bytes]) -> np.ndarray:
    """The bytes of an open file, mapped read-only. They outlive the file object."""
    return np.frombuffer(memoryview(_Mapped(file.fileno(), 0, access=mmap.ACCESS_READ)), np.uint8)


def let_go(view: np.ndarray) -> None:
    """If an array is a part of what `map_file` gave, let its pages leave this process's memory."""
    whole = view
    while isinstance(whole.base, np.ndarray):
        whole = whole.base
    if isinstance(mapped := getattr(whole.base, "obj", None), _Mapped) and view.size:
        start = view.ctypes.data - whole.ctypes.data
        # Reading one page maps its neighbours too.
        first, end = start - start % _NEIGHBORS, start + view.nbytes
        mapped.madvise(mmap.MADV_DONTNEED, first, min(end + -end % _NEIGHBORS, len(mapped)) - first)
