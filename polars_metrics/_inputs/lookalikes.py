"""Refuse labels that are probably one group spelt in two ways."""

from __future__ import annotations

import polars as pl

from polars_metrics._core.binding import chain
from polars_metrics._inputs.columns import Column

_FOLDED = pl.element().str.normalize("NFKC").str.replace_all(r"\s+", " ").str.strip_chars().str.to_uppercase()
_CURE = (
    r"To merge them, use .cast(pl.String).str.normalize('NFKC').str.replace_all(r'\s+', ' ')"
    ".str.strip_chars().str.to_uppercase(). To keep them apart, cast the column to a pl.Enum."
)


def lookalikes(column: Column, labels: pl.Expr | None = None) -> list[pl.Expr]:
    """Aggregates that give an error message if labels differ only in case, spaces or Unicode form, or null.

    There is one for each column of free text, and none for an Enum, whose labels the user has listed.
    `labels` holds the column's values, if they are to be read from elsewhere.
    """
    labels = column.expr if labels is None else labels
    if isinstance(column.dtype, pl.Struct):
        parts = (Column(column.role, pl.col(part.name), part.dtype) for part in column.dtype.fields)  # type: ignore[arg-type]
        return [fault for index, part in enumerate(parts) for fault in lookalikes(part, labels.struct[index])]
    if not isinstance(column.dtype, pl.String | pl.Categorical):
        return []
    label = pl.element()
    steps = (
        label.filter(_FOLDED.is_duplicated()),
        label.sort_by(_FOLDED, label).head(2),
        # Two Unicode forms of a label look the same in print, but differ in length.
        pl.format("'{}' ({} bytes)", label.str.head(60), label.str.len_bytes()),
    )
    pair = chain(labels.unique().drop_nulls().cast(pl.String).implode(), steps)
    fault = f"{column} has labels that differ only in case, spaces or Unicode form, such as "
    return [pl.concat_str(pl.lit(fault), pair.list.join(" and ").replace("", None), pl.lit(f". {_CURE}"))]


def refuse_lookalikes(option: str, name: str, labels: pl.Series) -> None:
    for fault in lookalikes(Column(option, pl.first().alias(name), labels.dtype)):
        if message := labels.to_frame("labels").select(fault).item():
            raise ValueError(message)
