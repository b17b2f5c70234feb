"""The Kaplan-Meier and Aalen-Johansen estimates of the observed course of survival."""

from __future__ import annotations

from dataclasses import replace
from functools import partial

import polars as pl

from polars_metrics._core.binding import Table, field
from polars_metrics._inference.estimators import Estimator, Fit, OfRows, W
from polars_metrics._inputs.columns import IntoColumn
from polars_metrics._inputs.follow_up import entry_time, follow_up, on_clock
from polars_metrics._inputs.options import OptionError, Time
from polars_metrics._inputs.rows import Rows
from polars_metrics._inputs.weights import Weight
from polars_metrics._kernels import incidence, runs
from polars_metrics._kernels.kaplan_meier import EVENT, TIME, in_time_order, is_known, product_limit
from polars_metrics._metrics.call import Formula, Recipe
from polars_metrics._metrics.method import Family
from polars_metrics._metrics.survival.shared import of_survival

_course = partial(of_survival, reads="time", gives="curve", bounds=(0, 1), shape="transformed")


def follow_up_inputs(rows: Rows, cause: int | None) -> dict[str, pl.Expr]:
    followed = follow_up(rows, cause)
    entry = {"entry": entry_time(rows, followed.time)} if "entry" in rows.columns else {}
    return {"time": followed.time, "event": followed.event, "case": followed.case, **entry}


def fit_risk(table: Table, at: float, *, delayed: bool = False) -> Fit:
    """The Aalen-Johansen risk by a time, which for a single cause is 1 - Kaplan-Meier."""
    table = incidence.with_curves(in_time_order(table), delayed=delayed)
    return Fit(table, incidence.by(at, incidence.INCIDENCE, 0.0), incidence.influence(at, delayed=delayed))


def _at_time(rows: Rows, cause: int | None, at: Time) -> Estimator:
    """The incidence of a cause, or without one the survival."""
    inputs, (time,), delayed = (
        follow_up_inputs(rows, cause),
        on_clock(rows, "at", [at]),
        "entry" in rows.columns,
    )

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


def _curve(rows: Rows, cause: int | None) -> pl.Expr:
    """The incidence of a cause, or without one the survival, at each distinct time."""
    inputs, column = follow_up_inputs(rows, cause), rows.columns["time"]
    shown = (
        column.expr if isinstance(column.dtype, pl.Duration) else column.expr.cast(pl.Float64, strict=False)
    )
    table = incidence.with_curves(in_time_order(rows.table(**inputs, shown=shown)), delayed="entry" in inputs)
    values = {"survival": incidence.SURVIVAL} if cause is None else {"incidence": incidence.INCIDENCE}
    at_risk = runs.at_start(W + incidence.STAYING, TIME).cast(rows.count_dtype)
    return table.select(time=field("shown"), **values, at_risk=at_risk, where=runs.ends(TIME)).to_list()


def _formula(cause: int | None, at: Time | None, ci: float | None) -> Formula:
    if at is not None:
        return partial(_at_time, cause=cause, at=at)
    if ci is not None:
        raise OptionError("the whole curve takes no `ci`. Give `at`, the time of the interval.")
    return partial(_curve, cause=cause)


class Observed(Family):
    @_course("Kaplan-Meier survival")
    def kaplan_meier(
        self,
        event: IntoColumn,
        *,
        at: Time | None = None,
        entry: IntoColumn | None = None,
        weight: Weight | None = None,
        ci: float | None = None,
        cluster: IntoColumn | None = None,
    ) -> Recipe:
        """The Kaplan-Meier estimate of survival. Call it on the column of times.

        The product of `1 - events / at risk` over the times so far, from 0 to 1. A List of Struct
        `time, survival, at_risk` for each distinct time. With `at`, it is one Float64, which is null if the
        longest follow-up is censored before `at`.

        Parameters
        ----------
        event
            Whether the event was observed: Boolean or 0/1.
        at
            Give the survival at this time instead of the whole curve.

        References
        ----------
        Kaplan EL, Meier P (1958). Nonparametric estimation from incomplete observations. Journal of the
        American Statistical Association 53, 457-481.

        Examples
        --------
        >>> df = pl.DataFrame({"t": [1, 2, 2, 4], "e": [1, 1, 0, 0]})
        >>> df.select(pl.col("t").metrics.kaplan_meier("e")).item().struct.unnest()
        shape: (3, 3)
        ┌──────┬──────────┬─────────┐
        │ time ┆ survival ┆ at_risk │
        │ ---  ┆ ---      ┆ ---     │
        │ f64  ┆ f64      ┆ i64     │
        ╞══════╪══════════╪═════════╡
        │ 1.0  ┆ 0.75     ┆ 4       │
        │ 2.0  ┆ 0.5      ┆ 3       │
        │ 4.0  ┆ 0.5      ┆ 1       │
        └──────┴──────────┴─────────┘
        """
        return Recipe(_formula(None, at, ci), event=event, entry=entry)

    @_course("Cumulative incidence")
    def cumulative_incidence(
        self,
        event: IntoColumn,
        *,
        cause: int,
        at: Time | None = None,
        entry: IntoColumn | None = None,
        weight: Weight | None = None,
        ci: float | None = None,
        cluster: IntoColumn | None = None,
    ) -> Recipe:
        """The Aalen-Johansen estimate of the risk of one of several causes. Call it on the column of times.

        The sum of `S(t-) d / n` over the event times t so far. `S(t-)` is the probability of no event of any
        cause before t, d is the number of events of this cause at t, and n is the number at risk. From 0 to
        1. A List of Struct `time, incidence, at_risk` for each distinct time. With `at`, it is one Float64,
        which is null if the longest follow-up is censored before `at`.

        Parameters
        ----------
        event
            Integer codes: 0 for censored, and 1, 2, ... for the causes.
        cause
            The code of the cause whose risk is wanted.
        at
            Give the risk by this time instead of the whole curve.

        References
        ----------
        Aalen OO, Johansen S (1978). An empirical transition matrix for non-homogeneous Markov chains based on
        censored observations. Scandinavian Journal of Statistics 5, 141-150.

        Examples
        --------
        >>> df = pl.DataFrame({"t": [1, 2, 3, 4], "status": [2, 0, 1, 0]})
        >>> df.select(pl.col("t").metrics.cumulative_incidence("status", cause=1, at=3)).item()
        0.375
        """
        return Recipe(_formula(cause, at, ci), event=event, entry=entry)
