"""The share of the variance of the truth that the prediction explains."""

from __future__ import annotations

from collections.abc import Callable
from functools import partial
from math import inf

import polars as pl

from polars_metrics._core.binding import Table, field
from polars_metrics._core.totals import ratio
from polars_metrics._inference.estimators import Estimator, Fit, OfRows, Support, W, combined, mean
from polars_metrics._inference.means import OfMeans, covariance, sum_of_terms
from polars_metrics._inference.shapes import Summary
from polars_metrics._inputs.columns import IntoColumn, is_wide
from polars_metrics._inputs.rows import Rows
from polars_metrics._inputs.weights import Weight
from polars_metrics._metrics.call import Recipe
from polars_metrics._metrics.method import Family
from polars_metrics._metrics.regression.errors import error_of, exact_integers, of_numbers

_share = partial(of_numbers, bounds=(-inf, 1), best=1, shape="transformed")


def _variance(rows: Rows, x: pl.Expr) -> pl.Expr:
    """The variance about the weighted mean. It streams, and stays accurate for values far from 0."""

    def bound(aggregate: Callable[[pl.Expr], pl.Expr], value: pl.Expr) -> pl.Expr:
        return rows.bind(aggregate(rows.kept(value))).expr

    if (w := rows.weight) is None:
        result = bound(partial(pl.Expr.var, ddof=0), x)
    else:
        weight = bound(pl.Expr.mean, w)
        centre, raw = bound(pl.Expr.mean, w * x) / weight, bound(pl.Expr.mean, w * x * x)
        of_wx, of_w = (bound(lambda value: pl.cov(value, x, ddof=0), each) for each in (w * x, w))
        # An outlier of tiny weight makes the covariances huge, and they cancel. Raw moments are then better.
        centred = (
            pl.when(100 * raw < of_wx.abs())
            .then(raw - centre * centre * weight)
            .otherwise(of_wx - centre * of_w)
        )
        result = (centred / weight).clip(lower_bound=0)
    # A sliding window leaves a rounding residue where the values are all equal.
    return pl.when(bound(pl.Expr.min, x) < bound(pl.Expr.max, x)).then(result).otherwise(0.0)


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
    error, y, wide = error_of(rows), rows.number("y"), is_wide(rows.columns["y"].dtype)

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

    inputs = {"error": error, "y": exact_integers(rows, "y") if wide else y}
    kind = OfRows if forgives_bias else _R2
    return kind(inputs, fit, quick, support=Support(divisor=y, divides_by_variance=True), magnitude=1)


class Explained(Family):
    @_share("R²", interval_streams="unweighted", reported=True, known_as=("rsq_trad", "r_squared"))
    def r2(
        self,
        y: IntoColumn,
        *,
        weight: Weight | None = None,
        ci: float | None = None,
        versus: IntoColumn | None = None,
        cluster: IntoColumn | None = None,
    ) -> Recipe:
        """The coefficient of determination.

        `1 - sum((p - y)²) / sum((y - mean(y))²)`: 1 is perfect, and below 0 is worse than predicting the
        mean. Null for a constant target.

        References
        ----------
        Kvålseth TO (1985). Cautionary note about R². The American Statistician 39, 279-285.

        Examples
        --------
        >>> df = pl.DataFrame({"y": [2.0, 4.0, 5.0, 9.0], "p": [2.5, 3.0, 5.0, 7.0]})
        >>> round(df.select(pl.col("p").metrics.r2("y")).item(), 4)
        0.7981
        """
        return Recipe(partial(_explained, forgives_bias=False), y=y)

    @_share("Explained variance", interval_streams="never")
    def explained_variance(
        self,
        y: IntoColumn,
        *,
        weight: Weight | None = None,
        ci: float | None = None,
        versus: IntoColumn | None = None,
        cluster: IntoColumn | None = None,
    ) -> Recipe:
        """The explained variance score, which is like R² but ignores a constant bias.

        `1 - var(p - y) / var(y)`, at most 1. Null for a constant target.

        References
        ----------
        Kvålseth TO (1985). Cautionary note about R². The American Statistician 39, 279-285.

        Examples
        --------
        >>> df = pl.DataFrame({"y": [2.0, 4.0, 5.0, 9.0], "p": [2.5, 3.0, 5.0, 7.0]})
        >>> round(df.select(pl.col("p").metrics.explained_variance("y")).item(), 4)
        0.8582
        """
        return Recipe(partial(_explained, forgives_bias=True), y=y)
