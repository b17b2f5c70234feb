"""Compare scores with thresholds: a float in the precision of its column, and an integer exactly."""

from __future__ import annotations

import math
from bisect import bisect_left
from collections.abc import Sequence

import polars as pl
from polars.datatypes import IntegerType

from polars_metrics._inputs.columns import Column, is_wide


def _compared_as(column: Column) -> pl.DataType:
    """A Decimal without decimals, which is how warehouses store integers, is compared as an integer."""
    dtype = column.dtype
    return pl.Int128() if isinstance(dtype, pl.Decimal) and dtype.scale == 0 else dtype


def cut_points(column: Column, thresholds: Sequence[float]) -> tuple[pl.Series, list[int]]:
    """Convert thresholds to *cuts*, the least values of the column's dtype that meet them.

    The result is the distinct cuts, ascending, and each threshold's position among them. Cast the scores to
    the dtype of the cuts to compare them. A threshold above every possible value has the position after the
    last.
    """
    dtype = _compared_as(column)
    if isinstance(dtype, IntegerType):
        low, high = pl.select(low=dtype.min(), high=dtype.max()).row(0)
        least = [math.inf if cut > high else math.ceil(max(cut, low)) for cut in thresholds]
        cuts = pl.Series(sorted(set(least) - {math.inf}), dtype=dtype)
    else:
        least = column.rounded(map(float, thresholds))
        cuts = pl.Series(sorted(set(least)), dtype=pl.Float64)
    ascending = cuts.to_list()
    return cuts, [bisect_left(ascending, cut) for cut in least]


def meets(column: Column, score: pl.Expr, threshold: float) -> pl.Expr:
    """Whether the score is at least the threshold."""
    cuts, _ = cut_points(column, [threshold])
    if cuts.is_empty():
        return score != score
    return score.cast(cuts.dtype) >= pl.lit(cuts.item(), cuts.dtype)


def meets_own(column: Column, score: pl.Expr, cuts: Column, threshold: pl.Expr) -> pl.Expr:
    """The same, for a threshold on each row."""
    stored = threshold.cast(column.dtype) if column.dtype.is_float() else threshold
    rounded, cut = score.cast(pl.Float64), stored.cast(pl.Float64)
    dtype = _compared_as(column)
    if not is_wide(dtype) or _compared_as(cuts).is_decimal():
        return rounded >= cut
    # Where they tie as floats, the threshold is a whole number. It fails to cast only if it is too high.
    exact = (score.cast(dtype) >= threshold.cast(dtype, strict=False)).fill_null(threshold < 0)
    return pl.when(rounded == cut).then(exact).otherwise(rounded > cut)
