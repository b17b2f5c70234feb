"""What acting on a prediction is worth."""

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
from polars_metrics._metrics import threshold as binary
from polars_metrics._namespace.base import Asked, Base, metric
from polars_metrics._namespace.decision_options import Labelling, Threshold


class DecisionMetrics(Base):
    @metric(
        "LR+",
        "classification",
        "decision",
        bounds=(0, inf),
        best=inf,
        shape="transformed",
        streams=True,
        known_as=("positive_likelihood_ratio",),
    )
    def lr_positive(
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
        """The likelihood ratio of a positive prediction.

        `sensitivity / (1 - specificity)`, from 0 up; 1 is uninformative, and higher is better. Null without
        positives or without false positives.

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
        Deeks JJ, Altman DG (2004). Diagnostic tests 4: likelihood ratios. BMJ 329, 168-169.

        Examples
        --------
        >>> df = pl.DataFrame({"y": [1, 1, 1, 0, 0, 0, 0], "p": [0.9, 0.7, 0.3, 0.8, 0.6, 0.2, 0.1]})
        >>> round(df.select(pl.col("p").metrics.lr_positive("y")).item(), 4)
        1.3333
        """
        labels = Labelling(threshold, positive)
        statistic = labels.binary(binary.lr_positive)
        return self._infer("lr_positive", statistic, Asked(weight, ci, versus, cluster), labels.inputs, y=y)

    @metric(
        "LR\N{MINUS SIGN}",
        "classification",
        "decision",
        bounds=(0, inf),
        best=0,
        shape="transformed",
        streams=True,
        known_as=("negative_likelihood_ratio",),
    )
    def lr_negative(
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
        """The likelihood ratio of a negative prediction.

        `(1 - sensitivity) / specificity`, from 0 up; 1 is uninformative, and lower is better. Null without
        positives or without true negatives.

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
        Deeks JJ, Altman DG (2004). Diagnostic tests 4: likelihood ratios. BMJ 329, 168-169.

        Examples
        --------
        >>> df = pl.DataFrame({"y": [1, 1, 1, 0, 0, 0, 0], "p": [0.9, 0.7, 0.3, 0.8, 0.6, 0.2, 0.1]})
        >>> round(df.select(pl.col("p").metrics.lr_negative("y")).item(), 4)
        0.6667
        """
        labels = Labelling(threshold, positive)
        statistic = labels.binary(binary.lr_negative)
        return self._infer("lr_negative", statistic, Asked(weight, ci, versus, cluster), labels.inputs, y=y)

    @metric(
        "Net benefit", "classification", "decision", bounds=(-inf, 1), best=1, shape="normal", streams=True
    )
    def net_benefit(
        self,
        y: Outcome,
        *,
        threshold: Threshold,
        positive: Label | None = None,
        weight: Weight | None = None,
        ci: float | None = None,
        versus: IntoColumn | None = None,
        cluster: IntoColumn | None = None,
    ) -> pl.Expr:
        """The clinical utility of acting on a predicted probability, in true positives per row.

        `(TP - FP t / (1 - t)) / n` at threshold t. At most the prevalence; treating nobody gives 0. Null
        for an empty group.

        Parameters
        ----------
        y
            The truth: a column name, an expression, or for a censored outcome a `pm.event_by`.
        threshold
            The risk at which one would start to treat, strictly between 0 and 1. A row is treated when its
            predicted risk is at least this. A column or an expression gives each row its own.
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
        Vickers AJ, Elkin EB (2006). Decision curve analysis: a novel method for evaluating prediction models.
        Medical Decision Making 26, 565-574.

        Examples
        --------
        >>> df = pl.DataFrame({"y": [1, 1, 1, 0, 0, 0, 0], "p": [0.9, 0.7, 0.3, 0.8, 0.6, 0.2, 0.1]})
        >>> round(df.select(pl.col("p").metrics.net_benefit("y", threshold=0.25)).item(), 4)
        0.3333
        """
        labels = Labelling(threshold, positive)
        if not labels.inputs:
            options.fraction("threshold", threshold)
        return self._infer(
            "net_benefit",
            partial(binary.net_benefit, cut=labels.cut),
            Asked(weight, ci, versus, cluster),
            labels.inputs,
            y=y,
        )

    @metric("Decision curve", "classification", "probability", gives="curve", streams=True)
    def decision_curve(
        self,
        y: Outcome,
        *,
        thresholds: Iterable[float],
        positive: Label | None = None,
        weight: Weight | None = None,
    ) -> pl.Expr:
        """Net benefit over a range of thresholds.

        A List of Struct `threshold, net_benefit, treat_all`, in the order given. `treat_all` is the net
        benefit of treating everyone; that of treating nobody is 0. Null for an empty group. With fewer than
        128 thresholds the query can stream. With more, it holds a group's rows in memory.

        Parameters
        ----------
        y
            The truth: a column name, an expression, or for a censored outcome a `pm.event_by`.
        thresholds
            The risks at which one might start to treat, each at least 0 and below 1.
        positive
            The label of the positive class, needed unless the labels are Boolean or 0/1. All other labels in
            a group must be one and the same.
        weight
            Sampling weights, finite and not negative. Rows of weight 0 are left out, as are rows with a null
            in any input. For frequency weights (counts of identical rows), give `pm.frequency`.

        References
        ----------
        Vickers AJ, Elkin EB (2006). Decision curve analysis: a novel method for evaluating prediction models.
        Medical Decision Making 26, 565-574.

        Examples
        --------
        >>> df = pl.DataFrame({"y": [1, 1, 1, 0, 0, 0, 0], "p": [0.9, 0.7, 0.3, 0.8, 0.6, 0.2, 0.1]})
        >>> df.select(pl.col("p").metrics.decision_curve("y", thresholds=[0.2, 0.5])).item().struct.unnest()
        shape: (2, 3)
        ┌───────────┬─────────────┬───────────┐
        │ threshold ┆ net_benefit ┆ treat_all │
        │ ---       ┆ ---         ┆ ---       │
        │ f64       ┆ f64         ┆ f64       │
        ╞═══════════╪═════════════╪═══════════╡
        │ 0.2       ┆ 0.321429    ┆ 0.285714  │
        │ 0.5       ┆ 0.0         ┆ -0.142857 │
        └───────────┴─────────────┴───────────┘
        """
        listed = options.sequence("thresholds", thresholds, 1, options.MAX_POINTS)
        cuts = [options.number("thresholds", value, 0, 1, "[)") for value in listed]
        formula = partial(probability.decision_curve, positive=options.positive(positive), thresholds=cuts)
        return self._build("decision_curve", formula, weight, y=y)
