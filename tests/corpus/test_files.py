import bz2
import csv
import gzip
import io
import json
import zipfile

import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from hypothesis import example, given
from hypothesis import strategies as st

from fastdbe import Corpus, InputError
from fastdbe.corpus import documents, read_table
from fastdbe.corpus.readers import delimited, jsonfiles, lines, opening, tables
from fastdbe.corpus.workers import Workers

ROWS = [
    {"time": "2018-01-13", "author": "1079769536730140672", "region": "NA", "text": "L'été, nan"},
    {"time": "2019-06-01", "author": "007", "region": "01", "text": 'She said "no";\nthen, left'},
    {"time": "2020-12-31", "author": "007", "region": "null", "text": "null"},
]
FRAME = pd.DataFrame(ROWS)
LINES = "".join(json.dumps(row) + "\n" for row in ROWS)


def table(delimiter=",", header=None, **options):
    out = io.StringIO()
    rows = [header or list(ROWS[0]), *(row.values() for row in ROWS)]
    csv.writer(out, delimiter=delimiter, **{"lineterminator": "\n"} | options).writerows(rows)
    return out.getvalue()


def build(source, **options):
    return Corpus.build(source, min_count=1, **options)


def assert_clean(source, **options):
    corpus = build(source, author="author", **options)
    assert corpus.fingerprint == build(ROWS).fingerprint
    for name in ("author", "region"):
        assert corpus.column(name).tolist() == [row[name] for row in ROWS]
    assert not corpus.skipped


SPELLINGS = {
    "plain.csv": table(),
    "semicolons.csv": table(";"),
    "pipes.csv": table("|"),
    "tabs.tsv": table("\t"),
    "tabs.txt": table("\t"),
    "no suffix": table(),
    "UPPER.CSV": table(quoting=csv.QUOTE_ALL),
    "bom.csv": table(lineterminator="\r\n").encode("utf-8-sig"),
    "old mac.csv": table(lineterminator="\r", quoting=csv.QUOTE_ALL),
    "excel unicode.txt": table("\t").encode("utf-16"),
    "empty rows.csv": "\n" + table().replace("\n2019", "\n\n,,,\n  \n2019") + ",,,\n",
    "title.csv": 'Our "export, of text\nDate:,2021-01-01\n\n' + table(),
    "padded title.csv": "Export,,,\n,,,\n" + table(),
    "hint.csv": "sep=;\n" + table(";"),
    "header.csv": table(header=[" Time", "AUTHOR ", "Region", " Text "]),
    "obvious.csv": table(header=["Created At", "author", "region", "full_text"]),
    "trailing.csv": table(lineterminator="|\n").replace("|", ",,"),
    "index.csv": FRAME.to_csv(),
    "joined.csv": table().replace("\n2020", "\ntime,author,region,text\n2020"),
    "d[1].csv": table(),
    "it's *.csv": table(),
    "a.csv.gz": gzip.compress(table().encode()),
    "a.csv.bz2": bz2.compress(table().encode()),
    "a.jsonl.zst": opening.zstd.compress(LINES.encode()),
    "RC_2020-01.zst": opening.zstd.compress(LINES.encode()),
    "lines.jsonl": "\ufeff" + LINES.replace("\n", "\r\n\r\n"),
    "lines.txt": LINES,
    "numbers.jsonl": LINES.replace('"1079769536730140672"', "1079769536730140672"),
    "array.json": json.dumps(ROWS, indent=2),
    "utf16.json": json.dumps(ROWS, ensure_ascii=False).encode("utf-16"),
    "page.json": json.dumps({"data": ROWS, "meta": {"result_count": 3}}),
    "columns.json": FRAME.to_json(),
    "split.json": FRAME.to_json(orient="split"),
    "lists.json": json.dumps(FRAME.to_dict("list")),
    "a.parquet": FRAME.to_parquet(),
}


@pytest.mark.parametrize("name", SPELLINGS)
def test_spellings_of_one_table(write, name):
    write("d1.csv", "time,text\n2020,a decoy that patterns would match\n")
    assert_clean(str(write(name, SPELLINGS[name])))


def test_a_zip_of_one_table_and_feather(tmp_path):
    FRAME.to_csv(tmp_path / "a.csv.zip")
    FRAME.to_feather(tmp_path / "a.feather")
    assert_clean(tmp_path / "a.csv.zip")
    assert_clean(tmp_path / "a.feather")
    with zipfile.ZipFile(tmp_path / "a.csv.zip", "a") as archive:
        archive.writestr("b.csv", table())
    with pytest.raises(InputError, match="npack"):
        build(tmp_path / "a.csv.zip")


def test_a_workbook_with_notes_a_title_and_typed_dates(fixtures):
    assert_clean(fixtures / "workbook.xlsx")


