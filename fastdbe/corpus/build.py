"""One pass over a source: keep its rows, tokenise them on threads, then choose the vocabulary."""

import logging
from collections import deque
from collections.abc import Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from fastdbe.corpus import _count
from fastdbe.corpus._scan import Lexicon
from fastdbe.corpus.cells import (
    TEXT,
    TOKENS,
    as_text,
    encode,
    is_list,
    pick,
    require_utf8,
    string_buffers,
    strings_from,
)
from fastdbe.corpus.dates import read_dates
from fastdbe.corpus.datetext import UNREADABLE
from fastdbe.corpus.documents import Documents, DocumentWriter
from fastdbe.corpus.metadata import Metadata, check_coverage, check_ids, keyed_by, name_apart
from fastdbe.corpus.periods import NO_DATE, assign_periods
from fastdbe.corpus.phrases import find_phrases, join_phrases
from fastdbe.corpus.readers import platforms
from fastdbe.corpus.readers.header import wanted_keys
from fastdbe.corpus.readers.request import Request
from fastdbe.corpus.readers.roles import MIN_AUTHORS, find_author, name_roles, named_batches
from fastdbe.corpus.readers.sources import read_columns
from fastdbe.corpus.skipping import DELETED, NO_POST, NO_TEXT, REPEATED, skip_rows
from fastdbe.corpus.spool import Spool, spooled
from fastdbe.corpus.store import Store
from fastdbe.corpus.tokenizer import (
    Split,
    Tokenizer,
    call_tokenizer,
    check_spaced,
    mend_breaks,
    scan_texts,
    spell_phrases,
    split_lists,
    tokenize,
)
from fastdbe.corpus.vocabulary import Coding, Tokens, choose_words, chunks
from fastdbe.support.errors import InputError, listed
from fastdbe.support.progress import Progress

logger = logging.getLogger(__name__)

_MAX_WORKERS = 4  # one reader cannot feed more


def _check_first_dates(times: pa.Array, options: dict[str, Any]) -> None:
    """Refuse a column that holds no dates before reading all of a large source."""
    if options["period"] is not None and len(times) >= 1000:
        filled = encode([times[:1000]])[0] >= 0
        if (
            filled.all()
            and (read_dates([times[:1000]], options["date_format"]).precision == UNREADABLE).all()
        ):
            skip_rows(np.full(1000, NO_DATE), [times], options, filled)


def _texts_and_lists(
    cells: pa.Array, tokenizer: Tokenizer | None, options: dict[str, Any]
) -> tuple[pa.Array, pa.Array | None]:
    """The raw texts, and their tokens unless the default tokeniser is to find them.

    The user's tokeniser runs here, on the calling thread, since it may not be thread-safe.
    """
    if pa.types.is_union(cells.type):
        texts, lists = _texts_and_lists(cells.field(0), tokenizer or tokenize, options)
        joined, given = _texts_and_lists(cells.field(1), None, options)
        listed = cells.field(1).is_valid()
        return pc.if_else(listed, joined, texts), pc.if_else(listed, given, lists)
    if not is_list(cells.type):
        require_utf8(cells, options["text"])
        texts = as_text(cells).fill_null("")
        return texts, None if tokenizer is None else call_tokenizer(tokenizer, texts)
    try:
        lists = cells.cast(TOKENS)
    except pa.ArrowException as error:
        raise InputError(f"{options['text']!r} must hold strings or flat lists of them") from error
    options["tokenizer"] = "tokens"
    lists = pa.LargeListArray.from_arrays(lists.offsets, lists.values.fill_null(""))
    return pc.binary_join(lists, pa.scalar(" ", TEXT)), lists


