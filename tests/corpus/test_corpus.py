from collections import Counter

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest

from fastdbe import Corpus, InputError
from fastdbe.corpus import cells, spool, vocabulary
from fastdbe.corpus.readers import tables

PARTIES = [{"author": f"u{i}", "party": "DR"[i % 2]} for i in range(6)]


def make_rows(count=300):
    random = np.random.default_rng(0)
    return [
        {
            "text": " ".join(f"w{n % 10**5}" for n in random.zipf(1.4, random.integers(1, 20))),
            "time": f"{(2017, 2018, 2020)[i % 3]}-{i % 12 + 1:02}-15",
            "author": f"u{i % 7}",
        }
        for i in range(count)
    ]


ROWS = make_rows()


def spelled(rows, words):
    known = set(words)
    return [[word for word in row["text"].split() if word in known] for row in rows]


@pytest.fixture(scope="module")
def corpus():
    return Corpus.build(ROWS, author="author", metadata=PARTIES)


def test_vocabulary_tokens_and_counts(corpus):
    counts = Counter(word for row in ROWS for word in row["text"].split())
    frequent = [word for word in counts if counts[word] >= 5]
    assert corpus.words == sorted(frequent, key=lambda word: (-counts[word], word))
    assert list(corpus.token_lists()) == spelled(ROWS, frequent)
    assert (corpus.ends - corpus.starts).tolist() == [len(row["text"].split()) for row in ROWS]
    assert corpus.periods == ["2017", "2018", "2019", "2020"]
    assert corpus.counts.sum(0).tolist() == [counts[word] for word in corpus.words]
    assert corpus.counts[2].sum() == 0
    assert corpus.n_tokens == corpus.counts.sum()
    assert Corpus.build(ROWS, max_words=3).words == corpus.words[:3]


SOURCES = {
    "generator": lambda: (row for row in ROWS),
    "map": lambda: map(dict, ROWS),
    "frame": lambda: pd.DataFrame(ROWS),
    "objects": lambda: pd.DataFrame(ROWS, dtype=object),
    "categories": lambda: pd.DataFrame(ROWS, dtype="category"),
    "date index": lambda: pd.DataFrame(ROWS).astype({"time": "datetime64[s]"}).set_index("time"),
    "named tuples": lambda: pd.DataFrame(ROWS).itertuples(),
    "frames": lambda: (pd.DataFrame(ROWS[start : start + 100]) for start in (0, 100, 200)),
    "arrow": lambda: pa.Table.from_pylist(ROWS),
    "polars": lambda: pl.DataFrame(ROWS),
    "lazy polars categories": lambda: pl.LazyFrame(ROWS).cast(pl.Categorical),
    "columns": lambda: pd.DataFrame(ROWS).to_dict("list"),
}


@pytest.mark.parametrize("kind", SOURCES)
@pytest.mark.parametrize("threads", [1, 3])
def test_sources_batches_threads_and_spilling_change_nothing(corpus, monkeypatch, kind, threads):
    for module in (cells, tables):
        monkeypatch.setattr(module, "BATCH_ROWS", 37)
    monkeypatch.setattr(spool, "IN_MEMORY", 1000)
    monkeypatch.setattr(vocabulary, "_CHUNK", 101)
    monkeypatch.setattr(vocabulary, "_IN_MEMORY", 1000)
    other = Corpus.build(SOURCES[kind](), author="author", threads=threads)
    assert other.fingerprint == corpus.fingerprint
    assert other.with_vocabulary(1).fingerprint == corpus.with_vocabulary(1).fingerprint
    assert other.texts([299, 0, 36, 37, 0]) == [ROWS[i]["text"] for i in (299, 0, 36, 37, 0)]
    assert list(other.iter_texts()) == [row["text"] for row in ROWS]
    assert other.column("author").tolist() == [row["author"] for row in ROWS]


def test_polars_types():
    frame = pl.DataFrame(
        {
            "text": [["a"], ["b"]],
            "time": pl.Series(["iron", "stone"], dtype=pl.Enum(["stone", "iron"])),
            "date": pl.Series([0, 17_000]).cast(pl.Date).cast(pl.Datetime("ms", "UTC")),
            "user": [{"id": "x", "seen": None}, {"id": "y", "seen": None}],
        }
    )
    corpus = Corpus.build(frame, period=None, min_count=1)
    assert (corpus.periods, corpus.codes("user.id")[1]) == (["stone", "iron"], ["x", "y"])
    assert Corpus.build(frame, time="date", min_count=1).periods[-1] == "2016"


