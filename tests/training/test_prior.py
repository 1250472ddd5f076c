"""Period vectors move when a word's meaning does, and only then."""

import numpy as np
import pandas as pd
import pytest

import fastdbe
from fastdbe import plot
from fastdbe.change.planted import deal
from fastdbe.engine.parameters import Chains
from fastdbe.training import extend, prior, update
from fastdbe.usage import Usage

YEARS = list(range(2000, 2006))
OPTIONS = {"dim": 24, "threads": 1, "author": "author"}


def write(years, seed=0):
    """Eight topics of twelve words. Each named word keeps to the topic that `topic_of` gives."""
    rng, rows = np.random.default_rng(seed), []

    def topic_of(word, step, group):
        late = step >= 3
        return {
            "abrupt": int(late),
            "gradual": 2 + (rng.random() < step / 5),
            "stable": 4,
            "local": 5 + (late and group == "A"),
            "dialect": 6 + (group == "A"),
            "newborn": 7 if step >= 4 else None,
        }[word]

    for year in years:
        for i in range(1500):
            author = rng.integers(80)
            group, word = "AB"[author % 2], None
            if i % 3 == 0:
                word = rng.choice(["abrupt", "gradual", "stable", "local", "dialect", "newborn"])
            topic = word and topic_of(word, year - 2000, group)
            if topic is None:
                word, topic = None, rng.integers(8)
            about = np.where(rng.random(9) < 0.85, topic, rng.integers(8, size=9))
            text = [f"t{t}w{j}" for t, j in zip(about, rng.integers(12, size=9), strict=True)]
            text[4] = word or text[4]
            rows.append((" ".join(text), year, f"a{author}", group))
    return pd.DataFrame(rows, columns=["text", "time", "author", "group"])


def topics(model, word, year, community=None):
    near = model.neighbors(word, year, 8, community)["word"]
    return {int(other[1]) for other in near if other[1].isdigit()}


def path(model, word, community=None):
    vectors = np.stack([model.vectors(y, community)[model.word_index(word)] for y in model.periods])
    return vectors / np.linalg.norm(vectors, axis=1, keepdims=True)


@pytest.fixture(scope="module")
def model():
    return fastdbe.train(write(YEARS), community="group", **OPTIONS)


def test_an_abrupt_word_has_only_the_sense_of_its_time(model):
    assert [topics(model, "abrupt", year) for year in YEARS] == [{0}] * 3 + [{1}] * 3
    vectors = path(model, "abrupt")
    assert vectors[2] @ vectors[3] < 0.4
    assert vectors[0] @ vectors[2] > 0.98


def test_a_gradual_word_walks(model):
    lean = np.vecdot(path(model, "gradual"), path(model, "t3w0") - path(model, "t2w0"))
    assert lean[-1] - lean[0] > 0.7
    assert np.diff(lean).max() < 0.45 * np.abs(np.diff(lean)).sum()


def test_stable_words_hold_still_and_keep_one_row(model):
    moves = model.cosine_change()
    assert moves["stable"] < 1e-3
    assert moves.filter(like="w").quantile(0.9) < 0.02
    dealt = fastdbe.train(deal(model.corpus, periods=6), dim=24, epochs=2, threads=1)
    assert len(dealt.parameters.target.rows) < 1.1 * len(dealt.words)


def test_communities_move_and_differ_apart(model):
    assert [topics(model, "local", year, "A") for year in (2002, 2003)] == [{5}, {6}]
    assert [topics(model, "local", year, "B") for year in (2002, 2003)] == [{5}, {5}]
    assert [topics(model, "dialect", 2001, group) for group in "AB"] == [{7}, {6}]
    steady = path(model, "local", "B")
    assert steady[0] @ steady[-1] > 0.97


def test_a_loaded_model_gives_the_tables_that_set_its_prior(model, tmp_path):
    expected = model.changes(), model.community_changes()
    fresh = fastdbe.Model.of(model)
    fresh.save(tmp_path / "model")
    loaded = fastdbe.load(tmp_path / "model", model.corpus)
    pd.testing.assert_frame_equal(loaded.changes(), expected[0])
    pd.testing.assert_frame_equal(loaded.community_changes(), expected[1])
    tested = (
        loaded.changes().set_index("word").loc[np.array(model.words)[loaded.evidence["words"].word]]
    )
    np.testing.assert_array_equal(tested["p_value"], loaded.evidence["words"]["p_value"])
    np.testing.assert_array_equal(loaded.vectors(2004, "A"), model.vectors(2004, "A"))


def test_a_number_gives_every_word_the_same_walk():
    model = fastdbe.train(write(YEARS[:3]), smoothing=10, epochs=2, **OPTIONS)
    assert len(model.parameters.target.rows) == 3 * len(model.words)
    assert model.smoothing == 10
    assert not model.evidence


def test_a_stray_use_is_not_offered_as_a_neighbour():
    frame = write(YEARS)
    frame.loc[0, "text"] = "t7w0 t7w1 newborn t7w2 t7w3"
    model = fastdbe.train(frame, epochs=4, **OPTIONS)
    early, late = (model.neighbors("t7w0", year, 200).set_index("word") for year in (2000, 2005))
    assert "newborn" not in early.index
    assert late["count"]["newborn"] == model.counts[-1, model.word_index("newborn")]
    assert model.neighbors("newborn", 2000).attrs["count"] == 1


