"""The rows that are left out of a corpus: why, how many, and when that is an error."""

import logging
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
import pyarrow as pa

from fastdbe.corpus.periods import NO_DATE, STRAY, TOO_COARSE, cell_at
from fastdbe.support.errors import InputError

logger = logging.getLogger(__name__)

MAX_SKIPPED = 0.2
NO_TEXT, DELETED, NO_POST, REPEATED, OLD_REPOST = -4, -5, -6, -7, -8
_REASONS = {
    NO_TEXT: "no text",
    DELETED: "deleted text",
    NO_POST: "no written post",
    REPEATED: "a repost of a post that is counted",
    OLD_REPOST: "a repost of a post from before the export",
    NO_DATE: "no usable date",
    TOO_COARSE: "a date too coarse for the period",
    STRAY: "a date far from all others",
}
_ADVICE = {
    NO_TEXT: "Check text=, or remove those rows.",
    NO_DATE: (
        'Check time=, give the pattern as date_format= (such as "%d.%m.%Y"), or pass period=None '
        "to use the column's own values as periods."
    ),
    TOO_COARSE: (
        "All that a date may mean, such as both years of a span, must lie in one period. Choose a "
        "longer period, pass period=None to use the column's own values, or check date_format=."
    ),
}


def skip_rows(
    status: np.ndarray, times: Sequence[pa.Array], options: Mapping[str, Any], among: np.ndarray
) -> dict[str, int]:
    """Count and report the rows `among` with a negative status. Many of them is an error."""
    skipped, total = {}, int(among.sum())
    posts = int((among & (status > NO_POST)).sum())
    for code, reason in _REASONS.items():
        mask = among & (status == code)
        if count := int(mask.sum()):
            skipped[reason] = count
            if code > NO_TEXT:
                place = f" in the column {options['time']!r}, such as {cell_at(times, mask)}"
            else:
                column = f" in the column {options['text']!r}" if code > NO_POST else ""
                place = f"{column}, first in data row {mask.argmax() + 1:,}"
            message = f"{count:,} of {total:,} rows have {reason}{place}."
            if code in _ADVICE and (count > max(MAX_SKIPPED * posts, 2) or (status < 0).all()):
                raise InputError(f"{message} {_ADVICE[code]}")
            logger.warning("%s They are skipped.", message)
    if (status < 0).all():
        raise InputError(f"no row is left: the {total:,} rows have {' or '.join(skipped)}")
    return skipped
