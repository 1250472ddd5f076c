from types import SimpleNamespace

import numpy as np
import pytest

import fastdbe
from fastdbe import Corpus, InputError


@pytest.fixture(scope="module")
def by_uses(conditioned):
    return conditioned.community_changes()


def found(table):
    return table[table["q_value"] < 0.05][["word", "community"]].to_numpy().tolist()


def test_uses_find_one_communitys_change_and_not_shared_change_or_frequency(by_uses):
    assert ["shift", "north"] in found(by_uses)
    assert not {"drift", "fad"} & {word for word, _ in found(by_uses)}
    rows = by_uses.set_index(["word", "community"])
    assert rows.loc["shift", "z"].idxmax() == "north"
    assert (rows.loc["drift", "q_within"] < 0.05).all()
    assert (rows.loc["fad", "q_within"] > 0.05).all()


def test_uses_find_nothing_once_the_dates_are_shuffled(conditioned, dialects):
    dates = np.random.default_rng(0).permutation(dialects.period_ids)
    table = conditioned.community_changes(corpus=dialects.replace(period_ids=dates))
    assert found(table) == []
    assert (table["p_value"] < 0.05).mean() < 0.05


def test_a_plain_model_measures_uses_too(plain):
    assert ["shift", "north"] in found(plain.community_changes(2020, 2021, community="group"))
    with pytest.raises(InputError, match="community="):
        plain.community_changes()


def test_a_use_gets_the_states_round_it_whatever_its_segment(plain):
    import torch

    from fastdbe.lm.states import HiddenStates

    texts = ["t0w1 t0w2 shift t0w3", "t3w1 " * 199 + "drift", "t0w1 t0w2 shift t4w4 t4w0", "fad"]
    corpus = Corpus.build([{"text": text, "time": "2020"} for text in texts], min_count=1)
    with torch.no_grad():
        space = HiddenStates(plain.network, plain.coding.encode_text(corpus), 64)
    uses = np.array([[0, 2], [2, 2], [0, 3], [2, 3], [1, 199], [3, 0]])
    vectors = space.contexts(SimpleNamespace(documents=uses[:, 0], places=uses[:, 1]))
    np.testing.assert_allclose(vectors[0], vectors[1], rtol=2e-3)
    half = space.width // 2
    np.testing.assert_allclose(vectors[2, :half], vectors[3, :half], rtol=2e-3)
    assert not np.allclose(vectors[2, half:], vectors[3, half:], rtol=2e-3)
    assert np.isfinite(vectors).all()


def test_vectors_follow_the_definition_and_claim_no_significance(conditioned, by_uses):
    from fastdbe.lm.network import COMMUNITY_STEP, STATE_STEP
    from fastdbe.lm.segments import FIRST_WORD

    join = conditioned.network.join
    linear = np.hstack(
        [np.eye(16) + STATE_STEP * join.from_state.numpy(), COMMUNITY_STEP * join.from_community]
    )
    word = conditioned.network.embedding.weight[FIRST_WORD + conditioned.words.index("shift")]
    cells, expected = conditioned.community_vectors(), []
    for name in conditioned.communities:
        old, new = (linear @ np.append(word, cells.loc[name, year]) for year in ("2020", "2021"))
        expected.append(1 - old @ new / np.linalg.norm(old) / np.linalg.norm(new))

    table = conditioned.community_changes(method="vectors")
    rows = table[table["word"] == "shift"].sort_values("community")
    np.testing.assert_allclose(rows["change"], expected, rtol=1e-3)
    np.testing.assert_allclose(rows["z"], (expected - np.mean(expected)) / np.std(expected), 1e-2)
    assert table[["p_value", "q_value"]].isna().all(axis=None)
    assert table[table["word"] == "northism"]["z"].isna().tolist() == [True]
    assert list(table.columns) == list(by_uses.columns)
    assert table["count"].sum() == by_uses["count"].sum() == conditioned.corpus.n_tokens


@pytest.mark.parametrize("interaction", ["add", "gate", "low-rank"])
def test_only_the_plain_join_moves_every_word_alike(fit, tiny, interaction):
    from fastdbe.lm.change import joined_vectors

    model = fit(tiny, community="group", by_period=True, interaction=interaction, epochs=5)
    moves = joined_vectors(model, 0, 1) - joined_vectors(model, 0, 0)
    assert (moves.std(0).max() < 1e-6) == (interaction == "add")


def test_change_says_what_it_lacks(plain, conditioned, dialects, tmp_path):
    with pytest.raises(InputError, match="by_period=True"):
        plain.community_changes(method="vectors", community="group")
    with pytest.raises(InputError, match="two periods"):
        conditioned.community_changes(corpus=dialects.select(period=2020))
    with pytest.raises(InputError, match="start before end"):
        conditioned.community_changes(2021, 2020)
    conditioned.save(tmp_path / "model")
    with pytest.raises(InputError, match="corpus="):
        fastdbe.lm.load(tmp_path / "model").community_changes()
