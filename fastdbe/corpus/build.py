"""From a source to a store: check the options, read the rows, date them, and choose the words."""

import logging
from collections.abc import Iterable, Iterator, Mapping
from contextlib import closing
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

from fastdbe.corpus import _count
from fastdbe.corpus.cells import used_values
from fastdbe.corpus.columns import find_column
from fastdbe.corpus.dates import check_date_format
from fastdbe.corpus.documents import Documents
from fastdbe.corpus.gathering import Gathered, read_shards
from fastdbe.corpus.joining import AUTHOR, Join, check_key
from fastdbe.corpus.keeping import check_columns, named_columns
from fastdbe.corpus.lemmas import Lemmas
from fastdbe.corpus.lookalikes import unify
from fastdbe.corpus.metadata import Metadata, check_coverage, check_ids, name_apart
from fastdbe.corpus.periods import assign_periods, check_order, check_period
from fastdbe.corpus.phrases import check_phrases, find_phrases, join_phrases
from fastdbe.corpus.readers import platforms
from fastdbe.corpus.readers.header import header_hits, wanted_keys
from fastdbe.corpus.readers.naming import Naming
from fastdbe.corpus.readers.request import FILE_OPTIONS, Request, check_format, check_names
from fastdbe.corpus.readers.roles import ROLES, author_columns, find_author, name_roles
from fastdbe.corpus.readers.sources import read_columns
from fastdbe.corpus.skipping import NO_POST, NO_TEXT, OLD_REPOST, REPEATED, skip_rows
from fastdbe.corpus.spool import Shelf, spill_folder, spooled
from fastdbe.corpus.store import Store, save_store
from fastdbe.corpus.tokenizer import Tokenizer, check_spaced, mend_breaks, spell_phrases
from fastdbe.corpus.vocabulary import (
    Coding,
    Run,
    Tokens,
    choose_words,
    chunks,
    distinct,
    is_verbatim,
)
from fastdbe.corpus.workers import Workers
from fastdbe.support.errors import InputError, check_integer, listed
from fastdbe.support.progress import Progress

logger = logging.getLogger(__name__)

_ANNOTATIONS = wanted_keys("lemma", "pos", "upos", "token_id")
_SAMPLE = 1 << 20


def vocabulary_options(min_count: int, max_words: int | None) -> dict[str, Any]:
    """Validate the limits of a vocabulary."""
    return {
        "min_count": check_integer("min_count", min_count, 1),
        "max_words": None if max_words is None else check_integer("max_words", max_words, 1),
    }


def check_options(given: Mapping[str, Any]) -> dict[str, Any]:
    """Validate the arguments of `Corpus.build`, and return those that a corpus keeps."""
    text, time, author, record = (given[name] for name in (*ROLES, "record"))
    tokenizer, day_first = given["tokenizer"], given["day_first"]
    period, order = given["period"], given["order"]
    author = None if author is True else author
    time = "+".join(map(str, time)) if isinstance(time, list | tuple) else time
    for option, name in (("text", text), ("time", time), ("author", author or "author")):
        if not isinstance(name, str) or not name:
            raise InputError(f"{option} must be the name of a column, not {name!r}")
    if record is not None and not (isinstance(record, str) and record.strip("<> ")):
        raise InputError(f'record must be the name of an element, such as "speech"; not {record!r}')
    if tokenizer is not None and not callable(tokenizer):
        raise InputError(f"tokenizer must be a function such as str.split, not {tokenizer!r}")
    if day_first not in (None, True, False):
        raise InputError(f"day_first must be True, False or None, not {day_first!r}")
    period = None if order is not None and period == "year" else check_period(period)
    return {
        "text": text,
        "time": time,
        "period": period,
        "author": None if author == "" else author,
        "tokenizer": "default" if tokenizer is None else "custom",
        "phrases": check_phrases(given["phrases"]),
        "encoding": given["encoding"],
        "day_first": day_first,
        "date_format": check_date_format(given["date_format"]),
        "order": check_order(order, period),
        "format": check_format(given["format"]),
        "filename": given["filename"],
        "record": record and record.strip("<> "),
        "names": check_names(given["names"]),
        "columns": check_columns(given["columns"]),
        "on": check_key(given["on"], given["metadata"]),
    } | vocabulary_options(given["min_count"], given["max_words"])


def _request(options: dict[str, Any], metadata: Any) -> Request:
    names = (options[role] or None for role in ("text", "time", "author"))
    given = {name: options[name] for name in ("encoding", "date_format", *FILE_OPTIONS)}
    given |= {"dated": options["period"] is not None, "lemmas": options["lemmas"] is True}
    return Request(wanted_keys(*names), **given, leave_out=metadata)


