import numpy as np
import pandas as pd
import pytest

import fastdbe
from fastdbe import InputError
from fastdbe.usage import METHOD, batches

CHANGED = {"sudden", "blip", "creeping", "local", "spreading"}


def findings(table):
    return set(table["word"][table["q_value"] < 0.05])


def test_changed_words_lead_and_are_found(model):
    table = model.changes()
    assert set(table["word"][:5]) == CHANGED <= findings(table)
    assert table["score"][4] > 1.5 * table["score"][5]
    assert not findings(table) & {"steady", "louder", "dialect", "newborn"}
    assert sorted(table["word"]) == sorted(model.words)
    assert table["score"].is_monotonic_decreasing


def test_changepoint_interval_and_shape(model):
    table = model.changes().set_index("word")
    columns = ["changepoint", "changepoint_low", "changepoint_high", "shape"]
    assert table.loc["sudden", columns].tolist() == ["2003", "2003", "2003", "abrupt"]
    assert table.loc[["creeping", "blip"], "shape"].tolist() == ["gradual", "temporary"]
    tested = table.dropna(subset="p_value")
    assert (tested["changepoint_low"] <= tested["changepoint"]).all()
    assert (tested["changepoint"] <= tested["changepoint_high"]).all()


def test_neighbours_show_both_senses(model):
    row = model.changes().set_index("word").loc["sudden"]
    assert sum(word.startswith("t0") for word in row["before"]) >= 3
    assert sum(word.startswith("t1") for word in row["after"]) >= 3
    assert "sudden" not in row["before"] + row["after"]


def test_being_said_more_is_no_change_of_meaning(model):
    table = model.changes(2002, 2003).set_index("word")
    assert table.loc["louder", "frequency_change"] == pytest.approx(np.log2(5), abs=0.3)
    assert table.loc["louder", "q_value"] > 0.05
    assert table.loc["louder", "count"] == 48 + 240


def test_too_little_evidence_gives_no_p_value(model):
    table = model.changes().set_index("word").loc[["scarce", "latest"]]
    assert table[["p_value", "q_value", "changepoint"]].isna().all(axis=None)
    assert table["score"].tolist() == [0, 0]
    assert table.loc["latest", "before"] == [] != table.loc["latest", "after"]


def test_a_range_sees_only_its_own_periods(model):
    assert "sudden" not in findings(model.changes(end=2002)) | findings(model.changes("2003"))
    assert model.changes(2001, 2004).set_index("word").loc["sudden", "changepoint"] == "2003"


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"start": 2003, "end": 2001}, "start before end"),
        ({"start": 2005}, "two periods"),
        ({"end": 1990}, "no period"),
        ({"by": "speaker"}, "speaker"),
    ],
)
def test_bad_options(model, options, message):
    with pytest.raises(InputError, match=message):
        model.changes(**options)


def test_one_period_is_not_enough(writer):
    with pytest.raises(InputError, match="two periods"):
        writer().add(100, 2000, range(10)).train().changes()


def test_the_table_is_a_copy_and_is_saved(model, tmp_path):
    expected, spoiled = model.changes(), model.changes()
    spoiled["before"][0].clear()
    spoiled.loc[0, "score"] = -1
    model.save(tmp_path / "model")
    loaded = fastdbe.load(tmp_path / "model")
    pd.testing.assert_frame_equal(loaded.changes(), expected)
    assert expected["before"][0]
    with pytest.raises(InputError, match="attach"):
        loaded.changes(2001)


def test_batches_and_threads_do_not_alter_the_result(model, monkeypatch):
    expected = model.changes()
    monkeypatch.setattr(batches, "BATCH_BYTES", 50_000)
    monkeypatch.setattr(model, "threads", 3)
    pd.testing.assert_frame_equal(model.changes(by="author"), expected, rtol=1e-3, atol=1e-6)


