"""The rows and panels of a forest plot, and the text beside them."""

from __future__ import annotations

import math
from dataclasses import replace
from typing import Any

import polars as pl

from polars_metrics._results.notation import CHART
from polars_metrics._results.pooling import scale_of
from polars_metrics.plot import _style, _text
from polars_metrics.plot._estimates import CURE, EVERYONE, LIMITS, Estimates, identify

_MAX_GROUPS = _MAX_MODELS = 100
_MAX_ROWS = 1_000
HEADING = " "
"""The prefix that marks a label of the vertical axis as a heading. Vega trims it when it draws the label."""
_PREDICTED = ("prediction_lower", "prediction_upper")
_PREDICTION, _BETWEEN = "Prediction interval", "Between-group SD"
_KEPT = (
    *("panel", "row", "tick", "model", "series", "metric", "n", "events", "size", "text", "p_text"),
    *("value", "lower", "upper", *_PREDICTED, "is_reference", "is_pooled", "is_first"),
    *(*LIMITS, "line", "line_name", "line_place", "line_of_model"),
)


def lay_out(estimates: Estimates) -> tuple[pl.DataFrame, list[str]]:
    """The chart's data in the order of its panels, and the labels of the vertical axis from the top.

    `row` describes a row in full, and `tick` is its label on the axis. A `series` is a colour.
    """
    by, place, model = list(estimates.by.values()), pl.col("place"), pl.col("model")
    models = estimates.table["model"].unique()
    _style.refuse_beyond(_MAX_MODELS, models, "models", CURE)
    table = _with_heterogeneity(estimates.table.with_row_index("place")).sort(
        place.min().over(*by, "is_pooled"), ~EVERYONE, place, maintain_order=True
    )
    row_keys = [*by, "attribute", "group", "class_label", "is_pooled", "part"]
    panel_keys = ["metric", *estimates.points]
    # Estimates that no column tells apart would be written over one another.
    table = table.with_columns(repeat=pl.int_range(pl.len()).over(*row_keys, *panel_keys, "model"))
    row_keys.append("repeat")
    estimates = replace(estimates, table=table)
    in_label, in_column = _sizes(table, row_keys)
    table = table.with_columns(
        row=identify(table, row_keys, _row_label(estimates, row_keys) + in_label, _MAX_GROUPS, "groups"),
        short=_row_label(estimates, row_keys, under_heading=True) + in_label,
        heading=pl.when(~EVERYONE).then(_text.joined(*_by_labels(estimates), pl.col("attribute"))),
        panel=identify(table, panel_keys, estimates.metric_label, _style.MAX_PANELS, "panels"),
        size=in_column,
        is_first=pl.struct(panel_keys).is_first_distinct(),
        order=pl.struct(place.min().over("metric"), *estimates.points).rank("dense"),
        series=model,
    )
    as_rows = len(models) > _style.MAX_MODELS
    if as_rows:
        table = table.sort(pl.row_index().min().over("row"), maintain_order=True)
        table = table.with_columns(heading="row", short=model, series=pl.lit(""))
        label = _text.joined(pl.col("row"), model)
        table = table.with_columns(row=identify(table, ["row", "model"], label, _MAX_ROWS, "rows"))
    ticks, labels = _axis_labels(table, estimates.are_slices)
    has_everyone = estimates.has_subgroups and not estimates.by and not as_rows
    table = _with_lines(table.sort("order", maintain_order=True), has_everyone)
    marked = len(estimates.levels) > 1 and estimates.shown != "mean"
    texts = [_printed(row, estimates.shown, marked) for row in table.iter_rows(named=True)]
    tests = [None if p is None else CHART.p_value(p) for p in table["p_adjusted"]]
    table = table.with_columns(
        tick=pl.col("row").replace(ticks),
        text=pl.Series(texts, dtype=pl.String),
        p_text=pl.Series(tests, dtype=pl.String),
    )
    return table.select(_KEPT), labels


def heading(estimates: Estimates) -> str:
    name, levels = (
        "Difference" if estimates.shown == "delta" else estimates.shown.capitalize(),
        estimates.levels,
    )
    if not levels:
        return name
    interval = _text.level_name(levels[0] if len(levels) == 1 else None)
    return f"{name} ({'range' if estimates.shown == 'mean' else interval})"


