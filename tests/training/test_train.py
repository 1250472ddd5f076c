import multiprocessing
import os
import signal
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from dataclasses import asdict

import numpy as np
import pytest

import fastdbe
from fastdbe import InputError
from fastdbe.engine import _kernel
from fastdbe.engine.chunks import cut_pieces, group_pieces
from fastdbe.training import fit
from fastdbe.training.schedule import plan_stages, stage_tasks

SMALL = {"dim": 12, "epochs": 4, "threads": 1}


@pytest.fixture(scope="module")
def corpus(posts):
    return fastdbe.Corpus.build(posts, author="author")


def drifting(seed, moved, size=4000):
    """Each of 40 words keeps company with its own theme; `moved` of them switch each period."""
    rng = np.random.default_rng(seed)
    themes = rng.integers(6, size=40)
    rows = []
    for year in range(2000, 2004):
        themes[rng.permutation(40)[:moved]] = rng.integers(6, size=moved)
        for word in rng.integers(40, size=size):
            company = [f"t{themes[word]}x{i}" for i in rng.integers(5, size=4)]
            rows.append({"text": [*company[:2], f"w{word}", *company[2:]], "time": year})
    return fastdbe.Corpus.build(rows)


def test_one_thread_repeats_bit_for_bit(corpus, posts):
    options = SMALL | {"features": ["theme"], "community": "party", "subsample": 0.01}
    first = fastdbe.train(corpus, **options)
    again = fastdbe.train(iter(posts.to_dict("records")), author="author", **options)
    other = fastdbe.train(corpus, seed=1, **options)
    np.testing.assert_array_equal(first.vectors(2021, "L"), again.vectors(2021, "L"))
    assert not np.array_equal(first.vectors(2021), other.vectors(2021))


def test_a_word_follows_its_new_company(corpus):
    model = fastdbe.train(corpus, dim=12, threads=1)
    before, after = (model.logits(["rain", "fog"], ["cloud"], year)[0] for year in (2019, 2021))
    assert before > after + 1
    assert model.periods == ["2017", "2018", "2019", "2020", "2021"]
    assert list(model.history.phase) == ["static"] * 6 + ["dynamic"] * 4


def test_the_walk_fills_a_gap_and_tightens_with_smoothing(corpus):
    loose, tight = (fastdbe.train(corpus, smoothing=s, **SMALL) for s in (30, 1e9))
    assert np.abs(tight.vectors(2017) - tight.vectors(2021)).max() < 1e-3
    assert np.abs(loose.vectors(2017) - loose.vectors(2021)).max() > 0.05
    assert not loose.attested(2018).any()
    assert not np.allclose(loose.vectors(2018), loose.static_vectors, atol=1e-3)


def test_shrinkage_shortens_vectors(corpus):
    free, held = (fastdbe.train(corpus, shrinkage=s, **SMALL) for s in (0, 300))
    assert np.linalg.norm(held.vectors(2020)) < 0.9 * np.linalg.norm(free.vectors(2020))
    assert np.linalg.norm(held.context_vectors) < 0.9 * np.linalg.norm(free.context_vectors)


def test_auto_smoothing_is_loose_under_change_and_tight_without():
    changing, steady = (fastdbe.train(drifting(0, moved), **SMALL) for moved in (15, 0))
    assert changing.smoothing <= 30
    assert steady.smoothing >= 300


def test_dynamic_beats_static_on_held_out_text():
    train, test = drifting(1, 15).split((0.8, 0.2))
    dynamic, static = (fastdbe.train(train, dynamic=flag, **SMALL) for flag in (True, False))
    assert dynamic.log_likelihood(test) > static.log_likelihood(test) + 0.02
    np.testing.assert_array_equal(static.vectors(2000), static.vectors(2003))


def test_the_warm_up_never_sees_dates(corpus):
    dealt = corpus.replace(period_ids=np.random.default_rng(0).permutation(corpus.period_ids))
    real, shuffled = (fastdbe.train(part, **SMALL) for part in (corpus, dealt))
    np.testing.assert_array_equal(real.static_context_vectors, shuffled.static_context_vectors)


