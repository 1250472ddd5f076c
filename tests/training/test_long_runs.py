"""Checkpoints and updates."""

import copy
import shutil
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

import fastdbe
from fastdbe import InputError
from fastdbe.corpus.counts import Counts
from fastdbe.embeddings.file import encode
from fastdbe.embeddings.settings import Settings
from fastdbe.training import checkpoint, sampling, schedule, start
from fastdbe.training.fit import Fit
from fastdbe.training.sampling import Sampling

OPTIONS = {
    "author": "author", "dim": 8, "epochs": 4, "threads": 1, "subsample": 0.02,
    "features": ["theme", "author"], "community": "party",
}  # fmt: skip


@pytest.mark.parametrize("done", [1, 2, 3, 4])
def test_a_resumed_run_equals_an_unbroken_one(posts, tmp_path, monkeypatch, done):
    path, run, stages = tmp_path / "state", Fit.run, []
    monkeypatch.setattr(checkpoint, "_TIME_SHARE", np.inf)

    def dying(self, stage):
        run(self, stage)
        stages.append(stage)
        if len(stages) == done + 1:
            raise KeyboardInterrupt

    whole = fastdbe.train(posts, **OPTIONS)
    monkeypatch.setattr(Fit, "run", dying)
    try:
        fastdbe.train(posts, checkpoint=path, **OPTIONS)
    except KeyboardInterrupt:
        stages.append("killed")
    before = len(stages)
    resumed = fastdbe.train(posts, checkpoint=path, **OPTIONS)
    assert len(stages) - before == 4 - done
    for name, array in encode(whole)[1].items():
        np.testing.assert_array_equal(encode(resumed)[1][name], array, err_msg=name)


def test_another_runs_checkpoint_is_refused_and_kept(posts, tmp_path):
    path = tmp_path / "state"
    fastdbe.train(posts, checkpoint=path, **OPTIONS)
    saved = path.read_bytes()
    with pytest.raises(InputError, match="seed changed"):
        fastdbe.train(posts, checkpoint=path, seed=1, **OPTIONS)
    with pytest.raises(InputError, match="the corpus changed"):
        fastdbe.train(posts[1:], checkpoint=path, **OPTIONS)
    with pytest.raises(InputError, match="the corpus changed"):
        fastdbe.train(posts.assign(party=posts.party[::-1].to_numpy()), checkpoint=path, **OPTIONS)
    with pytest.raises(InputError, match="pretrained changed"):
        fastdbe.train(posts, checkpoint=path, pretrained={"rain": np.ones(8)}, **OPTIONS)
    assert path.read_bytes() == saved
    path.write_text("my notes")
    with pytest.raises(InputError, match="not a fastdbe checkpoint"):
        fastdbe.train(posts, checkpoint=path, **OPTIONS)
    assert path.read_text() == "my notes"


def test_the_version_1_checkpoint_resumes(fixtures, tmp_path):
    """It was written after the second of three epochs."""
    path = shutil.copy(fixtures / "checkpoint-v1.fastdbe", tmp_path)
    saved = fastdbe.load(fixtures / "model-v1.fastdbe")
    options = vars(saved.settings) | {"features": ["state"]}
    model = fastdbe.train(fixtures / "model-v1.csv", checkpoint=path, min_count=1, **options)
    assert list(model.history.loss[:2]) == list(saved.history.loss[:2])
    np.testing.assert_allclose(model.vectors(2021, "R"), saved.vectors(2021, "R"), atol=0.05)


@pytest.fixture(scope="module")
def early(posts):
    return fastdbe.train(posts[posts.time < "2020"], **OPTIONS | {"epochs": 10, "smoothing": 10})


