"""A word's uses as a table, and the context words that set some of them apart."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from fastdbe.change.passages import passages
from fastdbe.change.selection import Where, chosen_documents
from fastdbe.support.errors import check_integer
from fastdbe.usage.concordance import find_term, spread_uses

if TYPE_CHECKING:
    from fastdbe.change.analysis import Analysis
    from fastdbe.corpus import Corpus

COLLOCATE_USES = 100_000  # read of one word, half of them from the chosen ones
MOST_COLLOCATES = 1_000


def uses(model: Analysis, word: str, *, period: Any = None, where: Where = None) -> pd.DataFrame:
    """Every use of a word or phrase in the corpus's order, for your own statistics.

    Returns:
        - `period`, `date` and `text`, as in `examples`.
        - `row`, the document's 0-based row in the source, and `place`, the token's in the document.
        - `weight`: what the tests would give it. It is 0 for a copy, and under 1 where one witness
          has several of these uses.
        - The source's and the metadata's columns. One that has a name of this list is prefixed
          with `source.`.
        - `vector`: 64 numbers for the words round it. The average word's mean is 0, and unrelated
          words' means lie 1 apart. Neither drift nor controls are taken out.

    >>> table = model.uses("mask", period=2021, where={"party": "D"})
    >>> np.stack(table["vector"]).mean(axis=0)
    """
    term = find_term(model, word)
    with model.analysing("uses") as usage:
        corpus, design = usage.corpus, usage.design
        (found,) = usage.concordance.find([term])
        found = found[chosen_documents(corpus, where, period)[found[:, 0]]]
        found = spread_uses(design, found, len(found))
        every = usage.read([found], damped=False, copies=True)
        counted, drift = usage.read([found]), usage.drift(design)
    keys, kept = (b.documents.astype(np.int64) << 32 | b.places for b in (every, counted))
    order = np.argsort(keys)
    weights = np.zeros(len(keys))
    weights[np.searchsorted(keys[order], kept)] = counted.weights
    documents, places = every.documents[order], every.places[order]
    centre = np.average(drift.offsets, axis=0, weights=design.counts.sum(axis=1))
    vectors = (every.contexts[order] - centre.astype(np.float32)) * np.float32(drift.scale)

    table = quote(corpus, term.name, documents, places).assign(place=places, weight=weights)
    part, taken = corpus.take(documents), {*table, "vector"}
    others = {
        f"source.{name}" if name in taken else name: part.column(name)
        for name in corpus.columns
        if name != corpus.options["text"]
    }
    others["vector"] = pd.Series(list(vectors), dtype=object)
    return pd.concat([table, pd.DataFrame(others)], axis=1)


def quote(corpus: Corpus, word: str, documents: np.ndarray, places: np.ndarray) -> pd.DataFrame:
    """The `period`, `text`, `row` and `date` of some uses."""
    columns = {
        "period": [corpus.periods[period] for period in corpus.period_ids[documents].tolist()],
        "text": passages(corpus, word, documents, places),
        "row": corpus.rows[documents],
        "date": corpus.dates(documents),
    }
    return pd.DataFrame(
        {
            name: pd.Series(cells, dtype=None if name == "row" else str)
            for name, cells in columns.items()
        }
    )


def collocates(
    model: Analysis, word: str, period: Any = None, *, where: Where = None, k: int = 10
) -> pd.DataFrame:
    """The context words that set a word's uses in `period` and `where` apart from its others.

    If it has no others, they are set against the corpus as a whole. A collocate stands within five
    words of the uses of at least three witnesses, and surely more often than beside the others.

    Returns:
        Up to `k` rows of `word`, `strength` and `count`, which is how many of these uses have it,
        copies aside. `attrs["count"]` is how many were read.

    >>> model.collocates("mask", [2020, 2021], k=3)
    >>> model.collocates("a mask", where={"party": "R"})
    """
    term, k = find_term(model, word), check_integer("k", k, 1, MOST_COLLOCATES)
    with model.analysing("collocates") as usage:
        chosen = chosen_documents(usage.corpus, where, period)
        (found,) = usage.concordance.find([term])
        sides = chosen[found[:, 0]].astype(np.int32)
        batch = usage.read([spread_uses(usage.design, found, COLLOCATE_USES, sides)])
        ranked = usage.collocation.rank(batch, chosen[batch.documents], k, COLLOCATE_USES)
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
