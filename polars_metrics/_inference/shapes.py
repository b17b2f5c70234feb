"""From an estimate and its standard error to an interval, or to a test."""

from __future__ import annotations

import math
from dataclasses import dataclass

import polars as pl

from polars_metrics._core.binding import Table, field, record
from polars_metrics._core.declarations import Shape
from polars_metrics._core.totals import FLOAT_NOISE
from polars_metrics._kernels import student, wilson

_ESTIMATE, _SE = field("estimate"), field("se")

Ends = tuple[pl.Expr, pl.Expr]


@dataclass(frozen=True, eq=False)
class Summary:
    """What an interval is made from, as aggregates of a table."""

    table: Table
    estimate: pl.Expr
    se: pl.Expr
    magnitude: pl.Expr
    """The size of the values behind the estimate. A standard error below their rounding error becomes 0."""
    df: pl.Expr | None = None
    """The degrees of freedom of Student's t; None for the normal."""
    size: Ends | None = None
    """For a rate, Kish's effective size of its denominator, over rows and over clusters."""


def _normal(margin: pl.Expr, low: float, high: float) -> Ends:
    lower, upper = _ESTIMATE - margin, _ESTIMATE + margin
    return lower if math.isinf(low) else lower.clip(low), upper if math.isinf(high) else upper.clip(
        None, high
    )


def _transformed(margin: pl.Expr, low: float, high: float) -> Ends:
    """Symmetric on the logit scale between two bounds, or on the log scale of the distance from one."""
    above, below = _ESTIMATE - low, high - _ESTIMATE
    if math.isinf(high):
        factor = (margin / above).exp()
        return low + above / factor, low + above * factor
    if math.isinf(low):
        factor = (margin / below).exp()
        return high - below * factor, high - below / factor
    factor = (margin * (high - low) / (above * below)).exp()
    return (
        low + (high - low) / (1 + below / above * factor),
        low + (high - low) / (1 + below / above / factor),
    )


def _settled(summary: Summary, level: float, **more: pl.Expr) -> tuple[Table, pl.Expr | float]:
    """A table of one row with the `estimate` and `se`, and the critical value.

    The `se` is null unless it is finite and has an estimate, and it is 0 if it is only rounding error.
    """
    if summary.df is not None:
        more["df"] = summary.df
    table = summary.table.select(
        where=None, estimate=summary.estimate, se=summary.se, magnitude=summary.magnitude, **more
    )
    se = pl.when(_ESTIMATE.is_not_null(), _SE.is_finite()).then(
        _SE * (_SE > FLOAT_NOISE * field("magnitude"))
    )
    if summary.df is None:
        return table.select("estimate", *more, se=se), wilson.normal_quantile(level)
    return table.select("estimate", *more, se=se, t=student.quantile(level, field("df"))), field("t")


def interval(
    summary: Summary,
    level: float,
    shape: Shape,
    bounds: tuple[float, float],
    rescaled: tuple[float, float] | None,
) -> pl.Expr:
    """A Struct `estimate, se, lower, upper`. Only Wilson's interval has width where `se` is 0."""
    if shape == "wilson" and summary.size is not None:
        table, critical = _settled(summary, level, rows=summary.size[0], clusters=summary.size[1])
        table = table.with_columns(n=wilson.effective_size(_ESTIMATE, _SE, field("rows"), field("clusters")))
        exists, ends = (field("n") * critical).is_not_null(), wilson.limits(_ESTIMATE, field("n"), critical)
    else:
        table, critical = _settled(summary, level)
        exists, ends = _SE > 0, _normal(critical * _SE, *bounds)
        if shape != "normal":
            exists &= _ESTIMATE.is_between(*bounds, closed="none")
            ends = _transformed(critical * _SE, *bounds)
    lower, upper = (pl.when(exists).then(end) for end in ends)
    fields = {"estimate": _ESTIMATE, "se": _SE, "lower": lower, "upper": upper}
    if rescaled is not None:
        factor, shift = rescaled
        fields = {name: value * factor + (name != "se") * shift for name, value in fields.items()}
    return table.value(record(fields))


def test(summary: Summary, level: float, factor: float) -> pl.Expr:
    """The symmetric interval of a difference, with the two-sided `p_value` for its being 0."""
    table, critical = _settled(summary, level)
    spread = pl.when(_SE > 0).then(_SE)
    t = _ESTIMATE.abs() / spread
    fields = {"estimate": _ESTIMATE, "se": _SE}
    fields |= {"lower": _ESTIMATE - critical * spread, "upper": _ESTIMATE + critical * spread}
    if factor != 1:
        fields = {name: value * factor for name, value in fields.items()}
    p_value = (t / math.sqrt(2)).erfc() if summary.df is None else student.p_value(t, field("df"))
    return table.value(record(fields | {"p_value": p_value}))
