"""The twin's gradient against finite differences, and the kernel against the twin.

These tests import NumPy and the kernel alone, so that they also run under qemu and sanitizers.
"""

import numpy as np
import pytest

from fastdbe import isa
from fastdbe.engine import _kernel
from fastdbe.engine.chunks import cut_pieces, group_pieces
from fastdbe.engine.job import Job, run
from fastdbe.engine.parameters import Chains, Parameters, new_rows
from tests.kernel import twin

WORDS, PERIODS, PERIOD, SEED, RATE = 11, 3, 1, 12345, 0.25
VARIANTS = [
    (attention, side)
    for attention in ("sum", "self", "context", "observed")
    for side in ("context", "target")
]


@pytest.fixture(params=isa.available())
def each_isa(request, monkeypatch):
    monkeypatch.setenv("FASTDBE_ISA", request.param)


def make_job(
    dim=5, window=2, negatives=3, block=32, lengths=(7, 1, 9, 5), feature_dims=(),
    attention="sum", side="context", community=False, periods=PERIODS, **options,
):  # fmt: skip
    rng = np.random.default_rng(dim)

    def chains(count):
        """Some hold still, and others have several rows."""
        made = Chains.cut(rng.random((periods, count)) < 0.5, dim)
        made.cells["shift"] = rng.normal(size=(periods, count)) * (periods > 1)
        made.scale[:] = rng.random(len(made.scale))
        return made

    def links(chains):
        precisions = rng.uniform(0, 3, (len(chains.rows), 2, 2)).astype(np.float32)
        precisions[chains.firsts, 0] = 0
        return precisions

    parameters = Parameters.plain(dim, new_rows(WORDS, dim), chains(WORDS))
    parameters.set_tables([np.zeros((3, size), np.float32) for size in feature_dims])
    slots = np.array([np.full(WORDS, -1), rng.permutation(WORDS) - 4], np.int32).clip(-1)
    if community:
        parameters.offsets = chains(WORDS - 4)
    for array in twin.read(parameters).values():
        array[...] = rng.normal(size=array.shape) * 0.5 / dim**0.25
    lengths = np.array(lengths)
    codes = [rng.integers(-1, 3, len(lengths), dtype=np.int32) for _ in feature_dims]
    for own in codes:
        own[0], own[-1] = 0, -1  # one document has every feature, and one has none

    def rates(count):
        return rng.uniform(0.5, 1, count).astype(np.float32)

    job = Job(
        parameters=parameters,
        tokens=rng.integers(-1, WORDS, lengths.sum(), dtype=np.int32),
        starts=np.cumsum(lengths) - lengths,
        ends=np.cumsum(lengths),
        pieces=cut_pieces(lengths),
        noise=_kernel.alias_table(np.arange(1.0, WORDS + 1)),
        window=window,
        negatives=negatives,
        block=block,
        context_rate=rates(WORDS),
        target_rate=rates(len(parameters.target.rows)),
        context_shrink=0.8,
        target_links=links(parameters.target),
        slots=slots if community else None,
        offset_rate=rates(len(parameters.offsets.rows)),
        offset_links=links(parameters.offsets),
        attention=attention,
        side=side,
        codes=codes,
        value_rates=[None if m == 1 else rates(3) for m in range(len(codes))],
        projection_rate=0.5,
        attention_rate=0.75,
        **options,
    )
    return job


def one_task(job, kind=_kernel.TRAIN, rate=RATE, **fields):
    task = np.zeros(1, _kernel.TASK)
    task["kind"], task["last"], task["seed"], task["rate"] = kind, len(job.pieces), SEED, rate
    task["period"], task["community"] = PERIOD, 1
    for name, value in fields.items():
        task[name] = value
    return task


