"""Time `Corpus.build` on TEI and vertical text against parsing alone, and watch its memory (Linux).

python -m benchmarks.annotated_reading [--megabytes 40] [--threads 1] [KIND...]

TEI is copies of the plays, novels and journal in `as_distributed`; lxml parses each to a tree. The
vertical files are made from copies of the English Web Treebank; Arrow reads each as a table on as
many threads. Memory is measured on one file of 4 times the given size, and on one of 16 times.
"""

import argparse
import gzip
import json
import re
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import pyarrow as pa
from lxml import etree
from pyarrow import csv

from benchmarks.data import DATA
from benchmarks.measure import UnmappedMemory
from fastdbe import Corpus

TEI = {"plays": "plays/*", "novels": "novels/*", "journal": "*.gz", "tagged": "novels_tagged/*"}
VERTICAL = {"conllu": 10, "vrt": 3, "wlp": 3}  # and their columns
KINDS = [*TEI, *VERTICAL]


def originals(kind: str) -> list[bytes]:
    if kind in TEI:
        paths = sorted((DATA / "as_distributed").glob(TEI[kind]))
        return [
            gzip.decompress(p.read_bytes()) if p.suffix == ".gz" else p.read_bytes() for p in paths
        ]
    text = "".join(path.read_text() for path in sorted((DATA / "ud_english_ewt").glob("*.conllu")))
    if kind != "conllu":
        text = re.sub(r"(?m)^(\d+[-.]|# (?!newdoc)).*\n", "", text)
        text = re.sub(r"(?m)^\d+\t([^\t]*\t[^\t]*\t[^\t]*).*", r"\1", text)
        start, gap = (
            ('<text id="a">\n<s>', "\n</s>\n<s>\n") if kind == "vrt" else ("@@1\t@@1\tfo", "\n")
        )
        text = re.sub("# newdoc.*", start, text).replace("\n\n", gap)
    return [text.encode()]


def write(folder: Path, kind: str, megabytes: int, whole: bool) -> None:
    """Copies in files of their own, or `whole` in one."""
    files, suffix = originals(kind), "xml" if kind in TEI else kind
    copies = -(-megabytes * 10**6 // sum(map(len, files)))
    if not whole:
        for number, data in enumerate(files * copies):
            (folder / f"{number:05}_1850.{suffix}").write_bytes(data)
        return
    with (folder / f"all_1850.{suffix}").open("wb") as out:
        out.write(b"<teiCorpus>" * (kind in TEI))
        out.writelines([re.sub(rb"<\?xml .*?>", b"", data) for data in files] * copies)
        out.write(b"</teiCorpus>" * (kind in TEI))


def parsers(folder: Path, kind: str, threads: int) -> list:
    """What only parses the files. Arrow takes no tags and comments among a table's rows, so it
    reads copies without them, and then the files themselves with each line as one cell."""
    paths = sorted(folder.iterdir())
    if kind in TEI:
        return [lambda: all(etree.parse(path) for path in paths)]
    table = b"".join(line for line in paths[0].open("rb") if b"\t" in line)

    def arrow(sources: list, width: int, delimiter: str) -> None:
        names = list(map(str, range(width)))
        for source in sources:
            csv.read_csv(
                source,
                csv.ReadOptions(column_names=names, use_threads=threads > 1),
                csv.ParseOptions(delimiter=delimiter, quote_char=False),
                csv.ConvertOptions(column_types=dict.fromkeys(names, pa.string())),
            )

    return [
        lambda: arrow([pa.BufferReader(table) for _ in paths], VERTICAL[kind], "\t"),
        lambda: arrow(paths, 1, "\x01"),
    ]


def timings(kind: str, megabytes: int, reading: dict) -> dict[str, float]:
    """The least of three tries of each job, taken in turn."""
    with tempfile.TemporaryDirectory() as name:
        write(folder := Path(name), kind, megabytes, whole=False)
        jobs = dict(
            zip(("parse", "lines"), parsers(folder, kind, reading["threads"]), strict=False)
        )
        jobs["build"] = lambda: Corpus.build(folder, **reading)
        if kind in ("tagged", *VERTICAL):
            jobs["lemmas"] = lambda: Corpus.build(folder, lemmas=True, **reading)
        tries = [{name: seconds(job) for name, job in jobs.items()} for _ in range(3)]
    return {name: min(own[name] for own in tries) for name in jobs}


def seconds(function) -> float:
    began = time.perf_counter()
    function()
    return time.perf_counter() - began


def memory(kind: str, megabytes: int) -> int:
    """The peak of a fresh process that reads one file."""
    with tempfile.TemporaryDirectory() as folder:
        write(Path(folder), kind, megabytes, whole=True)
        command = [sys.executable, "-m", __spec__.name, "--watch", folder]
        return int(subprocess.run(command, check=True, capture_output=True).stdout)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("kinds", nargs="*", default=KINDS)
    parser.add_argument("--megabytes", type=int, default=40)
    parser.add_argument("--threads", type=int, default=1)
    parser.add_argument("--no-memory", action="store_true")
    parser.add_argument("--watch", help=argparse.SUPPRESS)
    options = parser.parse_args()
    reading = {"threads": options.threads, "author": False}
    if options.watch:
        with UnmappedMemory() as watched:
            Corpus.build(options.watch, **reading)
        print(round(watched.peak))
        return
    pa.set_cpu_count(options.threads)
    for kind in options.kinds:
        took = timings(kind, options.megabytes, reading)
        figures = {f"{name}_seconds": round(took[name], 2) for name in took}
        figures |= {
            f"{n}_ratio": round(took[n] / took["parse"], 1)
            for n in ("build", "lemmas")
            if n in took
        }
        if not options.no_memory:
            figures["peak_unmapped_mb"] = [memory(kind, n * options.megabytes) for n in (4, 16)]
        print(json.dumps({"kind": kind} | figures), flush=True)


if __name__ == "__main__":
    main()
