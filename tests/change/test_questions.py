"""The questions that follow a finding, each with a planted answer and a placebo."""

import numpy as np
import pandas as pd
import pytest

import fastdbe
from fastdbe import InputError
from fastdbe.change import period_neighbors
from fastdbe.report.screen import Screen
from fastdbe.report.words import gather
from fastdbe.usage import Usage, find_terms, q_values

LOW, HIGH = [f"t0w{i}" for i in range(5)], [f"t1w{i}" for i in range(5)]
EVERYONE = range(96)


def findings(table):
    return set(table["word"][table["q_value"] < 0.05])


def covers(table, truth):
    return (table["low"] <= truth) & (truth <= table["high"])


@pytest.fixture(scope="module")
def frame(writer):
    """Two parties and two chambers. The left is mostly in the upper one, and 2001 is small.

    From 2002 the right uses "split" and "red tape" on another topic, and all put "wear" before
    "mask". "motion" differs by chamber alone. "arrival" is new in 2002, and "relic" is gone.
    """
    w = writer(3)
    right, upper = np.arange(96) % 2 == 1, (np.arange(96) % 2 == 0) ^ (np.arange(96) % 10 < 2)
    for year, size in {2000: 3, 2001: 1, 2002: 3, 2003: 3}.items():
        late = year >= 2002
        w.add(400 * size, year, w.rng.permutation(96))
        for author in EVERYONE:
            w.add(size, year, [author], "split", int(late and right[author]))
            w.add(size, year, [author], "red tape", 2 + (late and right[author]))
            w.add(size, year, [author], "motion", int(upper[author]))
            w.add(size, year, [author], "wear mask" if late else "ski mask", 4)
        w.add(30 * size, year, w.rng.permutation(96), "arrival" if late else "relic", 0)
        w.add(40, year, EVERYONE, "red", 5).add(40, year, EVERYONE, "tape", 5)
    w.add(12, 2000, EVERYONE, "spam").add(300, 2003, [7], "spam").add(12, 2002, EVERYONE, "spam")
    for year in (2000, 2002, 2003):
        w.add(12, year, EVERYONE, "pasted")
    w.add(200, 2003, EVERYONE, text=w.text(1, "pasted"))
    frame = w.frame.drop(columns="group")
    number = frame["author"].str[1:].astype(int)
    return frame.assign(
        time=[f"{year}-03-{1 + i % 28:02}" for i, year in enumerate(frame["time"])],
        party=np.where(right[number], "right", "left"),
        chamber=np.where(upper[number], "upper", "lower"),
        coin=w.rng.permutation(np.arange(96) % 2)[number],
        row=-1,
    )


@pytest.fixture(scope="module")
def house(frame):
    return fastdbe.train(frame, author="author", dim=16, epochs=4, threads=1)


def test_polarization_rises_when_the_parties_part(house):
    few = house.polarization("left", "right", column="party", words=["split", "red tape"])
    assert covers(few, 0).tolist() == [True, True, False, False]
    assert few["low"][2:].min() > 0.7
    assert few["count_a"].tolist() == [288, 96, 288, 288]
    whole = house.polarization("left", "right", column="party", control="chamber")
    assert covers(whole, 0).tolist() == [True, True, False, False]


def test_random_groups_are_not_apart_in_large_periods_or_small(house):
    assert covers(house.polarization(0, 1, column="coin"), 0).all()
    assert not findings(house.differences(0, 1, column="coin"))


def test_a_third_column_explains_a_difference(house):
    for control, apart in ((None, True), ("chamber", False)):
        asked = {"column": "party", "words": "motion", "control": control}
        assert bool(findings(house.differences("left", "right", **asked))) == apart
        assert (~covers(house.polarization("left", "right", **asked), 0)).sum() == 4 * apart
        lines = house.axis("motion", LOW, HIGH, group="party", control=control)
        left, right = (lines.query("group == @name").reset_index() for name in ("left", "right"))
        assert (left["low"] > right["high"]).sum() == 4 * apart


def test_an_axis_places_words_by_period_and_group(house):
    table = house.axis(["split", "arrival"], [*LOW, "relic"], HIGH, group="party")
    assert table.columns.tolist() == ["word", "group", "period", "position", "low", "high", "count"]
    positions = table.pivot(index=["word", "group"], columns="period", values="position")
    assert (positions.loc["split", "left"] < -0.7).all()
    assert (positions.loc["split", "right"] > 0.7).tolist() == [False, False, True, True]
    assert positions.loc["arrival", "left"].isna().tolist() == [True, True, False, False]
    turned = house.axis("split", HIGH, [*LOW, "relic"], where={"party": "right"})
    np.testing.assert_allclose(turned["position"], -positions.loc["split", "right"], atol=0.02)


