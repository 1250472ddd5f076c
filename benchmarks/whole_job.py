"""Seconds from files to findings as a whole process, beside another release in the same run.

python -m benchmarks.whole_job [2 16] [--beside FOLDER] [--rounds 3]

The folder holds another checkout, built in place. The jobs take turns, and the median is given.
"""

import argparse
import os
import subprocess
import sys
import tempfile
from glob import glob
from pathlib import Path
from time import perf_counter

import pandas as pd

from benchmarks.data import DATA, TWEETS
from fastdbe.support.resources import resolve_threads

JOB = "import fastdbe; model = fastdbe.train({source!r}, progress=False, {options}); model.{call}"


def long_documents(folder: Path) -> str:
    """An author's tweets of one quarter are one document, in CSV."""
    frame = pd.concat(pd.read_parquet(name) for name in sorted(glob(TWEETS)))
    quarters = frame["time"].dt.tz_localize(None).dt.to_period("Q").dt.start_time
    texts = frame.groupby(["author", quarters])["text"].agg(" ".join)
    texts.reset_index().to_csv(folder / "long.csv", index=False)
    return str(folder / "long.csv")


def seconds(code: str, checkout: Path, cores: list[int]) -> float:
    began = perf_counter()
    subprocess.run(
        [sys.executable, "-c", code],
        cwd=checkout,
        check=True,
        preexec_fn=lambda: os.sched_setaffinity(0, cores),
    )
    return perf_counter() - began


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("threads", type=int, nargs="*", default=[resolve_threads(None)])
    parser.add_argument("--beside", type=Path)
    parser.add_argument("--rounds", type=int, default=3)
    parser.add_argument("--jobs", nargs="+", default=["tweets", "long", "report", "speeches"])
    options, rows = parser.parse_args(), []
    checkouts = {"this": Path(__file__).parents[1], "other": options.beside}
    with tempfile.TemporaryDirectory() as name:
        folder, authors = Path(name), "author='author'"
        long = {"long", "report"} & {*options.jobs} and long_documents(folder)
        report = f"report({str(folder / 'report.html')!r}, top=300)"
        jobs = {
            "tweets": (TWEETS, authors, "changes()"),
            "long": (long, authors, "changes()"),
            "report": (long, authors, report),
            "speeches": (str(DATA / "sotu" / "sotu.parquet"), "time='date', period=20", report),
        }
        for job in options.jobs:
            code = JOB.format(**dict(zip(("source", "options", "call"), jobs[job], strict=True)))
            for threads in options.threads:
                # Spread out, since neighbouring numbers are often two halves of one core.
                cores = sorted(os.sched_getaffinity(0))
                cores = cores[:: max(len(cores) // threads, 1)][:threads]
                for _ in range(options.rounds):
                    times = {k: seconds(code, at, cores) for k, at in checkouts.items() if at}
                    rows.append({"job": job, "threads": threads} | times)
    table = pd.DataFrame(rows).groupby(["job", "threads"], sort=False).median()
    print((table.eval("ratio = other / this") if options.beside else table).round(2).to_string())


if __name__ == "__main__":
    main()