def test_many_files_by_folder_pattern_or_list(write, tmp_path):
    paths = [
        write("data/1.csv", FRAME[:1].to_csv(index=False)),
        write("data/2.jsonl", json.dumps({k.upper(): v for k, v in reversed(ROWS[1].items())})),
        write("data/3.parquet", FRAME[2:].rename(columns={"text": "body"}).to_parquet(index=False)),
        write("data/4.csv", "time,author,region,text\n"),
    ]
    assert_clean(tmp_path / "data" / "*")
    assert_clean(paths)
    write("data/README.txt", "About these files")
    write("data/._1.csv", b"\0\5\x16")
    assert_clean(tmp_path / "data", metadata=write("data/authors.csv", "author,party\n007,D\n"))
    with pytest.raises(InputError, match=r"authors\.csv has no column 'text'"):
        build(tmp_path / "data")


def test_partitioned_parquet(tmp_path):
    FRAME.drop(columns="time").assign(year=[2018, 2019, 2020]).to_parquet(
        tmp_path, partition_cols=["year"]
    )
    assert_clean(tmp_path)


@pytest.mark.parametrize(
    "layout",
    [
        {"2018/a.txt": "a b\nc", "2018/1999.txt": "d", "2020/a.txt": "e"},
        {"2018.txt": "a b c\n\nd\n", "2020.txt": "e\n"},
        {"left/2018.txt": "a b c", "right/2018.txt": "d", "left/2020.txt": "e"},
        {"2018/all.txt": "a b c\nd\n", "2020/all.txt": "e\n"},
        {"2018-Trump-1.txt": "a b\nc", "2018-Trump-2.txt": "d", "speech_2020_02_04.txt": "e"},
    ],
)
def test_text_files_for_each_period(write, tmp_path, layout):
    for name, text in layout.items():
        write(name, text)
    corpus = build(tmp_path)
    found = zip(corpus.period_ids.tolist(), corpus.token_lists(), strict=True)
    assert sorted(found) == [(0, ["a", "b", "c"]), (0, ["d"]), (2, ["e"])]


def test_text_files_in_named_folders(write, tmp_path):
    for name in ("after/1.txt", "after/2.txt", "before/2001.txt"):
        write(name, "time, text and more\nwords")
    assert build(tmp_path, period=None).periods == ["before", "after"]


def test_other_encodings_are_never_guessed(write):
    path = write("windows.csv", table().encode("cp1252"))
    with pytest.raises(InputError, match="encoding="):
        build(path)
    assert_clean(path, encoding="cp1252")
    french = write("french.csv", "time,text\n2020,cœur\n".encode("cp1252"))
    assert build(french, encoding="latin-1").words == ["cœur"]
    with pytest.raises(InputError, match="encoding="):
        build(write("wide.csv", table().encode("utf-16-le")))
    with pytest.raises(InputError, match="not a known encoding"):
        build(path, encoding="ansi-ish")


@pytest.mark.parametrize(
    "texts",
    [
        ['"open', "plain", "last"],
        ['"open', "plain", 'closed"'],
        ['"quoted" and more', 'a 5" nail', '"open'],
        ['"open', 'a "b" c', "last"],
    ],
)
@pytest.mark.parametrize("row", ["2020\t{}\n", "{}\t2020-01-01\n", "x\t{}\tOct 2020\n"])
def test_stray_quotes_in_a_tsv_merge_no_rows(write, texts, row):
    header = row.format("text").replace("2020-01-01", "time").replace("Oct 2020", "time")
    path = write("a.tsv", header.replace("2020", "time") + "".join(map(row.format, texts)))
    assert list(build(path).iter_texts()) == texts


def test_stray_quotes_in_a_csv_merge_no_rows(write):
    texts = ['"open', "plain", 'closed"', '"quoted" and more']
    path = write("a.csv", "time,text\n" + "".join(f"2020-01-01,{text}\n" for text in texts))
    assert list(build(path).iter_texts()) == texts


@pytest.mark.parametrize("time", ["2020", "2020-03", "Wed Oct 10 20:19:24 +0000 2018"])
@pytest.mark.parametrize("row", ["{time},{text}\n", "{text};{time}\r\n", "7,{text},{time}\n"])
def test_quotes_that_may_join_rows_dated_by_years_are_refused(write, time, row):
    texts = ["first", '"open', "plain", 'closed"', "last"]
    lines = [row.format(time="time", text="text"), *(row.format(time=time, text=t) for t in texts)]
    with pytest.raises(InputError, match="lines 3 to 5: quotes join"):
        build(write("a.csv", "".join(lines)))


