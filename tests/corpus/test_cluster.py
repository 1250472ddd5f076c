"""Many files give one corpus, whether they are read by a thread, by several or by a cluster."""

import json
import logging
import os
from functools import partial
from pathlib import Path

import joblib
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from fastdbe import Corpus, InputError
from fastdbe.corpus import cluster, gathering
from fastdbe.corpus.readers import jsonlines
from fastdbe.corpus.readers.opening import zstd
from fastdbe.corpus.workers import Workers


def posts(number):
    return [
        {
            "id_str": f"{number}-{n}",
            "text": f"file{number} Été mask{n % 7} rare{number}x{n}" * (n > 0),
            "Created At" if number % 2 else "created_at": f"{2015 + number}-03-04",
            "user_id": f"u{n % 8}",
            f"{'Nn'[number % 2]}ote" if number else "first": str(n),
        }
        for n in range(40)
    ]


@pytest.fixture
def dumps(write):
    """Six files of three kinds, one with a retweet from another file and one with a short row."""
    for number in range(4):
        rows = posts(number)
        rows[-1] |= {"retweeted_status": posts(0)[2]} if number == 2 else {}
        lines = "\n".join(map(json.dumps, rows)).encode()
        folder = write(f"dumps/{number}.jsonl.zst", zstd.compress(lines)).parent
    pq.write_table(pa.Table.from_pylist(posts(4)), folder / "4.parquet", row_group_size=9)
    write("dumps/5.csv", "time,text,user_id\n2020,file5 mask0,u1\n2021,mask1\n")
    return folder


def saved(corpus, folder):
    """All that a corpus holds."""
    corpus.save(folder)
    columns = {name: corpus.column(name).tolist() for name in corpus.columns}
    coding = Corpus.open(folder)._store.coding
    rare = coding.lexicon.take(coding.rare).to_pylist()
    return (
        corpus.fingerprint,
        rare,
        list(columns.items()),
        corpus.rows.tolist(),
        repr(corpus),
        corpus.options,
    )


@pytest.fixture(scope="module")
def dask(tmp_path_factory):
    distributed = pytest.importorskip("distributed")
    local = distributed.LocalCluster(
        n_workers=2,
        threads_per_worker=1,
        host="127.0.0.1",
        dashboard_address=None,
        scheduler_kwargs={"dashboard": False, "dashboard_address": "127.0.0.1:0"},
        local_directory=tmp_path_factory.mktemp("dask"),
        silence_logs=logging.CRITICAL,
    )
    with local, distributed.Client(local):
        yield partial(joblib.parallel_config, backend="dask")


@pytest.fixture
def watched(tmp_path):
    """A tokeniser that logs who reads each file, and a function that takes that log.

    If a file `fail` or `die` exists, it removes that and does so, once it comes to the last dump.
    """
    folder = str(tmp_path)

    def tokenizer(text):
        if text.startswith("file5"):
            for how in {"fail", "die"} & set(os.listdir(folder)):
                os.unlink(f"{folder}/{how}")
                os._exit(9) if how == "die" else 1 / 0
        if text.endswith("x1") or text.startswith("file5"):
            with open(f"{folder}/log", "a") as log:
                log.write(f"{text[4]} {os.getpid()}\n")
        return text.split()

    def taken():
        lines = Path(folder, "log").read_text().splitlines()
        Path(folder, "log").write_text("")
        return [(int(line[0]), int(line[2:])) for line in lines]

    return tokenizer, taken


OPTIONS = [
    {},
    {"columns": ["note"], "phrases": ["été mask1"], "min_count": 2},
    {"metadata": [{"id_str": f"{n}-3", "score": n} for n in range(4)], "on": "id_str"},
    {"metadata": [{"user_id": f"u{n}", "party": n % 2} for n in range(7)]},
]


@pytest.mark.parametrize("options", OPTIONS)
def test_threads_and_a_cluster_give_the_corpus_of_one_thread(
    dask, dumps, tmp_path, monkeypatch, caplog, options
):
    def build(**more):
        caplog.clear()
        corpus = Corpus.build(dumps, **options, **more)
        return saved(corpus, tmp_path / "copy"), sorted(
            record.getMessage() for record in caplog.records if "fastdbe" in record.name
        )

    alone = build(threads=1)
    assert "a repost of a post that is counted" in alone[0][4]
    assert any("fewer cells" in message for message in alone[1])
    with dask():
        assert build() == alone
        assert build(path=tmp_path / "corpus") == alone
    assert len(list((tmp_path / "corpus").iterdir())) == 2
    monkeypatch.setattr(gathering, "_SMALL_FILE", 200)
    monkeypatch.setattr(jsonlines, "_BLOCK", 1000)
    assert build(threads=5) == alone


