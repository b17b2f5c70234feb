"""The options that turn predictions into labels, which several families of methods share."""

from __future__ import annotations

from collections.abc import Iterable
from functools import partial
from typing import Literal

import polars as pl

from polars_metrics._inference.counts import OfCells
from polars_metrics._inference.driver import Statistic
from polars_metrics._inference.estimators import Estimator
from polars_metrics._inputs import options
from polars_metrics._inputs.columns import IntoColumn
from polars_metrics._inputs.labels import Cut
from polars_metrics._inputs.options import Label, OptionError
from polars_metrics._metrics import multiclass, threshold
from polars_metrics._namespace.base import refuse_beside

Average = Literal["macro", "micro", "weighted"]
Threshold = float | IntoColumn


class Labelling:
    """A method's `threshold` and `positive`, checked. `inputs` holds a threshold that differs by row."""

    def __init__(self, threshold: Threshold | None, positive: Label | None) -> None:
        self._given = {"threshold": threshold, "positive": positive}
        by_row = isinstance(threshold, str | pl.Expr)
        self.inputs = {"threshold": threshold} if isinstance(threshold, str | pl.Expr) else {}
        fixed = None if by_row or threshold is None else options.number("threshold", threshold)
        self.cut = Cut(fixed, options.positive(positive))

    def hinting(self, many_classes: str) -> Cut:
        return Cut(self.cut.threshold, self.cut.positive, many_classes)

    def binary(
        self, function: OfCells, rests_on: tuple[bool, ...] = (True, False), hint: str = ""
    ) -> Statistic:
        return partial(threshold.of_cells, cut=self.hinting(hint), function=function, rests_on=rests_on)

    def classes(self, classes: Iterable[Label] | None, option: str = "classes") -> list[Label] | None:
        """The `classes`, if listed, of a method that `option` has made multiclass."""
        refuse_beside(option if classes is None else "classes", **self._given)
        return None if classes is None else options.classes(classes)

    def either(
        self,
        function: OfCells,
        several: partial[Estimator],
        is_multiclass: bool,
        classes: Iterable[Label] | None,
    ) -> Statistic:
        """The binary function or, with `multiclass` or `classes`, the formula for `several` classes."""
        if options.flag("multiclass", is_multiclass) or classes is not None:
            return partial(several, classes=self.classes(classes, "multiclass"))
        return self.binary(function, hint="`classes=` (or, outside a report, `multiclass=True`)")

    def averaged(
        self, function: OfCells, average: Average | None, classes: Iterable[Label] | None
    ) -> Statistic:
        """The binary function or, with `average`, its mean over the classes."""
        if average is None:
            if classes is not None:
                raise OptionError("`classes` needs an `average`: 'macro', 'micro' or 'weighted'.")
            return self.binary(function, (True,), "`classes=` (outside a report, with `average=`)")
        listed = self.classes(classes, "average")
        chosen = options.choice("average", average, "macro", "micro", "weighted")
        return partial(multiclass.averaged, classes=listed, function=function, average=chosen)


def listed_classes(classes: Iterable[Label], positive: Label | None) -> list[Label]:
    refuse_beside("classes", positive=positive)
    return options.classes(classes)
