"""What TEI says about a work and its speakers: the header, the title page and lists of people."""

import re
from collections.abc import Iterable, Iterator
from functools import lru_cache
from typing import Any, NamedTuple

from lxml import etree

from fastdbe.corpus.datetext import MISSING, DateReader, last_day
from fastdbe.corpus.readers.xmlfiles import local, parser, unescape

Element = Any
Columns = dict[str, str | None]

# A date under one of these is of a person, of a copy's later life, or part of a name.
_NOT_OF_THE_WORK = {"author", "editor", "persName", "person", "respStmt", "title", "note"}
_NOT_OF_THE_WORK |= {"acquisition", "provenance", "additional", "availability", "bindingDesc"}
_DIGITAL = re.compile("digital|electronic|online|access|download|retriev|receiv", re.IGNORECASE)
_EVENTS = re.compile("print|premiere|written|publi|compos|creat|perform", re.IGNORECASE)
_YEAR = re.compile(r"(?<!\d)(?:1\d|20)\d\d(?!\d)")
_NOT_A_NAME = {"idno", "note", "birth", "death", "email", "affiliation", "ptr"}
_PARTIES = ("parliamentaryGroup", "politicalParty", "party")  # the first that a speaker has


def parse(fragment: bytes) -> Element:
    """Part of a file that has been checked. It may use prefixes that were declared outside it."""
    if b"&" in fragment:
        fragment = fragment.replace(b"&", b"&amp;")  # `text_of` reads the references
    root = etree.fromstring(fragment, parser(recover=True))
    for element in root.iter() if ":" in root.tag else ():
        element.tag = local(element.tag).rpartition(":")[2]
    return root


def _all(root: Element, *names: str) -> Iterator[Element]:
    return iter(root.iter(*(f"{{*}}{name}" for name in names)))


def _pieces(element: Element, apart: str) -> Iterator[str]:
    yield element.text or ""
    for child in element:
        if (name := local(child.tag)) not in _NOT_A_NAME and name not in ("sic", "orig"):
            gap = " " if name == "lb" else apart
            yield from (gap, *_pieces(child, apart), gap)
        yield child.tail or ""


def text_of(element: Element | None, apart: str = "") -> str | None:
    """An element's text on one line, with `apart` round its children."""
    text = "" if element is None else "".join(_pieces(element, apart))
    return " ".join(unescape(text).split()).replace(" ,", ",") or None


def _name(person: Element) -> str | None:
    named = next(_all(person, "persName", "name", "orgName"), person)
    return (text_of(named, " ") or "").rstrip(",;") or None


def _names(people: Iterable[Element]) -> str | None:
    return "; ".join(dict.fromkeys(filter(None, map(_name, people)))) or None


def _title(titles: Iterable[Element]) -> str | None:
    ranked = sorted(titles, key=lambda title: title.get("type", "main") != "main")
    return next(filter(None, map(text_of, ranked)), None)


@lru_cache(maxsize=1 << 12)
def _days(date: str) -> tuple[int, int]:
    reading = DateReader().read([date])[0]
    return (MISSING, MISSING) if reading[0] == MISSING else (reading[0], last_day(reading))


def _date(element: Element) -> tuple[str, str] | None:
    """The date that an element gives, and the latest that it can mean."""
    get = element.get
    first, last = get("from") or get("notBefore"), get("to") or get("notAfter")
    text = text_of(element) or ""
    years = _YEAR.findall(text)
    choices = [get("when"), get("when-iso"), get("value"), first and last and f"{first}/{last}"]
    for date in filter(None, [*choices, text, last, first, min(years, default=None)]):
        # Alone, 12 is rather a day or a volume.
        if (date != text or len(text) > 3) and _days(date)[0] != MISSING:
            return date, last if date == choices[-1] else date
    return None


def _of_the_work(date: Element, within: Element) -> bool:
    for outer in (date, *date.iterancestors()):
        kind = outer.get("type", "")
        if outer is within or "original" in kind:  # which may be cited within a digital source
            return True
        if local(outer.tag) in _NOT_OF_THE_WORK or _DIGITAL.search(kind):
            break
    return False


def _dates_in(root: Element, *places: str) -> list[tuple[str, str]]:
    dated = (
        date
        for place in _all(root, *places)
        for date in _all(place, "date", "origDate", "docDate")
        if _of_the_work(date, place)
    )
    return list(filter(None, map(_date, dated)))


