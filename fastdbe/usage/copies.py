"""Which documents are copies of each other."""

from functools import partial

import numpy as np

from fastdbe.corpus import Corpus
from fastdbe.corpus.blockwise import blocks, by_blocks, set_aside
from fastdbe.corpus.canonical import mix
from fastdbe.support.resources import in_threads
from fastdbe.usage.native import loops

#: Past this many documents, equal hashes are sought in four parts, each with a smaller table.
ONE_TABLE = 2_000_000


def find_copies(corpus: Corpus, threads: int = 1) -> np.ndarray:
    """For each document, a number that it shares with its copies, or -1 if it has none.

    Copies are equal or differ in at most a third of their words, and in at most four. What near
    copies share must be less likely than one in the number of pairs of documents.

    >>> from fastdbe import Corpus
    >>> post = "share this now before they take it down again"
    >>> texts = [post, "they take it down to the river", f"{post} @ann", post]
    >>> find_copies(Corpus.build([{"text": t, "time": 2020} for t in texts], min_count=1)) >= 0
    array([ True, False,  True,  True])
    """
    counts, order = corpus.word_counts + 1, corpus.shuffled
    surprisal = np.log(counts.sum() / counts).astype(np.float32)
    least = 2 * np.log(max(len(corpus), 1))

    def sketch(block: slice) -> np.ndarray:
        return loops.sketch_texts(
            corpus.tokens, corpus.starts[order[block]], corpus.ends[order[block]]
        )

    first = link_copies(
        corpus.tokens, by_blocks(sketch, len(order), threads), surprisal, least, threads
    )
    copied, copies = np.zeros(len(order), bool), np.empty(len(order), np.int32)
    copied[first[first != np.arange(len(first), dtype=np.int32)]] = True
    copies[order] = np.where(copied[first], first, -1)
    return set_aside(copies)


def link_copies(
    tokens: np.ndarray, texts: np.ndarray, surprisal: np.ndarray, least: float, threads: int = 1
) -> np.ndarray:
    """For each of the `texts` of `sketch_texts`, the first one that a chain of copies links it to.

    For each MinHash, a document is compared with the last one that had the same, or if it is short
    with the last few.
    """
    n, parts = len(texts), 1 if len(texts) <= ONE_TABLE else 4
    signatures = by_blocks(lambda block: loops.sign_documents(tokens, texts[block]), n, threads)
    first, previous = np.arange(n, dtype=np.int32), np.empty(n, np.int32)
    find = partial(loops.find_links, tokens, texts, previous, first, surprisal, least)
    for column in signatures.T[::-1]:  # Equal texts go first, which spares comparing them again.
        hashes = np.ascontiguousarray(column)
        for part in range(parts):
            loops.find_previous(hashes, part, parts, previous)
        links = in_threads(lambda block: find(block.start, block.stop), blocks(n), threads)
        loops.unite(first, np.concatenate(links))
    return first


def without_copies(documents: np.ndarray, copies: np.ndarray, *about: np.ndarray) -> np.ndarray:
    """Some documents, of which one stands for all that copy each other.

    A hash of all that is known `about` it chooses, so neither its date nor its row favours it.
    """
    kept = copies[documents] < 0
    (copied,) = np.nonzero(~kept)
    copied = copied[np.argsort(mix(*(part[documents[copied]] for part in about)), kind="stable")]
    kept[copied[np.unique(copies[documents[copied]], return_index=True)[1]]] = True
    return documents[kept]
