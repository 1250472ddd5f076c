"""The native reader of JSON Lines against the careful one, which is its plain twin."""

import json

import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from fastdbe import Corpus, InputError
from fastdbe.corpus.cells import as_text, record_batches
from fastdbe.corpus.readers import jsonfiles, jsonlines
from fastdbe.corpus.readers.header import wanted_keys
from fastdbe.corpus.readers.opening import open_text, reading, zstd
from fastdbe.corpus.workers import Workers

WANTED = wanted_keys("text", "time")
FIRST = '{"text": "a", "time": 2020}\n' * 2
KEYS = """text time created_at body data children includes users tweets id author_id user type kind
referenced_tweets retweeted_status replies columns sender_name timestamp_ms a a.b b 0 1 é"""
LEAVES = (
    st.sampled_from([None, True, 1, -2.5e30, "", "a b", "retweeted", "Listing", "Ã©"]) | st.text()
)
FIELDS = st.sampled_from([*KEYS.split(), "", 'q"\n'])
VALUES = st.recursive(
    LEAVES, lambda inner: st.lists(inner, max_size=3) | st.dictionaries(FIELDS, inner, max_size=4)
)
OBJECTS = st.builds(
    dict.__or__,
    st.sampled_from([{}, {"text": "a", "time": 2020}]),
    st.dictionaries(FIELDS, VALUES, max_size=4),
)


def outcome(path, native, threads=1):
    """The columns and each row's cells, or the error."""
    try:
        with reading(str(path)), open_text(str(path), None) as (file, _), Workers(threads) as pool:
            if native:
                batches = list(jsonlines.json_batches(file, WANTED, "the file", pool))
            else:
                batches = list(record_batches(jsonfiles.json_records(file, WANTED, "the file")))
    except InputError as error:
        return str(error)
    rows = []
    for batch in batches:
        cells = zip(*(as_text(column).to_pylist() for column in batch.columns), strict=True)
        rows += [dict(zip(batch.schema.names, row, strict=True)) for row in cells]
    names = list(dict.fromkeys(name for batch in batches for name in batch.schema.names))
    kept = [{name: cell for name, cell in row.items() if cell is not None} for row in rows]
    return names, list(filter(None, kept))


@settings(max_examples=100, suppress_health_check=list(HealthCheck))
@given(st.lists(OBJECTS, max_size=4), st.booleans())
def test_any_objects_give_the_same_cells(write, objects, escaped):
    lines = "\n".join(json.dumps(value, ensure_ascii=escaped) for value in objects)
    path = write("a.jsonl", FIRST + lines)
    assert outcome(path, True) == outcome(path, False)


ODD_VALUES = r"""
    01 | 1. | .5 | - | -0 | 1e | 1E+5 | -1.50e-07 | +1 | 12345678901234567890123 | NaN | -Infinity |
    nan | tru | True | "\x" | "\u12" | "\ud83d" | "\ude00\ud83d" | "\ud83d\ude00\/\b\u0000" | "a |
    'a' | [1,] | [,1] | [1 2] | [ ] | [NaN,true,1.0,"\u001f\"é\ud83d"] | [{"a":1,"a":2}] |
    {"a"} | {a:1} | {"a":{"b":1},"a":2} | {"a":{"b":1},"a.b":2} | {"\u0061":[[],{}]} |
    1}{"b":2 | 1}] | {"a":1,}
"""
ODD_LINES = [f'{{"text": "b", "time": 2021, "x": {v.strip()}}}' for v in ODD_VALUES.split("|")]
ODD_LINES += [
    "",
    "\r",
    "\ufeff{}",
    ";",
    "null",
    "7",
    '"text"',
    "\0",
    "nonsense",
    '{"text": "a\tb"}',
]
ODD_LINES += ['[{"text": "b", "time": 2021}]', '{"text":\n"b",\n"time": 2021}', '{"text": "cut']
ODD_LINES += ['{"text": ["b"], "time": [2021]}', '{"text": {"0": "b"}, "time": {"0": 2021}}']
ODD_LINES += [
    '{"items": [{"text": "\\"\\n\\ud83dé", "time": 2021, "x": [true, {"y": null}, 1.0]}]}'
]
ODD_LINES += ['{"a":' * depth + "1" + "}" * depth for depth in (100, 600, 20_000)]


@pytest.mark.parametrize("threads", [1, 3])
def test_odd_lines_give_the_same_cells_or_the_same_error(write, monkeypatch, threads):
    monkeypatch.setattr(jsonlines, "_BLOCK", 100)
    errors = 0
    for line in [*map(str.encode, ODD_LINES), b'{"text": "\xe9"}']:
        for after in (b"", b"\n" + FIRST.encode() * 9):
            path = write("a.jsonl", FIRST.encode() * 5 + line + after)
            found = outcome(path, True, threads)
            assert found == outcome(path, False), line
            errors += "line 11: not valid JSON" in found
    assert errors > 30


def test_a_dump_is_parsed_natively_but_for_one_record_of_each_shape(write, monkeypatch):
    rows = [
        {"body": f"a word{n}", "created_utc": 1_500_000_000 + n, "replies": "", f"field{n % 50}": n}
        | {"edited": n % 3 == 0 or 1.5, "awards": [{"id": n}] * (n % 2), "flair": {"a": None}}
        for n in range(500)
    ]
    decoded, value = [], jsonlines._Block.value
    monkeypatch.setattr(jsonlines._Block, "value", lambda *of: decoded.append(of) or value(*of))
    monkeypatch.setattr(jsonlines, "json_records", None)
    corpus = Corpus.build(write("a.jsonl", rows), min_count=1)
    assert len(decoded) == 1 and len(corpus) == 500
    assert corpus.column("edited")[:2].tolist() == ["True", "1.5"]
    assert corpus.column("awards")[:2].tolist() == ["[]", '[{"id": "1"}]']


@pytest.mark.parametrize("share", [1, 4])
def test_keys_that_are_data_stay_one_cell_in_later_blocks(write, monkeypatch, share):
    rows = [
        {"text": "a", "time": 2020, "media": None if n % share else {f"id{n}": {"x": [n]}}, "z": n}
        for n in range(130)
    ]
    path = write("a.jsonl", rows)
    monkeypatch.setattr(jsonlines, "_BLOCK", path.stat().st_size - 500)
    names, found = outcome(path, True, 3)
    assert (names, found) == outcome(path, False)
    assert sorted(names) == ["media", "text", "time", "z"]
    assert found[128]["media"] == '{"id128.x": ["128"]}'


@pytest.mark.parametrize("careful", [b"", b";"])
def test_a_dump_that_is_cut_short_is_an_error(write, monkeypatch, careful):
    monkeypatch.setattr(jsonlines, "_BLOCK", 1 << 16)
    lines = b"".join(b'{"text": "word%d", "time": 2020}\n' % (n * 7919) for n in range(9000))
    path = write("a.jsonl.zst", zstd.compress(lines + careful + lines[:200_000])[:-9])
    with pytest.raises(InputError, match=r"cannot read .*a\.jsonl\.zst"):
        Corpus.build(path, threads=8)
