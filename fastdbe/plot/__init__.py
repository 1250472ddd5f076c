"""Figures in Matplotlib. Each function draws on `ax`, or on a new figure, and returns the axes.

A word has no point in a period that never uses it.

>>> ax = fastdbe.plot.word_path(model, "mask")
>>> ax.figure.savefig("mask.png")
>>> ax.get_title()
'mask'
"""

from fastdbe.plot.shares import senses
from fastdbe.plot.tables import attention, effects, importance, lines, training_curve
from fastdbe.plot.usage import axis, collocates, frequency, polarization, trajectory
from fastdbe.plot.vectors import communities, similarity, tsne, word_path

__all__ = [
    "attention",
    "axis",
    "collocates",
    "communities",
    "effects",
    "frequency",
    "importance",
    "lines",
    "polarization",
    "senses",
    "similarity",
    "training_curve",
    "trajectory",
    "tsne",
    "word_path",
]
