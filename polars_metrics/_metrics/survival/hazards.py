"""The calibration slope of a survival model, from a Cox fit to its predictions."""

from __future__ import annotations

from typing import Literal

import polars as pl

from polars_metrics._core.binding import Table, field
from polars_metrics._inference import coefficients
from polars_metrics._inference.estimators import Estimator, Fit, Support
from polars_metrics._inputs import options
from polars_metrics._inputs.columns import IntoColumn
from polars_metrics._inputs.follow_up import follow_up, on_clock
from polars_metrics._inputs.options import Time
from polars_metrics._inputs.rows import Rows
from polars_metrics._inputs.weights import Weight
from polars_metrics._kernels import cox
from polars_metrics._kernels.kaplan_meier import EVENT, TIME, time_order
from polars_metrics._kernels.newton import Coefficient
from polars_metrics._metrics.call import Recipe
from polars_metrics._metrics.method import Family
from polars_metrics._metrics.survival.shared import of_survival


def _predictor(rows: Rows, predicts: str) -> pl.Expr:
    """The prediction as a log hazard ratio. A probability of 0 or 1 is infinite on that scale."""
    if predicts == "score":
        return rows.number("prediction")
    p = rows.probability(cure="For a linear predictor, give `predicts='score'`.")
    return (-((-p).log1p() if predicts == "risk" else p.log())).log()


def _latest_first(table: Table) -> Table:
    return table.sort(~time_order(TIME, EVENT))


def _slope(rows: Rows, predicts: str, tau: Time | None) -> Estimator:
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


class Hazards(Family):
    @of_survival("Cox calibration slope", reads="risk", best=1, shape="normal")
    def cox_slope(
        self,
        time: IntoColumn,
        event: IntoColumn,
        *,
        predicts: Literal["score", "risk", "survival"],
        tau: Time | None = None,
        weight: Weight | None = None,
        ci: float | None = None,
        versus: IntoColumn | None = None,
        cluster: IntoColumn | None = None,
    ) -> Recipe:
        """The calibration slope of a survival model.

        The coefficient of a Cox model with the prediction as its only predictor, with Breslow's handling of
        ties. 1 is ideal, and below 1 the predictions are too extreme. Null if a probability is 0 or 1, or if
        the likelihood has no finite maximum, as when every event has the highest prediction at risk. The
        interval is Wald's, as in R's `coxph`. With sampling weights, clusters or `versus`, it uses the robust
        (sandwich) standard error, as `svycoxph` does.

        Parameters
        ----------
        event
            Whether the event was observed: Boolean or 0/1.
        predicts
            `"score"` for a linear predictor, which is a log hazard ratio. `"risk"` or `"survival"` for a
            probability at one time, which is read as log(-log(survival)).
        tau
            Cut follow-up at this time. Events at this time count.

        References
        ----------
        van Houwelingen HC (2000). Validation, calibration, revision and combination of prognostic survival
        models. Statistics in Medicine 19, 3401-3415.

        Examples
        --------
        >>> df = pl.DataFrame({"t": [1, 2, 4, 5, 7], "e": [1, 0, 1, 1, 0], "x": [0.9, 0.4, -1.3, 0.6, -0.2]})
        >>> round(df.select(pl.col("x").metrics.cox_slope("t", "e", predicts="score")).item(), 4)
        0.1655
        """
        options.choice("predicts", predicts, "score", "risk", "survival")
        return Recipe(lambda rows: _slope(rows, predicts, tau), time=time, event=event)
