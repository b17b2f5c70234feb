"""The calibration slope of a survival model, from a Cox fit to its predictions."""

from __future__ import annotations

import polars as pl

from polars_metrics._core.binding import Table, field
from polars_metrics._inference import coefficients
from polars_metrics._inference.estimators import Estimator, Fit, Support
from polars_metrics._inputs.follow_up import follow_up, on_clock
from polars_metrics._inputs.options import Time
from polars_metrics._inputs.rows import Rows
from polars_metrics._kernels import cox
from polars_metrics._kernels.kaplan_meier import EVENT, TIME, time_order
from polars_metrics._kernels.newton import Coefficient


def _predictor(rows: Rows, predicts: str) -> pl.Expr:
    """The prediction as a log hazard ratio. A probability of 0 or 1 is infinite on that scale."""
    if predicts == "score":
        return rows.number("prediction")
    p = rows.probability(cure="For a linear predictor, give `predicts='score'`.")
    return (-((-p).log1p() if predicts == "risk" else p.log())).log()


def _latest_first(table: Table) -> Table:
    return table.sort(~time_order(TIME, EVENT))


def cox_slope(rows: Rows, predicts: str, tau: Time | None) -> Estimator:
    followed = follow_up(rows)
    event = followed.event
    if tau is not None:
        event &= followed.time <= on_clock(rows, "tau", [tau])[0]
    inputs = {"x": _predictor(rows, predicts), "time": followed.time, "event": event}

    def of_group() -> Coefficient:
        return cox.fit_slope(_latest_first(rows.table(**inputs)))

    def fit(table: Table) -> Fit:
        fitted = cox.fit_slope(Table.of(**{name: field(name) for name in (*inputs, "w")}))
        result = coefficients.fit_of(fitted).by_row()
        read = field("result").struct.field
        return Fit(
            _latest_first(table).with_columns(result=result), read("estimate").first(), read("influence")
        )

    return coefficients.estimator(inputs, fit, of_group, Support((event,)))
