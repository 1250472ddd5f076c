"""What the columns of Twitter, Reddit, Mastodon, Bluesky and chat exports mean."""

import json
import re
import zlib
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import suppress
from functools import lru_cache, reduce
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from fastdbe.corpus._scan import Lexicon
from fastdbe.corpus.cells import (
    TEXT,
    as_text,
    is_list,
    is_text,
    only_where,
    string_buffers,
    strings_from,
    text_array,
)
from fastdbe.corpus.columns import matches
from fastdbe.corpus.documents import Documents
from fastdbe.corpus.periods import earlier_than

REPOST = "repost_of"  # the column that names the post which a row passes on
REPOSTED = "reposted_at"  # and when it was passed on
_TEXTS = ("note_tweet.text", "extended_tweet.full_text", "full_text", "text", "content")
_IDS = ("id_str", "id", "uri")
# Where a repost holds its original: nested, or in flat columns as twarc-csv and Telegram write.
_NESTED = ("retweeted_status.", "reblog.")
_FLAT = {
    "referenced_tweets.retweeted.id": "id",
    "retweeted_user_id": "author_id",
    "retweeted_username": "author.username",
    "forwarded_from": "from",
    "forwarded_from_id": "from_id",
}
# What belongs to the one who reposts.
_PERSONAL = re.compile(
    r"(user|author|account|entities|extended_tweet|note_tweet|from)([._ ]|$)"
    r"|(id|id_str|uri|url|screen_name|username|full_text|text|content)$",
    re.IGNORECASE,
)
_TWEET_SIGNS = {"id_str", "retweet_count", "retweeted", "is_retweet", "edit_history_tweet_ids"}
_TWEET_SIGNS |= {"referenced_tweets", "public_metrics.retweet_count", "conversation_id"}
_RETWEET = r"^RT @\w+: "
_NOTICE = r"(?i)^\\?\[ ?(deleted|removed)( (by|in response|for) [^\n]*)? ?\\?\]$"
# Columns that say what a record is.
_KIND = re.compile(r"(^|\.)(\$?type|subtype|kind|collection|event|operation)$")
_MAX_KINDS = 50
# The columns by which Slack and Discord are known, and the values of the first that mean no post.
_EVENTS = {
    ("subtype", "type"): r"(channel|group)_(join|leave|topic|purpose|name|(un)?archive|convert\w+)"
    r"|channel_posting_permissions|(un)?pinned_item|(bot|reminder)_(add|remove|delete)|tombstone",
    ("type", "timestamp"): r"GuildMemberJoin|Channel(PinnedMessage|NameChange|IconChange)"
    r"|Recipient(Add|Remove)",
}
_UNNAMED = r"^\d+-[\da-f]{1,8}$"  # what stands for the id of a post that has none
_MEDIA = re.compile(
    r"(^|\.)(photos?|videos|gifs|files?|media_type|sticker\S*|(media_)?attachments?|audio_files"
    r"|share\.link|poll\.question|location_information\.latitude)$"
)


def filled(cells: pa.Array) -> pa.Array:
    """The cells as text, with the blank ones missing."""
    offsets, data = string_buffers(as_text(cells))
    return only_where(offsets, data, offsets[1:] > offsets[:-1])


def _first(columns: dict[str, pa.Array], names: Sequence[str], size: int) -> pa.Array:
    """For each row, the first of these columns that is not blank."""
    found = [filled(columns[name]) for name in names if name in columns]
    found = [cells for cells in found if cells.null_count < size] or [pa.nulls(size, TEXT)]
    return found[0] if len(found) == 1 or not found[0].null_count else pc.coalesce(*found)


