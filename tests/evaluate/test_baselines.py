import sys

import numpy as np
import pytest

import fastdbe
from fastdbe import InputError, baselines, evaluate

SMALL = {"dim": 12, "epochs": 20, "subsample": 0, "threads": 1}


@pytest.fixture(scope="module")
def fits(parts):
    pytest.importorskip("gensim")
    skipgram = baselines.skipgram(parts[0], **SMALL)
    incremental = baselines.incremental(parts[0], **SMALL)
    return {"skipgram": skipgram, "histwords": skipgram.aligned(), "incremental": incremental}


def test_each_baseline_answers_like_a_model(fits):
    for baseline in fits.values():
        near = baseline.neighbors("LawAAB", 2021, k=5)
        assert list(near.columns) == ["word", "similarity", "count"]
        assert near["word"].str.startswith("law").all()
        assert baseline.vectors(2020).shape == (len(baseline.words), 12)


def test_only_aligned_periods_are_comparable(fits):
    drift = {name: baseline.changes()["score"].median() for name, baseline in fits.items()}
    assert max(drift["histwords"], drift["incremental"]) < 0.25 < 0.5 < drift["skipgram"]


def test_alignment_keeps_each_periods_geometry(fits):
    plain, turned = (baselines.unit(fits[name].vectors(2021)) for name in ("skipgram", "histwords"))
    np.testing.assert_allclose(plain @ plain.T, turned @ turned.T, atol=1e-3)


def test_studies_take_baselines_and_test_against_the_best(fits, models, parts):
    table = evaluate.hashtag(models | fits, parts[1], train=parts[0]).set_index("model")
    assert table["against"].iloc[0] == table.loc[list(fits), "f1"].idxmax()
    assert table.loc["histwords", "f1"] > 0.9
    assert evaluate.smoothness(fits)["step"].notna().all()
    assert evaluate.prototypicality(fits, clusters=[8])["centroid"].notna().all()


@pytest.mark.parametrize("method", baselines.METHODS)
def test_gaps_rare_words_and_the_end_of_a_long_document(method):
    pytest.importorskip("gensim")
    rows = [("a b " * 5100 + "late word " * 200, 2000), ("a b new " * 50 + "late", 2002)]
    corpus = fastdbe.Corpus.build({"text": text, "time": time} for text, time in rows)
    baseline = getattr(baselines, method)(corpus, **SMALL | {"epochs": 2})
    late = baseline.word_index("late")
    assert np.linalg.norm(baseline.vectors(2000)[late]) > 0.5
    assert not baseline.vectors(2001).any()
    assert not baseline.vectors(2002)[late].any()
    assert set(baseline.changes()["word"]) == {"a", "b"}
    assert set(baseline.neighbors("a", 2002)["word"]) == {"b", "new"}


def test_without_gensim_the_extra_is_named(corpus, monkeypatch):
    monkeypatch.setitem(sys.modules, "gensim.models", None)
    with pytest.raises(InputError, match=r"fastdbe\[eval\]"):
        baselines.skipgram(corpus)
