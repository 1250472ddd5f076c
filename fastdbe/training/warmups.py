"""Lets the fits of a study share a warm-up, which sees no dates, features or communities."""

import copy
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import asdict, dataclass
from typing import Any

import numpy as np

from fastdbe.corpus import Corpus
from fastdbe.embeddings.embeddings import Embeddings
from fastdbe.engine.parameters import Parameters
from fastdbe.usage import Contexts

#: The settings that the warm-up does not read. Of `smoothing`, it reads only what `_key` holds.
LATER = {"smoothing", "dynamic", "features", "attention", "side", "community", "threads"}


@dataclass
class WarmUp:
    """A static model's parameters and history and, once they are known, the parts of its usage."""

    parameters: Parameters
    stages: list[dict[str, Any]]
    usage: tuple[Contexts, np.ndarray] | None = None


class WarmUps:
    """Holds the latest `size` warm-ups. A fit that takes one ends as if it had made it itself.

    A copy that travels to another process is empty.
    """

    def __init__(self, size: int) -> None:
        self._size = size
        self._kept: dict[str, WarmUp] = {}

    def __reduce__(self) -> tuple[Any, ...]:
        return WarmUps, (self._size,)

    def restore(self, model: Embeddings, corpus: Corpus) -> None:
        """Take a new model to the end of its warm-up, if that is known."""
        if found := self._kept.get(_key(model, corpus)):
            model.parameters = model.static = _copy(found.parameters)
            model.stages = copy.deepcopy(found.stages)
            if found.usage is not None:
                model.adopt(*found.usage)

    @contextmanager
    def keeping(self, model: Embeddings, corpus: Corpus) -> Iterator[None]:
        """Remember a model's warm-up, around the step that leaves it."""
        key, own = _key(model, corpus), WarmUp(_copy(model.static), copy.deepcopy(model.stages))
        yield
        if model.usage is not None:
            own.usage = model.usage.space, model.usage.copies
        others = [item for item in self._kept.items() if item[0] != key]
        self._kept = dict([*others, (key, own)][-self._size :])


def _key(model: Embeddings, corpus: Corpus) -> str:
    settings = {name: value for name, value in asdict(model.settings).items() if name not in LATER}
    return repr(
        (corpus.token_hash, len(corpus.words), settings, model.walk is None, model.shrinkage)
    )


def _copy(static: Parameters) -> Parameters:
    return Parameters.static(static.dim, static.context, static.target.rows)
