"""Scores at one horizon. They are the binary metrics, on rows that have censoring weights."""

from __future__ import annotations

import polars as pl

from polars_metrics._core.binding import Table, field
from polars_metrics._core.totals import Total
from polars_metrics._inference.censored import CensoredRows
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
from polars_metrics._inputs.follow_up import risk, risk_score
from polars_metrics._inputs.labels import outcome
from polars_metrics._inputs.rows import Rows
from polars_metrics._kernels.kaplan_meier import EVENT, TIME
from polars_metrics._metrics import discrimination, observed, probability

_CASE = field("case")


def auc_at(rows: Rows, predicts: str) -> Estimator:
    return discrimination.auc_of(rows, outcome(rows, None), risk_score(rows, predicts))


def brier_at(rows: Rows, predicts: str) -> Estimator:
    return probability.brier(rows, None, predicts)


def scaled_brier_at(rows: Rows, predicts: str) -> Estimator:
    assert isinstance(rows, CensoredRows)
    censoring, followed, actual = rows.horizon.censoring, rows.followed, outcome(rows, None)
    if censoring.standard and not censoring.fixed:
        # With these censoring weights, the weighted prevalence equals the Aalen-Johansen risk.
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
