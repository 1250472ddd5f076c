import numpy as np
import pandas as pd
import pytest

import fastdbe
from fastdbe import Corpus, InputError


def test_measures_follow_their_definitions_overall_and_by_community(plain, conditioned, unseen):
    entropy = conditioned.cross_entropy(unseen)
    assert conditioned.perplexity(unseen) == pytest.approx(np.exp(entropy.mean()))
    gain = fastdbe.lm.information_gain(plain, conditioned, unseen)
    assert gain == pytest.approx(plain.perplexity(unseen) / conditioned.perplexity(unseen))

    north = unseen.select(group="north")
    table = conditioned.perplexity(unseen, by="group").set_index("group")
    assert table.loc["north"].tolist() == pytest.approx([conditioned.perplexity(north), len(north)])
    gains = fastdbe.lm.information_gain(plain, conditioned, unseen, by="community")
    assert gains["community"].tolist() == ["east", "north", "south", "west"]
    expected = fastdbe.lm.information_gain(plain, conditioned, north)
    assert gains["information_gain"][1] == pytest.approx(expected)
    assert plain.perplexity(unseen, by="period")["period"].tolist() == ["2020", "2021"]


def test_words_and_periods_are_matched_whatever_the_other_corpus_calls_them(conditioned, unseen):
    expected = conditioned.perplexity(unseen)
    assert conditioned.perplexity(unseen.with_period("month")) == expected
    assert conditioned.perplexity(unseen.with_vocabulary(max_words=5)) == expected


def test_an_unknown_word_keeps_its_place(plain):
    texts = ["t0w1 t0w2", "t0w1 zebra t0w2", "t0w1 yak t0w2"]
    corpus = Corpus.build([{"text": text, "time": "2020"} for text in texts], min_count=1)
    without, zebra, yak = plain.cross_entropy(corpus)
    assert zebra == pytest.approx(yak)
    assert zebra > without


def test_documents_without_a_known_community_are_scored_and_listed(conditioned, unseen):
    part = unseen.take([0, 0, 0]).replace(columns={"group": [None, "mars", "east"]})
    missing, new, known = conditioned.cross_entropy(part)
    assert missing == pytest.approx(new)
    assert missing != pytest.approx(known)
    assert conditioned.perplexity(part, by="group")["documents"].tolist() == [1, 1, 1]


def test_information_gain_refuses_models_that_do_not_compare(fit, plain, conditioned, tiny):
    with pytest.raises(InputError, match="wrong way round"):
        fastdbe.lm.information_gain(conditioned, plain, tiny)
    with pytest.raises(InputError, match="such as 'east'"):
        renamed = tiny.replace(columns={"group": ["EAST"] * len(tiny)})
        fastdbe.lm.information_gain(plain, conditioned, renamed)
    with pytest.raises(InputError, match="different vocabularies"):
        fastdbe.lm.information_gain(fit(tiny.with_vocabulary(max_words=9)), conditioned, tiny)


def test_community_probabilities_are_bayes_rule(conditioned, unseen):
    part = unseen.take(np.arange(6))
    joint = {}
    for name, count in zip(conditioned.communities, conditioned.coding.documents, strict=True):
        entropy = conditioned.cross_entropy(part.replace(columns={"group": [name] * 6}))
        joint[name] = count.sum() * np.exp(-entropy * (part.ends - part.starts + 1))
    expected = pd.DataFrame(joint).apply(lambda row: row / row.sum(), axis=1)
    np.testing.assert_allclose(conditioned.community_probabilities(part), expected, atol=1e-4)


def test_a_message_gives_its_dialect_away(plain, conditioned):
    messages = ["t1w0 t1w1 t1w2 t1w0 t1w3 Southism", ["t1w0"] * 5 + ["westism"], ""]
    table = conditioned.community_probabilities(messages, period=2021, prior="uniform")
    assert table["south"][0] > 0.6
    assert table["west"][1] > 0.6
    assert table.loc[2].tolist() == [0.25] * 4
    with pytest.raises(InputError, match="2020, 2021"):
        conditioned.community_probabilities("t1w0", period=1999)
    with pytest.raises(InputError, match="community="):
        plain.community_probabilities("t1w0")


def test_the_plot_has_an_arrow_for_each_move(conditioned, tmp_path):
    vectors = conditioned.community_vectors()
    assert vectors.shape == (8, 16)
    assert not np.allclose(vectors.loc["north", "2020"], vectors.loc["north", "2021"])
    figure = conditioned.plot()
    figure.savefig(tmp_path / "map.svg")
    notes = figure.axes[0].texts
    assert sum(note.arrow_patch is not None for note in notes) == 4
    assert {note.get_text() for note in notes} >= {"north", "2020"}
    with pytest.raises(InputError, match="mars"):
        conditioned.plot(["mars"])


@pytest.mark.parametrize("interaction", ["gate", "low-rank"])
def test_a_saved_model_scores_the_same(fit, tiny, tmp_path, interaction):
    model = fit(tiny, community="group", by_period=True, interaction=interaction, layer=np.int8(1))
    model.save(tmp_path / "model")
    loaded = fastdbe.lm.load(tmp_path / "model", device="cpu", threads=1)
    assert loaded.perplexity(tiny) == model.perplexity(tiny)
    assert (loaded.settings, repr(loaded)) == (model.settings, repr(model))
    pd.testing.assert_frame_equal(loaded.history, model.history)
    (tmp_path / "cut").write_bytes((tmp_path / "model").read_bytes()[:-9])
    with pytest.raises(InputError, match="damaged"):
        fastdbe.lm.load(tmp_path / "cut")


@pytest.mark.parametrize(
    ("architecture", "perplexity"), [("lstm", 67.8045), ("transformer", 59.6775)]
)
def test_files_of_version_1_still_open(fixtures, architecture, perplexity):
    pytest.importorskip("torch")
    model = fastdbe.lm.load(fixtures / f"{architecture}-v1.lm", threads=1)
    row = {"text": "t0w1 t0w2 shift zebra northism", "time": "2021", "group": "north"}
    assert model.perplexity(Corpus.build([row], min_count=1)) == pytest.approx(perplexity, 1e-4)
