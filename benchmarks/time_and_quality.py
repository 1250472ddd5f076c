"""Time beside quality, for each tool's defaults: python -m benchmarks.time_and_quality

Arguments choose some of the trainers by name.
All train on the same tokens with every core. gensim reads a file of them, its fastest way.
"""

import sys
import tempfile
from pathlib import Path
from time import perf_counter

import pandas as pd
from gensim.models import Word2Vec

import fastdbe
from benchmarks.change_corpora import show, tweets
from benchmarks.peers import write_lines
from benchmarks.vector_quality import intrinsic
from fastdbe.support.resources import resolve_threads

LARGER = {"dim": 200, "window": 3, "learning_rate": 0.2, "shrinkage": 10, "subsample": 5e-5}
OURS = {
    "fastdbe": {},
    "fastdbe, one period": {"dynamic": False},
    "fastdbe, larger": {"dynamic": False, **LARGER},
}
THEIRS = {"gensim CBOW": {}, "gensim skip-gram": {"sg": 1}}


def main():
    corpus, rows = tweets(), {}
    fullest = corpus.periods[corpus.period_tokens.argmax()]
    with tempfile.TemporaryDirectory() as folder:
        write_lines(corpus, path := Path(folder, "tweets.txt"))
        for name, options in (OURS | THEIRS).items():
            if sys.argv[1:] and name not in sys.argv[1:]:
                continue
            began = perf_counter()
            if name in OURS:
                model = fastdbe.train(corpus, **options)
            else:
                model = Word2Vec(corpus_file=str(path), workers=resolve_threads(None), **options)
            seconds = perf_counter() - began
            vectors = model.to_gensim(fullest) if name in OURS else model.wv
            rows[name] = {"seconds": seconds, **intrinsic(vectors)}
    show("Defaults", pd.DataFrame(rows).T)


if __name__ == "__main__":
    main()