def _join(metadata: Any, options: dict[str, Any], request: Request) -> Join:
    key = options["on"][-1] if options["on"] else options["author"] or None
    table = read_columns(metadata, about := Request(wanted_keys(key), options["encoding"]))
    request.access |= about.access
    return Join(table, options, request)


def _check_documents(starts: np.ndarray, ends: np.ndarray, words: int, columns: list[str]) -> None:
    """Refuse a table with a token in each row, in which no word would have a context."""
    step = len(starts) // _SAMPLE + 1
    sizes = ends[::step] - starts[::step]
    telling = len(sizes) > 50 and words > 10
    telling |= len(sizes) > 2 and header_hits(columns, _ANNOTATIONS) > 0
    if telling and (sizes <= 1).mean() > 0.95:
        raise InputError(
            "each row holds one token, but a row must be a document. Join the tokens first, as "
            'table.groupby(["doc_id", "year"])["text"].agg(list).reset_index() does in pandas, or '
            "check that text= names the column with the documents."
        )


def _likely_authors(
    columns: list[str], options: dict[str, Any], request: Request, join: Join | None
) -> list[str]:
    """The author column that is named or is the metadata's key, or else the obvious ones."""
    if options["author"] is None and join and join.key and join.key.kind == AUTHOR:
        options["author"] = find_column(join.key.own, columns, "the source")
    if options["author"] is not None:
        return [options["author"]] if options["author"] else []
    return author_columns(columns, (options["text"], options["time"]), request)


def _number(documents: Documents, columns: list[str]) -> None:
    for name in columns:
        documents.codes(name)  # which it keeps


def _settle_author(
    documents: Documents, kept: np.ndarray, author: str | None, join: Join | None
) -> tuple[str | None, Metadata]:
    """The author column, and the author table with that column first."""
    table = join.table if join and join.of_authors else None
    if not author:
        return None, {}
    names = used_values(documents.codes(author), kept)
    check_ids(names, f"the column {author!r}")
    if table is None:
        return author, {}
    check_coverage(table, names)
    return author, name_apart(table, documents.columns)


def _coded(
    gathered: Gathered,
    skipped: np.ndarray,
    spans: tuple[np.ndarray, np.ndarray],
    options: dict[str, Any],
    tokenizer: Tokenizer | None,
    lemmas: Lemmas | None,
    folder: Path | None,
    workers: Workers,
) -> tuple[Coding, np.ndarray, np.ndarray]:
    """Mend words, take lemmas, join phrases and choose the vocabulary. Writes those in `options`.

    Returns the coding, and where the documents start and end in it. That is their `spans`, unless
    lemmas or phrases move them.
    """
    limits, counts = (options["min_count"], options["max_words"]), gathered.counts(skipped)
    lexicon, table, default = gathered.lexicon, None, not is_verbatim(options)
    rewritten = bool(lemmas or options["phrases"])
    tokens = Tokens(lexicon, gathered.ids(folder) if rewritten else np.empty(0), *spans)
    if default:
        lexicon = mend_breaks(lexicon, counts)
    if lemmas:
        tokens = lemmas.learn(tokens._replace(lexicon=lexicon), not default, tokenizer, folder)
        lexicon, counts, options["forms"] = tokens.lexicon, tokens.counts(), lemmas.forms
    if default:
        check_spaced(lexicon, counts)
        if (lexicon := unify(lexicon, counts)) is not tokens.lexicon:
            lexicon, table = distinct(lexicon, tokens.lexicon)
            counts = np.bincount(table, counts).astype(np.int64)
    if asked := options["phrases"]:
        if table is not None:
            ids = (_count.translate(chunk, table) for chunk in chunks(tokens.ids))
            tokens = tokens._replace(lexicon=lexicon, ids=spooled(ids, folder))
        if asked == "auto":
            options["phrases"] = find_phrases(tokens, *limits)
        else:
            lemma = lemmas.of if lemmas else str
            options["phrases"] = spell_phrases(asked, options["tokenizer"], tokenizer, lemma)
        tokens = join_phrases(tokens, options["phrases"], folder)
        lexicon, table, counts = tokens.lexicon, None, tokens.counts()
    words = choose_words(lexicon, counts, *limits)
    if asked and asked != "auto" and (rare := sorted(set(options["phrases"]) - set(words))):
        logger.warning("These phrases are too rare for the vocabulary: %s", listed(rare))
    runs: Iterable[np.ndarray | Run] = chunks(tokens.ids) if rewritten else gathered.runs()
    size = len(tokens.ids) if rewritten else int(gathered.offsets[-1])
    coding = Coding.from_ids(runs, lexicon, words, folder, table, workers, size)
    return coding, tokens.starts, tokens.ends


