"""What training relies on."""

import json

import numpy as np
import pandas as pd
import pytest

from fastdbe import Corpus
from fastdbe.usage import Comparison, Space, Usage


@pytest.fixture(scope="module")
def usage(model):
    return Usage(model.corpus, Space(model.corpus, model.static_context_vectors))


def test_the_chance_of_a_change(usage):
    found = usage.evidence().figures
    chance = found.set_index(np.array(usage.corpus.words)[found["word"]])["chance"]
    assert chance[["sudden", "creeping"]].min() > 0.99
    assert chance[["steady", "louder"]].max() < 0.5
    json.dumps(found.attrs, allow_nan=False)


def test_the_chance_that_a_community_moved_apart(usage):
    found = usage.evidence(Comparison(column="group")).figures.set_index(["word", "community"])
    local, sudden = (found.loc[usage.corpus.word_index(word)] for word in ("local", "sudden"))
    assert min(local["chance"][0], sudden["chance"].min()) > 0.9
    assert local["p_apart"][0] < 0.001 < sudden["p_apart"].min()


def test_batches_hold_the_uses_of_the_chosen_words(usage):
    corpus = usage.corpus
    chosen = corpus.find_words(["sudden", "scarce"])
    batches = usage.map_samples(usage.design(), chosen, lambda batch: batch, 120)
    assert np.concatenate([np.diff(batch.offsets) for batch in batches]).tolist() == [120, 6]
    for batch in batches:
        tokens = corpus.tokens[corpus.starts[batch.documents] + batch.places]
        assert tokens.tolist() == np.repeat(batch.words, np.diff(batch.offsets)).tolist()
        assert batch.periods.tolist() == corpus.period_ids[batch.documents].tolist()


@pytest.mark.parametrize("periods", [1, 2])
@pytest.mark.parametrize("texts", [["a"], ["a b", "b c a"], ["a b c d e"] * 30])
def test_too_little_text_gives_no_evidence_and_no_warning(texts, periods, caplog):
    rows = [(text, 2000 + t, "x") for t in range(periods) for text in texts]
    frame = pd.DataFrame(rows, columns=["text", "time", "group"])
    corpus = Corpus.build(frame, min_count=1)
    vectors = np.random.default_rng(0).normal(size=(len(corpus.words), 4)).astype(np.float32)
    usage = Usage(corpus, Space(corpus, vectors), controls=["group"])
    for found in (usage.evidence(Comparison(column=column)).figures for column in (None, "group")):
        assert "chance" in found
        assert found.empty or (found["p_value"] == 1).all()
    assert not caplog.text
