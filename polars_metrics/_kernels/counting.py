"""Count, for each row, the earlier rows with a higher value. This is `dominance` without weights, and faster.

A large group is cut into *blocks* of consecutive rows. A table holds how many rows each block has above each
value, which gives the pairs that lie in different blocks. If there are too many values for such a table, it
counts *bands* instead: runs of as many ranks as a block has rows. The pairs within a band are then still to
be counted, so each band is treated as one more block.

Within a block, list the rows' positions by falling value. That is a permutation of 0..n-1, and the pairs to
count are those of its items that are in rising order. The items are sorted one digit at a time, from the
top. A *segment* is a run of items that agree on the digits sorted so far, still in their original order.

One 64-bit or 128-bit integer has room for several counters, one for each value of the current digit. So a
single cumulative sum tells every item how many items with a lower digit precede it. That sum runs on through
the segments. All segments but the last hold the same digits, so what the earlier ones added is known, and is
subtracted. The sum wraps around on the way, which does not change that difference.
"""

from __future__ import annotations

from collections.abc import Sequence
from functools import cache
from math import prod

import polars as pl

from polars_metrics._core.binding import chain, field, only_if
from polars_metrics._kernels import runs

# The bases of the digits, from the lowest. Each is the largest whose counters fit in one integer.
_BASES = (64, 8, 6, 8)
BLOCKS = tuple(prod(_BASES[:digits]) for digits in range(2, len(_BASES) + 1))
"""The sizes of block. Each needs one more pass over the rows than the one before it."""
# Two 16-bit numbers share a UInt32, such as an item and its count, or a block and a band.
_HALF = 2**16

_ROW, _VALUE, _BAND, _TIMES, _FAR = pl.element(), *map(field, ("value", "band", "times", "far"))
_POSITION, _SIZE = runs.position(pl.UInt32), field("size").first()


def counted_rows(value: pl.Expr, times: pl.Expr) -> pl.Expr:
    """The rows as `count_higher_before` takes them. The values are UInt32.

    The field `far` will hold a row's count in the earlier blocks.
    """
    return pl.struct(value=value, times=times, far=pl.lit(0, pl.UInt32))


def count_higher_before(
    rows: pl.Expr, size: pl.Expr, dtype: pl.DataType, blocks: tuple[int, ...] = BLOCKS
) -> pl.Expr:
    """In a table, the sum of the counts of `size` rows, each multiplied by the row's `times`.

    With smaller `blocks`, which must be even, a test can reach the wrap-around with few rows.
    """
    whole, is_long = rows.implode(), size > blocks[-1]
    cut = chain(whole.filter(is_long), _in_blocks(blocks)).first()
    lists = pl.when(is_long).then(cut).otherwise(pl.list(whole)).explode()
    return lists.list.eval(_words()).list.eval(_total(dtype)).explode().sum()


