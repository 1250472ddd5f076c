"""An axis follows what its poles share, and says so if that is nothing."""

import numpy as np
import pandas as pd
import pytest

import fastdbe
from fastdbe import InputError


def pole(topic, numbers=range(4)):
    return [f"n{topic}x{number}" for number in numbers]


@pytest.fixture(scope="module")
def nouns(writer):
    """Noun "n{i}x{j}" belongs to topic i, and takes one article and one verb if j is even and
    others if not. In 2001 there is far more on topic 1."""
    w = writer(5)
    for year in (2000, 2001):
        for topic, number in np.ndindex(6, 8):
            noun = ("der n{}x{} er", "die n{}x{} sie")[number % 2].format(topic, number)
            w.add(30, year, w.rng.permutation(60), noun, topic)
    frame = w.add(1500, 2001, range(60), topic=1).frame
    frame = pd.concat([frame, pd.DataFrame({"text": "alone", "time": [2000] * 9, "author": "a1"})])
    return fastdbe.train(frame, author="author", dim=16, epochs=2, threads=1)


def test_an_axis_of_topics_does_not_follow_grammatical_gender(nouns):
    low, high = pole(0, [0, 2, 4]), pole(1, [1, 3, 5])
    table = nouns.axis(["n0x1", "n1x0", "n2x0", "n2x1"], low, high)
    positions = table.groupby("word")["position"].mean()
    np.testing.assert_allclose(positions, [-1, 1, positions["n2x1"], positions["n2x0"]], atol=0.2)
    assert not table.attrs["notes"]
    np.testing.assert_allclose(list(table.attrs["left_out"].values()), [-1] * 3 + [1] * 3, atol=0.2)
    assert all(word.startswith("t0") for word in table.attrs["collocates_low"])


def test_a_word_stays_put_when_the_corpus_turns_to_one_pole(nouns):
    table = nouns.axis(pole(3), pole(0), pole(1))
    assert abs(np.diff(table.groupby("period")["position"].mean())) < 0.2


def test_what_divides_each_pole_is_no_part_of_the_axis(nouns):
    table = nouns.axis(["n2x7", "n3x7"], pole(0) + pole(2), pole(1) + pole(3, [0, 1]))
    np.testing.assert_allclose(table.groupby("word")["position"].mean(), [-1, 1], atol=0.25)


@pytest.mark.parametrize(
    ("low", "high"),
    [
        (["n0x0", "n1x0", "n2x0"], ["n3x1", "n4x1", "n5x1"]),
        (["n0x0", "n0x1", "n1x0", "n1x1"], ["n0x2", "n0x3", "n1x2", "n1x3"]),
    ],
)
def test_poles_without_a_direction_are_refused(nouns, low, high):
    with pytest.raises(InputError, match=r"do not lie along one direction.*'n\dx\d'.*wrong side"):
        nouns.axis("n0x7", low, high)


def test_a_stray_pole_word_is_named(nouns):
    (note,) = nouns.axis("n0x7", [*pole(0, range(7)), "n1x7"], pole(1, range(7))).attrs["notes"]
    assert "'n1x7' lands on the wrong side" in note


def test_short_poles_work_and_are_doubted(nouns):
    table = nouns.axis("n0x7", "n0x0", "n1x0")
    assert (table["position"] < -0.6).all()
    assert "cannot be checked" in table.attrs["notes"][0]
    assert table.attrs["left_out"] == {"n0x0": None, "n1x0": None}
    assert "wrong side" in nouns.axis("n0x7", ["n0x0", "n1x0"], ["n0x1", "n1x1"]).attrs["notes"][0]


def test_a_word_without_any_context_has_no_position(nouns):
    assert nouns.axis("alone", pole(0), pole(1))["position"].isna().all()
    with pytest.raises(InputError, match="not at all"):
        nouns.axis("n0x0", "alone", pole(1))
