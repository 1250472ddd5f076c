"""Reads word vectors that other tools made, to start training from."""

import gzip
import itertools
import os
import re
import zlib
from collections.abc import Iterable, Iterator, Mapping
from pathlib import Path
from typing import IO, Any

import numpy as np

from fastdbe.support.errors import InputError

WordVectors = tuple[list[str], np.ndarray]
_NUMBER = re.compile(rb"[-+]?(\d+(\.\d*)?|\.\d+)(e[-+]?\d+)?|-?nan|-?inf", re.IGNORECASE)
_TAG = re.compile(r"(?<=.)[_|/][A-Z][A-Z\d$]{0,7}$")
_LONGEST_LINE = 1 << 20


def open_plain_or_gzip(path: Path, mode: str) -> IO[bytes]:
    opener: Any = gzip.open if path.suffix.lower() == ".gz" else open
    return opener(path, mode)


def read_vectors(source: Any, words: Iterable[str] | None = None) -> WordVectors:
    """Read pretrained word vectors, and return their words and a float32 matrix.

    `source` is a word2vec file (text or binary, which covers fastText's `.vec`), a GloVe file,
    either of them gzipped, gensim's `KeyedVectors`, or a mapping from word to vector.

    With `words`, only their vectors are kept, however large the file. A word that the source
    lacks takes the first entry that differs from it only in case, by `_` for a space, or by a tag
    such as `_NOUN`. Vectors of other words, which cover few of the first of `words`, are an error.

    >>> read_vectors({"Paris": [1, 0], "rome": [0, 1]}, words=["paris"])
    (['paris'], array([[1., 0.]], dtype=float32))
    """
    wanted = None if words is None else dict.fromkeys(words)
    variants = {_loosely(word): word for word in wanted or ()}
    exact: dict[str, np.ndarray] = {}
    near: dict[str, np.ndarray] = {}
    size = 0
    for key, value in _entries(source):
        size += 1
        if wanted is None or key in wanted:
            found, word = exact, key
        elif variant := variants.get(_loosely(key)) or variants.get(_loosely(_TAG.sub("", key))):
            found, word = near, variant
        else:
            continue
        if word not in found:
            found[word] = _vector(key, value)
    vectors = near | exact
    if not vectors:
        lack = "are empty" if wanted is None else "have none of the corpus's words"
        raise InputError(f"the pretrained vectors {lack}")
    common = list(wanted or ())[:1000]
    if len(vectors) < size / 2 and sum(word in vectors for word in common) < len(common) / 10:
        raise InputError(
            f"the pretrained vectors cover only {len(vectors):,} of the corpus's "
            f"{len(wanted or ()):,} words. They have words like {key[:40]!r}: check their language "
            "and how they were tokenised"
        )
    sizes = {len(vector): word for word, vector in vectors.items()}
    if len(sizes) > 1:
        listed = ", ".join(f"{size} for {word!r}" for size, word in list(sizes.items())[:3])
        raise InputError(f"the pretrained vectors differ in length: {listed}")
    kept = [word for word in wanted or vectors if word in vectors]
    return kept, np.stack([vectors[word] for word in kept])


def _loosely(word: str) -> str:
    return word.lower().replace("_", " ")


def _vector(word: str, value: Any) -> np.ndarray:
    try:
        with np.errstate(over="ignore"):
            vector = np.array(value, dtype=np.float32)
    except (TypeError, ValueError) as error:
        raise InputError(f"the pretrained vector of {word!r} is not a list of numbers") from error
    if vector.ndim != 1 or not vector.size or not np.isfinite(vector).all():
        raise InputError(f"the pretrained vector of {word!r} is not a list of finite numbers")
    return vector


def _entries(source: Any) -> Iterator[tuple[str, Any]]:
    source = getattr(source, "wv", source)  # A whole gensim model keeps its vectors there.
    if isinstance(source, str | os.PathLike):
        try:
            with open_plain_or_gzip(Path(source).expanduser(), "rb") as file:
                yield from _file_entries(file, str(source))
        except (OSError, EOFError, zlib.error) as error:
            reason = getattr(error, "strerror", None) or error
            raise InputError(f"cannot read the pretrained vectors {source}: {reason}") from error
    elif isinstance(source, Mapping):
        yield from ((str(word), vector) for word, vector in source.items())
    elif hasattr(source, "index_to_key"):
        yield from zip(map(str, source.index_to_key), source.vectors, strict=True)
    else:
        raise InputError(
            "pretrained vectors are a word2vec or GloVe file, gensim's KeyedVectors, or a mapping "
            f"from word to vector, not {type(source).__name__}"
        )


def _trailing_numbers(line: bytes) -> int:
    """How many fields after the word, which may be blank, are numbers, counting from the end."""
    fields = line.split()[not line[:1].isspace() :]
    return len(list(itertools.takewhile(_NUMBER.fullmatch, reversed(fields))))


def _file_entries(file: IO[bytes], name: str) -> Iterator[tuple[str, Any]]:
    first = file.readline(_LONGEST_LINE).removeprefix(b"\xef\xbb\xbf")
    header = re.fullmatch(rb"\s*(\d+)\s+(\d+)\s*", first)
    dim = int(header[2]) if header else _trailing_numbers(first)
    if not 0 < dim <= _LONGEST_LINE // 4:
        raise InputError(
            f"{name} is not a word2vec or GloVe file. Load other formats with their own library, "
            "and pass its KeyedVectors or a mapping from word to vector"
        )
    if header:
        start = file.tell()
        numbers = _trailing_numbers(file.readline(_LONGEST_LINE))
        file.seek(start)
        is_text = numbers >= min(dim, 2)
        if is_text and numbers != dim:
            raise InputError(f"{name} is damaged: it announces {dim} numbers a word, not {numbers}")
        entries = _text_entries(file, dim, name) if is_text else _binary_entries(file, dim)
    else:
        entries = _text_entries(itertools.chain([first], file), dim, name)
    read = 0
    for key, value in entries:
        read += 1
        # The original word2vec cuts long words in the middle of a character.
        yield key.decode(errors="replace"), value
    if header and read != int(header[1]):
        raise InputError(f"{name} is damaged: it announces {int(header[1])} words and has {read}")


def _text_entries(lines: Iterable[bytes], dim: int, name: str) -> Iterator[tuple[bytes, Any]]:
    for line in lines:
        # From the right: some GloVe files have spaces inside words.
        key, *numbers = line.rsplit(maxsplit=dim) or [b""]
        if len(numbers) == dim:
            yield key, numbers
        elif len(numbers) == dim - 1 and line[:1].isspace() and _NUMBER.fullmatch(key):
            yield b" ", [key, *numbers]  # a tab or a space was taken for a word
        elif key:
            word = key[:40].decode(errors="replace")
            raise InputError(f"{name} is damaged: {word!r} has {len(numbers)} of {dim} numbers")


def _binary_entries(file: IO[bytes], dim: int) -> Iterator[tuple[bytes, Any]]:
    rest = b""
    while len(rest) < 2 * _LONGEST_LINE and (chunk := file.read(_LONGEST_LINE)):
        data, start = rest + chunk, 0
        while 0 <= (space := data.find(b" ", start)) < len(data) - 4 * dim:
            yield data[start:space].lstrip(b"\n"), np.frombuffer(data, "<f4", dim, space + 1)
            start = space + 1 + 4 * dim
        rest = data[start:]
