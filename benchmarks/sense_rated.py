"""Compare senses and changes with people's: python -m benchmarks.sense_rated [--encoder NAME]

The lists are DWUG German and Spanish, with the lemma written in place of each rated use. A word has
a second sense if the annotators' second cluster holds a tenth of its uses. `--cache` keeps the
encoder's vectors in a file between runs, and `--speed` only times it.
"""

import argparse
import copy
import pickle
import time
from pathlib import Path

import numpy as np
import pandas as pd
from sklearn.metrics import adjusted_rand_score

from benchmarks import change_corpora
from benchmarks.data import DATA
from fastdbe import Corpus
from fastdbe.encoder.transformer import load_transformer, window

LISTS = {"german": "dwug_de", "spanish": "dwug_es"}


def rated_uses(language: str) -> pd.DataFrame:
    folder = DATA / "rated_change" / language
    uses = pd.read_parquet(folder / "uses.parquet").query(f"list == '{LISTS[language]}'")
    if language == "german":
        keys = ["word", "text", "start"]
        senses = pd.read_parquet(folder / "senses.parquet").drop_duplicates(keys)
        uses = uses.merge(senses[[*keys, "sense"]], how="left")
    texts = [use.text[: use.start] + use.word + use.text[use.end :] for use in uses.itertuples()]
    return uses.assign(text=texts, end=uses["start"] + uses["word"].str.len()).reset_index()


def corpus_of(language: str, uses: pd.DataFrame) -> Corpus:
    """The background is period 0. A rated word is unknown outside its own rated passages."""
    background = pd.read_parquet(DATA / "rated_change" / language / "background.parquet")
    frame = pd.concat([uses[["text", "period"]], background.assign(period=0)])
    corpus = Corpus.build(frame, time="period", period=None, max_words=None, progress=False)
    own = np.full(len(frame), -1)
    own[: len(uses)] = corpus.find_words(uses["word"].tolist())
    tokens = corpus.tokens.copy()
    (rated,) = np.nonzero(np.isin(tokens, own))
    rows = corpus.rows[np.searchsorted(corpus.ends, rated, "right")]
    tokens[rated[tokens[rated] != own[rows]]] = -1
    return corpus.replace(tokens=tokens)


def cached(name: str, path: Path):
    known = pickle.loads(path.read_bytes()) if path.exists() else {}

    def encoder(texts, starts, ends):
        windows = list(map(window, texts, starts, ends))
        if missing := [use for use in windows if use not in known]:
            vectors = load_transformer(name)(*zip(*missing, strict=True))
            known.update(zip(missing, vectors, strict=True))
            path.write_bytes(pickle.dumps(known))
        return np.stack([known[use] for use in windows])

    return encoder


def agreement(model, uses: pd.DataFrame, encoder) -> dict[str, float]:
    several, single = [], []
    for word, own in uses.dropna(subset="sense").groupby("word"):
        found = model.senses(word, encoder=encoder).uses.drop_duplicates("row")
        pairs = found.join(own["sense"].rename("true"), on="row", how="inner")
        if (own["sense"].value_counts(normalize=True).iloc[1:2] >= 0.1).any():
            several.append(adjusted_rand_score(pairs["true"], pairs["sense"]))
        else:
            single.append(found["sense"].nunique() == 1)
    figures = {"index": np.mean(several), "its error": np.std(several) / len(several) ** 0.5}
    return figures | {"words": len(several), "others whole": np.mean(single)}


def correlation(model, language: str, encoder) -> float:
    gold = pd.read_csv(
        DATA / "rated_change" / language / "gold.tsv", sep="\t", keep_default_na=False
    )
    gold = gold[gold["list"] == LISTS[language]]
    table = model.changes(1, 2, words=gold["word"], encoder=encoder).set_index("word")
    names = [model.words[i] for i in model.find_words(gold["word"].tolist())]
    return table["score"][names].set_axis(gold.index).corr(gold["graded"], method="spearman")


def shuffled(model, uses: pd.DataFrame, seed: int):
    """The same model, with each word's periods dealt to its uses at random."""
    corpus, blind = model.corpus, copy.copy(model)
    dealt = uses.groupby("word")["period"].transform(np.random.default_rng(seed).permutation)
    periods = np.where(corpus.rows < len(uses), dealt.to_numpy().take(corpus.rows, mode="clip"), 0)
    blind.corpus = corpus.replace(period_ids=periods)
    return blind


def speed(name: str, count: int) -> pd.Series:
    """Uses in a processor second. The plain model reads the same windows, 32 at a time."""
    import torch
    from transformers import AutoModel, AutoTokenizer

    torch.set_num_threads(1)
    uses = rated_uses("german").sample(count, random_state=0)
    places = [uses[column].tolist() for column in ("text", "start", "end")]
    texts = [text for text, *_ in map(window, *places)]
    ours, tokenizer = load_transformer(name), AutoTokenizer.from_pretrained(name)
    plain = AutoModel.from_pretrained(name).float().eval()
    marks = [time.process_time()]
    ours(*places)
    marks.append(time.process_time())
    with torch.inference_mode():
        for first in range(0, count, 32):
            plain(**tokenizer(texts[first : first + 32], padding=True, return_tensors="pt"))
    rates = count / np.diff([*marks, time.process_time()])
    return pd.Series({"fastdbe": rates[0], "plain float32": rates[1], "ratio": rates[0] / rates[1]})


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("languages", nargs="*", default=list(LISTS))
    parser.add_argument("--encoder")
    parser.add_argument("--cache", type=Path)
    parser.add_argument("--speed", type=int, metavar="USES")
    parser.add_argument("--threads", type=int)
    options, columns = parser.parse_args(), {}
    if options.speed:
        return change_corpora.show("Uses a second", speed(options.encoder, options.speed))
    encoders = {"no encoder": None}
    if name := options.encoder:
        encoders[name] = cached(name, options.cache) if options.cache else name
    for language in options.languages:
        uses = rated_uses(language)
        model = change_corpora.fit(corpus_of(language, uses), threads=options.threads)
        for blind, own in enumerate([model, *(shuffled(model, uses, seed) for seed in range(3))]):
            for name, encoder in encoders.items():
                figures = {"Spearman": correlation(own, language, encoder)}
                if "sense" in uses and blind < 2:
                    figures |= agreement(own, uses, encoder)
                columns[language, name, "shuffled" if blind else "dated", blind] = figures
    table = pd.DataFrame(columns).T.groupby(level=[0, 1, 2]).mean()
    change_corpora.show("Agreement with people", table)


if __name__ == "__main__":
    main()
