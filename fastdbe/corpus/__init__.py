"""From tables of dated text to token arrays.

The `readers` stream rows; `gathering` has them tokenised into `shards`, on threads or on a
`cluster`; `build` dates and codes them into a `store`; a `Corpus` is a view of a store.
"""

from fastdbe.corpus.corpus import Corpus
from fastdbe.corpus.periods import period_labels
from fastdbe.corpus.readers.sources import read_table
from fastdbe.corpus.tokenizer import normalize, tokenize

__all__ = ["Corpus", "normalize", "period_labels", "read_table", "tokenize"]
