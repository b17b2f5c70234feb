"""Regression: the size of the errors, and the share of the variance that they leave."""

from __future__ import annotations

from math import inf

import polars as pl

from polars_metrics._inputs.columns import IntoColumn
from polars_metrics._inputs.weights import Weight
from polars_metrics._metrics import (
    regression,
)
from polars_metrics._namespace.base import Asked, Base, metric


class RegressionMetrics(Base):
    @metric(
        "R²",
        "regression",
        "number",
        bounds=(-inf, 1),
        best=1,
        shape="transformed",
        streams=True,
        interval_streams="unweighted",
        reported=True,
        known_as=("rsq_trad", "r_squared"),
    )
    def r2(
        self,
        y: IntoColumn,
        *,
        weight: Weight | None = None,
        ci: float | None = None,
        versus: IntoColumn | None = None,
        cluster: IntoColumn | None = None,
    ) -> pl.Expr:
        """The coefficient of determination.

        `1 - sum((p - y)²) / sum((y - mean(y))²)`: 1 is perfect, and below 0 is worse than predicting the
        mean. Null for a constant target.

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
        Kvålseth TO (1985). Cautionary note about R². The American Statistician 39, 279-285.

        Examples
        --------
        >>> df = pl.DataFrame({"y": [2.0, 4.0, 5.0, 9.0], "p": [2.5, 3.0, 5.0, 7.0]})
        >>> round(df.select(pl.col("p").metrics.r2("y")).item(), 4)
        0.7981
        """
        return self._infer("r2", regression.r2, Asked(weight, ci, versus, cluster), y=y)

    @metric(
        "Explained variance",
        "regression",
        "number",
        bounds=(-inf, 1),
        best=1,
        shape="transformed",
        streams=True,
        interval_streams="never",
    )
    def explained_variance(
        self,
        y: IntoColumn,
        *,
        weight: Weight | None = None,
        ci: float | None = None,
        versus: IntoColumn | None = None,
        cluster: IntoColumn | None = None,
    ) -> pl.Expr:
        """The explained variance score, which is like R² but ignores a constant bias.

        `1 - var(p - y) / var(y)`, at most 1. Null for a constant target.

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
        Kvålseth TO (1985). Cautionary note about R². The American Statistician 39, 279-285.

        Examples
        --------
        >>> df = pl.DataFrame({"y": [2.0, 4.0, 5.0, 9.0], "p": [2.5, 3.0, 5.0, 7.0]})
        >>> round(df.select(pl.col("p").metrics.explained_variance("y")).item(), 4)
        0.8582
        """
        return self._infer(
            "explained_variance", regression.explained_variance, Asked(weight, ci, versus, cluster), y=y
        )

    @metric(
        "MAE",
        "regression",
        "number",
        bounds=(0, inf),
        best=0,
        shape="transformed",
        streams=True,
        reported=True,
        known_as=("mean_absolute_error", "l1"),
    )
    def mae(
        self,
        y: IntoColumn,
        *,
        weight: Weight | None = None,
        ci: float | None = None,
        versus: IntoColumn | None = None,
        cluster: IntoColumn | None = None,
    ) -> pl.Expr:
        """The mean absolute error.

        The mean of `|p - y|`, from 0 (best) up. Null for an empty group. The standard error is that of the
        mean of the rows' losses.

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
        >>> round(df.select(pl.col("p").metrics.mae("y")).item(), 4)
        0.875
        """
        return self._infer("mae", regression.mae, Asked(weight, ci, versus, cluster), y=y)

    @metric(
        "MSE",
        "regression",
        "number",
        bounds=(0, inf),
        best=0,
        shape="transformed",
        streams=True,
        known_as=("mean_squared_error", "l2"),
    )
    def mse(
        self,
        y: IntoColumn,
        *,
        weight: Weight | None = None,
        ci: float | None = None,
        versus: IntoColumn | None = None,
        cluster: IntoColumn | None = None,
    ) -> pl.Expr:
        """The mean squared error.

        The mean of `(p - y)²`, from 0 (best) up. Null for an empty group. The standard error is that of the
        mean of the rows' losses.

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
        >>> round(df.select(pl.col("p").metrics.mse("y")).item(), 4)
        1.3125
        """
        return self._infer("mse", regression.mse, Asked(weight, ci, versus, cluster), y=y)

    @metric(
        "RMSE",
        "regression",
        "number",
        bounds=(0, inf),
        best=0,
        shape="transformed",
        streams=True,
        reported=True,
        known_as=("root_mean_squared_error",),
    )
    def rmse(
        self,
        y: IntoColumn,
        *,
        weight: Weight | None = None,
        ci: float | None = None,
        versus: IntoColumn | None = None,
        cluster: IntoColumn | None = None,
    ) -> pl.Expr:
        """The root mean squared error.

        `sqrt(mean((p - y)²))`, from 0 (best) up. Null for an empty group.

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
        >>> round(df.select(pl.col("p").metrics.rmse("y")).item(), 4)
        1.1456
        """
        return self._infer("rmse", regression.rmse, Asked(weight, ci, versus, cluster), y=y)

    @metric("Bias", "regression", "number", best=0, shape="normal", streams=True, reported=True)
    def bias(
        self,
        y: IntoColumn,
        *,
        weight: Weight | None = None,
        ci: float | None = None,
        versus: IntoColumn | None = None,
        cluster: IntoColumn | None = None,
    ) -> pl.Expr:
        """The mean error.

        The mean of `p - y`: any real number, above 0 if the model predicts too much. Null for an empty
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

        Examples
        --------
        >>> df = pl.DataFrame({"y": [2.0, 4.0, 5.0, 9.0], "p": [2.5, 3.0, 5.0, 7.0]})
        >>> round(df.select(pl.col("p").metrics.bias("y")).item(), 4)
        -0.625
        """
        return self._infer("bias", regression.bias, Asked(weight, ci, versus, cluster), y=y)

    @metric("Median absolute error", "regression", "number", bounds=(0, inf), best=0)
    def median_absolute_error(self, y: IntoColumn, *, weight: Weight | None = None) -> pl.Expr:
        """The median absolute error.

        The median of `|p - y|`, from 0 (best) up. Where the weight splits exactly in half, it is the mean
        of the two middle values. Null for an empty group.

        Parameters
        ----------
        y
            The truth: a column name or an expression.
        weight
            Sampling weights, finite and not negative. Rows of weight 0 are left out, as are rows with a null
            in any input. For frequency weights (counts of identical rows), give `pm.frequency`.

        References
        ----------
        Hyndman RJ, Koehler AB (2006). Another look at measures of forecast accuracy. International Journal of
        Forecasting 22, 679-688.

        Examples
        --------
        >>> df = pl.DataFrame({"y": [2.0, 4.0, 5.0, 9.0], "p": [2.5, 3.0, 5.0, 7.0]})
        >>> round(df.select(pl.col("p").metrics.median_absolute_error("y")).item(), 4)
        0.75
        """
        return self._build("median_absolute_error", regression.median_absolute_error, weight, y=y)

    @metric("Max error", "regression", "number", bounds=(0, inf), best=0, streams=True)
    def max_error(self, y: IntoColumn, *, weight: Weight | None = None) -> pl.Expr:
        """The largest absolute error.

        The maximum of `|p - y|`, from 0 (best) up. Weights matter only in leaving out rows of weight 0.
        Null for an empty group.

        Parameters
        ----------
        y
            The truth: a column name or an expression.
        weight
            Sampling weights, finite and not negative. Rows of weight 0 are left out, as are rows with a null
            in any input. For frequency weights (counts of identical rows), give `pm.frequency`.

        Examples
        --------
        >>> df = pl.DataFrame({"y": [2.0, 4.0, 5.0, 9.0], "p": [2.5, 3.0, 5.0, 7.0]})
        >>> round(df.select(pl.col("p").metrics.max_error("y")).item(), 4)
        2.0
        """
        return self._build("max_error", regression.max_error, weight, y=y)
