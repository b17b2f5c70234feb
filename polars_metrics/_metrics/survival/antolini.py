"""Antolini's concordance, which reads both curves of a pair at the time of the earlier event.

A row's *step* is the position of the last of the curve's times at or before the row's own time. Pairs are of
two kinds. Two rows of the same step are both read at that step, so the kernel of Harrell's C counts their
pairs. A row of a later step outlasts every event of an earlier step, so those pairs compare cases with
controls at one time, as an AUC does.
"""

from __future__ import annotations

from collections.abc import Iterable, Sequence

import polars as pl

from polars_metrics._core.binding import Table, field, record
from polars_metrics._core.totals import in_range, ratio
from polars_metrics._inference.estimators import Estimator, Fit, W
from polars_metrics._inputs import options
from polars_metrics._inputs.columns import IntoColumn
from polars_metrics._inputs.follow_up import on_clock
from polars_metrics._inputs.options import Time
from polars_metrics._inputs.rows import Rows
from polars_metrics._inputs.weights import Weight
from polars_metrics._kernels import dominance
from polars_metrics._kernels.kaplan_meier import TIME, time_order
from polars_metrics._kernels.pairs import Pairs, pair_totals
from polars_metrics._kernels.spells import Side, Spells, row_credits, totals, with_times
from polars_metrics._metrics.call import Recipe
from polars_metrics._metrics.method import Family, Interval
from polars_metrics._metrics.survival import concordance
from polars_metrics._metrics.survival.concordance import ranks_risks
from polars_metrics._metrics.survival.shared import Predicts, checked_predicts, read_curves

_STEP = field("step")


def _index(rows: Rows, predicts: str, times: Sequence[Time], tau: Time | None) -> Estimator:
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


class Antolini(Family):
    @ranks_risks("Antolini's C", reads="forecasts", reported_with_times=True)
    def antolini_c(
        self,
        time: IntoColumn,
        event: IntoColumn,
        *,
        times: Iterable[Time],
        predicts: Predicts,
        tau: Time | None = None,
        weight: Weight | None = None,
        ci: float | None = None,
        versus: IntoColumn | None = None,
        cluster: IntoColumn | None = None,
        interval: Interval | None = None,
    ) -> Recipe:
        """Antolini's time-dependent concordance, for predicted curves that may cross.

        The pairs and ties are those of `c_index`. Both curves of a pair are read at the last of `times` at or
        before the earlier row's event, or at the first of `times` if there is none. If no curves cross, it
        equals `c_index`. From 0 to 1, with chance at 0.5. Null without a comparable pair. A null inside a
        list leaves its row out. The interval and the paired test use the infinitesimal jackknife.

        Parameters
        ----------
        event
            Whether the event was observed: Boolean or 0/1.
        times
            Strictly increasing times. The prediction is a List or Array with one score for each. Only the
            order of the rows' scores at each time matters.

        References
        ----------
        Antolini L, Boracchi P, Biganzoli E (2005). A time-dependent discrimination index for survival data.
        Statistics in Medicine 24, 3927-3944.

        Examples
        --------
        >>> df = pl.DataFrame({"t": [1, 3, 5], "e": [1, 1, 0], "s": [[0.6, 0.1], [0.8, 0.7], [0.9, 0.4]]})
        >>> metric = pl.col("s").metrics.antolini_c("t", "e", times=[1, 3], predicts="survival")
        >>> round(df.select(metric).item(), 4)
        0.6667
        """
        predicts, grid = checked_predicts(predicts), options.times(times, shortest=1)
        return Recipe(lambda rows: _index(rows, predicts, grid, tau), time=time, event=event)
