"""Figures of the fitted vectors."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING, Any

import numpy as np

from fastdbe.corpus.index import representative_periods
from fastdbe.plot.drawing import (
    draw_curves,
    list_neighbors,
    marks,
    new_axes,
    period_axis,
    plain,
    widen,
)
from fastdbe.support.arrays import unit
from fastdbe.support.errors import InputError, check_integer
from fastdbe.usage import find_terms

if TYPE_CHECKING:
    from matplotlib.axes import Axes

    from fastdbe.change.analysis import Analysis


def word_path(
    model: Analysis,
    word: str,
    *,
    k: int = 5,
    labels: int = 6,
    community: str | None = None,
    ax: Axes | None = None,
) -> Axes:
    """Draw a word's unit vector over time, projected on its first principal component.

    The scale is the same for all words: a wholly new meaning moves by more than 1. Up to
    `labels` periods, spread over time, list the word's `k` nearest neighbours.

    >>> word_path(model, "mask").get_title()
    'mask'
    """
    k, labels = check_integer("k", k, 0), check_integer("labels", labels, 0)
    path = unit(_path(model, word, community))
    used = np.flatnonzero(~np.isnan(path[:, 0]))
    if not len(used):
        raise InputError(f"the community {community!r} never uses {word!r}")
    centred = path - path[used].mean(axis=0)
    place = centred @ np.linalg.svd(centred[used], full_matrices=False)[2][0]
    place *= 1 if place[used[-1]] >= place[used[0]] else -1
    ax = new_axes(ax, title=word if community is None else f"{word}, among {community}")
    ax.plot(place, **marks(len(place)))
    ax.set_ylabel("meaning (first principal component)")
    widen(ax, -0.75, 0.75)
    period_axis(ax, model.periods)
    counts = model.community_counts(community)
    lists = {
        t: model.neighbors(word, model.periods[t], k=k, community=community)["word"]
        for t in representative_periods(counts[:, model.word_index(word)], labels if k else 0)
    }
    return list_neighbors(ax, model.periods, place, lists, labels)


def similarity(
    models: Any, word: str, others: str | Sequence[str], *, ax: Axes | None = None
) -> Axes:
    """Draw the cosine between `word` and each of `others`, period by period.

    `models` is a model, or a mapping from label to model to compare several. Baselines serve too.

    >>> similarity(model, "mask", ["vaccine", "halloween"]).get_title()
    'mask'
    >>> baseline = fastdbe.baselines.histwords(train)
    >>> similarity({"dynamic": model, "aligned": baseline}, "mask", "vaccine").get_title()
    'mask and vaccine'
    """
    named = models if isinstance(models, Mapping) else {None: models}
    others = [others] if isinstance(others, str) else list(others)
    periods = {tuple(model.periods) for model in named.values()}
    if len(periods) != 1 or not others:
        raise InputError("give at least one other word, and models that have the same periods")
    curves, others = {}, _known(next(iter(named.values())), others, "others")
    for label, model in named.items():
        path = unit(_path(model, word))
        for other in others:
            name = other if label is None else f"{label}: {other}" if others[1:] else label
            curves[name] = (path * unit(_path(model, other))).sum(axis=1)
    ax = new_axes(ax, title=word if others[1:] else f"{word} and {others[0]}")
    return widen(draw_curves(ax, curves, periods.pop(), "cosine similarity"), 0, 1)


def communities(
    model: Analysis,
    word: str,
    other: str | None = None,
    *,
    names: Sequence[str] | None = None,
    ax: Axes | None = None,
) -> Axes:
    """Draw a word in each community: its similarity to `other`, or else its distance from the norm.

    That is the cosine distance from everybody's vector in the word's first period. So a line is
    high where a community has a usage of its own, and rises where its usage moves. `names` chooses
    the communities; by default, the eight that use the word most.

    >>> communities(model, "mask", "mandate").get_title()
    'mask and mandate'
    """
    if not model.communities:
        raise InputError("this model has no communities: train it with community=")
    if names is None:
        i = model.word_index(word)
        uses = {name: model.community_counts(name)[:, i].sum() for name in model.communities}
        names = sorted(filter(uses.__getitem__, uses), key=lambda name: -uses[name])[:8]
    curves, general = {}, unit(_path(model, word))
    first = int(np.isnan(general[:, 0]).argmin())
    for name in [names] if isinstance(names, str) else names:
        path = unit(_path(model, word, name))
        if other is None:
            curves[name] = np.square(path - general[first]).sum(axis=1) / 2
        else:
            curves[name] = (path * unit(_path(model, other, name))).sum(axis=1)
    if other is None:
        title, measure = word, f"cosine distance from all uses in {model.periods[first]}"
    else:
        title, measure = f"{word} and {other}", "cosine similarity"
    return widen(
        draw_curves(new_axes(ax, title=title), curves, model.periods, measure),
        0,
        0.25 if other is None else 1,
    )


def tsne(
    model: Analysis,
    words: Sequence[str] | None = None,
    *,
    ranks: tuple[int, int] = (2000, 2500),
    labels: int = 20,
    seed: int = 0,
    ax: Axes | None = None,
) -> Axes:
    """Map the vectors of several periods together by t-SNE, and join the points of each word.

    Without `words`, it takes those in `ranks` by frequency, or the last as many of a smaller
    vocabulary. It shows up to ten periods, and names up to `labels` words that move furthest.

    >>> tsne(model, ["mask", "vaccine", "virus", "relief"])
    <Axes: >
    """
    from matplotlib.collections import LineCollection
    from sklearn.manifold import TSNE

    labels = check_integer("labels", labels, 0)
    if words is None:
        stop = min(ranks[1], len(model.words))
        ids = np.arange(max(0, stop - (ranks[1] - ranks[0])), stop)
    else:
        ids = np.unique([model.word_index(word) for word in _known(model, words, "words")])
    shown = representative_periods(model.period_tokens, 10)
    used = model.counts[shown][:, ids.astype(int)].T > 0
    if used.sum() < 4:
        raise InputError("t-SNE needs at least four points: give more words")
    vectors = np.stack([model.vectors(model.periods[t])[ids] for t in shown], axis=1)
    mapper = TSNE(perplexity=min(30, (used.sum() - 1) / 3), init="random", random_state=seed)
    units, ends = unit(vectors[used]), np.cumsum(used.sum(axis=1))[:-1]
    points = mapper.fit_transform(units)
    trails = np.split(points, ends)
    ax = new_axes(ax)
    ax.add_collection(LineCollection([t for t in trails if len(t)], colors="0.75", lw=0.6))
    # Later points are smaller, so a word that stays put shows rings.
    steps = np.nonzero(used)[1]
    sizes = (30 if len(points) > 300 else 90) * (1 - 0.85 * steps / len(shown))
    dots = ax.scatter(*points.T, c=steps, s=sizes, linewidths=0, zorder=2)
    # Measured on the vectors, since t-SNE does not keep distances.
    lengths = [
        np.linalg.norm(own[-1] - own[0]) if len(own) else -1 for own in np.split(units, ends)
    ]
    named: list[np.ndarray] = []
    room = np.ptp(points, axis=0) * (0.12, 0.035)
    for j in np.argsort(np.array(lengths))[::-1][: np.count_nonzero(used.any(axis=1))]:
        end = trails[j][-1]
        if len(named) < labels and all((abs(end - other) > room).any() for other in named):
            named.append(end)
            name = plain(model.words[ids[j]])
            ax.annotate(name, end, (4, 4), textcoords="offset points", fontsize="small")
    if len(shown) > 1:
        bar = ax.figure.colorbar(dots, ax=ax, label="period")
        bar.set_ticks(range(len(shown)), labels=[plain(model.periods[t]) for t in shown])
    ax.set(xticks=[], yticks=[])
    ax.spines[:].set_visible(False)
    return ax


def _known(model: Any, words: Any, option: str) -> list[str]:
    return [term.name for term in find_terms(model, words, option)]


def _path(model: Any, word: str, community: str | None = None) -> np.ndarray:
    """A word's vector in each period: NaN where the period never uses it."""
    i = model.word_index(word)
    path = np.array([model.vectors(period, community)[i].astype(float) for period in model.periods])
    path[(model.community_counts(community)[:, i] == 0) | ~path.any(axis=1)] = np.nan
    return path
