"""Write headings, tables and charts to one HTML file."""

from __future__ import annotations

import html
import os
import re
import shutil
import tempfile
from collections.abc import Iterable, Iterator
from importlib import import_module, resources
from itertools import count
from pathlib import Path
from typing import TYPE_CHECKING, Any, TypeAlias

import polars as pl
import polars.selectors as cs

from polars_metrics._inputs import frames

if TYPE_CHECKING:
    import altair as alt

Figure: TypeAlias = "frames.AnyFrame | alt.TopLevelMixin"
Part: TypeAlias = "str | Figure | tuple[str, Figure]"

_MAX_ROWS = 10_000
_MAX_COLUMNS = 200
# Even a chart of the user's own, with a link or a remote image in it, can load and run nothing.
_POLICY = "default-src 'none'; style-src 'unsafe-inline'; img-src data:"


def write_html(
    path: str | os.PathLike[str],
    *parts: Part,
    title: str | None = None,
) -> None:
    """Write one page of text, tables and charts that opens without Python, a network or any script.

    It needs the `html` extra. All text, including names and labels in tables and charts, is shown as it is
    written, never read as HTML or Markdown. If anything fails, an existing file stays as it was.

    Parameters
    ----------
    path
        The file to write, in a folder that exists.
    *parts
        In the page's order. A string is a paragraph, or a heading if it starts with `#` or `##` and a space.
        A report or any other result is laid out by `format_report`, and gets a note on how it was made. Any
        other table is shown as it is, except that a single column of curves, such as those of `gains_curve`,
        gets a row for each point. A table may have up to 10,000 rows and 200 columns. An Altair chart is
        drawn as SVG, with its `description` as its caption. A pair `(caption, part)` gives a table or a chart
        a caption of your own.
    title
        The title of the page, which is also its first heading.

    Examples
    --------
    >>> import pathlib, tempfile
    >>> df = pl.DataFrame({"y": [0, 1, 1, 0, 1] * 20, "p": [0.1, 0.8, 0.4, 0.6, 0.9] * 20})
    >>> report = pm.classification_report(df, "p", "y", ci=0.95)
    >>> with tempfile.TemporaryDirectory() as folder:
    ...     page = pathlib.Path(folder, "validation.html")
    ...     pm.write_html(page, "# Performance", report, pm.plot.roc(df, "p", "y"), title="Validation")
    """
    write(path, parts, title)


def write(
    path: str | os.PathLike[str], parts: Iterable[Part], title: str | None, *, ours: bool = False
) -> None:
    if not isinstance(path, str | os.PathLike):
        raise TypeError(f"`path`, the first argument, is the file to write, not a {type(path).__name__}.")
    check_title(title)
    target = Path(path).expanduser().resolve()
    if target.is_dir():
        raise IsADirectoryError(f"`path`: {str(target)!r} is a folder. Give the name of a file in it.")
    if not target.parent.is_dir():
        raise FileNotFoundError(f"`path`: there is no folder {str(target.parent)!r}. Create it first.")
    _replace(target, document(parts, title, target.stem, ours=ours))


def check_title(title: object) -> None:
    if not isinstance(title, str | None):
        raise TypeError(f"`title` takes a string, not {type(title).__name__}.")


