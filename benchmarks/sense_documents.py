"""Score vectors of documents: python -m benchmarks.sense_documents [subreddits] [tweets]

`subreddits` names a post's subreddit by a ridge classifier, which learns from 16,000 posts and is
tested on 4,000. `tweets` has the tasks and the split of the reproduction's table 3.
"""

import argparse
import tempfile
from pathlib import Path

import numpy as np
import pandas as pd
from gensim.models import Word2Vec
from sklearn.linear_model import RidgeClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

from benchmarks import change_corpora
from benchmarks.reproduction import material
from benchmarks.reproduction.fits import classification
from benchmarks.sense_merged import corpus_of
from fastdbe.evaluate import TopicVectors
from fastdbe.evaluate.recipes import own_vocabulary


def subreddits(threads: int) -> pd.Series:
    corpus, random = corpus_of("reddit"), np.random.default_rng(0)
    posts = corpus.take(random.choice(len(corpus), 20_000, replace=False))
    model = change_corpora.fit(corpus, threads=threads)
    shuffled = corpus.replace(period_ids=random.permutation(corpus.period_ids))
    skipgram = Word2Vec(list(corpus.token_lists()), sg=1, workers=threads).wv
    vectors = {
        "topic": model.transform(posts, pooling="topic"),
        "topic, dates shuffled": change_corpora.fit(shuffled, threads=threads).transform(
            posts, pooling="topic"
        ),
        "mean": model.transform(posts),
        "skip-gram, mean": np.stack(
            [
                skipgram.get_mean_vector(words or ["the"], pre_normalize=False)
                for words in posts.token_lists()
            ]
        ),
    }
    labels, test = posts.column("subreddit"), random.permutation(len(posts)) < 4_000
    ridge = make_pipeline(StandardScaler(), RidgeClassifier())
    return pd.Series(
        {
            n: ridge.fit(v[~test], labels[~test]).score(v[test], labels[test])
            for n, v in vectors.items()
        }
    )


def tweets(threads: int) -> pd.DataFrame:
    with tempfile.TemporaryDirectory() as folder:
        given = material.load(Path(folder), 1_000)
        model = change_corpora.fit(own_vocabulary(given.train), threads=threads)
        tasks = {name: given.tasks[name] for name in ("Htag", "Topic")}
        models = {"vectors by period": model, "topic vectors": TopicVectors(model)}
        scores = {name: classification(m, tasks, given.triplets) for name, m in models.items()}
    return pd.DataFrame(scores).loc[["SS", *tasks]].T.astype(float)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("parts", nargs="*", default=["subreddits", "tweets"])
    parser.add_argument("--threads", type=int, default=2)
    options = parser.parse_args()
    for name in options.parts:
        change_corpora.show(
            name, {"subreddits": subreddits, "tweets": tweets}[name](options.threads)
        )


if __name__ == "__main__":
    main()
