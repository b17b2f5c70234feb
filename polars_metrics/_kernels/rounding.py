"""Count the rows of a tally, and find out in the same pass whether its rounding would change an answer.

Polars and Spark share this code through `Query`. The rows are read once and are not kept, so each row of the
tally carries a few sums, its *traces*, from which the harm is judged:

- The squares of the distances by which its scores moved.
- For each of a few *coins*, the number of its scores that show heads. A coin is one bit of a score's hash.
  Equal scores show the same side, and different ones do so half of the time. So twice the number of pairs in
  a cell that show different sides estimates the pairs that were not tied before the rounding.
"""

from __future__ import annotations

import math
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Protocol

from polars_metrics._kernels import grid
from polars_metrics._kernels.grid import Column

COUNT = "count"
COINS = 3
MIN_ROWS = 1_000
MAX_TIES = 0.05
# The column that makes the groups may be the truth, within which the scores of any good model lie close.
MAX_TIES_IN_GROUP = 0.15
# The squared moves, as a share of the squared gaps to another column.
MAX_MOVES = 0.01


class Query(grid.Dialect, Protocol):
    """The rows of a query, which `let` and `sum_by` change in place."""

    def column(self, name: str) -> Column: ...

    def coins(self, score: Column) -> list[Column]:
        """`COINS` bits of a hash, as values that `sum_by` adds up as 0 and 1."""

    def sum_by(self, keys: Mapping[str, Column], values: Mapping[str, Column]) -> None:
        """Replace the rows by one for each distinct key, with the sums of the values."""

    def sum(self, value: Column) -> Column:
        """An aggregate."""

    def sum_over(self, value: Column, keys: Sequence[str]) -> Column:
        """For each row, the sum over the rows that share its keys."""

    def first_text(self, cases: Sequence[tuple[Column, str]]) -> Column:
        """The text of the first condition that holds, or null."""


@dataclass(frozen=True)
class Rounding:
    """The columns of a tally, under private names, and how its scores are rounded."""

    names: Mapping[str, str]
    """The user's name for each column."""
    kept: Sequence[str]
    numbers: Sequence[str]
    floats: Mapping[str, int]
    """The bits of each column that is rounded."""
    digits: int

    def count(self, sql: Query, values: Mapping[str, Column], *, counted: bool) -> None:
        """Round the rows and sum the `values`, which include `COUNT`. That is always 1 unless `counted`."""
        keys, sums = {name: sql.column(name) for name in self.names}, dict(values)
        for name, bits in self.floats.items():
            score = sql.column(name)
            keys[name] = sql.let(grid.thinned(sql, score, bits, self.digits))
            traces = [_squared_gap(sql, score, keys[name]), *sql.coins(score)]
            for trace, value in zip(_traces(name), traces, strict=True):
                sums[trace] = _times(sql, values[COUNT], value) if counted else value
        sql.sum_by(keys, sums)
        if not self.floats:
            return
        keys, sums = ({name: sql.column(name) for name in names} for names in (keys, sums))
        for name, bits in self.floats.items():
            score, moves = sql.column(name), _traces(name)[0]
            keys[name] = sql.let(grid.rounded(sql, score, bits, self.digits))
            # A score makes its whole move in one of the two steps, so the squares add up.
            sums[moves] += _times(sql, sums[COUNT], _squared_gap(sql, score, keys[name]))
        sql.sum_by(keys, sums)

    def groupings(self) -> list[list[str]]:
        """The rounding is judged on all the rows, and within each value of each kept column."""
        return [[], *([name] for name in self.kept)] if self.floats else []

    def fault(self, sql: Query, group: Sequence[str]) -> Column | None:
        """An aggregate of a group of the counted rows: the error message, or null."""
        cases = [case for score in self.floats for case in self._harms(sql, score, group)]
        return sql.first_text(cases) if cases else None

    def _harms(self, sql: Query, score: str, group: Sequence[str]) -> Iterator[tuple[Column, str]]:
        value, size = sql.column(score), sql.to_float(sql.column(COUNT), 64)
        moves, *coins = (sql.to_float(sql.column(trace), 64) for trace in _traces(score))
        subject = f"tally: with digits={self.digits}, the rounding of {self.names[score]!r}"
        place = "".join(f" for some value of {self.names[name]!r}" for name in group)
        cure = "Use more `digits`, or digits=None, or subtract an offset from values that lie far from 0."

        # A tie within a group harms no metric unless its rows can differ in another column.
        if not group or len(self.names) > 2:
            tails = (sql.let(sql.sum_over(size - heads, [*group, score])) for heads in coins)
            unlike = sum(heads * others for heads, others in zip(coins, tails, strict=True))
            rows, pairs = (sql.sum(sql.where(value <= math.inf, each, 0.0)) for each in (size, unlike))
            limit = MAX_TIES_IN_GROUP if group else MAX_TIES
            harmed = (rows >= MIN_ROWS) & (4 / COINS * pairs > limit * rows * rows)
            text = f"ties over {limit:.0%} of the pairs of rows{place}, which would change an AUC"
            yield harmed, f"{subject} {text}. {cure}"

        for name in self.numbers:
            if name == score or name in group:
                continue
            other = sql.to_float(sql.column(name), 64)
            finite = (sql.abs(value) < math.inf) & (sql.abs(other) < math.inf)
            gap, move = sql.abs(value - other), (moves / size) ** 0.5
            # A few huge gaps can hide the moves in a sum of squares. So also add up the moves that are about
            # as large as their own gaps, and compare them with all gaps. For normal errors the rules agree.
            terms = size, moves, size * gap * gap, sql.where(gap < 2 * move, size * move, 0.0), size * gap
            rows, moved, squares, swamped, gaps = (sql.sum(sql.where(finite, each, 0.0)) for each in terms)
            harmed = (rows >= MIN_ROWS) & ((moved > MAX_MOVES * squares) | (swamped > 2 * MAX_MOVES * gaps))
            if name not in self.kept:
                # Two models' probabilities are compared with the truth, and not with each other.
                outside = (value < 0) | (value > 1) | (other < 0) | (other > 1)
                harmed &= sql.sum(sql.where(finite & outside, size, 0.0)) > 0
            text = f"is not small beside its gaps to {self.names[name]!r}{place}, which would change an MAE"
            yield harmed, f"{subject} {text}. {cure}"


def _traces(score: str) -> list[str]:
    return [f"{score}_moves", *(f"{score}_heads{coin}" for coin in range(COINS))]


def _times(sql: Query, count: Column, value: Column) -> Column:
    return sql.to_float(count, 64) * sql.to_float(value, 64)


def _squared_gap(sql: Query, one: Column, other: Column) -> Column:
    gap = sql.to_float(one, 64) - sql.to_float(other, 64)
    return gap * gap