def document(parts: Iterable[Part], title: str | None, name: str, *, ours: bool) -> str:
    """The page's HTML. `name` stands in the browser's tab if there is no title.

    If the charts are all `ours`, they skip Altair's slow check against its schema.
    """
    try:
        for module in ("altair", "great_tables", "vl_convert"):
            import_module(module)
    except ImportError as error:
        raise ImportError(
            f'A page needs {module}. In your clone of polars_metrics, run: pip install ".[html]"'
        ) from error
    from polars_metrics._pages.page_figures import Chart, chart_figure, table_figure
    from polars_metrics.plot._text import printable

    # A bad part is refused before any is drawn.
    shown = []
    for place, given in enumerate(parts, 1):
        caption, part = _captioned(given, place)
        shown.append((caption, part if isinstance(part, str | Chart) else _table(part, place)))
    body, tables, charts = [f"<h1>{html.escape(title)}</h1>"] if title else [], count(1), count(1)
    for caption, part in shown:
        if isinstance(part, str):
            body += _text(part, top_level=2 if title else 1)
        elif isinstance(part, pl.DataFrame):
            body.append(table_figure(part, next(tables), caption))
        else:
            body.append(chart_figure(part, next(charts), caption, check=not ours))
    page = [
        '<!DOCTYPE html>\n<html lang="en">\n<head>\n<meta charset="utf-8">',
        f'<meta http-equiv="Content-Security-Policy" content="{_POLICY}">',
        '<meta name="viewport" content="width=device-width, initial-scale=1">',
        f"<title>{html.escape(title or name)}</title>",
        f"<style>\n{resources.files(__package__).joinpath('page.css').read_text('utf-8')}</style>",
        "</head>\n<body>\n<main>",
        *body,
        "</main>\n</body>\n</html>\n",
    ]
    return printable("\n".join(page), "&lt;{}&gt;")


def _captioned(part: Any, place: int) -> tuple[str | None, Any]:
    if not isinstance(part, tuple):
        return None, part
    if len(part) != 2 or not isinstance(part[0], str) or isinstance(part[1], str):
        raise TypeError(
            f"write_html: part {place} is a tuple, which must be (caption, table or chart). "
            "Unpack a list of parts with *."
        )
    return part[0], part[1]


def _table(part: Any, place: int) -> pl.DataFrame:
    if isinstance(part, pl.Series) or not (isinstance(part, pl.LazyFrame) or frames.is_table(part)):
        cure = "Convert a number with str(), and a Series with .to_frame()."
        if isinstance(part, list):
            cure = "Unpack a list of parts with *."
        raise TypeError(
            f"write_html cannot show part {place}, of type {type(part).__module__}.{type(part).__name__}. "
            f"A part is a string, a table or an Altair chart. {cure}"
        )
    table = frames.collect(_with_points_as_rows(frames.lazy(part)).head(_MAX_ROWS + 1))
    if table.height > _MAX_ROWS:
        raise ValueError(
            f"write_html: part {place} has over {_MAX_ROWS:,} rows, the most for a table in a page. Filter "
            "or summarize it, or send it as a file of its own with .write_csv."
        )
    width = sum(len(dtype.fields) if isinstance(dtype, pl.Struct) else 1 for dtype in table.dtypes)
    if not 0 < width <= _MAX_COLUMNS:
        raise ValueError(
            f"write_html: part {place} has {width:,} columns, counting each field of a Struct. "
            f"Select from 1 to {_MAX_COLUMNS} of them."
        )
    return table


def _with_points_as_rows(table: pl.LazyFrame) -> pl.LazyFrame:
    """If exactly one column holds curves, such as those of `gains_curve`, give each point a row."""
    schema = table.collect_schema()
    curves = [name for name, dtype in schema.items() if dtype == pl.List(pl.Struct)]
    if len(curves) != 1:
        return table
    return table.explode(cs.by_name(curves), empty_as_null=True, keep_nulls=True)


def _text(text: str, top_level: int) -> Iterator[str]:
    """A heading ends with its line, and a paragraph at an empty line."""
    if heading := re.match(r"(#+)[ \t](.*)", text):
        level, text = min(6, top_level + len(heading[1]) - 1), text[heading.end() :]
        yield f"<h{level}>{html.escape(heading[2].strip())}</h{level}>"
    yield from (f"<p>{html.escape(each.strip())}</p>" for each in re.split(r"\n\s*\n", text) if each.strip())


def _replace(target: Path, text: str) -> None:
    """Write beside the target and then rename, so that no reader ever sees half a page."""
    with tempfile.TemporaryDirectory(dir=target.parent) as folder:
        written = Path(folder, "page")
        written.write_text(text, "utf-8")
        if target.exists():
            shutil.copymode(target, written)
        written.replace(target)
