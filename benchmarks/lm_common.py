"""What the language-model benchmarks share: the tweets, and fits that are kept on disk."""

import argparse
import json
import time
from pathlib import Path
from typing import Any

import fastdbe
from benchmarks.data import AUTHORS, TWEETS
from fastdbe import Corpus


def arguments(description: str | None) -> argparse.ArgumentParser:
    """The options of every language-model benchmark."""
    parser = argparse.ArgumentParser(description=description)
    parser.add_argument("--corpus", type=Path, help="the tweets, already built")
    parser.add_argument(
        "--cache", type=Path, default=Path(".benchmarks/lm"), help="fits kept for resuming"
    )
    parser.add_argument("--device", default="cpu", help="cpu, on one thread, or cuda")
    parser.add_argument("--seed", type=int, default=0)
    return parser


def tweets(path: Path | None) -> Corpus:
    """All the tweets, by year, with their authors' columns."""
    return Corpus.open(path) if path else Corpus.build(TWEETS, author="author", metadata=AUTHORS)


def fit(
    path: Path, corpus: Corpus, device: str, **options: Any
) -> tuple["fastdbe.lm.LanguageModel", float]:
    """Train on one thread unless `path` has this very fit. Return it and its seconds."""
    record, key = path.with_suffix(".json"), repr([corpus.fingerprint, sorted(options.items())])
    if not record.exists() or json.loads(record.read_text())["key"] != key:
        train = fastdbe.lm.train
        began = time.perf_counter()
        model = train(corpus, threads=1, device=device, **options)
        seconds = time.perf_counter() - began
        model.save(path)
        record.write_text(json.dumps({"key": key, "seconds": seconds}))
    model = fastdbe.lm.load(path, corpus, device=device, threads=1)
    return model, json.loads(record.read_text())["seconds"]
