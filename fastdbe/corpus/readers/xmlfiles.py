"""Opening XML, with no entity resolved and nothing else opened."""

import codecs
import re
from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager
from html.entities import html5
from typing import Any, NamedTuple

from lxml import etree

from fastdbe.corpus.readers.opening import first_bytes, reading, utf8_blocks
from fastdbe.support.errors import InputError

TEI_ROOTS = ("teiCorpus", "teiCorpus.2", "TEI", "TEI.2", "tei")
_DECLARED = re.compile(rb"""\s*<\?xml[^>]*encoding\s*=\s*["']([\w.-]+)""")
_NO_ELEMENT = re.compile(r"<!--.*?(?:-->|$)|<[?!][^>[]*", re.DOTALL)
_TAG = re.compile(r"<(?:[\w.-]+:)?([^\W\d][\w.-]*+)([^<>]*+)")
_ATTRIBUTE = re.compile(r"""([\w.-]++)\s*+=\s*+(?:"([^"]*+)"|'([^']*+)'|([^\s>]++))""")
_ENTITY = re.compile(r"&(?:#(\d{1,7})|#x([\da-fA-F]{1,6})|([^\W\d][\w.-]{0,40}));")


class _Nothing(etree.Resolver):
    """Answers for every outside file, so that libxml2 opens none."""

    def resolve(self, url: str, public_id: str, context: Any) -> Any:
        return self.resolve_string("", context)


def parser(kind: Any = etree.XMLParser, **options: Any) -> Any:
    """A parser of UTF-8 that leaves entities, DTDs and the network alone."""
    safe = {"resolve_entities": False, "no_network": True, "collect_ids": False}
    made = kind(encoding="utf-8", remove_comments=True, remove_pis=True, **safe, **options)
    made.resolvers.add(_Nothing())
    return made


def blocks(path: str, encoding: str | None) -> Iterator[bytes]:
    """A file as UTF-8, whatever its declaration names. The last block is empty."""

    def declared(start: bytes) -> str | None:
        name = found[1].decode() if (found := _DECLARED.match(start)) else "utf"
        try:  # a declaration that can be read as ASCII is not UTF-16, whatever it says
            return encoding if name.lower().startswith("utf") else codecs.lookup(name).name
        except LookupError:
            raise InputError(f"{path} declares the unknown encoding {name!r}") from None

    for number, block in enumerate(utf8_blocks(path, declared)):
        yield block if number else block.lstrip()
    yield b""


@contextmanager
def parsing(path: str) -> Iterator[None]:
    """Turn what goes wrong with an XML file into an InputError that names it."""
    with reading(path):
        try:
            yield
        except etree.XMLSyntaxError as error:
            if error.code == etree.ErrorTypes.ERR_INVALID_ENCODING or "UTF-8" in error.msg:
                raise UnicodeDecodeError("utf-8", b"", 0, 1, error.msg) from error
            raise InputError(f"{path} is not well-formed XML: {error.msg}") from error
        except RecursionError:
            raise InputError(f"{path} nests its elements too deeply") from None


class Root(NamedTuple):
    """A file's outermost element."""

    name: str
    attributes: dict[str, str]


def _first_tags(path: str, size: int) -> Iterator[re.Match[str]]:
    start = first_bytes(path, size).replace(b"\0", b"").decode(errors="ignore")
    return _TAG.finditer(_NO_ELEMENT.sub("", start))


def root_of(path: str) -> Root:
    """Look at the first bytes of a file, without parsing it."""
    tags = (tag for size in (1 << 12, 1 << 20) for tag in _first_tags(path, size))
    return next((Root(tag[1], attributes(tag[2])) for tag in tags), Root("", {}))


def repeated_elements(path: str) -> list[str]:
    """The elements that occur more than once near the beginning, outermost first."""
    names = Counter(tag[1] for tag in _first_tags(path, 1 << 16))
    return [name for name, count in names.items() if count > 1] or list(names)


def _character(entity: re.Match[str]) -> str:
    decimal, hexadecimal, name = entity.groups()
    if name:
        return character_named(name)
    code = int(decimal or hexadecimal, 10 if decimal else 16)
    return chr(code) if 32 <= code < 0xD800 or 0xE000 <= code < 0x110000 else " "


def character_named(name: str) -> str:
    """What a standard name such as `mdash` stands for. An entity of the file's own is a space."""
    return html5.get(f"{name};", " ")


def unescape(text: str) -> str:
    """Text with characters in place of their references."""
    return _ENTITY.sub(_character, text) if "&" in text else text


def attributes(tag: str) -> dict[str, str]:
    """The attributes in a tag, without their prefixes.

    >>> attributes('<text xml:id="a" title=\\'Q &amp; A\\' n=3>')
    {'id': 'a', 'title': 'Q & A', 'n': '3'}
    """
    return {name: unescape(a or b or c) for name, a, b, c in _ATTRIBUTE.findall(tag)}


def local(name: Any) -> str:
    """An element's or attribute's name without its namespace. An entity has none."""
    return name.rpartition("}")[2] if isinstance(name, str) else ""
