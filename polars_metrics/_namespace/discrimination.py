"""How well scores order the classes."""

from __future__ import annotations

from collections.abc import Callable, Iterable
from functools import partial
from typing import Literal

import polars as pl

from polars_metrics._core.binding import Table
from polars_metrics._inference.driver import Statistic
from polars_metrics._inference.estimators import Estimator, Fit
from polars_metrics._inputs import options
from polars_metrics._inputs.columns import IntoColumn
from polars_metrics._inputs.options import Label, OptionError
from polars_metrics._inputs.outcomes import Outcome
from polars_metrics._inputs.weights import Weight
from polars_metrics._metrics import against_rest, discrimination
from polars_metrics._namespace.base import Asked, Base, Interval, metric
from polars_metrics._namespace.decision_options import listed_classes


class DiscriminationMetrics(Base):
    @metric(
        "AUC",
        "classification",
        "score",
        bounds=(0, 1),
        best=1,
        shape="normal",
        reported=True,
        by_class=(None,),
        known_as=("roc_auc", "auroc", "roc_auc_ovr", "roc_auc_ovo", "auc_roc", "area_under_roc"),
    )
    def auc(
        self,
        y: Outcome,
        *,
        positive: Label | None = None,
        classes: Iterable[Label] | None = None,
        average: Literal["macro", "weighted", "hand_till"] | None = None,
        weight: Weight | None = None,
        ci: float | None = None,
        versus: IntoColumn | None = None,
        cluster: IntoColumn | None = None,
        interval: Interval = "normal",
    ) -> pl.Expr:
        """The area under the ROC curve.

        The chance that a positive scores higher than a negative, with ties counting half. From 0 to 1, with
        chance at 0.5. Null if a class is absent. For two classes and unweighted, independent rows, the
        interval and the paired test are DeLong's.

        Parameters
        ----------
        y
            The truth: a column name, an expression, or for a censored outcome a `pm.event_by`.
        positive
            The label of the positive class, needed unless the labels are Boolean or 0/1. All other labels in
            a group must be one and the same.
        classes
            The labels of several classes. The prediction is then a List or Array of their scores, in this
            order.
        average
            Required with `classes`. `"macro"` and `"weighted"` average each class against the rest, equally
            or by its share of the truth; `"hand_till"` averages over pairs of classes. `"macro"` is null if a
            class is absent from the group, and the others use the classes present.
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
        interval
            `"normal"` is symmetric, as in R. `"logit"` covers better near the ends of the range. The interval
            of a difference is always symmetric.

        References
        ----------
        Hanley JA, McNeil BJ (1982). The meaning and use of the area under a receiver operating characteristic
        (ROC) curve. Radiology 143, 29-36.

        DeLong ER, DeLong DM, Clarke-Pearson DL (1988). Comparing the areas under two or more correlated
        receiver operating characteristic curves: a nonparametric approach. Biometrics 44, 837-845.

        Hand DJ, Till RJ (2001). A simple generalisation of the area under the ROC curve for multiple class
        classification problems. Machine Learning 45, 171-186.

        Examples
        --------
        >>> df = pl.DataFrame({"y": [1, 1, 1, 0, 0, 0, 0], "p": [0.9, 0.7, 0.3, 0.8, 0.6, 0.2, 0.1]})
        >>> round(df.select(pl.col("p").metrics.auc("y")).item(), 4)
        0.75
        """
        statistic = _of_scores(
            discrimination.auc, discrimination.fit_auc, positive, classes, average, "hand_till"
        )
        return self._infer("auc", statistic, Asked(weight, ci, versus, cluster, interval), y=y)

    @metric("Partial AUC", "classification", "score", bounds=(0, 1), best=1, shape="transformed")
    def partial_auc(
        self,
        y: Outcome,
        *,
        max_fpr: float,
        standardize: bool = True,
        positive: Label | None = None,
        weight: Weight | None = None,
        ci: float | None = None,
        versus: IntoColumn | None = None,
        cluster: IntoColumn | None = None,
    ) -> pl.Expr:
        """The area under the ROC curve up to a false positive rate.

        With m = `max_fpr`, the raw area A is from 0 to m. McClish's standardised area is
        `(1 + (A - m²/2) / (m - m²/2)) / 2`, which is below 0.5 for a model worse than chance. Null if a class
        is absent.

        Parameters
        ----------
        y
            The truth: a column name, an expression, or for a censored outcome a `pm.event_by`.
        max_fpr
            The false positive rate up to which the area is taken, in (0, 1].
        standardize
            Rescale the area so that chance is 0.5 and a perfect model 1.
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
        McClish DK (1989). Analyzing a portion of the ROC curve. Medical Decision Making 9, 190-195.

        Examples
        --------
        >>> df = pl.DataFrame({"y": [1, 1, 1, 0, 0, 0, 0], "p": [0.9, 0.7, 0.3, 0.8, 0.6, 0.2, 0.1]})
        >>> round(df.select(pl.col("p").metrics.partial_auc("y", max_fpr=0.4)).item(), 4)
        0.6615
        """
        statistic = partial(
            discrimination.partial_auc,
            positive=options.positive(positive),
            max_fpr=options.number("max_fpr", max_fpr, 0, 1, "(]"),
            standardize=options.flag("standardize", standardize),
        )
        return self._infer("partial_auc", statistic, Asked(weight, ci, versus, cluster), y=y)

    @metric("Gini", "classification", "score", bounds=(-1, 1), best=1, shape="normal")
    def gini(
        self,
        y: Outcome,
        *,
        positive: Label | None = None,
        weight: Weight | None = None,
        ci: float | None = None,
        versus: IntoColumn | None = None,
        cluster: IntoColumn | None = None,
        interval: Interval = "normal",
    ) -> pl.Expr:
        """The Gini coefficient of a score, also called Somers' D.

        `2 AUC - 1`, from -1 to 1. Null if a class is absent.

        Parameters
        ----------
        y
            The truth: a column name, an expression, or for a censored outcome a `pm.event_by`.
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
        interval
            `"normal"` is symmetric, as in R. `"logit"` covers better near the ends of the range. The interval
            of a difference is always symmetric.

        References
        ----------
        Somers RH (1962). A new asymmetric measure of association for ordinal variables. American Sociological
        Review 27, 799-811.

        Fawcett T (2006). An introduction to ROC analysis. Pattern Recognition Letters 27, 861-874.

        Examples
        --------
        >>> df = pl.DataFrame({"y": [1, 1, 1, 0, 0, 0, 0], "p": [0.9, 0.7, 0.3, 0.8, 0.6, 0.2, 0.1]})
        >>> round(df.select(pl.col("p").metrics.gini("y")).item(), 4)
        0.5
        """
        statistic = partial(discrimination.gini, positive=options.positive(positive))
        return self._infer("gini", statistic, Asked(weight, ci, versus, cluster, interval), y=y)

    @metric("KS", "classification", "score", bounds=(0, 1), best=1)
    def ks(self, y: Outcome, *, positive: Label | None = None, weight: Weight | None = None) -> pl.Expr:
        """The Kolmogorov-Smirnov distance between the scores of the two classes.

        The largest `|TPR - FPR|` over all thresholds, from 0 to 1. Null if a class is absent.

        Parameters
        ----------
        y
            The truth: a column name, an expression, or for a censored outcome a `pm.event_by`.
        positive
            The label of the positive class, needed unless the labels are Boolean or 0/1. All other labels in
            a group must be one and the same.
        weight
            Sampling weights, finite and not negative. Rows of weight 0 are left out, as are rows with a null
            in any input. For frequency weights (counts of identical rows), give `pm.frequency`.

        References
        ----------
        Adeodato P, Melo S (2016). On the equivalence between Kolmogorov-Smirnov and ROC curve metrics for
        binary classification. arXiv preprint.

        Examples
        --------
        >>> df = pl.DataFrame({"y": [1, 1, 1, 0, 0, 0, 0], "p": [0.9, 0.7, 0.3, 0.8, 0.6, 0.2, 0.1]})
        >>> round(df.select(pl.col("p").metrics.ks("y")).item(), 4)
        0.5
        """
        formula = partial(discrimination.ks, positive=options.positive(positive))
        return self._build("ks", formula, weight, y=y)

    @metric(
        "Average precision",
        "classification",
        "score",
        bounds=(0, 1),
        best=1,
        shape="wilson",
        reported=True,
        known_as=("pr_auc", "auprc", "aucpr", "ap"),
    )
    def average_precision(
        self,
        y: Outcome,
        *,
        positive: Label | None = None,
        classes: Iterable[Label] | None = None,
        average: Literal["macro", "weighted"] | None = None,
        weight: Weight | None = None,
        ci: float | None = None,
        versus: IntoColumn | None = None,
        cluster: IntoColumn | None = None,
    ) -> pl.Expr:
        """The average precision: the area under the precision-recall curve, without interpolation.

        The sum, over the distinct scores, of precision times the gain in recall. From 0 to 1, with chance
        at the prevalence. Null without positives.

        Parameters
        ----------
        y
            The truth: a column name, an expression, or for a censored outcome a `pm.event_by`.
        positive
            The label of the positive class, needed unless the labels are Boolean or 0/1. All other labels in
            a group must be one and the same.
        classes
            The labels of several classes. The prediction is then a List or Array of their scores, in this
            order.
        average
            Required with `classes`. Average each class against the rest, equally (`"macro"`, null if a class
            is absent from the group) or by its share of the truth (`"weighted"`).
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
        Manning CD, Raghavan P, Schütze H (2008). Introduction to Information Retrieval. Cambridge University
        Press.

        Examples
        --------
        >>> df = pl.DataFrame({"y": [1, 1, 1, 0, 0, 0, 0], "p": [0.9, 0.7, 0.3, 0.8, 0.6, 0.2, 0.1]})
        >>> round(df.select(pl.col("p").metrics.average_precision("y")).item(), 4)
        0.7556
        """
        statistic = _of_scores(
            discrimination.average_precision, discrimination.fit_average_precision, positive, classes, average
        )
        return self._infer("average_precision", statistic, Asked(weight, ci, versus, cluster), y=y)


def _of_scores(
    formula: Callable[..., Estimator],
    fit: Callable[[Table], Fit],
    positive: Label | None,
    classes: Iterable[Label] | None,
    average: str | None,
    *more_averages: str,
) -> Statistic:
    """The binary formula or, with `classes`, the average of its fit for each class against the rest."""
    averages = ("macro", "weighted", *more_averages)
    if classes is None:
        if average is not None:
            raise OptionError("`average` needs `classes`, the order of the scores in each list.")
        return partial(formula, positive=options.positive(positive))
    if average is None:
        raise OptionError(f"`classes` needs an `average`, one of {', '.join(map(repr, averages))}.")
    chosen = options.choice("average", average, *averages)
    return partial(
        against_rest.averaged, classes=listed_classes(classes, positive), average=chosen, binary=fit
    )
