from itertools import product

import numpy as np
import pytest
from scipy.stats import false_discovery_control

from fastdbe.change.relative import relative_change
from fastdbe.support._largest import largest
from fastdbe.usage import _loops, _scores, statistic
from fastdbe.usage.posterior import SIZES, likelihood, posterior
from fastdbe.usage.statistic import estimate, q_values, sign_flip_p, weigh
from fastdbe.usage.uses import quotas


def scan(contexts, clusters, spans, exposure=None, firsts=()):
    """Test words × uses × WIDTH contexts that share one layout, each cluster a bucket."""
    words, uses, width = contexts.shape
    exposure = np.empty((0, spans.max() + 1)) if exposure is None else exposure
    edges = uses * np.arange(words + 1)
    segments, weights = np.column_stack([edges[:-1], edges[1:]]), np.ones(words * uses, np.float32)
    clusters, spans = (np.tile(values, words).astype(np.int32) for values in (clusters, spans))
    contrasts = _loops.contrast_steps(weights, clusters, spans, segments, exposure.astype("f4"))
    contexts, buckets = contexts.reshape(-1, width).astype(np.float32), clusters.astype(np.uint8)
    about = weights, contrasts, spans, buckets, segments, np.array(firsts, np.int64)
    return statistic.Tests(*_scores.test_segments(contexts, contexts, *about))


def corrected_pairs(scores, loadings, residuals, masses):
    """The products of different buckets' scores, less the part of the mean's error."""
    total = masses.sum()
    shares = np.minimum(masses / total, 0.45)
    inflations, spread = 1 / (1 - 2 * shares), np.vecdot(residuals, residuals)
    variance = spread @ inflations / (1 + shares**2 @ inflations)
    excess = spread * inflations - (shares * inflations + 1) * shares * variance
    covariance = (np.vecdot(scores, residuals) + loadings * excess / total) / (1 - shares)
    errors = np.outer((covariance - loadings * variance / (2 * total)) / total, loadings)
    return (scores @ scores.T + errors + errors.T) * (1 - np.eye(len(scores)))


@pytest.mark.parametrize("buckets", [6, 7, 8, 9, 17, 48])
def test_the_sums_match_their_definition(buckets):
    rng = np.random.default_rng(buckets)
    clusters = np.sort(np.r_[np.arange(6 * buckets) % buckets, rng.integers(buckets, size=40)])
    spans = (np.arange(len(clusters)) + (rng.random(len(clusters)) < 0.1)) % 3
    contexts = rng.normal(size=(len(clusters), _loops.WIDTH)) + 0.2 * (spans[:, None] == 2)
    tests = scan(contexts[None], clusters, spans)
    member, centred = clusters == np.arange(buckets)[:, None], contexts - contexts.mean(axis=0)
    matrix = 0
    for cut in (0, 1):
        step = (spans > cut) - np.mean(spans > cut)
        scores, information = member * step @ centred, member @ step**2
        pairs = corrected_pairs(scores, member @ step, member @ centred, member.sum(axis=1))
        amount = information.sum()
        crossed = amount**2 - information @ information
        expected = pairs.sum(), np.sum(pairs**2), np.sum(scores**2), amount, crossed
        np.testing.assert_allclose(tests.steps[0, 0, cut].tolist(), expected, rtol=1e-3)
        matrix += pairs / amount
    matrix /= abs(matrix).max()
    expected = [np.sum(matrix * other) for other in (1, matrix, matrix @ matrix)]
    np.testing.assert_allclose(tests.verdicts[0, 0].tolist()[:3], expected, rtol=1e-3, atol=1e-3)
    assert (tests.cut[0], tests.verdicts["witnesses"][0, 0]) == (1, 2**buckets - 1)
    others = scores.sum(axis=0) - scores
    np.testing.assert_allclose(tests.along, np.vecdot(centred, others[clusters]), atol=1e-2)


