"""Censoring-weighted scores. At one time, they are binary metrics of `CensoredRows`."""

from __future__ import annotations

from collections.abc import Sequence

import polars as pl

from polars_metrics._binding import Table, field
from polars_metrics._inference.censored import CensoredRows
from polars_metrics._inference.censoring import Censoring
from polars_metrics._inference.estimators import (
    SAMPLED,
    Estimator,
    Fit,
    OfRows,
    Part,
    Support,
    W,
    combined,
    count,
    inner_table,
    total,
)
from polars_metrics._inputs.follow_up import follow_up, on_clock, risk, risk_score
from polars_metrics._inputs.labels import outcome
from polars_metrics._inputs.options import Time
from polars_metrics._inputs.rows import Rows
from polars_metrics._kernels import runs
from polars_metrics._kernels.kaplan_meier import EVENT, TIME, censoring_influence
from polars_metrics._metrics import discrimination, observed, probability
from polars_metrics._totals import Total, ratio

_CASE = field("case")


def auc_at(rows: Rows, predicts: str) -> Estimator:
    return discrimination.auc_of(rows, outcome(rows, None), risk_score(rows, predicts))


def brier_at(rows: Rows, predicts: str) -> Estimator:
    return probability.brier(rows, None, predicts)


def scaled_brier_at(rows: Rows, predicts: str) -> Estimator:
    assert isinstance(rows, CensoredRows)
    censoring, followed, actual = rows.horizon.censoring, rows.followed, outcome(rows, None)
    if censoring.standard and censoring.curve is None:
        # These weights make the prevalence the Aalen-Johansen risk.
        return probability.scaled_brier(rows, None, predicts)

    def skill(loss: Total, cases: Total, controls: Total, risk: Total) -> Total:
        return 1 - loss / (cases * (1 - risk) * (1 - risk) + controls * risk * risk)

    def fit(table: Table) -> Fit:
        sampled = inner_table(True, time=TIME, event=EVENT, case=_CASE, w=SAMPLED)
        table = table.empty_unless((W * _CASE > 0).any() & (W * ~_CASE > 0).any())
        table = table.with_columns(risk=observed.fit_risk(sampled, rows.deadline.end).by_row())
        of_risk = field("risk").struct.field
        return combined(
            table,
            skill,
            loss=total((field("p") - _CASE) ** 2),
            cases=count(_CASE),
            controls=count(~_CASE),
            risk=Part(of_risk("estimate").first(), None, direct=lambda _: of_risk("influence")),
        )

    inputs = {"time": rows.deadline.time, "event": followed.event, "case": actual, "p": risk(rows, predicts)}

    def quick() -> pl.Expr:
        result = fit(rows.whole_table(**inputs))
        return result.table.value(result.estimate)

    return OfRows(inputs, fit, quick, support=Support((actual, ~actual)))


def integrated_brier(
    rows: Rows, predicts: str, cause: int | None, censoring: Censoring, times: Sequence[Time]
) -> Estimator:
    """A row survives a first stretch of the times and, after an event, has a known status at the rest."""
    grid = on_clock(rows, "times", times)
    # The trapezoid rule, as the share of the range that each time stands for.
    edges = [grid[0], *grid, grid[-1]]
    shares = pl.Series([(b - a) / 2 / (grid[-1] - grid[0]) for a, b in zip(edges, edges[2:], strict=False)])
    followed, forecast = follow_up(rows, cause), rows.probabilities(len(grid), "times")
    rows.limit(runs.MAX_CELLS // len(grid))
    row, column = runs.cells(len(grid))

    def is_cut(at: pl.Expr) -> pl.Expr:
        """Whether nobody is followed beyond a time, so that the rows censored then are the survivors."""
        return (TIME.last() <= at) & censoring.standard

    before, at = (censoring.at(grid, just_before=side) for side in (True, False))
    survivor = 1 / pl.when(is_cut(pl.lit(pl.Series(grid)))).then(before).otherwise(at)
    exists = survivor.is_finite().all()
    alive, flat = column < field("survived").gather(row), field("forecast").explode()
    weight = (
        pl.when(alive).then(W.gather(row) * survivor.gather(column)).otherwise(field("ended").gather(row))
    )
    miss = (flat if predicts == "risk" else 1 - flat) - (_CASE.gather(row) & ~alive).cast(pl.Float64)
    loss = weight * miss**2 * pl.lit(shares).gather(column)

    def prepared(table: Table) -> Table:
        cut_here = ~EVENT & is_cut(TIME) & TIME.is_in(grid)
        return censoring.ordered(table).with_columns(
            survived=pl.lit(pl.Series(grid)).search_sorted(TIME, "left") + cut_here.cast(pl.UInt32),
            ended=pl.when(EVENT & (TIME <= grid[-1])).then(W / field("g")).otherwise(0.0),
        )

    inputs = {"forecast": forecast, "case": followed.case, **censoring.columns(rows, followed)}

    def quick() -> pl.Expr:
        return prepared(rows.table(**inputs)).value(pl.when(exists).then(ratio(loss.sum(), W.sum())))

    def fit(table: Table) -> Fit:
        table = prepared(table).empty_unless(exists)
        table = table.with_columns(forecast=loss.reshape((-1, len(grid))).arr.to_list())
        own = field("forecast").list.sum()
        estimate = ratio(own.sum(), W.sum())
        influence = own - W * estimate
        if censoring.curve is None:
            # A censoring raises the weights of the later events, and of the survivors at the later times.
            of_events = (flat * ~alive).reshape((-1, len(grid))).arr.sum().cum_sum(reverse=True)
            by_time = Table.of(loss=flat * alive, column=column)
            of_times = by_time.column(field("loss").sum().over(field("column")).head(len(grid)))
            reached = of_events if censoring.standard else runs.at_start(of_events, TIME)
            reached += of_times.cum_sum(reverse=True).extend_constant(0.0, 1).gather(field("survived"))
            influence += censoring_influence(W, ~EVENT, reached)
        return Fit(table, estimate, influence / W.sum())

    return OfRows(inputs, fit, quick)
