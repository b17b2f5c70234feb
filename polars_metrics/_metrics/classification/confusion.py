"""The confusion matrix, at one threshold or at many, and for any number of classes."""

from __future__ import annotations

from collections.abc import Iterable, Sequence

import polars as pl

from polars_metrics._core.binding import field
from polars_metrics._inference.counts import CELLS, cells
from polars_metrics._inference.estimators import W
from polars_metrics._inputs import options
from polars_metrics._inputs.labels import Cut, class_labels, decisions, outcome
from polars_metrics._inputs.options import Label
from polars_metrics._inputs.outcomes import Outcome
from polars_metrics._inputs.rows import Rows
from polars_metrics._inputs.weights import Weight
from polars_metrics._kernels.slots import per_slot
from polars_metrics._metrics.call import Recipe
from polars_metrics._metrics.classification.labelling import Labelling, Threshold, of_decisions
from polars_metrics._metrics.classification.sweep import ALL_CELLS, SCORE, at_thresholds, of_scores, sweep
from polars_metrics._metrics.method import Family

_MAX_CLASSES = 3_000


def _of_two_classes(rows: Rows, cut: Cut) -> pl.Expr:
    counts = rows.totals(list(cells(*decisions(rows, cut)).values()))
    matrix = pl.struct(count.expr.alias(name) for name, count in zip(CELLS, counts, strict=True))
    return pl.when(counts[0].expr.is_not_null()).then(matrix)


def _of_classes(rows: Rows, classes: Sequence[Label]) -> pl.Expr:
    """Each row is reduced to the number of its cell, so the plan holds the classes and not their pairs."""
    truth, guess = class_labels(rows, classes)
    width, labels = len(classes), pl.lit(pl.Series(classes, strict=False))
    columns = {"cell": truth * width + guess}
    table = rows.collect(**columns) if rows.uniform else rows.table(**columns)
    cell = pl.int_range(width**2, dtype=pl.UInt32)
    return table.select(
        actual=labels.gather(cell // width),
        predicted=labels.gather(cell % width),
        n=per_slot(field("cell"), width**2, None if rows.uniform else W).cast(rows.count_dtype),
    ).lists


class Confusion(Family):
    @of_decisions("Confusion matrix", gives="struct", parts=tuple(CELLS))
    def confusion_matrix(
        self,
        y: Outcome,
        *,
        threshold: Threshold | None = None,
        positive: Label | None = None,
        classes: Iterable[Label] | None = None,
        weight: Weight | None = None,
    ) -> Recipe:
        """The counts of true and false positives and negatives, or of each pair of `classes`.

        A Struct `tp, fp, fn, tn`. With `classes` (at most 3,000), it is a List of Struct
        `actual, predicted, n`. The list holds every cell, sorted by the actual and then the predicted class,
        in the order of `classes`. Counts are Int64, or Float64 with weights. An empty group has zeros.

        Parameters
        ----------
        classes
            The labels of several classes, in the order of the table; any other label is an error. The
            prediction is a label, or a List or Array of scores in this order. The class with the highest
            score is predicted, or the first of them if several tie.

        References
        ----------
        Fawcett T (2006). An introduction to ROC analysis. Pattern Recognition Letters 27, 861-874.

        Examples
        --------
        >>> df = pl.DataFrame({"y": [1, 1, 1, 0, 0, 0, 0], "p": [0.9, 0.7, 0.3, 0.8, 0.6, 0.2, 0.1]})
        >>> df.select(pl.col("p").metrics.confusion_matrix("y")).unnest("confusion_matrix")
        shape: (1, 4)
        ┌─────┬─────┬─────┬─────┐
        │ tp  ┆ fp  ┆ fn  ┆ tn  │
        │ --- ┆ --- ┆ --- ┆ --- │
        │ i64 ┆ i64 ┆ i64 ┆ i64 │
        ╞═════╪═════╪═════╪═════╡
        │ 2   ┆ 2   ┆ 1   ┆ 2   │
        └─────┴─────┴─────┴─────┘
        >>> pets = pl.DataFrame({"y": ["cat", "cat", "dog"], "p": ["cat", "dog", "dog"]})
        >>> cells = pets.select(pl.col("p").metrics.confusion_matrix("y", classes=["cat", "dog"]))
        >>> cells.explode("confusion_matrix").unnest("confusion_matrix").rows()
        [('cat', 'cat', 1), ('cat', 'dog', 1), ('dog', 'cat', 0), ('dog', 'dog', 1)]
        """
        labels = Labelling(y, threshold, positive)
        if classes is None:
            return labels.recipe(_of_two_classes, "`classes=`")
        listed = options.sequence("classes", labels.classes(classes), 2, _MAX_CLASSES)
        return Recipe(lambda rows: _of_classes(rows, listed), y=y)

    @of_scores("Confusion curve", gives="curve")
    def confusion_curve(
        self,
        y: Outcome,
        *,
        thresholds: Iterable[float] | None = None,
        positive: Label | None = None,
        weight: Weight | None = None,
    ) -> Recipe:
        """The confusion matrix at many thresholds.

        A List of Struct `threshold, tp, fp, fn, tn`, in the order of `thresholds`. A row is selected when its
        score is at least the threshold. Null for an empty group. With a list of fewer than 128 thresholds the
        query can stream. Otherwise it holds a group's rows in memory and sorts them.

        Parameters
        ----------
        thresholds
            The thresholds, in any order. By default, all the scores, descending.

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
        listed = (
            None if thresholds is None else options.sequence("thresholds", thresholds, 1, options.MAX_POINTS)
        )
        cuts = listed and [options.number("thresholds", value) for value in listed]

        def formula(rows: Rows) -> pl.Expr:
            if cuts is None:
                table = sweep(rows.signed_table(outcome(rows, positive), score=rows.score()), **ALL_CELLS)
            else:
                table = at_thresholds(rows, positive, cuts)
            # `abs` leaves no -0.0 where a class is absent.
            counts = {name: field(name).abs().cast(rows.count_dtype) for name in CELLS}
            return table.select(where=None, threshold=SCORE.cast(pl.Float64), **counts).to_list()

        return Recipe(formula, y=y)
