import numpy as np
import pytest

import fastdbe
from fastdbe import InputError, baselines, evaluate
from fastdbe.corpus.sampling import sample
from fastdbe.evaluate.recipes import Recipe
from fastdbe.features import Topic
from fastdbe.training.warmups import WarmUps


def test_likelihood(models, parts):
    table = evaluate.likelihood(models, parts[1]).set_index("model")
    for column in ("log_likelihood", "ranking"):
        assert table.loc["model", column] > table.loc["blind", column] + 0.3
    np.testing.assert_allclose(table["positive"] + table["negative"], table["log_likelihood"])
    assert table["seen"].tolist() == [0, 0]


def test_seen_counts_training_documents_from_any_source(models, parts, records):
    texts = parts[0].texts(range(30)) + parts[1].texts(range(90))
    mixed = fastdbe.Corpus.build(({"text": text, "time": "2020"} for text in texts), min_count=1)
    assert evaluate.likelihood(models["model"], mixed)["seen"][0] == 0.25


def test_likelihood_refuses_models_with_other_negatives(models, parts, options):
    other = fastdbe.train(parts[0], **options | {"negatives": 2, "epochs": 1}, threads=1)
    with pytest.raises(InputError, match="cannot be compared"):
        evaluate.likelihood({**models, "other": other}, parts[1])


def test_likelihood_is_missing_for_a_baseline(models, parts):
    pytest.importorskip("gensim")
    skipgram = baselines.skipgram(parts[1], dim=4, epochs=1, threads=1)
    table = evaluate.likelihood({"model": models["model"], "skipgram": skipgram}, parts[1])
    assert table["ranking"].isna().tolist() == [False, True]


def paired(step, seed=0):
    """Words come in pairs, which are dealt anew every `step` months."""
    random = np.random.default_rng(seed)
    for month in range(24):
        if month % step == 0:
            pairs = random.permutation(list("abcdefghijklmnopqrst")).reshape(10, 2)
        for first, second in pairs[random.integers(10, size=150)]:
            yield {
                "text": f"{first} {second}",
                "time": f"{2020 + month // 12}-{month % 12 + 1:02}-01",
            }


def test_period_length_follows_the_pace_of_change(options):
    def gain(step):
        corpus = fastdbe.Corpus.build(paired(step))
        table = evaluate.period_length(
            corpus, ["year", "quarter"], options=options | {"smoothing": 1, "epochs": 20}, threads=1
        )
        assert table["positions"].nunique() == 1
        return table["ranking"].diff()[1]

    assert gain(3) > 0.15
    assert gain(24) < 0.02


def test_ablation_credits_only_the_informative_feature(corpus, options):
    table = evaluate.ablation(
        corpus, ["region", "noise"], attention="sum", options=options, threads=1
    ).set_index(["features", "shuffled"])
    gain = table["ranking"] - table.loc[("none", False), "ranking"]
    useless = max(gain["noise", False], gain["region & noise", True], 0)
    assert min(gain["region", False], gain["region & noise", False]) > useless + 0.01


def test_erasure_singles_out_the_informative_feature(parts, models, options):
    model = fastdbe.train(parts[0], features=["region", "noise"], **options, threads=1)
    table = evaluate.erasure({"social": model, **models}, parts[1]).set_index("feature")
    assert table.loc["region", "erasure"] > table.loc["noise", "erasure"] + 0.01
    assert set(table["model"]) == {"social"}
    with pytest.raises(InputError, match="features"):
        evaluate.erasure(models, parts[1])


def test_a_loaded_model_is_refitted_with_its_own_settings(parts, options, tmp_path):
    features = ["region", Topic("section")]
    model = fastdbe.train(parts[1], features=features, **options, threads=1, seed=3)
    model.save(tmp_path / "model")
    again = Recipe.of(fastdbe.load(tmp_path / "model")).fit(parts[1], seed=3, threads=1)
    np.testing.assert_array_equal(again.vectors(2021), model.vectors(2021))
    assert evaluate.topic(again, parts[0])["classes"][0] == 4


def test_seeds_repeat_a_fit_on_one_split(parts, options):
    table = evaluate.compare({"a": options}, parts[1], seeds=[0, 1, 0], threads=1)
    assert table["ranking"][0] == table["ranking"][2] != table["ranking"][1]
    assert table["positions"].nunique() == 1


def test_a_few_long_documents_can_be_sampled():
    corpus = fastdbe.Corpus.build(
        {"text": "a b c d " * 500, "time": year} for year in range(1900, 1920)
    )
    part = sample(corpus, 4000)
    assert part.n_tokens == 4000
    assert part.counts.any(axis=1).all()


def test_period_length_holds_out_documents_and_not_row_numbers(options):
    corpus = fastdbe.Corpus.build(paired(24))
    corpus = corpus.take(np.repeat(np.arange(0, len(corpus), 10), 10))
    table = evaluate.period_length(corpus, ["year", "half"], options=options, threads=1)
    assert table["positions"].tolist() == [2 * len(corpus) // 10] * 2


def test_a_model_is_not_refitted_without_its_pretrained_vectors(parts, options, tmp_path):
    vectors = dict(
        zip(parts[1].words, np.random.default_rng(0).normal(size=(50, 12)), strict=False)
    )
    model = fastdbe.train(parts[1], pretrained=vectors, **options, threads=1)
    model.save(tmp_path / "model")
    loaded = fastdbe.load(tmp_path / "model", parts[1])
    with pytest.raises(InputError, match="pretrained"):
        Recipe.of(loaded)
    again = Recipe.of(loaded, pretrained=vectors).fit(parts[1], threads=1)
    np.testing.assert_array_equal(again.vectors(2021), model.vectors(2021))
    assert not Recipe.of(loaded, pretrained=None).fit(parts[1], threads=1).pretrained
    for given, status in [(None, "skipped"), (vectors, "ok")]:
        results = evaluate.run_all(loaded, studies="likelihood", pretrained=given, threads=1)
        assert results["likelihood"]["status"] == status
    loaded.update(
        parts[0]
        .select(period=2022)
        .take(range(100))
        .replace(period_ids=np.zeros(100, np.int32), periods=["2023"])
    )
    assert loaded.pretrained


@pytest.mark.parametrize(
    "later", [{}, {"features": "region"}, {"dynamic": False}, {"community": "region"}]
)
def test_a_shared_warm_up_changes_no_fit(corpus, options, later):
    warmups, recipe = WarmUps(1), evaluate.Recipe(options | later)
    first = evaluate.Recipe(options).fit(corpus, threads=1, warmups=warmups)
    shared, alone = (recipe.fit(corpus, threads=1, warmups=own) for own in (warmups, None))
    assert shared.history["seconds"][0] == first.history["seconds"][0]
    assert shared.likelihood(corpus) == alone.likelihood(corpus)
    assert shared.changes().equals(alone.changes())


def test_a_warm_up_is_not_shared_with_other_settings_or_documents(corpus, options):
    warmups, recipe = WarmUps(9), evaluate.Recipe(options)
    fits = [
        recipe.fit(corpus, threads=1, warmups=warmups),
        recipe.fit(corpus, threads=1, warmups=warmups, seed=1),
        recipe.fit(corpus.take(slice(1, None)), threads=1, warmups=warmups),
        recipe.but(window=3).fit(corpus, threads=1, warmups=warmups),
        recipe.but(shrinkage=1).fit(corpus, threads=1, warmups=warmups),
    ]
    assert len({fit.history["loss"][0] for fit in fits}) == len(fits)
