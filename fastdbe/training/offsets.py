"""Counts what each community said, and decides where that is enough for an offset."""

import logging
from dataclasses import replace

import numpy as np
import pandas as pd

from fastdbe.corpus import Corpus
from fastdbe.embeddings.communities import Communities
from fastdbe.embeddings.embeddings import Embeddings
from fastdbe.engine.parameters import stride_of
from fastdbe.features.base import used_values
from fastdbe.support.arrays import renumber
from fastdbe.training.prior import MOST_ROWS

logger = logging.getLogger(__name__)

#: A community gets an offset for a word that it uses this often, over all periods.
MIN_USES = 10
#: Past this size, only the pairs of community and word with the most uses get one.
MAX_OFFSET_BYTES = 2_500_000_000


def most_slots(periods: int, dim: int) -> int:
    return MAX_OFFSET_BYTES // (4 * periods * stride_of(dim))


def own_communities(model: Embeddings, corpus: Corpus) -> Communities | None:
    """The communities that a model's settings name, if any."""
    settings = model.settings
    layers = len(model.periods) if settings.dynamic else 1
    layers = layers if model.walk is not None else min(layers, MOST_ROWS)
    column = settings.community
    return None if column is None else find_communities(corpus, column, layers, settings.dim)


def find_communities(corpus: Corpus, column: str, layers: int, dim: int) -> Communities:
    """The communities of `column`, with slots for offsets over `layers` periods."""
    codes, names = used_values(corpus, column)
    periods = len(corpus.periods)
    dated = np.where(codes >= 0, codes * np.int64(periods) + corpus.period_ids, -1)
    groups, distinct = pd.factorize(dated, sort=True)
    missing = int(len(distinct) and distinct[0] < 0)
    counts = corpus.count_sparsely(groups - missing, len(distinct) - missing)
    owners, period = np.divmod(distinct[missing:], periods)
    firsts, pairs, uses = np.searchsorted(owners, np.arange(len(names) + 1)), [], []
    for index in range(len(names)):
        total = counts.between(firsts[index], firsts[index + 1])
        word = np.flatnonzero(total >= MIN_USES)
        pairs.append(np.column_stack([np.full(len(word), index), word]).astype(np.int32))
        uses.append(total[word])
    cells = np.empty((len(counts.words), 3), np.int32)
    cells[:, 0], cells[:, 1] = (
        np.repeat(period.astype(np.int32), np.diff(counts.edges)),
        counts.words,
    )
    cells[:, 2] = np.minimum(counts.values, np.iinfo(np.int32).max)
    order = np.argsort(-np.concatenate(uses), kind="stable")
    kept = order[: most_slots(layers, dim)]
    logger.info("offsets for %d of %d pairs of community and word", len(kept), len(order))
    return Communities(
        column,
        names,
        pairs=np.concatenate(pairs)[kept],
        uses=np.concatenate(uses)[kept],
        cells=cells,
        edges=counts.edges[firsts],
    )


def add_communities(old: Communities, text: Corpus, past: int, dim: int) -> Communities:
    """The old communities and slots in their places, and then those that `text` adds.

    `text` has the documents from the period `past` on, and perhaps the earlier ones too.
    """
    new = find_communities(text, old.column, min(len(text.periods), MOST_ROWS), dim)
    names = list(dict.fromkeys(old.names + new.names))
    pairs = new.pairs.copy()
    pairs[:, 0] = renumber(pairs[:, 0], new.names, names)
    added = replace(old, names=names).slots(len(text.words))[pairs[:, 0], pairs[:, 1]] < 0
    # New words come last, so that the slots of known words form one run.
    pairs = pairs[added][np.argsort(pairs[added, 1], kind="stable")]
    cells: dict[str, list[np.ndarray]] = {name: [] for name in names}
    for part in (new,) if text.period_ids.min() < past else (old, new):
        for name, own in zip(part.names, np.split(part.cells, part.edges[1:-1]), strict=True):
            cells[name].append(own)
    merged = Communities(
        old.column,
        names,
        pairs=np.vstack([old.pairs, pairs]),
        uses=old.uses,
        cells=np.vstack([own for parts in cells.values() for own in parts]),
        edges=np.cumsum([0, *(sum(map(len, parts)) for parts in cells.values())]),
    )
    return replace(merged, uses=merged.slot_counts(len(text.periods)).sum(axis=0))
