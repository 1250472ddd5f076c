"""The words that most set groups apart, found quickly enough to ask it of every group."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from fastdbe.usage import LEVEL, Comparison, Term, Usage, against_rest, among, judge, survey

#: The candidates that are tested, for each word that is wanted.
SPARE = 3
#: A sense is a group's own only if it surely lies this far from the rest's.
LEAST_EFFECT = 0.1


class Own(NamedTuple):
    """What is a group's own."""

    words: list[str]  # said far more there
    senses: list[dict[str, Any]]  # rows of `judge` for the words used otherwise, with `word`
    tested: bool  # whether any word had enough witnesses


def own_of_each(
    usage: Usage, members: np.ndarray, n: int, allowed: np.ndarray, words: int, senses: int
) -> list[Own]:
    """So many `words` and `senses` of the groups 0 to n - 1, among the `allowed` words.

    `members` has each document's group: n for one that only counts among the rest, or -1.
    """
    pairs, offsets = survey(usage, members, n + 1, allowed)
    pairs, names = pairs[pairs["group"] < n], usage.corpus.words
    hopeful = _hopeful(pairs).groupby("group").head(SPARE * senses)
    usage.concordance.find(_terms(usage, hopeful["word"].unique()))  # in one pass
    tables = []
    for group, rows in hopeful.groupby("group"):
        inside = np.where(members < 0, -1, members == group).astype(np.int8)
        terms = _terms(usage, rows["word"])
        table = judge(usage, *against_rest(usage, terms, inside, offsets[group]))
        tables.append(table.assign(word=[terms[i].name for i in table.index], group=group))
    found = (
        pd.concat(tables) if tables else pd.DataFrame(columns=["p_value", "effect_low", "group"])
    )
    tested = set(found["group"][found["p_value"].notna()])
    found = _findings(found, pairs["promise"].count())
    found = found[found["effect_low"] >= LEAST_EFFECT].groupby("group").head(senses)
    said = _keywords(usage, members, n + 1, pairs).groupby("group").head(words)
    return [
        Own(
            [names[word] for word in said["word"][said["group"] == group]],
            found[found["group"] == group].to_dict("records"),
            group in tested,
        )
        for group in range(n)
    ]


def largest_differences(
    usage: Usage, comparison: Comparison, allowed: np.ndarray, k: int, chosen: Sequence[Term]
) -> pd.DataFrame:
    """Rows of `judge` with `word`, `count_a` and `count_b`, for up to `k` findings among the
    `allowed` words and then the `chosen` terms. They have the figures of `differences`."""
    sides, design = comparison.sides(usage.corpus)[0], usage.design(comparison)
    pairs = survey(usage, sides, 2, allowed).pairs.query("group == 0")
    terms = list(dict.fromkeys([*chosen, *_terms(usage, _hopeful(pairs)["word"][: 2 * SPARE * k])]))
    about = {"by": design.by, "control": design.controls, "notes": design.notes}
    table = pd.DataFrame(columns=["word", "p_value", "effect_low"])
    if terms:
        table = judge(usage, design, usage.net(design, usage.sample(design, terms)))
        counts = usage.count_by(sides, 2, terms)[:, table.index]
        words = [terms[i].name for i in table.index]
        table = table.assign(word=words, count_a=counts[0], count_b=counts[1])
    found = _findings(table, family := int(pairs["promise"].count())).head(k)
    table = table.loc[
        [*found.index, *(i for i in table.index.difference(found.index) if i < len(chosen))]
    ]
    table.attrs = about | {"found": len(found), "read": family * bool(table["p_value"].count())}
    return table


def _terms(usage: Usage, words: Any) -> list[Term]:
    return [Term(usage.corpus.words[word], ((word,),)) for word in words.tolist()]


def _hopeful(pairs: pd.DataFrame) -> pd.DataFrame:
    return pairs.dropna().sort_values("promise", ascending=False, kind="stable")


def _findings(table: pd.DataFrame, family: int) -> pd.DataFrame:
    """The findings among some tests of a `family`, by how far apart they surely are."""
    table = table[among(table["p_value"], family) < LEVEL]
    return table.sort_values("effect_low", ascending=False, kind="stable")


def _keywords(usage: Usage, members: np.ndarray, n: int, pairs: pd.DataFrame) -> pd.DataFrame:
    """The pairs in which the word is said far more than in the rest, the most marked first.

    Uses are weighed as in the tests, so one witness's repetitions count little. The excess must be
    unlikely among so many pairs even if each witness had said the word once.
    """
    counts = usage.count_by(members, n)
    groups, words, witnesses = pairs[["group", "word", "witnesses"]].to_numpy(int).T
    own, sizes = counts[groups, words], counts.sum(axis=1)
    rest = (counts.sum(axis=0)[words] - own + 0.5) / (sizes.sum() - sizes[groups] + 1)
    factor = own / (sizes[groups] * rest + 1)
    sure = witnesses * (np.log(factor) - 1 + 1 / factor) > np.log((len(pairs) + 1) / LEVEL)
    merit = np.sqrt(own * pairs["weight"].to_numpy(float)) * np.log(factor)
    return pairs.assign(merit=merit)[sure & (factor > 1)].sort_values("merit", ascending=False)
