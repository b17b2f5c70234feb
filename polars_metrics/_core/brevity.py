"""Collect a small query with short plans for its iterative fits, and with the full ones only if need be.

An expression cannot loop, so a fit's plan holds the steps that the hardest data needs. On few rows, planning
those steps is most of the time, and most fits converge in a quarter of them.
"""

from __future__ import annotations

from contextvars import ContextVar

import polars as pl

from polars_metrics._core.binding import holds_unless

MAX_ROWS = 50_000
"""With more rows, a second run would cost more than the short plan saves."""
BRIEF: ContextVar[bool] = ContextVar("brief", default=False)
"""Whether the plans that Polars is resolving may be short. Each must then depend on `sufficed`."""

_TOO_SHORT = "This fit needs its full plan."


def sufficed(converged: pl.Expr) -> pl.Expr:
    """True where a short plan has converged. Anywhere else, it makes `collect_briefly` start again."""
    return holds_unless(pl.when(~converged).then(pl.lit(_TOO_SHORT)))


def collect_briefly(query: pl.LazyFrame) -> pl.DataFrame:
    token = BRIEF.set(True)
    try:
        return query.collect()
    except pl.exceptions.InvalidOperationError as error:
        if f"'0\n\n    {_TOO_SHORT}" not in str(error):
            raise
    finally:
        BRIEF.reset(token)
    return query.collect()
