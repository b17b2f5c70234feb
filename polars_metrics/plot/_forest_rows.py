"""The rows and panels of a forest plot, and the text beside them."""

from __future__ import annotations

import math
from dataclasses import replace
from statistics import median
from typing import Any

import polars as pl

from polars_metrics._results.notation import CHART
from polars_metrics.plot import _style, _text
from polars_metrics.plot._estimates import EVERYONE, Estimates, identify

_MAX_ROWS = 100
_MOST_EXTRA_DECIMALS = 4
HEADING = " "
"""The prefix that marks a label of the vertical axis as a heading. Vega trims it when it draws the label."""
_KEPT = (
    *("panel", "row", "tick", "model", "metric", "n", "events", "size", "text", "p_text"),
    *("value", "lower", "upper"),
    *("prediction_lower", "prediction_upper", "is_reference", "is_first"),
    *("line", "line_name", "line_place", "line_of_model"),
)


def lay_out(estimates: Estimates) -> tuple[pl.DataFrame, list[str]]:
    """The chart's data in the order of its panels, and the labels of the vertical axis from the top.

    `row` describes a row in full, and `tick` is its label on the axis.
    """
    by, place = list(estimates.by.values()), pl.col("place")
    table = estimates.table.with_row_index("place").sort(
        place.min().over(by) if by else place * 0, ~EVERYONE, place
    )
    row_keys, panel_keys = [*by, "attribute", "group", "class_label"], ["metric", *estimates.points]
    # Estimates that no column tells apart would be written over one another.
    table = table.with_columns(repeat=pl.int_range(pl.len()).over(*row_keys, *panel_keys, "model"))
    row_keys.append("repeat")
    estimates = replace(estimates, table=table)
    in_label, in_column = _sizes(table, row_keys)
    table = table.with_columns(
        row=identify(table, row_keys, _row_label(estimates, row_keys) + in_label, _MAX_ROWS, "rows"),
        short=_row_label(estimates, row_keys, under_heading=True) + in_label,
        heading=_text.joined(*_text.described(estimates.by, table.schema), pl.col("attribute")),
        panel=identify(table, panel_keys, estimates.metric_label, _style.MAX_PANELS, "panels"),
        size=in_column,
        is_first=place == place.min().over(panel_keys),
        order=pl.struct(place.min().over("metric"), *estimates.points).rank("dense"),
    )
    ticks, labels = _axis_labels(table, estimates.are_slices)
    table = _with_lines(table.sort("order", maintain_order=True), estimates)
    least = 2 if estimates.shown == "ratio" else 0
    decimals = {panel: max(least, _decimals(part)) for (panel,), part in table.group_by("panel")}
    texts = [_printed(row, decimals[row["panel"]]) for row in table.iter_rows(named=True)]
    tests = [None if p is None else CHART.p_value(p) for p in table["p_adjusted"]]
    table = table.with_columns(
        tick=pl.col("row").replace(ticks),
        text=pl.Series(texts, dtype=pl.String),
        p_text=pl.Series(tests, dtype=pl.String),
    )
    return table.select(_KEPT), labels


def heading(estimates: Estimates, level: float | None) -> str:
    name = "Difference" if estimates.shown == "delta" else estimates.shown.capitalize()
    if not estimates.table["lower"].count():
        return name
    return f"{name} ({'range' if estimates.shown == 'mean' else _text.level_name(level)})"


def _row_label(estimates: Estimates, keys: list[str], *, under_heading: bool = False) -> pl.Expr:
    """A row's label. Under a heading, it leaves out the `by` group and the attribute."""
    group = estimates.group_label(with_attribute=not under_heading)
    is_named = EVERYONE & (estimates.has_subgroups or (group == "") & (not estimates.by))
    return _text.joined(
        *([] if under_heading else _text.described(estimates.by, estimates.table.schema)),
        pl.when(is_named).then(pl.lit("Everyone")),
        group.replace("", None),
        pl.when(pl.col("is_reference").all().over(keys)).then(pl.lit("reference")),
    )


