"""What every feature kind provides: a `Feature` to ask for, and the `FittedFeature` it gives.

A new kind subclasses `Feature` and returns a `Lookup` from `fit`. Only a kind that finds a
document's value in some other way than by looking a cell up also subclasses `FittedFeature`.
"""

from __future__ import annotations

import math
from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, fields
from functools import cached_property
from pathlib import Path, PurePath
from typing import Any, ClassVar

import numpy as np
import pandas as pd

from fastdbe.corpus import Corpus
from fastdbe.corpus.cells import plain_value
from fastdbe.corpus.columns import find_column, matches
from fastdbe.support.arrays import spread
from fastdbe.support.errors import InputError, check_integer

LEARNED_DIM = 16
MAX_DIM = 4096
_PATH = "__path__"
_MOST_PATTERNS = 32


class Feature(ABC):
    """A request for one or more features, to pass to `train(features=...)`.

    Public attributes are the settings that `describe` reports.
    """

    name: str

    _kinds: ClassVar[dict[str, type[Feature]]] = {}

    def __init_subclass__(cls) -> None:
        cls._kinds[cls.__name__] = cls

    @classmethod
    def remake(cls, settings: dict[str, Any]) -> Feature | None:
        """The feature with these settings, or None if they only stand for a user's table."""
        try:
            feature = cls(**_revived(settings))
        except TypeError:  # Its constructor takes something else than its attributes.
            return None
        return feature if feature.describe() == {"kind": cls.__name__, **settings} else None

    @classmethod
    def described(cls, description: Mapping[str, Any]) -> Feature | None:
        """`remake`, for the kind that a description names."""
        settings = dict(description)
        kind = cls._kinds.get(settings.pop("kind", ""))
        return kind.remake(settings) if kind else None

    @property
    def names(self) -> list[str]:
        """The names of the features that `fit` returns."""
        return [self.name]

    @abstractmethod
    def check(self, corpus: Corpus) -> None:
        """Raise `InputError`, before any training, if the corpus cannot give this feature."""

    @abstractmethod
    def fit(
        self, corpus: Corpus, *, word_vectors: np.ndarray, seed: int, threads: int
    ) -> list[FittedFeature]:
        """Build the feature from the training documents and their static word vectors."""

    def describe(self) -> dict[str, Any]:
        """The kind and its settings, as JSON-able values."""
        settings = {key: value for key, value in vars(self).items() if not key.startswith("_")}
        return {"kind": type(self).__name__, **_plain(settings)}

    def __repr__(self) -> str:
        settings = self.describe()
        kind = settings.pop("kind")
        return f"{kind}({', '.join(f'{key}={value!r}' for key, value in settings.items())})"


@dataclass(eq=False, repr=False, kw_only=True)
class FittedFeature(ABC):
    """Gives each document the index of its value in `values`, or -1 if it has none.

    `vectors` holds a fixed vector for each value, or is None if the model learns them. `origin` is
    the `describe()` of the feature that was fitted. Subclasses are dataclasses of JSON-able fields
    and arrays, which is all that saving them needs.
    """

    name: str
    column: str
    values: list[str]
    dim: int
    vectors: np.ndarray | None = None
    origin: dict[str, Any] = field(default_factory=dict)

    _kinds: ClassVar[dict[str, type[FittedFeature]]] = {}

    def __init_subclass__(cls) -> None:
        cls._kinds[cls.__name__] = cls

    @property
    def columns(self) -> list[str]:
        """The keys that `code` reads."""
        return [self.column]

    @property
    def kind(self) -> str:
        """The feature's kind in lower case, such as "topic"; empty if it has no `origin`."""
        return str(self.origin.get("kind", "")).lower()

    def spec(self) -> Feature:
        """A request that builds this feature anew from another corpus.

        What came from a table of the user's, which a model does not keep, is used as it is.
        """
        return Feature.described(self.origin) or _Reused(self)

    @abstractmethod
    def codes(self, corpus: Corpus) -> np.ndarray:
        """The int32 index of each document's value."""

    @abstractmethod
    def code(self, columns: Mapping[str, Any], period: str) -> int:
        """The index of the value of one document, given its cells and its period."""

    def state(self) -> tuple[dict[str, Any], dict[str, np.ndarray]]:
        """JSON-able settings and arrays, from which `restore` makes this feature again."""
        parts = {part.name: getattr(self, part.name) for part in fields(self)}
        arrays = {key: value for key, value in parts.items() if isinstance(value, np.ndarray)}
        meta = {key: value for key, value in parts.items() if key not in arrays}
        return {"kind": type(self).__name__, **_plain(meta)}, arrays

    def __repr__(self) -> str:
        how = "learned" if self.vectors is None else "fixed"
        return f"<feature {self.name!r}: {len(self.values):,} values, {self.dim} {how} dimensions>"


class _Reused(Feature):
    def __init__(self, fitted: FittedFeature) -> None:
        self._fitted = fitted
        self.name = fitted.name

    def check(self, corpus: Corpus) -> None:
        if (self._fitted.codes(corpus) < 0).all():
            raise InputError(f"no document has a value of the feature {self.name!r}")

    def fit(
        self, corpus: Corpus, *, word_vectors: np.ndarray, seed: int, threads: int
    ) -> list[FittedFeature]:
        return [self._fitted]

    def describe(self) -> dict[str, Any]:
        return dict(self._fitted.origin) or super().describe()


