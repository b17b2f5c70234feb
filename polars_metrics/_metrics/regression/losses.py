"""Relative errors, and the losses of quantiles, counts and amounts."""

from __future__ import annotations

import polars as pl

from polars_metrics._core.totals import Total
from polars_metrics._inference.estimators import Estimator
from polars_metrics._inference.means import OfMeans
from polars_metrics._inputs import options
from polars_metrics._inputs.columns import IntoColumn
from polars_metrics._inputs.rows import Rows
from polars_metrics._inputs.weights import Weight
from polars_metrics._metrics.call import Recipe
from polars_metrics._metrics.method import Family
from polars_metrics._metrics.regression.errors import error_of, is_miss, loss, pair


def _mean_relative(rows: Rows, scale: pl.Expr) -> Estimator:
    return OfMeans(
        pl.when(scale != 0).then(error_of(rows).abs() / scale).otherwise(0.0),
        void=scale == 0,
        nonzero=is_miss(rows),
    )


def _above(rows: Rows, role: str, bound: int, what: str) -> pl.Expr:
    value = rows.number(role)
    fault = "a zero or negative value" if bound == 0 else f"a negative value of {bound} or less"
    cure = f"The domain of {what} is the values above {bound}: correct or drop those rows."
    rows.refuse(role, value <= bound, fault, cure)
    return value


