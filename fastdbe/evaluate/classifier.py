"""Logistic regression on sums of word vectors, and the paired bootstrap test."""

from __future__ import annotations

import warnings
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property, partial
from itertools import chain
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd
from scipy import sparse

from fastdbe.baselines import Baseline
from fastdbe.embeddings.queries import Queries
from fastdbe.evaluate.common import Models, named, seen_share
from fastdbe.evaluate.topics import TopicVectors
from fastdbe.support.arrays import unit
from fastdbe.support.errors import InputError, check_choice

if TYPE_CHECKING:
    from fastdbe.corpus import Corpus

TRAIN = -1
FEWEST = 40
AVERAGES = {"macro": "f1", "micro": "micro_f1"}  # and their columns
_ROUNDS_AT_ONCE = 250
# Each text's weight against a penalty of 1. scikit-learn's option for the penalty itself is `C`
# before its release 1.10, and `alpha` from then on.
_TEXT_WEIGHT = 0.1


@dataclass(frozen=True, eq=False, kw_only=True)
class Task:
    """Labelled texts, as lists of words.

    `folds` says how each is used: `TRAIN` texts only teach the classifier, and those of fold k
    are predicted by a classifier that learns from all the others. `periods` is None for undated
    texts, which take the vectors of the model's largest period. `source` holds the documents
    that the predicted texts come from.
    """

    texts: list[list[str]]
    labels: list[str]
    folds: np.ndarray
    periods: list[str] | None = None
    source: Corpus | None = None

    def __post_init__(self) -> None:
        if len(self.texts) < FEWEST or not (self.folds >= 0).any():
            raise InputError(f"needs at least {FEWEST} examples, and has {len(self.texts)}")
        if any(len(set(self.classes[self.folds != fold])) < 2 for fold in self.test_folds):
            raise InputError("needs examples of at least two labels")

    @cached_property
    def classes(self) -> np.ndarray:
        """Each text's label, as a number."""
        return pd.factorize(np.array(self.labels, object), sort=True)[0]

    @property
    def test_folds(self) -> np.ndarray:
        """The folds that are predicted."""
        return np.unique(self.folds[self.folds >= 0])

    @property
    def truth(self) -> np.ndarray:
        """The classes of the predicted texts."""
        return self.classes[self.folds >= 0]

    @cached_property
    def bags(self) -> tuple[sparse.csr_array, list[str]]:
        """The counts of texts × words, and the words."""
        codes, words = pd.factorize(np.array(list(chain.from_iterable(self.texts)), object))
        bounds = np.cumsum([0, *map(len, self.texts)])
        counts = (np.ones(len(codes), np.float32), codes, bounds)
        return sparse.csr_array(counts, shape=(len(self.texts), len(words))), list(words)


def classify(models: Models, task: Task, *, average: str = "macro", seed: int = 0) -> pd.DataFrame:
    """Score each model on a task, and test it against the best baseline, or else the first model.

    A model may also be a function from lists of words to one vector each. The columns are
    `f1` (the macro average), `micro_f1`, `accuracy`, `majority` (the accuracy of the commonest
    label), `classes`, `examples` (predicted), `seen`, and with several models `against` and
    `p_value`. Those two go by the F-score that `average` names, `"macro"` or `"micro"`.

    >>> table = classify(model, fastdbe.evaluate.hashtag_task(test))
    >>> table[["model", "classes", "examples"]]
       model  classes  examples
    0  model        4        25
    """
    column = AVERAGES[check_choice("average", average, AVERAGES)]
    by_name, truth = named(models), task.truth
    guesses = {name: predict(model, task) for name, model in by_name.items()}
    table = pd.DataFrame(
        {
            "model": name,
            **{title: f_score(truth, guesses[name], kind) for kind, title in AVERAGES.items()},
            "accuracy": float(np.mean(truth == guesses[name])),
            "majority": np.bincount(truth).max() / len(truth),
            "classes": len(set(task.labels)),
            "examples": len(truth),
            "seen": 0.0 if task.source is None else seen_share(model, task.source),
        }
        for name, model in by_name.items()
    )
    if len(table) > 1:
        baselines = table[[isinstance(model, Baseline) for model in by_name.values()]]
        rival = table["model"][baselines[column].idxmax() if len(baselines) else 0]
        table["against"] = rival
        test = partial(paired_bootstrap, truth, second=guesses[rival], average=average, seed=seed)
        table["p_value"] = [np.nan if name == rival else test(guesses[name]) for name in guesses]
    return table


