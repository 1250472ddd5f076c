"""Writes word vectors in the formats of other tools."""

from __future__ import annotations

import itertools
import re
from collections.abc import Iterable, Iterator, Sequence
from contextlib import ExitStack
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

from fastdbe.pretrained import open_plain_or_gzip
from fastdbe.support.errors import InputError, check_choice
from fastdbe.support.extras import require
from fastdbe.support.storage import StrPath, atomic_write

if TYPE_CHECKING:
    from gensim.models import KeyedVectors

    from fastdbe.embeddings.embeddings import Embeddings

FORMATS = ("word2vec", "word2vec-binary", "parquet", "projector")
_SUFFIXES = {
    ".txt": "word2vec",
    ".vec": "word2vec",
    ".bin": "word2vec-binary",
    ".parquet": "parquet",
}
_SPACE = re.compile(r"[\s\x00]")
_PROJECTOR_CONFIG = """embeddings {
  tensor_name: "fastdbe"
  tensor_path: "vectors.tsv"
  metadata_path: "metadata.tsv"
}
"""


class _Slice(NamedTuple):
    """The words that one period has, with their counts and vectors."""

    period: str
    ids: np.ndarray
    counts: np.ndarray
    vectors: np.ndarray


def to_gensim(
    model: Embeddings, period: Any = None, *, community: str | None = None
) -> KeyedVectors:
    """Return one period as gensim's `KeyedVectors`, with each word's `count` in that period.

    Words that the period (or the community in it) never uses are left out. White space inside a
    word becomes `_`, because gensim cannot load a file that it saved with such a key.

    >>> model.to_gensim(2020).most_similar_to_given("mask", ["costume", "vaccine", "tax"])
    'vaccine'
    """
    gensim = require("gensim.models", "to_gensim")
    (part,) = _slices(model, _one_period(model, period), community)
    keys = spaceless(model.words)
    result = gensim.KeyedVectors(part.vectors.shape[1])
    result.add_vectors([keys[i] for i in part.ids], part.vectors)
    result.allocate_vecattrs(["count"], [np.int64])
    result.expandos["count"][:] = part.counts
    return result


def export(
    model: Embeddings,
    path: StrPath,
    *,
    format: str | None = None,
    period: Any = None,
    community: str | None = None,
) -> Path:
    """Write word vectors for another tool, and return the path.

    `format` is one of `FORMATS`; without it, the suffix decides. A word2vec file holds one
    period. `"parquet"` and `"projector"` (a folder for TensorBoard) hold all, unless `period`
    names one. A word has no row for a period that never uses it.

    >>> model.export("2020.bin", period=2020)
    PosixPath('2020.bin')
    >>> model.export("vectors.parquet")
    PosixPath('vectors.parquet')
    """
    target = Path(path).expanduser()
    if format is None:
        format = _SUFFIXES.get(Path(target.name.lower().removesuffix(".gz")).suffix)
    if format is None:
        raise InputError(
            f"cannot tell a format from the name {target.name!r}: end it in "
            f"{', '.join(_SUFFIXES)}, or give format= one of {', '.join(FORMATS)}"
        )
    check_choice("format", format, FORMATS)
    if format == "parquet" and target.suffix.lower() == ".gz":
        raise InputError("Parquet is compressed already: leave .gz out of the name")
    if format == "parquet":
        _write_parquet(target, model.words, _slices(model, period, community))
    elif format == "projector":
        _write_projector(target, model.words, _slices(model, period, community))
    else:
        (part,) = _slices(model, _one_period(model, period), community)
        _write_word2vec(target, model.words, part, binary=format == "word2vec-binary")
    return target


def spaceless(words: Sequence[str]) -> list[str]:
    """Spell each word without white space, so that no two come out alike.

    >>> spaceless(["new york", "new_york", "san juan"])
    ['new_york_', 'new_york', 'san_juan']
    """
    taken = set(words)
    keys = []
    for word in words:
        key = _SPACE.sub("_", word) or "_"
        if key != word:
            while key in taken:
                key += "_"
            taken.add(key)
        keys.append(key)
    return keys


