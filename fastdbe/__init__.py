"""Learn which words changed, when, among whom, and how sure that is.

>>> import fastdbe
>>> model = fastdbe.train("posts.csv", author="author")
>>> model.changes().word[0]
'mask'
"""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from fastdbe.support.errors import InputError

if TYPE_CHECKING:
    from fastdbe.corpus import Corpus
    from fastdbe.embeddings.settings import PAPER
    from fastdbe.model.model import Model, load
    from fastdbe.model.train import train
    from fastdbe.tuning import tune

__version__ = "0.4.0"
__all__ = ["PAPER", "Corpus", "InputError", "Model", "load", "train", "tune"]

# Everything loads on first use, which keeps `import fastdbe` quick and the extras optional.
_HOMES = {
    "Corpus": "corpus",
    "Model": "model.model",
    "load": "model.model",
    "PAPER": "embeddings.settings",
    "train": "model.train",
    "tune": "tuning",
}
_MODULES = (
    *("baselines", "change", "corpus", "evaluate", "export", "features"),
    *("isa", "lm", "plot", "pretrained", "run", "sense", "sklearn"),
)


def __getattr__(name: str) -> Any:
    if name in _HOMES:
        return getattr(import_module(f"fastdbe.{_HOMES[name]}"), name)
    if name in _MODULES:
        return import_module(f"fastdbe.{name}")
    raise AttributeError(f"module 'fastdbe' has no attribute {name!r}")


def __dir__() -> list[str]:
    return sorted([*__all__, *_MODULES, "__version__"])
