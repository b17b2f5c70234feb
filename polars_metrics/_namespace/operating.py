"""Choosing a threshold."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from functools import partial
from math import inf
from typing import Any, Literal

import polars as pl

from polars_metrics._inputs import options
from polars_metrics._inputs.options import Label, OptionError
from polars_metrics._inputs.outcomes import Outcome
from polars_metrics._inputs.weights import Weight
from polars_metrics._metrics import operating
from polars_metrics._namespace.base import Base, metric


class OperatingMetrics(Base):
    @metric("Confusion curve", "classification", "score", gives="curve")
    def confusion_curve(
        self,
        y: Outcome,
        *,
        thresholds: Iterable[float] | None = None,
        positive: Label | None = None,
        weight: Weight | None = None,
    ) -> pl.Expr:
        """The confusion matrix at many thresholds.

        A List of Struct `threshold, tp, fp, fn, tn`, in the order of `thresholds`. A row is selected when its
        score is at least the threshold. Null for an empty group. With a list of fewer than 128 thresholds the
        query can stream. Otherwise it holds a group's rows in memory and sorts them.

        Parameters
        ----------
        y
            The truth: a column name, an expression, or for a censored outcome a `pm.event_by`.
        thresholds
            The thresholds, in any order. By default, all the scores, descending.
        positive
            The label of the positive class, needed unless the labels are Boolean or 0/1. All other labels in
            a group must be one and the same.
        weight
            Sampling weights, finite and not negative. Rows of weight 0 are left out, as are rows with a null
            in any input. For frequency weights (counts of identical rows), give `pm.frequency`.

        References
        ----------
        Fawcett T (2006). An introduction to ROC analysis. Pattern Recognition Letters 27, 861-874.

        Examples
        --------
        >>> df = pl.DataFrame({"y": [1, 1, 1, 0, 0, 0, 0], "p": [0.9, 0.7, 0.3, 0.8, 0.6, 0.2, 0.1]})
        >>> df.select(pl.col("p").metrics.confusion_curve("y", thresholds=[0.3, 0.7])).item().struct.unnest()
        shape: (2, 5)
        ┌───────────┬─────┬─────┬─────┬─────┐
        │ threshold ┆ tp  ┆ fp  ┆ fn  ┆ tn  │
        │ ---       ┆ --- ┆ --- ┆ --- ┆ --- │
        │ f64       ┆ i64 ┆ i64 ┆ i64 ┆ i64 │
        ╞═══════════╪═════╪═════╪═════╪═════╡
        │ 0.3       ┆ 3   ┆ 2   ┆ 0   ┆ 2   │
        │ 0.7       ┆ 2   ┆ 1   ┆ 1   ┆ 3   │
        └───────────┴─────┴─────┴─────┴─────┘
        """
        if thresholds is not None:
            listed = options.sequence("thresholds", thresholds, 1, options.MAX_POINTS)
            thresholds = [options.number("thresholds", value) for value in listed]
        formula = partial(
            operating.confusion_curve, positive=options.positive(positive), thresholds=thresholds
        )
        return self._build("confusion_curve", formula, weight, y=y)

    @metric("Operating point", "classification", "score", gives="struct")
    def operating_point(
        self,
        y: Outcome,
        *,
        sensitivity: float | None = None,
        specificity: float | None = None,
        ppv: float | None = None,
        top: float | None = None,
        maximize: Literal["youden", "f1"] | None = None,
        costs: Sequence[float] | None = None,
        positive: Label | None = None,
        weight: Weight | None = None,
    ) -> pl.Expr:
        """The threshold that best meets a criterion, with the rates at that threshold.

        Give exactly one criterion. The candidate thresholds are the distinct scores. The result is a Struct
        `threshold, sensitivity, specificity, ppv, npv, selection_rate, f1, lift`, where `lift` is the PPV
        divided by the prevalence. Selecting nobody is not a candidate. The fields are null if no score
        qualifies or a class is absent. The rates are optimistic, since the same rows chose the threshold.
        Check them on other data.

        Parameters
        ----------
        y
            The truth: a column name, an expression, or for a censored outcome a `pm.event_by`.
        sensitivity
            Take the highest threshold with at least this sensitivity.
        specificity
            Take the lowest threshold with at least this specificity.
        ppv
            Take the lowest threshold with at least this PPV.
        top
            Take the lowest threshold that selects at most this share of the rows.
        maximize
            Take the threshold with the best Youden's index or F1. If several tie, take the highest.
        costs
            The costs of a false positive and of a false negative. Take the threshold with the least total
            cost. If several tie, take the highest.
        positive
            The label of the positive class, needed unless the labels are Boolean or 0/1. All other labels in
            a group must be one and the same.
        weight
            Sampling weights, finite and not negative. Rows of weight 0 are left out, as are rows with a null
            in any input. For frequency weights (counts of identical rows), give `pm.frequency`.

        References
        ----------
        Youden WJ (1950). Index for rating diagnostic tests. Cancer 3, 32-35.

        Fawcett T (2006). An introduction to ROC analysis. Pattern Recognition Letters 27, 861-874.

        Examples
        --------
        >>> df = pl.DataFrame({"y": [1, 1, 1, 0, 0, 0, 0], "p": [0.9, 0.7, 0.3, 0.8, 0.6, 0.2, 0.1]})
        >>> point = df.select(pl.col("p").metrics.operating_point("y", sensitivity=0.9)).item()
        >>> point["threshold"], point["specificity"], point["ppv"]
        (0.3, 0.5, 0.6)
        """
        criterion, targets = _criterion(
            sensitivity=sensitivity, specificity=specificity, ppv=ppv, top=top, maximize=maximize, costs=costs
        )
        formula = partial(
            operating.operating_point,
            positive=options.positive(positive),
            criterion=criterion,
            targets=targets,
        )
        return self._build("operating_point", formula, weight, y=y)


def _criterion(**criteria: Any) -> tuple[str, list[float]]:
    """The one criterion that is given, and its numbers."""
    given = {name: value for name, value in criteria.items() if value is not None}
    if len(given) != 1:
        known, found = (
            joint.join(f"`{name}`" for name in names) for joint, names in ((", ", criteria), (" and ", given))
        )
        raise OptionError(f"give exactly one criterion of {known}, not {found or 'none'}.")
    ((name, value),) = given.items()
    if name == "maximize":
        return options.choice(name, value, "youden", "f1"), []
    if name != "costs":
        return name, [options.number(name, value, 0, 1)]
    costs = [
        options.number(name, cost, 0, inf, "[)")
        for cost in options.sequence(name, value, 0, options.MAX_POINTS)
    ]
    if len(costs) != 2 or not any(costs):
        raise OptionError(
            f"`costs` must be a pair (false positive, false negative), not both 0, but is {costs}."
        )
    return name, costs
