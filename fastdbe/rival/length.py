"""The rival that documents grew or shrank: windows run on into other documents.

A word that opens short posts has nothing before it, and once posts are joined it has.
"""

from typing import NamedTuple

import numpy as np

from fastdbe.rival.trial import Altered, Trial
from fastdbe.usage import BEYOND, WINDOW, Design, read_on

#: The share of uses whose window meets an end must differ so much between two spans.
LEAST_DIFFERENCE = 0.03
PASSAGE = 200  # tokens


class Length(NamedTuple):
    order: np.ndarray  # of the design's records, with a witness's in one span side by side
    places: np.ndarray  # of each in that order
    name: str = "length"

    @classmethod
    def of(cls, design: Design) -> "Length | None":
        """None if the lengths differ too little."""
        records = design.documents
        spans, lengths = design.span_of[records["period"]], records["end"] - records["start"]
        at_ends = np.bincount(spans, lengths.clip(max=2 * WINDOW)) / np.bincount(spans, lengths)
        if np.ptp(at_ends) < LEAST_DIFFERENCE:
            return None
        order = np.argsort(spans.astype(np.uint8), kind="stable").astype(np.int32)
        places = np.empty_like(order)
        places[order] = np.arange(len(order))
        return cls(order, places)

    def alter(self, trial: Trial) -> Altered:
        batch, records, tokens = trial.batch, trial.design.documents, trial.excerpts.tokens.copy()
        rows, reach = trial.design.locate(batch.documents, batch.places)[0], tokens.shape[1] // 2
        for step, side in ((-1, tokens[:, :reach]), (1, tokens[:, reach:])):
            (short,) = np.nonzero(side[:, -(step > 0)] == BEYOND)
            other = records.take(self.order.take(self.places[rows[short]] + step, mode="wrap"))
            beyond = side[short] == BEYOND
            read = reach - beyond.sum(axis=1)
            first = (other["start"] if step > 0 else other["end"] - 1) - step * read
            more = read_on(
                trial.usage.corpus.tokens, first, other["end"] - other["start"] + read, reach, step
            )
            side[short] = np.where(beyond, more, side[short])

        def detail(word: int) -> str:
            own = trial.uses(word)
            lengths = records["end"][rows[own]] - records["start"][rows[own]]
            before, after = (np.median(lengths[trial.late[own] == late]) for late in (False, True))
            return f"its usual document went from {before:,.0f} to {after:,.0f} tokens"

        # A long document's uses would weigh as one witness's, where those of its parts did not.
        opens = np.diff(rows, prepend=-1) | np.diff(batch.places // PASSAGE, prepend=-1)
        units = None if trial.design.grouped else np.cumsum(opens != 0)
        return Altered(trial.reread(tokens, units), detail)
