"""What acting on a prediction is worth."""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import replace
from functools import partial
from math import inf
from typing import Any, TypeVar

import polars as pl

from polars_metrics._core.binding import field
from polars_metrics._core.totals import Total, indicator
from polars_metrics._inference.counts import cells
from polars_metrics._inference.estimators import Estimator
from polars_metrics._inference.means import OfMeans
from polars_metrics._inputs import options
from polars_metrics._inputs.columns import IntoColumn
from polars_metrics._inputs.labels import Cut, decisions
from polars_metrics._inputs.options import Label
from polars_metrics._inputs.outcomes import Outcome
from polars_metrics._inputs.rows import Rows
from polars_metrics._inputs.weights import Weight
from polars_metrics._metrics.call import Recipe
from polars_metrics._metrics.classification.labelling import Labelling, Threshold, of_cells, of_decisions
from polars_metrics._metrics.classification.scores import of_probabilities
from polars_metrics._metrics.classification.sweep import at_thresholds
from polars_metrics._metrics.method import Family

_Number = TypeVar("_Number", Total, pl.Expr)
_likelihood_ratio = partial(of_decisions, bounds=(0, inf), shape="transformed")


def benefit(tp: _Number, fp: _Number, threshold: float | pl.Expr) -> _Number:
    """True positives, less the false ones at the exchange rate that the threshold implies."""
    odds: Any = threshold / (1 - threshold)
    gain: _Number = tp - fp * odds
    return gain


def _net_benefit(rows: Rows, cut: Cut) -> Estimator:
    """A mean of each row's gain, so that one threshold and a column of them get the same interval."""
    rows.probability()
    threshold = rows.number("threshold") if cut.threshold is None else cut.threshold
    if isinstance(threshold, pl.Expr):
        outside = ~threshold.is_between(0, 1, closed="none")
        rows.refuse(
            "threshold", outside, "a threshold outside (0, 1)", "Give the risk from which one would act."
        )
    members = cells(*decisions(rows, cut))
    return OfMeans(benefit(indicator(members["tp"]), indicator(members["fp"]), threshold), step=0.5)


def _ratio_of_rates(rows: Rows, cut: Cut, of_flagged: bool) -> Estimator:
    """How much more often the positives than the negatives are flagged, or else are not."""

    def function(tp: Total, fp: Total, fn: Total, tn: Total) -> Total:
        return (tp if of_flagged else fn) / (tp + fn) / ((fp if of_flagged else tn) / (fp + tn))

    def unseen() -> pl.Expr:
        members = cells(*decisions(rows, cut))
        fp, tn = rows.count(members["fp"]), rows.count(members["tn"])
        return ((fp + tn) / (fp if of_flagged else tn)).expr

    return replace(of_cells(rows, cut, function), unseen=unseen)


class Utility(Family):
    @_likelihood_ratio("LR+", best=inf, known_as=("positive_likelihood_ratio",))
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
    ) -> Recipe:
        """The likelihood ratio of a positive prediction.

        `sensitivity / (1 - specificity)`, from 0 up; 1 is uninformative, and higher is better. Null without
        positives or without false positives.

        References
        ----------
        Deeks JJ, Altman DG (2004). Diagnostic tests 4: likelihood ratios. BMJ 329, 168-169.

        Examples
        --------
        >>> df = pl.DataFrame({"y": [1, 1, 1, 0, 0, 0, 0], "p": [0.9, 0.7, 0.3, 0.8, 0.6, 0.2, 0.1]})
        >>> round(df.select(pl.col("p").metrics.lr_positive("y")).item(), 4)
        1.3333
        """
        return Labelling(y, threshold, positive).recipe(partial(_ratio_of_rates, of_flagged=True))

    @_likelihood_ratio("LR\N{MINUS SIGN}", best=0, known_as=("negative_likelihood_ratio",))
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
    ) -> Recipe:
        """The likelihood ratio of a negative prediction.

        `(1 - sensitivity) / specificity`, from 0 up; 1 is uninformative, and lower is better. Null without
        positives or without true negatives.

        References
        ----------
        Deeks JJ, Altman DG (2004). Diagnostic tests 4: likelihood ratios. BMJ 329, 168-169.

        Examples
        --------
        >>> df = pl.DataFrame({"y": [1, 1, 1, 0, 0, 0, 0], "p": [0.9, 0.7, 0.3, 0.8, 0.6, 0.2, 0.1]})
        >>> round(df.select(pl.col("p").metrics.lr_negative("y")).item(), 4)
        0.6667
        """
        return Labelling(y, threshold, positive).recipe(partial(_ratio_of_rates, of_flagged=False))

    @of_decisions("Net benefit", bounds=(-inf, 1), best=1, shape="normal")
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
    ) -> Recipe:
        """The clinical utility of acting on a predicted probability, in true positives per row.

        `(TP - FP t / (1 - t)) / n` at threshold t. At most the prevalence; treating nobody gives 0. Null
        for an empty group.

        Parameters
        ----------
        threshold
            The risk at which one would start to treat, strictly between 0 and 1. A row is treated when its
            predicted risk is at least this. A column or an expression gives each row its own.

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
        labels = Labelling(y, threshold, positive)
        if labels.by_row is None:
            options.fraction("threshold", threshold)
        return labels.recipe(_net_benefit)

    @of_probabilities("Decision curve", gives="curve", streams=True)
    def decision_curve(
        self,
        y: Outcome,
        *,
        thresholds: Iterable[float],
        positive: Label | None = None,
        weight: Weight | None = None,
    ) -> Recipe:
        """Net benefit over a range of thresholds.

        A List of Struct `threshold, net_benefit, treat_all`, in the order given. `treat_all` is the net
        benefit of treating everyone; that of treating nobody is 0. Null for an empty group. With fewer than
        128 thresholds the query can stream. With more, it holds a group's rows in memory.

        Parameters
        ----------
        thresholds
            The risks at which one might start to treat, each at least 0 and below 1.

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

        def formula(rows: Rows) -> pl.Expr:
            rows.probability()
            threshold, tp, fp, fn, tn = map(field, ("score", "tp", "fp", "fn", "tn"))
            curve = at_thresholds(rows, positive, cuts).select(
                threshold=threshold,
                net_benefit=benefit(tp, fp, threshold) / (tp + fp + fn + tn),
                treat_all=benefit(tp + fn, fp + tn, threshold) / (tp + fp + fn + tn),
            )
            return curve.to_list()

        return Recipe(formula, y=y)