class Losses(Family):
    @loss("MAPE", known_as=("mean_absolute_percentage_error",))
    def mape(
        self,
        y: IntoColumn,
        *,
        weight: Weight | None = None,
        ci: float | None = None,
        versus: IntoColumn | None = None,
        cluster: IntoColumn | None = None,
    ) -> Recipe:
        """The mean absolute percentage error, as a fraction.

        The mean of `|p - y| / |y|`, from 0 (best) up. Null if any target is 0.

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
        return Recipe(lambda rows: _mean_relative(rows, pair(rows)[1].abs()), y=y)

    @loss("SMAPE", bounds=(0, 2))
    def smape(
        self,
        y: IntoColumn,
        *,
        weight: Weight | None = None,
        ci: float | None = None,
        versus: IntoColumn | None = None,
        cluster: IntoColumn | None = None,
    ) -> Recipe:
        """The symmetric mean absolute percentage error, as a fraction.

        The mean of `2 |p - y| / (|p| + |y|)`, from 0 (best) to 2. Null if both are 0 on any row.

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

        def formula(rows: Rows) -> Estimator:
            predicted, y = pair(rows)
            return _mean_relative(rows, (predicted.abs() + y.abs()) / 2)

        return Recipe(formula, y=y)

    @loss("WAPE", interval_streams=False)
    def wape(
        self,
        y: IntoColumn,
        *,
        weight: Weight | None = None,
        ci: float | None = None,
        versus: IntoColumn | None = None,
        cluster: IntoColumn | None = None,
    ) -> Recipe:
        """The weighted absolute percentage error: the total absolute error as a fraction of the total target.

        `sum(|p - y|) / sum(|y|)`, from 0 (best) up. Null if every target is 0.

        References
        ----------
        Kolassa S, Schütz W (2007). Advantages of the MAD/Mean ratio over the MAPE. Foresight 6, 40-43.

        Examples
        --------
        >>> df = pl.DataFrame({"y": [2.0, 4.0, 5.0, 9.0], "p": [2.5, 3.0, 5.0, 7.0]})
        >>> round(df.select(pl.col("p").metrics.wape("y")).item(), 4)
        0.175
        """

        def formula(rows: Rows) -> Estimator:
            terms = {"error": error_of(rows).abs(), "size": rows.number("y").abs()}
            return OfMeans(terms, lambda error, size: error / size)

        return Recipe(formula, y=y)

    @loss("RMSLE", known_as=("root_mean_squared_log_error",))
    def rmsle(
        self,
        y: IntoColumn,
        *,
        weight: Weight | None = None,
        ci: float | None = None,
        versus: IntoColumn | None = None,
        cluster: IntoColumn | None = None,
    ) -> Recipe:
        """The root mean squared logarithmic error.

        The RMSE of `log(1 + p)` against `log(1 + y)`, from 0 (best) up. Both must be above -1. Null for an
        empty group.

        Examples
        --------
        >>> df = pl.DataFrame({"y": [2.0, 4.0, 5.0, 9.0], "p": [2.5, 3.0, 5.0, 7.0]})
        >>> round(df.select(pl.col("p").metrics.rmsle("y")).item(), 4)
        0.1756
        """

        def formula(rows: Rows) -> Estimator:
            predicted, y = (
                _above(rows, role, -1, "the logarithm log(1 + x)") for role in ("prediction", "y")
            )
            # One logarithm in place of two, of a ratio that is at least 1 so that no digits cancel.
            gap = ((predicted - y).abs() / (pl.min_horizontal(predicted, y) + 1)).log1p()
            return OfMeans(gap**2, Total.sqrt, nonzero=predicted != y)

        return Recipe(formula, y=y)

    @loss("Pinball loss", known_as=("mean_pinball_loss", "quantile_loss"))
    def pinball_loss(
        self,
        y: IntoColumn,
        *,
        quantile: float,
        weight: Weight | None = None,
        ci: float | None = None,
        versus: IntoColumn | None = None,
        cluster: IntoColumn | None = None,
    ) -> Recipe:
        """The pinball loss, or quantile loss, of a prediction of the quantile q.

        The mean of `q (y - p)` where y is above p, and `(1 - q) (p - y)` elsewhere. From 0 (best) up. Null
        for an empty group.

        Parameters
        ----------
        quantile
            The quantile that the prediction aims at, in [0, 1].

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
        quantile = options.number("quantile", quantile, 0, 1)

        def formula(rows: Rows) -> Estimator:
            error = error_of(rows)
            return OfMeans(pl.max_horizontal((1 - quantile) * error, -quantile * error))

        return Recipe(formula, y=y)

    @loss("Poisson deviance", known_as=("mean_poisson_deviance",))
    def poisson_deviance(
        self,
        y: IntoColumn,
        *,
        weight: Weight | None = None,
        ci: float | None = None,
        versus: IntoColumn | None = None,
        cluster: IntoColumn | None = None,
    ) -> Recipe:
        """The mean Poisson deviance, for counts and rates.

        The mean of `2 (y log(y / p) - y + p)`, from 0 (best) up. It needs `y >= 0` and `p > 0`. Null for an
        empty group.

        References
        ----------
        McCullagh P, Nelder JA (1989). Generalized Linear Models, 2nd edition. Chapman and Hall.

        Examples
        --------
        >>> df = pl.DataFrame({"y": [2.0, 4.0, 5.0, 9.0], "p": [2.5, 3.0, 5.0, 7.0]})
        >>> round(df.select(pl.col("p").metrics.poisson_deviance("y")).item(), 4)
        0.2331
        """

        def formula(rows: Rows) -> Estimator:
            predicted, y = _above(rows, "prediction", 0, "a positive Poisson mean"), rows.number("y")
            rows.refuse("y", y < 0, "a negative value", "The domain of a Poisson count is 0 and above.")
            return OfMeans(2 * (y.x_log_y(y / predicted) - y + predicted), nonzero=predicted != y)

        return Recipe(formula, y=y)

    @loss("Gamma deviance", known_as=("mean_gamma_deviance",))
    def gamma_deviance(
        self,
        y: IntoColumn,
        *,
        weight: Weight | None = None,
        ci: float | None = None,
        versus: IntoColumn | None = None,
        cluster: IntoColumn | None = None,
    ) -> Recipe:
        """The mean gamma deviance, for positive amounts such as costs.

        The mean of `2 (log(p / y) + y / p - 1)`, from 0 (best) up. Both must be positive. Null for an empty
        group.

        References
        ----------
        McCullagh P, Nelder JA (1989). Generalized Linear Models, 2nd edition. Chapman and Hall.

        Examples
        --------
        >>> df = pl.DataFrame({"y": [2.0, 4.0, 5.0, 9.0], "p": [2.5, 3.0, 5.0, 7.0]})
        >>> round(df.select(pl.col("p").metrics.gamma_deviance("y")).item(), 4)
        0.0516
        """

        def formula(rows: Rows) -> Estimator:
            predicted, y = (
                _above(rows, role, 0, "a positive gamma variable") for role in ("prediction", "y")
            )
            return OfMeans(2 * ((predicted / y).log() + y / predicted - 1), nonzero=predicted != y)

        return Recipe(formula, y=y)
