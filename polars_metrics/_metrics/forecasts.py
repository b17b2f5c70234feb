"""Scores of prediction intervals, of quantile forecasts and of ensembles of draws."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from math import inf

import polars as pl

from polars_metrics._inference.estimators import Estimator
from polars_metrics._inference.means import OfMeans
from polars_metrics._inputs.columns import Column
from polars_metrics._inputs.rows import Rows
from polars_metrics._metrics.threshold import share_of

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


def coverage(rows: Rows) -> Estimator:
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


def interval_width(rows: Rows) -> Estimator:
    lower, upper = _ends(rows, finite=True)
    return OfMeans(upper - lower, nonnegative=True)


def interval_score(rows: Rows, level: float) -> Estimator:
    (lower, upper), y = _ends(rows, finite=True), rows.number("y")
    outside = pl.max_horizontal(lower - y, y - upper).clip(lower_bound=0)
    return OfMeans(upper - lower + 2 / (1 - level) * outside, nonnegative=True)


def _finite(rows: Rows, noun: str, length: int | None, cure: str) -> pl.Expr:
    values = rows.lists(noun, length, cure)
    rows.refuse_infinite("prediction")
    return values


def crps_of_quantiles(rows: Rows, levels: Sequence[float]) -> Estimator:
    size = len(levels)
    cure = f"Give one value for each of the {size} `quantiles`, as in pl.concat_arr(columns)."
    values = _finite(rows, "quantiles", size, cure)
    # A list of the wrong length is refused, and must not fail first with a message of Polars' own.
    errors = pl.when(values.list.len() == size).then(values).list.to_array(size) - rows.number("y")

    def side(error: pl.Expr, costs: list[float]) -> pl.Expr:
        return errors.arr.eval(error.clip(lower_bound=0)).arr.dot(pl.lit(costs, pl.Array(pl.Float64, size)))

    loss = side(_ITEM, [1 - level for level in levels]) + side(-_ITEM, list(levels))
    return OfMeans(loss * (2 / size), nonnegative=True)


def has_draws(column: Column) -> list[pl.Expr]:
    """The condition for keeping a row: its list of draws is not empty."""
    return [column.as_list.list.len() > 0] if column.is_list else []


def crps_of_draws(rows: Rows) -> Estimator:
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
    misses = (draws.list.min() != y) | (draws.list.max() != y)
    return _OfCostlyTerm((distance - spread / size) / size, nonnegative=True, nonzero=misses)


@dataclass(frozen=True, eq=False, kw_only=True)
class _OfCostlyTerm(OfMeans):
    """A mean whose estimate reads its costly term only once, by testing the cheaper condition `nonzero`.

    `Rows.sum` would read the term twice, and outside `group_by` Polars computes it again for each use.
    """

    nonzero: pl.Expr

    def estimate(self, rows: Rows) -> pl.Expr:
        (term,) = self.named.values()
        return (
            rows.sum(term if rows.weight is None else term * rows.weight, self.nonzero) / rows.count()
        ).expr
