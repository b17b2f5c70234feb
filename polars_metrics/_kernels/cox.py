"""A Cox model with one predictor and Breslow's ties, fitted by Newton's method.

The tables have the columns `x`, `time`, `event` and `w`, sorted by descending time. The sums over a risk set
are then cumulative sums, read on the last of the rows that share a time. That row holds the weight of all
their events in the column `deaths`, which is null on the other rows. A row's `fit` is its log hazard ratio.

A hazard ratio can overflow a Float64. So each row has a `scale`, the base-2 exponent of the greatest hazard
ratio so far, and its hazard and cumulative sums are stored divided by 2^scale.

The score (the derivative of the log partial likelihood) compares each event's `x` with the mean `x` of its
risk set. As the slope grows, that mean moves from the least `x` at risk to the greatest, along a roughly
logistic curve. So Newton's method is applied to the logit of the fraction of the way that the means have
moved, which is nearly linear in the slope. Steps on the score itself would overshoot when a few rows have a
far higher hazard than the rest.
"""

from __future__ import annotations

import math
from functools import cache

import polars as pl

from polars_metrics._core.binding import Table, field
from polars_metrics._kernels import runs
from polars_metrics._kernels.kaplan_meier import EVENT, TIME
from polars_metrics._kernels.newton import Coefficient, Search, number, slope_of

_X, _W = field("x"), field("w")
_FIXED = ("x", "w", "died", "deaths", "above", "below")
# The fields of one row, for `struct.with_fields`.
_x, _w, _died, _deaths, _above, _below = map(pl.field, _FIXED)
_fit, _step, _reach = map(pl.field, ("fit", "step", "reach"))
_scale, _hazard, _at_risk, _of_x = map(pl.field, ("scale", "hazard", "at_risk", "of_x"))
_mean = _of_x / _at_risk


def _running_sum(value: pl.Expr, scale: pl.Expr = _scale) -> pl.Expr:
    """A cumulative sum that is halved each time the scale rises by 1."""
    return value.ewm_sum_by(scale, half_life="1i")


def _with_risk_sets(row: pl.Expr) -> pl.Expr:
    """Add each row's `hazard`, the total hazard `at_risk`, and the like total `of_x` of hazard times `x`."""
    doubling = number(math.log(2))
    scale = (_fit.cum_max() / doubling).cast(pl.Int64, strict=False)
    row = row.struct.with_fields(scale=scale, hazard=_w * (_fit - scale * doubling).exp())
    return row.struct.with_fields(at_risk=_running_sum(_hazard), of_x=_running_sum(_hazard * _x))


_INFORMATION = _deaths.dot(_running_sum(_hazard * _x * _x) / _at_risk - _mean**2)


@cache
def _search() -> Search:
    # A step is shortened until it no more than doubles the largest fit, or adds a few units to a small one.
    most = _reach.first().clip(upper_bound=number(4) + _fit.abs().max())
    taken = _step / (_step.abs().max() / most).clip(lower_bound=number(1))
    row = _with_risk_sets(pl.element().struct.with_fields(taken, _fit + taken))
    row = row.struct.with_fields(score=_died.dot(_x) - _deaths.dot(_mean))
    score, up, down = pl.field("score").first(), _above.first(), _below.first()
    gap = (score / up).log1p() - (-score / down).log1p()
    step = _x * (gap * (up + score) * (down - score) / (_INFORMATION * (up + down)))
    # After a step overshoots the optimum, later steps are at most half as long, so the search cannot cycle.
    reach = pl.when(_step.dot(_x) * score < number(0)).then(_step.abs().max() / number(2)).otherwise(_reach)
    return Search(
        row.struct.eval(*map(pl.field, _FIXED), _fit, reach=reach, step=step),
        (*_FIXED, "reach"),
        (5, 3, 3, 5, 12),
    )


def _prepared(table: Table) -> Table:
    """The table that the search takes. It is empty if the likelihood has no finite maximum.

    `above` is the sum over the events of the distance from their `x` up to the greatest `x` in their risk
    set. `below` is the same down to the least. The maximum is finite only if both are positive.
    """
    died = field("died")
    table = table.with_columns(died=_W * EVENT).select(
        "w",
        "died",
        x=_X - _X.median(),
        reach=number(math.inf),
        deaths=pl.when(runs.ends(TIME), EVENT).then(died.cum_sum() - runs.before_run(died.cum_sum(), TIME)),
        above=died.dot(runs.at_end(_X.cum_max(), TIME) - _X),
        below=died.dot(_X - runs.at_end(_X.cum_min(), TIME)),
    )
    return table.empty_unless((_X.is_finite() & (field("above") > 0) & (field("below") > 0)).all())


def fit_slope(table: Table) -> Coefficient:
    """Fit `b` in hazard = baseline * exp(b x). Among rows that share a time, the events must come last."""

    def while_at_risk(value: pl.Expr) -> pl.Expr:
        """For each row, a value summed over Breslow's increments of the baseline hazard up to its time."""
        terms = (value * _deaths / _at_risk).fill_null(0.0)
        return _running_sum(terms.reverse(), -_scale.reverse()).reverse()

    observed = _died * (_x - pl.when(_deaths.is_not_null()).then(_mean).backward_fill())
    expected = _hazard * (_x * while_at_risk(number(1)) - while_at_risk(_mean))
    fitted = _search().solve(_prepared(table), _W * 0)
    row = _with_risk_sets(pl.element()).struct.eval(
        _x, _fit, score=observed.fill_null(0.0) - expected, information=_INFORMATION
    )
    full = Table(fitted.lists.list.eval(row), ("x", "fit", "score", "information"))
    return Coefficient(full, slope_of(_X), field("information").first(), field("score"))
