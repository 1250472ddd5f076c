"""Puts findings to each rival explanation in turn, and names the first by which they go."""

from collections.abc import Sequence
from functools import partial

import numpy as np
import pandas as pd

from fastdbe.rival.columns import mixes
from fastdbe.rival.length import Length
from fastdbe.rival.phrases import Phrases
from fastdbe.rival.respellings import respellings
from fastdbe.rival.spelling import OwnSpelling, neighbors_spelling
from fastdbe.rival.thinning import style
from fastdbe.rival.trial import HALF, Alter, Trial
from fastdbe.support.arrays import ratio
from fastdbe.support.resources import together
from fastdbe.usage import Batch, Comparison, Excerpts, Retest, Term, Usage

#: What is left of a finding is unsure above this p-value.
UNSURE = 0.01
#: What is left of a squared effect counts as nothing below this share, however sure it is.
TRACE = 0.1
#: A rival that leaves under this share of the information at a word's step cannot judge it.
LEAST_INFORMATION = 0.1
DOUBT = 2  # standard errors


class Rivals:
    """The rivals that a comparison gives cause to try, in the order in which they are named."""

    def __init__(self, usage: Usage, comparison: Comparison):
        self.usage, self.design = usage, (design := usage.design(comparison))
        found, columns, length = together(
            usage.threads,
            partial(usage.remember, respellings, comparison),
            partial(mixes, usage, design),
            partial(Length.of, design),
        )
        words = usage.corpus.words
        phrases, spelling = Phrases(words, found.counts.sum(axis=0)), OwnSpelling(words, found)
        thinnings = (
            neighbors_spelling(words, design, found),
            length,
            style(words, design, found.counts),
        )
        self.rivals: list[tuple[str, Alter]] = [
            *((rival.name, rival.alter) for rival in (*columns, spelling, *thinnings) if rival),
            ("phrase", phrases.without_uses),
            ("phrase", phrases.without_neighbor),
            ("phrase", phrases.without_passages),
        ]

    def explain(
        self, terms: Sequence[Term], findings: pd.DataFrame, typical: float
    ) -> list[tuple[str, str] | None]:
        """The name and the detail of each term's explanation, given its row of `findings`.

        A finding goes if the rival leaves at most half of its squared effect, and what is left is
        unsure, a mere trace, or `typical` of words in general.
        """
        effects, usual = findings["effect"].to_numpy(), max(typical, 0) ** 2
        found: list[tuple[str, str] | None] = [None] * len(terms)
        ids = np.array([-1 if term.word is None else term.word for term in terms], int)
        names = np.array([term.name for term in terms], object)

        def work(places: np.ndarray, batch: Batch) -> None:
            test = self.usage.retest(self.design, batch.with_contexts(batch.contexts.copy()))
            excerpts, own = Excerpts.of(self.usage.corpus, self.design, batch), places[batch.words]
            trial = Trial(self.usage, self.design, batch, test, excerpts, ids[own], names[own])
            for name, alter in self.rivals:
                if not len(trial.ids) or not (altered := alter(trial)):
                    continue
                tried = np.flatnonzero(np.isin(trial.batch.words, altered.batch.words))
                rest = self.usage.retest(self.design, altered.batch, altered.stratified)
                left, rows = _left(trial.test.take(tried), rest), places[trial.batch.words[tried]]
                small = (left <= TRACE) | (left * effects[rows] ** 2 <= usual)
                most = np.broadcast_to(altered.left, len(trial.ids))[tried]
                gone = ((left <= most) | np.isinf(most)) & (~(rest.p_value <= UNSURE) | small)
                for word, row in zip(tried[gone], rows[gone], strict=True):
                    found[row] = name, altered.detail(word)
                trial = trial.take(~np.isin(np.arange(len(trial.ids)), tried[gone]))

        (words,), (phrases,) = np.nonzero(ids >= 0), np.nonzero(ids < 0)
        if len(words):
            places = np.zeros(len(self.usage.corpus.words), int)
            places[ids[words]] = words
            self.usage.map_samples(self.design, ids[words], partial(work, places))
        if len(phrases):
            self.usage.map_samples(
                self.design, [t for t in terms if t.word is None], partial(work, phrases)
            )
        for row in np.flatnonzero(is_typical(findings, typical)):
            detail = f"it moved by {effects[row]:.2f}, and the typical word by {typical:.2f}"
            found[row] = found[row] or ("typical", detail)
        return found


def is_typical(findings: pd.DataFrame, typical: float) -> np.ndarray:
    """Whether the typical effect is half of each one's square, and no interval lies above it."""
    half = HALF * findings["effect"] ** 2 <= max(typical, 0) ** 2
    return np.asarray(half & (findings["effect_low"] <= typical) & (typical > 0))


def _left(test: Retest, rest: Retest) -> np.ndarray:
    """The share of each squared effect that is left, or NaN where a fall could be chance.

    It is the mean of that at the word's clearest cut and of that over all cuts, which is steadier.
    A rival that takes information away leaves a noisier measure, which would often be low even if
    the finding stood. So the fall must pass DOUBT times the error that this loss brings.
    """
    kept, cuts = ratio(rest.information, test.information), (np.arange(len(test.cut)), test.cut)
    weights = test.information * (kept >= LEAST_INFORMATION)
    before, after = (
        np.array([own.squared[cuts], np.vecdot(own.squared, weights)]) for own in (test, rest)
    )
    left = ratio(after * test.specificity, before * rest.specificity).mean(axis=0)
    share, noise = kept[cuts].clip(max=1), ratio(test.noise, before[0] * kept[cuts])
    error = np.sqrt(ratio((2 * noise**2 + 4 * noise) * (1 - share), test.dimensions))
    told = (share >= LEAST_INFORMATION) & ~np.isnan(rest.p_value) & (before[0] > 0)
    return np.where(told & (1 - left > DOUBT * error), left, np.nan)
