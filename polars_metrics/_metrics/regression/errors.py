"""The size of the errors."""

from __future__ import annotations

from functools import partial
from math import inf

import polars as pl

from polars_metrics._core.binding import field
from polars_metrics._core.totals import Total
from polars_metrics._inference.means import OfMeans
from polars_metrics._inputs.columns import IntoColumn, is_wide
from polars_metrics._inputs.rows import Rows
from polars_metrics._inputs.weights import Weight
from polars_metrics._kernels.quantiles import median
from polars_metrics._metrics.call import Recipe
from polars_metrics._metrics.method import Family, metric

of_numbers = partial(metric, task="regression", reads="number", streams=True)
"""Declares a metric of a numeric prediction."""
loss = partial(of_numbers, bounds=(0, inf), best=0, shape="transformed")
"""Declares a mean loss."""


def pair(rows: Rows) -> tuple[pl.Expr, pl.Expr]:
    return rows.number("prediction"), rows.number("y")


def exact_integers(rows: Rows, role: str) -> pl.Expr:
    return rows.columns[role].expr.cast(pl.Int128, strict=False)


def error_of(rows: Rows) -> pl.Expr:
    predicted, y = pair(rows)
    dtypes = [rows.columns[role].dtype for role in ("prediction", "y")]
    if not all(map(is_wide, dtypes)):
        return predicted - y
    exact = (exact_integers(rows, "prediction") - exact_integers(rows, "y")).cast(pl.Float64)
    # Only 128-bit columns can lie too far apart for that.
    wraps = pl.Int128 in dtypes or pl.UInt128 in dtypes
    return pl.when((predicted - y).abs() < 2.0**126).then(exact).fill_null(predicted - y) if wraps else exact


def is_miss(rows: Rows) -> pl.Expr:
    """Whether the prediction differs from the truth."""
    return error_of(rows) != 0


class Errors(Family):
    @loss("MAE", reported=True, known_as=("mean_absolute_error", "l1"))
    def mae(
        self,
        y: IntoColumn,
        *,
        weight: Weight | None = None,
        ci: float | None = None,
        versus: IntoColumn | None = None,
        cluster: IntoColumn | None = None,
    ) -> Recipe:
        """The mean absolute error.

        The mean of `|p - y|`, from 0 (best) up. Null for an empty group. The standard error is that of the
        mean of the rows' losses.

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
        return Recipe(lambda rows: OfMeans(error_of(rows).abs(), nonzero=is_miss(rows)), y=y)

    @loss("MSE", known_as=("mean_squared_error", "l2"))
    def mse(
        self,
        y: IntoColumn,
        *,
        weight: Weight | None = None,
        ci: float | None = None,
        versus: IntoColumn | None = None,
        cluster: IntoColumn | None = None,
    ) -> Recipe:
        """The mean squared error.

        The mean of `(p - y)²`, from 0 (best) up. Null for an empty group. The standard error is that of the
        mean of the rows' losses.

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
        return Recipe(lambda rows: OfMeans(error_of(rows) ** 2, nonzero=is_miss(rows)), y=y)

    @loss("RMSE", reported=True, known_as=("root_mean_squared_error",))
    def rmse(
        self,
        y: IntoColumn,
        *,
        weight: Weight | None = None,
        ci: float | None = None,
        versus: IntoColumn | None = None,
        cluster: IntoColumn | None = None,
    ) -> Recipe:
        """The root mean squared error.

        `sqrt(mean((p - y)²))`, from 0 (best) up. Null for an empty group.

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
        return Recipe(lambda rows: OfMeans(error_of(rows) ** 2, Total.sqrt, nonzero=is_miss(rows)), y=y)

    @of_numbers("Bias", best=0, shape="normal", reported=True)
    def bias(
        self,
        y: IntoColumn,
        *,
        weight: Weight | None = None,
        ci: float | None = None,
        versus: IntoColumn | None = None,
        cluster: IntoColumn | None = None,
    ) -> Recipe:
        """The mean error.

        The mean of `p - y`: any real number, above 0 if the model predicts too much. Null for an empty
        group.

        Examples
        --------
        >>> df = pl.DataFrame({"y": [2.0, 4.0, 5.0, 9.0], "p": [2.5, 3.0, 5.0, 7.0]})
        >>> round(df.select(pl.col("p").metrics.bias("y")).item(), 4)
        -0.625
        """
        return Recipe(lambda rows: OfMeans(error_of(rows)), y=y)

    @of_numbers("Median absolute error", bounds=(0, inf), best=0, streams=False)
    def median_absolute_error(self, y: IntoColumn, *, weight: Weight | None = None) -> Recipe:
        """The median absolute error.

        The median of `|p - y|`, from 0 (best) up. Where the weight splits exactly in half, it is the mean
        of the two middle values. Null for an empty group.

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

        def formula(rows: Rows) -> pl.Expr:
            if rows.weight is None:
                return rows.kept(error_of(rows).abs()).median()
            return (
                rows.table(size=error_of(rows).abs())
                .sort(field("size"))
                .value(median(field("size"), exact=rows.unweighted))
            )

        return Recipe(formula, y=y)

    @of_numbers("Max error", bounds=(0, inf), best=0)
    def max_error(self, y: IntoColumn, *, weight: Weight | None = None) -> Recipe:
        """The largest absolute error.

        The maximum of `|p - y|`, from 0 (best) up. Weights matter only in leaving out rows of weight 0.
        Null for an empty group.

        Examples
        --------
        >>> df = pl.DataFrame({"y": [2.0, 4.0, 5.0, 9.0], "p": [2.5, 3.0, 5.0, 7.0]})
        >>> round(df.select(pl.col("p").metrics.max_error("y")).item(), 4)
        2.0
        """
        return Recipe(lambda rows: rows.kept(error_of(rows).abs()).max(), y=y)
