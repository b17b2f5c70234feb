"""Whether predicted probabilities match the observed frequencies."""

from __future__ import annotations

from functools import partial
from math import inf
from typing import Literal

import polars as pl

from polars_metrics._inputs import options
from polars_metrics._inputs.columns import IntoColumn
from polars_metrics._inputs.options import Label
from polars_metrics._inputs.outcomes import Outcome
from polars_metrics._inputs.weights import Weight
from polars_metrics._metrics import (
    calibration,
)
from polars_metrics._namespace.base import Asked, Base, metric


class CalibrationMetrics(Base):
    @metric(
        "O/E ratio",
        "classification",
        "probability",
        bounds=(0, inf),
        best=1,
        shape="transformed",
        streams=True,
        reported=True,
    )
    def oe_ratio(
        self,
        y: Outcome,
        *,
        positive: Label | None = None,
        weight: Weight | None = None,
        ci: float | None = None,
        versus: IntoColumn | None = None,
        cluster: IntoColumn | None = None,
    ) -> pl.Expr:
        """Observed over expected events.

        `sum(y) / sum(p)`, from 0 up; above 1 the model predicts too little. Null if every probability is 0.
        The interval is normal on the log scale, and `se` is that of the ratio itself.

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
        Van Calster B et al. (2016). A calibration hierarchy for risk models was defined: from utopia to
        empirical data. Journal of Clinical Epidemiology 74, 167-176.

        Examples
        --------
        >>> df = pl.DataFrame({"y": [1, 1, 1, 0, 0, 0, 0], "p": [0.9, 0.7, 0.3, 0.8, 0.6, 0.2, 0.1]})
        >>> round(df.select(pl.col("p").metrics.oe_ratio("y")).item(), 4)
        0.8333
        """
        statistic = partial(calibration.oe_ratio, positive=options.positive(positive))
        return self._infer("oe_ratio", statistic, Asked(weight, ci, versus, cluster), y=y)

    @metric(
        "ECE",
        "classification",
        "probability",
        bounds=(0, 1),
        best=0,
        streams=True,
        known_as=("calibration_error", "expected_calibration_error"),
    )
    def ece(
        self, y: Outcome, *, bins: int = 10, positive: Label | None = None, weight: Weight | None = None
    ) -> pl.Expr:
        """The expected calibration error.

        `sum(n_b / n * |observed_b - predicted_b|)` over bins of equal width in the probability of the
        positive class. From 0 (best) to 1. Null for an empty group.

        Parameters
        ----------
        y
            The truth: a column name, an expression, or for a censored outcome a `pm.event_by`.
        bins
            The number of bins. Empty bins are left out.
        positive
            The label of the positive class, needed unless the labels are Boolean or 0/1. All other labels in
            a group must be one and the same.
        weight
            Sampling weights, finite and not negative. Rows of weight 0 are left out, as are rows with a null
            in any input. For frequency weights (counts of identical rows), give `pm.frequency`.

        References
        ----------
        Naeini MP, Cooper GF, Hauskrecht M (2015). Obtaining well calibrated probabilities using Bayesian
        binning. Proceedings of the AAAI Conference on Artificial Intelligence 29, 2901-2907.

        Examples
        --------
        >>> df = pl.DataFrame({"y": [1, 1, 1, 0, 0, 0, 0], "p": [0.9, 0.7, 0.3, 0.8, 0.6, 0.2, 0.1]})
        >>> round(df.select(pl.col("p").metrics.ece("y", bins=2)).item(), 4)
        0.2
        """
        formula = partial(calibration.ece, positive=options.positive(positive), bins=options.bins(bins))
        return self._build("ece", formula, weight, y=y)

    @metric("Calibration intercept", "classification", "probability", best=0, shape="normal")
    def calibration_intercept(
        self,
        y: Outcome,
        *,
        positive: Label | None = None,
        eps: float | None = None,
        weight: Weight | None = None,
        ci: float | None = None,
        versus: IntoColumn | None = None,
        cluster: IntoColumn | None = None,
    ) -> pl.Expr:
        """The calibration intercept, also called calibration in the large.

        The `a` of the logistic regression `logit(y) = a + logit(p)`. Any real number; 0 is ideal, and above 0
        the model predicts too little. Null if a class is absent or a probability is 0 or 1 without `eps`.
        Without weights or clusters, the interval is Wald's.

        Parameters
        ----------
        y
            The truth: a column name, an expression, or for a censored outcome a `pm.event_by`.
        positive
            The label of the positive class, needed unless the labels are Boolean or 0/1. All other labels in
            a group must be one and the same.
        eps
            Probabilities are clipped to [eps, 1 - eps], whatever their dtype.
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
        Cox DR (1958). Two further applications of a model for binary regression. Biometrika 45, 562-565.

        Van Calster B et al. (2016). A calibration hierarchy for risk models was defined: from utopia to
        empirical data. Journal of Clinical Epidemiology 74, 167-176.

        Examples
        --------
        >>> df = pl.DataFrame({"y": [1, 1, 1, 0, 0, 0, 0], "p": [0.9, 0.7, 0.3, 0.8, 0.6, 0.2, 0.1]})
        >>> round(df.select(pl.col("p").metrics.calibration_intercept("y")).item(), 4)
        -0.5144
        """
        statistic = partial(calibration.intercept, positive=options.positive(positive), eps=_eps(eps))
        return self._infer("calibration_intercept", statistic, Asked(weight, ci, versus, cluster), y=y)

    @metric("Calibration slope", "classification", "probability", best=1, shape="normal", reported=True)
    def calibration_slope(
        self,
        y: Outcome,
        *,
        positive: Label | None = None,
        eps: float | None = None,
        weight: Weight | None = None,
        ci: float | None = None,
        versus: IntoColumn | None = None,
        cluster: IntoColumn | None = None,
    ) -> pl.Expr:
        """The calibration slope, which shows whether predicted risks are too extreme.

        The `b` of the logistic regression `logit(y) = a + b logit(p)`. Any real number; 1 is ideal, and below
        1 the model is overconfident. Null if the predictions separate the classes, a class is absent, a
        probability is 0 or 1 without `eps`, or the fit does not converge. Without weights or clusters, the
        interval is Wald's.

        Parameters
        ----------
        y
            The truth: a column name, an expression, or for a censored outcome a `pm.event_by`.
        positive
            The label of the positive class, needed unless the labels are Boolean or 0/1. All other labels in
            a group must be one and the same.
        eps
            Probabilities are clipped to [eps, 1 - eps], whatever their dtype.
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
        Cox DR (1958). Two further applications of a model for binary regression. Biometrika 45, 562-565.

        Van Calster B et al. (2016). A calibration hierarchy for risk models was defined: from utopia to
        empirical data. Journal of Clinical Epidemiology 74, 167-176.

        Examples
        --------
        >>> df = pl.DataFrame({"y": [1, 1, 1, 0, 0, 0, 0], "p": [0.9, 0.7, 0.3, 0.8, 0.6, 0.2, 0.1]})
        >>> round(df.select(pl.col("p").metrics.calibration_slope("y")).item(), 4)
        0.6139
        """
        statistic = partial(calibration.slope, positive=options.positive(positive), eps=_eps(eps))
        return self._infer("calibration_slope", statistic, Asked(weight, ci, versus, cluster), y=y)

    @metric("Calibration curve", "classification", "probability", gives="curve")
    def calibration_curve(
        self,
        y: Outcome,
        *,
        bins: int = 10,
        strategy: Literal["quantile", "uniform"] = "quantile",
        positive: Label | None = None,
        weight: Weight | None = None,
        ci: float | None = None,
        cluster: IntoColumn | None = None,
    ) -> pl.Expr:
        """Observed against predicted risk, in bins of the prediction.

        A List of Struct `predicted, observed, n`, ascending: the mean prediction, the share of positives,
        and the number of rows (with weights, their total weight). Null for an empty group.

        Parameters
        ----------
        y
            The truth: a column name, an expression, or for a censored outcome a `pm.event_by`.
        bins
            The number of bins. Empty bins are left out.
        strategy
            `"quantile"` gives bins of about equal weight and never splits tied predictions. `"uniform"` gives
            bins of equal width, each closed on the right.
        positive
            The label of the positive class, needed unless the labels are Boolean or 0/1. All other labels in
            a group must be one and the same.
        weight
            Sampling weights, finite and not negative. Rows of weight 0 are left out, as are rows with a null
            in any input. For frequency weights (counts of identical rows), give `pm.frequency`.
        ci
            A confidence level. Adds `lower, upper`: Wilson's interval for each bin.
        cluster
            Rows that share this value may be correlated. It needs `ci`, which then uses Student's t, with one
            degree of freedom fewer than the number of clusters behind each point. A point that rests on one
            cluster has null limits.

        References
        ----------
        Steyerberg EW et al. (2010). Assessing the performance of prediction models: a framework for
        traditional and novel measures. Epidemiology 21, 128-138.

        Examples
        --------
        >>> df = pl.DataFrame({"y": [1, 1, 1, 0, 0, 0, 0], "p": [0.9, 0.7, 0.3, 0.8, 0.6, 0.2, 0.1]})
        >>> df.select(pl.col("p").metrics.calibration_curve("y", bins=2)).item().struct.unnest()
        shape: (2, 3)
        ┌───────────┬──────────┬─────┐
        │ predicted ┆ observed ┆ n   │
        │ ---       ┆ ---      ┆ --- │
        │ f64       ┆ f64      ┆ i64 │
        ╞═══════════╪══════════╪═════╡
        │ 0.3       ┆ 0.25     ┆ 4   │
        │ 0.8       ┆ 0.666667 ┆ 3   │
        └───────────┴──────────┴─────┘
        """
        formula = partial(
            calibration.curve,
            positive=options.positive(positive),
            bins=options.bins(bins),
            strategy=options.choice("strategy", strategy, "quantile", "uniform"),
            level=options.level(ci, None, cluster),
        )
        return self._build("calibration_curve", formula, weight, {"cluster": cluster}, y=y)


def _eps(eps: float | None) -> float | None:
    return None if eps is None else options.number("eps", eps, 0, 0.5, "()")
