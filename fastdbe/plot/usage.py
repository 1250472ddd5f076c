"""Figures of the questions about uses. Each takes the arguments of the call that it draws."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from typing import TYPE_CHECKING, Any

import numpy as np

from fastdbe import change
from fastdbe.change.selection import Where
from fastdbe.corpus.index import representative_periods
from fastdbe.plot.drawing import (
    draw_bars,
    list_neighbors,
    marks,
    new_axes,
    period_axis,
    plain,
    widen,
)
from fastdbe.support.errors import InputError, check_integer, listed
from fastdbe.usage import as_tuple

if TYPE_CHECKING:
    import pandas as pd
    from matplotlib.axes import Axes

    from fastdbe.change.analysis import Analysis

MOST_LINES, FEWEST_USES = 12, 10
_DASHES = ["-", "--", ":", "-."]


def trajectory(
    model: Analysis,
    word: str,
    other: str | None = None,
    *,
    where: Where = None,
    group: str | None = None,
    baseline: Any = None,
    labels: int = 0,
    ax: Axes | None = None,
) -> Axes:
    """Draw `model.trajectory` with its band: a word's drift, or its similarity to `other`.

    Up to `labels` periods list the words that are used most like it there.

    >>> trajectory(model, "mask", labels=5).get_title()
    'mask'
    >>> trajectory(model, "mask", "vaccine", group="party").get_title()
    'mask and vaccine'
    """
    if check_integer("labels", labels, 0) and group is not None:
        raise InputError("labels= lists the neighbours of one line: use where= in place of group=")
    table = change.trajectory(model, word, other, where=where, group=group, baseline=baseline)
    measure = "drift" if other is None else "similarity"
    name = word if other is None else f"{word} and {other}"
    ax = draw_lines(ax, table.assign(word=name), measure, model.periods, title=name)
    ax.set_ylabel(plain(f"drift from {table.attrs['baseline']}") if other is None else measure)
    widen(ax, 0, 0.5 if other is None else 1)
    if not labels:
        return ax
    near, values = change.period_neighbors(model, word, where=where), table[measure].to_numpy()
    labelled = representative_periods(table["count"].to_numpy() * ~np.isnan(values), labels)
    lists = {t: near["neighbors"][t] for t in labelled}
    return list_neighbors(ax, model.periods, values, lists, labels)


def axis(
    model: Analysis,
    words: str | Iterable[str],
    low: str | Iterable[str],
    high: str | Iterable[str],
    *,
    where: Where = None,
    group: str | None = None,
    control: str | Sequence[str] | None = None,
    by: str | None = None,
    ax: Axes | None = None,
) -> Axes:
    """Draw `model.axis` with its bands: words between two poles, over time.

    A point with under ten uses is hollow. Neither it nor a very wide band stretches the scale.

    >>> ax = axis(model, "mask", ["halloween", "costume"], ["virus", "vaccine"], group="party")
    >>> [text.get_text() for text in ax.get_legend().texts]
    ['D', 'R']
    """
    low, high = as_tuple(low), as_tuple(high)
    table = change.axis(model, words, low, high, where=where, group=group, control=control, by=by)
    ax = draw_lines(ax, table.assign(thin=table["count"] < FEWEST_USES), "position", model.periods)
    ax.axhline(0, color="0.6", linewidth=0.8, zorder=0)
    ends = (", ".join(pole[:2]) + ", …" * (len(pole) > 2) for pole in (low, high))
    ax.set_ylabel(plain("position, from {} (−1)\nto {} (+1)".format(*ends)))
    # The limits of the data so far, which a second call on the same axes adds to.
    solid = np.concatenate([line.get_ydata() for line in ax.get_legend_handles_labels()[0]])
    if not np.isnan(solid).all():
        bottom, top = ax.dataLim.intervaly
        ax.set_ylim(
            max(bottom - 0.05, np.nanmin(solid) - 0.5), min(top + 0.05, np.nanmax(solid) + 0.5)
        )
    return widen(ax, -0.5, 0.5)


def polarization(
    model: Analysis,
    a: Any,
    b: Any = None,
    *,
    column: str | None = None,
    by: str | None = None,
    control: str | Sequence[str] | None = None,
    where: Where = None,
    words: str | Iterable[str] | None = None,
    mix: str | Sequence[str] | None = None,
    ax: Axes | None = None,
) -> Axes:
    """Draw `model.polarization` with its band: the distance between two groups, over time.

    >>> polarization(model, "D", "R").get_title()
    'D and R, on all words'
    """
    a, b, words = (None if values is None else as_tuple(values) for values in (a, b, words))
    table = change.polarization(
        model, a, b, column=column, by=by, control=control, where=where, words=words, mix=mix
    )
    name = "all words" if words is None else listed(words)
    ax = draw_lines(ax, table.assign(word=name), "distance", model.periods)
    ax.axhline(0, color="0.6", linewidth=0.8, zorder=0)
    sides = (listed([str(value) for value in side or ["the rest"]]) for side in (a, b))
    alone = len(ax.get_legend_handles_labels()[0]) == 1
    ax.set_title(plain(" and ".join(sides) + f", on {name}" * alone))
    ax.set_ylabel("distance between the groups")
    return ax


def frequency(
    model: Analysis,
    words: str | Iterable[str],
    *,
    where: Where = None,
    group: str | None = None,
    ax: Axes | None = None,
) -> Axes:
    """Draw `model.frequencies`: how often words are used, in uses per million tokens.

    >>> frequency(model, ["mask", "vaccine"]).get_ylabel()
    'uses per million tokens'
    """
    table = change.frequencies(model, words, where=where, group=group)
    ax = draw_lines(ax, table, "per_million", model.periods)
    ax.set_ylabel("uses per million tokens")
    return widen(ax, 0, 0)


def collocates(
    model: Analysis,
    word: str,
    period: Any = None,
    *,
    where: Where = None,
    k: int = 10,
    ax: Axes | None = None,
) -> Axes:
    """Draw `model.collocates`: the context words that set some uses of a word apart.

    >>> collocates(model, "mask", 2021).get_title()
    'mask'
    """
    table = change.collocates(model, word, period, where=where, k=k)
    ax = draw_bars(ax, table["word"], table["strength"].round(2), "strength as a collocate")
    ax.set_title(plain(word))
    return ax


def draw_lines(
    ax: Axes | None, table: pd.DataFrame, measure: str, periods: Sequence[str], title: str = ""
) -> Axes:
    """A line for each `word` and any `group`, with any band. A second call adds to the axes.

    Rows that are `thin` stand off the line, hollow and without a band.
    """
    if len(table) > MOST_LINES * len(periods):
        raise InputError(
            f"a figure holds {MOST_LINES} lines, not {len(table) // len(periods):,}: choose fewer "
            "words, or some groups with where="
        )
    words = list(dict.fromkeys(table["word"]))
    ax = new_axes(ax)
    earlier = len(ax.get_legend_handles_labels()[0])
    groups = list(dict.fromkeys(table["group"])) if "group" in table else []
    for number, first in enumerate(range(0, len(table), len(periods)), earlier):
        rows = table.iloc[first : first + len(periods)]
        name, style = rows["word"].iloc[0], marks(len(periods), number)
        if groups:
            value = rows["group"].iloc[0]
            dashes = _DASHES[(number // len(groups)) % len(_DASHES)]
            style |= {"color": f"C{groups.index(value)}", "linestyle": dashes}
            name = f"{name}, {value}" if words[1:] or earlier else value
        values = rows[measure].to_numpy(float)
        thin = (
            rows["thin"].to_numpy() & ~np.isnan(values)
            if "thin" in rows
            else np.zeros(len(rows), bool)
        )
        (line,) = ax.plot(np.where(thin, np.nan, values), label=plain(name), **style)
        if thin.any():
            hollow = {"color": line.get_color(), "linestyle": "", "markerfacecolor": "none"}
            ax.plot(np.flatnonzero(thin), values[thin], **style | hollow)
        if "low" in rows:
            low, high = (
                np.where(thin, np.nan, rows[end].to_numpy(float)) for end in ("low", "high")
            )
            _band(ax, low, high, line.get_color())
    ax.set_title("" if words[1:] or earlier else plain(title or words[0]))
    if earlier or len(table) > len(periods):
        ax.legend(frameon=False)
    period_axis(ax, periods)
    return ax


def _band(ax: Axes, low: np.ndarray, high: np.ndarray, color: Any) -> None:
    ax.fill_between(range(len(low)), low, high, color=color, alpha=0.2, linewidth=0)
    known = np.pad(~np.isnan(low), 1)
    if len(alone := np.flatnonzero(known[1:-1] & ~known[:-2] & ~known[2:])):
        ax.vlines(alone, low[alone], high[alone], color=color, alpha=0.3, linewidth=5)
