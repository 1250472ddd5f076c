"""Loose dates count where they can, and nothing is taken for what it is not."""

import json

import pyarrow as pa
import pytest

from fastdbe import InputError
from fastdbe.corpus import period_labels, tokenize
from fastdbe.corpus.readers import jsonfiles
from fastdbe.pretrained import read_vectors


@pytest.mark.parametrize(
    ("values", "period", "label", "finer"),
    [
        (
            "[1852]|1852?|[ca. 1852]|c1852|um 1852|1582 [i.e. 1852]|1852-00-00|18520000",
            "year",
            "1852",
            "half",
        ),
        (
            "1852-04-00|00.04.1852|18520400|1-3 April 1852|April 1–3, 1852|1.-3.4.1852",
            "month",
            "1852-04",
            "day",
        ),
        (
            "1854-1856|1854–56|1850s|185-?|185u|1850er|1851 or 1852|Winter 1850/51",
            10,
            "1850",
            "year",
        ),
        (
            "Spring 1852|1852 Spring|März-April 1852|30 March - 2 April 1852|1852-01/1852-05",
            "half",
            "1852-H1",
            "quarter",
        ),
        ("1800s|[18--?]|18uu|19th century|1849-1851", 100, "1800", 10),
    ],
)
def test_a_loose_date_counts_where_all_that_it_may_mean_lies_in_one_period(
    values, period, label, finer
):
    for value in values.split("|"):
        assert (period_labels([value], period), period_labels([value], finer)) == ([label], [None])


def test_a_column_settles_spans_and_decades():
    assert period_labels(["before 1850", "1850-", "1856-1854", "n.d."], 100) == [None] * 4
    assert period_labels(["1901-02", "1999-00"], "month") == [None, None]
    assert period_labels(["1901-02", "1902-03", "1903-04"], "year") == [None] * 3
    assert period_labels(["1901-02", "1901-01", "1905-13"], "month")[0] == "1901-02"
    assert period_labels(["1900s", "1910s"], 10) == ["1900", "1910"]


@pytest.mark.parametrize(
    "names",
    [
        "11 84 1342 2701",
        "pg1342 pg1661 pg1952 pg2701",
        "A0912 A1012 A1112",
        "1342-0 1661-0 4300-0",
        "30001 30002",
        "1850 1900 36034",
        "K0450 K1850",
    ],
)
def test_ids_in_names_are_no_years(write, tmp_path, read, names):
    for name in names.split():
        write(f"{name}.txt", "a mill")
    with pytest.raises(InputError, match="ids"):
        read(tmp_path)


@pytest.mark.parametrize(
    ("column", "values"),
    [
        ("date", [4169, 4534]),
        ("date", [1500.0, 1900.0, 2300.0]),
        ("time", ["A0012", "A1850"]),
        ("timestamp", range(40)),
        ("created_utc", [0, 1, 2]),
    ],
)
def test_ids_and_counters_are_no_years(read, column, values):
    table = {"text": ["a b"] * len(values), column: list(values)}
    with pytest.raises(InputError, match="ids or counts"):
        read(table)
    assert len(read(table, period=None).periods) == len(values)


def test_early_years_and_numbered_periods_are_read(write, tmp_path, read):
    assert read({"text": ["a"] * 2, "time": [1, 2]}).periods == ["1", "2"]
    assert period_labels(["1,850", "1.850", "1\xa0850"], "year") == ["1850"] * 3
    for name in ("700.txt", "0701.txt"):
        write(name, "a")
    assert read(tmp_path).periods == ["700", "701"]


@pytest.mark.parametrize(
    "record",
    [
        "Publication date: May 24, {}",
        "LOAD-DATE: May 24, {}",
        "{} of 3000 DOCUMENTS",
        "PY  - {}",
        "Date: Mon, 1 May {} 10:00",
    ],
)
def test_a_download_of_many_records_is_refused(write, read, record):
    text = "".join(f"Headline\n{record.format(year)}\nthe mill stood\n" for year in (1995, 2001))
    path = write("download-2023-10-05.txt", text)
    with pytest.raises(InputError, match="several records"):
        read(path)
    assert len(read(path, format="text")) == 1


