"""`fastdbe lm`: the community-conditioned language models. PyTorch loads on first use."""

from __future__ import annotations

from collections.abc import Mapping
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

import fastdbe
from fastdbe.cli.change import By as Witnesses
from fastdbe.cli.change import End, Start, print_findings
from fastdbe.cli.files import check_free
from fastdbe.cli.options import (
    Format,
    FormatOption,
    OverwriteOption,
    SeedOption,
    ThreadsOption,
    TopOption,
    defaults_of,
    given,
)
from fastdbe.cli.output import note, print_table
from fastdbe.cli.train import (
    Author,
    DateFormat,
    DayFirst,
    Encoding,
    Filename,
    Lemmas,
    Metadata,
    Names,
    On,
    Order,
    Phrases,
    Record,
    ShowProgress,
    Text,
    Time,
    Tokenizer,
    library_options,
    one_source,
)
from fastdbe.lm.settings import Settings
from fastdbe.model.folder import find_run
from fastdbe.support.errors import InputError
from fastdbe.support.storage import atomic_write

if TYPE_CHECKING:
    from fastdbe.corpus import Corpus
    from fastdbe.lm import LanguageModel

app = typer.Typer(help="Community-conditioned language models. They need PyTorch.")

_READING = (
    *("text", "time", "period", "author", "metadata"),
    *("min_count", "max_words", "encoding", "day_first", "tokenizer"),
    *("date_format", "order", "filename", "phrases", "record", "names", "on", "lemmas"),
)
_TRAINING = (
    *("architecture", "layer", "hidden", "length", "epochs", "learning_rate"),
    *("device", "threads", "seed", "progress"),
)

Sources = Annotated[
    list[str],
    typer.Argument(
        metavar="SOURCE...", help="Files, a quoted glob or a folder; a run; or a saved corpus."
    ),
]
ModelFile = Annotated[Path, typer.Argument(metavar="MODEL", help="A file from `lm train`.")]
OutFile = Annotated[Path, typer.Option("--out", "-o", help="The file to write.")]
By = Annotated[str | None, typer.Option(help="A row for each value of a column, or each period.")]
Device = Annotated[str | None, typer.Option(help="cpu or cuda.", show_default="a GPU if present")]


def _read(params: Mapping[str, Any], model: LanguageModel | None = None) -> Corpus:
    """The documents of SOURCE. Files are read as the model's own were, unless options differ."""
    from fastdbe.corpus.coding import options_like
    from fastdbe.corpus.store import INDEX

    names = list(params["source"])
    options = library_options({name: params.get(name) for name in _READING})
    folder = Path(names[0]).expanduser()
    is_run = (folder / "run.json").is_file()
    if len(names) == 1 and (is_run or (folder / INDEX).is_file()):
        corpus = fastdbe.Corpus.open(find_run(folder).corpus_path if is_run else folder)
        if "period" in options:
            corpus = corpus.with_period(options.pop("period"))
        if options:
            flag = next(iter(options)).replace("_", "-")
            raise InputError(f"{names[0]} has been read already, so --{flag} cannot apply to it")
        return corpus
    if model is not None:
        trained = model.coding.corpus_options
        if trained["tokenizer"] == "custom" and "tokenizer" not in options:
            raise InputError("the model was trained with its own tokenizer: give --tokenizer")
        options = options_like(trained, names) | {"min_count": 1} | options
    return fastdbe.Corpus.build(one_source(names), **options)


def _load(path: Path, params: Mapping[str, Any]) -> LanguageModel:
    return fastdbe.lm.load(path, device=params["device"], threads=params["threads"])


def _print_measure(result: Any, name: str, format: Format) -> None:
    import pandas as pd

    print_table(pd.DataFrame({name: [result]}) if isinstance(result, float) else result, format)


