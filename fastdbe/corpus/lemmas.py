"""Lemmas: a map over the distinct words, or a file's own annotation.

A reader that is asked for a file's own lemmas writes each word as WORD form LEMMA lemma END. The
distinct runs of such text between spaces are counted like words, and resolved once, at the end.
"""

import re
from collections import Counter
from collections.abc import Callable, Collection, Iterable, Mapping
from dataclasses import dataclass, field
from itertools import islice
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from fastdbe.corpus import _count, _scan
from fastdbe.corpus.cells import TEXT, TOKENS, string_buffers, strings_from
from fastdbe.corpus.spool import Spool
from fastdbe.corpus.tokenizer import (
    Split,
    Tokenizer,
    call_tokenizer,
    normalize,
    split_lists,
    split_texts,
)
from fastdbe.corpus.vocabulary import Tokens, is_verbatim
from fastdbe.support.errors import InputError
from fastdbe.support.extras import require

RUN, WORD, LEMMA, END = "\x01\x02\x03\x04"
_MARKS = f"[{RUN}{WORD}]|{LEMMA}[^{END}]*{END}"
# How taggers write a lemma that they do not know, several that are possible, and a compound.
_TIDYING = [
    (rf"{LEMMA}(_|-+|\|+|<?unknown>|@card@|@ord@){END}", LEMMA + END),
    (rf"{LEMMA}\|?([^|{END}]+)\|[^{END}]*", LEMMA + r"\1"),
    (r"(\pL)#(\pL)", r"\1\2"),
]
_LEMPOS = rf"-[a-z]{END}"  # mill-n, as Sketch Engine has it

# The lemmas of each form that is not simply its own, the commonest first.
Forms = dict[str, list[str]]
Options = Mapping[str, Any]


class _Function(str):
    """The option's value "function", which holds the function until it is saved or pickled."""

    call: Callable[[str], Any]

    def __reduce__(self) -> tuple[Any, ...]:
        return str, (str(self),)


