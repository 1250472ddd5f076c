"""The figure of a word's senses."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

from fastdbe import sense
from fastdbe.plot.drawing import plain, widen
from fastdbe.plot.usage import draw_lines
from fastdbe.support.errors import InputError

if TYPE_CHECKING:
    from matplotlib.axes import Axes

    from fastdbe.change.analysis import Analysis


def senses(
    source: Analysis | sense.Senses,
    word: str | None = None,
    *,
    group: str | None = None,
    ax: Axes | None = None,
    **options: Any,
) -> Axes:
    """Draw the shares of a word's senses over time, with their bands.

    `source` is a result of `model.senses`, or a model with the word and that call's options.

    >>> senses(model, "mask").get_title()
    'mask'
    >>> senses(model.senses("mask", k=2), group="party").get_ylabel()
    'share of the uses'
    """
    if not isinstance(source, sense.Senses):
        if word is None:
            raise InputError("name the word whose senses to draw")
        source = sense.senses(source, word, **options)
    elif word is not None or options:
        raise InputError("these senses are already found: give their options to model.senses")
    table = source.shares(group)
    periods = list(dict.fromkeys(table["period"]))
    # The lines of one sense come together, and share its dashes.
    table = table.sort_values(
        "sense", key=lambda names: names.map(source.names.index), kind="stable"
    )
    ax = draw_lines(ax, table.assign(word=table["sense"]), "share", periods)
    ax.set_title(plain(source.word))
    ax.set_ylabel("share of the uses")
    ax.yaxis.set_major_formatter("{x:.0%}")
    return widen(ax, 0, 1)
