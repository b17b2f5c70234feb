"""The Aalen-Johansen estimate with each row's influence on it, with or without delayed entry.

The tables have the columns `time`, `event`, `case` and `w`, in time order. Tied events are taken one at a
time: each has a hazard of its own weight over the weight still at risk. That gives the same curve as grouping
the ties.
"""

from __future__ import annotations

import polars as pl

from polars_metrics._core.binding import Table, field
from polars_metrics._core.totals import in_range
from polars_metrics._kernels import runs
from polars_metrics._kernels.kaplan_meier import EVENT, REMAINING, TIME, is_known, product_limit

_W, _ENTRY, _CASE = field("w"), field("entry"), field("case")
STAYING, SURVIVAL, INCIDENCE = field("staying"), field("survival"), field("incidence")


def with_curves(table: Table, *, delayed: bool) -> Table:
    """Add `staying`, the weight still at risk after each row, and the `survival` and `incidence` by then.

    With `delayed`, a row is at risk only after its `entry`.
    """
    staying = REMAINING
    if delayed:
        entered = _ENTRY.sort().search_sorted(TIME, "left")
        table = table.with_columns(entered=entered)
        waiting = _W.sort_by(_ENTRY).cum_sum(reverse=True).extend_constant(0.0, 1).gather(field("entered"))
        # The difference of weights may not round to 0 for an empty risk set, so count its rows to find out.
        anyone = field("entered") > runs.position() + 1
        staying = pl.when(anyone).then((staying - waiting).clip(lower_bound=0)).otherwise(0.0)
    table = table.with_columns(staying=staying)
    table = table.with_columns(survival=product_limit(EVENT, STAYING))
    return table.with_columns(incidence=in_range(_jump().cum_sum(), 0, 1))


def _jump(counts: pl.Expr = _CASE, survival: pl.Expr = SURVIVAL, at_risk: pl.Expr = _W + STAYING) -> pl.Expr:
    return pl.when(counts).then(survival.shift(1, fill_value=1) * _W / at_risk).otherwise(0.0)


def observed_risk(at: float) -> pl.Expr:
    """The incidence by a time as one aggregate, without the cost of holding the curves."""
    jumps = _jump(_CASE & (TIME <= at), product_limit(EVENT), _W.cum_sum(reverse=True))
    return pl.when(is_known(at)).then(in_range(jumps.sum(), 0, 1))


def by(at: float, curve: pl.Expr, start: float) -> pl.Expr:
    """A curve's value at a time; null past a censored end of follow-up."""
    return pl.when(is_known(at)).then(curve.filter(TIME <= at).last().fill_null(start))


def influence(at: float, *, delayed: bool, worth: pl.Expr | None = None) -> pl.Expr:
    """Each row's influence on the incidence at a time, in a table `with_curves`.

    The hazard at an event adds one jump to the curve and shrinks all the later jumps. The event's own row
    raises that hazard, and every row in the risk set lowers it. With `worth`, the result is the influence on
    a weighted sum of the jumps, where `worth` is the weight of each.
    """
    jump = _jump(_CASE & (TIME <= at))
    jumps = Table.of(
        jump=jump if worth is None else jump * worth,
        event=EVENT,
        time=TIME,
        w=_W,
        staying=STAYING,
        **({"entry": _ENTRY} if delayed else {}),
    )
    later = field("jump").shift(-1, fill_value=0.0).cum_sum(reverse=True)
    # A row that is alone at risk has a hazard of 1, whatever it weighs.
    own = pl.when(EVENT & (STAYING > 0)).then(field("jump") - later * _W / STAYING).otherwise(0.0)
    jumps = jumps.with_columns(own=own)
    jumps = jumps.with_columns(shared=(field("own") / (_W + STAYING)).cum_sum())
    shared = field("shared")
    if delayed:
        shared -= pl.lit(0.0).append(shared).gather(TIME.search_sorted(_ENTRY, "right"))
    return jumps.column(field("own") - _W * shared)
