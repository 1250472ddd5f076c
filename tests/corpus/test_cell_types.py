"""Typed cells that Arrow's text does not cover."""

import pandas as pd
import pyarrow as pa
import pytest

from fastdbe import Corpus, InputError

TABLE = {"text": ["a b", "b c"], "time": [2020, 2021]}
BYTES = ["é".encode(), b"\xff\x01z"]
FORMS = [dict, pd.DataFrame, pa.table, lambda table: pd.DataFrame(table).to_dict("records")]


@pytest.mark.parametrize("form", FORMS)
def test_a_column_of_any_bytes_is_kept(form):
    corpus = Corpus.build(form(TABLE | {"digest": BYTES}), min_count=1)
    assert corpus.column("digest").tolist() == ["é", "\\xff\x01z"]


@pytest.mark.parametrize("form", FORMS)
def test_text_must_be_utf8_and_its_column_is_named(form):
    with pytest.raises(InputError, match="'body' holds bytes that are not UTF-8"):
        Corpus.build(form({"body": BYTES, "time": TABLE["time"]}), text="body", min_count=1)
    assert Corpus.build(form(TABLE | {"text": BYTES[:1] * 2}), min_count=1).words == ["é"]


def test_polars_integers_of_128_bits_keep_their_digits():
    pl = pytest.importorskip("polars")
    ids = pl.Series([2**100 + 1, None], dtype=pl.Int128)
    frame = pl.DataFrame(TABLE).with_columns(id=ids, post=pl.struct(id=ids))
    corpus = Corpus.build(frame.with_columns(pl.col("time").cast(pl.Int128)), min_count=1)
    assert corpus.periods == ["2020", "2021"]
    for name in ("id", "post.id"):
        assert corpus.column(name).tolist() == [str(2**100 + 1), None]
