"""Scores at one horizon. They are the binary metrics, on rows that have censoring weights."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import replace
from functools import partial
from math import inf

import polars as pl

from polars_metrics._core.binding import Table, field
from polars_metrics._core.totals import Total
from polars_metrics._inference.censored import CensoredRows, Horizon, RowsOfOneMean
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
from polars_metrics._inputs.columns import Column, IntoColumn
from polars_metrics._inputs.follow_up import risk, risk_score
from polars_metrics._inputs.labels import outcome
from polars_metrics._inputs.options import Time
from polars_metrics._inputs.outcomes import EventBy
from polars_metrics._inputs.rows import Rows
from polars_metrics._inputs.uncensored import IntoCensoring
from polars_metrics._inputs.weights import Weight
from polars_metrics._kernels.kaplan_meier import EVENT, TIME
from polars_metrics._metrics.call import Recipe
from polars_metrics._metrics.classification.discrimination import auc_of
from polars_metrics._metrics.classification.scores import brier_of, scaled_brier_of
from polars_metrics._metrics.method import Family, Interval
from polars_metrics._metrics.survival.observed import fit_risk
from polars_metrics._metrics.survival.shared import (
    Convention,
    Predicts,
    checked_predicts,
    endpoint,
    of_survival,
)

_at_a_time = partial(of_survival, reads="forecast", reported=True)

_CASE = field("case")


def _scaled_brier(rows: Rows, predicts: str) -> Estimator:
    assert isinstance(rows, CensoredRows)
    censoring, followed, actual = rows.horizon.censoring, rows.followed, outcome(rows, None)
    if censoring.standard and not censoring.fixed:
        # With these censoring weights, the weighted prevalence equals the Aalen-Johansen risk.
        return scaled_brier_of(rows, None, predicts)

    def skill(loss: Total, cases: Total, controls: Total, risk: Total) -> Total:
        return 1 - loss / (cases * (1 - risk) * (1 - risk) + controls * risk * risk)

    def fit(table: Table) -> Fit:
        sampled = inner_table(True, time=TIME, event=EVENT, case=_CASE, w=SAMPLED)
        table = table.empty_unless((W * _CASE > 0).any() & (W * ~_CASE > 0).any())
        table = table.with_columns(risk=fit_risk(sampled, rows.deadline.end).by_row())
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


def _is_textbook(columns: Mapping[str, Column], horizon: Horizon) -> bool:
    """Whether riskRegression's interval applies: unweighted, independent rows with their own G(T-)."""
    plain = "weight" not in columns and "cluster" not in columns
    return plain and horizon.censoring.standard and not horizon.censoring.fixed


def _auc_rows(metric: str, columns: Mapping[str, Column], horizon: Horizon) -> Rows:
    return CensoredRows(metric, columns, replace(horizon, approximate=_is_textbook(columns, horizon)))


def _brier_rows(metric: str, columns: Mapping[str, Column], horizon: Horizon) -> Rows:
    if _is_textbook(columns, horizon) and "versus" not in columns:
        return RowsOfOneMean(metric, columns, replace(horizon, approximate=True))
    return _auc_rows(metric, columns, horizon)


