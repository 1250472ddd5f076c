import numpy as np
import pandas as pd
import pytest

import fastdbe
from fastdbe import Corpus
from fastdbe.usage import find_copies
from fastdbe.usage.copies import link_copies
from fastdbe.usage.native import loops


def edit_distance(a, b):
    row = list(range(len(b) + 1))
    for i, x in enumerate(a):
        above, row = row, [i + 1]
        for j, y in enumerate(b):
            row.append(min(above[j] + (x != y), above[j + 1] + 1, row[j] + 1))
    return row[-1]


def test_pairs_are_linked_only_within_the_stated_distance():
    rng, near, linked = np.random.default_rng(0), [], []
    for _ in range(400):
        a = rng.integers(-1, 50, size=rng.integers(0, 30)).tolist()
        b = list(a)
        for _ in range(rng.integers(7)):
            place = rng.integers(len(b) + 1)
            b[place : place + rng.integers(2)] = rng.integers(50, size=rng.integers(2))
        tokens, edges = np.array([*a, *b, 0], np.int32), np.cumsum([0, len(a), len(b)])
        texts = loops.sketch_texts(tokens, edges[:-1], edges[1:])
        linked.append(link_copies(tokens, texts, np.ones(50, "f4"), 0)[1] == 0)
        near.append(edit_distance(a, b) <= min(4, max(len(a), len(b)) // 3))
    assert not np.any(np.array(linked) & ~np.array(near))
    assert sum(linked) > 0.9 * sum(near)


def test_short_posts_of_common_words_are_copies_only_if_equal():
    rng = np.random.default_rng(0)
    texts = [" ".join(rng.choice(list("abcdefgh"), 4)) for _ in range(2000)]
    originals = find_copies(Corpus.build(pd.DataFrame({"text": texts, "time": 2000})))
    assert pd.Series(texts)[originals >= 0].groupby(originals[originals >= 0]).nunique().eq(1).all()
    assert (originals >= 0).tolist() == pd.Series(texts).duplicated(keep=False).tolist()


@pytest.fixture(scope="module")
def table(writer):
    w, names = writer(7), ("pasted", "signed", "varied", "phrase", "loud")
    for year in (2000, 2001):
        w.add(2000, year, range(200))
        for name in names:
            w.add(60, year, w.rng.permutation(200), name, topic=0)

    def post(name, changes=0):
        words = [f"t{1 + names.index(name)}w{j}" for j in range(8)]
        for place in w.rng.choice(8, changes, replace=False):
            words[place] = w.text(5).split()[0]
        return " ".join([*words[:4], name, *words[4:]])

    for author in range(200):
        w.add(1, 2001, [author], text=post("pasted"))
        w.add(1, 2001, [author], text=f"@a{author % 20} {post('signed')} t0w{author % 25}")
        w.add(1, 2001, [author], text=post("varied", 2))
        w.add(1, 2001, [author], text=f"{w.text(4)} t4w0 t4w1 phrase t4w2 t4w3 {w.text(4)}")
    frame = w.add(300, 2001, [7], "loud", topic=5).frame.rename(columns={"author": "user_id"})
    return fastdbe.train(frame, dim=16, epochs=4, threads=1).changes().set_index("word")


@pytest.mark.parametrize("word", ["pasted", "signed", "varied", "loud"])
def test_one_post_or_one_account_is_no_finding(table, word):
    assert table.loc[word, "q_value"] > 0.05


def test_different_posts_that_share_a_phrase_are_one(table):
    assert table.loc["phrase", "q_value"] < 0.001
