import dataclasses
import multiprocessing
import os
import pickle
import shutil

import numpy as np
import pyarrow as pa
import pytest

from fastdbe import Corpus, InputError
from fastdbe.corpus import blocks, sections, spool, store, vocabulary
from fastdbe.support.storage import save_arrays

ROWS = [
    {
        "text": f"Common words, rare{i} " * (1 + i % 3),
        "time": f"{2018 + i % 3}-05-01",
        "user": i % 4,
    }
    for i in range(600)
]


def build(rows=ROWS, **options):
    metadata = [{"user": user, "party": "DR"[user % 2]} for user in range(4)]
    return Corpus.build(rows, author="user", metadata=metadata, **options)


def contents(corpus):
    columns = [corpus.column(name).tolist() for name in corpus.columns]
    rare = corpus.with_vocabulary(1).fingerprint
    return corpus.fingerprint, rare, columns, corpus.rows.tolist(), corpus.options, corpus.skipped


@pytest.fixture
def saved(tmp_path):
    return build(path=tmp_path / "corpus")


def test_a_saved_corpus_is_the_same_and_can_be_moved(saved, tmp_path):
    assert saved.path == tmp_path / "corpus"
    shutil.move(saved.path, tmp_path / "moved")
    assert contents(Corpus.open(tmp_path / "moved")) == contents(build())
    assert saved.path is None
    assert contents(pickle.loads(pickle.dumps(saved))) == contents(build())


def test_a_saved_part_holds_only_its_documents(saved, tmp_path):
    part = saved.select(user=1).with_period("month").with_vocabulary(2)
    assert part.path is None
    part.save(tmp_path / "part")
    assert contents(Corpus.open(tmp_path / "part")) == contents(part)
    data = b"".join(file.read_bytes() for file in (tmp_path / "part").iterdir())
    assert b"rare401" in data and b"rare400" not in data


def test_pickles_point_to_the_folder(saved):
    part = saved.split()[1].with_words(["words", "rare7"])
    assert len(pickle.dumps(part)) < 4000
    assert pickle.loads(pickle.dumps(part)).fingerprint == part.fingerprint
    pickled = pickle.dumps(saved)
    build(ROWS[:9], path=saved.path)
    assert saved.texts([599]) == [ROWS[599]["text"]]
    with pytest.raises(InputError, match="was replaced"):
        pickle.loads(pickled)


@pytest.mark.filterwarnings("ignore:.*fork.*:DeprecationWarning")
def test_a_spilled_corpus_survives_fork_and_pickle_and_leaves_no_files(tmp_path, monkeypatch):
    monkeypatch.setattr(spool, "IN_MEMORY", 100)
    monkeypatch.setattr("tempfile.tempdir", str(tmp_path))
    corpus = build()
    assert not os.listdir(tmp_path)
    with multiprocessing.get_context("fork").Pool(1) as pool:
        assert pool.apply(Corpus.with_period, (corpus, "year")).fingerprint == corpus.fingerprint
        assert pool.apply(Corpus.build, (ROWS,)).fingerprint == corpus.fingerprint
    assert contents(corpus) == contents(build())


def test_only_a_corpus_is_replaced(saved, tmp_path):
    (tmp_path / "thesis.tex").write_text("years of work")
    for path in (tmp_path, tmp_path / "thesis.tex"):
        with pytest.raises(InputError, match="not a corpus"):
            build(path=path)
    folder = saved.path
    (folder / "notes.txt").write_text("mine")
    assert len(build(ROWS[:9], path=folder)) == 9
    assert len(os.listdir(folder)) == 3
    assert (tmp_path / "thesis.tex").read_text() == "years of work"


@pytest.mark.filterwarnings("ignore:.*fork.*:DeprecationWarning")
@pytest.mark.parametrize("step", ["os.fsync", "fastdbe.corpus.store.save_arrays"])
def test_a_kill_leaves_the_earlier_corpus_whole(saved, monkeypatch, step):
    def die_while_saving():
        monkeypatch.setattr(step, lambda *_: os._exit(9))
        build(ROWS[:9], path=saved.path)

    child = multiprocessing.get_context("fork").Process(target=die_while_saving)
    child.start()
    child.join()
    assert child.exitcode == 9
    assert contents(Corpus.open(saved.path)) == contents(build())
    assert len(os.listdir(build(path=saved.path).path)) == 2


