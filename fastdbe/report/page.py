"""Filling the templates. Autoescape is on, and no data is ever marked as safe."""

from __future__ import annotations

import base64
import hashlib
from collections.abc import Iterable
from contextlib import suppress
from functools import cache, partial
from importlib.resources import files
from pathlib import Path
from typing import TYPE_CHECKING, Any, cast

from markupsafe import Markup

from fastdbe import __version__, change
from fastdbe.change.answers import findings_of
from fastdbe.change.differences import between
from fastdbe.change.explain import explained
from fastdbe.corpus import Corpus
from fastdbe.report import numbers, overview
from fastdbe.report.arrivals import arrivals
from fastdbe.report.groups import choose_groups, own_usage, side_by_side
from fastdbe.report.screen import Screen
from fastdbe.report.words import gather
from fastdbe.sense.views import views_of
from fastdbe.support.errors import InputError, check_integer
from fastdbe.support.resources import together
from fastdbe.support.storage import StrPath, atomic_write
from fastdbe.usage import LEVEL, Scope, as_tuple, find_terms

if TYPE_CHECKING:
    from jinja2 import Environment

    from fastdbe.change.analysis import Analysis

MOST_LISTED = 2_000


def write_report(
    model: Analysis,
    path: StrPath,
    *,
    top: int = 100,
    words: str | Iterable[str] = (),
    examples: int = 3,
    groups: tuple[Any, Any] | None = None,
    column: str | None = None,
    title: str | None = None,
    held_out: Corpus | None = None,
) -> Path:
    """Write the findings as one HTML file that works offline, and return its path.

    What a model cannot tell, having one period or no corpus attached, is left out with a note.

    Args:
        top: How many ordinary words to list with their evidence, findings first. Names and numbers
            each get a quarter as many. A search also finds the figures of other words.
        words: Words or phrases to list as well, wherever they rank. No other word is shown that
            only one or two witnesses used.
        examples: Passages to quote from each side of a word's changepoint. With 0, the file holds
            no document text.
        groups, column: Two values of a column, or two lists of them, to set side by side. The
            defaults are the two largest, and the model's community.
        title: The page's title.
        held_out: Documents on which to judge the features, in place of the training text.

    >>> model.report("report.html", words=["mask", "vaccine"])
    PosixPath('report.html')
    """
    top = check_integer("top", top, 0, MOST_LISTED)
    examples = check_integer("examples", examples, 0, 50)
    if held_out is not None and not isinstance(held_out, Corpus):
        raise InputError(f"held_out must be a Corpus, not a {type(held_out).__name__}")
    chosen = find_terms(model, words) if (words := as_tuple(words)) else []
    asked, pair = [term.name for term in chosen], choose_groups(model, groups, column)
    style, script = _asset("report.css"), _asset("report.js")
    access = model.corpus.access if model.corpus is not None and examples else frozenset()
    with atomic_write(path, access) as temporary:
        quoted, threads = examples > 0, model.threads
        screen = _prepare(model, asked, pair)
        # The words' evidence is mostly Python, and the other parts mostly loops that free the GIL.
        changes, compared, new, own, features = together(
            threads,
            partial(gather, model, screen, top, chosen, examples),
            lambda: side_by_side(model, screen, *pair, asked, quoted) if pair else None,
            partial(arrivals, model, screen),
            partial(own_usage, model, screen, quoted),
            partial(overview.features, model, held_out),
        )
        template = _environment().get_template("report.html")
        page = template.render(
            title=title or "Which words changed",
            model=model,
            facts=overview.facts(model),
            changes=changes,
            arrivals=new,
            groups=compared,
            own=own,
            corpus=overview.corpus(model),
            features=features,
            settings=overview.settings(model),
            style=style,
            script=script,
            policy=f"default-src 'none'; style-src {_digest(style)}; script-src {_digest(script)}",
        )
        temporary.write_text(page, encoding="utf-8")
    return Path(path).expanduser()


def _prepare(model: Analysis, asked: list[str], pair: tuple[str, list[Any]] | None) -> Screen:
    """The screen, and all else that several parts need, so that no two threads compute it."""
    if model.corpus is None:
        return Screen(model, asked)

    def findings() -> None:
        with suppress(InputError):  # `gather` tells why there are none
            explained(model, findings_of(change.changes(model)).head(1))

    with model.analysing("a report") as usage:
        if pair:  # Wrong groups are refused at once.
            usage.design(between(model, pair[1][0], pair[1][1], None, pair[0], Scope())[0])
        usage.design()
        jobs = findings, partial(Screen, model, asked), partial(views_of, usage)
        return cast(Screen, together(usage.threads, *jobs)[1])


def model_summary(model: Analysis) -> str:
    """A short HTML summary for notebooks. It shows findings only if they are already computed."""
    table = model.tables.get("changes")
    template = _environment().get_template("summary.html")
    return template.render(
        model=model,
        facts=overview.facts(model),
        findings=None if table is None else findings_of(table),
    )


def _asset(name: str) -> Markup:
    return Markup(files(__package__).joinpath(name).read_text(encoding="utf-8"))


def _digest(source: str) -> str:
    """How a content security policy names the one inline script or style that it allows."""
    return f"'sha256-{base64.b64encode(hashlib.sha256(source.encode()).digest()).decode()}'"


@cache
def _environment() -> Environment:
    from jinja2 import Environment, PackageLoader, StrictUndefined

    environment = Environment(
        loader=PackageLoader("fastdbe", "report"),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.policies["json.dumps_kwargs"] = {"separators": (",", ":"), "ensure_ascii": False}
    environment.globals |= {"version": __version__, "level": LEVEL}
    environment.filters |= numbers.FILTERS
    return environment
