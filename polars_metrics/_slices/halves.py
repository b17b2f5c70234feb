"""Split rows, clusters or the copies of counted rows at random into two halves."""

from __future__ import annotations

import polars as pl

from polars_metrics._kernels import sampling


def second_half(sizes: pl.Series, clusters: pl.Series | None, counted: bool, seed: int) -> pl.Series:
    """For each row, how many of its copies go into the second half. `sizes` has its number of copies."""
    if clusters is None and counted:
        return sampling.binomial(sizes, 0.5, seed)
    if clusters is None:
        return _every_other(len(sizes), seed).cast(pl.Int64)
    rows = pl.DataFrame({"cluster": clusters, "size": sizes})
    units = rows.filter(pl.col("size") > 0).select(pl.col("cluster").unique(maintain_order=True))
    units = units.with_columns(second=_every_other(units.height, seed))
    rows = rows.join(units, "cluster", "left", nulls_equal=True, maintain_order="left")
    return rows["size"] * rows["second"].fill_null(False)


def _every_other(units: int, seed: int) -> pl.Series:
    """True for a random half of the units. Coin flips could leave one half with very few clusters."""
    draws = sampling.bits(seed, pl.int_range(units, eager=True))
    return draws >= (draws.sort()[units // 2] if units else 0)
