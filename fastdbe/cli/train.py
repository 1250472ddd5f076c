"""Commands that make a run: `train` and `update`."""

from __future__ import annotations

import os
import pkgutil
from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path
from time import perf_counter
from typing import TYPE_CHECKING, Annotated, Any

import typer

import fastdbe
from fastdbe.cli.change import keep_tables
from fastdbe.cli.config import FEATURE_TABLES, load_config
from fastdbe.cli.features import requested_features
from fastdbe.cli.options import OverwriteOption, RunArgument, SeedOption, ThreadsOption, defaults_of
from fastdbe.cli.output import printable
from fastdbe.model.folder import new_run, read_manifest
from fastdbe.run import open_run, save_run
from fastdbe.support.errors import InputError

if TYPE_CHECKING:
    from fastdbe.model.model import Model

_AS_GIVEN = (
    *("text", "time", "metadata", "min_count", "max_words", "encoding", "day_first"),
    *("date_format", "format", "filename", "record"),
    *("dim", "window", "negatives", "epochs", "warmup", "learning_rate", "block"),
    *("dynamic", "bias", "attention", "side", "community", "pretrained"),
    *("threads", "seed", "progress", "checkpoint"),
)


def _panel(title: str) -> Any:
    def option(help: str, shown: str | bool = False, *names: str, **more: Any) -> Any:
        return typer.Option(*names, help=help, show_default=shown, rich_help_panel=title, **more)

    return option


_reading, _model, _feature = _panel("Reading"), _panel("Model"), _panel("Features")

Sources = Annotated[
    list[str], typer.Argument(metavar="SOURCE", help="Files, a quoted glob or a folder.")
]
Out = Annotated[Path, typer.Option("--out", "-o", metavar="RUN", help="The folder to write.")]
Text = Annotated[str | None, _reading("The column of text.", "text, or the like")]
Time = Annotated[
    str | None, _reading("The column of dates, or YEAR+MONTH+DAY.", "time, or the like")
]
Author = Annotated[str | None, _reading("The column of authors, or none.", "author, or the like")]
Metadata = Annotated[
    Path | None, _reading("A table with a row for each author, file or other key.")
]
On = Annotated[
    str | None, _reading("The metadata's key: COLUMN, or OWN,THEIRS.", "the one column that fits")
]
Record = Annotated[str | None, _reading("The element of XML that is a document.", "found in TEI")]
Names = Annotated[
    str | None, _reading("The columns of a table without a header, with commas between.")
]
Columns = Annotated[
    str | None,
    _reading("The other columns to keep, with commas between, or none.", "all"),
]
Lemmas = Annotated[
    str | None,
    _reading(
        "own, for the files' own; a language such as de; a table of forms and lemmas; or "
        "MODULE:FUNCTION."
    ),
]
Encoding = Annotated[str | None, _reading("The files' encoding, such as cp1252.", "UTF-8")]
DayFirst = Annotated[
    bool | None,
    _reading("How to read 01/02/2018.", "as the dates show", "--day-first/--month-first"),
]
DateFormat = Annotated[
    str | None, _reading("A strptime pattern such as %d.%m.%Y, or an epoch's unit such as ms.")
]
Order = Annotated[str | None, _reading("Named periods from first to last, with commas between.")]
SourceFormat = Annotated[
    str | None,
    _reading(
        "text, lines, documents, csv, json, parquet, arrow, excel, xml, conllu or vertical.",
        "by suffix",
    ),
]
Filename = Annotated[
    str | None, _reading("Columns from the files' names, as in '{time}-{author}-{title}.txt'.")
]
Phrases = Annotated[
    str | None, _reading("auto; phrases with commas between; or a file with one on each line.")
]
Tokenizer = Annotated[
    str | None, _reading("MODULE:FUNCTION that splits a text into words, such as jieba:lcut.")
]
ShowProgress = Annotated[
    bool | None,
    typer.Option("--progress/--no-progress", help="Show a bar.", show_default="on a terminal"),
]


