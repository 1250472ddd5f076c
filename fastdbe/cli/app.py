"""The list of commands."""

import io
import logging
import sys
from typing import Annotated, Any

import typer

import fastdbe
from fastdbe.cli import (
    change,
    demo,
    evaluate,
    files,
    info,
    inspection,
    lm,
    questions,
    senses,
    train,
)
from fastdbe.cli.options import Command

app = typer.Typer(add_completion=False, pretty_exceptions_enable=False, rich_markup_mode="markdown")

_GROUPS: dict[str, list[Any]] = {
    "Start": [demo.demo, info.info, train.train, train.update],
    "What changed": [
        change.changes,
        change.explain,
        senses.senses,
        change.examples,
        change.trajectory,
        change.community_changes,
        change.differences,
        questions.frequency_changes,
    ],
    "Ask further": [
        questions.collocates,
        questions.axis,
        questions.polarization,
        questions.frequencies,
        questions.uses,
    ],
    "Look into a model": [
        inspection.neighbors,
        inspection.attention,
        inspection.feature_vectors,
        inspection.importance,
    ],
    "Write files": [files.report, files.export],
    "Studies": [evaluate.evaluate],
}
for group, commands in _GROUPS.items():
    for command in commands:
        app.command(cls=Command, rich_help_panel=group)(command)
for entry in lm.app.registered_commands:
    entry.cls = Command
app.add_typer(lm.app, name="lm", rich_help_panel="Studies")


def _print_version(asked: bool) -> None:
    if asked:
        print(f"fastdbe {fastdbe.__version__}")
        raise typer.Exit


@app.callback()
def _start(
    verbose: Annotated[bool, typer.Option("--verbose", "-v", help="Tell each step.")] = False,
    version: Annotated[
        bool, typer.Option("--version", callback=_print_version, help="Print the version.")
    ] = False,
) -> None:
    """Learn which words changed, when, among whom, and how sure that is."""
    logging.getLogger("fastdbe").setLevel(logging.INFO if verbose else logging.WARNING)
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(encoding="utf-8", errors="backslashreplace")
