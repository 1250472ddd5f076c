import inspect

import numpy as np
import pytest
import typer

import fastdbe
from fastdbe.cli.app import app
from fastdbe.model.folder import find_run, read_manifest
from fastdbe.run import open_run


def test_every_option_of_the_library_is_offered_with_its_default():
    offered = {
        option.name: option for option in typer.main.get_command(app).commands["train"].params
    }
    library = (
        inspect.signature(fastdbe.train).parameters
        | inspect.signature(fastdbe.Corpus.build).parameters
    )
    assert library.keys() - offered.keys() == {"data", "reading", "path"}
    for name, option in offered.items():
        if isinstance(option.show_default, str) and option.show_default.isdigit():
            assert option.show_default == str(library[name].default)


def test_the_command_trains_the_librarys_model_and_is_quiet(cli, quick, data, tmp_path):
    result = cli(*quick, "--seed", 3, "--smoothing", 5, "--no-bias", "--out", tmp_path / "run")
    expected = fastdbe.train(
        data / "posts.csv",
        **{"text": "message", "time": "when", "author": "who", "dim": 8, "epochs": 4},
        **{"threads": 1, "subsample": 0, "seed": 3, "smoothing": 5, "bias": False},
    )
    np.testing.assert_array_equal(open_run(tmp_path / "run").vectors(2020), expected.vectors(2020))
    assert "1,800 documents" in result.out
    assert result.err == ""


@pytest.mark.parametrize(
    ("period", "periods"),
    [
        ("2", ["2018", "2020"]),
        ("2019,2021-01-01", ["2019", "2021-01-01"]),
        ("2021-01-01", ["before 2021-01-01", "2021-01-01"]),
        ("2021,", ["before 2021", "2021"]),
    ],
)
def test_periods(cli, quick, tmp_path, period, periods):
    cli(*quick, "--period", period, "--out", tmp_path / "run")
    assert open_run(tmp_path / "run").periods == periods


def test_settings_that_are_words_or_a_single_boundary(cli, quick, tmp_path):
    (tmp_path / "settings.toml").write_text("period = [2021]")
    words = ["--subsample", "auto", "--shrinkage", "none"]
    cli(*quick, *words, "--config", tmp_path / "settings.toml", "--out", tmp_path / "run")
    settings = read_manifest(tmp_path / "run")["settings"]
    assert [settings[key] for key in ("subsample", "shrinkage", "period")] == [
        "auto",
        None,
        ["2021"],
    ]


def test_all_feature_families(cli, quick, data, tmp_path):
    (tmp_path / "videos.csv").write_text("video,category\nvideo000000,News\nvideo000001,Tech\n")
    (tmp_path / "sides.csv").write_text("party,x,y\nL,1,0\nR,0,1\n")
    cli(
        *(*quick, "--metadata", data / "authors.csv", "--out", tmp_path / "run"),
        *("--feature", "party", "--income", "income", "--network", "--interest", "--by-period"),
        *("--author-feature", "--videos", tmp_path / "videos.csv"),
        *("--vectors", f"party={tmp_path / 'sides.csv'}"),
    )
    model = open_run(tmp_path / "run")
    names = ["party", "income_class", "network", "interest", "author", "topic", "party_vectors"]
    assert [feature.name for feature in model.features] == names
    assert all((feature.codes(model.corpus) >= 0).all() for feature in model.features)
    assert cli.rows("importance", tmp_path / "run")[0]["feature"] == "topic"


def test_a_settings_file_gives_way_to_options(cli, data, tmp_path):
    (data / "settings.toml").write_text(
        """
        source = "posts.csv"
        text = "message"
        time = "when"
        author = "who"
        metadata = "authors.csv"
        period = [2019, 2021]
        paper = true
        min-count = 2
        dim = 6
        epochs = 9
        threads = 1
        features = [
            "party", {kind = "Author", dim = 3}, {kind = "Categorical", columns = ["theme"]}
        ]
        """
    )
    cli("train", "--config", data / "settings.toml", "--epochs", 2, "--out", tmp_path / "run")
    settings = read_manifest(tmp_path / "run")["settings"]
    assert [settings[key] for key in ("dim", "epochs", "min_count", "side")] == [6, 2, 2, "target"]
    assert [feature["dim"] for feature in settings["features"]] == [16, 3, 16]
    assert open_run(tmp_path / "run").periods == ["2019", "2021"]


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("epoch = 3", "did you mean 'epochs'"),
        ("window = 1.5", "--window"),
        ("window = ", "settings.toml"),
        ("features = [{kind = 'Weather'}]", "'Network'"),
        ("features = [{kind = 'Author', size = 3}]", "size"),
    ],
)
def test_bad_settings(cli, quick, tmp_path, line, message):
    (tmp_path / "settings.toml").write_text(line)
    reason = cli.error(*quick, "--config", tmp_path / "settings.toml", "--out", tmp_path / "run")
    assert message in reason


