"""Figures of finished tables: findings, features, and the course of training."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

import numpy as np

from fastdbe.change.answers import EFFECTS
from fastdbe.embeddings import inspection
from fastdbe.plot.drawing import (
    check_columns,
    draw_bars,
    marks,
    new_axes,
    plain,
)
from fastdbe.support.errors import InputError, check_integer
from fastdbe.usage import LEVEL

if TYPE_CHECKING:
    import pandas as pd
    from matplotlib.axes import Axes

    from fastdbe.change.analysis import Analysis


def effects(table: pd.DataFrame, *, top: int = 15, ax: Axes | None = None) -> Axes:
    """Draw the first rows of `changes`, `differences` or `community_changes` as a forest plot.

    Each effect has its 95% interval, and a finding has a filled mark. Untested rows are left out.

    >>> "mask" in [label.get_text() for label in effects(model.changes()).get_yticklabels()]
    True
    """
    check_columns(table, "word", "q_value", *EFFECTS)
    table = table.dropna(subset="effect").head(check_integer("top", top, 1))
    if table.empty:
        raise InputError("no word of this table had enough evidence to be tested")
    names = table["word"] + ", " + table["community"] if "community" in table else table["word"]
    ax, rows = new_axes(ax, height=1.2 + 0.3 * len(table)), np.arange(len(table))[::-1]
    ax.axvline(0, color="0.6", linewidth=0.8)
    ax.hlines(rows, table["effect_low"], table["effect_high"], color="C0")
    fills = np.where(table["q_value"] < LEVEL, "C0", "white").tolist()
    ax.scatter(table["effect"], rows, c=fills, edgecolors="C0", zorder=3)
    ax.set_yticks(rows, [plain(name) for name in names])
    ax.set(
        xlabel=f"effect, with a 95% interval; filled if q < {LEVEL}", ylim=(-0.6, len(rows) - 0.4)
    )
    return ax


def attention(model: Analysis, *, ax: Axes | None = None) -> Axes:
    """Draw the mean attention weight of each feature.

    >>> attention(model).get_xlabel()
    'mean attention weight'
    """
    return _feature_bars(ax, inspection.attention(model), "weight", "mean attention weight")


def importance(source: Any, *, measure: str = "erasure", ax: Axes | None = None) -> Axes:
    """Draw what each feature is worth, from a model or from the table of `model.importance()`.

    `measure` names the column; `"erasure"` is the log-likelihood lost without the feature.

    >>> importance(model.importance(test)).get_xlabel()
    'log-likelihood lost by erasure'
    """
    table = source if hasattr(source, "columns") else source.importance()
    label = "log-likelihood lost by erasure" if measure == "erasure" else measure
    return _feature_bars(ax, table, measure, label)


def training_curve(model: Analysis, *, ax: Axes | None = None) -> Axes:
    """Draw the loss by epoch, with one line for each phase of training.

    >>> training_curve(model)
    <Axes: xlabel='epoch', ylabel='loss'>
    """
    ax = lines(model.history, x="epoch", y="loss", by="phase", ax=ax)
    ax.locator_params(axis="x", integer=True)
    return ax


def lines(
    table: pd.DataFrame, *, x: str, y: str, by: str | None = None, ax: Axes | None = None
) -> Axes:
    """Draw two columns of any table, such as a study's, with one line for each value of `by`.

    >>> lines(model.history, x="epoch", y="loss", by="phase")
    <Axes: xlabel='epoch', ylabel='loss'>
    """
    check_columns(table, x, y, by)
    ax = new_axes(ax)
    groups = [(y, table)] if by is None else table.groupby(by, sort=False)
    for number, (name, rows) in enumerate(groups):
        ax.plot(rows[x], rows[y], label=plain(name), **marks(len(rows), number))
    ax.set(xlabel=plain(x), ylabel=plain(y))
    if by is not None:
        ax.legend(frameon=False)
    return ax


def _feature_bars(ax: Axes | None, table: pd.DataFrame, column: str, label: str) -> Axes:
    if table.empty:
        raise InputError("this model has no features: train it with features=")
    check_columns(table, "feature", column)
    table = table.sort_values(column, ascending=False)
    return draw_bars(ax, table["feature"], table[column], label)
