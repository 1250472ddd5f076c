"""Count how often intervals hold the truth: python -m benchmarks.change_coverage

The truth of an effect is its estimate from all the tweets, which is set against the intervals from
a tenth of them. A changepoint's is planted, and the periods beside it are thinned.
"""

import argparse

import numpy as np
import pandas as pd

from benchmarks import change_corpora
from fastdbe import Corpus
from fastdbe.change.planted import deal, plant
from fastdbe.usage import Contexts, Usage, q_values


def effects(corpus: Corpus, space: Contexts, periods: int, swap: float) -> dict[str, float]:
    options = {"documents": None, "pairs": 200, "decoys": 0, "min_count": 500}
    planted = plant(corpus, periods=periods, swap=swap, **options)
    whole = planted.corpus.with_words(corpus.words)
    part = whole.take(np.random.default_rng(0).random(len(whole)) < 0.1)
    truth, found = (
        Usage(text, space).evidence().figures.set_index("word") for text in (whole, part)
    )
    found = found.reindex(corpus.find_words(planted.changed)).dropna(subset="effect")
    truth = truth["effect"][found.index]
    covered = truth.between(found["effect_low"], found["effect_high"])
    return {"words": len(found), "median effect": truth.median(), "covered": covered.mean()}


def no_effects(corpus: Corpus, space: Contexts, periods: int) -> dict[str, float]:
    found = (
        Usage(deal(corpus.take(slice(None, None, 10)), periods=periods), space).evidence().figures
    )
    covered = (found["effect_low"] <= 0) & (found["effect_high"] >= 0)
    return {
        "words": len(found),
        "median effect": found["effect"].median(),
        "covered": covered.mean(),
    }


def changepoints(corpus: Corpus, space: Contexts, thin: list[int], swap: float) -> dict[str, float]:
    """The change begins in the fourth of six periods. The `thin` ones keep 1 document in 40."""
    planted = plant(corpus, periods=6, pairs=150, decoys=0, swap=swap, min_count=200)
    whole = planted.corpus.with_words(corpus.words)
    kept = np.random.default_rng(0).random(len(whole)) < 1 / 40
    part = whole.take(kept | ~np.isin(whole.period_ids, thin))
    found = Usage(part, space).evidence().figures
    found = found[q_values(found["p_value"].to_numpy()) < 0.05]
    found = found[found["word"].isin(corpus.find_words(planted.changed))]
    found = found[part.counts[thin].max(axis=0)[found["word"]] < 5]
    covered = (found["changepoint_low"] <= 3) & (found["changepoint_high"] >= 3)
    width = (found["changepoint_high"] - found["changepoint_low"] + 1).mean()
    return {"findings": len(found), "covered": covered.mean(), "periods in the interval": width}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--threads", type=int)
    corpus = change_corpora.tweets()
    space = change_corpora.fit(corpus, threads=parser.parse_args().threads).usage.space
    rows = {f"{n} periods, no change": no_effects(corpus, space, n) for n in (2, 6)}
    for n, swap in ((2, 0.3), (2, 1), (6, 0.5)):
        rows[f"{n} periods, {swap:.0%} swapped"] = effects(corpus, space, n, swap)
    change_corpora.show("Intervals of the effect", pd.DataFrame(rows).T)
    rows = {
        f"thin {[t + 1 for t in thin]}, {swap:.0%} swapped": changepoints(corpus, space, thin, swap)
        for thin in ([2], [3], [1, 2, 3, 4])
        for swap in (0.5, 1)
    }
    change_corpora.show("Changepoints beside periods with under five uses", pd.DataFrame(rows).T)


if __name__ == "__main__":
    main()
