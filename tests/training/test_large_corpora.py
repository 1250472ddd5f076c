"""What only a large corpus meets, here with the limits lowered."""

import numpy as np
import pandas as pd
import pytest

import fastdbe
from fastdbe import InputError
from fastdbe.corpus import blockwise, spool
from fastdbe.corpus.counts import Counts
from fastdbe.embeddings.settings import Settings
from fastdbe.engine import job
from fastdbe.training import evidence, fit, memory, prior, schedule, start
from fastdbe.usage import copies

OPTIONS = {"dim": 8, "epochs": 4, "subsample": 0, "threads": 1}


@pytest.fixture(scope="module")
def monthly(posts):
    """In 60 months, with copies and with posts that have no author."""
    frame = posts.assign(time=posts.time.str[:5] + [f"{i % 11 + 1:02}-15" for i in posts.index])
    frame = pd.concat([frame, frame[::7], frame[::9].assign(text=frame.text + " fog")])
    return frame.assign(author=frame.author.where(np.arange(len(frame)) % 13 > 0))


def train(frame, **options):
    return fastdbe.train(frame, author="author", period="month", **OPTIONS | options)


@pytest.fixture(scope="module")
def model(monthly):
    return train(monthly, community="party")


def test_blocks_files_and_threads_alter_nothing(monthly, model, monkeypatch):
    expected = model.changes(), model.frequency_changes(control="theme")
    monkeypatch.setattr(blockwise, "BLOCK", 701)
    for module, name in ((blockwise, "HELD"), (spool, "IN_MEMORY"), (copies, "ONE_TABLE")):
        monkeypatch.setattr(module, name, 0)
    for module in ("fastdbe.corpus.corpus", "fastdbe.training.prior"):
        monkeypatch.setattr(f"{module}.DENSE_CELLS", 130)
    monkeypatch.setattr(fit, "TOKENS_A_THREAD", 10**9)  # The epochs keep to one thread.
    other = train(monthly, community="party", threads=5)
    assert (other.usage.copies >= 0).sum() > len(monthly) // 7
    np.testing.assert_array_equal(other.usage.copies, model.usage.copies)
    np.testing.assert_array_equal(other.vectors("2020-03", "L"), model.vectors("2020-03", "L"))
    found = other.changes(), other.frequency_changes(control="theme")
    for table, same in zip(found, expected, strict=True):
        pd.testing.assert_frame_equal(table, same, check_exact=True)


def test_the_usual_calls_make_no_table_of_all_cells(monthly, tmp_path):
    trained = train(monthly)
    trained.save(tmp_path / "model")
    for model in (trained, fastdbe.load(tmp_path / "model", corpus=trained.corpus)):
        assert (model.changes().word[0], model.frequency_changes().word[0]) == ("cloud", "covid")
        assert len(model.uses("cloud")) == model.frequencies("cloud")["count"].sum()
        assert len(model.neighbors("cloud", "2021-02", k=3)) == 3
        assert "counts" not in vars(model) | vars(model.corpus)
        assert "cells" not in vars(model.parameters.target)


def test_stretches_are_the_dense_chains(model):
    steps, counts = evidence.test_words(model), model.counts
    dense, target = prior.cut_chains(prior.decays(steps), counts, 8), model.parameters.target
    assert len(target.rows) > len(model.words)
    np.testing.assert_array_equal(target.cells["row"], dense.cells["row"])
    np.testing.assert_array_equal(target.persistence, dense.persistence)
    shifts = start.frequency_shifts(counts, counts.sum(axis=1, keepdims=True))
    np.testing.assert_allclose(target.cells["shift"], shifts, atol=1e-4)


def test_periods_can_take_turns_in_the_kernel(monthly, model, monkeypatch):
    expected, shown, showing = model.likelihood(model.corpus), [], job.Job._showing
    monkeypatch.setattr(job, "SHOWN_CELLS", 8 * len(model.words))
    monkeypatch.setattr(job.Job, "_showing", lambda j, p: shown.append(len(p)) or showing(j, p))
    assert model.likelihood(model.corpus) == pytest.approx(expected)
    other = train(monthly, community="party")
    assert 0 < max(shown) < len(model.periods) / 2
    assert other.log_likelihood(model.corpus) == pytest.approx(expected["log_likelihood"], abs=0.03)
    assert other.cosine_change().idxmax() == "cloud"


def test_the_warm_up_draws_a_share_of_a_vast_corpus(monthly, model, monkeypatch):
    read, run = [], fit.run
    monkeypatch.setattr(schedule, "WARMUP_TOKENS", model.corpus.n_tokens // 3)
    monkeypatch.setattr(schedule, "WARMUP_TOKENS_A_WORD", 1)
    monkeypatch.setattr(fit, "run", lambda *a: read.append(a[1]["tokens"].sum()) or run(*a))
    other = train(monthly)
    shares = np.array(read[::2]) / model.corpus.n_tokens
    assert shares == pytest.approx([1 / 3, 1 / 3, 1 / 3, 1], abs=0.04)
    assert other.changes().word[0] == "cloud"


def test_a_phrase_that_a_comparison_lacks_has_no_uses(posts_model):
    table = posts_model.frequency_changes(words="rain storm", where={"theme": "computing"})
    assert table[["count_before", "count_after"]].values.tolist() == [[0, 0]]


def test_sparse_counts_answer_as_the_table_does():
    rng = np.random.default_rng(0)
    table = rng.poisson(0.6, (40, 7)) * (rng.random((40, 1)) < 0.7)
    counts, cuts = Counts.stacked([table[:11], table[11:]]), rng.integers(41, size=7)
    assert len(counts.words) == np.count_nonzero(table)
    for found, expected in (
        (counts, table),
        (counts[-1], table[-1]),
        (counts.sum(axis=1), table.sum(axis=1)),
        ([counts.until(t + 1) for t in range(40)], table.cumsum(axis=0)),
        (counts.before(cuts), [table[:cut, w].sum() for w, cut in enumerate(cuts)]),
        (counts.joined(np.array([0, 9])), np.add.reduceat(table, [0, 9])),
        (counts.columns(np.array([5, 2])), table[:, [5, 2]]),
        (counts.at(*table.nonzero()), table[table > 0]),
    ):
        np.testing.assert_array_equal(found, expected)


def test_the_memory_check_refuses_only_what_is_dense(monkeypatch):
    texts = [" ".join(f"w{i}x{k}" for k in range(10)) for i in range(1500)]
    dates = pd.date_range("2020-01-01", periods=1500)
    corpus = fastdbe.Corpus.build(
        pd.DataFrame({"text": texts, "time": dates}), period="day", min_count=1
    )
    monkeypatch.setattr(memory, "memory_limit", lambda: 800e6)
    memory.check_memory(Settings(), corpus, 0)
    with pytest.raises(InputError, match="1,500 periods × 15,000 words"):
        fastdbe.train(corpus, smoothing=10)
