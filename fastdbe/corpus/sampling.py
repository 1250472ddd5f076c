"""Random parts of a corpus."""

import numpy as np

from fastdbe.corpus.corpus import Corpus
from fastdbe.corpus.parts import assign_parts
from fastdbe.support.errors import InputError, check_integer

Seed = int | np.random.Generator


def sample_documents(
    corpus: Corpus, count: int, seed: Seed = 0, order: np.ndarray | None = None
) -> Corpus:
    """`count` random documents, or all if there are no more, in their own or another `order`."""
    if count >= len(corpus):
        return corpus if order is None else corpus.take(order)
    chosen = np.sort(np.random.default_rng(seed).choice(len(corpus), count, replace=False))
    return corpus.take(chosen if order is None else order[chosen])


def sample(corpus: Corpus, tokens: int, seed: Seed = 0, order: np.ndarray | None = None) -> Corpus:
    """About `tokens` tokens: random documents, or a random passage of each if they are few."""
    total = int(corpus.ends.sum() - corpus.starts.sum())
    share = check_integer("the number of tokens", tokens, 1) / max(total, 1)
    if share >= 1:
        return sample_documents(corpus, len(corpus), seed, order)
    random, whole = np.random.default_rng(seed), round(share * len(corpus))
    part = sample_documents(corpus, max(whole, min(2000, tokens // 100), 1), random, order)
    if len(part) <= whole:
        return part
    lengths = part.ends - part.starts
    kept = np.minimum(np.ceil(lengths * (tokens / lengths.sum())).astype(np.int64), lengths)
    starts = part.starts + random.integers(lengths - kept + 1)
    return part.replace(starts=starts, ends=starts + kept)


def hold_out(corpus: Corpus, share: float = 0.1, seed: int = 0) -> tuple[Corpus, Corpus]:
    """Training and held-out documents, with at least one of each."""
    held = held_out(corpus, share, seed)
    return corpus.take(~held), corpus.take(held)


def held_out(corpus: Corpus, share: float = 0.1, seed: int = 0) -> np.ndarray:
    """A mask of the documents that `hold_out` holds out."""
    if len(corpus) < 2:
        raise InputError(f"needs more than {len(corpus)} documents, to hold some of them out")
    share = min(max(share, 1 / len(corpus)), 1 - 1 / len(corpus))
    held: np.ndarray = assign_parts(corpus.period_ids, (1 - share, share), seed) == 1
    return held if 0 < held.sum() < len(held) else held_out(corpus, share, seed + 1)
