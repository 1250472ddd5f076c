"""Run every study that a model's corpus allows, and say what the others need."""

from __future__ import annotations

import logging
import math
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property, partial
from importlib.util import find_spec
from typing import Any

import joblib
import pandas as pd

from fastdbe import baselines as skipgrams
from fastdbe.corpus import Corpus
from fastdbe.corpus.sampling import hold_out, sample
from fastdbe.evaluate import detection, geometry, heldout, probes, supervised
from fastdbe.evaluate.lanes import run_lanes
from fastdbe.evaluate.parses import Parse, Parses, parts_of_speech, read_parses
from fastdbe.evaluate.recipes import Recipe, own_vocabulary
from fastdbe.evaluate.topics import TopicVectors
from fastdbe.model.model import Model
from fastdbe.pretrained import read_vectors
from fastdbe.support.errors import DivergenceError, InputError, check_choice, check_integer
from fastdbe.support.extras import how_to_install
from fastdbe.support.resources import resolve_threads
from fastdbe.support.storage import StrPath
from fastdbe.training.warmups import WarmUps

log = logging.getLogger(__name__)

STUDIES = (
    "likelihood",
    "period_length",
    "similarity",
    "synthetic",
    "planted",
    "gold",
    "sentiment",
    "hashtag",
    "topic",
    "conversation",
    "ablation",
    "erasure",
    "prototypicality",
    "smoothness",
    "probing",
)
_APART = ("synthetic", "ablation", "planted", "period_length")  # which make fits of their own
_PERIODS = (500, 100, 50, 25, 10, 5, "year", "half", "quarter", "month", "week", "day")
_MOST_PERIODS = 64

Outcome = tuple[dict[str, float], str]


def run_all(
    model: Model,
    *,
    studies: Sequence[str] | None = None,
    baselines: bool = True,
    max_tokens: int = 2_000_000,
    topic: str | None = None,
    parses: Parses | None = None,
    senteval: StrPath | Sequence[StrPath] | None = None,
    gold: Any = None,
    pretrained: Any = None,
    seed: int = 0,
    threads: int | None = None,
    checkpoint: StrPath | None = None,
    on_study: Callable[[str], None] = lambda name: None,
) -> dict[str, dict[str, Any]]:
    """Run the studies, and return for each its `status`, `metrics`, `reason` and `note`.

    A study is `"ok"`, with a note on what was scored; `"skipped"`, with what it needs as the
    reason; or `"failed"`, if a fit diverged. The model has met all of its corpus, so the studies
    that score text hold a fifth out and fit the model's settings again, on at most `max_tokens`
    tokens of the rest. A model that started from `pretrained` vectors needs them again for that.
    The metrics of baselines start with their names. `on_study` is told of each study as it begins.

    >>> results = run_all(model, studies=["likelihood", "hashtag"])
    >>> results["hashtag"]["metrics"]["classes"]
    4
    """
    names = STUDIES if not studies else [studies] if isinstance(studies, str) else studies
    for name in names:
        check_choice("a study", name, STUDIES)
    corpus = model.require_corpus("evaluation")
    # A mistake in what the user named is an error, and no reason to skip a study.
    if topic is not None:
        corpus.codes(topic)
    if senteval:
        probes.read_senteval(senteval)
    start = {}
    if pretrained is not None:
        start["pretrained"] = dict(zip(*read_vectors(pretrained, corpus.words), strict=True))
    threads = resolve_threads(threads)
    suite = _Suite(
        model=model,
        corpus=corpus,
        start=start,
        baselines=baselines,
        max_tokens=check_integer("max_tokens", max_tokens, 1000),
        column=topic,
        parses=read_parses(parses) if parses else None,
        senteval=senteval or None,
        ratings=None if gold is None else detection.read_ratings(gold),
        seed=check_integer("seed", seed, 0),
        running={"threads": threads, "checkpoint": checkpoint, "progress": False},
    )
    results: dict[str, dict[str, Any]] = {}

    def run(lane: list[str], share: int) -> Iterator[None]:
        own = replace(suite, running=suite.running | {"threads": share})
        for name in lane:
            log.info("Running the study %s", name)
            on_study(name)
            results[name] = _attempt(getattr(own, name))
            yield

    run_lanes([partial(run, lane) for lane in _lanes(names, threads)], threads)
    return {name: results[name] for name in names}