@defaults_of("fastdbe:train", "fastdbe:Corpus.build")
def train(
    context: typer.Context,
    source: Sources,
    out: Out,
    overwrite: OverwriteOption = False,
    config: Annotated[
        Path | None,
        typer.Option(
            callback=load_config,
            is_eager=True,
            help="A TOML file of settings. Options win over it.",
        ),
    ] = None,
    threads: ThreadsOption = None,
    seed: SeedOption = None,
    progress: ShowProgress = None,
    checkpoint: Annotated[
        Path | None, typer.Option(help="A file from which the same command resumes.")
    ] = None,
    text: Text = None,
    time: Time = None,
    period: Annotated[
        str | None,
        _reading(
            "year, half, quarter, month, week, day; a number of years; boundaries with commas "
            "between; or none, for the column's own values.",
        ),
    ] = None,
    author: Author = None,
    metadata: Metadata = None,
    min_count: Annotated[int | None, _reading("Uses that a word needs.")] = None,
    max_words: Annotated[int | None, _reading("The largest vocabulary.")] = None,
    encoding: Encoding = None,
    day_first: DayFirst = None,
    date_format: DateFormat = None,
    order: Order = None,
    format: SourceFormat = None,
    filename: Filename = None,
    record: Record = None,
    names: Names = None,
    columns: Columns = None,
    on: On = None,
    tokenizer: Tokenizer = None,
    lemmas: Lemmas = None,
    phrases: Phrases = None,
    paper: Annotated[bool, _model("Start from the paper's settings.", False, "--paper")] = False,
    dim: Annotated[int | None, _model("Coordinates in a word vector.")] = None,
    window: Annotated[int | None, _model("Context words on each side.")] = None,
    negatives: Annotated[int | None, _model("Words that compete with each observed one.")] = None,
    epochs: Annotated[int | None, _model("Passes over the corpus, with the warm-up.")] = None,
    warmup: Annotated[float | None, _model("The share of the epochs that sees no dates.")] = None,
    smoothing: Annotated[
        str | None, _model("auto: the evidence sets each word's prior. Else one λ for all.")
    ] = None,
    subsample: Annotated[str | None, _model("Thin words above this share; 0 keeps all.")] = None,
    learning_rate: Annotated[float | None, _model("The first step size.")] = None,
    block: Annotated[int | None, _model("Positions that share their negatives.")] = None,
    dynamic: Annotated[
        bool | None,
        _model("A vector for each period, or one for all.", False, "--dynamic/--static"),
    ] = None,
    bias: Annotated[bool | None, _model("Let a bias take up frequency.")] = None,
    community: Annotated[str | None, _model("A column whose values get their own offsets.")] = None,
    shrinkage: Annotated[
        str | None, _model("How firmly vectors are held near zero: λ0, or none for λ/1000.")
    ] = None,
    pretrained: Annotated[Path | None, _model("A word2vec file to start from.")] = None,
    features: Annotated[
        list[str] | None,
        _feature(
            "Columns to condition on. Repeat it, or use commas.", False, "--feature", "--features"
        ),
    ] = None,
    author_feature: Annotated[
        bool, _feature("A learned vector for each author.", False, "--author-feature")
    ] = False,
    income: Annotated[str | None, _feature("A column of incomes, cut into nine classes.")] = None,
    network: Annotated[bool, _feature("The graph of @mentions.", False, "--network")] = False,
    edges: Annotated[Path | None, _feature("An edge list, in place of mentions.")] = None,
    handle: Annotated[str | None, _feature("The column of handles.", "found")] = None,
    interest: Annotated[bool, _feature("Each author's top words.", False, "--interest")] = False,
    by_period: Annotated[
        bool, _feature("Build network and interest for each period.", False, "--by-period")
    ] = False,
    topic: Annotated[str | None, _feature("A column of labels or, with --videos, links.")] = None,
    videos: Annotated[Path | None, _feature("A table of YouTube videos' categories.")] = None,
    vectors: Annotated[
        list[str] | None, _feature("COLUMN=FILE: your own vectors for a column's values.")
    ] = None,
    attention: Annotated[str | None, _feature("sum, self, context or observed.")] = None,
    side: Annotated[str | None, _feature("Where features join: context or target.")] = None,
) -> None:
    """Train a model on dated text, and save it with its corpus as a run."""
    began = perf_counter()
    options = dict(fastdbe.PAPER if paper else {}) | library_options(context.params)
    with new_run(out, overwrite=overwrite) as run:
        wanted = requested_features(context.params, context.meta.get(FEATURE_TABLES, ()))
        model = fastdbe.train(one_source(source), features=wanted, path=run.corpus_path, **options)
        save_run(run, model, source=source, metadata=metadata)
    if "words" in model.evidence:  # training has read the uses, and a later command would again
        with suppress(InputError):  # there may be no table, as with text in a single period
            model.changes()
            keep_tables(run, model)
    summarize(model, out, began)


