"""Finding the records inside JSON values: API pages, whole exports and threads of replies."""

from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from typing import Any

from fastdbe.corpus.cells import flattened
from fastdbe.corpus.readers.header import Wanted, header_hits
from fastdbe.support.errors import InputError

_PAGE_FIELDS = ("data", "children", "statuses", "tweets", "results", "records", "items")
_EMPTY_PAGE = {"meta", "errors"}  # all that is left of a page of Twitter's without results
# Fields that mean more than a column: see `_Finder.posts`.
_SPECIAL = {"data", "includes", "referenced_tweets", "replies", "sender_name"}
_MAX_SHAPES = 10_000
# Whether an object is one record as it stands depends on no other keys than these and those of the
# text and the time: on what kind of value they have, on the value itself, or on the whole object.
# A rule that reads another key must list it here, or JSON Lines will pass that rule by.
READ_BY_KIND = {*_PAGE_FIELDS, *_SPECIAL}
READ_BY_VALUE = {"type", "kind"}
ALWAYS_READ = {"sender_name", "columns", "includes"}


def _dicts(value: Any) -> list[dict[str, Any]]:
    return [item for item in value if isinstance(item, dict)] if isinstance(value, list) else []


def _joined(tweet: dict[str, Any], users: dict[Any, Any], tweets: dict[Any, Any]) -> dict[str, Any]:
    """A tweet of API v2 with its author, and with what it retweets as in v1.1."""
    added = {"author": users[tweet["author_id"]]} if str(tweet.get("author_id")) in users else {}
    others = tweet.get("referenced_tweets")
    for other in _dicts(others) if others else ():
        if other.get("type") == "retweeted":
            original = {k: v for k, v in other.items() if k != "type"} | tweets.get(
                str(other.get("id")), {}
            )
            added["retweeted_status"] = _joined(original | {"referenced_tweets": None}, users, {})
    return added | tweet


class _Finder:
    """A record is an object with a text and a time."""

    def __init__(self, wanted: Wanted) -> None:
        self.wanted = wanted[:2]
        # The fields of the records so far, and of those that need no more work.
        self.shapes: set[tuple[str, ...]] = set()
        self.plain: set[tuple[str, ...]] = set()

    def _hits(self, value: dict[str, Any]) -> int:
        if (hits := header_hits(list(map(str, value)), self.wanted)) == len(self.wanted):
            return hits
        return header_hits(list(map(str, flattened(value))), self.wanted)

    def _is_record(self, value: Any) -> bool:
        if not isinstance(value, dict):
            return False
        if (shape := tuple(value)) in self.shapes:
            return True
        found = self._hits(value) == len(self.wanted) > 0
        if found and "data" not in value and len(self.shapes) < _MAX_SHAPES:
            self.shapes.add(shape)
            self.plain |= {shape} if _SPECIAL.isdisjoint(value) else set()
        return found

    def _inside(self, value: Any, bare: bool) -> list[Any]:
        """The items of every list of records in a value, and if `bare`, single records too."""
        if isinstance(value, list) and any(map(self._is_record, value)):
            return value
        if bare and self._is_record(value):
            return [value]
        inner = value.values() if isinstance(value, dict) else value
        nested = (item for item in inner if isinstance(item, dict | list))
        return [record for item in nested for record in self._inside(item, bare)]

    def _page(self, value: dict[str, Any]) -> list[Any] | None:
        """The list in an API's page, even if it has no records."""
        for inner in map(value.get, _PAGE_FIELDS):
            inner = inner.get("children") if isinstance(inner, dict) else inner
            if isinstance(inner, list) and inner == _dicts(inner):
                return inner
        return None

    def records(self, value: Any, whole: bool = False) -> Iterator[Any]:
        """The records in a value. `whole` says that the value is all that its file holds."""
        if not isinstance(value, dict) or tuple(value) in self.plain:
            yield value
            return
        includes, data = value.get("includes"), value.get("data")
        if isinstance(includes, dict) and isinstance(data, list | dict):
            users, tweets = (
                {key: item for item in _dicts(includes.get(kind)) for key in _keys(item)}
                for kind in ("users", "tweets")
            )
            if isinstance(data, dict):
                yield {**value, "data": _joined(data, users, tweets), "includes": None}
            yield from (_joined(tweet, users, tweets) for tweet in _dicts(data))
            return
        if self._is_record(value):
            yield from self.posts(value)
            return
        unnamed = not self._hits(value)
        found = self._inside(value, unnamed) or (self._page(value) if unnamed else None)
        if found is None and whole and unnamed and self.wanted:  # so that the error lists columns
            found = max(map(_dicts, value.values()), key=len, default=None) or None
            found = [] if [] in value.values() and not found else found
        if whole and value.keys() <= _EMPTY_PAGE:
            return
        if found is None:
            yield value
        for item in found or ():
            yield from self.records(item)

    def posts(self, record: dict[str, Any]) -> Iterator[Any]:
        """A record as its platform means it, and then the replies inside it."""
        wrapped = isinstance(record.get("data"), dict)
        post = record["data"] if wrapped else record
        if post.get("referenced_tweets"):
            post = _joined(post, {}, {})
        if "timestamp_ms" in post and "sender_name" in post:
            post = {name: _unmangled(cell) for name, cell in post.items()}
        replies = post.get("replies")
        nested = self._inside(replies, False) if isinstance(replies, dict | list) else []
        if not nested and isinstance(replies, dict) and replies.get("kind") == "Listing":
            nested = self._page(replies) or []
        post = post | {"replies": None} if nested else post
        yield record | {"data": post} if wrapped else post
        for reply in nested:
            yield from self.records(reply)


def _keys(item: dict[str, Any]) -> list[Any]:
    own = item.get("id")
    return [own, str(own)] if isinstance(own, str | int) else []


def _unmangled(cell: Any) -> Any:
    """Facebook's exports write each byte of UTF-8 as a character."""
    with suppress(UnicodeError):
        return cell.encode("latin-1").decode() if isinstance(cell, str) else cell
    return cell


def holds_records(value: Any, wanted: Wanted) -> bool:
    """Whether there is a record in a value, at any depth."""
    return isinstance(value, dict | list) and bool(_Finder(wanted)._inside(value, True))


def find_records(
    values: Iterable[Any],
    wanted: Wanted,
    where: str,
    expand: Callable[[Any], Iterable[Any]] = lambda value: (value,),
    whole: bool = False,
) -> Iterator[Any]:
    """The records in some values, or in what they `expand` to. `whole`: a file has just one."""
    finder = _Finder(wanted)
    try:
        for value in values:
            if type(value) is dict and tuple(value) in finder.plain:
                yield value
            else:
                for item in expand(value):
                    yield from finder.records(item, whole and item is value)
    except RecursionError:
        raise InputError(f"{where} nests its records too deeply") from None
