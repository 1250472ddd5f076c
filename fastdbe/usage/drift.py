"""The drift that all words share, and the scale of distances, from a sample of words."""

from typing import NamedTuple

import numpy as np

from fastdbe.support.arrays import aligned, ratio
from fastdbe.usage.contrasts import Layout, as_segments, lay_out
from fastdbe.usage.design import Design
from fastdbe.usage.native import loops
from fastdbe.usage.sample import MIN_USES, USES, Batch
from fastdbe.usage.table import Table

#: The drift is fitted to so many words, and needs a hundredth of them.
WORDS = 2_000
#: The standard deviation round 1 of a word's own part in the drift, so that 0 is two away. Without
#: it, a word that stood still while the others drifted is a finding (tests/change/test_drift.py).
PART_SPREAD = 0.5


class Drift(NamedTuple):
    """What all words share. In span s, a word whose mean context lies at m from the average
    word's is expected at offsets[s] + m + m @ slopes[s]. Without the slopes, the typical effect
    in benchmarks.change_halves is a quarter larger."""

    offsets: np.ndarray  # spans × WIDTH
    slopes: np.ndarray  # spans × WIDTH × WIDTH
    course: np.ndarray  # at each cut, the step of the offsets along their main direction
    scale: float  # puts unrelated words 1 apart
    noise: float  # the mean squared distance of a use from its word's mean, on that scale
    dimensions: float  # the effective number of coordinates among which that is shared
    distance: float  # the furthest that the average word's context lies apart in two spans

    def centre(self, design: Design, batch: Batch) -> Batch:
        """Set each context against the average word's at its time, and scale it."""
        contexts = batch.contexts - self.offsets[design.span_of[batch.periods]]
        return batch._replace(contexts=contexts * np.float32(self.scale))

    def remove(self, design: Design, batch: Batch, layout: Layout) -> None:
        """Take each run's part in the drift out of its contexts, and scale them, in place.

        Words follow the language more or less, so that part is fitted: from none, since a word
        that stood still has not changed, to twice the usual.
        """
        spans = design.span_of.take(batch.periods)
        uses = batch.contexts, batch.weights, spans, layout.contrasts, layout.edges
        noise = self.noise / (self.scale * PART_SPREAD) ** 2 / loops.WIDTH
        loops.remove_drift(*uses, self.offsets, self.slopes, self.course, self.scale, noise)


class Moments(NamedTuple):
    """What the fit needs of some words."""

    means: np.ndarray  # words × WIDTH
    noise: np.ndarray  # of each mean
    variances: np.ndarray  # of the uses round it
    residuals: np.ndarray  # words × WIDTH: of one use
    shares: np.ndarray  # words × spans
    scores: np.ndarray  # segments × cuts × WIDTH
    owners: np.ndarray  # segments × WIDTH: the mean of each one's word
    responses: np.ndarray  # segments × cuts × spans: what moving a span's contexts adds to a score


