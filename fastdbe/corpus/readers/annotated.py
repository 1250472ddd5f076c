"""Files that hold their documents with their own structure: XML, and one token a line."""

import logging
import os
from collections.abc import Iterator, Mapping, Sequence
from itertools import chain

from fastdbe.corpus.readers import tei, vertical, xmlrecords
from fastdbe.corpus.readers.filenames import described, pattern_key
from fastdbe.corpus.readers.listing import File, skip_files
from fastdbe.corpus.readers.opening import first_bytes
from fastdbe.corpus.readers.request import Request
from fastdbe.corpus.readers.teiheader import Columns
from fastdbe.corpus.readers.xmlfiles import TEI_ROOTS, Root, repeated_elements, root_of
from fastdbe.support.errors import InputError, listed

logger = logging.getLogger(__name__)

_LISTS = ("listPerson", "listOrg", "taxonomy")  # which describe the other files


def _once_each(paths: Sequence[str], roots: Mapping[str, Root], request: Request) -> list[str]:
    """Without the files that repeat another.

    ELTeC and ParlaMint have each work plain and with lemmas. Hansard keeps each version of a day.
    """
    works: dict[tuple[str, ...], list[str]] = {}
    for path in paths:
        key = os.path.basename(path), roots[path].attributes.get("id", path)
        works.setdefault(tuple(part.replace(".ana", "") for part in key), []).append(path)
    twins = []
    for own in (own for own in works.values() if len(own) > 1):
        tagged = {path: ".ana." in path or b" lemma=" in first_bytes(path, 1 << 16) for path in own}
        if len(set(tagged.values())) > 1:
            twins += [path for path in own if tagged[path] != request.lemmas]
    old = [path for path in paths if roots[path].attributes.get("latest") == "no"]
    old = old if len(old) < len(paths) else []
    skip_files(twins, "a second encoding of a work", "lemmas= chooses between them.", request)
    skip_files(old, "an outdated version", 'Its root has latest="no".', request)
    left_out = {*twins, *old}
    return [path for path in paths if path not in left_out]


def _xml_records(files: dict[str, Columns], request: Request) -> Iterator[Columns]:
    roots = {path: root_of(path) for path in files}
    paths = _once_each([path for path in files if roots[path].name not in _LISTS], roots, request)
    works, reader = [p for p in paths if roots[p].name in TEI_ROOTS], tei.Reader(request, files)
    request.of_works = bool(works)
    if request.record:
        each = (xmlrecords.records(path, files[path], request, reader) for path in paths)
        records = chain.from_iterable(each)
        if (first := next(records, None)) is None:
            raise _no_records(next(iter(files)), f"has no element {request.record!r}")
        yield from chain([first], records)
    elif not works:
        raise _no_records(next(iter(paths or files)), "is not TEI")
    else:  # a corpus comes first, since it describes the speakers of the files that it includes
        for path in sorted(works, key=lambda path: "Corpus" not in roots[path].name):
            yield from () if reader.has_read(path) else reader.records(path, files[path])
        unread = [path for path in paths if not reader.has_read(path)]
        skip_files(unread, "XML that is not TEI", "record= reads such files.", request)


def _no_records(path: str, why: str) -> InputError:
    return InputError(
        f"{path} {why}. Name the element that is a document with record=. Its elements are: "
        f"{listed(repeated_elements(path))}."
    )


def _dated(records: Iterator[Columns]) -> Iterator[Columns]:
    """Pass on the documents of TEI. That many works have no date is an error that names one."""
    dated: dict[str | None, bool] = {}
    for record in records:
        dated[record["file"]] = bool(record.get("time"))
        yield record
    if undated := [name for name, known in dated.items() if not known]:
        message = (
            f"{len(undated):,} of {len(dated):,} TEI files have no date of their work, such as "
            f"{undated[0]}. Give it in the header's sourceDesc, in the name (see filename=), or in "
            "a table as metadata=."
        )
        if len(undated) > len(dated) / 5:
            raise InputError(message)
        logger.warning("%s", message)


def annotated_records(
    named: Mapping[File, dict[str, str]], kind: str, request: Request
) -> Iterator[Columns]:
    """Records of `text`, `file`, `folder`, and whatever the files say of their documents."""
    files, request.by_file = described(named, request), True
    if kind != "xml":
        yield from vertical.records(files, request, kind == "conllu")
    elif request.record or request.dated_elsewhere or pattern_key(named, request):
        yield from _xml_records(files, request)
    else:
        records = _xml_records(files, request)
        yield from _dated(records) if "time" in request.wanted[1] else records
