"""Calibration plots."""

from __future__ import annotations

from typing import Any, Literal

import altair as alt
import polars as pl

from polars_metrics._inputs import options
from polars_metrics._inputs.columns import IntoColumn
from polars_metrics._inputs.frames import AnyFrame, Names
from polars_metrics._inputs.options import Label
from polars_metrics._inputs.outcomes import Outcome
from polars_metrics._inputs.weights import Weight
from polars_metrics._metrics import Metrics
from polars_metrics._results.notation import DASH
from polars_metrics.plot import _distribution, _intervals, _notes, _observed, _style, _text
from polars_metrics.plot._groups import Models
from polars_metrics.plot._lines import (
    COLOUR,
    OPACITY,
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
from polars_metrics.plot._observed import Observed
from polars_metrics.plot._style import Chart


def calibration(
    frame: AnyFrame,
    pred: Names,
    y: Outcome,
    *,
    bins: int = 10,
    strategy: Literal["quantile", "uniform"] = "quantile",
    observed: Observed = "weights",
    smooth: bool = False,
    ci: float | None = None,
    cluster: IntoColumn | None = None,
    distribution: bool = False,
    by: Names | None = None,
    color: str | None = None,
    min_n: int = 0,
    positive: Label | None = None,
    weight: Weight | None = None,
) -> Chart:
    """Observed against predicted risk, with the diagonal of perfect calibration.

    A table beneath gives each curve's size, calibration intercept, slope and ICI. The intercept and slope
    are undefined if a risk is exactly 0 or 1. Both axes end just above the highest risk that is drawn. The
    arguments not listed here are those of `roc`.

    Parameters
    ----------
    bins
        The number of bins, at most 100.
    strategy
        `"quantile"` gives bins of about equal weight, and `"uniform"` bins of equal width.
    observed
        How a bin's observed risk is estimated for a `pm.event_by`. `"weights"` uses inverse probability of
        censoring weights. `"kaplan_meier"` uses the Kaplan-Meier estimate within the bin, as
        `calibration_curve_at` does, and needs quantile bins. The smooth curve, the histograms and the table
        always use the weights.
    smooth
        Draw the curve of `smooth_calibration_curve`, and the bins as hollow points.
    ci
        A confidence level. It adds a band around the smooth curve or, without `smooth`, an error bar for each
        bin. It also adds intervals for the intercept and slope. A curve far less precise than others in its
        panel is drawn fainter.
    distribution
        Show the distribution of the risks beneath the curves, upwards for the events and downwards for the
        other rows, on one scale.

    Examples
    --------
    >>> df = pl.DataFrame({"y": [0, 0, 1, 0, 1, 1], "p": [0.1, 0.2, 0.4, 0.6, 0.7, 0.9]})
    >>> pm.plot.calibration(df, "p", "y", bins=2)
    alt.LayerChart(...)
    """
    bins = options.integer("bins", bins, 1, _style.MAX_BINS)
    smooth, distribution = options.flag("smooth", smooth), options.flag("distribution", distribution)
    options.level(ci, None, cluster)
    at_horizon = _observed.kaplan_meier_arguments(y, observed)
    if at_horizon and options.choice("strategy", strategy, "quantile", "uniform") == "uniform":
        raise ValueError("`observed='kaplan_meier'` has only quantile bins. Leave out `strategy`.")
    shared: dict[str, Any] = {"positive": positive, "weight": weight}
    asked: dict[str, Any] = {"ci": ci, "cluster": cluster}

    def measure(model: pl.Expr) -> dict[str, pl.Expr]:
        metrics, of_bins = Metrics(model), {} if smooth else asked
        if at_horizon:
            binned = metrics.calibration_curve_at(**at_horizon, bins=bins, weight=weight, **of_bins)
        else:
            binned = metrics.calibration_curve(y, bins=bins, strategy=strategy, **shared, **of_bins)
        return {
            "bins": binned,
            **({"curve": metrics.smooth_calibration_curve(y, **shared, **asked)} if smooth else {}),
            "intercept": metrics.calibration_intercept(y, **shared, **asked),
            "slope": metrics.calibration_slope(y, **shared, **asked),
            "ici": metrics.ici(y, **shared),
            "highest": _distribution.highest_risk(model),
        }

    models = Models(frame, pred, y, by, weight, min_n, color, cluster)
    drawn = "curve" if smooth else "bins"
    lists = {"x": values("predicted", drawn), "y": values("observed", drawn)}
    if ci is not None:
        lists |= {end: values(end, drawn) for end in _intervals.ENDS}
    if smooth:
        lists |= {"bin_x": values("predicted", "bins"), "bin_y": values("observed", "bins")}
    curves = models.evaluate(measure).with_columns(**lists)
    risks = curves["highest"].drop_nulls().to_list() if distribution else []
    top = min(1, ceiling(max([highest(*curves.select(*lists)), *risks])))
    offset = _distribution.strips_height(curves) if distribution else 0
    estimator = f" ({_observed.estimator_name(at_horizon['cause'])})" if at_horizon else ""
    across = Axis("Predicted risk" + _text.horizon(y, "by"), (0, top), offset=offset)
    up = Axis("Observed risk" + _text.horizon(y, "by") + estimator * (not smooth), (0, top))

    counted = _text.are_counts(y, weight)
    statistics = _statistics(curves, counted, ci)
    extras = [_notes.undefined(curves, "lower right"), _notes.table(curves, statistics, offset)]
    if ci is not None:
        extras.append(_intervals.around(curves, across, up, ci, bars=not smooth))
    if smooth:
        extras.append(
            _bins(across, up, f"Bins of equal {'size' if strategy == 'quantile' else 'width'}{estimator}")
        )
    if distribution:
        extras.append(_distribution.strips(models, y, positive, weight, across))
    detail = ": observed against predicted risk"
    detail += (", smoothed" + _text.with_level(ci, "bands")) if smooth else _text.with_level(ci, "intervals")
    detail += ". Histograms of the risks lie beneath" * distribution
    detail += ". ICI is the mean distance between predicted and observed risk"
    return draw(
        curves.with_columns(n=as_text("n", "bins")),
        {"Perfect calibration": per_panel(curves, pair(0, top), pair(0, top))},
        across,
        up,
        extras,
        models.about("Calibration", detail),
        details=None if smooth else {"n": "Rows" if counted else "Weight"},
        markers=not smooth,
    )


def _statistics(curves: pl.DataFrame, counted: bool, ci: float | None) -> dict[str, list[str]]:
    """The columns of the table beneath a panel. Events are shown only if they are counts of rows."""
    field = pl.element().struct.field
    events = pl.col("bins").list.eval(field("n") * field("observed")).list.sum()
    sizes = {"n": pl.col("n")} | ({"Events": events} if counted else {})
    texts = curves.select(**{name: _text.count(size).fill_null(DASH) for name, size in sizes.items()})
    level = "" if ci is None else f" ({_text.level_name(ci)})"
    # The corner of the panel already says why a whole curve is missing.
    curves = curves.with_columns(
        absence=pl.when(pl.col("bins").is_null()).then(pl.lit(DASH)).otherwise("absence")
    )
    return texts.to_dict(as_series=False) | {
        f"Intercept{level}": _notes.written(curves, "intercept"),
        f"Slope{level}": _notes.written(curves, "slope"),
        "ICI": _notes.written(curves, "ici"),
    }


def _bins(x: Axis, y: Axis, name: str) -> Extra:
    points = (
        alt.Chart()
        .transform_flatten(["bin_x", "bin_y"])
        .mark_point(color=COLOUR, size=26, opacity=OPACITY, strokeWidth=1, shape=alt.ExprRef("datum.glyph"))
        .encode(x=x.x("bin_x"), y=y.y("bin_y"))
    )
    glyph = pl.lit(pl.Series(_style.SHAPES)).gather(pl.col("pattern"))
    return Extra({"bin_x": pl.col("bin_x"), "bin_y": pl.col("bin_y"), "glyph": glyph}, [points], [name])
