"""The rows and panels of a forest plot, and the text beside them."""

from __future__ import annotations

import math
from dataclasses import replace
from statistics import median
from typing import Any

import polars as pl

from polars_metrics.plot import _style, _text
from polars_metrics.plot._estimates import EVERYONE, Estimates, identify

_MAX_ROWS = 100
_MOST_EXTRA_DECIMALS = 4
_KEPT = (
    *("panel", "row", "model", "metric", "n", "events", "size", "text", "value", "lower", "upper"),
    *("prediction_lower", "prediction_upper", "is_reference", "is_first"),
    *("line", "line_name", "line_place", "line_of_model"),
)


def lay_out(estimates: Estimates) -> tuple[pl.DataFrame, list[str]]:
    """The chart's data in the order of its panels, and the labels of its rows from the top."""
    by, place = list(estimates.by.values()), pl.col("place")
    table = estimates.table.with_row_index("place").sort(
        place.min().over(by) if by else place * 0, ~EVERYONE, place
    )
    row_keys, panel_keys = [*by, "attribute", "group", "class_label"], ["metric", *estimates.points]
    # Estimates that no column tells apart would be written over one another.
    table = table.with_columns(repeat=pl.int_range(pl.len()).over(*row_keys, *panel_keys, "model"))
    row_keys.append("repeat")
    label, size = _row_label(replace(estimates, table=table), row_keys)
    table = table.with_columns(
        row=identify(table, row_keys, label, _MAX_ROWS, "rows"),
        panel=identify(table, panel_keys, estimates.metric_label, _style.MAX_PANELS, "panels"),
        size=size,
        is_first=place == place.min().over(panel_keys),
        order=pl.struct(place.min().over("metric"), *estimates.points).rank("dense"),
    )
    rows = table["row"].unique(maintain_order=True).to_list()
    table = _with_lines(table.sort("order", maintain_order=True), estimates)
    least = 2 if estimates.shown == "ratio" else 0
    decimals = {panel: max(least, _decimals(part)) for (panel,), part in table.group_by("panel")}
    texts = [_printed(row, decimals[row["panel"]]) for row in table.iter_rows(named=True)]
    return table.with_columns(text=pl.Series(texts, dtype=pl.String)).select(_KEPT), rows


def heading(estimates: Estimates) -> str:
    name = "Difference" if estimates.shown == "delta" else estimates.shown.capitalize()
    if not estimates.table["lower"].count():
        return name
    return f"{name} (range)" if estimates.shown == "mean" else f"{name} (CI)"


def _row_label(estimates: Estimates, keys: list[str]) -> tuple[pl.Expr, pl.Expr]:
    """A row's label, and each estimate's size. Sizes go in the label if all the panels and models agree."""
    group = estimates.group_label
    label = _text.joined(
        *_text.described(estimates.by, estimates.table.schema),
        pl.when(EVERYONE & (estimates.has_subgroups or (group == "") & (not estimates.by))).then(
            pl.lit("Everyone")
        ),
        group.replace("", None),
        pl.when(pl.col("is_reference").all().over(keys)).then(pl.lit("reference")),
    )
    n, events = _text.count(pl.col("n")), _text.count(pl.col("events"))
    if estimates.table.select((pl.struct("n", "events").n_unique().over(keys) == 1).all()).item():
        sizes = " (" + _text.joined("n = " + n, "events = " + events) + ")"
        return label + pl.when(n.is_not_null()).then(sizes).fill_null(""), pl.lit(None, pl.String)
    return label, pl.coalesce(events + " / " + n, n)


def _with_lines(table: pl.DataFrame, estimates: Estimates) -> pl.DataFrame:
    """Keep a panel's own line once. Without one, each model gets a line at its estimate for everyone."""
    own = pl.col("line").is_not_null()
    comparable = estimates.has_subgroups and not estimates.by
    everyone = EVERYONE & pl.col("class_label").is_null() & comparable
    return table.with_columns(
        line=pl.when(own).then(pl.when("is_first").then("line")).when(everyone).then("value"),
        line_name=pl.col("line_name").fill_null("Everyone"),
        line_of_model=~own & (pl.col("model").n_unique() > 1),
    ).with_columns(line_place=pl.when("is_first").then(pl.col("line").mean().over("panel")))


def _decimals(panel: pl.DataFrame) -> int:
    """Enough for two digits of a usual interval's width, and about three of the largest value."""
    largest = max(panel["value"].abs().drop_nulls(), default=0) or 0.5
    widths = [width for width in (panel["upper"] - panel["lower"]).drop_nulls() if width > 0]
    most = 2 - math.floor(math.log10(largest))
    if not widths:
        return max(0, most)
    return max(0, min(2, most), min(most + 2, 1 - math.floor(math.log10(median(widths)))))


def _printed(row: dict[str, Any], decimals: int) -> str:
    # A row far finer than the rest of its panel keeps a digit of its interval's width, or else of its value.
    size = row["value"] if None in (row["lower"], row["upper"]) else row["upper"] - row["lower"]
    if size and (needed := -math.floor(math.log10(abs(size)))) <= decimals + _MOST_EXTRA_DECIMALS:
        decimals = max(decimals, needed)
    text = _text.estimate(row["value"], row["lower"], row["upper"], decimals)
    if row["is_reference"] and row["value"] is not None:
        return f"{text} (reference)"
    if (p := row["p_value"]) is not None:
        return f"{text}, p < 0.001" if p < 0.001 else f"{text}, p = {p:.3f}"
    return text
