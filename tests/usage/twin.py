"""The estimator for one word, in float64 and as plainly as it can be put.

docs/method.md has the words. It builds every matrix that the product avoids: a row for each
use, and a fit for each candidate.
"""

from dataclasses import dataclass
from itertools import combinations

import numpy as np
from scipy import optimize, stats


@dataclass
class Word:
    """One entry for each use. `exposure` is witnesses × spans, or None outside a panel."""

    x: np.ndarray
    w: np.ndarray
    period: np.ndarray
    span: np.ndarray
    witness: np.ndarray
    bucket: np.ndarray
    stratum: np.ndarray
    exposure: np.ndarray | None

    def mean(self, values, among=slice(None)):
        return np.average(values[among], axis=0, weights=self.w[among])


def step_contrast(word, cut):
    """Being after a cut, less what each use's witness leads one to expect."""
    t = 1.0 * (word.span > cut)
    if word.exposure is None:
        return t - word.mean(t)
    exposure, observed = word.exposure[word.witness], np.bincount(word.span, word.w)
    rates = np.ones(len(observed))
    for _ in range(500):
        rates = observed / (word.w / (exposure @ rates) @ exposure)
    p = exposure[:, cut + 1 :] @ rates[cut + 1 :] / (exposure @ rates)
    same = word.witness == word.witness[:, None]
    n, after = same.sum(axis=1), same @ t
    one_sided = (1 - p) * ((after == n) - p**n) - p * ((after == 0) - (1 - p) ** n)
    return t - after / n + one_sided


def contrast(word, f):
    """The same for any profile f, and then less its stratum's mean."""
    levels = np.array([word.mean(f, word.span == s) for s in range(word.span.max() + 1)])
    c = f - levels[word.span]
    c += sum(rise * step_contrast(word, cut) for cut, rise in enumerate(np.diff(levels)) if rise)
    if word.stratum.any():
        c -= [word.mean(c, word.stratum == own) for own in word.stratum]
    return c


def scores(word, f):
    """The buckets' g and I, and the products g_a · g_b of different ones.

    All scores subtract one estimated mean, whose error would pass for agreement. A product's part
    in it follows from the variance of each bucket's own sum, which Hartley, Rao and Kiefer (1969)
    estimate without bias.
    """
    member = (word.bucket == np.unique(word.bucket)[:, None]) * word.w
    c, centred = contrast(word, f), word.x - word.mean(word.x)
    g, information = member * c @ centred, np.maximum(member @ (c * (f - word.mean(f))), 0)
    residuals, loadings, mass = member @ centred, member @ c, word.w.sum()
    h = member.sum(axis=1) / mass
    # E |residual_b|² = (1 − 2 h_b) v_b + h_b² Σ v, solved for the variances v.
    v = np.linalg.solve(np.diag(1 - 2 * h) + h[:, None] ** 2, np.vecdot(residuals, residuals))
    # The covariance of a bucket's score with its own sum, and then with the mean.
    own = (np.vecdot(g, residuals) + loadings * (v - h * v.sum()) / mass) / (1 - h)
    error = np.outer(own / mass - loadings * v.sum() / (2 * mass**2), loadings)
    return g, information, (g @ g.T + error + error.T) * (1 - np.eye(len(g)))


def p_value(word):
    """The tail of Σ_cuts Σ_pairs g_a · g_b / Σ I under flips of the buckets' signs."""
    parts = [scores(word, 1.0 * (word.span > cut)) for cut in range(word.span.max())]
    k = sum(pairs / information.sum() for _, information, pairs in parts)
    n, variance, skew = len(k), 2 * np.trace(k @ k), 8 * np.trace(k @ k @ k)
    freedom = np.clip(8 * variance**3 / max(skew, 1e-300) ** 2, 1, 1000)
    z = k.sum() / np.sqrt(variance * n / (n - 2))
    p = stats.chi2.sf(freedom + z * np.sqrt(2 * freedom), freedom)
    return max(1 - (1 - p) ** 1.5, 0.5 ** (n - 1))


def effect(word, f, choices=1):
    """The distance between the ends of the profile f, and its 95% interval."""
    g, information, pairs = scores(word, f)
    crossed = information.sum() ** 2 - information @ information
    squared, step = pairs.sum() / crossed, g.sum(axis=0) / information.sum()
    middle = word.mean(word.x) + (0.5 - word.mean(f)) * step
    # Each bucket's influence on the step and on the middle.
    member = (word.bucket == np.unique(word.bucket)[:, None]) * word.w
    residuals = word.x - word.mean(word.x) - np.outer(f - word.mean(f), step)
    u = (g - np.outer(information, step)) / np.sqrt(crossed)
    v = member @ residuals / word.w.sum() * information.sum() / np.sqrt(crossed)
    v += (0.5 - word.mean(f)) * u
    scale = 2 * (middle @ middle) ** 2 / (middle @ middle + np.sum(v**2)) + abs(squared) / 2
    r = squared / scale
    constant = 4 * sum((a @ b) ** 2 for a, b in combinations(u, 2)) / scale**2
    linear = ((2 - max(r, 0)) * u @ step - 4 * max(r, 0) * v @ middle) / scale
    slope, freedom = (
        linear @ linear / (step @ step / scale),
        round(crossed / np.sum(information**2)),
    )

    def end(far, level):
        q = stats.t.ppf(1 - level, freedom)
        return optimize.brentq(
            lambda d: (d - r) ** 2 - q**2 * (constant + slope * max(d, 0)), r, far
        )

    values = np.array([r, end(-50, 0.025 / choices), end(50, 0.025 / choices)])
    return np.sign(values) * np.sqrt(np.minimum(abs(values), 2))


def next_move(means, masses, known, noise, dimensions):
    """The posterior mean over all jumps and ramps, beside the `known` moves (periods × k)."""
    t = np.arange(len(means))
    ends = list(combinations(t, 2))
    candidates = np.array([np.clip((t - a) / (b - a), 0, 1) for a, b in ends])
    jump = np.array([b == a + 1 for a, b in ends])

    def misfit(moves):
        design, target = (np.sqrt(masses)[:, None] * part for part in (moves, means))
        return np.sum((target - design @ np.linalg.lstsq(design, target)[0]) ** 2)

    x = [(misfit(known) - misfit(np.column_stack([known, f]))) / noise for f in candidates]
    x = np.maximum(x, 1)
    logs = dimensions / 2 * (x - 1 - np.log(x)) - np.log(np.where(jump, jump.sum(), (~jump).sum()))
    chances = np.exp(logs - logs.max())
    return chances @ candidates / chances.sum()
