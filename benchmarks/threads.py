"""Seconds from raw tweets to findings, and held-out quality, for each number of threads.

python -m benchmarks.threads [1 2 4 8 16] [--social]
"""

import argparse
import time

import numpy as np
import pandas as pd

import fastdbe
from benchmarks.data import AUTHORS, TWEETS
from fastdbe.support.resources import resolve_threads

SOCIAL = {"features": ["author", "state"], "community": "party"}


def measure(threads, options):
    began = time.perf_counter()
    corpus = fastdbe.Corpus.build(TWEETS, author="author", metadata=AUTHORS, threads=threads)
    build = time.perf_counter() - began
    train, test = corpus.split((0.98, 0.02))
    marks = [time.perf_counter()]
    model = fastdbe.train(train, threads=threads, **options)
    marks.append(time.perf_counter())
    table = model.changes()
    marks.append(time.perf_counter())
    (fit, changes), epochs = np.diff(marks), model.history.seconds.sum()
    return {
        "build": build,
        "epochs": epochs,
        "rest of train": fit - epochs,
        "changes": changes,
        "in all": build + fit + changes,
        "ranking": model.likelihood(test)["ranking"],
        "findings": (table["q_value"] < 0.05).sum(),
    }


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    powers = [2**k for k in range(resolve_threads(None).bit_length())]
    parser.add_argument("threads", type=int, nargs="*", default=powers)
    parser.add_argument("--social", action="store_true", help=f"train with {SOCIAL}")
    args = parser.parse_args()
    options = SOCIAL if args.social else {}
    measure(max(args.threads), options)  # imports, and the file cache
    rows = {threads: measure(threads, options) for threads in args.threads}
    print(pd.DataFrame.from_dict(rows, "index").round(3).to_string())


if __name__ == "__main__":
    main()