def positions_of(job):
    drawn = _kernel.draw(job.noise, SEED, len(job.tokens) * job.negatives)
    drawn = drawn.reshape(-1, job.negatives)
    slots = np.full(WORDS, -1) if job.slots is None else job.slots[1]
    positions = []
    for document, (start, end) in enumerate(zip(job.starts, job.ends, strict=True)):
        for i in range(start, end):
            if job.tokens[i] < 0:
                continue
            near = range(max(start, i - job.window), min(end, i + job.window + 1))
            context = [job.tokens[j] for j in near if j != i and job.tokens[j] >= 0]
            candidates = [job.tokens[i], *drawn[len(positions) // job.block]]
            codes = [own[document] for own in job.codes]
            positions.append(twin.Position(context, candidates, PERIOD, slots, codes))
    return positions


def step_sizes(job):
    sizes = {
        "alpha": job.context_rate[:, None],
        "rho": job.target_rate[:, None],
        "bias": job.target_rate * job.learn_bias,
        "delta": job.offset_rate[:, None],
        "delta_bias": job.offset_rate * job.learn_bias,
        "a": job.attention_rate,
        "b": job.attention_rate,
    }
    for m, own in enumerate(job.value_rates):
        sizes |= {f"f{m}": 0 if own is None else own[:, None], f"W{m}": job.projection_rate}
    return sizes


def assert_update_matches(job, rate=RATE, **fields):
    """Word rows move after each block, and feature parameters after each batch of blocks."""
    theta, sizes, positions = twin.snapshot(job.parameters), step_sizes(job), positions_of(job)
    before = twin.snapshot(job.parameters)
    batch = -(-_kernel.BATCH // job.block) * job.block
    pending = dict.fromkeys(theta, 0)
    for first in range(0, len(positions), job.block):
        end = first + job.block
        block = positions[first:end]
        _, gradient = twin.log_likelihood(theta, block, job.attention, job.side)
        for name in theta:
            pending[name] += rate * sizes[name] * gradient[name]
            by_word = name in ("alpha", "rho", "bias", "delta", "delta_bias")
            if by_word or end % batch == 0 or end >= len(positions):
                theta[name] += pending[name]
                pending[name] = 0
    run(job, one_task(job, rate=rate, **fields))
    assert np.abs(theta["rho"] - before["rho"]).max() > 0.01
    for name, array in twin.snapshot(job.parameters).items():
        # bfloat16 keeps 8 bits of each operand, so its error is a share of the step.
        step = np.abs(theta[name] - before[name]).max(initial=0)
        tolerance = 1e-4 + (0.02 * step if isa.active() == "avx512bf16" else 0)
        np.testing.assert_allclose(array, theta[name], atol=tolerance, rtol=0, err_msg=name)
    dim = job.parameters.dim
    assert not job.parameters.context[:, dim:].any()
    assert not job.parameters.target.rows[:, dim + 1 :].any()
    assert not job.parameters.weights[: job.parameters.feature_rows + len(job.codes), dim:].any()


@pytest.mark.parametrize(("attention", "side"), VARIANTS)
def test_twin_matches_finite_differences(attention, side):
    job = make_job(3, lengths=(3, 3, 2), feature_dims=(2, 1, 2), community=True)
    theta, positions = twin.snapshot(job.parameters), positions_of(job)

    def objective():
        fit, at_fit = twin.log_likelihood(theta, positions, attention, side)
        prior, at_prior = twin.log_prior(theta, job)
        return fit + prior, {name: at_fit[name] + at_prior[name] for name in theta}

    gradient, rng = objective()[1], np.random.default_rng(0)
    for name, array in theta.items():
        direction = rng.normal(size=array.shape)
        theta[name] = array + 1e-6 * direction
        above = objective()[0]
        theta[name] = array - 1e-6 * direction
        below = objective()[0]
        theta[name] = array
        slope = np.sum(gradient[name] * direction)
        assert (above - below) / 2e-6 == pytest.approx(slope, abs=1e-6), name


@pytest.mark.parametrize(
    ("dim", "window", "negatives", "block"),
    [
        (1, 1, 1, 32),
        (15, 3, 5, 7),
        (16, 9, 17, 1),
        (37, 2, 3, 2),
        (100, 2, 20, 32),
        (131, 5, 6, 50),
    ],
)
def test_plain_update(each_isa, dim, window, negatives, block):
    assert_update_matches(make_job(dim, window, negatives, block, lengths=(7, 1, 70, 5)), 0.03)


def test_steps_of_repeated_and_much_pulled_words_are_capped(each_isa):
    """One word fills the document, and another is every negative."""
    job = make_job(negatives=2, lengths=(6,), step_cap=0.01)
    job.tokens[:], job.noise = 3, _kernel.alias_table(np.eye(WORDS)[4])
    before, positions = twin.snapshot(job.parameters), positions_of(job)
    _, gradient = twin.log_likelihood(before, positions, "sum", "context")
    run(job, one_task(job))
    step = {k: v - before[k] for k, v in twin.snapshot(job.parameters).items()}
    np.testing.assert_allclose(step["alpha"], 0.01 / 6 * gradient["alpha"], atol=1e-6)
    rows = job.parameters.target.cells["row"][PERIOD]
    np.testing.assert_allclose(step["rho"][rows[3]], 0.01 / 6 * gradient["rho"][rows[3]], atol=1e-6)
    assert step["bias"][rows[4]] == pytest.approx(-0.01, rel=1e-3)


def test_steps_shrink_where_a_word_fills_a_wide_window(each_isa):
    """Ten copies add 100 to the curvature, and the steps allow for 4 × 10."""
    job = make_job(window=5, lengths=(11,), community=True)
    job.tokens[:] = 3
    before = twin.snapshot(job.parameters)
    _, gradient = twin.log_likelihood(before, positions_of(job), "sum", "context")
    run(job, one_task(job, rate=0.01))
    for name in ("alpha", "rho", "bias", "delta"):
        expected = 0.4 * 0.01 * step_sizes(job)[name] * gradient[name]
        step = twin.snapshot(job.parameters)[name] - before[name]
        np.testing.assert_allclose(step, expected, atol=0.02 * abs(expected).max(), err_msg=name)


def test_context_gradients_are_clamped(each_isa):
    job = make_job(lengths=(WORDS,), gradient_cap=0.01)
    job.tokens[:] = np.arange(WORDS)
    before = twin.snapshot(job.parameters)
    _, gradient = twin.log_likelihood(before, positions_of(job), "sum", "context")
    run(job, one_task(job))
    expected = RATE * step_sizes(job)["alpha"] * gradient["alpha"].clip(-0.01, 0.01)
    step = twin.snapshot(job.parameters)["alpha"] - before["alpha"]
    np.testing.assert_allclose(step, expected, atol=4e-4)


def test_update_without_bias(each_isa):
    assert_update_matches(make_job(learn_bias=False, community=True))


@pytest.mark.parametrize("community", [False, True])
@pytest.mark.parametrize(("attention", "side"), VARIANTS)
def test_feature_update(each_isa, attention, side, community):
    sizes = {"dim": 100, "negatives": 5} if community else {"dim": 19, "negatives": 18, "block": 9}
    options = {"attention": attention, "side": side, "community": community}
    assert_update_matches(make_job(feature_dims=(3, 18, 1), **sizes, **options), 0.05)


@pytest.mark.parametrize("attention", ["self", "context"])
def test_many_features_over_several_batches(each_isa, attention):
    job = make_job(
        3, 1, 1, 24, lengths=(3, 290, 4, 30, 2), feature_dims=(1,) * 18, attention=attention
    )
    assert_update_matches(job, 0.01)


def test_a_long_task_trains_every_position(each_isa):
    assert_update_matches(make_job(4, 1, 1, 48, lengths=(2400, 100)), 0.01)


def test_own_copies_of_hot_rows_merge_to_the_same_update(each_isa):
    job = make_job(
        community=True, block=4, threads=2, max_hot=6, curvature=np.zeros(WORDS, np.float32)
    )
    assert_update_matches(job, hot=6, tokens=22, share=1)


@pytest.mark.parametrize(("dim", "periods", "h"), [(5, 1, 0.3), (16, 2, 1e-3), (100, 9, 40)])
def test_prior_step_is_the_implicit_gradient_step(each_isa, dim, periods, h):
    job = make_job(dim, community=True, periods=periods)
    before, sizes = twin.snapshot(job.parameters), step_sizes(job)
    run(job, one_task(job, _kernel.WORD_PRIOR, h, last=WORDS))
    run(job, one_task(job, _kernel.OFFSET_PRIOR, h, last=WORDS - 4))
    after = twin.snapshot(job.parameters)
    _, gradient = twin.log_prior(after, job)
    assert np.abs(after["rho"] - before["rho"]).max() > 1e-3
    for name in after:
        expected = before[name] + h * sizes[name] * gradient[name]
        np.testing.assert_allclose(after[name], expected, atol=2e-5 * max(h, 0.1), err_msg=name)


def test_a_row_without_a_step_anchors_its_chain(each_isa):
    job = make_job()
    target = job.parameters.target = Chains.dense(job.parameters.context[:9].reshape(3, 3, -1), 5)
    job.target_links = np.zeros((9, 2, 2), np.float32)
    job.target_links[target.cells["row"][1:], 0] = 1e12
    job.target_rate = np.float32([0, 1, 1, 0, 0.1, 5, 1, 1, 1])
    before = target.rows.copy()
    run(job, one_task(job, _kernel.WORD_PRIOR, last=3))
    np.testing.assert_array_equal(target.rows[[0, 3]], before[[0, 3]])
    np.testing.assert_allclose(target.rows[[2, 5]], before[[0, 3]], atol=1e-6)
    np.testing.assert_allclose(target.rows[8], before[6:].mean(axis=0), atol=1e-6)


@pytest.mark.parametrize(("attention", "side"), VARIANTS)
def test_scores_match_the_twin_and_change_nothing(each_isa, attention, side):
    job = make_job(21, block=1, feature_dims=(2, 3), attention=attention, side=side, community=True)
    job.noise = _kernel.alias_table(np.eye(WORDS)[4])  # every negative is word 4
    theta, positions = twin.snapshot(job.parameters), positions_of(job)
    totals = run(job, one_task(job, _kernel.SCORE))
    eta = np.array(
        [[twin.forward(theta, p, v, attention, side)[0] for v in p.candidates] for p in positions]
    )
    assert totals["scored"] == len(positions)
    assert totals["positive"] == pytest.approx(-np.logaddexp(0, -eta[:, 0]).sum(), rel=1e-4)
    assert totals["negative"] == pytest.approx(-np.logaddexp(0, eta[:, 1:]).sum(), rel=1e-4)
    ranking = eta[:, 0] - np.logaddexp.reduce(eta, axis=1)
    assert totals["ranking"] == pytest.approx(ranking.sum(), rel=1e-4)
    assert all(np.array_equal(theta[k], v) for k, v in twin.snapshot(job.parameters).items())


def test_negatives_follow_their_weights():
    weights = np.array([5, 0, 1, 0.2, 3.8])
    drawn = _kernel.draw(_kernel.alias_table(weights), 0, 200_000)
    np.testing.assert_allclose(np.bincount(drawn) / len(drawn), weights / 10, atol=0.004)


def test_subsampling_keeps_positions_at_their_rates():
    keep = np.full(WORDS, 2**30, np.uint32)
    job = make_job(block=1, lengths=(20_000,), keep=keep)
    kept = run(job, one_task(job, _kernel.SCORE))["scored"]
    assert kept / (job.tokens >= 0).sum() == pytest.approx(0.25, abs=0.015)


def test_chunks_hold_every_token_once_and_never_mix_groups():
    rng = np.random.default_rng(0)
    lengths = np.append(rng.integers(0, 90, 300), 5000)
    periods, communities = rng.integers(4, size=301), rng.integers(-1, 3, 301)
    pieces, tasks = group_pieces(cut_pieces(lengths, rng), lengths, 200, periods, communities)
    assert tasks["tokens"].sum() == lengths.sum()
    assert tasks["tokens"].max() <= 200 + _kernel.PIECE
    assert sorted(map(tuple, pieces)) == sorted(map(tuple, cut_pieces(lengths)))
    for task in tasks:
        documents = pieces[task["first"] : task["last"], 0]
        assert set(periods[documents]) == {task["period"]}
        assert set(communities[documents]) == {task["community"]}


@pytest.mark.large
def test_offsets_past_two_to_the_31():
    """Untouched pages of these 9 GB arrays are never backed by memory."""
    small, big = make_job(), make_job()
    target, skipped = big.parameters.target, 2**31 // 16 + 1
    target.rows = new_rows(skipped + len(target.rows), 5)
    target.rows[skipped:] = small.parameters.target.rows
    target.cells["row"] += skipped
    big.target_rate = np.zeros(len(target.rows), np.float32)
    big.target_rate[skipped:] = small.target_rate
    big.tokens = np.zeros(2**31 + 100, np.int32)
    big.tokens[2**31 : 2**31 + len(small.tokens)] = small.tokens
    big.starts, big.ends = small.starts + 2**31, small.ends + 2**31
    run(small, one_task(small))
    run(big, one_task(big))
    np.testing.assert_array_equal(target.rows[skipped:], small.parameters.target.rows)
