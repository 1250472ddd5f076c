"""What the docstrings' examples may use: a tiny corpus, its model, and a folder for files."""

import doctest
import re

import numpy as np
import pandas as pd
import pytest

import fastdbe

#: Modules whose examples may leave their output out.
UNCHECKED = ("fastdbe.corpus",)
THEMES = {
    "health": "vaccine virus mandate wear relief clinic nurse dose test cover #health",
    "party": "halloween costume ski candy pumpkin dance night scary fun ghost #party",
    "law": "bill border senate vote secure law budget court tax freedom #law",
    "travel": "delta flight airport river seat ticket gate trip plane crew #travel",
}


def tiny_posts(first, last):
    """Posts by 40 authors. "mask" moves from parties to health in 2020."""
    random, rows = np.random.default_rng(first), []
    for year in np.repeat(np.arange(first, last + 1), 400):
        author, section = random.integers(40), random.choice(list(THEMES))
        words = [*random.choice([*THEMES[section].split(), "a", "the"], 10)]
        if section == ("health" if year >= 2020 else "party"):
            words[4] = "mask"
        words = random.choice([f"@a{random.integers(40)}", "", ""]), *words
        text = " ".join([*words, random.choice([":)", ":(", ""])]).strip()
        about = f"a{author}", "DR"[author % 2], ("CA", "NY", "TX")[author % 3], 1000 * author
        rows.append((text, f"{year}-{random.integers(1, 13):02}-15", section, *about))
    return pd.DataFrame(
        rows, columns=["text", "time", "section", "author", "party", "state", "income"]
    )


@pytest.fixture(scope="session")
def example_names():
    frame = tiny_posts(2018, 2021)
    corpus = fastdbe.Corpus.build(frame, author="author")
    train, test = corpus.split((0.8, 0.2))
    model = fastdbe.train(train, dim=16, features=["state"], community="party", threads=1)
    names = {"frame": frame, "corpus": corpus, "train": train, "test": test, "model": model}
    return names | {"fastdbe": fastdbe, "np": np, "pd": pd, "later": tiny_posts(2022, 2022)}


@pytest.fixture(scope="session")
def example_lm(example_names):
    return fastdbe.lm.train(example_names["train"], community="state", hidden=16, epochs=1)


@pytest.fixture(autouse=True)
def _examples(request):
    if not isinstance(request.node, pytest.DoctestItem):
        yield
        return
    names, examples = request.getfixturevalue("example_names"), request.node.dtest
    if any(
        re.search("baselines|histwords|gensim", e.source + examples.name) for e in examples.examples
    ):
        pytest.importorskip("gensim")
    examples.globs.update(names | examples.globs)
    if examples.name.startswith("fastdbe.lm"):
        examples.globs["lm"] = request.getfixturevalue("example_lm")
    request.getfixturevalue("monkeypatch").chdir(request.getfixturevalue("tmp_path"))
    names["frame"].to_csv("posts.csv", index=False)
    names["later"].to_csv("posts_2022.csv", index=False)
    if examples.name.startswith(UNCHECKED):
        for example in examples.examples:
            if not example.want:  # It shows no output, so it only has to run.
                example.want, example.options[doctest.ELLIPSIS] = "...", True
    elif not any(e.want or e.options.get(doctest.SKIP) for e in examples.examples):
        pytest.fail("these examples show no output, so they check nothing")
    yield
    pytest.importorskip("matplotlib.pyplot").close("all")
