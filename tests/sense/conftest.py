import numpy as np
import pandas as pd
import pytest

import fastdbe

TOPICS, WORDS, LENGTH = 6, 25, 16
YEARS = range(2000, 2005)
RISE = [0, 0, 0.5, 0.8, 0.9]  # the share of topic 1 in the uses of "shifting"


def write_posts():
    """Word j of topic i is "t{i}w{j}". Each post has one topic, and may have one more word."""
    random, rows = np.random.default_rng(0), []
    for step, year in enumerate(YEARS):
        for author in range(60):
            planted = [(None, topic) for topic in random.integers(TOPICS, size=10)]
            planted += [("shifting", int(random.random() < RISE[step])) for _ in range(2)]
            planted += [("plain", 2), ("double", 3 + (author // 2 + step) % 2)]
            planted += [("triple", random.integers(3) * 2), ("dialect", 4 + author % 2)]
            planted += [("early", 0)] * (step == 0) + [("scarce", 1)] * (author == step == 0)
            for word, topic in planted:
                topics = np.where(
                    random.random(LENGTH) < 0.8, topic, random.integers(TOPICS, size=LENGTH)
                )
                words = [
                    f"t{t}w{j}"
                    for t, j in zip(topics, random.integers(WORDS, size=LENGTH), strict=True)
                ]
                if word:
                    words[random.integers(LENGTH)] = word.title()
                about = f"a{author}", "LR"[author % 2], f"Work {author % 14}", topic
                rows.append((" ".join(words), year, *about))
    return pd.DataFrame(rows, columns=["text", "time", "author", "party", "title", "about"])


@pytest.fixture(scope="session")
def planted():
    return write_posts()


@pytest.fixture(scope="session")
def model(planted):
    options = {"author": "author", "community": "party", "min_count": 1, "dim": 16, "epochs": 4}
    return fastdbe.train(planted, text="text", threads=1, **options)


@pytest.fixture(scope="session")
def rise():
    return RISE
