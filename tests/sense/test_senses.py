import copy

import numpy as np
import pandas as pd
import pytest
from sklearn.metrics import adjusted_rand_score

import fastdbe
from fastdbe import InputError
from fastdbe.sense.shares import votes


def topics(senses):
    """The topic that each sense's posts were mostly written on."""
    return senses.uses.groupby("sense")["about"].agg(lambda own: int(own.mode()[0])).to_dict()


@pytest.mark.parametrize(("word", "count"), [("plain", 1), ("double", 2), ("triple", 3)])
def test_the_uses_decide_the_number_of_senses(model, word, count):
    senses = model.senses(word)
    table, uses = senses.table, senses.uses
    assert list(table) == ["sense", "share", "words", "like", "trend", "onset", "p_value"]
    assert len(table) == count and table["share"].sum() == pytest.approx(1)
    assert table["share"].is_monotonic_decreasing and set(table["trend"]) == {"steady"}
    assert adjusted_rand_score(uses["about"], uses["sense"]) > 0.9
    for row in table.itertuples():
        assert {near[:2] for near in row.words[:3]} == {f"t{topics(senses)[row.sense]}"}
        assert len(row.like) == 5 and word not in row.like


def test_shares_follow_a_planted_rise(model, rise):
    senses = model.senses("shifting")
    names = {topic: name for name, topic in topics(senses).items()}
    table = senses.table.set_index("sense")
    assert table.loc[[names[0], names[1]], "trend"].tolist() == ["lost", "gained"]
    assert set(table["onset"]) == {"2002"} and table["p_value"].max() < 1e-3
    shares = senses.shares()
    assert list(shares) == ["sense", "period", "share", "low", "high", "count"]
    assert shares.groupby("period")["share"].sum().tolist() == pytest.approx([1] * 5)
    new = shares[shares["sense"] == names[1]]
    assert new["share"].tolist() == pytest.approx(rise, abs=0.1)
    assert (new["low"] <= rise).all() and (new["high"] >= rise).all()
    assert (new["high"] - new["low"]).between(0.02, 0.3).all()
    assert shares["count"].sum() == len(senses.uses)


def test_senses_owe_nothing_to_dates(model):
    blind, periods = copy.copy(model), model.corpus.period_ids
    blind.corpus = model.corpus.replace(period_ids=np.random.default_rng(1).permutation(periods))
    senses = blind.senses("shifting")
    assert adjusted_rand_score(senses.uses["sense"], model.senses("shifting").uses["sense"]) > 0.9
    assert set(senses.table["trend"]) == {"steady"}


def test_groups_and_where(model):
    senses = model.senses("dialect")
    shares = senses.shares(group="party")
    own = shares["sense"].map(topics(senses)) == shares["group"].map({"L": 4, "R": 5})
    assert len(shares) == 20 and (shares["share"][own] > 0.9).all()
    left = model.senses("dialect", where={"party": "L"})
    assert len(left) == 1 and set(left.uses["party"]) == {"L"}


def test_bands_rest_on_witnesses(model):
    """A work keeps to one sense of "dialect", so its 14 works say less than its 60 posts a year."""
    few, many = (model.senses("dialect", by=by).shares() for by in ("title", "document"))
    assert few.attrs["by"] == "title"
    assert (few["high"] - few["low"]).mean() > 1.5 * (many["high"] - many["low"]).mean()


def test_a_period_without_uses_has_no_share(model):
    shares = model.senses("early").shares()
    assert shares["share"].isna().tolist() == [False, True, True, True, True]
    scarce = model.senses("scarce")
    assert scarce.table["share"].tolist() == [1] and len(scarce.examples()) == 1


def test_more_periods_than_uses_of_each_word_in_the_views(planted):
    frame = planted.assign(time=1900 + np.arange(len(planted)) % 60)
    model = fastdbe.train(frame, author="author", dim=16, epochs=4, threads=1)
    assert len(model.senses("double")) == 2


def test_too_few_witnesses_give_no_trend_and_no_band(model, caplog):
    senses = model.senses("shifting", by="party")
    assert len(senses) == 2 and "too few" in caplog.text
    assert senses.table["trend"].isna().all() and senses.shares()["low"].isna().all()


