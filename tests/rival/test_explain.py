import json
import re
import sys
from itertools import chain

import numpy as np
import pandas as pd
import pytest
from typer.testing import CliRunner

import fastdbe
from fastdbe.change.explain import unexplained_first
from fastdbe.cli.app import app
from fastdbe.model.folder import new_run
from fastdbe.run import save_run


def reasons(model, **options):
    return model.explain(**options).set_index("word").fillna("")


def test_each_cause_is_named_with_its_detail(causes):
    table = reasons(causes)
    assert table.index.tolist() == causes.changes().query("q_value < 0.05")["word"].tolist()
    found = table.loc[["mover", "mixed", "spite", "sein"]]
    assert found["explained_by"].tolist() == ["", "forum", "phrase", "spelling"]
    _, mixed, spite, sein = found["detail"]
    assert '"chess" went from 8' in mixed and '"poker" went from 1' in mixed
    assert spite.startswith('"in spite thereof" went from 0% to 5')
    assert sein.endswith('later uses stand for "seyn"')


def test_an_explanation_owes_nothing_to_the_other_words_or_the_threads(causes):
    whole = reasons(causes)
    pd.testing.assert_frame_equal(reasons(causes, words="sein"), whole.loc[["sein"]])
    other = fastdbe.Model.of(causes)
    other.usage, other.threads = None, 3
    pd.testing.assert_frame_equal(reasons(other), whole)


def test_only_the_findings_of_the_same_options_have_rows(causes):
    assert "mixed" not in reasons(causes, control="forum").index
    none = causes.explain("novelty")
    assert none.empty and none.columns.tolist() == ["word", "explained_by", "detail"]
    assert reasons(causes, words="mover the").index.tolist() == ["mover the"]


def test_a_respelling_is_no_new_word(causes):
    table = causes.frequency_changes().query("q_value < 0.05").set_index("word")
    assert table.loc[["sein", "seyn"], "explained_by"].tolist() == ["spelling"] * 2
    assert '"sein"' in table.loc["seyn", "detail"]
    assert pd.isna(table.loc["novelty", "explained_by"])
    assert table["explained_by"].notna().is_monotonic_increasing


def test_a_terser_style(language):
    terse, rng = ("the", "of", "and"), language.rng
    model = language.edit(lambda text: [w for w in text if w not in terse or rng.random() > 0.3])
    table = reasons(model.train())
    assert table.loc["mover", "explained_by"] == ""
    assert len(table) > 15 and (table["explained_by"] == "style").mean() > 0.7
    assert table["detail"].str.contains('less "(?:the|of|and)"').mean() > 0.7


def test_a_bad_scan(language):
    def scan(text):
        wrong = language.rng.random(len(text)) < 0.3
        return [
            re.sub("[ae]", "c", w, count=1) if x else w for w, x in zip(text, wrong, strict=True)
        ]

    model = language.add(100, 1, ["novelty"], topic=3).edit(scan).train()
    rates = model.frequency_changes().query("q_value < 0.05").set_index("word")
    assert len(rates) > 200 and rates["explained_by"].notna().mean() > 0.9
    assert rates.loc["thc", "detail"] == 'its later uses stand for "the"'
    assert pd.isna(rates.loc["novelty", "explained_by"])
    table = reasons(model)
    assert table.loc["mover", "explained_by"] == "" and (table["explained_by"] == "").sum() <= 4


def test_posts_that_are_joined(language):
    for late in (0, 1):
        language.add(400, late, ["hello"], topic=2, at=0)
    early, late = ([row for row in language.rows if row["time"] == t] for t in (2000, 2001))
    late = [late[i]["text"] for i in language.rng.permutation(len(late))]
    joined = [list(chain(*late[i : i + 20])) for i in range(0, len(late), 20)]
    language.rows = early + [{"text": text, "time": 2001} for text in joined]
    table = reasons(language.train())
    assert table.loc[["mover", "hello"], "explained_by"].tolist() == ["", "length"]
    assert table.loc["hello", "detail"].startswith("its usual document went from 15 to 28")


