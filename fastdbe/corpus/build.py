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
from fastdbe.corpus.columns import find_column
from fastdbe.corpus.dates import read_dates
from fastdbe.corpus.datetext import UNREADABLE
from fastdbe.corpus.documents import Documents, DocumentWriter
from fastdbe.corpus.joining import AUTHOR, Join
from fastdbe.corpus.lemmas import Lemmas, is_marked, separate
from fastdbe.corpus.lookalikes import unify
from fastdbe.corpus.metadata import Metadata, check_coverage, check_ids, name_apart
from fastdbe.corpus.periods import NO_DATE, assign_periods
from fastdbe.corpus.phrases import find_phrases, join_phrases
from fastdbe.corpus.readers import platforms
from fastdbe.corpus.readers.header import header_hits, wanted_keys
from fastdbe.corpus.readers.request import FILE_OPTIONS, Request
from fastdbe.corpus.readers.roles import find_author, name_roles, named_batches
from fastdbe.corpus.readers.sources import read_columns
from fastdbe.corpus.skipping import DELETED, NO_POST, NO_TEXT, OLD_REPOST, REPEATED, skip_rows
from fastdbe.corpus.spool import Spool, spooled
from fastdbe.corpus.store import Store
from fastdbe.corpus.tokenizer import (
    Split,
    Tokenizer,
    call_tokenizer,
    check_spaced,
    holds_sentences,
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
_ANNOTATIONS = wanted_keys("lemma", "pos", "upos", "token_id")
Tokenised = tuple[pa.Array, Split, np.ndarray]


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
        joined, given = _texts_and_lists(cells.field(1), tokenizer or tokenize, options)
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
    lists = pa.LargeListArray.from_arrays(lists.offsets, lists.values.fill_null(""))
    texts = pc.binary_join(lists, pa.scalar(" ", TEXT))
    if options["tokenizer"] != "tokens" and holds_sentences(lists):
        return _texts_and_lists(texts, tokenizer, options)
    options["tokenizer"] = "tokens"
    return texts, lists


def _split(texts: pa.Array, lists: pa.Array | None, marked: bool, check: bool) -> Tokenised:
    """A worker's job: a batch's texts and tokens, and for each row zero or why it is skipped.

    `check` looks at the script now, which spares reading all of a source that will be refused.
    """
    try:
        texts.validate(full=True)
    except pa.ArrowInvalid as error:
        raise InputError(f"the text column is not valid UTF-8 ({error})") from error
    if marked:
        texts, split = separate(texts)
    else:
        split = scan_texts(texts) if lists is None else split_lists(lists)
    if check and lists is None and not marked:
        check_spaced(split.words, np.bincount(split.ids, minlength=len(split.words)))
    status = np.zeros(len(texts), np.int8)
    suspects = np.flatnonzero(split.sizes == 0) if lists is None else np.arange(len(texts))
    if len(suspects):
        cells = texts.take(suspects)
        blank = pc.or_(pc.equal(cells, ""), pc.utf8_is_space(cells))
        status[suspects[blank.to_numpy(zero_copy_only=False)]] = NO_TEXT
    status[platforms.is_deleted(texts).to_numpy(zero_copy_only=False)] = DELETED
    return texts, split, status


class _Collector:
    """Keeps the batches and their tokens, with one lexicon for them all."""

    def __init__(self, folder: Path | None) -> None:
        self.writer = DocumentWriter(folder)
        self.lexicon = Lexicon()
        self.ids = Spool(folder)
        self.sizes = Spool(folder)
        self.status = Spool(folder)

    def add(self, batch: pa.RecordBatch, text: str, job: Future[Tokenised]) -> None:
        texts, split, status = job.result()
        self.writer.write(batch.set_column(batch.schema.get_field_index(text), text, texts))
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
            cells = batch[options["text"]]
            marked = options["lemmas"] is True and cells.type == TEXT and is_marked(cells)
            texts, lists = _texts_and_lists(cells, None if marked else tokenizer, options)
            job = pool.submit(_split, texts, lists, marked, number == 0 and len(texts) >= 1000)
            pending.append(in_order.submit(collector.add, batch, options["text"], job))
            if len(pending) > ahead:
                pending.popleft().result()
            bar.update(collector.ids.size // 4)
        for added in pending:
            added.result()
    return collector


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


def _check_documents(tokens: Tokens, columns: list[str]) -> None:
    """Refuse a table with a token in each row, in which no word would have a context."""
    sizes = tokens.ends - tokens.starts
    telling = len(sizes) > 50 and len(tokens.lexicon) > 10
    telling |= len(sizes) > 2 and header_hits(columns, _ANNOTATIONS) > 0
    if telling and (sizes <= 1).mean() > 0.95:
        raise InputError(
            "each row holds one token, but a row must be a document. Join the tokens first, as "
            'table.groupby(["doc_id", "year"])["text"].agg(list).reset_index() does in pandas, or '
            "check that text= names the column with the documents."
        )


def _settle_author(
    documents: Documents,
    rows: np.ndarray,
    options: dict[str, Any],
    request: Request,
    join: Join | None,
) -> tuple[str | None, Metadata]:
    """The author column, named or found, and the author table with that column first."""
    author, table = options["author"], join.table if join and join.of_authors else None
    if author is None and join and join.key and join.key.kind == AUTHOR:
        author = find_column(join.key.own, documents.columns, "the source")
    elif author is None:
        author = find_author(documents, rows, (options["text"], options["time"]), request)
    if not author:
        return None, {}
    names = pick(documents.codes(author), rows)[1]
    check_ids(names, f"the column {author!r}")
    if table is None:
        return author, {}
    check_coverage(table, names)
    return author, name_apart(table, documents.columns)


def _coded(
    tokens: Tokens,
    options: dict[str, Any],
    tokenizer: Tokenizer | None,
    lemmas: Lemmas | None,
    folder: Path | None,
) -> tuple[Coding, np.ndarray, np.ndarray]:
    """Mend words, take lemmas, join phrases and choose the vocabulary. Writes those in `options`.

    Returns the coding, and where the documents start and end in it.
    """
    limits, counts = (options["min_count"], options["max_words"]), tokens.counts()
    lexicon, table, default = tokens.lexicon, None, options["tokenizer"] == "default"
    if default:
        lexicon = mend_breaks(lexicon, counts)
    if lemmas:
        tokens = lemmas.learn(tokens._replace(lexicon=lexicon), not default, tokenizer, folder)
        lexicon, counts, options["forms"] = tokens.lexicon, tokens.counts(), lemmas.forms
    if default:
        check_spaced(lexicon, counts)
        if (lexicon := unify(lexicon, counts)) is not tokens.lexicon:
            coded = lexicon.dictionary_encode()
            lexicon, table = coded.dictionary, coded.indices.to_numpy()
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
    coding = Coding.from_ids(chunks(tokens.ids), lexicon, words, folder, table)
    return coding, tokens.starts, tokens.ends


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
    """Read a source under checked options. Large buffers spill into `folder`.

    An `author` of None is looked for, and one of False is not.
    """
    options = options | {"lemmas": lemmas and lemmas.kind}  # what reading finds goes in the copy
    request = _request(options, metadata)
    join = None if metadata is None else _join(metadata, options, request)
    batches = named_batches(source, options, request, join)
    collector = _collect(batches, options, tokenizer, _Collector(folder), threads, progress)
    documents = collector.writer.finish()
    if not len(documents):
        raise InputError("the source has no rows")
    if join:
        join.report()

    status = collector.status.finish(np.int8).copy()
    status[platforms.not_posts(documents, status == NO_TEXT, options["time"])] = NO_POST
    status[platforms.repeated(documents, status == 0, options["text"])] = REPEATED
    status[platforms.old_reposts(documents, status == 0, options)] = OLD_REPOST
    times = documents.chunks(options["time"])
    period_ids, periods, inferred = assign_periods(times, status == 0, options)
    period_ids = np.where(status < 0, status, period_ids)
    skipped = skip_rows(period_ids, times, options, np.ones(len(documents), bool))
    rows = np.flatnonzero(period_ids >= 0)
    options["author"], authors = _settle_author(documents, rows, options, request, join)
    logger.info("read %s", name_roles(options))

    offsets = np.concatenate([[0], np.cumsum(collector.sizes.finish(np.int64))])
    starts, ends = (offsets[rows], offsets[1:][rows]) if skipped else (offsets[:-1], offsets[1:])
    lexicon = strings_from(*collector.lexicon.buffers())
    tokens = Tokens(lexicon, collector.ids.finish(np.int32), starts, ends)
    coding, kept_starts, kept_ends = _coded(tokens, options, tokenizer, lemmas, folder)
    _check_documents(tokens, documents.columns)
    if any(options[name] for name in FILE_OPTIONS):
        options["suffixes"] = sorted(request.suffixes)  # of the files that those are about
    return Store(
        coding=coding,
        documents=documents,
        starts=kept_starts,
        ends=kept_ends,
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
