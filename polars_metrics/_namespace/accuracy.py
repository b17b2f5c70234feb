"""The confusion matrix, and the shares of rows that are classified correctly."""

from __future__ import annotations

from collections.abc import Iterable
from functools import partial

import polars as pl

from polars_metrics._inputs import options
from polars_metrics._inputs.columns import IntoColumn
from polars_metrics._inputs.options import Label
from polars_metrics._inputs.outcomes import Outcome
from polars_metrics._inputs.weights import Weight
from polars_metrics._metrics import matrix, top_k
from polars_metrics._metrics import multiclass as many
from polars_metrics._metrics import threshold as binary
from polars_metrics._namespace.base import Asked, Base, metric
from polars_metrics._namespace.decision_options import Labelling, Threshold


class AccuracyMetrics(Base):
    @metric("Confusion matrix", "classification", "decision", gives="struct", streams=True)
    def confusion_matrix(
        self,
        y: Outcome,
        *,
        threshold: Threshold | None = None,
        positive: Label | None = None,
        classes: Iterable[Label] | None = None,
        weight: Weight | None = None,
    ) -> pl.Expr:
        """The counts of true and false positives and negatives, or of each pair of `classes`.

        A Struct `tp, fp, fn, tn`. With `classes` (at most 3,000), it is a List of Struct
        `actual, predicted, n`. The list holds every cell, sorted by the actual and then the predicted class,
        in the order of `classes`. Counts are Int64, or Float64 with weights. An empty group has zeros.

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
        classes
            The labels of several classes, in the order of the table; any other label is an error. The
            prediction is a label, or a List or Array of scores in this order. The class with the highest
            score is predicted, or the first of them if several tie.
        weight
            Sampling weights, finite and not negative. Rows of weight 0 are left out, as are rows with a null
            in any input. For frequency weights (counts of identical rows), give `pm.frequency`.

        References
        ----------
        Fawcett T (2006). An introduction to ROC analysis. Pattern Recognition Letters 27, 861-874.

        Examples
        --------
        >>> df = pl.DataFrame({"y": [1, 1, 1, 0, 0, 0, 0], "p": [0.9, 0.7, 0.3, 0.8, 0.6, 0.2, 0.1]})
        >>> df.select(pl.col("p").metrics.confusion_matrix("y")).unnest("confusion_matrix")
        shape: (1, 4)
        ┌─────┬─────┬─────┬─────┐
        │ tp  ┆ fp  ┆ fn  ┆ tn  │
        │ --- ┆ --- ┆ --- ┆ --- │
        │ i64 ┆ i64 ┆ i64 ┆ i64 │
        ╞═════╪═════╪═════╪═════╡
        │ 2   ┆ 2   ┆ 1   ┆ 2   │
        └─────┴─────┴─────┴─────┘
        >>> pets = pl.DataFrame({"y": ["cat", "cat", "dog"], "p": ["cat", "dog", "dog"]})
        >>> cells = pets.select(pl.col("p").metrics.confusion_matrix("y", classes=["cat", "dog"]))
        >>> cells.explode("confusion_matrix").unnest("confusion_matrix").rows()
        [('cat', 'cat', 1), ('cat', 'dog', 1), ('dog', 'cat', 0), ('dog', 'dog', 1)]
        """
        labels = Labelling(threshold, positive)
        if classes is None:
            formula = partial(binary.confusion_matrix, cut=labels.hinting("`classes=`"))
        else:
            listed = options.sequence("classes", labels.classes(classes), 2, matrix.MAX_CLASSES)
            formula = partial(matrix.confusion_matrix, classes=listed)
        return self._build("confusion_matrix", formula, weight, labels.inputs, y=y)

    @metric(
        "Accuracy",
        "classification",
        "decision",
        bounds=(0, 1),
        best=1,
        shape="wilson",
        streams=True,
        reported=True,
        audited=True,
        by_class=(None,),
    )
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
    ) -> pl.Expr:
        """The share of rows that are classified correctly.

        `(TP + TN) / n`, from 0 to 1. Null for an empty group. The interval is Wilson's. With weights or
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
        labels = Labelling(threshold, positive)
        statistic = labels.either(binary.ACCURACY, partial(many.accuracy), multiclass, classes)
        return self._infer("accuracy", statistic, Asked(weight, ci, versus, cluster), labels.inputs, y=y)

    @metric("Top-k accuracy", "classification", "score", bounds=(0, 1), best=1, shape="wilson", streams=True)
    def top_k_accuracy(
        self,
        y: IntoColumn,
        *,
        classes: Iterable[Label],
        k: int,
        weight: Weight | None = None,
        ci: float | None = None,
        versus: IntoColumn | None = None,
        cluster: IntoColumn | None = None,
    ) -> pl.Expr:
        """The share of rows whose class is among the `k` highest scores.

        From 0 to 1. Ties get partial credit, as if they were broken at random. If `a` classes score above the
        true class and `t` have its score (itself included), the row counts `(k - a) / t`, clipped to [0, 1].
        Null for an empty group. The interval is Wilson's, on the effective sample size.

        Parameters
        ----------
        y
            The truth: a column name or an expression.
        classes
            The labels of the classes, in the order of the scores in each List or Array.
        k
            How many of the highest scores count. Scores that tie at rank `k` get partial credit, as if the
            ties were broken at random.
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
        Russakovsky O et al. (2015). ImageNet large scale visual recognition challenge. International Journal
        of Computer Vision 115, 211-252.

        Examples
        --------
        >>> df = pl.DataFrame({"y": ["a", "c"], "p": [[0.3, 0.6, 0.1], [0.8, 0.1, 0.1]]})
        >>> df.select(pl.col("p").metrics.top_k_accuracy("y", classes=["a", "b", "c"], k=2)).item()
        0.75
        """
        listed = options.classes(classes)
        k = min(options.integer("k", k, 1), len(listed))
        statistic = partial(top_k.top_k_accuracy, classes=listed, k=k)
        return self._infer("top_k_accuracy", statistic, Asked(weight, ci, versus, cluster), y=y)
