"""Studies of where words lie and how they move: similarity, prototypicality and smoothness."""

from __future__ import annotations

import warnings
from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from fastdbe.embeddings.queries import Queries
from fastdbe.evaluate.common import (
    Models,
    attested,
    named,
    own_corpus,
    seen_share,
)
from fastdbe.evaluate.supervised import Labeller, find_topics, topic_labeller
from fastdbe.support.arrays import unit
from fastdbe.support.errors import InputError, check_choice, check_integer, check_number

if TYPE_CHECKING:
    from fastdbe.corpus import Corpus


def category_triplets(
    corpus: Corpus,
    column: Any,
    *,
    min_share: float = 0.35,
    min_count: int = 10,
    per_category: int = 200,
) -> pd.DataFrame:
    """Words that belong to one category in one period: `word`, `period`, `category`, `strength`.

    Strength is the share of a word's uses in that period, among the documents with a category,
    that fall in its commonest category. Each word and category keep their strongest period.
    `column` may also be a fitted feature, or a function that labels a corpus's documents.

    >>> category_triplets(corpus, "section").query("word == 'tax'").category.tolist()
    ['law']
    """
    check_number("min_share", min_share, most=1)
    labeller: Labeller = column if callable(column) else topic_labeller(column)
    codes, categories = pd.factorize(np.array(labeller(corpus), object))
    if not 2 <= len(categories) <= 1000:
        raise InputError(f"needs 2 to 1,000 categories, and the documents have {len(categories):,}")
    words, parts = np.array(corpus.words, object), []
    for period in np.unique(corpus.period_ids[codes >= 0]):
        inside = corpus.period_ids == period
        counts = corpus.take(inside).count_by(codes[inside].astype(np.int32), len(categories))
        most = counts.max(axis=0)
        strength = most / np.maximum(counts.sum(axis=0), 1)
        kept = (strength >= min_share) & (most >= min_count)
        columns = {"word": words[kept], "period": corpus.periods[period]}
        columns |= {"category": categories[counts.argmax(axis=0)[kept]]}
        parts.append(pd.DataFrame(columns | {"strength": strength[kept], "count": most[kept]}))
    table = pd.concat(parts).sort_values(["strength", "count"], ascending=False, kind="stable")
    table = table.drop_duplicates(["word", "category"]).groupby("category").head(per_category)
    return table.drop(columns="count").reset_index(drop=True)


def similarity(
    models: Models,
    corpus: Corpus | None = None,
    *,
    column: Any = None,
    triplets: pd.DataFrame | None = None,
    min_count: int = 5,
    seed: int = 0,
) -> pd.DataFrame:
    """Cluster the vectors of word-period-category triplets, and compare clusters with categories.

    The triplets are given, or made by `category_triplets` from `corpus` and `column`. Those that
    every model has met `min_count` times are clustered by k-means on unit vectors. `nmi` is the
    mean normalised mutual information of five clusterings, and `chance` that of shuffled labels.
    `period_alone` is that of the periods themselves: vectors that are not aligned in time cluster
    by period, and so score near it whatever they know of meaning.

    >>> similarity(model, column="section")[["triplets", "categories"]]
       triplets  categories
    0        42           4
    """
    from sklearn.metrics import normalized_mutual_info_score as nmi

    by_name = named(models)
    if triplets is None:
        corpus = own_corpus(models, corpus, "similarity")
        triplets = category_triplets(corpus, find_topics(models, corpus, column))
    if not {"word", "period", "category"} <= set(triplets.columns):
        raise InputError("triplets must have the columns word, period and category")
    points = {name: _points(model, triplets, min_count) for name, model in by_name.items()}
    kept = np.all([vectors.any(axis=1) for vectors in points.values()], axis=0)
    truth, categories = pd.factorize(triplets["category"][kept])
    if len(categories) < 2 or len(truth) < 3 * len(categories):
        raise InputError(
            "needs words that are typical of two or more categories, and finds "
            f"{len(truth)} words in {len(categories)}"
        )
    shuffled = np.random.default_rng(seed).permutation(truth)
    rows = []
    for name, vectors in points.items():
        runs = [_kmeans(vectors[kept], len(categories), 5 * seed + run) for run in range(5)]
        rows.append(
            {
                "model": name,
                "nmi": np.mean([nmi(truth, clusters) for clusters in runs]),
                "chance": np.mean([nmi(shuffled, clusters) for clusters in runs]),
                "period_alone": nmi(truth, triplets["period"][kept].astype(str)),
                "triplets": len(truth),
                "categories": len(categories),
                "seen": np.nan if corpus is None else seen_share(by_name[name], corpus),
            }
        )
    return pd.DataFrame(rows)


