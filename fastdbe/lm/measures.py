"""Perplexity and information gain, overall or for groups of documents."""

import math

import numpy as np
import pandas as pd

from fastdbe.corpus import Corpus
from fastdbe.corpus.coding import require_corpus
from fastdbe.lm.fitted import Fitted
from fastdbe.support.errors import InputError


def group_labels(corpus: Corpus, by: str, community: str | None) -> pd.Series:
    """Each document's value of a column, its "period" or its "community"."""
    if by == "period":
        codes, values = corpus.period_ids, corpus.periods
        return pd.Series(pd.Categorical.from_codes(codes, values), name=by)
    alias = by == "community" and community is not None and by not in corpus.columns
    codes, values = corpus.codes(str(community) if alias else by)
    labels = pd.Categorical.from_codes(codes, values).reorder_categories(sorted(values))
    return pd.Series(labels, name=by)


def exp_means(columns: dict[str, np.ndarray], groups: pd.Series) -> pd.DataFrame:
    """exp(mean) of each column in each group, and how many documents have a value."""
    scored = pd.DataFrame(columns).dropna()
    grouped = scored.groupby(groups[scored.index], observed=True, dropna=False)
    table = np.exp(grouped.mean()).assign(documents=grouped.size())
    table.insert(0, groups.name, table.index.astype(object), allow_duplicates=True)
    return table.reset_index(drop=True)


def exp_mean(values: np.ndarray, name: str, groups: pd.Series | None) -> float | pd.DataFrame:
    """exp(mean) of the documents' values: one number, or a row for each group."""
    return math.exp(np.nanmean(values)) if groups is None else exp_means({name: values}, groups)


def information_gain(
    plain: Fitted, conditioned: Fitted, corpus: Corpus, *, by: str | None = None
) -> float | pd.DataFrame:
    """exp(mean(H_plain - H_conditioned)) over the documents: above 1, the community helps.

    `by` names a column, "community" or "period", and gives a table with a row for each value:
    `information_gain` and `documents`. Score documents that neither model was trained on.

    >>> plain = fastdbe.lm.train(train, hidden=16, epochs=1)
    >>> table = fastdbe.lm.information_gain(plain, lm, test, by="state")
    >>> list(table), table.state.tolist()
    (['state', 'information_gain', 'documents'], ['CA', 'NY', 'TX'])
    """
    if set(plain.words) != set(conditioned.words):
        raise InputError(
            "the two models have different vocabularies, so their cross-entropies do not compare: "
            "train both on one corpus"
        )
    if plain.community is not None and conditioned.community is None:
        raise InputError("the models are the wrong way round: give the plain one first")
    require_corpus(corpus)
    column = conditioned.community
    if column is not None and set(corpus.codes(column)[1]).isdisjoint(conditioned.communities):
        raise InputError(
            f"no document's {column!r} is a community that the model knows, such as "
            f"{conditioned.communities[0]!r}"
        )
    groups = None if by is None else group_labels(corpus, by, column)
    saved = plain.cross_entropy(corpus) - conditioned.cross_entropy(corpus)
    return exp_mean(saved, "information_gain", groups)


def comparison(plain: Fitted, conditioned: Fitted, corpus: Corpus) -> pd.DataFrame:
    """Both perplexities and the gain: for all documents, then for each community."""
    entropies = plain.cross_entropy(corpus), conditioned.cross_entropy(corpus)
    columns = {
        "plain_perplexity": entropies[0],
        "perplexity": entropies[1],
        "information_gain": entropies[0] - entropies[1],
    }
    everyone = pd.Series(["(all)"] * len(corpus))
    communities = group_labels(corpus, str(conditioned.community), None)
    parts = [exp_means(columns, groups.rename("community")) for groups in (everyone, communities)]
    return pd.concat(parts, ignore_index=True)
