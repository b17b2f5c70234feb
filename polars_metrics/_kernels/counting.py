"""Count, for each row, the earlier rows with a higher value: `dominance` without weights, and faster.

A group is cut into *blocks* of consecutive rows. A table of how many rows each block has above each value
gives the pairs between blocks. If there are too many values for a table, it counts *bands* of one block's
worth of ranks instead, and the rows of each band are one more block.

Within a block, list the rows' positions by falling value. The pairs are now those in rising order, in a
permutation of 0..n-1. Take its items digit by digit from the top, keeping together, in their original order,
those that agree on the digits seen so far (a *segment*). One integer has room for a counter for each digit,
of the items below it, so a single cumulative sum tells every item how many lower ones it follows. All
segments but the last hold the same digits, so what the earlier ones added to the sum is known, and is
subtracted. The sum wraps around on the way, which does no harm.
"""

from __future__ import annotations

from collections.abc import Sequence
from functools import cache
from math import prod

import polars as pl

from polars_metrics._binding import chain, field, only_if
from polars_metrics._kernels import runs

# The bases of the digits, from the lowest. Each is the most whose counters fit an integer.
_BASES = (64, 8, 6, 8)
BLOCK = prod(_BASES)
# Two numbers share a UInt32, as an item and its count do. Neither a block's size nor their number is higher.
_HALF = 2**16

_ROW, _VALUE, _BAND, _TIMES, _FAR = pl.element(), *map(field, ("value", "band", "times", "far"))
_POSITION = runs.position(pl.UInt32)


def counted_rows(value: pl.Expr, times: pl.Expr) -> pl.Expr:
    """The rows as `count_higher_before` takes them. The values are UInt32, and `far` is for its own use."""
    return pl.struct(value=value, times=times, far=pl.lit(0, pl.UInt32))


def count_higher_before(rows: pl.Expr, size: pl.Expr, dtype: pl.DataType, block: int = BLOCK) -> pl.Expr:
    """In a table, the sum of the counts of `size` rows, each multiplied by the row's `times`.

    A smaller `block`, which must be even, lets a test reach the wrap-around with few rows.
    """
    whole, is_long = rows.implode(), size > block
    cut = chain(whole.filter(is_long), _in_blocks(block)).first()
    blocks = pl.when(is_long).then(cut).otherwise(pl.list(whole)).explode()
    return chain(blocks, _within_block(dtype)).explode().sum()


@cache
def _in_blocks(size: int) -> list[pl.Expr]:
    """The steps from a list of rows to a list of blocks.

    Polars may run them on the lists that a filter has dropped, so they must also work on an empty one.
    """

    def cut(rows: pl.Expr) -> pl.Expr:
        return rows.implode().list.slice(pl.int_range(0, _ROW.len().clip(1), size), size)

    has_bands = _VALUE.max() >= size
    # Without bands this ranks a constant, which is quick.
    rank = (_VALUE * has_bands).rank("ordinal").cast(pl.UInt32) - 1
    banded = pl.struct(_VALUE, _TIMES, band=pl.when(has_bands).then(rank // size).otherwise(_VALUE))
    blocks = cut(pl.struct(_BAND.alias("value"), _TIMES, far=_between_blocks(size)))
    by_band = cut(counted_rows(_VALUE, _TIMES).sort_by(_BAND, maintain_order=True))
    bands = _ROW.implode().filter(has_bands).list.eval(by_band).explode()
    return [banded, blocks.append(bands)]


def _between_blocks(size: int) -> pl.Expr:
    """Each row's count in the earlier blocks.

    The table has a cell for each band and block: how many rows sort no later than that band of the block
    before it. The cumulative sum along the blocks starts afresh at each band's first cell, which is 0.
    Both terms of the result wrap around at 2^32, so both must be UInt32 whatever Polars' index type is.
    """
    block, blocks = _POSITION // size, _ROW.len() // size + 1
    firsts = pl.int_range(0, blocks * _HALF, _HALF, dtype=pl.UInt32)
    cells = (firsts.implode() + pl.int_range(_BAND.max().fill_null(0) + 1, dtype=pl.UInt32)).explode()
    ends = ((block + 1) * _HALF + _BAND).sort().search_sorted(cells, "right").cast(pl.UInt32)
    sums = _ROW.cum_sum()
    along = ends.implode().list.eval(sums - pl.when(_ROW == 0).then(sums).forward_fill()).explode()
    # With no higher row, the cells so far would add up to 1 + 2 + ... blocks' worth.
    return block * (block + 1) * (size // 2) - along.gather(_BAND * blocks + block)


@cache
def _within_block(dtype: pl.DataType) -> list[pl.Expr]:
    """The steps from a block to its total, with what its rows have counted `far` away."""
    words = (_POSITION * _HALF).sort_by(_VALUE, maintain_order=True).reverse()
    digits = [_digit(prod(_BASES[:place]), _BASES[place]) for place in reversed(range(1, len(_BASES)))]
    counted = chain(pl.list(words.implode()), digits).list.first().explode()
    word = field("word")
    near = ((word & (_HALF - 1)) + _lowest_digit(word)).cast(dtype).dot(_TIMES.gather(word // _HALF))
    return [pl.struct(_TIMES, _FAR, word=counted), near + _FAR.cast(dtype).dot(_TIMES)]


def _digit(unit: int, base: int) -> pl.Expr:
    """On lists of words. The digit 0 has no counter, since nothing is below it."""
    width = (unit * (base - 1)).bit_length()
    bits, dtype = (64, pl.UInt64()) if width * (base - 1) <= 64 else (128, pl.UInt128())
    adds = [sum(1 << width * counter for counter in range(digit, base - 1)) for digit in range(base)]
    to_top = [0, *(1 << bits - width * digit for digit in range(1, base))]

    prefix, segments = _ROW // (_HALF * unit), BLOCK // (unit * base)
    counters = _look_up(adds * segments, dtype, prefix).cum_sum()
    if segments > 1:
        counters -= (_ROW // (_HALF * unit * base)).cast(dtype) * pl.lit(sum(adds) * unit, dtype)
    lower = counters * _look_up(to_top * segments, dtype, prefix) // pl.lit(1 << bits - width, dtype)
    step = (_ROW + lower.cast(pl.UInt32, wrap_numerical=True)).sort_by(prefix, maintain_order=True)
    return only_if(_ROW.list.len() > unit, lambda lists: lists.list.eval(step))


def _lowest_digit(word: pl.Expr) -> pl.Expr:
    """A segment has each of these digits once, so one bit stands for each, and a segment adds up to -1."""
    bits, digit = [1 << place for place in range(64)], word // _HALF & 63
    seen = _look_up(bits, pl.UInt64(), digit).cum_sum() + word // (_HALF * 64)
    return (seen & _look_up([bit - 1 for bit in bits], pl.UInt64(), digit)).bitwise_count_ones()


def _look_up(table: Sequence[int], dtype: pl.DataType, index: pl.Expr) -> pl.Expr:
    return pl.lit(table, pl.List(dtype)).list.get(index)