def _dated(
    gathered: Gathered, options: dict[str, Any], workers: Workers
) -> tuple[np.ndarray, list[str], dict[str, Any], dict[str, int]]:
    """Each row's period or why it is skipped, the periods, what the dates settled, and how many
    rows are skipped for each reason."""
    documents, status = gathered.documents, gathered.status
    status[platforms.not_posts(documents, status == NO_TEXT, options["time"])] = NO_POST
    status[platforms.repeated(documents, status == 0, options["text"])] = REPEATED
    status[platforms.old_reposts(documents, status == 0, options)] = OLD_REPOST
    times = documents.chunks(options["time"])
    period_ids, periods, inferred = assign_periods(times, status == 0, options, workers)
    np.copyto(period_ids, status, where=status < 0)
    skipped = skip_rows(period_ids, times, options, np.ones(len(documents), bool))
    return period_ids, periods, inferred, skipped


def _where(mask: np.ndarray) -> Iterator[np.ndarray]:
    start = 0
    for chunk in chunks(mask):
        yield start + np.flatnonzero(chunk)
        start += len(chunk)


def _chosen(array: np.ndarray, mask: np.ndarray, folder: Path | None) -> np.ndarray:
    """`array[mask]`, on disk if it is large."""
    if mask.all():
        return array
    pairs = zip(chunks(array), chunks(mask), strict=True)
    return spooled((chunk[own] for chunk, own in pairs), folder, array.dtype)


def _keep_named(
    documents: Documents, authors: Metadata, options: dict[str, Any]
) -> tuple[Documents, Metadata]:
    """Drop the columns that `columns` does not name, and write in `options` those that it does."""
    kept = documents.columns
    if options["columns"] is not None:
        key, *about = authors or [""]
        options["columns"] = named_columns(options["columns"], [*kept, *about])
        kept = [*options["columns"], *(options[role] for role in ROLES)]
        about = [name for name in about if name in kept]
        authors = {name: authors[name] for name in (key, *about)} if about else {}
    return documents.only(kept, options["author"]), authors


def build_store(
    source: Any,
    options: dict[str, Any],
    *,
    metadata: Any,
    tokenizer: Tokenizer | None,
    lemmas: Lemmas | None,
    folder: Path | None,
    threads: int,
    progress: bool | None,
) -> Store:
    """Read a source under checked options, and save it if there is a `folder`.

    An `author` of None is looked for, and one of False is not.
    """
    options = options | {"lemmas": lemmas and lemmas.kind}  # what reading finds goes in the copy
    request, spill = _request(options, metadata), spill_folder(folder)
    join = None if metadata is None else _join(metadata, options, request)
    naming, shelf = Naming(options, request, join), Shelf(spill)
    with Workers(threads) as workers:
        with Progress("Reading", None, show=progress) as bar:
            reading = tokenizer, folder, shelf, workers, lambda count: bar.update(bar.done + count)
            with closing(read_shards(source, options, naming, *reading)) as shards:
                gathered = Gathered(shards, shelf, spill)
        documents, offsets = gathered.documents, gathered.offsets
        if not len(documents):
            raise InputError("the source has no rows")
        if join:
            join.report(gathered.absent)
        options["tokenizer"] = "tokens" if gathered.tokens else options["tokenizer"]

        likely = _likely_authors(documents.columns, options, request, join)
        numbered = workers.later(partial(_number, documents, likely[:1]))
        period_ids, periods, inferred, skipped = _dated(gathered, options, workers)
        kept = period_ids >= 0
        period_ids, rows = _chosen(period_ids, kept, spill), spooled(_where(kept), spill, np.int64)
        spans = _chosen(offsets[:-1], kept, spill), _chosen(offsets[1:], kept, spill)
        numbered()
        author = options["author"]
        author = find_author(documents, kept, likely, request) if author is None else author
        options["author"], authors = _settle_author(documents, kept, author, join)
        logger.info("read %s", name_roles(options))
        columns, (documents, authors) = documents.columns, _keep_named(documents, authors, options)
        coding, starts, ends = _coded(
            gathered, ~kept, spans, options, tokenizer, lemmas, spill, workers
        )
    _check_documents(*spans, len(gathered.lexicon), columns)
    if any(options[name] for name in FILE_OPTIONS):
        options["suffixes"] = sorted(request.suffixes)  # of the files that those are about
    store = Store(
        coding=coding,
        documents=documents,
        starts=starts,
        ends=ends,
        slots=rows,
        rows=rows,
        period_ids=period_ids,
        words=coding.lexicon[: coding.size].to_pylist(),
        periods=periods,
        metadata=authors,
        options=options | inferred,
        skipped=dict(request.skipped) | skipped,
        access=request.access,
    )
    return store if folder is None else save_store(store, folder, threads)