def test_random_groups_lie_together_on_an_axis(house):
    one, other = (rows for _, rows in house.axis("split", LOW, HIGH, group="coin").groupby("group"))
    assert (one["low"].to_numpy() < other["high"].to_numpy()).all()
    assert (other["low"].to_numpy() < one["high"].to_numpy()).all()


def test_collocates_say_what_came_and_went(house):
    table = house.collocates("mask", [2002, 2003], k=3)
    assert table.iloc[0][["word", "count"]].tolist() == ["wear", 576]
    assert (table["strength"][1:] < table["strength"][0] / 10).all()
    assert house.collocates("mask", 2000)["word"][0] == "ski"
    assert house.collocates("split", 2003, where={"party": "right"})["word"].str[:2].eq("t1").all()
    assert house.collocates("arrival")["word"].str[:2].eq("t0").all()
    assert (
        house.collocates("mask", where={"coin": 1})["strength"] < table["strength"][0] / 10
    ).all()
    assert house.collocates("arrival", 2000).empty
    row = house.changes().set_index("word").loc["mask"]
    assert (row["lost"][0], row["gained"][0]) == ("ski", "wear")
    row = house.differences("left", "right", 2003, column="party", words="split").iloc[0]
    assert [{word[:2] for word in row[f"collocates_{side}"]} for side in "ab"] == [{"t0"}, {"t1"}]


def test_words_that_arrive_or_fade(house):
    table = house.frequency_changes().set_index("word")
    assert set(table.index[:4]) == {"arrival", "relic", "wear", "ski"}
    assert (table["q_value"][:4] < 0.001).all()
    assert not findings(table.reset_index()) & {"spam", "pasted", "split", "motion"}
    assert table.loc[["arrival", "relic"], "changepoint"].tolist() == ["2002", "2002"]
    assert table.loc["arrival", "change"] > 5 > -5 > table.loc["relic", "change"]
    assert table.loc["arrival", ["count_before", "count_after"]].tolist() == [0, 180]
    assert "spam" in findings(house.frequency_changes(by="document", words="spam"))
    assert findings(house.frequency_changes(words=["wear mask", "split"])) == {"wear mask"}


def test_frequency_is_net_of_controls_and_of_who_posts(writer):
    w = writer(4)
    for year, letters in ((2000, 60), (2001, 300)):
        w.add(letters, year, range(48), "dear").add(360 - letters, year, range(48))
    w.add(600, 2001, range(48, 60), "newcomers").add(4000, 2000, range(48)).add(
        4000, 2001, range(48)
    )
    frame = w.frame.assign(genre=lambda table: table["text"].str.contains("dear"))
    model = fastdbe.train(frame, author="author", dim=4, epochs=2, threads=1)
    assert findings(model.frequency_changes()) == {"dear"}
    assert not findings(model.frequency_changes(control="genre"))


def test_shuffled_dates_give_no_change_of_frequency(frame):
    shuffled = frame.assign(time=np.random.default_rng(0).permutation(frame["time"]))
    table = fastdbe.train(shuffled, author="author", dim=4, epochs=2, threads=1).frequency_changes()
    assert not findings(table)
    assert (table["p_value"] < 0.05).mean() < 0.08


def test_uses_has_every_use_with_its_row_and_vector(house, frame):
    table = house.uses("Split")
    assert table["row"].tolist() == frame.index[frame["text"].str.contains("split")].tolist()
    source = frame.iloc[table["row"]].reset_index()
    for own, name in (("text", "text"), ("date", "time"), ("party", "party"), ("author", "author")):
        assert table[own].tolist() == source[name].tolist()
    assert {text.split()[at] for text, at in zip(table["text"], table["place"], strict=True)} == {
        "split"
    }
    assert set(table["source.row"]) == {"-1"}

    part = house.uses("split", period=[2002, 2003], where={"party": "right"})
    moved, vectors = table["row"].isin(part["row"]), np.stack(table["vector"])
    np.testing.assert_array_equal(np.stack(part["vector"]), vectors[moved])
    assert np.linalg.norm(vectors[moved].mean(axis=0) - vectors[~moved].mean(axis=0)) > 0.7
    pasted = house.uses("pasted", period=2003)
    assert (len(pasted), np.count_nonzero(pasted["weight"])) == (212, 13)
    assert house.uses("arrival", period=2000).columns.tolist() == table.columns.tolist()