def test_update_adds_a_period_and_words_and_keeps_the_past(posts, early, tmp_path):
    recent = posts[posts.time > "2021"].copy()
    recent.loc[recent.author == "a0", "party"] = "Green"
    old, before = len(early.words), early.vectors(2019, "L")
    model = early.update(recent)
    assert model.periods == ["2017", "2018", "2019", "2020", "2021"]
    assert model.words == [*early.words, "covid"]
    assert model.communities == ["L", "R", "Green"]
    np.testing.assert_array_equal(early.vectors(2019, "L"), before)
    np.testing.assert_array_equal(model.vectors(2019, "L")[:old], before)
    np.testing.assert_array_equal(model.context_vectors[:old], early.context_vectors)
    query = (["rain", "fog"], ["cloud", "disk"], 2019, {"theme": "weather", "party": "R"})
    np.testing.assert_array_equal(model.logits(*query), early.logits(*query))
    then, now = (model.logits(["disk", "file"] * 2, ["cloud"], year)[0] for year in (2019, 2021))
    assert now > then + 1
    np.testing.assert_array_equal(model.counts, model.corpus.counts)
    green = model.corpus.select(party="Green").counts
    np.testing.assert_array_equal(model.community_counts("Green")[-1:], green)
    assert not model.attested(2019)[-1]
    assert model.changes(control=[]).word[0] == "cloud"

    model.save(tmp_path / "model")
    loaded = fastdbe.load(tmp_path / "model")
    later = loaded.update(recent.assign(time="2022-01-01"), epochs=1)
    assert later.periods[-1] == "2022"
    assert later.corpus is None
    loaded.attach(model.corpus)


def test_update_refuses_the_past_and_missing_columns(posts, early):
    with pytest.raises(InputError, match="after 2019"):
        early.update(posts[posts.time > "2019"])
    with pytest.raises(InputError, match="'theme'"):
        early.update(posts[posts.time > "2020"].drop(columns="theme"))
    with pytest.raises(InputError, match="period='month'"):
        early.update(posts[posts.time > "2020"], period="month")


def test_update_takes_a_part_with_empty_earlier_periods(posts):
    corpus = fastdbe.Corpus.build(posts)
    model = fastdbe.train(corpus.select(period=2020), dim=4, epochs=1)
    assert model.update(corpus.take(corpus.period_ids == 4)).periods == ["2020", "2021"]


def test_a_checkpoint_supplies_the_options_that_a_call_leaves_out(posts, fixtures, tmp_path):
    path = tmp_path / "state"
    whole = fastdbe.train(posts, checkpoint=path, period="half", **OPTIONS)
    again = fastdbe.train(posts, checkpoint=path)
    np.testing.assert_array_equal(again.vectors("2021-H1", "L"), whole.vectors("2021-H1", "L"))
    with pytest.raises(InputError, match="dim changed"):
        fastdbe.train(posts, checkpoint=path, dim=100)
    path = shutil.copy(fixtures / "checkpoint-v1.fastdbe", tmp_path)
    assert len(fastdbe.train(fixtures / "model-v1.csv", checkpoint=path).history) == 3


def test_updates_count_words_over_all_text_so_far(posts, tmp_path):
    frame = posts.copy()
    frame.loc[:7, "text"] += " slowly"  # twice in each year
    frame.loc[8, "text"] += " secret"
    model = fastdbe.train(frame[frame.time < "2018"], **OPTIONS)
    for year in ("2019", "2020", "2021"):
        model = model.update(frame[frame.time.str.startswith(year)], epochs=2)
        assert ("slowly" in model.words) == (year >= "2020")
    full = fastdbe.Corpus.build(frame)
    assert set(model.words) == set(full.words)
    np.testing.assert_array_equal(model.counts[:, model.find_words(full.words)], full.counts)
    model.save(tmp_path / "model")
    assert b"secret" not in (tmp_path / "model").read_bytes()


def test_a_mistyped_year_does_not_block_later_updates(posts, early):
    recent = posts[posts.time.str.startswith("2020")].copy()
    recent.iloc[3, 1] = "2029-06-15"
    with pytest.raises(InputError, match=r"dated 2029.*row 4"):
        early.update(recent)