def test_dumps_with_a_large_window_are_not_unpacked_all_at_once(write, monkeypatch):
    for number in range(3):
        path = write(f"dumps/{number}.jsonl.zst", b"")
        with zstd.open(path, "wt", options={zstd.CompressionParameter.window_log: 27}) as file:
            file.write("\n".join(map(json.dumps, posts(number))) + "\n")
    asked, run = [], Workers.side_by_side
    monkeypatch.setattr(Workers, "side_by_side", lambda *a: asked.append(a[2]) or run(*a))
    monkeypatch.setattr(gathering, "memory_limit", lambda: 9 << 27)
    assert len(Corpus.build(path.parent, threads=8)) == 117 and asked == [2]


def test_plain_text_in_another_working_folder(dask, write, tmp_path, monkeypatch):
    for n in range(9):
        write(f"texts/{2000 + n % 3}/{n}.txt", f"some words and word{n}")
    monkeypatch.chdir(tmp_path)
    with dask():
        corpus = Corpus.build("texts")
    assert saved(corpus, "a") == saved(Corpus.build("texts"), "b")


def test_a_mistake_in_a_file_reaches_the_caller(dask, dumps, write, monkeypatch):
    write("dumps/6.jsonl", '{"id_str": 1, "text": "a", "created_at": 2020}\n{"text": oops}\n')
    with dask(), pytest.raises(InputError, match=r"6\.jsonl, line 2: not valid JSON"):
        Corpus.build(dumps)
    monkeypatch.setattr(gathering, "_SMALL_FILE", 0)
    with pytest.raises(InputError, match=r"6\.jsonl, line 2: not valid JSON"):
        Corpus.build(dumps, threads=4)


@pytest.fixture
def interrupted(dask, dumps, watched, tmp_path):
    """A reading that failed at its last file, and the numbers of the files that were finished."""
    tokenizer, taken = watched
    build = partial(Corpus.build, dumps, tokenizer=tokenizer, path=tmp_path / "corpus")
    (tmp_path / "fail").touch()
    with joblib.parallel_config(backend="sequential"), pytest.MonkeyPatch.context() as patch:
        for module in (cluster, gathering):  # so that the files go in their order
            patch.setattr(module, "has_backend", lambda: True)
        with pytest.raises(ZeroDivisionError):
            build()
    assert [file for file, _ in taken()] == [0, 1, 2, 3, 4]
    return build


def test_only_unfinished_changed_or_damaged_files_are_read_again(
    dask, dumps, interrupted, watched, tmp_path
):
    tokenizer, taken = watched
    earlier = (dumps / "1.jsonl.zst").stat()
    (dumps / "1.jsonl.zst").write_bytes((dumps / "1.jsonl.zst").read_bytes())
    os.utime(dumps / "1.jsonl.zst", ns=(earlier.st_atime_ns, earlier.st_mtime_ns))
    for shard in (tmp_path / "corpus").iterdir():
        shard.write_bytes(shard.read_bytes().replace(b"rare3x7", b"rare3x!"))
    with dask():
        corpus = interrupted()
    assert sorted((file, pid == os.getpid()) for file, pid in taken()) == [(1, 0), (3, 1), (5, 0)]
    assert saved(corpus, tmp_path / "a") == saved(
        Corpus.build(dumps, tokenizer=tokenizer), tmp_path / "b"
    )


@pytest.mark.parametrize(
    ("options", "again"), [({}, 1), ({"columns": []}, 6), ({"author": False}, 6)]
)
def test_one_machine_goes_on_under_the_same_options(interrupted, watched, options, again):
    assert len(interrupted(**options)) == 196
    assert len(watched[1]()) == again


def test_another_tokenizer_reads_all_again(interrupted):
    assert "ÉTÉ" in interrupted(tokenizer=lambda text: text.upper().split()).words


def test_a_killed_worker_loses_only_its_own_file(dask, dumps, watched, tmp_path):
    tokenizer, taken = watched
    (tmp_path / "die").touch()
    with dask():
        corpus = Corpus.build(dumps, tokenizer=tokenizer, path=tmp_path / "corpus")
    files, readers = zip(*taken(), strict=True)
    assert not (tmp_path / "die").exists() and os.getpid() not in readers
    assert sorted(files) == [0, 1, 2, 3, 4, 5]
    assert corpus.fingerprint == Corpus.build(dumps, tokenizer=str.split).fingerprint


@pytest.mark.filterwarnings("ignore:.*fork.*:DeprecationWarning")
def test_a_backend_that_needs_plain_pickles_and_returns_lists(dumps):
    with joblib.parallel_config(backend="multiprocessing", n_jobs=2):
        assert cluster.has_backend()
        corpus = Corpus.build(dumps, **OPTIONS[2])
    assert not cluster.has_backend()
    assert corpus.fingerprint == Corpus.build(dumps).fingerprint