def _either(
    shared: np.ndarray, theirs: pa.Array | None, mine: pa.Array | None, own: bool
) -> pa.Array:
    """`theirs` in the `shared` rows, and `mine` in the others. Where theirs is blank, mine stands
    in, unless it is the reposter's `own`."""
    size, sides = len(shared), [as_text(c) for c in (theirs, mine) if c is not None]
    given = [(offsets := string_buffers(cells)[0])[1:] > offsets[:-1] for cells in sides]
    taken = shared & (theirs is not None and given[0])
    valid = taken | (~(shared & own) & (mine is not None and given[-1]))
    rows = np.arange(size) + size * (len(sides) - 1) * ~taken
    return pa.concat_arrays(sides).take(pa.array(rows, mask=~valid))


def _matching(texts: pa.Array, initials: bytes, pattern: str) -> pa.Array:
    """Which texts match a pattern. Only those that begin with one of `initials` are tried."""
    offsets, data = string_buffers(texts := as_text(texts))
    first = data.take(offsets[:-1], mode="clip")
    found = reduce(np.logical_or, (first == initial for initial in initials))
    if found.any():
        tried = pc.match_substring_regex(texts.take(np.flatnonzero(found)), pattern).fill_null(
            False
        )
        found[found] = tried.to_numpy(zero_copy_only=False)
    return pa.array(found)


def is_deleted(texts: pa.Array) -> pa.Array:
    """Which texts are a platform's notice that the post is gone."""
    return _matching(texts, b"[\\", _NOTICE)


def without_deleted(cells: pa.Array) -> pa.Array:
    """A column of authors or texts, in which a notice such as [deleted] is missing."""
    if not (is_text(cells.type) or pa.types.is_dictionary(cells.type)):
        return cells
    gone = is_deleted(texts := as_text(cells))
    return pc.if_else(gone, pa.scalar(None, TEXT), texts) if gone.true_count else cells


def restore_originals(batch: pa.RecordBatch) -> pa.RecordBatch:
    """Put each repost's original in its place, and name it in the column REPOST."""
    names, size = batch.schema.names, len(batch)
    if "reason.$type" in names and "post.uri" in names:  # Bluesky's feeds hold the original
        shared = pc.ends_with(as_text(batch["reason.$type"]), "Repost")
        if "reason.indexedAt" in names:
            batch = batch.append_column(REPOSTED, batch["reason.indexedAt"])
        return batch.append_column(REPOST, pc.if_else(shared, as_text(batch["post.uri"]), None))
    wrapper = next((w for w in ("", "tweet.", "data.") if any(w + t in names for t in _TEXTS)), "")
    own = {
        n.removeprefix(wrapper): c
        for n, c in zip(names, batch.columns, strict=True)
        if n.startswith(wrapper)
    }
    original = {n[len(p) :]: c for n, c in own.items() for p in _NESTED if n.startswith(p)}
    original |= {new: own[old] for old, new in _FLAT.items() if old in own}
    if "from" in original and "from_id" in own:  # older exports of Telegram give only the name
        original["from_id"] = _first(original, ["from_id", "from"], size)
    if REPOST in names or not (original or _TWEET_SIGNS & own.keys()):
        return batch
    if any(is_list(own[name].type) for name in _TEXTS if name in own):
        return batch  # tokens, which are verbatim
    text, known = (
        _first(own, _TEXTS, size),
        _first(original, [*_TEXTS, *_IDS, *_FLAT.values()], size),
    )
    prefixed = _matching(text, b"R", _RETWEET)
    shared = pc.or_(prefixed, known.is_valid())
    if not shared.true_count:
        return batch
    # Without the original, what is left is the retweet's copy, whose last word may be cut.
    copy = pc.replace_substring_regex(text.filter(prefixed), rf"{_RETWEET}|\S*…$", "")
    whole = pc.coalesce(_first(original, _TEXTS, size), pc.replace_with_mask(text, prefixed, copy))
    original |= {name: whole for name in _TEXTS[2:] if name in own}
    columns, mask = dict(zip(names, batch.columns, strict=True)), np.array(shared)
    for name in dict.fromkeys([*own, *original]):
        if name in original or _PERSONAL.match(name):
            pair = original.get(name), own.get(name)
            columns[wrapper + name] = _either(mask, *pair, bool(_PERSONAL.match(name)))
    if "created_at" in original and "created_at" in own:
        columns[REPOSTED] = pc.if_else(shared, as_text(own["created_at"]), None)
    ids = _first(original, _IDS, size).filter(shared).to_pylist()
    texts = whole.filter(shared).fill_null("").to_pylist()
    keys = [i or f"{len(t)}-{zlib.crc32(t.encode()):x}" for i, t in zip(ids, texts, strict=True)]
    columns[REPOST] = pc.replace_with_mask(pa.nulls(size, TEXT), shared, text_array(keys))
    return pa.record_batch(columns)