def test_a_version_1_model_updates(fixtures):
    source = pd.read_csv(fixtures / "model-v1.csv")
    model = fastdbe.load(fixtures / "model-v1.fastdbe", fastdbe.Corpus.build(source, min_count=1))
    later = model.update(source.assign(time=2022))
    assert later.periods == ["2020", "2021", "2022"]
    np.testing.assert_array_equal(later.vectors(2021, "R"), model.vectors(2021, "R"))


def test_the_version_2_checkpoint_resumes(fixtures, tmp_path):
    """It was written after the second of four epochs, and supplies every option."""
    path = shutil.copy(fixtures / "checkpoint-v2.fastdbe", tmp_path)
    model = fastdbe.train(fixtures / "model-v1.csv", checkpoint=path, threads=1)
    assert model.history.loss[:2].tolist() == pytest.approx([4.018864, 4.071608], abs=1e-6)
    assert len(model.history) == 4
    eta = model.logits(["red", "green"], ["blue"], 2021, {"state": "OH", "party": "R"})
    assert eta[0] == pytest.approx(-3.1175, abs=0.01)


def test_the_version_3_checkpoint_resumes(fixtures, tmp_path):
    """It was written after the first of two epochs of the main phase."""
    path = shutil.copy(fixtures / "checkpoint-v3.fastdbe", tmp_path)
    model = fastdbe.train(fixtures / "model-v3.csv", checkpoint=path, threads=1)
    assert model.history.loss[4] == pytest.approx(3.609904, abs=1e-6)
    assert model.logits(["disk", "code"], ["cloud"], 2021)[0] == pytest.approx(-2.5035, abs=0.02)


@pytest.mark.parametrize(
    ("version", "threshold"), [(1, lambda n: 5e-5 * (25e6 / n) ** 1.5), (2, lambda n: 4_000 / n)]
)
def test_an_earlier_checkpoint_gets_the_thinning_of_today(posts_model, version, threshold):
    model = copy.deepcopy(posts_model)
    counts = model.counts * (25_000_000 // model.counts.sum())
    model.settings = replace(model.settings, subsample="auto")
    counts[:, -1] = 2  # a word that is never thinned
    model.sparse_counts = Counts.of(counts)
    counts, target = model.word_counts, model.parameters.target
    then = Sampling.of(counts, replace(model.settings, subsample=threshold(counts.sum())))
    target.rows[:, 8] += then.thinning[target.owners]
    checkpoint._thin_anew(model, version)
    start.unthin(target, 8, Sampling.of(counts, model.settings))
    np.testing.assert_allclose(model.bias(2019), posts_model.bias(2019), atol=1e-5)


def test_a_large_corpus_draws_fewer_negatives_and_keeps_its_odds(posts, monkeypatch):
    options = {"dim": 8, "threads": 1, "negatives": 40}
    every = fastdbe.train(posts, **options)
    monkeypatch.setattr(sampling, "LARGE_CORPUS", 100)
    fewer = fastdbe.train(posts, **options)
    assert fewer.history.loss.iloc[-1] < every.history.loss.iloc[-1] - 0.2
    expected = every.likelihood(every.corpus)
    for name in ("positive", "negative", "ranking"):
        assert fewer.likelihood(every.corpus)[name] == pytest.approx(expected[name], abs=0.06)


@pytest.mark.parametrize(
    ("options", "drawn"),
    [({}, 12), ({"negatives": 5}, 5), ({"subsample": 1e-4}, 20), ({"bias": False}, 20)],
)
def test_which_settings_draw_fewer_negatives(options, drawn):
    settings = Settings(**options)
    assert Sampling.of(np.full(100, 10**6), settings).drawn * settings.negatives == drawn
    assert Sampling.of(np.full(100, 10**5), settings).drawn == 1


def test_a_large_corpus_gets_fewer_epochs(posts, monkeypatch):
    assert len(fastdbe.train(posts, dim=4).history) == 10
    monkeypatch.setattr(schedule, "SMALL_CORPUS", 100)
    model = fastdbe.train(posts, dim=4)
    assert model.history.phase.tolist() == ["static", "static", "dynamic"]
    assert model.settings.epochs == 3
    assert len(fastdbe.train(posts, dim=4, epochs=5).history) == 5
