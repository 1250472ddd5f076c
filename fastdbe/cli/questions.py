"""Commands for the questions that follow a finding: why, along what, and among whom."""

from typing import Annotated, Any

import typer

from fastdbe.cli.change import (
    By,
    Column,
    Control,
    End,
    FirstGroup,
    Group,
    Periods,
    SecondGroup,
    Start,
    Where,
    Words,
    print_findings,
    read_groups,
    read_options,
    read_where,
)
from fastdbe.cli.options import (
    Format,
    FormatOption,
    RunArgument,
    TopOption,
    WordArgument,
    defaults_of,
    given,
)
from fastdbe.cli.output import print_table, print_top, printable
from fastdbe.run import open_run

WordsArgument = Annotated[list[str], typer.Argument(metavar="WORD...", help="Words or phrases.")]


def _print_with_method(table: Any, format: Format) -> None:
    from fastdbe.change.answers import describe

    if format == Format.table:
        print(printable(" ".join(describe(table))))
    print_table(table, format)


def split_words(model: Any, items: list[str]) -> list[str]:
    """The words of some lists with commas between. A word of the vocabulary may hold a comma."""
    lists = ([item] if model.find_word(item) >= 0 else item.split(",") for item in items)
    return [word.strip() for words in lists for word in words if word.strip()]


@defaults_of("fastdbe:Model.collocates")
def collocates(
    run: RunArgument,
    word: WordArgument,
    period: Periods = None,
    where: Where = None,
    k: Annotated[int | None, typer.Option("-k", "--k", "--top", help="How many.")] = None,
    format: FormatOption = Format.table,
) -> None:
    """List the context words that set some uses of a word apart from its others."""
    table = open_run(run).collocates(word, period or None, where=read_where(where), **given(k=k))
    print_table(table, format)


def axis(
    run: RunArgument,
    words: WordsArgument,
    low: Annotated[list[str], typer.Option(help="Words of the pole at -1, with commas between.")],
    high: Annotated[list[str], typer.Option(help="Words of the pole at 1.")],
    group: Group = None,
    where: Where = None,
    control: Control = None,
    by: By = None,
    format: FormatOption = Format.table,
) -> None:
    """Place words between two lists of pole words, period by period."""
    model = open_run(run)
    low, high = split_words(model, low), split_words(model, high)
    options = read_options(by, control, where, words)
    table = model.axis(low=low, high=high, group=group, **options)
    for end, position in (("low", "-1"), ("high", "1")) if format == Format.table else ():
        print(printable(f"Towards {position}: {', '.join(table.attrs[f'collocates_{end}'])}"))
    _print_with_method(table, format)


def polarization(
    run: RunArgument,
    a: FirstGroup,
    b: SecondGroup = None,
    column: Column = None,
    by: By = None,
    control: Control = None,
    where: Where = None,
    words: Words = None,
    mix: Annotated[
        str | None,
        typer.Option(
            metavar="COLUMN",
            help="A column whose shares within each group are held fixed over time, or `none`.",
            show_default="the community, if the groups are made of communities",
        ),
    ] = None,
    format: FormatOption = Format.table,
) -> None:
    """Measure how far apart two groups' usage is, period by period."""
    model, options = open_run(run), read_options(by, control, where, words)
    groups = read_groups(model, column, a, b)
    table = model.polarization(*groups, column=column, mix=[] if mix == "none" else mix, **options)
    if format == Format.table and table.attrs["mix"]:
        print(printable(f"Each group keeps one mix of {table.attrs['mix']} in all periods."))
    _print_with_method(table, format)


def frequency_changes(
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
    """Rank the words that arrive, spread or fade."""
    table = open_run(run).frequency_changes(start, end, **read_options(by, control, where, words))
    brief = ["word", "change", "changepoint", "q_value", "count_before", "count_after"]
    print_findings(table, top, format, brief)


def frequencies(
    run: RunArgument,
    words: WordsArgument,
    group: Group = None,
    where: Where = None,
    format: FormatOption = Format.table,
) -> None:
    """Count words or phrases, period by period."""
    print_table(open_run(run).frequencies(words, where=read_where(where), group=group), format)


def uses(
    run: RunArgument,
    word: WordArgument,
    period: Periods = None,
    where: Where = None,
    top: TopOption = None,
    format: FormatOption = Format.table,
) -> None:
    """List every use of a word.

    CSV and JSON also have each document's columns, and each use's context vector.
    """
    import numpy as np
    import pandas as pd

    table = open_run(run).uses(word, period=period or None, where=read_where(where))
    if format == Format.table:
        table = table[["period", "date", "row", "text"]]
    elif format == Format.csv and len(table):  # a column for each coordinate, as R and Stata read
        vectors = pd.DataFrame(np.stack(table.pop("vector")).astype(float).round(6))
        table = pd.concat([table, vectors.add_prefix("vector_")], axis=1)
    print_top(table, top, format)
