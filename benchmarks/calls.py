"""Time the public calls and commands, on a small input and on one ten times as large.

python -m benchmarks.calls [SHAPE]... [--tweets 8000] [--no-commands]

The shapes are ones that nothing was tuned to. A growth above 10 is worse than in proportion.
"""

import argparse
import logging
import subprocess
import sys
import tempfile
import warnings
from glob import glob
from pathlib import Path
from time import perf_counter

import pandas as pd
from matplotlib.figure import Figure

import fastdbe
from benchmarks.data import TWEETS
from fastdbe import baselines, change, evaluate, plot
from fastdbe.sklearn import DocumentVectorizer

WORD, OTHER, LOW, HIGH = "health", "care", ["good", "great"], ["bad", "crisis"]
SETUP = "early", "plain"  # mark a command that only prepares another
LM_STEP = 20  # the language models and the baselines take every twentieth document


def long_documents(frame, folder):
    """An author's tweets of one quarter are one document, in CSV."""
    keys = ["author", "party", frame["time"].dt.to_period("Q").dt.start_time]
    frame.groupby(keys)["text"].agg(" ".join).reset_index().to_csv(folder / "text.csv", index=False)
    return folder / "text.csv", {}, {"features": ["party"]}


def many_periods(frame, folder):
    frame.to_parquet(folder / "text.parquet")
    return folder / "text.parquet", {"period": "week"}, {"features": ["party"]}


def many_groups(frame, folder):
    frame = frame.assign(party=frame["author"] % 200, time=frame["time"].astype(str))
    frame.to_json(folder / "text.jsonl", orient="records", lines=True)
    return folder / "text.jsonl", {}, {"features": ["party"], "community": "party"}


def many_files(frame, folder):
    (folder / "texts").mkdir()
    for number, row in enumerate(frame.itertuples()):
        name = f"{row.time:%Y-%m-%d}_{row.author}_{row.party}_{number}.txt"
        (folder / "texts" / name).write_text(row.text)
    reading = {"filename": "{time}_{author}_{party}_{number}.txt"}
    return folder / "texts", reading, {"features": ["party"]}


SHAPES = {f.__name__: f for f in (long_documents, many_periods, many_groups, many_files)}