def _sizes(table: pl.DataFrame, keys: list[str]) -> tuple[pl.Expr, pl.Expr]:
    """The sample sizes, as a suffix of the rows' labels and as a column of text. Only one is filled.

    The suffix is used if each row has the same sizes in all its panels and models.
    """
    n, events = _text.count(pl.col("n")), _text.count(pl.col("events"))
    if table.select((pl.struct("n", "events").n_unique().over(keys) == 1).all()).item():
        sizes = " (" + _text.joined("n = " + n, "events = " + events) + ")"
        return pl.when(n.is_not_null()).then(sizes).fill_null(""), pl.lit(None, pl.String)
    return pl.lit(""), pl.coalesce(events + " / " + n, n)


def _axis_labels(table: pl.DataFrame, are_slices: bool) -> tuple[dict[str, str], list[str]]:
    """The label of each `row`, and all the labels of the axis with a heading above each attribute's groups.

    Rows keep their full labels if they are slices, or if the report's order splits up an attribute.
    """
    heading = pl.when(~EVERYONE).then("heading")
    rows = table.unique("row", keep="first", maintain_order=True).select("row", "short", heading)
    runs = rows.filter(pl.col("heading").ne_missing(pl.col("heading").shift()))["heading"].drop_nulls()
    if are_slices or runs.is_duplicated().any():
        rows = rows.with_columns(heading=None)
    ticks: dict[str, str] = {}
    labels: list[str] = []

    def add(label: str) -> str:
        # Two attributes may both have a group "yes". Trailing spaces keep them apart, and are not drawn.
        while label in labels:
            label += " "
        labels.append(label)
        return label

    previous = None
    for row, short, title in rows.iter_rows():
        if title is not None and title != previous:
            add(HEADING + title)
        ticks[row], previous = add((row if title is None else short).lstrip(HEADING)), title
    return ticks, labels


def _with_lines(table: pl.DataFrame, estimates: Estimates) -> pl.DataFrame:
    """Draw a panel's reference line once. Without one, each model has a line at its overall estimate."""
    own = pl.col("line").is_not_null()
    comparable = estimates.has_subgroups and not estimates.by
    everyone = EVERYONE & pl.col("class_label").is_null() & comparable
    return table.with_columns(
        line=pl.when(own).then(pl.when("is_first").then("line")).when(everyone).then("value"),
        line_name=pl.col("line_name").fill_null("Everyone"),
        line_of_model=~own & (pl.col("model").n_unique() > 1),
    ).with_columns(line_place=pl.when("is_first").then(pl.col("line").mean().over("panel")))


def _decimals(panel: pl.DataFrame) -> int:
    """Enough decimals for two digits of the median interval's width, and about three of the largest value."""
    largest = max(panel["value"].abs().drop_nulls(), default=0) or 0.5
    widths = [width for width in (panel["upper"] - panel["lower"]).drop_nulls() if width > 0]
    most = 2 - math.floor(math.log10(largest))
    if not widths:
        return max(0, most)
    return max(0, min(2, most), min(most + 2, 1 - math.floor(math.log10(median(widths)))))


def _printed(row: dict[str, Any], decimals: int) -> str:
    if row["value"] is None:
        return str(row["absence"])
    # A row much more precise than the rest of its panel gets enough decimals to show one digit of its
    # interval's width, or of its value if it has no interval.
    size = row["value"] if None in (row["lower"], row["upper"]) else row["upper"] - row["lower"]
    if size and (needed := -math.floor(math.log10(abs(size)))) <= decimals + _MOST_EXTRA_DECIMALS:
        decimals = max(decimals, needed)
    unbounded = row["lower"] is not None and row["upper"] is None
    text = CHART.estimate(row["value"], row["lower"], math.inf if unbounded else row["upper"], decimals)
    if row["is_reference"]:
        return f"{text} (reference)"
    return text if row["p_value"] is None else f"{text}, {CHART.p_statement(row['p_value'])}"