@app.command()
@defaults_of("fastdbe:Corpus.build")
def train(
    context: typer.Context,
    source: Sources,
    out: OutFile,
    overwrite: OverwriteOption = False,
    community: Annotated[str | None, typer.Option(help="The column to condition on.")] = None,
    compare: Annotated[
        bool,
        typer.Option(
            "--compare",
            help="Train a plain model too, and print the information gain on a held-out tenth.",
        ),
    ] = False,
    architecture: Annotated[str, typer.Option(help="lstm or transformer.")] = Settings.architecture,
    layer: Annotated[int, typer.Option(help="Where the community joins: 0 to 3.")] = Settings.layer,
    by_period: Annotated[
        bool, typer.Option("--by-period", help="A vector for each community and period.")
    ] = False,
    interaction: Annotated[str, typer.Option(help="add, gate or low-rank.")] = Settings.interaction,
    hidden: Annotated[int, typer.Option(help="The size of the states.")] = Settings.hidden,
    length: Annotated[int, typer.Option(help="Longer documents are split.")] = Settings.length,
    epochs: Annotated[int, typer.Option(help="The most passes.")] = Settings.epochs,
    learning_rate: Annotated[float | None, typer.Option(help="AdamW's rate.")] = None,
    period: Annotated[str | None, typer.Option(help="As for `fastdbe train`.")] = None,
    min_count: Annotated[int | None, typer.Option(help="Uses that a word needs.")] = None,
    max_words: Annotated[int | None, typer.Option(help="The largest vocabulary.")] = None,
    text: Text = None,
    time: Time = None,
    author: Author = None,
    metadata: Metadata = None,
    encoding: Encoding = None,
    day_first: DayFirst = None,
    date_format: DateFormat = None,
    order: Order = None,
    filename: Filename = None,
    record: Record = None,
    names: Names = None,
    on: On = None,
    tokenizer: Tokenizer = None,
    phrases: Phrases = None,
    lemmas: Lemmas = None,
    device: Device = None,
    threads: ThreadsOption = None,
    seed: SeedOption = Settings.seed,
    progress: ShowProgress = None,
    format: FormatOption = Format.table,
) -> None:
    """Train a language model, and save it as one file."""
    fit = fastdbe.lm.train
    check_free(out, overwrite)
    if compare and community is None:
        raise InputError("--compare needs --community")
    options = {name: context.params[name] for name in _TRAINING}
    with atomic_write(out) as temporary:  # an unwritable path fails before the work
        corpus = test = _read(context.params)
        if compare:
            corpus, test = corpus.split((0.9, 0.1), **given(seed=seed))
        model = fit(
            corpus, community=community, by_period=by_period, interaction=interaction, **options
        )
        model.save(temporary)
    perplexity = model.history["perplexity"].min()
    note(f"Validation perplexity {perplexity:.2f} at epoch {model.best_epoch}. Saved in {out}")
    if compare:
        from fastdbe.lm.measures import comparison

        print_table(comparison(fit(corpus, **options), model, test), format)


@app.command()
def perplexity(
    context: typer.Context,
    model: ModelFile,
    source: Sources,
    by: By = None,
    metadata: Metadata = None,
    encoding: Encoding = None,
    day_first: DayFirst = None,
    date_format: DateFormat = None,
    order: Order = None,
    filename: Filename = None,
    record: Record = None,
    names: Names = None,
    on: On = None,
    tokenizer: Tokenizer = None,
    device: Device = None,
    threads: ThreadsOption = None,
    format: FormatOption = Format.table,
) -> None:
    """Print a model's perplexity on some documents."""
    loaded = _load(model, context.params)
    _print_measure(loaded.perplexity(_read(context.params, loaded), by=by), "perplexity", format)


