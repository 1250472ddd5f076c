"""How to fit a model again on other documents, and the parts and samples to fit it on."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import asdict, dataclass, field, fields, replace
from typing import Any

import numpy as np

from fastdbe import baselines
from fastdbe.corpus import Corpus
from fastdbe.embeddings.settings import Settings
from fastdbe.features import as_features
from fastdbe.model.train import fit_model
from fastdbe.support.errors import InputError, check_choice
from fastdbe.training.warmups import WarmUps

# These are for each fit to set, and no part of a recipe.
_RUNNING = ("seed", "threads", "progress", "checkpoint")
OPTIONS = {"pretrained", *_RUNNING, *(part.name for part in fields(Settings))}


@dataclass(frozen=True)
class Recipe:
    """The options of `train`, or of the baseline named by `method`.

    With `shuffled`, each document gets the features of another from its period: the control
    that shows how much of a gain is owed to the features' values.

    >>> Recipe({"features": ["state"]}, shuffled=True).fit(corpus)
    <fastdbe.Model: 43 words × 100 dimensions; 4 periods (2018 to 2021); features state>
    """

    options: Mapping[str, Any] = field(default_factory=dict)
    method: str = "dbe"
    shuffled: bool = False

    def __post_init__(self) -> None:
        check_choice("a method", self.method, ("dbe", *baselines.METHODS))
        options = {name: value for name, value in self.options.items() if name not in _RUNNING}
        object.__setattr__(self, "options", options)

    @classmethod
    def of(cls, source: Any, **options: Any) -> Recipe:
        """From a fitted model or baseline, a dict of `train`'s options, or a baseline's name.

        `options` replace the source's own. A model does not keep the vectors that it started
        from, so it needs them again as `pretrained`, or `pretrained=None` for a random start.
        """
        if getattr(source, "pretrained", False) and "pretrained" not in options:
            raise InputError(
                "needs the pretrained vectors that the model started from, which it does not keep: "
                "pass --pretrained, or pretrained= to run_all or Recipe.of"
            )
        return cls._of(source).but(**options)

    @classmethod
    def _of(cls, source: Any) -> Recipe:
        if isinstance(source, Recipe):
            return source
        if isinstance(source, str):
            return cls(method=source)
        if isinstance(source, Mapping):
            return cls(dict(source))
        if isinstance(source, baselines.Baseline):
            return cls(asdict(source.settings), source.method)
        if not hasattr(source, "settings"):
            raise InputError(
                f"expected a model, a dict of train's options or a baseline's name, not {source!r}"
            )
        features = [feature.spec() for feature in source.features]
        return cls({**asdict(source.settings), "features": features})

    def but(self, **options: Any) -> Recipe:
        """The same recipe with some options changed."""
        return replace(self, options={**self.options, **options})

    def check(self, corpus: Corpus) -> None:
        """Raise `InputError` for a bad option now, and not after hours of other fits."""
        options = dict(self.options)
        if self.method != "dbe":
            baselines.BaselineSettings.of(options)
            return
        if unknown := options.keys() - OPTIONS:
            raise InputError(f"train has no option {', '.join(sorted(unknown))} for a built corpus")
        Settings(**{k: v for k, v in options.items() if k not in ("features", "pretrained")})
        for feature in as_features(options.get("features")):
            feature.check(corpus)

    def prepare(self, corpus: Corpus, seed: int = 0) -> Corpus:
        """The documents as this recipe's models are to meet them, in training and in tests."""
        if not self.shuffled:
            return corpus
        places = np.argsort(corpus.period_ids, kind="stable")
        donors = np.empty(len(corpus), np.int64)
        keys = np.random.default_rng(seed).random(len(corpus))
        donors[places] = np.lexsort((keys, corpus.period_ids))
        return corpus.replace(starts=corpus.starts[donors], ends=corpus.ends[donors])

    def fit(
        self,
        corpus: Corpus,
        *,
        seed: int = 0,
        threads: int | None = None,
        warmups: WarmUps | None = None,
    ) -> Any:
        """Train on `corpus`, silently."""
        options = {**self.options, "seed": seed, "threads": threads}
        if self.method != "dbe":
            return getattr(baselines, self.method)(corpus, **options)
        reading = {name: value for name, value in options.items() if name not in OPTIONS}
        return fit_model(
            self.prepare(corpus, seed), options | {"progress": False}, reading, warmups
        )


def recipes(models: Any) -> dict[str, Recipe]:
    """Recipes by name, from anything that `Recipe.of` takes or a dict of such things."""
    if isinstance(models, Mapping) and models and not set(models) <= OPTIONS:
        return {str(name): Recipe.of(source) for name, source in models.items()}
    recipe = Recipe.of(models)
    return {"model" if recipe.method == "dbe" else recipe.method: recipe}


def own_vocabulary(corpus: Corpus) -> Corpus:
    """The corpus with a vocabulary counted in its own documents, under its own limits."""
    limits = {name: corpus.options[name] for name in ("min_count", "max_words")}
    return corpus.with_vocabulary(**limits)
