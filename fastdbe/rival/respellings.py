"""Which words took over the uses of another spelling.

A word is linked to a source one edit away if the source lost about what it gained or, where
letters were misread, if the source could have supplied that. The link is sure if the uses that the
word gained look like the source's.
"""

from collections import Counter
from itertools import compress
from typing import NamedTuple

import numpy as np
import pandas as pd

from fastdbe.rival.edits import edit_between, one_edit
from fastdbe.rival.steps import Steps, wrong_letters
from fastdbe.support.arrays import ratio, unit
from fastdbe.usage import Batch, Comparison, Design, Usage, q_values

#: The uses of a word that are read to see what it looks like.
USES = 200
#: A stray form has at most this share of its source's uses.
STRAY = 0.5
#: A word's new uses are set against so many other words, to see how well its source fits them.
OTHERS = 2_000
#: The share of sure links that may be chance, and the most sources that one word is tried with.
FALSE_LINKS, SOURCES = 0.1, 6
#: Two spellings surely lie within this effect. Those of a reform, which many words follow, need
#: only seem to lie within the second: a singular and its plural, or two countries, often do too.
SAME, ALIKE = 0.3, 0.4
#: A reform is an edit that so many more words make than its reverse does, as a factor.
REFORM = 3


class Respellings(NamedTuple):
    counts: np.ndarray  # spans × words
    tokens: np.ndarray  # in each span, unknown ones too
    intact: np.ndarray  # spans × words: the share of uses that the span's wrong letters leave
    steps: Steps  # net of that
    links: pd.DataFrame  # by `word`: `source`, its `share` of the rich side, `stray` and `sure`
    directions: dict[int, np.ndarray]  # from a linked word's own uses towards its sources'

    @property
    def respelt(self) -> pd.DataFrame:
        """The links of words that are, on their rich side, mostly another spelling."""
        return self.links[self.links["sure"] & (self.links["share"] >= 0.5)]


def respellings(usage: Usage, comparison: Comparison) -> Respellings:
    """Those of the whole vocabulary. Where letters were misread, unsure links are kept too."""
    design, words = usage.design(comparison), usage.corpus.words
    records, counts = design.documents, design.by_span
    tokens = np.bincount(design.span_of[records["period"]], records["end"] - records["start"])
    steps, totals = Steps.of(counts, tokens[:, None]), counts.sum(axis=0)
    lonely = (steps.z > 2) & (steps.gain >= 0.95 * steps.rich)
    word, source = one_edit(words, np.flatnonzero(totals))
    uses, loss = steps.beside(counts, tokens, word, source)
    stray = lonely[word] & (steps.rich[word] <= STRAY * uses) & (loss > -uses / 2)

    lengths = np.array([len(word) for word in words])
    wrong = wrong_letters(counts, tokens, lengths, (word[stray], source[stray]))
    intact = (1 - wrong[:, None]) ** lengths
    steps = Steps.of(counts, tokens[:, None] * intact)
    uses, loss = steps.beside(counts, tokens, word, source)
    gain, moved = steps.gain[word], steps.z[word] > 2
    replaced = moved & (loss >= gain / 2) & (loss <= 3 * gain) & (loss > 3 * np.sqrt(uses + loss))
    # A letter is misread as one lookalike, or as any of some 25. A word that would take in a
    # thirtieth of its uses even so is linked, though its own rate is too unsteady to show it.
    misread = moved & steps.richer_in(wrong, tokens)[word] & (uses * wrong.max() >= gain / SOURCES)
    misread |= stray & steps.richer_in(wrong, tokens)[word]
    misread |= totals[source] * wrong.max() / 25 >= totals[word] / 30
    pairs = pd.DataFrame({"word": word, "source": source, "stray": stray, "misread": misread})
    pairs = pairs.assign(uses=totals[source], inflow=uses * wrong.max() / 25)[replaced | misread]
    pairs = pairs.sort_values(["word", "uses"], ascending=[True, False], kind="stable")
    found = _link(usage, design, steps, pairs.groupby("word").head(SOURCES))
    return Respellings(counts, tokens, intact, steps, *found)


