"""Count p-values and findings when dates mean nothing: python -m benchmarks.change_null

The test uses only the warm-up, which never sees dates, so one fit serves every deal of them.
"""

import argparse
from collections.abc import Callable

import numpy as np
import pandas as pd

import fastdbe
from benchmarks import change_corpora
from fastdbe import Corpus
from fastdbe.change.planted import deal
from fastdbe.usage import Comparison, Scope, Usage, q_values


def within_authors(corpus: Corpus, seed: int) -> Corpus:
    """Shuffle each author's own dates, which keeps who posts when."""
    authors = corpus.codes(corpus.author)[0]
    shuffled = np.lexsort([np.random.default_rng(seed).random(len(corpus)), authors])
    periods = np.empty_like(corpus.period_ids)
    periods[np.argsort(authors, kind="stable")] = corpus.period_ids[shuffled]
    return corpus.replace(period_ids=periods)


def whole_authors(corpus: Corpus, seed: int) -> Corpus:
    """Deal each author, with all their documents, into one of two periods."""
    authors, names = corpus.codes(corpus.author)
    periods = np.random.default_rng(seed).permutation(len(names)) % 2
    return corpus.replace(period_ids=periods[authors].astype(np.int32), periods=["1", "2"])


def party_swing(corpus: Corpus, seed: int) -> Corpus:
    """Put 85% of Democrats' tweets in the first period, and 85% of the others' in the second."""
    chance = np.where(corpus.column("party") == "D", 0.15, 0.85)
    periods = np.random.default_rng(seed).random(len(corpus)) < chance
    return corpus.replace(period_ids=periods.astype(np.int32), periods=["1", "2"])


def dealt(periods: int) -> Callable[[Corpus, int], Corpus]:
    return lambda corpus, seed: deal(corpus, periods=periods, seed=seed)


def measure(
    model: fastdbe.Model, redate: Callable[[Corpus, int], Corpus], scope: Scope, runs: int
) -> dict[str, float]:
    space, counts = model.usage.space, model.counts.sum(axis=0)
    p_values, fifths = [], []
    for seed in range(runs):
        corpus = redate(model.corpus, seed)
        usage = Usage(corpus, space, model.threads, copies=model.usage.copies)
        found = usage.evidence(Comparison(scope=scope)).figures
        p_values.append(found["p_value"].to_numpy())
        by_count = p_values[-1][np.argsort(counts[found["word"]], kind="stable")]
        fifths.append([100 * np.mean(part < 0.05) for part in np.array_split(by_count, 5)])
    p = np.concatenate(p_values)
    return {
        "runs": runs,
        "p-values": len(p),
        "% under 0.05": 100 * np.mean(p < 0.05),
        "worst fifth": np.mean(fifths, axis=0).max(),
        "runs with a fifth over 7%": np.sum(np.max(fifths, axis=1) > 7),
        "under 1e-4 / expected": np.mean(p < 1e-4) / 1e-4,
        "runs with a finding": sum((q_values(p) < 0.05).any() for p in p_values),
    }


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument(
        "--runs", type=int, default=10, help="of tweets; speeches get twice as many"
    )
    parser.add_argument("--threads", type=int)
    options = parser.parse_args()
    tweets = change_corpora.tweets()
    tweets = tweets.take(np.sort(np.random.default_rng(0).choice(len(tweets), 250_000, False)))
    tweets, speeches = (
        change_corpora.fit(corpus, threads=options.threads)
        for corpus in (tweets.with_vocabulary(), change_corpora.speeches().with_period(40))
    )
    few, many = options.runs, 2 * options.runs
    cases = {
        "tweets, 2 periods": (tweets, dealt(2), Scope(), few),
        "tweets, 5 periods": (tweets, dealt(5), Scope(), few),
        "tweets, each author's years shuffled": (tweets, within_authors, Scope(), few),
        "tweets, a swing between parties": (tweets, party_swing, Scope(), few),
        "the same, controlled": (tweets, party_swing, Scope.of(control=["party", "state"]), few),
        "speeches, 2 periods, by president": (speeches, dealt(2), Scope(), many),
        "speeches, 2 periods, by document": (speeches, dealt(2), Scope("document"), many),
        "speeches, 6 periods, by document": (speeches, dealt(6), Scope("document"), many),
        "speeches, whole presidents dealt": (speeches, whole_authors, Scope(), many),
    }
    table = pd.DataFrame({name: measure(*case) for name, case in cases.items()}).T
    change_corpora.show("No change", table)


if __name__ == "__main__":
    main()
