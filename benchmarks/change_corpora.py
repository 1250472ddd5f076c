"""The real corpora, as the benchmarks of change read them."""

from typing import Any

import numpy as np
import pandas as pd

import fastdbe
from benchmarks.data import AUTHORS, DATA, TWEETS
from fastdbe import Corpus
from fastdbe.corpus.tokenizer import tokenize

SOTU = DATA / "sotu" / "sotu.parquet"
LATIN = DATA / "semeval_latin" / "latinise_lemmas.parquet"


def tweets() -> Corpus:
    return Corpus.build(TWEETS, author="author", metadata=AUTHORS, progress=False)


def speeches(author: str | None = "president_id") -> Corpus:
    return Corpus.build(SOTU, time="date", author=author, progress=False)


def paragraphs() -> Corpus:
    """The State of the Union, a paragraph a document, without authors."""
    frame = pd.read_parquet(SOTU, columns=["date", "text"])
    frame = frame.assign(text=frame["text"].str.split("\n")).explode("text")
    return Corpus.build(frame[frame["text"].str.strip() != ""], time="date", progress=False)


def arxiv() -> Corpus:
    return Corpus.build(DATA / "arxiv_ml" / "arxiv_ml.parquet", time="date", progress=False)


def journal() -> Corpus:
    """Dingler's Polytechnisches Journal, by decade."""
    return Corpus.build(
        DATA / "dingler" / "articles.parquet", time="year", period=10, progress=False
    )


def forums() -> Corpus:
    """The posts of 74 subreddits, by year."""
    return Corpus.build(DATA / "reddit_2013" / "posts.parquet", progress=False)


def dealt_within(corpus: Corpus, column: str, seed: int) -> Corpus:
    """Deal the dates at random within each value of a column, so that only their mix changes."""
    codes, periods = corpus.codes(column)[0], np.empty_like(corpus.period_ids)
    shuffled = np.lexsort([np.random.default_rng(seed).random(len(corpus)), codes])
    periods[shuffled] = corpus.period_ids[np.argsort(codes, kind="stable")]
    return corpus.replace(period_ids=periods, periods=corpus.periods)


def latin(sentences: bool = False) -> Corpus:
    """Before and after the year 0: whole works by author, or sentences without authors."""
    frame = pd.read_parquet(LATIN, columns=["period", "author", "text"])
    if sentences:
        frame = frame.assign(text=frame["text"].str.split("\n")).explode("text")
        frame = frame[frame["text"].str.strip() != ""]
    options = {"time": "period", "period": None, "tokenizer": str.split, "progress": False}
    return Corpus.build(frame, author=False if sentences else "author", **options)


def rated(language: str) -> tuple[Corpus, pd.DataFrame]:
    """A corpus of rated uses in periods 1 and 2, and the ratings: `list`, `token`, `graded`."""
    if language == "latin":
        gold = pd.read_csv(LATIN.with_name("gold.tsv"), sep="\t")
        return latin(sentences=True), gold.assign(list="semeval", token=gold["word"])
    folder = DATA / "rated_change" / language
    gold = pd.read_csv(folder / "gold.tsv", sep="\t", keep_default_na=False)
    gold["token"] = [f"{name}:{word}" for name, word in gold[["list", "word"]].to_numpy()]
    rows = [
        ([*tokenize(u.text[: u.start]), f"{u.list}:{u.word}", *tokenize(u.text[u.end :])], u.period)
        for u in pd.read_parquet(folder / "uses.parquet").itertuples()
    ]
    rows += [(tokenize(text), 0) for text in pd.read_parquet(folder / "background.parquet")["text"]]
    frame = pd.DataFrame(rows, columns=["text", "time"])
    return Corpus.build(frame, period=None, progress=False), gold


def rebuilt(corpus: Corpus, texts: list[list[str]]) -> Corpus:
    """The same periods and authors with other tokens."""
    frame = pd.DataFrame({"text": texts, "time": np.array(corpus.periods)[corpus.period_ids]})
    if corpus.author:
        frame["author"] = corpus.column(corpus.author)
    return Corpus.build(frame, period=None, author=corpus.author and "author", progress=False)


def fit(data: Any, **options: Any) -> fastdbe.Model:
    return fastdbe.train(data, progress=False, **options)


def show(title: str, table: pd.DataFrame) -> None:
    print(f"\n{title}\n{table.round(3).to_string()}", flush=True)
