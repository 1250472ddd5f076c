"""The questions of docs/questions.md on the tweets: CPU seconds, and random groups of authors.

python -m benchmarks.questions [FOLDER]

FOLDER keeps the corpus and the model, so that a second run need not train.
"""

import sys
import tempfile
from collections.abc import Callable
from pathlib import Path
from time import process_time
from typing import Any

import numpy as np
import pandas as pd

import fastdbe
from benchmarks.report import tweets_model

LOW, HIGH = ["safe", "opportunity", "hope"], ["crisis", "threat", "dangerous"]
FIRST, LATER = ["tax", "gun control"], ["freedom", "border", "climate change"]
PARTIES = {"a": "D", "b": "R", "column": "party", "control": "chamber"}


def seconds(ask: Callable[..., Any], *arguments: Any) -> float:
    began = process_time()
    ask(*arguments)
    return process_time() - began


def speed(model: fastdbe.Model) -> None:
    model.changes(words="face mask")
    few = {
        "changes": lambda words: model.changes(where={"party": "D"}, words=words),
        "differences": lambda words: model.differences(**PARTIES, words=words),
        "polarization": lambda words: model.polarization(**PARTIES, words=words),
        "frequency_changes": lambda words: model.frequency_changes(words=words),
        "axis": lambda words: model.axis(words, LOW, HIGH, group="party"),
        "trajectory": lambda words: model.trajectory(words[1], group="party"),
        "examples": lambda words: model.examples(words[1], period=2021, where={"party": "R"}),
        "collocates": lambda words: model.collocates(words[1], 2021),
        "uses": lambda words: model.uses(words[1]),
    }
    for name, ask in few.items():
        print(f"{name}: first {seconds(ask, FIRST):.2f} s, later {seconds(ask, LATER):.3f} s")
    whole = {
        "changes": lambda: model.changes(control="chamber"),
        "differences": lambda: model.differences(**PARTIES),
        "polarization": lambda: model.polarization(**PARTIES),
        "frequency_changes": lambda: model.frequency_changes(control="chamber"),
    }
    for name, question in whole.items():
        print(f"{name}, all words: {seconds(question):.1f} s")


def placebo(model: fastdbe.Model, deals: int = 40) -> None:
    authors, rng = model.corpus.codes("author")[1], np.random.default_rng(0)
    for words, repeats in ((LATER, deals), (None, deals // 10)):
        for size in (len(authors) // 2, 25):
            drawn = (rng.permutation(authors) for _ in range(repeats))
            table = pd.concat(
                model.polarization(one[:size], one[-size:], column="author", words=words)
                for one in drawn
            ).dropna()
            held = ((table["low"] <= 0) & (table["high"] >= 0)).sum()
            print(f"{size} authors a side, {words or 'all words'}: {held} of {len(table)} hold 0")
    one = rng.permutation(authors)
    table = model.differences(one[::2], one[1::2], column="author")
    print(f"differences: {(table['q_value'] < 0.05).sum()} findings of {table['q_value'].count()}")


def thinned(model: fastdbe.Model) -> None:
    """The parties' distance from less and less text."""
    lots = np.random.default_rng(0).integers(100, size=len(model.corpus)).astype(str)
    model.attach(model.corpus.replace(columns={"lot": lots}))
    for percent in (100, 10, 1):
        distances = model.polarization(**PARTIES, where={"lot": range(percent)})["distance"]
        print(f"the parties, from {percent}% of the tweets: {distances.round(2).tolist()}")


def shuffled(model: fastdbe.Model) -> None:
    """Changes of frequency when the dates mean nothing."""
    corpus, rng = model.corpus, np.random.default_rng(0)
    authors = corpus.codes("author")[0]
    deals = {
        "tweets": rng.permutation(corpus.period_ids),
        "whole authors": rng.integers(len(corpus.periods), size=authors.max() + 1)[authors],
    }
    for name, periods in deals.items():
        model.corpus = corpus.replace(period_ids=periods)
        table = model.frequency_changes(control=[]).dropna(subset="p_value")
        small, found = (table["p_value"] < 0.05).mean(), (table["q_value"] < 0.05).sum()
        print(f"{name} dealt into periods: {small:.1%} of p under 0.05, {found} findings")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as temporary:
        tweets = tweets_model(Path(sys.argv[1] if sys.argv[1:] else temporary))
        for part in (speed, placebo, thinned, shuffled):
            part(tweets)
