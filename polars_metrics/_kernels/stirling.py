"""The part of log(n!) that is left after its two large terms, which callers cancel by hand."""

from __future__ import annotations

import math

import polars as pl

_SMALL = [0.0, *(math.lgamma(n + 1) - n * math.log(n) + n for n in range(1, 16))]


def remainder(n: pl.Expr) -> pl.Expr:
    """log(n!) - n log(n) + n, for whole numbers as Float64: from a table up to 15, then Stirling's series."""
    inverse = 1 / (n * n)
    series = (2 * math.pi * n).log() / 2 + (1 / 12 - inverse * (1 / 360 - inverse / 1260)) / n
    return pl.lit(_SMALL).list.get(n.clip(0, len(_SMALL)).cast(pl.UInt8), null_on_oob=True).fill_null(series)
