"""The result of a comparison, which never changes, and the key that says what it is of."""

import hashlib
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd

from fastdbe.corpus import Corpus
from fastdbe.corpus.canonical import in_sorted_order, mix
from fastdbe.corpus.columns import matches
from fastdbe.usage.controls import Control
from fastdbe.usage.design import Design
from fastdbe.usage.distance import LEVEL
from fastdbe.usage.native import loops
from fastdbe.usage.rates import Rates
from fastdbe.usage.sample import MIN_USES
from fastdbe.usage.sides import Sides
from fastdbe.usage.witnesses import named_witnesses

#: The version of the estimator. It is part of every key.
METHOD = 3


@dataclass(frozen=True)
class Evidence:
    """All that one pass over some words' uses found."""

    figures: pd.DataFrame  # of `estimate`: a row for each word, or word and community, with a test
    pace: np.ndarray  # of `dates.pace`, for the rows with a path
    sides: Sides | None  # these two are left out with communities
    rates: Rates | None

    @property
    def moved(self) -> pd.DataFrame:
        """The rows that have a path."""
        return self.figures[self.figures["p_value"] < LEVEL]


def about(design: Design, figures: pd.DataFrame) -> dict[str, object]:
    """How some `figures` came about: the `attrs` of a table of them."""
    notes, order = list(design.notes), figures.sort_values("effect")
    if figures.empty:
        notes.append(
            f"No word could be tested. One needs {MIN_USES} uses by {loops.MIN_WITNESSES} "
            f"witnesses, and {loops.MIN_WITNESSES // 2} witnesses on each side."
        )
    elif design.community_names and figures["p_apart"].isna().all():
        notes.append(
            "No word could be compared between two communities, so only q_within is given."
        )
    # The median in which a word counts by its sample, so that the well measured ones decide.
    typical = order["effect"][2 * order["mass"].cumsum() >= order["mass"].sum()]
    return {
        "method": METHOD,
        "by": design.by,
        "control": design.controls,
        "provisional": design.provisional,
        "typical_effect": float(typical.iloc[0]) if len(typical) else None,
        "notes": notes,
    }


def evidence_key(
    corpus: Corpus, vectors: np.ndarray, controls: Sequence[Control], column: str | None = None
) -> str:
    """A digest of all that the default evidence, within any `column`, depends on.

    That is the method, the `vectors` behind the space, and each document's words, period, author,
    default controls and community. The order of the documents and the authors' names do not count.
    """
    names = [control.column for control in controls] + [column] * (column is not None)
    columns = [in_sorted_order(corpus.codes(n)) for n in names if n and matches(n, corpus.columns)]
    authors = named_witnesses(corpus, None).keys
    parts = [corpus.text_hashes, corpus.period_ids, *(codes for codes, _ in columns)]
    documents = int(mix(*parts, *([] if authors is None else [authors])).sum())
    told = METHOD, documents, corpus.periods, controls, column, [values for _, values in columns]
    return hashlib.sha256(repr(told).encode() + vectors.tobytes()).hexdigest()[:32]
