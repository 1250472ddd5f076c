"""The rival that the mix of a column's values changed: uses are compared within each value."""

from typing import NamedTuple

import numpy as np
import pandas as pd

from fastdbe.rival.trial import WITNESSES, Altered, Trial, quoted, shift
from fastdbe.support.arrays import ratio
from fastdbe.usage import Design, Usage

#: Columns are ranked on so many documents, and so many of them are tried.
DOCUMENTS, MOST_COLUMNS = 20_000, 5


class Mix(NamedTuple):
    name: str
    strata: np.ndarray  # of each of the design's records
    numeric: bool

    def alter(self, trial: Trial) -> Altered:
        def detail(word: int) -> str:
            own, corpus = trial.uses(word), trial.usage.corpus
            codes, values = corpus.take(trial.batch.documents[own]).cells(self.name)
            late, names = trial.late[own], np.array([*values, None], object)
            if self.numeric:
                numbers = pd.to_numeric(pd.Series(names), errors="coerce").to_numpy()[codes]
                before, after = (pd.Series(numbers[side]).median() for side in (~late, late))
                return f"its usual {self.name} went from {before:,.6g} to {after:,.6g}"
            codes = codes % len(names)
            shares = np.bincount(2 * codes + late, trial.shares[own], 2 * len(names)).reshape(-1, 2)
            pairs = np.unique(trial.batch.witnesses[own].astype(np.int64) * len(names) + codes)
            known = np.bincount(pairs % len(names), minlength=len(names)) >= WITNESSES
            moves = np.diff(shares)[:, 0] * known
            parts = [
                f"{'no value' if names[i] is None else quoted(names[i])} went {shift(*shares[i])}"
                for i in sorted({moves.argmax(), moves.argmin()}, key=lambda i: -abs(moves[i]))
                if moves[i]
            ]
            return f"among its uses, {self.name} {' and '.join(parts) or 'changed'}"

        strata = self.strata[trial.design.locate(trial.batch.documents, trial.batch.places)[0]]
        return Altered(
            trial.batch._replace(strata=strata, contexts=trial.batch.contexts.copy()),
            detail,
            stratified=True,
        )


def mixes(usage: Usage, design: Design) -> list[Mix]:
    """The corpus's columns that could be controls, first those whose mix changes most.

    So a forum comes before the kind of forum, which could explain no more than it does.
    """
    corpus, records = usage.corpus, design.documents[:: len(design.documents) // DOCUMENTS + 1]
    taken = {corpus.options["text"], corpus.options["time"], design.by, *design.controls}
    part, spans = corpus.take(records["number"]), design.span_of[records["period"]]
    known, gains = np.eye(len(design.span_starts))[spans], {}
    # When each document is expected: as its stratum's are and, in a panel, as its author's are.
    expected = [pd.DataFrame(known).groupby(records["stratum"]).transform("mean").to_numpy()]
    if len(design.exposure):
        expected.append(design.exposure[records["witness"]])
    for column in sorted(set(corpus.columns) - taken):
        further = usage.classes(part, column)
        classes, values = pd.factorize(further.codes)
        if 2 * len(values) > len(classes):
            continue
        excess = min(_excess(classes, known, chances) for chances in expected)
        moves = excess > 3 * (2 * len(values) * known.shape[1]) ** 0.5
        if moves and usage.strata(design, records, classes, False) is not None:
            gains[column] = excess
    found = []
    for column in sorted(gains, key=lambda name: -gains[name])[:MOST_COLUMNS]:
        further = usage.classes(corpus, column)
        classes = further.codes[design.documents["number"]]
        if (strata := usage.strata(design, design.documents, classes, further.ordered)) is not None:
            found.append(Mix(column, strata, further.ordered))
    return found


def _excess(classes: np.ndarray, known: np.ndarray, chances: np.ndarray) -> float:
    """How far χ² of classes against spans exceeds chance, given each document's chances."""
    observed, expected, variance = (
        np.array([np.bincount(classes, own) for own in part.T])
        for part in (known, chances, chances * (1 - chances))
    )
    return float(ratio((observed - expected) ** 2 - variance, expected).sum())
