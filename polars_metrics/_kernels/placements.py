"""The areas under the ROC and precision-recall curves, with each row's influence on them.

The tables have the columns `score`, `actual` and `w`. A weight may be 0. A row's *placement*, as in DeLong's
method, is the share of the other class with which the row is correctly ordered. A tie counts half.
"""

from __future__ import annotations

import polars as pl

from polars_metrics._core.binding import Table, field
from polars_metrics._core.totals import in_range, ratio
from polars_metrics._kernels import runs

_SCORE, _ACTUAL, _W = field("score"), field("actual"), field("w")
_CASES, _CONTROLS, _TERM = field("cases"), field("controls"), field("term")
CASE, CONTROL = pl.when(_ACTUAL).then(_W).otherwise(0.0), pl.when(_ACTUAL).then(0.0).otherwise(_W)
# A false positive rate that should fall exactly on the limit may miss it by the rounding of a sum.
_ROUNDING = 1e-12

Area = tuple[Table, pl.Expr, pl.Expr]
"""A sorted table, the area as an aggregate of it, and each row's influence."""


def _swept(table: Table) -> Table:
    """The rows by descending score, with the cumulative weights of the `cases` and the `controls`."""
    return table.sort(_SCORE, descending=True).with_columns(cases=CASE.cum_sum(), controls=CONTROL.cum_sum())


def roc(table: Table) -> Area:
    """The AUC, which is the mean placement of either class."""
    positives, negatives = _CASES.last(), _CONTROLS.last()
    other = pl.when(_ACTUAL).then(runs.mid_run(_CONTROLS, _SCORE)).otherwise(runs.mid_run(_CASES, _SCORE))
    table = _swept(table).with_columns(term=other)
    placement = pl.when(_ACTUAL).then(1 - _TERM / negatives).otherwise(_TERM / positives)
    area = pl.when(positives > 0, negatives > 0).then(
        in_range(CONTROL.dot(_TERM / positives) / negatives, 0, 1)
    )
    return table, area, _W / pl.when(_ACTUAL).then(positives).otherwise(negatives) * (placement - area)


def precision_recall(table: Table) -> Area:
    """Average precision.

    A row's weight changes the precision at every case that scores no higher. A case also adds its own
    precision to the average.
    """
    table = _swept(table)
    table = table.with_columns(
        term=runs.at_end(_CASES, _SCORE), selected=runs.at_end(_CASES + _CONTROLS, _SCORE)
    )
    # Where the selected weight is 0, so is that of the cases, and any divisor gives 0.
    safe = pl.when(field("selected") > 0).then(field("selected")).otherwise(1.0)
    table = table.with_columns(term=_TERM / safe, share=CASE / safe)
    area = in_range(ratio(CASE.dot(_TERM), _CASES.last()), 0, 1)

    def onwards(value: pl.Expr) -> pl.Expr:
        return runs.at_start(value.cum_sum(reverse=True), _SCORE)

    gain = CASE * (_TERM - area + onwards(field("share"))) - _W * onwards(field("share") * _TERM)
    return table, area, gain / _CASES.last()


def partial_roc(table: Table, limit: float) -> Area:
    """The area up to a false positive rate.

    A case contributes the horizontal distance from its step of the ROC curve to the limit. More weight on a
    control has three effects: it widens the control's own step, it pushes the later steps past the limit, and
    it raises the weight of controls that the limit allows.
    """
    fpr, tpr = _CONTROLS / _CONTROLS.last(), _CASES / _CASES.last()
    table = _swept(table).with_columns(
        left=runs.before_run(fpr, _SCORE),
        right=runs.at_end(fpr, _SCORE),
        low=runs.before_run(tpr, _SCORE),
        high=runs.at_end(tpr, _SCORE),
    )
    left, right, inside = field("left"), field("right"), field("inside")
    # The share of each step that lies within the limit. For a vertical step exactly at the limit, the area
    # has two one-sided derivatives, and their mean is used.
    of_jump = ((limit - left > _ROUNDING).cast(pl.Float64) + (limit - left > -_ROUNDING)) / 2
    table = table.with_columns(
        inside=pl.when(right > left).then(((limit - left) / (right - left)).clip(0, 1)).otherwise(of_jump)
    )
    earned = inside**2 * (right - left) / 2 + (limit - right).clip(lower_bound=0)
    defined = (_CASES.last() > 0) & (_CONTROLS.last() > 0)
    area, height = pl.when(defined).then(CASE.dot(earned) / _CASES.last()), CASE.dot(inside) / _CASES.last()
    pushed = (right < limit + _ROUNDING) * (height - field("high"))
    of_control = limit * height - inside**2 * (field("high") - field("low")) / 2 - pushed
    influence = pl.when(_ACTUAL).then((earned - area) / _CASES.last())
    return table, area, _W * influence.otherwise((of_control - area) / _CONTROLS.last())
