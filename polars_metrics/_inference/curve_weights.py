"""Inverse probability of censoring weights at all the times of a curve.

A row is a *survivor* at those of the curve's times that come before its own time. Its column `survived`
counts them. If the row ends in an event, its status is known at all the remaining times, and it has the same
weight at each of those: its column `ended`.
"""

from __future__ import annotations

from dataclasses import dataclass

import polars as pl

from polars_metrics._core.binding import Table, field
from polars_metrics._core.totals import ratio
from polars_metrics._inference.censoring import Censoring
from polars_metrics._inputs.follow_up import FollowUp
from polars_metrics._inputs.rows import Rows
from polars_metrics._inputs.uncensored import chances_over
from polars_metrics._kernels import runs
from polars_metrics._kernels.kaplan_meier import EVENT, TIME, censoring_influence

_W = field("w")
SURVIVED, ENDED = field("survived"), field("ended")


@dataclass(frozen=True, eq=False)
class CurveWeights:
    censoring: Censoring
    times: list[float]

    @property
    def grid(self) -> pl.Expr:
        return pl.lit(pl.Series(self.times, dtype=pl.Float64))

    def columns(self, rows: Rows, followed: FollowUp) -> dict[str, pl.Expr]:
        """The columns that the tables need, besides `w`.

        `known` says whether a row's status is known at the times after those that it has `survived`.
        """
        time, event, columns = followed.time, followed.event, self.censoring.columns(rows, followed)
        before = self.grid.search_sorted(time, "left").cast(pl.Int64)
        # If nobody is followed beyond one of the times, the rows censored just then are its survivors.
        cut_here = ~event & (time == rows.kept(time).max()) & time.is_in(self.times) & self.censoring.standard
        if self.censoring.modelled:
            columns |= chances_over(rows, followed, self.times)
            # Such a survivor weighs 1 / `own`, just as a row with a competing event does.
            return columns | {"survived": before, "known": event | cut_here}
        return columns | {"survived": before + cut_here.cast(pl.Int64), "known": event}

    def ordered(self, table: Table) -> Table:
        """The rows in time order, with `ended`. Where G is 0 it is set to 0, and no result depends on it."""
        weight = pl.when(field("known"), SURVIVED < len(self.times)).then(ratio(_W, field("g")))
        return self.censoring.ordered(table).with_columns(ended=weight.fill_null(0.0))

    @property
    def of_survivors(self) -> pl.Expr:
        """In an `ordered` table, 1/G at each time, or null if the weights at that time do not exist.

        With a model of censoring it is 1, and each survivor is divided by its own `chances` instead.
        """
        if self.censoring.modelled:
            return pl.when(self.grid <= TIME.max()).then(1.0)
        before, at = (self.censoring.at(self.times, just_before=side) for side in (True, False))
        is_cut = (TIME.max() <= self.grid) & self.censoring.standard
        return ratio(pl.lit(1.0), pl.when(is_cut).then(before).otherwise(at))

    def from_then(self, of_times: pl.Expr) -> pl.Expr:
        """For each row, sum the values `of_times` over the times that the row has not survived."""
        return of_times.cum_sum(reverse=True).extend_constant(0.0, 1).gather(SURVIVED)

    def through_censoring(self, of_ended: pl.Expr, of_survivors: pl.Expr) -> pl.Expr:
        """In an `ordered` table, each row's influence through the group's own estimate of G.

        A censored row raises the weights of later events, and of the survivors at later times. `of_ended` is
        each row's influence through its weight `ended`. `of_survivors` is the survivors' total influence at
        each time, after `from_then` has summed it for each row.
        """
        later = of_ended.cum_sum(reverse=True)
        later = later if self.censoring.standard else runs.at_start(later, TIME)
        return censoring_influence(_W, ~EVENT, later + of_survivors)
