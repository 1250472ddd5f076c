"""Deals documents into chunks: the pieces of one period and community that make up a task."""

import numpy as np

from fastdbe.corpus.blockwise import blocks, by_blocks, stable_order
from fastdbe.engine._kernel import PIECE, TASK
from fastdbe.support.resources import in_threads


def cut_pieces(lengths: np.ndarray, rng: np.random.Generator | None = None) -> np.ndarray:
    """Cut documents into pieces, as rows of (document, index); `rng` shuffles them."""
    counts = (lengths + (PIECE - 1)) // PIECE
    pieces, done = np.empty((int(counts.sum()), 2), np.int32), 0
    for block in blocks(len(counts)):
        own = counts[block]
        part, firsts = pieces[done : (done := done + own.sum())], np.cumsum(own) - own
        part[:, 0] = np.repeat(np.arange(block.start, block.stop), own)
        part[:, 1] = np.arange(len(part)) - np.repeat(firsts, own)
    if rng is not None:
        rng.shuffle(pieces.view(np.int64).reshape(-1))
    return pieces


def group_pieces(
    pieces: np.ndarray,
    lengths: np.ndarray,
    size: int,
    periods: np.ndarray | None = None,
    communities: np.ndarray | None = None,
    threads: int = 1,
) -> tuple[np.ndarray, np.ndarray]:
    """Group the pieces by their documents' period and community (-1 for none).

    Returns the pieces in their new order, and a task for each chunk of about `size` tokens.
    """
    width = 1 if communities is None else int(communities.max(initial=-1)) + 2

    def groups(block: slice) -> np.ndarray:
        documents = pieces[block, 0]
        own = np.zeros(len(documents), np.int32)
        own += 0 if periods is None else periods[documents] * width
        return own if communities is None else own + communities[documents] + 1

    group = by_blocks(groups, len(pieces), threads)
    if group.any():
        order, pairs, shuffled = stable_order(group), pieces.view(np.int64), group
        pieces = by_blocks(lambda block: pairs[order[block]], len(order), threads).view(np.int32)
        group = by_blocks(lambda block: shuffled[order[block]], len(order), threads)
        del order

    def measure(block: slice) -> None:
        documents, places = pieces[block].T
        done[1:][block] = np.minimum(lengths[documents] - places * PIECE, PIECE)

    done = np.zeros(len(pieces) + 1, np.int64)
    in_threads(measure, blocks(len(pieces)), threads)
    np.cumsum(done, out=done)
    edges = np.concatenate([[0], np.flatnonzero(group[1:] != group[:-1]) + 1, [len(pieces)]])
    totals = np.diff(done[edges])
    parts = -(-totals // size)
    owner = np.repeat(np.arange(len(parts)), parts)
    index = np.arange(len(owner)) - (np.cumsum(parts) - parts)[owner]
    first = np.searchsorted(done, done[edges[owner]] + totals[owner] * index // parts[owner])
    bounds = np.unique(np.append(first, len(pieces)))

    tasks = np.zeros(len(bounds) - 1, TASK)
    tasks["first"], tasks["last"] = bounds[:-1], bounds[1:]
    tasks["tokens"] = np.diff(done[bounds])
    tasks["period"], tasks["community"] = np.divmod(group[bounds[:-1]].astype(np.int64), width)
    tasks["community"] -= 1
    share = np.bincount(tasks["period"], tasks["tokens"]) / max(done[-1], 1)
    tasks["share"] = share[tasks["period"]]
    return pieces, tasks


def chunk_size(tokens: int, threads: int, work: float) -> int:
    """Tokens in a chunk, given the multiply-adds that each costs.

    A chunk should take a few milliseconds, so that copying hot rows costs little and Ctrl-C is
    prompt, and an epoch needs many, so that periods mix. Hot rows are merged once a chunk, so
    chunks shrink as threads are added: the text in flight, which none of them has seen the others
    learn from, stays the same.
    """
    longest = 2e8 / work
    size = min(longest, tokens / 256) * min(2 / threads, 1)
    return int(max(size, min(longest, 512), PIECE))
