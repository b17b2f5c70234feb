"""Proper scores and clinical utility of predicted probabilities."""

from __future__ import annotations

from collections.abc import Sequence

import polars as pl

from polars_metrics._core.binding import field
from polars_metrics._core.totals import indicator
from polars_metrics._inference.estimators import Estimator, Support
from polars_metrics._inference.means import OF_A_MEAN, OfMeans
from polars_metrics._inputs.follow_up import risk
from polars_metrics._inputs.labels import class_index, outcome
from polars_metrics._inputs.options import Label
from polars_metrics._inputs.rows import Rows
from polars_metrics._metrics.operating import at_thresholds
from polars_metrics._metrics.threshold import benefit


def brier(rows: Rows, positive: Label | None, predicts: str = "risk") -> OfMeans:
    actual = indicator(outcome(rows, positive))
    loss = (risk(rows, predicts) - actual) ** 2
    return OfMeans(loss, per_sampled=rows.reweighted, nonnegative=True, textbook=OF_A_MEAN)


def multiclass_brier(rows: Rows, classes: Sequence[Label]) -> OfMeans:
    index, p = class_index(rows, classes), rows.probabilities(len(classes), "classes")
    loss = ((p * p).list.sum() - 2 * p.list.get(index, null_on_oob=True) + 1).clip(lower_bound=0)
    return OfMeans(loss, bounds=(0, 2), textbook=OF_A_MEAN)


def scaled_brier(rows: Rows, positive: Label | None, predicts: str = "risk") -> Estimator:
    actual = outcome(rows, positive)
    y = indicator(actual)
    return OfMeans(
        {"loss": (risk(rows, predicts) - y) ** 2, "prevalence": y},
        lambda loss, prevalence: 1 - loss / (prevalence * (1 - prevalence)),
        needs=~actual,
        support=Support((actual, ~actual)),
    )


def _surprise(of_truth: pl.Expr, eps: float) -> Estimator:
    return OfMeans(-of_truth.clip(eps, 1 - eps).log(), textbook=OF_A_MEAN)


def log_loss(rows: Rows, positive: Label | None, eps: float) -> Estimator:
    p = rows.probability()
    return _surprise(pl.when(outcome(rows, positive)).then(p).otherwise(1 - p), eps)


def multiclass_log_loss(rows: Rows, classes: Sequence[Label], eps: float) -> Estimator:
    p = rows.probabilities(len(classes), "classes")
    return _surprise(p.list.get(class_index(rows, classes), null_on_oob=True), eps)


def decision_curve(rows: Rows, positive: Label | None, thresholds: Sequence[float]) -> pl.Expr:
    rows.probability()
    threshold, tp, fp, fn, tn = map(field, ("score", "tp", "fp", "fn", "tn"))
    curve = at_thresholds(rows, positive, thresholds).select(
        threshold=threshold,
        net_benefit=benefit(tp, fp, threshold) / (tp + fp + fn + tn),
        treat_all=benefit(tp + fn, fp + tn, threshold) / (tp + fp + fn + tn),
    )
    return curve.to_list()
