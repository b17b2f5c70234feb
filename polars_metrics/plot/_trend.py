"""The estimates of a report along one of its columns, such as a date."""

from __future__ import annotations

from dataclasses import replace
from typing import Any

import altair as alt
import polars as pl

from polars_metrics._inputs import frames
from polars_metrics._inputs.frames import AnyFrame
from polars_metrics._results.group_labels import refuse_unlabelled
from polars_metrics.plot import _style, _text
from polars_metrics.plot._estimates import CURE, Estimates, Show, identify, read
from polars_metrics.plot._style import Chart

_WIDTH, _HEIGHT = 340, 150
_MAX_ESTIMATES = 50_000
_MAX_LABELLED = 5_000
_MAX_MARKERS = 40
_LISTS = ("value", "lower", "upper", "n", "alone")


def trend(report: AnyFrame, *, over: str, show: Show = "estimate", min_n: int = 0) -> Chart:
    """Each metric of a report along a column such as a date, with its intervals as a band.

    There is a panel, with its own axis, for each combination of metric, threshold, time and group of the `by`
    columns other than `over`. Each model, subgroup and class has a line. If that would make more than 8
    lines, the models get separate panels instead. A null estimate leaves a gap, and so does a subgroup that
    has no rows where others have.

    Parameters
    ----------
    report
        What `forest` takes, or a long table of your own with the columns `over`, `metric` and `estimate`,
        and any others of a report, such as `lower`, `upper` and `model`. It may hold 24 panels, 8 lines and
        50,000 estimates, or 5,000 if `over` is text.
    over
        The column for the horizontal axis: dates, datetimes, durations, numbers, or labels, which are sorted
        and evenly spaced. It may be a report's `threshold` or `at`. Rows in which it is null are left out.
    show
        As in `forest`.
    min_n
        Leave a gap for each estimate that rests on fewer rows than this.

    Examples
    --------
    >>> df = pl.DataFrame({"year": [2024, 2024, 2025, 2025], "y": [1, 2, 4, 3], "p": [1.5, 2.0, 3.0, 3.5]})
    >>> pm.plot.trend(pm.regression_report(df, "p", "y", by="year", metrics="mae", ci=0.95), over="year")
    alt.FacetChart(...)
    """
    estimates = read(report, show, min_n, _MAX_ESTIMATES)
    choices = {name: name for name in estimates.points} | estimates.by
    if not choices:
        raise ValueError("`over` must be a `by` column, but the report has none. Make it with `by=`.")
    if not isinstance(over, str):
        raise TypeError(f"`over` takes one column name, not {type(over).__name__}.")
    frames.column_names("over", over, choices)
    table = _in_lines(estimates, over, choices[over])
    table, x, tip = _along(table, over)
    series = table["series"].unique(maintain_order=True).to_list()
    marked = table["x"].n_unique() <= _MAX_MARKERS
    order = table.select("panel", "series").unique(maintain_order=True)

    value = pl.col("value")
    banded = pl.col("lower").is_not_null() & pl.col("upper").is_not_null()
    table = _with_gaps(table).with_columns(
        pl.col("value", "lower", "upper").round_sig_figs(6),
        alone=(_alone(value.is_not_null()) | _alone(banded)).over("panel", "series"),
        note=pl.when(value.count().over("panel") == 0).then(pl.col("absence").first().over("panel")),
    )
    # A line is one row with Lists of points. VegaFusion cannot write Lists of text, so labels get a row each.
    labelled = table.schema["x"] == pl.String
    lists = [*_LISTS, *["x"] * (not labelled)]
    data = table.group_by("panel", "series", *["x"] * labelled, maintain_order=True).agg(
        *lists, pl.col("line", "line_name", "note").first()
    )
    data = order.join(data, on=["panel", "series"], maintain_order="left_right")
    data = data.with_columns(is_first=pl.list(pl.col("panel").is_first_distinct()))
    title = "Mean (range)" if estimates.shown == "mean" else estimates.title
    levels, notes = estimates.levels, []
    if len(levels) == 1:
        notes.append(f"Shaded: {'range' if estimates.shown == 'mean' else _text.level_name(levels[0])}")
    about = estimates.about("", *notes)
    chart = _style.in_panels(_layers(x, tip, title, series, marked), data, _WIDTH, _HEIGHT, about, 2)
    # Vega-Lite can fit each panel's axis only if the Lists are unpacked before the panels are made.
    chart = chart.transform_flatten([*lists, "is_first"])
    return chart.resolve_scale(y="independent") if isinstance(chart, alt.FacetChart) else chart


