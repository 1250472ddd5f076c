"""What follows from word counts alone: subsampling, step sizes and the hot rows."""

from dataclasses import dataclass

import numpy as np

from fastdbe.embeddings.settings import Settings

#: A row takes full steps if it trains at most this often in a run. Past that, its steps shrink
#: with the square root, as AdaGrad's would.
FULL_STEP_USES = 400
#: `subsample="auto"` is the frequency of a word with this many uses, or else the least.
AUTO_USES, LEAST_THRESHOLD = 4_000, 1e-5
#: From this many tokens on, it also draws only this share of the negatives, or else the fewest.
LARGE_CORPUS, DRAWN_SHARE, FEWEST_DRAWN = 16_000_000, 0.6, 12
#: Roughly the curvature that one use of a word adds to the objective around its rows.
CURVATURE = 0.2
#: Threads keep their own copy of a row that a task touches about this often or more.
HOT_USES = 4
MAX_HOT = 1024


def step_sizes(frequency: np.ndarray, full: float) -> np.ndarray:
    """Step multipliers: 1 up to the frequency `full`, and then falling with its root."""
    return np.sqrt(full / np.maximum(frequency, full)).astype(np.float32)


def noise_weights(counts: np.ndarray) -> np.ndarray:
    """Negatives follow the unigram distribution to the power 0.75."""
    return np.maximum(counts, 1).astype(np.float64) ** 0.75


@dataclass
class Sampling:
    """For each word of the vocabulary."""

    frequency: np.ndarray  # its share of the tokens
    keep: np.ndarray  # the chance that one of its positions trains
    full_step: float  # the frequency up to which a row takes full steps
    drawn: float  # the share of the negatives that training draws
    step_scale: float  # less for a wide window's many gradients, and more for few negatives

    @classmethod
    def of(cls, counts: np.ndarray, settings: Settings) -> "Sampling":
        tokens = int(counts.sum())
        frequency, keep = counts / tokens, np.ones(len(counts))
        threshold, negatives, drawn = settings.subsample, settings.negatives, 1.0
        if isinstance(threshold, str):
            threshold = max(AUTO_USES / tokens, LEAST_THRESHOLD)
            if tokens >= LARGE_CORPUS and settings.bias:
                drawn = min(max(round(DRAWN_SHARE * negatives), FEWEST_DRAWN) / negatives, 1)
        if threshold:
            ratio = threshold / np.maximum(frequency, 1e-12)
            keep = np.minimum(np.sqrt(ratio) + ratio, 1)  # word2vec's rule
        full_step = FULL_STEP_USES / (tokens * settings.epochs)
        return cls(frequency, keep, full_step, drawn, min(2 / settings.window, 1) / drawn**0.5)

    @property
    def kept(self) -> float:
        """The share of all positions that train."""
        return float((self.frequency * self.keep).sum())

    @property
    def thinning(self) -> np.ndarray:
        """What thinning words and negatives adds to each log odds, which biases carry meanwhile."""
        return np.log(self.keep / self.kept / self.drawn).astype(np.float32)

    @property
    def thresholds(self) -> np.ndarray | None:
        return None if self.keep.min() == 1 else (self.keep * (2**32 - 1)).astype(np.uint32)

    @property
    def context_rate(self) -> np.ndarray:
        return step_sizes(self.frequency * self.kept, self.full_step) * np.float32(self.step_scale)

    def target_rate(self, words: np.ndarray, shares: np.ndarray | float = 1) -> np.ndarray:
        """The step multipliers of rows that get these shares of their words' uses."""
        frequency = (self.frequency * self.keep)[words] * shares
        return step_sizes(frequency, self.full_step) * np.float32(self.step_scale)

    @property
    def curvature(self) -> np.ndarray:
        return (CURVATURE * self.kept * self.frequency * self.context_rate).astype(np.float32)

    def hot_words(self, tokens: np.ndarray) -> np.ndarray:
        """How many leading words are hot in tasks of these sizes."""
        leading = np.sort(self.frequency[:MAX_HOT])[::-1]
        return np.searchsorted(-leading, -HOT_USES / np.maximum(tokens * self.kept, 1))
