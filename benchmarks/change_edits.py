"""Edit the later period so that nothing means anything new: python -m benchmarks.change_edits

Each edit is made on top of planted changes. A false finding is one of any word not planted.
"""

import argparse
from dataclasses import replace
from itertools import chain

import numpy as np
import pandas as pd

from benchmarks import change_corpora
from fastdbe import Corpus
from fastdbe.change.planted import Planted, plant
from fastdbe.corpus.sampling import sample_documents


def frequent(corpus: Corpus) -> list[str]:
    return [corpus.words[i] for i in np.argsort(-corpus.counts.sum(axis=0), kind="stable")]


def later(corpus: Corpus, edit) -> Corpus:
    pairs = zip(corpus.token_lists(), corpus.period_ids, strict=True)
    return change_corpora.rebuilt(corpus, [edit(text) if late else text for text, late in pairs])


def style(corpus: Corpus, rng: np.random.Generator) -> Corpus:
    """Drop half the uses of the 12 most frequent words."""
    terse = set(frequent(corpus)[:12])
    return later(corpus, lambda text: [w for w in text if w not in terse or rng.random() < 0.5])


def terseness(corpus: Corpus, rng: np.random.Generator) -> Corpus:
    """Drop 30% of the uses of the 100 most frequent words: too few for the test to notice."""
    terse = set(frequent(corpus)[:100])
    return later(corpus, lambda text: [w for w in text if w not in terse or rng.random() > 0.3])


def misread(corpus: Corpus, rng: np.random.Generator, share: float, alike: bool) -> Corpus:
    """Replace a `share` of the letters, by any other or by one that looks `alike`."""
    letters = np.frombuffer(b"abcdefghijklmnopqrstuvwxyz", np.uint8)
    confused = np.frombuffer(b"ohecctqbliblnucqgnafnyvkvs", np.uint8)

    def edit(text: list[str]) -> list[str]:
        line = np.frombuffer(" ".join(text).encode(), np.uint8).copy()
        (hit,) = np.nonzero((line >= 97) & (line <= 122) & (rng.random(len(line)) < share))
        other = (line[hit] - 97 + rng.integers(1, 26, len(hit))) % 26
        line[hit] = confused[line[hit] - 97] if alike else letters[other]
        return line.tobytes().decode().split()

    return later(corpus, edit)


def typos(corpus: Corpus, rng: np.random.Generator) -> Corpus:
    """Replace 3% of the letters at random."""
    return misread(corpus, rng, 0.03, alike=False)


def scan(corpus: Corpus, rng: np.random.Generator) -> Corpus:
    """Replace 3% of the letters by one that looks alike."""
    return misread(corpus, rng, 0.03, alike=True)


def joined(corpus: Corpus, _: np.random.Generator) -> Corpus:
    """Join 30 documents at a time, of one author if there are authors."""
    frame = pd.DataFrame({"text": corpus.token_lists(), "time": corpus.period_ids + 1})
    frame["author"] = corpus.column(corpus.author) if corpus.author else ""
    late = frame[frame["time"] > 1]
    groups = late.groupby(["time", "author", late.groupby("author").cumcount().to_numpy() // 30])
    long = groups["text"].agg(lambda texts: list(chain(*texts))).reset_index(["time", "author"])
    frame = pd.concat([frame[frame["time"] == 1], long], ignore_index=True)
    return Corpus.build(frame, period=None, author=bool(corpus.author), progress=False)


def spelling(corpus: Corpus, rng: np.random.Generator) -> Corpus:
    """Respell ten of the 50 most frequent words."""
    new = {word: f"{word}e" * 2 for word in rng.choice(frequent(corpus)[:50], 10, replace=False)}
    return later(corpus, lambda text: [new.get(word, word) for word in text])


def transcription(corpus: Corpus, _: np.random.Generator) -> Corpus:
    """Write u for v, in all words."""
    return later(corpus, lambda text: [word.replace("v", "u") for word in text])


def edited(corpus: Corpus, edit, seed: int) -> Planted:
    planted = plant(corpus, seed=seed)
    return replace(planted, corpus=edit(planted.corpus, np.random.default_rng(seed)))


def genres(seed: int) -> Planted:
    """Tweets go from 75% to 25% of a mix with speeches, and words are planted in both."""
    rng, parts = np.random.default_rng(seed), []
    speeches = change_corpora.paragraphs()
    tweets = change_corpora.tweets()
    tweets = sample_documents(tweets, len(tweets) * speeches.n_tokens // tweets.n_tokens, rng)
    for genre, corpus, late in (("tweet", tweets, 0.25), ("speech", speeches, 0.75)):
        times = (rng.random(len(corpus)) < late) + 1
        parts.append(pd.DataFrame({"text": corpus.token_lists(), "time": times, "genre": genre}))
    mix = Corpus.build(pd.concat(parts), period=None)
    return plant(mix, periods=None, seed=seed)


def judge(planted: Planted, table: pd.DataFrame) -> dict[str, float]:
    true = table["word"][table["q_value"] < 0.05].isin(planted.changed)
    precision = planted.evaluate(table)["average_precision"]
    return {"precision": precision, "planted findings": true.sum(), "false findings": (~true).sum()}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("corpora", nargs="*", default=["tweets", "paragraphs", "genres"])
    parser.add_argument("--seed", type=int, default=1)
    parser.add_argument("--threads", type=int)
    options, rows = parser.parse_args(), {}
    training = {"seed": options.seed, "threads": options.threads}
    for name in options.corpora:
        if name == "genres":
            planted = genres(options.seed)
            model = change_corpora.fit(planted.corpus, features=["genre"], **training)
            rows[name, "controlled"] = judge(planted, model.changes())
            rows[name, "not controlled"] = judge(planted, model.changes(control=[]))
            continue
        corpus = getattr(change_corpora, name)()
        for edit in (style, spelling, transcription):
            planted = edited(corpus, edit, options.seed)
            table = change_corpora.fit(planted.corpus, **training).changes()
            rows[name, edit.__name__] = judge(planted, table)
    change_corpora.show("Edits on top of planted change", pd.DataFrame(rows).T)


if __name__ == "__main__":
    main()
