import json
import mmap
import shutil

import numpy as np
import pytest

import fastdbe
from fastdbe import InputError, Model
from fastdbe.model.folder import find_run, new_run
from fastdbe.run import open_run
from fastdbe.support import storage
from fastdbe.support.storage import atomic_write


def test_version_1_opens(fixtures):
    model = open_run(fixtures / "run-v1")
    assert model.periods == ["2019", "2020"]
    assert model.corpus.texts([0]) == ["rain cloud storm"]


def test_a_run_is_refused_before_the_source_is_read(cli, run):
    assert "--overwrite" in cli.error("train", "absent.csv", "--out", run)


def test_overwrite_replaces_the_run_and_keeps_the_users_files(cli, quick, run):
    (run / "notes.txt").write_text("mine")
    (run / "report.html").write_text("of the earlier model")
    cli(*quick, "--out", run, "--overwrite")
    assert open_run(run).features == []
    assert {part.name for part in run.iterdir()} == {"run.json", "notes.txt", find_run(run).fit}


@pytest.mark.parametrize("name", ["thesis.txt", "run.json"])
def test_overwrite_replaces_nothing_but_a_run(cli, quick, tmp_path, name):
    (tmp_path / name).write_text("{}")
    assert "not a run" in cli.error(*quick, "--out", tmp_path, "--overwrite")
    assert "is a file" in cli.error(*quick, "--out", tmp_path / name, "--overwrite")
    assert [(part.name, part.read_text()) for part in tmp_path.iterdir()] == [(name, "{}")]


def test_what_a_kill_leaves_does_not_stop_the_next_training(cli, quick, tmp_path):
    with new_run(tmp_path / "first") as first:
        first.model_path.write_text("half")
        killed = shutil.copytree(first.folder, tmp_path / "killed")
    assert "not a run" in cli.error("changes", killed)
    cli(*quick, "--out", killed, "--checkpoint", killed / "state")
    assert not (killed / first.fit).exists()


def test_two_trainings_cannot_share_a_folder(cli, quick, tmp_path):
    with new_run(tmp_path / "run") as first:
        assert "another fastdbe" in cli.error(*quick, "--out", tmp_path / "run", "--overwrite")
        assert first.model_path.parent.is_dir()


def test_a_moved_run_opens(run, tmp_path):
    assert len(open_run(run.rename(tmp_path / "it's [moved]")).corpus) == 1800


@pytest.mark.parametrize(
    ("change", "message"), [({"version": 2}, "newer fastdbe"), ({"fit": ".."}, "damaged")]
)
def test_newer_and_damaged_runs_are_refused(run, change, message):
    manifest = json.loads((run / "run.json").read_text())
    (run / "run.json").write_text(json.dumps(manifest | change))
    with pytest.raises(InputError, match=message):
        open_run(run)


def test_overwrite_removes_the_default_exports_and_no_other_vectors(cli, quick, run):
    cli("export", run)
    cli("export", run, "--format", "projector")
    cli("export", run, "--format", "word2vec-binary", "--period", 2020)
    assert (run / "vectors" / "metadata.tsv").exists()
    (run / "vectors.txt").write_text("mine")
    cli(*quick, "--out", run, "--overwrite")
    assert {part.name for part in run.iterdir()} == {"run.json", "vectors.txt", find_run(run).fit}


@pytest.mark.parametrize("command", ["report", "export"])
def test_what_is_written_meanwhile_stays_out_of_the_new_run(cli, quick, run, monkeypatch, command):
    def overtaken(model, path, **options):
        cli(*quick, "--out", run, "--overwrite")
        with atomic_write(path) as temporary:
            temporary.write_text("of the earlier model")

    monkeypatch.setattr(Model, command, overtaken)
    assert "replaced meanwhile" in cli.call(command, run).err
    assert {part.name for part in run.iterdir()} == {"run.json", find_run(run).fit}


def test_a_runs_model_is_mapped_and_still_checked(run, tmp_path):
    path = find_run(run).model_path
    mapped, read = open_run(run), fastdbe.load(shutil.copy(path, tmp_path / "copy"))
    assert isinstance(mapped.parameters.target.rows.base, mmap.mmap)
    assert mapped.likelihood(mapped.corpus) == read.likelihood(mapped.corpus)
    data = bytearray(path.read_bytes())
    data[len(data) // 2] ^= 1
    path.unlink()
    path.write_bytes(data)
    with pytest.raises(InputError, match="damaged"):
        open_run(run, corpus=False)


def test_rows_from_a_mapped_table_are_taken_in_parts(tmp_path, monkeypatch):
    table = np.arange(6000, dtype=np.float32).reshape(-1, 2)
    storage.save_arrays(tmp_path / "table", "table", 1, {}, {"table": table})
    mapped = storage.load_arrays(tmp_path / "table", "table", 1, mapped=True)[2]["table"]
    monkeypatch.setattr(storage, "_CHUNK", 100)
    for rows in (np.arange(0, 3000, 3), np.array([2999, 0]), np.empty(0, int)):
        np.testing.assert_array_equal(storage.take_rows(mapped, rows), table[rows])