def whole_text(batch: pa.RecordBatch, name: str, reddit: bool) -> pa.Array:
    """The text column `name`, made whole from the columns beside it.

    `reddit` makes a post of its title and its text, since half of all posts have only the title.
    """
    names, size = batch.schema.names, len(batch)
    columns = dict(zip(names, batch.columns, strict=True))
    cells = columns[name] if name in columns else pa.nulls(size, TEXT)
    if reddit:
        body = without_deleted(_first(columns, matches("selftext", names), size)).fill_null("")
        title = _first(columns, matches("title", names), size).fill_null("")
        post = pc.binary_join_element_wise(title, body, pa.scalar("\n", TEXT))
        return pc.coalesce(
            _first(columns, matches("body", names), size), pc.utf8_trim_whitespace(post)
        )
    if not is_text(cells.type):
        nested = is_list(cells.type) and pa.types.is_struct(cells.type.value_type)
        return _from_rich_text(as_text(cells)) if nested else cells
    cells = as_text(cells)
    if tweet := re.fullmatch(r"(tweet\.|data\.)?(full_)?text", name):
        longer = [other for t in _TEXTS[:4] if (other := (tweet[1] or "") + t) in names]
        if set(longer) - {name} and all(is_text(columns[other].type) for other in longer):
            # Twitter cuts `text` short, and keeps the whole of a long tweet elsewhere.
            cut = pc.match_substring(cells, "…").fill_null(True)
            uncut = pc.if_else(cut, pa.scalar(None, TEXT), filled(cells))
            extended = _first(columns, [other for other in longer if "_tweet." in other], size)
            cells = pc.coalesce(extended, uncut, _first(columns, longer, size))
    return _from_rich_text(cells)


def _from_rich_text(texts: pa.Array) -> pa.Array:
    """Join the pieces of texts such as ["a ", {"type": "bold", "text": "b"}]."""
    rich = _matching(texts, b"[", r'(?s)^\[(".*)?\{ ?".*\]$')
    if not rich.true_count:
        return texts
    joined = []
    for text in texts.filter(rich).to_pylist():
        with suppress(ValueError, RecursionError):
            text = _pieces(json.loads(text))
        joined.append(text)
    return pc.replace_with_mask(as_text(texts), rich, text_array(joined))


def _pieces(node: Any) -> str:
    if isinstance(node, list):
        return "".join(map(_pieces, node))
    if not isinstance(node, dict):
        return node if isinstance(node, str) else ""
    if (key := next((k for k in ("plain_text", "text", "insert") if k in node), None)) is not None:
        return _pieces(node[key])
    return _pieces([node.get(key) for key in ("content", "children", "elements")]) + "\n"


@lru_cache(maxsize=1 << 14)
def is_telling(name: str) -> bool:
    """Whether the rules below read a column's values. Of the others, they ask what is `valued`."""
    known = (*_IDS, *(signs[0] for signs in _EVENTS), REPOST, REPOSTED)
    return bool(_KIND.search(name)) or any(matches(own, [name]) for own in known)


def valued(cells: pa.Array) -> np.ndarray:
    """Which cells are neither blank nor an empty list."""
    if pa.types.is_integer(cells.type) or pa.types.is_temporal(cells.type):
        return np.array(cells.is_valid())
    offsets, data = string_buffers(as_text(cells))
    sizes = np.diff(offsets)
    pairs = offsets[:-1][two := sizes == 2]
    sizes[two] = (data[pairs] != ord("[")) | (data[pairs + 1] != ord("]"))
    return sizes > 0


