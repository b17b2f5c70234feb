"""The population stability index. The reference is reduced to its bins at the call."""

from __future__ import annotations

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from fractions import Fraction
from itertools import pairwise
from typing import NoReturn

import polars as pl

from polars_metrics._binding import field
from polars_metrics._inference.estimators import W
from polars_metrics._inputs.columns import is_text
from polars_metrics._inputs.options import OptionError
from polars_metrics._inputs.rows import Rows
from polars_metrics._kernels.slots import per_slot

MAX_STREAMED = 128
"""Streaming takes one sum for each bin, and so a pass over the rows for each."""
MAX_VALUES = 1_000_000

Edge = Fraction | float
"""An exact number, or an infinite one."""

_X = field("x")


@dataclass(frozen=True, eq=False)
class Bins:
    """The bins of a reference, as they apply to one column."""

    counts: pl.Series
    """The reference's rows in each."""
    members: Callable[[], list[pl.Expr]]
    """Whether a row lies in each."""
    value: pl.Expr
    slot: pl.Expr
    """A row's bin, in a table that holds the `value` as `x`."""


@dataclass(frozen=True, eq=False)
class Quantiles:
    dtype: pl.DataType
    edges: Sequence[Edge]
    counts: pl.Series

    def bins(self, rows: Rows) -> Bins:
        column = rows.columns["prediction"]
        if not (column.dtype.is_numeric() or column.dtype == pl.Null):
            _mismatch(rows, self.dtype)
        rows.refuse_nan("prediction")
        dtype = pl.Float64() if column.dtype == pl.Null else column.dtype
        # A value that equals an edge does so only in the lesser of the two precisions.
        if self.dtype in (pl.Float16, pl.Float32) and dtype != pl.Float16:
            dtype = self.dtype
        x, cuts = column.expr.cast(dtype).to_physical(), _cuts(self.edges, dtype)

        def members() -> list[pl.Expr]:
            within = [pl.lit(False), *(x <= cut for cut in cuts), pl.lit(True)]
            return [upper & ~lower for lower, upper in pairwise(within)]

        return Bins(self.counts, members, x, pl.lit(cuts).search_sorted(_X.cast(cuts.dtype), side="left"))


@dataclass(frozen=True, eq=False)
class Values:
    seen: pl.DataFrame
    """Each `value` with its `count`."""

    def bins(self, rows: Rows) -> Bins:
        column, own = rows.columns["prediction"], self.seen["value"].dtype
        x, seen = rows.key("prediction"), self.seen
        if column.dtype == pl.Null or (is_text(column.dtype) and is_text(own)):
            x = x.cast(own)
        elif _kind(column.dtype) != _kind(own):
            _mismatch(rows, own)
        elif column.dtype != own:
            # A coarser unit of time can merge values.
            seen = seen.group_by(pl.col("value").cast(column.dtype), maintain_order=True).sum()
        values, size = seen["value"], seen.height
        slot = x.replace_strict(values, pl.int_range(size, eager=True), default=size, return_dtype=pl.UInt32)

        def members() -> list[pl.Expr]:
            if not is_text(column.dtype):
                return [slot == index for index in range(size + 1)]
            # Polars may look the slot up again for each bin, which for text costs ten times a comparison.
            return [*(column.expr == value for value in values), ~column.expr.is_in(values.to_list())]

        return Bins(seen["count"].extend_constant(0, 1), members, slot, _X)


def _kind(dtype: pl.DataType) -> object:
    """What two dtypes must share for their values to be compared: for times, not the unit or the zone."""
    aware = isinstance(dtype, pl.Datetime) and dtype.time_zone is not None
    return (dtype.base_type(), aware) if dtype.is_temporal() else dtype


def _mismatch(rows: Rows, dtype: pl.DataType) -> NoReturn:
    rows.wrong_dtype("prediction", f"a `reference` of {dtype}", "Cast one to the type of the other.")


def _edges(ordered: pl.Series, bins: int) -> list[Edge]:
    """Positions are found in integers. Floats are read as they print: 0.2 is halfway from 0.1 to 0.3."""
    places = [divmod(j * (len(ordered) - 1), bins) for j in range(1, bins)]
    lows, highs = (
        ordered.gather([index + (step and rest > 0) for index, rest in places]).cast(pl.String)
        for step in (0, 1)
    )
    edges: set[Edge] = set()
    for low, high, (_, rest) in zip(lows, highs, places, strict=True):
        infinite = [float(end) for end in (low, high) if math.isinf(float(end))]
        edges.add(infinite[0] if infinite else Fraction(low) + (Fraction(high) - Fraction(low)) * rest / bins)
    return sorted(edges)


def _cuts(edges: Sequence[Edge], dtype: pl.DataType) -> pl.Series:
    """What to compare the physical values of a dtype with. Integers and Decimals stay exact."""
    if dtype.is_float():
        return pl.Series(map(float, edges), dtype=pl.Float64).cast(dtype)
    scale, most = 10 ** (dtype.scale if isinstance(dtype, pl.Decimal) else 0), 2**127 - 1
    return pl.Series([math.floor(max(-most, min(edge * scale, most))) for edge in edges], dtype=pl.Int128)


def binned(reference: pl.Series, bins: int) -> Quantiles | Values:
    if not isinstance(reference, pl.Series):
        raise OptionError(
            f"`reference` must be a Polars Series, not {type(reference).__name__}. "
            "Give one column of a DataFrame, as in training['x'], or pl.Series(values)."
        )
    if reference.dtype.is_object():
        raise OptionError("`reference` has the wrong dtype, Object. Convert it to text or numbers.")
    known = reference.drop_nulls()
    if known.is_empty():
        raise OptionError("`reference` is empty, or has only nulls. Give the values to compare with.")
    if known.dtype.is_float() and known.is_nan().any():
        raise OptionError("`reference` has NaN. If NaN means missing, use .fill_nan(None) to leave it out.")
    if known.dtype.is_numeric():
        ordered = known.sort()
        edges = _edges(ordered, bins)
        cuts = _cuts(edges, known.dtype)
        within = ordered.to_physical().cast(cuts.dtype).search_sorted(cuts, side="right").cast(pl.Int64)
        return Quantiles(known.dtype, edges, pl.Series([0, *within, len(known)]).diff(null_behavior="drop"))
    seen = (known.cast(pl.String) if is_text(known.dtype) else known).alias("value").value_counts()
    if seen.height > MAX_VALUES:
        raise OptionError(
            f"`reference` has {seen.height:,} distinct values, and at most {MAX_VALUES:,} can each be a bin. "
            "Group them, or cast both sides to numbers."
        )
    return Values(seen.sort("value"))


def psi(rows: Rows, reference: Quantiles | Values, eps: float) -> pl.Expr:
    bins = reference.bins(rows)
    if len(bins.counts) <= MAX_STREAMED:
        counts = pl.list([rows.count(member).expr for member in bins.members()])
    else:
        table = rows.collect(x=bins.value) if rows.uniform else rows.table(x=bins.value)
        counts = table.lists.list.eval(per_slot(bins.slot, len(bins.counts), None if rows.uniform else W))
    count = pl.element()
    actual = (count / count.sum()).clip(eps)
    expected = pl.lit((bins.counts / bins.counts.sum()).clip(eps))
    index = ((actual - expected) * (actual.log() - expected.log())).sum()
    return counts.list.eval(pl.when(count.sum() > 0).then(index)).list.first()
