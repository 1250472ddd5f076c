import numpy as np
import pandas as pd
import pytest

import fastdbe
from fastdbe import InputError


@pytest.fixture(scope="module")
def table(model):
    return model.community_changes().set_index(["word", "community"]).sort_index()


def test_a_change_in_one_community_is_credited_to_it(table):
    local = table.loc["local"]
    assert local.index[local["q_value"] < 0.05].tolist() == ["g0"]
    assert local["z"].idxmax() == "g0"
    assert local.loc["g0", "changepoint"] == "2002"
    change = local["change"]
    np.testing.assert_allclose(local["z"], (change - change.mean()) / change.std(ddof=0))


def test_a_change_shared_by_all_belongs_to_none(table):
    sudden = table.loc["sudden"]
    assert (sudden["q_within"] < 0.05).all()
    assert (sudden["q_value"] > 0.05).all()
    assert not sudden["first"].any()


def test_who_moved_first(table):
    spreading = table.loc["spreading"]
    assert spreading["changepoint"].tolist() == ["2002", "2001", "2004", "2004"]
    assert spreading["first"].tolist() == [False, True, False, False]


def test_a_lasting_difference_is_no_change(table, model):
    assert set(table[table["q_value"] < 0.05].reset_index()["word"]) <= {"local", "spreading"}
    for period in (2001, None):
        found = model.differences("g1", "g3", period).query("q_value < 0.05")
        assert "dialect" in set(found["word"]) <= {"dialect", "spreading"}
    row = found.set_index("word").loc["dialect"]
    assert " ".join(row["neighbors_a"]).count("t5") >= 3 <= " ".join(row["neighbors_b"]).count("t4")
    assert (row["count_a"], row["count_b"]) == (144, 144)


def test_counts_and_thin_evidence(table, model):
    assert table["p_within"].notna().all()
    assert "scarce" not in table.index
    named = model.community_changes(words=model.words).set_index(["word", "community"]).sort_index()
    assert named["count"].sum() == model.counts.sum()
    pd.testing.assert_frame_equal(named.loc[table.index], table)
    assert named.loc["scarce"].index.tolist() == ["g1", "g2"]
    assert named.loc["scarce", ["change", "z", "q_value"]].isna().all(axis=None)


def test_two_communities_of_documents(writer):
    w = writer()
    for year in (2000, 2001):
        w.add(600, year, [0, 1]).add(60, year, [0], "local", 0).add(
            60, year, [1], "local", year % 2
        )
    table = w.train(author=None, community="group").community_changes()
    assert table[table["q_value"] < 0.05][["word", "community"]].values.tolist() == [
        ["local", "g1"]
    ]
    assert table["z"].isna().all()


def test_the_table_is_saved(model, tmp_path):
    expected = model.community_changes()
    model.save(tmp_path / "model")
    pd.testing.assert_frame_equal(fastdbe.load(tmp_path / "model").community_changes(), expected)


def test_errors(model, writer):
    with pytest.raises(InputError, match="two different"):
        model.differences("g0", "g0")
    with pytest.raises(InputError, match="g3"):
        model.differences("g0", "g9")
    w = writer().add(50, 2000, [0, 1]).add(50, 2001, [0])
    with pytest.raises(InputError, match="no text in 2001"):
        w.train(community="group").differences("g0", "g1", 2001)
    with pytest.raises(InputError, match="community="):
        w.train().community_changes()


def test_comparing_communities_without_authors_says_what_is_counted(posts, caplog):
    model = fastdbe.train(posts, author=False, community="party", dim=8, epochs=2, threads=1)
    model.differences("L", "R", by="author")
    assert not caplog.text
    model.differences("L", "R")
    model.polarization("L", "R")
    assert caplog.text.count("no authors") == 1


def test_nobody_is_first_whom_nobody_follows(table):
    assert (table.loc["local", "q_within"] < 0.05).sum() == 1
    assert not table.loc["local", "first"].any()
