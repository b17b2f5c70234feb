"""Turn predictions into labels, and a function of the confusion matrix into a formula."""

from __future__ import annotations

from collections.abc import Callable, Iterable
from dataclasses import astuple, replace
from functools import partial
from typing import Literal

import polars as pl

from polars_metrics._core.binding import Table, field
from polars_metrics._core.totals import ratio
from polars_metrics._inference.counts import OfCells, OfCounts, Rate, cells
from polars_metrics._inference.estimators import Estimator, Support, Textbook
from polars_metrics._inference.shapes import Summary
from polars_metrics._inputs import options
from polars_metrics._inputs.columns import IntoColumn
from polars_metrics._inputs.labels import Cut, decisions
from polars_metrics._inputs.options import Label, OptionError, refuse_beside
from polars_metrics._inputs.outcomes import Outcome
from polars_metrics._inputs.rows import Rows
from polars_metrics._metrics.call import Recipe
from polars_metrics._metrics.classification.multiclass import averaged, pooled
from polars_metrics._metrics.method import metric

Average = Literal["macro", "micro", "weighted"]
Threshold = float | IntoColumn
of_decisions = partial(metric, task="classification", reads="decision", streams=True)
"""Declares a metric of the confusion matrix."""


def of_cells(
    rows: Rows, cut: Cut, function: OfCells, rests_on: tuple[bool, ...] = (True, False)
) -> Estimator:
    """Any function of the cells. Its interval needs two rows of each outcome that is listed in `rests_on`."""
    actual, predicted = decisions(rows, cut)
    if isinstance(function, Rate):
        return rate(rows, function, actual, predicted)
    return OfCounts(
        actual, predicted, function, support=Support(tuple(actual if kind else ~actual for kind in rests_on))
    )


def rate(rows: Rows, function: Rate, actual: pl.Expr, predicted: pl.Expr) -> OfCounts:
    members = cells(actual, predicted)

    def binomial() -> Summary:
        hits, misses = (
            pl.sum_horizontal(rows.size(members[n]).expr for n in names) for names in astuple(function)
        )
        table = Table.row(share=ratio(hits, hits + misses), n=(hits + misses).cast(pl.Float64))
        share, n = field("share"), field("n")
        return Summary(table, share, (share * (1 - share) / n).sqrt(), pl.lit(0.0), size=(n, n))

    among = pl.any_horizontal(members[name] for name in (*function.hits, *function.misses))
    return OfCounts(
        actual, predicted, function, support=Support(denominator=among), textbook=Textbook(binomial)
    )


def share_of(rows: Rows, hit: pl.Expr) -> Estimator:
    """The share of the rows that meet a condition, as the sensitivity of rows that are all positive."""
    return rate(rows, Rate(("tp",), ("fn",)), rows.keep, hit)


def listed_classes(classes: Iterable[Label], positive: Label | None) -> list[Label]:
    refuse_beside("classes", positive=positive)
    return options.classes(classes)


class Labelling:
    """A method's `y`, `threshold` and `positive`, and the recipes for the functions of their labels."""

    def __init__(self, y: Outcome | None, threshold: Threshold | None, positive: Label | None) -> None:
        self._given = {"threshold": threshold, "positive": positive}
        self.by_row = threshold if isinstance(threshold, str | pl.Expr) else None
        fixed = (
            None if self.by_row is not None or threshold is None else options.number("threshold", threshold)
        )
        self.cut, self._y = Cut(fixed, positive), y

    def recipe(
        self, formula: Callable[..., Estimator | pl.Expr], hint: str = "", **inputs: IntoColumn
    ) -> Recipe:
        """For a formula of the rows and the `cut`. `hint` names the options that allow more labels."""
        cut = replace(self.cut, many_classes=hint)
        return Recipe(partial(formula, cut=cut), y=self._y, threshold=self.by_row, **inputs)

    def binary(self, function: OfCells, rests_on: tuple[bool, ...] = (True, False), hint: str = "") -> Recipe:
        return self.recipe(partial(of_cells, function=function, rests_on=rests_on), hint)

    def classes(self, classes: Iterable[Label] | None, option: str = "classes") -> list[Label] | None:
        """The `classes`, if listed, of a method that `option` has made multiclass."""
        refuse_beside(option if classes is None else "classes", **self._given)
        return None if classes is None else options.classes(classes)

    def either(
        self,
        function: OfCells,
        several: Callable[..., Estimator],
        multiclass: bool,
        classes: Iterable[Label] | None,
    ) -> Recipe:
        """The binary function or, with `multiclass` or `classes`, the formula for `several` classes."""
        if options.flag("multiclass", multiclass) or classes is not None:
            return Recipe(partial(several, classes=self.classes(classes, "multiclass")), y=self._y)
        return self.binary(function, hint="`classes=` (or, outside a report, `multiclass=True`)")

    def averaged(self, function: OfCells, average: Average | None, classes: Iterable[Label] | None) -> Recipe:
        """The binary function or, with `average`, its mean over the classes."""
        if average is None:
            if classes is not None:
                raise OptionError("`classes` needs an `average`: 'macro', 'micro' or 'weighted'.")
            return self.binary(function, (True,), "`classes=` (outside a report, with `average=`)")
        listed = self.classes(classes, "average")
        if options.choice("average", average, "macro", "micro", "weighted") == "micro":
            return Recipe(lambda rows: pooled(rows, listed, function), y=self._y)
        return Recipe(lambda rows: averaged(rows, listed, function, average), y=self._y)
