"""The cumulative gains curve."""

from __future__ import annotations

import polars as pl

from polars_metrics._core.binding import field
from polars_metrics._core.totals import in_range, indicator
from polars_metrics._inputs.columns import is_number
from polars_metrics._inputs.labels import outcome
from polars_metrics._inputs.options import Label
from polars_metrics._inputs.rows import Rows
from polars_metrics._kernels import runs

_SCORE, _W, _SEEN, _FOUND, _SHARE = map(field, ("score", "w", "seen", "found", "share"))


def _amount(rows: Rows, positive: Label | None) -> pl.Expr:
    if positive is not None or rows.case is not None or not is_number(rows.columns["y"].dtype):
        return indicator(outcome(rows, positive))
    amount = rows.number("y")
    cure = "Give amounts of 0 or more, as with .clip(0). For labels such as -1 and 1, give `positive=`."
    rows.refuse("y", amount < 0, "a negative amount", cure)
    return amount


def gains_curve(rows: Rows, positive: Label | None, bins: int) -> pl.Expr:
    """The curve is interpolated linearly across tied scores, so a cut through a tie takes a share of it."""
    table = rows.table(score=rows.order(), amount=_amount(rows, positive)).sort(_SCORE, descending=True)
    table = table.select(seen=_W.cum_sum(), found=(_W * field("amount")).cum_sum(), where=runs.ends(_SCORE))
    shares = pl.lit(pl.Series([edge / bins for edge in range(1, bins + 1)]))
    edges = shares * _SEEN.last().fill_null(0)
    cut = _SEEN.search_sorted(edges, "left")

    def around(total: pl.Expr) -> tuple[pl.Expr, pl.Expr]:
        """A running total before and after the tie that each edge cuts."""
        return pl.lit(0.0).append(total).gather(cut), total.gather(cut, null_on_oob=True)

    (left, right), (low, high) = around(_SEEN), around(_FOUND)
    found = low + (high - low) * (edges - left) / (right - left)
    table = table.select(share=shares, found=found, total=_FOUND.last())
    captured = pl.when(_SHARE == 1).then(1.0).otherwise(in_range(_FOUND / field("total"), 0, 1))
    table = table.select("share", captured=pl.when(field("total") > 0).then(captured))
    return table.with_columns(lift=field("captured") / _SHARE).to_list()
