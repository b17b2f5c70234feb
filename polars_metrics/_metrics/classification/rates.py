"""The rates of a confusion matrix."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from dataclasses import replace
from functools import partial

from polars_metrics._inference.counts import Rate
from polars_metrics._inference.estimators import Estimator
from polars_metrics._inputs.columns import IntoColumn
from polars_metrics._inputs.labels import class_labels, decisions
from polars_metrics._inputs.options import Label
from polars_metrics._inputs.outcomes import EventBy, Outcome
from polars_metrics._inputs.rows import Rows
from polars_metrics._inputs.weights import Weight
from polars_metrics._metrics.call import Recipe
from polars_metrics._metrics.classification.labelling import (
    Average,
    Labelling,
    Threshold,
    of_decisions,
    share_of,
)
from polars_metrics._metrics.method import Family, alias

_rate = partial(of_decisions, bounds=(0, 1), shape="wilson")


def _accuracy_of_classes(rows: Rows, classes: Sequence[Label] | None) -> Estimator:
    truth, guess = class_labels(rows, classes)
    return share_of(rows, truth == guess)


class Rates(Family):
    @_rate("Selection rate", audited=True, needs_outcome=False, keeps_nulls=("y",))
    def selection_rate(
        self,
        y: Outcome | None = None,
        *,
        threshold: Threshold | None = None,
        positive: Label | None = None,
        weight: Weight | None = None,
        ci: float | None = None,
        versus: IntoColumn | None = None,
        cluster: IntoColumn | None = None,
    ) -> Recipe:
        """The share of rows that are predicted positive, whether or not their outcome is known.

        `(TP + FP) / n`, from 0 to 1. Null for an empty group. The interval is Wilson's. With weights or
        clusters, it uses the effective sample size.

        Parameters
        ----------
        y
            The truth, which changes nothing. If it is given, its labels are checked against `positive`.

        References
        ----------
        Feldman M, Friedler SA, Moeller J, Scheidegger C, Venkatasubramanian S (2015). Certifying and removing
        disparate impact. Proceedings of the 21st ACM SIGKDD International Conference on Knowledge Discovery
        and Data Mining, 259-268.

        Wilson EB (1927). Probable inference, the law of succession, and statistical inference. Journal of the
        American Statistical Association 22, 209-212.

        Examples
        --------
        >>> df = pl.DataFrame({"y": [1, 1, 1, 0, 0, 0, 0], "p": [0.9, 0.7, 0.3, 0.8, 0.6, 0.2, 0.1]})
        >>> round(df.select(pl.col("p").metrics.selection_rate()).item(), 4)
        0.5714
        """
        labels = Labelling(None if isinstance(y, EventBy) else y, threshold, positive)
        return labels.recipe(lambda rows, cut: share_of(rows, decisions(rows, cut)[1]))

    @_rate("Accuracy", best=1, reported=True, audited=True, by_class=(None,))
    def accuracy(
        self,
        y: Outcome,
        *,
        threshold: Threshold | None = None,
        positive: Label | None = None,
        multiclass: bool = False,
        classes: Iterable[Label] | None = None,
        weight: Weight | None = None,
        ci: float | None = None,
        versus: IntoColumn | None = None,
        cluster: IntoColumn | None = None,
    ) -> Recipe:
        """The share of rows that are classified correctly.

        `(TP + TN) / n`, from 0 to 1. Null for an empty group. The interval is Wilson's. With weights or
        clusters, it uses the effective sample size.

        References
        ----------
        Sokolova M, Lapalme G (2009). A systematic analysis of performance measures for classification tasks.
        Information Processing & Management 45, 427-437.

        Wilson EB (1927). Probable inference, the law of succession, and statistical inference. Journal of the
        American Statistical Association 22, 209-212.

        Examples
        --------
        >>> df = pl.DataFrame({"y": [1, 1, 1, 0, 0, 0, 0], "p": [0.9, 0.7, 0.3, 0.8, 0.6, 0.2, 0.1]})
        >>> round(df.select(pl.col("p").metrics.accuracy("y")).item(), 4)
        0.5714
        """
        function = Rate(("tp", "tn"), ("fp", "fn"))
        return Labelling(y, threshold, positive).either(function, _accuracy_of_classes, multiclass, classes)

    @_rate(
        "Sensitivity",
        best=1,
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
    ) -> Recipe:
        """The true positive rate: the share of the positives that are predicted positive.

        `TP / (TP + FN)`, from 0 to 1. Null without positives. The interval is Wilson's. With weights or
        clusters, it uses the effective sample size.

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
        return Labelling(y, threshold, positive).averaged(Rate(("tp",), ("fn",)), average, classes)

    recall = alias(sensitivity, "recall", "Recall")

    @_rate("Specificity", best=1, reported=True, known_as=("tnr", "true_negative_rate", "spec"))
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
    ) -> Recipe:
        """The true negative rate: the share of the negatives that are predicted negative.

        `TN / (TN + FP)`, from 0 to 1. Null without negatives. The interval is Wilson's. With weights or
        clusters, it uses the effective sample size.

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
        return Labelling(y, threshold, positive).binary(Rate(("tn",), ("fp",)))

    @_rate("False positive rate", best=0, audited=True, known_as=("false_positive_rate",))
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
    ) -> Recipe:
        """The false positive rate, 1 - specificity.

        `FP / (FP + TN)`, from 0 to 1. Null without negatives. The interval is Wilson's. With weights or
        clusters, it uses the effective sample size.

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
        return Labelling(y, threshold, positive).binary(Rate(("fp",), ("tn",)))

    @_rate("False negative rate", best=0, known_as=("false_negative_rate",))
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
    ) -> Recipe:
        """The false negative rate, 1 - sensitivity.

        `FN / (FN + TP)`, from 0 to 1. Null without positives. The interval is Wilson's. With weights or
        clusters, it uses the effective sample size.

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
        return Labelling(y, threshold, positive).binary(Rate(("fn",), ("tp",)))

    @_rate(
        "PPV", best=1, reported=True, audited=True, by_class=(None,), known_as=("positive_predictive_value",)
    )
    def ppv(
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
    ) -> Recipe:
        """The share of the predicted positives that are right: the positive predictive value.

        `TP / (TP + FP)`, from 0 to 1. Null if nothing is predicted positive. The interval is Wilson's. With
        weights or clusters, it uses the effective sample size.

        References
        ----------
        Altman DG, Bland JM (1994). Diagnostic tests 2: predictive values. BMJ 309, 102.

        Wilson EB (1927). Probable inference, the law of succession, and statistical inference. Journal of the
        American Statistical Association 22, 209-212.

        Examples
        --------
        >>> df = pl.DataFrame({"y": [1, 1, 1, 0, 0, 0, 0], "p": [0.9, 0.7, 0.3, 0.8, 0.6, 0.2, 0.1]})
        >>> round(df.select(pl.col("p").metrics.ppv("y")).item(), 4)
        0.5
        """
        return Labelling(y, threshold, positive).averaged(Rate(("tp",), ("fp",)), average, classes)

    precision = alias(ppv, "precision", "Precision")

    @_rate("NPV", best=1, reported=True, audited=True, known_as=("negative_predictive_value",))
    def npv(
        self,
        y: Outcome,
        *,
        threshold: Threshold | None = None,
        positive: Label | None = None,
        weight: Weight | None = None,
        ci: float | None = None,
        versus: IntoColumn | None = None,
        cluster: IntoColumn | None = None,
    ) -> Recipe:
        """The share of the predicted negatives that are right: the negative predictive value.

        `TN / (TN + FN)`, from 0 to 1. Null if nothing is predicted negative. The interval is Wilson's. With
        weights or clusters, it uses the effective sample size.

        References
        ----------
        Altman DG, Bland JM (1994). Diagnostic tests 2: predictive values. BMJ 309, 102.

        Wilson EB (1927). Probable inference, the law of succession, and statistical inference. Journal of the
        American Statistical Association 22, 209-212.

        Examples
        --------
        >>> df = pl.DataFrame({"y": [1, 1, 1, 0, 0, 0, 0], "p": [0.9, 0.7, 0.3, 0.8, 0.6, 0.2, 0.1]})
        >>> round(df.select(pl.col("p").metrics.npv("y")).item(), 4)
        0.6667
        """
        return Labelling(y, threshold, positive).binary(Rate(("tn",), ("fn",)))

    @_rate("False discovery rate", best=0)
    def false_discovery_rate(
        self,
        y: Outcome,
        *,
        threshold: Threshold | None = None,
        positive: Label | None = None,
        weight: Weight | None = None,
        ci: float | None = None,
        versus: IntoColumn | None = None,
        cluster: IntoColumn | None = None,
    ) -> Recipe:
        """The share of the rows predicted positive that are negative: 1 - PPV.

        `FP / (TP + FP)`, from 0 to 1. Null if no row is predicted positive. The interval is Wilson's. With
        weights or clusters, it uses the effective sample size.

        References
        ----------
        Wilson EB (1927). Probable inference, the law of succession, and statistical inference. Journal of the
        American Statistical Association 22, 209-212.

        Examples
        --------
        >>> df = pl.DataFrame({"y": [1, 1, 1, 0, 0, 0, 0], "p": [0.9, 0.7, 0.3, 0.8, 0.6, 0.2, 0.1]})
        >>> round(df.select(pl.col("p").metrics.false_discovery_rate("y")).item(), 4)
        0.5
        """
        return Labelling(y, threshold, positive).binary(Rate(("fp",), ("tp",)))

    @_rate("False omission rate", best=0)
    def false_omission_rate(
        self,
        y: Outcome,
        *,
        threshold: Threshold | None = None,
        positive: Label | None = None,
        weight: Weight | None = None,
        ci: float | None = None,
        versus: IntoColumn | None = None,
        cluster: IntoColumn | None = None,
    ) -> Recipe:
        """The share of the rows predicted negative that are positive: 1 - NPV.

        `FN / (FN + TN)`, from 0 to 1. Null if no row is predicted negative. The interval is Wilson's. With
        weights or clusters, it uses the effective sample size.

        References
        ----------
        Wilson EB (1927). Probable inference, the law of succession, and statistical inference. Journal of the
        American Statistical Association 22, 209-212.

        Examples
        --------
        >>> df = pl.DataFrame({"y": [1, 1, 1, 0, 0, 0, 0], "p": [0.9, 0.7, 0.3, 0.8, 0.6, 0.2, 0.1]})
        >>> round(df.select(pl.col("p").metrics.false_omission_rate("y")).item(), 4)
        0.3333
        """
        return Labelling(y, threshold, positive).binary(Rate(("fn",), ("tn",)))

    @_rate("Prevalence", needs_threshold=False)
    def prevalence(
        self,
        y: Outcome,
        *,
        threshold: Threshold | None = None,
        positive: Label | None = None,
        weight: Weight | None = None,
        ci: float | None = None,
        versus: IntoColumn | None = None,
        cluster: IntoColumn | None = None,
    ) -> Recipe:
        """The share of rows whose true label is positive, among the rows that have a prediction.

        `(TP + FN) / n`, from 0 to 1, whatever the threshold. Null for an empty group. The interval is
        Wilson's. With weights or clusters, it uses the effective sample size.

        References
        ----------
        Wilson EB (1927). Probable inference, the law of succession, and statistical inference. Journal of the
        American Statistical Association 22, 209-212.

        Examples
        --------
        >>> df = pl.DataFrame({"y": [1, 1, 1, 0, 0, 0, 0], "p": [0.9, 0.7, 0.3, 0.8, 0.6, 0.2, 0.1]})
        >>> round(df.select(pl.col("p").metrics.prevalence("y")).item(), 4)
        0.4286
        """
        # The prediction is checked but not used, so two models differ by exactly 0.
        return Labelling(y, threshold, positive).recipe(
            lambda rows, cut: replace(share_of(rows, decisions(rows, cut)[0]), step=0)
        )
