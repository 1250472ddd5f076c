"""One question has one answer, however it is put and whatever came before."""

import numpy as np
import pandas as pd
import pytest

import fastdbe
from fastdbe.usage import evidence

OPTIONS = {"dim": 16, "epochs": 2, "threads": 1, "community": "group", "features": ["genre"]}


def findings(table):
    return set(table["word"][table["q_value"] < 0.05])


@pytest.fixture(scope="module")
def frame(writer):
    w = writer(9)
    for step, year in enumerate((2000, 2001, 2002)):
        w.add(700, year, range(60)).add(90, year, range(60), "moved", int(step > 0))
        w.add(9, year, range(step, 60, 7), text=writer().text(3, "moved"))
        for author in range(60):
            w.add(2, year, [author], "local", 2 + (author % 4 == 0 and step > 1))
    return w.frame.assign(genre=w.rng.choice(["ode", "tale", "memo"], len(w.rows)))


@pytest.fixture(scope="module")
def fit(frame):
    return fastdbe.train(frame, **OPTIONS)


QUESTIONS = [
    lambda m: m.changes(),
    lambda m: m.changes(2001, by="document", control=[]),
    lambda m: m.community_changes(),
    lambda m: m.differences("g0", "g1"),
    lambda m: m.frequency_changes(),
    lambda m: m.trajectory("moved"),
    lambda m: m.polarization("g0", "g1"),
    lambda m: m.axis("moved", "t0w0", "t1w0"),
]


def test_the_order_of_the_rows_does_not_matter(fit, frame):
    again = fastdbe.train(frame.sample(frac=1, random_state=0), **OPTIONS)
    np.testing.assert_array_equal(again.static_vectors, fit.static_vectors)
    for ask in QUESTIONS:
        pd.testing.assert_frame_equal(ask(again), ask(fit), check_exact=True)


def test_two_groups_in_either_order(fit):
    ours, theirs = (
        fit.differences(*pair, control="genre") for pair in (("g0", "g1"), ("g1", "g0"))
    )
    sides = {
        f"{name}_{a}": f"{name}_{b}"
        for name in ("count", "neighbors", "collocates")
        for a, b in ("ab", "ba")
    }
    theirs = theirs.rename(columns=sides).assign(frequency_ratio=-theirs["frequency_ratio"])
    pd.testing.assert_frame_equal(theirs[ours.columns], ours, check_exact=True)


def test_a_table_follows_the_corpus_that_is_attached(fit, frame, tmp_path):
    def credited(model):
        return (
            model.community_changes()
            .query("p_value < 0.01 and word == 'local'")["community"]
            .tolist()
        )

    assert credited(fit) == ["g0"]
    fit.save(tmp_path / "model")
    loaded = fastdbe.load(tmp_path / "model", fastdbe.Corpus.build(frame[::-1]))
    assert (credited(loaded), loaded.usage) == (["g0"], None)
    loaded.attach(fastdbe.Corpus.build(frame.replace({"group": {"g0": "g1", "g1": "g0"}})))
    assert credited(loaded) == ["g1"]


def test_a_new_method_computes_a_table_anew(fit, tmp_path, monkeypatch):
    expected = fit.changes()
    fit.save(tmp_path / "model")
    loaded = fastdbe.load(tmp_path / "model", fit.corpus)
    loaded.tables["changes"]["score"] = -1.0
    monkeypatch.setattr(evidence, "METHOD", evidence.METHOD + 1)
    pd.testing.assert_frame_equal(loaded.changes(), expected)


def test_a_loaded_model_is_not_bound_to_the_threads_that_trained_it(fit, tmp_path, monkeypatch):
    fit.save(tmp_path / "model")
    monkeypatch.setattr("joblib.cpu_count", lambda: 5)
    assert (fit.threads, fastdbe.load(tmp_path / "model").threads) == (1, 5)