def _split(texts: pa.Array, lists: pa.Array | None, check: bool) -> tuple[Split, np.ndarray]:
    """A worker's job: the tokens of a batch, and for each row zero or why it is skipped.

    `check` looks at the script now, which spares reading all of a source that will be refused.
    """
    try:
        texts.validate(full=True)
    except pa.ArrowInvalid as error:
        raise InputError(f"the text column is not valid UTF-8 ({error})") from error
    split = scan_texts(texts) if lists is None else split_lists(lists)
    if check and lists is None:
        check_spaced(split.words, np.bincount(split.ids, minlength=len(split.words)))
    status = np.zeros(len(texts), np.int8)
    suspects = np.flatnonzero(split.sizes == 0) if lists is None else np.arange(len(texts))
    if len(suspects):
        cells = texts.take(suspects)
        blank = pc.or_(pc.equal(cells, ""), pc.utf8_is_space(cells))
        status[suspects[blank.to_numpy(zero_copy_only=False)]] = NO_TEXT
    status[platforms.is_deleted(texts).to_numpy(zero_copy_only=False)] = DELETED
    return split, status


class _Collector:
    """Keeps the batches and their tokens, with one lexicon for them all."""

    def __init__(self, folder: Path | None) -> None:
        self.writer = DocumentWriter(folder)
        self.lexicon = Lexicon()
        self.ids = Spool(folder)
        self.sizes = Spool(folder)
        self.status = Spool(folder)

    def add(self, batch: pa.RecordBatch, job: Future[tuple[Split, np.ndarray]]) -> None:
        self.writer.write(batch)
        split, status = job.result()
        table = self.lexicon.intern(*string_buffers(split.words))
        self.ids.write(_count.translate(split.ids, table))
        self.sizes.write(split.sizes.astype(np.int64))
        self.status.write(status)