def _link(
    usage: Usage, design: Design, steps: Steps, pairs: pd.DataFrame
) -> tuple[pd.DataFrame, dict[int, np.ndarray]]:
    """Give each word of some `pairs` the source that its gain looks most like."""
    if pairs.empty:
        return pairs.assign(share=0.0, sure=False).set_index("word"), {}
    totals = design.counts.sum(axis=0)
    common = np.argsort(-totals, kind="stable")[: np.count_nonzero(totals)]
    # Where enough others are left, the most frequent are passed over: finding their uses is slow.
    others = common[min(int(np.sum(totals > 2 * USES)), max(len(common) - OTHERS, 0)) :][:OTHERS]
    looks = Looks.of(usage, design, steps, np.concatenate([pairs["word"], pairs["source"], others]))
    own, other = looks.rows(pairs["word"]), looks.rows(pairs["source"])
    pairs = pairs.assign(fit=np.vecdot(looks.gained[own], unit(looks.whole[other])))
    links = pairs.sort_values("fit", ascending=False, kind="stable").drop_duplicates("word")
    links, groups = links.set_index("word").sort_index(), pairs.groupby("word")
    words, sources = links.index.to_numpy(), links["source"].to_numpy()

    # The share of other words that would fit better is a p-value. Synonyms, within a tenth, tie.
    bars = (links["fit"] + abs(links["fit"]) / 10).to_numpy()
    better, rivals = np.zeros(len(links)), unit(looks.whole[looks.rows(others)])
    for part in np.array_split(np.arange(len(links)), len(links) // OTHERS + 1):
        wins = looks.gained[looks.rows(words[part])] @ rivals.T > bars[part, None]
        wins &= (others != words[part, None]) & (others != sources[part, None])
        better[part] = wins.mean(axis=1)
    links["misread"], links["share"] = groups["misread"].any(), looks.shares[looks.rows(words)]
    likely = q_values(np.minimum(better * groups.size().to_numpy(), 1)) < FALSE_LINKS
    same, alike = looks.alike(words, sources)
    links["sure"] = likely & (
        links["misread"] | same | alike & _reformed(usage, steps, links, likely & alike)
    )
    # Of a stray with no more uses than chance misreadings would give it, the rates say enough.
    links["sure"] |= groups["stray"].any() & (3 * groups["inflow"].sum() >= steps.gain[words])
    links = links[links["sure"] | links["misread"]]

    chosen = pairs["misread"] | (pairs["source"] == pairs["word"].map(links["source"]))
    chosen = (chosen & pairs["word"].isin(links.index)).to_numpy()
    words, firsts = np.unique(pairs["word"][chosen], return_index=True)
    towards = np.split(looks.whole[other[chosen]] - looks.poor[own[chosen]], firsts[1:])
    return links, dict(zip(words.tolist(), towards, strict=False))


def _reformed(usage: Usage, steps: Steps, links: pd.DataFrame, chosen: np.ndarray) -> np.ndarray:
    """Whether each link makes an edit that, among the `chosen` ones, is a reform."""
    words, pairs = usage.corpus.words, zip(links.index, links["source"], strict=True)
    moves = [(b, a) if steps.rose[a] else (a, b) for a, b in pairs]
    edits = {(old, new): edit_between(words[old], words[new]) for old, new in moves}
    made = Counter(edits[move] for move in set(compress(moves, chosen)))
    return np.array([made[edits[m]] >= REFORM * (made[edits[m][::-1]] + 1) for m in moves], bool)


class Looks(NamedTuple):
    """The mean contexts of some words, from the average word's."""

    words: np.ndarray
    whole: np.ndarray
    poor: np.ndarray  # on the side with the lower rate
    gained: np.ndarray  # of the uses that the rich side has beyond those
    shares: np.ndarray  # of the rich side that these are
    noise: np.ndarray  # 2 × words: the expected squared errors of `whole` and `gained`

    @classmethod
    def of(cls, usage: Usage, design: Design, steps: Steps, words: np.ndarray) -> "Looks":
        words, drift = np.unique(words), usage.drift(design)
        sums = np.zeros((len(words), 2, drift.offsets.shape[1]), np.float32)
        masses = np.zeros((len(words), 2), np.float32)

        def add(batch: Batch) -> None:
            own = np.repeat(batch.words, np.diff(batch.offsets))
            rich = (design.span_of[batch.periods] > steps.cut[own]) == steps.rose[own]
            rows = np.searchsorted(words, batch.words)
            sums[rows], masses[rows] = drift.centre(design, batch).by_side(rich)

        usage.map_samples(design, words, add, USES)
        shares = np.where(masses[:, 0] > 0, ratio(steps.gain, steps.rich)[words], 1).clip(0.01, 1)
        mixes = np.column_stack([1 - 1 / shares, 1 / shares]).astype(np.float32)
        means, mass = ratio(sums, masses[..., None]), masses.sum(axis=1)
        whole, gained = ratio(sums.sum(axis=1), mass[:, None]), np.vecdot(means.mT, mixes[:, None])
        noise = drift.noise * np.array([ratio(1, mass), ratio(mixes**2, masses).sum(axis=1)])
        return cls(words, whole, means[:, 0], gained, shares, noise)

    def rows(self, words: np.ndarray | pd.Series) -> np.ndarray:
        return np.searchsorted(self.words, words)

    def alike(self, words: np.ndarray, sources: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Whether the words' gains surely lie within SAME of their sources, and seem to within
        ALIKE. An error's square varies by about half of itself."""
        own, other = self.rows(words), self.rows(sources)
        noise = self.noise[1, own] + self.noise[0, other]
        apart = np.square(self.gained[own] - self.whole[other]).sum(axis=1) - noise
        unrelated = 2 * (np.square(self.whole[other]).sum(axis=1) - self.noise[0, other])
        alike = (apart < ALIKE**2 * unrelated) & (2 * noise < unrelated)
        return apart.clip(0) + noise / 2 < SAME**2 * unrelated, alike
