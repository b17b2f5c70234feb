"""The estimates and intervals of any report, as a forest plot."""

from __future__ import annotations

import math
from dataclasses import dataclass
from typing import Any

import altair as alt
import polars as pl

from polars_metrics._tables.metric_names import declaration_of
from polars_metrics.plot import _forest_rows, _style
from polars_metrics.plot._estimates import Estimates, Show, read
from polars_metrics.plot._style import Chart

_WIDTH = 200
_MAX_ESTIMATES = 5_000
_FOUR_FIFTHS = (0.8, 1.25)
_ARROWS = {0: "M2,-1L0,0L2,1", "width": "M-2,-1L0,0L-2,1"}
# The ticks of a log axis, from the most wanted to the least.
_TICKS = (
    *(10.0**power for power in sorted(range(-12, 13), key=abs)),
    *(2, 0.5, 5, 0.2, *_FOUR_FIFTHS, 3, 0.3, 1.5, 0.9, 1.1, 0.95, 1.05, 0.99, 1.01),
)


def forest(report: pl.DataFrame | pl.LazyFrame, *, show: Show = "estimate") -> Chart:
    """Estimates and their intervals, drawn and written out: a row for each group, a panel for each metric.

    Rows and metrics keep the report's order, with everyone first, so filter and sort the report to choose
    them. Each threshold and time has its own panel, and each class and each group of `by` its own rows. An
    estimate without an interval is hollow, one that is null or infinite is written as "undefined", and an
    interval that leaves the axis runs to an arrowhead.

    Parameters
    ----------
    report
        Any report, or the result of `pm.bootstrap`, `pm.pool`, `pm.compare_folds` or `pm.summarize`, whose
        bars are the range of the folds. It may be eager or lazy, and have at most 8 models, 24 panels, 100
        rows of the chart and 5,000 estimates.
    show
        `"difference"` and `"ratio"` need a `pm.fairness_table` or the result of `pm.disparities`. Ratios have
        a log axis, on which 0.8 to 1.25 is shaded for selection rates. `"delta"` needs a report with
        `versus`. For `"estimate"` the line is at the ideal of a metric that can be too high or too low, and
        otherwise at the estimate for everyone, if there are subgroups and no `by`.

    Examples
    --------
    >>> df = pl.DataFrame({"g": list("aaabb"), "y": [1, 1, 0, 1, 0], "p": [1, 1, 0, 0, 1]})
    >>> table = pm.fairness_table(df, "p", "y", sensitive="g")
    >>> pm.plot.forest(table, show="difference")
    alt.FacetChart(...)
    """
    estimates = read(report, show, _MAX_ESTIMATES)
    models = estimates.table["model"].unique(maintain_order=True).to_list()
    _style.refuse_many_models(models)
    data, rows = _forest_rows.lay_out(estimates)
    data = data.with_columns(slot=pl.col("model").cast(pl.Enum(models)).to_physical())
    data, span = _on_axis(data, estimates)

    legend = _style.legend(orient="top", columns=4, symbolOpacity=1) if len(models) > 1 else None
    colour = alt.Color("model:N", scale=_style.scale(models, _style.COLOURS), legend=legend)
    shape = alt.Shape("model:N", scale=_style.scale(models, _style.SHAPES), legend=legend)
    y_axis = _style.axis(
        labelLimit=0, ticks=False, labelPadding=8, domain=False, grid=True, tickBand="extent"
    )
    places = alt.Chart().encode(
        y=alt.Y(
            "row:N", title=None, scale=alt.Scale(domain=rows, paddingInner=0, paddingOuter=0), axis=y_axis
        ),
        # Without `sort`, Vega-Lite pastes the models' names into an expression.
        yOffset=alt.YOffset(
            "slot:O", sort="ascending", scale=alt.Scale(domain=list(range(len(models))), paddingOuter=0.4)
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
    x = _XAxis([estimates.title, *_key(data)], span)
    layers = [
        *_references(x, colour),
        *_estimates(marks, x, shape),
        *_columns(places, data, _forest_rows.heading(estimates)),
    ]
    height = max(1, len(rows)) * (10 + 13 * max(1, len(models)))
    panels = data["panel"].n_unique()
    columns = 1 if len(rows) == 1 and panels <= 8 else 3 if panels == 3 or panels > 8 else 2
    chart = _style.in_panels(layers, data, _WIDTH, height, columns)
    return chart.resolve_scale(x="independent") if isinstance(chart, alt.FacetChart) else chart


@dataclass(frozen=True)
class _XAxis:
    title: list[str]
    log_span: tuple[float, float] | None

    def __call__(self, field: str) -> alt.X:
        scale = alt.Scale(zero=False, nice=False, padding=22)
        ticks: dict[str, Any] = {"tickCount": 4}
        if self.log_span:
            scale = alt.Scale(type="log", domain=list(self.log_span), nice=False)
            ticks = {"values": _log_ticks(*self.log_span), "tickCount": len(_TICKS)}
        # Without a format, the one tick of a panel with a single value would be rounded to a whole number.
        axis = _style.axis(title=self.title, labelFlush=False, labelSeparation=4, format=",.6~g", **ticks)
        return alt.X(f"{field}:Q", title="Value", scale=scale, axis=axis)


def _log_ticks(low: float, high: float) -> list[float]:
    room = math.log(high / low) * 28 / _WIDTH
    ticks: list[float] = []
    for tick in _TICKS:
        if low <= tick <= high and all(abs(math.log(tick / other)) > room for other in ticks):
            ticks.append(tick)
    return sorted(ticks)


def _on_axis(data: pl.DataFrame, estimates: Estimates) -> tuple[pl.DataFrame, tuple[float, float] | None]:
    """Add where to draw: `point`, `start`, `end` and the band. Ratios also get the span of a log axis.

    An interval's `start` or `end` is null where it leaves the axis.
    """
    metrics = {label: declaration_of(label) for label in data["metric"].unique()}
    # A decision's rate that needs no outcome is a selection rate, to which the four-fifths rule applies.
    selections = [
        label for label, m in metrics.items() if m and m.reads == "decision" and not m.needs_outcome
    ]
    banded = pl.col("metric").is_in(selections) & pl.col("is_first") & (estimates.shown == "ratio")
    data = data.with_columns(
        point="value",
        start="lower",
        end="upper",
        band_start=pl.when(banded).then(_FOUR_FIFTHS[0]),
        band_end=pl.when(banded).then(_FOUR_FIFTHS[1]),
    )
    of_ratios = all(m and m.bounds == (0, math.inf) and m.best == 1 for m in metrics.values())
    if not (estimates.shown == "ratio" or (metrics and of_ratios and estimates.shown == "estimate")):
        return data, None

    def positive(*names: str) -> list[float]:
        return [value for name in names for value in data[name].drop_nulls() if value > 0]

    # One vast interval must not squeeze all the others.
    centres = [1.0, *positive("point", "band_start", "band_end")]
    least, most = min(centres) / 20, max(centres) * 20
    drawn = ("start", "end", "prediction_lower", "prediction_upper")
    ends = [*centres, *(min(max(end, least), most) for end in positive(*drawn))]
    margin = max(1.02, (max(ends) / min(ends)) ** 0.05)
    span = (min(ends) / margin, max(ends) * margin)
    return data.with_columns(
        *(pl.when(pl.col(name).is_between(*span)).then(name) for name in ("start", "end")),
        pl.col("point", *drawn[2:]).clip(*span),
    ), span


def _key(data: pl.DataFrame) -> list[str]:
    """What the less usual marks mean, if they are there."""
    bare = data.filter(pl.col("value").is_not_null(), pl.col("lower").is_null(), ~pl.col("is_reference"))
    notes = {
        "Shaded: {} to {}".format(*_FOUR_FIFTHS): data["band_start"].count(),
        "Hollow: no interval": bare.height and data["lower"].count(),
        "Dotted: prediction interval": data["prediction_lower"].count(),
    }
    return [note for note, wanted in notes.items() if wanted]


def _references(x: _XAxis, colour: alt.Color) -> list[alt.Chart]:
    def where(test: str) -> alt.Chart:
        chart: alt.Chart = alt.Chart().transform_filter(test)
        return chart

    dashed: dict[str, Any] = {"color": _style.GREY, "strokeDash": [4, 3]}
    return [
        where("isValid(datum.band_start)")
        .mark_rect(color=_style.GREY, opacity=0.18)
        .encode(x=x("band_start"), x2="band_end:Q"),
        where("isValid(datum.line) && !datum.line_of_model").mark_rule(**dashed).encode(x=x("line")),
        where("isValid(datum.line) && datum.line_of_model")
        .mark_rule(**dashed)
        .encode(x=x("line"), color=colour),
        where("isValid(datum.line_place)")
        .mark_text(baseline="bottom", dy=-4, fontSize=10, fontStyle="italic", color=_style.INK)
        .encode(x=x("line_place"), y=alt.value(0), text="line_name:N"),
    ]


def _estimates(marks: alt.Chart, x: _XAxis, shape: alt.Shape) -> list[alt.Chart]:
    barred = marks.transform_filter("isValid(datum.lower)")
    layers = [
        marks.transform_filter("isValid(datum.prediction_lower)")
        .mark_rule(strokeDash=[1, 2], strokeWidth=1.5)
        .encode(x=x("prediction_lower"), x2="prediction_upper:Q"),
        barred.transform_filter("isValid(datum.start) && isValid(datum.end)")
        .mark_rule(strokeWidth=1.5)
        .encode(x=x("start"), x2="end:Q"),
    ]
    for (edge, arrow), lost, kept in zip(_ARROWS.items(), ("start", "end"), ("end", "start"), strict=True):
        leaving = barred.transform_filter(f"!isValid(datum.{lost})").transform_calculate(
            inner=f"isValid(datum.{kept}) ? datum.{kept} : datum.point"
        )
        layers += [
            leaving.mark_rule(strokeWidth=1.5).encode(x=x("inner"), x2=alt.value(edge)),
            leaving.mark_point(shape=arrow, opacity=1, strokeWidth=1.5).encode(x=alt.value(edge)),
        ]
    points = marks.transform_filter("isValid(datum.point)").encode(x=x("point"), shape=shape)
    return [
        *layers,
        points.transform_filter("isValid(datum.lower)").mark_point(filled=True, size=50, opacity=1),
        points.transform_filter("!isValid(datum.lower)").mark_point(size=42, opacity=1, strokeWidth=1.5),
    ]


def _columns(places: alt.Chart, data: pl.DataFrame, heading: str) -> list[alt.Chart]:
    """The text to the right of each panel."""
    sizes = "Events / n" if data["events"].count() else "n"
    layers, offset = [], 10
    for field, title in {"text": heading, "size": sizes}.items():
        if data[field].count():
            look: dict[str, Any] = {"align": "left", "dx": offset, "fontSize": 11, "color": _style.INK}
            layers += [
                places.transform_filter(f"isValid(datum.{field})")
                .mark_text(**look)
                .encode(x=alt.value("width"), text=f"{field}:N"),
                alt.Chart()
                .transform_filter("datum.is_first")
                .mark_text(text=title, baseline="bottom", dy=-4, fontWeight="bold", **look)
                .encode(x=alt.value("width"), y=alt.value(0)),
            ]
            offset += _style.column_width([title, *data[field].drop_nulls()])
    return layers
