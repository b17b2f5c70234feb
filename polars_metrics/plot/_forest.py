"""The estimates and intervals of any report, as a forest plot."""

from __future__ import annotations

from typing import Any, cast

import altair as alt
import polars as pl

from polars_metrics._inputs import frames, options
from polars_metrics._inputs.frames import AnyFrame
from polars_metrics._results import design
from polars_metrics._results.columns import result_roles
from polars_metrics._results.notation import FOUR_FIFTHS
from polars_metrics.plot import _forest_rows, _style, _text
from polars_metrics.plot._estimates import LIMITS, Show, read
from polars_metrics.plot._forest_axis import WIDTH, ValueAxis, on_axis
from polars_metrics.plot._style import Chart

_MAX_ESTIMATES = 5_000
_PADDING = 0.4
_ARROWS = {"arrow_start": "M2,-1L0,0L2,1", "arrow_end": "M-2,-1L0,0L-2,1"}


def forest(
    report: AnyFrame,
    *,
    pooled: AnyFrame | None = None,
    show: Show | None = None,
    min_n: int = 0,
    level: float | None = None,
) -> Chart:
    """Estimates and their intervals, drawn and written out: a row for each group, a panel for each metric.

    Rows and metrics keep the report's order, with the overall estimate first, so filter and sort the report
    to choose them. Each threshold and time has its own panel, and each class and each group of `by` its own
    rows. An estimate without an interval is hollow, and one that is null or infinite is written as
    "undefined". A report made with `test=` also shows its adjusted p-values. Up to 8 models share a row, in
    colours; more get a row each.

    Groups of under 10 rows, and intervals over four times as wide as a panel's median, do not stretch the
    axis. An arrowhead marks whatever lies beyond it.

    Parameters
    ----------
    report
        Any report, or the result of `pm.find_slices`, `pm.bootstrap`, `pm.pool`, `pm.compare_folds` or
        `pm.summarize`. For `pm.summarize`, the bars show the range of the folds. It may be eager or lazy, and
        have at most 100 models, 100 groups, 24 panels and 5,000 estimates.
    pooled
        What `pm.pool` made of the report. It is drawn beneath the centres as a diamond, with its prediction
        interval and the SD between the centres.
    show
        By default `"estimate"`, or what `pm.check` judged, which is drawn with its limits and verdicts.
        `"difference"` and `"ratio"` need a `pm.fairness_table` or a report with `reference`.
        Ratios have a log axis, on which 0.8 to 1.25 is shaded for selection rates. A metric
        that can be negative has no ratio. `"delta"` needs a report with `versus`. With `"estimate"`, a
        reference line marks the ideal value of a metric that can be too high or too low, such as 1 for a
        calibration slope. For other metrics it marks the overall estimate, if there are subgroups and no
        `by`.
    min_n
        Hide each estimate that rests on fewer rows than this. Its row and its counts stay.
    level
        The confidence level to print for a table that has no `ci_level`. It changes no interval.

    Examples
    --------
    >>> df = pl.DataFrame({"g": list("aaabb"), "y": [1, 1, 0, 1, 0], "p": [1, 1, 0, 0, 1]})
    >>> table = pm.fairness_table(df, "p", "y", sensitive="g")
    >>> pm.plot.forest(table, show="difference")
    alt.FacetChart(...)
    """
    table = frames.collect(frames.lazy(report).head(_MAX_ESTIMATES + 1))
    if show is None:
        judged = table.select(design.checked_of(design.designs(table.columns)).drop_nulls().first()).item()
        show = cast(Show, judged or "estimate")
    if pooled is not None:
        table = _with_pooled(table, frames.collect(frames.lazy(pooled).head(_MAX_ESTIMATES + 1)), show)
    if level is not None:
        stated = design.levels(table.columns).fill_null(options.number("level", level, 0, 1, "()"))
        table = table.with_columns(stated)
        if not table["ci_level"].is_close(level, rel_tol=1e-6).all():
            raise ValueError(f"`level` is {level}, but the report's `ci_level` differs. Leave `level` out.")
    estimates = read(table, show, min_n, _MAX_ESTIMATES)
    data, rows = _forest_rows.lay_out(estimates)
    models = data["series"].unique(maintain_order=True).to_list()
    data = data.with_columns(slot=pl.col("series").cast(pl.Enum(models)).to_physical())
    data, x = on_axis(data, estimates)
    step = 10 + 13 * max(1, len(models))

    legend = _style.legend(orient="top", columns=4, symbolOpacity=1) if len(models) > 1 else None
    colour = alt.Color("series:N", scale=_style.scale(models, _style.COLOURS), legend=legend)
    shape = alt.Shape("series:N", scale=_style.scale(models, _style.SHAPES), legend=legend)
    y_axis = _style.axis(
        labelLimit=0,
        ticks=False,
        labelPadding=8,
        domain=False,
        grid=True,
        tickBand="extent",
        labelFontWeight=alt.ExprRef(
            f"datum.value && datum.value[0] == {_forest_rows.HEADING!r} ? 'bold' : 'normal'"
        ),
    )
    y = alt.Y(
        "tick:N", title=None, scale=_style.categories(rows, paddingInner=0, paddingOuter=0), axis=y_axis
    )
    places = alt.Chart().encode(
        y=y,
        # Without `sort`, Vega-Lite pastes the models' names into an expression.
        yOffset=alt.YOffset(
            "slot:O",
            sort="ascending",
            scale=alt.Scale(domain=list(range(len(models))), paddingOuter=_PADDING),
        ),
    )
    marks = places.encode(
        color=colour,
        tooltip=[
            alt.Tooltip("model:N", title="Model"),
            alt.Tooltip("metric:N", title="Metric"),
            alt.Tooltip("row:N", title="Group"),
            alt.Tooltip("text:N", title="Value"),
        ],
    )
    layers = [
        *_references(data, x, colour),
        *_estimates(data, marks, x, shape),
        *_diamonds(data, x, colour, y, step, len(models)),
        *_columns(places, data, _forest_rows.heading(estimates)),
    ]
    panels = data["panel"].n_unique()
    columns = 3 if panels > 8 else 1 if len(rows) == 1 else 2
    levels = estimates.levels
    detail = _text.with_level(levels[0], "intervals") if len(levels) == 1 else ""
    if data["is_diamond"].any():
        detail += ". A diamond spans the interval of a pooled estimate"
    if data["p_text"].count() and estimates.shown != "delta":
        detail += ". An adjusted p-value tests a subgroup against its reference"
    about = estimates.about(detail, *_key(data))
    chart = _style.in_panels(layers, data, WIDTH, max(1, len(rows)) * step, about, columns)
    return chart.resolve_scale(x="independent") if isinstance(chart, alt.FacetChart) else chart


