"""The Corpus class: a choice of documents, a vocabulary and periods over a shared store."""

import hashlib
import html
import json
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import replace
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np

from fastdbe.corpus import _count, parts
from fastdbe.corpus.blockwise import by_blocks
from fastdbe.corpus.build import build_store, check_options, vocabulary_options
from fastdbe.corpus.cells import Codes, text_array
from fastdbe.corpus.columns import find_column
from fastdbe.corpus.counts import DENSE_CELLS, Counts
from fastdbe.corpus.index import Index
from fastdbe.corpus.lemmas import Lemmas, only_forms_of
from fastdbe.corpus.merge import merge
from fastdbe.corpus.periods import Period, assign_periods, check_order, check_period, spell_dates
from fastdbe.corpus.readers.roles import name_roles
from fastdbe.corpus.skipping import skip_rows
from fastdbe.corpus.store import Store, claim_folder, open_store, save_store
from fastdbe.corpus.tokenizer import Tokenizer
from fastdbe.corpus.vocabulary import choose_words
from fastdbe.support.errors import InputError
from fastdbe.support.resources import resolve_threads
from fastdbe.support.storage import Access, StrPath

if TYPE_CHECKING:
    import pandas as pd
    import pyarrow as pa


class Corpus(Index):
    """Dated documents as word ids, with their raw text and their other columns.

    Document i is `tokens[starts[i]:ends[i]]` in period `periods[period_ids[i]]`, and was row
    `rows[i]` of the source. A token is an index into `words`, or -1 for a word outside them. A
    corpus never changes: methods return new ones that share its arrays.

    >>> rows = [{"text": "Wear a mask!", "time": 2020}, {"text": "A ski mask", "time": 2018}]
    >>> corpus = Corpus.build(rows, min_count=1)
    >>> corpus.words, corpus.periods
    (['a', 'mask', 'ski', 'wear'], ['2018', '2019', '2020'])
    """

    def __init__(self, store: Store) -> None:
        if not isinstance(store, Store):
            raise InputError("make a corpus with Corpus.build(source) or Corpus.open(path)")
        self._store = store
        self.starts, self.ends = parts.read_only(store.starts), parts.read_only(store.ends)
        self.period_ids, self.rows = parts.read_only(store.period_ids), parts.read_only(store.rows)
        self.words, self.periods = store.words, store.periods
        self.options_in_full, self.skipped = store.options, store.skipped

    @cached_property
    def options(self) -> dict[str, Any]:
        """What was given and what was inferred. A model keeps this, so it names no rare word."""
        return only_forms_of(self.options_in_full, lambda: self.words)

    @classmethod
    def build(
        cls,
        source: Any,
        *,
        text: str = "text",
        time: str | Sequence[str] = "time",
        period: Period = "year",
        author: str | bool | None = None,
        metadata: Any = None,
        on: str | Sequence[str] | None = None,
        tokenizer: Tokenizer | None = None,
        lemmas: bool | str | Mapping[str, str] | Callable[[str], str] | None = None,
        phrases: str | Iterable[str] | None = None,
        min_count: int = 5,
        max_words: int | None = 50_000,
        encoding: str | None = None,
        day_first: bool | None = None,
        date_format: str | None = None,
        order: Iterable[Any] | None = None,
        format: str | None = None,
        filename: str | None = None,
        record: str | None = None,
        names: Sequence[str] | None = None,
        columns: Iterable[str] | None = None,
        path: StrPath | None = None,
        threads: int | None = None,
        progress: bool | None = None,
    ) -> "Corpus":
        """Read and encode a source once, out of core.

        Inside `joblib.parallel_config(backend="dask")`, or that of another backend, its workers
        read the files. The corpus is the same.

        Args:
            source: A file, pattern, folder, list of files, DataFrame, Arrow table or iterable of
                dicts.
            text: The column of strings, or of lists of tokens, which are taken verbatim.
            time: The column of dates, or those of their parts. Both defaults also find obvious
                names such as `body`.
            period: "year", "half", "quarter", "month", "week" or "day"; a number of years; a list
                of boundaries; or None for the column's own values.
            author: The column of author ids. By default an obvious one such as `user_id` is
                found; False means none.
            metadata: A table with a row for each author, file or other key.
            on: That key's column, or its names in the source and in `metadata`. By default, the
                one column that fits.
            tokenizer: A function from a text to its tokens, in place of `tokenize`.
            lemmas: What words count as: True for the file's own lemmas, a language's code such as
                "de", or a mapping or a function from a word to its lemma.
            phrases: Runs of words that count as one word: a list, or "auto" to find pairs.
            min_count: How often a word must occur to be in the vocabulary.
            max_words: The most words in the vocabulary, or None for no limit.
            encoding: The encoding of text files, if it is not UTF-8.
            day_first: Whether 01/02/2018 is in February, where the column does not tell.
            date_format: A strptime pattern for the dates, or the unit of epoch times, such as "ms".
            order: The time column's own values from first to last, as periods.
            format: The kind of the files, whatever their names: "text", "csv", "json" and so on.
            filename: A pattern that makes columns of a name's parts: "{time}-{author}-{title}.txt".
            record: The element of XML or vertical text that is a document.
            names: The columns of a table or of vertical text without a header.
            columns: The columns to keep beside the text, the time and the author; by default, all.
            path: A folder in which to keep the corpus for `Corpus.open`. On a cluster, each file
                that is read is kept there at once, and a call that is repeated goes on from them.
            threads: How many threads to use; by default, all usable cores.
            progress: Whether to show a progress bar; by default, only on a terminal.
        """
        options = check_options(dict(locals()))
        store = build_store(
            source,
            options,
            metadata=metadata,
            tokenizer=tokenizer,
            folder=None if path is None else claim_folder(path),
            lemmas=Lemmas.asked(lemmas),
            threads=resolve_threads(threads),
            progress=progress,
        )
        return cls(store)

    @classmethod
    def open(cls, path: StrPath) -> "Corpus":
        """Map the corpus that `build(path=...)` or `save` wrote to a folder."""
        return cls(open_store(path))

    @classmethod
    def concat(cls, corpora: Iterable["Corpus"], words: Sequence[str] | None = None) -> "Corpus":
        """Join corpora, with the vocabulary `words` or one chosen from all their documents."""
        members = list(corpora)
        if not members or not all(isinstance(member, Corpus) for member in members):
            raise InputError("concat takes a list of one or more corpora")
        phrases = [phrase for member in members for phrase in member.phrases]
        stores = [parts.with_phrases(member._store, phrases) for member in members]
        return cls(merge(stores, None if words is None else parts.check_words(words)))

    def save(self, path: StrPath) -> None:
        """Write these documents to a folder that is new, empty or holds an earlier corpus."""
        folder = claim_folder(path)
        if folder != self.path:
            store = self._store
            own = store if store.origin is None else merge([store], self.words)
            save_store(own, folder, resolve_threads(None))

    @property
    def path(self) -> Path | None:
        """The folder that holds exactly this corpus, if there is one."""
        file = self._store.file
        return file.parent if file is not None and file.exists() else None

    @property
    def access(self) -> Access:
        """What keeps other users from the source. Files that quote it are written with this."""
        return self._store.access

    def __reduce__(self) -> tuple[Any, ...]:
        exposed = not self._store.is_saved and self._store.is_part
        return Corpus, (self._compact if exposed else self._store,)

    @cached_property
    def _compact(self) -> Store:
        """A store whose pickle holds no other documents."""
        own = merge([self._store], self.words)
        if self.author:  # in the same order, so that a fit in another process repeats
            own.swapped[self.author] = self.codes(self.author)
        return own

    def __copy__(self) -> "Corpus":
        return self._with(self._store)

    def _with(self, store: Store) -> "Corpus":
        other = Corpus(store)
        if store.coding is self._store.coding and store.words is self.words:
            other.tokens = self.tokens
        if store.options is self.options_in_full and store.words is self.words:
            other.options = self.options
        return other

    @cached_property
    def tokens(self) -> np.ndarray:
        """All tokens as int32. Parts share this array, so it may hold other documents too."""
        return self._store.all_tokens(text_array(self.words)).ids

    def __len__(self) -> int:
        return len(self.rows)

    @cached_property
    def sizes(self) -> np.ndarray:
        """Each document's number of tokens that are in the vocabulary."""
        tokens, starts, ends = self.tokens, self.starts, self.ends
        return by_blocks(lambda part: _count.known(tokens, starts[part], ends[part]), len(self))

    @cached_property
    def n_tokens(self) -> int:
        """The number of tokens that are in the vocabulary."""
        return int(self.sizes.sum())

    @cached_property
    def token_hash(self) -> int:
        """A hash of the documents' tokens alone."""
        return _count.digest(self.tokens, self.starts, self.ends)

    @cached_property
    def text_hashes(self) -> np.ndarray:
        """A hash of each document's words."""
        from fastdbe.corpus.canonical import hash_texts

        return hash_texts(self.words, self.tokens, self.starts, self.ends, 1)

    @cached_property
    def shuffled(self) -> np.ndarray:
        """The documents in a random order that their words decide, and not the source's rows."""
        order = np.argsort(self.text_hashes << 16 | self.period_ids.astype(np.uint16))
        return by_blocks(lambda block: order[block].astype(np.int32), len(self))

    @cached_property
    def fingerprint(self) -> str:
        """A digest of the documents' tokens and periods, and of the vocabulary."""
        digest = hashlib.sha256(json.dumps([self.token_hash, self.words, self.periods]).encode())
        digest.update(self.period_ids.data)
        return digest.hexdigest()[:32]

    @cached_property
    def sparse_counts(self) -> Counts:
        """`counts` in memory that follows the cells that are used."""
        return self.count_sparsely(self.period_ids, len(self.periods))

    def count_by(self, group_ids: np.ndarray, n_groups: int) -> np.ndarray:
        """Uses of each word in each group of documents: groups × words. Group -1 is left out."""
        return next(self._count(group_ids, n_groups, n_groups))

    def count_sparsely(self, group_ids: np.ndarray, n_groups: int) -> Counts:
        """The cells of `count_by` that are used."""
        return Counts.stacked(self._count(group_ids, n_groups, DENSE_CELLS // len(self.words)))

    def _count(self, group_ids: np.ndarray, n_groups: int, step: int) -> Iterator[np.ndarray]:
        groups = parts.check_indices("group_ids", group_ids, np.int32, -1, n_groups, len(self))
        for first in range(0, max(n_groups, 1), step := max(step, 1)):
            counts = np.zeros((min(step, n_groups - first), len(self.words)), np.int64)
            _count.count(self.tokens, self.starts, self.ends, groups, counts, first)
            yield counts

    @property
    def author(self) -> str | None:
        """The name of the author column."""
        return self.options["author"]

    @property
    def phrases(self) -> list[str]:
        """The runs of words that are joined into one."""
        return self.options.get("phrases", [])

    @property
    def columns(self) -> list[str]:
        """The names of the source's and the metadata's columns."""
        return self._store.columns

    def codes(self, column: str) -> Codes:
        """Each document's value as an int32 index (-1 if missing), and the values as typed."""
        return self._store.codes(find_column(column, self.columns, "the corpus"))

    def cells(self, column: str) -> Codes:
        """`codes` with the values in any order, which for a small part reads only its own."""
        return self._store.cells(find_column(column, self.columns, "the corpus"))

    def column(self, column: str) -> np.ndarray:
        """Each document's value as a string, or None if it is missing."""
        codes, values = self.cells(column)
        return np.array([*values, None], object)[codes]

    def texts(self, indices: Iterable[int]) -> list[str]:
        """The raw text of some documents."""
        slots = self._store.slots[parts.as_indices(indices, len(self))]
        return self._store.documents.take(self.options["text"], slots).to_pylist()

    def dates(self, indices: Iterable[int]) -> list[str]:
        """The dates of some documents, as exact as the source has them: 2020-03-15, or 2020."""
        slots = self._store.slots[parts.as_indices(indices, len(self))]
        return spell_dates(self._store.documents.take(self.options["time"], slots), self.options)

    def text_batches(self) -> Iterator["pa.Array"]:
        """The raw text of all documents in order, as Arrow arrays of large strings."""
        documents, slots = self._store.documents, self._store.slots
        return (documents.take(self.options["text"], slots[r]) for r in documents.runs(len(self)))

    def iter_texts(self) -> Iterator[str]:
        """The raw text of each document in turn."""
        return (text for batch in self.text_batches() for text in batch.to_pylist())

    def token_lists(self) -> Iterator[list[str]]:
        """The words of each document that are in the vocabulary."""
        words = np.array(self.words, object)
        for run in self._store.documents.runs(len(self)):
            spans = self.tokens, self.starts[run], self.ends[run]
            ids = _count.gather(*spans)
            flat, start = words[ids[ids >= 0]].tolist(), 0
            for end in _count.known(*spans).cumsum().tolist():
                yield flat[start:end]
                start = end

    def take(self, indices: Any) -> "Corpus":
        """The documents at these indices, or under this mask. Words and periods stay."""
        return self._with(self._store.take(parts.as_indices(indices, len(self))))

    def matching(self, values: Mapping[str, Any]) -> np.ndarray:
        """A mask of the documents that `select(**values)` keeps."""
        return parts.matching(self._store, values)

    def select(self, **values: Any) -> "Corpus":
        """The documents with a value, or one of a list, in each named column or in `period`.

        The vocabulary stays. Periods before the first document and after the last are dropped.

        >>> corpus.select(party="D", period=[2020, 2021])
        """
        part = self.take(self.matching(values))
        ids, periods = part.period_ids, part.periods
        return part.replace(period_ids=ids - ids.min(), periods=periods[ids.min() : ids.max() + 1])

    def split(
        self, shares: Sequence[float] = (0.8, 0.1, 0.1), seed: int = 0
    ) -> tuple["Corpus", ...]:
        """Deal the documents of each period at random into parts with one vocabulary.

        >>> train, validation, test = corpus.split((0.8, 0.1, 0.1), seed=0)
        """
        part_ids = parts.assign_parts(self.period_ids, shares, seed)
        return tuple(self.take(part_ids == part) for part in range(len(shares)))

    def with_period(
        self, period: Period, *, day_first: bool | None = None, order: Iterable[Any] | None = None
    ) -> "Corpus":
        """The same documents in other periods, from their stored dates."""
        store, options = self._store, dict(self.options_in_full)
        options["period"] = check_period(period)
        options |= {} if day_first is None else {"day_first": bool(day_first)}
        options |= {} if order is None else {"order": check_order(order, options["period"])}
        times, slots = store.documents.chunks(options["time"]), self._store.slots
        mine = np.zeros(len(store.documents), bool)
        mine[slots] = True
        ids, periods, inferred = assign_periods(times, mine, options)
        options |= inferred
        lost = skip_rows(ids, times, options, mine)
        skipped = self.skipped | {why: self.skipped.get(why, 0) + n for why, n in lost.items()}
        store = store.derive(
            period_ids=ids[slots], periods=periods, options=options, skipped=skipped
        )
        return self._with(store.take(np.flatnonzero(ids[slots] >= 0)) if lost else store)

    def with_words(self, words: Sequence[str]) -> "Corpus":
        """The same documents in another vocabulary, whose phrases are joined.

        Words that were too rare can come back.
        """
        if list(words) == self.words:
            return self
        listed = parts.check_words(words)
        store = parts.with_phrases(self._store, parts.new_phrases(self._store, listed))
        return Corpus(store.derive(words=listed))

    def with_vocabulary(self, min_count: int = 5, max_words: int | None = 50_000) -> "Corpus":
        """The same documents in a vocabulary chosen from them alone."""
        limits, tokens = vocabulary_options(min_count, max_words), self._store.all_tokens()
        words = choose_words(tokens.lexicon, tokens.counts(), min_count, max_words)
        return Corpus(self._store.derive(words=words, options=self.options_in_full | limits))

    def with_lemmas_of(self, options: Mapping[str, Any]) -> "Corpus":
        """The same documents in the lemmas of a model's `corpus_options`, if they have none."""
        if self.options.get("lemmas") or not (lemmas := Lemmas.kept(options)):
            return self
        other = Corpus(parts.with_lemmas(self._store, replace(lemmas, forms=dict(lemmas.forms))))
        return other.with_vocabulary(self.options["min_count"], self.options["max_words"])

    def with_metadata_of(self, other: "Corpus") -> "Corpus":
        """The same documents with those columns of another corpus's metadata that they lack."""
        store = parts.with_metadata(self._store, other._store)
        return self if store is self._store else self._with(store)

    def replace(
        self,
        *,
        tokens: np.ndarray | None = None,
        starts: np.ndarray | None = None,
        ends: np.ndarray | None = None,
        period_ids: np.ndarray | None = None,
        periods: Sequence[str] | None = None,
        columns: Mapping[str, Iterable[Any]] | None = None,
    ) -> "Corpus":
        """The same documents with these parts swapped, for planted changes and shuffled controls.

        The raw text stays as it was, and so do the metadata's columns if the authors are swapped.
        """
        arrays = {"starts": starts, "ends": ends, "period_ids": period_ids}
        changes = parts.replacements(self._store, tokens, arrays, periods, columns or {})
        return self._with(self._store.derive(**changes))

    def summary(self) -> "pd.DataFrame":
        """A row for each period: `period`, `documents`, `tokens`, `authors`."""
        import pandas as pd

        size = len(self.periods)
        authors: Any = pd.array([None] * size, "Int64")
        if self.author:
            codes = self.codes(self.author)[0].astype(np.int64)
            pairs = pd.unique((codes * size + self.period_ids)[codes >= 0])
            authors = np.bincount(pairs % size, minlength=size)
        columns = {
            "period": self.periods,
            "documents": np.bincount(self.period_ids, minlength=size),
            "tokens": np.bincount(self.period_ids, self.sizes, size).astype(np.int64),
            "authors": authors,
        }
        return pd.DataFrame(columns)

    def __repr__(self) -> str:
        span = " to ".join(dict.fromkeys(self.periods[:1] + self.periods[-1:]))
        skipped = "".join(f"; skipped {n:,} with {why}" for why, n in self.skipped.items())
        return (
            f"<Corpus: {len(self):,} documents, {self.n_tokens:,} tokens, {len(self.words):,} "
            f"words, {len(self.periods):,} periods ({span}); {name_roles(self.options)}{skipped}>"
        )

    def _repr_html_(self) -> str:
        table = self.summary().dropna(axis="columns").to_html(index=False, max_rows=20)
        return f"<p>{html.escape(repr(self)[1:-1])}</p>{table}"
