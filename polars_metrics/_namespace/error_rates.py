"""How common the outcome is, and how often a decision about it is wrong."""

from __future__ import annotations

from functools import partial

import polars as pl

from polars_metrics._inputs.columns import IntoColumn
from polars_metrics._inputs.options import Label
from polars_metrics._inputs.outcomes import Outcome
from polars_metrics._inputs.weights import Weight
from polars_metrics._metrics import threshold as binary
from polars_metrics._namespace.base import Asked, Base, metric
from polars_metrics._namespace.decision_options import Labelling, Threshold


class ErrorRateMetrics(Base):
    @metric(
        "Prevalence",
        "classification",
        "decision",
        bounds=(0, 1),
        shape="wilson",
        streams=True,
    )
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
    ) -> pl.Expr:
        """The share of rows whose true label is positive, among the rows that have a prediction.

        `(TP + FN) / n`, from 0 to 1, whatever the threshold. Null for an empty group. The interval is
        Wilson's. With weights or clusters, it uses the effective sample size.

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
        Wilson EB (1927). Probable inference, the law of succession, and statistical inference. Journal of the
        American Statistical Association 22, 209-212.

        Examples
        --------
        >>> df = pl.DataFrame({"y": [1, 1, 1, 0, 0, 0, 0], "p": [0.9, 0.7, 0.3, 0.8, 0.6, 0.2, 0.1]})
        >>> round(df.select(pl.col("p").metrics.prevalence("y")).item(), 4)
        0.4286
        """
        labels = Labelling(threshold, positive)
        statistic = partial(binary.prevalence, cut=labels.cut)
        return self._infer("prevalence", statistic, Asked(weight, ci, versus, cluster), labels.inputs, y=y)

    @metric(
        "False discovery rate",
        "classification",
        "decision",
        bounds=(0, 1),
        shape="wilson",
        streams=True,
        best=0,
    )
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
    ) -> pl.Expr:
        """The share of the rows predicted positive that are negative: 1 - PPV.

        `FP / (TP + FP)`, from 0 to 1. Null if no row is predicted positive. The interval is Wilson's. With
        weights or clusters, it uses the effective sample size.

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
        Wilson EB (1927). Probable inference, the law of succession, and statistical inference. Journal of the
        American Statistical Association 22, 209-212.

        Examples
        --------
        >>> df = pl.DataFrame({"y": [1, 1, 1, 0, 0, 0, 0], "p": [0.9, 0.7, 0.3, 0.8, 0.6, 0.2, 0.1]})
        >>> round(df.select(pl.col("p").metrics.false_discovery_rate("y")).item(), 4)
        0.5
        """
        labels = Labelling(threshold, positive)
        statistic = labels.binary(binary.FALSE_DISCOVERY_RATE)
        return self._infer(
            "false_discovery_rate", statistic, Asked(weight, ci, versus, cluster), labels.inputs, y=y
        )

    @metric(
        "False omission rate",
        "classification",
        "decision",
        bounds=(0, 1),
        shape="wilson",
        streams=True,
        best=0,
    )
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
    ) -> pl.Expr:
        """The share of the rows predicted negative that are positive: 1 - NPV.

        `FN / (FN + TN)`, from 0 to 1. Null if no row is predicted negative. The interval is Wilson's. With
        weights or clusters, it uses the effective sample size.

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
        Wilson EB (1927). Probable inference, the law of succession, and statistical inference. Journal of the
        American Statistical Association 22, 209-212.

        Examples
        --------
        >>> df = pl.DataFrame({"y": [1, 1, 1, 0, 0, 0, 0], "p": [0.9, 0.7, 0.3, 0.8, 0.6, 0.2, 0.1]})
        >>> round(df.select(pl.col("p").metrics.false_omission_rate("y")).item(), 4)
        0.3333
        """
        labels = Labelling(threshold, positive)
        statistic = labels.binary(binary.FALSE_OMISSION_RATE)
        return self._infer(
            "false_omission_rate", statistic, Asked(weight, ci, versus, cluster), labels.inputs, y=y
        )
