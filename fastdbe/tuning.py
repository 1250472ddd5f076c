"""Search training options by held-out likelihood."""

from __future__ import annotations

from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from functools import partial
from itertools import product
from typing import Any

import pandas as pd

from fastdbe.corpus import Corpus
from fastdbe.corpus.coding import as_corpus
from fastdbe.embeddings.settings import Settings
from fastdbe.evaluate.heldout import Seeds, fit_and_score, parts, seed_list
from fastdbe.evaluate.jobs import Scores, run_jobs
from fastdbe.evaluate.recipes import OPTIONS, Recipe
from fastdbe.support.errors import InputError, check_choice
from fastdbe.support.storage import StrPath
from fastdbe.training.warmups import WarmUps

# The paper tries λ of 1 and 10, and four rates for Adam. SGD's stable rates span much less than
# Adam's three decades, and short periods want a tighter walk than the paper's.
GRID: Mapping[str, tuple[float | str, ...]] = {
    "smoothing": ("auto", 1.0, 10.0, 100.0, 1000.0),
    "learning_rate": tuple(Settings.learning_rate * factor for factor in (0.25, 0.5, 1, 2)),
}


@dataclass(frozen=True)
class Search:
    """`best` holds options for `train`. `table` has the points of the grid, best first."""

    best: dict[str, Any]
    table: pd.DataFrame

    def __repr__(self) -> str:
        return f"best: {self.best}\n{self.table}"


def tune(
    data: Any,
    grid: Mapping[str, Iterable[Any]] | None = None,
    *,
    validation: Corpus | None = None,
    metric: str = "log_likelihood",
    seeds: Seeds = 1,
    n_jobs: int | None = None,
    threads: int | None = None,
    checkpoint: StrPath | None = None,
    progress: bool | None = None,
    **options: Any,
) -> Search:
    """Fit every combination in `grid`, by default of λ and the learning rate, and rank them.

    `data` and other `options` are as for `train`. Fits are scored on `validation`, or else on a
    tenth of `data` that they do not train on, by the mean over `seeds` of `"log_likelihood"` or
    `"ranking"`. A fit that fails, as by diverging, comes last and gives its reason in `error`.

    Fits run through joblib, `n_jobs` at a time, or on a cluster inside
    `joblib.parallel_config(backend="dask")`. With `checkpoint`, a folder, an interrupted search
    goes on where it stopped.

    >>> search = fastdbe.tune(corpus, checkpoint="search", n_jobs=-1)
    >>> model = fastdbe.train(corpus, **search.best)
    >>> sorted(search.best)
    ['learning_rate', 'smoothing']
    """
    check_choice("metric", metric, ("log_likelihood", "ranking"))
    repeats = seed_list([options["seed"]] if "seed" in options and seeds == 1 else seeds)
    points = _points(grid, options)
    fixed = {name: value for name, value in options.items() if name in OPTIONS}
    reading = {name: value for name, value in options.items() if name not in OPTIONS}
    train, test = parts(as_corpus(data, reading, threads=threads, progress=progress), validation)
    trials = [Recipe(fixed | point) for point in points]
    for recipe in trials:
        recipe.check(train)
    attempt = partial(_attempt, warmups=WarmUps(len(repeats)))
    jobs = [partial(attempt, recipe, train, test, seed) for recipe in trials for seed in repeats]
    scores = run_jobs(
        jobs, n_jobs=n_jobs, threads=threads, checkpoint=checkpoint, progress=progress
    )
    measures = ["log_likelihood", "ranking", "seen"]
    fits = pd.DataFrame(scores, columns=[*measures, "error"])
    by_point = fits.groupby(fits.index // len(repeats))
    table = pd.DataFrame(points).join(by_point[measures].mean())
    if len(repeats) > 1:
        table["spread"] = by_point[metric].std()
    table["error"] = by_point["error"].first()
    if table["error"].notna().all():
        raise InputError(f"every fit of the search failed: {table['error'].iloc[0]}")
    table.loc[table["error"].notna(), measures] = float("nan")
    table = table.sort_values(metric, ascending=False, kind="stable")
    return Search({**options, **points[table.index[0]]}, table.reset_index(drop=True))


def _points(
    grid: Mapping[str, Iterable[Any]] | None, fixed: Mapping[str, Any]
) -> list[dict[str, Any]]:
    if grid is None:
        grid = {name: values for name, values in GRID.items() if name not in fixed}
    if not isinstance(grid, Mapping) or not grid:
        raise InputError("grid must map options to lists of values, as in {'smoothing': [10, 100]}")
    axes = {}
    for name, values in grid.items():
        if name in fixed:
            raise InputError(f"{name} is both in the grid and fixed")
        if name in ("negatives", "seed"):
            raise InputError(f"held-out likelihood cannot choose {name}: fix it, or use seeds=")
        lone = isinstance(values, str) or not isinstance(values, Iterable)
        axes[name] = [values] if lone else list(values)
        if not axes[name]:
            raise InputError(f"the grid has no values for {name}")
    return [dict(zip(axes, values, strict=True)) for values in product(*axes.values())]


def _attempt(recipe: Recipe, train: Corpus, test: Corpus, seed: int, **running: Any) -> Scores:
    try:
        return fit_and_score(recipe, train, test, seed, None, **running)
    except InputError as error:
        return {"error": str(error)}
