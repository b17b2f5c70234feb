"""The manual's generated reference. Building the site, which runs the tutorials, is left to .ci/run."""

import runpy
from pathlib import Path
from types import SimpleNamespace

import pytest

import polars_metrics as pm

ROOT = Path(__file__).parents[1]


@pytest.fixture(scope="module")
def pages(tmp_path_factory):
    docs = tmp_path_factory.mktemp("checkout") / "docs"
    (docs.parent / "examples").symlink_to(ROOT / "examples")
    runpy.run_path(str(ROOT / "docs/_extensions/reference.py"))["write"](SimpleNamespace(srcdir=docs))
    return {f"{path.parent.name}/{path.stem}": path.read_text("utf-8") for path in docs.rglob("*.md")}


def test_everything_public_has_a_row_and_a_page(pages):
    methods = [name for name in dir(pm.Metrics) if not name.startswith("_")]
    modules = {"pm": pm, "pm.plot": pm.plot, "pm.spark": pm.spark}
    functions = [f"{prefix}.{name}" for prefix, module in modules.items() for name in module.__all__]
    for folder, names in {"metrics": methods, "functions": functions}.items():
        for name in names:
            assert pages[f"{folder}/index"].count(f"\n| `{name}` |") == 1
            assert f"{folder}/{name}" in pages


@pytest.mark.parametrize(
    "row",
    [
        "| `auc` | score | 0 to 1 | 1 | `ci`, `versus` | no |",
        "| `r2` | number | \N{MINUS SIGN}\N{INFINITY} to 1 | 1 | `ci`, `versus` | without `ci` |",
        "| `max_error` | number | 0 to \N{INFINITY} | 0 | bootstrap | yes |",
        "| `roc_curve` | score | a curve |  | no | no |",
    ],
)
def test_the_table_of_metrics_states_the_declared_facts(pages, row):
    assert row in pages["metrics/index"]
