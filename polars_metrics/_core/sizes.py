"""Sample sizes: the number of rows, Kish's effective size and the small-sample factor.

A *counted* row, from `pm.frequency`, stands for `n` identical rows, its *copies*. The row's weight and
influence are totals over its copies, so each copy has 1/n of them. The sum of squares over the copies is
therefore the square of the total, divided by n.
"""

from __future__ import annotations

from dataclasses import dataclass

import polars as pl

from polars_metrics._core.binding import field

_N = field("n")


def kish(total: pl.Expr, squares: pl.Expr) -> pl.Expr:
    """Kish's effective sample size, from the sum of some weights and the sum of their squares."""
    return total / squares * total


def small_sample(units: pl.Expr) -> pl.Expr:
    """The factor m / (m - 1) on a sum of squares over m rows or clusters. It is null if m is below 2."""
    return pl.when(units > 1).then(units / (units - 1))


@dataclass(frozen=True)
class Sizes:
    """Sizes and sums of squares in a `Table`. A table of `counted` rows has the counts in a Float64 `n`."""

    counted: bool = False

    @property
    def columns(self) -> tuple[str, ...]:
        """The columns that a table must keep for the methods here."""
        return ("n",) * self.counted

    def size(self, among: pl.Expr | None = None) -> pl.Expr:
        """The number of rows that the table, or those of its rows that meet a condition, stand for."""
        if self.counted:
            return (_N if among is None else _N * among).sum()
        return (pl.element().len() if among is None else among.sum()).cast(pl.Float64)

    def of_a_copy(self, total: pl.Expr, n: pl.Expr = _N) -> pl.Expr:
        """One copy's part of a row's weight or influence."""
        return total / n if self.counted else total

    def squares(self, total: pl.Expr) -> pl.Expr:
        """The sum over all copies of their squared weight or influence."""
        return total.dot(self.of_a_copy(total))

    def kish(self, weight: pl.Expr) -> pl.Expr:
        return kish(weight.sum(), self.squares(weight))
