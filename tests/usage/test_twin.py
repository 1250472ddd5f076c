"""The product against the plain statement of the method, on each build of the loops."""

import importlib

import numpy as np
import pytest

from fastdbe import isa
from fastdbe.usage import agreement, contrasts, path, table
from fastdbe.usage.contrasts import lay_out
from fastdbe.usage.means import period_means
from fastdbe.usage.path import Cells, fit_path
from tests.usage import twin

BUILDS = ["_loops", "_loops_avx2"][: 1 + ("avx2" in isa.available())]


@pytest.fixture(params=BUILDS, autouse=True)
def _build(request, monkeypatch):
    for module in (agreement, contrasts, path, table):
        monkeypatch.setattr(
            module, "loops", importlib.import_module(f"fastdbe.usage.{request.param}")
        )


def case(trial, moving, layout, periods, authors, length):
    rng = np.random.default_rng(authors)
    people = np.r_[np.arange(authors), rng.integers(authors, size=max(4 * authors, 20 * periods))]
    dates = rng.integers(periods, size=len(people)) if layout != "apart" else people % periods
    genres = (rng.random(len(people)) < 0.3 + 0.4 * dates / periods).astype(str)
    made = trial(dates, people, control="genre" if layout == "controlled" else None, genre=genres)
    contexts = moving(1, dates >= periods // 2, length, authors=people)
    batch, design = made.holding(contexts), made.design
    assert (len(design.exposure) > 0) == (layout != "apart")
    uses = batch.contexts.astype(float), batch.weights.astype(float), batch.periods
    about = design.span_of[batch.periods], batch.witnesses, batch.buckets, batch.strata
    word = twin.Word(*uses, *about, design.exposure.astype(float) if layout != "apart" else None)
    return made, contexts, word


@pytest.mark.parametrize("layout", ["apart", "panel", "controlled"])
@pytest.mark.parametrize(("periods", "authors"), [(2, 7), (2, 17), (3, 9), (6, 48), (20, 130)])
def test_the_test_and_the_effect(trial, moving, layout, periods, authors):
    made, contexts, word = case(trial, moving, layout, periods, authors, 0.25)
    batch = made.holding(contexts)
    assert made.figures(contexts)["p_value"][0] == pytest.approx(twin.p_value(word), rel=0.02)

    profile = np.linspace(0, 1, periods, dtype=np.float32)[None, :, None] ** 2
    laid = lay_out(made.design, batch)
    masses = np.bincount(batch.periods, batch.weights)[None]
    laid = contrasts.along(made.design, batch, laid, profile[..., 0], masses)
    expected = twin.contrast(word, profile[0, word.period, 0].astype(float))
    np.testing.assert_allclose(laid.contrasts[:, 0], expected, atol=3e-3)
    gap = agreement.agree(batch, laid, profile).gap
    found = np.ravel([gap.distance(), *gap.interval(3)])
    expected = twin.effect(word, profile[0, word.period, 0].astype(float), 3)
    np.testing.assert_allclose(found * abs(found), expected * abs(expected), atol=2e-3)


@pytest.mark.parametrize("layout", ["apart", "panel", "controlled"])
def test_the_whole_estimate_of_a_clear_step(trial, moving, layout):
    made, contexts, word = case(trial, moving, layout, 6, 60, 2)
    row = made.figures(contexts).iloc[0]
    expected = twin.effect(word, 1.0 * (word.period >= 3))
    np.testing.assert_allclose(row[["effect", "effect_low", "effect_high"]], expected, atol=3e-3)


@pytest.mark.parametrize("layout", ["panel", "controlled"])
def test_the_periods_means_leave_no_score(trial, moving, layout):
    made, contexts, word = case(trial, moving, layout, 3, 200, 0)
    contexts[0, made.batch.documents, 2] += 3 * (
        word.stratum if word.stratum.any() else word.witness % 2
    )
    batch = made.holding(contexts)
    means = period_means(made.design, batch).values
    plain = np.array([word.mean(batch.contexts, word.period == t) for t in range(3)])
    pulls = np.array([word.w * twin.contrast(word, 1.0 * (word.period > cut)) for cut in (0, 1)])
    left, before = (
        np.linalg.norm(pulls @ (batch.contexts - m[word.period])) for m in (means, plain)
    )
    assert left < 0.05 * before


@pytest.mark.parametrize("truth", [[0, 0, 0.3, 0.3, 0.3], [0, 0.1, 0.2, 0.3, 0.4, 0.4, 0.4]])
def test_a_move_is_the_posterior_mean_of_all_candidates(truth):
    rng, n = np.random.default_rng(0), len(truth)
    masses = rng.integers(10, 60, n).astype(float)
    means = rng.normal(size=(n, 64)) * np.sqrt(2 / 64 / masses[:, None]) + 1
    means[:, 0] += truth
    sums = (masses[:, None] * means).astype(np.float32)
    cells = Cells(
        sums[None], masses[None], np.ones((1, n - 1), bool), np.array([2.0]), np.array([20.0])
    )
    found = fit_path(cells).moves[0]
    assert not found[:, 2:].any()
    np.testing.assert_allclose(
        found[:, 1], twin.next_move(means, masses, found[:, :1], 2, 20), atol=2e-3
    )
