"""The share of the variance of the truth that the prediction explains."""

from __future__ import annotations

from collections.abc import Callable
from functools import partial
from math import inf

import polars as pl

from polars_metrics._core.binding import Table, field, let
from polars_metrics._core.totals import ratio
from polars_metrics._inference.estimators import Estimator, Fit, OfRows, W, combined, mean
from polars_metrics._inference.means import OfMeans, weighted_squares
from polars_metrics._inputs.columns import IntoColumn, is_wide
from polars_metrics._inputs.rows import Rows
from polars_metrics._inputs.weights import Weight
from polars_metrics._metrics.call import Recipe
from polars_metrics._metrics.method import Family
from polars_metrics._metrics.regression.errors import error_of, exact_integers, of_numbers

_share = partial(of_numbers, bounds=(-inf, 1), best=1, shape="transformed", interval_streams=False)


def _variance(rows: Rows, x: pl.Expr) -> pl.Expr:
    """The variance about the weighted mean. It streams, and stays accurate for values far from 0."""

    def bound(aggregate: Callable[[pl.Expr], pl.Expr], value: pl.Expr) -> pl.Expr:
        return rows.bind(aggregate(rows.kept(value))).expr

    if (w := rows.weight) is None:
        result = bound(partial(pl.Expr.var, ddof=0), x)
    else:
        result = (weighted_squares(rows, x, w) / bound(pl.Expr.mean, w)).clip(lower_bound=0)
    # A sliding window leaves a rounding residue where the values are all equal.
    return pl.when(bound(pl.Expr.min, x) < bound(pl.Expr.max, x)).then(result).otherwise(0.0)


def _variance_of_y(rows: Rows) -> pl.Expr:
    """The variance of the truth, accurately even for huge integers.

    Float64 cannot tell huge integers apart if they lie close together, so their remainders modulo 2^32 are
    used instead. The remainders are taken both as unsigned and as signed numbers. At least one of the two
    sets does not wrap around, and that is the one with the smaller variance.
    """
    y, column = rows.number("y"), rows.columns["y"]
    if not is_wide(column.dtype):
        return _variance(rows, y)
    low, high = (rows.bind(end).expr for end in (rows.kept(y).min(), rows.kept(y).max()))
    one, other = (column.expr.cast(to, wrap_numerical=True).cast(pl.Float64) for to in (pl.UInt32, pl.Int32))
    close = pl.min_horizontal(_variance(rows, one), _variance(rows, other))
    return pl.when(low.abs() > 2.0**32, high - low < 2.0**30).then(close).otherwise(_variance(rows, y))


def _explained(rows: Rows, *, forgives_bias: bool) -> Estimator:
    error, y, wide = error_of(rows), rows.number("y"), is_wide(rows.columns["y"].dtype)

    def share(unexplained: pl.Expr, variance: pl.Expr) -> pl.Expr:
        return (1 - ratio(unexplained, variance)).fill_nan(None)

    def quick() -> pl.Expr:
        squared = OfMeans(error**2, nonzero=error != 0)
        unexplained = _variance(rows, error) if forgives_bias else squared.estimate(rows)
        return let(share, unexplained=unexplained, variance=_variance_of_y(rows))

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
    return OfRows(inputs, fit, quick, magnitude=1)


class Explained(Family):
    @_share("R²", reported=True, known_as=("rsq_trad", "r_squared"))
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

    @_share("Explained variance")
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
