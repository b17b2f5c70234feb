"""What the survival methods share: their options, and predictions that are curves."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial
from typing import Literal

import polars as pl

from polars_metrics._inputs import options
from polars_metrics._inputs.columns import IntoColumn
from polars_metrics._inputs.follow_up import FollowUp, follow_up, on_clock
from polars_metrics._inputs.options import OptionError, Time
from polars_metrics._inputs.outcomes import Endpoint
from polars_metrics._inputs.rows import Rows
from polars_metrics._inputs.uncensored import IntoCensoring
from polars_metrics._kernels import runs
from polars_metrics._metrics.method import metric

Predicts = Literal["risk", "survival"]
Convention = Literal["standard", "sksurv"]
of_survival = partial(metric, task="survival")
"""Declares a survival metric."""


def checked_predicts(predicts: Predicts, cause: int | None = None) -> Predicts:
    options.choice("predicts", predicts, "risk", "survival")
    if cause is not None and predicts != "risk":
        raise OptionError("with `cause`, give that cause's cumulative incidence and `predicts='risk'`.")
    return predicts


def endpoint(
    time: IntoColumn,
    event: IntoColumn,
    at: Time | None,
    cause: int | None,
    censoring: IntoCensoring | None,
    convention: Convention,
) -> Endpoint:
    standard = options.choice("convention", convention, "standard", "sksurv") == "standard"
    return Endpoint(time, event, at, cause, options.censoring(censoring), standard)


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
