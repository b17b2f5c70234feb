"""The grid to which a tally rounds its scores. It is a stored format, so its results must never change.

The grid's *edges* are the numbers with `digits` significant digits. Between 0.5 and 1 the digits are those of
the distance from 1. A *cell* is the stretch between two neighbouring edges. A score that is the float nearest
to an edge stays as it is, and any other becomes the float nearest to the middle of its cell.

Polars and Spark must agree bit for bit, so the rounding is written once, on the few operations of `Dialect`.
Logarithms differ between machines in their last bits, and only ever make a guess here. Every float that
reaches the result is parsed from an exact decimal text, which both engines round correctly.
"""

from __future__ import annotations

import math
from typing import Any, Protocol

Column = Any
"""A Polars expression or a Spark column. Both have Python's operators, and sort NaN above every number."""

MAX_DIGITS = 5
# For a float of each width: the gap from 1 to the next float, the smallest float above 0, and the largest.
_FLOATS = {
    16: (2.0**-10, 2.0**-24, 65504.0),
    32: (2.0**-23, 2.0**-149, 3.4028234663852886e38),
    64: (2.0**-52, 2.0**-1074, 1.7976931348623157e308),
}
_LN10 = math.log(10)


class Dialect(Protocol):
    """What the grid needs from a query engine. Arguments may be columns or Python constants."""

    def let(self, value: Column) -> Column:
        """Compute a value once, as a column of the query, and refer to it."""

    def where(self, condition: Column, then: Column, otherwise: Column) -> Column:
        """A null condition counts as false."""

    def abs(self, value: Column) -> Column: ...

    def exp(self, value: Column) -> Column: ...

    def log10(self, value: Column) -> Column: ...

    def round(self, value: Column) -> Column:
        """The nearest whole number, as a float."""

    def floor(self, value: Column) -> Column:
        """The whole number below, as a float. For a whole number, it may be that number less 1."""

    def to_float(self, value: Column, bits: int) -> Column:
        """The float of this width that is nearest to a number or a decimal text, or an infinity."""

    def to_text(self, *parts: Column | str) -> Column:
        """Join constant texts and columns of whole numbers."""

    def decimal(self, text: Column, places: Column) -> Column:
        """The text "0." followed by the last `places` characters of a text."""


def thinned(sql: Dialect, score: Column, bits: int, digits: int) -> Column:
    """A cheap first rounding of a score, which does not change what `rounded` makes of it.

    It is a float near the middle of the score's cell, or the score itself if that is close to an edge or is
    not finite. Grouping by it leaves about one row for each cell, so the costly `rounded` runs on few rows.
    """
    epsilon, smallest, largest = _FLOATS[bits]
    value = sql.to_float(score, 64)
    size = sql.let(sql.abs(value))
    origin = sql.let(sql.where((value > 0.5) & (value < 1), 1.0, 0.0))
    offset = sql.let(value - origin)
    # The number of cells per unit of the score. It is infinite for a score of 0 or below about 1e-303.
    density = sql.let(sql.exp((digits - 1 - sql.floor(sql.log10(sql.abs(offset)))) * _LN10))
    position = sql.let(offset * density)
    middle = sql.let(sql.floor(position) + 0.5)
    # In cells: the gap between floats near the score, and a bound on the error of the arithmetic above.
    margin = (size * epsilon + smallest) * density + 1e-7
    inside = (size < largest / 2) & (sql.abs(position - middle) + margin < 0.5)
    return sql.where(inside, sql.to_float(origin + middle / density, bits), score)


def rounded(sql: Dialect, score: Column, bits: int, digits: int) -> Column:
    """Round a score to the grid, as a float of the same `bits`. If that would overflow, it stays as it is."""
    value = sql.to_float(score, 64)
    # Zeros, nulls, NaN and infinities are treated like 1. That is an edge, so they stay as they are.
    size = sql.let(sql.where((value != 0) & (sql.abs(value) < math.inf), sql.abs(value), 1.0))
    near_one = sql.let((value > 0.5) & (value < 1))
    logarithm = sql.let(sql.log10(sql.where(near_one, 1 - size, size)))
    decade = sql.let(sql.round(logarithm - 0.5))
    # The significant digits of the nearest edge, from 100 to 1000 when `digits` is 3.
    edge = sql.let(sql.round(sql.exp((logarithm - decade + (digits - 1)) * _LN10)))

    def parsed(hundredths: Column) -> Column:
        """The float nearest to a point of the decade, which is given in hundredths of a cell."""
        power = decade - (digits + 1)
        # 1 - 1235e-7 is "0." and the last 7 characters of 99...98765.
        below_one = sql.decimal(sql.to_text("9" * 20, 10**9 - hundredths), -power)
        text = sql.where(near_one, below_one, sql.to_text(hundredths, "e", power))
        return sql.let(sql.to_float(sql.to_float(text, bits), 64))

    on_edge = parsed(edge * 100)
    # The middle is half a cell from that edge. Cells are ten times wider above the decade's last edge, and
    # ten times narrower below its first.
    above = sql.where(edge == 10**digits, 500, 50)
    below = sql.where(edge == 10 ** (digits - 1), -5, -50)
    middle = parsed(sql.let(edge * 100 + sql.where((size > on_edge) != near_one, above, below)))
    moved = sql.to_float(sql.where(value < 0, -middle, middle), bits)
    return sql.where((size == on_edge) | (middle == math.inf), score, moved)
