"""Any XML, with a document for each element of one name."""

from collections.abc import Iterator
from typing import Any

from lxml import etree

from fastdbe.corpus.cells import name_key
from fastdbe.corpus.readers import tei
from fastdbe.corpus.readers.header import AUTHORS, OBVIOUS, header_hits, wanted_keys
from fastdbe.corpus.readers.request import Request
from fastdbe.corpus.readers.teiheader import Columns, Element, People
from fastdbe.corpus.readers.xmlfiles import (
    TEI_ROOTS,
    blocks,
    character_named,
    local,
    parser,
    parsing,
    root_of,
)

_INLINE = {"a", "b", "c", "i", "u", "em", "emph", "hi", "span", "strong", "sub", "sup", "font"}
_BLOCKS = {"p", "br", "lb", "l", "li", "div", "head", "para", "tr", "td"}
_NOT_THE_BODY = ("{*}teiHeader", "{*}standOff", "{*}front", "{*}back", "{*}note")
_ABOUT = {"id"}.union(*wanted_keys("time", *AUTHORS))
_TEXTS = [name_key(name) for name in OBVIOUS["text"]]


def _is_mixed(element: Element) -> bool:
    return bool("".join([element.text or "", *(child.tail or "" for child in element)]).strip())


def _text(element: Element, without: Any = ()) -> str:
    """An element's content. Markup in running text cuts no word, and fields stay apart."""
    if element.tag is etree.Entity:
        return character_named(element.name)
    pieces, mixed = [element.text or ""], len(element) and _is_mixed(element)
    for child in element:
        name = local(child.tag)
        gap = "" if not name or name in _INLINE or (mixed and name not in _BLOCKS) else "\n"
        if mixed or name_key(name) not in without:
            pieces += gap, _text(child), gap
        pieces.append(child.tail or "")
    return "".join(pieces)


def _attributes(element: Element, prefix: str = "") -> dict[str, str]:
    return {prefix + local(name): value for name, value in element.items()}


def _descendants(element: Element, prefix: str, request: Request, row: dict[str, str]) -> None:
    """Add a column for each path. Of several elements the first holds, but a text is whole."""
    for child in element.iterchildren(etree.Element):
        path = prefix + (name := local(child.tag))
        if path not in row:
            row[path] = _text(child).strip()
        elif header_hits([name, path], request.wanted[:1]):
            row[path] += f"\n{_text(child).strip()}"
        for key, value in _attributes(child, f"{path}.").items():
            row.setdefault(key, value)
        _descendants(child, f"{path}.", request, row)


def _record(element: Element, request: Request) -> dict[str, str]:
    row = _attributes(element)
    _descendants(element, "", request, row)
    outer: dict[str, str] = {}
    for ancestor in reversed(list(element.iterancestors())):
        outer |= _attributes(ancestor, f"{local(ancestor.tag)}.")
    return outer | row


def _own_text(element: Element, row: dict[str, str]) -> str:
    """That of a field such as `body`, or else all but the record's date, author and id."""
    fields = {name_key(path.rpartition(".")[2]): path for path in reversed(row) if row[path]}
    inner = {name_key(local(child.tag)) for child in element.iterdescendants()}
    inner |= set(map(name_key, element.attrib))
    named = next((fields[name] for name in _TEXTS if name in fields and name in inner), None)
    return row[named] if named else _text(element, _ABOUT).strip()


def _forget(element: Element, record: str) -> None:
    """Free a record and all before it, unless it lies in another."""
    element.clear(keep_tail=True)
    chain = [element, *element.iterancestors()]
    if not any(local(outer.tag) == record for outer in chain[1:]):
        for outer in chain[:-1]:
            while outer.getprevious() is not None:
                del outer.getparent()[0]


def records(path: str, file: Columns, request: Request, reader: tei.Reader) -> Iterator[Columns]:
    """The records of a file. In TEI, they have its rules for text and the columns of their work."""
    record, is_tei = str(request.record).rpartition(":")[2], root_of(path).name in TEI_ROOTS
    names = [record, *(("teiHeader", "listEvent") if is_tei else ())]
    pull = parser(etree.XMLPullParser, tag=[f"{{*}}{name}" for name in names])
    work = tei.Work(People(reader.people))
    with parsing(path):
        for block in blocks(path, request.encoding):
            pull.feed(block) if block else pull.close()
            for _, element in pull.read_events():
                if local(element.tag) != record:
                    work = work.described(element)
                elif not is_tei:
                    row = _record(element, request)
                    yield {**row, **file, "text": _own_text(element, row)}
                    _forget(element, record)
                elif next(element.iterancestors(*_NOT_THE_BODY), None) is None:
                    row = _record(element, request)
                    xml = etree.tostring(element, encoding="utf-8", with_tail=False)
                    if text := tei.running_text(xml, record, request.lemmas):
                        yield reader.columns(path, work, file, record, row) | {"text": text}
                    _forget(element, record)
