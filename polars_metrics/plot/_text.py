"""Users' names and values as text.

Such text reaches a chart only as the value of a column that we named, and as a scale's domain. Vega would
read a field name as a path, and Vega-Lite pastes titles into expressions.
"""

from __future__ import annotations

from collections.abc import Iterable, Mapping
from datetime import timedelta

import polars as pl

from polars_metrics._inputs.columns import IntoColumn
from polars_metrics._inputs.options import Label
from polars_metrics._inputs.outcomes import EventBy, Outcome, endpoint_of
from polars_metrics._tables.group_labels import group_label, refuse_unlabelled

_SECONDS = {"days": 86_400, "hours": 3_600, "minutes": 60, "seconds": 1}


def text(value: pl.Expr, dtype: pl.DataType) -> pl.Expr:
    """A null is written `null`, so that word, and an empty or padded text, are quoted."""
    label = group_label([(value, dtype)])
    quoted = pl.concat_str(pl.lit('"'), label, pl.lit('"'))
    return (
        pl.when(label.str.contains(r'^null$|^$|^\s|\s$|^".*"$'))
        .then(quoted)
        .otherwise(label)
        .fill_null("null")
    )


def described(keys: Mapping[str, str], schema: pl.Schema, option: str = "by") -> list[pl.Expr]:
    """`name: value` for each of the users' columns, given with its stand-in."""
    for name, key in keys.items():
        refuse_unlabelled(option, name, schema[key])
    return [pl.lit(f"{name}: ") + text(pl.col(key), schema[key]) for name, key in keys.items()]


def joined(*parts: pl.Expr) -> pl.Expr:
    return pl.concat_str(parts, separator=", ", ignore_nulls=True) if parts else pl.lit("")


def number(value: float, decimals: int) -> str:
    """A number as a paper would print it. One of extreme size gets an exponent."""
    written = f"{value:.3g}" if decimals > 8 or abs(value) >= 1e12 else f"{value:z,.{decimals}f}"
    return written.replace("-", "\N{MINUS SIGN}")


def count(value: pl.Expr) -> pl.Expr:
    """A whole number, with commas between the thousands."""
    digits = value.round().cast(pl.Int64).cast(pl.String)
    return digits.str.reverse().str.replace_all(r"(\d{3})\B", "$1,").str.reverse()


def horizon(y: Outcome, word: str) -> str:
    """The end of a title, such as " by time 5", if the outcome is censored."""
    if not isinstance(y, EventBy):
        return ""
    time = endpoint_of(y).at
    if not isinstance(time, timedelta):
        return f" {word} time {time:.6g}"
    at = pl.Series("at", [time])
    value, unit = in_units(at)
    return f" {word} {at.to_frame().select(value).item():.6g} {unit}"


def are_counts(y: Outcome, weight: IntoColumn | None) -> bool:
    """Whether totals are numbers of rows, and not sums of weights."""
    return weight is None and not isinstance(y, EventBy)


def outcomes(y: Outcome, positive: Label | None, *usual: str) -> list[str]:
    """The names of the positive and the negative class."""
    if isinstance(y, EventBy):
        return [f"Event{horizon(y, 'by')}", f"No event{horizon(y, 'by')}"]
    return list(usual) if positive is None else [str(positive), f"Not {positive}"]


def estimate(
    value: float | None, lower: float | None, upper: float | None, decimals: int, prefix: str = ""
) -> str:
    """`0.70 (0.67 to 0.74)`, or as much of it as there is."""
    if value is None:
        return "undefined"
    if lower is None:
        return number(value, decimals)
    end = "∞" if upper is None else number(upper, decimals)
    return f"{number(value, decimals)} ({prefix}{number(lower, decimals)} to {end})"


def in_units(durations: pl.Series) -> tuple[pl.Expr, str]:
    """A column of Durations as numbers of the largest unit that suits them, and that unit."""
    last = max(durations.dt.total_seconds().abs(), default=0)
    unit = next((unit for unit, seconds in _SECONDS.items() if last >= 2 * seconds), "seconds")
    return pl.col(durations.name).dt.total_seconds(fractional=True) / _SECONDS[unit], unit


def distinct(labels: Iterable[str]) -> list[str]:
    """Number the labels that repeat, which a chart would otherwise draw as one."""
    seen: list[str] = []
    for label in labels:
        candidate, count = label, 1
        while candidate in seen:
            count += 1
            candidate = f"{label} ({count})"
        seen.append(candidate)
    return seen


def shortened(labels: Iterable[str], length: int) -> dict[str, str]:
    """Cut out the middle of each long label, unless two would then look the same."""
    half = length // 2
    short = {
        label: label if len(label) <= length else f"{label[:half]}…{label[1 - half :]}" for label in labels
    }
    return short if len(set(short.values())) == len(short) else {label: label for label in short}
