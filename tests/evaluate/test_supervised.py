import numpy as np
import pytest
from sklearn.metrics import f1_score

import fastdbe
from fastdbe import InputError, evaluate
from fastdbe.evaluate.classifier import AVERAGES, f_score
from fastdbe.evaluate.supervised import hashtags, polarities


@pytest.mark.parametrize(
    ("study", "extra", "classes"),
    [("sentiment", {}, 2), ("hashtag", {}, 4), ("topic", {"column": "section"}, 4),
     ("conversation", {}, 2)],
)  # fmt: skip
def test_only_a_model_that_learned_the_words_solves_a_task(models, parts, study, extra, classes):
    train, test = parts
    table = getattr(evaluate, study)(models, test, train=train, **extra).set_index("model")
    assert table.loc["model", "f1"] > 0.9
    assert table.loc["blind", "f1"] < 1 / classes + 0.2
    assert table.loc["model", "p_value"] < 0.01
    assert table.loc["model", ["classes", "seen"]].tolist() == [classes, 0]


def test_labels_that_the_text_does_not_hold_stay_at_chance(models, parts):
    table = evaluate.topic(models["model"], parts[1], train=parts[0], column="noise")
    assert table["f1"][0] == pytest.approx(0.5, abs=0.06)


def test_a_capped_task_stays_balanced():
    rows = ({"text": f"a w{row} {'@ann' * (row % 5 == 0)}", "time": 2020} for row in range(3000))
    task = evaluate.conversation_task(fastdbe.Corpus.build(rows, min_count=1), max_examples=200)
    assert task.classes.mean() == pytest.approx(0.5, abs=0.08)


def test_scoring_the_training_text_is_marked(models):
    assert evaluate.hashtag(models["model"])["seen"][0] == 1


def test_the_classifier_never_learns_from_a_test_document(parts):
    with pytest.raises(InputError, match="there are 0 and"):
        evaluate.hashtag_task(parts[1], train=parts[1])


@pytest.mark.parametrize(
    "tokenizer", [None, str.split, lambda text: text.replace("#", " ").split()]
)
def test_cues_leave_the_text_under_any_tokenizer(records, tokenizer):
    corpus = fastdbe.Corpus.build(records[:400], tokenizer=tokenizer, min_count=1)
    for build, cues in [
        (evaluate.hashtag_task, {"#law", "law"}),
        (evaluate.sentiment_task, {":)", ":(", "😊", "😡"}),
        (evaluate.conversation_task, {"@ann", "ann"}),
    ]:
        texts = build(corpus).texts
        assert not cues & {word for words in texts for word in words}
        assert min(map(len, texts)) >= 13


@pytest.mark.parametrize(
    ("text", "label"),
    [
        ("thanks:)", "positive"),
        ("so good :-D!", "positive"),
        ("👍🏽", "positive"),
        ("oh no :'(", "negative"),
        ("mixed 😊 😢", None),
        ("see https://example.org :/path", None),
        ("Note:Do this (option 8) by 3:(see below)", None),
    ],
)
def test_polarity(text, label):
    assert (
        polarities(fastdbe.Corpus.build([{"text": f"a {text}", "time": 2020}], min_count=1))[0]
        == label
    )


def test_hashtags():
    text = "#Vote, #été’s #2020Census🎉 #हिन्दी #1 quis#2 &#39; https://example.org/#top"
    assert hashtags(text) == ["vote", "été", "2020census", "हिन्दी"]


def test_a_corpus_without_cues_names_what_it_lacks(models):
    plain = fastdbe.Corpus.build([{"text": "just some words", "time": "2020"}] * 100)
    for study, needs in [("sentiment", "emoticons"), ("hashtag", "hashtags"), ("topic", "column"),
                         ("conversation", "mentions")]:  # fmt: skip
        with pytest.raises(InputError, match=needs):
            getattr(evaluate, study)(models["model"], plain)


@pytest.mark.parametrize("average", AVERAGES)
def test_f1_agrees_with_scikit_learn(average):
    truth, guesses = np.random.default_rng(0).choice([0, 1, 2, 5, 7], (2, 30))
    expected = f1_score(truth, guesses, average=average)
    assert f_score(truth, guesses, average) == pytest.approx(expected)


def test_the_bootstrap_tests_the_chosen_average(models, parts):
    # Both miss 20 texts, but one of them misses the whole of the rare class.
    truth = (np.arange(400) < 20).astype(int)
    guesses = np.zeros(400, int), (np.arange(400) < 40).astype(int)
    assert evaluate.paired_bootstrap(truth, *guesses, rounds=200) < 0.01
    assert evaluate.paired_bootstrap(truth, *guesses, rounds=200, average="micro") == 1
    table = evaluate.hashtag(models, parts[1], train=parts[0], average="micro")
    assert table["micro_f1"].equals(table["accuracy"])


@pytest.mark.parametrize("tokenizer", [None, str.split])
def test_rt_does_not_give_a_mention_away(tokenizer):
    rows = ({"text": f"{'RT @ann: ' * (row % 2)}art w{row}", "time": 2020} for row in range(200))
    task = evaluate.conversation_task(fastdbe.Corpus.build(rows, tokenizer=tokenizer, min_count=1))
    assert {(words[0], len(words)) for words in task.texts} == {("art", 2)}


def test_the_bootstrap_holds_its_level_for_equally_good_models():
    random = np.random.default_rng(0)
    truth = np.arange(200) % 2
    p_values = [
        evaluate.paired_bootstrap(truth, *(truth ^ (random.random((2, 200)) < 0.2)), rounds=100)
        for _ in range(60)
    ]
    assert np.mean(np.array(p_values) < 0.05) < 0.12
    assert 0.35 < np.mean(p_values) < 0.65
    assert evaluate.paired_bootstrap(truth, truth, truth) == 1
