"""What must not pass for a change of meaning, each beside its twin that must."""

import numpy as np
import pytest

from fastdbe.change.planted import deal
from fastdbe.usage import Comparison, Scope, Space, Usage


@pytest.fixture(scope="module")
def posts(writer):
    w, everyone = writer(), range(60)
    names = ("many", "newcomers", "old_hand", "stranger", "pasted")
    for year in (2000, 2001):
        w.add(3000, year, everyone)
        for name in names:
            w.add(100, year, w.rng.permutation(60), name, topic=0)
    w.add(600, 2001, everyone, "many", topic=1)
    w.add(600, 2001, range(100, 400), "newcomers", topic=2)
    w.add(600, 2001, [7], "old_hand", topic=3)
    w.add(600, 2001, [99], "stranger", topic=4)
    w.add(600, 2001, everyone, text=w.text(5, "pasted"))
    return w.train().changes().set_index("word")


@pytest.mark.parametrize("word", ["many", "newcomers"])
def test_600_posts_by_many_authors_are_a_finding(posts, word):
    assert posts.loc[word, "q_value"] < 0.001
    assert word in posts.index[:2]


@pytest.mark.parametrize("word", ["old_hand", "stranger", "pasted"])
def test_600_posts_by_one_author_or_of_one_text_are_none(posts, word):
    assert posts.loc[word, "p_value"] > 0.01
    assert posts.loc[word, "score"] < posts.loc["many", "score"] / 10


@pytest.mark.parametrize("all_posts", [True, False])
def test_a_change_in_who_posts_or_who_says_the_word(writer, all_posts):
    w, camps = writer(1), (range(30), range(30, 60))
    for period, year in enumerate((2000, 2001)):
        for camp, authors in enumerate(camps):
            volume = 4 if camp == period else 1
            w.add(300 * (volume if all_posts else 2), year, authors)
            w.add(90 * volume, year, authors, "split", topic=camp)
            w.add(30 * volume, year, authors, "moved", topic=2 + period)
    model = w.train()
    table = model.changes().set_index("word")
    assert table.loc["split", "p_value"] > 0.01 > table.loc["moved", "q_value"]
    assert model.changes(by="document").set_index("word").loc["split", "q_value"] < 0.01


def test_a_wave_of_busy_newcomers(writer):
    w = writer(2)
    for year in (2000, 2001):
        w.add(900, year, range(30)).add(150, year, range(30), "split", topic=0)
    w.add(900, 2001, range(30, 60)).add(150, 2001, range(30, 60), "split", topic=1)
    assert w.train().changes().set_index("word").loc["split", "p_value"] > 0.01


def test_one_long_speech(writer):
    w = writer(3)
    for year in (2000, 2001):
        w.add(600, year, [0]).add(40, year, [0], "speech", topic=0)
    w.add(1, 2001, [0], text=" ".join(w.text(1, "speech") for _ in range(600)))
    assert w.train(author=None).changes().set_index("word").loc["speech", "p_value"] > 0.01


def test_a_partner_in_a_phrase_that_becomes_rare(writer):
    w = writer(4)
    for year, phrases in ((2000, 150), (2001, 30)):
        w.add(1000, year, range(50)).add(150, year, range(50), "moved", topic=year - 2000)
        w.add(phrases, year, range(50), "debt ceiling", 2).add(
            150 - phrases, year, range(50), "ceiling", 2
        )
    score = w.train().changes().set_index("word")["score"]
    assert score["ceiling"] < score["moved"] / 5


def test_documents_that_get_shorter(writer):
    w = writer(5).add(2000, 2000, range(50)).add(4000, 2001, range(50))
    for row in w.rows[2000:]:
        row["text"] = " ".join(row["text"].split()[:8])
    assert (w.train().changes()["q_value"] < 0.05).sum() == 0


@pytest.mark.parametrize(("periods", "by"), [(2, None), (5, None), (2, "document")])
def test_dates_dealt_at_random(model, periods, by):
    space, p = Space(model.corpus, model.static_context_vectors), []
    for seed in range(8):
        corpus = deal(model.corpus, periods=periods, seed=seed)
        p.extend(Usage(corpus, space).evidence(Comparison(scope=Scope(by))).figures["p_value"])
    assert 0.01 < np.mean(np.array(p) < 0.05) < 0.06
    assert min(p) > 1e-5


def test_regular_authors_who_take_up_a_word_in_a_new_sense_are_heard(writer):
    w = writer(14)
    for year in (2000, 2001):
        w.add(2400, year, range(120)).add(90, year, range(30, 120), "taken", topic=0)
    w.add(600, 2001, range(30), "taken", topic=1)
    assert w.train(epochs=2).changes().set_index("word").loc["taken", "q_value"] < 0.01
