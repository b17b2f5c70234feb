"""Arithmetic on a group's totals, with forward-mode automatic differentiation.

In a formula, a bare expression has a value for each row and a `Total` has one for each group. The two do not
mix. `rows.totals` returns totals without derivatives. An estimator marks the totals that it needs derivatives
in with `Total.variable`, and arithmetic on those then applies the chain rule. The code calls such a partial
derivative a *slope*.
"""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass, field
from functools import cache

import polars as pl

Slope = pl.Expr | float

ROUNDING = 1e-6
"""The most that rounding adds to a share, even one made of running sums over a billion rows."""
FLOAT_NOISE = 2e-15
"""The relative error of a few Float64 operations. A spread below this share of the values counts as 0."""


def ratio(numerator: pl.Expr, denominator: pl.Expr) -> pl.Expr:
    """Divide, giving null where the denominator is 0."""
    return pl.when(denominator != 0).then(numerator / denominator)


def in_range(value: pl.Expr, low: float, high: float) -> pl.Expr:
    """Clip a result that rounding has taken out of its range. Any further out, it is wrong, and so null."""
    # The list makes Polars compute the value once.
    return pl.list(value).list.eval(_in_range(low, high)).list.first()


@cache
def _in_range(low: float, high: float) -> pl.Expr:
    value = pl.element()
    return pl.when(value.is_between(low - ROUNDING, high + ROUNDING)).then(value.clip(low, high))


def indicator(flag: pl.Expr, dtype: type[pl.DataType] = pl.Float64) -> pl.Expr:
    """1 where a flag is true, and 0 where it is false or null. Polars casts a Boolean more slowly."""
    return pl.when(flag).then(pl.lit(1, dtype)).otherwise(pl.lit(0, dtype))


def times(first: Slope, second: Slope) -> Slope:
    """A product, with no node in the plan for a factor of 1."""
    if isinstance(first, float) and first == 1:
        return second
    return first if isinstance(second, float) and second == 1 else first * second


def as_expr(slope: Slope) -> pl.Expr:
    return slope if isinstance(slope, pl.Expr) else pl.lit(slope, pl.Float64)


@dataclass(frozen=True, eq=False)
class Total:
    """One number for each group. Dividing by 0 gives null."""

    expr: pl.Expr
    slopes: Mapping[str, Slope] = field(default_factory=dict)
    """Its derivative in each of the variables that it depends on."""

    @classmethod
    def variable(cls, name: str, expr: pl.Expr) -> Total:
        return cls(expr, {name: 1.0})

    def _scaled(self, factor: Slope) -> dict[str, Slope]:
        return {name: times(slope, factor) for name, slope in self.slopes.items()}

    def __add__(self, other: Total | float) -> Total:
        if not isinstance(other, Total):
            return Total(self.expr + float(other), self.slopes)
        return Total(self.expr + other.expr, _added(self.slopes, other.slopes))

    def __sub__(self, other: Total | float) -> Total:
        if not isinstance(other, Total):
            return self + -other
        return Total(self.expr - other.expr, _added(self.slopes, other._scaled(-1.0)))

    def __rsub__(self, other: float) -> Total:
        return Total(float(other) - self.expr, self._scaled(-1.0))

    def __mul__(self, other: Total | float) -> Total:
        if not isinstance(other, Total):
            return self if other == 1 else Total(self.expr * float(other), self._scaled(float(other)))
        return Total(self.expr * other.expr, _added(self._scaled(other.expr), other._scaled(self.expr)))

    __radd__ = __add__
    __rmul__ = __mul__

    def __truediv__(self, other: Total | float) -> Total:
        if not isinstance(other, Total):
            return self * (1 / other)
        moved = _added(self.slopes, other._scaled(-self.expr / other.expr))
        return Total(
            ratio(self.expr, other.expr), {name: slope / other.expr for name, slope in moved.items()}
        )

    def sqrt(self) -> Total:
        """The square root of a sum of squares.

        At 0 the slope is taken as 0: every square is then 0, so no change of the weights can move the sum.
        """
        root = self.expr.clip(lower_bound=0).sqrt()
        return Total(root, self._scaled(pl.when(self.expr > 0).then(0.5 / root).otherwise(0.0)))

    def in_range(self, low: float, high: float) -> Total:
        return Total(in_range(self.expr, low, high), self.slopes)

    def or_zero(self) -> Total:
        """0 where it is undefined."""
        undefined = self.expr.is_null()
        slopes = {name: pl.when(undefined).then(0.0).otherwise(slope) for name, slope in self.slopes.items()}
        return Total(self.expr.fill_null(0), slopes)

    def constant(self) -> Total:
        """The same number without its derivatives, for a factor that cancels, such as a common scale."""
        return Total(self.expr)


def _added(first: Mapping[str, Slope], second: Mapping[str, Slope]) -> dict[str, Slope]:
    return {
        **first,
        **{name: first[name] + slope if name in first else slope for name, slope in second.items()},
    }
