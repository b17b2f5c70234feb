"""The effective number of rows behind a metric of several classes.

Each function aggregates a table with the `Support.labels`. For two classes, most come close to the size of
the scarcer one, as for a binary metric.
"""

from __future__ import annotations

import polars as pl

from polars_metrics._core.binding import Table, field
from polars_metrics._core.sizes import Sizes, kish

FIRST, SECOND = field("label0"), field("label1")
_W, _LABEL, _SQUARES = field("w"), field("label"), field("squares")


def _totals(table: Table, **more: pl.Expr) -> Table:
    return table.per(_LABEL, shared=False, w=_W.sum(), squares=_SQUARES.sum(), **more)


def _of_first(sizes: Sizes) -> Table:
    return _totals(Table.of(label=FIRST, w=_W, squares=_W * sizes.of_a_copy(_W)))


def of_equal_average(sizes: Sizes) -> pl.Expr:
    """The scarcest of C classes makes up one C-th of the average, so it counts C / 2 times."""
    return _of_first(sizes).value(kish(_W, _SQUARES).min() * (_W.len() / 2).clip(1))


def of_one_class(sizes: Sizes) -> pl.Expr:
    """For an average that is biased by 1 over a class's size: half the sizes' weighted harmonic mean."""
    return _of_first(sizes).value(_W.sum() / (_SQUARES / _W).sum() / 2)


def of_weighted_average(sizes: Sizes) -> pl.Expr:
    """The same, where each class's part in the average is its share of the second labels."""
    table = Table.of(
        label=FIRST.append(SECOND),
        w=_W.append(_W * 0),
        squares=(_W * sizes.of_a_copy(_W)).append(_W * 0),
        share=(_W * 0).append(_W / _W.sum()),
    )
    return _totals(table, share=field("share").sum()).value((kish(_W, _SQUARES) / (2 * field("share"))).min())


def beyond_chance(sizes: Sizes) -> pl.Expr:
    """Only the rows outside the commonest class can show agreement beyond chance."""
    rest = _of_first(sizes).sort(_W, _SQUARES, descending=True)
    return rest.value(pl.max_horizontal(1.0, kish(_W.slice(1).sum(), _SQUARES.slice(1).sum())))
