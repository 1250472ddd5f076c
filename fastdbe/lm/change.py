"""Which words changed in which community, by a language model's states or its word vectors."""

import logging
from typing import Any

import numpy as np
import pandas as pd
import torch
from torch.nn import functional

from fastdbe.change.answers import EFFECTS
from fastdbe.change.community_changes import community_table
from fastdbe.change.relative import relative_change
from fastdbe.corpus import Corpus
from fastdbe.corpus.coding import require_corpus
from fastdbe.corpus.kinds import word_kinds
from fastdbe.lm.devices import using_threads
from fastdbe.lm.fitted import Fitted
from fastdbe.lm.segments import FIRST_WORD
from fastdbe.lm.states import HiddenStates
from fastdbe.support.errors import InputError, check_choice
from fastdbe.usage import Comparison, Scope, Usage

logger = logging.getLogger(__name__)

METHODS = ("uses", "vectors")


def community_changes(
    model: Fitted,
    start: Any,
    end: Any,
    *,
    method: str,
    corpus: Corpus | None,
    community: str | None,
    by: str | None,
    progress: bool | None,
) -> pd.DataFrame:
    """The work of `LanguageModel.community_changes`."""
    check_choice("method", method, METHODS)
    corpus = model.corpus if corpus is None else corpus
    if corpus is None:
        raise InputError(
            "community_changes needs documents: pass corpus=, or open the model with "
            "fastdbe.lm.load(path, corpus)"
        )
    column = model.community if community is None else community
    if column is None:
        raise InputError("this model is plain: name the column of communities with community=")
    require_corpus(corpus).codes(column)
    with using_threads(model.threads):
        if method == "vectors":
            return _by_vectors(model, model.coding.align(corpus), column, start, end)
        # The states know no periods, so the corpus keeps its own.
        corpus = corpus.with_words(model.words)
        first, last = corpus.period_range(start, end, "change")
        corpus = corpus.take((corpus.period_ids >= first) & (corpus.period_ids <= last))
        documents = model.coding.encode_text(corpus)
        space = HiddenStates(model.network, documents, model.settings.length, progress)
        usage = Usage(corpus, space, torch.get_num_threads())
        return community_table(usage, Comparison(range(first, last + 1), Scope.of(by), column))


@torch.no_grad()
def joined_vectors(model: Fitted, community: int, period: int) -> torch.Tensor:
    """(w ⊕ c) A: every word's vector as the first layer gets it in a community and period."""
    network = model.network
    words = torch.arange(FIRST_WORD, FIRST_WORD + len(model.words), device=network.device)[None]
    cell = words.new_tensor([[community, period]])
    return model.require_join("change")(network.embedding(words), words, cell)[0]


def _by_vectors(model: Fitted, corpus: Corpus, column: str, start: Any, end: Any) -> pd.DataFrame:
    """The cosine distance between a word's joined vectors in the first and the last period."""
    if not model.periods or model.settings.layer != 0 or column != model.community:
        raise InputError(
            f'method="vectors" needs a model trained with community={column!r}, by_period=True '
            "and layer=0"
        )
    if model.settings.interaction != "low-rank":
        logger.warning(
            "this model gives no word a change of its own, so its ranking is near chance: "
            'use method="uses", or train with interaction="low-rank"'
        )
    first, last = corpus.period_range(start, end, "change")
    ends = [model.coding.period_index(corpus.periods[index]) for index in (first, last)]
    members, periods = model.coding.encode(corpus).cells[:, 0], corpus.period_ids
    total, before, after = (
        corpus.count_by(np.where(chosen, members, -1), len(model.communities))
        for chosen in ((periods >= first) & (periods <= last), periods == first, periods == last)
    )
    change = np.full(total.shape, np.nan)
    for community in np.flatnonzero(model.coding.documents[:, ends].all(axis=1)).tolist():
        old, new = (
            functional.normalize(joined_vectors(model, community, period).double(), dim=1)
            for period in ends
        )
        change[community] = (old - new).square().sum(1).cpu().numpy() / 2
    change[(before == 0) | (after == 0)] = np.nan

    communities, words = cells = total.nonzero()
    table = pd.DataFrame(
        {
            "word": np.array(model.words, object)[words],
            "community": np.array(model.communities, object)[communities],
            "change": change[cells],
            "z": relative_change(change.T).T[cells],
            # One fit gives one pair of vectors and no sampling distribution, so there is no test.
            "p_value": np.nan,
            "q_value": np.nan,
            "q_within": np.nan,
            "count": total[cells],
            "changepoint": None,
            "first": False,
            **dict.fromkeys(["p_within", *EFFECTS], np.nan),
            "kind": word_kinds(corpus)[words],
        }
    )
    return table.sort_values(["z", "change"], ascending=False, kind="stable", ignore_index=True)
