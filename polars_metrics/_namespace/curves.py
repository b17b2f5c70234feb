"""The ROC, precision-recall and gains curves."""

from __future__ import annotations

from functools import partial

import polars as pl

from polars_metrics._inputs import options
from polars_metrics._inputs.options import Label
from polars_metrics._inputs.outcomes import Outcome
from polars_metrics._inputs.weights import Weight
from polars_metrics._metrics import discrimination, gains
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
            in any input. For frequency weights (counts of identical rows), give `pm.frequency`.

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

    @metric(
        "Precision-recall curve",
        "classification",
        "score",
        gives="curve",
        known_as=("precision_recall_curve",),
    )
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
            in any input. For frequency weights (counts of identical rows), give `pm.frequency`.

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

    @metric(
        "Gains curve", "classification", "score", gives="curve", known_as=("cumulative_gain", "lift_curve")
    )
    def gains_curve(
        self, y: Outcome, *, bins: int = 10, positive: Label | None = None, weight: Weight | None = None
    ) -> pl.Expr:
        """The cumulative gains and lift table: how much of the outcome the highest scores capture.

        A List of Struct `share, captured, lift`. The rows are ranked from the highest score down, and `share`
        runs from `1 / bins` to 1 of the rows, or of their total weight. `captured` is the fraction of the
        total of `y` in those top rows, and `lift` is `captured / share`. If a bin ends among tied scores,
        their `y` is divided in proportion. Null if `y` totals 0.

        Parameters
        ----------
        y
            The truth: a binary label, an amount of 0 or more such as revenue, or for a censored outcome a
            `pm.event_by`.
        bins
            The number of bins of equal weight: 10 gives deciles.
        positive
            The label of the positive class, needed unless the labels are Boolean or 0/1. All other labels in
            a group must be one and the same.
        weight
            Sampling weights, finite and not negative. Rows of weight 0 are left out, as are rows with a null
            in any input. For frequency weights (counts of identical rows), give `pm.frequency`.

        References
        ----------
        Ling CX, Li C (1998). Data mining for direct marketing: problems and solutions. Proceedings of the
        Fourth International Conference on Knowledge Discovery and Data Mining, 73-79.

        Examples
        --------
        >>> df = pl.DataFrame({"spent": [60, 0, 20, 20], "p": [0.9, 0.6, 0.6, 0.1]})
        >>> df.select(pl.col("p").metrics.gains_curve("spent", bins=2)).item().to_list()
        [{'share': 0.5, 'captured': 0.7, 'lift': 1.4}, {'share': 1.0, 'captured': 1.0, 'lift': 1.0}]
        """
        formula = partial(gains.gains_curve, positive=options.positive(positive), bins=options.bins(bins))
        return self._build("gains_curve", formula, weight, y=y)
