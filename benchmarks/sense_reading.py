"""Print the senses of 30 words of a corpus, to be read: python -m benchmarks.sense_reading CORPUS

With --shuffles, also count the words with a sense gained or lost once the dates are shuffled.
"""

import argparse

import numpy as np

from benchmarks import change_corpora, sense_merged
from benchmarks.data import DATA
from fastdbe import Corpus

WORDS = {
    "tweets": "woke delta boosted tank mask shot strike relief cases bill house party court "
    "variant pump lead floor seat race power spring march border mandate testing climate bank "
    "plant drive curve",
    "reddit": "tank bar match mouse apple bug driver pitch scale bass batch court board run cell "
    "plant set draft game character class key spring date book interest pound shot ring stock",
    "dingler": "strom anker zug wasser leitung zelle netz spannung birne rad film feld widerstand "
    "motor welle lampe bürste element leiter kessel kupfer holz schwefel winter schraube "
    "durchmesser gewicht silber sand feder",
}


def corpus_of(name: str) -> Corpus:
    if name != "dingler":
        return sense_merged.corpus_of(name)
    return Corpus.build(
        DATA / "dingler" / "articles.parquet", time="year", period=10, progress=False
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("corpus", choices=WORDS)
    parser.add_argument("--shuffles", type=int, default=0)
    parser.add_argument("--threads", type=int)
    options = parser.parse_args()
    model = change_corpora.fit(corpus_of(options.corpus), threads=options.threads)
    words = WORDS[options.corpus].split()
    for word in words:
        senses = model.senses(word)
        print(f"\n{senses}")
        for use in senses.examples(1).itertuples():
            print(f"  {use.sense}:", *use.text[max(use.start - 50, 0) : use.end + 50].split())
    shares = [sense_merged.moved(model, words)]
    for seed in range(options.shuffles):
        shares.append(sense_merged.moved(sense_merged.shuffled(model, seed), words))
    print(
        f"\nWords with a sense gained or lost: {shares[0]:.2f}; shuffled: {np.round(shares[1:], 2)}"
    )


if __name__ == "__main__":
    main()