def _with_heterogeneity(table: pl.DataFrame) -> pl.DataFrame:
    """Give a pooled estimate's prediction interval and between-group SD a row each, named by its `part`."""
    bare = table.drop("value", "lower", "upper", "n", "events")
    parts = [
        table.drop(_PREDICTED),
        bare.drop_nulls("prediction_lower").with_columns(part=pl.lit(_PREDICTION)),
        bare.drop_nulls("between_sd").drop(_PREDICTED).with_columns(part=pl.lit(_BETWEEN)),
    ]
    return pl.concat(parts, how="diagonal")


def _by_labels(estimates: Estimates) -> list[pl.Expr]:
    """A pooled row has no value in the columns that it was pooled across."""
    labels = zip(estimates.by.values(), _text.described(estimates.by, estimates.table.schema), strict=True)
    return [pl.when(pl.col(key).is_not_null() | ~pl.col("is_pooled")).then(label) for key, label in labels]


def _row_label(estimates: Estimates, keys: list[str], *, under_heading: bool = False) -> pl.Expr:
    """A row's label. Under a heading, it leaves out the `by` group and the attribute."""
    group, is_pooled = estimates.group_label(with_attribute=not under_heading), pl.col("is_pooled")
    is_named = EVERYONE & (estimates.has_subgroups or (group == "") & (not estimates.by) & ~is_pooled)
    return _text.joined(
        *([] if under_heading else _by_labels(estimates)),
        pl.when(is_named).then(pl.lit("Everyone")),
        group.replace("", None),
        pl.when(is_pooled).then(pl.col("part").fill_null("Pooled")),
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
    rows = table.unique("row", keep="first", maintain_order=True).select("row", "short", "heading")
    runs = rows.filter(pl.col("heading").ne_missing(pl.col("heading").shift()))["heading"].drop_nulls()
    if are_slices or runs.is_duplicated().any():
        rows = rows.with_columns(heading=None)
    ticks: dict[str, str] = {}
    labels: list[str] = []
    taken: set[str] = set()

    def add(label: str) -> str:
        # Two attributes may both have a group "yes". Trailing spaces keep them apart, and are not drawn.
        while label in taken:
            label += " "
        labels.append(label)
        taken.add(label)
        return label

    previous = None
    for row, short, title in rows.iter_rows():
        if title is not None and title != previous:
            add(HEADING + title)
        ticks[row], previous = add((row if title is None else short).lstrip(HEADING)), title
    return ticks, labels


def _with_lines(table: pl.DataFrame, has_everyone: bool) -> pl.DataFrame:
    """Draw a panel's reference line once. Without one, each model has a line at its overall estimate."""
    own = pl.col("line").is_not_null()
    everyone = EVERYONE & pl.col("class_label").is_null() & has_everyone
    return table.with_columns(
        line=pl.when(own).then(pl.when("is_first").then("line")).when(everyone).then("value"),
        line_name=pl.col("line_name").fill_null("Everyone"),
        line_of_model=~own & (pl.col("series").n_unique() > 1),
    ).with_columns(line_place=pl.when("is_first").then(pl.col("line").mean().over("panel")))


def _printed(row: dict[str, Any], shown: str, with_level: bool) -> str:
    if row["part"] == _PREDICTION:
        return CHART.interval(row["prediction_lower"], row["prediction_upper"])
    if row["part"] == _BETWEEN:
        # A stored result that has no level does not say whether `scale` was given either.
        scale = row["ci_level"] and scale_of(row["metric"], row["design"])
        share = "" if row["i_squared"] is None else f", I² = {row['i_squared']:.0%}"
        return f"{CHART.number(row['between_sd'])} ({scale or 'pooling'} scale){share}"
    if row["value"] is None:
        return f"{row['absence']}, inconclusive" if row["verdict"] == "inconclusive" else str(row["absence"])
    if row["is_reference"] and shown != "estimate":
        return "reference"
    upper = math.inf if row["lower"] is not None and row["upper"] is None else row["upper"]
    level = f"{_text.level_name(row['ci_level'])} " * with_level
    limits = [row[name] for name in LIMITS if row[name] is not None]
    text = CHART.cell(shown, row["value"], row["lower"], upper, limits, level)
    test = None if row["p_value"] is None else CHART.p_statement(row["p_value"])
    return ", ".join(filter(None, (text, test, row["verdict"])))
