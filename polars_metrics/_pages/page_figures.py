"""Tables and charts as numbered HTML figures. It needs the `html` extra, so it is imported late."""

from __future__ import annotations

import html
import re
from itertools import groupby

import altair as alt
import great_tables as gt
import polars as pl

from polars_metrics._pages.page_charts import as_svg
from polars_metrics._pages.page_layout import PageTable, laid_out
from polars_metrics._results.columns import WHERE, result_roles
from polars_metrics._results.group_labels import OVERALL
from polars_metrics.plot._text import INERT, listed

Chart = alt.TopLevelMixin

_TITLES = {
    "verdict": "Checks against limits",
    WHERE: "Slices",
    "n_valid": "Bootstrap estimates",
    "mean": "Mean over groups",
    "n_undefined": "Pooled estimates",
    "n_groups": "Differences between models over folds",
}


def table_figure(table: pl.DataFrame, number: int, title: str | None) -> str:
    layout = laid_out(table)
    title = _title(table) if title is None and layout.note else title
    shared = f"({layout.caption})" if title and layout.caption else layout.caption
    note = f'<p class="note">{html.escape(layout.note)}</p>\n' if layout.note else ""
    body = _table(layout, f"table-{number}")
    return f'<figure class="table">\n{_caption("Table", number, title, shared)}\n{body}{note}</figure>'


def _title(result: pl.DataFrame) -> str:
    """What a result is, by the first column that only some function writes, and what its groups are."""
    roles = result_roles(result.schema)
    title = next((title for name, title in _TITLES.items() if name in roles.values), "Performance")
    groups = roles.by
    if "attribute" in roles.labels and WHERE not in roles.values:
        groups += [str(name) for name in result["attribute"].unique(maintain_order=True) if name != OVERALL]
    return f"{title}, by {listed(groups)}" if groups else title


def _table(layout: PageTable, name: str) -> str:
    columns = {f"c{place}": column for place, column in enumerate(layout.columns)}
    texts = pl.DataFrame(pl.Series(key, column.texts, pl.String) for key, column in columns.items())
    if layout.headings:
        texts = texts.with_columns(heading=pl.Series(layout.headings))
    table = (
        gt.GT(texts, groupname_col="heading" if layout.headings else None, id=name, auto_align=False)
        .cols_label({key: gt.html(_literal(column.header)) for key, column in columns.items()})
        .cols_align("left")
        .cols_align("right", [key for key, column in columns.items() if column.numeric])
        .opt_shared_css()  # The page's own stylesheet then takes the place of each table's.
    )
    for spanner, keys in groupby(columns, key=lambda key: columns[key].spanner):
        if spanner is not None:
            spanned = list(keys)
            table = table.tab_spanner(gt.html(_literal(spanner)), spanned, id=f"over-{spanned[0]}")
    return table.as_raw_html()


def _literal(header: str) -> str:
    """great_tables escapes cells, but reads headers as HTML, and `{{...}}` in them as units."""
    return html.escape(header).replace("{", "&#123;")


def chart_figure(chart: Chart, number: int, caption: str | None, *, check: bool) -> str:
    """Without a caption, the chart's own `description` serves."""
    described = getattr(chart, "description", None)
    if caption is None and isinstance(described, str):
        caption = described.replace(INERT, "<")
    svg = as_svg(chart, f"figure-{number}-", check=check)
    width = re.findall(r' width="([\d.]+)"', svg)[0]
    return (
        f'<figure class="chart" style="--width: {width}px">\n'
        f"<div>{svg}</div>\n{_caption('Figure', number, caption)}\n</figure>"
    )


def _caption(kind: str, number: int, *parts: str | None) -> str:
    text = html.escape(" ".join(filter(None, parts)))
    return f"<figcaption><b>{kind} {number}</b> {text}</figcaption>"