def _with_pooled(report: pl.DataFrame, pooled: pl.DataFrame, show: Show) -> pl.DataFrame:
    if not {"n_groups", "estimate"} <= set(pooled.columns):
        raise ValueError("`pooled` takes the result of pm.pool, as in pm.pool(report, across='centre').")
    if show != "estimate":
        raise ValueError(f"`pooled` holds estimates, so it does not go with `show={show!r}`.")
    # Filtering the report chooses the panels and the models, also of the pooled rows.
    shared = [name for name in result_roles(pooled.schema).keys if name in report]
    chosen = pooled.join(report, on=shared, how="semi", nulls_equal=True, maintain_order="left")
    return pl.concat([report, chosen], how="diagonal_relaxed")


def _key(data: pl.DataFrame) -> list[str]:
    """What the less usual marks mean."""
    bare = pl.col("point").is_not_null() & pl.col("lower").is_null() & ~pl.col("is_reference")
    notes = {
        "Shaded: {} to {}".format(*FOUR_FIFTHS): pl.col("band_start").is_not_null(),
        "Solid line: a limit": pl.any_horizontal(pl.col(LIMITS).is_not_null()),
        "Hollow: no interval": bare & (pl.col("lower").count() > 0),
        "Arrow: beyond the axis": pl.col("arrow_start").is_not_null() | pl.col("arrow_end").is_not_null(),
    }
    return [note for note, has in notes.items() if data.select(has.any()).item()]


