"""Which files a path, folder or pattern means, and what their names say."""

import glob
import json
import logging
import os
import re
from collections.abc import Iterator, Sequence
from contextlib import suppress
from typing import Any, NamedTuple, TypeVar
from urllib.parse import unquote

from fastdbe.corpus.readers.opening import OPENERS, first_bytes, suffix_of
from fastdbe.corpus.readers.request import ANNOTATED, FORMAT_OF, LAYOUTS, Request, refuse_unread
from fastdbe.support.errors import InputError
from fastdbe.support.storage import StrPath, access_of

logger = logging.getLogger(__name__)
Item = TypeVar("Item")

# What systems and tools leave in a folder, and what describes the data at its top.
_CLUTTER = re.compile(
    r"\.|~\$|(__MACOSX|__pycache__|Thumbs\.db|desktop\.ini)$"
    r"|_(SUCCESS|\w*metadata|delta_log|temporary|(committed|started)_\w+)$"
)
_HUGGING_FACE = ("state.json", "dataset_info.json", "dataset_dict.json")
_TWEETS = re.compile(r"tweets?(-part\d+)?\.js")
_DAY = re.compile(r"\d{4}-\d\d-\d\d\.json")
_SAMPLE = 40  # files that are looked into before any is read
_ABOUT = re.compile(r"(readme|licen[cs]e|copying)(\.\w+)?$", re.IGNORECASE)
_PARTITION = re.compile(r"(\w+)=(.*)")
_HIVE_NULL = "__HIVE_DEFAULT_PARTITION__"
_FIELD = re.compile(r"\{([^{}/]*)\}|(\*)")
_DATE = r"\d{4}(?:[-_./]\d\d(?:[-_./]\d\d)?|[-_][QHW]\d\d?)?|\d\d?[-_.]\d\d?[-_.]\d{4}"
_WIDTHS = {"year": r"\d{4}", "month": r"\d\d", "day": r"\d\d"}


class File(NamedTuple):
    """A file to read. `root` is the folder that was named, below which folders are data."""

    path: str
    root: str


def as_paths(source: Any) -> Sequence[StrPath] | None:
    """The source as a list of paths, if that is what it is."""
    if isinstance(source, str | os.PathLike):
        return [source]
    if isinstance(source, list | tuple) and source:
        first = source[0]
        named = isinstance(first, str) and (os.path.exists(first) or "*." in first)
        if (named or isinstance(first, os.PathLike)) and all(
            isinstance(item, str | os.PathLike) for item in source
        ):
            return source
    return None


