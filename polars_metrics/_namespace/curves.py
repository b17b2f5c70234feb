"""The ROC and precision-recall curves."""

from __future__ import annotations

from functools import partial

import polars as pl

from polars_metrics._inputs import options
from polars_metrics._inputs.options import Label
from polars_metrics._inputs.outcomes import Outcome
from polars_metrics._inputs.weights import Weight
from polars_metrics._metrics import discrimination
from polars_metrics._namespace.base import Base, metric


class CurveMetrics(Base):
    @metric("ROC curve", "classification", "score", gives="curve")
    def roc_curve(
        self, y: Outcome, *, positive: Label | None = None, weight: Weight | None = None
    ) -> pl.Expr:
        """The true against the false positive rate at every threshold.

        A List of Struct `threshold, fpr, tpr`: `(inf, 0, 0)`, then each distinct score, descending. Null if
        a class is absent.

        Parameters
        ----------
        y
            The truth: a column name, an expression, or for a censored outcome a `pm.event_by`.
        positive
            The label of the positive class, needed unless the labels are Boolean or 0/1. All other labels in
            a group must be one and the same.
        weight
            Sampling weights, finite and not negative. Rows of weight 0 are left out, as are rows with a null
            in any input. For rows that each stand for several, give `pm.frequency`.

        References
        ----------
        Fawcett T (2006). An introduction to ROC analysis. Pattern Recognition Letters 27, 861-874.

        Examples
        --------
        >>> df = pl.DataFrame({"y": [0, 1, 0, 1], "p": [0.2, 0.6, 0.6, 0.9]})
        >>> df.select(pl.col("p").metrics.roc_curve("y")).item().struct.unnest()
        shape: (4, 3)
        ┌───────────┬─────┬─────┐
        │ threshold ┆ fpr ┆ tpr │
        │ ---       ┆ --- ┆ --- │
        │ f64       ┆ f64 ┆ f64 │
        ╞═══════════╪═════╪═════╡
        │ inf       ┆ 0.0 ┆ 0.0 │
        │ 0.9       ┆ 0.0 ┆ 0.5 │
        │ 0.6       ┆ 0.5 ┆ 1.0 │
        │ 0.2       ┆ 1.0 ┆ 1.0 │
        └───────────┴─────┴─────┘
        """
        formula = partial(discrimination.roc_curve, positive=options.positive(positive))
        return self._build("roc_curve", formula, weight, y=y)

    @metric("Precision-recall curve", "classification", "score", gives="curve")
    def pr_curve(self, y: Outcome, *, positive: Label | None = None, weight: Weight | None = None) -> pl.Expr:
        """Precision against recall at every threshold.

        A List of Struct `threshold, recall, precision`, for each distinct score, descending. Null without
        positives.

        Parameters
        ----------
        y
            The truth: a column name, an expression, or for a censored outcome a `pm.event_by`.
        positive
            The label of the positive class, needed unless the labels are Boolean or 0/1. All other labels in
            a group must be one and the same.
        weight
            Sampling weights, finite and not negative. Rows of weight 0 are left out, as are rows with a null
            in any input. For rows that each stand for several, give `pm.frequency`.

        References
        ----------
        Davis J, Goadrich M (2006). The relationship between precision-recall and ROC curves. Proceedings of
        the 23rd International Conference on Machine Learning, 233-240.

        Examples
        --------
        >>> df = pl.DataFrame({"y": [0, 1, 0, 1], "p": [0.2, 0.6, 0.6, 0.9]})
        >>> df.select(pl.col("p").metrics.pr_curve("y")).item().struct.unnest()
        shape: (3, 3)
        ┌───────────┬────────┬───────────┐
        │ threshold ┆ recall ┆ precision │
        │ ---       ┆ ---    ┆ ---       │
        │ f64       ┆ f64    ┆ f64       │
        ╞═══════════╪════════╪═══════════╡
        │ 0.9       ┆ 0.5    ┆ 1.0       │
        │ 0.6       ┆ 1.0    ┆ 0.666667  │
        │ 0.2       ┆ 1.0    ┆ 0.5       │
        └───────────┴────────┴───────────┘
        """
        formula = partial(discrimination.pr_curve, positive=options.positive(positive))
        return self._build("pr_curve", formula, weight, y=y)
