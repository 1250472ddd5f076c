import io

import pandas as pd
import pytest

import fastdbe
from fastdbe.model.folder import find_run

COMPUTING = {"server", "data", "code", "disk", "backup", "login", "cache", "file"}


def test_changes_finds_the_planted_word_and_keeps_its_table(cli, run):
    saved = find_run(run).model_path.stat().st_mtime_ns
    rows = cli.rows("changes", run)
    assert (rows[0]["word"], rows[0]["changepoint"]) == ("cloud", "2021")
    assert "changes" in fastdbe.load(run).tables
    assert cli.rows("changes", run) == rows
    assert find_run(run).model_path.stat().st_mtime_ns == saved

    table = pd.read_csv(io.StringIO(cli("changes", run, "--format", "csv").out))
    assert table["score"].tolist() == pytest.approx([row["score"] for row in rows])
    tally, *_, first = cli("changes", run, "--top", 1).out.splitlines()
    assert "under 0.05" in tally
    assert first.startswith("cloud")


def test_changes_between_two_periods(cli, trained):
    rows = cli.rows("changes", trained, "--start", 2019, "--end", 2020, "--by", "document")
    assert next(row for row in rows if row["word"] == "cloud")["q_value"] > 0.05


def test_neighbors_in_each_period_and_in_one(cli, trained):
    rows = cli.rows("neighbors", trained, "Server", "-k", 3)
    assert [row["period"] for row in rows] == ["2019"] * 3 + ["2020"] * 3 + ["2021"] * 3
    assert {row["word"] for row in rows[:3]} <= COMPUTING
    one = cli.rows("neighbors", trained, "server", "--period", 2019, "-k", 3)
    assert [row["word"] for row in one] == [row["word"] for row in rows[:3]]
    assert len(cli("neighbors", trained, "server", "--community", "L").out.splitlines()) == 5


def test_neighbors_by_contexts(cli, trained):
    first, _, last = cli.rows("neighbors", trained, "cloud", "--contexts", "-k", 2)
    assert [len(COMPUTING.intersection(row["neighbors"])) for row in (first, last)] == [0, 2]


def test_evidence(cli, trained):
    examples = cli.rows("examples", trained, "cloud", "-k", 4)
    assert ["cloud" in row["text"] for row in examples] == [True] * 4
    drift = [row["drift"] for row in cli.rows("trajectory", trained, "cloud")]
    assert drift[2] > drift[1]
    likeness = [row["similarity"] for row in cli.rows("trajectory", trained, "cloud", "disk")]
    assert likeness[2] > likeness[0]


def test_communities(cli, run):
    rows = cli.rows("community-changes", run, "--top", 2)
    assert {(row["word"], row["community"]) for row in rows} == {("cloud", "L"), ("cloud", "R")}
    assert "community" in cli("community-changes", run).out
    assert "0 of " in cli("differences", run, "L", "R", "--period", 2021).out


def test_features_and_their_hostile_values(cli, trained):
    assert {row["feature"] for row in cli.rows("attention", trained)} == {"theme", "party"}
    assert len(cli.rows("attention", trained, "--by", "word", "--top", 5)) == 5
    assert "[/b]" in cli("feature-vectors", trained, "theme").out
    assert "\n'=CMD()," in cli("feature-vectors", trained, "theme", "--format", "csv").out


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["neighbors", "clout"], "cloud"),
        (["neighbors", "cloud", "--period", "-44"], "2019"),
        (["differences", "L", "X"], "'X'"),
        (["feature-vectors", "age"], "'theme'"),
        (["changes", "--format", "xml"], "csv"),
        (["export", "--format", "word2vec"], "period"),
    ],
)
def test_errors_name_the_cause(cli, trained, arguments, message):
    assert message in cli.error(arguments[0], trained, *arguments[1:])


def test_report_and_export_replace_no_file_unasked(cli, run, tmp_path):
    for _ in range(2):
        assert str(run / "report.html") in cli("report", run, "--title", "Clouds").out
    assert "Clouds" in (run / "report.html").read_text()
    for command, name in (["report"], "page.html"), (["export", "--period", 2020], "words.txt"):
        (tmp_path / name).write_text("mine")
        assert "--overwrite" in cli.error(*command, run, "--out", tmp_path / name)
        assert (tmp_path / name).read_text() == "mine"
        cli(*command, run, "--out", tmp_path / name, "--overwrite")
        assert "cloud" in (tmp_path / name).read_text()
    cli("export", run)
    assert len(pd.read_parquet(run / "vectors.parquet")) == 3 * 17


def test_controls_groups_and_chosen_words(cli, run):
    assert "Controlled for: party, theme." in cli("changes", run).out
    chosen = "--word", "cloud", "--word", "rain", "--control", "none"
    out = cli("changes", run, *chosen, "--where", "party=L", "--where", "party=R").out
    assert "of 2 tested" in out
    assert "Controlled for: nothing." in out
    groups = "+".join(f"a{i}" for i in range(20)), "+".join(f"a{i}" for i in range(20, 40))
    out = cli(
        "differences", run, *groups, "--column", "who", "--period", 2019, "--period", 2020
    ).out
    assert "Controlled for: period, party, theme." in out
    assert "[/b]" in cli("community-changes", run, "--column", "theme", *chosen).out
    assert "from 2021" in cli("trajectory", run, "cloud", "--baseline", 2021).err


def test_further_questions(cli, trained):
    poles = "--low", "rain, snow", "--high", "disk", "--high", "code"
    rows = cli.rows("axis", trained, "cloud", *poles, "--group", "party", "--control", "none")
    assert [row["position"] > 0 for row in rows] == [False, False, True] * 2
    assert {
        row["word"] for row in cli.rows("collocates", trained, "cloud", "--period", 2021)
    } <= COMPUTING
    assert all(row["high"] > 0 for row in cli.rows("polarization", trained, "L", "R"))
    assert "one mix of theme" in cli("polarization", trained, "L", "--mix", "theme").out
    assert cli.rows("differences", trained, "L") == cli.rows("differences", trained, "L", "R")
    assert "Towards -1: " in cli("axis", trained, "cloud", *poles).out
    assert "Controlled for" in cli("polarization", trained, "L", "R").out
    assert "0 of 17 tested" in cli("frequency-changes", trained).out
    rows = cli.rows("trajectory", trained, "cloud", "--group", "party", "--where", "party=L")
    assert [row["group"] for row in rows] == ["L"] * 3

    chosen = trained, "cloud disk", "--where", "party=L"
    (row,) = cli.rows("examples", *chosen, "--period", 2021, "-k", 1)
    assert "cloud disk" in row["text"]
    assert row["date"].startswith("2021-06-")
    table = pd.read_csv(io.StringIO(cli("uses", *chosen, "--format", "csv").out))
    assert len(table) == sum(row["count"] for row in cli.rows("frequencies", *chosen))
    assert (set(table["party"]), table.columns[-1]) == ({"L"}, "vector_63")
    assert len(cli.rows("uses", *chosen)[0]["vector"]) == 64


def test_a_report_of_two_chosen_groups(cli, run):
    cli("report", run, "--top", 1, "--column", "who", "--groups", "a1+a2", "a3")
    assert "<bdi>a1, a2</bdi> and <bdi>a3</bdi>" in (run / "report.html").read_text()