def _collect(
    batches: Iterator[pa.RecordBatch],
    options: dict[str, Any],
    tokenizer: Tokenizer | None,
    collector: _Collector,
    threads: int,
    progress: bool | None,
) -> _Collector:
    """This thread reads, workers tokenise, and one more thread collects in source order."""
    workers = min(threads, _MAX_WORKERS)
    ahead = 0 if threads == 1 else 2 * workers
    pending: deque[Future[None]] = deque()
    with (
        ThreadPoolExecutor(workers) as pool,
        ThreadPoolExecutor(1) as in_order,
        Progress("Reading", None, show=progress) as bar,
    ):
        for number, batch in enumerate(batches):
            if number == 0:
                _check_first_dates(batch[options["time"]], options)
            texts, lists = _texts_and_lists(batch[options["text"]], tokenizer, options)
            job = pool.submit(_split, texts, lists, number == 0 and len(texts) >= 1000)
            place = batch.schema.get_field_index(options["text"])
            kept = batch.set_column(place, options["text"], texts)
            pending.append(in_order.submit(collector.add, kept, job))
            if len(pending) > ahead:
                pending.popleft().result()
            bar.update(collector.ids.size // 4)
        for added in pending:
            added.result()
    return collector


def _request(options: dict[str, Any], metadata: Any) -> Request:
    names = (options[role] or None for role in ("text", "time", "author"))
    given = {name: options[name] for name in ("encoding", "format", "filename", "date_format")}
    dated = options["period"] is not None
    return Request(wanted_keys(*names), **given, dated=dated, leave_out=metadata)


def _settle_author(
    documents: Documents, rows: np.ndarray, options: dict[str, Any], table: Metadata | None
) -> tuple[str | None, Metadata]:
    """The author column, named or found, and the author table with that column first."""
    author = options["author"]
    if author is None:
        taken = options["text"], options["time"]
        author = find_author(documents, rows, taken, MIN_AUTHORS if table is None else 1)
    if not author:
        if table is not None:
            raise InputError("metadata is joined on the author column: name it with author=")
        return None, {}
    names = pick(documents.codes(author), rows)[1]
    check_ids(names, f"the column {author!r}")
    if table is None:
        return author, {}
    table = keyed_by(table, author)
    check_coverage(table, names)
    return author, name_apart(table, documents.columns)


def _coded(
    tokens: Tokens, options: dict[str, Any], tokenizer: Tokenizer | None, folder: Path | None
) -> tuple[Coding, np.ndarray, np.ndarray]:
    """Mend broken words, join phrases and choose the vocabulary. Writes `options["phrases"]`.

    Returns the coding, and where the documents start and end in it.
    """
    limits, counts = (options["min_count"], options["max_words"]), tokens.counts()
    lexicon, table = tokens.lexicon, None
    if options["tokenizer"] == "default":
        check_spaced(lexicon, counts)
        if (mended := mend_breaks(lexicon, counts)) is not lexicon:
            coded = mended.dictionary_encode()
            lexicon, table = coded.dictionary, coded.indices.to_numpy()
            counts = np.bincount(table, counts).astype(np.int64)
    if asked := options["phrases"]:
        if table is not None:
            ids = (_count.translate(chunk, table) for chunk in chunks(tokens.ids))
            tokens = tokens._replace(lexicon=lexicon, ids=spooled(ids, folder))
        if asked == "auto":
            options["phrases"] = find_phrases(tokens, *limits)
        else:
            options["phrases"] = spell_phrases(asked, options["tokenizer"], tokenizer)
        tokens = join_phrases(tokens, options["phrases"], folder)
        lexicon, table, counts = tokens.lexicon, None, tokens.counts()
    words = choose_words(lexicon, counts, *limits)
    if asked and asked != "auto" and (rare := sorted(set(options["phrases"]) - set(words))):
        logger.warning("These phrases are too rare for the vocabulary: %s", listed(rare))
    coding = Coding.from_ids(chunks(tokens.ids), lexicon, words, folder, table)
    return coding, tokens.starts, tokens.ends


def build_store(
    source: Any,
    options: dict[str, Any],
    *,
    metadata: Any,
    tokenizer: Tokenizer | None,
    folder: Path | None,
    threads: int,
    progress: bool | None,
) -> Store:
    """Read a source under checked options. Large buffers spill into `folder`.

    An `author` of None is looked for, and one of False is not.
    """
    options = dict(options)  # what reading finds is written in the copy
    request, table = _request(options, metadata), None
    if metadata is not None:
        keys = wanted_keys(options["author"] or None)
        table = read_columns(metadata, about := Request(keys, options["encoding"]))
        request.access |= about.access
        if options["author"]:
            keyed_by(table, options["author"])  # which fails now, if at all
    batches = named_batches(source, options, request)
    collector = _collect(batches, options, tokenizer, _Collector(folder), threads, progress)
    documents = collector.writer.finish()
    if not len(documents):
        raise InputError("the source has no rows")

    status = collector.status.finish(np.int8).copy()
    status[platforms.not_posts(documents, status == NO_TEXT, options["time"])] = NO_POST
    status[platforms.repeated(documents, status == 0)] = REPEATED
    times = documents.chunks(options["time"])
    period_ids, periods, inferred = assign_periods(times, status == 0, options)
    period_ids = np.where(status < 0, status, period_ids)
    skipped = skip_rows(period_ids, times, options, np.ones(len(documents), bool))
    rows = np.flatnonzero(period_ids >= 0)
    options["author"], authors = _settle_author(documents, rows, options, table)
    logger.info("read %s", name_roles(options))

    offsets = np.concatenate([[0], np.cumsum(collector.sizes.finish(np.int64))])
    starts, ends = (offsets[rows], offsets[1:][rows]) if skipped else (offsets[:-1], offsets[1:])
    lexicon = strings_from(*collector.lexicon.buffers())
    tokens = Tokens(lexicon, collector.ids.finish(np.int32), starts, ends)
    coding, starts, ends = _coded(tokens, options, tokenizer, folder)
    if options["format"] or options["filename"]:
        options["suffixes"] = sorted(request.suffixes)  # of the files that those are about
    return Store(
        coding=coding,
        documents=documents,
        starts=starts,
        ends=ends,
        slots=rows,
        rows=rows,
        period_ids=period_ids[rows],
        words=coding.lexicon[: coding.size].to_pylist(),
        periods=periods,
        metadata=authors,
        options=options | inferred,
        skipped=dict(request.skipped) | skipped,
        access=request.access,
    )
