"""For each row, sum the weights of the later rows with a higher value, in O(n log m) time for m values.

Of two different numbers, the higher has a 1 at the first bit where they differ. So the bits are taken from
the top. A *segment* is a run of rows that agree on all the bits seen so far, still in their original order.
At each bit, a row with a 0 collects the weights of the later rows with a 1 in its segment. A stable partition
on that bit then forms the segments for the next bit. This is how a wavelet matrix is built.

Two devices keep the plan short, because planning is most of the cost on small data:

- **Probes.** A cumulative sum does not stop at the end of a segment, so each row also collects weight from
  the later segments. That excess is the same for all the rows of one value. To measure it, a *probe* row of
  each value is appended, where it has nothing else to collect, and its sum is subtracted. Sums of integers
  may wrap around, which does not change their difference.
- **Digits.** The plan handles only six bits. So a group is copied once for each digit of its values in base
  64, and each copy is first sorted on the digits above its own. A pair is counted in just one copy, that of
  the highest digit on which its two values differ.
"""

from __future__ import annotations

from collections.abc import Sequence
from functools import cache

import polars as pl

from polars_metrics._core.binding import chain, field, record
from polars_metrics._kernels import runs

MAX_ROWS = 2**30

_BITS, _DIGITS = 6, 5
_BASE = 2**_BITS
_ROW, _VALUE, _DIGIT, _TAG = pl.element(), field("value"), field("digit"), field("tag")
_REAL_ROWS = _ROW.len() - _VALUE.max() - 1


def sums_after(value: pl.Expr, *, higher: pl.Expr, lower: pl.Expr) -> pl.Expr:
    """For each row, a Struct of sums over the later rows.

    The field `higher` sums those weights where the value is higher, and `lower` likewise. The values are
    UInt32 and leave few gaps from 0 up. The weights are Int32 or Float64.
    """
    steps, added = _in_order()
    copies = _copies(value, steps, higher=higher, lower=lower).explode()
    return pl.struct(sums=copies, size=value.len().cast(pl.Int64)).implode().list.eval(added).explode()


@cache
def _in_order() -> tuple[list[pl.Expr], pl.Expr]:
    """The steps that give one copy's sums in the order of its rows, and the step that adds up the copies."""
    sides, read = ("higher", "lower"), field("sums").struct.field
    collected = _collect(sides, tag=runs.position(pl.UInt32)).list.eval(_ROW.sort_by(_TAG))
    own = {side: read(side) - read(side).gather(_ROW.len() - 1 - _VALUE) for side in sides}
    size = field("size").head(1).sum()
    added = {
        side: pl.sum_horizontal(read(side), *(read(side).shift(size * -copy) for copy in range(1, _DIGITS)))
        for side in sides
    }
    steps = [pl.struct(_VALUE, sums=collected.explode()), record(own).head(_REAL_ROWS)]
    return steps, record(added).head(size)


def total_after(value: pl.Expr, *, higher: pl.Expr, times: pl.Expr, dtype: pl.DataType) -> pl.Expr:
    """The sum over all rows of `times` multiplied by the `higher` of `sums_after`.

    This is faster than `sums_after`, because the rows need not be put back in order.
    """
    sums = field("higher")
    probe = pl.when(_DIGIT >= _BASE).then(sums).backward_fill()
    total = _collect(("higher",), tag=_TAG).list.eval((sums - probe).cast(dtype).dot(_TAG.cast(dtype)))
    return _copies(value, [total.list.first()], higher=higher, tag=times).list.first().sum()


def _copies(value: pl.Expr, steps: Sequence[pl.Expr], **columns: pl.Expr) -> pl.Expr:
    """Apply the steps to one copy of the rows for each digit.

    A copy holds the `value` without its lower digits, and the columns. Its probes follow its rows.
    """
    digits = (32 + _BITS - 1 - (value.max().fill_null(0) | 1).bitwise_leading_zeros()) // _BITS
    lists = {name: column.implode() for name, column in columns.items()}
    lists["value"] = value.implode() // pl.lit(_BASE, pl.UInt32) ** pl.int_range(digits, dtype=pl.UInt32)
    probes = _VALUE.list.max().first().fill_null(0) + 1
    rows = {name: field(name).explode().append(pl.zeros(probes, pl.UInt8)) for name in columns}
    rows["value"] = _VALUE.explode().append(pl.int_range(probes, dtype=pl.UInt32).reverse())
    return chain(pl.list(record(lists)), [record(rows), *steps])


def _collect(sides: tuple[str, ...], tag: pl.Expr) -> pl.Expr:
    """One copy's rows with their `tag` and what they have collected. Each value's probe follows its rows."""
    is_probe = runs.position(pl.UInt32) >= _REAL_ROWS
    start = {"digit": (_VALUE % _BASE).cast(pl.UInt8) + is_probe * pl.lit(_BASE, pl.UInt8), "tag": tag}
    for side in sides:
        start |= {f"{side}_weight": field(side), side: field(side) * 0}
    rows = record(start).sort_by(_VALUE // _BASE, maintain_order=True)
    return chain(rows.implode(), [_level(bit, sides) for bit in reversed(range(_BITS))])


@cache
def _level(bit: int, sides: tuple[str, ...]) -> pl.Expr:
    one = (_DIGIT & 2**bit).cast(pl.Boolean)

    def collect(side: str) -> pl.Expr:
        gives = one if side == "higher" else ~one
        after = pl.when(gives).then(field(f"{side}_weight")).otherwise(0).cum_sum(reverse=True)
        return pl.when(gives).then(field(side)).otherwise(field(side) + after)

    row = pl.struct(_DIGIT, _TAG, *(field(f"{side}_weight") for side in sides), *map(collect, sides))
    return row.sort_by(one, maintain_order=True)
