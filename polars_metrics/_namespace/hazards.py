"""The calibration of a survival model over the whole of follow-up."""

from __future__ import annotations

from functools import partial
from typing import Literal

import polars as pl

from polars_metrics._inputs import options
from polars_metrics._inputs.columns import IntoColumn
from polars_metrics._inputs.options import Time
from polars_metrics._inputs.weights import Weight
from polars_metrics._metrics import hazards
from polars_metrics._namespace.base import Asked, Base, metric


class HazardMetrics(Base):
    @metric("Cox calibration slope", "survival", "risk", best=1, shape="normal")
    def cox_slope(
        self,
        time: IntoColumn,
        event: IntoColumn,
        *,
        predicts: Literal["score", "risk", "survival"] = "score",
        tau: Time | None = None,
        weight: Weight | None = None,
        ci: float | None = None,
        versus: IntoColumn | None = None,
        cluster: IntoColumn | None = None,
    ) -> pl.Expr:
        """The calibration slope of a survival model.

        The coefficient of a Cox model with the prediction as its only predictor, with Breslow's handling of
        ties. 1 is ideal, and below 1 the predictions are too extreme. Null if a probability is 0 or 1, or if
        the likelihood has no finite maximum, as when every event has the highest prediction at risk. The
        interval is Wald's, as in R's `coxph`. With sampling weights, clusters or `versus`, it uses the robust
        (sandwich) standard error, as `svycoxph` does.

        Parameters
        ----------
        time
            The time from the start of follow-up to the event or to censoring: a number or a Duration.
        event
            Whether the event was observed: Boolean or 0/1.
        predicts
            `"score"` for a linear predictor, which is a log hazard ratio. `"risk"` or `"survival"` for a
            probability at one time, which is read as log(-log(survival)).
        tau
            Cut follow-up at this time. Events at this time count.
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
        van Houwelingen HC (2000). Validation, calibration, revision and combination of prognostic survival
        models. Statistics in Medicine 19, 3401-3415.

        Examples
        --------
        >>> df = pl.DataFrame({"t": [1, 2, 4, 5, 7], "e": [1, 0, 1, 1, 0], "x": [0.9, 0.4, -1.3, 0.6, -0.2]})
        >>> round(df.select(pl.col("x").metrics.cox_slope("t", "e")).item(), 4)
        0.1655
        """
        statistic = partial(
            hazards.cox_slope,
            predicts=options.choice("predicts", predicts, "score", "risk", "survival"),
            tau=None if tau is None else options.time("tau", tau),
        )
        return self._infer("cox_slope", statistic, Asked(weight, ci, versus, cluster), time=time, event=event)
