"""How well `explain` tells artefacts from changes: python -m benchmarks.change_explanations

`edits` plants changes and then spoils the later period. `mix` deals the forums' dates within each
subreddit. `journal` reads a century of German against its list of changed and stable words.
"""

import argparse
from time import process_time

import pandas as pd

from benchmarks import change_corpora, change_edits
from benchmarks.data import DATA
from fastdbe.change.explain import unexplained_first

EDITS = ["terseness", "typos", "scan", "joined"]


def edits(name: str, seed: int, threads: int | None) -> pd.DataFrame:
    corpus, rows = getattr(change_corpora, name)(), {}
    for edit in EDITS:
        planted = change_edits.edited(corpus, getattr(change_edits, edit), seed)
        model = change_corpora.fit(planted.corpus, seed=seed, threads=threads)
        table, rates = model.explain(), model.frequency_changes().query("q_value < 0.05")
        true, left = table["word"].isin(planted.changed), table["explained_by"].isna()
        rates = rates[~rates["word"].isin(planted.decoys)]
        rows[edit] = {
            "false findings": (~true).sum(),
            "unexplained": (~true & left).sum(),
            "planted findings": true.sum(),
            "still unexplained": (true & left).sum(),
            "false rates": len(rates),
            "unmarked": rates["explained_by"].isna().sum(),
        }
    return pd.DataFrame(rows).T


def mix(seed: int, threads: int | None) -> pd.DataFrame:
    corpus = change_corpora.dealt_within(change_corpora.forums(), "subreddit", seed)
    unnamed, named = (
        change_corpora.fit(corpus, community=community, seed=seed, threads=threads).explain()
        for community in (None, "subreddit")
    )
    counts = unnamed["explained_by"].fillna("unexplained").value_counts()
    counts["findings with the community named"] = len(named)
    return counts.to_frame()


def journal(seed: int, threads: int | None) -> pd.DataFrame:
    model = change_corpora.fit(change_corpora.journal(), seed=seed, threads=threads)
    table, began = model.changes(), process_time()
    listed, _ = unexplained_first(model, table, 100)
    middle = process_time()
    model.changes(control=[])  # the same test, under another name
    print(f"explaining 100: {middle - began:.1f} s; the test: {process_time() - middle:.1f} s")
    print("before:", *table.query("q_value < 0.05 and kind == 'word'")["word"][:50])
    print("after:", *listed["word"][:50])
    found = pd.read_csv(DATA / "dingler" / "words.tsv", sep="\t").merge(model.explain())
    return pd.crosstab(found["expected"], found["explained_by"].fillna("unexplained"))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("parts", nargs="*", default=["tweets", "forums", "mix", "journal"])
    parser.add_argument("--seed", type=int, default=2)
    parser.add_argument("--threads", type=int)
    options = parser.parse_args()
    for part in options.parts:
        settings, run = (options.seed, options.threads), {"mix": mix, "journal": journal}.get(part)
        change_corpora.show(part, run(*settings) if run else edits(part, *settings))


if __name__ == "__main__":
    main()
