"""A map of the community vectors, and of how they move from period to period."""

from collections.abc import Sequence
from itertools import pairwise

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from fastdbe.lm.fitted import Fitted
from fastdbe.support.errors import InputError

MOST_SHOWN = 20


def plot_communities(
    model: Fitted, communities: Sequence[str] | None = None, *, ax: Axes | None = None
) -> Figure:
    """Draw the vectors on their first two principal components. See `LanguageModel.plot`."""
    vectors = model.community_vectors()
    if communities is None:
        largest = np.argsort(-model.coding.documents.sum(1), kind="stable")[:MOST_SHOWN]
        communities = [model.communities[index] for index in sorted(largest)]
    shown = [communities] if isinstance(communities, str) else [str(c) for c in communities]
    if not shown or set(shown) - set(model.communities):
        raise InputError(f"choose communities among {model.communities}, not {shown}")
    vectors = vectors.loc[shown]
    left, strengths, _ = np.linalg.svd(vectors - vectors.mean(), full_matrices=False)
    points = np.pad(left * strengths, ((0, 0), (0, 1)))[:, :2]
    shares = np.append(strengths**2 / max((strengths**2).sum(), 1e-30), 0)

    axes = Figure(figsize=(7, 6), layout="constrained").subplots() if ax is None else ax
    for number, name in enumerate(shown):
        rows = vectors.index.get_level_values("community") == name
        path, color = points[rows], f"C{number % 10}"
        axes.scatter(*path.T, s=12, color=color)
        for before, after in pairwise(path):
            axes.annotate("", after, before, arrowprops={"arrowstyle": "->", "color": color})
        text = {"textcoords": "offset points", "color": color, "parse_math": False}
        axes.annotate(name, path[-1], (4, 4), weight="bold", **text)
        if model.periods and len(shown) <= 5:
            for point, period in zip(path, vectors.index[rows].get_level_values(1), strict=True):
                axes.annotate(period, point, (4, -9), fontsize=7, **text)
    span = f", from {model.periods[0]} to {model.periods[-1]}" if model.periods else ""
    axes.set_title(f"Vectors of {model.community}{span}", parse_math=False)
    axes.set_xlabel(f"first component ({shares[0]:.0%} of the variance)")
    axes.set_ylabel(f"second component ({shares[1]:.0%})")
    axes.margins(0.1)
    return axes.figure.figure
