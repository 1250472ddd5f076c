"""The sections of a corpus's data file: arrays of whole numbers, in as few bytes as they need."""

import zlib
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import IO, Any, NamedTuple

import numpy as np

from fastdbe.corpus.spool import spill_folder, spooled
from fastdbe.corpus.vocabulary import chunks


class Section(NamedTuple):
    """Where an array lies. A number in the file, plus `base`, is a value or the step to one."""

    start: int
    size: int
    checksum: int
    stored: str
    base: int = 0
    steps: bool = False


def _steps(runs: Iterable[np.ndarray]) -> Iterator[np.ndarray]:
    last = 0
    for chunk in runs:
        yield np.diff(chunk, prepend=last)
        last = chunk[-1]


def _range(runs: Iterable[np.ndarray]) -> tuple[int, int]:
    """The least and the greatest value, or 0 and -1."""
    ends = [(int(chunk.min()), int(chunk.max())) for chunk in runs] or [(0, -1)]
    return min(low for low, _ in ends), max(high for _, high in ends)


def write_section(file: IO[bytes], array: np.ndarray, dtype: str, steps: bool) -> Section:
    """Append an array of the type `dtype`, with `steps` as the differences of its values."""

    def numbers() -> Iterator[np.ndarray]:
        return _steps(chunks(array)) if steps else chunks(array)

    base, top = _range(numbers())
    stored = np.min_scalar_type(max(top - base, 0)).newbyteorder("<")
    if stored.itemsize >= np.dtype(dtype).itemsize:  # nothing is gained, and it can be mapped
        stored, base, steps = np.dtype(dtype), 0, False
    file.write(bytes(-file.tell() % 64))
    start, checksum = file.tell(), 0
    for chunk in numbers():
        data = np.subtract(chunk, base, out=np.empty(len(chunk), stored), casting="unsafe").data
        checksum = zlib.crc32(data, checksum)
        file.write(data)
    return Section(start, file.tell() - start, checksum, stored.str, base, steps)


class Numbers:
    """An array in a mapped file, whose checksum has been checked."""

    def __init__(self, data: np.ndarray, section: Section, name: str) -> None:
        self._section = section
        self._stored = data[section.start : section.start + section.size].view(section.stored)
        checksum = 0

        def checked() -> Iterator[np.ndarray]:
            nonlocal checksum
            for chunk in chunks(self._stored):
                checksum = zlib.crc32(chunk.data, checksum)
                yield chunk

        self._least, self._most = (end + section.base for end in _range(checked()))
        if checksum != section.checksum:
            raise ValueError(f"the checksum of its {name} does not match")

    def __len__(self) -> int:
        return len(self._stored)

    def within(self, least: int, limit: int) -> bool:
        """Whether the file holds values, and no steps, with least <= value < limit."""
        inside = not len(self) or (least <= self._least and self._most < limit)
        return inside and not self._section.steps

    def unpacked(self, dtype: Any, folder: Path) -> np.ndarray:
        """The array. A large one that must be widened goes to a nameless file near `folder`."""
        if self._stored.dtype == dtype and not (self._section.base or self._section.steps):
            return self._stored
        return spooled(self._widened(dtype), spill_folder(folder), dtype)

    def _widened(self, dtype: Any) -> Iterator[np.ndarray]:
        last = 0
        for stored in chunks(self._stored):
            chunk = np.add(stored, self._section.base, dtype=dtype, casting="unsafe")
            if self._section.steps:
                chunk[0] += last
                last = np.cumsum(chunk, out=chunk)[-1]
            yield chunk
