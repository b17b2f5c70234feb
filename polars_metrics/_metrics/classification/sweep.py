"""The cells of the confusion matrix as the threshold moves, which all the curves of scores are made of."""

from __future__ import annotations

from collections.abc import Sequence
from functools import partial

import polars as pl

from polars_metrics._core.binding import Table, field
from polars_metrics._inference.estimators import W
from polars_metrics._inputs.labels import outcome
from polars_metrics._inputs.options import Label
from polars_metrics._inputs.rows import Rows
from polars_metrics._inputs.thresholds import cut_points
from polars_metrics._kernels import runs
from polars_metrics._kernels.bins import BIN, Bins, totals_by_bin
from polars_metrics._metrics.method import metric

of_scores = partial(metric, task="classification", reads="score")
"""Declares a metric that depends only on the order of the scores."""

SCORE, TP, FP, FN, TN = map(field, ("score", "tp", "fp", "fn", "tn"))
_CASES, _CONTROLS = W.clip(lower_bound=0), (-W).clip(lower_bound=0)


def below(weight: pl.Expr) -> pl.Expr:
    """The weight after each row. It is summed, not subtracted, so that it is exact however small."""
    return weight.shift(-1, fill_value=0.0).cum_sum(reverse=True)


# Running totals for the `sweep` of a `Rows.signed_table`.
SELECTED = {"tp": _CASES.cum_sum(), "fp": _CONTROLS.cum_sum()}
ALL_CELLS = SELECTED | {"fn": below(_CASES), "tn": below(_CONTROLS)}


def sweep(table: Table, **running: pl.Expr) -> Table:
    """Some running totals at each distinct `score`, descending."""
    return table.sort(SCORE, descending=True).select("score", where=runs.ends(SCORE), **running)


def share_of_last(cumulative: pl.Expr) -> pl.Expr:
    # Polars divides by a scalar through its reciprocal, which can miss 1 by a rounding.
    total = cumulative.last()
    return pl.when(total > 0).then(pl.when(cumulative == total).then(1.0).otherwise(cumulative / total))


def roc_points(rows: Rows, positive: Label | None) -> Table:
    swept = sweep(rows.signed_table(outcome(rows, positive), score=rows.score()), **SELECTED)
    return swept.select("score", fpr=share_of_last(FP), tpr=share_of_last(TP))


def at_thresholds(rows: Rows, positive: Label | None, thresholds: Sequence[float]) -> Table:
    """The cells at each of the thresholds, which are the column `score`. An empty group has no rows."""
    cuts, places = cut_points(rows.columns["prediction"], thresholds)
    bins, actual = Bins.between(rows.score(), cuts, right_closed=False), outcome(rows, positive)
    table = totals_by_bin(rows, bins, {"cases": actual, "controls": ~actual})
    place = BIN.search_sorted(pl.lit(pl.Series(places, dtype=pl.UInt32)), "right")

    def split(weight: pl.Expr) -> tuple[pl.Expr, pl.Expr]:
        padded = weight.extend_constant(0.0, 1)
        above, below = padded.cum_sum(reverse=True), padded.shift(1, fill_value=0.0).cum_sum()
        return above.gather(place), below.gather(place)

    (tp, fn), (fp, tn) = split(field("cases")), split(field("controls"))
    given = pl.lit(pl.Series(thresholds, dtype=pl.Float64))
    return table.select(score=given, tp=tp, fp=fp, fn=fn, tn=tn).filter(TP + FP + FN + TN > 0)
