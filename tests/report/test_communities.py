"""Each community's own words and senses."""

import re

import numpy as np
import pandas as pd
import pytest

import fastdbe
from fastdbe.change.differences import between
from fastdbe.change.groups import largest_differences, own_of_each
from fastdbe.report import groups
from fastdbe.usage import Scope, find_terms

FORUMS = 6


@pytest.fixture(scope="module")
def model():
    """Forum i says "slang{i}", and uses "word{i}" on topic 1 where the others use it on topic 0.
    Each leans to a topic of its own in all that it writes, and the later forums are smaller."""
    random, rows = np.random.default_rng(0), []
    for forum in range(FORUMS):
        for number in range(700 - 40 * forum):
            word = number % (2 * FORUMS)
            topic = int(word == forum) if word < FORUMS else random.integers(4)
            topics = np.where(random.random(14) < 0.8, topic, 2 + forum % 2)
            text = [f"t{t}w{j}" for t, j in zip(topics, random.integers(20, size=14), strict=True)]
            text[7] = f"word{word}" if word < FORUMS else f"slang{forum}" if word == 11 else text[7]
            rows.append((" ".join(text), 2000 + random.integers(2), f"f{forum}"))
    frame = pd.DataFrame(rows, columns=["text", "time", "forum"])
    return fastdbe.train(frame, community="forum", dim=16, epochs=2, threads=1)


def own_rows(model, folder, **options):
    page = model.report(folder / "report.html", top=0, **options).read_text(encoding="utf-8")
    section = page.split('id="communities"')[1].split("Changes within one")[0]
    return section, dict(re.findall(r'<th scope="row"><bdi>(f\d)</bdi>(.*?)</tr>', section, re.S))


def test_every_community_has_its_own_words_and_senses(model, tmp_path):
    section, rows = own_rows(model, tmp_path)
    assert list(rows) == [f"f{i}" for i in range(FORUMS)] and "left out" not in section
    for i, row in enumerate(rows.values()):
        assert re.findall(r"<bdi>(slang\d)", row.split('"rest"')[0]) == [f"slang{i}"]
        assert re.findall(r"<strong><bdi>(\w+)", row)[0] == f"word{i}"
        assert re.search(rf"<mark>word{i}</mark>.*?<bdi>f{i}</bdi>, ", row, re.S)


def test_the_smallest_of_very_many_are_left_out_and_counted(model, tmp_path, monkeypatch):
    monkeypatch.setattr(groups, "MOST_COMMUNITIES", 4)
    section, rows = own_rows(model, tmp_path, examples=0)
    assert list(rows) == ["f0", "f1", "f2", "f3"] and "<blockquote" not in section
    assert "The 2 smallest are left out,</strong> with 28.9%" in section


def test_random_groups_have_nothing_of_their_own(model):
    members = np.random.default_rng(1).integers(FORUMS, size=len(model.corpus))
    with model.analysing("a test") as usage:
        found = own_of_each(usage, members, FORUMS, np.ones(len(model.words), bool), 10, 3)
    assert [(own.words, own.senses, own.tested) for own in found] == [([], [], True)] * FORUMS


def test_two_groups_have_the_figures_of_differences(model):
    comparison, chosen = (
        between(model, "f0", "f2", None, None, Scope())[0],
        find_terms(model, "t0w0"),
    )
    with model.analysing("a test") as usage:
        rows = largest_differences(usage, comparison, np.ones(len(model.words), bool), 2, chosen)
    assert set(rows["word"][:2]) == {"word0", "word2"} and rows["word"].iloc[2] == "t0w0"
    whole = model.differences("f0", "f2").set_index("word").loc[rows["word"]]
    for name in ("p_value", "effect", "effect_low", "count_a", "count_b"):
        np.testing.assert_allclose(rows[name], whole[name], rtol=1e-4)


def test_a_loaded_model_does_not_test_its_communities_again(model, tmp_path):
    model.save(tmp_path / "model")
    loaded, fresh = (fastdbe.load(tmp_path / "model", corpus=model.corpus) for _ in range(2))
    for own in (loaded, fresh):
        own.tables.clear()
    fresh.evidence["communities"].attrs["key"] = "of another corpus"
    pd.testing.assert_frame_equal(loaded.community_changes(), fresh.community_changes())
    assert [own.usage._evidence.cache_info().misses for own in (loaded, fresh)] == [0, 1]
