"""Decision curves."""

from __future__ import annotations

from collections.abc import Iterable

import polars as pl

from polars_metrics._inputs import options
from polars_metrics._inputs.columns import IntoColumn
from polars_metrics._inputs.options import Label
from polars_metrics._inputs.outcomes import Outcome
from polars_metrics._namespace import Metrics
from polars_metrics._tables.frames import Names
from polars_metrics.plot import _notes, _text
from polars_metrics.plot._groups import Models
from polars_metrics.plot._lines import Axis, ceiling, draw, highest, pair, per_group, per_panel, values
from polars_metrics.plot._style import Chart

_MAX_THRESHOLDS = 1_000
# Finer towards 0, where the curves of a rare outcome lie.
_GRID = sorted({step / scale for scale in (100, 1_000, 10_000) for step in range(1, 100)})


def decision(
    frame: pl.DataFrame | pl.LazyFrame,
    pred: Names,
    y: Outcome,
    *,
    thresholds: Iterable[float] | None = None,
    by: Names | None = None,
    color: str | None = None,
    positive: Label | None = None,
    weight: IntoColumn | None = None,
) -> Chart:
    """The net benefit of each model by threshold, with that of treating all and of treating none.

    The vertical axis stops a little below 0, where a model does harm. If every model stays in its upper half,
    it starts just below them instead. The arguments not listed here are those of `roc`.

    Parameters
    ----------
    thresholds
        From 2 to 1,000 risks from which one might act, each at least 0 and below 1. By default they end a
        little after the last at which a model keeps a twentieth of its greatest net benefit.

    Examples
    --------
    >>> df = pl.DataFrame({"y": [0, 0, 1, 0, 1, 1], "p": [0.1, 0.2, 0.4, 0.6, 0.7, 0.9]})
    >>> pm.plot.decision(df, "p", "y", thresholds=[0.1, 0.2, 0.3])
    alt.LayerChart(...)
    """
    listed = options.sequence("thresholds", _GRID if thresholds is None else thresholds, 2, _MAX_THRESHOLDS)
    cuts = sorted(options.number("thresholds", value, 0, 1, "[)") for value in listed)

    def measure(model: pl.Expr) -> dict[str, pl.Expr]:
        return {"curve": Metrics(model).decision_curve(y, thresholds=cuts, positive=positive, weight=weight)}

    curves = Models(frame, pred, y, by, weight, color).evaluate(measure)
    span = (cuts[0], cuts[-1])
    if thresholds is None:
        span = (0, _useful_end(curves))
        curves = curves.with_columns(pl.col("curve").list.head(sum(cut <= span[1] for cut in cuts)))
    curves = curves.with_columns(
        x=values("threshold"), y=values("net_benefit"), treat_all=values("treat_all")
    )
    top = max(0.0, highest(curves["y"], curves["treat_all"])) or 1.0
    lowest = min(curves["y"].list.min().drop_nulls(), default=0)
    zoomed = top / 2 < lowest < top
    margin = (top - lowest if zoomed else top) / 20
    return draw(
        curves,
        {
            "Treat all": per_group(curves, pl.col("x"), pl.col("treat_all")),
            "Treat none" + " (0, below the axis)" * zoomed: per_panel(curves, pair(*span), pair(0, 0)),
        },
        Axis("Threshold probability", span),
        Axis("Net benefit" + _text.horizon(y, "at"), ((lowest if zoomed else 0) - 3 * margin, top + margin)),
        [_notes.undefined(curves, "upper right")],
    )


def _useful_end(curves: pl.DataFrame) -> float:
    benefit, threshold = pl.element().struct.field("net_benefit"), pl.element().struct.field("threshold")
    useful = curves["curve"].list.eval(threshold.filter(benefit > benefit.max().abs() / 20))
    return min(1, ceiling(1.15 * highest(useful)))