def _diamonds(
    data: pl.DataFrame, x: ValueAxis, colour: alt.Color, y: alt.Y, step: int, models: int
) -> list[alt.Chart]:
    """A closed line through the four corners of each pooled estimate, which spans its interval."""
    if not data["is_diamond"].any():
        return []
    offset = (
        f"(datum.slot - {(models - 1) / 2}) * {step / (models + 2 * _PADDING)} + [0, -6, 0, 6][datum.corner]"
    )
    corners = (
        alt.Chart()
        .transform_calculate(corner="[0, 1, 2, 3]")
        .transform_flatten(["corner"])
        .transform_filter("datum.is_diamond")
        .transform_calculate(place="[datum.start, datum.point, datum.end, datum.point][datum.corner]")
        .mark_line(interpolate="linear-closed", filled=True, opacity=1, yOffset=alt.ExprRef(offset))
    )
    order, detail = alt.Order("corner:Q"), alt.Detail("tick:N")
    return [corners.encode(x=x("place"), y=y, color=colour, order=order, detail=detail)]


def _where(layer: alt.Chart, data: pl.DataFrame, field: str, also: str = "true") -> list[alt.Chart]:
    """The layer for the rows that have a field, or none if no row has: even an empty layer takes time."""
    return [layer.transform_filter(f"isValid(datum.{field}) && {also}")] if data[field].count() else []


def _references(data: pl.DataFrame, x: ValueAxis, colour: alt.Color) -> list[alt.Chart]:
    base = alt.Chart()
    band = base.mark_rect(color=_style.GREY, opacity=0.18).encode(x=x("band_start"), x2=alt.X2("band_end:Q"))
    line = base.mark_rule(color=_style.GREY, strokeDash=[4, 3]).encode(x=x("line"))
    name = base.mark_text(baseline="bottom", dy=-4, fontSize=10, fontStyle="italic", color=_style.INK)
    limit = base.mark_rule(color=_style.INK)
    return [
        *_where(band, data, "band_start"),
        *(layer for end in LIMITS for layer in _where(limit.encode(x=x(end)), data, end)),
        *_where(line, data, "line", "!datum.line_of_model"),
        *_where(line.encode(color=colour), data, "line", "datum.line_of_model"),
        *_where(
            name.encode(x=x("line_place"), y=alt.YValue(0), text=alt.Text("line_name:N")), data, "line_place"
        ),
    ]


def _estimates(data: pl.DataFrame, marks: alt.Chart, x: ValueAxis, shape: alt.Shape) -> list[alt.Chart]:
    dotted = marks.mark_rule(strokeDash=[1, 2], strokeWidth=1.5)
    bar = marks.mark_rule(strokeWidth=1.5).encode(x=x("start"), x2=alt.X2("end:Q"))
    layers = _where(
        dotted.encode(x=x("prediction_lower"), x2=alt.X2("prediction_upper:Q")), data, "prediction_lower"
    )
    layers += _where(bar, data, "start", "!datum.is_diamond")
    for end, arrow in _ARROWS.items():
        layers += _where(
            marks.mark_point(shape=arrow, opacity=1, strokeWidth=1.5).encode(x=x(end)), data, end
        )
    points = marks.transform_filter("isValid(datum.point) && !datum.is_diamond").encode(
        x=x("point"), shape=shape
    )
    return [
        *layers,
        points.transform_filter("isValid(datum.lower)").mark_point(filled=True, size=50, opacity=1),
        points.transform_filter("!isValid(datum.lower)").mark_point(size=42, opacity=1, strokeWidth=1.5),
    ]


def _columns(places: alt.Chart, data: pl.DataFrame, heading: str) -> list[alt.Chart]:
    """The text to the right of each panel."""
    sizes = "Events / n" if data["events"].count() else "n"
    layers, offset = [], 10
    for field, title in {"text": heading, "p_text": "Adjusted p", "size": sizes}.items():
        if data[field].count():
            look: dict[str, Any] = {"align": "left", "dx": offset, "fontSize": 11, "color": _style.INK}
            layers += [
                places.transform_filter(f"isValid(datum.{field})")
                .mark_text(**look)
                .encode(x=alt.XValue("width"), text=alt.Text(f"{field}:N")),
                alt.Chart()
                .transform_filter("datum.is_first")
                .mark_text(text=title, baseline="bottom", dy=-4, fontWeight="bold", **look)
                .encode(x=alt.XValue("width"), y=alt.YValue(0)),
            ]
            offset += _style.column_width([title, *data[field].drop_nulls()])
    return layers
