"""Read a report's `subgroups` and `sensitive`."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from typing import Any

import polars as pl

from polars_metrics._inputs.columns import Column, IntoColumn
from polars_metrics._tables.frames import column_names
from polars_metrics._tables.group_labels import OVERALL, label_of, refuse_unlabelled
from polars_metrics._tables.reports.stand_ins import Inputs

Attribute = IntoColumn | tuple[IntoColumn, ...]
Subgroups = IntoColumn | Sequence[Attribute]


def attributes(inputs: Inputs, **options: Subgroups | None) -> dict[str, list[Column]]:
    """The columns of each attribute, by its label. A lone name or a lone tuple is one attribute."""
    found: dict[str, list[Column]] = {}
    for option, given in options.items():
        listed = [given] if isinstance(given, str | tuple | pl.Expr) else list(given or [])
        for attribute in _selected(inputs, listed):
            several = isinstance(attribute, Iterable) and not isinstance(attribute, str)
            parts = _selected(inputs, attribute if several else [attribute])
            column_names(option, [part for part in parts if isinstance(part, str)], inputs.schema)
            if not parts:
                raise ValueError(f"`{option}` holds an intersection of no columns.")
            columns = [inputs.read(option, part) for part in parts]
            for column in columns:
                refuse_unlabelled(option, column.name, column.dtype)
            label = str(label_of(tuple(column.name for column in columns)))
            if label == OVERALL or found.setdefault(label, columns) != columns:
                raise ValueError(
                    f"`{option}`: the attribute {label!r} is taken. Rename that column first, or give an "
                    "expression another name with .alias."
                )
    return found


def _selected(inputs: Inputs, values: Any) -> list[Any]:
    """The values, with the names of its columns in place of an expression that only selects some."""
    listed: list[Any] = []
    for value in values:
        selects = isinstance(value, pl.Expr) and value.meta.is_column_selection()
        listed += inputs.outputs(value).names() if selects else [value]
    return listed
