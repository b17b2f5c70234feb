"""Scores of prediction intervals, of quantile forecasts and of ensembles of draws."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from functools import partial
from math import inf

import polars as pl

from polars_metrics._inference.estimators import Estimator
from polars_metrics._inference.means import OfMeans
from polars_metrics._inputs import options
from polars_metrics._inputs.columns import Column, IntoColumn
from polars_metrics._inputs.rows import Rows
from polars_metrics._inputs.weights import Weight
from polars_metrics._metrics.call import Recipe
from polars_metrics._metrics.classification.labelling import share_of
from polars_metrics._metrics.method import Family
from polars_metrics._metrics.regression.errors import loss, of_numbers

_ITEM, _FLOAT = pl.element(), pl.Float64()


def _ends(rows: Rows, *, finite: bool, dtype: pl.DataType = _FLOAT) -> tuple[pl.Expr, pl.Expr]:
    cure = 'Give each row its two ends, as in pl.concat_arr("lower", "upper").'
    ends = rows.lists("interval ends", 2, cure, dtype=dtype)
    lower, upper = (ends.list.get(index, null_on_oob=True) for index in (0, 1))
    cure = "Put the lower end first. If quantiles have crossed, sort each list."
    rows.refuse("prediction", lower > upper, "reversed ends, with lower > upper", cure)
    if finite:
        cure = "Only `coverage` takes those. Clip the ends to the range of the target, or drop those rows."
        rows.refuse("prediction", (lower.abs() == inf) | (upper.abs() == inf), "an infinite value", cure)
    return lower, upper


def _coverage(rows: Rows) -> Estimator:
    dtypes = [rows.columns[role].inner for role in ("prediction", "y")]
    dtype: pl.DataType = _FLOAT
    if all(each.is_float() or each.is_decimal() for each in dtypes):
        # The truth and the ends are compared in the lower precision, so that a Float32 0.7 ties with 0.7.
        dtype = next((narrow for narrow in (pl.Float16(), pl.Float32()) if narrow in dtypes), _FLOAT)
    elif all(each.is_integer() and each != pl.UInt128 for each in dtypes):
        # Float64 would round large integers, such as times in nanoseconds.
        dtype = pl.Int128()
    ends = _ends(rows, finite=False, dtype=dtype if dtype.is_integer() else _FLOAT)
    truth = rows.score("y") if dtype.is_integer() else rows.number("y")
    lower, upper, y = (value.cast(dtype) for value in (*ends, truth))
    return share_of(rows, y.is_between(lower, upper))


def _finite(rows: Rows, noun: str, length: int | None, cure: str) -> pl.Expr:
    values = rows.lists(noun, length, cure)
    rows.refuse_infinite("prediction")
    return values


def _misses(values: pl.Expr, y: pl.Expr) -> pl.Expr:
    return (values.list.min() != y) | (values.list.max() != y)


def _crps_of_quantiles(rows: Rows, levels: Sequence[float]) -> Estimator:
    size = len(levels)
    cure = f"Give one value for each of the {size} `quantiles`, as in pl.concat_arr(columns)."
    values, y = _finite(rows, "quantiles", size, cure), rows.number("y")
    # A list of the wrong length is refused, and must not fail first with a message of Polars' own.
    errors = pl.when(values.list.len() == size).then(values).list.to_array(size) - y

    def side(error: pl.Expr, costs: list[float]) -> pl.Expr:
        return errors.arr.eval(error.clip(lower_bound=0)).arr.dot(pl.lit(costs, pl.Array(pl.Float64, size)))

    loss = side(_ITEM, [1 - level for level in levels]) + side(-_ITEM, list(levels))
    return OfMeans(loss * (2 / size), nonzero=_misses(values, y))


def has_draws(column: Column) -> list[pl.Expr]:
    """The condition for keeping a row: its list of draws is not empty."""
    return [column.as_list.list.len() > 0] if column.is_list else []


def _crps_of_draws(rows: Rows) -> Estimator:
    """The CRPS of an ensemble, without forming the pairs of draws.

    Of m sorted draws, the i-th from 0 is the greater in i pairs and the lesser in m - 1 - i. So the sum of
    the distances between all pairs takes one sort and one weighted sum.
    """
    rows.require(has_draws)
    draws = _finite(rows, "draws", None, "Give each row a list of draws, as in pl.concat_arr(columns).")
    size = draws.list.len().cast(pl.Int64)
    # The bits of floats that are not negative sort as the floats do, and integers sort twice as fast.
    bits = (draws - draws.list.min()).list.eval(_ITEM.reinterpret(dtype=pl.Int64))
    ascending = bits.list.sort().list.eval(_ITEM.reinterpret(dtype=pl.Float64))
    dtype, y = rows.columns["prediction"].dtype, rows.number("y")
    if isinstance(dtype, pl.Array) and dtype.size:
        # The same sum, four times faster.
        factors = pl.lit(list(range(1 - dtype.size, dtype.size, 2)), pl.Array(pl.Float64, dtype.size))
        spread = ascending.list.to_array(dtype.size).arr.dot(factors)
    else:
        spread = (ascending * pl.int_ranges(1 - size, size, 2)).list.sum()
    distance = (draws - y).list.eval(_ITEM.abs()).list.sum()
    return OfMeans((distance - spread / size) / size, nonzero=_misses(draws, y))


class Forecasts(Family):
    @of_numbers(
        "Coverage", reads="interval", bounds=(0, 1), shape="wilson", known_as=("regression_coverage", "picp")
    )
    def coverage(
        self,
        y: IntoColumn,
        *,
        weight: Weight | None = None,
        ci: float | None = None,
        versus: IntoColumn | None = None,
        cluster: IntoColumn | None = None,
    ) -> Recipe:
        """The share of the prediction intervals that hold the truth.

        Call it on a List or Array of `lower, upper`, such as `pl.concat_arr("q05", "q95")`. A row is covered
        when `lower <= y <= upper`. From 0 to 1, and best at the intervals' nominal level. Null for an empty
        group. Infinite ends are valid, and `lower > upper` is an error.

        References
        ----------
        Christoffersen PF (1998). Evaluating interval forecasts. International Economic Review 39, 841-862.

        Examples
        --------
        >>> df = pl.DataFrame({"y": [3, 5, 9, 4], "low": [1, 5, 2, 0], "high": [4, 8, 7, 6]})
        >>> df.select(pl.concat_arr("low", "high").metrics.coverage("y")).item()
        0.75
        """
        return Recipe(_coverage, y=y)

    @of_numbers(
        "Interval width",
        reads="interval",
        bounds=(0, inf),
        shape="transformed",
        known_as=("regression_mean_width", "mpiw"),
    )
    def interval_width(
        self,
        *,
        weight: Weight | None = None,
        ci: float | None = None,
        versus: IntoColumn | None = None,
        cluster: IntoColumn | None = None,
    ) -> Recipe:
        """The mean width of prediction intervals.

        Call it on a List or Array of `lower, upper`. From 0 up; narrower is better only at the same
        `coverage`. Null for an empty group. An infinite end is an error, and so is `lower > upper`.

        References
        ----------
        Gneiting T, Balabdaoui F, Raftery AE (2007). Probabilistic forecasts, calibration and sharpness.
        Journal of the Royal Statistical Society B 69, 243-268.

        Examples
        --------
        >>> df = pl.DataFrame({"low": [1, 5, 2, 0], "high": [4, 8, 7, 6]})
        >>> df.select(pl.concat_arr("low", "high").metrics.interval_width()).item()
        4.25
        """

        def formula(rows: Rows) -> Estimator:
            lower, upper = _ends(rows, finite=True)
            return OfMeans(upper - lower)

        return Recipe(formula)

    @loss("Interval score", reads="interval", known_as=("winkler", "regression_mwi"))
    def interval_score(
        self,
        y: IntoColumn,
        *,
        level: float,
        weight: Weight | None = None,
        ci: float | None = None,
        versus: IntoColumn | None = None,
        cluster: IntoColumn | None = None,
    ) -> Recipe:
        """Winkler's score of central prediction intervals, which weighs their width against their misses.

        Call it on a List or Array of `lower, upper`. A row scores its width, plus `2 / (1 - level)` times the
        distance by which `y` lies outside. From 0 up, in the units of `y`; lower is better. Null for an empty
        group. An infinite end is an error, and so is `lower > upper`.

        Parameters
        ----------
        level
            The nominal coverage of the intervals, such as 0.9 for those from the 5% to the 95% quantile.

        References
        ----------
        Winkler RL (1972). A decision-theoretic approach to interval estimation. Journal of the American
        Statistical Association 67, 187-191.

        Examples
        --------
        >>> df = pl.DataFrame({"y": [3, 5, 9, 4], "low": [1, 5, 2, 0], "high": [4, 8, 7, 6]})
        >>> df.select(pl.concat_arr("low", "high").metrics.interval_score("y", level=0.5)).item()
        6.25
        """
        level = options.fraction("level", level)

        def formula(rows: Rows) -> Estimator:
            (lower, upper), y = _ends(rows, finite=True), rows.number("y")
            outside = pl.max_horizontal(lower - y, y - upper).clip(lower_bound=0)
            return OfMeans(upper - lower + 2 / (1 - level) * outside)

        return Recipe(formula, y=y)

    @loss(
        "CRPS", reads="distribution", known_as=("crps_ensemble", "crps_quantile", "weighted_interval", "wis")
    )
    def crps(
        self,
        y: IntoColumn,
        *,
        quantiles: Iterable[float] | None = None,
        weight: Weight | None = None,
        ci: float | None = None,
        versus: IntoColumn | None = None,
        cluster: IntoColumn | None = None,
    ) -> Recipe:
        """The continuous ranked probability score of a forecast that is given as draws or as quantiles.

        Call it on a List or Array of draws from the forecast. Their order does not matter, and their number
        may differ by row. A row of m draws `X` scores `mean(|X - y|) - mean(|X - X'|) / 2`, where the second
        mean is over all m² pairs. From 0 up, in the units of `y`; lower is better, and one draw gives the
        absolute error. Null for an empty group. A row is left out if its list is empty or holds a null.

        With `quantiles`, each list holds the predicted quantiles at those levels, and the result is twice
        their mean pinball loss. That is the weighted interval score if the levels are symmetric and include
        0.5.

        Parameters
        ----------
        quantiles
            The levels of the quantiles in each list, strictly increasing and strictly between 0 and 1.
            Quantiles that have crossed are scored as given.

        References
        ----------
        Gneiting T, Raftery AE (2007). Strictly proper scoring rules, prediction, and estimation. Journal of
        the American Statistical Association 102, 359-378.

        Bracher J, Ray EL, Gneiting T, Reich NG (2021). Evaluating epidemic forecasts in an interval format.
        PLOS Computational Biology 17, e1008618.

        Examples
        --------
        >>> df = pl.DataFrame({"y": [2.0, 5.0], "draws": [[3.0, 1.0], [4.0, 4.0, 8.0, 6.0]]})
        >>> df.select(pl.col("draws").metrics.crps("y")).item()
        0.5625
        """
        if quantiles is None:
            return Recipe(_crps_of_draws, y=y)
        return Recipe(partial(_crps_of_quantiles, levels=options.quantiles(quantiles)), y=y)