def test_biases_are_right_for_whole_text_after_subsampling():
    words = np.random.default_rng(0).choice(list("abc"), (2000, 20), p=[0.9, 0.07, 0.03])
    rows = [{"text": list(row), "time": 2000} for row in words]
    whole, thinned = (fastdbe.train(rows, subsample=s, **SMALL) for s in (0, 0.01))
    eta = [model.logits(["a"] * 4, list("abc"), 2000) for model in (whole, thinned)]
    np.testing.assert_allclose(*eta, atol=0.25)
    unbiased = fastdbe.train(rows, subsample=0.01, bias=False, learning_rate=0.03, **SMALL)
    assert not unbiased.bias(2000).any()


def test_the_end_of_a_long_document_trains():
    rng = np.random.default_rng(0)
    text = [*map(str, rng.integers(50, size=198_000)), *["salt", "and", "pepper", "7"] * 500]
    model = fastdbe.train([{"text": text, "time": 2000}], **SMALL)
    likely, unlikely = model.logits(["7", "salt", "pepper", "7"], ["and", "3"], 2000)
    assert likely > unlikely + 2
    assert model.likelihood(model.corpus)["positions"] == 200_000


@pytest.mark.parametrize(
    "options",
    [
        {},
        {"window": 10},
        {"window": 10, "community": "time"},
        {"window": 50},
        {"features": ["time"]},
        {"features": ["time"], "side": "target"},
    ],
)
def test_bursts_of_one_word_do_not_diverge(options):
    rng = np.random.default_rng(0)
    texts = [[f"w{i}" for i in rng.integers(500, size=20)] for _ in range(1000)]
    texts += [[f"ha{i % 10}"] * 300 for i in range(40)] + [["a", "b"] * 200] * 20
    rows = [{"text": text, "time": 2000 + i % 2} for i, text in enumerate(texts)]
    assert fastdbe.train(rows, epochs=4, threads=1, **options).history.loss.max() < 5


@pytest.mark.parametrize("rate", [5, 1e4, 1e30])
def test_a_diverging_rate_is_named(corpus, rate):
    with pytest.raises(InputError, match="learning_rate"):
        fastdbe.train(corpus, learning_rate=rate, **SMALL)


@pytest.mark.parametrize(
    "options",
    [
        {"threads": 0}, {"dim": 0}, {"dim": 2.5}, {"learning_rate": float("nan")}, {"epochs": 0},
        {"smoothing": -1}, {"smoothing": "best"}, {"attention": "none"}, {"side": "both"},
        {"negatives": 0}, {"window": 0}, {"dynamic": "no"}, {"seed": -1}, {"dimension": 5},
    ],
)  # fmt: skip
def test_bad_options_are_refused_before_reading(options):
    with pytest.raises(InputError, match=next(iter(options))):
        fastdbe.train("no such file.csv", **options)


def test_reading_options_are_refused_for_a_built_corpus(corpus):
    with pytest.raises(InputError, match="with_period"):
        fastdbe.train(corpus, period="month")


def test_an_unknown_instruction_set_is_refused(corpus, monkeypatch):
    monkeypatch.setenv("FASTDBE_ISA", "mmx")
    with pytest.raises(InputError, match="portable"):
        fastdbe.train(corpus)


def test_a_model_too_large_is_refused_with_its_size():
    words = [f"w{i}" for i in range(20_000)]
    rows = [{"text": words, "time": day} for day in ("2019-01-01", "2021-01-01")]
    with pytest.raises(InputError, match=r"732 periods.*GB.*longer period"):
        fastdbe.train(rows, period="day", smoothing=10, min_count=1, dim=10_000)


def test_the_paper_settings_train(corpus):
    model = fastdbe.train(corpus, features=["theme"], **{**fastdbe.PAPER, "dim": 8, "epochs": 2})
    assert asdict(model.settings).items() >= {"side": "target", "bias": False, "block": 1}.items()
    assert model.history.loss.is_monotonic_decreasing


