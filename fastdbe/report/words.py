"""What the report says of words: the table of changes, and the evidence for each listed word."""

from __future__ import annotations

import logging
from collections import Counter, defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from fastdbe import change
from fastdbe.change.answers import describe, findings_of, for_readers, in_family
from fastdbe.change.examples import Picks, furthest, middle_period
from fastdbe.change.explain import explained, in_words, unexplained_first
from fastdbe.change.neighbors import CANDIDATES, most_like, spelled
from fastdbe.change.trajectory import drift_from
from fastdbe.corpus.index import established, representative_periods
from fastdbe.report import groups, numbers
from fastdbe.report.charts import Chart, bar_chart, line_chart
from fastdbe.report.entry import Word
from fastdbe.report.quotes import quotations
from fastdbe.report.screen import Screen
from fastdbe.report.senses import describe_senses
from fastdbe.support.arrays import unit
from fastdbe.support.errors import InputError
from fastdbe.usage import LEVEL, Means, Term, find_terms

if TYPE_CHECKING:
    from fastdbe.change.analysis import Analysis

logger = logging.getLogger(__name__)

PERIODS = 8  # the most in which one word shows its neighbours
AT_ONCE = 64  # words whose uses are found in one pass
TABS = {"word": "Words", "name": "Names", "number": "Numbers"}
_COLUMNS = ["score", "p_value", "q_value", "changepoint", "changepoint_low", "changepoint_high"]


@dataclass
class Changes:
    """The part of the report about words. `obstacle` says why there is no table, if so."""

    obstacle: str | None = None
    method: str = ""
    notes: list[str] = field(default_factory=list)
    tested: int = 0
    found: int = 0
    words: list[Word] = field(default_factory=list)
    passed: list[dict[str, Any]] = field(default_factory=list)  # explained, and not listed
    tabs: list[tuple[str, str, int]] = field(default_factory=list)  # kind, name and listed words
    others: list[list[Any]] = field(default_factory=list)
    communities: dict[str, Any] | None = None
    candidates: int = CANDIDATES


def gather(
    model: Analysis, screen: Screen, top: int, chosen: Sequence[Term], examples: int
) -> Changes:
    """List the `top` words and the `chosen` ones, with all the evidence that the model can give."""
    changes, asked = Changes(), [term.name for term in chosen]
    phrases = [term.name for term in chosen if term.word is None]
    try:
        table = change.changes(model)
    except InputError as error:
        logger.warning("the report has no table of changes: %s", error)
        changes.obstacle = str(error)
        totals = [change.frequencies(model, phrase)["count"].sum() for phrase in phrases]
        counts = [*model.word_counts, *totals]
        table = pd.DataFrame({"word": [*model.words, *phrases], "count": counts})
        table = table.reindex(columns=[*table, *_COLUMNS, "shape", "frequency_change"])
    changes.method, changes.notes = " ".join(describe(table)), table.attrs.get("notes", [])
    changes.found, changes.tested = len(findings_of(table)), table["p_value"].count()
    if phrases and changes.obstacle is None:
        rows = in_family(change.changes(model, words=phrases), table)
        table = pd.concat([table, rows], ignore_index=True)
        table = table.sort_values("score", ascending=False, kind="stable")
    table = for_readers(screen.rows(table if "kind" in table else table.assign(kind="word")))

    listed, passed = _choose(model, table, top, asked, changes.obstacle is None)
    changes.words = _words(model, _reasoned(screen, listed, examples))
    changes.passed = _reasoned(screen, passed, examples)
    sizes = Counter(word.row["kind"] for word in changes.words)
    changes.tabs = [(kind, name, sizes[kind]) for kind, name in TABS.items() if sizes[kind]]
    changes.others = _figures(table[~table["word"].isin(listed["word"])]) if changes.words else []
    if model.corpus is not None and changes.obstacle is None:
        for first in range(0, len(changes.words), AT_ONCE):
            _add_evidence(model, screen, changes.words[first : first + AT_ONCE], examples)
    if model.communities:
        changes.communities = groups.communities(model, screen, changes.words)
    _add_neighbors(model, screen, changes.words)
    return changes


