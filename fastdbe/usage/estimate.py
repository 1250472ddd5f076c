"""The estimator, from a batch of uses to every figure of a change. tests/usage/twin.py restates it.

1. `agreement` tests for a step at any cut between spans. That gives the p-value.
2. Where it is under LEVEL, `path` fits jumps and ramps to the `table`, and `dates` reads them.
   Any other word is taken to stand still, and is split where its uses say most.
3. `agreement` measures the gap between the two ends of that profile. `distance` makes the effect
   and its interval of it, and `score` its posterior mean.
"""

from collections.abc import Sequence

import numpy as np
import pandas as pd

from fastdbe.support.arrays import ratio
from fastdbe.usage.agreement import Agreement, agree
from fastdbe.usage.contrasts import Layout, along, lay_out, run_of
from fastdbe.usage.dates import Dates, pace, read_dates, undated
from fastdbe.usage.design import Design
from fastdbe.usage.distance import LEVEL, Gap
from fastdbe.usage.path import Cells, fit_path
from fastdbe.usage.sample import Batch
from fastdbe.usage.score import SIZES, fit_prior, likelihood, posterior
from fastdbe.usage.table import Table

Estimates = dict[str, np.ndarray]
_WHOLE_NUMBERS = ["word", "community", *Dates._fields]
_FRACTIONS = ["mass", "p_value", "p_apart", "effect", "effect_low", "effect_high"]


def estimate(design: Design, batch: Batch, layout: Layout) -> Estimates:
    """The figures of each segment that can be tested, all but its score."""
    if not len(layout.segments) or not design.cuts.size:
        return {}
    test = agree(batch, layout, design.cuts[None], apart=True)
    (tested,) = np.nonzero(~np.isnan(test.p_value))
    if not len(tested):
        return {}
    test = test.take(tested)
    layout = layout._replace(segments=layout.segments[tested], words=layout.words[tested])
    counts, masses = _by_period(design, batch, layout)

    (moved,) = np.nonzero(test.p_value < LEVEL)
    cells = _cells(design, batch, layout, test, moved)
    path, cuts = fit_path(cells), test.information.argmax(axis=1)
    profiles, cuts[moved] = design.cuts.T[cuts], test.best[moved]
    profiles[moved], fitted = read_dates(path, cells, counts[moved])

    gap, dated = test.gap, np.ones(len(moved), bool)
    if len(design.span_of) > 2:
        ends = agree(batch, along(design, batch, layout, profiles, masses), profiles[..., None])
        # A path with too few witnesses at one end gives way to the test's best cut.
        gap = Gap(*np.where(np.isnan(ends.p_value), test.gap, ends.gap))
        dated = ~np.isnan(ends.p_value[moved])
    dates = undated(counts, design.span_starts[cuts + 1])
    occam, choices = np.zeros(len(tested)), np.ones(len(tested))
    occam[moved], choices[moved] = path.occam, path.choices
    for values, found in zip(dates, fitted, strict=True):
        values[moved[dated]] = found[dated]
    profiles[moved[~dated]] = design.cuts.T[cuts[moved[~dated]]]

    low, high = gap.interval(choices)
    # A step too faint to be dated may still lie elsewhere than where the word was split.
    high = np.where(test.p_value < LEVEL, high, np.maximum(high, test.gap.interval()[1]))
    ratios, expected = likelihood(gap, occam)
    return {
        "word": batch.words[layout.words],
        "community": design.communities[batch.witnesses[layout.segments[:, 0]]],
        **dates._asdict(),
        "mass": masses.sum(axis=1),
        "p_value": test.p_value,
        "p_apart": test.p_apart,
        "effect": gap.distance(),
        "effect_low": low,
        "effect_high": high,
        "ratios": ratios,
        "expected": expected,
        "pace": pace(profiles[moved]),
    }


def estimates(design: Design, batch: Batch) -> Estimates:
    """`estimate`, for the words of a batch by themselves."""
    return estimate(design, batch, lay_out(design, batch)) if len(batch.words) else {}


def _by_period(design: Design, batch: Batch, layout: Layout) -> list[np.ndarray]:
    """Each segment's uses in each period, and their weight."""
    n, runs = len(design.span_of), run_of(layout.edges)
    cells, size = runs * n + batch.periods, (len(layout.edges) - 1) * n
    totals = (np.bincount(cells, weights, size).reshape(-1, n) for weights in (None, batch.weights))
    return [total[runs[layout.segments[:, 0]]] for total in totals]


def _cells(
    design: Design, batch: Batch, layout: Layout, test: Agreement, moved: np.ndarray
) -> Cells:
    """The tables of the words that `moved`, with the variance that their buckets show."""
    table = Table.of(design, batch, layout.segments[moved], layout.contrasts)
    gap, mass = test.take(moved).gap, table.masses.sum(axis=1)
    after = np.vecdot(table.masses, design.cuts.T[test.best[moved]])
    noise = gap.noise * after * (mass - after) / mass + 1e-9
    dimensions = np.clip(ratio(gap.noise * gap.seen, gap.along), 1, gap.dimensions)
    return Cells(table.adjusted(design), table.masses, table.open_cuts(), noise, dimensions)


def with_scores(batches: Sequence[Estimates], prior: Sequence[float] | None) -> pd.DataFrame:
    """The figures of all batches, with scores under a `prior`, by default the one that fits them.

    `chance` is the posterior probability of a change.
    """
    blank = dict.fromkeys(_WHOLE_NUMBERS, np.empty(0, int)) | dict.fromkeys(_FRACTIONS, np.empty(0))
    blank |= dict.fromkeys(["ratios", "expected"], np.empty((0, len(SIZES))))
    columns = {
        name: np.concatenate([empty, *(batch[name] for batch in batches if batch)])
        for name, empty in blank.items()
    }
    ratios, expected = columns.pop("ratios"), columns.pop("expected")
    shares = fit_prior(ratios) if prior is None else np.array(prior)
    sizes = posterior(ratios, shares)
    # With no sign of a change and the odds against one, the mean shows only how rare a word is.
    score = np.vecdot(sizes, expected) * ((sizes[:, 0] < 0.5) | (columns["effect"] > 0))
    found = pd.DataFrame(columns).assign(score=score, chance=1 - sizes[:, 0])
    found.attrs["prior"] = shares.tolist()
    return found
