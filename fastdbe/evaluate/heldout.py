"""Studies of held-out likelihood: of given models, and of many fits on one split."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import replace
from functools import partial, reduce
from typing import Any

import pandas as pd

from fastdbe.corpus import Corpus
from fastdbe.corpus.sampling import held_out, hold_out
from fastdbe.evaluate.common import Models, named, own_corpus, seen_share
from fastdbe.evaluate.jobs import Scores, run_jobs
from fastdbe.evaluate.recipes import Recipe, own_vocabulary, recipes
from fastdbe.features import as_features
from fastdbe.support.errors import InputError, check_integer
from fastdbe.training.warmups import WarmUps

Measure = Callable[[Any], Mapping[str, Any]]
Seeds = int | Iterable[int]


def likelihood(models: Models, corpus: Corpus | None = None, *, seed: int = 0) -> pd.DataFrame:
    """L_pos (`positive`), L_neg (`negative`), their sum and `ranking`, for a mean position.

    Models must share their training documents and number of negatives, and then meet the same
    negatives. `seen` is the share of the documents that a model trained on. Skip-gram gives no
    probability to a word in its window, so a baseline's figures are NaN.

    >>> train, test = corpus.split((0.9, 0.1))
    >>> list(likelihood(fastdbe.train(train), test))
    ['model', 'positive', 'negative', 'log_likelihood', 'ranking', 'positions', 'seen']
    """
    by_name, corpus = named(models), own_corpus(models, corpus, "likelihood")
    scored = {name: model for name, model in by_name.items() if hasattr(model, "likelihood")}
    if not scored:
        raise InputError("needs a Bernoulli model: the skip-gram baselines have no likelihood")
    first = next(iter(scored.values()))
    for name, model in scored.items():
        alike = model.words == first.words and model.settings.negatives == first.settings.negatives
        if not alike or (model.counts.sum(axis=0) != first.counts.sum(axis=0)).any():
            raise InputError(
                f"the likelihood of {name!r} cannot be compared with the first model's: train "
                "them on the same documents, with the same vocabulary and number of negatives"
            )
    return pd.DataFrame(
        {
            "model": name,
            **(model.likelihood(corpus, seed=seed) if name in scored else {}),
            "seen": seen_share(model, corpus),
        }
        for name, model in by_name.items()
    )


def erasure(models: Models, corpus: Corpus | None = None) -> pd.DataFrame:
    """What each feature is worth: `model.importance`, for each model that has features.

    >>> erasure(model, test)[["feature", "scored_on"]]
      feature   scored_on
    0   state  given text
    """
    corpus = own_corpus(models, corpus, "erasure")
    tables = {
        name: model.importance(corpus).assign(seen=seen_share(model, corpus))
        for name, model in named(models).items()
        if getattr(model, "features", None)
    }
    if not tables:
        raise InputError("needs a model with features")
    return pd.concat(tables, names=["model"]).reset_index("model").reset_index(drop=True)


def compare(
    models: Any,
    corpus: Corpus,
    *,
    validation: Corpus | None = None,
    seeds: Seeds = 1,
    measure: Measure | None = None,
    **running: Any,
) -> pd.DataFrame:
    """Fit each model once for each seed, and score it on held-out documents. One row a fit.

    `models` maps names to what `Recipe.of` takes. They train on `corpus` and are scored on
    `validation`, or else on a tenth of `corpus` that is held out. The vocabulary comes from the
    training documents, and every fit meets the same negatives. `measure(model)` may return more
    columns. `running` takes the options of `run_jobs`: n_jobs, threads, checkpoint and progress.

    >>> table = compare({"plain": {}, "state": {"features": "state"}}, corpus, seeds=3)
    >>> table.groupby("model").size().to_dict()
    {'plain': 3, 'state': 3}
    """
    both = parts(corpus, validation)
    fits = [({"model": name}, recipe, *both) for name, recipe in recipes(models).items()]
    return _run(fits, seeds, measure, running)


def ablation(
    corpus: Corpus,
    features: Any,
    *,
    sets: Sequence[Sequence[str]] | None = None,
    attention: str | Sequence[str] = ("sum", "self", "context"),
    control: bool = True,
    options: Any = None,
    validation: Corpus | None = None,
    seeds: Seeds = 1,
    measure: Measure | None = None,
    **running: Any,
) -> pd.DataFrame:
    """`compare` sets of features under each attention, after the model with none.

    `features` is a list, or a dict that names groups of features. `sets` lists the names to try
    together: by default each alone, then all. With `control`, the largest set is also fitted with
    its features shuffled. `options` gives the other settings, as a dict or a fitted model.

    >>> table = ablation(corpus, ["state", "party"], attention="context")
    >>> table.features.unique().tolist()
    ['none', 'state', 'party', 'state & party']
    """
    if isinstance(features, Mapping):
        groups = {name: as_features(group) for name, group in features.items()}
    else:
        groups = {", ".join(feature.names): [feature] for feature in as_features(features)}
    if sets is None:
        sets = [[name] for name in groups] + [list(groups)] * (len(groups) > 1)
    sets = [[names] if isinstance(names, str) else names for names in sets]
    if not sets:
        raise InputError("needs features to leave out")
    if unknown := {name for names in sets for name in names} - set(groups):
        raise InputError(f"sets names {sorted(unknown)}, but the features are {list(groups)}")
    base, both = Recipe.of(options or {}), parts(corpus, validation)
    trials = [("none", "none", base.but(features=[]))]
    for kind in [attention] if isinstance(attention, str) else attention:
        for names in sets:
            chosen = [feature for name in names for feature in groups[name]]
            recipe = base.but(features=chosen, attention=kind)
            trials.append((kind, " & ".join(names), recipe))
            if control and names is max(sets, key=len):
                trials.append((kind, " & ".join(names), replace(recipe, shuffled=True)))
    fits = [
        ({"attention": kind, "features": name, "shuffled": recipe.shuffled}, recipe, *both)
        for kind, name, recipe in trials
    ]
    return _run(fits, seeds, measure, running)


def period_length(
    corpus: Corpus,
    periods: Sequence[Any] = ("year", "half", "quarter", "month"),
    *,
    options: Any = None,
    seeds: Seeds = 1,
    **running: Any,
) -> pd.DataFrame:
    """`compare` lengths of period on the same held-out documents.

    >>> table = period_length(corpus, ["year", "quarter"], options={"dim": 50})
    >>> table[["period", "periods"]]
        period  periods
    0     year        4
    1  quarter       16
    """
    periods = [periods] if isinstance(periods, str | int) else periods
    wholes = [corpus.with_period(period) for period in periods]
    if any(len(whole) < len(corpus) for whole in wholes):
        # Only documents that have a place under every length can be compared.
        dated = reduce(Corpus.with_period, periods, corpus)
        return period_length(dated, periods, options=options, seeds=seeds, **running)
    fits, test = [], held_out(corpus)
    for period, whole in zip(periods, wholes, strict=True):
        label = {"period": str(period), "periods": len(whole.periods)}
        fits.append((label, Recipe.of(options or {}), whole.take(~test), whole.take(test)))
    return _run(fits, seeds, None, running)


def seed_list(seeds: Seeds) -> list[int]:
    """The seeds that a number of repeats, or a list, stands for."""
    if not isinstance(seeds, Iterable):
        return list(range(check_integer("seeds", seeds, 1)))
    listed = [check_integer("a seed", seed, 0) for seed in seeds]
    if not listed:
        raise InputError("seeds must hold at least one seed")
    return listed


def parts(corpus: Corpus, validation: Corpus | None) -> tuple[Corpus, Corpus]:
    for part in (corpus, corpus if validation is None else validation):
        if not isinstance(part, Corpus):
            raise InputError(f"expected a Corpus, from Corpus.build, not {type(part).__name__}")
    return hold_out(corpus) if validation is None else (corpus, validation)


def _run(
    fits: Sequence[tuple[dict[str, Any], Recipe, Corpus, Corpus]],
    seeds: Seeds,
    measure: Measure | None,
    running: dict[str, Any],
) -> pd.DataFrame:
    labels, jobs, repeats = [], [], seed_list(seeds)
    warmups = WarmUps(2 * len(repeats))  # a shuffled control has its own
    for label, recipe, train, test in fits:
        recipe.check(train)
        for seed in repeats:
            labels.append({**label, "seed": seed})
            jobs.append(partial(fit_and_score, recipe, train, test, seed, measure, warmups=warmups))
    scores = run_jobs(jobs, **running)
    return pd.DataFrame(label | score for label, score in zip(labels, scores, strict=True))


def fit_and_score(
    recipe: Recipe,
    train: Corpus,
    test: Corpus,
    seed: int,
    measure: Measure | None,
    *,
    threads: int | None,
    warmups: WarmUps | None = None,
) -> Scores:
    # The vocabulary is counted here, since recoded tokens would have to travel to the worker.
    model = recipe.fit(own_vocabulary(train), seed=seed, threads=threads, warmups=warmups)
    scores: Scores = {}
    if hasattr(model, "likelihood"):
        scores |= model.likelihood(recipe.prepare(test, seed))
    scores["seen"] = seen_share(model, test)
    return scores if measure is None else scores | dict(measure(model))
