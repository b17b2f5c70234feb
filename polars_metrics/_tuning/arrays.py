"""Read arrays, lists and pandas' objects as Series, without changing a value or importing their libraries."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from decimal import Decimal
from types import NoneType
from typing import Any

import polars as pl

_SURVIVAL = "scikit-survival's structured array of (event, time), or a pair (time, event)"


def series(name: str, values: Any, *, flat: bool = True) -> pl.Series:
    """With `flat`, a matrix of one column is read as that column."""
    if isinstance(values, pl.DataFrame):
        values = values.select(pl.concat_arr(pl.all())).to_series()
    elif hasattr(values, "iloc"):
        values = _from_pandas(values)
    if getattr(getattr(values, "dtype", None), "kind", None) == "O":
        values = values.tolist()
    if isinstance(values, str | Mapping) or not hasattr(values, "__len__"):
        raise TypeError(f"`{name}` must be an array, a list or a Series, not {type(values).__name__}.")
    result = _from_list(name, values) if isinstance(values, list | tuple) else pl.Series(name, values)
    if flat and isinstance(result.dtype, pl.Array) and result.dtype.size == 1:
        return result.arr.first()
    if flat and result.dtype == pl.List and result.list.len().max() == 1:
        return result.list.first()
    return result


def _from_pandas(values: Any) -> Any:
    """Polars' own conversion needs PyArrow, and would read NaN as null where NumPy's NaN is an error."""
    plain, dtypes = values.to_numpy(), values.dtypes if values.ndim > 1 else [values.dtype]
    # Only pandas' own dtypes have an `na_value`. In those, and among objects, a missing value is a null.
    nullable = any(hasattr(dtype, "na_value") for dtype in dtypes) and values.isna().any(axis=None)
    return values.astype(object).to_numpy(na_value=None) if nullable or plain.dtype.kind == "O" else plain


def _from_list(name: str, values: Sequence[Any]) -> pl.Series:
    """Polars would convert every item to the type of the first, or to text."""
    kinds = set(map(type, values)) - {NoneType}
    if len(kinds) <= 1 and kinds <= {bool, int, float, str}:
        return pl.Series(name, values)
    if len(kinds) == 1 and all(getattr(value, "ndim", None) == 0 for value in values):
        return pl.Series(name, values)
    values = list(map(_plain, values))
    kinds = set(map(type, values)) - {NoneType}
    if kinds <= {list, tuple} and kinds:
        items = _from_list(name, [item for row in values for item in row or ()])
        flat = iter(items)
        rows = [row and [next(flat) for _ in row] for row in values]
        return pl.Series(name, rows, pl.List(items.dtype))
    if len(kinds) <= 1:
        return pl.Series(name, values)
    if not kinds <= {bool, int, float, Decimal}:
        if any(value != value for value in values):
            raise ValueError(
                f"`{name}` has NaN among its labels. If NaN means missing, replace it with None."
            )
        names = " and ".join(sorted(kind.__name__ for kind in kinds))
        raise TypeError(f"`{name}` mixes {names}. Convert its values to one type.")
    common = int if kinds <= {bool, int} else float
    return pl.Series(name, [None if value is None else common(value) for value in values])


def _plain(value: Any) -> Any:
    """Python's own value for one of NumPy's or pandas'."""
    if type(value).__name__ == "NAType":
        return None
    return value.tolist() if hasattr(value, "tolist") else value


def follow_up(name: str, values: Any) -> dict[str, pl.Series]:
    """The columns `time` and `event` of a survival outcome."""
    fields = getattr(getattr(values, "dtype", None), "names", None) or ()
    if len(fields) == 2:
        # scikit-survival puts the event first, under any name. In another order, the event is the Boolean
        # field, or else the one that is not called a time.
        ordered = sorted(fields, key=lambda field: (values.dtype[field].kind != "b", "time" in field.lower()))
        event, time = (values[field] for field in ordered)
    elif isinstance(values, tuple | list) and len(values) == 2:
        time, event = values
    else:
        raise TypeError(f"`{name}` must be {_SURVIVAL}, not {type(values).__name__}.")
    return {"time": series("time", time), "event": series("event", event)}