def sample(files: Sequence[Item]) -> Sequence[Item]:
    """A few of the files, from all over."""
    return files[:: len(files) // _SAMPLE + 1]


def skip_files(paths: Sequence[str], reason: str, advice: str, request: Request) -> None:
    """Count and report files that are not read."""
    if paths:
        request.skipped[reason] += len(paths)
        logger.warning(
            "%d files are skipped for %s, such as %s. %s", len(paths), reason, paths[0], advice
        )


def _walk(folder: str, seen: set[str]) -> Iterator[str]:
    if (real := os.path.realpath(folder)) in seen:  # a link that leads back
        return
    seen.add(real)
    try:
        entries = list(os.scandir(folder))
    except OSError as error:
        raise InputError(f"cannot read {folder}: {error.strerror}") from error
    for entry in entries:
        if not _CLUTTER.match(entry.name):
            yield from _walk(entry.path, seen) if entry.is_dir() else [entry.path]


def _not_data(suffixes: dict[str, str]) -> set[str]:
    """Of some paths with their suffixes, what exports and datasets keep beside their documents."""
    folders: dict[str, set[str]] = {}
    for folder, name in map(os.path.split, suffixes):
        folders.setdefault(folder, set()).add(name)
    days = {os.path.dirname(f) for f, names in folders.items() if all(map(_DAY.fullmatch, names))}
    arrow, found = ".arrow" in suffixes.values(), set()
    for folder, names in folders.items():
        others = names & {*_HUGGING_FACE} if arrow else set()
        if tables := {name for name in names if name.endswith(".arrow")}:
            listed = {name for name in tables if not name.startswith("cache-")}
            with suppress(InputError, ValueError, LookupError, TypeError):
                state = json.loads(first_bytes(os.path.join(folder, "state.json"), 1 << 24))
                listed = {file["filename"] for file in state["_data_files"]} or listed
            others |= tables - listed
        if folder in days and not names.isdisjoint(("channels.json", "users.json")):  # Slack
            others |= {name for name in names if name.endswith(".json")}
        found |= {os.path.join(folder, name) for name in others}
    scripts = {path for path, suffix in suffixes.items() if suffix == ".js"}
    tweets = {path for path in scripts if _TWEETS.fullmatch(os.path.basename(path))}
    return found | (scripts - tweets if tweets else set())  # the archive of X


def _annotated(suffixes: dict[str, str], request: Request) -> str | None:
    """The format of a corpus that has its own. Tables beside it describe it."""
    for kind in ANNOTATED:
        own = [path for path, suffix in suffixes.items() if FORMAT_OF.get(suffix) == kind]
        if own and kind == "xml" and not request.record:
            from fastdbe.corpus.readers.xmlfiles import TEI_ROOTS, root_of

            own = [path for path in sample(own) if root_of(path).name in TEI_ROOTS]
        if own:
            return kind
    return None


def _data_files(folder: str, request: Request) -> list[str]:
    """The files in a folder that are of the kinds it is read for. The others are counted."""
    suffixes, about = {}, []
    for path in _walk(folder, set()):
        if not _ABOUT.match(name := os.path.basename(path)):
            suffixes[path] = suffix_of(name)
        elif path != os.path.join(folder, name):
            about.append(path)
    for path in _not_data(suffixes):
        del suffixes[path]
    kinds = {suffix: FORMAT_OF.get(suffix) for suffix in suffixes.values()}
    asked = "text" if request.format in LAYOUTS else request.format
    # Markdown beside other data describes it. Without a format, files without a suffix are unknown.
    choices = [
        {suffix for suffix, kind in kinds.items() if kind == asked or suffix in ("", ".txt")},
        set(kinds),
    ]
    if asked in ANNOTATED or (asked is None and (asked := _annotated(suffixes, request))):
        choices.insert(0, {suffix for suffix, kind in kinds.items() if kind == asked})
    elif asked is None:
        known = {suffix for suffix, kind in kinds.items() if kind not in (None, "xml")}
        choices = [
            {s for s in known if kinds[s] != "text" or s == ".txt"},
            known,
            {".xml"} & {*kinds},
        ]
    named = os.path.splitext(request.filename or "")[1].lower()
    chosen = next(filter(None, [{named} & set(kinds) - {""}, *choices]), set())
    packed = () if asked or chosen - {*FORMAT_OF} else tuple(OPENERS)
    found = {p for p, s in suffixes.items() if s in chosen or (not kinds[s] and p.endswith(packed))}
    if not found:
        for path, suffix in sorted(suffixes.items()):
            refuse_unread(path, suffix)
        raise InputError(
            f"the folder {folder} holds no data files ({', '.join(FORMAT_OF)}). If its files are "
            "of one of these kinds, say which with format=."
        )
    advice = "Name them, or give format=, to read them."
    skip_files(
        sorted(about + list(suffixes.keys() - found)), "another kind of file", advice, request
    )
    return list(found)


def _expand(source: StrPath, request: Request) -> list[File]:
    """The file of that very name, else the data files in that folder or matching that pattern."""
    name = root = os.path.expanduser(source)
    if os.path.isdir(name):
        found = _data_files(name, request)
    elif os.path.exists(name):
        return [File(name, os.path.dirname(name))]
    else:
        # Brackets are more often part of a name, as in d[1].csv, than a pattern.
        names = glob.glob(name.replace("[", "[[]"), recursive=True)
        if not names and re.search(r"[*?]|\[.+-.+\]", name):
            names = glob.glob(name, recursive=True)
        found = [n for n in names if not os.path.isdir(n)]
        if "**" not in name or not found:  # which has matched the folders' files too
            folders = [
                n for n in names if os.path.isdir(n) and not _CLUTTER.match(os.path.basename(n))
            ]
            found += [path for n in folders if os.listdir(n) for path in _data_files(n, request)]
        root = os.path.dirname(re.split(r"[*?[]", name)[0])
        if not found:
            raise InputError(f"no such file or folder: {name[:200]!r}")
    return [File(path, root) for path in sorted(set(found), key=lambda path: path.split(os.sep))]


def list_files(paths: Sequence[StrPath], request: Request) -> list[File]:
    """The files of some paths in order, each once."""
    files = list({f.path: f for path in paths for f in _expand(path, request)}.values())
    if len(paths) > 1:
        shared = os.path.commonpath([os.path.abspath(root) for root in {f.root for f in files}])
        files = [File(file.path, shared) for file in files]
    if len(files) > 1 and isinstance(request.leave_out, str | os.PathLike):
        other = os.path.realpath(os.path.expanduser(request.leave_out))
        alike = [f for f in files if f.path.endswith(os.path.basename(request.leave_out))]
        files = [f for f in files if f not in alike or os.path.realpath(f.path) != other]
    for file in files if request.format is None else ():
        refuse_unread(file.path, suffix_of(file.path))
    request.suffixes |= {suffix_of(file.path) for file in files}
    try:
        request.access |= access_of(file.path for file in files)
    except OSError as error:
        raise InputError(f"cannot read {error.filename}: {error.strerror}") from error
    return files


def suffixes_in(paths: Sequence[StrPath]) -> set[str]:
    """The suffixes of all that some paths hold."""
    names = [os.path.expanduser(path) for path in paths]
    found = [
        n
        for name in names
        for n in ([name] if os.path.exists(name) else glob.glob(name, recursive=True))
    ]
    return {suffix_of(p) for n in found for p in (_walk(n, set()) if os.path.isdir(n) else [n])}


def partitions(file: File) -> tuple[dict[str, str | None], dict[str, str | None]]:
    """The columns of folders like year=2020, as Spark writes them: below the root, and above."""
    parts = os.path.dirname(os.path.abspath(file.path)).split(os.sep)
    depth = len(os.path.abspath(file.root).split(os.sep))
    below, above = (
        {
            found[1]: None if found[2] == _HIVE_NULL else unquote(found[2])
            for found in map(_PARTITION.fullmatch, some)
            if found
        }
        for some in (parts[depth:], parts[:depth])
    )
    return below, above


def name_columns(files: Sequence[File], request: Request) -> dict[File, dict[str, str]]:
    """The columns that the `filename` pattern takes from each file. Other files are counted."""
    pattern = request.filename
    if pattern is None:
        return {file: {} for file in files}
    pieces = _FIELD.split(pattern) if isinstance(pattern, str) else []
    names = [name for name in pieces[1::3] if name]
    if not names or len(set(names)) < len(names):
        raise InputError(
            'filename must name distinct parts in braces, as "{time}-{author}-{title}.txt" does; '
            f"not {pattern!r}"
        )
    date = _DATE
    if request.date_format and "%" in request.date_format:
        digits = re.sub(
            "%[dmyHMSj]", r"\\d+", re.escape(request.date_format).replace("%Y", r"\d{1,4}")
        )
        date = re.sub("%.", r"[^\\W_]+", digits)
    parts, literals = pieces[1::3], pieces[3::3]
    shapes = [{"time": date, "date": date, **_WIDTHS}.get((name or "").lower()) for name in parts]
    regex = re.escape(pieces[0])
    for i, (name, shape) in enumerate(zip(parts, shapes, strict=True)):
        before, after = i > 0 and not literals[i - 1], i + 1 < len(parts) and not literals[i]
        if after and name and parts[i + 1] and not (shape or shapes[i + 1]):
            raise InputError(
                f"nothing tells where {{{name}}} ends and {{{parts[i + 1]}}} begins in "
                f"filename={pattern!r}: only a date may touch another part"
            )
        if shape and (before or after):
            own = shape if after else f"(?:{shape})(?![0-9])"
        else:  # a date may hold the separator, so it takes all that it can
            own = f"(?:{shape})(?![0-9])|" * (shape == date) + "[^/]+?"
        regex += (f"({own})" if name else "[^/]*?") + re.escape(literals[i])
    packed = "|".join(map(re.escape, OPENERS))
    ending = "" if "." in pieces[-1] else r"(?:\.[a-z]\w{0,6})?"
    matcher = re.compile(rf"/{regex}{ending}(?:{packed})?$", re.IGNORECASE)
    found = {file: matcher.search(os.path.abspath(file.path)) for file in files}
    others = [file.path for file, match in found.items() if not match]
    if len(others) > max(len(files) / 5, min(2, len(files) - 1)):
        raise InputError(
            f"{len(others):,} of {len(files):,} files do not fit filename={pattern!r}, such as "
            f"{others[0]}"
        )
    skip_files(others, "a name that does not fit", "Check filename=.", request)
    return {f: dict(zip(names, m.groups(), strict=True)) for f, m in found.items() if m}