def test_examples_of_one_group_and_period(house, frame):
    table = house.examples("red tape", 4, period=2003, where={"party": "right"})
    source = frame.iloc[table["row"]]
    assert (len(table), set(source["party"]), set(table["period"])) == (4, {"right"}, {"2003"})
    assert table["date"].tolist() == source["time"].tolist()
    assert table["author"].tolist() == source["author"].tolist()
    assert all("red tape" in text and text.count("t3w") > 8 for text in table["text"])
    sides = house.examples("split", where={"party": "right"}).groupby("side")["period"]
    assert sides.max()["before"] < "2002" <= sides.min()["after"]
    assert house.examples("arrival", period=2000).empty


def test_one_words_changepoint_needs_no_scan(house, monkeypatch):
    expected = house.examples("mask")
    monkeypatch.setattr(Usage, "evidence", None)
    fresh = fastdbe.Model.of(house)
    fresh.usage, fresh.evidence = None, {}
    pd.testing.assert_frame_equal(fresh.examples("mask"), expected)


def test_a_trajectory_for_each_group(house):
    table = house.trajectory("red tape", group="party", baseline=2000)
    drift = table.pivot(index="period", columns="group", values="drift")
    assert drift["left"].max() < 0.3 < 0.7 < drift["right"][2:].min()
    right = house.trajectory("red tape", where={"party": "right"}, baseline=2000)
    np.testing.assert_array_equal(right["drift"], drift["right"])
    near = house.trajectory("split", "t1w0", group="party").set_index(["group", "period"])
    assert near["high"]["left", "2003"] < 0.3 < near["low"]["right", "2003"]
    lists = period_neighbors(house, "red tape", where={"party": "right"})["neighbors"]
    assert [{word[:2] for word in lists[t]} for t in (0, 3)] == [{"t2"}, {"t3"}]


def test_frequencies_by_group(house):
    table = house.frequencies(["arrival", "red tape"], group="party").set_index("word")
    assert table.loc["red tape", "count"].min() >= 48
    assert table.loc["arrival"].groupby("period")["count"].sum().tolist() == [0, 0, 90, 90]
    rates = house.frequencies("arrival")["per_million"]
    assert rates[3] == pytest.approx(90e6 / house.counts[3].sum())


def test_chosen_words_are_tested_as_in_the_whole_table(house):
    for ask in (
        lambda **more: house.changes(where={"party": "right"}, **more),
        lambda **more: house.differences("left", "right", column="party", **more),
        lambda **more: house.community_changes(column="party", **more),
    ):
        few, whole = ask(words=["split", "mask"]), ask()
        whole = whole[whole["word"].isin(few["word"])].reset_index(drop=True)
        same = [name for name in few if not name.startswith("q_")]
        pd.testing.assert_frame_equal(few[same], whole[same], check_exact=True)


def test_a_phrase_is_answered_alike_declared_or_not(house, frame, tmp_path):
    declared = fastdbe.train(frame, author="author", phrases=["red tape"], dim=16, threads=1)
    for model in (house, declared):
        assert findings(model.changes(words=["Red  Tape", "tape"])) >= {"red tape"}
        assert findings(model.differences("left", "right", column="party", words="red tape"))
        table = model.community_changes(column="party", words="red tape")
        assert table["community"][table["q_value"] < 0.05].tolist() == ["right"]
        assert not {"red", "tape"} & set(model.collocates("red tape")["word"])
        assert model.uses("red tape")["row"].tolist() == house.uses("red tape")["row"].tolist()
        page = model.report(tmp_path / "report.html", top=0, words="red tape").read_text()
        assert "<mark>red tape</mark>" in page
    assert len(declared.uses("red tape t2w0")) == frame["text"].str.contains("red tape t2w0").sum()
    assert "red tape" in set(declared.neighbors("t2w0", 2000, k=30)["word"])
    assert "red tape" in set(pd.read_parquet(declared.export(tmp_path / "all.parquet"))["word"])
    pytest.importorskip("gensim")
    assert "red_tape" in declared.to_gensim(2000)


def test_stray_uses_make_no_neighbour(writer):
    w = writer(5)
    for year in (2000, 2001):
        w.add(600, year, EVERYONE).add(150, year, EVERYONE, "very own word", int(year == 2001))
        w.add(150 if year == 2000 else 2, year, EVERYONE, "very twin word", 0)
    model = w.train()
    assert ["twin" in near for near in period_neighbors(model, "own")["neighbors"]] == [True, False]
    row = model.changes().set_index("word").loc["own"]
    assert ("twin" in row["before"], "twin" in row["after"]) == (True, False)