def test_a_generator_may_reuse_its_record(corpus):
    def reuse(record):
        for row in ROWS:
            record.update(row)
            yield record

    assert Corpus.build(reuse({})).fingerprint == corpus.fingerprint


@pytest.mark.parametrize(
    ("source", "options", "message"),
    [
        (["plain", "strings"], {}, "must be a dict"),
        ([{"words": "a", "time": 2020}], {}, "'words', 'time'.*text="),
        (ROWS, {"author": "user"}, "no column 'user'"),
        (ROWS, {"on": "author"}, "metadata="),
        ([{"text": "a", "time": 2020}], {"metadata": PARTIES}, "author="),
        (ROWS, {"author": "author", "metadata": PARTIES * 2}, "more than once.*'u0'"),
        (ROWS, {"author": "author", "metadata": [{"author": "x"}]}, "none of"),
        (ROWS, {"min_count": 10**6}, "min_count"),
        (ROWS, {"max_words": 0}, "max_words"),
        (ROWS, {"threads": 0}, "threads"),
        (ROWS, {"text": "time"}, "different columns"),
        ([{"text": " ", "time": 2020}] * 9 + ROWS[:9], {}, "9 of 18 rows have no text"),
        ([ROWS[0] | {"id": 1.0797695367301407e18}], {"author": "id"}, "lost its last digits"),
        ([], {}, "no rows"),
        (7, {}, "expected a file"),
    ],
)
def test_bad_calls(source, options, message):
    with pytest.raises(InputError, match=message):
        Corpus.build(source, **options)


def test_skipped_rows_keep_their_numbers_and_lend_no_words():
    rows = [
        {"text": None, "time": 2020},
        {"text": "lost", "time": ""},
        {"text": "#a", "time": 2020},
    ]
    corpus = Corpus.build([*rows, {"text": "kept", "time": 2020}], min_count=1)
    assert (corpus.words, corpus.rows.tolist()) == (["kept"], [2, 3])
    assert list(corpus.iter_texts()) == ["#a", "kept"]
    assert corpus.skipped == {"no text": 1, "no usable date": 1}


def test_metadata_joins_and_reports_missing_authors(caplog):
    corpus = Corpus.build(ROWS, author="author", metadata=pd.DataFrame(PARTIES))
    assert corpus.column("party")[:8].tolist() == [*"DRDRDR", None, "D"]
    assert len(corpus) == len(ROWS)
    assert "1 of 7 authors" in caplog.text


@pytest.mark.parametrize("ids", [[7, 12], [7.0, 12.0], ["7", " 12"], pd.array([7, 12], "Int64")])
def test_ids_of_any_type_join_a_csv(tmp_path, ids):
    (tmp_path / "authors.csv").write_text("Author,department\n7,01\n12,NA\n007,other\n")
    frame = pd.DataFrame({"text": "a", "time": 2020, "author": ids})
    corpus = Corpus.build(frame, author="author", metadata=tmp_path / "authors.csv", min_count=1)
    assert corpus.column("department").tolist() == ["01", "NA"]


def test_decomposed_accents_make_no_second_author():
    rows = [{"text": "a", "time": 2020, "author": name} for name in ("Zoé", "Zoe\u0301 ")]
    metadata = [{"author": "Zoe\u0301", "party": "D"}]
    corpus = Corpus.build(rows, author="author", metadata=metadata, min_count=1)
    assert (corpus.codes("author")[1], len(corpus.select(party="D"))) == (["Zoé"], 2)


def test_split_is_seeded_and_even_within_periods(corpus):
    parts = corpus.split(seed=1)
    assert [part.summary().documents.tolist() for part in parts] == [
        [n, n, 0, n] for n in (80, 10, 10)
    ]
    assert sorted(np.concatenate([part.rows for part in parts])) == list(range(300))
    assert parts[1].words == corpus.words
    assert corpus.split(seed=1)[1].fingerprint == parts[1].fingerprint
    assert corpus.split(seed=2)[1].fingerprint != parts[1].fingerprint
    with pytest.raises(InputError, match="add up to 1"):
        corpus.split((0.8, 0.1))


def test_periods_of_one_document_fill_every_part():
    corpus = Corpus.build([{"text": "a", "time": year} for year in range(1800, 2000)])
    assert all(len(part) > 10 for part in corpus.split())


