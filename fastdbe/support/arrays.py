"""Small operations on arrays that several layers need."""

import math
import zlib
from collections.abc import Callable, Iterable, Sequence

import numpy as np
from numpy.typing import DTypeLike


def aligned(
    shape: tuple[int, ...], dtype: DTypeLike, make: Callable[..., np.ndarray] = np.empty
) -> np.ndarray:
    """A new array that begins at a cache line, so that no row touches more lines than it fills."""
    size = math.prod(shape) * np.dtype(dtype).itemsize
    memory = make(size + 64, np.uint8)
    return memory[-memory.__array_interface__["data"][0] % 64 :][:size].view(dtype).reshape(shape)


def unit(vectors: np.ndarray) -> np.ndarray:
    """Rows scaled to length 1; rows of zeros stay zeros."""
    return np.asarray(vectors / np.maximum(np.sqrt(np.vecdot(vectors, vectors)), 1e-30)[..., None])


def ratio(
    above: np.ndarray | float, below: np.ndarray, where: np.ndarray | bool = True
) -> np.ndarray:
    """Divide, with 0 where the divisor is not positive or `where` is false."""
    valid = below > 0 if where is True else (below > 0) & where
    return np.where(valid, above / np.where(valid, below, 1), 0)


def cross_table(
    rows: np.ndarray, columns: np.ndarray, terms: np.ndarray, *shape: int
) -> np.ndarray:
    """The sum of the `terms` in each row and column."""
    cells = rows.astype(np.int64) * shape[1] + columns
    return np.bincount(cells, terms, shape[0] * shape[1]).reshape(shape)


def rotation(source: np.ndarray, goal: np.ndarray, inertia: float = 0) -> np.ndarray:
    """The orthogonal matrix that brings some rows nearest to others (Procrustes).

    With `inertia`, the directions that the rows leave open stay as they are.
    """
    left, _, right = np.linalg.svd(source.T @ goal + inertia * np.eye(source.shape[1]))
    return np.asarray(left @ right, source.dtype)


def spread(per_value: Sequence[int] | np.ndarray, codes: np.ndarray) -> np.ndarray:
    """`per_value[codes]` as int32, where the code -1 stays -1."""
    return np.append(np.asarray(per_value, np.int32), np.int32(-1))[codes]


def renumber(codes: np.ndarray, values: Sequence[str], known: Sequence[str]) -> np.ndarray:
    """Indices into `values` as indices into `known`; -1 for a value that it lacks."""
    index = {value: place for place, value in enumerate(known)}
    return spread([index.get(value, -1) for value in values], codes)


def digest(*parts: Sequence[str] | np.ndarray) -> str:
    """A short checksum of arrays and lists of strings."""
    return digest_all(parts)


def digest_all(parts: Iterable[Sequence[str] | np.ndarray]) -> str:
    """The same, one at a time. An array's rows give the array's."""
    value = 0
    for part in parts:
        data = part.tobytes() if isinstance(part, np.ndarray) else "\0".join(part).encode()
        value = zlib.crc32(data, value)
    return f"{value:08x}"
