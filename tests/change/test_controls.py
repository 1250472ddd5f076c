"""`control`, `where`, `words` and `column`, each beside the answer without it."""

import numpy as np
import pandas as pd
import pytest

import fastdbe
from fastdbe import InputError
from fastdbe.features import IncomeClass
from fastdbe.usage import Usage
from fastdbe.usage.controls import Control


def findings(table):
    return set(table["word"][table["q_value"] < 0.05])


@pytest.fixture(scope="module")
def mix(writer):
    """Letters go from 85% to 15% of the documents. "split" differs by genre, "moved" by year."""
    w, parts = writer(6), []
    for late, year in enumerate((2000, 2001)):
        for topic, genre in enumerate(("letter", "speech")):
            size, first = 17 if topic == late else 3, len(w.rows)
            w.add(60 * size, year, [0]).add(12 * size, year, [0], "split", topic)
            w.add(6 * size, year, [0], "moved", 2 + late)
            w.add(12 * size, year, [0], "spoken", 4 + late * topic)
            parts.append(pd.DataFrame(w.rows[first:]).assign(genre=genre, era=f"era {late}"))
    frame = pd.concat(parts, ignore_index=True).drop(columns=["author", "group"])
    frame["pace"] = (frame["genre"] == "speech") + w.rng.normal(size=len(frame)) / 10
    frame["pay"] = 1000 + 1000 * (frame["genre"] == "speech")
    frame["town"] = frame["genre"] + w.rng.integers(60, size=len(frame)).astype(str)
    frame["coin"] = w.rng.choice(["heads", "tails", "edge"], len(frame))
    return fastdbe.train(frame, dim=16, epochs=4, threads=1, features=["genre", "era"])


def test_the_features_are_controlled_unless_they_are_time(mix, caplog):
    table = mix.changes()
    assert (
        set(table["word"][:2])
        == set(table["word"][table["q_value"] < 0.001])
        == {"moved", "spoken"}
    )
    assert "split" not in findings(table)
    assert table.attrs["control"] == ["genre"]
    assert "Not controlled for 'era'" in caplog.text
    assert "split" in findings(mix.changes(control=[]))
    chance = mix.evidence["words"].set_index("word")["chance"]
    assert chance[mix.word_index("split")] < 0.5 < chance[mix.word_index("moved")]


@pytest.mark.parametrize("control", ["pace", "pay", "town", ["coin", "pace"]])
def test_any_columns_serve(mix, control):
    table = mix.changes(control=control)
    assert "moved" in findings(table)
    assert table.set_index("word").loc["split", "p_value"] > 0.01


def test_an_idle_control_explains_nothing(mix):
    assert "split" in findings(mix.changes(control="coin"))


def test_income_classes_are_a_default_control(mix):
    controls = [Control("pay", IncomeClass("pay").describe()), "gone"]
    found = Usage(mix.corpus, mix.usage.space, controls=controls).evidence().figures
    assert found.set_index("word").loc[mix.word_index("split"), "p_value"] > 0.01
    assert "'gone'" in found.attrs["notes"][0]


def test_the_path_is_net_of_the_controls(mix):
    assert mix.trajectory("split")["drift"][1] < 0.25 < 0.7 < mix.trajectory("moved")["drift"][1]


def test_where_keeps_some_documents(mix):
    letters, speeches = (mix.changes(where={"genre": name}) for name in ("letter", ["speech"]))
    assert findings(letters) & {"moved", "spoken", "split"} == {"moved"}
    assert findings(speeches) & {"moved", "spoken", "split"} == {"moved", "spoken"}
    assert letters.set_index("word").loc["moved", "count"] == 120


def test_chosen_words_share_the_false_discovery_rate(mix):
    whole, few = mix.changes().set_index("word"), mix.changes(words=["Moved", "split"])
    assert few["word"].tolist() == ["moved", "split"]
    assert few["score"].tolist() == whole["score"][["moved", "split"]].tolist()
    np.testing.assert_allclose(few["q_value"], few["p_value"] * [2, 1])
    assert len(mix.changes(words="moved")) == 1


def test_a_comparison_pooled_over_periods_is_net_of_time(mix):
    table = mix.differences("letter", "speech", column="genre")
    assert table.attrs["control"] == ["period", "era"]
    assert "split" in findings(table)
    assert table.set_index("word").loc["moved", "p_value"] > 0.01


def test_blocs_of_values_and_lists_of_periods(mix):
    letters, speeches = ([f"{genre}{i}" for i in range(60)] for genre in ("letter", "speech"))
    blocs = mix.differences(letters, speeches, [2000, 2001], column="town", control=[])
    genres = mix.differences("letter", "speech", column="genre", control=[])
    pd.testing.assert_frame_equal(blocs, genres)
    assert not findings(mix.differences("heads", ["tails", "edge"], column="coin"))


def test_changes_within_the_values_of_any_column(mix):
    table = mix.community_changes(column="genre", words=["spoken", "moved"])
    found = table[table["q_value"] < 0.05]
    assert found[["word", "community"]].to_numpy().tolist() == [["spoken", "speech"]]
    assert (table["q_within"] < 0.05).sum() == 3


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"control": "era"}, "cannot control for 'era'"),
        ({"control": "gnre"}, "genre"),
        ({"control": 3}, "control must"),
        ({"where": "genre"}, "where must"),
        ({"where": {"genre": "novel"}}, "letter"),
        ({"where": {"era": "era 0"}}, "two periods"),
        ({"words": ["movde"]}, "moved"),
        ({"words": []}, "at least one"),
    ],
)
def test_bad_options(mix, options, message):
    with pytest.raises(InputError, match=message):
        mix.changes(**options)


def test_the_community_is_a_default_control(mix):
    model = fastdbe.train(mix.corpus, dim=16, epochs=2, threads=1, community="genre")
    assert model.changes().attrs["control"] == ["genre"]
    assert "split" in findings(model.changes(control=[])) - findings(model.changes())
    table = model.community_changes(words="spoken").set_index("community")
    assert table.attrs["control"] == []
    assert table.loc["speech", "q_value"] < 0.01
