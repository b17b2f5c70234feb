"""The `attribute` and `group` labels of a report.

A single column's value is its text, and null stays null. The parts of an intersection are joined with
" & ". There a null is written `null`, and a part that could be misread is quoted, so that no two
intersections share a label.
"""

from __future__ import annotations

from collections.abc import Sequence

import polars as pl

from polars_metrics._inputs.columns import Column
from polars_metrics._inputs.lookalikes import lookalikes

OVERALL = "overall"
JOINT = " & "


def refuse_unlabelled(option: str, name: str, dtype: pl.DataType) -> None:
    """Refuse a column whose values have no text, such as the intervals of `pandas.cut`."""
    if dtype.is_nested() or dtype.is_object() or dtype.is_extension():
        raise TypeError(
            f"`{option}`: the column {name!r} is a {dtype}, not a plain value. "
            "Convert it to text first; in pandas, use .astype(str)."
        )


def group_label(parts: Sequence[tuple[pl.Expr, pl.DataType]]) -> pl.Expr:
    return _joined([text(value, dtype) for value, dtype in parts])


def faults(column: Column, values: pl.Expr) -> list[pl.Expr]:
    """Aggregates that give an error message if a column's values cannot define groups, or null."""
    if not column.dtype.is_float():
        return lookalikes(column, values)
    fault = f"{column} has NaN. If NaN means missing, use .fill_nan(None)."
    return [pl.when(values.is_nan().any()).then(pl.lit(fault))]


def _joined(texts: Sequence[pl.Expr]) -> pl.Expr:
    return texts[0] if len(texts) == 1 else pl.concat_str(map(quoted, texts), separator=JOINT)


def text(value: pl.Expr, dtype: pl.DataType) -> pl.Expr:
    if dtype == pl.Duration:
        return value.dt.to_string("polars")
    if dtype == pl.Time:
        return value.dt.to_string("%T%.f")
    if dtype.is_float():
        # 0.0 and -0.0 are one group, whose label must not depend on which of them came first.
        value = pl.when(value == 0).then(value.abs()).otherwise(value)
    return value.cast(pl.String)


def quoted(part: pl.Expr) -> pl.Expr:
    """A text as it is written inside an intersection."""
    safe = pl.concat_str(pl.lit('"'), part.str.replace_all('"', '""', literal=True), pl.lit('"'))
    return pl.when(part.str.contains('[&"]|^null$|^$')).then(safe).otherwise(part).fill_null("null")


def label_of(value: object) -> str | None:
    """The label of a Python value or of a Series of one value, or of a tuple of those."""
    values = value if isinstance(value, tuple) else [value]
    parts = [part if isinstance(part, pl.Series) else pl.Series([part]) for part in values]
    label: str | None = pl.select(group_label([(pl.lit(part), part.dtype) for part in parts])).item()
    return label


def has_null(attribute: pl.Expr, group: pl.Expr) -> pl.Expr:
    """Whether a group is null, or an intersection with a null part."""
    bare = group.str.replace_all('"[^"]*"', '""')
    in_part = attribute.str.contains(JOINT, literal=True) & bare.str.contains("^null & | & null( & |$)")
    return group.is_null() | in_part
