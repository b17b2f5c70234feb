"""The ROC, precision-recall and gains curves."""

from __future__ import annotations

from functools import partial

import polars as pl

from polars_metrics._core.binding import field
from polars_metrics._core.totals import in_range, indicator
from polars_metrics._inference.estimators import W
from polars_metrics._inputs.columns import is_number
from polars_metrics._inputs.labels import outcome
from polars_metrics._inputs.options import Label
from polars_metrics._inputs.outcomes import Outcome
from polars_metrics._inputs.rows import Rows
from polars_metrics._inputs.weights import Weight
from polars_metrics._metrics.call import Recipe
from polars_metrics._metrics.classification.sweep import (
    FP,
    SCORE,
    SELECTED,
    TP,
    of_scores,
    roc_points,
    share_of_last,
    sweep,
)
from polars_metrics._metrics.method import Family

_curve = partial(of_scores, gives="curve")
_SEEN, _FOUND, _SHARE = map(field, ("seen", "found", "share"))


def _amount(rows: Rows, positive: Label | None) -> pl.Expr:
    if positive is not None or rows.case is not None or not is_number(rows.columns["y"].dtype):
        return indicator(outcome(rows, positive))
    amount = rows.number("y")
    cure = "Give amounts of 0 or more, as with .clip(0). For labels such as -1 and 1, give `positive=`."
    rows.refuse("y", amount < 0, "a negative amount", cure)
    return amount


def _gains(rows: Rows, positive: Label | None, bins: int) -> pl.Expr:
    """The curve is interpolated linearly across tied scores, so a cut through a tie takes a share of it."""
    table = rows.table(score=rows.order(), amount=_amount(rows, positive))
    table = sweep(table, seen=W.cum_sum(), found=(W * field("amount")).cum_sum())
    shares = pl.lit(pl.Series([edge / bins for edge in range(1, bins + 1)]))
    edges = shares * _SEEN.last().fill_null(0)
    cut = _SEEN.search_sorted(edges, "left")

    def around(total: pl.Expr) -> tuple[pl.Expr, pl.Expr]:
        """A running total before and after the tie that each edge cuts."""
        return pl.lit(0.0).append(total).gather(cut), total.gather(cut, null_on_oob=True)

    (left, right), (low, high) = around(_SEEN), around(_FOUND)
    found = low + (high - low) * (edges - left) / (right - left)
    table = table.select(share=shares, found=found, total=_FOUND.last())
    captured = pl.when(_SHARE == 1).then(1.0).otherwise(in_range(_FOUND / field("total"), 0, 1))
    table = table.select("share", captured=pl.when(field("total") > 0).then(captured))
    return table.with_columns(lift=field("captured") / _SHARE).to_list()


class Curves(Family):
    @_curve("ROC curve")
    def roc_curve(self, y: Outcome, *, positive: Label | None = None, weight: Weight | None = None) -> Recipe:
        """The true against the false positive rate at every threshold.

        A List of Struct `threshold, fpr, tpr`: `(inf, 0, 0)`, then each distinct score, descending. Null if
        a class is absent.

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

        def formula(rows: Rows) -> pl.Expr:
            def after(origin: float, value: pl.Expr) -> pl.Expr:
                return value.cast(pl.Float64).extend_constant(origin, 1).shift(1, fill_value=origin)

            curve = roc_points(rows, positive).select(
                threshold=after(float("inf"), SCORE),
                fpr=after(0.0, field("fpr")),
                tpr=after(0.0, field("tpr")),
            )
            return curve.empty_unless(pl.element().len() > 1).to_list()

        return Recipe(formula, y=y)

    @_curve("Precision-recall curve", known_as=("precision_recall_curve",))
    def pr_curve(self, y: Outcome, *, positive: Label | None = None, weight: Weight | None = None) -> Recipe:
        """Precision against recall at every threshold.

        A List of Struct `threshold, recall, precision`, for each distinct score, descending. Null without
        positives.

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

        def formula(rows: Rows) -> pl.Expr:
            swept = sweep(rows.signed_table(outcome(rows, positive), score=rows.score()), **SELECTED)
            recall, precision = share_of_last(TP), TP / (TP + FP)
            return swept.select(
                threshold=SCORE.cast(pl.Float64), recall=recall, precision=precision
            ).to_list()

        return Recipe(formula, y=y)

    @_curve("Gains curve", known_as=("cumulative_gain", "lift_curve"))
    def gains_curve(
        self, y: Outcome, *, bins: int = 10, positive: Label | None = None, weight: Weight | None = None
    ) -> Recipe:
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
        return Recipe(lambda rows: _gains(rows, positive, bins), y=y)
