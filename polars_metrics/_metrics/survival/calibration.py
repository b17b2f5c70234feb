"""Predicted risks at a time, set against the observed risk."""

from __future__ import annotations

from functools import partial
from math import inf

import polars as pl

from polars_metrics._core.binding import Table, field
from polars_metrics._core.totals import Total, ratio
from polars_metrics._inference import parts
from polars_metrics._inference.estimators import Estimator, Fit, OfRows, Part, Support, W, combined, mean
from polars_metrics._inputs import options
from polars_metrics._inputs.columns import IntoColumn
from polars_metrics._inputs.follow_up import deadline, on_clock, risk, risk_meets
from polars_metrics._inputs.options import Time
from polars_metrics._inputs.rows import Rows
from polars_metrics._inputs.weights import Weight
from polars_metrics._kernels import incidence
from polars_metrics._kernels.bins import BIN, Bins, rows_by_bin
from polars_metrics._kernels.kaplan_meier import EVENT, TIME, in_time_order, time_order
from polars_metrics._kernels.quantiles import quantile_bin
from polars_metrics._metrics.call import Recipe
from polars_metrics._metrics.classification.calibration import per_expected
from polars_metrics._metrics.classification.utility import benefit
from polars_metrics._metrics.method import Family
from polars_metrics._metrics.survival.observed import fit_risk, follow_up_inputs
from polars_metrics._metrics.survival.shared import Predicts, checked_predicts, of_survival

_at_a_time = partial(of_survival, reads="forecast")

_P = field("p")


def _up_to(rows: Rows, cause: int | None, at: Time) -> tuple[dict[str, pl.Expr], float]:
    """The inputs of a metric at a horizon, and that horizon on the scale of their `time`."""
    inputs = follow_up_inputs(rows, cause)
    horizon = deadline(rows, inputs["time"], at)
    return inputs | {"time": horizon.time}, horizon.end


def _oe_ratio(rows: Rows, predicts: str, cause: int | None, at: Time) -> Estimator:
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
    support = Support((case, ~case), rows=1, clusters=1)
    return OfRows(inputs, fit, quick, support=support, unseen=partial(per_expected, rows, inputs["p"]))


def _net_benefit(rows: Rows, predicts: str, cause: int | None, at: Time, threshold: float) -> Estimator:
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

    return OfRows(inputs, fit, quick, step=0.5)


def _curve(rows: Rows, predicts: str, cause: int | None, at: Time, bins: int, level: float | None) -> pl.Expr:
    inputs, p, (time,) = follow_up_inputs(rows, cause), risk(rows, predicts), on_clock(rows, "at", [at])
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


class AgainstObserved(Family):
    @_at_a_time("O/E ratio", bounds=(0, inf), best=1, shape="transformed", reported=True)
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
    ) -> Recipe:
        """Observed over expected risk at a time.

        The Kaplan-Meier or Aalen-Johansen risk divided by the mean predicted risk, from 0 up; above 1 the
        model predicts too little. Null if every predicted risk is 0, or if the longest follow-up is censored
        before `at`.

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
        predicts = checked_predicts(predicts, cause)
        return Recipe(lambda rows: _oe_ratio(rows, predicts, cause, at), time=time, event=event)

    @_at_a_time("Net benefit", bounds=(-inf, 1), best=1, shape="normal")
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
    ) -> Recipe:
        """The net benefit of acting on the predicted risk by a time.

        `s (r - (1 - r) t / (1 - t))` at threshold t, where s is the share of rows that are treated and r
        their Kaplan-Meier or Aalen-Johansen risk. At most the overall risk; treating nobody gives 0. Null if
        the longest follow-up among the treated rows is censored before `at`.

        Parameters
        ----------
        threshold
            The risk at which one would start to treat, strictly between 0 and 1. A row is treated when its
            predicted risk is at least this.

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
        predicts, cut = checked_predicts(predicts, cause), options.fraction("threshold", threshold)
        return Recipe(lambda rows: _net_benefit(rows, predicts, cause, at, cut), time=time, event=event)

    @_at_a_time("Calibration curve", gives="curve")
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
    ) -> Recipe:
        """Observed against predicted risk at a time, in quantile bins of the risk.

        A List of Struct `predicted, observed, n`, ascending. Both are risks, whatever `predicts` says.
        `observed` is the bin's Kaplan-Meier or Aalen-Johansen risk, and is null if the bin's longest
        follow-up is censored before `at`. Null for an empty group.

        Parameters
        ----------
        ci
            A confidence level. Adds `lower, upper`: the interval of each bin's Kaplan-Meier or Aalen-Johansen
            risk, which is null at a risk of 0 or 1.
        cluster
            Rows that share this value may be correlated. It needs `ci`, which then uses Student's t on the
            clusters behind each point. A point that rests on one cluster has null limits.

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
        predicts = checked_predicts(predicts, cause)
        return Recipe(lambda rows: _curve(rows, predicts, cause, at, bins, ci), time=time, event=event)
