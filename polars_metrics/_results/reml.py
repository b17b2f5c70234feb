"""The between-group variance of a random-effects meta-analysis, by restricted maximum likelihood (REML).

The restricted likelihood can have several peaks, and Fisher scoring stops at whichever it meets first. So we
scan a grid for every interval in which the likelihood turns from rising to falling, locate each such peak
by bisection, and keep the highest. A variance of 0 is always a candidate.

The search runs over the *position* log(1 + s / min(v)), where s is the between-group variance and v are the
groups' own variances. Whatever the units of the data, each term of the likelihood changes shape over about
one unit of position, so one step size suits all data.
"""

from __future__ import annotations

import math

import polars as pl

_STEP = 0.125
_LAST_POSITION = 700.0  # exp() overflows soon after.
_BISECTIONS = 50

_CELL, _Y, _V, _W = map(pl.col, ("cell", "y", "v", "w"))
MEAN = (_W * _Y).sum() / _W.sum()
_RISING = (_W**2 * (_Y - MEAN) ** 2).sum() > _W.sum() - (_W**2).sum() / _W.sum()
_LIKELIHOOD = _W.log().sum() - _W.sum().log() - (_W * (_Y - MEAN) ** 2).sum()


def between_variance(rows: pl.DataFrame) -> pl.Series:
    """For each row, the between-group variance of its `cell`. A row has an estimate `y` with variance `v`."""
    spread = _Y.var().fill_null(0.0)
    # Beyond this variance the likelihood is decreasing, so the search can stop there.
    bound = spread + (spread * _V.max()).sqrt()
    end = (bound / _V.min()).log1p().fill_nan(0.0).clip(upper_bound=_LAST_POSITION)
    rows = rows.select(_CELL, _Y, _V, least=_V.min().over(_CELL), end=end.over(_CELL))

    searches = rows.join(_brackets(rows).with_row_index("search"), on="cell", maintain_order="right_left")
    low, width = pl.col("position"), _STEP
    for _ in range(_BISECTIONS):
        width /= 2
        searches = _weighed(searches, low + width).with_columns(low + width * _RISING.over("search"))

    at_zero = _weighed(rows, pl.lit(0.0)).with_columns(height=_LIKELIHOOD.over(_CELL))
    at_peaks = _weighed(searches, low).with_columns(height=_LIKELIHOOD.over("search"))
    candidates = pl.concat(part.select(_CELL, "s", "height") for part in (at_zero, at_peaks))
    best = candidates.group_by(_CELL).agg(pl.col("s").get(pl.col("height").arg_max()))
    return rows.join(best, on="cell", how="left", maintain_order="left")["s"]


def _brackets(rows: pl.DataFrame) -> pl.DataFrame:
    """The `cell` and the starting `position` of each step of the grid that holds a peak."""
    found = [pl.DataFrame(schema={"cell": rows.schema["cell"], "position": pl.Float64})]
    rose = found[0]
    for step in range(math.ceil(max(rows["end"], default=0.0) / _STEP) + 2):
        position = pl.lit(step * _STEP)
        reached = _weighed(rows.filter(position <= pl.col("end") + _STEP), position)
        rises = reached.group_by(_CELL).agg(rises=_RISING).filter("rises").select(_CELL, position=position)
        found.append(rose.join(rises, on="cell", how="anti"))
        rose = rises
    return pl.concat(found).sort("cell", "position")


def _weighed(rows: pl.DataFrame, position: pl.Expr) -> pl.DataFrame:
    """Add the between-group variance `s` at a position, and the weights `w` that go with it."""
    return rows.with_columns(s=pl.col("least") * (position.exp() - 1)).with_columns(w=1 / (_V + pl.col("s")))
