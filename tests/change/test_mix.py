"""Groups that are made of communities, whose sizes change."""

import numpy as np
import pytest

import fastdbe
from fastdbe import InputError

#: Each forum's camp, the topic on which it uses "tank", and its documents in each year.
FORUMS = {
    "a1": ("a", 0, [300, 150, 40]),
    "a2": ("a", 1, [40, 150, 300]),
    "a3": ("a", 1, [0, 60, 200]),
    "b1": ("b", 0, [300, 150, 40]),
    "b2": ("b", 2, [40, 150, 300]),
}


@pytest.fixture(scope="module")
def forums(writer):
    """Only "split" changes within a forum: camp b uses it on another topic in the last year."""
    w = writer(7)
    for forum, (camp, topic, sizes) in FORUMS.items():
        first = len(w.rows)
        for year, size in enumerate(sizes):
            w.add(size, year, [0], "tank", topic).add(size, year, [0])
            w.add(size, year, [0], "split", 3 + (camp == "b" and year == 2))
        for row in w.rows[first:]:
            row |= {"forum": forum, "camp": camp, "time": 2000 + row["time"]}
    frame = w.frame.drop(columns=["author", "group"])
    return fastdbe.train(frame, community="forum", dim=16, epochs=2, threads=1)


@pytest.mark.parametrize("groups", [("a", "b", "camp"), (["b1", "b2"], None, None)])
def test_a_change_of_mix_is_no_polarization(forums, groups):
    asked = dict(zip(["a", "b", "column"], groups, strict=True), words="tank")
    loose, held = forums.polarization(**asked, mix=[]), forums.polarization(**asked)
    assert np.ptp(loose["distance"]) > 0.5
    assert np.ptp(held["distance"]) < 0.06
    assert held["low"].max() < held["high"].min()
    assert (loose.attrs["mix"], held.attrs["mix"], held.attrs["notes"]) == (None, "forum", [])


def test_a_change_within_communities_shows_in_full(forums):
    asked = {"a": "a", "b": "b", "column": "camp", "words": "split"}
    loose, held = forums.polarization(**asked, mix=[]), forums.polarization(**asked, mix="forum")
    assert (held["low"] > 0.1).tolist() == [False, False, True]
    assert held["distance"][2] == pytest.approx(loose["distance"][2], abs=0.05)


def test_single_communities_have_no_mix(forums):
    assert forums.polarization("a1", "b2", words="tank").attrs["mix"] is None


@pytest.mark.parametrize(("mix", "message"), [("forrum", "forum"), (["a", "b"], "one column")])
def test_a_bad_mix_is_named(forums, mix, message):
    with pytest.raises(InputError, match=message):
        forums.polarization("a1", "b1", mix=mix)