def test_a_cut_needs_witnesses_on_both_sides():
    contexts = np.random.default_rng(0).normal(size=(1, 12, _loops.WIDTH))
    steps = weigh(scan(contexts, np.arange(12), np.repeat([0, 1, 2], [2, 5, 5])))
    assert steps.usable.tolist() == [[False, True]]
    assert np.isnan(weigh(scan(contexts, np.arange(12) // 3, np.arange(12) % 2)).p_value).all()


def test_a_step_that_all_communities_take_sets_none_apart():
    clusters, spans = np.repeat(np.arange(30), 4), np.arange(120) % 2
    contexts = np.random.default_rng(6).normal(size=(601, 120, _loops.WIDTH)) / 4
    contexts[:, :, 0] += spans
    contexts[:300:3, :, 1] += 2 * spans
    tests = scan(contexts, clusters, spans, firsts=[*range(0, 601, 3), 601])
    apart = weigh(tests, apart=True)
    assert weigh(tests).p_value.max() < 0.01
    assert apart.squared[:300:3].mean() == pytest.approx(4, rel=0.05)
    assert 0.005 < np.mean(apart.p_value[300:600] < 0.05) < 0.06
    assert np.isnan(apart.p_value[600])


@pytest.mark.parametrize("n_clusters", [3, 8, 21])
def test_contrasts_in_a_panel_match_their_definition(n_clusters):
    rng = np.random.default_rng(n_clusters)
    clusters = np.repeat(np.arange(n_clusters, dtype=np.int32), rng.integers(1, 9, n_clusters))
    spans, exposure = rng.integers(4, size=len(clusters), dtype=np.int32), rng.random((21, 4))
    weights, segments = np.ones(len(spans), np.float32), np.array([[0, len(spans)]])
    found = _loops.contrast_steps(weights, clusters, spans, segments, exposure.astype("f4"))
    uses, exposure, rates = np.bincount(clusters), exposure[:n_clusters], np.ones(4)
    for _ in range(200):
        rates = np.bincount(spans, minlength=4) / (uses / (exposure @ rates) @ exposure)
    for cut in range(3):
        late = exposure[:, cut + 1 :] @ rates[cut + 1 :] / (exposure @ rates)
        after = np.bincount(clusters, spans > cut)
        one_sided = ((after == uses) - late**uses) * (1 - late)
        one_sided -= ((after == 0) - (1 - late) ** uses) * late
        expected = (spans > cut) + (one_sided - after / uses)[clusters]
        np.testing.assert_allclose(found[:, cut], expected, atol=5e-3)


@pytest.mark.parametrize("shift", [0.0, 2.0])
@pytest.mark.parametrize("panel", [False, True])
def test_the_effect_is_the_squared_step_without_its_noise(shift, panel):
    rng = np.random.default_rng(1)
    clusters = np.repeat(np.arange(30), 4)
    spans = rng.integers(2, size=120) if panel else clusters % 3 // 2
    contexts = rng.normal(size=(500, 120, _loops.WIDTH)) / 4
    contexts += rng.normal(size=(500, 30, _loops.WIDTH))[:, clusters] / 4
    contexts[:, :, 0] += shift * spans
    evidence = weigh(scan(contexts, clusters, spans, np.full((30, 2), 0.5) if panel else None))
    assert evidence.squared.mean() == pytest.approx(shift**2, abs=0.03, rel=0.05)
    rate = np.mean(evidence.p_value < 0.05)
    assert rate == 1 if shift else 0.005 < rate < 0.06


def test_one_odd_cluster_does_not_make_the_others_agree():
    rng = np.random.default_rng(2)
    clusters = np.r_[np.arange(40), np.full(12, 40)]
    spans = np.r_[np.arange(40) % 2, np.ones(12, int)]
    contexts = rng.normal(size=(400, 52, _loops.WIDTH)) / 8
    contexts[:, 40:, 0] += 3
    evidence = weigh(scan(contexts, clusters, spans))
    assert abs(evidence.squared.mean()) < 0.01
    assert evidence.p_value.min() > 1e-4


@pytest.mark.parametrize("width", [1, 5, 50])
def test_the_tail_is_safe_against_every_flip_of_signs(width):
    signs = np.array(list(product([-1.0, 1.0], repeat=14)))
    scores = np.random.default_rng(width).normal(size=(14, width))
    pairs = scores @ scores.T * (1 - np.eye(14))
    moments = np.tile([0, np.sum(pairs**2), np.trace(pairs @ pairs @ pairs)], (len(signs), 1))
    moments[:, 0] = np.vecdot(signs @ pairs, signs)
    p = sign_flip_p(moments, np.full(len(signs), 14))
    for level in (0.05, 0.01, 0.001):
        assert np.mean(p < level) <= level
    assert np.mean(p < 0.05) > 0.01


def test_q_values_match_scipy_and_skip_missing():
    p = np.random.default_rng(3).random(50) ** 3
    q = q_values(np.insert(p, 7, np.nan))
    np.testing.assert_allclose(np.delete(q, 7), false_discovery_control(p))
    assert np.isnan(q[7])


def steps_of(lengths, n_spans, seed):
    """Words with a mean of length 1 that steps aside by `lengths` in the middle of the spans."""
    rng = np.random.default_rng(seed)
    spans = np.arange(120) % n_spans
    contexts = rng.normal(size=(len(lengths), 120, _loops.WIDTH)) * np.geomspace(0.4, 0.1, 64)
    contexts[:, :, 0] += 1
    contexts[:, :, 1] += lengths[:, None] * ((spans >= n_spans // 2) - 0.5)
    tests = scan(contexts, np.arange(120) // 3, spans)
    steps = weigh(tests)
    return steps, estimate(tests, steps)


@pytest.mark.parametrize("n_spans", [2, 6])
@pytest.mark.parametrize("length", [0, 0.3, 2])
def test_the_interval_covers_the_effect(length, n_spans):
    size = steps_of(np.full(300, length), n_spans, 4)[1]
    truth = length / np.sqrt(2 + length**2 / 2)
    covered = np.mean((size.low <= truth) & (truth <= size.high))
    assert 0.91 < covered < (0.99 if n_spans == 2 else 1.01)
    assert np.all((size.low <= size.effect) & (size.effect <= size.high))


@pytest.mark.parametrize("share", [0, 0.1, 0.9])
def test_the_prior_is_fitted_to_the_share_of_words_that_moved(share):
    moved = np.arange(400) < 400 * share
    steps, size = steps_of(0.8 * moved, 2, 5)
    ratios, effects = likelihood(steps, size.specificity)
    sizes = posterior(ratios)
    assert sizes[:, SIZES > 0.1].sum(axis=1).mean() == pytest.approx(share, abs=0.03)
    score = np.vecdot(sizes, effects)
    assert score[~moved].mean() < 0.05
    assert not share or score[moved].mean() == pytest.approx(0.8 / np.sqrt(2.32), abs=0.04)


def test_quotas_fill_the_thin_spans_first():
    counts = np.array([[5, 1000, 3], [1000, 1000, 0], [1000, 1000, 4]])
    assert quotas(counts, 105).tolist() == [[5, 35, 3], [50, 35, 0], [50, 35, 4]]


@pytest.mark.parametrize("width", [0, 3, 64, 65, 1000])
def test_largest(width):
    values = np.random.default_rng(width).normal(size=(20, width)).astype(np.float32)
    expected = np.argsort(-values, axis=1)[:, :6]
    padding = [(0, 0), (0, 6 - expected.shape[1])]
    np.testing.assert_array_equal(largest(values, 6), np.pad(expected, padding, constant_values=-1))


def test_relative_change():
    z = relative_change([[1, 2, 3, np.nan], [1, 2, np.nan, np.nan], [0.1, 0.1, 0.1, 0.1]])
    root = 1.5**0.5
    np.testing.assert_allclose(z, [[-root, 0, root, np.nan], [np.nan] * 4, [0] * 4], atol=1e-12)
