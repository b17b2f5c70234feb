"""Turn predictions into labels, and a function of the confusion matrix into a formula."""

from __future__ import annotations

from collections.abc import Callable, Iterable
from dataclasses import replace
from functools import partial, reduce
from operator import and_
from typing import Literal

import polars as pl

from polars_metrics._core.binding import Table, field
from polars_metrics._core.totals import ratio
from polars_metrics._inference.counts import CELLS, OfCells, OfCounts, Rate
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
    support = Support(tuple(actual if kind else ~actual for kind in rests_on))
    return OfCounts(actual, predicted, function, support=support, step=0.5)


def _in_cells(names: tuple[str, ...], actual: pl.Expr, predicted: pl.Expr) -> pl.Expr | None:
    """Whether a row is in any of one, two or all four cells, by the cheapest test. None is every row."""
    kinds, decided = ({CELLS[name][side] for name in names} for side in (0, 1))
    if len(names) == 2 == len(kinds) == len(decided):
        return actual == predicted if "tp" in names else actual != predicted
    tests = [
        flag if True in seen else ~flag
        for flag, seen in ((actual, kinds), (predicted, decided))
        if len(seen) == 1
    ]
    return reduce(and_, tests) if tests else None


def rate(rows: Rows, function: Rate, actual: pl.Expr, predicted: pl.Expr) -> OfCounts:
    hit, among = (
        _in_cells(names, actual, predicted) for names in (function.hits, function.hits + function.misses)
    )
    if among is None:
        # Two cells are enough for a share of all the rows.
        assert hit is not None
        return share_of(rows, hit)

    def binomial() -> Summary:
        hits, n = (rows.size(flag).expr for flag in (hit, None if actual is rows.keep else among))
        share, size = field("share"), field("size")
        values = {"estimate": share, "se": (share * (1 - share) / size).sqrt(), "magnitude": pl.lit(0.0)}
        return Summary(Table.row(share=ratio(hits, n), size=n.cast(pl.Float64)), values | {"size": size})

    # A changed decision joins or leaves the denominator of a PPV, which moves it less than a changed hit.
    step = 0.5 if len({CELLS[name][1] for name in function.hits + function.misses}) == 1 else 1
    support = Support(denominator=among)
    return OfCounts(actual, predicted, function, support=support, textbook=Textbook(binomial), step=step)


def share_of(rows: Rows, hit: pl.Expr) -> OfCounts:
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
