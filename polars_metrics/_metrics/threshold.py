"""Metrics of a two-by-two confusion matrix. Each is one function of the totals `tp, fp, fn, tn`."""

from __future__ import annotations

from dataclasses import astuple, dataclass
from functools import partial
from typing import Any, TypeVar

import polars as pl

from polars_metrics._core.binding import Table, field
from polars_metrics._core.totals import Total, indicator, ratio
from polars_metrics._inference.counts import CELLS, OfCells, OfCounts, cells
from polars_metrics._inference.estimators import Estimator, Support, Textbook
from polars_metrics._inference.means import OfMeans
from polars_metrics._inference.shapes import Summary
from polars_metrics._inputs.labels import Cut, decisions
from polars_metrics._inputs.rows import Rows

_Number = TypeVar("_Number", Total, pl.Expr)


@dataclass(frozen=True)
class Rate:
    """A proportion, hits / (hits + misses), where each is the sum of some cells."""

    hits: tuple[str, ...]
    misses: tuple[str, ...]

    def __call__(self, *totals: Total) -> Total:
        named = dict(zip(CELLS, totals, strict=True))
        hits, misses = (
            sum((named[name] for name in rest), named[first]) for first, *rest in (self.hits, self.misses)
        )
        return hits / (hits + misses)


ACCURACY = Rate(("tp", "tn"), ("fp", "fn"))
SENSITIVITY = Rate(("tp",), ("fn",))
SPECIFICITY = Rate(("tn",), ("fp",))
PPV = Rate(("tp",), ("fp",))
NPV = Rate(("tn",), ("fn",))
FPR = Rate(("fp",), ("tn",))
FNR = Rate(("fn",), ("tp",))
FALSE_DISCOVERY_RATE = Rate(("fp",), ("tp",))
FALSE_OMISSION_RATE = Rate(("fn",), ("tn",))
SELECTION_RATE = Rate(("tp", "fp"), ("fn", "tn"))


def f_score(tp: Total, fp: Total, fn: Total, tn: Total | None = None, *, beta: float) -> Total:
    hits = (1 + beta**2) * tp
    return hits / (hits + beta**2 * fn + fp)


def balanced_accuracy(tp: Total, fp: Total, fn: Total, tn: Total) -> Total:
    return (tp / (tp + fn) + tn / (tn + fp)) / 2


def mcc(tp: Total, fp: Total, fn: Total, tn: Total) -> Total:
    # Youden's index times markedness is the square of the correlation, and has no product that can overflow.
    youden = tp / (tp + fn) - fp / (fp + tn)
    return (youden * ((tp + fn) / (tp + fp) * ((fp + tn) / (fn + tn))).sqrt()).in_range(-1, 1)


def cohen_kappa(tp: Total, fp: Total, fn: Total, tn: Total) -> Total:
    n = (tp + fp + fn + tn).constant()
    return 2 * (tp / n * tn - fp / n * fn) / ((tp + fp) / n * (fp + tn) + (tp + fn) / n * (fn + tn))


def lr_positive(tp: Total, fp: Total, fn: Total, tn: Total) -> Total:
    return tp / (tp + fn) / (fp / (fp + tn))


def lr_negative(tp: Total, fp: Total, fn: Total, tn: Total) -> Total:
    return fn / (tp + fn) / (tn / (fp + tn))


def benefit(tp: _Number, fp: _Number, threshold: float | pl.Expr) -> _Number:
    """True positives, less the false ones at the exchange rate that the threshold implies."""
    odds: Any = threshold / (1 - threshold)
    gain: _Number = tp - fp * odds
    return gain


def _net_benefit(tp: Total, fp: Total, fn: Total, tn: Total, *, threshold: float) -> Total:
    return benefit(tp, fp, threshold) / (tp + fp + fn + tn)


def confusion_matrix(rows: Rows, cut: Cut) -> pl.Expr:
    counts = rows.totals(list(cells(*decisions(rows, cut)).values()))
    matrix = pl.struct(count.expr.alias(name) for name, count in zip(CELLS, counts, strict=True))
    return pl.when(counts[0].expr.is_not_null()).then(matrix)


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
    return rate(rows, SENSITIVITY, rows.keep, hit)


def prevalence(rows: Rows, cut: Cut) -> Estimator:
    """The prediction is checked but not used, so two models differ by exactly 0."""
    return share_of(rows, decisions(rows, cut)[0])


def net_benefit(rows: Rows, cut: Cut) -> Estimator:
    rows.probability()
    if cut.threshold is not None:
        return of_cells(rows, cut, partial(_net_benefit, threshold=cut.threshold), rests_on=())
    threshold, members = rows.number("threshold"), cells(*decisions(rows, cut))
    outside = ~threshold.is_between(0, 1, closed="none")
    rows.refuse("threshold", outside, "a threshold outside (0, 1)", "Give the risk from which one would act.")
    return OfMeans(benefit(indicator(members["tp"]), indicator(members["fp"]), threshold))
