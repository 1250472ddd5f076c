"""Run many fits through joblib, and keep each result as soon as it is there."""

import dataclasses
import hashlib
import json
from collections.abc import Mapping, Sequence
from functools import partial
from pathlib import Path
from typing import Any

import joblib
import numpy as np

from fastdbe import __version__
from fastdbe.corpus import Corpus
from fastdbe.features import Feature
from fastdbe.support.errors import InputError, check_integer
from fastdbe.support.progress import Progress
from fastdbe.support.resources import resolve_threads
from fastdbe.support.storage import StrPath, load_arrays, save_arrays

KIND = "scores"
VERSION = 1

Scores = dict[str, Any]


def run_jobs(
    jobs: Sequence[partial[Scores]],
    *,
    n_jobs: int | None = None,
    threads: int | None = None,
    checkpoint: StrPath | None = None,
    progress: bool | None = None,
) -> list[Scores]:
    """Call each job with `threads=`, and return the results in order.

    A job returns a dict of arrays and JSON-able values. Jobs run on joblib's current backend,
    `n_jobs` at a time, and on one thread each if that is more than one. With `checkpoint`, a
    folder that the workers can reach, each writes its own result there; the same call, repeated,
    runs only the jobs that are missing.

    >>> run_jobs([partial(dict, answer=42)], threads=1)
    [{'answer': 42, 'threads': 1}]
    """
    if n_jobs not in (None, -1):
        check_integer("n_jobs (or -1 for all)", n_jobs, 1)
    if threads is not None:
        threads = resolve_threads(threads)
    elif joblib.effective_n_jobs(n_jobs) > 1:
        threads = 1
    paths: list[Path | None] = [None] * len(jobs)
    if checkpoint is not None:
        folder = Path(checkpoint).expanduser().resolve()
        try:
            folder.mkdir(parents=True, exist_ok=True)
        except OSError as error:
            raise InputError(f"cannot make the folder {checkpoint}: {error.strerror}") from error
        known: dict[int, Any] = {}
        paths = [folder / f"{_digest(job, known)}.scores" for job in jobs]
    results = {at: read_scores(path) for at, path in enumerate(paths) if path and path.exists()}
    missing = [at for at in range(len(jobs)) if at not in results]
    calls = (joblib.delayed(_run)(jobs[at], threads, paths[at]) for at in missing)
    with Progress("Fitting", len(jobs), show=progress, unit="fits") as bar:
        streams = joblib.parallel.get_active_backend()[0].supports_return_generator
        parallel = joblib.Parallel(
            n_jobs, batch_size=1, return_as="generator" if streams else "list"
        )
        for at, result in zip(missing, parallel(calls), strict=True):
            results[at] = result
            bar.update(len(results))
    return [results[at] for at in range(len(jobs))]


def read_scores(path: StrPath) -> Scores:
    """Read one finished job from a checkpoint folder."""
    _, values, arrays = load_arrays(path, KIND, VERSION)
    return {**values, **arrays}


def _run(job: partial[Scores], threads: int | None, path: Path | None) -> Scores:
    result = {
        name: value.item() if isinstance(value, np.generic) else value
        for name, value in job(threads=threads).items()
    }
    if path is not None:
        arrays = {name: value for name, value in result.items() if isinstance(value, np.ndarray)}
        values = {name: value for name, value in result.items() if name not in arrays}
        save_arrays(path, KIND, VERSION, values, arrays)
    return result


def _digest(job: partial[Scores], known: dict[int, Any]) -> str:
    identity = json.dumps([__version__, _identity(job, known)], sort_keys=True)
    return hashlib.sha256(identity.encode()).hexdigest()[:24]


def _identity(value: Any, known: dict[int, Any]) -> Any:
    """What a result depends on, as JSON that is the same in every process.

    `known` remembers the large parts that many jobs share.
    """
    if id(value) in known:
        return known[id(value)]
    if value is None or isinstance(value, str | int | float):
        return value
    if isinstance(value, partial):
        options = {name: part for name, part in value.keywords.items() if name != "warmups"}
        return [_identity(part, known) for part in (value.func, value.args, options)]
    if isinstance(value, Mapping):
        return {str(key): _identity(part, known) for key, part in value.items()}
    if isinstance(value, list | tuple):
        return [_identity(part, known) for part in value]
    if isinstance(value, Feature):
        return value.describe()
    if isinstance(value, Corpus):
        # Features read the other columns, which the fingerprint leaves out.
        columns = {name: _column(value, name) for name in value.columns}
        identity: Any = [value.fingerprint, value.options, columns]
    elif dataclasses.is_dataclass(value) and not isinstance(value, type):
        parts = {part.name: getattr(value, part.name) for part in dataclasses.fields(value)}
        identity = hashlib.sha256(repr(_identity(parts, known)).encode()).hexdigest()
    elif hasattr(value, "__qualname__"):
        if "<" in value.__qualname__:
            raise InputError(
                f"checkpoint= cannot tell {value.__qualname__} from other functions: "
                "define it at the top of a module, and bind its arguments with functools.partial"
            )
        return f"{value.__module__}.{value.__qualname__}"
    else:
        identity = joblib.hash(value)
    known[id(value)] = identity
    return identity


def _column(corpus: Corpus, name: str) -> str:
    digest = hashlib.sha256()
    if name == corpus.options["text"]:
        for text in corpus.iter_texts():
            digest.update(text.encode(errors="replace") + b"\0")
    else:
        codes, values = corpus.codes(name)
        digest.update(codes.tobytes() + json.dumps(values).encode())
    return digest.hexdigest()
