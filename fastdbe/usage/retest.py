"""The test of a sample that was altered, and the strata of a further control."""

from dataclasses import replace
from typing import NamedTuple

import numpy as np

from fastdbe.corpus import Corpus
from fastdbe.usage.agreement import agree
from fastdbe.usage.contrasts import lay_out
from fastdbe.usage.controls import Control, Covariate, read_control, stratify
from fastdbe.usage.design import Design
from fastdbe.usage.drift import Drift
from fastdbe.usage.sample import Batch


class Retest(NamedTuple):
    """For each word of a batch. One that cannot be tested has no p-value, and 0 for the rest."""

    p_value: np.ndarray
    squared: np.ndarray  # D at each cut
    information: np.ndarray  # at each cut
    cut: np.ndarray  # the last span before the clearest step
    specificity: np.ndarray  # these three are of the `Gap` there
    noise: np.ndarray
    dimensions: np.ndarray

    def take(self, rows: np.ndarray) -> "Retest":
        return Retest(*(part[rows] for part in self))


def retest(design: Design, drift: Drift, batch: Batch, stratified: bool) -> Retest:
    """Take the drift out of a batch, in place, and test it."""
    n, cuts = len(batch.words), design.cuts.shape[1]
    found = Retest._make(
        [np.full(n, np.nan), *np.zeros((2, n, cuts)), np.zeros(n, int), *np.zeros((3, n))]
    )
    layout = lay_out(replace(design, controls=["strata"]) if stratified else design, batch)
    if len(layout.segments):
        drift.remove(design, batch, layout)
        test = agree(batch, layout, design.cuts[None])
        gap = test.gap.specificity, test.gap.noise, test.gap.dimensions
        parts = test.p_value, test.squared, test.information, test.best, *gap
        for whole, part in zip(found, parts, strict=True):
            whole[layout.words] = part
    return found


def column_classes(corpus: Corpus, column: str) -> Covariate:
    """A column as it would be a control."""
    return read_control(corpus, Control(column), False, 1)


def finer_strata(
    design: Design, records: np.ndarray, classes: np.ndarray, ordered: bool
) -> np.ndarray | None:
    """The strata of some of a design's records, if their `classes` can be a further control."""
    codes = records["stratum"].astype(np.int64) * (classes.max() + 1) + classes
    spans, each = design.span_of[records["period"]], np.arange(len(records))
    strata, kept, _ = stratify(
        [Covariate("", codes, False, ordered)], each, spans, records["witness"]
    )
    return strata.astype(np.int32) if kept else None
