"""Time `Corpus.build` on the tweets or on a dump, with its unmapped memory (Linux) and its disk.

python -m benchmarks.corpus_build [--format csv] [--copies 10] [--threads 2] [--save]
python -m benchmarks.corpus_build --format reddit --records 1000000 [--columns subreddit] --save
python -m benchmarks.corpus_build --format reddit --files 8 --workers 2 --save

The first copies the tweets, in a format of tables. The others generate a platform's dump as
.jsonl.zst, and the last reads it on a local dask cluster.
"""

import argparse
import glob
import json
import logging
import multiprocessing
import tempfile
import time
from contextlib import contextmanager
from pathlib import Path

import joblib
import pandas as pd

from benchmarks.data import AUTHORS, TWEETS
from benchmarks.dumps import PLATFORMS, write_dump
from benchmarks.measure import UnmappedMemory
from fastdbe import Corpus


def write_copies(folder: Path, copies: int, file_format: str) -> None:
    """Fill the folder with links to the tweets, converted once if need be."""
    for number, name in enumerate(sorted(glob.glob(TWEETS))):
        original = Path(name).resolve()
        if file_format != "parquet":
            original, frame = folder / f".{number}", pd.read_parquet(name)
            if file_format == "csv":
                frame.to_csv(original, index=False)
            else:
                frame.to_json(original, orient="records", lines=True, date_format="iso")
        for copy in range(copies):
            (folder / f"{copy}-{number}.{file_format}").symlink_to(original)


def write_source(folder: Path, options: argparse.Namespace) -> None:
    if options.format not in PLATFORMS:
        return write_copies(folder, options.copies, options.format)
    count = options.records // options.files
    for number in range(options.files):
        write_dump(folder / f"{number:03}.jsonl.zst", options.format, count, number * count)


def _used() -> float:
    Corpus.build([{"text": "<b>warm</b>", "time": 2020}], min_count=1)
    return time.process_time()


@contextmanager
def cluster(workers: int):
    """Yields a function that gives the workers' processor time so far."""
    if not workers:
        yield lambda: 0.0
        return
    from distributed import Client, LocalCluster

    hidden = {"dashboard": False, "dashboard_address": "127.0.0.1:0"}
    local = LocalCluster(
        n_workers=workers,
        threads_per_worker=1,
        host="127.0.0.1",
        dashboard_address=None,
        scheduler_kwargs=hidden,
    )
    with local, Client(local) as client, joblib.parallel_config(backend="dask"):
        yield lambda: sum(client.run(_used).values())


def megabytes(folder: str) -> float:
    return round(sum(file.stat().st_size for file in Path(folder).glob("[!.]*")) / 1e6, 1)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    formats = ["parquet", "csv", "jsonl", *PLATFORMS]
    parser.add_argument("--format", choices=formats, default="parquet")
    parser.add_argument("--copies", type=int, default=1)
    parser.add_argument("--records", type=int, default=300_000)
    parser.add_argument("--files", type=int, default=1)
    parser.add_argument("--threads", type=int, default=2)
    parser.add_argument("--workers", type=int, default=0, help="of a local dask cluster")
    parser.add_argument("--columns", nargs="*", help="those to keep")
    parser.add_argument("--save", action="store_true", help="pass path= too")
    options = parser.parse_args()
    logging.disable(logging.WARNING)

    reading = {} if options.format in PLATFORMS else {"author": "author", "metadata": AUTHORS}
    reading |= {} if options.columns is None else {"columns": options.columns}
    with tempfile.TemporaryDirectory() as source, tempfile.TemporaryDirectory() as target:
        # In a process of its own, whose memory does not count.
        with multiprocessing.get_context("spawn").Pool(1) as pool:
            pool.apply(write_source, (Path(source), options))
        with cluster(options.workers) as workers_time:
            began = workers_time(), _used(), time.perf_counter()
            with UnmappedMemory() as memory:
                path = target if options.save else None
                corpus = Corpus.build(source, threads=options.threads, path=path, **reading)
            seconds, cpu = time.perf_counter() - began[2], time.process_time() - began[1]
            others = workers_time() - began[0]
        figures = {
            "documents": len(corpus),
            "tokens": len(corpus.tokens),
            "seconds": round(seconds, 2),
            "cpu_seconds": round(cpu + others, 2),
            "callers_share": round(cpu / (cpu + others), 2),
            "million_tokens_a_second": round(len(corpus.tokens) / seconds / 1e6, 1),
            "peak_unmapped_mb": round(memory.peak),
            "source_mb": megabytes(source),
            "stored_mb": megabytes(target),
        }
    print(json.dumps(vars(options) | figures))


if __name__ == "__main__":
    main()
