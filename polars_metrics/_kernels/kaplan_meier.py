"""Product-limit estimates, on tables with the columns `time`, `event` and `w` in `time_order`.

Events sort ahead of the censorings that they tie with. Each row then contributes one factor, and the factors
of tied rows multiply to the usual factor for their time. So ties need no grouping.
"""

from __future__ import annotations

from dataclasses import dataclass

import polars as pl

from polars_metrics._core.binding import Table, field
from polars_metrics._kernels import runs

TIME, EVENT = field("time"), field("event")
REMAINING = field("w").shift(-1, fill_value=0.0).cum_sum(reverse=True)


def time_order(time: pl.Expr, event: pl.Expr) -> pl.Expr:
    """One integer that sorts by time, events first.

    The bits of a non-negative float sort as the float does, and doubling them drops the unused sign bit.
    """
    return time.reinterpret(dtype=pl.UInt64) * pl.lit(2, pl.UInt64) + (~event).cast(pl.UInt64)


def in_time_order(table: Table) -> Table:
    return table.sort(time_order(TIME, EVENT))


def product_limit(leaves: pl.Expr, remaining: pl.Expr = REMAINING) -> pl.Expr:
    """The Kaplan-Meier curve after each row, where `leaves` marks the rows that count as its events."""
    return pl.when(leaves).then(1 / (1 + field("w") / remaining)).otherwise(1.0).cum_prod()


def censoring_influence(weight: pl.Expr, lost: pl.Expr, reached: pl.Expr) -> pl.Expr:
    """Each row's influence through the Kaplan-Meier estimate of G, the probability of being uncensored.

    Take a censored (`lost`) row of weight w, and let R be the total weight of the rows after it. That row
    multiplies the later censoring weights by (R + w) / R. On that row, `reached` must hold the sum of the
    influences of the rows whose weights include this factor.
    """
    w, remaining = field("w"), field("remaining")
    table = Table.of(
        w=weight, remaining=weight.shift(-1, fill_value=0.0).cum_sum(reverse=True), h=reached * lost
    )
    own = field("h") * w / (remaining + w)
    on_later = pl.when(remaining > 0).then(own / remaining).otherwise(0.0)
    return table.column(own - w * on_later.cum_sum().shift(1, fill_value=0.0))


def is_known(at: float | pl.Expr) -> pl.Expr:
    """Whether the curve is defined at `at`: follow-up lasts that long, or its last row is an event."""
    return (TIME.last() >= at) | EVENT.last()


@dataclass(frozen=True, eq=False)
class Curve:
    """A step function that is 1 before its first step."""

    times: pl.Series
    values: pl.Series

    def __call__(self, time: pl.Expr, *, just_before: bool) -> pl.Expr:
        # Both operations are element-wise: `search_sorted` and `gather` would copy the curve for each group.
        breaks = pl.Series([-1.0]).append(self.times)
        step = time.bin_intervals(breaks, labels=False, right_closed=just_before)
        return pl.lit(pl.Series([1.0, 1.0]).append(self.values)).implode().list.get(step, null_on_oob=True)

    def at(self, times: list[float], *, just_before: bool) -> pl.Series:
        return pl.select(
            self(pl.lit(pl.Series(times, dtype=pl.Float64)), just_before=just_before)
        ).to_series()


def with_censoring(table: Table, *, just_before: bool) -> Table:
    """Add `g`, the chance of being uncensored after each row, or after all the rows that share its time."""
    uncensored = product_limit(~EVENT)
    return table.with_columns(g=uncensored if just_before else runs.at_end(uncensored, TIME))