@pytest.mark.parametrize("threads", [2, 16])
def test_threads_keep_quality(monkeypatch, threads):
    monkeypatch.setattr(fit, "TOKENS_A_THREAD", 1)
    train, test = drifting(2, 10).split((0.9, 0.1))
    one, many = (fastdbe.train(train, dim=12, threads=n) for n in (1, threads))
    assert many.log_likelihood(test) > one.log_likelihood(test) - 0.05


def _train_small(corpus, results):
    results.put(fastdbe.train(corpus, **SMALL).vectors(2020))


@pytest.mark.filterwarnings("ignore:.*fork")
def test_training_after_fork_and_twice_at_once(corpus):
    with ThreadPoolExecutor(2) as pool:
        first, second = pool.map(lambda _: fastdbe.train(corpus, **SMALL).vectors(2020), range(2))
    context = multiprocessing.get_context("fork")
    results = context.Queue()
    child = context.Process(target=_train_small, args=(corpus, results))
    child.start()
    np.testing.assert_array_equal(results.get(timeout=60), first)
    child.join()
    np.testing.assert_array_equal(second, first)


def test_ctrl_c_stops_the_workers(corpus):
    before = threading.active_count()
    timer = threading.Timer(0.3, os.kill, (os.getpid(), signal.SIGINT))
    previous = signal.signal(signal.SIGINT, signal.default_int_handler)
    try:
        with pytest.raises(KeyboardInterrupt):
            timer.start()
            fastdbe.train(corpus, dim=2000, negatives=500, epochs=50)
    finally:
        signal.signal(signal.SIGINT, previous)
    timer.join()
    time.sleep(0.05)
    assert threading.active_count() <= before


def test_an_error_in_a_worker_reaches_the_caller(corpus, monkeypatch):
    class Failing(_kernel.Worker):
        def run(self, *_):
            raise RuntimeError("broken worker")

    monkeypatch.setattr(_kernel, "Worker", Failing)
    with pytest.raises(RuntimeError, match="broken worker"):
        fastdbe.train(corpus, **SMALL)


def test_progress_is_shown_only_when_wanted(corpus, capsys):
    fastdbe.train(corpus, **SMALL)
    assert capsys.readouterr() == ("", "")
    fastdbe.train(corpus, progress=True, **SMALL)
    assert "tokens/s" in capsys.readouterr().err


def test_every_word_gets_the_whole_prior_and_rare_words_get_it_in_few_steps(posts_model):
    lengths, uses = np.full(100, 50), np.array([10**7, 10**4, 300, 5])
    _, chunks = group_pieces(cut_pieces(lengths), lengths, 500)
    stages = [stage for stage in plan_stages(posts_model.settings) if not stage.warmup]
    tasks = np.concatenate(
        [
            part
            for stage in stages
            for part in stage_tasks(stage, chunks, {_kernel.WORD_PRIOR: uses}, 200, 0)
        ]
    )
    steps = tasks[tasks["kind"] == _kernel.WORD_PRIOR]
    own = [steps["rate"][(steps["first"] <= v) & (v < steps["last"])] for v in range(4)]
    whole = stages[0].first_rate / 2 * len(stages)
    assert [rates.sum() for rates in own] == pytest.approx([whole] * 4, rel=1e-5)
    assert len(own[0]) == 16 * len(stages)
    assert len(own[3]) <= 3


def test_the_walk_pays_on_the_arxiv_papers(shared_data):
    corpus = fastdbe.Corpus.build(shared_data / "arxiv_ml" / "arxiv_ml.parquet", time="date")
    train, test = corpus.select(split="train"), corpus.select(split="test")
    dynamic, static, independent = (
        fastdbe.train(train, dim=30, epochs=4, subsample=0, **options).log_likelihood(test)
        for options in ({}, {"dynamic": False}, {"smoothing": 0})
    )
    assert dynamic > max(static, independent)
