"""The command that says what changed."""

from enum import StrEnum
from typing import Annotated, Any

import typer

from fastdbe.cli.change import By, Group, Where, read_where
from fastdbe.cli.options import Format, FormatOption, RunArgument, WordArgument
from fastdbe.cli.output import print_table, printable
from fastdbe.cli.questions import split_words
from fastdbe.run import open_run
from fastdbe.support.errors import InputError

QUOTED = 200  # characters of a quotation in the overview


class Part(StrEnum):
    senses = "senses"
    shares = "shares"
    examples = "examples"
    uses = "uses"


def _pairs(option: str, items: list[str] | None, form: str) -> list[tuple[str, str]]:
    pairs = [
        (name.strip(), rest.strip()) for name, _, rest in (i.partition("=") for i in items or ())
    ]
    for item, pair in zip(items or (), pairs, strict=True):
        if not all(pair):
            raise InputError(f"--{option} takes {form}, not {item!r}")
    return pairs


def senses(
    run: RunArgument,
    word: WordArgument,
    k: Annotated[
        int | None,
        typer.Option("-k", "--k", help="How many senses.", show_default="the uses decide"),
    ] = None,
    cue: Annotated[
        list[str] | None, typer.Option(help="`NAME=WORD,WORD`: a sense, and words that suggest it.")
    ] = None,
    merge: Annotated[list[str] | None, typer.Option(help="`SENSE+SENSE`: make them one.")] = None,
    rename: Annotated[list[str] | None, typer.Option(help="`OLD=NEW`, after any merging.")] = None,
    group: Group = None,
    where: Where = None,
    by: By = None,
    encoder: Annotated[
        str | None, typer.Option(help="A Hugging Face model's name or folder, to read the uses.")
    ] = None,
    examples: Annotated[int, typer.Option(min=1, help="Quotations of each sense.")] = 2,
    show: Annotated[
        Part | None,
        typer.Option(help="One table alone.", show_default="all but uses; senses in CSV and JSON"),
    ] = None,
    format: FormatOption = Format.table,
) -> None:
    """List a word's senses, with their shares over time and typical quotations."""
    model, cues = open_run(run), dict[str, list[str]]()
    for name, words in _pairs("cue", cue, "NAME=WORD,WORD"):
        cues.setdefault(name, []).extend(split_words(model, [words]))
    found = model.senses(
        word, k=k, cues=cues or None, where=read_where(where), by=by, encoder=encoder
    )
    for joined in merge or ():
        found = found.merge([name.strip() for name in joined.split("+")])
    found = found.rename(dict(_pairs("rename", rename, "OLD=NEW")))

    if format != Format.table or show:
        tables = {
            Part.senses: lambda: found.table,
            Part.shares: lambda: found.shares(group),
            Part.examples: lambda: found.examples(examples),
            Part.uses: lambda: found.uses.drop(columns="vector"),
        }
        print_table(tables[show or (Part.senses if group is None else Part.shares)](), format)
        return
    from fastdbe.change.answers import describe
    from fastdbe.corpus.passages import cut_passage

    table, shares = found.table, found.shares(group)
    print(printable(f"{table.attrs['count']:,} uses read. {' '.join(describe(table))}"))
    print_table(table)
    if len(table) > 1:
        print("\nShares, with 95% bands:")
        print_table(_side_by_side(shares))
    print()
    quoted = found.examples(examples)
    quoted["text"] = [cut_passage(use.text, use.start, QUOTED, "…") for use in quoted.itertuples()]
    print_table(quoted[[c for c in ("sense", "date", "work", "community", "text") if c in quoted]])


def _side_by_side(shares: Any) -> Any:
    """A row for each period with uses, and a column for each sense."""
    keys, shares = [c for c in ("group", "period") if c in shares], shares.dropna(subset="share")
    cells = [
        f"{row.share:4.0%}" + (f" ({row.low:.0%} to {row.high:.0%})" if row.low >= 0 else "")
        for row in shares.itertuples()
    ]
    rows = shares.assign(cell=cells).groupby(keys, sort=False)
    table = rows["count"].sum().rename("uses").reset_index()
    for name, own in shares.assign(cell=cells).groupby("sense", sort=False):
        table.insert(table.shape[1], name, own["cell"].tolist(), allow_duplicates=True)
    return table
