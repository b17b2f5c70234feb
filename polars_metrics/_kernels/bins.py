"""Totals for each bin of a value: streamed if the bins are fixed and few, and otherwise from a table."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from functools import partial
from itertools import pairwise

import polars as pl

from polars_metrics._core.binding import Table, field
from polars_metrics._core.totals import indicator
from polars_metrics._inputs.rows import Rows
from polars_metrics._kernels.quantiles import quantile_bin

MAX_STREAMED = 128
"""Streaming takes a pass over the rows for each bin and each total, so its time grows with the bins."""
MAX_SLIDING = 24
"""With more bins, each total first filters its rows. That still streams, and is two to four times faster,
but in overlapping windows it visits every row of every window."""
MAX_PACKED = 2**32 - 1

BIN = field("bin")
_X, _W = field("x"), field("w")


@dataclass(frozen=True, eq=False)
class Bins:
    size: int
    value: pl.Expr
    members: Callable[[], list[pl.Expr]] | None
    """Gives one condition for each bin. It is None if a row's bin depends on the other rows."""
    index: pl.Expr = _X
    """A row's bin, in a table that holds `value` as `x` and is sorted by it. By default `x` is the bin."""

    @classmethod
    def between(cls, value: pl.Expr, cuts: pl.Series, *, right_closed: bool) -> Bins:
        """One more bin than there are `cuts`, which must be strictly ascending."""
        value = value.cast(cuts.dtype)

        def members() -> list[pl.Expr]:
            # Polars would search for a row's bin again in each total. Two comparisons are ten times faster.
            ends = [pl.lit(cut, cuts.dtype) for cut in cuts]
            if not ends:
                return [value.is_not_null()]
            first, last = (value <= ends[0], value > ends[-1])
            if not right_closed:
                first, last = (value < ends[0], value >= ends[-1])
            inner = (value.is_between(*pair, "right" if right_closed else "left") for pair in pairwise(ends))
            return [first, *inner, last]

        return cls(len(cuts) + 1, value.bin_intervals(cuts, labels=False, right_closed=right_closed), members)

    @classmethod
    def of_quantiles(cls, value: pl.Expr, size: int) -> Bins:
        """Bins that hold equal shares of each group's weight, as far as ties allow."""
        return cls(size, value, None, quantile_bin(_X, size))


def totals_by_bin(
    rows: Rows,
    bins: Bins,
    counts: Mapping[str, pl.Expr | None],
    sums: Mapping[str, pl.Expr] | None = None,
    squares: Mapping[str, pl.Expr] | None = None,
) -> Table:
    """One row for each `bin` that has any weight, ascending, with a Float64 column for each total.

    `counts` are the weight of the rows that meet a condition, or of all for None. Each row must meet just
    one. `sums` are weighted sums of terms that can be 0 only in the first and the last bin. `squares` are the
    squared weights of the rows that meet a condition.
    """
    sums, squares = sums or {}, squares or {}
    # The rows of a censored outcome are held anyway, and each total would be one more column of them.
    if bins.members is None or bins.size > MAX_STREAMED or rows.reweighted:
        return _held(rows, bins, counts, sums, squares)

    members = bins.members()
    total = partial(_filtered, rows.keep) if bins.size > MAX_SLIDING else _sliding
    weighted = {name: value if rows.weight is None else value * rows.weight for name, value in sums.items()}
    terms = {name: (condition, rows.weight) for name, condition in counts.items()}
    terms |= {name: (sums[name] != 0, value) for name, value in weighted.items()}
    terms |= {name: (condition, rows.squared_weight) for name, condition in squares.items()}
    columns = {}
    first = next(iter(counts.values()))
    if bins.size > MAX_SLIDING and rows.uniform and len(counts) == 2 and first is not None:
        columns = dict(zip(counts, _both_counts(rows, members, first), strict=True))
    for name in [name for name in terms if name not in columns]:
        condition, value = terms[name]
        chosen = rows.keep if condition is None else rows.keep & condition
        totals = [total(member & chosen, value) for member in members]
        if name in sums and total is _sliding:
            # These need no guard against a residue: an empty bin is left out below, and no term in them is 0.
            totals[1:-1] = [
                pl.when(member & rows.keep).then(value).otherwise(0.0).sum() for member in members[1:-1]
            ]
        columns[name] = rows.bind(pl.list(totals)).expr
    table = Table.row(**columns).select(
        where=None,
        **{name: field(name).explode().cast(pl.Float64) for name in columns},
        bin=pl.lit(pl.Series(range(bins.size), dtype=pl.UInt32)),
    )
    return table.filter(pl.any_horizontal(field(name) > 0 for name in counts))


def _sliding(chosen: pl.Expr, value: pl.Expr | None) -> pl.Expr:
    """The sum of a value, or of 1, over some rows, which Polars can update from one window to the next."""
    if value is None:
        return indicator(chosen, pl.Int64).sum()
    # The updates would leave a rounding residue once all those rows have left the window.
    return pl.when(chosen.any()).then(pl.when(chosen).then(value).otherwise(0.0).sum()).otherwise(0.0)


def _filtered(keep: pl.Expr, chosen: pl.Expr, value: pl.Expr | None) -> pl.Expr:
    """The same from those rows alone. Past 2^32 rows, `len` fails where a Boolean sum would wrap."""
    return keep.filter(chosen).len() if value is None else value.filter(chosen).sum()


def _both_counts(rows: Rows, members: list[pl.Expr], condition: pl.Expr) -> tuple[pl.Expr, pl.Expr]:
    """Lists of the rows of each bin that meet a condition, and of the rest, as the two halves of one sum."""
    text = f"a group has over {MAX_PACKED:,} rows. Use a `pm.tally`, or fewer than {MAX_SLIDING} bins."
    size = indicator(rows.keep, pl.Int64).sum()
    rows.refuse_with(pl.when(size > MAX_PACKED).then(pl.lit(text)), "too many rows")
    half = pl.lit(2**32, pl.UInt64)
    packed = pl.when(condition).then(half).otherwise(pl.lit(1, pl.UInt64))
    both = rows.bind(pl.list([packed.filter(member & rows.keep).sum() for member in members])).expr
    return both // half, both % half


def rows_by_bin(rows: Rows, bins: Bins, **columns: pl.Expr) -> Table:
    """The rows in the order of their `bin`. `run` numbers the bins that hold any row, from 0."""
    table = rows.table(x=bins.value, **columns).sort(_X)
    return table.with_columns(bin=bins.index.cast(pl.UInt32), run=bins.index.rle_id())


def _held(
    rows: Rows,
    bins: Bins,
    counts: Mapping[str, pl.Expr | None],
    sums: Mapping[str, pl.Expr],
    squares: Mapping[str, pl.Expr],
) -> Table:
    given = {name: term for name, term in {**counts, **sums, **squares}.items() if term is not None}
    factors = {name: field(f"of_{name}") for name in given}
    totals = {name: (_W * factors[name] if name in factors else _W).sum() for name in (*counts, *sums)}
    totals |= {name: rows.sizes.squares(_W * factors[name]) for name in squares}
    table = rows_by_bin(rows, bins, **{f"of_{name}": term for name, term in given.items()})
    return table.per(field("run"), shared=True, **totals, bin=BIN.first()).sort(BIN)
