"""MOVER (method of variance estimates recovery): the interval of a difference or a ratio of two parts.

Each part is an (estimate, lower, upper), and `r` is the correlation of the two estimates, as in Zou and
Donner.
"""

from __future__ import annotations

from collections.abc import Sequence

import polars as pl

Correlation = pl.Expr | float


def of_difference(
    first: Sequence[pl.Expr], second: Sequence[pl.Expr], r: Correlation
) -> tuple[pl.Expr, pl.Expr]:
    (a, a_low, a_high), (b, b_low, b_high) = first, second

    def margin(x: pl.Expr, y: pl.Expr) -> pl.Expr:
        return ((x - y) ** 2 + 2 * (1 - r) * x * y).sqrt()

    return a - b - margin(a - a_low, b_high - b), a - b + margin(a_high - a, b - b_low)


def of_ratio(first: Sequence[pl.Expr], second: Sequence[pl.Expr], r: Correlation) -> tuple[pl.Expr, pl.Expr]:
    """The values of q at which a limit of `first - q * second` is 0, each the root of a quadratic.

    The second estimate must be positive. Divide all the values by it first, since the roots have fourth
    powers, which could leave the range of a float.
    """
    (a, a_low, a_high), (b, b_low, b_high) = first, second

    def root(a_end: pl.Expr, b_end: pl.Expr) -> pl.Expr:
        middle = a * b + r * (a_end - a) * (b_end - b)
        product = a_end * (2 * a - a_end) * b_end * (2 * b - b_end)
        return middle + (middle**2 - product).clip(lower_bound=0).sqrt()

    defined = (a_low >= 0) & b_low.is_not_null()
    lower = pl.when(a_low == 0).then(0.0).otherwise(a_low * (2 * a - a_low) / root(a_low, b_high))
    upper = root(a_high, b_low) / (b_low * (2 * b - b_low))
    return pl.when(defined).then(lower), pl.when(defined & (b_low > 0)).then(upper)
