"""Writes any amount of dated text quickly, with Zipf's frequencies and a planted change.

Each document has a topic, from which it takes half of its rarer words. In the last two of five
years, the planted words take each other's places.
"""

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq

from fastdbe.support.resources import in_threads, resolve_threads

WORDS, TOPICS, DAYS, DOCUMENTS_AN_AUTHOR, TOKENS_A_FILE = 600_000, 32, 1826, 50, 4_000_000


def _spellings():
    """Five characters and a space. The fifth is a checksum, so no two words lie an edit apart."""
    digits = np.arange(WORDS)[:, None] // [26 * 36 * 36, 36 * 36, 36, 1] % [26, 26, 36, 36]
    digits = np.column_stack([digits, digits.sum(axis=1) % 36])
    letters = np.frombuffer(b"abcdefghijklmnopqrstuvwxyz0123456789", np.uint8)[digits]
    return np.pad(letters, [(0, 0), (0, 1)], constant_values=32).view("S6")[:, 0]


_SPELT, _MOVED = _spellings(), 1_000 + 97 * np.arange(10)
PLANTED = [word.decode().strip() for word in _SPELT[_MOVED]]


def write(folder, documents, length):
    """Parquet files with `id`, `author`, `time` and `text`, unless the folder has them already."""
    step, swapped = TOKENS_A_FILE // length, np.arange(WORDS + TOPICS, dtype=np.int32) % WORDS
    swapped[_MOVED] = np.roll(_MOVED, 1)
    spelt = np.concatenate([np.resize(_SPELT, len(swapped)), _SPELT[swapped]])

    def write_file(first):
        if (path := folder / f"{first:012}.parquet").exists():
            return
        rng, n = np.random.default_rng(first), min(step, documents - first)
        sizes, days = rng.poisson(length - 3, n) + 3, rng.integers(DAYS, size=n, dtype=np.int32)
        ids = (
            np.exp(rng.random(sizes.sum(), np.float32) * np.float32(np.log(WORDS))).astype("i4") - 1
        )
        topics = np.repeat(rng.integers(TOPICS, size=n, dtype=np.int32), sizes)
        topical = (ids >= 2 * TOPICS) & rng.integers(2, size=len(ids), dtype=bool)
        ids += (topics - (ids & TOPICS - 1)) * topical
        ids += np.repeat((days >= DAYS * 3 // 5) * np.int32(len(swapped)), sizes)
        offsets = np.append(0, 6 * np.cumsum(sizes)).astype(np.int32)
        authors = rng.integers(documents // DOCUMENTS_AN_AUTHOR + 1, size=n)
        table = {
            "id": pc.cast(pa.array(np.arange(first, first + n) + 10**15), pa.string()),
            "author": pc.cast(pa.array(authors), pa.string()),
            "time": pa.array(days + np.datetime64("2018-01-01")),
            "text": pa.StringArray.from_buffers(n, *map(pa.py_buffer, (offsets, spelt.take(ids)))),
        }
        pq.write_table(pa.table(table), path.with_suffix(".tmp"), use_dictionary=False)
        path.with_suffix(".tmp").rename(path)

    folder.mkdir(parents=True, exist_ok=True)
    in_threads(write_file, range(0, documents, step), resolve_threads(None))
