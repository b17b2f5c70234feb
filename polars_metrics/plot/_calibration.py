"""Calibration plots."""

from __future__ import annotations

from typing import Any, Literal

import altair as alt
import polars as pl

from polars_metrics._inputs import options
from polars_metrics._inputs.columns import IntoColumn
from polars_metrics._inputs.options import Label
from polars_metrics._inputs.outcomes import Outcome
from polars_metrics._namespace import Metrics
from polars_metrics._tables.frames import Names
from polars_metrics.plot import _distribution, _notes, _style, _text
from polars_metrics.plot._groups import Models
from polars_metrics.plot._lines import (
    COLOUR,
    Axis,
    Extra,
    as_text,
    ceiling,
    draw,
    highest,
    pair,
    per_panel,
    values,
)
from polars_metrics.plot._style import Chart

_MAX_BINS = 100


def calibration(
    frame: pl.DataFrame | pl.LazyFrame,
    pred: Names,
    y: Outcome,
    *,
    bins: int = 10,
    strategy: Literal["quantile", "uniform"] = "quantile",
    smooth: bool = False,
    ci: float | None = None,
    distribution: bool = False,
    by: Names | None = None,
    color: str | None = None,
    positive: Label | None = None,
    weight: IntoColumn | None = None,
) -> Chart:
    """Observed against predicted risk, with the diagonal of perfect calibration.

    A table beneath gives each model's calibration intercept, slope and ICI. The first two are undefined if a
    risk is exactly 0 or 1. Both axes end just above the highest risk that is drawn. The arguments not listed
    here are those of `roc`.

    Parameters
    ----------
    bins
        The number of bins, at most 100.
    strategy
        `"quantile"` gives bins of about equal weight, and `"uniform"` bins of equal width.
    smooth
        Draw the curve of `smooth_calibration_curve`, and the bins as hollow points.
    ci
        The confidence level of a band round the smooth curve, or else of a bar for each bin, and of intervals
        for the intercept and slope.
    distribution
        Show the distribution of the risks beneath the curves, upwards for the events and downwards for the
        other rows. Each is scaled to its own tallest spike.

    Examples
    --------
    >>> df = pl.DataFrame({"y": [0, 0, 1, 0, 1, 1], "p": [0.1, 0.2, 0.4, 0.6, 0.7, 0.9]})
    >>> pm.plot.calibration(df, "p", "y", bins=2)
    alt.LayerChart(...)
    """
    bins = options.integer("bins", bins, 1, _MAX_BINS)
    smooth, distribution = options.flag("smooth", smooth), options.flag("distribution", distribution)
    shared: dict[str, Any] = {"positive": positive, "weight": weight}

    def measure(model: pl.Expr) -> dict[str, pl.Expr]:
        metrics = Metrics(model)
        binned = metrics.calibration_curve(
            y, bins=bins, strategy=strategy, ci=None if smooth else ci, **shared
        )
        return {
            **({"bins": binned} if smooth else {}),
            "curve": metrics.smooth_calibration_curve(y, ci=ci, **shared) if smooth else binned,
            "intercept": metrics.calibration_intercept(y, ci=ci, **shared),
            "slope": metrics.calibration_slope(y, ci=ci, **shared),
            "ici": metrics.ici(y, **shared),
            "highest": _distribution.highest_risk(model),
        }

    models = Models(frame, pred, y, by, weight, color)
    lists = {"x": values("predicted"), "y": values("observed")}
    if ci is not None:
        lists |= {end: values(end) for end in ("lower", "upper")}
    if smooth:
        lists |= {"bin_x": values("predicted", "bins"), "bin_y": values("observed", "bins")}
    curves = models.evaluate(measure).with_columns(**lists)
    risks = curves["highest"].drop_nulls().to_list() if distribution else []
    top = min(1, ceiling(max([highest(*curves.select(*lists)), *risks])))
    offset = _distribution.strips_height(curves) if distribution else 0
    predicted = Axis("Predicted risk" + _text.horizon(y, "by"), (0, top), offset=offset)
    observed = Axis("Observed risk" + _text.horizon(y, "by"), (0, top))

    level = "" if ci is None else f" ({_text.level_name(ci)})"
    statistics = {
        f"Intercept{level}": _notes.written(curves["intercept"], 2),
        f"Slope{level}": _notes.written(curves["slope"], 2),
        "ICI": _notes.written(curves["ici"], 3 if top > 0.1 else 5),
    }
    extras = [_notes.undefined(curves, "lower right"), _notes.table(curves, statistics, offset)]
    if ci is not None:
        extras.append(_intervals(predicted, observed, smooth))
    if smooth:
        extras.append(_bins(predicted, observed))
    if distribution:
        extras.append(_distribution.strips(models, y, positive, weight, predicted))
    return draw(
        curves if smooth else curves.with_columns(n=as_text("n")),
        {"Perfect calibration": per_panel(curves, pair(0, top), pair(0, top))},
        predicted,
        observed,
        extras,
        details=None if smooth else {"n": "Rows" if _text.are_counts(y, weight) else "Weight"},
        markers=not smooth,
    )


def _intervals(x: Axis, y: Axis, smooth: bool) -> Extra:
    ends = (
        alt.Chart()
        .transform_flatten(["x", "lower", "upper"])
        .transform_filter("datum.is_model")
        .encode(x=x.x("x"), y=y.y("lower"), y2="upper:Q", detail="series:N")
    )
    band = ends.mark_area(color=COLOUR, opacity=_style.BAND, aria=False)
    layer = band if smooth else ends.mark_rule(color=COLOUR, opacity=0.7)
    return Extra({end: pl.col(end) for end in ("lower", "upper")}, [layer])


def _bins(x: Axis, y: Axis) -> Extra:
    points = (
        alt.Chart()
        .transform_flatten(["bin_x", "bin_y"])
        .mark_point(color=COLOUR, size=26, opacity=0.9, strokeWidth=1, shape=alt.ExprRef("datum.glyph"))
        .encode(x=x.x("bin_x"), y=y.y("bin_y"))
    )
    glyph = pl.lit(pl.Series(_style.SHAPES)).gather(pl.col("pattern"))
    return Extra({"bin_x": pl.col("bin_x"), "bin_y": pl.col("bin_y"), "glyph": glyph}, [points])
