"""Whether two random halves of a journal tell one story: python -m benchmarks.change_halves

Each half is trained by itself, by decade. Then the whole gives the story of one word three times:
in the table, in its trajectory and in its vectors.
"""

import argparse

import numpy as np
import pandas as pd

import fastdbe
from benchmarks import change_corpora
from fastdbe.support.arrays import unit


def compare(tables: list[pd.DataFrame]) -> dict[str, float]:
    findings = [table[table["q_value"] < 0.05].set_index("word") for table in tables]
    shared = findings[0].index.intersection(findings[1].index)
    (low, high), (other_low, other_high) = (
        (half.loc[shared, f"changepoint_{end}"].astype(int) for end in ("low", "high"))
        for half in findings
    )
    both, (one, other) = pd.concat(findings), (half.loc[shared] for half in findings)
    apart = (one["effect_high"] < other["effect_low"]) | (other["effect_high"] < one["effect_low"])
    return {
        "shared findings": len(shared),
        "% disjoint dates": 100 * ((high < other_low) | (other_high < low)).mean(),
        "median years in an interval": (high - low + 10).median(),
        "% dated to one decade": 100 * (high == low).mean(),
        "% disjoint effects": 100 * apart.mean(),
        "% scored below their interval": 100 * (both["score"] < both["effect_low"]).mean(),
        "% with 0 in their interval": 100 * (both["effect_low"] <= 0).mean(),
    }


def story(model: fastdbe.Model, word: str) -> pd.DataFrame:
    vectors = unit(np.stack([model.vectors(t)[model.word_index(word)] for t in model.periods]))
    steps = np.append(0, 1 - np.vecdot(vectors[1:], vectors[:-1]))
    path = model.trajectory(word).set_index("period")[["drift", "low", "high", "count"]]
    return path.assign(**{"vector's step": steps, "vector's distance": 1 - vectors @ vectors[0]})


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seeds", type=int, nargs="+", default=[0, 1])
    parser.add_argument("--word", default="strom")
    parser.add_argument("--threads", type=int)
    options, corpus, rows = parser.parse_args(), change_corpora.journal(), {}
    for seed in options.seeds:
        halves = (half.with_vocabulary() for half in corpus.split((0.5, 0.5), seed))
        fits = (change_corpora.fit(half, seed=seed, threads=options.threads) for half in halves)
        rows[f"seed {seed}"] = compare([model.changes() for model in fits])
    change_corpora.show("Random halves", pd.DataFrame(rows))
    model = change_corpora.fit(corpus, threads=options.threads)
    print(f"typical effect {model.changes().attrs['typical_effect']:.2f}")
    print(model.changes(words=options.word).iloc[0].to_string())
    change_corpora.show(options.word, story(model, options.word))


if __name__ == "__main__":
    main()
