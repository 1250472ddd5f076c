"""The drift that all words share, and the scale of distances, from a sample of words."""

from functools import partial
from typing import NamedTuple

import numpy as np

from fastdbe.support.arrays import aligned, ratio
from fastdbe.usage import _loops
from fastdbe.usage.batches import MAX_USES, MIN_USES, Batch
from fastdbe.usage.contrasts import Layout, lay_out
from fastdbe.usage.design import Design

# The sample: a hundred times one word's uses, so that it adds a hundredth to that word's noise.
USES, WORDS = 100 * MAX_USES, 2_000
# Fewer words are no language to set a word against; and the slopes need ten for each coordinate.
MIN_WORDS, SLOPE_WORDS = 20, 10 * _loops.WIDTH
REWEIGHTINGS = 6
PART_SPREAD = 0.5  # the standard deviation round 1 of a word's part in the drift: 0 is two away


class Drift(NamedTuple):
    """What all words share. In span s, a word whose mean context lies at m from the average
    word's is expected at offsets[s] + m + m @ slopes[s]."""

    offsets: np.ndarray  # spans × WIDTH
    slopes: np.ndarray  # spans × WIDTH × WIDTH
    course: np.ndarray  # at each cut, the step of the offsets along their main direction
    scale: float  # puts unrelated words 1 apart
    variance: float  # of a coordinate among one word's uses, before scaling

    @property
    def distance(self) -> float:
        """The furthest that the average word's context lies apart in two spans."""
        steps = self.offsets[:, None] - self.offsets
        return self.scale * float(np.linalg.norm(steps, axis=-1).max())

    def remove(self, batch: Batch, layout: Layout) -> None:
        """Take each run's part in the drift out of its contexts, and scale them, in place.

        Words follow the language more or less, so that part is fitted: from none, since a word
        that stood still has not changed, to twice the usual.
        """
        uses = batch.contexts, batch.weights, layout.spans, layout.contrasts, layout.edges
        noise = self.variance / PART_SPREAD**2
        _loops.remove_drift(*uses, self.offsets, self.slopes, self.course, self.scale, noise)


class Moments(NamedTuple):
    """What the fit needs of some words."""

    means: np.ndarray  # words × WIDTH
    noise: np.ndarray  # of each mean
    variances: np.ndarray  # of the uses round it
    shares: np.ndarray  # words × spans
    scores: np.ndarray  # segments × cuts × WIDTH
    owners: np.ndarray  # segments × WIDTH: the mean of each one's word
    responses: np.ndarray  # segments × cuts × spans: what moving a span's contexts adds to a score


def sample_words(design: Design) -> tuple[np.ndarray, int]:
    """A mask of words spread over the frequent ones, and how many uses to read of each."""
    counts = design.counts.sum(axis=0)
    words = np.argsort(-counts, kind="stable")[: 3 * WORDS]
    words = words[counts[words] >= min(MIN_USES, counts.max())]
    mask = np.zeros(len(counts), bool)
    mask[words[:: -(-len(words) // WORDS)]] = True
    return mask, min(USES // mask.sum(), MAX_USES)


def moments(design: Design, batch: Batch) -> Moments:
    layout, weights, n_spans = lay_out(design, batch), batch.weights, len(design.span_starts)
    runs = np.column_stack([batch.offsets[:-1], batch.offsets[1:]])
    sum_spans = partial(_loops.sum_segments, batch.contexts, cells=layout.spans, n_cells=n_spans)
    sums, by_span, squares = sum_spans(weights, runs)
    masses = by_span.sum(axis=1)
    means, shares = sums.sum(axis=1) / masses[:, None], by_span / masses[:, None]
    overlap = np.add.reduceat(weights**2, runs[:, 0], dtype=np.float64)
    variances = squares / masses - np.vecdot(means, means)
    noise = ratio(variances * overlap, masses**2 - overlap)

    segments = layout.segments
    scores = np.empty((len(segments), n_spans - 1, _loops.WIDTH), np.float32)
    responses = np.empty((len(segments), n_spans - 1, n_spans), np.float32)
    sums, by_span, _ = sum_spans(weights, segments)
    masses = by_span.sum(axis=1, keepdims=True)
    centres, parts = sums.sum(axis=1) / masses, by_span / masses
    for cut, contrasts in enumerate(layout.contrasts.T):
        sums, by_span, _ = sum_spans(weights * contrasts, segments)
        loadings = by_span.sum(axis=1, keepdims=True)
        scores[:, cut] = sums.sum(axis=1) - loadings * centres
        responses[:, cut] = by_span - loadings * parts
    owners = means[np.searchsorted(batch.offsets, segments[:, 0], side="right") - 1]
    return Moments(means, noise, variances, shares, scores, owners, responses)


def fit_drift(parts: list[Moments], n_spans: int) -> Drift:
    """The drift of a sample of words, with the scale on which unrelated words lie 1 apart."""
    offsets = np.zeros((n_spans, _loops.WIDTH), np.float32)
    slopes = np.zeros((n_spans, _loops.WIDTH, _loops.WIDTH), np.float32)
    if not parts:
        return Drift(offsets, slopes, np.zeros(n_spans - 1, np.float32), 1.0, 0.0)
    joined = map(np.concatenate, zip(*parts, strict=True))
    means, noise, variances, shares, scores, owners, responses = joined
    information = np.sum(responses * np.triu(np.ones(responses.shape[1:]), 1), axis=-1)
    rows = (information > 1e-3).any(axis=1)
    if rows.sum() >= MIN_WORDS:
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
    return Drift(offsets, table, course, float(scale), float(variances.mean()) / _loops.WIDTH)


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
    for _ in range(REWEIGHTINGS):
        misfit = np.vecdot(np.vecdot(residuals, residuals), precision)
        weights = ratio(1, misfit + np.median(misfit)).astype(np.float32)
        solve = np.zeros((n_spans, n_spans - 1), np.float32)
        solve[1:] = np.linalg.pinv(np.tensordot(weights, responses, 1)[:, 1:], 1e-6)
        offsets = solve @ np.tensordot(weights, scores, 1)
        residuals = scores - responses @ offsets
    if len(scores) < SLOPE_WORDS:
        return offsets, np.zeros((n_spans, _loops.WIDTH, _loops.WIDTH), np.float32)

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
