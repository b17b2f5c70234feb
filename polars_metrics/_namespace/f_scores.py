"""The F scores."""

from __future__ import annotations

from collections.abc import Iterable
from functools import partial

import polars as pl

from polars_metrics._inputs import options
from polars_metrics._inputs.columns import IntoColumn
from polars_metrics._inputs.options import Label
from polars_metrics._inputs.outcomes import Outcome
from polars_metrics._inputs.weights import Weight
from polars_metrics._metrics import threshold as binary
from polars_metrics._namespace.base import Asked, Base, metric
from polars_metrics._namespace.decision_options import Average, Labelling, Threshold


class FScoreMetrics(Base):
    @metric(
        "F1",
        "classification",
        "decision",
        bounds=(0, 1),
        best=1,
        shape="transformed",
        streams=True,
        reported=True,
        by_class=(None, "macro", "weighted"),
        known_as=("f_meas", "f_measure"),
    )
    def f1(
        self,
        y: Outcome,
        *,
        threshold: Threshold | None = None,
        positive: Label | None = None,
        average: Average | None = None,
        classes: Iterable[Label] | None = None,
        weight: Weight | None = None,
        ci: float | None = None,
        versus: IntoColumn | None = None,
        cluster: IntoColumn | None = None,
    ) -> pl.Expr:
        """The harmonic mean of sensitivity and PPV.

        `2 TP / (2 TP + FP + FN)`, from 0 to 1. Null if no row is positive or predicted positive.

        Parameters
        ----------
        y
            The truth: a column name, an expression, or for a censored outcome a `pm.event_by`.
        threshold
            A row is predicted positive when `score >= threshold`. Without it, a float prediction is a
            probability, cut at 0.5, and any other dtype is a predicted label, read like `y`. A column name or
            an expression gives each row its own threshold, which intervals count as fixed.
        positive
            The label of the positive class, needed unless the labels are Boolean or 0/1. All other labels in
            a group must be one and the same.
        average
            Compare predicted labels of any number of classes, and average over those seen in the group's
            truth or predictions: equally (`"macro"`), by their share of the truth (`"weighted"`) or by
            pooling their counts (`"micro"`). A class's undefined rate counts 0.
        classes
            The labels of several classes; any other label is an error. The prediction is a label, or a List
            or Array of scores in this order. The class with the highest score is predicted, or the first of
            them if several tie. A macro average is then over all of `classes`.
        weight
            Sampling weights, finite and not negative. Rows of weight 0 are left out, as are rows with a null
            in any input. For frequency weights (counts of identical rows), give `pm.frequency`.
        ci
            A confidence level, such as 0.95. The result is then a Struct `estimate, se, lower, upper`.
        versus
            Another model's prediction. The result is then the paired difference, this model minus that one,
            on the rows complete for both: a Struct `estimate, se, lower, upper, p_value`.
        cluster
            Rows that share this value, such as a patient's visits, may be correlated. It needs `ci` or
            `versus`, which then use cluster-robust standard errors and Student's t, with one degree of
            freedom fewer than there are clusters. A null in it is an error.

        References
        ----------
        van Rijsbergen CJ (1979). Information Retrieval, 2nd edition. Butterworths.

        Sokolova M, Lapalme G (2009). A systematic analysis of performance measures for classification tasks.
        Information Processing & Management 45, 427-437.

        Examples
        --------
        >>> df = pl.DataFrame({"y": [1, 1, 1, 0, 0, 0, 0], "p": [0.9, 0.7, 0.3, 0.8, 0.6, 0.2, 0.1]})
        >>> round(df.select(pl.col("p").metrics.f1("y")).item(), 4)
        0.5714
        """
        labels = Labelling(threshold, positive)
        statistic = labels.averaged(partial(binary.f_score, beta=1), average, classes)
        return self._infer("f1", statistic, Asked(weight, ci, versus, cluster), labels.inputs, y=y)

    @metric("F-beta", "classification", "decision", bounds=(0, 1), best=1, shape="transformed", streams=True)
    def fbeta(
        self,
        y: Outcome,
        *,
        beta: float,
        threshold: Threshold | None = None,
        positive: Label | None = None,
        average: Average | None = None,
        classes: Iterable[Label] | None = None,
        weight: Weight | None = None,
        ci: float | None = None,
        versus: IntoColumn | None = None,
        cluster: IntoColumn | None = None,
    ) -> pl.Expr:
        """The weighted harmonic mean of sensitivity and PPV.

        `(1 + b²) TP / ((1 + b²) TP + b² FN + FP)`, from 0 to 1. Null if no row is positive or predicted
        positive.

        Parameters
        ----------
        y
            The truth: a column name, an expression, or for a censored outcome a `pm.event_by`.
        beta
            How many times more sensitivity matters than PPV; positive.
        threshold
            A row is predicted positive when `score >= threshold`. Without it, a float prediction is a
            probability, cut at 0.5, and any other dtype is a predicted label, read like `y`. A column name or
            an expression gives each row its own threshold, which intervals count as fixed.
        positive
            The label of the positive class, needed unless the labels are Boolean or 0/1. All other labels in
            a group must be one and the same.
        average
            Compare predicted labels of any number of classes, and average over those seen in the group's
            truth or predictions: equally (`"macro"`), by their share of the truth (`"weighted"`) or by
            pooling their counts (`"micro"`). A class's undefined rate counts 0.
        classes
            The labels of several classes; any other label is an error. The prediction is a label, or a List
            or Array of scores in this order. The class with the highest score is predicted, or the first of
            them if several tie. A macro average is then over all of `classes`.
        weight
            Sampling weights, finite and not negative. Rows of weight 0 are left out, as are rows with a null
            in any input. For frequency weights (counts of identical rows), give `pm.frequency`.
        ci
            A confidence level, such as 0.95. The result is then a Struct `estimate, se, lower, upper`.
        versus
            Another model's prediction. The result is then the paired difference, this model minus that one,
            on the rows complete for both: a Struct `estimate, se, lower, upper, p_value`.
        cluster
            Rows that share this value, such as a patient's visits, may be correlated. It needs `ci` or
            `versus`, which then use cluster-robust standard errors and Student's t, with one degree of
            freedom fewer than there are clusters. A null in it is an error.

        References
        ----------
        van Rijsbergen CJ (1979). Information Retrieval, 2nd edition. Butterworths.

        Sokolova M, Lapalme G (2009). A systematic analysis of performance measures for classification tasks.
        Information Processing & Management 45, 427-437.

        Examples
        --------
        >>> df = pl.DataFrame({"y": [1, 1, 1, 0, 0, 0, 0], "p": [0.9, 0.7, 0.3, 0.8, 0.6, 0.2, 0.1]})
        >>> round(df.select(pl.col("p").metrics.fbeta("y", beta=2)).item(), 4)
        0.625
        """
        beta = options.number("beta", beta, 0, 1e100, "()")
        labels = Labelling(threshold, positive)
        statistic = labels.averaged(partial(binary.f_score, beta=beta), average, classes)
        return self._infer("fbeta", statistic, Asked(weight, ci, versus, cluster), labels.inputs, y=y)
