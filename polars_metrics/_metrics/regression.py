"""Metrics of a numeric prediction against a numeric truth."""

from __future__ import annotations

from collections.abc import Callable
from functools import partial

import polars as pl

from polars_metrics._core.binding import Table, field
from polars_metrics._core.totals import Total, ratio
from polars_metrics._inference.estimators import Estimator, Fit, OfRows, Support, W, combined, mean
from polars_metrics._inference.means import OF_A_MEAN, OfMeans, covariance, sum_of_terms
from polars_metrics._inference.shapes import Summary
from polars_metrics._inputs.columns import is_wide
from polars_metrics._inputs.rows import Rows
from polars_metrics._kernels.quantiles import median


def _pair(rows: Rows) -> tuple[pl.Expr, pl.Expr]:
    return rows.number("prediction"), rows.number("y")


def _exact(rows: Rows, role: str) -> pl.Expr:
    return rows.columns[role].expr.cast(pl.Int128, strict=False)


def _error(rows: Rows) -> pl.Expr:
    predicted, y = _pair(rows)
    dtypes = [rows.columns[role].dtype for role in ("prediction", "y")]
    if not all(map(is_wide, dtypes)):
        return predicted - y
    exact = (_exact(rows, "prediction") - _exact(rows, "y")).cast(pl.Float64)
    # Only 128-bit columns can lie too far apart for that.
    wraps = pl.Int128 in dtypes or pl.UInt128 in dtypes
    return pl.when((predicted - y).abs() < 2.0**126).then(exact).fill_null(predicted - y) if wraps else exact


def _variance(rows: Rows, value: pl.Expr) -> pl.Expr:
    """The variance about the weighted mean, in one pass, so that it streams."""
    result = covariance(rows, value, value, rows.weight)
    if rows.weight is not None:
        result /= rows.bind(rows.kept(rows.weight).mean()).expr
    return result.clip(lower_bound=0)


def _of_shifted_y(rows: Rows, statistic: Callable[[pl.Expr], pl.Expr]) -> pl.Expr:
    """Compute a statistic that is unchanged by adding a constant to y, accurately even for huge integers.

    Float64 cannot tell huge integers apart if they lie close together, so their remainders modulo 2^32 are
    used instead. The remainders are taken both as unsigned and as signed numbers. At least one of the two
    sets does not wrap around, and that is the one with the smaller variance.
    """
    y, column = rows.number("y"), rows.columns["y"]
    if not is_wide(column.dtype):
        return statistic(y)
    low, high = (rows.bind(end).expr for end in (rows.kept(y).min(), rows.kept(y).max()))
    one, other = (column.expr.cast(to, wrap_numerical=True).cast(pl.Float64) for to in (pl.UInt32, pl.Int32))
    close = (
        pl.when(_variance(rows, one) < _variance(rows, other))
        .then(statistic(one))
        .otherwise(statistic(other))
    )
    return pl.when(low.abs() > 2.0**32, high - low < 2.0**30).then(close).otherwise(statistic(y))


class _R2(OfRows):
    def shortcut(self, rows: Rows, other: Estimator | None) -> Summary | None:
        """Without weights the standard error streams.

        Let a be the squared error, b = (y - mean(y))^2 and k = mean(a) / mean(b). A row's influence is then
        (k b - a) / sum(b). With two models, a is the difference of their squared errors.
        """
        if not rows.uniform:
            return None
        first, *rival = (model.columns(rows)["error"] ** 2 for model in (self, other) if model)
        a = first - rival[0] if rival else first

        def moments(y: pl.Expr) -> pl.Expr:
            centre, kurtosis = (
                rows.bind(each).expr for each in (rows.kept(y).mean(), rows.kept(y).kurtosis())
            )
            mean_ab = covariance(rows, a * y, y, None) - centre * covariance(rows, a, y, None)
            return pl.struct(b=_variance(rows, y), ab=mean_ab, kurtosis=kurtosis)

        table = Table.row(
            a=OfMeans(a, nonnegative=not rival).estimate(rows),
            variance=covariance(rows, a, a, None),
            moments=_of_shifted_y(rows, moments),
            size=rows.size().expr,
        )
        b, ab, kurtosis = map(field("moments").struct.field, ("b", "ab", "kurtosis"))
        k = ratio(field("a"), b).fill_nan(None)
        # The mean of (k b - a)^2, where that of b^2 is the excess kurtosis plus 3, times mean(b)^2.
        terms = pl.list([field("variance"), -2 * k * ab, field("a") ** 2 * (kurtosis + 4)])
        se = (sum_of_terms(terms) / (field("size") - 1)).sqrt() / b
        return Summary(table, 0 - k if rival else 1 - k, se, k.abs() + 1)


