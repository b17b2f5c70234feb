"""How well predicted labels agree with the true ones, whatever the sizes of the classes."""

from __future__ import annotations

from collections.abc import Iterable
from functools import partial
from typing import Literal

from polars_metrics._core.totals import Total
from polars_metrics._inputs import options
from polars_metrics._inputs.columns import IntoColumn
from polars_metrics._inputs.options import Label, OptionError
from polars_metrics._inputs.outcomes import Outcome
from polars_metrics._inputs.weights import Weight
from polars_metrics._metrics.call import Recipe
from polars_metrics._metrics.classification.labelling import Average, Labelling, Threshold, of_decisions
from polars_metrics._metrics.classification.multiclass import PerClass, of_classes
from polars_metrics._metrics.classification.ordered import ordered_kappa
from polars_metrics._metrics.method import Family

_agreement = partial(of_decisions, bounds=(0, 1), best=1, shape="padded")


def _f_score(tp: Total, fp: Total, fn: Total, tn: Total, *, beta: float) -> Total:
    hits = (1 + beta**2) * tp
    return hits / (hits + beta**2 * fn + fp)


def _disagreement(each: PerClass, first: Total, second: Total) -> Total:
    """The chance that labels drawn independently from two distributions differ; exactly 0 if they cannot."""
    return each.sum(first) * each.sum(second) - each.sum(first * second)


def _beyond_chance(each: PerClass) -> Total:
    return each.sum(each.hits) * each.sum(each.actual) - each.sum(each.actual * each.predicted)


