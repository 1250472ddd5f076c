"""Senses in the plot, the command and the report; and vectors of what documents are about."""

import json
import pickle

import numpy as np
import pytest
from matplotlib.figure import Figure
from selectolax.lexbor import LexborHTMLParser
from sklearn.linear_model import RidgeClassifier

import fastdbe
from fastdbe.cli import main, senses
from fastdbe.sklearn import DocumentVectorizer


def test_the_plot_has_a_line_for_each_sense_and_group(model):
    found = model.senses("shifting")
    ax = fastdbe.plot.senses(found, ax=Figure().subplots())
    drawn = {line.get_label(): line.get_ydata().tolist() for line in ax.lines}
    assert drawn == found.shares().groupby("sense")["share"].agg(list).to_dict()
    ax = fastdbe.plot.senses(model, "dialect", group="party", k=2, ax=Figure().subplots())
    assert len(ax.lines) == 4 and len({line.get_linestyle() for line in ax.lines}) == 2


def test_the_command(model, monkeypatch, capsys):
    monkeypatch.setattr(senses, "open_run", lambda path: model)

    def run(*options):
        status = main(["senses", "run", "triple", *options])
        return status, capsys.readouterr()

    cues = ["--cue", "a=t0w1,t0w2", "--cue", "b=t2w1", "--cue", "c=t4w1"]
    steering = [*cues, "--merge", "a+b", "--rename", "a=both"]
    rows = json.loads(run(*steering, "--format", "json")[1].out)
    assert [row["sense"] for row in rows] == ["both", "c"] and rows[0]["share"] > 0.55
    printed = run(*steering, "--group", "party")[1].out
    assert all(part in printed for part in ("300 uses read", "95% bands", "Triple", "Work"))
    assert len(run("--show", "shares", "--format", "csv")[1].out.splitlines()) == 16
    status, printed = run("--cue", "t0w1")
    assert status == 1 and "NAME=WORD" in printed.err


@pytest.mark.parametrize("examples", [0, 3])
def test_the_report(model, tmp_path, examples):
    path = model.report(tmp_path / "r.html", top=0, words=["shifting", "plain"], examples=examples)
    several, single = LexborHTMLParser(path.read_text()).css(".senses")
    assert len(several.css(".chart .line")) == len(several.css(".sense")) == 2
    assert "gained from 2002" in several.text() and not single.css(".chart")
    sources = [node.text() for node in several.css(".example figcaption")]
    assert len(sources) == 4 * bool(examples)
    assert all("Work" in source and (", L," in source or ", R," in source) for source in sources)


def test_topic_vectors_need_no_corpus_and_no_times(model, planted, tmp_path):
    texts = planted["text"][:600].tolist()
    vectors = model.transform([*texts, "unheard"], pooling="topic")
    assert np.linalg.norm(vectors, axis=1) == pytest.approx([1] * 600 + [0], abs=1e-5)
    guesses = RidgeClassifier().fit(vectors[:300], planted["about"][:300]).predict(vectors[300:600])
    assert np.mean(guesses == planted["about"][300:600]) > 0.95
    model.save(tmp_path / "model")
    again = fastdbe.load(tmp_path / "model")
    assert np.array_equal(again.transform(texts, pooling="topic"), vectors[:-1])
    again.topics = None  # as in a file of an earlier release
    with pytest.raises(fastdbe.InputError, match="attach"):
        again.transform(texts, pooling="topic")


def test_a_static_model_keeps_its_topic_vectors(planted, tmp_path):
    frame, options = planted[["text", "time"]][:600], {"dim": 8, "epochs": 1, "dynamic": False}
    vectorizer = pickle.loads(
        pickle.dumps(DocumentVectorizer(pooling="topic", **options).fit(frame))
    )
    vectors = vectorizer.transform(frame)
    assert vectors.shape == (600, len(vectorizer.get_feature_names_out())) == (600, 64)
    fastdbe.train(frame, threads=1, **options).save(tmp_path / "model")
    assert fastdbe.load(tmp_path / "model").transform(frame, pooling="topic") == pytest.approx(
        vectors
    )
