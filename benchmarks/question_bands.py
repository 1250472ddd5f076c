"""How often the bands of `axis` and `polarization` hold the truth, in simulated text.

python -m benchmarks.question_bands [PERIODS]

Each period is a new draw of authors, each with a leaning of their own. Small and large periods
alternate. The truth is the mean over the large ones, or 0 where the groups are alike. The use of
"mixed" follows the forum, and each party is mostly in one forum or the other, by turns.
"""

import re
import sys

import numpy as np
import pandas as pd

import fastdbe

TOPIC_WORDS, LENGTH = 20, 12
LOW, HIGH = ([f"t{topic}w{i}" for i in range(5)] for topic in (0, 1))
AUTHORS = {"small": 16, "large": 64}
# The mean chance, in each party, that a word is used on topic 1 and not on topic 0.
CHANCES = {"alike": (0.5, 0.5), "apart": (0.25, 0.75)}


def simulate(periods: int, seed: int = 0) -> fastdbe.Model:
    rng, rows = np.random.default_rng(seed), []
    vocabulary = np.array([[f"t{i}w{j}" for j in range(TOPIC_WORDS)] for i in range(4)])
    for period in range(periods):
        for author in range(AUTHORS["large" if period % 2 else "small"]):
            party, size = author % 2, rng.integers(1, 6)
            about = {"time": 1000 + period, "author": f"{period}-{author}", "party": party}
            topics = [(None, topic) for topic in rng.integers(4, size=3)]
            about["forum"] = forum = int(rng.random() < (0.2, 0.8)[(party + period // 2) % 2])
            for word, chances in (CHANCES | {"mixed": [CHANCES["apart"][forum]] * 2}).items():
                leaning = rng.beta(6 * chances[party], 6 * (1 - chances[party]))
                topics += [(word, int(draw < leaning)) for draw in rng.random(size)]
            for word, topic in topics:
                text = vocabulary[topic, rng.integers(TOPIC_WORDS, size=LENGTH)].tolist()
                text[LENGTH // 2] = word or text[LENGTH // 2]
                rows.append(about | {"text": text, "coin": author // 2 % 2})
    return fastdbe.train(pd.DataFrame(rows), author="author", dim=16, epochs=2, threads=1)


def coverage(model: fastdbe.Model) -> pd.DataFrame:
    """For each band and size of period, the mean estimate and the share that hold the truth."""
    tables = {f"axis, {word}": model.axis(word, LOW, HIGH, where={"party": 0}) for word in CHANCES}
    for word in CHANCES:
        tables[f"polarization, {word}"] = model.polarization(0, 1, column="party", words=word)
    for word in ("mixed", "apart"):
        asked = {"column": "party", "words": word, "mix": "forum"}
        tables[f"polarization, {word}, one mix"] = model.polarization(0, 1, **asked)
    tables["polarization, all words"] = model.polarization(0, 1, column="party")
    tables["polarization, random groups"] = model.polarization(0, 1, column="coin")
    rows = []
    for name, table in tables.items():
        # Noise adds nothing to the signed square of a distance, so that is what is averaged.
        power = 1 if "position" in table else 2
        values = table["position" if power == 1 else "distance"].to_numpy()
        means = [np.nanmean(np.sign(v) * abs(v) ** power) for v in (values[::2], values[1::2])]
        levels = np.sign(means) * np.abs(means) ** (1 / power)
        truth = 0 if re.match("polarization, (alike|random|mixed)", name) else levels[1]
        for first, size in enumerate(AUTHORS):
            bands = table[first::2].dropna()
            held = ((bands["low"] <= truth) & (truth <= bands["high"])).mean()
            rows.append((name, size, levels[first], held, len(bands)))
    return pd.DataFrame(rows, columns=["band", "periods", "level", "coverage", "bands"])


if __name__ == "__main__":
    print(coverage(simulate(int(sys.argv[1]) if sys.argv[1:] else 1000)).round(3).to_string())