class Agreement(Family):
    @_agreement("F1", reported=True, by_class=(None, "macro", "weighted"), known_as=("f_meas", "f_measure"))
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
    ) -> Recipe:
        """The harmonic mean of sensitivity and PPV.

        `2 TP / (2 TP + FP + FN)`, from 0 to 1. Null if no row is positive or predicted positive.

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
        return Labelling(y, threshold, positive).averaged(partial(_f_score, beta=1), average, classes)

    @_agreement("F-beta")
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
    ) -> Recipe:
        """The weighted harmonic mean of sensitivity and PPV.

        `(1 + b²) TP / ((1 + b²) TP + b² FN + FP)`, from 0 to 1. Null if no row is positive or predicted
        positive.

        Parameters
        ----------
        beta
            How many times more sensitivity matters than PPV; positive.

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
        function = partial(_f_score, beta=options.number("beta", beta, 0, 1e100, "()"))
        return Labelling(y, threshold, positive).averaged(function, average, classes)

    @_agreement("Jaccard index", known_as=("iou", "critical_success_index", "threat"))
    def jaccard(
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
        """The rows that are both positive and predicted positive, as a share of those that are either.

        `TP / (TP + FP + FN)`, from 0 to 1: the intersection over the union. Null if no row is positive or
        predicted positive.

        References
        ----------
        Jaccard P (1912). The distribution of the flora in the alpine zone. New Phytologist 11, 37-50.

        Examples
        --------
        >>> df = pl.DataFrame({"y": [1, 1, 1, 0, 0, 0, 0], "p": [0.9, 0.7, 0.3, 0.8, 0.6, 0.2, 0.1]})
        >>> round(df.select(pl.col("p").metrics.jaccard("y")).item(), 4)
        0.4
        """
        labels = Labelling(y, threshold, positive)
        return labels.averaged(lambda tp, fp, fn, tn: tp / (tp + fp + fn), average, classes)

    @_agreement("Balanced accuracy")
    def balanced_accuracy(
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
        """The mean of sensitivity and specificity.

        From 0 to 1, with chance at 0.5. Null if a class is absent. With `multiclass`, it is the mean
        sensitivity of the classes that occur in the group's true labels.

        References
        ----------
        Brodersen KH, Ong CS, Stephan KE, Buhmann JM (2010). The balanced accuracy and its posterior
        distribution. Proceedings of the 20th International Conference on Pattern Recognition, 3121-3124.

        Examples
        --------
        >>> df = pl.DataFrame({"y": [1, 1, 1, 0, 0, 0, 0], "p": [0.9, 0.7, 0.3, 0.8, 0.6, 0.2, 0.1]})
        >>> round(df.select(pl.col("p").metrics.balanced_accuracy("y")).item(), 4)
        0.5833
        """

        def binary(tp: Total, fp: Total, fn: Total, tn: Total) -> Total:
            return (tp / (tp + fn) + tn / (tn + fp)) / 2

        def several(each: PerClass) -> Total:
            return each.sum((each.hits / each.actual).or_zero()) / each.count(each.actual.expr > 0)

        of_several = partial(of_classes, function=several, equal=True)
        return Labelling(y, threshold, positive).either(binary, of_several, multiclass, classes)

    @_agreement("MCC", bounds=(-1, 1), known_as=("matthews_corrcoef", "matthews_correlation"))
    def mcc(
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
        """Matthews' correlation between the true and the predicted labels.

        `(TP TN - FP FN) / sqrt((TP + FP)(TP + FN)(TN + FP)(TN + FN))`, from -1 to 1. Null if the truth or
        the prediction has only one class.

        References
        ----------
        Matthews BW (1975). Comparison of the predicted and observed secondary structure of T4 phage lysozyme.
        Biochimica et Biophysica Acta 405, 442-451.

        Gorodkin J (2004). Comparing two K-category assignments by a K-category correlation coefficient.
        Computational Biology and Chemistry 28, 367-374.

        Examples
        --------
        >>> df = pl.DataFrame({"y": [1, 1, 1, 0, 0, 0, 0], "p": [0.9, 0.7, 0.3, 0.8, 0.6, 0.2, 0.1]})
        >>> round(df.select(pl.col("p").metrics.mcc("y")).item(), 4)
        0.1667
        """

        def binary(tp: Total, fp: Total, fn: Total, tn: Total) -> Total:
            # Youden's index times markedness is the squared correlation. No product in it can overflow.
            youden = tp / (tp + fn) - fp / (fp + tn)
            return (youden * ((tp + fn) / (tp + fp) * ((fp + tn) / (fn + tn))).sqrt()).in_range(-1, 1)

        def several(each: PerClass) -> Total:
            spread = _disagreement(each, each.actual, each.actual) * _disagreement(
                each, each.predicted, each.predicted
            )
            return (_beyond_chance(each) / spread.sqrt()).in_range(-1, 1)

        of_several = partial(of_classes, function=several, chance_corrected=True)
        return Labelling(y, threshold, positive).either(binary, of_several, multiclass, classes)

    @_agreement("Cohen's kappa", bounds=(-1, 1), known_as=("kappa", "kap"))
    def cohen_kappa(
        self,
        y: Outcome,
        *,
        threshold: Threshold | None = None,
        positive: Label | None = None,
        multiclass: bool = False,
        classes: Iterable[Label] | None = None,
        penalty: Literal["linear", "quadratic"] | None = None,
        weight: Weight | None = None,
        ci: float | None = None,
        versus: IntoColumn | None = None,
        cluster: IntoColumn | None = None,
    ) -> Recipe:
        """The agreement of the true and the predicted labels beyond chance.

        `(accuracy - chance) / (1 - chance)`, from -1 to 1, where chance is the accuracy of independent labels
        with the same frequencies. Null if truth and prediction are all one class. With `penalty`, it is
        Cohen's weighted kappa, `1 - observed cost / expected cost`, where the expected cost is that of
        independent labels.

        Parameters
        ----------
        penalty
            For ordered `classes`: the cost of an error is the distance between the true and the predicted
            class in that order, or the square of that distance.

        References
        ----------
        Cohen J (1960). A coefficient of agreement for nominal scales. Educational and Psychological
        Measurement 20, 37-46.

        Cohen J (1968). Weighted kappa: nominal scale agreement with provision for scaled disagreement or
        partial credit. Psychological Bulletin 70, 213-220.

        Examples
        --------
        >>> df = pl.DataFrame({"y": [1, 1, 1, 0, 0, 0, 0], "p": [0.9, 0.7, 0.3, 0.8, 0.6, 0.2, 0.1]})
        >>> round(df.select(pl.col("p").metrics.cohen_kappa("y")).item(), 4)
        0.16
        >>> grades = pl.DataFrame({"y": [1, 2, 3, 3], "p": [1, 3, 3, 2]})
        >>> kappa = pl.col("p").metrics.cohen_kappa("y", classes=[1, 2, 3], penalty="quadratic")
        >>> round(grades.select(kappa).item(), 4)
        0.6364
        """

        def binary(tp: Total, fp: Total, fn: Total, tn: Total) -> Total:
            n = (tp + fp + fn + tn).constant()
            return 2 * (tp / n * tn - fp / n * fn) / ((tp + fp) / n * (fp + tn) + (tp + fn) / n * (fn + tn))

        def several(each: PerClass) -> Total:
            return (_beyond_chance(each) / _disagreement(each, each.actual, each.predicted)).in_range(-1, 1)

        of_several = partial(of_classes, function=several, chance_corrected=True)
        if penalty is not None:
            linear = options.choice("penalty", penalty, "linear", "quadratic") == "linear"
            if classes is None:
                raise OptionError("`penalty` needs the order of the labels. Give it as `classes=`.")
            of_several = partial(ordered_kappa, power=1 if linear else 2)
        return Labelling(y, threshold, positive).either(binary, of_several, multiclass, classes)