def _one_period(model: Embeddings, period: Any) -> Any:
    if period is None and len(model.periods) > 1:
        raise InputError(
            f"this format holds one period: name it with period=, from {model.periods[0]} to "
            f"{model.periods[-1]}, or export all of them as Parquet"
        )
    return model.periods[0] if period is None else period


def _slices(model: Embeddings, period: Any, community: str | None) -> Iterator[_Slice]:
    counts = model.community_counts(community)
    asked = range(len(model.periods)) if period is None else [model.period_index(period)]
    used = [t for t in asked if counts[t].any()]
    if not used:
        where = "the corpus" if period is None else f"the period {period}"
        whose = "" if community is None else f" of the community {community!r}"
        raise InputError(f"{where} has no documents{whose}, so it has no measured vectors")
    for t in used:
        ids = np.flatnonzero(counts[t])
        label = model.periods[t]
        yield _Slice(label, ids, counts[t, ids], model.vectors(label, community)[ids])


def _number_lines(vectors: np.ndarray, separator: str) -> Iterator[str]:
    """Each row in the shortest decimals that read back as the same float32 values."""
    import pyarrow as pa
    import pyarrow.compute as pc

    for start in range(0, len(vectors), 4096):
        block = vectors[start : start + 4096]
        offsets = np.arange(len(block) + 1, dtype=np.int32) * block.shape[1]
        numbers = pa.array(block.reshape(-1)).cast(pa.string())
        yield from pc.binary_join(pa.ListArray.from_arrays(offsets, numbers), separator).to_pylist()


def _write_word2vec(path: Path, words: Sequence[str], part: _Slice, *, binary: bool) -> None:
    keys = spaceless(words)
    if binary:
        rows: Iterable[bytes] = (row.tobytes() for row in part.vectors.astype("<f4", copy=False))
    else:
        rows = map(str.encode, _number_lines(part.vectors, " "))
    with atomic_write(path) as temporary, open_plain_or_gzip(temporary, "wb") as file:
        file.write(b"%d %d\n" % part.vectors.shape)
        for i, row in zip(part.ids, rows, strict=True):
            file.write(b"%b %b\n" % (keys[i].encode(), row))


def _write_parquet(path: Path, words: Sequence[str], parts: Iterator[_Slice]) -> None:
    import pyarrow as pa
    import pyarrow.parquet as pq

    spellings = pa.array(words, pa.string())

    def table(part: _Slice) -> pa.Table:
        numbers = pa.array(part.vectors.reshape(-1))
        return pa.table(
            {
                "word": spellings.take(part.ids),
                "period": pa.repeat(part.period, len(part.ids)),
                "count": part.counts.astype(np.int64),
                "vector": pa.FixedSizeListArray.from_arrays(numbers, part.vectors.shape[1]),
            }
        )

    first = table(next(parts))
    with (
        atomic_write(path) as temporary,
        pq.ParquetWriter(temporary, first.schema, use_dictionary=["period"]) as writer,
    ):
        for rows in itertools.chain([first], map(table, parts)):
            writer.write_table(rows)


def _write_projector(folder: Path, words: Sequence[str], parts: Iterator[_Slice]) -> None:
    keys = spaceless(words)
    periods, ids, counts, vectors = zip(*parts, strict=True)
    rows = [
        f"{keys[i]}@{period}\t{keys[i]}\t{period}\t{count}"
        for period, some_ids, some_counts in zip(spaceless(periods), ids, counts, strict=True)
        for i, count in zip(some_ids.tolist(), some_counts.tolist(), strict=True)
    ]
    # Word by word, so that a viewer that loads only the first rows has whole trajectories.
    order = np.argsort(np.concatenate(ids), kind="stable")
    files = {
        "projector_config.pbtxt": _PROJECTOR_CONFIG.splitlines(),
        "metadata.tsv": ["label\tword\tperiod\tcount", *(rows[i] for i in order)],
        "vectors.tsv": _number_lines(np.concatenate(vectors)[order], "\t"),
    }
    with ExitStack() as stack:  # No file is replaced until all three are written.
        for name, lines in files.items():
            temporary = stack.enter_context(atomic_write(folder / name))
            with temporary.open("w", encoding="utf-8", newline="\n") as file:
                file.writelines(f"{line}\n" for line in lines)
