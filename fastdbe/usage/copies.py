"""Which documents are copies of each other."""

import numpy as np

from fastdbe.corpus import Corpus
from fastdbe.corpus.canonical import mix
from fastdbe.usage.native import loops


def find_copies(corpus: Corpus) -> np.ndarray:
    """For each document, a number that it shares with its copies, or -1 if it has none.

    Copies are equal or differ in at most a third of their words, and in at most four. What near
    copies share must be less likely than one in the number of pairs of documents.

    >>> from fastdbe import Corpus
    >>> post = "share this now before they take it down again"
    >>> texts = [post, "they take it down to the river", f"{post} @ann", post]
    >>> find_copies(Corpus.build([{"text": t, "time": 2020} for t in texts], min_count=1)) >= 0
    array([ True, False,  True,  True])
    """
    counts, order = corpus.counts.sum(axis=0) + 1, corpus.shuffled
    surprisal = np.log(counts.sum() / counts).astype(np.float32)
    least = 2 * np.log(max(len(corpus), 1))
    text = corpus.tokens, corpus.starts[order], corpus.ends[order]
    first, copies = loops.link_copies(*text, surprisal, least), np.empty(len(order), np.int32)
    copies[order] = np.where(np.bincount(first)[first] > 1, first, -1)
    return copies


def without_copies(documents: np.ndarray, copies: np.ndarray, *about: np.ndarray) -> np.ndarray:
    """Some documents, of which one stands for all that copy each other.

    A hash of all that is known `about` it chooses, so neither its date nor its row favours it.
    """
    kept = copies[documents] < 0
    (copied,) = np.nonzero(~kept)
    copied = copied[np.argsort(mix(*(part[documents[copied]] for part in about)), kind="stable")]
    kept[copied[np.unique(copies[documents[copied]], return_index=True)[1]]] = True
    return documents[kept]