def predict(model: Any, task: Task) -> np.ndarray:
    """The class that a logistic regression on the model's vectors gives each predicted text."""
    from sklearn.exceptions import ConvergenceWarning
    from sklearn.linear_model import LogisticRegression

    vectors = np.asarray(model(task.texts)) if callable(model) else _sum_vectors(model, task)
    guesses = np.zeros(len(vectors), np.int32)
    for fold in task.test_folds:
        test = task.folds == fold
        inputs = _whiten(vectors, ~test)
        with warnings.catch_warnings():
            warnings.simplefilter("ignore", ConvergenceWarning)
            regression = LogisticRegression(tol=3e-4, max_iter=200)
            regression.fit(inputs[~test], task.classes[~test], sample_weight=_TEXT_WEIGHT)
        guesses[test] = regression.predict(inputs[test])
    return guesses[task.folds >= 0]


def _sum_vectors(model: Queries, task: Task) -> np.ndarray:
    bags, words = task.bags
    # Words from outside a corpus have not been through its tokeniser.
    rows = (
        model.find_words(words) if task.source is None else pd.Index(model.words).get_indexer(words)
    )
    bags, rows = bags[:, np.flatnonzero(rows >= 0)], rows[rows >= 0]
    largest = model.periods[int(model.period_tokens.argmax())]
    periods = np.array(task.periods or [largest] * len(task.texts))
    sums = np.zeros((len(periods), model.vectors(largest).shape[1]), np.float32)
    for period in np.unique(periods):
        texts = np.flatnonzero(periods == period)
        sums[texts] = bags[texts] @ model.vectors(str(period))[rows]
    return unit(sums) if isinstance(model, TopicVectors) else sums


def _whiten(vectors: np.ndarray, training: np.ndarray) -> np.ndarray:
    """Uncorrelated inputs of variance 1, so that one penalty suits every model's scale."""
    centered = vectors - vectors[training].mean(axis=0, dtype=np.float64)
    variances, axes = np.linalg.eigh(centered[training].T @ centered[training] / training.sum())
    floor = max(variances[-1] * 1e-8, 1e-30)
    return (centered @ (axes / np.sqrt(np.maximum(variances, floor)))).astype(np.float32)


def f_score(truth: np.ndarray, guesses: np.ndarray, average: str) -> float:
    """`"macro"` is the mean F-score of the classes that occur or are guessed.

    `"micro"` is that of all decisions pooled, which with one label a text is the accuracy.
    """
    return float(_f_scores(truth, guesses, average, np.ones((1, len(truth))))[0])


def _f_scores(truth: np.ndarray, guesses: np.ndarray, average: str, uses: np.ndarray) -> np.ndarray:
    """The F-score for each row of `uses`, which says how often each text counts."""
    classes = sparse.eye_array(max(truth.max(), guesses.max()) + 1, format="csr")
    sizes = uses @ (classes[truth] + classes[guesses])
    hits = (uses * (truth == guesses)) @ classes[truth]
    if check_choice("average", average, AVERAGES) == "micro":
        return np.asarray(2 * hits.sum(axis=1) / sizes.sum(axis=1))
    return np.asarray((2 * hits / np.maximum(sizes, 1)).sum(axis=1) / (sizes > 0).sum(axis=1))


def paired_bootstrap(
    truth: np.ndarray,
    first: np.ndarray,
    second: np.ndarray,
    *,
    average: str = "macro",
    rounds: int = 1000,
    seed: int = 0,
) -> float:
    """The two-sided p-value of the difference in F-score between two sets of guesses.

    >>> truth = np.arange(100) % 2
    >>> paired_bootstrap(truth, truth, 1 - truth) < 0.01
    True
    """
    # Texts with the same truth and guesses are alike, so a resample need only count each kind.
    kinds, counts = np.unique(np.array([truth, first, second], int), axis=1, return_counts=True)

    def differences(uses: np.ndarray) -> np.ndarray:
        ours, theirs = (_f_scores(kinds[0], guesses, average, uses) for guesses in kinds[1:])
        return np.asarray(ours - theirs)

    random, observed, extreme = np.random.default_rng(seed), differences(counts[None])[0], 0
    for done in range(0, rounds, _ROUNDS_AT_ONCE):
        uses = random.multinomial(
            len(truth), counts / len(truth), min(_ROUNDS_AT_ONCE, rounds - done)
        )
        # The margin keeps rounding from deciding ties, which micro averages often have.
        extreme += int((abs(differences(uses) - observed) >= abs(observed) - 1e-12).sum())
    return (extreme + 1) / (rounds + 1)


def balance(labels: Sequence[str] | np.ndarray, random: np.random.Generator) -> np.ndarray:
    """The indices of a random subset in which every label is as common as the rarest."""
    codes, values = pd.factorize(np.array(labels, object))
    fewest = np.bincount(codes).min() if len(values) else 0
    return cap(codes, fewest, random)


def cap(keys: Sequence[Any] | np.ndarray, most: int, random: np.random.Generator) -> np.ndarray:
    """The indices, in random order, of a subset with at most `most` items for each key."""
    order = random.permutation(len(keys))
    shuffled = pd.Series(np.array(keys, object)[order])
    # The commonest keys fill up first, so that the start of `order` has too many of them.
    return random.permutation(order[shuffled.groupby(shuffled).cumcount().to_numpy() < most])
