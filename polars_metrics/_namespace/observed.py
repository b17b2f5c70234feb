"""The observed course of survival, and predictions set against it."""

from __future__ import annotations

from functools import partial
from math import inf
from typing import Any

import polars as pl

from polars_metrics._inputs import options
from polars_metrics._inputs.columns import IntoColumn
from polars_metrics._inputs.options import OptionError, Time
from polars_metrics._inputs.weights import Weight
from polars_metrics._metrics import (
    observed,
)
from polars_metrics._namespace.base import Asked, Base, metric
from polars_metrics._namespace.survival import Predicts, checked_predicts


class ObservedMetrics(Base):
    @metric("O/E ratio", "survival", "forecast", bounds=(0, inf), best=1, shape="transformed", reported=True)
    def oe_ratio_at(
        self,
        time: IntoColumn,
        event: IntoColumn,
        *,
        at: Time,
        predicts: Predicts,
        cause: int | None = None,
        weight: Weight | None = None,
        ci: float | None = None,
        versus: IntoColumn | None = None,
        cluster: IntoColumn | None = None,
    ) -> pl.Expr:
        """Observed over expected risk at a time.

        The Kaplan-Meier or Aalen-Johansen risk divided by the mean predicted risk, from 0 up; above 1 the
        model predicts too little. Null if every predicted risk is 0, or if the longest follow-up is censored
        before `at`.

        Parameters
        ----------
        time
            The time from the start of follow-up to the event or to censoring: a number or a Duration.
        event
            Whether the event was observed: Boolean or 0/1. With `cause`, integer codes, 0 for censored.
        at
            The time that the prediction is about; a `timedelta` if the times are Durations.
        predicts
            `"risk"` if a higher prediction means an earlier event, `"survival"` if it means a later one, as a
            survival probability or time does.
        cause
            The event code of interest among competing risks. The prediction is then the cumulative incidence
            of that cause, and `predicts` must be `"risk"`.
        weight
            Sampling weights, finite and not negative. Rows of weight 0 are left out, as are rows with a null
            in any input. For frequency weights (counts of identical rows), give `pm.frequency`.
        ci
            A confidence level, such as 0.95. The result is then a Struct `estimate, se, lower, upper`.
        versus
            Another model's prediction. The result is then the paired difference, this model minus that one,
            on the rows complete for both: a Struct `estimate, se, lower, upper, p_value`.
        cluster
            Rows that share this value, such as a patient's visits, may be correlated. It needs `ci` or
            `versus`, which then use cluster-robust standard errors and Student's t, with one degree of
            freedom fewer than there are clusters. A null in it is an error.

        References
        ----------
        van Geloven N et al. (2022). Validation of prediction models in the presence of competing risks: a
        guide through modern methods. BMJ 377, e069249.

        Examples
        --------
        >>> df = pl.DataFrame({"t": [1, 2, 4, 5, 7], "e": [1, 0, 1, 1, 0], "p": [0.9, 0.4, 0.3, 0.6, 0.2]})
        >>> round(df.select(pl.col("p").metrics.oe_ratio_at("t", "e", at=4, predicts="risk")).item(), 4)
        0.9722
        """
        statistic = partial(observed.oe_ratio_at, **_forecast(at, predicts, cause))
        return self._infer(
            "oe_ratio_at", statistic, Asked(weight, ci, versus, cluster), time=time, event=event
        )

    @metric("Net benefit", "survival", "forecast", bounds=(-inf, 1), best=1, shape="normal")
    def net_benefit_at(
        self,
        time: IntoColumn,
        event: IntoColumn,
        *,
        at: Time,
        threshold: float,
        predicts: Predicts,
        cause: int | None = None,
        weight: Weight | None = None,
        ci: float | None = None,
        versus: IntoColumn | None = None,
        cluster: IntoColumn | None = None,
    ) -> pl.Expr:
        """The net benefit of acting on the predicted risk by a time.

        `s (r - (1 - r) t / (1 - t))` at threshold t, where s is the share of rows that are treated and r
        their Kaplan-Meier or Aalen-Johansen risk. At most the overall risk; treating nobody gives 0. Null if
        the longest follow-up among the treated rows is censored before `at`.

        Parameters
        ----------
        time
            The time from the start of follow-up to the event or to censoring: a number or a Duration.
        event
            Whether the event was observed: Boolean or 0/1. With `cause`, integer codes, 0 for censored.
        at
            The time that the prediction is about; a `timedelta` if the times are Durations.
        threshold
            The risk at which one would start to treat, strictly between 0 and 1. A row is treated when its
            predicted risk is at least this.
        predicts
            `"risk"` if a higher prediction means an earlier event, `"survival"` if it means a later one, as a
            survival probability or time does.
        cause
            The event code of interest among competing risks. The prediction is then the cumulative incidence
            of that cause, and `predicts` must be `"risk"`.
        weight
            Sampling weights, finite and not negative. Rows of weight 0 are left out, as are rows with a null
            in any input. For frequency weights (counts of identical rows), give `pm.frequency`.
        ci
            A confidence level, such as 0.95. The result is then a Struct `estimate, se, lower, upper`.
        versus
            Another model's prediction. The result is then the paired difference, this model minus that one,
            on the rows complete for both: a Struct `estimate, se, lower, upper, p_value`.
        cluster
            Rows that share this value, such as a patient's visits, may be correlated. It needs `ci` or
            `versus`, which then use cluster-robust standard errors and Student's t, with one degree of
            freedom fewer than there are clusters. A null in it is an error.

        References
        ----------
        Vickers AJ, Cronin AM, Elkin EB, Gonen M (2008). Extensions to decision curve analysis, a novel method
        for evaluating diagnostic tests, prediction models and molecular markers. BMC Medical Informatics and
        Decision Making 8, 53.

        Examples
        --------
        >>> df = pl.DataFrame({"t": [1, 2, 4, 5, 7], "e": [1, 0, 1, 1, 0], "p": [0.9, 0.4, 0.3, 0.6, 0.2]})
        >>> metric = pl.col("p").metrics.net_benefit_at("t", "e", at=4, threshold=0.25, predicts="risk")
        >>> round(df.select(metric).item(), 4)
        0.4
        """
        threshold = options.fraction("threshold", threshold)
        statistic = partial(observed.net_benefit_at, **_forecast(at, predicts, cause), threshold=threshold)
        return self._infer(
            "net_benefit_at", statistic, Asked(weight, ci, versus, cluster), time=time, event=event
        )

    @metric("Calibration curve", "survival", "forecast", gives="curve")
    def calibration_curve_at(
        self,
        time: IntoColumn,
        event: IntoColumn,
        *,
        at: Time,
        predicts: Predicts,
        bins: int = 10,
        cause: int | None = None,
        weight: Weight | None = None,
        ci: float | None = None,
        cluster: IntoColumn | None = None,
    ) -> pl.Expr:
        """Observed against predicted risk at a time, in quantile bins of the risk.

        A List of Struct `predicted, observed, n`, ascending. Both are risks, whatever `predicts` says.
        `observed` is the bin's Kaplan-Meier or Aalen-Johansen risk, and is null if the bin's longest
        follow-up is censored before `at`. Null for an empty group.

        Parameters
        ----------
        time
            The time from the start of follow-up to the event or to censoring: a number or a Duration.
        event
            Whether the event was observed: Boolean or 0/1. With `cause`, integer codes, 0 for censored.
        at
            The time that the prediction is about; a `timedelta` if the times are Durations.
        predicts
            `"risk"` if a higher prediction means an earlier event, `"survival"` if it means a later one, as a
            survival probability or time does.
        bins
            The number of bins. Empty bins are left out.
        cause
            The event code of interest among competing risks. The prediction is then the cumulative incidence
            of that cause, and `predicts` must be `"risk"`.
        weight
            Sampling weights, finite and not negative. Rows of weight 0 are left out, as are rows with a null
            in any input. For frequency weights (counts of identical rows), give `pm.frequency`.
        ci
            A confidence level. Adds `lower, upper`: the interval of each bin's Kaplan-Meier or Aalen-Johansen
            risk, which is null at a risk of 0 or 1.
        cluster
            Rows that share this value may be correlated. It needs `ci`, which then uses Student's t, with one
            degree of freedom fewer than the number of clusters behind each point. A point that rests on one
            cluster has null limits.

        References
        ----------
        van Geloven N et al. (2022). Validation of prediction models in the presence of competing risks: a
        guide through modern methods. BMJ 377, e069249.

        Examples
        --------
        >>> df = pl.DataFrame({"t": [1, 2, 4, 5, 7], "e": [1, 0, 1, 1, 0], "p": [0.9, 0.4, 0.3, 0.6, 0.2]})
        >>> metric = pl.col("p").metrics.calibration_curve_at("t", "e", at=4, predicts="risk", bins=2)
        >>> df.select(metric).item().struct.unnest()
        shape: (2, 3)
        ┌───────────┬──────────┬─────┐
        │ predicted ┆ observed ┆ n   │
        │ ---       ┆ ---      ┆ --- │
        │ f64       ┆ f64      ┆ i64 │
        ╞═══════════╪══════════╪═════╡
        │ 0.3       ┆ 0.5      ┆ 3   │
        │ 0.75      ┆ 0.5      ┆ 2   │
        └───────────┴──────────┴─────┘
        """
        formula = partial(
            observed.calibration_curve_at,
            **_forecast(at, predicts, cause),
            bins=options.bins(bins),
            level=options.level(ci, None, cluster),
        )
        return self._build(
            "calibration_curve_at", formula, weight, {"cluster": cluster}, time=time, event=event
        )

    @metric("Kaplan-Meier survival", "survival", "time", gives="curve", bounds=(0, 1), shape="transformed")
    def kaplan_meier(
        self,
        event: IntoColumn,
        *,
        at: Time | None = None,
        entry: IntoColumn | None = None,
        weight: Weight | None = None,
        ci: float | None = None,
        cluster: IntoColumn | None = None,
    ) -> pl.Expr:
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
        entry
            The time after which a row is at risk, for delayed entry. It must be below the row's time.
        weight
            Sampling weights, finite and not negative. Rows of weight 0 are left out, as are rows with a null
            in any input. For frequency weights (counts of identical rows), give `pm.frequency`.
        ci
            A confidence level, such as 0.95. The result is then a Struct `estimate, se, lower, upper`.
        cluster
            Rows that share this value, such as a patient's visits, may be correlated. It needs `ci` or
            `versus`, which then use cluster-robust standard errors and Student's t, with one degree of
            freedom fewer than there are clusters. A null in it is an error.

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
        return self._course("kaplan_meier", event, None, at, entry, Asked(weight, ci, None, cluster))

    @metric("Cumulative incidence", "survival", "time", gives="curve", bounds=(0, 1), shape="transformed")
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
    ) -> pl.Expr:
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
        entry
            The time after which a row is at risk, for delayed entry. It must be below the row's time.
        weight
            Sampling weights, finite and not negative. Rows of weight 0 are left out, as are rows with a null
            in any input. For frequency weights (counts of identical rows), give `pm.frequency`.
        ci
            A confidence level, such as 0.95. The result is then a Struct `estimate, se, lower, upper`.
        cluster
            Rows that share this value, such as a patient's visits, may be correlated. It needs `ci` or
            `versus`, which then use cluster-robust standard errors and Student's t, with one degree of
            freedom fewer than there are clusters. A null in it is an error.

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
        cause = options.integer("cause", cause, 1, note="The code 0 means censored.")
        return self._course("cumulative_incidence", event, cause, at, entry, Asked(weight, ci, None, cluster))

    def _course(
        self,
        name: str,
        event: IntoColumn,
        cause: int | None,
        at: Time | None,
        entry: IntoColumn | None,
        asked: Asked,
    ) -> pl.Expr:
        if at is not None:
            statistic = partial(observed.at_time, cause=cause, at=options.time("at", at))
            return self._infer(name, statistic, asked, {"entry": entry}, event=event)
        if asked.level is not None:
            raise OptionError("the whole curve takes no `ci`. Give `at`, the time of the interval.")
        return self._build(
            name, partial(observed.curve, cause=cause), asked.weight, {"entry": entry}, event=event
        )


def _forecast(at: Time, predicts: Predicts, cause: int | None) -> dict[str, Any]:
    return {
        "predicts": checked_predicts(predicts, cause),
        "cause": options.cause(cause),
        "at": options.horizon(at),
    }