def _points(model: Queries, triplets: pd.DataFrame, min_count: int) -> np.ndarray:
    """The unit vector of each triplet; zeros where the model has none."""
    rows = model.find_words(triplets["word"].tolist())
    periods = triplets["period"].astype(str).to_numpy()
    points = np.zeros((len(rows), model.vectors(model.periods[0]).shape[1]), np.float32)
    for period in set(periods) & set(model.periods):
        here = (periods == period) & (rows >= 0) & attested(model, period, min_count)[rows]
        points[here] = unit(model.vectors(period)[rows[here]])
    return points


def _kmeans(points: np.ndarray, clusters: int, seed: int) -> np.ndarray:
    from sklearn.cluster import KMeans
    from sklearn.exceptions import ConvergenceWarning

    with warnings.catch_warnings():
        warnings.simplefilter("ignore", ConvergenceWarning)
        return np.asarray(KMeans(clusters, n_init=1, random_state=seed).fit_predict(points))


def prototypicality(
    models: Models,
    *,
    start: Any = None,
    end: Any = None,
    clusters: Sequence[int] | None = None,
    clustered: str = "start",
    max_words: int = 5000,
    min_count: int = 10,
    seed: int = 0,
) -> pd.DataFrame:
    """Do words far from the centre of their cluster change more? (Dubossarsky et al., 2015)

    One row for each model and number of clusters. Change is the cosine distance between a word's
    vectors in two periods. `centroid` is its Pearson correlation with the distance, in the first
    period, from the cluster's mean, and `exemplar` with that from the word nearest to the mean.
    Rare words both lie far out and move by noise, so `controlled` gives `centroid` again with
    the log frequencies of both periods partialled out. With `clustered="both"`, as in the paper,
    each figure is the mean of those for clusters of the first period and of the last.

    >>> prototypicality(model, clusters=[2, 4])[["clusters", "words"]]
       clusters  words
    0         2     43
    1         4     43
    """
    check_choice("clustered", clustered, ("start", "both"))
    rows = []
    for name, model in named(models).items():
        periods = [model.periods[t] for t in model.period_range(start, end, "prototypicality")]
        known = attested(model, periods[0], min_count) & attested(model, periods[1], min_count)
        words = np.flatnonzero(known)[: check_integer("max_words", max_words, 20)]
        if len(words) < 20:
            raise InputError(
                f"needs 20 words with {min_count} uses in both {periods[0]} and {periods[1]}, "
                f"and finds {len(words)}"
            )
        before, after = (unit(model.vectors(period)[words]) for period in periods)
        change = np.square(after - before).sum(axis=1) / 2
        if not change.any():
            raise InputError("needs vectors that differ between periods, and the model is static")
        frequency = np.log(model.counts[[model.period_index(p) for p in periods]][:, words].T)
        usual = [k for k in (10, 50, 100, 250, 500) if 5 * k <= len(words)] or [len(words) // 5]
        for k in usual if clusters is None else clusters:
            check_integer("the number of clusters", k, 1, len(words) // 2)
            ends = [before, after] if clustered == "both" else [before]
            found = pd.DataFrame(_law(points, k, seed, change, frequency) for points in ends)
            rows.append({"model": name, "clusters": k, **found.mean(), "words": len(words)})
    return pd.DataFrame(rows)


def _law(
    points: np.ndarray, clusters: int, seed: int, change: np.ndarray, frequency: np.ndarray
) -> dict[str, float]:
    """The correlations of change with the words' places in the clusters of one period."""
    centroid, exemplar = _distances(points, _kmeans(points, clusters, seed))
    # An exemplar is at no distance from itself, and a lone word from its own mean.
    others = exemplar > 0
    return {
        "centroid": _correlation(centroid[others], change[others]),
        "exemplar": _correlation(exemplar[others], change[others]),
        "controlled": _correlation(centroid[others], change[others], frequency[others]),
    }


def _distances(points: np.ndarray, clusters: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Each point's cosine distance from its cluster's mean, and from its most central point."""
    centroid, exemplar = np.zeros((2, len(points)))
    for cluster in np.unique(clusters):
        members = points[inside := clusters == cluster]
        distances = 1 - members @ unit(members.mean(axis=0))
        centroid[inside] = distances
        exemplar[inside] = np.square(members - members[distances.argmin()]).sum(axis=1) / 2
    return centroid, exemplar


def _correlation(first: np.ndarray, second: np.ndarray, given: np.ndarray | None = None) -> float:
    """Pearson's r of what the columns of `given` leave unexplained."""
    design = np.column_stack([np.ones(len(first)), *([] if given is None else given.T)])
    pair = np.column_stack([first, second])
    rest = unit((pair - design @ np.linalg.lstsq(design, pair)[0]).T)
    return float(rest[0] @ rest[1])


def smoothness(
    models: Models,
    pairs: Sequence[tuple[str, str]] | None = None,
    *,
    min_count: int = 5,
    seed: int = 0,
) -> pd.DataFrame:
    """How evenly the similarity of word pairs moves from one period to the next.

    The default pairs are 1,000 random ones among the 2,000 commonest words. `step` is the mean
    absolute change of cosine between neighbouring periods in which both words occur. A model
    that never moves has none, so `directness` stands beside it: the net change as a share of all
    steps, which is 1 for paths that never turn back.

    >>> list(smoothness(model, [("mask", "wear")]))
    ['model', 'step', 'directness', 'pairs']
    """
    by_name = named(models)
    if pairs is None:
        common = next(iter(by_name.values())).words[:2000]
        draws = np.random.default_rng(seed).integers(len(common), size=(1000, 2))
        pairs = [(common[first], common[second]) for first, second in draws if first != second]
    rows = []
    for name, model in by_name.items():
        steps = np.diff(pair_similarities(model, pairs, min_count=min_count).to_numpy(), axis=0)
        if np.isnan(steps).all():
            raise InputError("needs pairs of words that occur in two successive periods")
        length = np.nansum(np.abs(steps))
        rows.append(
            {
                "model": name,
                "step": np.nanmean(np.abs(steps)),
                "directness": np.abs(np.nansum(steps, axis=0)).sum() / length if length else np.nan,
                "pairs": int(np.isfinite(steps).any(axis=0).sum()),
            }
        )
    return pd.DataFrame(rows)


def pair_similarities(
    model: Queries, pairs: Sequence[tuple[str, str]], *, min_count: int = 5
) -> pd.DataFrame:
    """The cosine of each pair (columns) in each period with documents; NaN where one is rare."""
    if len(pairs) == 0 or any(isinstance(pair, str) or len(pair) != 2 for pair in pairs):
        raise InputError("pairs must be a list of pairs of words, such as [('mask', 'wear')]")
    first, second = np.array([[model.word_index(word) for word in pair] for pair in pairs]).T
    rows = {}
    for period, counts in zip(model.periods, model.counts, strict=True):
        if counts.any():
            vectors, known = model.vectors(period), attested(model, period, min_count)
            cosines = (unit(vectors[first]) * unit(vectors[second])).sum(axis=1, dtype=float)
            rows[period] = np.where(known[first] & known[second], cosines, np.nan)
    return pd.DataFrame.from_dict(rows, orient="index", columns=[" – ".join(p) for p in pairs])
