"""Questions about the 74 subreddits: a fixed mix, each one's own usage, and a small update.

python -m benchmarks.many_communities

Texts are dealt at random within each subreddit, so that nothing changes but the subreddits' sizes.
"""

import logging
from itertools import combinations
from time import process_time

import numpy as np
import pandas as pd

import fastdbe
from benchmarks.change_corpora import fit
from benchmarks.data import DATA
from benchmarks.questions import seconds
from fastdbe.change.groups import own_of_each


def flatness(model: fastdbe.Model, domains: list[str], mix: list[str] | None) -> None:
    """Over all pairs of domains, how far the distance moves in the three years with most text, and
    how many of all the bands hold the pair's level."""
    ranges, held = [], []
    for pair in combinations(domains, 2):
        table = model.polarization(*pair, column="domain", mix=mix).dropna()
        level = np.average(table["distance"], weights=(table["high"] - table["low"]) ** -2)
        ranges.append(np.ptp(table["distance"][-3:]))
        held += list((table["low"] <= level) & (level <= table["high"]))
    print(
        f"mix={mix}: a range of {np.mean(ranges):.3f}, at most {max(ranges):.3f}; "
        f"{sum(held)} of {len(held)} bands hold one level"
    )


def own_usage(model: fastdbe.Model) -> None:
    members, names = model.corpus.codes("subreddit")
    deals = {"subreddits": members, "random": np.random.default_rng(0).permutation(members)}
    with model.analysing("a benchmark") as usage:
        for name, groups in deals.items():
            began = process_time()
            found = own_of_each(usage, groups, len(names), usage.kinds != "number", 10, 3)
            words, senses = (sum(len(own[part]) for own in found) for part in range(2))
            print(f"{name}: {words} own words, {senses} senses, {process_time() - began:.1f} s")
    print(f"differences, one against the rest: {seconds(model.differences, 'golf'):.1f} s")


def main() -> None:
    logging.disable(logging.WARNING)
    posts, rng = pd.read_parquet(DATA / "reddit_2013" / "posts.parquet"), np.random.default_rng(0)
    posts["text"] = posts.groupby("subreddit")["text"].transform(lambda t: rng.permutation(t))
    began = process_time()
    model = fit(posts, community="subreddit")
    print(f"train: {process_time() - began:.1f} s")
    few = posts.sample(12, random_state=0).assign(time="2014-03-01")
    print(f"update with 12 posts: {seconds(model.update, few):.1f} s")
    own_usage(model)
    for mix in (None, []):
        flatness(model, sorted(set(posts["domain"])), mix)


if __name__ == "__main__":
    main()
