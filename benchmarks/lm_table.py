"""Perplexity and information gain of both architectures, with the community at each layer.

Two controls train and score with false labels: dealt at random to documents, or to authors.
"""

import time

import numpy as np
import pandas as pd

from benchmarks.lm_common import arguments, fit, tweets
from fastdbe import Corpus

VALIDATION, TEST = 500, 6_000
# (name, layer, who is dealt false labels)
ROWS = [
    ("plain", None, None),
    *((f"layer {layer}", layer, None) for layer in range(4)),
    ("layer 3, documents shuffled", 3, "documents"),
    ("layer 3, authors shuffled", 3, "authors"),
]


def shuffle(corpus: Corpus, column: str, who: str, rng: np.random.Generator) -> Corpus:
    """Permute a column among the documents, or among the authors."""
    labels = corpus.column(column)
    if who == "documents":
        return corpus.replace(columns={column: rng.permutation(labels)})
    _, first, author = np.unique(corpus.codes("author")[0], return_index=True, return_inverse=True)
    return corpus.replace(columns={column: rng.permutation(labels[first])[author]})


def main() -> None:
    parser = arguments(__doc__)
    parser.add_argument("--community", default="party")
    parser.add_argument("--documents", type=int, default=65_000)
    parser.add_argument("--hidden", type=int, default=128)
    parser.add_argument("--epochs", type=int, default=1)
    parser.add_argument("--architectures", nargs="+", default=["lstm", "transformer"])
    args = parser.parse_args()

    rng = np.random.default_rng(args.seed)
    corpus = tweets(args.corpus)
    chosen = rng.permutation(np.flatnonzero(corpus.ends > corpus.starts))
    parts = np.split(chosen, np.cumsum([args.documents, VALIDATION, TEST]))[:3]
    parts = [np.sort(part) for part in parts]
    words = corpus.take(parts[0]).with_vocabulary().words
    corpus = corpus.with_words(words)
    versions = {who: shuffle(corpus, args.community, who, rng) for who in ("documents", "authors")}
    sample = corpus.take(parts[0])
    print(f"{(sample.ends - sample.starts).sum():,} training tokens, {len(words):,} words")

    rows = []
    for architecture in args.architectures:
        plain = np.zeros(TEST)
        for name, layer, who in ROWS:
            train, validation, test = (versions.get(who, corpus).take(part) for part in parts)
            condition = {} if layer is None else {"community": args.community, "layer": layer}
            model, seconds = fit(
                args.cache / f"{architecture}-{layer}-{who or 'true'}.lm",
                train,
                args.device,
                validation=validation,
                architecture=architecture,
                hidden=args.hidden,
                epochs=args.epochs,
                seed=args.seed,
                **condition,
            )
            began = time.perf_counter()
            entropy = model.cross_entropy(test)
            seconds += time.perf_counter() - began
            plain = entropy if layer is None else plain
            gain = np.exp(np.mean(plain - entropy))
            rows.append(
                {
                    "architecture": architecture,
                    "model": name,
                    "epoch": model.best_epoch,
                    "perplexity": round(np.exp(entropy.mean()), 2),
                    "gain": round(gain, 4),
                    "standard error": round(gain * np.std(plain - entropy) / TEST**0.5, 4),
                    "seconds": round(seconds),
                }
            )
            print(*rows[-1].values(), flush=True)
    table = pd.DataFrame(rows)
    print(table.to_string(index=False))
    print(f"{table['seconds'].sum() / 60:.1f} minutes in all")


if __name__ == "__main__":
    main()
