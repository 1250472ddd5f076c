import numpy as np
import pytest

import fastdbe
from fastdbe import InputError
from fastdbe.change import period_neighbors


def test_examples_come_from_both_senses_with_their_rows(model, story):
    table, source = model.examples("Sudden"), story.frame
    assert table["side"].tolist() == ["before"] * 5 + ["after"] * 5
    assert table["text"].tolist() == source["text"][table["row"]].tolist()
    assert table["period"].tolist() == source["time"][table["row"]].astype(str).tolist()
    for side, text, period in zip(table["side"], table["text"], table["period"], strict=True):
        assert "sudden" in text.split()
        assert (period >= "2003") == (text.count("t1w") > text.count("t0w")) == (side == "after")
    assert source["author"][table["row"][:5]].nunique() == 5


def test_examples_of_words_that_were_not_tested(model):
    assert model.examples("latest", k=3)["period"].tolist() == ["2005"] * 3
    assert len(model.examples("scarce", k=100)) == 6


def test_a_long_document_gives_the_passage_round_the_word(writer):
    w = writer()
    for i in range(16):
        around = [" ".join(w.text(2) for _ in range(20)) for _ in range(2)]
        w.add(1, 2000 + i % 2, [i], text=f"{around[0]} unneedled {around[1]} Needle! {around[0]}")
    table = w.train().examples("needle")
    assert len(table) == 10
    for text, row in zip(table["text"], table["row"], strict=True):
        assert "Needle!" in text
        assert len(text) <= 600
        assert f" {text} " in w.rows[row]["text"]


def test_drift_follows_the_change(model):
    sudden, steady = model.trajectory("sudden"), model.trajectory("steady")
    assert sudden.columns.tolist() == ["period", "drift", "low", "high", "count", "absent"]
    assert sudden["drift"][0] == 0
    assert sudden["low"][3:].min() > 2 * max(sudden["high"][:3].max(), steady["high"].max())
    assert ((sudden["low"] <= sudden["drift"]) & (sudden["drift"] <= sudden["high"])).all()
    assert model.trajectory("creeping")["drift"].is_monotonic_increasing


def test_similarity_follows_the_change(model):
    table = model.trajectory("sudden", "t1w0")
    assert table["high"][:3].max() < 0.3 < 0.7 < table["low"][3:].min()


def test_absent_periods_are_marked_and_not_measured(model):
    absent = [True] * 4 + [False] * 2
    for table in (model.trajectory("newborn"), model.trajectory("steady", "newborn")):
        assert table["absent"].tolist() == table.iloc[:, 1].isna().tolist() == absent
    assert [not words for words in period_neighbors(model, "newborn")["neighbors"]] == absent


def test_periods_of_one_document_borrow_from_the_nearest(writer):
    w = writer(1)
    for year in range(1900, 1960):
        w.add(1, year, [year], text=" ".join(w.text(year // 1930, "moved") for _ in range(8)))
        w.add(10, year, [year])
    drift = w.train().trajectory("moved")["drift"]
    assert np.isfinite(drift).all()
    assert drift[35:].min() > 2 * drift[:25].max()


def test_neighbours_by_period(model):
    neighbors = period_neighbors(model, "blip")["neighbors"]
    assert [" ".join(words).count("t4w") >= 2 for words in neighbors] == [i == 2 for i in range(6)]


def test_errors(model, tmp_path):
    with pytest.raises(InputError, match="sudden"):
        model.examples("suden")
    with pytest.raises(InputError, match="k must"):
        model.examples("sudden", k=0)
    model.save(tmp_path / "model")
    with pytest.raises(InputError, match="attach"):
        fastdbe.load(tmp_path / "model").trajectory("sudden")


def test_examples_name_their_authors(posts, posts_model):
    table = posts_model.examples("cloud")
    assert list(table.author) == list(posts.author[table.row])


def test_each_use_in_a_long_document_gets_its_own_passage(writer):
    w = writer()
    for year in (2000, 2001):
        # Dots are no tokens, so a use's share of the tokens is far from its share of the text.
        body = " ".join(w.text(2, "needle") + " ." * 300 * (i < 10) for i in range(40))
        w.add(1, year, [year], text=body)
    for use in w.train().uses("needle").itertuples():
        tokens = w.rows[use.row]["text"].replace(" .", "").split()
        before, after = (
            part.replace(".", "").split() for part in (use.text[: use.start], use.text[use.end :])
        )
        assert use.text[use.start : use.end] == "needle"
        assert len(before) + len(after) >= 15
        assert [*before, "needle", *after] == tokens[use.place - len(before) :][
            : len(before + after) + 1
        ]


def test_links_and_tags_beside_a_use_do_not_hide_it(writer):
    w = writer()
    for year in (2000, 2001):
        # The tokeniser drops the needle in each link, so counting them would not tell the uses.
        parts = (
            f"{w.text(1)} mark{i} #tag needle https://t.co/needle &amp; {w.text(1)}"
            for i in range(60)
        )
        w.add(3, year, [year], text=" ".join(parts))
    uses = w.train(min_count=1).uses("needle")
    assert len(uses) >= 120
    for row, own in uses.groupby("row"):
        marks = [use.text[: use.start].split()[-2] for use in own.sort_values("place").itertuples()]
        assert marks == [f"mark{i}" for i in range(60)], row


def test_dates_are_spelt_alike_whatever_the_source(posts):
    for times, options, expected in (
        (["13/02/2019", "01/03/2020"], {}, ["2019-02-13", "2020-03-01"]),
        ([1550016000, 1583020800], {}, ["2019-02-13", "2020-03-01"]),
        (["March 2019", "2020"], {}, ["2019-03", "2020"]),
        (["01/02/2019", "01/03/2020"], {}, ["01/02/2019", "01/03/2020"]),
        (["old", "new"], {"order": ["old", "new"]}, ["old", "new"]),
    ):
        corpus = fastdbe.Corpus.build(posts[:2].assign(time=times), min_count=1, **options)
        assert corpus.dates([0, 1]) == expected
