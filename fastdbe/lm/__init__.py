"""Community-conditioned language models. They need PyTorch: `pip install "fastdbe[lm]"`.

>>> lm = fastdbe.lm.train(train, community="state", hidden=16, epochs=1)
>>> sorted(lm.communities)
['CA', 'NY', 'TX']
"""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from fastdbe.support.errors import InputError

if TYPE_CHECKING:
    from fastdbe.lm.measures import information_gain
    from fastdbe.lm.model import LanguageModel, load
    from fastdbe.lm.training import train

__all__ = ["LanguageModel", "information_gain", "load", "train"]

_HOMES = {
    "LanguageModel": "model",
    "information_gain": "measures",
    "load": "model",
    "train": "training",
}


class MissingTorchError(ImportError, InputError):
    """PyTorch, which only the language models need, is not installed."""


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module 'fastdbe.lm' has no attribute {name!r}")
    try:
        import_module("torch")
    except ModuleNotFoundError as error:
        raise MissingTorchError(
            'the language models need PyTorch: pip install "fastdbe[lm]"'
        ) from error
    return getattr(import_module(f"fastdbe.lm.{_HOMES[name]}"), name)


def __dir__() -> list[str]:
    return __all__