def sample_words(design: Design) -> tuple[np.ndarray, int]:
    """Some words spread over the frequent ones, and how many uses to read of each."""
    counts = design.counts.sum(axis=0)
    # Where enough others are left, the most frequent are passed over: finding their uses is slow.
    words = np.argsort(-counts, kind="stable")[: 3 * WORDS]
    words = words[min(int(np.sum(counts > 5 * USES)), int(np.sum(counts >= MIN_USES)) // 10) :]
    words = words[counts[words] >= min(MIN_USES, counts.max())]
    words = np.sort(words[:: -(-len(words) // WORDS)])
    # In all, so many times one word's uses that the drift adds next to nothing to its noise.
    return words, min(USES * WORDS // 10 // len(words), USES)


def moments(design: Design, batch: Batch) -> Moments:
    layout, weights, firsts = lay_out(design, batch), batch.weights, batch.offsets[:-1]
    spans = batch.buckets, design.span_of.take(batch.periods), len(design.span_starts)
    words, parts = (
        Table(*loops.tabulate(batch.contexts, weights, layout.contrasts, *spans, segments))
        for segments in (as_segments(batch.offsets), layout.segments)
    )
    masses = words.masses.sum(axis=1)
    means = words.sums.sum(axis=1) / masses[:, None]
    overlap = np.add.reduceat(weights**2, firsts, dtype=float)
    squares = np.add.reduceat(
        weights * np.vecdot(batch.contexts, batch.contexts), firsts, dtype=float
    )
    variances = squares / masses - np.vecdot(means, means)
    noise = ratio(variances * overlap, masses**2 - overlap)

    loadings = parts.loadings.sum(axis=1)[..., None] / parts.masses.sum(axis=1)[:, None, None]
    scores = parts.scores - loadings * parts.sums.sum(axis=1)[:, None]
    responses = parts.loadings.mT - loadings * parts.masses[:, None]
    each = means, noise, variances, batch.contexts[firsts] - means, words.masses / masses[:, None]
    return Moments(*each, scores, means[layout.words], responses)


def fit_drift(design: Design, parts: list[Moments]) -> Drift:
    """The drift of a sample of words, with the scale on which unrelated words lie 1 apart."""
    offsets = np.zeros((len(design.span_starts), loops.WIDTH), np.float32)
    slopes = np.zeros((*offsets.shape, loops.WIDTH), np.float32)
    if not any(len(part.means) for part in parts):
        return Drift(offsets, slopes, offsets[1:, 0].copy(), 1.0, 0.0, 1.0, 0.0)
    joined = map(np.concatenate, zip(*parts, strict=True))
    means, noise, variances, residuals, shares, scores, owners, responses = joined
    information = np.sum(responses * np.triu(np.ones(responses.shape[1:]), 1), axis=-1)
    rows = (information > 1e-3).any(axis=1)
    if rows.sum() >= WORDS // 100:
        owners = owners[rows] - means.mean(axis=0)
        offsets, slopes = _regress(scores[rows], responses[rows], information[rows], owners)
        slopes -= np.tensordot(shares.mean(axis=0), slopes, 1)
    means = means - shares @ offsets
    centre = means.mean(axis=0)
    spread = np.sum((means - centre) ** 2, axis=1).mean()
    spread = max(spread - noise.mean(), noise.mean() / len(noise))
    scale = (2 * spread) ** -0.5 if spread > 1e-12 else 1.0
    offsets, table = (centre + offsets).astype(np.float32), aligned(slopes.shape, np.float32)
    table[:] = slopes
    course = np.diff(np.linalg.svd(offsets - offsets.mean(axis=0), False)[0][:, 0])
    covariance = (residuals.T @ residuals).astype(float)
    dimensions = max(np.trace(covariance) ** 2 / (np.square(covariance).sum() or 1), 1)
    sure = offsets[_well_attested(design)]
    distance = scale * np.linalg.norm(sure[:, None] - sure, axis=-1).max()
    figures = scale, scale**2 * variances.mean(), dimensions, distance
    return Drift(offsets, table, course, *map(float, figures))


def _well_attested(design: Design) -> np.ndarray:
    """The spans that have more than a few stray witnesses."""
    present = np.zeros((len(design.span_starts), len(design.buckets)), bool)
    present[design.span_of[design.cells[:, 0]], design.cells[:, 1]] = True
    witnesses = present.sum(axis=1)
    return np.asarray(witnesses >= min(loops.MAX_BUCKETS, witnesses.max() / 4))


def _regress(
    scores: np.ndarray, responses: np.ndarray, information: np.ndarray, means: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """The offsets that make the words' scores sum to zero, and the slopes on their `means`.

    A word weighs the inverse of its misfit plus the median one, as under a Student distribution,
    so that the words that really changed have little say. The slopes have a ridge of the mean
    eigenvalue, and are kept as far as different words agree on them (James and Stein).
    """
    usable = information > 1e-3
    precision = ratio(1, information * usable.sum(axis=1, keepdims=True), usable)
    residuals, n_spans = scores, responses.shape[-1]
    for _ in range(6):
        misfit = np.vecdot(np.vecdot(residuals, residuals), precision)
        weights = ratio(1, misfit + np.median(misfit)).astype(np.float32)
        solve = np.zeros((n_spans, n_spans - 1), np.float32)
        solve[1:] = np.linalg.pinv(np.tensordot(weights, responses, 1)[:, 1:], 1e-6)
        offsets = solve @ np.tensordot(weights, scores, 1)
        residuals = scores - responses @ offsets
    if len(scores) < 10 * loops.WIDTH:  # too few words for so many slopes
        return offsets, np.zeros((n_spans, loops.WIDTH, loops.WIDTH), np.float32)

    says = weights * np.maximum(information, 0).sum(axis=1)
    says = ratio(says, says.sum()).astype(np.float32)
    centre = says @ means
    covariance = (means - centre).T * says @ (means - centre)
    variances, axes = np.linalg.eigh(covariance)
    whitening = axes / np.sqrt(np.maximum(variances, 0) + variances.mean() + 1e-12)
    white, pulls = (means - centre) @ whitening, weights[:, None, None] * residuals
    total = np.tensordot(pulls, white, (0, 0))  # cuts × WIDTH × coordinates of a mean
    chance = np.square(pulls).sum(axis=(1, 2)) @ np.vecdot(white, white)
    agreement = max(1 - float(ratio(chance, np.square(total).sum())), 0)
    slopes = agreement * whitening @ np.tensordot(solve, total, 1).mT
    return offsets - centre @ slopes, slopes