def calls(source, reading, training, folder):
    """Yield each call's name just after it has been made."""
    corpus = fastdbe.Corpus.build(source, **reading)
    yield "Corpus.build"
    model = fastdbe.train(corpus, **training)
    yield "train"
    last, texts = model.periods[-1], corpus.column("text")[:2000].tolist()
    busiest = model.periods[model.counts[:, model.word_index(WORD)].argmax()]
    groups = {"a": "0", "b": "1", "column": "party"}
    held = corpus.select(period=last)
    rest = {
        "changes": model.changes,
        "explain": model.explain,
        "senses": lambda: model.senses(WORD).shares("party"),
        "changes, where": lambda: model.changes(where={"party": "0"}),
        "community_changes": lambda: model.community_changes(column="party"),
        "differences": lambda: model.differences(**groups),
        "differences, the rest": lambda: model.differences("0", None, column="party"),
        "polarization": lambda: model.polarization(**groups),
        "frequency_changes": model.frequency_changes,
        "frequencies": lambda: model.frequencies(WORD, group="party"),
        "examples": lambda: model.examples(WORD),
        "trajectory": lambda: model.trajectory(WORD, OTHER, group="party"),
        "collocates": lambda: model.collocates(WORD, busiest),
        "axis": lambda: model.axis(WORD, LOW, HIGH, group="party"),
        "uses": lambda: model.uses(WORD),
        "neighbors": lambda: model.neighbors(WORD, busiest),
        "period_neighbors": lambda: change.period_neighbors(model, WORD),
        "vectors": lambda: (model.vectors(last), model.bias(last), model.attested(last)),
        "feature_vectors": lambda: model.feature_vectors("party"),
        "cosine_change": model.cosine_change,
        "logits": lambda: model.logits([WORD], [OTHER], busiest),
        "likelihood": lambda: model.likelihood(corpus),
        "attention": model.attention,
        "importance": lambda: model.importance(corpus),
        "transform": lambda: model.transform(texts, [last] * len(texts)),
        "transform, topic": lambda: model.transform(texts, [last] * len(texts), pooling="topic"),
        "to_gensim": lambda: model.to_gensim(last),
        "export": lambda: model.export(folder / "vectors.parquet"),
        "report": lambda: model.report(folder / "report.html"),
        "save": lambda: model.save(folder / "model"),
        "load": lambda: fastdbe.load(folder / "model", corpus=corpus),
        "Corpus.save": lambda: corpus.save(folder / "corpus"),
        "Corpus.open": lambda: fastdbe.Corpus.open(folder / "corpus"),
        "Corpus.split": lambda: corpus.split((0.8, 0.2))[0].with_vocabulary(),
    }
    rest |= {
        "Corpus.concat": lambda: fastdbe.Corpus.concat([held, corpus]),
        "Corpus.with_period": lambda: corpus.with_period("month"),
        "Corpus.summary": corpus.summary,
        "DocumentVectorizer": lambda: DocumentVectorizer().fit_transform(
            pd.DataFrame({"text": corpus.column("text"), "time": corpus.dates(range(len(corpus)))})
        ),
    }
    for name, call in rest.items():
        call()
        yield name
    plots = {
        "word_path": lambda **ax: plot.word_path(model, WORD, **ax),
        "similarity": lambda **ax: plot.similarity(model, WORD, OTHER, **ax),
        "trajectory": lambda **ax: plot.trajectory(model, WORD, labels=4, **ax),
        "senses": lambda **ax: plot.senses(model, WORD, **ax),
        "axis": lambda **ax: plot.axis(model, WORD, LOW, HIGH, **ax),
        "polarization": lambda **ax: plot.polarization(model, **groups, **ax),
        "effects": lambda **ax: plot.effects(model.changes(), **ax),
        "collocates": lambda **ax: plot.collocates(model, WORD, busiest, **ax),
        "frequency": lambda **ax: plot.frequency(model, WORD, **ax),
        "attention": lambda **ax: plot.attention(model, **ax),
        "importance": lambda **ax: plot.importance(model, **ax),
        "training_curve": lambda **ax: plot.training_curve(model, **ax),
        "lines": lambda **ax: plot.lines(model.history, x="epoch", y="loss", **ax),
        "tsne": lambda **ax: plot.tsne(model, model.words[200:400], **ax),
    }
    if model.communities:
        plots["communities"] = lambda **ax: plot.communities(model, WORD, **ax)
    for name, draw in plots.items():
        draw(ax=Figure().subplots())
        yield f"plot.{name}"
    for baseline in (baselines.skipgram, baselines.histwords, baselines.incremental):
        baseline(corpus.take(slice(None, None, LM_STEP)).with_vocabulary())
        yield f"baselines.{baseline.__name__}"
    early = fastdbe.train(corpus.select(period=corpus.periods[:-1]).with_vocabulary(), **training)
    for name, part in (("early", early.corpus), ("last", held)):
        columns = {"text": part.column("text"), "time": part.dates(range(len(part)))}
        pd.DataFrame(columns).to_parquet(folder / f"{name}.parquet")
    yield None
    early.update(held)
    yield "update"
    evaluate.run_all(model, studies=["likelihood", "hashtag", "smoothness"], max_tokens=200_000)
    yield "evaluate"
    fastdbe.tune(corpus, {"smoothing": [10, 100]}, epochs=3)
    yield "tune"
    part = corpus.take(slice(None, None, LM_STEP)).with_vocabulary()
    part.save(folder / "part")
    yield None
    lm = fastdbe.lm.train(part, community="party", by_period=True, hidden=16, epochs=1)
    yield "lm.train"
    lm.perplexity(part)
    yield "lm.perplexity"
    lm.community_probabilities(["Secure the border."])
    yield "lm.community_probabilities"
    lm.community_changes()
    yield "lm.community_changes"
    lm.plot(ax=Figure().subplots())
    yield "lm.plot"


