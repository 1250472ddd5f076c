from itertools import product

import numpy as np
import pandas as pd
import pytest

import fastdbe

TOPICS, SIZE, LENGTH = 8, 40, 14
LITTLE = ["the", "of", "and", "with", "from", "that"]


class Language:
    """Posts of 2000 and 2001 in a language of topics and little words. "mover" changes topic."""

    def __init__(self, posts=6000):
        self.rng = rng = np.random.default_rng(0)
        letters = list(product("bdfgklmnprstvz", "aeiou", "bdfgklmnprstvz", "aeiou", "bdgkptxy"))
        self.words = np.array(["".join(letters[i]) for i in rng.permutation(len(letters))[:320]])
        self.words = self.words.reshape(TOPICS, SIZE)
        self.rows = []
        for late in (0, 1):
            self.add(posts, late)
            self.add(150, late, ["mover"], topic=late)

    def text(self, topic):
        """Each little word has content words that it likes to follow."""
        ids, text = self.rng.integers(SIZE, size=LENGTH), []
        for i, draw in zip(ids, self.rng.random(LENGTH), strict=True):
            text += [str(self.words[topic, i]), *[LITTLE[i % len(LITTLE)]] * int(draw < 0.6)]
        return text[:LENGTH]

    def add(self, n, late, words=(), topic=None, at=None, **columns):
        for _ in range(n):
            text = self.text(self.rng.integers(TOPICS) if topic is None else topic)
            place = self.rng.integers(LENGTH) if at is None else at
            text[place:place] = words
            self.rows.append({"text": text, "time": 2000 + late} | columns)
        return self

    def edit(self, change):
        """Alter the text of each later post."""
        for row in self.rows:
            row["text"] = change(row["text"]) if row["time"] > 2000 else row["text"]
        return self

    def train(self):
        return fastdbe.train(pd.DataFrame(self.rows), dim=16, epochs=2, threads=1, progress=False)


@pytest.fixture
def language():
    return Language()


@pytest.fixture(scope="session")
def causes():
    """One word for each cause that is the word's own."""
    text = Language()
    for late in (0, 1):
        for forum in (0, 1):
            n = 1000 if forum == late else 200
            text.add(n // 4, late, ["mixed"], topic=2 + forum, forum=("chess", "poker")[forum])
            text.add(n, late, topic=2 + forum, forum=("chess", "poker")[forum])
        text.add(150 if late else 60, late, ["spite"], topic=4)
        text.add(60, late, ["sein"], topic=5).add(300, late, ["sein" if late else "seyn"], topic=6)
    text.add(200, 1, ["in", "spite", "thereof"], topic=7).add(100, 1, ["novelty"], topic=3)
    for i, row in enumerate(text.rows):
        row["id"], row["lot"] = f"post{i}", i % 7
        row["hobby"] = "games" if "forum" in row else "other"
    return text.train()