def test_hundreds_of_periods_with_gaps_and_no_author_who_spans_them(writer):
    w = writer(1)
    for year in [*range(1800, 1900), *range(1920, 2000)]:
        w.add(12, year, [year // 3]).add(3, year, [year // 3], "moved", topic=int(year >= 1951))
    row = w.train().changes().iloc[0]
    assert (row["word"], row["changepoint"], row["shape"]) == ("moved", "1951", "abrupt")
    assert row["q_value"] < 0.001


def test_a_step_across_empty_periods_could_lie_anywhere_in_them(writer):
    w = writer(2)
    for topic, year in enumerate((2000, 2004)):
        w.add(400, year, range(30)).add(60, year, range(30), "moved", topic)
    row = w.train(author=None, dim=2).changes().iloc[0]
    assert row[["word", "changepoint_low", "changepoint"]].tolist() == ["moved", "2001", "2004"]


def test_few_authors_give_no_p_values_and_a_way_out(writer, caplog):
    w = writer(3)
    for topic, year in enumerate((2000, 2001)):
        w.add(400, year, range(3)).add(60, year, range(3), "moved", topic)
    model = w.train()
    assert model.changes()["p_value"].isna().all()
    assert 'by="document"' in caplog.text
    assert findings(model.changes(by="document")) == {"moved"}


@pytest.mark.parametrize("texts", [["a b"] * 12, ["a"] * 12, ["a a a a a a", "zz"]])
def test_degenerate_corpora(texts):
    frame = pd.DataFrame({"text": texts * 2, "time": [2000] * len(texts) + [2001] * len(texts)})
    model = fastdbe.train(frame, dim=4, threads=1, progress=False)
    table = model.changes()
    assert not findings(table)
    assert np.isfinite(table[["score", "frequency_change"]]).all(axis=None)
    assert len(model.trajectory("a")) == 2
    assert len(model.examples("a")) > 0


def test_words_added_by_an_update(writer):
    old, new = writer(4), writer(5)
    for year in (2000, 2001):
        old.add(400, year, range(30)).add(60, year, range(30), "moved", 0)
    new.add(400, 2002, range(30)).add(60, 2002, range(30), "moved", 1).add(
        30, 2002, range(30), "new"
    )
    model = old.train()
    assert not findings(model.changes())
    table = model.update(new.frame, progress=False).changes()
    assert findings(table) == {"moved"}
    assert "new" in set(table["word"])


def test_a_new_word_shows_in_its_frequency_though_it_then_fades(writer):
    w = writer(6)
    for year, uses in zip(range(2000, 2005), (0, 400, 40, 40, 40), strict=True):
        w.add(500, year, range(30)).add(uses, year, range(30), "fad", 0)
    row = w.train().changes().set_index("word").loc["fad"]
    assert row["q_value"] > 0.05
    assert row["frequency_change"] > 5


def test_a_few_uses_do_not_date_a_change_or_serve_as_its_baseline(writer):
    w = writer(7)
    for year, uses in zip(range(2000, 2006), (3, 100, 3, 0, 2, 600), strict=True):
        w.add(300, year, range(30)).add(uses, year, range(30), "moved", int(year > 2001))
    model = w.train()
    row = model.changes().set_index("word").loc["moved"]
    assert row[["changepoint_low", "changepoint_high"]].tolist() == ["2002", "2005"]
    path = model.trajectory("moved")
    assert path.attrs["baseline"] == "2001"
    assert path["drift"][1] == 0
    assert path["drift"][5] == pytest.approx(row["effect"], abs=0.15)
    assert model.trajectory("moved", baseline=2005)["drift"][1] == pytest.approx(path["drift"][5])
    with pytest.raises(InputError, match="two witnesses"):
        model.trajectory("moved", baseline=2003)


def test_a_table_of_the_old_method_is_marked_or_made_anew(fixtures, caplog):
    model = fastdbe.load(fixtures / "model-v1.fastdbe")
    saved = model.tables["changes"].copy()
    pd.testing.assert_frame_equal(model.changes(), saved)
    assert model.changes().attrs["method"] == 1
    assert "earlier release" in caplog.text
    run = fastdbe.load(fixtures / "run-v1")
    run.tables["changes"] = saved
    assert run.changes().attrs["method"] == METHOD


def test_the_same_text_with_other_authors_is_refused(model, story, tmp_path):
    model.save(tmp_path / "model")
    frame = story.frame[::-1]
    renamed = frame.assign(author=frame["author"].str.upper())
    assert fastdbe.load(tmp_path / "model", fastdbe.Corpus.build(renamed)).corpus.author
    for author in ("group", False):
        with pytest.raises(InputError, match="other authors"):
            fastdbe.load(tmp_path / "model", fastdbe.Corpus.build(frame, author=author))


def test_a_model_that_was_saved_before_its_table_gives_the_same_one(model, tmp_path):
    fresh = fastdbe.train(model.corpus, dim=16, epochs=2, threads=1)
    fresh.save(tmp_path / "model")
    loaded = fastdbe.load(tmp_path / "model", corpus=model.corpus)
    pd.testing.assert_frame_equal(loaded.changes(), fresh.changes())


def test_a_period_with_almost_no_text_shows_no_fall_and_says_why_nothing_is_tested(writer):
    table = writer(1).add(600, 2000, range(20)).add(1, 2001, [0]).train().changes()
    assert table["frequency_change"].min() > -1.5
    assert table["p_value"].isna().all()
    assert "No word could be tested" in table.attrs["notes"][-1]
