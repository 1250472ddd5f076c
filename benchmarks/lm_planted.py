"""Find changes planted in one community: the slides' method, two remedies, and the embeddings."""

import time
from collections.abc import Callable
from dataclasses import replace

import numpy as np
import pandas as pd

import fastdbe
from benchmarks.lm_common import arguments, fit, tweets
from fastdbe.change.planted import Planted, plant

COLUMN, CHANGED = "caucus", "R house"
LEVEL = 0.05


def judge(planted: Planted, table: pd.DataFrame) -> dict[str, float]:
    """Rank the judged words in the community that changed, and then all communities' rows."""
    table = table[table["word"].isin(planted.counts)]
    own = table[table["community"] == CHANGED].set_index("word")
    pairs = table.set_index(table["word"] + " " + table["community"])
    among_all = replace(
        planted,
        changed=[f"{word} {CHANGED}" for word in planted.changed],
        decoys=[f"{word} {CHANGED}" for word in planted.decoys],
        counts={f"{w} {c}": n for w, n in planted.counts.items() for c in set(table["community"])},
    )
    found = pairs.index[pairs["q_value"] < LEVEL]
    by_community = table.groupby("community")["change"].transform("mean")
    return {
        "AP change": planted.evaluate(own["change"])["average_precision"],
        "AP z": planted.evaluate(own["z"])["average_precision"],
        "AP all rows": among_all.evaluate(pairs["change"])["average_precision"],
        "decoys": planted.evaluate(own["change"])["decoys"],
        "found": len(found),
        "false": (~found.isin(among_all.changed)).sum(),
        "r frequency": planted.evaluate(own["change"])["frequency_correlation"],
        "variance by community": by_community.var() / table["change"].var(),
    }


def main() -> None:
    parser = arguments(__doc__)
    parser.add_argument("--documents", type=int, default=150_000)
    parser.add_argument("--hidden", type=int, default=64)
    parser.add_argument("--epochs", type=int, default=1)
    parser.add_argument("--only", nargs="+", help="slides, uses, low-rank, gate or bernoulli")
    args = parser.parse_args()

    corpus = tweets(args.corpus).select(party=["D", "R"])
    caucus = corpus.column("party") + " " + corpus.column("chamber")
    planted = plant(
        corpus.replace(columns={COLUMN: caucus}),
        documents=args.documents,
        within=(COLUMN, CHANGED),
        swap=0.5,
        min_count=200,
        seed=args.seed,
    )
    corpus = planted.corpus
    share = np.mean(corpus.column(COLUMN) == CHANGED)
    print(f"{corpus}; {share:.0%} in {CHANGED}; {len(planted.counts):,} words judged")

    def language_model(interaction: str, method: str) -> tuple[Callable[[], pd.DataFrame], float]:
        model, seconds = fit(
            args.cache / f"planted-{interaction}.lm",
            corpus,
            args.device,
            community=COLUMN,
            by_period=True,
            interaction=interaction,
            hidden=args.hidden,
            epochs=args.epochs,
            seed=args.seed,
        )
        return lambda: model.community_changes(method=method), seconds

    def bernoulli() -> tuple[Callable[[], pd.DataFrame], float]:
        train = fastdbe.train
        began = time.process_time()
        model = train(corpus, community=COLUMN, threads=1, seed=args.seed)
        return model.community_changes, time.process_time() - began

    methods = {
        "slides": lambda: language_model("add", "vectors"),
        "uses": lambda: language_model("add", "uses"),
        "low-rank": lambda: language_model("low-rank", "vectors"),
        "gate": lambda: language_model("gate", "vectors"),
        "bernoulli": bernoulli,
    }
    rows = {}
    for name in args.only or methods:
        changes, training = methods[name]()
        began = time.process_time()
        table = changes()
        seconds = {"train s": training, "changes s": time.process_time() - began}
        rows[name] = judge(planted, table) | seconds
        print(name, *(f"{value:.3f}" for value in rows[name].values()), flush=True)
    print(pd.DataFrame(rows).T.round(3).to_string())
    print(f"chance: {len(planted.changed) / len(planted.counts):.3f} in the community")


if __name__ == "__main__":
    main()
