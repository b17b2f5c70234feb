"""The grid of a tally in exact arithmetic, and scores that are hard to round."""

import math
from decimal import Decimal
from fractions import Fraction
from pathlib import Path

import numpy as np
import polars as pl

# Awkward scores in `f64`, `f32` and `f16`, and in `f64_3` and so on what 3 digits make of them. It came from
# `on_the_grid`. Users keep tallies for years, so this file and STORED_TALLY must never be rewritten.
STORED = Path(__file__).with_name("stored") / "grid.parquet"
# The tally of `history()`, by day and truth, with the default digits.
STORED_TALLY = Path(__file__).with_name("stored") / "tally.parquet"
KINDS = {"f64": np.float64, "f32": np.float32, "f16": np.float16}


def nearest(number, kind):
    """The float of a NumPy type that is nearest to a positive Fraction, ties to even, or infinity."""
    info = np.finfo(kind)
    power = number.numerator.bit_length() - number.denominator.bit_length()
    power -= Fraction(2) ** power > number
    gap = Fraction(2) ** (max(power, info.minexp) - info.nmant)
    result = round(number / gap) * gap
    return math.inf if result > Fraction(float(info.max)) else float(result)


def on_the_grid(score, digits, kind):
    if score is None or not math.isfinite(score) or score == 0:
        return score if score != 0 else 0.0
    near_one = 0.5 < score < 1
    distance = 1 - score if near_one else abs(score)
    width = Fraction(10) ** (Decimal(distance).adjusted() - digits + 1)
    start = Fraction(distance) // width * width
    points = (start, start + width / 2, start + width)
    one_edge, middle, other_edge = (nearest(1 - x if near_one else x, kind) for x in points)
    return (
        score if abs(score) in (one_edge, other_edge) or middle == math.inf else math.copysign(middle, score)
    )


def history(size=3000):
    """Scores that spread over many decades near 0 and near 1, from integers alone so that they never vary."""
    rows = [(i % 3, i * 7919 % 1009 + 1, 1009 * 7 ** (i % 5), i % 2) for i in range(size)]
    return pl.DataFrame(
        {
            "day": [day for day, *_ in rows],
            "y": [(a % 5 == 0) != bool(high) for _, a, _, high in rows],
            "p": [(b - a) / b if high else a / b for _, a, b, high in rows],
        }
    ).with_columns(pl.when(pl.int_range(size) % 101 > 0).then("p"))


def bits(values):
    """A Series' values or a frame's sorted rows, in a form that tells -0.0 from 0.0 and equates NaNs."""
    if isinstance(values, pl.Series):
        return values.dtype, [repr(value) for value in values]
    return values.schema, sorted(map(repr, values.rows()))
