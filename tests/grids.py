"""The grid of a tally in exact arithmetic, and scores that are hard to round."""

import math
from decimal import Decimal
from fractions import Fraction
from pathlib import Path

import numpy as np
import polars as pl

# Awkward scores in `f64`, `f32` and `f16`, and in `f64_3` and so on what 3 digits make of them. It came from
# `on_the_grid`. Users keep tallies for years, so this file and STORED_TALLIES must never be rewritten.
STORED = Path(__file__).with_name("stored") / "grid.parquet"
# The tally of `history()`, by day and truth, with the default digits. Release 0.3.0 named its count `n`.
STORED_TALLIES = [STORED.with_name("tally.parquet"), STORED.with_name("tally_count.parquet")]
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


def _roundings(size=4000):
    rng, row = np.random.default_rng(0), np.arange(size)
    chance, noise, amount = rng.random(size), rng.normal(size=size), rng.uniform(1000, 9000, size).round()
    y, site = rng.random(size) < chance, np.where(row < 1000, "small", "large")
    ties, gaps = (
        "digits=3, the rounding of 'p' ties over 5%",
        "digits=3.*'p' is not small beside its gaps to 'y'",
    )
    odd = np.resize([math.nan, math.inf, -math.inf, -0.0, 0.0], size)
    cases = {
        "narrow": ({"y": y, "p": 1005 + noise}, ties),
        "narrow, near an edge": ({"y": y, "p": 0.25 + 1e-15 * chance}, ties),
        "narrow, few values": ({"y": y, "p": 1001.0 + row % 5}, ties),
        "narrow, Float32": ({"y": y, "p": np.float32(1005 + noise)}, ties),
        "narrow, mostly null": ({"p": pl.Series(1005 + noise).scatter(range(3000), None)}, ties),
        "narrow, 999 rows": ({"y": y[:999], "p": 1005 + noise[:999]}, None),
        "narrow at one site": (
            {"site": site, "y": y, "p": np.where(row < 1000, 1000 + 30 * chance, chance)},
            "ties over 15% of the pairs of rows for some value of 'site'",
        ),
        "narrow in one class": (
            {"y": row < 1000, "p": np.where(row < 1000, 1000 + 30 * chance, chance)},
            None,
        ),
        "constant": ({"y": 1 * y, "p": np.full(size, 0.31415)}, None),
        "tied before": ({"y": 1 * y, "p": np.where(noise > 0, 0.12345, chance)}, None),
        "zeros and infinities": ({"y": 1 * y, "p": odd}, None),
        "close regression": ({"y": amount, "p": amount + 2 * noise}, gaps),
        "close regression, not all finite": ({"y": amount, "p": np.where(y & (odd != 0), odd, amount)}, gaps),
        "close but for outliers": ({"y": amount, "p": amount + noise * np.where(row < 40, 2000, 2)}, gaps),
        "close regression, integers": ({"y": amount.astype(int), "p": amount + 20 * noise}, gaps),
        "close regression, both rounded": ({"p": amount + noise, "q": amount}, "gaps to '[pq]'"),
        "close at one site": (
            {"site": site, "y": amount, "p": amount + noise * np.where(row < 1000, 2, 200)},
            f"{gaps} for some value of 'site'",
        ),
        "loose regression": ({"y": amount, "p": amount + 40 * noise}, None),
        "on the grid": ({"y": amount.round(-1), "p": amount.round(-1)}, None),
        "two close models": ({"y": 1 * y, "p": chance, "q": chance * 0.9999}, None),
    }
    return {
        name: (pl.DataFrame(columns), [model for model in "pq" if model in columns], words)
        for name, (columns, words) in cases.items()
    }


# Rows, their scores, and the words with which a tally of them at 3 digits is refused, if it is.
ROUNDINGS = _roundings()


def bits(values):
    """A Series' values or a frame's sorted rows, in a form that tells -0.0 from 0.0 and equates NaNs."""
    if isinstance(values, pl.Series):
        return values.dtype, [repr(value) for value in values]
    return values.schema, sorted(map(repr, values.rows()))
