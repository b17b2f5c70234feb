"""Disparities between subgroups."""

from __future__ import annotations

from functools import partial

import polars as pl

from polars_metrics._inputs import options
from polars_metrics._inputs.build import Formula
from polars_metrics._inputs.columns import IntoColumn
from polars_metrics._inputs.options import Label
from polars_metrics._inputs.outcomes import Outcome
from polars_metrics._inputs.weights import Weight
from polars_metrics._metrics import (
    fairness,
)
from polars_metrics._namespace.base import Base, metric
from polars_metrics._namespace.decision_options import Labelling, Threshold


class FairnessMetrics(Base):
    @metric(
        "Demographic parity",
        "fairness",
        "decision",
        gives="struct",
        needs_outcome=False,
        known_as=("demographic_parity_difference", "demographic_parity_ratio"),
    )
    def demographic_parity(
        self,
        sensitive: IntoColumn,
        *,
        threshold: Threshold | None = None,
        positive: Label | None = None,
        min_n: int = 0,
        weight: Weight | None = None,
    ) -> pl.Expr:
        """The demographic parity gap: how much the selection rate differs between subgroups.

        A Struct `difference, ratio`: the largest rate minus the smallest, and the smallest divided by the
        largest. Both are from 0 to 1. Equal rates give a difference of 0 and a ratio of 1. Null if the rate
        of any subgroup is undefined, or with fewer than two subgroups. If the largest rate is 0, `ratio`
        alone is null.

        Parameters
        ----------
        sensitive
            The subgroup of each row; null is a subgroup too. For an intersection, give `pl.struct("sex",
            "age_band")`.
        threshold
            A row is predicted positive when `score >= threshold`. Without it, a float prediction is a
            probability, cut at 0.5, and any other dtype is a predicted label, read like `y`. A column name or
            an expression gives each row its own threshold, which intervals count as fixed.
        positive
            The label of the positive class, needed unless the labels are Boolean or 0/1. All other labels in
            a group must be one and the same.
        min_n
            Leave out the subgroups with fewer rows than this.
        weight
            Sampling weights, finite and not negative. Rows of weight 0 are left out, as are rows with a null
            in any input. For frequency weights (counts of identical rows), give `pm.frequency`.

        References
        ----------
        Feldman M, Friedler SA, Moeller J, Scheidegger C, Venkatasubramanian S (2015). Certifying and removing
        disparate impact. Proceedings of the 21st ACM SIGKDD International Conference on Knowledge Discovery
        and Data Mining, 259-268.

        Examples
        --------
        >>> df = pl.DataFrame({"g": list("aaaabbbb"), "y": [1, 1, 0, 0] * 2, "p": [1, 1, 1, 0, 1, 0, 1, 0]})
        >>> df.select(pl.col("p").metrics.demographic_parity("g")).unnest("demographic_parity")
        shape: (1, 2)
        ┌────────────┬──────────┐
        │ difference ┆ ratio    │
        │ ---        ┆ ---      │
        │ f64        ┆ f64      │
        ╞════════════╪══════════╡
        │ 0.25       ┆ 0.666667 │
        └────────────┴──────────┘
        """
        labels = Labelling(threshold, positive)
        formula = _disparity(["selection_rate"], labels, min_n)
        return self._build("demographic_parity", formula, weight, labels.inputs, sensitive=sensitive)

    @metric(
        "Equal opportunity",
        "fairness",
        "decision",
        gives="struct",
        known_as=("equal_opportunity_difference", "equal_opportunity_ratio"),
    )
    def equal_opportunity(
        self,
        y: Outcome,
        sensitive: IntoColumn,
        *,
        threshold: Threshold | None = None,
        positive: Label | None = None,
        min_n: int = 0,
        weight: Weight | None = None,
    ) -> pl.Expr:
        """The equal opportunity gap: how much the true positive rate differs between subgroups.

        A Struct `difference, ratio`: the largest rate minus the smallest, and the smallest divided by the
        largest. Both are from 0 to 1. Equal rates give a difference of 0 and a ratio of 1. Null if the rate
        of any subgroup is undefined, or with fewer than two subgroups. If the largest rate is 0, `ratio`
        alone is null.

        Parameters
        ----------
        y
            The truth: a column name, an expression, or for a censored outcome a `pm.event_by`.
        sensitive
            The subgroup of each row; null is a subgroup too. For an intersection, give `pl.struct("sex",
            "age_band")`.
        threshold
            A row is predicted positive when `score >= threshold`. Without it, a float prediction is a
            probability, cut at 0.5, and any other dtype is a predicted label, read like `y`. A column name or
            an expression gives each row its own threshold, which intervals count as fixed.
        positive
            The label of the positive class, needed unless the labels are Boolean or 0/1. All other labels in
            a group must be one and the same.
        min_n
            Leave out the subgroups with fewer rows than this.
        weight
            Sampling weights, finite and not negative. Rows of weight 0 are left out, as are rows with a null
            in any input. For frequency weights (counts of identical rows), give `pm.frequency`.

        References
        ----------
        Hardt M, Price E, Srebro N (2016). Equality of opportunity in supervised learning. Advances in Neural
        Information Processing Systems 29, 3315-3323.

        Examples
        --------
        >>> df = pl.DataFrame({"g": list("aaaabbbb"), "y": [1, 1, 0, 0] * 2, "p": [1, 1, 1, 0, 1, 0, 1, 0]})
        >>> df.select(pl.col("p").metrics.equal_opportunity("y", "g")).unnest("equal_opportunity")
        shape: (1, 2)
        ┌────────────┬───────┐
        │ difference ┆ ratio │
        │ ---        ┆ ---   │
        │ f64        ┆ f64   │
        ╞════════════╪═══════╡
        │ 0.5        ┆ 0.5   │
        └────────────┴───────┘
        """
        labels = Labelling(threshold, positive)
        formula = _disparity(["tpr"], labels, min_n)
        return self._build("equal_opportunity", formula, weight, labels.inputs, y=y, sensitive=sensitive)

    @metric(
        "Equalized odds",
        "fairness",
        "decision",
        gives="struct",
        known_as=("equalized_odds_difference", "equalized_odds_ratio"),
    )
    def equalized_odds(
        self,
        y: Outcome,
        sensitive: IntoColumn,
        *,
        threshold: Threshold | None = None,
        positive: Label | None = None,
        min_n: int = 0,
        weight: Weight | None = None,
    ) -> pl.Expr:
        """The equalized odds gap: the worse of the subgroups' gaps in true and false positive rates.

        A Struct `difference, ratio`. Each of the two rates has a difference (largest minus smallest) and a
        ratio (smallest divided by largest). The result holds the larger difference and the smaller ratio.
        Both are from 0 to 1. Equal rates give a difference of 0 and a ratio of 1. Null if the rate of any
        subgroup is undefined, or with fewer than two subgroups. If either largest rate is 0, `ratio` alone is
        null.

        Parameters
        ----------
        y
            The truth: a column name, an expression, or for a censored outcome a `pm.event_by`.
        sensitive
            The subgroup of each row; null is a subgroup too. For an intersection, give `pl.struct("sex",
            "age_band")`.
        threshold
            A row is predicted positive when `score >= threshold`. Without it, a float prediction is a
            probability, cut at 0.5, and any other dtype is a predicted label, read like `y`. A column name or
            an expression gives each row its own threshold, which intervals count as fixed.
        positive
            The label of the positive class, needed unless the labels are Boolean or 0/1. All other labels in
            a group must be one and the same.
        min_n
            Leave out the subgroups with fewer rows than this.
        weight
            Sampling weights, finite and not negative. Rows of weight 0 are left out, as are rows with a null
            in any input. For frequency weights (counts of identical rows), give `pm.frequency`.

        References
        ----------
        Hardt M, Price E, Srebro N (2016). Equality of opportunity in supervised learning. Advances in Neural
        Information Processing Systems 29, 3315-3323.

        Examples
        --------
        >>> df = pl.DataFrame({"g": list("aaaabbbb"), "y": [1, 1, 0, 0] * 2, "p": [1, 1, 1, 0, 1, 0, 1, 0]})
        >>> df.select(pl.col("p").metrics.equalized_odds("y", "g")).unnest("equalized_odds")
        shape: (1, 2)
        ┌────────────┬───────┐
        │ difference ┆ ratio │
        │ ---        ┆ ---   │
        │ f64        ┆ f64   │
        ╞════════════╪═══════╡
        │ 0.5        ┆ 0.5   │
        └────────────┴───────┘
        """
        labels = Labelling(threshold, positive)
        formula = _disparity(["tpr", "fpr"], labels, min_n)
        return self._build("equalized_odds", formula, weight, labels.inputs, y=y, sensitive=sensitive)


def _disparity(rates: list[str], labels: Labelling, min_n: int) -> Formula:
    return partial(fairness.disparity, rates=rates, cut=labels.cut, min_n=options.integer("min_n", min_n, 0))
