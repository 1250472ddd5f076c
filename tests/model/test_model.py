import pickle
import unicodedata

import numpy as np
import pandas as pd
import pytest

import fastdbe
from fastdbe import InputError
from fastdbe.embeddings import file
from fastdbe.support import storage


def test_vectors_and_counts(posts_model):
    vectors = posts_model.vectors(2020)
    assert vectors.dtype == np.float32
    assert vectors.shape == (len(posts_model.words), 8)
    np.testing.assert_array_equal(vectors, posts_model.vectors("2020"))
    vectors[:] = 0
    assert posts_model.vectors(2020).any()
    assert posts_model.counts.sum(axis=1).tolist() == [4800, 0, 4800, 4800, 4800]
    with pytest.raises(InputError, match="2017, 2018"):
        posts_model.vectors(1999)


def test_neighbours_are_the_nearest_attested_words(posts_model):
    table = posts_model.neighbors("rain", 2019, k=100)
    assert set(table.word) == set(posts_model.words) - {"rain", "covid"}
    assert table.similarity.is_monotonic_decreasing
    unit = posts_model.vectors(2019)
    unit /= np.linalg.norm(unit, axis=1, keepdims=True)
    rain, nearest = (posts_model.word_index(word) for word in ("rain", table.word[0]))
    assert table.similarity[0] == pytest.approx(unit[rain] @ unit[nearest], abs=1e-6)
    pd.testing.assert_frame_equal(posts_model.neighbors("rain", 2019, k=3), table[:3])


def test_an_absent_word_has_no_neighbours(posts_model):
    with pytest.warns(UserWarning, match="'covid' does not occur in 2019"):
        table = posts_model.neighbors("covid", 2019)
    assert table.empty
    assert table.attrs["absent"]


def test_words_are_found_in_any_case_or_form():
    model = fastdbe.train([{"text": "Un été chaud", "time": 2000}] * 9, dim=4, epochs=1)
    assert model.words[model.word_index(unicodedata.normalize("NFD", "ÉTÉ"))] == "été"
    with pytest.raises(InputError, match="near matches: chaud"):
        model.neighbors("chaude", 2000)
    verbatim = fastdbe.train([{"text": ["Roma", "US", "us"], "time": 1}] * 9, dim=4, epochs=1)
    found = [verbatim.words[verbatim.word_index(word)] for word in ("roma", "US", "us")]
    assert found == ["Roma", "US", "us"]


def test_likelihood_agrees_with_logits_on_another_vocabulary(posts_model):
    row = {"text": "zebra rain fog cloud", "time": 2019, "author": "a1", "party": "R"}
    scores = posts_model.likelihood(fastdbe.Corpus.build([row], author="author", min_count=1))
    windows = {
        "rain": ["zebra", "fog", "cloud"],
        "fog": ["rain", "cloud"],
        "cloud": ["rain", "fog"],
    }
    eta = np.array([posts_model.logits(c, [word], 2019, row)[0] for word, c in windows.items()])
    assert scores["positions"] == 3
    assert scores["positive"] == pytest.approx(-np.logaddexp(0, -eta).mean(), abs=1e-4)


def test_likelihood_refuses_unknown_periods_and_words(posts_model):
    for text, year, message in (("rain", 2030, "2030"), ("zebra", 2019, "vocabulary")):
        with pytest.raises(InputError, match=message):
            posts_model.log_likelihood(
                fastdbe.Corpus.build([{"text": text, "time": year}], min_count=1)
            )


def test_a_saved_model_is_whole_and_holds_no_text(posts, posts_model, tmp_path):
    changes = posts_model.changes()
    posts_model.save(tmp_path / "model")
    assert posts.text[0].encode() not in (tmp_path / "model").read_bytes()
    loaded = fastdbe.load(tmp_path / "model")
    for copy in (loaded, pickle.loads(pickle.dumps(posts_model))):
        assert copy.likelihood(posts_model.corpus) == posts_model.likelihood(posts_model.corpus)
        assert copy.settings == posts_model.settings
        pd.testing.assert_frame_equal(copy.changes(), changes)
    with pytest.raises(InputError, match="corpus=corpus"):
        loaded.examples("cloud")
    with pytest.raises(InputError, match="not the corpus"):
        loaded.attach(posts_model.corpus.take(np.arange(2000)))
    assert len(fastdbe.load(tmp_path / "model", posts_model.corpus).examples("cloud"))


