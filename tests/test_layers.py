"""Imports point down the layers of docs/contributing.md, wherever in a file they stand."""

import ast
import inspect
import re
from collections import defaultdict
from graphlib import TopologicalSorter
from pathlib import Path

import pytest

import fastdbe

ROOT = Path(__file__).parent.parent
PACKAGE = ROOT / "fastdbe"
HOMES = fastdbe._HOMES | {"InputError": "support.errors"}


def documented_layers():
    """The number of each top-level module's layer, from the table in the manual."""
    text = (ROOT / "docs" / "contributing.md").read_text()
    rows = re.findall(r"^\| (\d+) \| (.*?) \|", text, re.MULTILINE)
    return {name: int(n) for n, cell in rows for name in re.findall(r"`(\w+)(?:/|\.py)`", cell)}


def reached(source, package):
    """The dotted names in fastdbe that some source reaches, by import or as `fastdbe.name`."""
    for node in ast.walk(ast.parse(source)):
        if isinstance(node, ast.Import):
            paths = [alias.name for alias in node.names]
        elif isinstance(node, ast.ImportFrom):
            base = package[: len(package) + 1 - node.level] if node.level else ()
            paths = [".".join([*base, *filter(None, [node.module]), a.name]) for a in node.names]
        elif isinstance(node, ast.Attribute) and getattr(node.value, "id", "") == "fastdbe":
            paths = [f"fastdbe.{node.attr}"]
        else:
            continue
        for top, *rest in (path.split(".") for path in paths):
            if top == "fastdbe" and rest and rest != ["__version__"]:
                yield ".".join([HOMES.get(rest[0], rest[0]), *rest[1:]])


def imported(source, package):
    """The same, as top-level parts of fastdbe."""
    return (name.split(".")[0] for name in reached(source, package))


def module_imports():
    """The modules that each module imports. A compiled one is read from its stub."""
    paths = {
        ".".join(path.relative_to(PACKAGE).with_suffix("").parts).removesuffix(".__init__"): path
        for path in [*PACKAGE.rglob("*.py"), *PACKAGE.rglob("*.pyi")]
    }
    graph = {}
    for module, path in paths.items():
        names = reached(path.read_text(), path.relative_to(ROOT).parts[:-1])
        graph[module] = {name if name in paths else name.rpartition(".")[0] for name in names}
    return graph


def test_no_modules_import_each_other():
    graph = module_imports()
    assert graph["engine.job"] >= {"engine._kernel", "engine.parameters"}
    TopologicalSorter(graph).prepare()  # Its error lists the cycle.


def test_no_parts_of_one_layer_import_each_other():
    graph = defaultdict(set)
    for module, others in module_imports().items():
        part = module.split(".")[0]
        graph[part] |= {other.split(".")[0] for other in others} - {part}
    assert "engine" in graph["training"]
    TopologicalSorter(graph).prepare()


def test_no_import_points_up_a_layer():
    layers, upward = documented_layers(), []
    for path in PACKAGE.rglob("*.py"):
        parts = path.relative_to(ROOT).with_suffix("").parts
        if parts[1] != "__init__":
            names = imported(path.read_text(), parts[:-1])
            upward += [(path.name, name) for name in names if layers[name] > layers[parts[1]]]
    assert not upward


@pytest.mark.parametrize(
    "source",
    [
        "def f():\n    from fastdbe.model.model import Model",
        "if TYPE_CHECKING:\n    from fastdbe import Model",
        "import fastdbe\nfastdbe.train",
        "from .. import model",
    ],
)
def test_hidden_imports_are_seen(source):
    assert list(imported(source, ("fastdbe", "usage"))) == ["model"]


def test_every_method_of_a_model_shows_its_options():
    for name, method in inspect.getmembers(fastdbe.Model, inspect.isfunction):
        if not name.startswith("_"):
            hidden = [
                str(p) for p in inspect.signature(method).parameters.values() if "*" in str(p)
            ]
            # `update` passes the options of reading on to `Corpus.build`.
            assert [p for p in hidden if not p.startswith("**reading")] == [], name
            assert method.__doc__, name


def test_other_layers_import_only_the_interface_of_usage():
    inside = [
        path.name
        for path in PACKAGE.rglob("*.py")
        if path.parent.name != "usage" and re.search(r"fastdbe\.usage\.\w", path.read_text())
    ]
    assert not inside
