"""What all words share is no finding."""

import numpy as np
import pandas as pd
import pytest

import fastdbe
from fastdbe.usage import Usage


def with_new_habit(writer, edit, groups):
    w = writer(8)
    for topic, year in enumerate((2000, 2001)):
        w.add(2000, year, range(100)).add(100, year, range(100), "moved", topic)
    for row in w.rows:
        words = []
        for word in row["text"].split():
            small = ("the", "of", "")[sum(word.encode()) % 3]
            if row["time"] == 2001 and row["group"] in groups and small:
                small = small + "e" if edit == "respelt" else small * (w.rng.random() < 0.4)
            words += [small, word]
        row["text"] = " ".join(words)
    return w.train()


def test_one_community_may_change_its_style_alone(writer):
    table = with_new_habit(writer, "terser", ["g0"]).community_changes(column="group")
    found = table["word"][table["q_within"] < 0.05]
    assert (found == "moved").sum() == 4 > (found != "moved").sum()
    assert {"the", "of"} <= set(table.attrs["shifted_words"])


@pytest.mark.parametrize("edit", ["terser", "respelt"])
def test_a_new_habit_with_frequent_words(writer, edit):
    table = with_new_habit(writer, edit, ["g0", "g1", "g2", "g3"]).changes()
    assert table["word"][table["q_value"] < 0.05].tolist() == ["moved"]
    assert {"the", "of"} <= set(table.attrs["shifted_words"])


class Shifted:
    """Contexts round each word's own mean, which in the later period go through a linear map."""

    def __init__(self, corpus, still):
        self.corpus, self.still, rng = corpus, still, np.random.default_rng(0)
        self.means = rng.normal(size=(len(corpus.words), 8)) / 4
        self.later = self.means + 0.1 + self.means @ rng.normal(size=(8, 8)) / 20
        self.later[0] = self.means[1]
        self.later[still] = self.means[still]
        self.noise = rng.normal(size=(len(corpus), 8)) / 4

    def contexts(self, windows):
        documents = windows.documents
        words = self.corpus.tokens[self.corpus.starts[documents] + windows.places]
        means = np.where(
            self.corpus.period_ids[documents, None], self.later[words], self.means[words]
        )
        return (means + self.noise[(documents + 97 * words) % len(self.noise)]).astype(np.float32)


def test_a_shift_of_all_contexts_is_measured_and_taken_out():
    rng = np.random.default_rng(1)
    texts = [[f"w{i}" for i in row] for row in rng.integers(800, size=(6000, 20))]
    corpus = fastdbe.Corpus.build(pd.DataFrame({"text": texts, "time": [2000, 2001] * 3000}))
    usage = Usage(corpus, Shifted(corpus, still=slice(1, 21)))
    found = usage.evidence().figures.set_index("word")
    assert found.attrs["shared_drift"] == pytest.approx(0.1 * 8**0.5, rel=0.1)
    assert found["score"].idxmax() == 0
    assert (found["p_value"][1:] < 0.001).sum() <= 3

    def mean(batch):
        return (
            np.add.reduceat(usage.net(usage.design(), batch).contexts, batch.offsets[:-1])
            / np.diff(batch.offsets)[:, None]
        )

    means = np.concatenate(usage.map_samples(usage.design(), np.arange(800), mean))
    assert np.square(means[1:] - means[:-1]).sum(axis=1).mean() == pytest.approx(1, abs=0.1)
