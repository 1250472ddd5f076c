"""Libraries that only an optional extra installs."""

import sys
from importlib import import_module
from typing import Any

from fastdbe.support.errors import InputError


def how_to_install(package: str, extra: str = "eval") -> str:
    """The package's name and the way to get it, to follow "needs" in a message."""
    command = f'pip install "fastdbe[{extra}]"'
    if package == "gensim" and sys.version_info >= (3, 14):  # as in pyproject.toml
        return f"gensim, which installs on Python 3.13 at most. There, run {command}"
    return f"{package}: {command}"


def require(module: str, purpose: str, extra: str = "eval") -> Any:
    """Import a module, or say how to install it."""
    try:
        return import_module(module)
    except ImportError as error:
        advice = how_to_install(module.partition(".")[0], extra)
        raise InputError(f"{purpose} needs {advice}") from error
