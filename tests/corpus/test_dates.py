"""A date is read whole or not at all."""

import random
from datetime import UTC, date, datetime, timedelta

import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from babel.dates import format_date, format_datetime, format_skeleton

from fastdbe import InputError
from fastdbe.corpus import period_labels
from fastdbe.corpus.months import LANGUAGES


def dated(times, name="time"):
    return [{"text": "a b", name: time} for time in times]


@pytest.mark.parametrize(
    "value",
    [
        *("5 сентября 2020, 15:34", "5 сент. 2020 г.", "5 вересня 2020 р.", "5 września 2020"),
        *("5 Eylül 2020 Cumartesi", "5 Σεπτεμβρίου 2020", "٥ سبتمبر ٢٠٢٠", "5 أيلول 2020"),
        *("5 בספטמבר 2020", "5 सितंबर 2020", "2020년 9월 5일", "ngày 5 tháng 9 năm 2020"),
        *(
            "5 กันยายน 2563",
            "2020. szeptember 5.",
            "5. syyskuuta 2020",
            "sábado, 5 de sept. de 2020",
        ),
        *("2020年9月5日星期六", "5.9.2020 klo 20.42", "2020년 9월 5일 오후 4시 27분"),
        *("05/Sep/2020:13:55:36 -0700", "2020:09:05 13:55:36", "Sat, 05 Sep 20 13:55:36 GMT"),
        *("2020-09-05T23:30:00+02:00[Europe/Paris]", "2020-09-04 11:30 p. m. EST"),
    ],
)
def test_one_day_in_many_languages_and_standards(value):
    assert period_labels([value], "day") == ["2020-09-05"]


@pytest.mark.parametrize(
    "value",
    [
        *("5 سنبله 2020", "5 ᏚᎵᏍᏗ 2020", "令和2年9月5日", "109年9月5日", "T3 2020", "3 кв. 2020"),
        *("Oct 23 at 11", "185?", "18--", "<1900", "1 listopada 2020", "030418", "2020:03:01"),
        *("23 Oct 2018 20:00 IST", "2018-10-23 20:00 (Tokyo)", "vol. 3 2020", "1-3-5 March 2020"),
    ],
)
def test_what_is_not_wholly_known_is_no_date(value, read):
    assert period_labels([value], "year") == [None]
    with pytest.raises(InputError, match="date_format="):
        read(dated([value]))


def test_a_column_tells_its_language():
    assert period_labels(["1 listopada 2020", "1 maja 2020"], "month")[0] == "2020-11"
    assert period_labels(["1. listopada 2020.", "1. svibnja 2020."], "month")[0] == "2020-10"


LAYOUTS = [
    *(lambda t, at, w=w: format_date(t, w, at) for w in ("short", "medium", "long", "full")),
    lambda t, at: format_datetime(t, "medium", locale=at),
    lambda t, at: format_skeleton("yMMMEd", t, locale=at),
    lambda t, at: format_skeleton("yMMMM", t, locale=at),
]
PATTERNS = ["%y-%m-%d", "%y/%m/%d", "%d.%m.%y", "%m.%d.%Y", "%m-%d-%y", "%d-%b-%y", "%y-%b-%d"]
PATTERNS += ["%y%m%d", "%d%m%Y", "%Y%j", "%Y-%d-%m", "%d/%m/%Y %I:%M %p", "%Y%m%d%H%M", "%b '%y"]


def moments(seed, count):
    rng = random.Random(seed)
    start, span = datetime(rng.randint(1985, 2019), 1, 1), rng.choice([60, 700, 3000])
    return [start + timedelta(rng.uniform(0, span)) for _ in range(count)]


def was_read(times, texts, read, **options):
    """Whether a column was read, which it must be rightly, or else refused."""
    try:
        corpus = read(dated(texts), period="month", **options)
    except InputError:
        return False
    assert corpus.labels == [f"{times[row]:%Y-%m}" for row in corpus.rows], texts[:3]
    return len(corpus) == len(texts)


def test_columns_in_any_language_are_read_rightly_or_refused(read):
    languages = [*LANGUAGES, "en_GB", "en_CA", "fr_CH", "ar_EG", "so", "mn", "km", "yo", "zu", "tt"]
    done = [
        was_read(times, [layout(time, language) for time in times], read)
        for language in languages
        for number, layout in enumerate(LAYOUTS)
        for times in [moments(f"{language}{number}", 14)]
    ]
    assert sum(done) > 0.8 * len(done)


@pytest.mark.parametrize("pattern", PATTERNS)
def test_columns_in_any_layout_are_read_rightly_or_refused_until_it_is_given(pattern, read):
    for seed in range(6):
        times = moments(seed, 30)
        texts = [f"{time:{pattern}}" for time in times]
        was_read(times, texts, read)
        assert was_read(times, texts, read, date_format=pattern)


def test_two_digit_years(read):
    rows = dated(["18-03-01", "18-03-17", "18-04-28", "18-04-09"])
    for source in (rows, dated(["18-03-01"]), dated(["18/03/01", "18/04/28"])):
        with pytest.raises(InputError, match="date_format="):
            read(source, period="month")
    assert read(rows, period="month", date_format="%y-%m-%d").periods == ["2018-03", "2018-04"]
    assert period_labels(["03/04/00", "03/04/29", "03/04/68"], "year") == ["2000", "2029", "1968"]
    with pytest.raises(InputError, match="century"):
        period_labels(["13/04/25", "13/04/35"], "year")