class AtHorizon(Family):
    @_at_a_time("AUC", bounds=(0, 1), best=1, shape="padded", known_as=("cumulative_dynamic_auc",))
    def auc_at(
        self,
        time: IntoColumn,
        event: IntoColumn,
        *,
        at: Time,
        predicts: Predicts = "risk",
        cause: int | None = None,
        censoring: IntoCensoring | None = None,
        convention: Convention = "standard",
        weight: Weight | None = None,
        ci: float | None = None,
        versus: IntoColumn | None = None,
        cluster: IntoColumn | None = None,
        interval: Interval | None = None,
    ) -> Recipe:
        """The cumulative/dynamic AUC at a time.

        The probability that a case (a row with an event by `at`) has a higher predicted risk than a control
        (a row without one), estimated with inverse probability of censoring weights. Rows with a competing
        event are controls. From 0 to 1, with chance at 0.5. Null without cases or controls, or if G(`at`) is
        0. The interval and the paired test allow for the estimation of G. G is the probability of being still
        uncensored, which by default is estimated by Kaplan-Meier.

        References
        ----------
        Uno H, Cai T, Tian L, Wei LJ (2007). Evaluating prediction rules for t-year survivors with censored
        regression models. Journal of the American Statistical Association 102, 527-537.

        Blanche P, Dartigues JF, Jacqmin-Gadda H (2013). Estimating and comparing time-dependent areas under
        receiver operating characteristic curves for censored event times with competing risks. Statistics in
        Medicine 32, 5381-5397.

        Examples
        --------
        >>> df = pl.DataFrame({"t": [1, 2, 4, 5, 7], "e": [1, 0, 1, 1, 0], "p": [0.9, 0.4, 0.3, 0.6, 0.2]})
        >>> round(df.select(pl.col("p").metrics.auc_at("t", "e", at=4)).item(), 4)
        0.7143
        """
        predicts, end = (
            checked_predicts(predicts, cause),
            endpoint(time, event, at, cause, censoring, convention),
        )
        return Recipe(
            lambda rows: auc_of(rows, outcome(rows, None), risk_score(rows, predicts)),
            _auc_rows,
            y=EventBy(end),
        )

    @_at_a_time("Brier score", bounds=(0, 1), best=0, shape="padded")
    def brier_at(
        self,
        time: IntoColumn,
        event: IntoColumn,
        *,
        at: Time,
        predicts: Predicts,
        cause: int | None = None,
        censoring: IntoCensoring | None = None,
        convention: Convention = "standard",
        weight: Weight | None = None,
        ci: float | None = None,
        versus: IntoColumn | None = None,
        cluster: IntoColumn | None = None,
        interval: Interval | None = None,
    ) -> Recipe:
        """The Brier score at a time.

        The mean of `W (y - risk)²`, where y is 1 for a row with an event by `at` and 0 otherwise. W is the
        inverse probability of censoring weight: 1/G just before the row's own time if it had an event by
        `at`, 1/G(`at`) if it was followed beyond `at`, and 0 if it was censored by then. From 0 (best) to 1.
        Null if G(`at`) is 0, as it is past the end of follow-up. The interval and the paired test allow for
        the estimation of G. G is the probability of being still uncensored, which by default is estimated by
        Kaplan-Meier.

        References
        ----------
        Graf E, Schmoor C, Sauerbrei W, Schumacher M (1999). Assessment and comparison of prognostic
        classification schemes for survival data. Statistics in Medicine 18, 2529-2545.

        Gerds TA, Schumacher M (2006). Consistent estimation of the expected Brier score in general survival
        models with right-censored event times. Biometrical Journal 48, 1029-1040.

        Examples
        --------
        >>> df = pl.DataFrame({"t": [1, 2, 4, 5, 7], "e": [1, 0, 1, 1, 0], "p": [0.9, 0.4, 0.3, 0.6, 0.2]})
        >>> round(df.select(pl.col("p").metrics.brier_at("t", "e", at=4, predicts="risk")).item(), 4)
        0.2393
        """
        predicts, end = (
            checked_predicts(predicts, cause),
            endpoint(time, event, at, cause, censoring, convention),
        )
        return Recipe(lambda rows: brier_of(rows, None, predicts), _brier_rows, y=EventBy(end))

    @_at_a_time("Scaled Brier score", bounds=(-inf, 1), best=1, shape="transformed")
    def scaled_brier_at(
        self,
        time: IntoColumn,
        event: IntoColumn,
        *,
        at: Time,
        predicts: Predicts,
        cause: int | None = None,
        censoring: IntoCensoring | None = None,
        convention: Convention = "standard",
        weight: Weight | None = None,
        ci: float | None = None,
        versus: IntoColumn | None = None,
        cluster: IntoColumn | None = None,
    ) -> Recipe:
        """The scaled Brier score at a time, also called the index of prediction accuracy (IPA).

        `1 - Brier / Brier0`, where Brier0 is the score of predicting for everyone the group's Kaplan-Meier or
        Aalen-Johansen risk. 1 is perfect, and below 0 is worse than no model. Null without cases or controls,
        or if G(`at`) is 0. G is the probability of being still uncensored, which by default is estimated by
        Kaplan-Meier.

        References
        ----------
        Kattan MW, Gerds TA (2018). The index of prediction accuracy: an intuitive measure useful for
        evaluating risk prediction models. Diagnostic and Prognostic Research 2, 7.

        Examples
        --------
        >>> df = pl.DataFrame({"t": [1, 2, 4, 5, 7], "e": [1, 0, 1, 1, 0], "p": [0.9, 0.4, 0.3, 0.6, 0.2]})
        >>> round(df.select(pl.col("p").metrics.scaled_brier_at("t", "e", at=4, predicts="risk")).item(), 4)
        0.0384
        """
        predicts, end = (
            checked_predicts(predicts, cause),
            endpoint(time, event, at, cause, censoring, convention),
        )
        return Recipe(lambda rows: _scaled_brier(rows, predicts), y=EventBy(end))