def test_damaged_foreign_and_newer_files_are_refused(posts_model, tmp_path, monkeypatch):
    path = tmp_path / "model"
    posts_model.save(path)
    whole = path.read_bytes()
    damaged = [whole[:cut] for cut in (0, 5, 100, len(whole) - 1)] + [b"PK\x03\x04" * 99]
    header = 8 + int.from_bytes(whole[:8], "little")
    for place in [header, *np.random.default_rng(0).integers(len(whole), size=100)]:
        damaged.append(whole[:place] + bytes([whole[place] ^ 0x11]) + whole[place + 1 :])
    for data in damaged:
        path.write_bytes(data)
        with pytest.raises(InputError, match=r"damaged|not a fastdbe model"):
            fastdbe.load(path)
    with monkeypatch.context() as patch:
        patch.setattr(file, "VERSION", 99)
        posts_model.save(path)
    with pytest.raises(InputError, match="newer fastdbe"):
        fastdbe.load(path)
    with pytest.raises(InputError, match="no such file"):
        fastdbe.load(tmp_path / "absent")


def test_a_failed_save_leaves_the_earlier_file(posts_model, tmp_path, monkeypatch):
    path = tmp_path / "model"
    path.write_text("earlier")

    def dying(tensors, temporary, metadata):
        temporary.write_text("half")
        raise KeyboardInterrupt

    monkeypatch.setattr(storage, "save_file", dying)
    with pytest.raises(KeyboardInterrupt):
        posts_model.save(path)
    assert [entry.read_text() for entry in tmp_path.iterdir()] == ["earlier"]


def test_the_version_1_model_opens_whole(fixtures):
    corpus = fastdbe.Corpus.build(fixtures / "model-v1.csv", min_count=1)
    model = fastdbe.load(fixtures / "model-v1.fastdbe", corpus)
    assert model.periods == ["2020", "2021"]
    assert model.communities == ["D", "R"]
    eta = model.logits(["red", "green"], ["blue"], 2021, {"state": "OH", "party": "R"})
    assert eta[0] == pytest.approx(-2.939724, abs=1e-5)
    assert model.log_likelihood(corpus) == pytest.approx(-4.02424, abs=1e-4)
    assert set(model.tables["changes"].word) <= set(model.words)


def test_a_decade_is_not_scored_as_its_first_year(posts_model):
    with pytest.raises(InputError, match="period=10"):
        posts_model.log_likelihood(posts_model.corpus.select(period=2021).with_period(10))


def test_the_version_2_model_opens_whole(fixtures):
    """It has a feature and communities, and its last period came from an update."""
    model = fastdbe.load(fixtures / "model-v2.fastdbe")
    assert (model.periods, model.communities) == (["2002", "2003", "2004"], ["A", "B"])
    asked = ((2004, "A"), (2002, "B"))
    eta = [model.logits(["t1w0", "t1w1"], ["abrupt"], t, {"group": c})[0] for t, c in asked]
    assert eta == pytest.approx([-2.936506, -4.562546], abs=1e-5)
    assert model.cosine_change()["abrupt"] == pytest.approx(1.078441, abs=1e-5)
    top = model.changes().iloc[0]
    assert (top.word, top.changepoint, top.lost) == ("abrupt", "2003", ["t0w1", "t0w0", "t0w2"])
    assert set(model.evidence) == {"words", "communities"}


def test_the_version_3_model_opens_whole(fixtures):
    model = fastdbe.load(fixtures / "model-v3.fastdbe")
    assert model.counts[:, model.word_index("cloud")].tolist() == [25, 34, 29]
    eta = [model.logits(["disk", "code"], ["cloud"], year)[0] for year in (2019, 2021)]
    assert eta == pytest.approx([-3.802048, -2.503532], abs=1e-5)
    assert model.changes().loc[0, ["word", "changepoint"]].tolist() == ["cloud", "2020"]
    model.attach(fastdbe.Corpus.build(fixtures / "model-v3.csv"))
    assert len(model.uses("cloud")) == 88
