"""`train`: checks its options, reads the data and fits a model."""

import logging
from collections.abc import Callable, Iterable
from dataclasses import fields, replace
from functools import wraps
from typing import Any, ParamSpec

from fastdbe import isa
from fastdbe.change.changes import foresee
from fastdbe.corpus import Corpus
from fastdbe.corpus.coding import as_corpus, options_like
from fastdbe.corpus.columns import IfPresent
from fastdbe.corpus.keeping import check_columns
from fastdbe.embeddings.settings import Settings
from fastdbe.features import Feature, as_features
from fastdbe.model.model import Model
from fastdbe.support.errors import InputError
from fastdbe.support.resources import resolve_threads
from fastdbe.support.storage import StrPath
from fastdbe.training.checkpoint import options_in
from fastdbe.training.main import fit_embeddings
from fastdbe.training.schedule import default_epochs
from fastdbe.training.warmups import WarmUps

logger = logging.getLogger(__name__)
Options = ParamSpec("Options")


def _resuming(function: Callable[Options, Model]) -> Callable[Options, Model]:
    """Take the options that a call leaves out from its checkpoint, if that exists."""

    @wraps(function)
    def call(*args: Options.args, **given: Options.kwargs) -> Model:
        options: dict[str, Any] = given
        settings, reading = options_in(options.get("checkpoint"))
        settings.pop("threads", None)
        if settings and "features" not in options:
            settings["features"] = [Feature.described(item) for item in settings["features"]]
            if None in settings["features"]:
                raise InputError("the checkpoint's features came from your own tables: pass them")
        data = args[0] if args else options.get("data")
        if reading and not isinstance(data, Corpus):
            settings |= options_like(reading, data)
        return function(*args, **settings | options)

    return call


@_resuming
def train(
    data: Any,
    *,
    dim: int = Settings.dim,
    window: int = Settings.window,
    negatives: int = Settings.negatives,
    epochs: int | None = None,
    warmup: float = Settings.warmup,
    smoothing: float | str = Settings.smoothing,
    shrinkage: float | None = Settings.shrinkage,
    subsample: float | str = Settings.subsample,
    learning_rate: float = Settings.learning_rate,
    block: int = Settings.block,
    dynamic: bool = Settings.dynamic,
    bias: bool = Settings.bias,
    features: Iterable[Feature | str] = (),
    attention: str = Settings.attention,
    side: str = Settings.side,
    community: str | None = None,
    pretrained: Any = None,
    threads: int | None = None,
    seed: int = Settings.seed,
    progress: bool | None = None,
    checkpoint: StrPath | None = None,
    **reading: Any,
) -> Model:
    """Train dynamic Bernoulli embeddings.

    Args:
        data: A `Corpus`, or a source for `Corpus.build`, whose options may follow.
        dim: Coordinates in a word vector.
        window: Context words on each side of a position.
        negatives: Words drawn to compete with each observed word.
        epochs: Passes over the corpus, the warm-up included. None gives 10 up to 2.5M tokens,
            and fewer beyond: 3 from 16M on.
        warmup: The share of the epochs that sees no dates, features or communities.
        smoothing: `"auto"` measures each word's change after the warm-up, and lets that set its
            prior at each step in time. A number is the paper's λ, the precision of every step of
            every word; 0 leaves periods independent.
        shrinkage: λ0, the precision that holds vectors near zero, shared evenly among the
            periods. None is the paper's λ/1000, on the first period alone.
        subsample: Words more frequent than about this share train at only some of their
            positions, though they still serve as context. 0 keeps every token; `"auto"`
            thins the words with more than a few thousand uses and, from 16M tokens on, the
            negatives.
        learning_rate: The first step size, which then decays.
        block: Positions that share their negatives. 1 gives each position its own.
        dynamic: False gives one vector a word for all periods.
        bias: Whether each word has a bias that takes up its frequency in each period.
        features: Column names, or objects from `fastdbe.features`.
        attention: How features are weighed: `"sum"`, `"self"`, `"context"` or `"observed"`.
        side: Whether features join the `"context"` or, as in the paper, the `"target"`.
        community: A column whose values each get their own offsets to the word vectors.
        pretrained: Word vectors to start from: a word2vec file, `KeyedVectors` or a mapping.
        threads: None or -1 uses every usable core. With 1, a seed repeats bit for bit.
        seed: Seeds every random choice.
        progress: Whether to show a bar; None shows one on a terminal.
        checkpoint: A file that keeps the state between epochs. A call resumes from it, and
            takes from it the options that it leaves out.

    >>> train("posts.csv", period="year", author="author", dim=16)
    <fastdbe.Model: 43 words × 16 dimensions; 4 periods (2018 to 2021)>
    """
    return fit_model(data, dict(locals()), reading)


def _columns_used(settings: Settings) -> list[IfPresent]:
    """The columns that the community and the features name, which `columns` need not repeat."""
    named = [settings.community]
    for feature in settings.features:
        named += [feature.get("column"), feature.get("handle"), *feature.get("columns", ())]
    return [IfPresent(name) for name in named if isinstance(name, str) and name]


def fit_model(
    data: Any, options: dict[str, Any], reading: dict[str, Any], warmups: WarmUps | None = None
) -> Model:
    """`train`, with its own options apart from those of reading, and with any shared `warmups`."""
    wanted, epochs = as_features(options.get("features", ())), options.get("epochs")
    given = {part.name: options[part.name] for part in fields(Settings) if part.name in options}
    given["features"] = [feature.describe() for feature in wanted]
    given["threads"] = resolve_threads(options.get("threads"))
    given["epochs"] = Settings.epochs if epochs is None else epochs
    settings = Settings(**given)
    logger.info("training on %d threads with %s", settings.threads, isa.active())
    pretrained, checkpoint, progress = map(options.get, ("pretrained", "checkpoint", "progress"))
    if (columns := check_columns(reading.get("columns"))) is not None:
        reading = reading | {"columns": [*columns, *_columns_used(settings)]}
    corpus = as_corpus(data, reading, threads=settings.threads, progress=progress)
    if epochs is None:
        settings = replace(settings, epochs=default_epochs(corpus.n_tokens))
    return Model.of(
        fit_embeddings(corpus, settings, wanted, pretrained, checkpoint, progress, warmups, foresee)
    )
