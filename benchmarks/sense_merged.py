"""Find the two words that were merged into one: python -m benchmarks.sense_merged [CORPUS]...

Nouns with one sense stand in lists by field. Some are merged in pairs from different fields, and
the model is trained on that text; the others should stay whole. In a pair, the second word's part
rises over the periods, stays at a half or stays at a fifth. Then the dates are shuffled.
"""

import argparse
import copy
import time

import numpy as np
import pandas as pd
from sklearn.metrics import adjusted_rand_score

from benchmarks import change_corpora
from benchmarks.data import DATA
from fastdbe import Corpus

# Model-labelled. Words are taken from each field in turn, and the first 2 PAIRS are merged.
FIELDS = {
    "tweets": [
        "insulin vaccine nurses medicare cancer hospital telehealth prescription opioid suicide",
        "wildfires hurricane drought pollution firefighters salmon tornado scientists dairy "
        "farmers",
        "ballot impeachment voters census constitution senator lawsuit slavery president abortion",
        "inflation tariffs wages mortgage taxpayers unemployment pension groceries tuition "
        "gasoline",
        "ukraine asylum missile terrorists refugees embassy fentanyl veterans cybersecurity troops",
        "birthday museum coffee football newsletter daughter restaurant teachers prayers interview",
        "broadband airport highway internet semiconductor pipeline homelessness pandemic",
    ],
    "reddit": [
        "chicken coffee garlic tea recipe oven onions tomatoes beer kitchen cheese butter",
        "guitar piano chords song album melody movie episode lyrics drums",
        "laptop password software browser email motherboard database keyboard cpu spreadsheet",
        "calories marathon squats shoes workout protein tires bike muscle gym",
        "teacher girlfriend doctor apartment weekend brother police dollars professor wife",
        "ammo rifle sword dungeon tournament armor wizard referee grenade dragon",
    ],
}
PAIRS = 15


def corpus_of(name: str) -> Corpus:
    if name == "tweets":
        return change_corpora.tweets()
    return Corpus.build(DATA / "reddit_2013" / "posts.parquet", progress=False)


def merge(corpus: Corpus, name: str, seed: int) -> tuple[Corpus, list[str], list[str], np.ndarray]:
    """The corpus with pairs merged into their first words, those words, the words left alone, and a
    mask of the tokens that were a second word. Uses beyond the planned mix become unknown."""
    random, counts = np.random.default_rng(seed), corpus.counts.sum(axis=0)
    fields = [
        random.permutation(
            [w for w in field.split() if counts[corpus.find_word(w)] >= 150]
        ).tolist()
        for field in FIELDS[name]
    ]
    words = [field[i] for i in range(12) for field in fields if i < len(field)]
    tokens, second = corpus.tokens.copy(), np.zeros(len(corpus.tokens), bool)
    for pair in range(PAIRS):
        ids = corpus.find_words(words[2 * pair : 2 * pair + 2])
        places = [np.flatnonzero(corpus.tokens == word) for word in ids]
        periods = [corpus.period_ids[np.searchsorted(corpus.ends, at, "right")] for at in places]
        mix = np.linspace(*[(0.1, 0.9), (0.5, 0.5), (0.2, 0.2)][pair % 3], len(corpus.periods))
        shares = np.stack([1 - mix, mix])
        wanted = shares * (corpus.counts[:, ids].T / shares).min(axis=0)
        for side, (at, when) in enumerate(zip(places, periods, strict=True)):
            kept = random.random(len(at)) * corpus.counts[when, ids[side]] < wanted[side, when]
            tokens[at], second[at] = np.where(kept, ids[0], -1), side
    return corpus.replace(tokens=tokens), words[: 2 * PAIRS : 2], words[2 * PAIRS :], second


def score_pair(model, word: str, second: np.ndarray) -> dict[str, float]:
    corpus, senses = model.corpus, model.senses(word)
    uses = senses.uses
    truth = second[corpus.starts[np.searchsorted(corpus.rows, uses["row"])] + uses["place"]]
    scores = {"index": adjusted_rand_score(truth, uses["sense"]), "split": len(senses) > 1}
    # Senses that are mostly the second word are merged, as a user would merge them.
    mostly = pd.Series(truth).groupby(uses["sense"].to_numpy()).mean() > 0.5
    if mostly.nunique() < 2:
        return scores
    for side in (True, False):
        if len(names := mostly.index[mostly == side]) > 1:
            senses = senses.merge(names)
    shares = senses.shares().query(f"sense == {mostly.idxmax()!r}")
    at = np.flatnonzero(corpus.tokens == corpus.word_index(word))
    when = corpus.period_ids[np.searchsorted(corpus.ends, at, "right")]
    true = pd.Series(second[at]).groupby(when).agg(["mean", "size"])
    shares = shares.iloc[true.index].assign(true=true["mean"].to_numpy())
    banded, dense = shares.dropna(), shares[true["size"].to_numpy() >= 30]
    return scores | {
        "error of a share": (dense["share"] - dense["true"]).abs().mean(),
        "bands hold": banded["true"].between(banded["low"], banded["high"]).mean(),
        "width of a band": (dense["high"] - dense["low"]).mean(),
    }


def moved(model, words: list[str]) -> float:
    return np.mean([model.senses(word).table["onset"].notna().any() for word in words])


def shuffled(model, seed: int):
    """The same model with the dates dealt at random. Its warm-up saw none."""
    blind, periods = (
        copy.copy(model),
        np.random.default_rng(seed).permutation(model.corpus.period_ids),
    )
    blind.corpus = model.corpus.replace(period_ids=periods)
    return blind


def measure(model, merged: list[str], plain: list[str], second: np.ndarray, shuffles: int) -> dict:
    model.senses(merged[0])
    seconds, whole = [], []
    for word in [*plain, *merged[1:]]:
        began = time.process_time()
        whole.append(len(model.senses(word).table) == 1)
        seconds.append(time.process_time() - began)
    figures = dict(pd.DataFrame(score_pair(model, word, second) for word in merged).mean())
    figures |= {"plain words whole": np.mean(whole[: len(plain)]), "plain words": len(plain)}
    figures |= {
        "ms a word, median": 1000 * np.median(seconds),
        "rising mix seen": moved(model, merged[::3]),
    }
    rows = []
    for seed in range(shuffles):
        blind = shuffled(model, seed)
        index = np.mean([score_pair(blind, word, second)["index"] for word in merged])
        rows.append(
            {"shuffled: index": index, "shuffled: merged words moved": moved(blind, merged)}
        )
        rows[-1]["shuffled: plain words moved"] = moved(blind, plain)
    return figures | dict(pd.DataFrame(rows).mean())


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("corpora", nargs="*", default=list(FIELDS))
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--shuffles", type=int, default=2)
    parser.add_argument("--threads", type=int)
    options, columns = parser.parse_args(), {}
    for name in options.corpora:
        corpus, *words = merge(corpus_of(name), name, options.seed)
        model = change_corpora.fit(corpus, seed=options.seed, threads=options.threads)
        columns[name] = measure(model, *words, options.shuffles)
    change_corpora.show("Merged words", pd.DataFrame(columns))


if __name__ == "__main__":
    main()