@pytest.mark.parametrize(
    ("pattern", "value", "label"),
    [
        ("%d%m%y", 10318, "2018-03-01"),
        ("%G, week %V", "2020, week 10", "2020-W10"),
        ("FY%Y", "FY2020", "2020"),
        ("%Y (%B) %d", "2020 (марта) 5", "2020-03-05"),
        ("%d.%m.%Y %H%M %z", "01.03.2020 0030 +0200", "2020-02-29"),
        ("%d.%m.%Y", datetime(2020, 3, 1, 12), "2020-03-01"),
        ("ms", 86_400_000, "1970-01-02"),
    ],
)
def test_date_format(pattern, value, label):
    period = {4: "year", 8: "week", 10: "day"}[len(label)]
    assert period_labels([value], period, date_format=pattern) == [label]


@pytest.mark.parametrize("pattern", ["YYYY-MM-DD", "%d.%m", "%Y-%Q", "%Y%Y", 7])
def test_a_bad_date_format_is_refused(pattern, read):
    with pytest.raises(InputError, match="strptime pattern"):
        read(dated([2020]), date_format=pattern)


def test_dots_put_the_day_first_unless_the_column_says_otherwise():
    assert period_labels(["03.04.2018"], "month") == ["2018-04"]
    assert period_labels(["03.04.2018", "03.24.2018"], "month") == ["2018-03"] * 2


def test_epoch_times_have_one_unit(read):
    corpus = read(dated([0, 2678400000, 13046400000, 63072000000]))
    assert (corpus.labels, corpus.options["date_format"]) == (["1970"] * 3 + ["1972"], "ms")
    with pytest.raises(InputError, match="different units"):
        read(dated([1.5e9, 1.6e12]))


@pytest.mark.parametrize("clocks", [(930, 1415, 2000), (1415, 1630, 2000), (9, 14, 20), (0.4,) * 3])
def test_a_time_of_day_is_no_year(clocks, read):
    table = {"date": ["2019-01-05", "2020-01-05", "2021-01-05"], "time": clocks, "text": ["a"] * 3}
    assert read(table).labels == ["2019", "2020", "2021"]
    assert read(table | {"time": [1990] * 3}).periods == ["1990"]


def test_sparks_times_before_1677(tmp_path, read):
    table = pa.table({"text": ["a"], "time": [datetime(1600, 6, 1, tzinfo=UTC)]})
    pq.write_table(table, tmp_path / "a.parquet", use_deprecated_int96_timestamps=True)
    assert read(tmp_path / "a.parquet").periods == ["1600"]


@pytest.mark.parametrize("freq", ["M", "D", "W", "Q-MAR", "h"])
def test_pandas_periods(tmp_path, read, freq):
    frame = pd.DataFrame({"text": "a", "time": pd.PeriodIndex(["2018-01-01", None], freq=freq)})
    frame.to_parquet(tmp_path / "a.parquet")
    frame.to_feather(tmp_path / "a.feather")
    for source in (frame, tmp_path / "a.parquet", tmp_path / "a.feather"):
        assert read(source, period="month").labels == ["2018-01"]


def test_a_period_column_needs_no_registered_type(read):
    notes = {"ARROW:extension:name": "pandas.period", "ARROW:extension:metadata": '{"freq": "M"}'}
    schema = pa.schema([("text", pa.string()), pa.field("time", pa.int64(), metadata=notes)])
    batch = pa.record_batch([["a"], [576]], schema=schema)
    assert read(pa.Table.from_batches([batch]), period="month").periods == ["2018-01"]


@pytest.mark.parametrize(
    "ordered",
    [
        ["pre-covid", "covid", "post-covid"],
        ["late 2019", "early 2020", "late 2020"],
        ["Q4 FY2019", "Q1 FY2020"],
        ["Fall 2019", "Spring 2020"],
        ["1_war", "2_peace", "10_boom"],
        ["январь", "апрель", "август"],
        ["late 19th century", "early 20th century"],
    ],
)
def test_names_that_tell_their_order(ordered, read):
    assert read(dated(ordered[::-1]), period=None).periods == ordered


@pytest.mark.parametrize(
    "ordered",
    [
        ["Spring 2019", "Fall 2019", "Spring 2020"],
        ["Obama 2", "Trump 1", "Biden"],
        ["Tudor", "Stuart"],
        ["2nd century BC", "1st century BC"],
        ["V", "IX"],
        ["Q4 19", "Q1 20"],
        ["Dec 18", "Jan 19"],
    ],
)
def test_other_names_need_an_order(ordered, read):
    with pytest.raises(InputError, match="order="):
        read(dated(ordered), period=None)
    assert read(dated(ordered[::-1]), period=None, order=ordered).periods == ordered


def test_order_keeps_gaps_and_must_be_whole(read):
    corpus = read(dated(["z", "x"]), order=["w", "z", "y", "x", "v"])
    assert corpus.periods == corpus.with_period(None).periods == ["z", "y", "x"]
    with pytest.raises(InputError, match="lacks 'x'"):
        read(dated(["z", "x"]), order=["z", "y"])
    with pytest.raises(InputError, match="period=None"):
        read(dated([date(2020, 1, 1)]), order=["z"], period="month")
