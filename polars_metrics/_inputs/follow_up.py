"""Read survival data: times, events, and predictions of either risk or survival."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from datetime import timedelta
from decimal import Decimal

import polars as pl

from polars_metrics._inputs.columns import is_text
from polars_metrics._inputs.labels import zero_or_one
from polars_metrics._inputs.options import Time
from polars_metrics._inputs.rows import Rows
from polars_metrics._inputs.thresholds import meets

_NANOSECONDS = {"ms": 1e6, "us": 1e3, "ns": 1.0}
# How many low bits of a Float64 stay 0 when it holds a narrower float.
_SPARE_BITS: dict[pl.DataType, int] = {pl.Float32(): 29, pl.Float16(): 42}


@dataclass(frozen=True, eq=False)
class FollowUp:
    time: pl.Expr
    """Float64; nanoseconds for a Duration."""
    event: pl.Expr
    """Whether follow-up ended in an event of any cause."""
    case: pl.Expr
    """Whether it ended in an event of the cause of interest."""


def clock(rows: Rows, role: str = "time") -> pl.Expr:
    """Read times as Float64; nanoseconds for a Duration."""
    column = rows.columns[role]
    if isinstance(column.dtype, pl.Duration):
        time = column.expr.to_physical().cast(pl.Float64) * _NANOSECONDS[column.dtype.time_unit]
    elif column.dtype.is_numeric() or column.dtype == pl.Null:
        time = rows.number(role)
    else:
        cure = (
            "Cast it to a number." if is_text(column.dtype) else "Give the time since the start of follow-up."
        )
        rows.wrong_dtype(role, "a number or a Duration", cure)
    rows.refuse(role, time < 0, "a negative time", "Correct or drop those rows.")
    return time


def entry_time(rows: Rows, time: pl.Expr) -> pl.Expr:
    """Read the time after which each row is at risk."""
    dtypes = [rows.columns[role].dtype for role in ("entry", "time")]
    if pl.Null not in dtypes and len({isinstance(dtype, pl.Duration) for dtype in dtypes}) > 1:
        rows.wrong_dtype("entry", "the clock of `time`", "Give both as numbers, or both as Durations.")
    entry = clock(rows, "entry")
    # Entries and times are compared in the lower of their two precisions, so a Float32 0.7 ties with 0.7.
    own, other = (_SPARE_BITS.get(dtype, 0) for dtype in dtypes)
    if other > own:
        entry = entry.cast(dtypes[1]).cast(pl.Float64)
    elif own > other:
        # The entry is the narrower float. Use the largest Float64 that would round to it.
        bits = entry.abs().reinterpret(dtype=pl.UInt64) | (1 << own - 1) - 1
        entry = bits.reinterpret(dtype=pl.Float64)
    cure = "A row is at risk from its `entry` to its `time`: correct or drop those rows."
    rows.refuse("entry", entry >= time, "an entry that is not below `time`", cure)
    return entry


def follow_up(rows: Rows, cause: int | None = None) -> FollowUp:
    time = clock(rows)
    if cause is None:
        cure = (
            "Say which code is an event, as in pl.col('status') == 2. "
            "For competing risks, use a method that takes `cause=`."
        )
        event = zero_or_one(rows, "event", cure)
        return FollowUp(time, event, event)
    code = rows.number("event")
    cure = "With `cause`, give integer codes: 0 for censored, and 1, 2, ... for the causes."
    rows.refuse_label("event", (code < 0) | (code != code.floor()), "negative or fractional codes", cure)
    return FollowUp(time, code > 0, code == cause)


def on_clock(rows: Rows, option: str, values: Sequence[Time]) -> list[float]:
    """Put the times of an option on the scale of `FollowUp.time`."""
    column = rows.columns["time"]
    durations = isinstance(values[0], timedelta)
    if column.dtype != pl.Null and durations != isinstance(column.dtype, pl.Duration):
        cure = f"Give `{option}` as timedelta for a Duration column, and as numbers for a numeric one."
        rows.wrong_dtype("time", f"`{option}` of {values[0]!r}", cure)
    return column.rounded(
        value // timedelta(microseconds=1) * 1e3 if isinstance(value, timedelta) else value
        for value in values
    )


@dataclass(frozen=True, eq=False)
class Deadline:
    """A horizon on the scale of `FollowUp.time`. It may differ by group."""

    at: pl.Expr
    """Each row's horizon."""
    latest: float
    time: pl.Expr
    """The rows' times, recoded so that every group's horizon is `end`. Their order up to it is unchanged."""
    end: float


def deadline(rows: Rows, time: pl.Expr, at: Time) -> Deadline:
    """Read a horizon. If the input `at` gives each group its own, `at` here is the latest of them.

    The times are then recoded so that all groups share one `end`. That is valid because a metric at a horizon
    depends only on the order of the times. The input is Float64, or a Duration in microseconds.
    """
    (latest,) = on_clock(rows, "at", [at])
    if "at" not in rows.columns:
        return Deadline(pl.lit(latest, pl.Float64), latest, time, latest)
    dtype, own = rows.columns["time"].dtype, rows.columns["at"].expr
    if isinstance(at, timedelta):
        own = own.to_physical().cast(pl.Float64) * _NANOSECONDS["us"]
    elif dtype.is_float():
        own = own.cast(dtype).cast(pl.Float64)
    end = 2.0**1022
    moved = pl.when(time < own).then(time).when(time == own).then(end).otherwise(2 * end)
    return Deadline(own, latest, moved, end)


def risk_score(rows: Rows, predicts: str) -> pl.Expr:
    """A score that is higher for an earlier event."""
    role = "prediction"
    column = rows.columns[role]
    if isinstance(column.dtype, pl.Duration) and predicts == "risk":
        rows.wrong_dtype(role, "a risk", "For a predicted survival time, give `predicts='survival'`.")
    if column.is_list:
        cure = "Pick the item for one time. For whole curves, use antolini_c or integrated_auc."
        rows.wrong_dtype(role, "a number", cure)
    score = column.expr.to_physical() if isinstance(column.dtype, pl.Duration) else rows.order(role)
    return score if predicts == "risk" else ~score


def risk(rows: Rows, predicts: str) -> pl.Expr:
    """The predicted probability of the event."""
    probability = rows.probability()
    return probability if predicts == "risk" else 1 - probability


def risk_meets(rows: Rows, predicts: str, threshold: float) -> pl.Expr:
    """Whether the predicted risk is at least the threshold."""
    column, probability = rows.columns["prediction"], rows.probability()
    if predicts == "risk":
        return meets(column, probability, threshold)
    # In binary, 1 - 0.8 falls short of 0.2, so the complement is taken in decimal.
    return probability <= column.rounded([float(1 - Decimal(repr(threshold)))])[0]
