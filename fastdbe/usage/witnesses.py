"""Who counts as an independent witness, and when each of them writes."""

from typing import NamedTuple

import numpy as np

from fastdbe.corpus import Corpus
from fastdbe.corpus.blockwise import blocks, by_blocks, set_aside, stable_order, tally
from fastdbe.corpus.canonical import mix
from fastdbe.usage.controls import WITHIN_SHARE
from fastdbe.usage.native import loops

#: The tokens of a passage that stands in for a witness: several times what shares a topic.
PASSAGE = 5 * loops.TOPIC_PASSAGE


class Witnesses(NamedTuple):
    """`name` is a column, or else "document" or "passage"."""

    name: str
    ranks: np.ndarray | None = None  # for a column, each document's witness in `hashes`
    hashes: np.ndarray | None = None  # of the witnesses' documents, in order
    note: str = ""  # why these only stand in for those that were meant
    scarce: bool = False  # whether they are so few that a span cannot speak for itself

    @property
    def keys(self) -> np.ndarray | None:
        """For a column, the hash of each document's witness."""
        ranks, hashes = self.ranks, self.hashes
        if ranks is None or hashes is None:
            return None
        return by_blocks(lambda block: hashes[ranks[block]], len(ranks))


def named_witnesses(corpus: Corpus, by: str | None) -> Witnesses:
    """The values of the column `by`, by default the authors. A document without one is its own."""
    column = corpus.author if by is None else by
    if column is not None and (column != "document" or column in corpus.columns):
        codes, values = corpus.codes(column)
        if by is not None or len(values) > 1:
            return Witnesses(column, *_rank_witnesses(corpus, codes, len(values)))
    return Witnesses("document")


def _rank_witnesses(corpus: Corpus, codes: np.ndarray, n: int) -> tuple[np.ndarray, np.ndarray]:
    """The `ranks` and `hashes` of witnesses that are `n` values of a column, and its gaps."""
    owners, gaps = codes.copy(), codes < 0
    owners[gaps] = np.arange(n, n := n + int(gaps.sum()), dtype=np.int32)
    lengths, texts = np.zeros((2, n), np.uint64)
    for block in blocks(len(owners)):
        np.add.at(lengths, owners[block], mix(corpus.ends[block] - corpus.starts[block]))
        np.add.at(texts, owners[block], corpus.text_hashes[block])
    # Lengths come first, so that a few more words in the vocabulary move no witness.
    hashes, ranks = np.unique(lengths << 40 | texts >> 24, return_inverse=True)
    return set_aside(ranks.astype(np.int32)[owners]), hashes


def choose_witnesses(
    meant: Witnesses, documents: np.ndarray, spans: np.ndarray, fine: bool
) -> Witnesses:
    """The witnesses that were `meant` or, if no test can be made of them, documents or passages.

    With `fine` that also happens if they are scarce.
    """
    keys = documents if meant.ranks is None else meant.ranks[documents]
    enough, scarce = _plenty(keys, spans) if spans.any() else (True, False)
    if enough and not (fine and scarce):
        return meant._replace(scarce=scarce)
    whole = meant.ranks is not None and _plenty(documents, spans) == (True, False)
    name, kind = "document" if whole else "passage", f"values of {meant.name!r}"
    advice = (
        'by="document" treats documents as independent.'
        if whole
        else "To treat a text's parts as independent, make each a document."
    )
    note = (
        f"The {len(np.unique(keys)):,} {'documents' if meant.ranks is None else kind} are too few "
        f"to confirm each other, so each {name}{'' if whole else f' of {PASSAGE} tokens'} counts "
        f"as a witness. Figures that rest on that have no p-value or interval. {advice}"
    )
    return Witnesses(name, note=note)


def _plenty(keys: np.ndarray, spans: np.ndarray) -> tuple[bool, bool]:
    """Whether some cut has enough witnesses, and half of those on each side; and whether they are
    scarce: they fill under half of the buckets, and the usual span has too few to be a side."""
    least, counts = loops.MIN_WITNESSES, loops.count_presence(keys, spans)
    (sets,) = np.nonzero(counts)
    present, n = sets >> np.arange(spans.max() + 1)[:, None] & 1 > 0, counts.sum()
    before, after = (np.logical_or.accumulate(p) @ counts[sets] for p in (present, present[::-1]))
    scarce = 2 * n < loops.MAX_BUCKETS and 2 * np.median(present @ counts[sets]) < least
    sided = (2 * np.minimum(before[:-1], after[-2::-1]) >= least).any()
    return bool(n >= least and sided), bool(scarce)


def find_exposure(
    witnesses: np.ndarray, spans: np.ndarray, lengths: np.ndarray, n_spans: int
) -> np.ndarray:
    """Each author's share of tokens by span, if they form a panel; else no rows.

    They do if enough of time's variance lies within authors. An occasional author, seen in one span
    only, says nothing by being absent from the others, and gets everybody's shares.
    """
    documents = tally(witnesses, int(witnesses.max()) + 1)
    tokens = np.zeros((len(documents), n_spans))
    for block in blocks(len(spans)):
        cells = witnesses[block] * np.int64(n_spans) + spans[block]
        np.add.at(tokens.reshape(-1), cells, lengths[block].astype(float))
    sizes, time = tokens.sum(axis=1), np.arange(n_spans)
    shares, spanning = tokens / sizes[:, None], np.count_nonzero(tokens, axis=1) > 1
    # The root keeps one vast account, such as "anonymous", from deciding for all the others.
    votes = np.sqrt(sizes) / np.sqrt(sizes).sum()
    within = votes @ (shares @ time**2 - (shares @ time) ** 2)
    total = votes @ shares @ time**2 - (votes @ shares @ time) ** 2
    if spanning.sum() < loops.MIN_WITNESSES or within < WITHIN_SHARE * total:
        return np.empty((0, n_spans), np.float32)
    few = max(2 * loops.MIN_WITNESSES, float(np.median(documents[spanning])) / 4)
    shares[~spanning & (documents <= few)] = tokens.sum(axis=0) / sizes.sum()
    return shares.astype(np.float32)


def count_witnesses(corpus: Corpus, documents: np.ndarray) -> np.ndarray:
    """How many authors use each word in some documents or, without authors, how many of those."""
    chosen, ranks = np.zeros(len(corpus), bool), named_witnesses(corpus, None).ranks
    chosen[documents] = True
    documents = np.flatnonzero(chosen).astype(np.int32)
    owners = documents if ranks is None else ranks[documents]
    order = stable_order(owners)
    text = corpus.tokens, corpus.starts[documents[order]], corpus.ends[documents[order]]
    return loops.count_witnesses(*text, owners[order], len(corpus.words))
