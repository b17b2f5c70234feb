"""The rates of hits and misses within each true class."""

from __future__ import annotations

from collections.abc import Iterable

import polars as pl

from polars_metrics._inputs.columns import IntoColumn
from polars_metrics._inputs.options import Label
from polars_metrics._inputs.outcomes import Outcome
from polars_metrics._inputs.weights import Weight
from polars_metrics._metrics import threshold as binary
from polars_metrics._namespace.base import Asked, Base, metric
from polars_metrics._namespace.decision_options import Average, Labelling, Threshold


class RateMetrics(Base):
    @metric(
        "Sensitivity",
        "classification",
        "decision",
        bounds=(0, 1),
        best=1,
        shape="wilson",
        streams=True,
        reported=True,
        audited=True,
        by_class=(None,),
        known_as=("tpr", "true_positive_rate", "sens"),
    )
    def sensitivity(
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
        """The true positive rate: the share of the positives that are predicted positive.

        `TP / (TP + FN)`, from 0 to 1. Null without positives. The interval is Wilson's. With weights or
        clusters, it uses the effective sample size.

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
        Altman DG, Bland JM (1994). Diagnostic tests 1: sensitivity and specificity. BMJ 308, 1552.

        Wilson EB (1927). Probable inference, the law of succession, and statistical inference. Journal of the
        American Statistical Association 22, 209-212.

        Examples
        --------
        >>> df = pl.DataFrame({"y": [1, 1, 1, 0, 0, 0, 0], "p": [0.9, 0.7, 0.3, 0.8, 0.6, 0.2, 0.1]})
        >>> round(df.select(pl.col("p").metrics.sensitivity("y")).item(), 4)
        0.6667
        """
        labels = Labelling(threshold, positive)
        statistic = labels.averaged(binary.SENSITIVITY, average, classes)
        return self._infer("sensitivity", statistic, Asked(weight, ci, versus, cluster), labels.inputs, y=y)

    @metric("Recall", "classification", "decision", bounds=(0, 1), best=1, shape="wilson", streams=True)
    def recall(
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
        """`sensitivity`, under the name that machine learning gives it.

        `TP / (TP + FN)`, from 0 to 1. Null without positives. The interval is Wilson's. With weights or
        clusters, it uses the effective sample size.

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

        Wilson EB (1927). Probable inference, the law of succession, and statistical inference. Journal of the
        American Statistical Association 22, 209-212.

        Examples
        --------
        >>> df = pl.DataFrame({"y": [1, 1, 1, 0, 0, 0, 0], "p": [0.9, 0.7, 0.3, 0.8, 0.6, 0.2, 0.1]})
        >>> round(df.select(pl.col("p").metrics.recall("y")).item(), 4)
        0.6667
        """
        labels = Labelling(threshold, positive)
        statistic = labels.averaged(binary.SENSITIVITY, average, classes)
        return self._infer("recall", statistic, Asked(weight, ci, versus, cluster), labels.inputs, y=y)

    @metric(
        "Specificity",
        "classification",
        "decision",
        bounds=(0, 1),
        best=1,
        shape="wilson",
        streams=True,
        reported=True,
        known_as=("tnr", "true_negative_rate", "spec"),
    )
    def specificity(
        self,
        y: Outcome,
        *,
        threshold: Threshold | None = None,
        positive: Label | None = None,
        weight: Weight | None = None,
        ci: float | None = None,
        versus: IntoColumn | None = None,
        cluster: IntoColumn | None = None,
    ) -> pl.Expr:
        """The true negative rate: the share of the negatives that are predicted negative.

        `TN / (TN + FP)`, from 0 to 1. Null without negatives. The interval is Wilson's. With weights or
        clusters, it uses the effective sample size.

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
        Altman DG, Bland JM (1994). Diagnostic tests 1: sensitivity and specificity. BMJ 308, 1552.

        Wilson EB (1927). Probable inference, the law of succession, and statistical inference. Journal of the
        American Statistical Association 22, 209-212.

        Examples
        --------
        >>> df = pl.DataFrame({"y": [1, 1, 1, 0, 0, 0, 0], "p": [0.9, 0.7, 0.3, 0.8, 0.6, 0.2, 0.1]})
        >>> round(df.select(pl.col("p").metrics.specificity("y")).item(), 4)
        0.5
        """
        labels = Labelling(threshold, positive)
        statistic = labels.binary(binary.SPECIFICITY)
        return self._infer("specificity", statistic, Asked(weight, ci, versus, cluster), labels.inputs, y=y)

    @metric(
        "False positive rate",
        "classification",
        "decision",
        bounds=(0, 1),
        best=0,
        shape="wilson",
        streams=True,
        audited=True,
        known_as=("false_positive_rate",),
    )
    def fpr(
        self,
        y: Outcome,
        *,
        threshold: Threshold | None = None,
        positive: Label | None = None,
        weight: Weight | None = None,
        ci: float | None = None,
        versus: IntoColumn | None = None,
        cluster: IntoColumn | None = None,
    ) -> pl.Expr:
        """The false positive rate, 1 - specificity.

        `FP / (FP + TN)`, from 0 to 1. Null without negatives. The interval is Wilson's. With weights or
        clusters, it uses the effective sample size.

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
        Fawcett T (2006). An introduction to ROC analysis. Pattern Recognition Letters 27, 861-874.

        Wilson EB (1927). Probable inference, the law of succession, and statistical inference. Journal of the
        American Statistical Association 22, 209-212.

        Examples
        --------
        >>> df = pl.DataFrame({"y": [1, 1, 1, 0, 0, 0, 0], "p": [0.9, 0.7, 0.3, 0.8, 0.6, 0.2, 0.1]})
        >>> round(df.select(pl.col("p").metrics.fpr("y")).item(), 4)
        0.5
        """
        labels = Labelling(threshold, positive)
        statistic = labels.binary(binary.FPR)
        return self._infer("fpr", statistic, Asked(weight, ci, versus, cluster), labels.inputs, y=y)

    @metric(
        "False negative rate",
        "classification",
        "decision",
        bounds=(0, 1),
        best=0,
        shape="wilson",
        streams=True,
        known_as=("false_negative_rate",),
    )
    def fnr(
        self,
        y: Outcome,
        *,
        threshold: Threshold | None = None,
        positive: Label | None = None,
        weight: Weight | None = None,
        ci: float | None = None,
        versus: IntoColumn | None = None,
        cluster: IntoColumn | None = None,
    ) -> pl.Expr:
        """The false negative rate, 1 - sensitivity.

        `FN / (FN + TP)`, from 0 to 1. Null without positives. The interval is Wilson's. With weights or
        clusters, it uses the effective sample size.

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
        Altman DG, Bland JM (1994). Diagnostic tests 1: sensitivity and specificity. BMJ 308, 1552.

        Wilson EB (1927). Probable inference, the law of succession, and statistical inference. Journal of the
        American Statistical Association 22, 209-212.

        Examples
        --------
        >>> df = pl.DataFrame({"y": [1, 1, 1, 0, 0, 0, 0], "p": [0.9, 0.7, 0.3, 0.8, 0.6, 0.2, 0.1]})
        >>> round(df.select(pl.col("p").metrics.fnr("y")).item(), 4)
        0.3333
        """
        labels = Labelling(threshold, positive)
        statistic = labels.binary(binary.FNR)
        return self._infer("fnr", statistic, Asked(weight, ci, versus, cluster), labels.inputs, y=y)