@pytest.mark.parametrize("columns", [["time", "text"], ["text", "time"]])
def test_prose_with_years_stays_one_cell_among_rows_dated_by_years(write, columns):
    texts = ["In brief:\n2020, a hard year", "May 8, 1790\nMay 9, 1790", "Spent\n2,000 or 3,000"]
    frame = pd.DataFrame({"time": 2020, "text": texts})[columns]
    assert list(build(write("a.csv", frame.to_csv(index=False))).iter_texts()) == texts


@pytest.mark.parametrize("delimiter", ",;\t")
def test_a_side_table_keeps_its_header_above_cells_of_many_lines(write, delimiter):
    frame = pd.DataFrame({"name": ["a", "b"], "about": "Born\n" + "one, two, three, four\n" * 9})
    frame["about"] += "End"
    table = read_table(write("a.csv", frame.to_csv(index=False, sep=delimiter)))
    assert table.to_dict("list") == frame.to_dict("list")


def test_quoted_lines_that_look_like_rows_stay_one_cell(write):
    texts = ["In brief:\n2020, a hard year", "one\n2019,two", "last"]
    frame = pd.DataFrame({"time": "2020-01-01", "text": texts})
    assert list(build(write("a.csv", frame.to_csv(index=False))).iter_texts()) == texts


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("a.csv", "time,text\n2020,a\n2020,b, c\n", "line 3: 3 cells"),
        ("a.csv", 'time,text\n2020,"a\nb"\n2020,"cut\nshort', "line 4: a quote"),
        ("a.csv", "time,text,text\n2020,a,b\n", "two columns named 'text'"),
        ("a.csv", "when,what\n2020,a\n", "'when', 'what'"),
        ("a.txt", "when\twhat\n2020\ta\n", "'when', 'what'"),
        ("a.csv", "", "no rows"),
        ("a.jsonl", LINES + "{oops}\n" + LINES, "line 4: not valid JSON"),
        ("a.json", json.dumps(ROWS)[:-1], "cut short"),
        ("a.json", '["plain", "strings"]', "must hold objects"),
        ("a.json", '{"a":' * 100_000, "too deeply"),
        ("a.csv.gz", SPELLINGS["a.csv.gz"][:-20], "cannot read"),
        ("a.jsonl.zst", SPELLINGS["a.jsonl.zst"][:-5], "cannot read"),
        ("a.parquet", SPELLINGS["a.parquet"][:-5], "cannot read"),
        ("a.xlsx", "not a workbook", "cannot read"),
    ],
    ids=lambda value: str(value)[:20],
)
def test_broken_files_name_the_cause(write, name, content, message):
    with pytest.raises(InputError, match=message):
        build(write(name, content))


def test_a_short_row_is_kept_and_reported(write, caplog):
    corpus = build(write("a.csv", "time,text,party\n2020,a,D\n2020,b\n"))
    assert corpus.column("party").tolist() == ["D", None]
    assert "line 3" in caplog.text


def test_a_missing_file_is_named(tmp_path):
    with pytest.raises(InputError, match=r"no such file.*nothing"):
        build(tmp_path / "nothing_*.csv")
    with pytest.raises(InputError, match="no such file"):
        build("")


@pytest.mark.parametrize("name", ["a.csv", "a.jsonl", "a.parquet"])
def test_a_cell_of_megabytes_is_read_and_one_past_the_limit_refused(write, monkeypatch, name):
    frame = pd.DataFrame({"time": [2020, 2020], "text": ["word, " * 500_000, "end"]})
    forms = {"a.csv": frame.to_csv(), "a.jsonl": frame.to_json(orient="records")}
    path = write(name, forms.get(name) or frame.to_parquet())
    assert build(path).n_tokens == 500_001
    for module in (lines, tables, delimited, jsonfiles):
        monkeypatch.setattr(module, "MAX_CELL", 1000)
    with pytest.raises(InputError, match="over 1,000 characters"):
        build(path)


def test_more_rows_than_can_be_numbered_are_refused(monkeypatch):
    monkeypatch.setattr(documents, "MAX_ROWS", len(ROWS))
    corpus = build(FRAME)
    for too_many in (lambda: build(ROWS * 2), lambda: Corpus.concat([corpus, corpus])):
        with pytest.raises(InputError, match="at most 3 rows, and this has 6"):
            too_many()


CELLS = st.text('ab1 ,;\t"\n\ré', max_size=6) | st.sampled_from(["text", "2020-01-01", ""])