def test_k_and_cues_steer(model):
    assert [len(model.senses("triple", k=k).table) for k in (1, 2, 5)] == [1, 2, 5]
    cued = model.senses("triple", cues={"last": ["t4w0", "t4w1"], "first": "t0w3"}, k=3)
    assert cued.names[:2] == ["last", "first"]
    assert [topics(cued)[name] for name in cued.names] == [4, 0, 2]
    alone = model.senses("double", cues={"one": "t3w0"})
    assert [topics(alone)[name] for name in alone.names] == [3, 4]


def test_merge_and_rename_leave_the_old_result(model):
    senses = model.senses("triple")
    a, b, c = senses.names
    merged = senses.merge(c, a, name="both").rename({b: "other"})
    assert merged.names == ["other", "both"] and senses.names == [a, b, c]
    assert merged.table["share"][0] == pytest.approx(senses.table["share"][1], abs=0.01)
    expected = senses.uses["sense"].map({a: "both", b: "other", c: "both"})
    assert merged.uses["sense"].tolist() == expected.tolist()
    assert senses.merge([a, b, c]).rename(a, "all").table["sense"].tolist() == ["all"]


def test_quotations_name_their_source_and_place(model):
    senses = model.senses("double")
    quoted = senses.examples(4)
    assert quoted["sense"].tolist() == np.repeat(senses.names, 4).tolist()
    assert quoted.groupby("sense")["author"].nunique().tolist() == [4, 4]
    assert quoted["work"].str.startswith("Work").all() and set(quoted["community"]) <= {"L", "R"}
    uses = senses.uses
    assert set(uses) == {*model.uses("double"), "sense", "probability"}
    for table in (quoted, uses):
        assert {use.text[use.start : use.end] for use in table.itertuples()} == {"Double"}
        assert table["probability"].between(0.5, 1).all()


def test_offsets_tell_uses_apart_in_long_and_short_documents(planted):
    long = " ".join(f"{text} key n{i}" for i, text in enumerate(planted["text"][:30]))
    texts = ["Key n0, a KEY n1 and #key; ‘key’ n2", long, *planted["text"][:200]]
    frame = pd.DataFrame({"text": texts, "time": np.arange(len(texts)) % 2 + 2000})
    uses = fastdbe.train(frame, dim=8, epochs=1, threads=1).uses("key")
    assert {use.text[use.start : use.end].lower() for use in uses.itertuples()} == {"key"}
    following = [use.text[use.end :].strip("’ ").split()[0].strip(",") for use in uses.itertuples()]
    assert following == [f"n{i}" for i in (*range(3), *range(30))]


def test_misread_uses_do_not_draw_shares_together():
    random = np.random.default_rng(0)
    true = random.random(20_000) < 0.5
    chance = 1 / (1 + np.exp(-3 * random.normal(3 * true - 1.5)))
    values = votes(np.column_stack([chance, 1 - chance]), np.ones(len(true))).values
    assert chance[~true].mean() > 0.08 and abs(values[~true, 0].mean()) < 0.02


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda m: m.senses("double", k=0), "k must be"),
        (lambda m: m.senses("scarce", k=2), "too few distinct uses"),
        (lambda m: m.senses("early", where={"period": 2003}), "does not occur"),
        (lambda m: m.senses("double", cues=["t3w0"]), "cues must be a dict"),
        (lambda m: m.senses("double", cues={"a": []}), "cues of 'a'"),
        (lambda m: m.senses("double", cues={"a": "unheard"}), "unheard"),
        (lambda m: m.senses("double", cues={"a": "t3w0", "b": "t4w0"}, k=1), "k must be"),
        (lambda m: m.senses("double").merge("none", "other"), "no sense 'none'"),
        (lambda m: (s := m.senses("double")).merge(s.names[0]), "two different"),
        (lambda m: (s := m.senses("double")).rename(*s.names), "differ"),
        (lambda m: m.senses("double").shares("colour"), "colour"),
    ],
)
def test_mistakes_are_named(model, call, message):
    with pytest.raises(InputError, match=message):
        call(model)
