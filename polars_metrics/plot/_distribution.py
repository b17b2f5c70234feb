"""The distribution of predicted risks by outcome: as a chart, and as strips beneath a calibration plot."""

from __future__ import annotations

import math
from typing import Any

import altair as alt
import polars as pl

from polars_metrics._inputs import options
from polars_metrics._inputs.frames import AnyFrame, Names
from polars_metrics._inputs.options import Label
from polars_metrics._inputs.outcomes import Outcome
from polars_metrics._inputs.weights import Weight
from polars_metrics._metrics import Metrics
from polars_metrics.plot import _style, _text
from polars_metrics.plot._groups import Models, own_panels
from polars_metrics.plot._lines import COLOUR, SIZE, Axis, Extra, ceiling
from polars_metrics.plot._style import Chart

_HEIGHT = 200
_SIDES = ("events", "others")
_STRIP_BINS = 65
_SPIKE = 16
_STRIP = 2 * _SPIKE + 6


def risk_distribution(
    frame: AnyFrame,
    pred: Names,
    y: Outcome,
    *,
    bins: int = 40,
    by: Names | None = None,
    min_n: int = 0,
    positive: Label | None = None,
    weight: Weight | None = None,
) -> Chart:
    """Histograms of the predicted risks, upwards for the events and downwards for the other rows.

    Each histogram shows shares of its own class, so a rare class is as easy to read as a common one. Each
    model in each group takes a panel, at most 24 in all. The arguments not listed here are those of `roc`.

    Parameters
    ----------
    bins
        The number of bins, at most 100. They are of equal width, from 0 to just above the highest risk.

    Examples
    --------
    >>> df = pl.DataFrame({"y": [0, 0, 1, 0, 1, 1], "p": [0.1, 0.2, 0.4, 0.6, 0.7, 0.9]})
    >>> pm.plot.risk_distribution(df, "p", "y", bins=5)
    alt.FacetChart(...)
    """
    bins = options.integer("bins", bins, 1, _style.MAX_BINS)
    models = Models(frame, pred, y, by, weight, min_n)

    def measure(model: pl.Expr) -> dict[str, pl.Expr]:
        checked = Metrics(model).brier(y, positive=positive, weight=weight)
        return {"checked": checked, "highest": highest_risk(model)}

    ends = models.evaluate(measure)
    panels = own_panels(ends)
    top = min(1, ceiling(max(ends["highest"].drop_nulls(), default=0)))
    counts, width = histograms(models, y, positive, weight, top, bins)
    names = _text.outcomes(y, positive, "Events", "Non-events")

    count, total = pl.col("count"), pl.col("count").sum().over("panel", "outcome")
    sides = [
        counts.select(panel=panels, absence=ends["absence"], count=side, outcome=pl.lit(name), sign=sign)
        for side, name, sign in zip(_SIDES, names, (1, -1), strict=True)
    ]
    place = pl.int_range(pl.len()).over("panel", "outcome")
    data = (
        pl.concat(sides)
        .explode("count")
        .with_columns(
            start=place * width, end=(place + 1) * width, share=pl.when(total > 0).then(count / total)
        )
        .with_columns(height=pl.col("share") * pl.col("sign"), total=pl.when(place == 0).then(total))
        .with_columns(pl.col("start", "end", "height").round_sig_figs(6))
        .filter((count > 0) | (place == 0))
    )
    counted = _text.are_counts(y, weight)
    size = " (n = " + _text.count(pl.col("total")) + ")" if counted else pl.lit("")
    note = pl.col("outcome") + pl.when(pl.col("total") > 0).then(size).otherwise(pl.lit(": none"))
    # An outcome without rows is labelled "none". If neither outcome has rows, the panel gives the reason.
    note = pl.when(count.sum().over("panel") > 0).then(note).otherwise("absence")
    data = data.with_columns(note=pl.when(pl.col("total").is_not_null()).then(note))

    reach = 1.3 * max(data["share"].drop_nulls(), default=1)
    shares = _style.axis(labelExpr="format(abs(datum.value), '.1~%')")
    colour = alt.Color("outcome:N", scale=_style.scale(names, _style.COLOURS[1::-1]), legend=None)
    bars = alt.Chart().encode(
        x=Axis("Predicted risk", (0, min(1, bins * width))).x("start"),
        x2=alt.X2("end:Q"),
        y=alt.Y(
            "height:Q", title="Share of the outcome", scale=alt.Scale(domain=[-reach, reach]), axis=shares
        ),
        y2=alt.Y2Datum(0),
        color=colour,
        tooltip=[
            alt.Tooltip("outcome:N", title="Outcome"),
            alt.Tooltip("start:Q", title="Above", format=".4~g"),
            alt.Tooltip("end:Q", title="Up to", format=".4~g"),
            alt.Tooltip(
                "count:Q", title="Rows" if counted else "Weight", format=",d" if counted else ",.12~r"
            ),
            alt.Tooltip("share:Q", title="Share of the outcome", format=".1%"),
        ],
    )
    notes = [
        alt.Chart()
        .transform_filter(f"isValid(datum.note) && datum.sign == {sign}")
        .mark_text(dy=11 * sign, fontSize=11, color=_style.INK)
        .encode(y=alt.YValue(edge), text=alt.Text("note:N"))
        for sign, edge in ((1, 0), (-1, "height"))
    ]
    columns = len(models.names) if len(models.names) > 1 else None
    about = models.about("Predicted risks", ", as shares of the rows with each outcome")
    return _style.in_panels([bars.mark_rect(x2Offset=-0.5), *notes], data, SIZE, _HEIGHT, about, columns)


