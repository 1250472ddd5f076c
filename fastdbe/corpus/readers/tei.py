"""TEI: a document for each speech, chapter or article, with the columns of its work."""

import glob
import os
import re
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field, replace
from functools import cache, cached_property, lru_cache
from typing import Any
from urllib.parse import unquote

from fastdbe.corpus.lemmas import unmarked
from fastdbe.corpus.readers import _tei, teiheader
from fastdbe.corpus.readers.filenames import NAME_DATE, date_or_none
from fastdbe.corpus.readers.listing import skip_files
from fastdbe.corpus.readers.request import Request
from fastdbe.corpus.readers.teiheader import Columns, People
from fastdbe.corpus.readers.xmlfiles import (
    TEI_ROOTS,
    attributes,
    blocks,
    parser,
    parsing,
    root_of,
    unescape,
)
from fastdbe.support.storage import access_of

# Any other element is inline: it cuts no word, and its text is read.
_ELEMENTS = {
    _tei.BLOCK: """p l lg ab list item label table row cell opener closer dateline salute signed
        byline argument epigraph postscript figure cit listBibl address addrLine titlePart spGrp
        docAuthor docTitle docImprint def entry annotationBlock""",
    _tei.SENTENCE: "s space",
    _tei.SEGMENT: "seg",
    _tei.LINE: "lb",
    _tei.PAGE: "pb cb",
    _tei.UNSAID: """note fw gap del surplus am desc figDesc formula metamark index interp interpGrp
        linkGrp spanGrp fs certainty binaryObject witDetail wit castList back facsimile""",
    _tei.ASIDE: "stage vocal kinesic incident pause writing camera sound view",
    _tei.LABEL: "speaker",
    _tei.HEADING: "head trailer",
    _tei.CHOICE: "choice app",
    _tei.PREFERRED: "corr reg expan lem",
    _tei.TOKEN: "w",
    _tei.PUNCTUATION: "pc",
    _tei.DIVISION: "div div0 div1 div2 div3 div4 div5 div6 div7",
    _tei.INSET: "floatingText",
    _tei.SPEECH: "sp u",
    _tei.BODY: "body",
    _tei.GROUP: "group",
    _tei.FRAME: " ".join([*TEI_ROOTS, "text"]),
    _tei.FRONT: "front",
    _tei.ABOUT: "teiHeader listEvent listPerson listOrg",
    _tei.INCLUDE: "include",
}
_ROLES = {name.encode(): role for role, names in _ELEMENTS.items() for name in names.split()}
# A division of these types is one document with all its sections.
_UNIT = re.compile(
    rb"""\stype\s*=\s*["'][^"']*(chap|kapitel|capit|arti[ck]|letter|brief|entry|poem|sermon|essay)""",
    re.IGNORECASE,
)
_OUTSIDE_A_BODY = (*TEI_ROOTS, "group", "text", "front", "body", "back")
_KNOWN = 100
_INCLUDE = re.compile(rb"<(?:\w+:)?include\s[^>]*")
_TAG = re.compile(r"(?:[^\s:]+:)?([^\s/]*)")


class _Checker:
    """A parser's target that builds nothing, so that the parser only checks."""

    def close(self) -> None:
        pass


@lru_cache(maxsize=1 << 12)
def _tag(tag: bytes) -> tuple[str, dict[str, str]]:
    text = tag.decode()
    return _TAG.match(text)[1], attributes(text)  # type: ignore[index]


def _line(text: str) -> str | None:
    return " ".join(unescape(unmarked(text)).split()) or None


def running_text(xml: bytes, name: str, lemmas: bool) -> str:
    """All that is read of an element with this name, which holds a body or lies in one."""
    scanner = _tei.Scanner(_ROLES, _UNIT.search, lemmas, name not in _OUTSIDE_A_BODY)
    events = scanner.feed(xml) + scanner.feed(b"")
    return unescape("\n".join(event[2] for event in events if event[0] == _tei.SPEECH))


@dataclass
class Work:
    """What is known of a work, or of one text in it. Its `front` is parsed only if needed."""

    people: People
    columns: Columns = field(default_factory=dict)
    dates: list[tuple[str, str]] = field(default_factory=list)
    front: bytes = b""
    texts: int = 0  # how many text elements it lies in
    # The columns of recent speeches, most of which recur in a scene.
    known: dict[Any, Columns] = field(default_factory=dict, init=False)

    def described(self, element: Any) -> "Work":
        """The work with a header, or a list of events or of people."""
        self.people.add(element)
        if not element.tag.endswith("teiHeader"):
            return replace(self, dates=self.dates + teiheader.events(element))
        columns, dates = teiheader.header(element)
        return replace(self, columns=self.columns | columns, dates=dates)

    def inner(self, name: str, own: dict[str, str]) -> "Work":
        """The corpus, work or text with this name and these attributes that begins in this one."""
        if name != "text":
            return Work(People(self.people), {"work": own.get("id"), "language": own.get("lang")})
        if not self.texts:
            return replace(self, texts=1)
        return Work(self.people, self.settled | {"text.type": own.get("type")}, texts=2)

    @cached_property
    def settled(self) -> Columns:
        """Its columns. A title page fills their gaps, and an article's front overrides them."""
        own = {"time": teiheader.earliest(self.dates), "author": None} | self.columns
        if self.front and (self.texts > 1 or not (own["time"] and own["author"])):
            found = teiheader.front(teiheader.parse(self.front))
            if self.texts > 1:
                found["text.title"] = found.pop("title")
            own |= {n: v for n, v in found.items() if v and (self.texts > 1 or not own.get(n))}
        return own


