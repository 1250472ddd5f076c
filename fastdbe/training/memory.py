"""Refuses a model that cannot fit in memory, before any of it is allocated."""

import logging

import numpy as np

from fastdbe.corpus import Corpus, kinds
from fastdbe.corpus.blockwise import HELD
from fastdbe.embeddings.settings import Settings
from fastdbe.engine._kernel import PIECE
from fastdbe.engine.job import SHOWN_CELLS
from fastdbe.engine.parameters import Parameters, stride_of
from fastdbe.support.errors import InputError
from fastdbe.support.resources import memory_limit
from fastdbe.training.offsets import MIN_USES, most_slots
from fastdbe.training.prior import MOST_ROWS
from fastdbe.usage import working_bytes

logger = logging.getLogger(__name__)

#: The bytes of a document's entries in the arrays that training keeps, and that the test keeps.
KEPT, KEPT_BY_TEST = (8, 8, 8, 8, 4, 4, 4), (32, 8, 4, 4, 4, 4)
#: What a document takes besides while those are made, and what finding the kinds of words does for
#: each token that it reads.
PASSING, KINDS = 28, 85
#: A word or an offset has about this many rows, where the evidence sets them.
WORD_ROWS, OFFSET_ROWS = 1.7, 1.1


def estimate(settings: Settings, corpus: Corpus, communities: int) -> int:
    """The bytes that training adds at its peak, mapped files aside. benchmarks.scale checks it."""
    periods, words, row = len(corpus.periods), len(corpus.words), 4 * stride_of(settings.dim) + 64
    layers, tokens = periods if settings.dynamic else 1, corpus.n_tokens
    measured = settings.smoothing == "auto"
    slots = _slots(corpus, communities)
    slots = min(slots, most_slots(min(layers, MOST_ROWS) if measured else layers, settings.dim))
    if measured and layers > 1:
        rows, cells = WORD_ROWS * words + OFFSET_ROWS * slots, 8 * min(layers * words, SHOWN_CELLS)
    else:
        rows, cells = layers * (words + slots), 32 * layers * words
    pieces = max(len(corpus), tokens // PIECE)
    kept, passing = _held(KEPT, pieces) + 4 * len(settings.features) * len(corpus), PASSING * pieces
    kept += (rows + 4 * words) * row  # with the contexts and the warm-up's copies
    kept += cells + 32 * layers * slots + 32 * len(corpus.sparse_counts.words)
    kept += 4 * communities * words + 12 * min(communities * periods * words, tokens // 3)
    if measured and (layers > 1 or communities):
        kept += _held(KEPT_BY_TEST, len(corpus)) * (2 if communities else 1)
        kept += 1500 * words + 4 * (words + 100 * settings.dim) * settings.dim  # the space
        kept += periods * words // 2  # the paths of those that moved
        kept += KINDS * min(tokens, kinds.TOKENS) * (settings.threads > 1)
        passing = max(passing, working_bytes(corpus.word_counts, periods, settings.threads))
    return int(kept + passing)


def _held(sizes: tuple[int, ...], documents: int) -> int:
    return sum(size * documents for size in sizes if size * documents <= HELD)


def _slots(corpus: Corpus, communities: int) -> int:
    """About how many pairs of community and word get an offset."""
    return int(np.minimum(corpus.word_counts // (3 * MIN_USES), communities).sum())


def check_memory(
    settings: Settings, corpus: Corpus, communities: int, kept: Parameters | None = None
) -> None:
    """Raise `InputError` if a model, beside one that is `kept`, would leave too little memory."""
    needed, limit = estimate(settings, corpus, communities), memory_limit()
    periods = len(corpus.periods)
    if kept is not None:  # An update works on whole tables of periods × words.
        needed += kept.target.rows.nbytes + kept.offsets.rows.nbytes
        needed += 40 * periods * len(corpus.words)
    logger.info("training needs about %.2f GB of %.1f GB", needed / 1e9, limit / 1e9)
    if needed > 0.8 * limit:
        among = f" and {communities:,} communities" if communities else ""
        raise InputError(
            f"{periods:,} periods × {len(corpus.words):,} words × {settings.dim} dimensions{among} "
            f"need {needed / 1e9:,.1f} GB of memory, and {0.8 * limit / 1e9:,.1f} GB can be used: "
            "choose a longer period, or lower max_words or dim"
        )
