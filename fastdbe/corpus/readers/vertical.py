"""Text with one token a line: CoNLL-U, VRT, and word/lemma/tag files."""

import re
from collections.abc import Iterator, Mapping, Sequence
from functools import cache
from itertools import islice
from typing import NamedTuple

from fastdbe.corpus.cells import MAX_CELL, name_key
from fastdbe.corpus.readers._vertical import Joiner
from fastdbe.corpus.readers.filenames import NAME_DATE
from fastdbe.corpus.readers.header import header_hits
from fastdbe.corpus.readers.listing import sample
from fastdbe.corpus.readers.opening import first_text, reading, utf8_blocks
from fastdbe.corpus.readers.request import Request
from fastdbe.corpus.readers.xmlfiles import attributes, unescape
from fastdbe.support.errors import InputError

Columns = dict[str, str | None]

LONGEST = 1 << 20  # characters, after which a document ends with its sentence
_SAMPLE = 1 << 13
_DOCUMENTS = "text doc document article speech u sp utterance chapter letter post comment entry"
# What a tag or a comment's key holds if it may begin a document.
_SIGNS = (b"date", b"Date", b"year", b"Year")
_COMMENT_SIGNS = (*_SIGNS, b"newdoc", b"meta::", b"author", b"speaker")
_DATED = re.compile("date|year", re.IGNORECASE)
_OF_A_DOCUMENT = re.compile("date|year|author|speaker", re.IGNORECASE)
_OF_A_SENTENCE = re.compile(r"(text|sent|s_|newpar|global\.|translit|addressee|transition)")
_DECLARED = re.compile(
    r"(?:positional.attributes:|global\.columns =)([^>\n]*?)(?:-->|$)", re.I | re.M
)
_NO_TOKEN = re.compile(r"[<#][^\t]*$")
_POS = re.compile(r"[A-Z][^\sa-z]{0,11}")
_TAG = re.compile(r"<(/?)([^\s/>]*)")
_WORDS, _LEMMAS = ("word", "form", "token", "wordform", "orth"), ("lemma", "baseform", "lempos")
_CONLL = ("id", "form", "lemma", "upos", "xpos", "feats", "head", "deprel", "deps", "misc")


class Layout(NamedTuple):
    """The columns of the word and of its lemma, or -1. `Joiner` explains the rest."""

    word: int
    lemma: int
    spacing: bool = False
    numbered: bool = False
    header: bool = False  # whether the first line names the columns


def _named(names: Sequence[str]) -> Layout | None:
    keys = [name_key(name) for name in names]
    word, lemma, spacing = (
        next((keys.index(key) for key in wanted if key in keys), -1)
        for wanted in (_WORDS, _LEMMAS, ("misc", "spaces"))
    )
    return Layout(word, lemma, spacing >= 0) if word >= 0 else None


def _rows(start: str) -> Iterator[list[str]]:
    """The cells of the tokens' lines. The last line of a sample may be cut."""
    lines = start.splitlines()[: -1 if len(start) > _SAMPLE / 2 else None]
    return (line.split("\t") for line in lines if line.strip() and not _NO_TOKEN.match(line))