def _choose(
    model: Analysis, table: pd.DataFrame, top: int, asked: Sequence[str], tested: bool
) -> tuple[pd.DataFrame, pd.DataFrame]:
    """The rows to list, and the explained findings that outrank them.

    Of names and of numbers a quarter as many are listed, and only findings.
    """
    measured = table["p_value"].notna() | (table["score"] > 0)
    fit = table[np.where(table["kind"] == "word", measured, table["q_value"] < LEVEL)]
    kinds = [(fit[fit["kind"] == kind], top if kind == "word" else -(-top // 4)) for kind in TABS]
    named = table[table["word"].isin(asked)]
    if model.corpus is None or not tested:
        parts = [(rows.head(most), rows.head(0)) for rows, most in kinds]
    else:
        parts = [unexplained_first(model, rows, most) for rows, most in kinds]
        named = explained(model, named)
    listed = pd.concat([named, *(rows for rows, _ in parts)]).drop_duplicates("word")
    passed = pd.concat([rows for _, rows in parts])
    listed = listed.iloc[np.argsort(pd.Index(table["word"]).get_indexer(listed["word"]))]
    return for_readers(listed), passed[~passed["word"].isin(asked)]


def _reasoned(screen: Screen, table: pd.DataFrame, examples: int) -> list[dict[str, Any]]:
    """The rows with any `reason` in words, and a `detail` unless it would give something away."""
    rows = screen.records(table)
    for row in rows:
        why = row.get("explained_by")
        row["reason"] = why and in_words(why)
        row["detail"] = why and screen.detail(why, row["detail"], examples > 0)
    return rows


def _figures(table: pd.DataFrame) -> list[list[Any]]:
    """Whether each word is a finding, then its cells as the page shows them."""
    found = table["q_value"] < LEVEL
    columns = [
        found.astype(int),
        table["word"],
        table["score"].where(table["q_value"].notna()).map(numbers.decimal),
        table["q_value"].map(numbers.probability),
        table["changepoint"].astype(object).where(found).fillna(numbers.MISSING),
        table["count"].map(numbers.whole),
        table["frequency_change"].map(numbers.factor),
    ]
    return [list(row) for row in zip(*(column.tolist() for column in columns), strict=True)]


def _words(model: Analysis, rows: list[dict[str, Any]]) -> list[Word]:
    if not rows:
        return []
    table = change.frequencies(model, [row["word"] for row in rows])
    counts, rates = (table[n].to_numpy().reshape(len(rows), -1) for n in ("count", "per_million"))
    return [_word(model, *parts) for parts in zip(rows, counts, rates, strict=True)]


def _word(model: Analysis, row: dict[str, Any], counts: np.ndarray, rates: np.ndarray) -> Word:
    index = model.find_word(row["word"])
    shown = (
        representative_periods(counts, PERIODS) if len(counts) > PERIODS else np.arange(len(counts))
    )
    row["counts"] = counts
    row["found"] = row["q_value"] is not None and row["q_value"] < LEVEL
    row["place"] = model.period_index(row["changepoint"]) if row["found"] else None
    label = f"Uses of {row['word']} per million tokens"
    return Word(
        index if index >= 0 else None,
        row,
        bar_chart(label, model.periods, rates),
        [{"at": t, "period": model.periods[t], "count": counts[t]} for t in shown.tolist()],
    )


def _add_evidence(model: Analysis, screen: Screen, words: Sequence[Word], examples: int) -> None:
    def add(word: Word, term: Term) -> Picks:
        row, design = word.row, usage.design()
        uses = usage.net(design, usage.sample(design, [term]))
        if len(uses.words):
            word.trajectory = _trajectory(model, row, usage.means(design, uses), design.provisional)
        cut = model.period_index(row["changepoint"]) if row["changepoint"] else middle_period(uses)
        return furthest(row["word"], uses, uses.periods >= cut, cut, 2 * examples)

    used = [word for word in words if word.row["count"] and word.row["kind"] != "number"]
    with model.analysing("a report") as usage:
        terms = find_terms(model, [word.row["word"] for word in words])
        usage.concordance.find(terms)
        usage.drift(usage.design())
        # A word takes many small steps, for which threads would only fight over the GIL.
        senses = describe_senses(model, screen, [w.row["word"] for w in used], examples)
        picks = list(map(add, words, terms))
    for word, found in zip(used, senses, strict=True):
        word.senses = found
    for word, uses in zip(words, quotations(model, picks) if examples else (), strict=False):
        for side in ("before", "after"):
            word.examples[side] = [use for use in uses if use["side"] == side][:examples]


def _trajectory(
    model: Analysis, row: dict[str, Any], means: Means, provisional: bool
) -> Chart | None:
    """The chart of `model.trajectory`."""
    baseline = int(np.argmax(means.merit() * (row["counts"] > 0)))
    drift, low, high = np.where(row["counts"] > 0, drift_from(means, baseline), np.nan)
    low, high = (edge + (np.nan if provisional else 0) for edge in (low, high))
    if np.isnan(drift).all():
        return None
    step = None
    if row["found"]:
        ends = (row[name] or row["changepoint"] for name in ("changepoint_low", "changepoint_high"))
        earliest, latest = map(model.period_index, ends)
        step = earliest, row["place"], latest
    last = np.flatnonzero(~np.isnan(drift))[-1]
    row["baseline"] = model.periods[baseline]
    label = (
        f"Drift of {row['word']} from {row['baseline']}: {drift[last]:.2f} in {model.periods[last]}"
    )
    return line_chart(label, model.periods, drift, (low, high), step, reach=0.5)


def _add_neighbors(model: Analysis, screen: Screen, words: Sequence[Word]) -> None:
    """Those of `model.neighbors` that pass the screen, in one search a period and community."""
    wanted: dict[Any, Any] = defaultdict(lambda: defaultdict(list))
    for word in words:
        for row in [*word.periods, *word.communities]:
            row["near"] = []
            if row["count"] and word.index is not None:
                wanted[row.get("community")][row["at"]].append((word.index, row))
    for community, periods in wanted.items():
        counts = model.community_counts(community)
        for t, asked in periods.items():
            ids, rows = zip(*asked, strict=True)
            pool = np.flatnonzero(established(counts[t]) & screen.mask)
            if len(pool):
                vectors = model.rows(model.periods[t], community, np.append(ids, pool))
                queries, candidates = np.split(vectors[:, : model.settings.dim], [len(ids)])
                found = most_like(queries, np.array(ids), pool, unit(candidates))
                for row, near in zip(rows, spelled(found, model.words), strict=True):
                    row["near"] = list(near)
