"""Totals for each of a fixed number of slots, in order and with the empty ones kept."""

from __future__ import annotations

import polars as pl

from polars_metrics._core.binding import Table, field


def per_slot(slot: pl.Expr, size: int, value: pl.Expr | None = None) -> pl.Expr:
    """Inside a table, the sum of a value (or else the number of rows) in each of the slots 0 to size - 1.

    A dummy row for each slot is put first. That makes every slot appear, and fixes their order.
    """
    slots = pl.int_range(size, dtype=pl.UInt32).append(slot)
    if value is None:
        # A null slot is an error that the caller reports, so it must not change the length first.
        return slots.unique_counts().head(size).cast(pl.Int64) - 1
    padded = Table.of(slot=slots, value=pl.zeros(size, pl.Float64).append(value))
    return padded.column(field("value").sum().over(field("slot")).head(size))
