"""Compare cases with controls at each of a curve's times, without joining pairs.

The tables are sorted by follow-up time, and their column `curve` holds a list with one score for each of the
curve's times. A row is a case, or a control, during a *spell* of consecutive times. Later rows have later
spells, so the rows that are cases (or controls) at one time are consecutive too. Their scores at that time
are gathered into one list. The pairs are then counted by sorting one side's list and searching it for the
other side's scores.

An expression here has either one value for each row of the table, or one for each time.
"""

from __future__ import annotations

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Literal

import polars as pl

from polars_metrics._core.binding import Table, field
from polars_metrics._kernels import runs

_SCORE, _W = field("score"), field("w")
_ENDS: tuple[Literal["left", "right"], ...] = ("left", "right")


@dataclass(frozen=True, eq=False)
class Spells:
    """The times at which each row takes part, as Int64 positions among the `width` times of a curve."""

    width: int
    start: pl.Expr | None
    """Each row's first time, or None for 0. It must not decrease from one row to the next."""
    end: pl.Expr | None
    """The position after each row's last time, or None for `width`. It must not decrease either."""
    members: pl.Expr | None = None
    """The rows that take part at all, or None for every row."""

    def _of_members(self, value: pl.Expr) -> pl.Expr:
        return value if self.members is None else value.filter(self.members)

    def _passed(self, edge: pl.Expr) -> pl.Expr:
        """At each time, how many members have an edge at or before it."""
        times = pl.int_range(self.width, dtype=pl.Int64)
        return self._of_members(edge).search_sorted(times, "right").cast(pl.Int64)

    @property
    def _first(self) -> pl.Expr:
        """At each time, the position among the members of the first that takes part."""
        return pl.lit(0, pl.Int64) if self.end is None else self._passed(self.end)

    @property
    def _sizes(self) -> pl.Expr:
        """At each time, how many members take part."""
        return self._passed(self._starts) - self._first

    @property
    def _starts(self) -> pl.Expr:
        return runs.position() * 0 if self.start is None else self.start

    def take(self, value: pl.Expr) -> pl.Expr:
        """At each time, the list of a column's values on the rows that take part."""
        size = None if self.start is None else self._sizes
        return self._of_members(value).implode().list.slice(self._first, size)

    def read(self, curves: pl.Expr) -> pl.Expr:
        """Like `take`, for a column of curves: each time's list holds the rows' values at that time."""
        cells = self.take(runs.position() * self.width) + pl.int_range(self.width, dtype=pl.Int64)
        return curves.explode().implode().list.gather(cells)

    def row_sums(self, lists: pl.Expr) -> pl.Expr:
        """From lists like those of `take`, each row's sum over its spell."""
        size, place = (self.width if self.end is None else self.end) - self._starts, runs.position()
        if self.members is not None:
            size, place = size * self.members, self.members.cast(pl.Int64).cum_sum() - 1
        offsets = self._sizes.cum_sum().shift(1, fill_value=0) - self._first
        # Polars refuses to slice one list for no rows at all, so one more is sliced and dropped.
        spans = offsets.implode().list.slice(self._starts.extend_constant(0, 1), size.extend_constant(0, 1))
        cells = spans.head(pl.element().len()) + place
        return lists.explode().implode().list.gather(cells).list.sum()


def with_times(table: Table, times: Table) -> tuple[Table, Callable[[str], pl.Expr]]:
    """Attach a table with one row for each time, and return a function that reads its columns.

    It is stored on the first row of `table`, so that Polars computes it only once.
    """
    held = times.lists.gather(runs.position(), null_on_oob=True)
    return table.with_columns(times=held), field("times").explode(keep_nulls=False).struct.field


@dataclass(frozen=True, eq=False)
class Side:
    """The cases, or one kind of control."""

    spells: Spells
    weights: pl.Expr
    """The rows' weights, as one list for each time: see `Spells.take`."""
    alike: pl.Expr | None = None
    """If all rows at a time have the same weight, that weight for each time. It allows a faster route."""

    @property
    def scores(self) -> pl.Expr:
        return self.spells.read(field("curve"))


