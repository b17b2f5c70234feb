"""Directives that run code while the manual is built, and show what it prints and saves.

The cells of a page share their variables. `example` takes the next statements of a script in examples/, as
far as the one that holds the words of `until`; `run` takes its own content. The content of an `example` is
run but not shown. It asserts what the page says about the result, so the build fails if that is untrue.
"""

import ast
import contextlib
import shutil
import traceback
from collections.abc import Callable
from pathlib import Path
from typing import ClassVar

import polars as pl
from docutils import nodes
from docutils.parsers.rst import directives
from sphinx.util.docutils import SphinxDirective

EXAMPLES = Path(__file__).parents[2] / "examples"


class Page:
    """What the cells of one page have done so far. They run in an empty folder of their own."""

    def __init__(self, folder: Path) -> None:
        shutil.rmtree(folder, ignore_errors=True)
        folder.mkdir(parents=True)
        self.folder = folder
        self.variables = {"print": self.print}
        self.lines_shown: dict[str, int] = {}
        self.printed: list[nodes.Element] = []

    def run(self, code: str) -> tuple[list[nodes.Element], list[Path]]:
        """Run a cell, and return what it printed and the files that it made."""
        self.printed, before = [], set(self.folder.iterdir())
        with contextlib.chdir(self.folder), pl.Config():
            exec(code, self.variables)
        return self.printed, sorted(set(self.folder.iterdir()) - before)

    def print(self, value: object) -> None:
        """Show a DataFrame as a table. Text that was printed just before it becomes its caption."""
        if isinstance(value, pl.DataFrame):
            table = _table(value)
            if self.printed and isinstance(self.printed[-1], nodes.literal_block):
                table.insert(0, nodes.title(text=self.printed.pop().astext()))
            self.printed.append(table)
        else:
            self.printed.append(nodes.literal_block(text=str(value), language="text"))


def _table(frame: pl.DataFrame) -> nodes.table:
    numeric = [dtype.is_numeric() for dtype in frame.dtypes]

    def row(values) -> nodes.row:
        cells = (
            nodes.entry(
                "", nodes.paragraph(text=_text(value)), classes=["number"] * right
            )
            for value, right in zip(values, numeric, strict=True)
        )
        return nodes.row("", *cells)

    group = nodes.tgroup(
        "", *(nodes.colspec(colwidth=1) for _ in numeric), cols=frame.width
    )
    group += [
        nodes.thead("", row(frame.columns)),
        nodes.tbody("", *map(row, frame.rows())),
    ]
    return nodes.table("", group, classes=["compact", "colwidths-auto"])


def _text(value: object) -> str:
    if value is None:
        return "null"
    if isinstance(value, float):
        return f"{value:.1e}" if 1e-12 < abs(value) < 5e-4 else f"{value:.3f}"
    return str(value)


class Run(SphinxDirective):
    has_content = True

    @property
    def page(self) -> Page:
        document = self.env.current_document
        if "cells" not in document:
            document["cells"] = Page(
                Path(self.env.srcdir) / "figures" / self.env.docname
            )
        return document["cells"]

    def execute(self, code: str) -> list[nodes.Element]:
        self.env.note_reread()  # Sphinx cannot see that the package has changed.
        try:
            results, files = self.page.run(code)
        except Exception as error:
            raise self.error(
                f"This cell failed:\n{code}\n{traceback.format_exc()}"
            ) from error
        for path in files:
            uri = f"/{path.relative_to(self.env.srcdir).as_posix()}"
            if path.suffix == ".svg":
                alt = f"Chart: {path.stem}".replace("_", " ")
                results.append(nodes.figure("", nodes.image(uri=uri, alt=alt)))
            elif path.suffix == ".html":
                results += self.parse_text_to_nodes(
                    f"The result is {{download}}`{path.name} <{uri}>`."
                )
        return results

    def cell(self, code: str) -> list[nodes.Element]:
        return [nodes.literal_block(code, code, language="python"), *self.execute(code)]

    def run(self) -> list[nodes.Element]:
        return self.cell("\n".join(self.content))


class Example(Run):
    required_arguments = 1
    option_spec: ClassVar[dict[str, Callable]] = {
        "until": directives.unchanged_required
    }

    def run(self) -> list[nodes.Element]:
        (name,), until = self.arguments, self.options.get("until")
        source = (EXAMPLES / name).read_text("utf-8")
        docstring, *statements = ast.parse(source).body
        start = self.page.lines_shown.get(name, docstring.end_lineno)
        ends = [
            each.end_lineno
            for each in statements
            if each.lineno > start
            and (not until or until in ast.get_source_segment(source, each))
        ]
        if not ends:
            raise self.error(
                f"{name} has no statement after line {start} that holds {until!r}"
            )
        end = self.page.lines_shown[name] = ends[0 if until else -1]
        shown = self.cell("\n".join(source.splitlines()[start:end]).strip())
        self.execute("\n".join(self.content))
        return shown


def setup(app) -> None:
    app.add_directive("run", Run)
    app.add_directive("example", Example)
