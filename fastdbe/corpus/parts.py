"""Choosing, splitting and swapping a corpus's documents, with the checks that native code needs."""

from collections.abc import Iterable, Mapping, Sequence
from typing import Any

import numpy as np

from fastdbe.corpus.cells import encode, plain_value, text_array
from fastdbe.corpus.columns import find_column
from fastdbe.corpus.lemmas import Lemmas
from fastdbe.corpus.metadata import merged, report_absent
from fastdbe.corpus.phrases import join_phrases
from fastdbe.corpus.store import Store, within
from fastdbe.corpus.vocabulary import Coding, Tokens, chunks, positions
from fastdbe.support.errors import InputError, check_integer, check_number


def read_only(array: np.ndarray) -> np.ndarray:
    """A view that cannot be written to, since other corpora may share the array."""
    view = array.view()
    view.flags.writeable = False
    return view


def check_indices(
    name: str, values: Any, dtype: type, least: int, limit: int, size: int | None = None
) -> np.ndarray:
    """Return a private, contiguous copy of whole numbers from `least` to below `limit`."""
    array = np.asarray(values)
    if array.ndim != 1 or size not in (None, len(array)):
        raise InputError(f"{name} must be a flat array{f' of {size:,} values' if size else ''}")
    if array.size and (array.dtype.kind not in "iu" or not within(array, least, limit)):
        raise InputError(f"{name} must be whole numbers from {least} to {limit - 1:,}")
    return array.astype(dtype)


def as_indices(chosen: Any, size: int) -> np.ndarray:
    """Indices of documents from indices, a slice or a mask."""
    if isinstance(chosen, slice):
        return np.arange(*chosen.indices(size))
    array = np.asarray(chosen if hasattr(chosen, "__len__") else list(chosen))
    if array.dtype == bool and array.shape == (size,):
        return np.flatnonzero(array)
    return check_indices("indices", array, np.int64, -size, size) % max(size, 1)


def check_words(words: Sequence[str], name: str = "words") -> list[str]:
    """Return a list of distinct strings."""
    listed = [str(word) for word in words]
    if isinstance(words, str) or not listed or len(set(listed)) < len(listed):
        raise InputError(f"{name} must be a list of one or more distinct strings")
    return listed


def matching(store: Store, conditions: Mapping[str, Any]) -> np.ndarray:
    """Mark the documents that have a value, or one of a list, in each column or in `period`."""
    mask = np.ones(len(store.rows), bool)
    for name, wanted in conditions.items():
        several = isinstance(wanted, Iterable) and not isinstance(wanted, str)
        asked = list(wanted) if several else [wanted]
        spellings = {plain_value(value) for value in asked}
        for flag in {value for value in asked if isinstance(value, bool | np.bool_)}:
            spellings |= {str(flag).lower(), str(flag).upper()}
        # A column that is itself called "period" serves for values that are no period's label.
        labelled = name not in store.columns or not spellings.isdisjoint(store.periods)
        if name == "period" and labelled:
            codes, values = store.period_ids, store.periods
        else:
            codes, values = store.codes(find_column(name, store.columns, "the corpus"))
        mask &= np.array([plain_value(value) in spellings for value in [*values, None]])[codes]
        if not mask.any():
            shown = ", ".join(repr(value[:40]) for value in values[:20])
            raise InputError(
                f"no document has {', '.join(f'{k}={v!r}' for k, v in conditions.items())}. "
                f"{name} has {len(values):,} values: {shown}{', …' if len(values) > 20 else ''}"
            )
    return mask


