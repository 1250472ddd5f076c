"""The rival that spelling changed, or a scan went wrong: in a word, its neighbours or its rate."""

from itertools import pairwise
from typing import NamedTuple

import numpy as np
import pandas as pd

from fastdbe.rival.respellings import Respellings
from fastdbe.rival.thinning import Thinning, lowest_rates
from fastdbe.rival.trial import Altered, Trial, quoted
from fastdbe.usage import UNKNOWN, Design

NAME = "spelling"


class OwnSpelling(NamedTuple):
    """How far each use lies towards the other spellings is set aside."""

    words: list[str]
    found: Respellings
    name: str = NAME

    def alter(self, trial: Trial) -> Altered | None:
        linked = np.isin(trial.ids, self.found.links.index)
        if not linked.any():
            return None
        batch = trial.batch.where(linked[trial.owners])
        for word, (first, last) in zip(trial.ids[linked], pairwise(batch.offsets), strict=True):
            axes = np.linalg.qr(self.found.directions[word].T)[0]
            along = batch.contexts[first:last] @ axes
            batch.contexts[first:last] -= (along - along.mean(axis=0)) @ axes.T

        def detail(word: int) -> str:
            link = self.found.links.loc[[trial.ids[word]]]
            return _stands_for(self.words, self.found, link)[0]

        return Altered(batch, detail)


def neighbors_spelling(words: list[str], design: Design, found: Respellings) -> Thinning | None:
    """Make respelt words unknown where they are in excess, and misread as many letters always."""
    kept, links = found.intact.min(axis=0) / found.intact, found.respelt
    whole = links[~links["stray"]]
    respelt = np.union1d(whole.index, whole["source"]).astype(int)
    kept[:, respelt] = lowest_rates(found.counts[:, respelt], found.tokens)
    kept[:, links.index[links["stray"]]] = 0
    partners = dict(zip(whole["source"], whole.index, strict=True)) | links["source"].to_dict()

    def detail(neighbors: np.ndarray, _: np.ndarray) -> str:
        parts = [
            quoted(words[i]) + (f" ({quoted(words[partners[i]])})" if i in partners else "")
            for i in neighbors
        ]
        return f"its neighbours are misread or respelt in part of the text: {', '.join(parts)}"

    return Thinning.of(NAME, kept, UNKNOWN, detail, design, found.counts)


def respelt_rates(
    words: list[str], design: Design, found: Respellings, cuts: np.ndarray, change: np.ndarray
) -> pd.Series:
    """For the words whose rate moved by spelling, what shows that.

    Each word's rate has the log2 `change` from the period at its place in `cuts` on.
    """
    late = np.arange(len(found.tokens))[:, None] >= design.span_of[cuts].clip(1)
    uses, seen, known = (
        np.array([np.sum(part * side, axis=0) for side in (~late, late)])
        for part in (
            found.counts,
            found.tokens[:, None] * found.intact,
            found.counts.sum(1)[:, None],
        )
    )
    # Rates count known tokens, so wrong letters make long words rarer and short ones commoner.
    expected = np.diff(np.log2(seen / np.maximum(known, 1)), axis=0)[0]
    chance = 3 / np.log(2) * np.sqrt((1 / np.maximum(uses, 1)).sum(axis=0))
    misread = (found.intact < 1).any(axis=0) & (expected * change > 0)
    misread &= abs(change - expected) < np.maximum(abs(change) / 2, np.minimum(chance, 0.5))
    wrong = 1 - found.intact[:, 0].min() ** (1 / len(words[0]))
    note = f"about {wrong:.1%} of the letters are wrong in part of the text"
    details = dict.fromkeys(np.flatnonzero(misread).tolist(), note)

    links, steps = found.links, found.steps
    links = links[links["sure"] & (steps.rose[links.index] == (change[links.index] > 0))]
    links = links[(links["share"] >= 0.5) | links["misread"]]
    links = links.assign(gain=steps.gain[links.index]).sort_values("gain", ascending=False)
    heirs = links[(change[links["source"]] > 0) != (change[links.index] > 0)].reset_index()
    heirs = heirs.groupby("source").agg(word=("word", "first"), gain=("gain", "sum"))
    for source, heir in heirs["word"][heirs["gain"] >= steps.gain[heirs.index] / 2].items():
        when = "later" if steps.rose[heir] else "earlier"
        details[source] = f"it is {when} spelt {quoted(words[heir])}"
    details |= zip(links.index, _stands_for(words, found, links), strict=True)
    return pd.Series(details, dtype=object)


def _stands_for(words: list[str], found: Respellings, links: pd.DataFrame) -> list[str]:
    rose, details = found.steps.rose[links.index], []
    for link, later in zip(links.itertuples(), rose, strict=True):
        part = "its" if link.share >= 0.95 else f"{link.share:.0%} of its"
        source, when = quoted(words[link.source]), "later" if later else "earlier"
        unsure = f"it takes in misreadings of words such as {source}"
        details.append(f"{part} {when} uses stand for {source}" if link.sure else unsure)
    return details
