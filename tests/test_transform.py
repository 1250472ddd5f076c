import pickle
from datetime import date

import numpy as np
import pandas as pd
import pytest
from sklearn.base import clone
from sklearn.exceptions import NotFittedError
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import GridSearchCV, KFold
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

import fastdbe
from fastdbe import Corpus, InputError, transform
from fastdbe.sklearn import DocumentVectorizer

SMALL = {"dim": 8, "epochs": 2, "subsample": 0, "threads": 1}


def total(model, period, *words):
    return model.vectors(period)[[model.word_index(word) for word in words]].sum(axis=0)


def test_pools_the_known_words_in_each_texts_period(posts_model):
    texts = ["Rain, rain and CLOUD!", "unknown", None, ["cloud", "disk"], np.nan, "", "cloud"]
    times = [2017, 2019, 2019, 2021, 2021, 2020, 2020]
    sums = np.zeros((7, 8), np.float32)
    sums[0] = total(posts_model, 2017, "rain", "rain", "cloud")
    sums[3] = total(posts_model, 2021, "cloud", "disk")
    sums[6] = total(posts_model, 2020, "cloud")
    summed = posts_model.transform(iter(texts), iter(times), pooling="sum")
    np.testing.assert_allclose(summed, sums, atol=1e-6, strict=True)
    means = sums / np.array([3, 1, 1, 2, 1, 1, 1])[:, None]
    np.testing.assert_allclose(posts_model.transform(texts, times), means, atol=1e-6)
    assert posts_model.transform([], []).shape == (0, 8)


@pytest.mark.parametrize(
    "time",
    [
        2020,
        2020.0,
        "2020",
        "15 Mar 2020",
        1_600_000_000,
        date(2020, 1, 1),
        np.datetime64("2020-05-01"),
        pd.Timestamp("2019-12-31 23:00-05:00"),
    ],
    ids=str,
)
def test_a_time_is_a_label_or_any_date(posts_model, time):
    for times in (time, [time]):
        vectors = posts_model.transform(["cloud"], times)
        np.testing.assert_array_equal(vectors[0], total(posts_model, 2020, "cloud"))


def test_tables_corpora_and_batches_agree(posts_model, posts, monkeypatch):
    posts = posts[:200]
    expected = posts_model.transform(posts["text"], posts["time"])
    monkeypatch.setattr("fastdbe.corpus.coding._BATCH_TEXTS", 7)
    monkeypatch.setattr(transform, "_BATCH_TOKENS", 20)
    for source in (posts, Corpus.build(posts), Corpus.build(posts, period="month", max_words=3)):
        np.testing.assert_array_equal(posts_model.transform(source), expected)
    late = Corpus.build(posts).select(period=2021)
    np.testing.assert_array_equal(posts_model.transform(late), expected[3::4])


@pytest.mark.parametrize("period", ["year", "quarter", 2, [2019, 2021], None])
def test_times_outside_take_the_nearest_period_if_asked(posts, period):
    model = fastdbe.train(posts[:200], period=period, **SMALL)
    vectors = model.transform(["cloud"] * 2, ["2001-01-01", "2030-01-01"], outside="nearest")
    expected = [total(model, model.periods[end], "cloud") for end in (0, -1)]
    np.testing.assert_array_equal(vectors, expected)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (("cloud", 2020), "list of texts"),
        ((["cloud"],), "give times"),
        ((["cloud"], [2020, 2021]), "1 texts and 2 times"),
        ((["cloud", "rain"], [2020, None]), "index 1 has no time"),
        ((["cloud"], ["soon"]), "'soon' is not a date"),
        ((["cloud"], [2030]), "outside the model's periods"),
        (([5], [2020]), "string or a list of tokens"),
        (([["cloud", 2020]], [2020]), "must hold strings"),
        ((pd.DataFrame({"a": ["cloud"]}),), "no column"),
    ],
)
def test_bad_input_names_the_cause(posts_model, arguments, message):
    with pytest.raises(InputError, match=message):
        posts_model.transform(*arguments)


def test_a_custom_tokenizer_must_be_given_again():
    model = fastdbe.train([{"text": "A b A c", "time": 2020}] * 9, tokenizer=str.split, **SMALL)
    with pytest.raises(InputError, match="tokenizer="):
        model.transform(["A"])
    vectors = model.transform(["A"], tokenizer=str.split)
    np.testing.assert_array_equal(vectors[0], total(model, 2020, "A"))


def test_grid_search_with_periods_that_a_fold_never_saw(posts):
    posts = posts[:800].sort_values("time")
    vectorizer = DocumentVectorizer(epochs=10, subsample=0)
    pipeline = make_pipeline(vectorizer, StandardScaler(), LogisticRegression())
    grid = {"documentvectorizer__dim": [4, 8]}
    search = GridSearchCV(pipeline, grid, cv=KFold(2), error_score="raise")
    search.fit(posts[["text", "time"]], posts["theme"])
    assert search.best_score_ > 0.9
    assert search.best_estimator_[0].model_.settings.dim == search.best_estimator_[0].dim


def test_every_shape_of_x_gives_the_same_row_for_row(posts):
    table = posts.loc[:99, ["text", "time"]].copy()
    table.loc[3, "text"] = None
    vectorizer = DocumentVectorizer(**SMALL, options={"bias": False})
    expected = clone(vectorizer).fit_transform(table)
    assert expected.shape == (100, 8)
    assert not expected[3].any()
    for X in (table.to_dict("records"), table.to_numpy(), list(table.itertuples(index=False))):
        np.testing.assert_array_equal(clone(vectorizer).fit_transform(X), expected)
    np.testing.assert_array_equal(vectorizer.fit_transform(iter(table.to_numpy())), expected)


def test_a_fitted_vectorizer_pickles_without_the_text(posts):
    vectorizer = DocumentVectorizer(**SMALL).set_output(transform="pandas").fit(posts[:100])
    saved = pickle.dumps(vectorizer)
    assert posts["text"][0].encode() not in saved
    table = pickle.loads(saved).transform(posts[5:9])
    assert table.index.tolist() == [5, 6, 7, 8]
    assert table.columns.tolist() == [f"documentvectorizer{i}" for i in range(8)]
    pd.testing.assert_frame_equal(table, vectorizer.transform(posts[5:9]))


def test_the_vectorizer_refuses_misuse(posts):
    with pytest.raises(NotFittedError):
        DocumentVectorizer().transform(posts)
    with pytest.raises(InputError, match="pairs of a text and a time"):
        DocumentVectorizer().fit(["ab", "cd"])
    with pytest.raises(InputError, match="dim as a parameter"):
        DocumentVectorizer(options={"dim": 4}).fit(posts)
