"""The rivals that a set phrase, or a passage that many repeat, came or went."""

from typing import NamedTuple

import numpy as np
import pandas as pd

from fastdbe.corpus.canonical import mix
from fastdbe.rival.trial import HALF, WITNESSES, Altered, Detail, Trial, quoted, shift
from fastdbe.usage import STRUCK, WINDOW

#: A phrase's share of the uses must move by so many times the chance of its other words, which
#: leaves out mere grammar, such as "the" before a noun; and by this much in any case.
LIFT, LEAST_MOVE = 15, 0.05
#: A further word belongs to the phrase if it stands there in this share of its uses.
FIXED = 0.8
#: A passage is a run of so many words, too unlikely to recur by chance: its surprisal, in nats.
RUN, SURPRISAL = 4, 20
#: A new sense often comes with one collocate, so the uses of a mere pair are set aside only if its
#: share moved this far. And a phrase is chosen for how much it moved, so it must leave less than
#: other rivals. Without these, over a tenth of planted changes go (benchmarks.change_explanations).
PAIR, LEFT = 0.4, 0.25


class Neighbors(NamedTuple):
    """Each word's adjacent word whose share moved most, for its rarity."""

    word: np.ndarray
    move: np.ndarray
    beside: np.ndarray  # whether each use has it there
    heir: np.ndarray  # the word in the same place that moved most the other way, if it is as rare


class Phrases:
    """Three rivals: without the uses in a phrase, without its other word, and without passages."""

    def __init__(self, words: list[str], counts: np.ndarray):
        self.words, self.chances = words, np.append((counts + 1) / (counts.sum() + 1), 1)

    def without_uses(self, trial: Trial) -> Altered | None:
        found, tried = self._neighbors(trial), np.zeros(len(trial.ids), bool)
        for word in np.flatnonzero(found.move >= LEAST_MOVE).tolist():
            before, after = self._fixed(trial, word, found.beside)
            fixed, move = before + after, found.move[word]
            tried[word] = move >= LIFT * self.chances[fixed].prod() and (
                len(fixed) > 1 or move >= PAIR
            )
        kept = tried[trial.owners] & ~found.beside
        # Where the phrase is most of one side, too little may be left to measure.
        left = np.where(found.move >= HALF, np.inf, LEFT)
        return Altered(trial.batch.where(kept), self._detail(trial, found.beside), left)

    def without_neighbor(self, trial: Trial) -> Altered | None:
        found = self._neighbors(trial)
        tried = found.move >= np.maximum(LIFT * self.chances[found.word], LEAST_MOVE)
        if not tried.any():
            return None
        part = trial.take(tried)
        one, other = (words[tried][part.owners, None] for words in (found.word, found.heir))
        tokens = part.excerpts.tokens
        batch = part.reread(np.where((tokens == one) | (tokens == other), STRUCK, tokens))
        return Altered(batch, self._detail(trial, found.beside), LEFT)

    def without_passages(self, trial: Trial) -> Altered | None:
        runs, repeats = np.full((2, len(trial.owners)), -1)
        surprisal = -np.log(self.chances).astype(np.float32)[trial.batch.near]
        for k, first in enumerate((WINDOW - RUN, WINDOW - RUN // 2, WINDOW)):
            (rare,) = np.nonzero(surprisal[:, first : first + RUN].sum(axis=1) >= SURPRISAL)
            keys = mix(trial.owners[rare], *trial.batch.near[rare, first : first + RUN].T)
            cells = pd.factorize(keys)[0]
            sizes = np.bincount(cells)[cells]
            more = sizes > repeats[rare]
            runs[rare[more]], repeats[rare[more]] = 3 * cells[more] + k, sizes[more]
        repeated = repeats >= WITNESSES
        tried = abs(np.bincount(trial.owners, trial.signed * repeated)) >= LEAST_MOVE

        def detail(word: int) -> str:
            own = trial.uses(word)
            moves = pd.Series(trial.signed[own]).groupby(runs[own])
            largest = moves.sum().abs()[np.unique(runs[own][repeated[own]])].idxmax()
            text = self._spell(trial, word, runs == largest)
            shares = np.bincount(trial.late[own], trial.shares[own] * repeated[own], 2)
            example = f", such as {text}," * (text != quoted(trial.names[word]))
            return f"repeated passages{example} went {shift(*shares)} of its uses"

        return Altered(trial.batch.where(tried[trial.owners] & ~repeated), detail, HALF)

    def _neighbors(self, trial: Trial) -> Neighbors:
        size, places = len(self.chances), trial.owners[:, None] * 2 + [0, 1]
        keys = places * size + trial.batch.near[:, WINDOW - 1 : WINDOW + 1]
        cells, keys = pd.factorize(keys.ravel())
        (places, words), moves = np.divmod(keys, size), np.bincount(cells, trial.signed.repeat(2))
        weights = -moves * np.log(self.chances[words])
        best = _largest(abs(weights), places // 2)
        against = (
            -weights * np.sign(weights[best])[places // 2] * (places == places[best][places // 2])
        )
        heirs = _largest(against, places // 2)
        rare = (against[heirs] > 0) & (abs(moves[heirs]) >= LIFT * self.chances[words[heirs]])
        beside = (cells.reshape(-1, 2) == best[trial.owners, None]).any(axis=1)
        return Neighbors(words[best], abs(moves[best]), beside, words[np.where(rare, heirs, best)])

    def _fixed(self, trial: Trial, word: int, chosen: np.ndarray) -> list[list[int]]:
        """The words that stand fixed before and after some uses, if enough witnesses have them."""
        own = trial.uses(word)
        near, witnesses = (
            trial.batch.near[own][chosen[own]],
            trial.batch.witnesses[own][chosen[own]],
        )
        if np.count_nonzero(np.diff(witnesses)) + 1 < WITNESSES:
            return [[], []]
        usual = np.partition(near, len(near) // 2, axis=0)[len(near) // 2]
        fixed = ((near == usual).mean(axis=0) >= FIXED) & (usual < len(self.words))
        first = WINDOW - np.logical_and.accumulate(fixed[WINDOW - 1 :: -1]).sum()
        last = WINDOW + np.logical_and.accumulate(fixed[WINDOW:]).sum()
        return [usual[first:WINDOW].tolist(), usual[WINDOW:last].tolist()]

    def _spell(self, trial: Trial, word: int, chosen: np.ndarray) -> str:
        before, after = ([self.words[i] for i in run] for run in self._fixed(trial, word, chosen))
        return quoted(" ".join([*before, trial.names[word], *after]))

    def _detail(self, trial: Trial, inside: np.ndarray) -> Detail:
        def detail(word: int) -> str:
            own = trial.uses(word)
            shares = np.bincount(trial.late[own], trial.shares[own] * inside[own], 2)
            return f"{self._spell(trial, word, inside)} went {shift(*shares)} of its uses"

        return detail


def _largest(values: np.ndarray, groups: np.ndarray) -> np.ndarray:
    """The index of the largest value in each group. The groups are in order, and none is empty."""
    firsts = np.flatnonzero(np.diff(groups, prepend=-1))
    (tops,) = np.nonzero(values == np.maximum.reduceat(values, firsts)[groups])
    return tops[np.searchsorted(tops, firsts)]
