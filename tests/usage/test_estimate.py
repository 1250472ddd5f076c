"""What the figures promise, on contexts whose truth is known."""

from itertools import product

import numpy as np
import pytest
from scipy.stats import false_discovery_control

from fastdbe.usage import SHAPES, q_values
from fastdbe.usage.agreement import sign_flip_p
from fastdbe.usage.means import period_means


def distance(length):
    return length / np.sqrt(2 + length**2 / 2)


def panel(trial, periods, witnesses, words, uses=40):
    dates = np.repeat(np.arange(periods), uses)
    authors = np.random.default_rng(0).permutation(len(dates)) % witnesses
    return trial(dates, authors, words), dates, authors


@pytest.mark.parametrize(("periods", "witnesses"), [(6, 4), (6, 10), (6, 100), (48, 10)])
def test_a_switch_is_sized_and_dated_alike_wherever_it_lies(trial, moving, periods, witnesses):
    made, dates, authors = panel(trial, periods, witnesses, 12)
    for start in (1, periods // 2, periods - 1):
        found = made.figures(moving(12, dates >= start, 2, start, authors))
        assert found[["effect", "score"]].median().tolist() == pytest.approx([1, 1], abs=0.08)
        days = found[["changepoint", "changepoint_low", "changepoint_high", "onset", "settled"]]
        assert (days == start).all(axis=1).mean() >= 0.8
        assert found["shape"].mode()[0] == SHAPES.index("abrupt")


@pytest.mark.parametrize(("periods", "witnesses"), [(2, 6), (2, 60), (6, 10), (6, 100)])
def test_the_interval_holds_the_effect(trial, moving, periods, witnesses):
    made, dates, authors = panel(trial, periods, witnesses, 200, 30)
    for length in (0, 0.4, 2):
        found = made.figures(moving(200, dates >= 1, length, 1, authors))
        held = (found["effect_low"] <= distance(length)) & (
            distance(length) <= found["effect_high"]
        )
        assert 0.9 <= held.mean() < (1.01 if witnesses <= 10 else 0.995)
        assert found["effect"].between(found["effect_low"], found["effect_high"]).all()
        if length == 0:
            assert abs(found["effect"].median()) < 0.08
            assert (found["p_value"] < 0.05).mean() < 0.07


@pytest.mark.parametrize(
    ("path", "shape", "onset", "settled", "interval"),
    [
        ([0, 0.2, 0.4, 0.6, 0.8, 1], "gradual", 1, 5, (1, 5)),
        ([0, 0, 0.5, 0.5, 1, 1], "gradual", 2, 4, (2, 4)),
        ([0, 0.75, 0.75, 0.75, 1, 1], "gradual", 1, 4, (1, 1)),
        ([0, 0, 1, 1, 0, 0], "temporary", 2, 2, (2, 2)),
    ],
)
def test_paths_of_several_steps(trial, moving, path, shape, onset, settled, interval):
    made, dates, authors = panel(trial, 6, 100, 20, 150)
    found = made.figures(moving(20, np.array(path)[dates], 2, 2, authors)).median()
    assert found["effect"] == pytest.approx(1, abs=0.05)
    assert (SHAPES[int(found["shape"])], found["onset"], found["settled"]) == (
        shape,
        onset,
        settled,
    )
    assert (found["changepoint_low"], found["changepoint_high"]) == interval


@pytest.mark.parametrize("witnesses", [6, 10, 40])
def test_the_band_of_a_trajectory_holds(trial, moving, witnesses):
    made, dates, authors = panel(trial, 3, witnesses, 1)
    bands = []
    for seed in range(100):
        means = period_means(made.design, made.holding(moving(1, dates == 2, 0.8, seed, authors)))
        bands.append(means.distance(means.at(0))[1:, 1:])
    low, high = np.array(bands).swapaxes(0, 1)
    truth = np.array([0, distance(0.8)])
    assert ((low <= truth) & (truth <= high)).mean(axis=0).min() >= 0.9
    assert np.median(high - low, axis=0)[1] < (0.35 if witnesses < 40 else 0.25)


def test_a_cut_needs_witnesses_on_both_sides(trial, moving):
    dates = np.repeat([0, 1, 2], [2, 5, 5])
    assert trial(dates).figures(moving(1, dates > 0, 20))["changepoint"][0] == 2


def test_one_odd_witness_does_not_make_the_others_agree(trial, moving):
    authors, dates = (
        np.r_[np.arange(40), np.full(30, 40)],
        np.r_[np.arange(40) % 2, np.ones(30, int)],
    )
    found = trial(dates, authors, 300).figures(moving(300, 0.5 + (authors == 40), 4))
    assert abs((found["effect"] * found["effect"].abs()).mean()) < 0.01
    assert found["p_value"].min() > 1e-4


def test_a_step_that_all_communities_take_sets_none_apart(trial, moving):
    authors, dates = np.arange(360) // 4, np.arange(360) % 2
    made = trial(dates, authors, 150, "group", group=authors % 3)
    found = made.figures(moving(150, dates, 1))
    assert found["p_value"].max() < 0.01
    assert 0.005 < (found["p_apart"] < 0.05).mean() < 0.06
    found = made.figures(moving(150, dates * (authors % 3 == 0), 1)).query("community == 0")
    assert found["p_apart"].max() < 0.01


@pytest.mark.parametrize("share", [0, 0.1, 0.9])
def test_the_prior_is_fitted_to_the_share_of_words_that_moved(trial, moving, share):
    made, dates, _ = panel(trial, 2, 40, 300, 60)
    moved = np.arange(300) < 300 * share
    found = made.figures(moving(300, dates, 0.8 * moved))
    assert found["score"][~moved].mean() < 0.05
    assert (found["score"][~moved] == 0).mean() > 0.3
    assert not share or found["score"][moved].mean() == pytest.approx(distance(0.8), abs=0.04)
    assert (found["chance"] > 0.95).mean() == pytest.approx(share, abs=0.03)


@pytest.mark.parametrize("width", [1, 5, 50])
def test_the_tail_is_safe_against_every_flip_of_signs(width):
    signs = np.array(list(product([-1.0, 1.0], repeat=14)))
    scores = np.random.default_rng(width).normal(size=(14, width))
    pairs = scores @ scores.T * (1 - np.eye(14))
    moments = np.sum(pairs**2), np.trace(pairs @ pairs @ pairs), np.float64(14)
    p = sign_flip_p(np.vecdot(signs @ pairs, signs), *moments)
    for level in (0.05, 0.01, 0.001):
        assert np.mean(p < level) <= level
    assert np.mean(p < 0.05) > 0.01


def test_q_values_match_scipy_and_skip_what_was_not_tested():
    p = np.random.default_rng(3).random(50) ** 3
    q = q_values(np.insert(p, 7, np.nan))
    np.testing.assert_allclose(q, np.insert(false_discovery_control(p), 7, np.nan))
