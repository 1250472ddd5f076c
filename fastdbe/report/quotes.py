"""Quotations, as the report shows them."""

import html
import re
from collections.abc import Sequence
from itertools import islice
from typing import Any

from fastdbe.change.analysis import Analysis
from fastdbe.change.examples import Picks, cited
from fastdbe.corpus.passages import Forms, cut_passage, spelling
from fastdbe.report.screen import as_dicts

REACH = 160  # characters that a quotation keeps on each side
_ENTITY = re.compile(r"&#?\w{1,32};")  # as platforms export the characters that people typed


def quotations(model: Analysis, picks: Sequence[Picks]) -> list[list[dict[str, Any]]]:
    """For each of the `picks`, the rows that `model.examples` would give, with their `parts`."""
    rows = iter(as_dicts(cited(model, picks)) if picks else ())
    return [
        [
            row | {"parts": quotation(row["text"], model.forms(own.word))}
            for row in islice(rows, len(own.places))
        ]
        for own in picks
    ]


def quotation(text: str, forms: Forms | str) -> list[str]:
    """Shorten a passage round the word, and split it so that odd parts are the word itself.

    >>> quotation("Masks? Wear a Mask &amp; vote!", "mask")
    ['Masks? Wear a ', 'Mask', ' & vote!']
    """
    forms = tuple((part,) for part in forms.split()) if isinstance(forms, str) else forms
    pattern, text = spelling(forms), " ".join(text.split())
    starts = [match.start() for match in pattern.finditer(text)]
    if starts and len(text) > 2.5 * REACH:
        middle = min(starts, key=lambda start: abs(start - len(text) // 2))
        text = cut_passage(
            text, middle, 2 * REACH + sum(len(part[0]) + 1 for part in forms) - 1, "…"
        )
    parts = pattern.split(text)
    parts[::2] = (_ENTITY.sub(lambda entity: html.unescape(entity[0]), part) for part in parts[::2])
    return parts