@dataclass
class Lemmas:
    """The options `lemmas` (True, a language's code, "mapping" or "function") and `forms`."""

    kind: str | bool
    forms: Forms = field(default_factory=dict)
    verbatim: bool = False  # whether the words are spelt otherwise than by the default tokeniser

    @classmethod
    def asked(cls, lemmas: Any) -> "Lemmas | None":
        """Validate the `lemmas` option."""
        if lemmas is None or lemmas is False:
            return None
        if isinstance(lemmas, Lemmas):
            return cls(lemmas.kind, dict(lemmas.forms))
        if hasattr(lemmas, "items"):
            pairs = list(lemmas.items())
            if odd := [pair for pair in pairs if not all(isinstance(cell, str) for cell in pair)]:
                raise InputError(f"lemmas must map words to words, but it has {repr(odd[0])[:60]}")
            return cls("mapping", {form: [lemma] for form, lemma in pairs if lemma.strip()})
        if callable(lemmas):
            kind = _Function("function")
            kind.call = lemmas
            return cls(kind)
        if isinstance(lemmas, str):
            _from_tables(lemmas.lower(), "a")
        elif lemmas is not True:
            raise InputError(
                "lemmas must be True for a file's own, a language's code, a mapping or a function; "
                f"not {repr(lemmas)[:60]}"
            )
        return cls(lemmas is True or lemmas.lower())

    @classmethod
    def kept(cls, options: Options) -> "Lemmas | None":
        """Those with which a corpus or a model was read."""
        if not options.get("lemmas"):
            return None
        return cls(options["lemmas"], options["forms"], is_verbatim(options))

    @property
    def is_lost(self) -> bool:
        """Whether these came from a function, of which only the answers are left."""
        return self.kind == "function" and not isinstance(self.kind, _Function)

    def of(self, word: str) -> str:
        """A word's commonest lemma. That of a contraction may have spaces."""
        if word in self.forms:
            return self.forms[word][0]
        if isinstance(self.kind, _Function):
            lemma = self.kind.call(word)
            if not isinstance(lemma, str | None):
                raise InputError(f"lemmas must return a string, not {repr(lemma)[:60]}")
        elif self.kind in (True, "mapping", "function"):
            return word
        else:
            lemma = _from_tables(str(self.kind), word)
        return self._spelt(lemma or "") or word

    def _spelt(self, word: str) -> str:
        return word.strip() if self.verbatim else normalize(word)

    def respell(self, tokens: Tokens, folder: Path | None = None) -> Tokens:
        """The tokens as lemmas."""
        return _expand(tokens, self._lists(tokens.lexicon.to_pylist(), {}), folder)

    def _lists(self, words: Iterable[str], found: dict[str, str]) -> list[list[str]]:
        lemmas = ((w, found.get(w) or found.setdefault(w, self.of(w))) for w in words)
        return [[word] if lemma == word else lemma.split() for word, lemma in lemmas]

    def learn(
        self, tokens: Tokens, verbatim: bool, tokenizer: Tokenizer | None, folder: Path | None
    ) -> Tokens:
        """`respell` a corpus as it is read, and note its forms."""
        self.verbatim, words = verbatim, tokens.lexicon
        if self.kind == "mapping":  # of "Mills" and "mills", the second holds
            ranked = sorted(self.forms.items(), key=lambda pair: pair[0] == self._spelt(pair[0]))
            self.forms = {self._spelt(form): [self._spelt(lemma)] for form, (lemma, *_) in ranked}
        if self.kind is True:
            return _expand(tokens, self._resolve(words, tokens.counts(), tokenizer), folder)
        lists = self._lists(words.to_pylist(), found := dict[str, str]())
        self.forms |= {word: [lemma] for word, lemma in found.items() if lemma != word}
        return _expand(tokens, lists, folder)

    def _resolve(
        self, words: pa.Array, counts: np.ndarray, tokenizer: Tokenizer | None
    ) -> list[list[str]]:
        """The lemmas of each run of marked text. Other words take their commonest."""
        is_run = np.array(pc.starts_with(words, RUN))
        runs = words.filter(is_run)
        for pattern, tidy in _TIDYING:
            runs = pc.replace_substring_regex(runs, pattern, tidy)
        given = np.array(pc.match_substring_regex(runs, f"[^{LEMMA}]{END}"))
        if pc.match_substring_regex(runs, _LEMPOS).true_count > given.sum() / 2:
            runs = pc.replace_substring_regex(runs, _LEMPOS, END)
        swapped = pc.replace_substring_regex(
            runs, f"{WORD}[^{LEMMA}]*{LEMMA}([^{END}]+){END}", r" \1 "
        )
        written, said = (_token_lists(texts, tokenizer) for texts in (runs, swapped))
        pairs = Counter[tuple[str, str]]()
        for forms, lemmas, count in zip(
            written, said, (counts[is_run] * given).tolist(), strict=True
        ):
            if count and lemmas and len(forms) in (1, len(lemmas)):
                for pair in zip(forms, lemmas if forms[1:] else [" ".join(lemmas)], strict=True):
                    pairs[pair] += count
        if not pairs and not self.forms:
            raise InputError(
                "lemmas=True takes the lemmas of TEI, CoNLL-U or vertical text, and the source has "
                'none. Give a language\'s code such as lemmas="de", a mapping or a function.'
            )
        own = merged_forms([self.forms, _forms_in(pairs)])
        self.forms = {form: lemmas for form, lemmas in own.items() if lemmas != [form]}
        resolved = (
            lemmas
            if known and forms and lemmas
            else [w for ws in self._lists(forms, {}) for w in ws]
            for forms, lemmas, known in zip(written, said, given.tolist(), strict=True)
        )
        plain = iter(self._lists(words.filter(~is_run).to_pylist(), {}))
        return [next(resolved if run else plain) for run in is_run.tolist()]


def _forms_in(pairs: Counter[tuple[str, str]]) -> Forms:
    """The table for these uses of forms as lemmas. A pair that is rare for both is a slip."""
    forms, lemmas, table = Counter[str](), Counter[str](), Forms()
    for (form, lemma), count in pairs.items():
        forms[form] += count
        lemmas[lemma] += count
    for form, lemma in sorted(pairs, key=lambda pair: (-pairs[pair], pair)):
        if form not in table or pairs[form, lemma] > min(forms[form], lemmas[lemma]) / 50:
            table.setdefault(form, []).append(lemma)
    return table


