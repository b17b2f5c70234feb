"""The Kaplan-Meier and Aalen-Johansen estimates, and the metrics that set predictions against them."""

from __future__ import annotations

from dataclasses import replace
from functools import partial

import polars as pl

from polars_metrics._core.binding import Table, field
from polars_metrics._core.totals import Total, ratio
from polars_metrics._inference import parts
from polars_metrics._inference.estimators import Estimator, Fit, OfRows, Part, Support, W, combined, mean
from polars_metrics._inputs.follow_up import deadline, entry_time, follow_up, on_clock, risk, risk_meets
from polars_metrics._inputs.options import GroupTime, Time
from polars_metrics._inputs.rows import Rows
from polars_metrics._kernels import incidence, runs
from polars_metrics._kernels.bins import BIN, Bins, rows_by_bin
from polars_metrics._kernels.kaplan_meier import (
    EVENT,
    TIME,
    in_time_order,
    is_known,
    product_limit,
    time_order,
)
from polars_metrics._kernels.quantiles import quantile_bin
from polars_metrics._metrics.threshold import benefit

_P = field("p")


def _inputs(rows: Rows, cause: int | None) -> dict[str, pl.Expr]:
    followed = follow_up(rows, cause)
    entry = {"entry": entry_time(rows, followed.time)} if "entry" in rows.columns else {}
    return {"time": followed.time, "event": followed.event, "case": followed.case, **entry}


def _up_to(rows: Rows, cause: int | None, at: Time | GroupTime) -> tuple[dict[str, pl.Expr], float]:
    """The inputs of a metric at a horizon, and that horizon on the scale of their `time`."""
    inputs = _inputs(rows, cause)
    horizon = deadline(rows, inputs["time"], at)
    return inputs | {"time": horizon.time}, horizon.end


def fit_risk(table: Table, at: float, *, delayed: bool = False) -> Fit:
    """The Aalen-Johansen risk by a time, which for a single cause is 1 - Kaplan-Meier."""
    table = incidence.with_curves(in_time_order(table), delayed=delayed)
    return Fit(table, incidence.by(at, incidence.INCIDENCE, 0.0), incidence.influence(at, delayed=delayed))


def at_time(rows: Rows, cause: int | None, at: Time) -> Estimator:
    """The incidence of a cause, or without one the survival."""
    inputs, (time,), delayed = _inputs(rows, cause), on_clock(rows, "at", [at]), "entry" in rows.columns

    def fit(table: Table) -> Fit:
        result = fit_risk(table, time, delayed=delayed)
        if cause is not None:
            return result
        return replace(
            result, estimate=incidence.by(time, incidence.SURVIVAL, 1.0), influence=-result.influence
        )

    def quick() -> pl.Expr:
        survival = pl.when(is_known(time)).then(product_limit(EVENT & (TIME <= time)).last())
        return in_time_order(rows.table(**inputs)).value(
            survival if cause is None else incidence.observed_risk(time)
        )

    return OfRows(inputs, fit, None if delayed else quick, correction="none", magnitude=1)


def curve(rows: Rows, cause: int | None) -> pl.Expr:
    """The incidence of a cause, or without one the survival, at each distinct time."""
    inputs, column = _inputs(rows, cause), rows.columns["time"]
    shown = (
        column.expr if isinstance(column.dtype, pl.Duration) else column.expr.cast(pl.Float64, strict=False)
    )
    table = incidence.with_curves(in_time_order(rows.table(**inputs, shown=shown)), delayed="entry" in inputs)
    values = {"survival": incidence.SURVIVAL} if cause is None else {"incidence": incidence.INCIDENCE}
    at_risk = runs.at_start(W + incidence.STAYING, TIME).cast(rows.count_dtype)
    return table.select(time=field("shown"), **values, at_risk=at_risk, where=runs.ends(TIME)).to_list()


def oe_ratio_at(rows: Rows, predicts: str, cause: int | None, at: Time | GroupTime) -> Estimator:
    inputs, time = _up_to(rows, cause, at)
    inputs["p"] = risk(rows, predicts)

    def quick() -> pl.Expr:
        table = in_time_order(rows.table(**inputs))
        return table.reduce(ratio, observed=incidence.observed_risk(time), expected=mean(_P).value)

    def fit(table: Table) -> Fit:
        seen = fit_risk(table, time)
        observed = Part(seen.estimate, lambda _: seen.influence)
        return combined(seen.table, Total.__truediv__, observed=observed, expected=mean(_P))

    case = inputs["case"] & (inputs["time"] <= time)
    return OfRows(inputs, fit, quick, support=Support((case, ~case), rows=1, clusters=1, divisor=inputs["p"]))


def net_benefit_at(
    rows: Rows, predicts: str, cause: int | None, at: Time | GroupTime, threshold: float
) -> Estimator:
    inputs, time = _up_to(rows, cause, at)
    inputs["treated"], treated = risk_meets(rows, predicts, threshold), field("treated")

    def gain(share: Total, observed: Total) -> Total:
        return benefit(share * observed, share * (1 - observed), threshold)

    def fit(table: Table) -> Fit:
        # Untreated rows sort first and lose their events, so they are in no risk set of the treated rows.
        table = table.with_columns(event=EVENT & treated, case=field("case") & treated)
        table = incidence.with_curves(table.sort(treated, time_order(TIME, EVENT)), delayed=False)
        among_treated = (
            pl.when(treated.any()).then(incidence.by(time, incidence.INCIDENCE, 0.0)).otherwise(0.0)
        )
        return combined(
            table,
            gain,
            share=mean(treated),
            observed=Part(among_treated, lambda _: incidence.influence(time, delayed=False)),
        )

    def quick() -> pl.Expr:
        table = rows.table(**inputs).sort(treated, time_order(TIME, EVENT))
        table = table.with_columns(
            w=W * treated, event=EVENT & treated, case=field("case") & treated, all=W.sum()
        )
        return table.reduce(
            lambda share, observed: gain(Total(share), Total(observed)).expr,
            share=W.sum() / field("all").first(),
            observed=pl.when(treated.any()).then(incidence.observed_risk(time)).otherwise(0.0),
        )

    return OfRows(inputs, fit, quick)


def calibration_curve_at(
    rows: Rows, predicts: str, cause: int | None, at: Time, bins: int, level: float | None
) -> pl.Expr:
    inputs, p, (time,) = _inputs(rows, cause), risk(rows, predicts), on_clock(rows, "at", [at])
    if level is not None:
        table = rows_by_bin(rows, Bins.of_quantiles(p, bins), **inputs, p=p, **parts.cluster_column(rows))
        return parts.risk_by_bin(rows, table, partial(fit_risk, at=time), level, "transformed")
    table = rows.table(**inputs, p=p)
    table = table.sort(_P).with_columns(bin=quantile_bin(_P, bins)).sort(BIN, time_order(TIME, EVENT))
    points = table.per(
        BIN,
        shared=True,
        bin=BIN.first(),
        predicted=W.dot(_P) / W.sum(),
        observed=incidence.observed_risk(time),
        n=W.sum().cast(rows.count_dtype),
    )
    return points.sort(BIN).select("predicted", "observed", "n").to_list("observed")
