"""Adds later periods to a trained model, and leaves the past as it is."""

import logging
import math
from dataclasses import replace
from typing import Any, TypeVar

import numpy as np

from fastdbe.corpus import Corpus
from fastdbe.corpus.coding import align_periods, as_corpus, extended
from fastdbe.corpus.counts import Counts
from fastdbe.corpus.lemmas import with_forms_of
from fastdbe.corpus.periods import merged_labels
from fastdbe.embeddings.embeddings import Embeddings
from fastdbe.engine.parameters import Parameters, copy_rows
from fastdbe.support.errors import InputError
from fastdbe.support.progress import Progress
from fastdbe.support.resources import resolve_threads
from fastdbe.training import start
from fastdbe.training.extend import extend
from fastdbe.training.fit import Fit, Fixed
from fastdbe.training.memory import check_memory
from fastdbe.training.sampling import Sampling, noise_weights
from fastdbe.training.schedule import Stage, main_stages, phase_stages, plan_stages

logger = logging.getLogger(__name__)

Fitted = TypeVar("Fitted", bound=Embeddings)
#: A gap of more periods than this, and than the model has, is taken for a mistyped date.
LONGEST_GAP = 12
#: The static model meets all the text again once that has grown so much; else only new words learn.
GROWTH = 1.02


def update(
    model: Fitted,
    new_data: Any,
    *,
    epochs: int | None = None,
    threads: int | None = None,
    progress: bool | None = None,
    **reading: Any,
) -> Fitted:
    """A new model that also covers the periods of `new_data`, which must come after the model's.

    Words are counted and tested over all text so far, and those that changed move. Earlier
    periods' vectors, the context vectors of known words and all feature parameters stay fixed.
    A model without its corpus has only the new text to go by, and logs what it lacks.

    Args:
        new_data: A `Corpus`, or a source that is read as the model's was, unless options of
            `Corpus.build` follow. Pass a `tokenizer` of your own again.
        epochs: As in `train`; by default the model's.

    >>> model.update("posts_2022.csv").periods
    ['2018', '2019', '2020', '2021', '2022']
    """
    if not model.settings.dynamic:
        raise InputError("update adds periods, which a model with dynamic=False does not have")
    running = replace(
        model.settings,
        epochs=model.settings.epochs if epochs is None else epochs,
        threads=resolve_threads(threads)
        if threads is not None
        else min(model.settings.threads, model.threads),
    )
    new = _read(model, new_data, reading, threads=running.threads, progress=progress)
    text = _text_so_far(model, new, _periods(model, new))
    check_memory(running, text, len(model.communities), kept=model.parameters)
    recent = text.take(text.period_ids >= len(model.periods))
    grown = _grown(model, text)
    grown.settings, grown.threads = running, running.threads

    # The static model meets all text alike, so that the test of change cannot tell new from old.
    warm = plan_stages(running)[-1].phase[0]
    passes = min(math.ceil(2 * warm * recent.n_tokens / text.n_tokens), warm)
    stages, old = main_stages(running, warm), len(model.words)
    whole = model.corpus is not None and _has_grown(text.n_tokens, recent.n_tokens)
    read = text if whole or model.corpus is None else _with_new_words(text, old)
    work = passes * read.n_tokens + (running.epochs - warm) * recent.n_tokens
    with Progress("Updating", work, show=progress) as bar:
        fixed = Fixed() if whole else Fixed(old, np.arange(len(text.words)) < old)
        warmup = phase_stages(0, passes, True, running.learning_rate)
        if len(read):
            _fit(replace(grown, features=[], stages=[]), read, warmup, fixed, bar)
        _fit(grown, recent, stages, extend(grown, model, recent), bar)

    done = model.stages[-1]["epoch"] - warm
    added = [s | {"epoch": done + s["epoch"], "phase": "update"} for s in grown.stages]
    grown.settings, grown.stages = model.settings, model.stages + added
    if "words" in model.evidence:  # It still vouches for those words, if not all were tested again.
        grown.evidence.setdefault("words", model.evidence["words"])
    if model.corpus is None:
        grown.corpus, grown.usage, grown.evidence = None, None, {}
    return type(model).of(grown)


def _has_grown(tokens: int, added: int) -> bool:
    """Whether the text has passed a power of GROWTH, as a series of small updates too will."""
    return int(math.log(tokens, GROWTH)) > int(math.log(max(tokens - added, 1), GROWTH))


def _with_new_words(text: Corpus, old: int) -> Corpus:
    """The documents, old and new, that have any word after the `old` ones."""
    (places,) = np.nonzero(text.tokens >= old)
    return text.take(np.searchsorted(places, text.ends) > np.searchsorted(places, text.starts))


