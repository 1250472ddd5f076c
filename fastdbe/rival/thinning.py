"""Rivals by which a word's neighbours changed everywhere: each is thinned to its lowest rate."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from fastdbe.corpus.canonical import mix
from fastdbe.rival.trial import Altered, Trial, quoted
from fastdbe.usage import STRUCK, WINDOW, Batch, Design, rate_bounds

#: Thinning is tried if it takes this share of some span's tokens.
LEAST_SHARE = 0.005
#: With fewer uses, the luck of one draw could make a finding go, so four are averaged.
FEW_USES = 400
_DRAWS = np.random.default_rng(0).random(2**16 + 256, np.float32)

#: Makes a detail of the neighbours that matter most, and of whether each is commoner later.
Describe = Callable[[np.ndarray, np.ndarray], str]


class Thinning(NamedTuple):
    name: str
    kept: np.ndarray  # spans × words, and then the marks of an excerpt: the share that stays
    mark: int  # what the others become
    describe: Describe

    @classmethod
    def of(
        cls,
        name: str,
        kept: np.ndarray,
        mark: int,
        describe: Describe,
        design: Design,
        counts: np.ndarray,
    ) -> "Thinning | None":
        """None if it would take too little of what the windows read, given counts by span."""
        lost = np.sum(counts * (1 - kept), axis=1, where=~design.skipped[:-1])
        table = np.pad(kept.astype(np.float32), [(0, 0), (0, -STRUCK)], constant_values=1)
        tried = (lost >= LEAST_SHARE * counts.sum(axis=1)).any()
        return cls(name, table, mark, describe) if tried else None

    def alter(self, trial: Trial) -> Altered:
        batch, tokens = trial.batch, trial.excerpts.tokens
        # What is drawn for a use owes nothing to the order of the rows, or to the other words.
        keys = mix(trial.usage.corpus.text_hashes[batch.documents], batch.places)
        kept = self.kept.ravel().take(tokens + (trial.spans * self.kept.shape[1])[:, None])

        def detail(word: int) -> str:
            own, middle = trial.uses(word), tokens.shape[1] // 2
            window = own, slice(middle - WINDOW, middle + WINDOW)
            nearness = np.where(abs(np.arange(2 * WINDOW) - WINDOW + 0.5) < 1, WINDOW, 1)
            neighbors, cells = np.unique(tokens[window].ravel(), return_inverse=True)
            losses = (1 - kept[window]) * nearness * trial.signed[own, None]
            losses = np.bincount(cells, losses.ravel())
            most = np.argsort(-abs(losses), kind="stable")[: min(3, np.count_nonzero(losses))]
            return self.describe(neighbors[most], losses[most] > 0)

        def thinned(part: Trial, uses: np.ndarray | slice, turn: int) -> Batch:
            draws = sliding_window_view(_DRAWS, tokens.shape[1])[keys[uses] >> 16 * turn & 0xFFFF]
            return part.reread(np.where(draws < kept[uses], tokens[uses], self.mark))

        whole, few = thinned(trial, slice(None), 0), np.diff(batch.offsets) < FEW_USES
        if few.any():
            part, uses = trial.take(few), few[trial.owners]
            more = sum(thinned(part, uses, turn).contexts for turn in (1, 2, 3))
            whole.contexts[uses] = (whole.contexts[uses] + more) / 4
        return Altered(whole, detail)


def lowest_rates(counts: np.ndarray, tokens: np.ndarray) -> np.ndarray:
    """Spans × words: the share of its uses that leaves a word its lowest rate in every span.

    Spans that differ from that only by chance keep all.

    >>> lowest_rates(np.array([[900, 50], [450, 60]]), np.array([1e4, 1e4])).tolist()
    [[0.5, 1.0], [1.0, 1.0]]
    """
    low, high = rate_bounds(counts, tokens[:, None])
    rates = counts / tokens[:, None]
    lowest = np.take_along_axis(rates, high.argmin(axis=0)[None], axis=0)
    return np.where(low > high.min(axis=0), lowest / np.maximum(rates, 1e-30), 1)


def style(words: list[str], design: Design, counts: np.ndarray) -> Thinning | None:
    """Strike out the excess of the √V commonest of V words, at rates among all the others."""
    common = np.argsort(-counts.sum(axis=0), kind="stable")[: int(counts.any(axis=0).sum() ** 0.5)]
    kept, others = np.ones(counts.shape), counts.sum(axis=1) - counts[:, common].sum(axis=1)
    kept[:, common] = lowest_rates(counts[:, common], np.maximum(others, 1))

    def describe(neighbors: np.ndarray, rose: np.ndarray) -> str:
        parts = [
            f"{how} {', '.join(quoted(words[i]) for i in neighbors[side])}"
            for how, side in (("less", ~rose), ("more", rose))
            if side.any()
        ]
        return f"all the later text has {' and '.join(parts)}"

    return Thinning.of("style", kept, STRUCK, describe, design, counts)