@pytest.mark.parametrize("pattern", ["*.bin", "*.safetensors"])
@pytest.mark.parametrize("damage", ["cut", "flip early", "flip late", "empty", "remove"])
def test_damage_is_an_error(saved, tmp_path, pattern, damage):
    folder = shutil.copytree(saved.path, tmp_path / "copy")
    file = next(folder.glob(pattern))
    data = bytearray(file.read_bytes())
    if "flip" in damage:
        data[20 if "early" in damage else -100] ^= 0x40
    file.write_bytes({"cut": data[:-70], "empty": b""}.get(damage, data))
    if damage == "remove":
        file.unlink()
    with pytest.raises(InputError, match=r"damaged|not a"):
        Corpus.open(folder).texts([0])


def test_a_few_documents_unpack_only_their_own_pages(tmp_path, monkeypatch):
    monkeypatch.setattr(blocks, "_PAGE", 100)
    build(path=tmp_path)
    corpus, pages, unpacked = Corpus.open(tmp_path), [], blocks.Packed._unpacked
    monkeypatch.setattr(
        blocks.Packed, "_unpacked", lambda *given: pages.append(given[1][2]) or unpacked(*given)
    )
    assert corpus.texts([599, 3, 3]) == [ROWS[i]["text"] for i in (599, 3, 3)]
    assert corpus.take([598, 3]).column("party").tolist() == ["D", "R"]
    assert corpus.take([598, 3]).column("time").tolist() == ["2019-05-01", "2018-05-01"]
    assert len(pages) == 6 and sum(pages) < 250
    assert "tokens" in vars(corpus._store.coding) and "rare" not in vars(corpus._store.coding)


def test_a_block_keeps_each_cell(monkeypatch):
    monkeypatch.setattr(blocks, "_PAGE", 7)
    monkeypatch.setattr(blocks, "_PAGE_ROWS", 4)
    columns = {
        "text": pa.array(["cut", "", None, "é" * 30, "b", None, ""])[1:],
        "none": pa.nulls(6, pa.large_string()),
        "number": pa.array([1, None, 3, 4, 5, 2**62]),
        "kinds": pa.array(["a", "b", None] * 2).dictionary_encode(),
        "lists": pa.array([["a"], [], None] * 2),
    }
    block = blocks.Packed(6, lambda: np.frombuffer(blocks.pack(columns), np.uint8))
    for name, cells in columns.items():
        assert block.column(name).to_pylist() == cells.to_pylist()
    assert block.take("text", np.array([0, 1, 2, 2, 5])).to_pylist() == [
        "",
        None,
        *["é" * 30] * 2,
        "",
    ]
    assert block.take("number", np.array([1, 3, 4])).to_pylist() == [None, "4", "5"]
    assert block.take("absent", np.array([4])).to_pylist() == [None]


@pytest.mark.parametrize("steps", [False, True])
@pytest.mark.parametrize(
    "values",
    [[], [-1, 254, 7], [-1, 255], [-1, 65_534, 0], [9, 2**40, 3, 2**33], range(0, 9000, 9)],
)
def test_a_section_keeps_each_number(tmp_path, monkeypatch, values, steps):
    monkeypatch.setattr(vocabulary, "_CHUNK", 2)
    with (tmp_path / "data").open("wb") as file:
        section = sections.write_section(file, np.array(values, np.int64), "<i8", steps)
    stored = sections.Numbers(np.fromfile(tmp_path / "data", np.uint8), section, "numbers")
    assert stored.unpacked("<i8", tmp_path).tolist() == list(values)
    assert section.size == 1000 or not (steps and len(values) == 1000)


def test_newer_foreign_and_inconsistent_folders(saved, tmp_path):
    with pytest.raises(InputError, match="no such folder"):
        Corpus.open(tmp_path / "nothing")
    for kind, version, message in (("corpus", 99, "newer"), ("model", 1, "not a fastdbe corpus")):
        save_arrays(tmp_path / kind / store.INDEX, kind, version, {}, {})
        with pytest.raises(InputError, match=message):
            Corpus.open(tmp_path / kind)
    forged = dataclasses.replace(build()._store, ends=np.full(600, 10**9))
    with pytest.raises(InputError, match="out of range"):
        Corpus.open(store.save_store(forged, tmp_path / "forged").file.parent)


@pytest.mark.parametrize("saved_again", [False, True])
@pytest.mark.parametrize("version", [1, 2])
def test_each_format_opens(fixtures, tmp_path, version, saved_again):
    corpus = Corpus.open(fixtures / f"corpus-{version}")
    if saved_again:
        corpus.save(tmp_path)
        assert contents(Corpus.open(tmp_path)) == contents(corpus)
        corpus = Corpus.open(tmp_path)
    assert list(corpus.token_lists()) == [["a", "mask"], ["a", "mask"]]
    assert corpus.with_words(["ski"]).n_tokens == 1
    assert corpus.texts([1]) == ["Wear a mask!"]
    assert corpus.column("party").tolist() == ["D", "R"]
    assert corpus.with_period("half").periods[-1] == "2020-H1"