@cache
def _in_blocks(sizes: tuple[int, ...]) -> list[pl.Expr]:
    """The steps from a list of rows to a list of blocks.

    Polars may run them on the lists that a filter has dropped, so they must also work on an empty one.
    """
    n, has_bands = _ROW.len(), _VALUE.max() >= sizes[-1]
    # A smaller block saves a pass but makes the table larger. A cell costs as much as 2.5 passes over a row.
    # The number of a block must also fit in 16 bits.
    least = pl.when(has_bands).then(n.sqrt() * 1.1).otherwise(_VALUE.max() * 2.5).clip(n / (_HALF - 2))
    size = _look_up(sizes, pl.UInt32(), least.bin_intervals(sizes[:-1], labels=False))
    # Without bands this ranks a constant, which is quick.
    rank = (_VALUE * has_bands).rank("ordinal").cast(pl.UInt32) - 1
    band = pl.when(has_bands).then(rank // size).otherwise(_VALUE)
    count = (n // _SIZE + 1).fill_null(1)

    def cut(rows: pl.Expr) -> pl.Expr:
        return rows.implode().list.slice(pl.int_range(count) * _SIZE, _SIZE)

    blocks = cut(pl.struct(_BAND.alias("value"), _TIMES, far=_between_blocks(count.cast(pl.UInt32))))
    by_band = cut(counted_rows(_VALUE, _TIMES).sort_by(_BAND, maintain_order=True))
    bands = _ROW.implode().filter(has_bands).list.eval(by_band).explode()
    return [pl.struct(_VALUE, _TIMES, size=size, band=band), blocks.append(bands)]


def _between_blocks(blocks: pl.Expr) -> pl.Expr:
    """Each row's count in the earlier blocks.

    The table has a cell for each band and block. First, a cell holds the number of rows up to that band of
    the block before it, with the rows sorted by block and band. A cumulative sum then runs along each band's
    cells, and starts afresh at the first of them, which is 0.

    Both terms of the result wrap around at 2^32, so both must be UInt32 whatever Polars' index type is.
    """
    block = _POSITION // _SIZE
    firsts = pl.int_range(0, blocks * _HALF, _HALF, dtype=pl.UInt32)
    cells = (firsts.implode() + pl.int_range(_BAND.max().fill_null(0) + 1, dtype=pl.UInt32)).explode()
    ends = ((block + 1) * _HALF + _BAND).sort().search_sorted(cells, "right").cast(pl.UInt32)
    sums = _ROW.cum_sum()
    along = ends.implode().list.eval(sums - pl.when(_ROW == 0).then(sums).forward_fill()).explode()
    # If no earlier row were higher, the cells so far would add up to the rows of 1 + 2 + ... blocks.
    return block * (block + 1) * (_SIZE // 2) - along.gather(_BAND * blocks + block)


@cache
def _words() -> pl.Expr:
    """A block's rows beside its *words*, each of which holds an item and its count so far.

    The words have been sorted and counted on every digit but the lowest.
    """
    words = (_POSITION * _HALF).sort_by(_VALUE, maintain_order=True).reverse()
    digits = [_digit(prod(_BASES[:place]), _BASES[place]) for place in reversed(range(1, len(_BASES)))]
    return pl.struct(_TIMES, _FAR, word=chain(pl.list(words.implode()), digits).list.first().explode())


@cache
def _total(dtype: pl.DataType) -> pl.Expr:
    """From `_words`, the sum of a block's counts, both within it and in the earlier blocks."""
    word = field("word")
    near = ((word & (_HALF - 1)) + _lowest_digit(word)).cast(dtype).dot(_TIMES.gather(word // _HALF))
    return near + _FAR.cast(dtype).dot(_TIMES)


def _digit(unit: int, base: int) -> pl.Expr:
    """One pass over lists of words. The digit 0 needs no counter, since no digit is below it."""
    width = (unit * (base - 1)).bit_length()
    bits, dtype = (64, pl.UInt64()) if width * (base - 1) <= 64 else (128, pl.UInt128())
    # An item adds 1 to the counter of each higher digit. Multiplying by `to_top` moves its own to the top.
    adds = [sum(1 << width * counter for counter in range(digit, base - 1)) for digit in range(base)]
    to_top = [0, *(1 << bits - width * digit for digit in range(1, base))]

    prefix, segments = _ROW // (_HALF * unit), BLOCKS[-1] // (unit * base)
    counters = _look_up(adds * segments, dtype, prefix).cum_sum()
    if segments > 1:
        counters -= (_ROW // (_HALF * unit * base)).cast(dtype) * pl.lit(sum(adds) * unit, dtype)
    lower = counters * _look_up(to_top * segments, dtype, prefix) // pl.lit(1 << bits - width, dtype)
    step = (_ROW + lower.cast(pl.UInt32, wrap_numerical=True)).sort_by(prefix, maintain_order=True)
    return only_if(_ROW.list.len() > unit, lambda lists: lists.list.eval(step))


def _lowest_digit(word: pl.Expr) -> pl.Expr:
    """Each item's count on the lowest digit.

    A segment holds each such digit once, so one bit can stand for each. The bits of a whole segment add up to
    -1, so adding the number of earlier segments cancels them.
    """
    bits, digit = [1 << place for place in range(64)], word // _HALF & 63
    seen = _look_up(bits, pl.UInt64(), digit).cum_sum() + word // (_HALF * 64)
    return (seen & _look_up([bit - 1 for bit in bits], pl.UInt64(), digit)).bitwise_count_ones()


def _look_up(table: Sequence[int], dtype: pl.DataType, index: pl.Expr) -> pl.Expr:
    return pl.lit(table, pl.List(dtype)).list.get(index)
