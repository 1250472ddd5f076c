"""The model file. docs/formats.md describes it."""

import json
from dataclasses import asdict
from itertools import pairwise
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa

from fastdbe.corpus.counts import Counts
from fastdbe.corpus.store import within
from fastdbe.embeddings.communities import Communities
from fastdbe.embeddings.embeddings import Embeddings
from fastdbe.embeddings.settings import Settings
from fastdbe.engine.parameters import CELL, Chains, Parameters
from fastdbe.engine.stretches import Stretches
from fastdbe.features import restore
from fastdbe.support.errors import InputError

VERSION = 3
_PLAIN = ("words", "periods", "walk", "corpus_options", "stages", "pretrained")
_OPTIONAL = ("presence", "support", "topics")
_COUNTS, _STRETCHES = ("edges", "words", "values"), ("rows", "persistence", "begins", "pseudo")
_MEMBERSHIP = ("pairs", "uses", "cells", "edges")


def under(arrays: dict[str, np.ndarray], prefix: str) -> dict[str, np.ndarray]:
    """The arrays whose names begin with `prefix`, without it."""
    return {k.removeprefix(prefix): v for k, v in arrays.items() if k.startswith(prefix)}


def table_arrays(prefix: str, tables: dict[str, pd.DataFrame]) -> dict[str, np.ndarray]:
    """Each table as the bytes of an Arrow stream."""
    arrays = {}
    for name, frame in tables.items():
        table, sink = pa.Table.from_pandas(frame), pa.BufferOutputStream()
        schema = table.schema.with_metadata(
            table.schema.metadata | {"attrs": json.dumps(frame.attrs)}
        )
        with pa.ipc.new_stream(sink, schema) as writer:
            writer.write_table(table)
        arrays[prefix + name] = np.frombuffer(sink.getvalue(), np.uint8)
    return arrays


def tables_from(prefix: str, arrays: dict[str, np.ndarray]) -> dict[str, pd.DataFrame]:
    """The inverse of `table_arrays`."""
    frames = {}
    for name, data in under(arrays, prefix).items():
        table = pa.ipc.open_stream(pa.py_buffer(data)).read_all()
        lists = [field.name for field in table.schema if pa.types.is_list(field.type)]
        frame = table.drop_columns(lists).to_pandas()
        for column in lists:
            frame[column] = pd.Series(_tuples(table[column].combine_chunks()), frame.index, object)
        frames[name] = frame[[column for column in table.column_names if column in frame]]
        frames[name].attrs = json.loads(table.schema.metadata.get(b"attrs", "{}"))
    return frames


def _tuples(lists: pa.ListArray) -> list[tuple[str, ...]]:
    """Lists of words as tuples that share their strings, which `to_pylist` would each make anew."""
    coded = lists.values.cast(pa.string()).dictionary_encode()
    words = tuple(np.array(coded.dictionary.to_pylist(), object)[coded.indices.to_numpy()].tolist())
    return [words[first:last] for first, last in pairwise(lists.offsets.to_numpy().tolist())]


def _chain_arrays(name: str, chains: Chains) -> dict[str, np.ndarray]:
    if isinstance(chains, Stretches):
        return {f"{name}/{n}": a for n in _STRETCHES if (a := getattr(chains, n)) is not None}
    parts = vars(chains) | {"row": chains.cells["row"], "shift": chains.cells["shift"]}
    return {f"{name}/{part}": array for part, array in parts.items() if part != "cells"}


def _chains(parts: dict[str, np.ndarray], counts: Counts) -> Chains:
    if "begins" in parts:
        return Stretches(counts=counts, **parts)
    cells = np.empty(parts["row"].shape, CELL)
    cells["row"], cells["shift"] = parts.pop("row"), parts.pop("shift")
    return Chains(cells=cells, **parts)


def _migrate(meta: dict[str, Any], arrays: dict[str, np.ndarray]) -> None:
    """Version 1 had a row for every period, and one λ."""
    dim, meta["walk"] = meta["settings"]["dim"], meta.pop("smoothing")
    arrays |= _chain_arrays("target", Chains.dense(arrays.pop("target"), dim))
    arrays |= _chain_arrays("offsets", Chains.dense(arrays.pop("offsets").swapaxes(0, 1), dim))
    arrays["static/target"] = arrays["static/target"][0]


def encode(model: Embeddings) -> tuple[dict[str, Any], dict[str, np.ndarray]]:
    """The model as JSON-able values and arrays."""
    meta = {name: getattr(model, name) for name in _PLAIN}
    meta |= {"settings": asdict(model.settings), "features": [], "communities": model.communities}
    learned, static = model.parameters, model.static
    arrays = {"context": learned.context, "weights": learned.weights}
    arrays |= _chain_arrays("target", learned.target) | _chain_arrays("offsets", learned.offsets)
    arrays |= {f"counts/{name}": getattr(model.sparse_counts, name) for name in _COUNTS}
    arrays |= {"noise": model.noise}
    arrays |= {"static/context": static.context, "static/target": static.target.rows}
    for m, feature in enumerate(model.features):
        state, own = feature.state()
        meta["features"].append(state)
        arrays |= {f"feature/{m}/{name}": array for name, array in own.items()}
        if feature.vectors is None:
            arrays[f"learned/{m}"] = model.parameters.tables[m]
    arrays |= {name: a for name in _OPTIONAL if (a := getattr(model, name)) is not None}
    if model.membership:
        arrays |= {f"community/{name}": getattr(model.membership, name) for name in _MEMBERSHIP}
    return meta, arrays | table_arrays("evidence/", model.evidence)


def decode(version: int, meta: dict[str, Any], arrays: dict[str, np.ndarray]) -> Embeddings:
    """The inverse of `encode`."""
    if version == 1:
        _migrate(meta, arrays)
    if version < 3:
        counts = Counts.of(arrays["counts"])
    else:
        counts = Counts(**under(arrays, "counts/"), n_words=len(meta["words"]))
        if not (
            within(counts.words, 0, counts.n_words) and len(counts.words) == len(counts.values)
        ):
            raise InputError("the model's counts are damaged")
    settings = Settings(**meta["settings"])
    features = [
        restore(state, under(arrays, f"feature/{m}/")) for m, state in enumerate(meta["features"])
    ]
    tables = [
        arrays[f"learned/{m}"] if feature.vectors is None else feature.vectors
        for m, feature in enumerate(features)
    ]
    membership = None
    if settings.community is not None and meta["communities"]:
        membership = Communities(
            settings.community, meta["communities"], **under(arrays, "community/")
        )
    return Embeddings(
        **{name: meta[name] for name in _PLAIN if name in meta},
        sparse_counts=counts,
        noise=arrays["noise"],
        settings=settings,
        parameters=Parameters(
            settings.dim,
            arrays["context"],
            _chains(under(arrays, "target/"), counts),
            _chains(under(arrays, "offsets/"), counts),
            arrays["weights"],
            tables,
        ),
        static=Parameters.static(settings.dim, **under(arrays, "static/")),
        features=features,
        presence=arrays.get("presence"),
        support=arrays.get("support"),
        topics=arrays.get("topics"),
        membership=membership,
        evidence=tables_from("evidence/", arrays),
    )
