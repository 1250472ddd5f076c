import numpy as np
import pandas as pd
import pytest

from fastdbe import Corpus
from fastdbe.usage import Comparison
from fastdbe.usage.design import make_design
from fastdbe.usage.sample import read_windows, uses_in


def sample(rows, limit):
    """The sample of "it" as a table, with copies of whole documents left in."""
    corpus = Corpus.build(pd.DataFrame(rows, columns=["text", "time", "author"]), min_count=1)
    design = make_design(corpus, Comparison(), np.full(len(corpus), -1))
    uses = uses_in(corpus, design, corpus.find_words(["it"]))
    batch, windows = read_windows(corpus, design, uses, limit)
    words = np.array([*corpus.words, "-"])[windows.words]
    columns = {"period": batch.periods, "weight": batch.weights, "window": map(" ".join, words)}
    return pd.DataFrame({"author": corpus.column("author")[batch.documents], **columns})


def posts(n, year, authors, middle=None):
    rng = np.random.default_rng([n, year])
    noise = [[f"w{i}" for i in row] for row in rng.integers(3000, size=(n, 16))]
    return [
        ([*w[:8], *(middle or ["it"]), *w[8:]], year, authors[i % len(authors)])
        for i, w in enumerate(noise)
    ]


EVERYONE = [f"a{i}" for i in range(100)]


def test_thin_periods_are_read_whole_and_the_others_share_the_rest():
    rows = posts(5, 2000, EVERYONE) + posts(1000, 2001, EVERYONE) + posts(300, 2002, EVERYONE)
    assert sample(rows, 105).groupby("period").size().tolist() == [5, 50, 50]


def test_one_account_cannot_crowd_out_the_others():
    rows = posts(60, 2000, EVERYONE) + posts(40, 2001, EVERYONE) + posts(5000, 2001, ["loud"])
    table = sample(rows, 240)
    assert table["author"].eq("loud").sum() == pytest.approx(20, abs=1)
    assert table["author"].ne("loud").sum() == 100
    assert table["weight"][table["author"] == "loud"].sum() < 10


def test_a_pasted_passage_counts_once_and_crowds_out_nothing():
    pasted = ["a", "b", "c", "d", "e", "it", "f", "g", "h", "i", "j"]
    rows = (
        posts(60, 2000, EVERYONE) + posts(60, 2001, EVERYONE) + posts(3000, 2001, EVERYONE, pasted)
    )
    table = sample(rows, 400)
    assert len(table) == 121


def test_a_window_ends_with_its_document():
    rows = [(["x", "it", "y", "z"], 2000, "a"), (["p", "q"], 2000, "b")]
    assert sample(rows, 10)["window"].tolist() == ["- - - - x y z - - -"]
