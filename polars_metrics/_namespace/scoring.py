"""Proper scores of predicted probabilities."""

from __future__ import annotations

from collections.abc import Iterable
from functools import partial
from math import inf

import polars as pl

from polars_metrics._inputs import options
from polars_metrics._inputs.columns import IntoColumn
from polars_metrics._inputs.options import Label
from polars_metrics._inputs.outcomes import Outcome
from polars_metrics._inputs.weights import Weight
from polars_metrics._metrics import (
    probability,
)
from polars_metrics._namespace.base import Asked, Base, metric
from polars_metrics._namespace.decision_options import listed_classes


class ScoringMetrics(Base):
    @metric(
        "Brier score",
        "classification",
        "probability",
        bounds=(0, 1),
        best=0,
        shape="transformed",
        streams=True,
        reported=True,
    )
    def brier(
        self,
        y: Outcome,
        *,
        positive: Label | None = None,
        classes: Iterable[Label] | None = None,
        weight: Weight | None = None,
        ci: float | None = None,
        versus: IntoColumn | None = None,
        cluster: IntoColumn | None = None,
    ) -> pl.Expr:
        """The Brier score: the mean squared error of a predicted probability.

        The mean of `(p - y)²`, from 0 (best) to 1. With `classes` the squares are summed over the classes, so
        it goes up to 2. Null for an empty group. The standard error is that of the mean of the rows' losses.

        Parameters
        ----------
        y
            The truth: a column name, an expression, or for a censored outcome a `pm.event_by`.
        positive
            The label of the positive class, needed unless the labels are Boolean or 0/1. All other labels in
            a group must be one and the same.
        classes
            The labels of several classes. The prediction is then a List or Array of their probabilities, in
            this order, used as given and not rescaled to sum to 1.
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
        Brier GW (1950). Verification of forecasts expressed in terms of probability. Monthly Weather Review
        78, 1-3.

        Examples
        --------
        >>> df = pl.DataFrame({"y": [1, 1, 1, 0, 0, 0, 0], "p": [0.9, 0.7, 0.3, 0.8, 0.6, 0.2, 0.1]})
        >>> round(df.select(pl.col("p").metrics.brier("y")).item(), 4)
        0.2343
        """
        statistic = partial(probability.brier, positive=options.positive(positive))
        if classes is not None:
            statistic = partial(probability.multiclass_brier, classes=listed_classes(classes, positive))
        return self._infer("brier", statistic, Asked(weight, ci, versus, cluster), y=y)

    @metric(
        "Scaled Brier score",
        "classification",
        "probability",
        bounds=(-inf, 1),
        best=1,
        shape="transformed",
        streams=True,
        known_as=("d2_brier", "brier_skill"),
    )
    def scaled_brier(
        self,
        y: Outcome,
        *,
        positive: Label | None = None,
        weight: Weight | None = None,
        ci: float | None = None,
        versus: IntoColumn | None = None,
        cluster: IntoColumn | None = None,
    ) -> pl.Expr:
        """The scaled Brier score, or Brier skill score: the improvement over predicting the prevalence.

        `1 - Brier / (prevalence (1 - prevalence))`: 1 is perfect, and below 0 is worse than no model. Null
        if a class is absent.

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

        References
        ----------
        Steyerberg EW et al. (2010). Assessing the performance of prediction models: a framework for
        traditional and novel measures. Epidemiology 21, 128-138.

        Examples
        --------
        >>> df = pl.DataFrame({"y": [1, 1, 1, 0, 0, 0, 0], "p": [0.9, 0.7, 0.3, 0.8, 0.6, 0.2, 0.1]})
        >>> round(df.select(pl.col("p").metrics.scaled_brier("y")).item(), 4)
        0.0433
        """
        statistic = partial(probability.scaled_brier, positive=options.positive(positive))
        return self._infer("scaled_brier", statistic, Asked(weight, ci, versus, cluster), y=y)

    @metric(
        "Log loss",
        "classification",
        "probability",
        bounds=(0, inf),
        best=0,
        shape="transformed",
        streams=True,
        by_class=(None,),
        known_as=("logloss", "cross_entropy", "mn_log_loss"),
    )
    def log_loss(
        self,
        y: Outcome,
        *,
        eps: float = 2 ** (-52),
        positive: Label | None = None,
        classes: Iterable[Label] | None = None,
        weight: Weight | None = None,
        ci: float | None = None,
        versus: IntoColumn | None = None,
        cluster: IntoColumn | None = None,
    ) -> pl.Expr:
        """The log loss, or cross-entropy, with natural logarithms.

        The mean of `-log(p)` for the probability p given to the true class, from 0 (best) up. Null for an
        empty group. The standard error is that of the mean of the rows' losses.

        Parameters
        ----------
        y
            The truth: a column name, an expression, or for a censored outcome a `pm.event_by`.
        eps
            Probabilities are clipped to [eps, 1 - eps], whatever their dtype.
        positive
            The label of the positive class, needed unless the labels are Boolean or 0/1. All other labels in
            a group must be one and the same.
        classes
            The labels of several classes. The prediction is then a List or Array of their probabilities, in
            this order, used as given and not rescaled to sum to 1.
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
        Gneiting T, Raftery AE (2007). Strictly proper scoring rules, prediction, and estimation. Journal of
        the American Statistical Association 102, 359-378.

        Examples
        --------
        >>> df = pl.DataFrame({"y": [1, 1, 1, 0, 0, 0, 0], "p": [0.9, 0.7, 0.3, 0.8, 0.6, 0.2, 0.1]})
        >>> round(df.select(pl.col("p").metrics.log_loss("y")).item(), 4)
        0.6457
        """
        eps = options.number("eps", eps, 0, 0.5, "()")
        statistic = partial(probability.log_loss, positive=options.positive(positive), eps=eps)
        if classes is not None:
            statistic = partial(
                probability.multiclass_log_loss, classes=listed_classes(classes, positive), eps=eps
            )
        return self._infer("log_loss", statistic, Asked(weight, ci, versus, cluster), y=y)
