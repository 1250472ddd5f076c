"""The context words that set some of a word's uses apart."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from fastdbe.change.selection import Where, chosen_documents
from fastdbe.support.errors import check_integer
from fastdbe.usage import find_term

if TYPE_CHECKING:
    from fastdbe.change.analysis import Analysis

MOST_USES = 100_000  # read of one word, half of them from the chosen ones


def collocates(
    model: Analysis, word: str, period: Any = None, *, where: Where = None, k: int = 10
) -> pd.DataFrame:
    """The context words that set a word's uses in `period` and `where` apart from its others.

    If it has no others, they are set against the corpus as a whole. A collocate stands within five
    words of the uses of at least three witnesses, and surely more often than beside the others.

    Returns:
        Up to `k` rows of `word`, `strength` and `count`, which is how many of these uses have it,
        copies aside. `attrs["count"]` is how many were read.

    >>> len(model.collocates("mask", [2020, 2021], k=3))
    3
    >>> party = model.collocates("a mask", where={"party": "R"})
    """
    term, k = find_term(model, word), check_integer("k", k, 1, 1_000)
    with model.analysing("collocates") as usage:
        chosen = chosen_documents(usage.corpus, where, period)
        batch = usage.sample(usage.design(), [term], MOST_USES, chosen.take)
        ranked = usage.collocation.rank(batch, chosen[batch.documents], k, 2 * MOST_USES)
    words, strengths, counts = (part[:, 1][ranked.words[:, 1] >= 0] for part in ranked)
    table = pd.DataFrame(
        {
            "word": pd.Series([model.words[i] for i in words], dtype=str),
            "strength": strengths.astype(float),
            "count": counts.astype(np.int64),
        }
    )
    table.attrs["count"] = int(chosen[batch.documents].sum())
    return table