class Reader:
    """Reads the files of one source, each once, whether it is listed or included in another."""

    def __init__(self, request: Request, files: Mapping[str, Columns]) -> None:
        self._request = request
        self._real = cache(os.path.realpath)
        self._files = {self._key(path): columns for path, columns in files.items()}
        self._seen: set[str] = set()
        self._searched: set[str] = set()
        self.people = People()  # of lists that have their own files

    def _key(self, path: str) -> str:
        """One name for a file, through whichever folders it is reached."""
        folder, name = os.path.split(path)
        return os.path.join(self._real(folder), name)

    def has_read(self, path: str) -> bool:
        """Whether a file has been read, perhaps as a part of another."""
        return self._key(path) in self._seen

    def records(
        self, path: str, file: Columns, outer: Work | None = None, in_body: bool = False
    ) -> Iterator[Columns]:
        """The documents of a file with some columns, and of the files that it includes."""
        self._seen.add(self._key(path))
        works, checker = [outer or Work(self.people)], parser(target=_Checker())
        scanner = _tei.Scanner(_ROLES, _UNIT.search, self._request.lemmas, in_body)
        with parsing(path):
            for block in blocks(path, self._request.encoding):
                checker.feed(block) if block else checker.close()
                for role, xml, *details in scanner.feed(block):
                    if role == _tei.SPEECH:
                        yield self._document(path, works[-1], file, xml, *details)
                    elif role == _tei.FRAME:
                        works.append(works[-1].inner(*_tag(xml)))
                    elif role == _tei.CLOSE:
                        works.pop()
                    elif role == _tei.FRONT:
                        works[-1] = replace(works[-1], front=xml)
                    else:
                        if role == _tei.ABOUT:
                            works[-1] = works[-1].described(teiheader.parse(xml))
                        for tag in _INCLUDE.findall(xml):
                            yield from self._include(path, file, works[-1], _tag(tag)[1])

    def _include(
        self, path: str, file: Columns, work: Work, own: dict[str, str]
    ) -> Iterator[Columns]:
        """Follow an XInclude, if it names XML in the folder of its own file or below that."""
        folder, name = self._real(os.path.dirname(path)), unquote(own.get("href") or "")
        other = self._key(os.path.join(folder, name.replace("\0", "")))
        below = self._real(other).startswith(os.path.join(folder, "")) and os.path.isfile(other)
        if "taxonomy" in name or other in self._seen:
            return
        if not below or own.get("parse", "xml") != "xml":
            where, advice = f"{name[:200]!r} in {path}", "Only XML in that folder is included."
            skip_files([where], "an include that cannot be followed", advice, self._request)
            return
        self._request.access |= access_of([other])
        name = os.path.normpath(os.path.join(file.get("folder") or "", name))
        named = {"file": name, "folder": os.path.dirname(name), NAME_DATE: date_or_none(name)}
        in_body = work.texts > 0 and root_of(other).name not in _OUTSIDE_A_BODY
        named = file if work.texts else self._files.get(other, file | named)
        yield from self.records(other, named, work, in_body)

    def _document(self, path: str, work: Work, file: Columns, *details: Any) -> Columns:
        speech, text, label, division, heading = details
        if len(work.known) > _KNOWN:
            work.known.clear()
        if (key := (speech, label, division, heading)) not in work.known:
            name, own = _tag(speech)
            if label and "who" not in own:
                own = own | {"who": (_line(label) or "").strip(".:")}
            place = {"head": _line(heading), "div.type": _tag(division)[1].get("type")}
            work.known[key] = self.columns(path, work, file, name, own) | place
        return work.known[key] | {"text": unescape(text)}

    def columns(
        self, path: str, work: Work, file: Columns, name: str, own: Mapping[str, str]
    ) -> Columns:
        """Those of an element with this name and these attributes, in some work and file."""
        columns = {**own, **{n: v or own.get(n) for n, v in work.settled.items()}}
        columns["time"] = columns["time"] or file.get(NAME_DATE)
        if name in ("sp", "u"):
            who, day = own.get("who", "").split("#")[:2][-1].strip(), columns["time"] or ""
            debate = name == "u" or "party" in own
            if (found := work.people.find(who, day)) is None and debate and who:
                self._look_for_lists(os.path.dirname(os.path.abspath(path)))
                found = work.people.find(who, day)
            columns |= found or {}
            columns["speaker"] = columns.get("speaker") or own.get("name") or who or None
            columns["author"] = (who or columns["speaker"]) if debate else columns["author"]
        columns |= file
        columns.pop(NAME_DATE, None)
        return columns

    def _look_for_lists(self, folder: str) -> None:
        """ParlaMint keeps its speakers and parties beside the folders of its sittings."""
        for place in (os.path.dirname(folder), folder):
            for pattern in ("*listOrg*.xml", "*listPerson*.xml") * (place not in self._searched):
                for path in sorted(glob.glob(os.path.join(glob.escape(place), pattern))):
                    self._request.access |= access_of([path])
                    next(self.records(path, {}), None)
            self._searched.add(place)
