"""Checks on options. They run at the call, before any data is seen."""

from __future__ import annotations

import math
import reprlib
from collections.abc import Iterable, Mapping
from collections.abc import Set as AbstractSet
from datetime import timedelta
from decimal import Decimal
from itertools import islice, pairwise
from numbers import Integral, Real
from typing import Any, TypeVar, overload

import polars as pl

from polars_metrics._inputs import frames
from polars_metrics._inputs.columns import Uncensored

Label = bool | int | float | str
Time = float | timedelta

MAX_BINS = 10_000
MAX_CLASSES = 10_000
MAX_POINTS = 100_000
MAX_REPORTED_POINTS = 1_000

_T = TypeVar("_T")


class OptionError(ValueError):
    """A bad option. The public method adds its own name to the message."""


def _plain(value: Any) -> Any:
    """Turn a NumPy scalar or a Decimal into a plain Python value."""
    if isinstance(value, Decimal):
        return float(value)
    if getattr(value, "shape", None) != ():
        return value
    # In nanoseconds, NumPy's durations and dates would turn into bare integers.
    return (value.astype(f"{value.dtype.kind}8[us]") if str(value.dtype).endswith("[ns]") else value).item()


def _is_number(value: object) -> bool:
    return isinstance(value, Real) and not isinstance(value, bool) and not math.isnan(value)


def number(name: str, value: Any, low: float = -math.inf, high: float = math.inf, ends: str = "[]") -> float:
    """Check a number against an interval whose `ends` are written as in mathematics."""
    value = _plain(value)
    if not (
        _is_number(value)
        and (low < value or (ends[0] == "[" and low == value))
        and (value < high or (ends[1] == "]" and high == value))
    ):
        span = "" if math.isinf(low) else f" in {ends[0]}{low}, {high}{ends[1]}"
        raise OptionError(f"`{name}` must be a number{span}, not {value!r}.")
    return int(value) if isinstance(value, Integral) else float(value)


def fraction(name: str, value: Any) -> float:
    return number(name, value, 0, 1, "()")


def integer(name: str, value: Any, low: int, high: float = math.inf, note: str = "") -> int:
    value = _plain(value)
    if not isinstance(value, int) or isinstance(value, bool) or not low <= value <= high:
        span = f"of at least {low}" if math.isinf(high) else f"from {low} to {high:,}"
        raise OptionError(f"`{name}` must be an integer {span}, not {value!r}. {note}".strip())
    return value


def choice(name: str, value: _T, *choices: object) -> _T:
    if not any(isinstance(value, type(option)) and value == option for option in choices):
        raise OptionError(f"`{name}` must be one of {', '.join(map(repr, choices))}, not {value!r}.")
    return value


def flag(name: str, value: bool) -> bool:
    return bool(choice(name, _plain(value), True, False))


def bins(value: int) -> int:
    return integer("bins", value, 1, MAX_BINS)


@overload
def cause(value: int) -> int: ...
@overload
def cause(value: None) -> None: ...
def cause(value: int | None) -> int | None:
    return None if value is None else integer("cause", value, 1, note="The code 0 means censored.")


def censoring(source: frames.ArrowStream | Uncensored | None) -> pl.DataFrame | Uncensored | None:
    if source is None or isinstance(source, Uncensored):
        return source
    if not frames.is_table(source):
        kind = f"{type(source).__module__.partition('.')[0]}.{type(source).__name__}"
        raise OptionError(f"`censoring` must be a DataFrame or a pm.uncensored, not a {kind}.")
    return frames.native(source)


def sequence(name: str, values: Any, shortest: int, longest: int) -> list[Any]:
    if isinstance(values, str | bytes | Mapping | AbstractSet) or not isinstance(values, Iterable):
        raise OptionError(f"`{name}` must be a list, not {reprlib.repr(values)}.")
    items = list(islice(values, longest + 1))
    if not shortest <= len(items) <= longest:
        found = "more" if len(items) > longest else len(items)
        raise OptionError(f"`{name}` must hold from {shortest} to {longest:,} values, not {found}.")
    return [_plain(item) for item in items]


def label(name: str, value: Any) -> Label:
    value = _plain(value)
    if not (isinstance(value, bool | str) or _is_number(value)):
        raise OptionError(f"`{name}` takes Boolean, numeric or text labels, not {value!r}.")
    return value  # type: ignore[no-any-return]


def positive(value: Label | None) -> Label | None:
    return None if value is None else label("positive", value)


def classes(values: Iterable[Label]) -> list[Label]:
    items = [label("classes", value) for value in sequence("classes", values, 2, MAX_CLASSES)]
    if len(set(items)) < len(items) or len({isinstance(item, str) for item in items}) > 1:
        raise OptionError(
            f"`classes` must be distinct, and all text or all numbers, not {reprlib.repr(items)}."
        )
    return items


def time(name: str, value: Any) -> Time:
    value = _plain(value)
    if isinstance(value, timedelta) and value >= timedelta(0):
        return value
    if not (_is_number(value) and 0 <= value < math.inf):
        raise OptionError(
            f"`{name}` must be a number or a timedelta, neither negative nor infinite, not {value!r}."
        )
    return float(value)


def times(values: Iterable[Time], shortest: int = 2) -> list[Time]:
    items: list[Any] = [time("times", value) for value in sequence("times", values, shortest, MAX_POINTS)]
    if len({isinstance(item, timedelta) for item in items}) > 1:
        raise OptionError("`times` must be all numbers or all timedeltas.")
    for earlier, later in pairwise(items):
        if earlier >= later:
            raise OptionError(f"`times` must be strictly increasing, but {later} follows {earlier}.")
    return items


def quantiles(values: Iterable[float]) -> list[float]:
    items = [float(fraction("quantiles", value)) for value in sequence("quantiles", values, 1, MAX_POINTS)]
    for lower, higher in pairwise(items):
        if lower >= higher:
            raise OptionError(
                f"`quantiles` must be strictly increasing, but {higher} follows {lower}. Sort the levels, "
                "and give the values in each list in the same order."
            )
    return items


def bounds(values: tuple[float, float]) -> tuple[float, float]:
    ends = [_plain(value) for value in values] if isinstance(values, tuple | list) else []
    if len(ends) != 2 or not all(map(_is_number, ends)) or ends[0] >= ends[1]:
        raise OptionError(
            f"`bounds` must be two numbers (low, high) with low < high, not {values!r}. For an open end, "
            "give float('inf') or float('-inf')."
        )
    return float(ends[0]), float(ends[1])


def refuse_beside(option: str, **others: Any) -> None:
    """Refuse the options that make no sense together with `option`."""
    for name, value in others.items():
        if value is not None:
            raise OptionError(f"`{name}` does not go with `{option}`. Leave one of them out.")


def level(ci: float | None, versus: object = None, cluster: object = None) -> float | None:
    """The confidence level, if an interval or a test is wanted."""
    if ci is None and versus is None:
        if cluster is not None:
            raise OptionError(
                "`cluster` changes only intervals and tests. Give `ci=0.95` or `versus` with it."
            )
        return None
    return 0.95 if ci is None else fraction("ci", ci)
