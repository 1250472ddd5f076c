"""What the report holds for one word. `words` and `groups` both add to it."""

from dataclasses import dataclass, field
from typing import Any

from fastdbe.report.charts import Chart


@dataclass
class Word:
    """A listed word. `row` is its row of `model.changes()`, with None for what is missing."""

    index: int | None  # None for a phrase that the vocabulary lacks
    row: dict[str, Any]
    frequency: Chart
    periods: list[dict[str, Any]]
    trajectory: Chart | None = None
    senses: dict[str, Any] | None = None
    examples: dict[str, list[dict[str, Any]]] = field(default_factory=dict)
    communities: list[dict[str, Any]] = field(default_factory=list)
