"""Opening a file, compressed or not, as bytes or as text."""

import bz2
import codecs
import gzip
import io
import lzma
import os
import sys
import zipfile
import zlib
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from typing import Any

import pyarrow as pa

from fastdbe.support.errors import InputError

if sys.version_info >= (3, 14):
    from compression import zstd
else:
    from backports import zstd


def _open_zstd(path: str) -> Any:
    # Reddit dumps are compressed with a 2 GB window, which readers refuse by default.
    return zstd.open(path, options={zstd.DecompressionParameter.window_log_max: 31})


def _open_zip(path: str) -> Any:
    with zipfile.ZipFile(path) as archive:
        clutter = ("__macosx", ".", "readme", "license", "licence")
        names = [
            n for n in archive.namelist() if n[-1:] != "/" and not n.lower().startswith(clutter)
        ]
        if len(names) != 1:
            raise InputError(f"{path} holds {len(names)} files. Unpack it, and pass the folder.")
        try:
            return io.BufferedReader(archive.open(names[0]))
        except RuntimeError as error:  # a password, or an unknown compression
            raise InputError(f"cannot read {path}: {error}. Unpack it.") from error


OPENERS: dict[str, Any] = {
    ".zip": _open_zip,
    ".gz": gzip.open,
    ".bz2": bz2.open,
    ".xz": lzma.open,
    ".zst": _open_zstd,
}
_UNREADABLE = (
    *(OSError, EOFError, pa.ArrowInvalid, pa.ArrowNotImplementedError),
    *(zlib.error, lzma.LZMAError, zstd.ZstdError, zipfile.BadZipFile),
)
_BOMS = {
    codecs.BOM_UTF8: "utf-8-sig",
    codecs.BOM_UTF32_LE: "utf-32",
    codecs.BOM_UTF16_LE: "utf-16",
    codecs.BOM_UTF16_BE: "utf-16",
}
_PEEK = 1 << 16
_BLOCK = 1 << 20


def suffix_of(path: str) -> str:
    """The suffix that names the format, under any compression."""
    stem, suffix = os.path.splitext(path.lower())
    return os.path.splitext(stem)[1] if suffix in OPENERS else suffix


@contextmanager
def reading(path: str) -> Iterator[None]:
    """Turn what goes wrong with a file into an InputError that names it."""
    try:
        yield
    except UnicodeError as error:
        raise InputError(
            f"{path} is not {getattr(error, 'encoding', 'valid')} text. Name its encoding with "
            'encoding=, such as encoding="cp1252" for a file from Windows, or save it as UTF-8.'
        ) from error
    except _UNREADABLE as error:
        raise InputError(f"cannot read {path}: {error}") from error


def open_bytes(path: str) -> Any:
    """Open a file, and unpack it if its suffix says so."""
    opener = OPENERS.get(os.path.splitext(path)[1].lower())
    return opener(path) if opener else open(path, "rb", _PEEK)


def unpacking_memory(path: str) -> int:
    """The bytes that zstd keeps while it reads a file: up to 2 GB. Other formats keep few."""
    if not path.lower().endswith(".zst"):
        return 0
    with suppress(OSError, IndexError, zstd.ZstdError), open(path, "rb") as file:
        header = file.read(18)
        size = zstd.get_frame_info(header).decompressed_size
        # A frame of one segment has no window in its header. See zstd's format, Frame_Header.
        return size if size and header[4] & 0x20 else 1 << (10 + (header[5] >> 3))
    return 0


def encoding_of(start: bytes, path: str, encoding: str | None) -> str:
    """The encoding in which to read a file that begins with these bytes."""
    named = codecs.lookup(encoding).name if encoding else "utf-8"
    if named == "iso8859-1":
        named = "cp1252"  # as browsers do: it has œ, € and ’ where Latin-1 has controls
    if encoding and not start.isascii():
        # An encoding that is kept from earlier files must not garble a later one in UTF-8.
        with suppress(UnicodeError):
            named = named if codecs.utf_8_decode(start)[0].isascii() else "utf-8"
    named = next((name for bom, name in _BOMS.items() if start.startswith(bom)), named)
    binary = b"\0" in start and start[:4096].decode(named, "ignore").count("\0") > 4
    if binary or start.startswith((b"PK\3\4", b"\x1f\x8b", b"%PDF")):
        raise InputError(
            f"{path} is not text. Unpack it if it is an archive, give it the suffix of its "
            'format, or pass encoding="utf-16-le" if it is UTF-16 without a byte order mark.'
        )
    return named


def first_bytes(path: str, size: int) -> bytes:
    """The beginning of a file."""
    with reading(path), open_bytes(path) as raw:
        return bytes(raw.read(size))


def first_text(path: str, encoding: str | None, size: int) -> str:
    """The beginning of a file as text, without what is not in its encoding."""
    start = first_bytes(path, size)
    return start.decode(encoding_of(start, path, encoding), "ignore")


def utf8_blocks(path: str, encoding: Callable[[bytes], str | None]) -> Iterator[bytes]:
    """A text file as UTF-8, not yet checked. `encoding` names its own, given its first bytes."""
    with open_bytes(path) as raw:
        block = raw.read(_BLOCK)
        name = encoding_of(block[:_PEEK], path, encoding(block))
        decode = codecs.getincrementaldecoder(name)().decode
        block = block.removeprefix(codecs.BOM_UTF8)
        while block:
            yield block if name.startswith("utf-8") else decode(block).encode()
            block = raw.read(_BLOCK)


@contextmanager
def open_text(path: str, encoding: str | None) -> Iterator[tuple[io.TextIOWrapper, str]]:
    """Open a file as text, and give its first characters too. A byte order mark is obeyed."""
    with open_bytes(path) as raw:
        start = raw.peek(_PEEK)[:_PEEK]
        encoding = encoding_of(start, path, encoding)
        yield io.TextIOWrapper(raw, encoding, newline=""), start[:4096].decode(encoding, "ignore")