def commands(source, reading, training, folder):
    """The same for the command line."""
    run, groups = folder / "run", ["0", "1", "--column", "party"]
    part, lm = folder / "part", folder / "lm"
    flags = [f"--{name}={value}" for name, value in reading.items()] + ["--feature=party"]
    flags += ["--community=party"] * ("community" in training)
    period = [flag for flag in flags if flag.startswith("--period")]
    lines = {
        "info": [],
        "demo": ["--out", folder / "demo"],
        "train early": [folder / "early.parquet", "--out", folder / "before", *period],
        "update": [folder / "before", folder / "last.parquet", "--out", folder / "after"],
        "train": [source, "--out", run, *flags],
        "changes": [run],
        "explain": [run],
        "community-changes": [run, "--column", "party"],
        "differences": [run, *groups],
        "polarization": [run, *groups],
        "frequency-changes": [run],
        "axis": [run, WORD, "--low", ",".join(LOW), "--high", ",".join(HIGH)],
        **{name: [run, WORD] for name in ("examples", "trajectory", "collocates", "frequencies")},
        **{name: [run, WORD] for name in ("uses", "neighbors", "senses")},
        **{name: [run] for name in ("attention", "importance", "report", "export")},
        "feature-vectors": [run, "party"],
        "evaluate": [run, "--study=likelihood,hashtag,smoothness", "--max-tokens=200000"],
        "lm train": [part, "--out", lm, "--community=party", "--hidden=16", "--epochs=1"],
        "lm perplexity": [lm, part],
        "lm changes": [lm, part],
        "lm train plain": [part, "--out", folder / "plain", "--hidden=16", "--epochs=1"],
        "lm gain": [folder / "plain", lm, part],
        "lm classify": [lm, "Secure the border."],
        "lm plot": [lm, "--out", folder / "map.png"],
    }
    for name, arguments in lines.items():
        words = [word for word in name.split() if word not in SETUP]
        command = [sys.executable, "-m", "fastdbe", *words, *map(str, arguments)]
        subprocess.run(command, check=True, stdout=subprocess.DEVNULL)
        yield f"fastdbe {name}" if len(words) == len(name.split()) else None


def timed(names):
    seconds, began = {}, perf_counter()
    for name in names:
        seconds[name], began = perf_counter() - began, perf_counter()
    seconds.pop(None, None)
    return seconds


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("shapes", nargs="*", default=list(SHAPES))
    parser.add_argument("--tweets", type=int, default=8_000, help="in the small input")
    parser.add_argument("--no-commands", action="store_true")
    args = parser.parse_args()
    logging.disable(logging.WARNING)
    warnings.simplefilter("ignore")
    columns = ["time", "author", "text"]
    tweets = pd.concat(pd.read_parquet(name, columns=columns) for name in sorted(glob(TWEETS)))
    tweets["author"] = tweets["author"].factorize()[0]
    tweets["party"] = tweets["author"] % 2
    for shape in args.shapes:
        table = {}
        for size, count in (("small", args.tweets), ("large", 10 * args.tweets)):
            with tempfile.TemporaryDirectory() as folder:
                job = (
                    *SHAPES[shape](tweets.sample(count, random_state=0), Path(folder)),
                    Path(folder),
                )
                table[size] = timed(calls(*job)) | timed(() if args.no_commands else commands(*job))
        table = pd.DataFrame(table).eval("growth = large / small").sort_values("large")
        print(f"\n{shape}, seconds\n{table[::-1].round(2).to_string()}", flush=True)


if __name__ == "__main__":
    main()