def test_select(corpus):
    part = corpus.select(party="D", period=[2018, "2020"])
    expected = [i for i in range(300) if i % 3 and i % 7 in (0, 2, 4)]
    assert part.rows.tolist() == expected
    assert part.periods == ["2018", "2019", "2020"]
    assert [part.periods[i] for i in part.period_ids] == [ROWS[i]["time"][:4] for i in expected]
    assert part.codes("author")[1] == ["u0", "u2", "u4"]
    assert set(corpus.select(party=None).column("author")) == {"u6"}
    with pytest.raises(InputError, match="'D', 'R'"):
        corpus.select(party="Whig")
    with pytest.raises(InputError, match="'party'"):
        corpus.select(state="OH")


def test_with_period_equals_building_anew(corpus):
    anew = Corpus.build(ROWS, period="quarter")
    assert corpus.with_period("quarter").fingerprint == anew.fingerprint
    assert anew.with_period("year").fingerprint == corpus.fingerprint
    assert anew.with_period(None).periods[0] == "2017-01-15"


def test_other_vocabularies_recover_rare_words(corpus):
    train, test = corpus.split((0.5, 0.5))
    rows = [ROWS[i] for i in train.rows]
    train = train.with_vocabulary(min_count=2)
    assert train.fingerprint == Corpus.build(rows, min_count=2).fingerprint
    words = ["unseen", *train.words[::-1]]
    assert set(words[1:]) - set(corpus.words)
    recoded = test.with_words(words[:3]).with_words(words)
    assert list(recoded.token_lists()) == spelled([ROWS[i] for i in test.rows], words)
    assert corpus.with_words(list(corpus.words)) is corpus


def test_replace_and_take(corpus):
    tokens = np.where(corpus.tokens == 0, 1, corpus.tokens)
    ids = np.arange(300) % 2
    other = corpus.replace(tokens=tokens, period_ids=ids, periods=["a", "b"], columns={"n": ids})
    tokens[:] = 10**6  # the corpus has its own copy
    assert other.counts[:, :2].sum(0).tolist() == [0, corpus.counts[:, :2].sum()]
    part = other.take([3, 3, -2]).with_words(corpus.words[1:2])
    assert (part.period_ids.tolist(), part.column("n").tolist()) == ([1, 1, 0], ["1", "1", "0"])
    assert part.rows.tolist() == [3, 3, 298]
    assert part.n_tokens == sum(map(len, spelled([ROWS[i] for i in part.rows], corpus.words[:2])))


@pytest.mark.parametrize(
    "call",
    [
        lambda c: c.replace(tokens=np.full(len(c.tokens), len(c.words))),
        lambda c: c.replace(tokens=c.tokens[:-1]),
        lambda c: c.replace(starts=c.ends + 0, ends=c.starts + 0),
        lambda c: c.replace(periods=["one"]),
        lambda c: c.replace(columns={"n": [1]}),
        lambda c: c.count_by(c.period_ids, 1),
        lambda c: c.take([len(c)]),
        lambda c: c.take([True]),
        lambda c: c.with_words(["a", "a"]),
    ],
)
def test_nothing_out_of_range_reaches_native_code(corpus, call):
    with pytest.raises(InputError):
        call(corpus)


def test_concat_equals_building_together(corpus):
    old, new = [r for r in ROWS if r["time"] < "2019"], [r for r in ROWS if r["time"] > "2019"]
    first = Corpus.build(old, author="author", metadata=PARTIES)
    second = Corpus.build(pd.DataFrame(new).rename(columns={"text": "body", "time": "date"}))
    joined = Corpus.concat([first, second])
    assert joined.fingerprint == Corpus.build(old + new).fingerprint
    assert list(joined.iter_texts()) == [row["text"] for row in old + new]
    assert joined.column("party")[[0, -1]].tolist() == ["D", None]
    assert joined.with_period("half").periods == corpus.with_period("half").periods
    assert Corpus.concat([second, first], words=["w2"]).periods == corpus.periods
    with pytest.raises(InputError, match="with_period"):
        Corpus.concat([first, second.with_period("month")])


def test_summaries_keep_labels_as_text(corpus):
    assert corpus.summary().authors.tolist() == [7, 7, 0, 7]
    page = Corpus.build([{"text": "a", "time": "<script>"}], period=None, min_count=1)._repr_html_()
    assert "<script>" not in page and "&lt;script&gt;" in page


def test_the_french_assembly(shared_data):
    path = shared_data / "french_assembly_2013" / "speeches.parquet"
    corpus = Corpus.build(path, period="day", author="speaker")
    assert (len(corpus), len(corpus.periods)) == (19_240, 15)
    assert {"de", "l'", "mariage", "amendement"} <= set(corpus.words[:60])
