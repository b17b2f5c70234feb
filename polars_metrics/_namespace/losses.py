"""Regression: relative errors, and the losses of quantiles, counts and amounts."""

from __future__ import annotations

from functools import partial
from math import inf

import polars as pl

from polars_metrics._inputs import options
from polars_metrics._inputs.columns import IntoColumn
from polars_metrics._inputs.weights import Weight
from polars_metrics._metrics import (
    regression,
)
from polars_metrics._namespace.base import Asked, Base, metric


class LossMetrics(Base):
    @metric(
        "MAPE",
        "regression",
        "number",
        bounds=(0, inf),
        best=0,
        shape="transformed",
        streams=True,
        known_as=("mean_absolute_percentage_error",),
    )
    def mape(
        self,
        y: IntoColumn,
        *,
        weight: Weight | None = None,
        ci: float | None = None,
        versus: IntoColumn | None = None,
        cluster: IntoColumn | None = None,
    ) -> pl.Expr:
        """The mean absolute percentage error, as a fraction.

        The mean of `|p - y| / |y|`, from 0 (best) up. Null if any target is 0.

        Parameters
        ----------
        y
            The truth: a column name or an expression.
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
        Hyndman RJ, Koehler AB (2006). Another look at measures of forecast accuracy. International Journal of
        Forecasting 22, 679-688.

        Examples
        --------
        >>> df = pl.DataFrame({"y": [2.0, 4.0, 5.0, 9.0], "p": [2.5, 3.0, 5.0, 7.0]})
        >>> round(df.select(pl.col("p").metrics.mape("y")).item(), 4)
        0.1806
        """
        return self._infer("mape", regression.mape, Asked(weight, ci, versus, cluster), y=y)

    @metric("SMAPE", "regression", "number", bounds=(0, 2), best=0, shape="transformed", streams=True)
    def smape(
        self,
        y: IntoColumn,
        *,
        weight: Weight | None = None,
        ci: float | None = None,
        versus: IntoColumn | None = None,
        cluster: IntoColumn | None = None,
    ) -> pl.Expr:
        """The symmetric mean absolute percentage error, as a fraction.

        The mean of `2 |p - y| / (|p| + |y|)`, from 0 (best) to 2. Null if both are 0 on any row.

        Parameters
        ----------
        y
            The truth: a column name or an expression.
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
        Makridakis S, Spiliotis E, Assimakopoulos V (2020). The M4 Competition: 100,000 time series and 61
        forecasting methods. International Journal of Forecasting 36, 54-74.

        Examples
        --------
        >>> df = pl.DataFrame({"y": [2.0, 4.0, 5.0, 9.0], "p": [2.5, 3.0, 5.0, 7.0]})
        >>> round(df.select(pl.col("p").metrics.smape("y")).item(), 4)
        0.1895
        """
        return self._infer("smape", regression.smape, Asked(weight, ci, versus, cluster), y=y)

    @metric("WAPE", "regression", "number", bounds=(0, inf), best=0, shape="transformed", streams=True)
    def wape(
        self,
        y: IntoColumn,
        *,
        weight: Weight | None = None,
        ci: float | None = None,
        versus: IntoColumn | None = None,
        cluster: IntoColumn | None = None,
    ) -> pl.Expr:
        """The weighted absolute percentage error: the total absolute error as a fraction of the total target.

        `sum(|p - y|) / sum(|y|)`, from 0 (best) up. Null if every target is 0.

        Parameters
        ----------
        y
            The truth: a column name or an expression.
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
        Kolassa S, Schütz W (2007). Advantages of the MAD/Mean ratio over the MAPE. Foresight 6, 40-43.

        Examples
        --------
        >>> df = pl.DataFrame({"y": [2.0, 4.0, 5.0, 9.0], "p": [2.5, 3.0, 5.0, 7.0]})
        >>> round(df.select(pl.col("p").metrics.wape("y")).item(), 4)
        0.175
        """
        return self._infer("wape", regression.wape, Asked(weight, ci, versus, cluster), y=y)

    @metric(
        "RMSLE",
        "regression",
        "number",
        bounds=(0, inf),
        best=0,
        shape="transformed",
        streams=True,
        known_as=("root_mean_squared_log_error",),
    )
    def rmsle(
        self,
        y: IntoColumn,
        *,
        weight: Weight | None = None,
        ci: float | None = None,
        versus: IntoColumn | None = None,
        cluster: IntoColumn | None = None,
    ) -> pl.Expr:
        """The root mean squared logarithmic error.

        The RMSE of `log(1 + p)` against `log(1 + y)`, from 0 (best) up. Both must be above -1. Null for an
        empty group.

        Parameters
        ----------
        y
            The truth: a column name or an expression.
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

        Examples
        --------
        >>> df = pl.DataFrame({"y": [2.0, 4.0, 5.0, 9.0], "p": [2.5, 3.0, 5.0, 7.0]})
        >>> round(df.select(pl.col("p").metrics.rmsle("y")).item(), 4)
        0.1756
        """
        return self._infer("rmsle", regression.rmsle, Asked(weight, ci, versus, cluster), y=y)

    @metric(
        "Pinball loss",
        "regression",
        "number",
        bounds=(0, inf),
        best=0,
        shape="transformed",
        streams=True,
        known_as=("mean_pinball_loss", "quantile_loss"),
    )
    def pinball_loss(
        self,
        y: IntoColumn,
        *,
        quantile: float,
        weight: Weight | None = None,
        ci: float | None = None,
        versus: IntoColumn | None = None,
        cluster: IntoColumn | None = None,
    ) -> pl.Expr:
        """The pinball loss, or quantile loss, of a prediction of the quantile q.

        The mean of `q (y - p)` where y is above p, and `(1 - q) (p - y)` elsewhere. From 0 (best) up. Null
        for an empty group.

        Parameters
        ----------
        y
            The truth: a column name or an expression.
        quantile
            The quantile that the prediction aims at, in [0, 1].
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
        Koenker R, Bassett G (1978). Regression quantiles. Econometrica 46, 33-50.

        Gneiting T (2011). Making and evaluating point forecasts. Journal of the American Statistical
        Association 106, 746-762.

        Examples
        --------
        >>> df = pl.DataFrame({"y": [2.0, 4.0, 5.0, 9.0], "p": [2.5, 3.0, 5.0, 7.0]})
        >>> round(df.select(pl.col("p").metrics.pinball_loss("y", quantile=0.9)).item(), 4)
        0.6875
        """
        statistic = partial(regression.pinball_loss, quantile=options.number("quantile", quantile, 0, 1))
        return self._infer("pinball_loss", statistic, Asked(weight, ci, versus, cluster), y=y)

    @metric(
        "Poisson deviance",
        "regression",
        "number",
        bounds=(0, inf),
        best=0,
        shape="transformed",
        streams=True,
        known_as=("mean_poisson_deviance",),
    )
    def poisson_deviance(
        self,
        y: IntoColumn,
        *,
        weight: Weight | None = None,
        ci: float | None = None,
        versus: IntoColumn | None = None,
        cluster: IntoColumn | None = None,
    ) -> pl.Expr:
        """The mean Poisson deviance, for counts and rates.

        The mean of `2 (y log(y / p) - y + p)`, from 0 (best) up. It needs `y >= 0` and `p > 0`. Null for an
        empty group.

        Parameters
        ----------
        y
            The truth: a column name or an expression.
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
        McCullagh P, Nelder JA (1989). Generalized Linear Models, 2nd edition. Chapman and Hall.

        Examples
        --------
        >>> df = pl.DataFrame({"y": [2.0, 4.0, 5.0, 9.0], "p": [2.5, 3.0, 5.0, 7.0]})
        >>> round(df.select(pl.col("p").metrics.poisson_deviance("y")).item(), 4)
        0.2331
        """
        return self._infer(
            "poisson_deviance", regression.poisson_deviance, Asked(weight, ci, versus, cluster), y=y
        )

    @metric(
        "Gamma deviance",
        "regression",
        "number",
        bounds=(0, inf),
        best=0,
        shape="transformed",
        streams=True,
        known_as=("mean_gamma_deviance",),
    )
    def gamma_deviance(
        self,
        y: IntoColumn,
        *,
        weight: Weight | None = None,
        ci: float | None = None,
        versus: IntoColumn | None = None,
        cluster: IntoColumn | None = None,
    ) -> pl.Expr:
        """The mean gamma deviance, for positive amounts such as costs.

        The mean of `2 (log(p / y) + y / p - 1)`, from 0 (best) up. Both must be positive. Null for an empty
        group.

        Parameters
        ----------
        y
            The truth: a column name or an expression.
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
        McCullagh P, Nelder JA (1989). Generalized Linear Models, 2nd edition. Chapman and Hall.

        Examples
        --------
        >>> df = pl.DataFrame({"y": [2.0, 4.0, 5.0, 9.0], "p": [2.5, 3.0, 5.0, 7.0]})
        >>> round(df.select(pl.col("p").metrics.gamma_deviance("y")).item(), 4)
        0.0516
        """
        return self._infer(
            "gamma_deviance", regression.gamma_deviance, Asked(weight, ci, versus, cluster), y=y
        )
