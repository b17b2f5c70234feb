"""Positions in a table, and runs of equal values in sorted rows."""

from __future__ import annotations

from functools import cache, reduce
from operator import or_

import polars as pl
from polars.datatypes import IntegerType

from polars_metrics._core.binding import Table, field

MAX_CELLS = 2**31


@cache
def position(dtype: type[IntegerType] = pl.Int64) -> pl.Expr:
    """The number of each row of a table, from 0."""
    # On many short lists, this is twenty times faster than `int_range`.
    return pl.int_ranges(pl.element().len(), dtype=dtype).explode()


def cells(width: int) -> tuple[pl.Expr, pl.Expr]:
    """The row and the column of each item, when a column of lists of this width is exploded."""
    cell = pl.int_range(pl.element().len() * width, dtype=pl.UInt32)
    return cell // width, cell % width


def starts(*keys: pl.Expr) -> pl.Expr:
    return reduce(or_, (key.ne_missing(key.shift(1)) for key in keys))


def ends(*keys: pl.Expr) -> pl.Expr:
    return reduce(or_, (key.ne_missing(key.shift(-1)) for key in keys))


def at_start(value: pl.Expr, *keys: pl.Expr) -> pl.Expr:
    """For each row, the value on the first row of its run."""
    return pl.when(starts(*keys)).then(value).forward_fill()


def at_end(value: pl.Expr, *keys: pl.Expr) -> pl.Expr:
    """For each row, the value on the last row of its run."""
    return pl.when(ends(*keys)).then(value).backward_fill()


def before_run(cumulative: pl.Expr, *keys: pl.Expr) -> pl.Expr:
    """For each row, a cumulative sum as it stood before the row's run."""
    return at_start(cumulative.shift(1, fill_value=0), *keys)


def after_run(remaining: pl.Expr, *keys: pl.Expr) -> pl.Expr:
    """For each row, a reverse cumulative sum as it stands after the row's run."""
    return at_end(remaining.shift(-1, fill_value=0), *keys)


def mid_run(cumulative: pl.Expr, *keys: pl.Expr) -> pl.Expr:
    """For each row, the sum over the earlier runs and half of its own."""
    return (before_run(cumulative, *keys) + at_end(cumulative, *keys)) / 2


def sums_by(key: pl.Expr, **values: pl.Expr) -> Table:
    """Inside a table, one row for each integer `key` with the sums of some values, however many keys differ.

    The sums are differences of cumulative sums, so their rounding error follows the largest cumulative sum.
    """
    table = Table.of(key=key, **values).sort(field("key"))
    table = table.select("key", where=ends(field("key")), **{name: field(name).cum_sum() for name in values})
    return table.with_columns(**{name: field(name) - field(name).shift(1, fill_value=0) for name in values})