def _likely(rows: list[list[str]]) -> Layout:
    """The word is the first column of no numbers. The lemma begins like it, with fewest values."""
    width = sorted(map(len, rows))[len(rows) // 2] if rows else 1
    full = [row for row in rows if len(row) >= width]
    columns = [[row[i].lower() for row in full] for i in range(width)]
    word = next((i for i, c in enumerate(columns) if not all(map(str.isdecimal, c))), 0)
    alike = [
        (len(set(cells)), cells == columns[word], i)
        for i, cells in enumerate(columns)
        if i > word
        and sum(a[:2] == b.lstrip("|")[:2] for a, b in zip(columns[word], cells, strict=True))
        > len(cells) / 2
    ]
    return Layout(word, min(alike)[2] if alike else -1)


def _stated(start: str, request: Request, conll: bool) -> Layout | None:
    """The layout that `names`, a declaration, the format or a header gives."""
    first, declared = next(_rows(start), [""]), _DECLARED.search(start)
    conll |= len(first) >= 8 and first[0].partition("-")[0] == "1" and not first[1].isdecimal()
    if names := request.names or (declared and declared[1].split()) or (conll and _CONLL):
        if (layout := _named(names)) is None:
            raise InputError(f"none of the columns {', '.join(names)} is the word: give names=")
        return layout._replace(numbered=conll and name_key(names[0]) == "id")
    layout = _named(first)
    tagged = any(name_key(cell) in (*_LEMMAS, "pos", "tag") for cell in first)
    return layout._replace(header=True) if layout and tagged else None


def is_vertical(path: str, request: Request) -> bool:
    """Whether a file that may be running text or a table surely has one token a line."""
    if request.names:
        return _named(request.names) is not None and not header_hits(request.names, request.wanted)
    start = first_text(path, request.encoding, _SAMPLE)
    rows = list(islice(_rows(start), 100)) if "\t" in start else []
    if len(rows) < 3 or header_hits(rows[0], request.wanted):
        return False
    stated = _stated(start, request, False)
    word, lemma = (stated or _likely(rows))[:2]
    tokens = [row for row in rows if len(row) > max(word, 1) and " " not in row[word]]
    tags = sum(_POS.fullmatch(row[-1]) is not None for row in tokens)
    return len(tokens) > 0.8 * len(rows) and bool(stated or lemma >= 0 or tags > len(rows) / 2)


def _lines(path: str, request: Request, header: bool) -> Iterator[bytes]:
    """Blocks of whole lines. The last is empty."""
    rest = b""
    for block in utf8_blocks(path, lambda _: request.encoding):
        block = block if b"\n" in block else re.sub(rb"\r(?!\Z)", b"\n", block)
        lines, end, rest = (rest + block).rpartition(b"\n")
        if len(rest) > MAX_CELL:
            raise InputError(f"{path} has a line of over {MAX_CELL:,} characters")
        if end:
            yield (lines.lstrip().partition(b"\n")[2] if header else lines) + end
            header = False
    yield from (rest, b"") if rest else (b"",)


class _Structure:
    """The attributes of the elements that are open, or of the document that comments describe."""

    def __init__(self, joiner: Joiner, record: str | None) -> None:
        self._joiner, self._record = joiner, record
        self._open: list[tuple[str, dict[str, str]]] = []
        self._has_documents = False
        self.columns: dict[str, str] = {}

    def after_comments(self, lines: list[bytes]) -> dict[str, str] | None:
        """The columns of a new document, if these comments on a sentence begin one."""
        pairs = (line.decode().lstrip("# ").partition("=") for line in lines)
        said = {k.strip(): v.strip() for k, sign, v in pairs if sign or k.startswith("newdoc")}
        own = {
            key.removeprefix("meta::").removeprefix("newdoc").lstrip(" _"): value
            for key, value in said.items()
            if value and not _OF_A_SENTENCE.match(key)
        }
        if any(key.startswith("newdoc") for key in said):
            self._has_documents = True
            return own
        changed = [k for k in own if _OF_A_DOCUMENT.search(k) and self.columns.get(k) != own[k]]
        if self._has_documents and not any(map(_DATED.search, changed)):
            self.columns |= dict.fromkeys(changed, "")  # a document with several speakers has none
            return None
        return self.columns | own if changed or not self.columns else None

    def after_tag(self, line: str) -> dict[str, str] | None:
        """The columns after a tag, or after an id such as @@123, if it ends a document."""
        if (tag := _TAG.match(line)) is None:
            return self.columns | {"id": line[2:]}
        (closing, name), own = tag.groups(), attributes(line) if "=" in line else {}
        names = [outer for outer, _ in self._open]
        cuts = name.encode() in self._joiner.names or any(map(_DATED.search, own))
        cuts &= self._record not in names or name in names
        if line.endswith("/>") or name[:1] in "!?" or not cuts:
            return None
        self._joiner.names.add(name.encode())
        del self._open[names.index(name) if name in names else len(names) :]
        self._open += [] if closing else [(name, own)]
        columns = dict(self._open[-1][1]) if self._open else {}
        for name, own in self._open[-2::-1]:
            columns |= {f"{name}.{k}" if k in columns else k: v for k, v in own.items()}
        return columns


def _texts(path: str, layout: Layout, request: Request) -> Iterator[tuple[dict[str, str], str]]:
    """The attributes of each document, and its text with a sentence on each line."""
    signs = _COMMENT_SIGNS if layout.numbered else _SIGNS
    names = {name.encode() for name in [*_DOCUMENTS.split(), request.record] if name}
    lemma = layout.lemma if request.lemmas else -1
    joiner = Joiner(layout.word, lemma, layout.spacing, layout.numbered, signs, names, path)
    structure, held, size = _Structure(joiner, request.record), [], 0
    for block in _lines(path, request, layout.header):
        for piece in joiner.feed(block):
            if isinstance(piece, str):
                held.append(piece.strip())
                size += len(piece)
                columns = structure.columns if size > LONGEST else None
            elif isinstance(piece, list):
                columns = structure.after_comments(piece)
            else:
                columns = structure.after_tag(piece.decode())
            if columns is not None:
                if held:
                    yield structure.columns, "\n".join(held)
                structure.columns, held, size = columns, [], 0
    yield structure.columns, "\n".join(held)


def records(files: Mapping[str, Columns], request: Request, conll: bool) -> Iterator[Columns]:
    """The documents of some files. One that marks none is one, or as 2020.vrt has sentences."""

    def start(path: str) -> str:
        return first_text(path, request.encoding, _SAMPLE)

    @cache
    def likely() -> Layout:
        paths = sample(list(files))
        return _likely([row for p in paths for row in islice(_rows(start(p)), 1000 // len(paths))])

    for path, file in files.items():
        layout = _stated(start(path), request, conll) or likely()
        sentences = layout.numbered and request.record in ("s", "sentence")
        whole_period = str(file["file"]).partition(".")[0] == file[NAME_DATE]
        with reading(path):
            for columns, text in _texts(path, layout, request):
                text = text if layout.numbered else unescape(text)
                apart = sentences or (whole_period and not columns)
                for own in filter(None, text.split("\n") if apart else [text]):
                    yield {**columns, **file, "text": own}