def highest_risk(model: pl.Expr) -> pl.Expr:
    """The highest risk, for the end of an axis. It checks nothing, so evaluate a metric beside it."""
    risk = model.cast(pl.Float64, strict=False)
    return risk.filter(risk.is_between(0, 1)).max()


def histograms(
    models: Models, y: Outcome, positive: Label | None, weight: Weight | None, top: float, bins: int
) -> tuple[pl.DataFrame, float]:
    """The Lists `events` and `others` for each series, in bins from 0 to `top` or more, and their width.

    It checks no risk, so evaluate a metric of probabilities first.
    """
    parts = math.floor(bins / top + 1e-9)

    def measure(model: pl.Expr) -> dict[str, pl.Expr]:
        # Bins are closed on the right, also for a risk that a Float32 holds a little too high.
        place = ((model.cast(pl.Float64) * parts).round(4).ceil() - 1).clip(0, bins - 1)
        return {"curve": Metrics(place).confusion_curve(y, positive=positive, weight=weight)}

    def in_bins(cell: str) -> pl.Expr:
        place, total = (pl.element().struct.field(name) for name in ("threshold", cell))
        own = (total - total.shift(fill_value=0)).cast(pl.Float64)
        every = pl.int_range(bins).cast(pl.Float64).replace_strict(place, own, default=0.0)
        return pl.col("curve").list.eval(every).fill_null([0.0] * bins)

    return models.evaluate(measure).select(events=in_bins("tp"), others=in_bins("fp")), 1 / parts


def strips_height(curves: pl.DataFrame) -> int:
    return 6 + _STRIP * max(curves["panel"].unique_counts(), default=0)


def strips(models: Models, y: Outcome, positive: Label | None, weight: Weight | None, x: Axis) -> Extra:
    """Histograms between the panel and its axis: a strip for each series, whose two halves share a scale."""
    counts, width = histograms(models, y, positive, weight, x.domain[1], _STRIP_BINS)
    counts = counts.select(pl.col(_SIDES) / pl.max_horizontal(pl.col(_SIDES).list.max()).replace(0, 1))
    # A bin that holds any row is at least one pixel tall.
    scaled = pl.when(pl.element() > 0).then((pl.element() * _SPIKE).clip(lower_bound=1))
    middles = [min((place + 0.5) * width, x.domain[1]) for place in range(_STRIP_BINS)]
    columns: dict[str, pl.Expr | pl.Series] = {side: counts[side].list.eval(scaled) for side in _SIDES}
    columns["risk"] = pl.Series([middles] * counts.height, dtype=pl.List(pl.Float64))
    columns["level"] = 6 + _SPIKE + _STRIP * pl.int_range(pl.len()).over("panel")

    level, bottom = alt.ExprRef("datum.level"), alt.YValue("height")
    rows = alt.Chart().transform_filter("datum.is_model").encode(y=bottom)
    layers = [rows.mark_rule(yOffset=level, color=_style.GREY, strokeWidth=0.5, aria=False)]
    names = _text.outcomes(y, positive, "Events", "Non-events")
    for side, name, sign in zip(_SIDES, names, (-1, 1), strict=True):
        look: dict[str, Any] = {
            "yOffset": level,
            "y2Offset": alt.ExprRef(f"datum.level + {sign} * datum.{side}"),
        }
        columns[f"{side}_name"] = pl.lit(name)
        layers += [
            alt.Chart()
            .transform_flatten(["risk", side])
            .transform_filter(f"isValid(datum.{side})")
            .mark_rule(color=COLOUR, strokeWidth=3, opacity=1 if sign < 0 else 0.55, aria=False, **look)
            .encode(x=x.x("risk"), y=bottom, y2=alt.Y2Value("height")),
            rows.mark_text(
                align="right", dx=-5, dy=7 * sign, yOffset=level, fontSize=9, color=_style.INK
            ).encode(x=alt.XValue(0), text=alt.Text(f"{side}_name:N")),
        ]
    return Extra(columns, layers)
