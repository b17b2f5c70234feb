"""Read predictions that are curves: a List or Array with one value for each of `times`."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass

import polars as pl

from polars_metrics._inputs.follow_up import FollowUp, follow_up, on_clock
from polars_metrics._inputs.options import Time
from polars_metrics._inputs.rows import Rows
from polars_metrics._kernels import runs


@dataclass(frozen=True, eq=False)
class Curves:
    followed: FollowUp
    times: list[float]
    """On the scale of `FollowUp.time`."""
    values: pl.Expr
    """Each row's curve, as a List."""


def read_curves(
    rows: Rows, times: Sequence[Time], cause: int | None = None, *, probabilities: bool = False
) -> Curves:
    """Unless the values must be `probabilities`, they are scores of which only the order matters."""
    grid, followed = on_clock(rows, "times", times), follow_up(rows, cause)
    values = (rows.probabilities if probabilities else rows.scores)(len(grid), "times")
    cure = "The number of rows times that of `times` is limited. Give fewer `times`, or smaller groups."
    rows.limit(runs.MAX_CELLS // len(grid), cure)
    return Curves(followed, grid, values)
