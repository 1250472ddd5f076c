"""A TOML file of settings, which stands in for options that the command line leaves out."""

import difflib
import os
import tomllib
from pathlib import Path
from typing import Any

import typer

from fastdbe.support.errors import InputError

FEATURE_TABLES = "fastdbe.feature_tables"
_PATHS = {"source", "out", "metadata", "checkpoint", "pretrained", "edges", "videos", "vectors"}


def load_config(context: typer.Context, path: Path | None) -> Path | None:
    """Make the file's settings the command's defaults, so that both are checked alike."""
    if path is None:
        return None
    try:
        settings = tomllib.loads(path.expanduser().read_text("utf-8-sig"))
    except (OSError, ValueError) as error:
        raise InputError(f"cannot read the settings {path}: {error}") from error
    options = {option.name: option for option in context.command.params if option.name != "config"}
    defaults: dict[str, Any] = {}
    for key, value in settings.items():
        name = key.replace("-", "_")
        if name not in options:
            near = difflib.get_close_matches(name, map(str, options), n=1)
            hint = f"did you mean {near[0]!r}?" if near else "see `fastdbe train --help`"
            raise InputError(f"{path} has the unknown setting {key!r}: {hint}")
        items = value if isinstance(value, list) else [value]
        if name == "features":
            tables = [item for item in items if isinstance(item, dict)]
            items = [item for item in items if not isinstance(item, dict)]
            context.meta[FEATURE_TABLES] = [
                {key: _located(key, cell, path) for key, cell in table.items()} for table in tables
            ]
        texts = [str(_located(name, item, path)) for item in items]
        if name == "period" and isinstance(value, list):
            texts.append("")  # a last comma tells one boundary from a number of years
        many = options[name].multiple or options[name].nargs != 1
        defaults[name] = texts if many else ",".join(texts)
    context.default_map = defaults
    return path


def _located(name: str, value: Any, config: Path) -> Any:
    """A path in the file counts from the file's folder."""
    listing = name in ("phrases", "lemmas") and os.path.isfile(
        config.expanduser().parent / str(value)
    )
    if not (name in _PATHS or listing) or not isinstance(value, str):
        return value
    column, sign, path = value.partition("=") if name == "vectors" else ("", "", "")
    if not sign:
        column, path = "", value
    return column + sign + str(config.expanduser().parent / Path(path).expanduser())
