"""Change within each community, and differences between two of them."""

from __future__ import annotations

import logging
from collections.abc import Iterable, Mapping, Sequence
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from fastdbe.change.answers import EFFECTS, answer, figures, labels, ranked
from fastdbe.change.neighbors import either_side
from fastdbe.change.relative import relative_change
from fastdbe.corpus.cells import plain_value
from fastdbe.corpus.columns import find_column
from fastdbe.support.errors import InputError, listed
from fastdbe.usage.controls import Covariate
from fastdbe.usage.rates import log_ratio
from fastdbe.usage.scope import DEFAULT, Scope, as_tuple
from fastdbe.usage.statistic import LEVEL, q_values
from fastdbe.usage.usage import Usage

if TYPE_CHECKING:
    from fastdbe.change.analysis import Analysis
    from fastdbe.corpus import Corpus


def community_changes(
    model: Analysis,
    start: Any = None,
    end: Any = None,
    *,
    column: str | None = None,
    by: str | None = None,
    control: str | Sequence[str] | None = None,
    where: Mapping[str, Any] | None = None,
    words: str | Iterable[str] | None = None,
) -> pd.DataFrame:
    """Each word's change in each community that uses it.

    The communities are the values of any `column`, by default the model's. The other options are
    those of `changes`.

    Returns:
        A row for each word and community, highest `change` first.

        - `change`: the score of `changes`, from this community's documents. It is missing, like
          the columns that follow from it, where the community gives too little evidence.
        - `z`: `change` less the word's mean over communities, over their standard deviation. It is
          descriptive, and missing unless three communities have a `change`.
        - `p_value`, `q_value`: small if the word changed here, and otherwise than elsewhere.
        - `p_within`, `q_within`: small if the word changed here, whatever it did elsewhere.
        - `count`: the community's uses. `changepoint`: the first period after its largest step.
        - `first`: whether others followed this community's change, and all surely later.
        - `effect`, `effect_low`, `effect_high` and `kind`, as in `changes`.

    >>> table = fastdbe.train(corpus, community="party").community_changes()
    >>> table[table.q_value < 0.05]
    """
    column, scope = group_column(model, column), Scope.of(by, control, where)
    periods = model.period_range(start, end, "community_changes")
    default = column == model.community and scope == DEFAULT
    default &= periods == model.period_range(None, None, "community_changes")

    def compute(usage: Usage) -> pd.DataFrame:
        tell_if_anonymous(usage.corpus, by)
        return community_table(usage, column, *periods, scope)

    question = None if default else (column, periods, scope)
    return answer(model, "community_changes", question, compute, words)


def group_column(model: Analysis, column: str | None) -> str:
    """The column that was named, or else the model's community."""
    if column is not None:
        return column
    if model.community is None:
        raise InputError(
            "this model has no communities: name any column with column=, or train it with "
            'community="column"'
        )
    return model.community


def tell_if_anonymous(corpus: Corpus, by: str | None) -> None:
    """Warn that documents stand in for the witnesses of a group."""
    if by is None and corpus.author is None:
        logging.getLogger(__name__).warning(
            "The corpus has no authors, so each document counts as an independent witness. If "
            "people wrote several, name their column as `author`, or here as `by`: one person's "
            "habits could otherwise pass for a community's."
        )


def community_table(usage: Usage, column: str, first: int, last: int, scope: Scope) -> pd.DataFrame:
    """The table of `community_changes` for any vectors of uses, in periods `first` to `last`."""
    corpus = usage.corpus
    members, names = corpus.codes(column)
    within = (corpus.period_ids >= first) & (corpus.period_ids <= last) & scope.documents(corpus)
    if scope == DEFAULT and within.all():
        first, scan = 0, usage.community_evidence(column)
    else:
        scan = usage.test(usage.over_time(first, last, scope, column))

    words, rows = np.unique(scan["word"], return_inverse=True)
    change = np.full((len(words), len(names)), np.nan)
    change[rows, scan["community"]] = scan["score"]
    found = scan.assign(
        z=relative_change(change)[rows, scan["community"]], p_within=scan["p_value"]
    )
    found["q_within"] = q_values(found["p_within"].to_numpy())
    # Both must hold: when one community moves, the others too differ from the rest.
    found["p_value"] = np.maximum(found["p_within"], found["p_interaction"])
    found["q_value"] = q_values(found["p_value"].to_numpy())
    found["first"] = _leads(found)

    table = _counts(usage, np.where(within, members, -1), len(names))
    table = table.merge(found, how="left", on=["word", "community"]).assign(
        kind=lambda table: usage.kinds[table["word"]],
        word=lambda table: labels(table["word"], usage.words),
        community=lambda table: labels(table["community"], names),
        change=lambda table: table["score"],
        changepoint=lambda table: labels(table["changepoint"], corpus.periods[first:]),
        first=lambda table: table["first"].eq(True),
    )
    columns = "word community change z p_value q_value q_within count changepoint first p_within"
    return ranked(table[[*columns.split(), *EFFECTS, "kind"]], scan, "change")


