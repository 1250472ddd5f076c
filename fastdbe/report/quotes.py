"""Quotations, as the report shows them."""

import html
import re
from typing import Any

import pandas as pd

from fastdbe.change.passages import cut_passage, spelling
from fastdbe.report.screen import as_dicts

REACH = 160  # characters that a quotation keeps on each side
_ENTITY = re.compile(r"&#?\w{1,32};")  # as platforms export the characters that people typed


def quotations(examples: pd.DataFrame, word: str) -> list[dict[str, Any]]:
    """The rows of `model.examples`, each with its `parts`."""
    return [row | {"parts": quotation(row["text"], word)} for row in as_dicts(examples)]


def quotation(text: str, word: str) -> list[str]:
    """Shorten a passage round the word, and split it so that odd parts are the word itself.

    >>> quotation("Masks? Wear a Mask &amp; vote!", "mask")
    ['Masks? Wear a ', 'Mask', ' & vote!']
    """
    pattern, text = spelling(word), " ".join(text.split())
    starts = [match.start() for match in pattern.finditer(text)]
    if starts and len(text) > 2.5 * REACH:
        middle = min(starts, key=lambda start: abs(start - len(text) // 2))
        text = cut_passage(text, middle, 2 * REACH + len(word), "…")
    parts = pattern.split(text)
    parts[::2] = (_ENTITY.sub(lambda entity: html.unescape(entity[0]), part) for part in parts[::2])
    return parts
