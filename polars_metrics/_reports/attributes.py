"""Read a report's `by`, `subgroups` and `sensitive`."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace

from polars_metrics._inputs.columns import Column, IntoColumn
from polars_metrics._inputs.frames import column_names
from polars_metrics._reports.stand_ins import Columns, Inputs, stand_in
from polars_metrics._results.columns import refuse_reserved
from polars_metrics._results.group_labels import OVERALL, label_of, refuse_unlabelled

Attribute = IntoColumn | tuple[IntoColumn, ...]
Subgroups = IntoColumn | Sequence[Attribute]


def keys(inputs: Inputs, by: Columns | None) -> dict[str, Column]:
    """The `by` columns, by name.

    Each gets a stand-in of its own, because the same column may also be an input, such as the cluster.
    """
    found: dict[str, Column] = {}
    for value in inputs.selected("by", by):
        column = inputs.read_apart("by", value)
        if found.setdefault(column.name, column) is not column:
            raise ValueError(
                f"`by` names the column {column.name!r} twice. Name it once, or give an expression another "
                "name with .alias."
            )
    refuse_reserved(found)
    if "model" in found:
        raise ValueError(
            "The `by` column 'model' clashes with an output column. To compare models in long form, give "
            "each a column, as in frame.pivot('model', index=['id', 'y'], values='score'). Or rename it."
        )
    return found


def attributes(inputs: Inputs, **options: Subgroups | None) -> dict[str, list[Column]]:
    """The columns of each attribute, by the attribute's label.

    An *attribute* is one way to divide the rows into subgroups: a column, or a tuple of columns for their
    intersection. A single name or a single tuple, given without a list, is one attribute.
    """
    found: dict[str, list[Column]] = {}
    for option, given in options.items():
        for attribute in inputs.selected(option, [given] if isinstance(given, tuple) else given):
            parts = inputs.selected(option, attribute)
            column_names(option, [part for part in parts if isinstance(part, str)], inputs.schema)
            if not parts:
                raise ValueError(f"`{option}` holds an intersection of no columns.")
            columns = [replace(inputs.read(option, part), role=option) for part in parts]
            for column in columns:
                refuse_unlabelled(option, column.name, column.dtype)
            label = str(label_of(tuple(column.name for column in columns)))
            known = found.setdefault(label, columns)
            if label == OVERALL or list(map(stand_in, known)) != list(map(stand_in, columns)):
                raise ValueError(
                    f"`{option}`: the attribute {label!r} is taken. Rename that column first, or give an "
                    "expression another name with .alias."
                )
    return found
