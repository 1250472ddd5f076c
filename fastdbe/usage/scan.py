"""Test a batch of words, or of words in communities, and infer from all the tests together."""

from collections.abc import Sequence

import numpy as np
import pandas as pd

from fastdbe.usage._scores import test_segments
from fastdbe.usage.batches import MIN_USES, Batch
from fastdbe.usage.contrasts import lay_out, remove_strata
from fastdbe.usage.design import Design
from fastdbe.usage.drift import Drift
from fastdbe.usage.posterior import SIZES, fit_prior, likelihood, posterior
from fastdbe.usage.statistic import MIN_BUCKETS, MIN_EACH_SIDE, Tests, estimate, weigh
from fastdbe.usage.timing import Projections, locate

# With less chance than this and no sign of a change, a mean effect shows only how rare the word is.
UNLIKELY = 0.1

INTEGERS = ["word", "community", "uses", "changepoint", "low", "high", "shape"]
FLOATS = ["effect", "effect_low", "effect_high", "p_value", "p_interaction"]
BY_SIZE = ["ratios", "effects", "ratios_apart"]


def gather(batches: list[dict[str, np.ndarray]], prior: Sequence[float] | None) -> pd.DataFrame:
    """The tests of all batches, with what is inferred from them together or from a `prior`."""
    blank = dict.fromkeys(INTEGERS, np.empty(0, int)) | dict.fromkeys(FLOATS, np.empty(0))
    blank |= dict.fromkeys(BY_SIZE, np.empty((0, len(SIZES))))
    columns = {
        name: np.concatenate([empty, *(batch[name] for batch in batches if batch)])
        for name, empty in blank.items()
    }
    ratios, effects, apart = map(columns.pop, BY_SIZE)
    shares = fit_prior(ratios) if prior is None else np.array(prior)
    found, sizes = pd.DataFrame(columns), posterior(ratios, shares)
    found.attrs["prior"] = shares.tolist()
    found["chance"] = sizes[:, 1:].sum(axis=1)
    unchanged = (found["chance"] < UNLIKELY) & (found["p_value"] > 0.5)
    found["score"] = np.where(unchanged, 0, np.vecdot(sizes, effects))
    compared = found["p_interaction"].notna()
    found["chance_apart"] = 0.0
    found.loc[compared, "chance_apart"] = posterior(apart[compared])[:, 1:].sum(axis=1)
    return found


def why_untested(design: Design, found: pd.DataFrame) -> list[str]:
    """A note if nothing could be tested, which a table would not tell from nothing changing."""
    if len(found) == 0:
        return [
            f"No word could be tested. One needs {MIN_USES} uses by {MIN_BUCKETS} witnesses, and "
            f"{MIN_EACH_SIDE} witnesses on each side."
        ]
    if design.communities is not None and found["p_interaction"].isna().all():
        return ["No word could be compared between two communities, so only q_within is given."]
    return []


def test_batch(design: Design, drift: Drift, batch: Batch) -> dict[str, np.ndarray]:
    """What `gather` needs of a batch whose contexts are as the space gives them.

    The contexts are left net of the drift and the controls.
    """
    layout = lay_out(design, batch)
    segments, buckets = layout.segments, design.buckets.take(batch.clusters)
    drift.remove(batch, layout)
    contexts = batch.contexts if layout.groups is None else batch.contexts.copy()
    remove_strata(design, batch, layout)
    if len(segments) == 0 or len(design.span_starts) < 2:
        return {}
    words = batch.words[np.searchsorted(batch.offsets, segments[:, 0], side="right") - 1]
    firsts = np.empty(0, np.int64)
    if design.communities is not None:
        firsts = np.flatnonzero(np.diff(words, prepend=-1, append=-1))
    uses = batch.weights, layout.contrasts, layout.spans, buckets
    tests = Tests(*test_segments(contexts, batch.contexts, *uses, segments, firsts))
    steps = weigh(tests)
    size = estimate(tests, steps)
    projections = Projections(tests.along, batch.weights, buckets, segments)
    timing = locate(projections, batch.periods, design, design.span_starts[tests.cut + 1])
    columns = {
        "word": words,
        "community": np.zeros_like(words),
        "uses": segments[:, 1] - segments[:, 0],
        "effect": size.effect,
        "effect_low": size.low,
        "effect_high": size.high,
        "p_value": steps.p_value,
        "p_interaction": np.full(len(words), np.nan),
        "ratios_apart": np.ones((len(words), len(SIZES))),
        **likelihood(steps, size.specificity)._asdict(),
        **timing._asdict(),
    }
    if design.communities is not None:
        apart = weigh(tests, apart=True)
        columns["community"] = design.communities[batch.clusters[segments[:, 0]]]
        columns["p_interaction"] = apart.p_value
        columns["ratios_apart"] = likelihood(apart, size.specificity).ratios
    return {name: values[~np.isnan(steps.p_value)] for name, values in columns.items()}
