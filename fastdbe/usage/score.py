"""How far each word moved, in the light of how far all words did: empirical Bayes.

A word's move is normal round zero, with an expected squared length s that is one of SIZES. Their
shares are fitted to all words, as in adaptive shrinkage (Stephens 2017). With the gap's D, its
noise N in ν dimensions, and ρ = s / (s + N), the likelihood of s against no change is

    L = ω (1 − ρ)^(ν / 2) exp(ν ρ (D + N) / 2N)

where ω is the prior chance of the dates that were chosen. The squared length to expect is
ρ² (D + N) + ρ N, and the score is the posterior mean of the distance that follows from it.
"""

import numpy as np

from fastdbe.usage.distance import Gap, relative

#: None, and from a twentieth of the distance between unrelated words to beyond it.
SIZES = np.append(0, 0.05**2 * 2.0 ** np.arange(11))
#: Stephens's penalty, which counts a doubtful word as unchanged, in words.
PSEUDO_WORDS = 9


def likelihood(gap: Gap, occam: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Words × SIZES: in proportion to L, and the distance to expect. `occam` is ln ω."""
    from scipy.special import softmax

    noise, freedom = gap.noise[:, None] + 1e-12, gap.dimensions[:, None]
    observed, reliability = np.maximum(gap.squared[:, None] + noise, 0), SIZES / (SIZES + noise)
    logs = freedom / 2 * (reliability * observed / noise - np.log1p(SIZES / noise))
    logs[:, 1:] += occam[:, None]
    expected = reliability**2 * observed + reliability * noise
    return softmax(logs, axis=1), relative(expected, gap.specificity[:, None])


def fit_prior(ratios: np.ndarray) -> np.ndarray:
    """The share of each size that fits all words best, by expectation and maximisation."""
    pseudo = np.append(PSEUDO_WORDS, np.full(len(SIZES) - 1, 1 / (len(SIZES) - 1)))
    prior = pseudo / pseudo.sum()
    for _ in range(200):
        prior = prior * (1 / (ratios @ prior) @ ratios) + pseudo
        prior /= prior.sum()
    return prior


def posterior(ratios: np.ndarray, prior: np.ndarray) -> np.ndarray:
    """The probability of each size for each word."""
    return np.asarray(ratios * prior / np.vecdot(ratios, prior)[:, None])
