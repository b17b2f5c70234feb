"""Users' own scores and metrics."""

from __future__ import annotations

from collections.abc import Callable
from functools import partial

import polars as pl

from polars_metrics._inputs import options
from polars_metrics._inputs.columns import IntoColumn
from polars_metrics._inputs.options import Label
from polars_metrics._inputs.outcomes import Outcome
from polars_metrics._inputs.weights import Weight
from polars_metrics._metrics import (
    custom,
)
from polars_metrics._namespace.base import Asked, Base, metric
from polars_metrics._namespace.decision_options import Labelling, Threshold


class CustomMetrics(Base):
    @metric("Mean", "regression", "number", shape="normal", streams=True, needs_outcome=False)
    def mean(
        self,
        *,
        bounds: tuple[float, float] | None = None,
        weight: Weight | None = None,
        ci: float | None = None,
        versus: IntoColumn | None = None,
        cluster: IntoColumn | None = None,
    ) -> pl.Expr:
        """The mean of any score, with its interval and paired test.

        Call it on a column of finite numbers or Booleans, such as a benchmark's score for each question or
        the NDCG of each query. Null for an empty group. The mean of a Boolean is a proportion, so it gets the
        same standard error and Wilson interval as `accuracy`.

        Parameters
        ----------
        bounds
            The range `(low, high)` of a row's value; an end may be infinite. A value outside is an error. The
            interval is computed on the logit scale, or on the log scale if one end is infinite, so it stays
            inside the range.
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
        Miller E (2024). Adding error bars to evals: a statistical approach to language model evaluations.
        arXiv:2411.00640.

        Examples
        --------
        >>> df = pl.DataFrame({"right": [True] * 29 + [False]})
        >>> result = df.select(pl.col("right").metrics.mean(ci=0.95)).item()
        >>> {name: round(value, 3) for name, value in result.items()}
        {'estimate': 0.967, 'se': 0.033, 'lower': 0.833, 'upper': 0.994}
        """
        statistic = partial(custom.mean, bounds=options.bounds(bounds))
        return self._infer("mean", statistic, Asked(weight, ci, versus, cluster))

    @metric("Mean loss", "regression", "number", shape="normal", streams=True, second_task="classification")
    def mean_loss(
        self,
        y: IntoColumn,
        loss: Callable[[pl.Expr, pl.Expr], pl.Expr],
        *,
        bounds: tuple[float, float] | None = None,
        weight: Weight | None = None,
        ci: float | None = None,
        versus: IntoColumn | None = None,
        cluster: IntoColumn | None = None,
    ) -> pl.Expr:
        """The mean of a loss of your own, with its interval and paired test.

        `loss` gets the prediction and the truth as Float64. The prediction may also be a List, Array or
        Struct of numbers, and a null inside it leaves the row out. A null or non-finite loss is an error,
        unless its row is left out. Null for an empty group.

        Parameters
        ----------
        y
            The truth: a column name or an expression.
        loss
            A function from the prediction and the truth to an element-wise expression: each row's loss.
        bounds
            The range `(low, high)` of a row's value; an end may be infinite. A value outside is an error. The
            interval is computed on the logit scale, or on the log scale if one end is infinite, so it stays
            inside the range.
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
        Gneiting T (2011). Making and evaluating point forecasts. Journal of the American Statistical
        Association 106, 746-762.

        Examples
        --------
        >>> df = pl.DataFrame({"y": [2.0, 4.0, 5.0, 9.0], "p": [2.5, 3.0, 5.0, 7.0]})
        >>> df.select(pl.col("p").metrics.mean_loss("y", lambda p, y: (p - y).abs().clip(0, 1))).item()
        0.625
        """
        statistic = custom.loss_of(loss, options.bounds(bounds))
        return self._infer("mean_loss", statistic, Asked(weight, ci, versus, cluster), y=y)

    @metric("Function of the confusion matrix", "classification", "decision", shape="normal", streams=True)
    def from_confusion(
        self,
        y: Outcome,
        function: Callable[[pl.Expr, pl.Expr, pl.Expr, pl.Expr], pl.Expr],
        *,
        threshold: Threshold | None = None,
        positive: Label | None = None,
        bounds: tuple[float, float] | None = None,
        weight: Weight | None = None,
        ci: float | None = None,
        versus: IntoColumn | None = None,
        cluster: IntoColumn | None = None,
    ) -> pl.Expr:
        """A function of your own of the confusion matrix, with its interval and paired test.

        `function` gets `tp, fp, fn, tn` as shares of their total. Null for an empty group, and where the
        result is not finite. The interval needs the function to be smooth.

        Parameters
        ----------
        y
            The truth: a column name, an expression, or for a censored outcome a `pm.event_by`.
        function
            A function from the shares `tp, fp, fn, tn` to an element-wise expression.
        threshold
            A row is predicted positive when `score >= threshold`. Without it, a float prediction is a
            probability, cut at 0.5, and any other dtype is a predicted label, read like `y`. A column name or
            an expression gives each row its own threshold, which intervals count as fixed.
        positive
            The label of the positive class, needed unless the labels are Boolean or 0/1. All other labels in
            a group must be one and the same.
        bounds
            The range `(low, high)` of the function; an end may be infinite. The interval is computed on the
            logit scale, or on the log scale if one end is infinite, so it stays inside the range. It is null
            unless the estimate is strictly inside.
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
        Woodruff RS (1971). A simple method for approximating the variance of a complicated estimate. Journal
        of the American Statistical Association 66, 411-414.

        Examples
        --------
        >>> df = pl.DataFrame({"y": [1, 1, 1, 0, 0, 0, 0], "p": [0.9, 0.7, 0.3, 0.8, 0.6, 0.2, 0.1]})
        >>> jaccard = pl.col("p").metrics.from_confusion("y", lambda tp, fp, fn, tn: tp / (tp + fp + fn))
        >>> round(df.select(jaccard).item(), 4)
        0.4
        """
        labels = Labelling(threshold, positive)
        statistic = custom.function_of(function, labels.cut, options.bounds(bounds))
        return self._infer(
            "from_confusion", statistic, Asked(weight, ci, versus, cluster), labels.inputs, y=y
        )