def totals(sides: Mapping[str, Side], *, descending: bool, **more: pl.Expr) -> Table:
    """Inside a table, a nested table with one row for each time. `more` adds columns to it.

    `sides` names the `cases`, and one or more kinds of control. A case should have the higher score of a pair
    if `descending`, and else the lower. The result has the weights `case_total` and `control_total`, and the
    weight `won` of the rightly ordered pairs, with half for a tie.

    Both sides are sorted, because a search for sorted scores is three times faster.
    """
    columns, won, weights = {}, [], []
    for name, side in sides.items():
        if name == "cases" or side.alike is None:
            columns[name] = _by_score(side.scores, side.weights).lists
        else:
            columns |= {name: side.scores.list.sort(), f"{name}_weight": side.alike}
    cases, controls = field("cases").explode().struct.field, field("controls").explode()
    for name in (name for name in sides if name != "cases"):
        if sides[name].alike is None:
            scores, so_far = controls.struct["score"], pl.lit(0.0).append(controls.struct["w"].cum_sum())
            ends = [so_far.gather(scores.search_sorted(cases("score"), end)) for end in _ENDS]
            total, factor = controls.struct["w"].sum(), pl.lit(1.0)
        else:
            ends = [controls.search_sorted(cases("score"), end).cast(pl.Float64) for end in _ENDS]
            total, factor = controls.len().cast(pl.Float64), field(f"{name}_weight")
        below, one_time = (ends[0] + ends[1]) / 2, Table.row(cases=field("cases"), controls=field(name))
        won.append(factor * one_time.value(cases("w").dot(below if descending else total - below)))
        weights.append(factor * one_time.value(total))
    return Table.of(**columns, **more).select(
        *more,
        where=None,
        won=sum(won[1:], won[0]),
        case_total=field("cases").list.eval(_W).list.sum(),
        control_total=sum(weights[1:], weights[0]),
    )


def row_credits(sides: Mapping[str, Side], *, descending: bool, **more: pl.Expr) -> Table:
    """The same as `totals`, with lists of each side's weights, under its name, and of each row's credit.

    `<name>_credit` holds the weight of the rightly ordered pairs that each row is in.
    """
    controls = [name for name in sides if name != "cases"]
    weights = {name: side.weights for name, side in sides.items()}
    scores = {f"{name}_score": side.scores for name, side in sides.items()}
    first, *others = (_ahead(name, "cases", not descending) for name in controls)
    table = Table.of(**weights, **scores, **more).select(
        *sides,
        *more,
        where=None,
        case_total=field("cases").list.sum(),
        control_total=pl.sum_horizontal(field(name).list.sum() for name in controls),
        cases_credit=field("cases") * sum(others, first),
        **{f"{name}_credit": field(name) * _ahead("cases", name, descending) for name in controls},
    )
    return table.with_columns(won=field("cases_credit").list.sum())


def _by_score(scores: pl.Expr, weights: pl.Expr, descending: bool = False) -> Table:
    """From two lists for each time, the rows of each time in order of `score`, with their `w`."""
    ordered = Table.of(score=_SCORE.explode(), w=_W.explode()).sort(_SCORE, descending=descending)
    return Table(Table.row(score=scores, w=weights).value(ordered.lists), ordered.columns)


def _ahead(among: str, side: str, descending: bool) -> pl.Expr:
    """For each score of one `side`, the weight `among` another that sorts before it. Ties count half."""
    ordered = _by_score(field(f"{among}_score"), field(among), descending)
    read, sought = field("ordered").explode().struct.field, field("sought").explode()
    so_far = pl.lit(0.0).append(read("w").cum_sum())
    before, through = (
        so_far.gather(read("score").search_sorted(sought, end, descending=descending)) for end in _ENDS
    )
    one_time = Table.row(ordered=ordered.lists, sought=field(f"{side}_score"))
    return one_time.value(((before + through) / 2).implode())