@app.command()
def gain(
    context: typer.Context,
    plain: Annotated[Path, typer.Argument(help="A model trained without --community.")],
    conditioned: Annotated[Path, typer.Argument(help="A model trained with it.")],
    source: Sources,
    by: By = None,
    metadata: Metadata = None,
    encoding: Encoding = None,
    day_first: DayFirst = None,
    date_format: DateFormat = None,
    order: Order = None,
    filename: Filename = None,
    record: Record = None,
    names: Names = None,
    on: On = None,
    tokenizer: Tokenizer = None,
    device: Device = None,
    threads: ThreadsOption = None,
    format: FormatOption = Format.table,
) -> None:
    """Print the information gain on documents that neither model was trained on."""
    first, second = _load(plain, context.params), _load(conditioned, context.params)
    result = fastdbe.lm.information_gain(first, second, _read(context.params, second), by=by)
    _print_measure(result, "information_gain", format)


@app.command()
def classify(
    context: typer.Context,
    model: ModelFile,
    messages: Annotated[list[str], typer.Argument(help="Texts, each in quotes.")],
    period: Annotated[str | None, typer.Option(help="When they were written.")] = None,
    prior: Annotated[str | None, typer.Option(help="training, unless you give uniform.")] = None,
    top: Annotated[int, typer.Option(min=0, help="Communities for each text; 0 for all.")] = 5,
    tokenizer: Tokenizer = None,
    device: Device = None,
    threads: ThreadsOption = None,
    format: FormatOption = Format.table,
) -> None:
    """Print P(community | message)."""
    import pandas as pd

    split = library_options({"tokenizer": tokenizer}).get("tokenizer")
    texts: list[Any] = messages if split is None else [split(text) for text in messages]
    table = _load(model, context.params).community_probabilities(
        texts, **given(period=period, prior=prior)
    )
    rows = [
        (message, community, probability)
        for message, (_, row) in zip(messages, table.iterrows(), strict=True)
        for community, probability in row.nlargest(top or len(row)).items()
    ]
    print_table(pd.DataFrame(rows, columns=["message", "community", "probability"]), format)


@app.command()
def changes(
    context: typer.Context,
    model: ModelFile,
    source: Sources,
    method: Annotated[str | None, typer.Option(help="uses, unless you give vectors.")] = None,
    community: Annotated[
        str | None, typer.Option(help="The column of communities.", show_default="the model's")
    ] = None,
    start: Start = None,
    end: End = None,
    by: Witnesses = None,
    top: TopOption = None,
    metadata: Metadata = None,
    encoding: Encoding = None,
    day_first: DayFirst = None,
    date_format: DateFormat = None,
    order: Order = None,
    filename: Filename = None,
    record: Record = None,
    names: Names = None,
    on: On = None,
    tokenizer: Tokenizer = None,
    device: Device = None,
    threads: ThreadsOption = None,
    progress: ShowProgress = None,
    format: FormatOption = Format.table,
) -> None:
    """List the words that changed in one community unlike in the others."""
    loaded = _load(model, context.params)
    table = loaded.community_changes(
        start,
        end,
        corpus=_read(context.params, loaded),
        community=community,
        by=by,
        progress=progress,
        **given(method=method),
    )
    brief = ["word", "community", "change", "z", "q_value", "count", "changepoint"]
    print_findings(table, top, format, [name for name in brief if table[name].notna().any()])


@app.command()
def plot(
    model: ModelFile,
    out: OutFile,
    communities: Annotated[
        list[str] | None,
        typer.Option("--community", help="One to show; repeat it.", show_default="the 20 largest"),
    ] = None,
    overwrite: OverwriteOption = False,
) -> None:
    """Draw the community vectors and how they move, as PNG, SVG or PDF."""
    check_free(out, overwrite)
    if out.suffix.lower() not in (".png", ".svg", ".pdf"):
        raise InputError(f"--out must end in .png, .svg or .pdf, unlike {out}")
    figure = fastdbe.lm.load(model, device="cpu").plot(communities or None)
    with atomic_write(out) as temporary:
        figure.savefig(temporary, dpi=150)
    note(f"Wrote {out}")
