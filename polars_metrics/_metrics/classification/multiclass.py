"""Functions of the totals of each class, for predicted labels with any number of classes."""

from __future__ import annotations

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import reduce

import polars as pl

from polars_metrics._core.binding import Table, field
from polars_metrics._core.totals import Total
from polars_metrics._inference.classes import beyond_chance, of_equal_average, of_weighted_average
from polars_metrics._inference.counts import OfCells, OfCounts, Rate
from polars_metrics._inference.estimators import Estimator, Fit, OfRows, Support, W
from polars_metrics._inputs.columns import is_text
from polars_metrics._inputs.labels import class_labels
from polars_metrics._inputs.options import Label
from polars_metrics._inputs.rows import Rows

_KINDS = ("actual", "predicted", "hits")
_LABEL = field("label")
_NOT_READ = Total(pl.lit(None, pl.Float64))
"""The true negatives of a class. A metric that reads them has no average."""


@dataclass(frozen=True, eq=False)
class PerClass:
    """For each class seen, the shares of the weight that are in it, predicted as it, and both (`hits`)."""

    actual: Total
    predicted: Total
    hits: Total
    once: pl.Expr | None
    """If the table has several rows for a class, a flag on the one row of each class that `sum` adds."""

    def sum(self, value: Total) -> Total:
        """Sum a value over the classes.

        The derivatives are not summed: each stays the derivative in one class's own totals. So do not pass a
        value that already holds such a sum.
        """
        return Total((value.expr if self.once is None else value.expr.filter(self.once)).sum(), value.slopes)

    def count(self, condition: pl.Expr) -> Total:
        return self.sum(Total(condition.cast(pl.Float64)))


OfClasses = Callable[[PerClass], Total]


def _stacked(table: Table) -> Table:
    """Each row twice, under its true label and then under its predicted one."""
    w, zero = W / W.sum(), W * 0
    return table.select(
        label=field("truth").append(field("guess")),
        actual=w.append(zero),
        predicted=zero.append(w),
        hits=(w * (field("truth") == field("guess"))).append(zero),
    )


def _counted(table: Table) -> Table:
    """Rows that have the same totals as `_stacked`, if no row has a weight. Counting needs no sort."""
    truth, guess = field("truth"), field("guess")
    labels = {"actual": truth, "predicted": guess, "hits": truth.filter(truth == guess)}
    first, *others = (
        each.alias("label").value_counts().struct.with_fields(kind=pl.lit(kind, pl.UInt8))
        for kind, each in enumerate(labels.values())
    )
    counts = Table(table.lists.list.eval(reduce(pl.Expr.append, others, first)), ("label", "count", "kind"))
    share = field("count") / (field("count").cast(pl.Float64) * (field("kind") == 0)).sum()
    return counts.select(
        "label", **{name: share * (field("kind") == kind) for kind, name in enumerate(labels)}
    )


def of_classes(
    rows: Rows,
    classes: Sequence[Label] | None,
    function: OfClasses,
    equal: bool = False,
    *,
    per_prediction: bool = False,
    of_seen: bool = False,
    chance_corrected: bool = False,
) -> Estimator:
    """A function of the classes' totals. Multiplying all totals by the same factor must not change it.

    With `equal`, the classes weigh the same, so the interval needs enough rows in every class. The other
    flags set its effective size. `per_prediction` says that each class's rate is a share of its predictions,
    `of_seen` that a class counts if it is either true or predicted in some row, and `chance_corrected` that
    the function corrects for chance agreement.
    """
    truth, guess = class_labels(rows, classes)
    if classes is None and is_text(rows.columns["y"].dtype):
        # As in `Rows.identity`: integers sort faster.
        truth, guess = truth.hash(), guess.hash()

    def quick() -> pl.Expr:
        labels = {"truth": truth, "guess": guess}
        table = _counted(rows.collect(**labels)) if rows.uniform else _stacked(rows.table(**labels))
        table = table.per(_LABEL, shared=classes is not None, **{kind: field(kind).sum() for kind in _KINDS})
        actual, predicted, hits = (Total(field(kind)) for kind in _KINDS)
        return table.value(function(PerClass(actual, predicted, hits, None)).expr)

    def fit(table: Table) -> Fit:
        totals = pl.struct(field(kind).sum() for kind in _KINDS).over(_LABEL)
        table = _stacked(table) if classes else _stacked(table).numbered("label")
        table = table.with_columns(totals=totals, once=_LABEL.is_first_distinct())
        actual, predicted, hits = (
            Total.variable(kind, field("totals").struct.field(kind)) for kind in _KINDS
        )
        result = function(PerClass(actual, predicted, hits, field("once")))
        table = table.select(
            estimate=result.expr,
            u=pl.sum_horizontal(field(kind) * slope for kind, slope in result.slopes.items()),
        )
        n, u = pl.element().len() // 2, field("u")
        table = table.select(estimate=field("estimate").head(n), u=u.head(n) + u.slice(n))
        return Fit(table, field("estimate").first(), u)

    own, other = (guess, truth) if per_prediction else (truth, guess)
    support = Support()
    if equal:
        labels = (own, other) if of_seen else (own,)
        support = Support(
            each_label=truth, labels=labels, of_labels=of_equal_average, averaged_over=len(labels)
        )
    elif per_prediction:
        support = Support(labels=(guess, truth), of_labels=of_weighted_average, averaged_over=1)
    elif chance_corrected:
        support = Support(labels=(truth,), of_labels=beyond_chance)
    return OfRows({"truth": truth, "guess": guess}, fit, quick, support=support, magnitude=1, step=0.5)


def averaged(rows: Rows, classes: Sequence[Label] | None, function: OfCells, average: str) -> Estimator:
    """The average of a binary metric of each class against the rest, where an undefined one counts 0."""

    def mean(each: PerClass) -> Total:
        rate = function(each.hits, each.predicted - each.hits, each.actual - each.hits, _NOT_READ).or_zero()
        if average == "weighted":
            return (each.sum(rate * each.actual) / each.sum(each.actual)).in_range(0, 1)
        return each.sum(rate) / each.count(each.actual.expr >= 0)

    per_prediction = isinstance(function, Rate) and "fn" not in function.hits + function.misses
    macro = average == "macro"
    return of_classes(rows, classes, mean, macro, per_prediction=per_prediction, of_seen=macro)


def pooled(rows: Rows, classes: Sequence[Label] | None, function: OfCells) -> Estimator:
    """The micro average: a binary metric of the cells that are summed over the classes.

    Each miss is a false positive of one class and a false negative of another.
    """
    truth, guess = class_labels(rows, classes)

    def of_hits(hits: Total, _: Total, misses: Total, __: Total) -> Total:
        return function(hits, misses, misses, _NOT_READ)

    # Sensitivity, PPV and the F scores all come to the accuracy, and so get the interval of a rate.
    two, one = Total(pl.lit(2.0)), Total(pl.lit(1.0))
    is_accuracy = math.isclose(pl.select(of_hits(two, one, one, one).expr).item(), 2 / 3)
    support = Support(denominator=rows.keep if is_accuracy else None)
    return OfCounts(rows.keep, truth == guess, of_hits, support=support, step=1)