def _in_lines(estimates: Estimates, over: str, key: str) -> pl.DataFrame:
    """The estimates with their `panel`, `series` and `x`."""
    by = {name: stand_in for name, stand_in in estimates.by.items() if stand_in != key}
    points = [name for name in estimates.points if name != key]
    refuse_unlabelled("over", over, estimates.table.schema[key])
    x = pl.col(key)
    placed = x.is_finite() if estimates.table.schema[key].is_float() else x.is_not_null()
    table = estimates.table.filter(placed).with_columns(x=x)
    estimates = replace(estimates, table=table, by=by, points=points)

    panel_keys, line_keys = ["metric", *points, *by.values()], ["attribute", "group", "class_label"]
    if table.select(*panel_keys, *line_keys, "model", "x").is_duplicated().any():
        raise ValueError(
            f"Several rows of the report have the same metric, model, group and {over!r}. "
            "Keep its `by`, `threshold` and `at` columns, and give stacked tables a column that labels them."
        )
    model = pl.col("model").replace("", None)
    panel = [estimates.metric_label, *_text.described(by, table.schema)]
    line = [estimates.group_label().replace("", "Everyone" if estimates.has_subgroups else None)]
    if len(estimates.levels) > 1:
        line, line_keys = [*line, estimates.level_label], [*line_keys, "ci_level"]
    compared = table.select((pl.col("model").n_unique().over("metric") > 1).any()).item()
    if compared and table.select(*line_keys, "model").n_unique() <= _style.MAX_MODELS:
        line, line_keys = [model, *line], [*line_keys, "model"]
    elif table["model"].n_unique() > 1:
        panel, panel_keys = [*panel, model], [*panel_keys, "model"]
    table = table.with_row_index("place")
    table = table.sort(pl.col("place").min().over("metric"), *points, *by.values(), "place", nulls_last=True)
    return table.with_columns(
        panel=identify(table, panel_keys, _text.joined(*panel), _style.MAX_PANELS, "panels"),
        series=identify(
            table, line_keys, _text.joined(*line).replace("", "Everyone"), _style.MAX_MODELS, "lines"
        ),
        place=pl.col("x").rank("dense"),
    )


def _with_gaps(table: pl.DataFrame) -> pl.DataFrame:
    """Sort the points, and break a line with a null where it lacks a point that its model's others have."""
    step = pl.col("step")
    table = table.sort("place").with_columns(step=pl.col("place").rank("dense").over("panel", "model"))
    ends = table.filter((step.shift(-1) > step + 1).over("panel", "series"))
    gaps = ends.drop("value", "lower", "upper", "n")
    return pl.concat([table, gaps], how="diagonal").sort("place", maintain_order=True)


def _alone(drawn: pl.Expr) -> pl.Expr:
    """Whether a point has no neighbour, so that a line or a band would not show it."""
    return drawn & ~drawn.shift(fill_value=False) & ~drawn.shift(-1, fill_value=False)