def _plain(settings: dict[str, Any]) -> dict[str, Any]:
    """Settings with their paths in a form that JSON can hold."""
    return {k: {_PATH: str(v)} if isinstance(v, PurePath) else v for k, v in settings.items()}


def _revived(settings: Mapping[str, Any]) -> dict[str, Any]:
    paths = {k: Path(v[_PATH]) for k, v in settings.items() if isinstance(v, dict) and _PATH in v}
    return {**settings, **paths}


def presence_patterns(features: Sequence[FittedFeature], corpus: Corpus) -> np.ndarray:
    """A row for each common set of features that documents have: 1 or 0 for each feature, and
    then the share of the text."""
    if not features:
        return np.ones((1, 1))
    present = pd.DataFrame({m: feature.codes(corpus) >= 0 for m, feature in enumerate(features)})
    tokens = present.assign(n=corpus.ends - corpus.starts).groupby(list(present))["n"].sum()
    common = tokens.nlargest(_MOST_PATTERNS)
    return np.asarray((common / common.sum()).reset_index(), float)


def restore(meta: Mapping[str, Any], arrays: Mapping[str, np.ndarray]) -> FittedFeature:
    """Make a fitted feature again from its `state()`."""
    settings = _revived(meta)
    kind = settings.pop("kind")
    if kind not in FittedFeature._kinds:
        raise InputError(
            f"the model has a feature of the kind {kind!r}: import the module that defines it "
            "before loading, or upgrade fastdbe"
        )
    return FittedFeature._kinds[kind](**{**settings, **arrays})


@dataclass(eq=False, repr=False, kw_only=True)
class Lookup(FittedFeature):
    """A feature whose value is the document's cell in `column`.

    With `by_author`, it reads the author column of a corpus, whatever that is called there.
    """

    by_author: bool = False

    @cached_property
    def _index(self) -> dict[str, int]:
        return {value: index for index, value in enumerate(self.values)}

    def codes(self, corpus: Corpus) -> np.ndarray:
        column = (self.by_author and corpus.author) or self.column
        return recode(corpus, column, self._index)

    def code(self, columns: Mapping[str, Any], period: str) -> int:
        return self._index.get(cell(columns, self.column), -1)


def cell(columns: Mapping[str, Any], column: str) -> str:
    """One of a caller's cells as a corpus spells it; empty if it is missing."""
    found = matches(column, columns)
    return plain_value(columns[found[0]]) if found else ""


def column_codes(corpus: Corpus, column: str) -> tuple[np.ndarray, list[str]]:
    """Like `corpus.codes`, but a corpus without the column has only missing values."""
    if matches(column, corpus.columns):
        return corpus.codes(column)
    return np.full(len(corpus), -1, np.int32), []


def recode(corpus: Corpus, column: str, index: Mapping[str, int]) -> np.ndarray:
    """Each document's cell in `column`, looked up in `index`; -1 where that fails."""
    codes, values = column_codes(corpus, column)
    return spread([index.get(value, -1) for value in values], codes)


def used_values(corpus: Corpus, column: str, min_count: int = 1) -> tuple[np.ndarray, list[str]]:
    """Like `corpus.codes`, but sorted and with only the values that `min_count` documents have."""
    codes, values = corpus.codes(column)
    documents = np.bincount(codes + 1, minlength=len(values) + 1)[1:]
    kept = sorted(np.flatnonzero(documents >= min_count).tolist(), key=values.__getitem__)
    if not kept:
        raise InputError(
            f"the column {column!r} is empty in every document"
            if min_count == 1
            else f"no value of {column!r} occurs in min_count={min_count} documents"
        )
    rank = np.full(len(values), -1)
    rank[kept] = np.arange(len(kept))
    return spread(rank, codes), [values[index] for index in kept]


def is_text_column(corpus: Corpus, column: str) -> bool:
    """Whether a name means the column of text. It is an error if it means none."""
    return bool(find_column(column, corpus.columns, "the corpus") == corpus.options["text"])


def check_column(corpus: Corpus, column: str) -> None:
    """Require a column other than the text, which a model must never store."""
    if is_text_column(corpus, column):
        raise InputError(f"{column!r} is the text column, which cannot be a feature")


def author_column(corpus: Corpus, kind: str) -> str:
    """The name of the corpus's author column, which the feature `kind` needs."""
    if corpus.author is None:
        raise InputError(f"the {kind} feature needs authors: name their column with author=")
    return corpus.author


def check_name(option: str, value: Any) -> str:
    """Return the option if it is a name."""
    if not isinstance(value, str) or not value:
        raise InputError(f"{option} must be a name, not {value!r}")
    return value


def check_dim(dim: Any) -> int:
    """Return the number of dimensions of a feature, if it is one."""
    return check_integer("a feature's dim", dim, 1, MAX_DIM)


def unit_scale(vectors: np.ndarray) -> np.ndarray:
    """Fixed vectors as float32 with a root-mean-square norm of 1: one learning rate fits all."""
    norm = math.sqrt(np.einsum("ij,ij->", vectors, vectors, dtype=np.float64) / len(vectors))
    return np.ascontiguousarray(vectors / (norm or 1.0), np.float32)
