"""Commands that say which words changed, when and among whom."""

from __future__ import annotations

import shutil
import sys
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import TYPE_CHECKING, Annotated, Any

import typer

from fastdbe.cli.options import (
    Format,
    FormatOption,
    RunArgument,
    TopOption,
    WordArgument,
)
from fastdbe.cli.output import TABLE_ROWS, note, note_more, print_table, print_top, printable
from fastdbe.model.folder import Run, find_run
from fastdbe.run import open_run
from fastdbe.support.errors import InputError

if TYPE_CHECKING:
    import pandas as pd

    from fastdbe.model.model import Model
    from fastdbe.usage import Comparison

_NEIGHBORS = 4
_WIDE, _VERY_WIDE = 120, 200  # columns of a terminal

By = Annotated[
    str | None,
    typer.Option(
        help="The column whose values are independent witnesses, or `document`.",
        show_default="the author, if any",
    ),
]
Control = Annotated[
    list[str] | None,
    typer.Option(
        metavar="COLUMN",
        help="A column to hold equal; repeat for more, or give `none`.",
        show_default="the community, and the categorical and income features",
    ),
]
Where = Annotated[
    list[str] | None,
    typer.Option(metavar="COLUMN=VALUE", help="Only these documents; repeat for more values."),
]
Words = Annotated[
    list[str] | None,
    typer.Option("--word", help="Only this word or phrase; repeat for more.", show_default="all"),
]
Column = Annotated[
    str | None, typer.Option(help="The column of the groups.", show_default="the community")
]
Group = Annotated[
    str | None, typer.Option(metavar="COLUMN", help="Give each of its values a line.")
]
Periods = Annotated[
    list[str] | None, typer.Option(help="A period; repeat for more.", show_default="all")
]
FirstGroup = Annotated[str, typer.Argument(help="A value of the column, or several joined by `+`.")]
SecondGroup = Annotated[
    str | None, typer.Argument(help="The other group.", show_default="all the other values")
]
Start = Annotated[str | None, typer.Option(help="The earlier period.", show_default="the first")]
End = Annotated[str | None, typer.Option(help="The later period.", show_default="the last")]


def read_where(conditions: Sequence[str] | None) -> dict[str, list[str]]:
    """The library's `where` from the flags.

    >>> read_where(["party=D", "party=I", "state=VT"])
    {'party': ['D', 'I'], 'state': ['VT']}
    """
    where: dict[str, list[str]] = {}
    for condition in conditions or ():
        column, equals, value = condition.partition("=")
        if not equals:
            raise InputError(f"--where takes COLUMN=VALUE, not {condition!r}")
        where.setdefault(column, []).append(value)
    return where


def read_options(
    by: str | None, control: list[str] | None, where: list[str] | None, words: list[str] | None
) -> dict[str, Any]:
    """The library's options from the flags that most questions share."""
    control = [] if control == ["none"] else control or None
    return {"by": by, "control": control, "where": read_where(where), "words": words or None}


def read_groups(model: Model, column: str | None, a: str, b: str | None) -> tuple[Any, Any]:
    """Two groups from their arguments, in which `+` joins values unless it is part of one."""
    named = column or model.community
    values = model.require_corpus("groups").codes(named)[1] if named else []
    one, other = (
        group if group is None or group in values else group.split("+") for group in (a, b)
    )
    return one, other


@contextmanager
def keeping_tables(run: Run) -> Iterator[Model]:
    """Yield a run's model, and save the tables that it computes meanwhile for the next command."""
    model = open_run(run.folder)
    before = dict(model.tables)
    yield model
    if any(table is not before.get(name) for name, table in model.tables.items()):
        keep_tables(run, model)


def keep_tables(run: Run, model: Model) -> None:
    """Save a model's tables in its run. They can be computed again, so a failure is only noted."""
    try:
        run.keep_tables(model.tables)
    except (InputError, OSError) as error:
        note(f"The table was not kept in the run: {error}")


def print_findings(
    table: pd.DataFrame, top: int | None, format: Format, brief: Sequence[str]
) -> None:
    """Print a ranked table: whole as CSV or JSON, else its `brief` columns in a reader's order."""
    from fastdbe.change.answers import for_readers

    if format == Format.table:
        _print_heading(table, "explained_by" in table)
        table = for_readers(table)
        table = _in_brief(table, brief, len(table) if top == 0 else top or TABLE_ROWS)
    print_top(table, top, format)


def _print_heading(table: pd.DataFrame, explained: bool) -> None:
    from fastdbe.change.answers import describe
    from fastdbe.usage import LEVEL

    found, tested = int((table["q_value"] < LEVEL).sum()), int(table["q_value"].count())
    print(f"{found:,} of {tested:,} tested rows have a q_value under {LEVEL}.")
    for line in describe(table):
        print(printable(line))
    if "kind" in table:
        first = "Unexplained findings come first" if explained else "Findings come first"
        print(f"{first}, and ordinary words before names and numbers.")


def _in_brief(table: pd.DataFrame, brief: Sequence[str], shown: int) -> pd.DataFrame:
    """The `brief` columns, and the kinds and reasons of the rows to be `shown` if they have any."""
    from fastdbe.change.answers import LIST_COLUMNS
    from fastdbe.change.explain import in_words

    head, short = table.head(shown), table[list(brief)].copy()
    for column in LIST_COLUMNS.intersection(brief):
        short[column] = [words[:_NEIGHBORS] for words in short[column]]
    if "kind" in head and (head["kind"] != "word").any():
        short["kind"] = table["kind"]
    if "detail" in head and head["detail"].notna().any():
        rows = head.dropna(subset="detail")
        short["explained_by"] = rows["explained_by"].map(in_words) + ": " + rows["detail"]
    return short