@pytest.mark.parametrize(
    ("options", "message"),
    [
        (["--dim", "0"], "dim"),
        (["--dim", "many"], "--dim"),
        (["--colour"], "--colour"),
        (["--text", "[/b]"], "'[/b]'"),
        (["--smoothing", "firm"], "smoothing"),
        (["--network"], "handle"),
        (["--by-period"], "--network"),
        (["--vectors", "sides.csv"], "COLUMN=FILE"),
        (["--tokenizer", "builtins:nothing"], "MODULE:FUNCTION"),
    ],
)
def test_a_failure_gives_one_line_and_leaves_nothing(cli, quick, tmp_path, options, message):
    assert message in cli.error(*quick, *options, "--out", tmp_path / "run")
    assert not list(tmp_path.iterdir())


def test_skipped_rows_are_told_and_a_tokenizer_is_used(cli, tmp_path):
    (tmp_path / "a.csv").write_text("text,time\n" + "One TWO,2020\n" * 50 + "no date,\n")
    options = ["--tokenizer", "builtins:str.split", "--dim", 4, "--out", tmp_path / "run"]
    assert "1 of 51 rows" in cli("train", tmp_path / "a.csv", *options).err
    assert open_run(tmp_path / "run").words == ["One", "TWO"]


def test_reading_options(cli, tmp_path):
    for n in range(12):
        (tmp_path / f"{('war', 'peace')[n % 2]}-u{n}.dat").write_text("an ice cream van " * 5)
    (tmp_path / "phrases").write_text("Ice cream\n")
    reading = ["--format=text", "--filename={time}-{author}.dat", "--order=war,peace"]
    command = [
        "train",
        tmp_path / "*.dat",
        *reading,
        "--dim=4",
        "--overwrite",
        "-o",
        tmp_path / "r",
    ]
    assert "author='author'" in cli(*command, "--phrases", tmp_path / "phrases").out
    assert open_run(tmp_path / "r").words == ["an", "ice cream", "van"]
    assert "no author" in cli(*command, "--author=none", "--phrases=an ice, cream van").out
    model = open_run(tmp_path / "r")
    assert (model.words, model.periods) == (["an ice", "cream van"], ["war", "peace"])


def test_update_adds_a_period_and_keeps_the_past(cli, data, trained, run):
    later = ["update", run, data / "later.csv", "--threads", 1, "--out", run]
    assert "--overwrite" in cli.error(*later)
    assert "author='who'" in cli(*later, "--overwrite").out
    model = open_run(run)
    assert None not in model.corpus.column(model.community).tolist()  # the metadata is kept
    assert (model.periods[-1], len(model.corpus)) == ("2022", 2100)
    np.testing.assert_allclose(model.vectors(2019), open_run(trained).vectors(2019), rtol=1e-5)


def test_errors_name_options_as_flags(cli, tmp_path):
    (tmp_path / "a.csv").write_bytes("time,text\n2020,été\n".encode("cp1252"))
    assert '--encoding="cp1252"' in cli.error(
        "train", tmp_path / "a.csv", "--out", tmp_path / "run"
    )


def test_a_runs_folder_serves_as_a_models_corpus(run, tmp_path):
    model = fastdbe.load(run)
    model.save(tmp_path / "model")
    assert (
        fastdbe.load(tmp_path / "model", corpus=run).corpus.fingerprint == model.corpus.fingerprint
    )


def test_training_keeps_the_table_that_changes_would_compute(cli, run):
    kept = fastdbe.load(run).tables["changes"]
    find_run(run).tables_path.unlink()
    assert [row["word"] for row in cli.rows("changes", run)] == kept["word"].tolist()
