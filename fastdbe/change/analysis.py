"""Embeddings with the finished tables that were computed from them."""

from dataclasses import dataclass, field

import numpy as np
import pandas as pd

from fastdbe.corpus import Corpus
from fastdbe.embeddings.embeddings import Embeddings
from fastdbe.embeddings.file import table_arrays, tables_from
from fastdbe.support.arrays import digest, digest_all

#: The table of reasons quotes phrases and columns, so a run keeps it and a model file does not.
EXPLANATIONS = "explanations"


class Tables(dict[str, pd.DataFrame]):
    """Tables by name, which a file holds as Arrow streams."""

    def encode(self, private: bool = True) -> dict[str, np.ndarray]:
        kept = {name: table for name, table in self.items() if private or name != EXPLANATIONS}
        return table_arrays("table/", kept)

    def decode(self, arrays: dict[str, np.ndarray]) -> None:
        self.update(tables_from("table/", arrays))


@dataclass(eq=False, repr=False, kw_only=True)
class Analysis(Embeddings):
    """What the tables, the plots and the report take."""

    tables: Tables = field(default_factory=Tables)
    witnesses: dict[str, str] = field(default_factory=dict)  # see `witness_digests`
    warned: bool = False  # that the corpus has no authors

    def witness_digests(self) -> dict[str, str]:
        """The digest of the counts, and under it that of who wrote how much when, if known."""
        if self.corpus is None:
            return self.witnesses
        return {digest_all(self.sparse_counts): authors_digest(self.corpus)}


def authors_digest(corpus: Corpus) -> str:
    """Owes nothing to the authors' names, or to the order of the documents."""
    if corpus.author is None:
        return ""
    lengths = (corpus.ends - corpus.starts) * (corpus.period_ids + 1.0)
    totals = np.bincount(corpus.codes(corpus.author)[0] + 1, lengths**2)
    return digest(np.sort(totals[totals > 0]).astype(np.float32))
