"""`fastdbe demo`: the whole path from text to findings, on data that needs no download."""

from pathlib import Path
from time import perf_counter
from typing import Annotated

import typer

import fastdbe
from fastdbe.cli.change import print_changes
from fastdbe.cli.options import (
    Format,
    OverwriteOption,
    SeedOption,
    ThreadsOption,
    defaults_of,
    given,
)
from fastdbe.cli.output import print_table, printable
from fastdbe.cli.train import summarize
from fastdbe.model.folder import new_run, read_manifest
from fastdbe.run import save_run
from fastdbe.support.errors import InputError


@defaults_of("fastdbe:train")
def demo(
    out: Annotated[
        Path, typer.Option("--out", "-o", metavar="RUN", help="The folder to write.")
    ] = Path("fastdbe-demo"),
    overwrite: OverwriteOption = False,
    threads: ThreadsOption = None,
    seed: SeedOption = None,
) -> None:
    """Train on the State of the Union addresses, write a report, and show what changed."""
    from fastdbe.change import period_neighbors
    from fastdbe.demo import SOURCE, WORDS, addresses

    began = perf_counter()
    try:
        overwrite = overwrite or read_manifest(out)["settings"].get("source") == [SOURCE]
    except InputError:
        overwrite = False
    with new_run(out, overwrite=overwrite) as run:
        corpus = addresses(threads=threads)
        print(SOURCE, flush=True)
        model = fastdbe.train(corpus, threads=threads, **given(seed=seed))
        table = model.changes()
        save_run(run, model, source=[SOURCE])
    summarize(model, out, began)
    for word in WORDS:
        print(f'\nThe neighbours of "{word}", by its contexts:')
        print_table(period_neighbors(model, word))
    with run.output(run.report_path.name) as path:
        model.report(path, title="State of the Union addresses")
    print("\n" + printable(f"The full report, for your browser: {run.report_path.resolve()}"))
    print("\nThe words that changed most:")
    print_changes(model, table, 15, Format.table)
