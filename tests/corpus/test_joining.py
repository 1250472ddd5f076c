"""Metadata on any key, tables without a header, and dates in several columns."""

import pandas as pd
import pytest

from fastdbe import InputError
from fastdbe.corpus.coding import as_corpus

NAMES = ["1342", "1661", "84", "2701", "11", "1952"]
YEARS = [str(year) for year in range(1850, 1856)]


@pytest.mark.parametrize(
    "key", ["{}.txt", "{}", "texts/{}.txt", "C:\\My texts\\{}.TXT", "./{}.txt "]
)
@pytest.mark.parametrize(
    "saved", [{}, {"sep": ";", "encoding": "utf-8-sig", "lineterminator": "\r\n"}]
)
def test_a_sheet_brings_the_date_and_the_author_of_files(write, tmp_path, read, key, saved):
    for name in NAMES:
        write(f"{name}.txt", "a mill\nstood")
    sheet = pd.DataFrame(
        {"Author": list("abcdef"), "Year": YEARS, "Source": map(key.format, NAMES)}
    )
    sheet.to_csv(tmp_path / "sheet.csv", index=False, **saved)
    corpus = read(tmp_path, metadata=tmp_path / "sheet.csv")
    found = dict(zip(corpus.column("file"), corpus.labels, strict=True))
    assert found == {f"{name}.txt": year for name, year in zip(NAMES, YEARS, strict=True)}
    assert corpus.author == "Author"


def test_a_sheet_outranks_names_and_tells_folders_apart(write, tmp_path, read):
    write("x/a_1990.txt", "a")
    write("y/a_1990.txt", "b")
    sheet = {"file": ["y/a_1990.txt", "x/a_1990.txt"], "date": [1851, 1850]}
    assert read(tmp_path, metadata=sheet).labels == ["1850", "1851"]


SPEECHES = {"speech_id": [7, 8, 9], "speaker": list("aab"), "text": ["a b"] * 3}


@pytest.mark.parametrize(
    ("sheet", "on"),
    [
        ({"Speech ID": ["9", "8", "7"], "speaker": list("baa")}, None),
        ({"speech_id": ["9.0", "8.0", "7.0"]}, "speech_id"),
        ({"number": [9, 8, 7]}, "number"),
        ({"number": [9, 8, 7]}, "speech_id"),
        ({"number": [9, 8, 7], "other": [7, 8, 9]}, ("speech_id", "number")),
    ],
)
def test_two_tables_join_on_the_column_that_fits(read, sheet, on):
    corpus = read(SPEECHES, metadata=sheet | {"date": YEARS[2::-1]}, on=on)
    assert corpus.labels == YEARS[:3]


def test_any_column_may_be_the_key(read, caplog):
    table = SPEECHES | {"year": 3 * [1850], "state": ["NY", "CA", "TX"]}
    corpus = read(table, metadata={"code": ["CA", "NY"], "coast": ["W", "E"], "year": [1, 2]})
    assert (corpus.column("coast").tolist(), corpus.periods) == (["E", "W", None], ["1850"])
    assert "1 of 3 rows are missing" in caplog.text
    assert read(SPEECHES, metadata={"speaker": ["b", "a"], "year": YEARS[:2]}).labels[0] == "1851"


@pytest.mark.parametrize(
    ("sheet", "on", "message"),
    [
        ({"speech_id": [7, 7, 9]}, None, "more than once.*'7'"),
        ({"speech_id": [1, 2, 3]}, None, "none of the documents"),
        ({"number": [7, 8, 9]}, None, "no column of the metadata.*on="),
        ({"a": [7, 8, 9], "b": [9, 8, 7]}, "speech_id", "'a' or on 'b'"),
        ({"speech_id": [7, 8, 9]}, "id", "no column 'id'"),
        ({"speech_id": [7, 8, 9]}, 7, "on must"),
    ],
)
def test_a_key_that_does_not_fit_is_refused(read, sheet, on, message):
    with pytest.raises(InputError, match=message):
        read(SPEECHES | {"time": YEARS[:3]}, metadata=sheet, on=on)


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("a.txt", '1850\tthe mill, he said\n1851\t"a boat, a river\n'),
        ("a.csv", '1850,"the mill, he said"\n1851,"a boat, a river"\n'),
        ("a.csv", "\ufeff1850;the mill, he said\r\n;\r\n1851;a boat, a river\r\n"),
        ("a", "1850|the mill, he said\n1851|a boat, a river"),
        ("a.tsv", "time\ttext\n1850\tthe mill he said\n1851\ta boat a river"),
    ],
)
def test_a_table_without_a_header(write, read, name, content):
    corpus = read(path := write(name, content), names=["time", "text"])
    assert (corpus.said, corpus.labels) == (["the mill he said", "a boat a river"], YEARS[:2])
    assert len(as_corpus(path, {}, corpus.options)) == 2


def test_names_must_fit(write, read):
    with pytest.raises(InputError, match="line 1: 3 cells"):
        read(write("a.csv", "1850,a,b\n"), names=["time", "text"])
    with pytest.raises(InputError, match="names="):
        read(write("a.csv", "1850,a b\n1851,c d\n"))
    with pytest.raises(InputError, match="names must"):
        read(write("a.csv", "1850,a\n"), names="time,text")


@pytest.mark.parametrize(
    ("columns", "time"),
    [
        ({"year": 2019, "month": 3, "day": 14}, "time"),
        ({"Day": "NA", "Month": "03", "Year": "2019.0"}, "time"),
        ({"year": 2019, "month": "March"}, "time"),
        ({"Jahr": 2019, "Monat": "März", "Tag": 1}, "time"),
        ({"y": 2019, "m": 3, "d": None}, ["y", "m", "d"]),
        ({"pub_month": 3, "pub_year": 2019}, "pub_month+pub_year"),
        ({"datefrom": "20190302", "dateto": "20190330"}, "time"),
    ],
)
def test_a_date_in_several_columns(read, columns, time):
    rows = [columns | {"text": "a"}]
    corpus = read(rows, time=time, period="month")
    assert corpus.periods == as_corpus(rows, {}, corpus.options).periods == ["2019-03"]
    assert read(rows, time=time).with_period("month").periods == ["2019-03"]