def _leads(found: pd.DataFrame) -> pd.Series:
    """Whether a change has followers, whose changepoints' intervals all lie after its own."""
    lows = found["low"].where(found["q_within"] < LEVEL)
    rank = lows.groupby(found["word"]).rank(method="first")
    second = lows.where(rank == 2).groupby(found["word"]).transform("min")
    return (rank == 1) & (found["high"] < second)


def differences(
    model: Analysis,
    a: Any,
    b: Any,
    period: Any = None,
    *,
    column: str | None = None,
    by: str | None = None,
    control: str | Sequence[str] | None = None,
    where: Mapping[str, Any] | None = None,
    words: str | Iterable[str] | None = None,
) -> pd.DataFrame:
    """Rank the words that groups `a` and `b` use differently, in some periods or in all.

    `a` and `b` are values, or lists of values, of any `column`, by default the model's community.
    `period` may be a list. Over several periods, uses are compared only within each. The other
    options are those of `changes`.

    Returns:
        `word`, `score`, `p_value`, `q_value`, the effect's columns and `kind` as in `changes`, with
        the two groups in place of before and after; `count_a` and `count_b`; `frequency_ratio`,
        log2 of the rate in `b` over that in `a`; `neighbors_a` and `neighbors_b`, the words used
        most like it in each; and `collocates_a` and `collocates_b`, the context words that most set
        each group's uses apart.

    >>> model.differences("D", "R", 2021).head(20)
    >>> model.differences(["CA", "NY"], "TX", column="state", control="party", words="mask")
    """
    column, scope = group_column(model, column), Scope.of(by, control, where)
    groups = as_tuple(a), as_tuple(b)
    periods = None if period is None else [model.period_index(p) for p in as_tuple(period)]

    def compute(usage: Usage) -> pd.DataFrame:
        tell_if_anonymous(usage.corpus, by)
        return _differences(usage, column, groups, periods, scope)

    return answer(model, "differences", (column, groups, periods, scope), compute, words)


def sides_of(
    corpus: Corpus,
    column: str,
    groups: Sequence[Sequence[Any]],
    periods: list[int] | None,
    scope: Scope,
) -> np.ndarray:
    """Each document's group, or -1. Every value must occur, and every group must have text."""
    if not all(groups) or periods == []:
        raise InputError("the groups, and any list of periods, need at least one value")
    chosen = scope.documents(corpus) & (corpus.ends > corpus.starts)
    when = " among the documents that where= selects" if scope.where else ""
    if periods is not None:
        chosen &= np.isin(corpus.period_ids, periods)
        when = f" in {listed([corpus.periods[period] for period in periods])}{when}"
    sides = np.full(len(corpus), -1, np.int32)
    known = set(corpus.periods if column == "period" else corpus.codes(column)[1])
    for side, values in enumerate(groups):
        members = corpus.matching({column: list(values)})
        for value in values if len(values) > 1 else ():
            if plain_value(value) not in known:
                corpus.matching({column: [value]})
        if (sides[members] >= 0).any():
            both = corpus.take(members & (sides >= 0))
            name = (
                both.periods[both.period_ids[0]] if column == "period" else both.column(column)[0]
            )
            raise InputError(f"a comparison needs two different groups, not {name!r} in both")
        sides[members] = side
        if not (chosen & (sides == side)).any():
            raise InputError(f"the group {list(values)!r} has no text{when}")
    return np.where(chosen, sides, -1)


def _differences(
    usage: Usage,
    column: str,
    groups: Sequence[Sequence[Any]],
    periods: list[int] | None,
    scope: Scope,
) -> pd.DataFrame:
    corpus = usage.corpus
    column = column if column == "period" else find_column(column, corpus.columns, "the corpus")
    sides = sides_of(corpus, column, groups, periods, scope)
    pooled = column != "period" and np.ptp(corpus.period_ids[sides >= 0]) > 0
    time = [Covariate("period", corpus.period_ids, required=False, ordered=True)] if pooled else []
    design = usage.compare(sides, 2, scope, net_of=time, apart_from=column)
    (found, described), counts = usage.survey(design), usage.period_counts(design)
    neighbors, collocates = either_side(usage, design, found, described)
    table = figures(usage, found).assign(
        count=counts.sum(axis=0),
        count_a=counts[0],
        count_b=counts[1],
        frequency_ratio=log_ratio(counts[0], counts[1], tuple(design.counts.sum(axis=1))),
        neighbors_a=neighbors[0],
        neighbors_b=neighbors[1],
        collocates_a=collocates[0],
        collocates_b=collocates[1],
    )
    return ranked(table[table["count"] > 0], found).drop(columns="count")


def _counts(usage: Usage, members: np.ndarray, n: int, block: int = 256) -> pd.DataFrame:
    """`word`, `community` and `count` of the pairs that occur, counted a block at a time."""
    parts = []
    for first in range(0, n, block):
        inside = (members >= first) & (members < first + block)
        counts = usage.count_by(np.where(inside, members - first, -1), min(block, n - first))
        communities, words = counts.nonzero()
        part = {"word": words, "community": first + communities, "count": counts[counts > 0]}
        parts.append(pd.DataFrame(part))
    return pd.concat(parts, ignore_index=True)
