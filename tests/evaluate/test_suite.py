import csv
import json
import sys
from dataclasses import replace

import pytest

import fastdbe
from fastdbe import InputError, evaluate
from fastdbe.cli import main
from fastdbe.model.folder import new_run
from fastdbe.run import save_run


@pytest.fixture(scope="module")
def run(corpus, options, tmp_path_factory):
    folder = tmp_path_factory.mktemp("evaluate") / "run"
    with new_run(folder) as made:
        save_run(made, fastdbe.train(corpus, features="region", **options, threads=1))
    return str(folder)


def test_the_command_runs_what_it_can_and_names_what_the_rest_needs(run, capsys):
    arguments = ["--no-baselines", "--max-tokens", "40000", "--threads", "1"]
    assert main(["evaluate", run, *arguments]) == 0
    results = json.loads(capsys.readouterr().out)
    assert tuple(results) == evaluate.STUDIES
    skipped = {name: r["reason"] for name, r in results.items() if r["status"] == "skipped"}
    assert set(skipped) == {"planted", "gold", "topic"}
    assert "--gold" in skipped["gold"]
    assert "--topic" in skipped["topic"]
    for name in set(results) - set(skipped):
        assert {type(value) for value in results[name]["metrics"].values()} <= {int, float}
    assert results["likelihood"]["metrics"]["seen"] == 0
    assert "sampled from" in results["likelihood"]["note"]
    assert results["hashtag"]["metrics"]["f1"] > 0.9
    assert results["similarity"]["metrics"]["nmi"] > 0.3
    assert "CoNLL-U" in results["probing"]["note"]


def test_baselines_stand_beside_the_model_in_tables(run, capsys):
    pytest.importorskip("gensim")
    arguments = ["evaluate", run, "--study", "topic,gold", "--topic", "section", "--threads", "1"]
    assert main([*arguments, "--max-tokens", "10000", "--format", "table"]) == 0
    lines = capsys.readouterr().out.splitlines()
    names = ["model", *fastdbe.baselines.METHODS, "topic_vectors"]
    assert [line.split()[0] for line in lines[3:8]] == names
    assert lines[9].startswith("gold: Skipped")
    assert main([*arguments, "--no-baselines", "--format", "csv"]) == 0
    rows = {row["metric"]: row for row in csv.DictReader(capsys.readouterr().out.splitlines())}
    assert float(rows["f1"]["value"]) > 0.9
    assert rows[""]["status"] == "skipped"


def test_studies_that_run_side_by_side_give_the_same_results(run):
    model = fastdbe.load(run)
    options = {"studies": ["ablation", "likelihood", "synthetic"], "baselines": False}
    one, three = (evaluate.run_all(model, max_tokens=20_000, threads=n, **options) for n in (1, 3))
    assert list(three) == options["studies"]
    assert one == three
    assert one["ablation"]["status"] == one["likelihood"]["status"] == "ok"


def test_without_the_extra_it_says_what_to_install(models, monkeypatch):
    monkeypatch.setitem(sys.modules, "gensim", None)
    result = evaluate.run_all(models["model"], studies=["hashtag"], max_tokens=5000, threads=1)
    assert result["hashtag"]["status"] == "ok"
    assert "fastdbe[eval]" in result["hashtag"]["note"]


@pytest.mark.parametrize(
    "option", [{"studies": ["likelyhood"]}, {"topic": "nope"}, {"parses": "nope"}, {"gold": "nope"}]
)
def test_a_mistaken_option_is_an_error_and_not_a_skip(models, option):
    with pytest.raises(InputError, match=r"likelyhood|nope"):
        evaluate.run_all(models["model"], **option)


def test_one_period_of_plain_text_skips_without_failing(options):
    rows = ({"text": f"a b c d e f {'gh'[row % 2]}", "time": 2020} for row in range(30))
    results = evaluate.run_all(fastdbe.train(rows, **options, threads=1), threads=1)
    assert [name for name, result in results.items() if result["status"] == "ok"] == ["likelihood"]


def test_a_fit_that_diverges_is_a_failure(parts, options, tmp_path, capsys):
    model = fastdbe.train(parts[1], **options, threads=1)
    model.settings = replace(model.settings, learning_rate=1e6)
    with new_run(tmp_path / "run") as made:
        save_run(made, model)
    assert main(["evaluate", str(tmp_path / "run"), "--study", "likelihood,gold"]) == 1
    out, err = capsys.readouterr()
    assert [result["status"] for result in json.loads(out).values()] == ["failed", "skipped"]
    assert "likelihood failed: training diverged" in err
