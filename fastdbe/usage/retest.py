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
    squared: np.ndarray  # see `Agreement`
    specificity: np.ndarray
    information: np.ndarray  # at each cut
    cut: np.ndarray  # the last span before the clearest step

    def take(self, rows: np.ndarray) -> "Retest":
        return Retest(*(part[rows] for part in self))


def retest(design: Design, drift: Drift, batch: Batch, stratified: bool) -> Retest:
    """Take the drift out of a batch, in place, and test it."""
    n = len(batch.words)
    found = Retest(
        np.full(n, np.nan),
        np.zeros(n),
        np.zeros(n),
        np.zeros((n, design.cuts.shape[1])),
        np.zeros(n, int),
    )
    layout = lay_out(replace(design, controls=["strata"]) if stratified else design, batch)
    if len(layout.segments):
        drift.remove(design, batch, layout)
        test = agree(batch, layout, design.cuts[None])
        parts = test.p_value, test.squared, test.gap.specificity, test.information, test.best
        for whole, part in zip(found, parts, strict=True):
            whole[layout.words] = part
    return found


def column_classes(corpus: Corpus, column: str) -> Covariate:
    """A column as it would be a control."""
    return read_control(corpus, Control(column), False, 1)


def finer_strata(design: Design, further: Covariate) -> np.ndarray | None:
    """Each document's stratum with its class as a further control, if it can be one."""
    records, classes = design.documents, further.codes
    known = np.zeros(len(classes), np.int32)
    known[records["number"]] = records["stratum"]
    both = Covariate(
        "both", known.astype(np.int64) * (classes.max() + 1) + classes, False, further.ordered
    )
    spans = design.span_of[records["period"]]
    known[records["number"]], kept, _ = stratify(
        [both], records["number"], spans, records["witness"]
    )
    return known if kept else None