def earliest(dates: list[tuple[str, str]]) -> str | None:
    """The date by which the work surely existed. A span that stands alone stays one."""
    if not dates:
        return None
    date, latest = min(dates, key=lambda pair: _days(pair[0])[::-1])
    return latest if date[:4] != latest[:4] and len(set(dates)) > 1 else date


def events(root: Element) -> list[tuple[str, str]]:
    """When a play was written, printed and first staged, as DraCor lists it."""
    listed = (event for event in _all(root, "event") if _EVENTS.search(event.get("type", "")))
    return list(filter(None, map(_date, listed)))


def header(root: Element) -> tuple[Columns, list[tuple[str, str]]]:
    """The columns that a teiHeader gives, and the dates of its work."""
    statement = next(_all(root, "titleStmt"), root)
    sources = list(_all(root, "sourceDesc"))
    sent = [action for action in _all(root, "correspAction") if action.get("type") == "sent"]
    author = (
        _names(_all(statement, "author"))
        or _names(name for action in sent for name in _all(action, "persName"))
        or _names([author for source in sources for author in _all(source, "author")][:1])
    )
    columns = {"title": _title(_all(statement, "title")), "author": author}
    for classes in _all(root, "textClass"):
        columns["genre"] = next(
            filter(None, map(text_of, _all(classes, "term", "classCode"))), None
        )
    for description in _all(root, "textDesc"):
        columns |= {local(item.tag): item.get("key") for item in description if item.get("key")}
    dates = _dates_in(root, "sourceDesc", "creation") + events(root)
    dates += [date for action in sent for date in _dates_in(action, "correspAction")]
    # A sitting's setting is its date, and a novel's may be when its story takes place.
    return columns, (not author and _dates_in(root, "setting")) or dates


def front(root: Element) -> Columns:
    """The title, author and date on a title page, or in the front of one article."""
    named = (name for name in _all(root, "persName") if name.get("role", "").startswith("author"))
    author = _names(_all(root, "docAuthor")) or _names([*named][:1])
    title = _title(_all(root, "titlePart")) or _title([*_all(root, "head")][:1])
    date = earliest(_dates_in(root, "docImprint", "docDate"))
    return {"title": title, "author": author, "time": date}


class _Person(NamedTuple):
    columns: Columns
    affiliations: list[tuple[str, str, str]]  # the organisation, and from and to when


class People:
    """Speakers and their parties by id. Those that it lacks are looked for in the `outer` ones."""

    def __init__(self, outer: "People | None" = None) -> None:
        self.persons: dict[str, _Person] = {}
        self.parties: dict[str, tuple[int, Columns]] = {}
        self._scopes: list[People] = [self, *(outer._scopes if outer else ())]

    def add(self, root: Element) -> None:
        """Note the persons and parties under an element."""
        for person in _all(root, "person", "personGrp"):
            sex = next(
                (s.get("value") or text_of(s) for s in _all(person, "sex")), person.get("sex")
            )
            affiliations = [
                (_id(item.get("ref", "")), item.get("from", ""), item.get("to", "~"))
                for item in _all(person, "affiliation")
            ]
            name = next(map(_name, _all(person, "persName", "name")), None)
            self.persons[_own_id(person)] = _Person({"speaker": name, "sex": sex}, affiliations)
        for party in _all(root, "org"):
            if party.get("role") in _PARTIES:
                names = {n.get("full", "yes"): text_of(n) for n in [*_all(party, "orgName")][::-1]}
                short = names.get("abb") or names.get("init") or names.get("yes") or _own_id(party)
                columns: Columns = {"party": short, "party_name": names.get("yes") or short}
                self.parties[_own_id(party)] = _PARTIES.index(party.get("role")), columns

    def find(self, who: str, day: str) -> Columns | None:
        """A speaker's name and sex, and their party on a day."""
        key = _id(who)
        person = next((s.persons[key] for s in self._scopes if key in s.persons), None)
        if person is None or not person.affiliations:
            return person and person.columns
        parties = [
            scope.parties[organisation]
            for organisation, start, end in sorted(person.affiliations, key=lambda a: a[1])[::-1]
            for scope in self._scopes
            if organisation in scope.parties and start[: len(day)] <= day and day[: len(end)] <= end
        ]
        return person.columns | min(parties, key=lambda party: party[0], default=(0, {}))[1]


def _id(pointer: str) -> str:
    return pointer.rpartition("#")[2]


def _own_id(element: Element) -> str:
    return str(element.get("{http://www.w3.org/XML/1998/namespace}id") or element.get("id", ""))