def _lanes(names: Sequence[str], threads: int) -> list[list[str]]:
    """The studies in lists that can run side by side, longest first.

    Small fits gain more from that than from threads of their own. A joblib backend that the caller
    has chosen runs them side by side already.
    """
    names = list(dict.fromkeys(names))
    if threads == 1 or joblib.effective_n_jobs(None) > 1:
        return [names]
    lanes = [[name] for name in _APART if name in names]
    lanes.insert(1, [name for name in names if name not in _APART])
    return list(filter(None, lanes))


def _attempt(study: Callable[[], Outcome]) -> dict[str, Any]:
    try:
        metrics, note = study()
    except InputError as error:
        status = "failed" if isinstance(error, DivergenceError) else "skipped"
        return {"status": status, "metrics": {}, "reason": str(error), "note": None}
    return {"status": "ok", "metrics": metrics, "reason": None, "note": note}


@dataclass(kw_only=True)
class _Suite:
    """One method for each study. They share the split and the fits, made on first use."""

    model: Model
    corpus: Corpus
    start: dict[str, Any]
    baselines: bool
    max_tokens: int
    column: str | None
    parses: list[Parse] | None
    senteval: Any
    ratings: pd.DataFrame | None
    seed: int
    running: dict[str, Any]
    warmups: WarmUps = field(default_factory=lambda: WarmUps(1))

    @cached_property
    def recipe(self) -> Recipe:
        return Recipe.of(self.model, **self.start)

    @cached_property
    def parts(self) -> tuple[Corpus, Corpus]:
        return hold_out(self.corpus, 0.2, self.seed)

    @cached_property
    def train(self) -> Corpus:
        return own_vocabulary(sample(self.parts[0], self.max_tokens, self.seed))

    @cached_property
    def test(self) -> Corpus:
        return sample(self.parts[1], self.max_tokens // 2, self.seed)

    @cached_property
    def refit(self) -> Model:
        return self._fit(self.recipe)

    @cached_property
    def rivals(self) -> dict[str, Recipe]:
        shape = {"dim": self.model.settings.dim, "window": self.model.settings.window}
        wanted = self.baselines and find_spec("gensim") is not None
        return {name: Recipe(shape, name) for name in skipgrams.METHODS if wanted}

    @cached_property
    def models(self) -> dict[str, Any]:
        if not self.rivals:
            return {"model": self.refit}
        skipgram = self._fit(self.rivals["skipgram"])
        return {
            "model": self.refit,
            "skipgram": skipgram,
            "histwords": skipgram.aligned(),
            "incremental": self._fit(self.rivals["incremental"]),
        }

    @property
    def topical(self) -> dict[str, Any]:
        """For studies of what texts are about, the model's topic vectors as well."""
        return self.models | {TopicVectors.method: TopicVectors(self.refit)}

    @property
    def detectors(self) -> dict[str, Recipe]:
        """For studies that fit many times, just the baseline that is made for change."""
        if not self.model.settings.dynamic:
            raise InputError("needs a dynamic model")
        rival = {name: recipe for name, recipe in self.rivals.items() if name == "histwords"}
        return {"model": self.recipe, **rival}

    def _fit(self, recipe: Recipe) -> Any:
        threads = self.running["threads"]
        return recipe.fit(self.train, seed=self.seed, threads=threads, warmups=self.warmups)

    def _held_out(self, *more: str) -> str:
        whole = self.parts[0].n_tokens
        sampled = len(self.train) < len(self.parts[0]) or whole > self.max_tokens
        of = f", sampled from {whole:,}" if sampled else ""
        start = f"Held-out documents, after a refit on {self.train.n_tokens:,} tokens{of}."
        return " ".join([start, *more]).strip()

    def _no_gensim(self) -> str:
        missing = self.baselines and not self.rivals
        return f"The baselines need {how_to_install('gensim')}." if missing else ""

    def likelihood(self) -> Outcome:
        fits = {"model": self.refit}
        if self.model.settings.dynamic and len(self.corpus.periods) > 1:
            fits["static"] = self._fit(self.recipe.but(dynamic=False))
        return _flat(heldout.likelihood(fits, self.test, seed=self.seed)), self._held_out()

    def period_length(self) -> Outcome:
        part, periods = sample(self.corpus, self.max_tokens, self.seed), {}
        if self.corpus.options["period"] is None:
            raise InputError("needs dates, and the periods are the time column's own values")
        for period in _PERIODS:
            try:
                count = len(part.with_period(period).periods)
            except InputError:
                break
            if count > _MOST_PERIODS:
                break
            periods[count] = period
        chosen = [period for count, period in periods.items() if count > 1][-4:]
        if len(chosen) < 2:
            raise InputError("needs dates that can be divided into periods of two lengths")
        table = heldout.period_length(
            part, chosen, options=self.recipe, seeds=[self.seed], **self.running
        )
        table["period"] = table["period"].str.replace(r"^(\d+)$", r"\1 years", regex=True)
        best = table["period"][table["log_likelihood"].idxmax()]
        note = f"Refits on {part.n_tokens:,} tokens less a held-out tenth. Best: {best}."
        return _flat(table[["period", "log_likelihood", "ranking"]], "period"), note

    def similarity(self) -> Outcome:
        held, source = self.parts[1], "Categories are topics."
        try:
            column = supervised.find_topics(self.model, held, self.column)
        except InputError as error:
            column, source = supervised.hashtag_labeller(held, 15), "Categories are hashtags."
            if len(set(column(held)) - {None}) < 2:
                raise InputError(f"{error}; hashtags would do too") from error
        triplets = geometry.category_triplets(held, column, min_count=5)
        table = geometry.similarity(self.topical, held, triplets=triplets, seed=self.seed)
        if table["period_alone"][0] > table["nmi"][0]:
            source += " They follow the periods, which favours unaligned skip-gram."
        return _flat(table), self._held_out(source, self._no_gensim())

    def synthetic(self) -> Outcome:
        tokens = max(self.max_tokens // 10, min(self.max_tokens, 50_000))
        table = detection.synthetic(
            self.detectors,
            self.corpus,
            probabilities=(0.2, 0.6, 1.0),
            tags=parts_of_speech(self.parses) if self.parses else None,
            tokens=tokens,
            score=detection.SCORES,
            seeds=[self.seed],
            **self.running,
        )
        table["probability"] = (table["probability"] * 100).map("{:.0f}%".format)
        notes = [f"Refits on six copies of at most {tokens:,} tokens.", self._no_gensim()]
        notes += [] if self.parses else ["The syntactic variant needs parses for parts of speech."]
        table = table[["model", "score", "variant", "probability", "mrr", "filtered_mrr"]]
        return _flat(table, "variant", "probability"), " ".join(filter(None, notes))

    def planted(self) -> Outcome:
        part = sample(self.corpus, self.max_tokens, self.seed)
        table = detection.planted(
            self.detectors, part, score=detection.SCORES, seeds=[self.seed], **self.running
        )
        note = f"Refits on {part.n_tokens:,} tokens, dealt into two periods. {self._no_gensim()}"
        return _flat(table.drop(columns="seed")), note.strip()

    def gold(self) -> Outcome:
        if self.ratings is None:
            raise InputError("needs a list of words with ratings of change (gold=, or --gold)")
        table = detection.gold(self.model, self.ratings, score=detection.SCORES)
        return _flat(table), "The model's own vectors, and its changes()."

    def _classify(
        self, build: Callable[..., supervised.Task], topical: bool = False, **options: Any
    ) -> Outcome:
        task = build(self.parts[1], train=self.parts[0], seed=self.seed, **options)
        table = supervised.classify(self.topical if topical else self.models, task, seed=self.seed)
        test = f"p_value is against {table['against'][0]}." if "against" in table else ""
        return _flat(table), self._held_out(test, self._no_gensim())

    def sentiment(self) -> Outcome:
        return self._classify(supervised.sentiment_task)

    def hashtag(self) -> Outcome:
        return self._classify(supervised.hashtag_task, topical=True)

    def topic(self) -> Outcome:
        column = supervised.find_topics(self.model, self.corpus, self.column)
        return self._classify(supervised.topic_task, topical=True, column=column)

    def conversation(self) -> Outcome:
        return self._classify(supervised.conversation_task)

    def ablation(self) -> Outcome:
        if not self.model.features:
            raise InputError("needs a model with features")
        table = heldout.ablation(
            self.train,
            self.recipe.options["features"],
            # One feature has the weight 1 under every attention.
            attention=("sum", "self", "context") if len(self.model.features) > 1 else "sum",
            options=self.recipe.but(community=None),
            validation=self.test,
            seeds=[self.seed],
            **self.running,
        )
        trial = table["attention"] + "." + table["features"]
        trial = trial.where(table["attention"] != "none", "none")
        table["trial"] = trial + table["shuffled"].map({True: ".shuffled", False: ""})
        note = self._held_out("Without communities." if self.model.community else "")
        return _flat(table[["trial", "log_likelihood", "ranking"]], "trial"), note

    def erasure(self) -> Outcome:
        if not self.model.features:
            raise InputError("needs a model with features")
        table = heldout.erasure(self.refit, self.test).drop(columns="seen")
        return _flat(table, "feature"), self._held_out()

    def prototypicality(self) -> Outcome:
        table = geometry.prototypicality(self.model, seed=self.seed).drop(columns="words")
        table["clusters"] = table["clusters"].map("{} clusters".format)
        return _flat(table, "clusters"), "The model's own vectors, first period against last."

    def smoothness(self) -> Outcome:
        metrics = _flat(geometry.smoothness(self.model, seed=self.seed))
        if not self.rivals:
            return metrics, f"The model's own vectors. {self._no_gensim()}".strip()
        if self.model.pretrained and not self.start:
            return metrics, "The model's own vectors. A refit needs its pretrained vectors."
        fits = {"refit" if name == "model" else name: fit for name, fit in self.models.items()}
        try:
            metrics |= _flat(geometry.smoothness(fits, seed=self.seed).drop(columns="pairs"))
        except InputError:
            return metrics, "The model's own vectors. The sample is too thin for the baselines."
        note = f"refit and the baselines trained on {self.train.n_tokens:,} tokens"
        return metrics, f"The model's own vectors; {note}."

    def probing(self) -> Outcome:
        table = probes.probing(
            self.models, self.parts[1], parses=self.parses, senteval=self.senteval, seed=self.seed
        )
        skipped = table.attrs["skipped"]
        missing = f"Left out: {probes.explain(skipped)}." if skipped else ""
        table = table[["model", "task", "accuracy", "majority", "examples"]]
        return _flat(table, "task"), self._held_out(missing, self._no_gensim())


# These describe a task, and are the same for every model.
_SHARED = {"majority", "classes", "examples", "seen", "positions", "triplets", "categories"}
_SHARED |= {"period_alone"}


def _flat(table: pd.DataFrame, *keys: str) -> dict[str, float]:
    """A table's finite numbers, each named by any baseline or `changes`, `keys` and column."""
    metrics = {}
    for row in table.to_dict("records"):
        rival = [] if row.get("model", "model") == "model" else [row["model"]]
        test = ["changes"] if row.get("score") == "changes" else []
        prefix = [*rival, *test, *(str(row[key]) for key in keys)]
        for column, value in row.items():
            number = isinstance(value, int | float) and math.isfinite(value)
            if number and not (rival and column in _SHARED):
                metrics[".".join([*prefix, column])] = value
    return metrics
