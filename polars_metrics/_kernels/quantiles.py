"""Weighted quantiles that depend neither on the order of tied rows nor on the scale of the weights."""

from __future__ import annotations

import polars as pl

from polars_metrics._core.binding import field
from polars_metrics._kernels import runs

# A cumulative share that should fall exactly on a cut may miss it by the rounding of a sum of weights.
_ROUNDING = 1e-11
_SHARE = field("w").cum_sum() / field("w").sum()


def median(value: pl.Expr, *, exact: bool) -> pl.Expr:
    """The weighted median of sorted values.

    If the cumulative weight is exactly half the total at one value, the median is the mean of that value and
    the next. Give `exact` if the weights are counts, whose sums need no allowance for rounding.
    """
    total = field("w").sum()
    excess, allowance = 2 * field("w").cum_sum() - total, 0.0 if exact else 2 * _ROUNDING * total
    return (value.filter(excess >= -allowance).first() + value.filter(excess > allowance).first()) / 2


def quantile_bin(value: pl.Expr, bins: int) -> pl.Expr:
    """The bin of each of the sorted values, by the share of the weight that lies strictly below it."""
    return ((runs.before_run(_SHARE, value) + _ROUNDING) * bins).floor().clip(upper_bound=bins - 1)
