"""The plain rates of words by span, and the share of letters that each span has wrong."""

from typing import NamedTuple

import numpy as np

from fastdbe.support.arrays import ratio

#: A span counts as misread if it has lost this share of its tokens, and if a quarter of the
#: commonest longer words have stray forms there. Otherwise it may just have rarer words.
LEAST_DAMAGE = 0.015
#: Those are so many words, of so many letters: shorter ones have a neighbour by chance.
COMMONEST, LETTERS = 20, 4


class Steps(NamedTuple):
    """The clearest step in each word's rate. Its rich side is the one with the higher rate."""

    cut: np.ndarray  # the last span before it
    rose: np.ndarray
    rich: np.ndarray  # uses on that side
    gain: np.ndarray  # those of them that the other side's rate does not account for
    z: np.ndarray

    @classmethod
    def of(cls, counts: np.ndarray, exposure: np.ndarray) -> "Steps":
        """Given the tokens of each span, or of each span and word.

        >>> Steps.of(np.array([[10], [12], [40]]), np.full((3, 1), 1000)).gain.round().tolist()
        [29.0]
        """
        early, total = np.cumsum(counts, axis=0)[:-1], counts.sum(axis=0)
        share = (np.cumsum(exposure, axis=0) / exposure.sum(axis=0))[:-1]
        z = ratio(total * share - early, np.sqrt(total * share * (1 - share)))
        at = abs(z).argmax(axis=0), np.arange(len(total))
        rose, share = z[at] > 0, np.broadcast_to(share, z.shape)[at]
        rich, share = np.where(rose, [total - early[at], 1 - share], [early[at], share])
        return cls(at[0], rose, rich, rich - (total - rich) * share / (1 - share), abs(z[at]))

    def beside(
        self, counts: np.ndarray, tokens: np.ndarray, words: np.ndarray, others: np.ndarray
    ) -> tuple[np.ndarray, np.ndarray]:
        """The uses of `others` on the rich sides of `words`, and how many they have lost there."""
        so_far, cuts = np.cumsum(counts, axis=0), self.cut[words]
        early, total = so_far[cuts, others], so_far[-1, others]
        share = (np.cumsum(tokens) / tokens.sum())[cuts]
        rich, share = np.where(self.rose[words], [total - early, 1 - share], [early, share])
        return rich, (total - rich) * share / (1 - share) - rich

    def richer_in(self, values: np.ndarray, tokens: np.ndarray) -> np.ndarray:
        """Whether some `values` of the spans are higher on each word's rich side."""
        excess = np.cumsum(tokens * (values - np.average(values, weights=tokens)))[self.cut]
        return np.asarray(np.where(self.rose, excess < 0, excess > 0))


def wrong_letters(
    counts: np.ndarray, tokens: np.ndarray, lengths: np.ndarray, pairs: tuple[np.ndarray, ...]
) -> np.ndarray:
    """The share of each span's letters that are wrong, beyond the least.

    It follows from the tokens that are unknown or stray, and the words' `lengths`. The `pairs` are
    of a stray and its source.
    """
    (strays, sources), totals = pairs, counts.sum(axis=0)
    damaged = 1 - (counts.sum(axis=1) - counts[:, np.unique(strays)].sum(axis=1)) / tokens
    damaged = ratio(damaged - damaged.min(), 1 - damaged.min(keepdims=True)).clip(max=0.9)
    meant = totals + np.bincount(sources, totals[strays], len(totals))
    commonest = np.argsort(-meant * (lengths >= LETTERS), kind="stable")[:COMMONEST]
    spoilt = [counts[:, strays[sources == w]].sum(axis=1) > counts[:, w] / 200 for w in commonest]
    misread = (damaged >= LEAST_DAMAGE) & (np.mean(spoilt, axis=0) >= 0.25)
    return np.where(misread, 1 - (1 - damaged) ** (totals.sum() / (totals @ lengths)), 0)