@given(st.lists(st.tuples(CELLS, CELLS), max_size=9), st.sampled_from(",;\t"), st.booleans())
@example([("a", "a"), ("", "1\r\t")], "\t", True)
@example([("a", "a"), ("2020", "a\rb\r\r\nc\r"), ("a", "a"), ("a", '"\r"')], ",", True)
def test_whole_columns_equal_rows_read_one_by_one(rows, delimiter, quoted):
    out = io.StringIO()
    csv.writer(out, delimiter=delimiter).writerows(rows)
    body = out.getvalue() if quoted else "".join(delimiter.join(row) + "\n" for row in rows)
    text = f"time{delimiter}text\n" + f"2020{delimiter}a\n" * delimited.HEAD_ROWS + body

    def result(kind, workers=None):
        file = io.TextIOWrapper(io.BytesIO(text.encode()), "utf-8", newline="")
        source = kind(file, "file", workers)
        try:
            return [
                r for b in delimited.delimited_batches(source, [], "file") for r in b.to_pylist()
            ]
        except InputError as error:
            return str(error)

    class OneByOne(lines.Lines):
        def columns(self, *_):
            return [], 0

    expected = result(OneByOne)
    assert result(lines.Lines) == expected
    with pytest.MonkeyPatch.context() as patch, Workers(3) as workers:
        for size in (1, 9, 30):  # blocks may end anywhere, and those ahead are split already
            patch.setattr(lines, "_FIRST_BLOCK", 400)
            patch.setattr(lines, "BATCH_BYTES", size)
            assert result(lines.Lines, workers) == expected


def test_json_blocks_may_end_anywhere(write, monkeypatch):
    for size in (7, 33):
        monkeypatch.setattr(jsonfiles, "_BLOCK", size)
        assert_clean(write("a.json", json.dumps(ROWS, indent=1)))


def test_tweet_exports(write):
    tweet = {"created_at": "Wed Oct 10 20:19:24 +0000 2018", "user": {"id": 10**18 + 1}}
    stream = [
        tweet | {"text": "cut…", "extended_tweet": {"full_text": "the whole \ud83d"}},
        tweet | {"text": "short", "entities": {"hashtags": [{"text": "x"}]}, "place": None},
    ]
    path = write("stream.jsonl", "\n".join(map(json.dumps, stream)))
    corpus = build(path, author="user.id", metadata=[{"id": 10**18 + 1, "state": "OH"}])
    assert list(corpus.token_lists()) == [["the", "whole"], ["short"]]
    assert corpus.column("state").tolist() == ["OH", "OH"]
    archive = json.dumps([{"tweet": tweet | {"full_text": "archived"}}], indent=2)
    corpus = build(write("tweets.js", f"window.YTD.tweets.part0 = {archive}"))
    assert (corpus.words, corpus.periods) == (["archived"], ["2018"])
    twint = write("twint.csv", "date,time,tweet\n2018-10-10,20:19:24,scraped\n")
    assert build(twint).periods == ["2018"]


def test_reddit_dumps(write):
    comments = [{"body": body, "created_utc": "1540325964"} for body in ["hi"] + ["[deleted]"] * 3]
    window = {opening.zstd.CompressionParameter.window_log: 28}
    stream = opening.zstd.ZstdCompressor(options=window)
    packed = stream.compress("\n".join(map(json.dumps, comments)).encode()) + stream.flush()
    corpus = build(write("RC_2018-10.zst", packed))
    assert (corpus.words, corpus.skipped) == (["hi"], {"deleted text": 3})
    posts = [
        {"title": "Title", "selftext": t, "created_utc": 1.5e9} for t in ("", "[removed]", "b")
    ]
    listing = {"kind": "Listing", "data": {"children": [{"data": post} for post in posts]}}
    for source in (posts, write("listing.json", json.dumps(listing))):
        assert list(build(source).token_lists()) == [["title"], ["title"], ["title", "b"]]
        again = build(source, text=build(source).options["text"])
        assert list(again.iter_texts()) == ["Title", "Title", "Title\nb"]


def test_nested_and_typed_parquet(tmp_path):
    columns = {
        "text": [["A", "b"], None, ["b"]],
        "time": pa.array([0, 0, 1577836799999], pa.timestamp("ms", "Asia/Tokyo")),
        "user": [{"id": 2**62 + 1, "party": "D"}, None, {"id": None, "party": "R"}],
    }
    pq.write_table(pa.table(columns), tmp_path / "a.parquet")
    corpus = build(tmp_path / "a.parquet", author="user.id")
    assert (corpus.words, corpus.periods[-1]) == (["b", "A"], "2019")
    assert corpus.column("user.id").tolist() == [str(2**62 + 1), None]


def test_read_table_keeps_cells_as_typed(write):
    frame = read_table(write("a.csv", "Départements\n\ncode;region;note\n01;NA;\n2A;nan;x\n"))
    expected = {"code": ["01", "2A"], "region": ["NA", "nan"], "note": [None, "x"]}
    assert frame.to_dict("list") == expected
