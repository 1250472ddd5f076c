"""Time and memory from raw files to ranked changes, as the job grows (Linux).

python -m benchmarks.scale documents              2M against 20M short documents of Zipf text
python -m benchmarks.scale tokens                 a billion tokens of it
python -m benchmarks.scale cells                  500,000 words by day, over five years
python -m benchmarks.scale copies --copies 10     copies of the tweets
python -m benchmarks.scale authors                110,000 generated authors, all feature families
python -m benchmarks.scale communities            500 communities
python -m benchmarks.scale periods                the prior's cost with many periods

The first three need no data. --size scales them. With --folder their text is kept there for the
next run, and --write-only writes it and stops.
"""

import argparse
import glob
import resource
import tempfile
import time
from concurrent.futures import ProcessPoolExecutor
from multiprocessing import get_context
from pathlib import Path

import numpy as np
import pandas as pd

import fastdbe
from benchmarks import zipf
from benchmarks.corpus_build import write_copies
from benchmarks.data import DATA, TWEETS
from benchmarks.measure import UnmappedMemory, unmapped_memory
from fastdbe import features
from fastdbe.training import memory as memory_check

#: The numbers of documents, their mean length and the options of reading.
SYNTHETIC = {
    "documents": ([2e6, 20e6], 12, {}),
    "tokens": ([40e6], 25, {}),
    "cells": ([4e6], 25, {"period": "day", "max_words": 500_000}),
}


def measure(source, reading, **options):
    marks = [time.perf_counter()]
    with UnmappedMemory() as memory:
        corpus = fastdbe.Corpus.build(source, **reading)
        marks.append(time.perf_counter())
        model = fastdbe.train(corpus, **options)
        marks.append(time.perf_counter())
        model.changes()
        marks.append(time.perf_counter())
    print(corpus, model, sep="\n")
    print("build {:.1f} s, train {:.1f} s, changes {:.1f} s".format(*np.diff(marks)), end="; ")
    print(f"in all {marks[-1] - marks[0]:.1f} s; peak unmapped memory {memory.peak:.0f} MB")


def stages(folder, threads, reading):
    """Take Zipf text to its findings. Returns the seconds after reading, and their peak in MB."""
    figures = {}

    def stage(name, work):
        began = time.perf_counter()
        with UnmappedMemory() as memory:
            result = work()
        figures[name] = time.perf_counter() - began, memory.peak * 2**20 / 1e6
        print("  {:18}{:8.1f} s{:8,.0f} MB".format(name, *figures[name]), flush=True)
        return result

    train = fastdbe.train  # Its imports belong to no stage.
    corpus = stage("build", lambda: fastdbe.Corpus.build(folder, threads=threads, **reading))
    print(f"  {corpus}")
    before = unmapped_memory() * 2**20 / 1e6
    model = stage("train", lambda: train(corpus, threads=threads))
    epochs = ", ".join(f"{row.phase} {row.seconds:.1f} s" for row in model.history.itertuples())
    print(f"    epochs: {epochs}")
    table = stage("changes", model.changes)
    stage("frequency_changes", model.frequency_changes)
    rows = len(stage("uses", lambda: model.uses(corpus.words[-1])))

    findings = set(table.word[table.q_value < 0.05])
    found, n = len(findings & set(zipf.PLANTED)), len(zipf.PLANTED)
    print(f"  findings: {found} of {n} planted, {len(findings) - found} others; uses: {rows} rows")
    seconds, peaks = np.array(list(figures.values())).T
    estimate = memory_check.estimate(model.settings, corpus, 0) / 1e6
    print(f"  memory check: {estimate:,.0f} MB, and training added {peaks[1] - before:,.0f}")
    mapped = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * 1024 / 1e6
    print(
        f"  in all {seconds.sum():.1f} s, {peaks.max():,.0f} MB ({mapped:,.0f} with mapped files)"
    )
    costs = seconds / corpus.n_tokens * 1e9
    print(f"  ns a token: {costs[0]:.0f} to read, {costs[1:].sum():.0f} after that", flush=True)
    if found < n:
        raise SystemExit("a planted change was missed")
    return seconds[1:].sum(), peaks[1:].max()


def apart(function, *arguments):
    """Call a function in a new process, whose memory is its own."""
    with ProcessPoolExecutor(1, get_context("spawn")) as pool:
        return pool.submit(function, *arguments).result()


def synthetic(args, folder):
    sizes, length, reading = SYNTHETIC[args.job]
    sizes, results = [int(size * args.size) for size in sizes], []
    for size in sizes:
        own = Path(args.folder or folder, f"zipf-{size}-{length}")
        print(f"{size:,} documents of {length} tokens; memory is the peak, without mapped files")
        apart(zipf.write, own, size, length)
        if not args.write_only:
            results.append(apart(stages, own, args.threads, reading | {"author": "author"}))
    if len(results) == 2:
        (before, low), (after, high) = results
        further = (high - low) * 1e6 / (sizes[1] - sizes[0])
        print(f"After reading: {after / before:.1f} times as long, {further:.0f} bytes a document")


def write_with_authors(folder, authors):
    """The tweets, dealt to generated authors who each mention someone in their own circle."""
    rng = np.random.default_rng(0)
    for number, name in enumerate(sorted(glob.glob(TWEETS))):
        frame = pd.read_parquet(name, columns=["time", "text"])
        author = rng.integers(authors, size=len(frame))
        friend = author // 100 * 100 + rng.integers(100, size=len(frame))
        frame["author"], frame["topic"] = author, rng.integers(15, size=len(frame))
        frame["text"] += " @user" + pd.Series(friend).astype(str)
        frame.to_parquet(folder / f"{number}.parquet")
    ids = np.arange(authors)
    table = {"author": ids, "handle": [f"user{i}" for i in ids], "department": ids % 96}
    table |= {"region": ids % 96 % 22, "income": rng.lognormal(10, 0.5, authors).round()}
    return pd.DataFrame(table | {"circle": ids % 500})


def periods():
    """The main phase has all of the prior's cost along time; the warm-up has none."""
    for corpus in (
        fastdbe.Corpus.build(DATA / "sotu" / "sotu.parquet", time="date"),
        fastdbe.Corpus.build(TWEETS, period="month"),
    ):
        seconds = fastdbe.train(corpus).history.groupby("phase").seconds.sum()
        loose = fastdbe.train(corpus, dynamic=False).history.seconds.iloc[5:].sum()
        print(f"{corpus}\n  five dynamic epochs {seconds['dynamic']:.2f} s, static {loose:.2f} s")


def main():
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawTextHelpFormatter
    )
    parser.add_argument("job", choices=[*SYNTHETIC, "copies", "authors", "communities", "periods"])
    parser.add_argument("--copies", type=int, default=1)
    parser.add_argument("--size", type=float, default=1)
    parser.add_argument("--threads", type=int)
    parser.add_argument("--folder")
    parser.add_argument("--write-only", action="store_true")
    args = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        if args.job in SYNTHETIC:
            synthetic(args, folder)
        elif args.job == "copies":
            write_copies(Path(folder), args.copies, "parquet")
            measure(folder, {"author": "author"})
        elif args.job == "periods":
            periods()
        else:
            reading = {"author": "author", "metadata": write_with_authors(Path(folder), 110_000)}
            families = [
                features.Categorical("region", "department"),
                features.IncomeClass("income"),
                features.Network(),
                features.Interest(),
                features.Author(),
                features.Topic("topic"),
            ]
            options = {"features": families} if args.job == "authors" else {"community": "circle"}
            measure(folder, reading, **options)


if __name__ == "__main__":
    main()
