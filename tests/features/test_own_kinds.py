"""Features that users write, with constructors and attributes of their own."""

from dataclasses import dataclass
from pathlib import Path

import fastdbe
from fastdbe.evaluate import Recipe
from fastdbe.features import Feature, Lookup

SMALL = {"dim": 4, "epochs": 2, "threads": 1}


@dataclass(eq=False, repr=False, kw_only=True)
class Sourced(Lookup):
    source: Path


class Listed(Feature):
    def __init__(self, path, name="party"):
        self.path, self.name = path, name

    def check(self, corpus):
        pass

    def fit(self, corpus, **_):
        about = {"name": self.name, "column": "party", "dim": 2, "origin": self.describe()}
        return [Sourced(values=self.path.read_text().split(), source=self.path, **about)]


class Renamed(Listed):
    def __init__(self, folder):
        super().__init__(folder / "parties")


def test_paths_are_saved_and_any_constructor_can_be_refitted(posts, tmp_path):
    (tmp_path / "parties").write_text("L R")
    for feature, remade in ((Listed(tmp_path / "parties"), True), (Renamed(tmp_path), False)):
        model = fastdbe.train(posts, features=[feature], **SMALL)
        model.save(tmp_path / "model")
        loaded = fastdbe.load(tmp_path / "model")
        assert loaded.features[0].source == tmp_path / "parties"
        assert isinstance(loaded.features[0].spec(), Listed) == remade
        assert Recipe.of(loaded).fit(model.corpus, threads=1).features[0].values == ["L", "R"]


def test_a_missing_feature_gets_no_attention(posts):
    rare = posts.assign(theme=posts.theme.where(posts.index % 10 == 0))
    model = fastdbe.train(rare, features=["theme", "party"], **SMALL)
    model.corpus = None
    weights = model.attention().set_index("feature")["weight"]
    assert 0 < weights["theme"] <= 0.1
    assert abs(weights.sum() - 1) < 1e-6


def test_printing_a_feature_leaves_its_description_whole(posts, tmp_path):
    (tmp_path / "parties").write_text("L R")
    fitted = fastdbe.train(posts, features=[Renamed(tmp_path)], **SMALL).features[0]
    assert repr(fitted.spec()).startswith("Renamed(")
    assert fitted.origin["kind"] == "Renamed"