def _read(model: Embeddings, data: Any, reading: dict[str, Any], **running: Any) -> Corpus:
    corpus = as_corpus(data, reading, model.corpus_options, model.corpus, **running)
    align_periods(corpus, model.periods, model.corpus_options)
    needed = [feature.columns for feature in model.features if (feature.codes(corpus) < 0).all()]
    for columns in needed + ([[model.community]] if model.community else []):
        if not set(columns) & set(corpus.columns):
            raise InputError(
                f"the new data lacks the column {columns[0]!r}, which the model uses: add it, or "
                "pass metadata= again"
            )
    return corpus


def _periods(model: Embeddings, new: Corpus) -> list[str]:
    """The model's periods and then the new ones, with any gap between them."""
    periods = merged_labels(
        [model.periods, new.periods], model.corpus_options["period"], new.options
    )
    periods = periods[periods.index(model.periods[0]) :]
    places = align_periods(new, periods, model.corpus_options)
    if places.min() < len(model.periods):
        raise InputError(
            f"update adds periods after {model.periods[-1]}, but the new data has documents in "
            f"{new.periods[new.period_ids[places.argmin()]]}: leave those out, or train again on "
            "everything"
        )
    # One stray document far ahead would put all later updates in the model's past.
    used, documents = np.unique(places, return_counts=True)
    gaps = np.diff(used, prepend=len(model.periods) - 1) - 1
    later = np.cumsum(documents[::-1])[::-1]
    stray = (gaps > 0) & (later <= max(0.01 * len(new), 1)) & (later < len(new))
    stray |= (gaps > max(LONGEST_GAP, len(model.periods))) & (later < len(new) / 2)
    if stray.any():
        first = int(stray.argmax())
        row = new.rows[places == used[first]][0]
        raise InputError(
            f"{later[first]:,} of the {len(new):,} new documents are dated {periods[used[first]]} "
            f"or later, after a gap (first in data row {row + 1:,}). No later update could add the "
            "periods before them: mend those dates, or add them in an update of their own"
        )
    return periods[: used[-1] + 1]


def _text_so_far(model: Embeddings, new: Corpus, periods: list[str]) -> Corpus:
    """All documents at hand, in the model's words and then those that a full fit would add."""
    if model.corpus is None:
        logger.warning(
            "This model has no corpus, so new words are counted in the new text alone and recorded "
            "as absent before it, and only wholesale changes of meaning move a vector. Use "
            "fastdbe.load(path, corpus=corpus) to update from all the text."
        )
        text = new
    else:
        limits = new.options["min_count"], new.options["max_words"]
        text = Corpus.concat([model.corpus, new], model.words).with_vocabulary(*limits)
    text = text.with_words(extended(model.words, text))
    places = align_periods(text, periods, model.corpus_options)
    return text.replace(period_ids=places, periods=periods)


def _grown(model: Embeddings, text: Corpus) -> Embeddings:
    """A static model of `text`, which starts from the old one."""
    dim, old, words = model.settings.dim, len(model.words), len(text.words)
    counts = np.array(text.counts)
    counts[: len(model.periods), :old] = model.counts
    totals = counts.sum(axis=0)
    fresh = noise_weights(totals)
    noise = np.append(model.noise, fresh[old:] * model.noise.sum() / fresh[:old].sum())
    rng = np.random.default_rng([model.settings.seed, 4])
    context = copy_rows(model.static.context, dim, words)
    target = copy_rows(model.static.target.rows, dim, words)
    for rows in (context, target):
        rows[old:, :dim] = start.random_vectors(rng, words - old, dim, start.START_NORM)
    target[old:, dim] = start.log_odds(totals, noise, model.settings)[old:]
    static = Parameters.static(dim, context, target)
    auto = model.settings.smoothing == "auto"
    return Embeddings(
        words=text.words,
        periods=text.periods,
        sparse_counts=Counts.of(counts),
        noise=noise,
        settings=model.settings,
        walk=None if auto else model.walk,
        corpus_options=with_forms_of(model.corpus_options, text.options),
        parameters=static,
        static=static,
        features=model.features,
        presence=model.presence,
        pretrained=model.pretrained,
        support=None if model.support is None else np.append(model.support, totals[old:]),
        corpus=text,
    )


def _fit(model: Embeddings, text: Corpus, stages: list[Stage], fixed: Fixed, bar: Progress) -> None:
    """Train with the negatives and the thinning that suit `text`.

    Both move the log odds by known amounts, which the periods' shifts carry meanwhile.
    """
    counts, target = text.counts.sum(axis=0), model.parameters.target
    noise, shifts = noise_weights(counts), target.cells["shift"].copy()
    odds = np.log(model.noise / model.noise.sum() / (noise / noise.sum()))
    target.cells["shift"] += Sampling.of(counts, model.settings).thinning + odds
    fit = Fit(replace(model, noise=noise), text, bar, fixed)
    for stage in stages:
        fit.run(stage)
    target.cells["shift"] = shifts
