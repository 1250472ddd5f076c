"""Copying the documents of some corpora into a store of their own."""

from collections.abc import Iterator, Sequence
from contextlib import suppress

import numpy as np
import pyarrow as pa

from fastdbe.corpus import _count
from fastdbe.corpus.cells import text_array
from fastdbe.corpus.documents import Documents
from fastdbe.corpus.lemmas import only_forms_of, with_forms_of
from fastdbe.corpus.metadata import merged
from fastdbe.corpus.periods import merged_labels, period_labels
from fastdbe.corpus.spool import spooled
from fastdbe.corpus.store import Store
from fastdbe.corpus.vocabulary import (
    Coding,
    choose_words,
    chunks,
    count_words,
    is_verbatim,
    positions,
)
from fastdbe.support.errors import InputError


def _batches(store: Store, names: dict[str, str]) -> Iterator[pa.RecordBatch]:
    """The store's rows with the metadata joined, and with some columns renamed."""
    documents = store.documents
    joined = {
        name: (codes, text_array([*values, None]))
        for name in store.columns
        if name in store.swapped or name not in documents.columns
        for codes, values in [store.codes(name)]
    }
    for run in documents.runs(len(store.rows)):
        columns = {}
        for name in sorted(store.columns, key=names.__contains__) if names else store.columns:
            if name in joined:
                codes, values = joined[name]
                columns[names.get(name, name)] = values.take(codes[run] % len(values))
            else:
                columns[names.get(name, name)] = documents.take(name, store.slots[run])
        yield pa.record_batch(columns)


def _dates_for(first: Store, store: Store) -> Store:
    """The store with its dates in ISO 8601, if the options of the `first` would misread them."""
    theirs, own = (
        {n: s.options.get(n) for n in ("day_first", "date_format")} for s in (first, store)
    )
    if store.options["period"] is None or own in (theirs, theirs | {"day_first": None}):
        return store
    codes, values = store.codes(time := store.options["time"])
    with suppress(InputError):  # dates whose order was never settled
        days = [
            day or value
            for day, value in zip(period_labels(values, "day", **own), values, strict=True)
        ]
        return store.derive(swapped=store.swapped | {time: (codes, days)})
    return store


def _renamed(stores: Sequence[Store]) -> Iterator[pa.RecordBatch]:
    """The rows of all stores, with the first one's names for the text, the time and the author."""
    first = stores[0].options
    for store in (_dates_for(stores[0], store) for store in stores):
        pairs = [(store.options[role], first[role]) for role in ("text", "time", "author")]
        yield from _batches(store, {old: new for old, new in pairs if old and new and old != new})


def _rows(stores: Sequence[Store]) -> np.ndarray:
    """Each document's row, as if the stores' different sources were one after another."""
    firsts, size = {}, 0
    for store in stores:
        if id(store.documents) not in firsts:
            firsts[id(store.documents)] = size
            size += max(len(store.documents), int((store.origin or store).rows.max(initial=0)) + 1)
    return np.concatenate([store.rows + firsts[id(store.documents)] for store in stores])


def merge(stores: Sequence[Store], words: list[str] | None) -> Store:
    """A store with just these documents. `words=None` chooses the vocabulary afresh."""
    options = with_forms_of(*(store.options for store in stores))
    for store in stores:
        if store.options["period"] != options["period"]:
            raise InputError(
                f"cannot join corpora with period={options['period']!r} and "
                f"period={store.options['period']!r}: use with_period on one of them"
            )
    lexicon = text_array(words or [])
    for own in (store.coding.lexicon for store in stores):  # the first spelling of a word holds
        new = positions(own, lexicon, not is_verbatim(options)) < 0
        lexicon = pa.concat_arrays([lexicon, own.filter(new)])
    tokens = (store.all_tokens(lexicon) for store in stores)
    ids = spooled(_count.gather(own.ids, *spans) for own in tokens for spans in own.runs())
    offsets = np.cumsum(np.concatenate([[0], *(c.ends - c.starts for c in stores)]))
    counts = count_words(ids, offsets[:-1], offsets[1:], len(lexicon))
    if words is None:
        words = choose_words(lexicon, counts, options["min_count"], options["max_words"])
    # Words that only other documents use stay behind with them.
    table = np.cumsum(counts > 0, dtype=np.int32) - 1
    used = (_count.translate(chunk, table) for chunk in chunks(ids))

    options["order"] = next(filter(None, (s.options.get("order") for s in stores[::-1])), None)
    periods = merged_labels([store.periods for store in stores], options["period"], options)
    number = {label: i for i, label in enumerate(periods)}
    period_ids = [np.array([number[p] for p in c.periods], np.int32)[c.period_ids] for c in stores]
    skipped: dict[str, int] = {}
    for store in {id(store.documents): store for store in stores}.values():
        skipped |= {why: skipped.get(why, 0) + count for why, count in store.skipped.items()}
    coding = Coding.from_ids(used, lexicon.filter(pa.array(counts > 0)), words)
    return Store(
        coding=coding,
        documents=Documents.of(_renamed(stores)),
        starts=offsets[:-1],
        ends=offsets[1:],
        slots=np.arange(len(offsets) - 1),
        rows=_rows(stores),
        period_ids=np.concatenate(period_ids),
        words=words,
        periods=periods,
        # A part keeps no table, which would tell of other authors. Its own are in the documents.
        metadata=merged([store.metadata for store in stores if not store.is_part]),
        options=only_forms_of(options, coding.lexicon.to_pylist),
        skipped=skipped,
        access=frozenset().union(*(store.access for store in stores)),
    )
