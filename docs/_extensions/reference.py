"""Write docs/reference/ from the package: the table of metrics, and a page for each method and function."""

import ast
import inspect
import math
import shutil
from collections.abc import Callable, Iterable, Iterator
from pathlib import Path
from typing import get_args

import polars_metrics as pm
from polars_metrics._core.declarations import DECLARATIONS, Declaration, Task

MODULES = {
    "pm": ("Tables and helpers", pm),
    "pm.plot": ("Charts", pm.plot),
    "pm.spark": ("Spark", pm.spark),
}
PREDICTIONS = {
    "decision": "label or score",
    "score": "score",
    "probability": "probability",
    "number": "number",
    "interval": "list of two ends",
    "distribution": "list of draws",
    "risk": "risk",
    "forecast": "risk by a time",
    "forecasts": "list of risks",
    "time": "time",
    "any": "any",
}
LEGEND = """\
Every metric is a method of `Expr.metrics`, as in `pl.col("pred").metrics.auc("y")`, and has a page with its
formula, arguments and example.

| Column | Meaning |
| --- | --- |
| Prediction | what the column before `.metrics` holds; a score becomes a label at `threshold=` |
| Range, Best | the possible values and the ideal one, with the default options |
| Interval | `ci` for an interval and `versus` for a paired test, or else `pm.bootstrap` |
| Streams | whether it [keeps only sums in memory](/limits.md#what-streams), with the default options |
"""
SHARED = """\
[Conventions](/conventions.md) has the rules for nulls and labels that all metrics share.
See also [Weights](/weights.md), and [Uncertainty](/uncertainty.md) for the method behind each interval.
"""


def functions() -> dict[str, Callable]:
    """Everything public but the methods, by the name that users type."""
    return {
        f"{prefix}.{name}": getattr(module, name)
        for prefix, (_, module) in MODULES.items()
        for name in module.__all__
    }


def _number(value: float) -> str:
    return f"{value:g}".replace("inf", "\N{INFINITY}").replace("-", "\N{MINUS SIGN}")


def _interval(metric: Declaration) -> str:
    if taken := [
        f"`{option}`" for option in ("ci", "versus") if option in metric.arguments
    ]:
        return ", ".join(taken)
    return (
        "bootstrap"
        if metric.gives != "curve" and "weight" in metric.arguments
        else "no"
    )


def facts(metric: Declaration) -> dict[str, str]:
    low, high = metric.bounds
    span = (
        "any"
        if math.isinf(low) and math.isinf(high)
        else f"{_number(low)} to {_number(high)}"
    )
    streams = "yes" if metric.interval_streams else "without `ci`"
    return {
        "Prediction": PREDICTIONS[metric.reads],
        "Range": span if metric.gives == "number" else f"a {metric.gives}",
        "Best": "" if metric.best is None else _number(metric.best),
        "Interval": _interval(metric),
        "Streams": streams if metric.streams else "no",
    }


def _table(rows: list[dict[str, str]], style: str = "compact") -> str:
    lines = [rows[0], ["---"] * len(rows[0]), *(row.values() for row in rows)]
    body = "".join(f"| {' | '.join(line)} |\n" for line in lines)
    return f"```{{table}}\n:class: {style}\n\n{body}```\n"


def _contents(pages: Iterable[str]) -> str:
    return (
        "```{toctree}\n:hidden:\n\n" + "".join(f"{page}\n" for page in pages) + "```\n"
    )


def _autodoc(kind: str, path: str) -> str:
    return f"```{{eval-rst}}\n.. auto{kind}:: {path}\n```\n"


def _summary(docstring: str) -> str:
    return " ".join(docstring.partition("\n\n")[0].split()).replace("|", r"\|")


def _metric_pages() -> Iterator[tuple[str, list[str]]]:
    overview = ["# All metrics", LEGEND]
    order = list(PREDICTIONS)
    for task in get_args(Task):
        heading = "Any task" if task == "any" else task.capitalize()
        metrics = [metric for metric in DECLARATIONS.values() if metric.task == task]
        metrics.sort(key=lambda metric: (order.index(metric.reads), metric.name))
        overview += [
            f"## {heading}",
            _table([{"Method": f"`{each.name}`", **facts(each)} for each in metrics]),
        ]
    names = sorted(DECLARATIONS)
    yield "metrics/index", [*overview, _contents(f"{name} <{name}>" for name in names)]
    for name, metric in DECLARATIONS.items():
        summary = _table([{"Task": metric.task, **facts(metric)}])
        method = _autodoc("method", f"polars_metrics::Metrics.{name}")
        yield (
            f"metrics/{name}",
            [f"# `{name}`: {metric.title}", summary, method, SHARED],
        )


def _function_pages() -> Iterator[tuple[str, list[str]]]:
    overview = ["# All functions", "These names follow `import polars_metrics as pm`."]
    public = functions()
    for prefix, (heading, module) in MODULES.items():
        rows = []
        for name in module.__all__:
            typed = f"{prefix}.{name}"
            rows.append(
                {
                    "Function": f"`{typed}`",
                    "What it is": _summary(inspect.getdoc(public[typed])),
                }
            )
            kind = "class" if inspect.isclass(public[typed]) else "function"
            yield (
                f"functions/{typed}",
                [f"# `{typed}`", _autodoc(kind, f"{module.__name__}.{name}")],
            )
        overview += [f"## {heading}", _table(rows, "wrapped")]
    yield (
        "functions/index",
        [*overview, _contents(f"{name} <{name}>" for name in public)],
    )


def _examples_page(folder: Path) -> list[str]:
    rows = [
        {
            "Script": f"[{path.name}](../../examples/{path.name})",
            "What it does": _summary(
                ast.get_docstring(ast.parse(path.read_text("utf-8")))
            ),
        }
        for path in sorted(folder.glob("*.py"))
    ]
    how = (
        'In a clone, `pip install ".[examples]"` and run any of them, as in `python examples/quickstart.py`. '
        "They save their charts and pages in the working directory."
    )
    return ["# Example scripts", how, _table(rows, "wrapped")]


def write(app) -> None:
    docs = Path(app.srcdir)
    shutil.rmtree(docs / "reference", ignore_errors=True)
    pages = [
        *_metric_pages(),
        *_function_pages(),
        ("examples", _examples_page(docs.parent / "examples")),
    ]
    for name, parts in pages:
        path = docs / "reference" / f"{name}.md"
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text("\n\n".join(parts), "utf-8")


def setup(app) -> None:
    app.connect("builder-inited", write)