@pytest.mark.parametrize(
    ("ask", "message"),
    [
        (lambda m: m.axis("split", LOW, ["t0w0", "t1w0"]), "both poles"),
        (lambda m: m.axis("split", [], HIGH), "low must"),
        (lambda m: m.axis("split", LOW, HIGH, group="prty"), "party"),
        (lambda m: m.axis("split", LOW, HIGH, group="party", control="author"), "cannot control"),
        (lambda m: m.uses("tape wear red"), "does not occur"),
        (lambda m: m.uses("red tpae"), "near matches: tape"),
        (lambda m: m.uses("red,tape"), "several words"),
        (lambda m: m.neighbors("red tape", 2000), "phrases="),
        (lambda m: m.uses("red " * 20), "at most 12"),
        (lambda m: m.uses("red", period=[]), "at least one period"),
        (lambda m: m.collocates("red", 1999), "2000"),
        (lambda m: m.polarization("left", "right"), "column="),
        (lambda m: m.polarization("left", ["right", "left"], column="party"), "'left' in both"),
        (lambda m: m.polarization("left", ["right", "rihgt"], column="party"), "rihgt"),
        (lambda m: m.polarization("left", "right", column="party", control="party"), "cannot"),
    ],
)
def test_bad_questions(house, ask, message):
    with pytest.raises(InputError, match=message):
        ask(house)


def test_one_witness_gives_no_band(house):
    assert house.axis("split", LOW, HIGH, where={"author": "a1"})["low"].isna().all()
    assert house.polarization("a1", "a2", column="author")["distance"].isna().all()
    assert house.polarization("a1", "a2", column="author", words="wear mask")["low"].isna().all()
    assert house.trajectory("split", where={"author": "a1"})["drift"].isna().all()
    assert "four witnesses" in house.polarization("a1", "a2", column="author").attrs["notes"][0]
    assert not house.polarization("left", "right", column="party").attrs["notes"]


def test_the_report_holds_a_phrase_to_the_same_bar_as_a_word(house):
    chosen = find_terms(house, ["red tape"])
    listed = gather(house, Screen(house, ["red tape"]), 0, chosen, 0).words
    (row,) = (word.row for word in listed if word.row["word"] == "red tape")
    p_values = np.append(house.changes()["p_value"], row["p_value"])
    assert row["q_value"] == pytest.approx(q_values(p_values)[-1])
    assert row["q_value"] > 2 * house.changes(words="red tape")["q_value"][0]


def test_one_group_against_the_rest(house):
    asked = {"column": "author", "by": "document", "words": ["split", "motion"]}
    rest = [f"a{author}" for author in EVERYONE if author > 9]
    few = [f"a{author}" for author in range(10)]
    table = house.differences(few, None, **asked)
    pd.testing.assert_frame_equal(table, house.differences(few, rest, **asked))
    assert house.differences(None, few, **asked)["count_b"].equals(table["count_a"])
    both = (house.polarization("left", *b, column="party", words="split") for b in ([], ["right"]))
    pd.testing.assert_frame_equal(*both)
    with pytest.raises(InputError, match="no values but left, right"):
        house.differences(["left", "right"], column="party")
    with pytest.raises(InputError, match="name a group"):
        house.differences(None, None, column="party")


def test_words_that_the_text_lacks_are_left_out_of_a_list(house, caplog):
    words = ["split", "splat", "relic arrival", "red tape"]
    for ask in (lambda: house.changes(words=words), lambda: house.axis(words, LOW, HIGH)):
        caplog.clear()
        assert set(ask()["word"]) == {"split", "red tape"}
        assert "Left out of words: 'splat', 'relic arrival' (" in caplog.text
        assert "near matches: split" in caplog.text
    with pytest.raises(InputError, match="'splat' is not in the vocabulary"):
        house.frequencies(["splat", "relic arrival"])


@pytest.mark.parametrize("where", [None, {"party": "right"}])
def test_examples_part_at_the_changepoint_of_the_table(house, where):
    words = ["split", "red tape", "motion", "mask", *LOW, *HIGH]
    for row in house.changes(where=where, words=words).itertuples():
        table = house.examples(row.word, 30, where=where)
        assert ((table["period"] >= row.changepoint) == (table["side"] == "after")).all()