def test_a_pasted_form_with_different_answers(language):
    for late in (0, 1):
        language.add(100, late, ["budget"], topic=4)
    for form in ("what is your budget in dollars", "please name some budget you like"):
        language.add(100, 1, form.split(), topic=6)
    table = reasons(language.train())
    assert table.loc["budget", "explained_by"] == "phrase"
    assert table.loc["budget", "detail"].startswith("repeated passages, such as")


def test_words_that_all_move_somewhat_are_typical(language):
    partners = dict(
        zip(language.words.ravel(), language.rng.permutation(language.words.ravel()), strict=True)
    )
    rng = language.rng
    model = language.edit(
        lambda text: [partners.get(w, w) if rng.random() < 0.25 else w for w in text]
    )
    table = reasons(model.train())
    assert table.loc["mover", "explained_by"] == ""
    assert len(table) > 100 and (table["explained_by"] == "typical").mean() > 0.6


def test_a_reader_gets_the_unexplained_findings_first(causes):
    table = causes.changes()
    order = [table[table["word"] == word] for word in ("sein", "mixed", "mover", "spite", "the")]
    listed, passed = unexplained_first(causes, pd.concat(order), 1)
    assert (listed["word"].tolist(), passed["word"].tolist()) == (["mover"], ["sein"])
    listed, passed = unexplained_first(causes, pd.concat(order), 9)
    assert listed["word"].tolist() == ["mover", "sein", "mixed", "spite", "the"] and passed.empty


def test_the_report_gives_the_reasons(causes, tmp_path):
    page = causes.report(tmp_path / "all.html", top=8).read_text()
    assert page.index('data-key="mover"') < page.index('data-key="sein"')
    assert "explained by <bdi>the mix of forum" in page and "in spite thereof&#34; went" in page
    assert '<ul id="spellings">' in page
    bare = causes.report(tmp_path / "bare.html", top=8, examples=0).read_text()
    assert "a set phrase</bdi>" in bare and "in spite thereof" not in bare


def test_the_command_line_gives_the_reasons_and_keeps_them(causes, tmp_path, monkeypatch):
    def run(*arguments):
        result = CliRunner().invoke(app, [arguments[0], str(tmp_path / "run"), *arguments[1:]])
        assert result.exit_code == 0, result.output
        return result.stdout

    with new_run(tmp_path / "run", overwrite=False) as folder:
        save_run(folder, causes)
    text = run("changes")
    assert text.index("\nmover ") < text.index("\nsein ") and "a change of spelling: " in text
    monkeypatch.setattr(sys.modules["fastdbe.change.explain"], "Rivals", None)
    rows = {row["word"]: row for row in json.loads(run("changes", "--format", "json"))}
    assert (rows["mixed"]["explained_by"], rows["mover"]["explained_by"]) == ("forum", None)
    assert "forum: " in run("explain")
    fastdbe.load(tmp_path / "run").save(tmp_path / "model")
    assert b"in spite thereof" not in (tmp_path / "model").read_bytes()


def test_it_needs_the_corpus(causes, tmp_path):
    causes.save(tmp_path / "model")
    with pytest.raises(fastdbe.InputError, match="an explanation needs the documents"):
        fastdbe.load(tmp_path / "model").explain()


def test_unedited_excerpts_give_the_contexts_of_the_test(causes):
    from fastdbe.usage import Excerpts, find_terms

    with causes.analysing("a test") as usage:
        design = usage.design()
        batch = usage.sample(design, find_terms(causes, ["mover", "the", "in spite"]))
        again = Excerpts.of(usage.corpus, design, batch).contexts(
            design, usage.space, batch, batch.witnesses
        )
    np.testing.assert_allclose(again.contexts, batch.contexts, atol=1e-5)


def test_two_words_of_one_kind_are_no_spellings_of_each_other(language):
    language.add(900, 0, ["millions"], topic=2).add(100, 1, ["millions"], topic=2)
    table = language.add(60, 1, ["billions"], topic=2).train().frequency_changes()
    found = table.query("q_value < 0.05").set_index("word")["explained_by"]
    assert found[["millions", "billions"]].isna().all()