@pytest.mark.parametrize("text", ["##1 a <p> b\n##2 c\n", "\r\n@@1\r\n\r\na\r\nb @ @ @\r\n@@2 c"])
def test_documents_that_begin_with_their_ids(write, read, text):
    corpus = read(write("w_news_1990.txt", text))
    assert (corpus.said, corpus.column("id").tolist()) == (["a b", "c"], ["1", "2"])


@pytest.mark.parametrize(
    ("name", "message"),
    [
        ("a.dta", "Stata.*read_stata"),
        ("a.SAV", "SPSS.*read_spss"),
        ("a.pkl.gz", "read_pickle"),
        ("a.docx", "Word"),
        ("a.rds", "R file"),
        ("a.rtf", "RTF"),
    ],
)
def test_other_formats_are_refused_by_name(write, read, name, message):
    path = write(name, "time,text\n2020,a\n")
    for source in (path, path.parent):
        with pytest.raises(InputError, match=message):
            read(source)


def test_a_dataset_is_what_its_state_lists(write, tmp_path, read):
    table = pa.table({"text": ["a"], "time": [2020]})
    write("train/state.json", {"_data_files": [{"filename": "data.arrow"}]})
    for name in ("data", "cache-1", "tmp2"):
        with pa.ipc.new_stream(tmp_path / "train" / f"{name}.arrow", table.schema) as stream:
            stream.write_table(table)
    write("dataset_dict.json", {"splits": ["train"]})
    assert len(read(tmp_path)) == 1


def test_tokens_sentences_and_verse(read):
    words = [f"w{n % 20}" for n in range(60)]
    for table in ({"text": words}, {"text": words[:4], "lemma": words[:4]}):
        with pytest.raises(InputError, match="one token"):
            read(table | {"time": [2020] * len(table["text"])})
    assert read([{"text": ["The mill stood.", "Yes."], "time": 2020}]).said == [
        "the mill stood yes"
    ]
    assert read([{"text": ["New York", "x"], "time": 2020}]).words == ["New York", "x"]
    for verse in ("山下有清水，舟中見白雲。", "關關雎鳩，在河之洲。"):
        with pytest.raises(InputError, match="tokenizer="):
            read([{"text": verse, "time": 700}])


def test_pretrained_vectors_with_blank_tagged_and_foreign_words(write):
    for blank in ("\t", " ", "", "\xa0"):
        path = write("a.vec", f"2 2\n{blank} 1 2\nmill 3 4\n")
        assert read_vectors(path, ["mill"])[1].tolist() == [[3, 4]]
    words = ["the", "mill", *(f"w{n}" for n in range(30))]
    assert read_vectors({"mill_NOUN": [1], "the|DET": [2]}, words)[0] == words[:2]
    with pytest.raises(InputError, match="cover only 1 of"):
        read_vectors({"the": [1], "/c/en/mill": [1], "/c/en/w1": [1]}, words)


def test_the_fullest_column_is_the_author_and_the_text(write, tmp_path, read):
    posts = [{"user": f"u{n % 6}", "text": "a", "ts": "1700000000.1"} for n in range(20)]
    write(
        "general/2023-11-14.json",
        posts + [posts[0] | {"user": None, "username": f"b{n}"} for n in range(6)],
    )
    write("channels.json", [{"id": "C1", "created": 1600000000}])
    write("users.json", [{"id": "u1"}])
    assert read(tmp_path).author == "user"
    assert read([{"text": None, "content": "a b", "time": 2020}]).said == ["a b"]


def test_jetstreams_deletions_are_no_posts(read):
    record = {"text": "a", "createdAt": "2025-03-01"}
    posts = [
        {"did": f"d{n}", "commit": {"operation": "create", "record": record}} for n in range(6)
    ]
    corpus = read(posts + [{"did": "d0", "commit": {"operation": "delete"}}] * 6)
    assert (len(corpus), corpus.author) == (6, "did")