def test_a_flood_of_copies_hides_no_finding_and_turns_no_fall_into_a_rise(writer):
    w = writer(10)
    for step, year in enumerate((2000, 2001)):
        w.add(1500, year, range(60)).add(60, year, range(60), "moved", step)
        w.add((300, 10)[step], year, range(60), "fading")
    w.add(8000, 2001, range(60), text=f"{w.text(0, 'moved')} fading")
    model = w.train(epochs=2)
    assert model.changes().set_index("word").loc["moved", "q_value"] < 1e-4
    row = model.frequency_changes().iloc[0]
    assert row[["word", "count_before", "count_after"]].tolist() == ["fading", 300, 11]
    assert row["change"] == pytest.approx(np.log2(11 / 300), abs=0.4)
    assert model.changes(words="fading")["frequency_change"][0] == row["change"]


def test_a_rate_that_falls_within_each_genre_is_reported_as_falling(writer):
    w, genres = writer(11), []
    for year, letters, rate in ((2000, 300, 0.8), (2001, 1700, 0.4)):
        for genre, size, share in (("letter", letters, rate), ("memo", 2000 - letters, rate / 20)):
            w.add(int(size * share), year, [0], "dear").add(size - int(size * share), year, [0])
            genres += [genre] * size
    frame = w.frame.drop(columns="author").assign(genre=genres)
    model = fastdbe.train(frame, dim=4, epochs=2, threads=1)
    plain, held = (model.frequency_changes(control=c, words="dear").iloc[0] for c in ([], "genre"))
    assert plain["change"] > 1
    assert held["change"] == pytest.approx(-1, abs=0.1)
    assert held["q_value"] < 1e-4
    assert model.changes(control="genre", words="dear")["frequency_change"][0] == held["change"]


@pytest.mark.parametrize(
    ("years", "authors", "witness"), [(5, 1, "passage"), (9, 1, "passage"), (2, 3, "document")]
)
def test_vectors_move_with_few_witnesses(writer, caplog, years, authors, witness):
    w = writer(12)
    for step in range(years):
        first = len(w.rows)
        w.add(400, 2000 + step, range(authors)).add(
            80, 2000 + step, range(authors), "moved", step > 0
        )
        if authors == 1:
            texts = w.rng.permutation([row["text"] for row in w.rows[first:]])
            w.rows[first:] = [w.rows[first] | {"text": " ".join(texts)}]
    model = w.train()
    assert f"each {witness}" in caplog.text
    moves = model.cosine_change()
    assert moves["moved"] > 0.3 > 10 * moves.drop("moved").quantile(0.9)
    if years < 6:
        row = model.changes().iloc[0]
        assert row[["word", "changepoint"]].tolist() == ["moved", "2001"]
        assert row[["p_value", "effect_low", "changepoint_low"]].isna().all()
        assert model.trajectory("moved")["low"].isna().all()
        assert len(model.uses("moved").query("weight > 0")) == 80 * years


def test_stray_early_posts_are_no_shared_drift(writer):
    w = (
        writer(13)
        .add(1500, 2001, range(60))
        .add(1500, 2002, range(60))
        .add(3, 2000, range(3), topic=1)
    )
    assert w.train(epochs=2).changes().attrs["shared_drift"] < 0.08


def test_polarization_has_a_band_where_witnesses_write_in_both_groups(fit):
    table = fit.polarization("ode", "tale", column="genre")
    assert ((table["low"] < 0.1) & (table["high"] > 0)).all()
    assert not table.attrs["notes"]


def test_a_column_named_document_is_a_column(frame):
    named, other = (
        fastdbe.train(
            frame.rename(columns={"author": name}), author=False, dim=4, epochs=2, threads=1
        )
        for name in ("document", "work")
    )
    for ask in ("changes", "frequency_changes"):
        pd.testing.assert_frame_equal(
            getattr(named, ask)(by="document"), getattr(other, ask)(by="work")
        )


def test_contexts_that_are_too_wide_are_refused(fit):
    with fit.analysing("a test") as usage:
        batch = usage.sample(usage.design(), fastdbe.usage.find_terms(fit, "moved"))
    with pytest.raises(ValueError, match="64 coordinates"):
        batch.with_contexts(np.zeros((len(batch.weights), 65)))
