"""Plant changes of meaning and of frequency in real text, and judge a ranking by them."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from fastdbe.corpus.sampling import sample_documents
from fastdbe.support.errors import InputError, check_integer, check_number

if TYPE_CHECKING:
    from fastdbe.corpus import Corpus

TOP = 100


@dataclass(frozen=True)
class Planted:
    """A corpus with known changes.

    `changed` changed meaning and `decoys` changed frequency, from the period `changepoint` on,
    and only among `community` if that is set. `counts` has each judged word's uses before planting.
    """

    corpus: Corpus
    changed: list[str]
    decoys: list[str]
    counts: dict[str, int]
    changepoint: str
    community: str | None

    def evaluate(self, scores: pd.DataFrame | pd.Series | Mapping[str, float]) -> dict[str, float]:
        """Judge a table with `word` and `score`, or scores by word. Missing words come last.

        Gives `average_precision` for the changed words, `decoys` among the top 100, and
        `frequency_correlation` (Spearman) over the words that were left alone.
        """
        if isinstance(scores, pd.DataFrame):
            scores = scores.set_index("word")["score"]
        counts = pd.Series(self.counts)
        score = pd.Series(scores, dtype=float).reindex(counts.index).fillna(-np.inf)
        changed, decoy = counts.index.isin(self.changed), counts.index.isin(self.decoys)
        # Tied words all take the worst of their ranks, so that no order of rows can help.
        rank = score.rank(ascending=False, method="max")
        hits = score[changed].rank(ascending=False, method="max")
        rest = ~changed & ~decoy
        varies = score[rest].nunique() > 1 and counts[rest].nunique() > 1
        return {
            "average_precision": float((hits / rank[changed]).mean()),
            "decoys": int((rank[decoy] <= TOP).sum()),
            "frequency_correlation": (
                float(score[rest].rank().corr(counts[rest].rank())) if varies else 0.0
            ),
        }


def plant(
    corpus: Corpus,
    *,
    documents: int | None = 250_000,
    periods: int | None = 2,
    changepoint: int | None = None,
    within: tuple[str, str] | None = None,
    pairs: int = 50,
    decoys: int = 100,
    swap: float = 0.3,
    delete: float = 0.8,
    min_count: int = 100,
    skip: int = 200,
    seed: int = 0,
) -> Planted:
    """Deal up to `documents` documents at random into periods "1", "2", ... and plant changes.

    The judged words have at least `min_count` uses and are not among the `skip` most frequent.
    From the period at index `changepoint` on (the middle one by default), each use of a word in
    `pairs` pairs, adjacent in frequency, becomes its partner with probability `swap`: meaning
    changes and frequency does not. Each use of `decoys` other words is deleted with probability
    `delete`: frequency changes and meaning does not. `within=(column, value)` confines both to
    the documents of one community. `periods=None` keeps the corpus's own periods.

    >>> planted = plant(corpus, pairs=2, decoys=2, min_count=50, skip=2)
    >>> planted.evaluate(fastdbe.train(planted.corpus).changes())["average_precision"] > 0.5
    True
    """
    n_periods = check_integer("periods", len(corpus.periods) if periods is None else periods, 2)
    first = n_periods // 2 if changepoint is None else changepoint
    first = check_integer("changepoint", first, 1, n_periods - 1)
    pairs, decoys = check_integer("pairs", pairs, 1), check_integer("decoys", decoys, 0)
    swap, delete = check_number("swap", swap, most=1), check_number("delete", delete, most=1)
    rng = np.random.default_rng(seed)
    if documents is not None:
        corpus = sample_documents(corpus, check_integer("documents", documents, n_periods), rng)
    corpus = corpus.with_vocabulary()
    if periods is not None:
        corpus = deal(corpus, periods=periods, seed=int(rng.integers(2**32)))

    counts = corpus.word_counts
    judged = np.argsort(-counts, kind="stable")[check_integer("skip", skip, 0) :]
    judged = judged[counts[judged] >= check_integer("min_count", min_count, 1)]
    if len(judged) < 2 * pairs + decoys:
        raise InputError(
            f"planting {pairs} pairs and {decoys} decoys needs {2 * pairs + decoys} words with "
            f"{min_count} uses beyond the {skip} most frequent, and the corpus has {len(judged)}"
        )
    left = 2 * rng.choice(len(judged) // 2, pairs, replace=False)
    changed = np.column_stack([judged[left], judged[left + 1]])
    thinned = rng.choice(np.setdiff1d(judged, changed), decoys, replace=False)

    affected = corpus.period_ids >= first
    if within is not None:
        codes, values = corpus.codes(within[0])
        if within[1] not in values:
            raise InputError(f"the column {within[0]!r} has no value {within[1]!r}")
        affected &= codes == values.index(within[1])
    words = corpus.words
    return Planted(
        corpus=_rewrite(corpus, affected, changed, swap, thinned, delete, rng),
        changed=[words[i] for i in changed.ravel()],
        decoys=[words[i] for i in thinned],
        counts={words[i]: int(counts[i]) for i in judged},
        changepoint=corpus.periods[first],
        community=None if within is None else within[1],
    )


def deal(corpus: Corpus, *, periods: int = 2, seed: int = 0) -> Corpus:
    """Deal whole documents at random into equal periods "1", "2", ..., so that nothing changes.

    >>> deal(corpus, periods=3).periods
    ['1', '2', '3']
    """
    periods = check_integer("periods", periods, 2)
    ids = np.random.default_rng(seed).permutation(len(corpus)) % periods
    labels = [str(i + 1) for i in range(periods)]
    return corpus.replace(period_ids=ids.astype(np.int32), periods=labels)


def _rewrite(
    corpus: Corpus,
    affected: NDArray[np.bool_],
    pairs: NDArray[np.intp],
    swap: float,
    decoys: NDArray[np.intp],
    delete: float,
    rng: np.random.Generator,
) -> Corpus:
    """Swap the pairs and thin the decoys in the affected documents."""
    lengths = corpus.ends - corpus.starts
    ends = np.cumsum(lengths)
    tokens = corpus.tokens[np.repeat(corpus.ends - ends, lengths) + np.arange(ends[-1])]
    # The last slot of each table serves the id -1, a word outside the vocabulary.
    partner = np.full(len(corpus.words) + 1, -1, dtype=np.int32)
    partner[pairs] = pairs[:, ::-1]
    is_decoy = np.zeros(len(corpus.words) + 1, dtype=bool)
    is_decoy[decoys] = True
    inside = np.repeat(affected, lengths)

    dropped = np.flatnonzero(inside & is_decoy[tokens])
    dropped = dropped[rng.random(len(dropped)) < delete]
    swapped = np.flatnonzero(inside & (partner >= 0)[tokens])
    swapped = swapped[rng.random(len(swapped)) < swap]
    tokens[swapped] = partner[tokens[swapped]]

    ends -= np.searchsorted(dropped, ends)
    starts = np.concatenate([[0], ends[:-1]]).astype(np.int64)
    return corpus.replace(tokens=np.delete(tokens, dropped), starts=starts, ends=ends)
