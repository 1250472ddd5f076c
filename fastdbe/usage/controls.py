"""Controls: columns whose values divide the documents into strata, compared only within."""

from collections.abc import Iterable, Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from fastdbe.corpus import Corpus
from fastdbe.corpus.canonical import in_sorted_order
from fastdbe.corpus.columns import find_column, matches
from fastdbe.features import IncomeClass
from fastdbe.support.arrays import ratio, spread
from fastdbe.support.errors import InputError
from fastdbe.usage.native import loops
from fastdbe.usage.scope import Scope

# Comparing like with like is possible if this share of the variance of time lies within the groups.
WITHIN_SHARE = 0.1


class Control(NamedTuple):
    """A column, and the description of the model's feature on it, if there is one."""

    column: str
    feature: Mapping[str, Any] | None = None


class Covariate(NamedTuple):
    """A control's value in each document, as a code from 0. A missing value has one too."""

    name: str
    codes: np.ndarray
    required: bool  # asked for, and so not to be passed over
    ordered: bool = False  # by the numbers that the codes stand for


def default_controls(features: Iterable[Mapping[str, Any]], community: str | None) -> list[Control]:
    """A model's community, and the controls among its features (`settings.features`).

    >>> from fastdbe.features import Author, Categorical
    >>> features = [Categorical("state", "party").describe(), Author().describe()]
    >>> [control.column for control in default_controls(features, "forum")]
    ['forum', 'state', 'party']
    """
    controls = [] if community is None else [Control(community, {"kind": "Categorical"})]
    for feature in features:
        if feature["kind"] == "Categorical":
            controls += [Control(column, feature) for column in feature["columns"]]
        elif feature["kind"] == "IncomeClass":
            controls.append(Control(feature["column"], feature))
    return controls


def read_controls(
    corpus: Corpus, defaults: Sequence[Control], scope: Scope, apart_from: str | None
) -> tuple[list[Covariate], list[str]]:
    """The controls that were asked for or else the default ones, and notes on any that lack.

    Neither the witnesses nor the column `apart_from` are a default control.
    """
    features, absent = {control.column: control.feature for control in defaults}, []
    if scope.control is None:
        barred = [name for name in (corpus.author, scope.by, apart_from) if name]
        columns = [name for name in features if not matches(name, barred)]
        absent = [name for name in columns if not matches(name, corpus.columns)]
    else:
        columns = [find_column(name, corpus.columns, "the corpus") for name in scope.control]
    columns = [name for name in dict.fromkeys(columns) if name not in absent]
    asked = scope.control is not None
    covariates = [
        read_control(corpus, Control(n, features.get(n)), asked, len(columns)) for n in columns
    ]
    return covariates, [f"Not controlled for {name!r}: the corpus lacks it." for name in absent]


def read_control(corpus: Corpus, control: Control, required: bool, among: int) -> Covariate:
    """Code a control, one `among` so many. A numeric one is cut at its quantiles if need be."""
    column, feature = control
    if feature is not None and feature["kind"] == "IncomeClass":
        income = IncomeClass(column, classes=feature["classes"])
        (classes,) = income.fit(corpus, word_vectors=np.empty((0, 0)), seed=0, threads=1)
        return Covariate(column, classes.codes(corpus) + 1, required, ordered=True)
    codes, values = in_sorted_order(corpus.cells(column))
    numbers = pd.to_numeric(pd.Series(values, dtype=object), errors="coerce").to_numpy(float)
    known = np.isfinite(numbers)
    if feature is not None or column == corpus.author or 2 * known.sum() <= len(values):
        return Covariate(column, codes + 1, required)
    ranks = spread(np.where(known, np.unique(numbers, return_inverse=True)[1], -1), codes) + 1
    if among > 1 or len(values) ** 2 > len(codes):
        # As in a histogram, the classes narrow with more documents and widen with more columns.
        sizes = np.bincount(ranks)
        classes = (np.cumsum(sizes) - sizes / 2) / len(codes) * len(codes) ** (1 / (2 + among))
        ranks = np.where(ranks > 0, classes.astype(np.int32)[ranks] + 1, 0)
    return Covariate(column, ranks, required, ordered=True)


def stratify(
    covariates: Sequence[Covariate], documents: np.ndarray, spans: np.ndarray, witnesses: np.ndarray
) -> tuple[np.ndarray, list[str], list[str]]:
    """The stratum of each of some documents, the names controlled, and notes on the others.

    Strata are numbered so that neighbours are alike: by the value of a lone numeric control, or
    else by their mean time, which is their propensity score.
    """
    strata = np.zeros(len(documents), np.int64)
    kept: list[Covariate] = []
    notes: list[str] = []
    if not covariates or not spans.any():
        return strata, [], notes
    least = min(_overlap(strata, spans, witnesses)[0], loops.MIN_WITNESSES)
    for covariate in covariates:
        codes = covariate.codes[documents]
        finer = pd.factorize(strata * (int(codes.max()) + 1) + codes, sort=True)[0]
        across, share = _overlap(finer, spans, witnesses)
        if across >= least and share >= WITHIN_SHARE:
            strata = finer
            kept.append(covariate)
            continue
        same = " and ".join(repr(control.name) for control in [*kept, covariate])
        problem = f"too few witnesses with the same {same} are on different sides of the comparison"
        if covariate.required:
            raise InputError(f"cannot control for {covariate.name!r}: {problem}")
        notes.append(f"Not controlled for {covariate.name!r}: {problem}.")
    if len(kept) > 1 or (kept and not kept[0].ordered):
        time = np.bincount(strata, spans) / np.bincount(strata)
        strata = np.argsort(np.argsort(time, kind="stable"))[strata]
    return strata, [covariate.name for covariate in kept], notes


def _overlap(strata: np.ndarray, spans: np.ndarray, witnesses: np.ndarray) -> tuple[int, float]:
    """The witnesses outside their stratum's main span, and time's share of variance in strata."""
    time, n_witnesses = np.arange(spans.max() + 1), int(witnesses.max()) + 1
    cells = pd.unique((strata * len(time) + spans) * n_witnesses + witnesses) // n_witnesses
    table = np.bincount(cells, minlength=(strata.max() + 1) * len(time)).reshape(-1, len(time))
    within, total = (
        np.sum(rows @ time**2 - (rows @ time) ** 2 / rows.sum(axis=-1))
        for rows in (table, table.sum(axis=0))
    )
    return int(table.sum() - table.max(axis=1).sum()), float(ratio(within, total))
