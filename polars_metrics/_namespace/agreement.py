"""How well predicted labels agree with the true ones, whatever the sizes of the classes."""

from __future__ import annotations

from collections.abc import Iterable
from functools import partial
from typing import Literal

import polars as pl

from polars_metrics._inputs import options
from polars_metrics._inputs.columns import IntoColumn
from polars_metrics._inputs.options import Label, OptionError
from polars_metrics._inputs.outcomes import Outcome
from polars_metrics._inputs.weights import Weight
from polars_metrics._metrics import multiclass as many
from polars_metrics._metrics import ordered
from polars_metrics._metrics import threshold as binary
from polars_metrics._namespace.base import Asked, Base, metric
from polars_metrics._namespace.decision_options import Labelling, Threshold


class AgreementMetrics(Base):
    @metric(
        "Balanced accuracy",
        "classification",
        "decision",
        bounds=(0, 1),
        best=1,
        shape="transformed",
        streams=True,
    )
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
    ) -> pl.Expr:
        """The mean of sensitivity and specificity.

        From 0 to 1, with chance at 0.5. Null if a class is absent. With `multiclass`, it is the mean
        sensitivity of the classes that occur in the group's true labels.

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
        multiclass
            Compare predicted labels of any number of classes.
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
        Brodersen KH, Ong CS, Stephan KE, Buhmann JM (2010). The balanced accuracy and its posterior
        distribution. Proceedings of the 20th International Conference on Pattern Recognition, 3121-3124.

        Examples
        --------
        >>> df = pl.DataFrame({"y": [1, 1, 1, 0, 0, 0, 0], "p": [0.9, 0.7, 0.3, 0.8, 0.6, 0.2, 0.1]})
        >>> round(df.select(pl.col("p").metrics.balanced_accuracy("y")).item(), 4)
        0.5833
        """
        labels = Labelling(threshold, positive)
        statistic = labels.either(
            binary.balanced_accuracy,
            partial(many.of_classes, function=many.balanced_accuracy, equal=True),
            multiclass,
            classes,
        )
        return self._infer(
            "balanced_accuracy", statistic, Asked(weight, ci, versus, cluster), labels.inputs, y=y
        )

    @metric(
        "MCC",
        "classification",
        "decision",
        bounds=(-1, 1),
        best=1,
        shape="transformed",
        streams=True,
        known_as=("matthews_corrcoef", "matthews_correlation"),
    )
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
    ) -> pl.Expr:
        """Matthews' correlation between the true and the predicted labels.

        `(TP TN - FP FN) / sqrt((TP + FP)(TP + FN)(TN + FP)(TN + FN))`, from -1 to 1. Null if the truth or
        the prediction has only one class.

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
        multiclass
            Compare predicted labels of any number of classes.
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
        labels = Labelling(threshold, positive)
        statistic = labels.either(
            binary.mcc, partial(many.of_classes, function=many.mcc, beyond_chance=True), multiclass, classes
        )
        return self._infer("mcc", statistic, Asked(weight, ci, versus, cluster), labels.inputs, y=y)

    @metric(
        "Cohen's kappa",
        "classification",
        "decision",
        bounds=(-1, 1),
        best=1,
        shape="transformed",
        streams=True,
        known_as=("kappa", "kap"),
    )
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
    ) -> pl.Expr:
        """The agreement of the true and the predicted labels beyond chance.

        `(accuracy - chance) / (1 - chance)`, from -1 to 1, where chance is the accuracy of independent labels
        with the same frequencies. Null if truth and prediction are all one class. With `penalty`, it is
        Cohen's weighted kappa, `1 - observed cost / expected cost`, where the expected cost is that of
        independent labels.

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
        multiclass
            Compare predicted labels of any number of classes.
        classes
            The labels of several classes; any other label is an error. The prediction is a label, or a List
            or Array of scores in this order. The class with the highest score is predicted, or the first of
            them if several tie. A macro average is then over all of `classes`.
        penalty
            For ordered `classes`: the cost of an error is the distance between the true and the predicted
            class in that order, or the square of that distance.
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
        labels = Labelling(threshold, positive)
        several = partial(many.of_classes, function=many.cohen_kappa, beyond_chance=True)
        if penalty is not None:
            linear = options.choice("penalty", penalty, "linear", "quadratic") == "linear"
            if classes is None:
                raise OptionError("`penalty` needs the order of the labels. Give it as `classes=`.")
            several = partial(ordered.cohen_kappa, power=1 if linear else 2)
        statistic = labels.either(binary.cohen_kappa, several, multiclass, classes)
        return self._infer("cohen_kappa", statistic, Asked(weight, ci, versus, cluster), labels.inputs, y=y)