def _if_room(width: int, *columns: str) -> tuple[str, ...]:
    return () if sys.stdout.isatty() and shutil.get_terminal_size().columns < width else columns


def print_changes(
    model: Model,
    table: pd.DataFrame,
    top: int | None,
    format: Format,
    comparison: Comparison | None = None,
) -> None:
    """Print the table of changes with the findings' rival explanations.

    A narrow terminal goes without neighbours, and then counts.
    """
    from fastdbe.change.explain import explained, unexplained_first
    from fastdbe.usage import DEFAULT

    if format != Format.table:
        print_table(explained(model, table.head(top or None), comparison or DEFAULT), format)
        return
    most = len(table) if top == 0 else top or TABLE_ROWS
    listed, passed = unexplained_first(model, table, most, comparison or DEFAULT)
    _print_heading(table, True)
    first = ["word", "score", "q_value", "changepoint"]
    brief = [*first, *_if_room(_WIDE, "count", "frequency_change"), "lost", "gained"]
    print_table(_in_brief(listed, [*brief, *_if_room(_VERY_WIDE, "before", "after")], most))
    if len(passed):
        print("\nThese findings go once something else is held equal, and may be no new meaning:")
        print_table(_in_brief(passed, first, most))
    if top is None:
        note_more(len(table))


def _comparison(model: Model, start: Any, end: Any, options: dict[str, Any]) -> Comparison:
    from fastdbe.change.changes import comparison_of

    return comparison_of(model, start, end, options["by"], options["control"], options["where"])


def changes(
    run: RunArgument,
    start: Start = None,
    end: End = None,
    by: By = None,
    control: Control = None,
    where: Where = None,
    words: Words = None,
    top: TopOption = None,
    format: FormatOption = Format.table,
) -> None:
    """Rank words by how much their use changed, with when and how sure that is."""
    with keeping_tables(find_run(run)) as model:
        options = read_options(by, control, where, words)
        table = model.changes(start, end, **options)
        print_changes(model, table, top, format, _comparison(model, start, end, options))


def explain(
    run: RunArgument,
    start: Start = None,
    end: End = None,
    by: By = None,
    control: Control = None,
    where: Where = None,
    words: Words = None,
    top: TopOption = None,
    format: FormatOption = Format.table,
) -> None:
    """Give each finding its simplest rival explanation, such as spelling or a set phrase."""
    with keeping_tables(find_run(run)) as model:
        table = model.explain(start=start, end=end, **read_options(by, control, where, words))
    if format == Format.table:
        counts = table["explained_by"].value_counts()
        reasons = "".join(f"; {name}: {count:,}" for name, count in counts.items())
        print(
            printable(
                f"Findings: {len(table):,}; unexplained: {len(table) - counts.sum():,}{reasons}."
            )
        )
    print_top(table, top, format)


def examples(
    run: RunArgument,
    word: WordArgument,
    k: Annotated[int, typer.Option("-k", "--k", "--top", help="How many.")] = 10,
    period: Periods = None,
    where: Where = None,
    format: FormatOption = Format.table,
) -> None:
    """Quote the uses that best show a word's shift."""
    table = open_run(run).examples(word, k, period=period or None, where=read_where(where))
    print_table(table[[*table.columns.drop("text"), "text"]], format)


def trajectory(
    run: RunArgument,
    word: WordArgument,
    other: Annotated[str | None, typer.Argument(help="A word to compare it with.")] = None,
    where: Where = None,
    group: Group = None,
    baseline: Annotated[
        str | None,
        typer.Option(help="The period to drift from.", show_default="the first well measured"),
    ] = None,
    format: FormatOption = Format.table,
) -> None:
    """Follow a word's drift, or its similarity to another word, period by period."""
    table = open_run(run).trajectory(
        word, other, where=read_where(where), group=group, baseline=baseline
    )
    if other is None and format == Format.table:
        note(f"Drift is measured from {table.attrs['baseline']}.")
    print_table(table, format)


def community_changes(
    run: RunArgument,
    start: Start = None,
    end: End = None,
    column: Column = None,
    by: By = None,
    control: Control = None,
    where: Where = None,
    words: Words = None,
    top: TopOption = None,
    format: FormatOption = Format.table,
) -> None:
    """Show each word's change within each community."""
    with keeping_tables(find_run(run)) as model:
        table = model.community_changes(
            start, end, column=column, **read_options(by, control, where, words)
        )
    brief = ["word", "community", "change", "z", "q_value", "q_within", "count"]
    brief += ["changepoint", "first"]
    if table["z"].isna().all():  # it takes three communities
        brief.remove("z")
    print_findings(table, top, format, brief)


def differences(
    run: RunArgument,
    a: FirstGroup,
    b: SecondGroup = None,
    period: Periods = None,
    column: Column = None,
    by: By = None,
    control: Control = None,
    where: Where = None,
    words: Words = None,
    top: TopOption = None,
    format: FormatOption = Format.table,
) -> None:
    """Rank the words that two groups use differently, or one group and all the others."""
    model, options = open_run(run), read_options(by, control, where, words)
    groups = read_groups(model, column, a, b)
    table = model.differences(*groups, period or None, column=column, **options)
    brief = ["word", "score", "q_value", "count_a", "count_b", "collocates_a", "collocates_b"]
    brief += _if_room(_VERY_WIDE, "neighbors_a", "neighbors_b")
    print_findings(table, top, format, brief)
