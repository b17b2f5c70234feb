"""Imports point down the list of layers in docs/architecture.md."""

import ast
from pathlib import Path

import polars_metrics

PACKAGE = Path(polars_metrics.__file__).parent
LAYERS = [
    "_tables",
    "spark",
    "_pages",
    "plot",
    "_slices",
    "_bootstrap",
    "_tally",
    "_tuning",
    "_reports",
    "_results",
    "_metrics",
    "_inference",
    "_kernels",
    "_inputs",
    "_core",
]
depth = LAYERS.index


def imports(path):
    for node in ast.walk(ast.parse(path.read_text("utf-8"))):
        if isinstance(node, ast.ImportFrom):
            yield from (f"{node.module}.{alias.name}".split(".") for alias in node.names)
        elif isinstance(node, ast.Import):
            yield from (alias.name.split(".") for alias in node.names)


def test_no_module_imports_a_layer_above_its_own():
    edges = [
        (path.relative_to(PACKAGE), name[1])
        for path in PACKAGE.rglob("*.py")
        for name in imports(path)
        if name[0] == "polars_metrics" and name[1] != "__version__" and path != PACKAGE / "__init__.py"
    ]
    assert len(edges) > 500
    assert [(path, part) for path, part in edges if depth(part) < depth(Path(path.parts[0]).stem)] == []


def test_formulas_know_nothing_of_rivals():
    families = [
        path for path in (PACKAGE / "_metrics").rglob("*.py") if "(Family):" in path.read_text("utf-8")
    ]
    assert len(families) > 20
    assert [path.name for path in families if '"versus"' in path.read_text("utf-8")] == ["horizon.py"]
