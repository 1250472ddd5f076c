"""A word's uses as a table."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from fastdbe.change.selection import Where, chosen_documents
from fastdbe.corpus.passages import passages
from fastdbe.usage import find_term

if TYPE_CHECKING:
    from fastdbe.change.analysis import Analysis
    from fastdbe.corpus import Corpus


def uses(model: Analysis, word: str, *, period: Any = None, where: Where = None) -> pd.DataFrame:
    """Every use of a word or phrase in the corpus's order, for your own statistics.

    Returns:
        - `period`, `date` and `text`, as in `examples`; `start` and `end`, the word's place in
          `text`.
        - `row`, the document's 0-based row in the source, and `place`, the token's in the document.
        - `weight`: what the tests would give it. It is 0 for a copy, and under 1 where one witness
          has several of these uses.
        - The source's and the metadata's columns. One that has a name of this list is prefixed
          with `source.`.
        - `vector`: 64 numbers for the words round it. The average word's mean is 0, and unrelated
          words' means lie 1 apart. Neither drift nor controls are taken out.

    >>> table = model.uses("mask", period=2021, where={"party": "D"})
    >>> np.stack(table["vector"]).shape[1]
    64
    """
    term = find_term(model, word)
    with model.analysing("uses") as usage:
        corpus, (found,) = usage.corpus, usage.concordance.find([term])
        chosen = chosen_documents(corpus, where, period)
        found = found[chosen[found[:, 0]]]
        found = found[np.lexsort([found[:, 1], found[:, 0]])]
        counted = usage.sample(usage.design(), [term], 2**40, lambda own: chosen[own] - 1)
    weights = np.zeros(len(found))
    keys, kept = (
        d.astype(np.int64) << 32 | p for d, p in (found.T[:2], (counted.documents, counted.places))
    )
    weights[np.searchsorted(keys, kept)] = counted.weights
    return use_table(model, term.name, found, weight=weights)


def use_table(model: Analysis, word: str, found: np.ndarray, **columns: Any) -> pd.DataFrame:
    """The table of `uses` for some of the concordance's rows, with further `columns`."""
    with model.analysing("uses") as usage:
        corpus, vectors, (documents, places, _) = usage.corpus, usage.vectors(found), found.T
    table = quote(corpus, [word] * len(found), documents, places).assign(place=places, **columns)
    part, taken = corpus.take(documents), {*table, "vector"}
    others = {
        f"source.{name}" if name in taken else name: part.column(name)
        for name in corpus.columns
        if name != corpus.options["text"]
    }
    others["vector"] = pd.Series(list(vectors), dtype=object)
    return pd.concat([table, pd.DataFrame(others)], axis=1)


def quote(
    corpus: Corpus, words: list[str], documents: np.ndarray, places: np.ndarray
) -> pd.DataFrame:
    """The `period`, `text`, `row`, `date`, `start` and `end` of a use of each word."""
    texts, starts, ends = passages(corpus, words, documents, places)
    columns = {
        "period": [corpus.periods[period] for period in corpus.period_ids[documents].tolist()],
        "text": texts,
        "row": corpus.rows[documents],
        "date": corpus.dates(documents),
        "start": starts,
        "end": ends,
    }
    return pd.DataFrame(
        {
            name: pd.Series(cells, dtype=np.int64 if name in ("row", "start", "end") else str)
            for name, cells in columns.items()
        }
    )
