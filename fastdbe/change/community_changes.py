"""Change within each community."""

from __future__ import annotations

import logging
from collections.abc import Iterable, Sequence
from functools import partial
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from fastdbe.change.answers import (
    EFFECTS,
    Compute,
    answer,
    labels,
    over_time,
    period_names,
    published,
    ranked,
)
from fastdbe.change.relative import relative_within
from fastdbe.change.selection import Where
from fastdbe.corpus.canonical import in_sorted_order
from fastdbe.corpus.cells import Codes
from fastdbe.corpus.counts import Counts
from fastdbe.support.errors import InputError
from fastdbe.usage import LEVEL, Comparison, Scope, Term, Usage, find_terms, q_values

if TYPE_CHECKING:
    from fastdbe.change.analysis import Analysis


def community_changes(
    model: Analysis,
    start: Any = None,
    end: Any = None,
    *,
    column: str | None = None,
    by: str | None = None,
    control: str | Sequence[str] | None = None,
    where: Where = None,
    words: str | Iterable[str] | None = None,
) -> pd.DataFrame:
    """Each word's change in each community that uses it.

    The communities are the values of any `column`, by default the model's. The other options are
    those of `changes`.

    Returns:
        A row for each word and community with a test, highest `change` first. Any `words` that are
        named also get one in each other community that uses them, if the model has its corpus.

        - `change`: the score of `changes`, from this community's documents. It is missing, like
          the columns that follow from it, where the community gives too little evidence.
        - `z`: `change` less the word's mean over communities, over their standard deviation. It is
          descriptive, and missing unless three communities have a `change`.
        - `p_value`, `q_value`: small if the word changed here, and otherwise than elsewhere.
        - `p_within`, `q_within`: small if the word changed here, whatever it did elsewhere.
        - `count`: the community's uses. `changepoint`: the first period after its largest step.
        - `first`: whether others followed this community's change, and all surely later.
        - `effect`, `effect_low`, `effect_high` and `kind`, as in `changes`.

    >>> table = model.community_changes(words="mask")
    >>> sorted(table.community[table.q_within < 0.05])
    ['D', 'R']
    """
    periods, scope = over_time(model, start, end, "community_changes"), Scope.of(by, control, where)
    comparison = Comparison(periods, scope, group_column(model, column, by))
    compute: Compute = community_table
    kept, usual = model.evidence.get("communities"), Comparison(column=model.community)
    if kept is not None and model.corpus is not None and comparison == usual:
        current = kept.attrs.get("key") == model.key("community_changes", model.community)
        compute = partial(community_table, trained=kept) if current else compute
    table = answer(model, "community_changes", comparison, compute, words)
    if words is None or model.corpus is None:
        return table
    with model.analysing("community_changes") as usage:
        return _with_untested(table, usage, comparison, find_terms(model, words))


def group_column(model: Analysis, column: str | None, by: str | None = "") -> str:
    """The column that was named, or else the model's community.

    If no witnesses are named `by` a column either, it says once that documents stand in for them.
    """
    if column is None and model.community is None:
        raise InputError(
            "this model has no communities: name any column with column=, or train it with "
            'community="column"'
        )
    if by is None and model.corpus is not None and not model.corpus.author and not model.warned:
        model.warned = True
        logging.getLogger(__name__).warning(
            "The corpus has no authors, so each document counts as an independent witness. If "
            "people wrote several, name their column as `author`, or here as `by`: one person's "
            "habits could otherwise pass for a community's."
        )
    return str(model.community) if column is None else column


def community_table(
    usage: Usage,
    comparison: Comparison,
    terms: Sequence[Term] = (),
    trained: pd.DataFrame | None = None,
) -> pd.DataFrame:
    """The table of `community_changes`, for any vectors of uses.

    `trained` has the vocabulary's figures, if training left them.
    """
    (members, names), periods = _members(usage, comparison), period_names(usage, comparison)
    scan = published(
        usage.evidence(comparison, terms).figures if terms or trained is None else trained
    )
    found = scan.assign(z=relative_within(scan["score"].to_numpy(), scan["word"].to_numpy()))
    found["p_within"] = found["p_value"]
    found["q_within"] = q_values(found["p_within"].to_numpy())
    # Both must hold: when one community moves, the others too differ from the rest.
    found["p_value"] = np.maximum(found["p_within"], found["p_apart"])
    found["q_value"] = q_values(found["p_value"].to_numpy())
    found["first"] = _leads(found)

    spelt, kinds = usage.describe(terms)
    if terms:
        counts = Counts.of(usage.count_by(members, len(names), terms))
    else:
        counts = usage.corpus.count_sparsely(members, len(names))
    table = found.sort_values(["community", "word"]).assign(
        count=lambda table: counts.at(table["community"].to_numpy(), table["word"].to_numpy()),
        kind=lambda table: kinds[table["word"]],
        word=lambda table: labels(table["word"], spelt),
        community=lambda table: labels(table["community"], names),
        change=lambda table: table["score"],
        changepoint=lambda table: labels(table["changepoint"], periods),
    )
    columns = "word community change z p_value q_value q_within count changepoint first p_within"
    return ranked(table[[*columns.split(), *EFFECTS, "kind"]], scan, "change")


def _leads(found: pd.DataFrame) -> pd.Series:
    """Whether a change has followers, whose changepoints' intervals all lie after its own."""
    lows = found["changepoint_low"].where(found["q_within"] < LEVEL)
    rank = lows.groupby(found["word"]).rank(method="first")
    second = lows.where(rank == 2).groupby(found["word"]).transform("min")
    return (rank == 1) & (found["changepoint_high"] < second)


def _members(usage: Usage, comparison: Comparison) -> Codes:
    """The community of each document that is compared."""
    members, names = in_sorted_order(usage.corpus.codes(str(comparison.column)))
    return np.where(comparison.sides(usage.corpus)[0] >= 0, members, -1), names


def _with_untested(
    table: pd.DataFrame, usage: Usage, comparison: Comparison, terms: Sequence[Term]
) -> pd.DataFrame:
    """Add the communities in which some terms are used, but too little for a test."""
    (members, names), (spelt, kinds) = _members(usage, comparison), usage.describe(terms)
    counts = usage.count_by(members, len(names), terms)
    counts[
        pd.Index(names).get_indexer(table["community"]), pd.Index(spelt).get_indexer(table["word"])
    ] = 0
    communities, words = counts.nonzero()
    columns = {"word": labels(pd.Series(words), spelt), "count": counts[counts > 0]}
    columns |= {"community": labels(pd.Series(communities), names), "kind": kinds[words]}
    rest = pd.DataFrame(columns).assign(first=False).reindex(columns=table.columns)
    rest = rest.astype(table.dtypes).sort_values("count", ascending=False, kind="stable")
    joined = pd.concat([table, rest], ignore_index=True)
    joined.attrs = table.attrs
    return joined
