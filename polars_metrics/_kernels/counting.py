"""Count, for each row, the earlier rows with a higher value. This is `dominance` without weights, and faster.

List the rows' positions by falling value. That is a permutation of 0..n-1, in which each item must count the
lower items before it. The items are sorted one digit at a time, from the top. A *segment* is a run of items
that agree on the digits sorted so far, still in their original order. Before each sort, an item counts the
earlier items of its segment that have a lower digit. After the last, the items are in the order of the rows.

One 64-bit or 128-bit integer has room for several counters, one for each value of the digit, so a single
cumulative sum counts for all of them. That sum runs on through the segments. All segments but the last hold
the same digits, so what the earlier ones added is known, and is subtracted. The sum wraps around on the way,
which does not change that difference.

Each item travels in a *word*, a UInt64 with the item in its upper half and its count so far in the lower.
"""

from __future__ import annotations

from collections.abc import Sequence
from functools import cache
from math import prod

import polars as pl

from polars_metrics._core.binding import chain, only_if
from polars_metrics._kernels import runs

# The bases of the digits, from the lowest. Each is the largest whose counters fit in one integer: of 64 bits
# for the lower digits, which every group needs, and of 128 bits for the rest.
_BASES = (64, 8, 6, 9, 8, 7, 6, 5, 5, 5)
UNITS = tuple(prod(_BASES[:place]) for place in range(len(_BASES)))
"""What 1 stands for in each digit. A group of more rows than that needs a pass for the digit."""
_HALF = 2**32
_ITEM = pl.element()


def higher_before(values: pl.Expr) -> pl.Expr:
    """From lists of integers to lists of their counts, as UInt32."""
    # The reversal puts the later of two tied rows first, so neither counts the other.
    words = (runs.position(pl.UInt64) * _whole(_HALF)).sort_by(_ITEM, maintain_order=True).reverse()
    return chain(pl.list(values.list.eval(words)), _steps()).list.first()


@cache
def _steps() -> list[pl.Expr]:
    """The steps from lists of words to lists of counts. A list skips the digits that it does not need.

    Each skip copies the list, and each level of nesting slows the plan. So the digits go in threes, and the
    few lists that need any of the top three get all of them.
    """

    def passes(*places: int, first: Sequence[pl.Expr] = ()) -> pl.Expr:
        def work(lists: pl.Expr) -> pl.Expr:
            lists = chain(pl.list(lists), first).list.first() if first else lists
            return chain(lists, [_digit(place) for place in places])

        return only_if(_ITEM.list.len() > UNITS[places[-1]], work)

    middle, bottom = (passes(low, first=[passes(low + 2), passes(low + 1)]) for low in (4, 1))
    return [passes(9, 8, 7), middle, bottom.list.eval(_lowest_digit())]


def _counters(place: int) -> tuple[int, int, list[int], list[int]]:
    """The bits of the integer and of one counter in it, and two numbers for each value of the digit.

    The first adds 1 to the counter of each higher value. Multiplying by the second moves the value's own
    counter to the top. The value 0 needs no counter, since none is below it.
    """
    base = _BASES[place]
    width = (UNITS[place] * (base - 1)).bit_length()
    bits = 64 if width * (base - 1) <= 64 else 128
    adds = [sum(1 << width * counter for counter in range(digit, base - 1)) for digit in range(base)]
    return bits, width, adds, [0, *(1 << bits - width * digit for digit in range(1, base))]


def _digit(place: int) -> pl.Expr:
    """One pass over a list of words."""
    unit, base = UNITS[place], _BASES[place]
    bits, width, adds, to_top = _counters(place)
    dtype = pl.UInt64() if bits == 64 else pl.UInt128()
    prefix = (_ITEM // _whole(_HALF * unit)).cast(pl.UInt32, wrap_numerical=True)
    digit, segment = prefix % pl.lit(base, pl.UInt32), _ITEM // _whole(_HALF * unit * base)
    counters = _look_up(adds, dtype, digit).cum_sum() - segment.cast(dtype) * pl.lit(sum(adds) * unit, dtype)
    lower = counters * _look_up(to_top, dtype, digit) // pl.lit(1 << bits - width, dtype)
    return (_ITEM + lower.cast(pl.UInt64, wrap_numerical=True)).sort_by(prefix, maintain_order=True)


def _lowest_digit() -> pl.Expr:
    """The last pass, which gives the counts.

    A segment holds each digit once, so one bit can stand for each. The bits of a whole segment add up to -1,
    so adding the number of earlier segments cancels them.
    """
    bits, digit = [1 << place for place in range(64)], _ITEM // _whole(_HALF) & _whole(63)
    seen = _look_up(bits, pl.UInt64(), digit).cum_sum() + _ITEM // _whole(_HALF * 64)
    lower = (seen & _look_up([bit - 1 for bit in bits], pl.UInt64(), digit)).bitwise_count_ones()
    return (_ITEM + lower).sort().cast(pl.UInt32, wrap_numerical=True)


def _whole(number: int) -> pl.Expr:
    return pl.lit(number, pl.UInt64)


def _look_up(table: Sequence[int], dtype: pl.DataType, index: pl.Expr) -> pl.Expr:
    return pl.lit(pl.Series(table, dtype=dtype)).gather(index)