def assign_parts(period_ids: np.ndarray, shares: Sequence[float], seed: int) -> np.ndarray:
    """Each document's part. In every period, a part is within one document of its share."""
    listed = shares if isinstance(shares, Iterable) else []
    weights = [check_number("each share", share, most=1) for share in listed]
    if abs(sum(weights) - 1) > 1e-6:
        raise InputError(f"the shares must add up to 1, as (0.8, 0.1, 0.1) do; not {shares!r}")
    random = np.random.default_rng(check_integer("seed", seed, 0))
    order = random.permutation(len(period_ids))
    order = order[np.argsort(period_ids[order], kind="stable")]
    sizes = np.bincount(period_ids)
    # A random offset for each period lets small periods fill the small parts too.
    firsts = np.cumsum(sizes) - sizes - random.random(len(sizes))
    places = (np.arange(len(order)) - np.repeat(firsts, sizes)) / np.repeat(sizes, sizes)
    part_ids = np.empty(len(order), np.int32)
    part_ids[order] = np.searchsorted(np.cumsum(weights)[:-1], places, side="right")
    return part_ids


def replacements(
    store: Store,
    tokens: Any,
    arrays: Mapping[str, Any],
    periods: Sequence[str] | None,
    columns: Mapping[str, Iterable[Any]],
) -> dict[str, Any]:
    """Check the arguments of `Corpus.replace`, and return the store's fields that they change."""
    size = len(store.rows)
    changes: dict[str, Any] = {"swapped": dict(store.swapped)}
    if tokens is not None:
        tokens = read_only(check_indices("tokens", tokens, np.int32, -1, len(store.words)))
        words = text_array(store.words)
        changes["coding"] = Coding(tokens, np.empty(0, np.int32), words, len(words))
    n_tokens = len(store.coding.tokens if tokens is None else tokens)
    changes["periods"] = store.periods if periods is None else check_words(periods, "periods")
    for name, array in arrays.items():
        kind, limit = (
            (np.int32, len(changes["periods"]))
            if name == "period_ids"
            else (np.int64, n_tokens + 1)
        )
        values = getattr(store, name) if array is None else array
        changes[name] = check_indices(name, values, kind, 0, limit, size)
    if (changes["starts"] > changes["ends"]).any():
        raise InputError("no document may end before it starts")
    for name, values in columns.items():
        changes["swapped"][name] = encode([text_array(list(values))])
        if len(changes["swapped"][name][0]) != size:
            raise InputError(f"the column {name!r} must have {size:,} values")
    return changes


def new_phrases(store: Store, words: list[str]) -> list[str]:
    """The words with spaces that a store does not know as one token."""
    spaced = [word for word in words if " " in word]
    places = positions(text_array(spaced), store.coding.lexicon).tolist() if spaced else []
    return [word for word, place in zip(spaced, places, strict=True) if place < 0]


def with_phrases(store: Store, phrases: list[str]) -> Store:
    """The store with these phrases joined too."""
    own = store.options.get("phrases", [])
    added = list(dict.fromkeys([*own, *phrases]))[len(own) :]
    if not added:
        return store
    return _with_tokens(store, join_phrases(store.all_tokens(), added), phrases=own + added)


def with_lemmas(store: Store, lemmas: Lemmas) -> Store:
    """A store of words as they were written, in lemmas."""
    if (store.coding.tokens < 0).sum() > (store.coding.rare >= 0).sum():
        raise InputError("a corpus whose tokens were replaced cannot be put in lemmas")
    tokens = lemmas.learn(store.all_tokens(), lemmas.verbatim, None, None)
    return _with_tokens(store, tokens, lemmas=lemmas.kind, forms=lemmas.forms)


def _with_tokens(store: Store, tokens: Tokens, **changes: Any) -> Store:
    coding = Coding.from_ids(chunks(tokens.ids), tokens.lexicon, store.words)
    options = store.options | changes
    return store.derive(coding=coding, starts=tokens.starts, ends=tokens.ends, options=options)


def with_metadata(store: Store, other: Store) -> Store:
    """The store with those columns of another's author table that it lacks."""
    key, *names = other.metadata or [""]
    lacking = [name for name in names if name not in store.columns]
    if not lacking or not store.options["author"]:
        return store
    table = {name: other.metadata[name] for name in (key, *lacking)}
    report_absent(table, store.codes(store.options["author"])[1])
    return store.derive(
        metadata=merged([store.metadata, table]), access=store.access | other.access
    )
