"""A condition on one feature, as a label for people and as SQL for `pl.sql_expr`."""

from __future__ import annotations

import math
from dataclasses import dataclass

import polars as pl

from polars_metrics._inputs.columns import is_text
from polars_metrics._results import group_labels

_DIGITS = {"ms": 3, "us": 6, "ns": 9}
_NANOSECONDS = {"days": 86_400 * 10**9, "seconds": 10**9, "microseconds": 10**3, "nanoseconds": 1}


@dataclass(frozen=True)
class Condition:
    label: str | None
    """None for the null value."""
    sql: str


def equal_to(name: str, value: pl.Series) -> Condition:
    """The feature has a value, which is given as a Series of one item so that it keeps its dtype."""
    if value.has_nulls():
        return Condition(None, _quoted(name, '"') + " IS NULL")
    return Condition(_text(value), _compared(name, "=", value))


def between(name: str, low: pl.Series, high: pl.Series) -> Condition:
    """The feature is above `low` and at most `high`. An empty Series leaves that end open."""
    if low.is_empty():
        return Condition(f"<= {_text(high)}", _compared(name, "<=", high))
    if high.is_empty():
        return Condition(f"> {_text(low)}", _compared(name, ">", low))
    ends = _compared(name, ">", low), _compared(name, "<=", high)
    return Condition(f"({_text(low)}, {_text(high)}]", " AND ".join(ends))


def _text(value: pl.Series) -> str:
    return str(pl.select(group_labels.text(pl.lit(value), value.dtype)).item())


def _quoted(text: str, mark: str = "'") -> str:
    """SQL doubles a quotation mark, and has no other escapes."""
    return mark + text.replace(mark, mark * 2) + mark


def _compared(name: str, operator: str, value: pl.Series) -> str:
    column, dtype = _quoted(name, '"'), value.dtype
    if isinstance(dtype, pl.Datetime) and dtype.time_zone:
        # A literal cannot have a time zone. This cast gives the time in UTC.
        value = value.dt.convert_time_zone("UTC").dt.replace_time_zone(None)
        column = f"CAST({column} AS TIMESTAMP({_DIGITS[dtype.time_unit]}))"
    return f"{column} {operator} {_time(value) if dtype.is_temporal() else _literal(value)}"


def _time(value: pl.Series) -> str:
    """A literal that carries its own unit, so that it means the same against a column in any other."""
    dtype, ticks = value.dtype, int(value.to_physical().item())
    if isinstance(dtype, pl.Duration):
        nanoseconds = abs(ticks) * 10 ** (9 - _DIGITS[dtype.time_unit])
        if nanoseconds >= 2**63:
            return f"CAST({ticks * 10 ** (6 - _DIGITS[dtype.time_unit])} AS INTERVAL)"
        unit, size = next((unit, size) for unit, size in _NANOSECONDS.items() if nanoseconds % size == 0)
        return f"INTERVAL '{nanoseconds // size} {unit}'" + " * -1" * (ticks < 0)
    kind = f"TIMESTAMP({_DIGITS[dtype.time_unit]})" if isinstance(dtype, pl.Datetime) else str(dtype).upper()
    if dtype == pl.Time or 1 <= (value.dt.year().item() or 0) <= 9999:
        return f"{kind} '{_text(value)}'"
    return f"CAST({ticks} AS {kind})"


def _literal(value: pl.Series) -> str:
    dtype = value.dtype
    if dtype == pl.Binary:
        return f"x'{value.item().hex()}'"
    text = _text(value)
    if is_text(dtype):
        return _quoted(text)
    if dtype.is_float() and math.isinf(value.item()):
        return f"CAST('{text}' AS DOUBLE)"
    if dtype.is_float() and "e" not in text and len(text) > 15:
        # Without an exponent the number is read as a Decimal, whose cast to a float can miss its last bit.
        return f"{text}e0"
    if dtype == pl.UInt128:
        return f"CAST('{text}' AS UHUGEINT)"
    return text.upper() if dtype == pl.Boolean else text