def update(
    context: typer.Context,
    run: RunArgument,
    source: Sources,
    out: Out,
    overwrite: OverwriteOption = False,
    text: Text = None,
    time: Time = None,
    author: Author = None,
    metadata: Metadata = None,
    encoding: Encoding = None,
    day_first: DayFirst = None,
    date_format: DateFormat = None,
    order: Order = None,
    format: SourceFormat = None,
    filename: Filename = None,
    record: Record = None,
    names: Names = None,
    columns: Columns = None,
    on: On = None,
    tokenizer: Tokenizer = None,
    lemmas: Lemmas = None,
    epochs: Annotated[
        int | None, typer.Option(help="Passes over the new text.", show_default="the run's")
    ] = None,
    threads: ThreadsOption = None,
    progress: ShowProgress = None,
) -> None:
    """Add later periods to a run. Its earlier periods stay as they are.

    The new text is read as the run's was, with its authors' metadata, but give --tokenizer again.
    """
    began = perf_counter()
    earlier = read_manifest(run)["settings"]
    with new_run(out, overwrite=overwrite) as new:
        model = open_run(run).update(one_source(source), **library_options(context.params))
        save_run(new, model, source=[*earlier.get("source", ()), *source], metadata=metadata)
    summarize(model, out, began, "Updated to")


def summarize(model: Model, out: Path, began: float, done: str = "Trained on") -> None:
    """Say what was trained on and where it lies."""
    from fastdbe.corpus.readers.roles import name_roles

    corpus, periods = model.require_corpus("a run"), model.periods
    span = f"{len(periods)} periods ({periods[0]} to {periods[-1]})"
    print(
        printable(
            f"{done} {len(corpus):,} documents in {perf_counter() - began:.1f} s: "
            f"{corpus.n_tokens:,} tokens, {len(model.words):,} words, "
            f"{span if len(periods) > 1 else f'1 period ({periods[0]})'}. "
            f"Columns: {name_roles(corpus.options)}. Saved in {out}"
        )
    )


def one_source(names: list[str]) -> str | list[str]:
    """The SOURCE arguments as `Corpus.build` takes them."""
    return names[0] if len(names) == 1 else names


def library_options(given: Mapping[str, Any]) -> dict[str, Any]:
    """The options that were given, as the library takes them. The rest keep its defaults."""
    readers: dict[str, Any] = {"period": _period, "tokenizer": _function}
    readers |= {"author": _author, "order": _items, "phrases": _phrases}
    readers |= {"names": _items, "on": _items, "lemmas": _lemmas, "columns": _columns}
    readers |= dict.fromkeys(("smoothing", "subsample", "shrinkage"), _number)
    options = {name: given[name] for name in (*_AS_GIVEN, *readers) if given.get(name) is not None}
    return options | {name: readers[name](options[name]) for name in readers.keys() & options}


def _author(text: str) -> str | bool:
    return False if text.lower() in ("none", "false") else text


def _items(text: str) -> list[str]:
    return [item.strip() for item in text.removesuffix(",").split(",")]


def _columns(text: str) -> list[str]:
    return [] if text.strip().lower() in ("", "none") else _items(text)


def _phrases(text: str) -> str | list[str]:
    from fastdbe.corpus.readers.opening import open_text, reading

    if text == "auto":
        return text
    if " " in text.strip() and not os.path.isfile(os.path.expanduser(text)):
        return _items(text)
    with reading(text), open_text(os.path.expanduser(text), None) as (file, _):
        return file.read().splitlines()


def _lemmas(text: str) -> Any:
    from fastdbe.corpus.readers.header import wanted_keys
    from fastdbe.corpus.readers.request import Request
    from fastdbe.corpus.readers.sources import read_columns

    if text.lower() in ("own", "true", "none", "false"):
        return text.lower() in ("own", "true")
    if text.isalpha():
        return text
    if ":" in text and not os.path.exists(text):
        return _function(text, "--lemmas")
    table = read_columns(text, Request(wanted_keys(), names=["form", "lemma"]))
    return {form: lemma for form, lemma in zip(*table.values(), strict=True) if form and lemma}


def _period(text: str) -> Any:
    if text.isdecimal():
        return int(text)
    if "," in text or text[:4].isdecimal():
        return _items(text)
    return None if text.lower() == "none" else text


def _number(text: str) -> float | str | None:
    try:
        return float(text)
    except ValueError:
        return None if text.lower() == "none" else text


def _function(name: str, option: str = "--tokenizer") -> Any:
    try:
        return pkgutil.resolve_name(name)
    except (ImportError, AttributeError, ValueError) as error:
        raise InputError(f"{option} takes an importable MODULE:FUNCTION ({error})") from error
