"""Antolini's concordance, which reads both curves of a pair at the time of the earlier event.

A row's *step* is the position of the last of the curve's times at or before the row's own time. Pairs are of
two kinds. Two rows of the same step are both read at that step, so the kernel of Harrell's C counts their
pairs. A row of a later step outlasts every event of an earlier step, so those pairs compare cases with
controls at one time, as an AUC does.
"""

from __future__ import annotations

from collections.abc import Sequence

import polars as pl

from polars_metrics._core.binding import Table, field, record
from polars_metrics._core.totals import in_range, ratio
from polars_metrics._inference.estimators import Estimator, Fit, W
from polars_metrics._inputs.follow_up import on_clock
from polars_metrics._inputs.options import Time
from polars_metrics._inputs.rows import Rows
from polars_metrics._kernels import dominance
from polars_metrics._kernels.kaplan_meier import TIME, time_order
from polars_metrics._kernels.pairs import Pairs, pair_totals
from polars_metrics._kernels.spells import Side, Spells, row_credits, totals, with_times
from polars_metrics._metrics import concordance
from polars_metrics._metrics.curves import read_curves

_STEP = field("step")


def index(rows: Rows, predicts: str, times: Sequence[Time], tau: Time | None) -> Estimator:
    curves, descending = read_curves(rows, times), predicts == "risk"
    rows.limit(dominance.MAX_ROWS)
    time, event, width = curves.followed.time, curves.followed.event, len(curves.times)
    leads = event if tau is None else event & (time <= on_clock(rows, "tau", [tau])[0])
    inputs = {"curve": curves.values, "time": time, "block": time_order(time, event), "leads": leads}

    cases, later = Spells(width, _STEP, _STEP + 1, field("leads")), Spells(width, None, _STEP)
    alike = pl.lit(1.0) if rows.uniform else None
    sides = {"cases": Side(cases, cases.take(W)), "later": Side(later, later.take(W), alike)}
    # This score rises with the step, so Harrell's kernel counts every pair across steps as comparable but
    # discordant. The concordant ones among them are counted separately, as `across`.
    rank = field("curve").list.get(_STEP).rank("dense", descending=not descending).cast(pl.Int64)
    score = _STEP * 2**32 + rank

    def prepared(table: Table) -> Table:
        passed = pl.lit(pl.Series(curves.times[1:], dtype=pl.Float64)).search_sorted(TIME, "right")
        return concordance.rescaled(table, rows).with_columns(step=passed.cast(pl.Int64)).sort(_STEP)

    def pairs_of(table: Table) -> Pairs:
        return Pairs(table) if rows.uniform else Pairs(table, W, W, whole=False)

    def estimate() -> pl.Expr:
        table = Table.of(score=score, **{name: field(name) for name in ("block", "leads", "w")})
        within = pair_totals(
            pairs_of(table),
            pl.Float64(),
            lambda pairs, concordant, tied: record({"pairs": pairs, "credit": concordant + tied / 2}),
        )
        across = totals(sides, descending=descending).value(field("won").sum())
        return prepared(rows.table(**inputs)).reduce(
            lambda within, across: in_range(
                ratio(within.struct["credit"] + across, within.struct["pairs"]), 0, 1
            ),
            within=within,
            across=across,
        )

    def fit(table: Table) -> Fit:
        carried = [name for name in table.columns if name not in (*inputs, "w")]
        table, read = with_times(prepared(table), row_credits(sides, descending=descending))
        across = cases.row_sums(read("cases_credit")) + later.row_sums(read("later_credit"))
        table = table.select(*carried, "block", "leads", "w", score=score, across=across)
        return concordance.jackknife(concordance.with_credit(pairs_of(table), carried, extra="across"), rows)

    return concordance.estimator(inputs, fit, estimate)