def _from_tables(language: str, word: str) -> str:
    simplemma = require("simplemma", f"lemmas={language!r}", "lemmas")
    try:
        return str(simplemma.lemmatize(word, lang=language)) if word.strip() else word
    except ValueError as error:
        raise InputError(
            f"there are no lemmas for the language {language[:40]!r}. Give one of simplemma's "
            'codes, such as "de" or "la", or a mapping or a function.'
        ) from error


def _token_lists(runs: pa.Array, tokenizer: Tokenizer | None) -> list[list[str]]:
    texts = pc.replace_substring_regex(runs, _MARKS, "")
    split = split_lists(call_tokenizer(tokenizer, texts)) if tokenizer else split_texts(texts)
    words = iter(np.array(split.words.to_pylist(), object)[split.ids])
    return [list(islice(words, size)) for size in split.sizes.tolist()]


def _expand(tokens: Tokens, lists: list[list[str]], folder: Path | None) -> Tokens:
    """Put a list of words in the place of each word of the lexicon."""
    parts = split_lists(pa.array(lists, TOKENS))
    edges = np.append(0, np.cumsum(parts.sizes, dtype=np.int64))
    ids, sizes = Spool(folder), [np.zeros(1, np.int64)]
    for starts, ends in tokens.runs():
        old = _count.gather(tokens.ids, starts, ends)
        first, last = edges[old], edges[1:][old]
        ids.write(_count.gather(parts.ids, first, last))
        reach = np.append(0, np.cumsum(last - first))
        sizes.append(np.diff(reach[np.append(0, np.cumsum(ends - starts))]))
    offsets = np.cumsum(np.concatenate(sizes))
    return Tokens(parts.words, ids.finish(np.int32), offsets[:-1], offsets[1:])


def unmarked(text: str) -> str:
    """A marked text as it was written."""
    return re.sub(_MARKS, "", text) if WORD in text else text


def is_marked(texts: pa.Array) -> bool:
    """Whether a reader has marked lemmas in some texts."""
    return bool(_scan.holding(*string_buffers(texts), WORD.encode()).any())


def separate(texts: pa.Array) -> tuple[pa.Array, Split]:
    """Marked texts as they were written, and their runs as words that `Lemmas.learn` resolves."""
    lexicon, ids, sizes, *plain = _scan.separate(*string_buffers(texts))
    mark, nothing = pa.scalar(RUN, TEXT), pa.scalar("", TEXT)
    runs = pc.binary_join_element_wise(mark, strings_from(*lexicon.buffers()), nothing)
    return strings_from(*plain), Split(runs, ids, sizes)


def merged_forms(tables: Iterable[Forms]) -> Forms:
    """One table from several. The commonest lemma of a form is that of the first to have it."""
    merged: Forms = {}
    for table in tables:
        both = {f: list(dict.fromkeys(merged[f] + table[f])) for f in table.keys() & merged.keys()}
        merged |= table | both
    return merged


def with_forms_of(options: Options, *others: Options) -> dict[str, Any]:
    """The options of a corpus or a model that also knows the forms of some others."""
    for other in others:
        if bool(other.get("lemmas")) != bool(options.get("lemmas")):
            raise InputError(
                f"text that was read with lemmas={options.get('lemmas')!r} cannot be joined with "
                f"text that was read with lemmas={other.get('lemmas')!r}: read both alike"
            )
    if not options.get("lemmas"):
        return dict(options)
    return {**options, "forms": merged_forms(own["forms"] for own in (options, *others))}


def only_forms_of(options: dict[str, Any], words: Callable[[], Collection[str]]) -> dict[str, Any]:
    """The options without the forms of other words, which would tell what else a corpus holds."""
    if options.get("lemmas") in (None, "mapping"):
        return options
    parts = {part for word in words() for part in word.split()}
    forms = {
        form: lemmas
        for form, lemmas in options["forms"].items()
        if not parts.isdisjoint(" ".join(lemmas).split())
    }
    return options | {"forms": forms}