def test_neighbours_among_another_period(model):
    then = model.neighbors("t0w0", 2005, 200, among=2000).set_index("word")["similarity"]
    now = model.neighbors("t0w0", 2005, 200).set_index("word")["similarity"]
    assert then.index[0] == "t0w0"
    assert then["abrupt"] > now["abrupt"] + 0.4


def test_plots_draw_no_trend_for_a_stable_word(model):
    for ax in (
        plot.word_path(model, "stable", labels=0),
        plot.similarity(model, "stable", "t4w0"),
        plot.communities(model, "stable"),
    ):
        assert max(np.ptp(line.get_ydata()) for line in ax.lines) < 0.05 * np.ptp(ax.get_ylim())
    assert max(line.get_ydata()[0] for line in ax.lines) < 0.05
    # A usage of a community's own shows, though it never moves.
    assert min(min(line.get_ydata()) for line in plot.communities(model, "dialect").lines) > 0.1


@pytest.mark.parametrize("with_corpus", [True, False])
def test_an_update_moves_a_word_that_changes_in_it(with_corpus, caplog):
    frame = write(YEARS[:5])
    early = fastdbe.train(frame[frame.time < 2003], **OPTIONS)
    early.corpus = early.corpus if with_corpus else None
    model = early.update(frame[frame.time >= 2003])
    assert ("no corpus" in caplog.text) != with_corpus
    assert [topics(model, "abrupt", year) for year in (2002, 2003)] == [{0}, {1}]
    assert model.cosine_change()["stable"] < 1e-3
    assert topics(model, "newborn", 2004) == {7}
    for year in early.periods:
        np.testing.assert_array_equal(model.vectors(year)[: len(early.words)], early.vectors(year))
        np.testing.assert_array_equal(model.bias(year)[: len(early.words)], early.bias(year))
    ours, whole = (
        np.subtract(*fit.logits(["newborn"] * 4, ["t7w0", "t0w0"], 2004))
        for fit in (model, fastdbe.train(frame, **OPTIONS))
    )
    assert ours > 0.8 * whole > 1  # as a context, the new word tells its topic


def test_a_small_update_reads_few_words_and_still_moves_one(monkeypatch):
    early = fastdbe.train(write(YEARS), community="group", **OPTIONS)
    new = write([2006], seed=1).query("text.str.count('t0w') == 9")[:30]
    words = [text.split() for text in new["text"]]
    new["text"] = [" ".join([*w[:2], "fresh", *w[3:6], "stable", *w[7:]]) for w in words]
    monkeypatch.setattr(Usage, "evidence", lambda *_: pytest.fail("it tested every word"))
    model = early.update(new)
    assert [topics(model, "stable", year) for year in (2005, 2006)] == [{4}, {0}]
    assert model.cosine_change(2005, 2006).drop("stable").max() < 0.05
    assert model.words[-1] == "fresh" and model.evidence["words"] is early.evidence["words"]
    known = model.static_context_vectors[: len(early.words)]
    np.testing.assert_array_equal(known, early.static_context_vectors)


def test_a_series_of_small_updates_puts_nothing_off_for_long():
    counts = np.array([[1000] * 50] + [[3] + [0] * 49] * 10)
    due = [len(extend._due(counts[: n + 1], n, 50)) for n in range(1, 11)]
    assert due == [0, 0, 0, 1, 0, 0, 1, 0, 0, 1]
    assert sum(update._has_grown(tokens, 100) for tokens in range(100_100, 110_001, 100)) == 5


def test_an_update_moves_a_community():
    frame = write(YEARS)
    early = fastdbe.train(frame[frame.time < 2003], community="group", **OPTIONS)
    model = early.update(frame[frame.time >= 2003])
    assert [topics(model, "local", 2004, group) for group in "AB"] == [{6}, {5}]
    before = early.vectors(2002, "A")
    np.testing.assert_array_equal(model.vectors(2002, "A")[: len(before)], before)


def test_a_thin_period_joins_its_own_side():
    counts = np.array([[50, 50], [2, 2], [50, 50]])
    steps = prior.gather_steps(np.array([[0, 0], [3.0, 1.0], [1.0, 3.0]]), counts)
    np.testing.assert_array_equal(steps, [[0, 0], [4, 0], [0, 4]])


def test_the_links_are_the_inverse_of_the_stated_covariance():
    chains = Chains.cut(np.ones((4, 1), bool), 3)
    chains.persistence[1:] = 0.9, 0.2, 0.6
    walk, shrink = prior.measured_links(chains, 5)[:, :, 0].T
    steps = np.diff(np.eye(4), axis=0)
    age = prior.ages(chains)
    np.testing.assert_allclose(
        np.linalg.inv(np.diag(shrink) + steps.T @ np.diag(walk[1:]) @ steps),
        np.exp(-np.abs(age - age[:, None])) / 5,
        rtol=1e-5,
    )