@pytest.mark.parametrize("ids", [True, False])
@pytest.mark.parametrize("indent", [None, 1])
def test_telegram_streams_and_a_forward_has_its_originals_author(
    write, read, monkeypatch, ids, indent
):
    def message(n, text, source=None):
        forward = {"forwarded_from": source, "forwarded_from_id": source if ids else None}
        return {
            "id": n,
            "date": "2023-05-01",
            "from": f"P{n}",
            "from_id": f"u{n}",
            "text": text,
        } | (forward if source else {})

    posts = [message(n, ["post ", {"type": "bold", "text": f"w{n}"}]) for n in range(40)]
    posts += [
        message(41, "news", "Town"),
        message(42, "news", "Town"),
        message(43, "post w0", "P0"),
    ]
    chats = [{"name": "a", "id": 12345, "messages": own} for own in (posts[:2], posts[2:])]
    export = {
        "contacts": {"list": [{"name": "b", "date": "2020"}]},
        "chats": {"list": chats},
        "n": 1,
    }
    path = write("result.json", json.dumps(export, indent=indent))
    whole = read(path)
    for name, size in {"_BLOCK": 300, "_LARGE_SIZE": 500, "MAX_CELL": 2000, "_ITEMS": 7}.items():
        monkeypatch.setattr(jsonfiles, name, size)
    for corpus in (whole, read(path)):
        assert corpus.said == [*(f"post w{n}" for n in range(40)), "news"]
        assert corpus.column(corpus.author)[-1] == "Town"
    with pytest.raises(InputError, match="JSON"):
        read(write("cut.json", json.dumps(export, indent=indent)[:-900]))


def test_a_forward_before_the_first_post_is_kept(read):
    forward = {"date": "2019", "text": "news", "from": "P", "forwarded_from": "Town"}
    assert read([forward, {"date": "2020", "text": "mine"}]).labels == ["2019", "2020"]


def test_a_platforms_rules_hold_only_for_its_records(read):
    kinds = ["group_interview", "channel_post", "group_join", "pinned_item", "tombstone"]
    assert len(read([{"type": kind, "text": "a", "date": 2020} for kind in kinds])) == 5


def test_a_dict_whose_keys_are_data_is_one_cell(read):
    rows = [
        {"text": "a", "time": 2020, "user": {"id": n}, "media": {f"k{n}": {"x": 1}}}
        for n in range(30)
    ]
    corpus = read(rows)
    assert sorted(corpus.columns) == ["media", "text", "time", "user.id"]


@pytest.mark.parametrize(
    "page",
    [
        {"meta": {"result_count": 0}},
        {"data": [], "meta": {}},
        {"feed": [], "cursor": "x"},
        [],
        {"errors": [{"title": "x"}]},
    ],
)
def test_empty_pages_and_old_reposts(write, tmp_path, read, page):
    old = {"id": "1", "author_id": "9", "created_at": "2012-01-01", "text": "old"}
    tweets = [
        {
            "id": "2",
            "created_at": "2021-05-01",
            "text": "RT @a: old",
            "referenced_tweets": [{"type": "retweeted", "id": "1"}],
        }
    ]
    tweets += [{"id": "3", "created_at": "2021-05-01", "text": "new"}]
    write("1.json", {"data": tweets, "includes": {"tweets": [old]}})
    write("2.json", page)
    corpus = read(tmp_path, period="day")
    assert (corpus.said, corpus.periods) == (["new"], ["2021-05-01"])


def test_the_archive_of_x_has_its_long_posts_whole(write, tmp_path, read):
    day = {"created_at": "Mon May 01 10:00:00 +0000 2023"}
    texts = ["@bo mills &amp; boats are cu… https://t.co/x", "so…"]
    tweets = [{"tweet": day | {"full_text": text}} for text in texts]
    notes = [
        {"noteTweet": {"core": {"text": text}}} for text in ("zoo", "mills & boats are cut short")
    ]
    for name, records in {"tweets": tweets, "note-tweet": notes, "like": [{"like": {}}]}.items():
        write(
            f"data/{name}.js", f"window.YTD.{name.replace('-', '_')}.part0 = {json.dumps(records)}"
        )
    write("assets/app.js", "run()")
    assert read(tmp_path).said == ["mills boats are cut short", "so"]


def test_slacks_markup():
    text = "hi <@U012AB3CD> <https://a.example/x|the plan> <!here>"
    text += " <https://b.example> :+1::skin-tone-2: at 10:30: ok"
    assert tokenize(text) == ["hi", "the", "plan", "at", "10:30", "ok"]


@pytest.mark.parametrize(
    "table",
    [
        'text\ttime\n"a\tb\nc"\t2020\nd\t2021\n',
        'time\ttext\r\n2020-01-01\t"a\r\nb\tc"\r\n2021-01-01\td\r\n',
    ],
)
def test_a_quoted_cell_with_a_tab_and_a_line_break(write, read, table):
    assert read(write("a.tsv", table)).said == ["a b c", "d"]