def _along(table: pl.DataFrame, over: str) -> tuple[pl.DataFrame, alt.X, alt.Tooltip]:
    """Turn `x` into numbers or text, and give its axis and tooltip."""
    x, dtype = pl.col("x"), table.schema["x"]
    if not (dtype.is_numeric() or dtype in (pl.Date, pl.Datetime, pl.Duration)):
        _style.refuse_beyond(_MAX_LABELLED, table, "estimates along labels", f"Use dates or numbers. {CURE}")
        table = table.with_columns(_text.text(x, dtype).alias("x"))
        labels = table.sort("place")["x"].unique(maintain_order=True).to_list()
        axis = _style.axis(title=over, labelAngle=0, labelOverlap="greedy", labelSeparation=6)
        scale = _style.categories(labels, type="point", padding=0.3)
        return table, alt.X("x:O", title="At", scale=scale, axis=axis), alt.Tooltip("x:O", title="At")

    guide: dict[str, Any] = {"title": over, "labelFlush": False, "labelSeparation": 6}
    if dtype == pl.Duration:
        x, unit = _text.in_units(table["x"])
        guide["title"] = f"{over} ({unit})"
    elif dtype.is_temporal():
        # Local times are passed as if they were UTC, so that the reader's time zone does not shift them.
        x = (x if dtype == pl.Date else x.dt.replace_time_zone(None)).dt.epoch("ms")
    table = table.with_columns(x.cast(pl.Float64))
    domain = [min(table["x"], default=0), max(table["x"], default=0)]
    if domain[0] == domain[1]:
        guide["values"], domain = domain[:1], [domain[0] - 1e6, domain[0] + 1e6]
    if dtype in (pl.Date, pl.Datetime):
        days = (domain[1] - domain[0]) / 86_400_000
        whole_days = (table["x"] % 86_400_000 == 0).all()
        ticks = "%b %Y" if days > 150 else "%-d %b %Y" if days > 4 or whole_days else "%-d %b %H:%M"
        if table["x"].n_unique() <= 6:
            guide["values"] = table["x"].unique().sort().to_list()
        scale = alt.Scale(type="utc", domain=domain, padding=8)
        tip = alt.Tooltip(
            "x:T", title="At", timeUnit="utcyearmonthdate" if whole_days else "utcyearmonthdatehoursminutes"
        )
        return table, alt.X("x:T", title="At", scale=scale, axis=_style.axis(format=ticks, **guide)), tip
    axis = _style.axis(format=".12~g", tickMinStep=1 if dtype.is_integer() else 0, **guide)
    scale = alt.Scale(domain=domain, nice=False, zero=False, padding=8)
    return table, alt.X("x:Q", title="At", scale=scale, axis=axis), alt.Tooltip("x:Q", title="At")


def _layers(x: alt.X, tip: alt.Tooltip, title: str, series: list[str], marked: bool) -> list[alt.Chart]:
    def y(field: str) -> alt.Y:
        scale = alt.Scale(zero=False, nice=False, padding=8)
        return alt.Y(f"{field}:Q", title="Value", scale=scale, axis=_style.axis(title=title, format=",.6~g"))

    # Markers tell the lines apart where there is room for them, and dashes elsewhere.
    symbols: dict[str, Any] = {} if marked else {"symbolType": "stroke", "symbolSize": 700}
    legend = _style.legend(symbolOpacity=1, **symbols) if len(series) > 1 else None
    colour = alt.Color("series:N", scale=_style.scale(series, _style.COLOURS), legend=legend)
    lines = alt.Chart().encode(x=x, color=colour)
    line = lines.mark_line(strokeWidth=1.8, strokeJoin="round").encode(y=y("value"))
    dots = lines.transform_filter("isValid(datum.value)").mark_point(filled=True, size=36, opacity=1)
    if marked:
        dots = dots.encode(
            shape=alt.Shape("series:N", scale=_style.scale(series, _style.SHAPES), legend=legend)
        )
    else:
        dashes = _style.scale(series, _style.DASHES)
        line = line.encode(strokeDash=alt.StrokeDash("series:N", scale=dashes, legend=legend))
        dots = dots.encode(opacity=alt.OpacityValue(0, condition={"test": "datum.alone", "value": 1}))
    tooltip = [
        alt.Tooltip("series:N", title="Line"),
        tip,
        alt.Tooltip("n:Q", title="Rows", format=",d"),
        alt.Tooltip("value:Q", title="Value", format=".4~g"),
        alt.Tooltip("lower:Q", title="Lower end", format=".4~g"),
        alt.Tooltip("upper:Q", title="Upper end", format=".4~g"),
    ]
    reference = alt.Chart().transform_filter("datum.is_first && isValid(datum.line)").encode(y=y("line"))
    note: dict[str, Any] = {"fontSize": 10, "fontStyle": "italic", "color": _style.INK}
    return [
        lines.mark_area(opacity=_style.BAND, aria=False).encode(y=y("lower"), y2=alt.Y2("upper:Q")),
        lines.transform_filter("datum.alone && isValid(datum.lower) && isValid(datum.upper)")
        .mark_rule()
        .encode(y=y("lower"), y2=alt.Y2("upper:Q")),
        reference.mark_rule(color=_style.GREY, strokeDash=[4, 3]),
        reference.mark_text(align="left", dx=4, **note).encode(
            x=alt.XValue("width"), text=alt.Text("line_name:N")
        ),
        line,
        dots.encode(y=y("value"), tooltip=tooltip),
        alt.Chart()
        .transform_filter("datum.is_first && isValid(datum.note)")
        .mark_text(dy=-10, **note)
        .encode(text=alt.Text("note:N")),
    ]
