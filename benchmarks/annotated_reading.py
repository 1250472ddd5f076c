"""Time `Corpus.build` on TEI and vertical text against parsing alone, and watch its memory (Linux).

python -m benchmarks.annotated_reading [--megabytes 60] [--threads 1] [KIND...]

TEI is copies of the plays, novels and journal in `as_distributed`; lxml parses each to a tree. The
vertical files are made from copies of the English Web Treebank; Arrow reads each as a table on as
many threads. Memory is measured on one file of the given size and one of four times that.
"""

import argparse
import gzip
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
    paths = sorted((DATA / "ud_english_ewt").glob("*.conllu*"))
    opened = (gzip.open(path, "rt") if path.suffix == ".gz" else path.open() for path in paths)
    text = "".join(file.read() for file in opened)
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


def parse(folder: Path, kind: str, threads: int) -> None:
    names = [str(column) for column in range(VERTICAL.get(kind, 0))]
    for path in folder.iterdir():
        if kind in TEI:
            etree.parse(path)
        else:
            # Lines of another width are rare in none of these files, so each line is one cell
            # where Arrow would otherwise call Python for them.
            regular = kind == "wlp"
            csv.read_csv(
                path,
                csv.ReadOptions(
                    column_names=names if regular else names[:1], use_threads=threads > 1
                ),
                csv.ParseOptions(delimiter="\t" if regular else "\x01", quote_char=False),
                csv.ConvertOptions(column_types=dict.fromkeys(names, pa.string())),
            )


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
    parser.add_argument("--megabytes", type=int, default=60)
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
    print("kind     parse s  build s  ratio  with lemmas  MB for one file, and for 4 times it")
    for kind in options.kinds:
        with tempfile.TemporaryDirectory() as name:
            write(folder := Path(name), kind, options.megabytes, whole=False)
            jobs = [lambda f=folder, k=kind: parse(f, k, options.threads)]
            for lemmas in (None, True) if kind in ("tagged", *VERTICAL) else (None,):
                jobs.append(lambda f=folder, own=lemmas: Corpus.build(f, lemmas=own, **reading))
            base, plain, *lemmas = map(
                min, zip(*([*map(seconds, jobs)] for _ in range(3)), strict=True)
            )
        sizes = [] if options.no_memory else [memory(kind, n * options.megabytes) for n in (1, 4)]
        ratio = f"{lemmas[0] / base:.1f}" if lemmas else ""
        print(f"{kind:8} {base:7.2f}  {plain:7.2f}  {plain / base:5.1f}  {ratio:>11} ", *sizes)


if __name__ == "__main__":
    main()