def _explained(rows: Rows, *, forgives_bias: bool) -> Estimator:
    error, y, wide = _error(rows), rows.number("y"), is_wide(rows.columns["y"].dtype)

    def quick() -> pl.Expr:
        squared = OfMeans(error**2, nonnegative=True)
        unexplained = _variance(rows, error) if forgives_bias else squared.estimate(rows)
        return (1 - ratio(unexplained, _of_shifted_y(rows, partial(_variance, rows)))).fill_nan(None)

    def about_mean(value: pl.Expr) -> pl.Expr:
        return value - W.dot(value) / W.sum()

    def fit(table: Table) -> Fit:
        # The derivative of a variance in its own mean is 0, so estimating that mean adds no influence.
        table = table.with_columns(y=(field("y") - field("y").min()).cast(pl.Float64))
        missed = about_mean(field("error")) if forgives_bias else field("error")
        table = table.select("w", missed=missed**2, spread=about_mean(field("y")) ** 2)
        return combined(
            table,
            lambda missed, spread: 1 - missed / spread,
            missed=mean(field("missed")),
            spread=mean(field("spread")),
        )

    inputs = {"error": error, "y": _exact(rows, "y") if wide else y}
    kind = OfRows if forgives_bias else _R2
    return kind(inputs, fit, quick, support=Support(divisor=y, divides_by_variance=True), magnitude=1)


def r2(rows: Rows) -> Estimator:
    return _explained(rows, forgives_bias=False)


def explained_variance(rows: Rows) -> Estimator:
    return _explained(rows, forgives_bias=True)


def mae(rows: Rows) -> Estimator:
    return OfMeans(_error(rows).abs(), nonnegative=True, textbook=OF_A_MEAN)


def mse(rows: Rows) -> Estimator:
    return OfMeans(_error(rows) ** 2, nonnegative=True, textbook=OF_A_MEAN)


def rmse(rows: Rows) -> Estimator:
    return OfMeans(_error(rows) ** 2, Total.sqrt, nonnegative=True)


def bias(rows: Rows) -> Estimator:
    return OfMeans(_error(rows))


def max_error(rows: Rows) -> pl.Expr:
    return rows.kept(_error(rows).abs()).max()


def median_absolute_error(rows: Rows) -> pl.Expr:
    if rows.weight is None:
        return rows.kept(_error(rows).abs()).median()
    return (
        rows.table(size=_error(rows).abs())
        .sort(field("size"))
        .value(median(field("size"), exact=rows.unweighted))
    )


def _mean_relative(rows: Rows, scale: pl.Expr) -> Estimator:
    return OfMeans(pl.when(scale != 0).then(_error(rows).abs() / scale).otherwise(0.0), void=scale == 0)


def mape(rows: Rows) -> Estimator:
    return _mean_relative(rows, _pair(rows)[1].abs())


def smape(rows: Rows) -> Estimator:
    predicted, y = _pair(rows)
    return _mean_relative(rows, (predicted.abs() + y.abs()) / 2)


def wape(rows: Rows) -> Estimator:
    terms = {"error": _error(rows).abs(), "size": rows.number("y").abs()}
    return OfMeans(terms, lambda error, size: error / size, support=Support(divisor=terms["size"]))


def pinball_loss(rows: Rows, quantile: float) -> Estimator:
    error = _error(rows)
    return OfMeans(pl.max_horizontal((1 - quantile) * error, -quantile * error))


def _above(rows: Rows, role: str, bound: int, what: str) -> pl.Expr:
    value = rows.number(role)
    fault = "a zero or negative value" if bound == 0 else f"a negative value of {bound} or less"
    cure = f"The domain of {what} is the values above {bound}: correct or drop those rows."
    rows.refuse(role, value <= bound, fault, cure)
    return value


def rmsle(rows: Rows) -> Estimator:
    predicted, y = (_above(rows, role, -1, "the logarithm log(1 + x)") for role in ("prediction", "y"))
    return OfMeans((predicted.log1p() - y.log1p()) ** 2, Total.sqrt)


def poisson_deviance(rows: Rows) -> Estimator:
    predicted, y = _above(rows, "prediction", 0, "a positive Poisson mean"), rows.number("y")
    rows.refuse("y", y < 0, "a negative value", "The domain of a Poisson count is 0 and above.")
    return OfMeans(2 * (y.x_log_y(y / predicted) - y + predicted))


def gamma_deviance(rows: Rows) -> Estimator:
    predicted, y = (_above(rows, role, 0, "a positive gamma variable") for role in ("prediction", "y"))
    return OfMeans(2 * ((predicted / y).log() + y / predicted - 1))
