"""Opens and saves the run folders of the command line."""

from __future__ import annotations

from dataclasses import asdict
from typing import Any

import fastdbe
from fastdbe.model.folder import Run, find_run
from fastdbe.support.storage import StrPath, restrict


def open_run(path: StrPath, *, corpus: bool = True) -> fastdbe.Model:
    """The model of a run, with its corpus attached unless `corpus` is false."""
    run = find_run(path)
    return fastdbe.load(run.folder if corpus else run.model_path)


def save_run(run: Run, model: fastdbe.Model, **origin: Any) -> None:
    """Save a model and its corpus, and make them the run. `origin` names their source."""
    corpus = model.require_corpus("a run")
    restrict(run.folder, corpus.access)
    if not run.corpus_path.exists():
        corpus.save(run.corpus_path)
    model.save(run.model_path)
    reading = {name: value for name, value in model.corpus_options.items() if name != "forms"}
    run.publish({**origin, **reading, **asdict(model.settings)})