def _valued(documents: Documents, name: str) -> np.ndarray:
    return np.concatenate(list(map(valued, documents.chunks(name))))


def _with_mask(
    documents: Documents, name: str, mask: np.ndarray
) -> Iterator[tuple[pa.Array, np.ndarray]]:
    """Each chunk of a column, with its part of a mask of all rows."""
    start = 0
    for chunk in documents.chunks(name):
        yield chunk, mask[start : (start := start + len(chunk))]


def not_posts(documents: Documents, blank: np.ndarray, time: str) -> np.ndarray:
    """Mark the rows that are no written post: notices, likes, boosts, pictures and the like."""
    found = np.zeros(len(blank), bool)
    for signs, events in _EVENTS.items():
        if all(named := [matches(name, documents.columns) for name in signs]):
            codes, kinds = documents.codes(named[0][0])
            found |= np.array([*(bool(re.fullmatch(events, kind)) for kind in kinds), False])[codes]
    for name in filter(_KIND.search, documents.columns) if blank.any() else ():
        codes, kinds = documents.codes(name)
        if len(kinds) <= _MAX_KINDS:
            found |= ~np.isin(codes, codes[~blank]) & (codes >= 0)
    if blank.any():
        undated = blank & ~_valued(documents, time)
        for name in documents.columns:
            if _MEDIA.search(name) and "folder" not in documents.columns:
                found |= blank & _valued(documents, name)
            elif (undated & ~found).any() and not (own := _valued(documents, name))[~blank].any():
                found |= undated & own
    return found & (~blank).any()


def repeated(documents: Documents, kept: np.ndarray, text: str) -> np.ndarray:
    """Mark the `kept` reposts whose post is there itself, or in an earlier repost."""
    if REPOST not in documents.columns:
        return np.zeros(len(kept), bool)
    posts, codes, firsts = Lexicon(), list[np.ndarray](), list[np.ndarray]()
    for chunk, own in _with_mask(documents, REPOST, kept):
        offsets, _ = string_buffers(cells := as_text(chunk))
        rows, known = np.flatnonzero(own & (offsets[1:] > offsets[:-1])), len(posts)
        codes.append(np.full(len(chunk), -1, np.int32))
        codes[-1][rows] = ids = posts.intern(*string_buffers(cells.take(rows)))
        firsts.append(np.zeros(len(chunk), bool))
        firsts[-1][rows] = ids > np.maximum.accumulate(np.append(known - 1, ids))[:-1]
    numbers, first = np.concatenate(codes), np.concatenate(firsts)
    written = kept & (numbers < 0)

    def among(sought: Lexicon, names: Iterable[str]) -> np.ndarray:
        """Which of some values the posts that are no reposts have in any of these columns."""
        there = np.zeros(len(sought) + 1, bool)
        for chunk, own in (pair for name in names for pair in _with_mask(documents, name, written)):
            there[sought.intern(*string_buffers(as_text(chunk)), False)[own]] = True
        return there[:-1]

    there = among(posts, (column for name in _IDS for column in matches(name, documents.columns)))
    unnamed = np.array(pc.match_substring_regex(strings_from(*posts.buffers()), _UNNAMED), bool)
    if unnamed.any():
        copies = documents.take(text, np.flatnonzero(first)[unnamed])
        ids = (texts := Lexicon()).intern(*string_buffers(copies))
        there[unnamed] |= among(texts, [text])[ids]
    return (numbers >= 0) & (~first | np.append(there, False)[numbers])


def old_reposts(documents: Documents, kept: np.ndarray, options: Mapping[str, Any]) -> np.ndarray:
    """Mark the `kept` reposts of posts from before the first period in which anything was done."""
    if REPOSTED not in documents.columns or options["period"] is None or not kept.any():
        return np.zeros(len(kept), bool)
    dates = documents.chunks(options["time"], REPOSTED)
    return earlier_than(dates, kept, _valued(documents, REPOSTED), options)
