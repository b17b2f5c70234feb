"""Users' functions in a report. They may read any column, so they see the rows of the frame itself."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace

import polars as pl

from polars_metrics._inputs import frames
from polars_metrics._inputs.columns import Column, is_number, named
from polars_metrics._inputs.tallied import COUNT
from polars_metrics._inputs.weights import UNIT_WEIGHT, Weight, weight_from
from polars_metrics._reports.estimates import Cell, Counts, OutputLine, is_kept
from polars_metrics._reports.metric_choice import Custom
from polars_metrics._reports.stacking import COMPLETE, PLACE, Attributes, grouped
from polars_metrics._reports.stand_ins import Inputs, stand_in
from polars_metrics._results.columns import INTERVAL
from polars_metrics._results.group_labels import OVERALL


def evaluate(
    inputs: Inputs,
    by: Sequence[Column],
    attributes: Attributes,
    cells: Sequence[Cell[Custom]],
    complete: Column,
) -> tuple[pl.LazyFrame, list[OutputLine]]:
    """A frame with one row for each group, and the report's lines that are read from such a row.

    All the cells must have the same `complete` rows.
    """
    needed = [replace(column, expr=inputs.original(column)) for column in cells[0].needs]
    weights = {
        role: inputs.original(column).alias(column.name) for role, column in cells[0].sampling.weights.items()
    }
    weight = weight_from(weights) if weights else UNIT_WEIGHT
    counts, estimates, rows = Counts(), [], []
    for index, cell in enumerate(cells):
        estimates.append(_called(cell, weight).alias(f"_estimate{index}"))
        numbers = _numbers(inputs.frame, cell.label, estimates[-1])
        if COUNT in inputs.schema:
            _check_counts_are_read(inputs.frame, cell.label, estimates[-1], weights["frequency"])
        rows.append(counts.line(cell, pl.lit(cell.model), numbers))

    every = inputs.table().with_columns(complete.expr.alias(COMPLETE))
    kept = inputs.frame.filter(inputs.original(complete), *map(is_kept, needed))
    sizes = [count.alias(name) for name, count in counts.aggregates.items()]
    names = list(map(stand_in, by))
    keys = [inputs.original(column).alias(stand_in(column)) for column in by]
    parts = []
    for attribute, columns in {OVERALL: [], **attributes}.items():
        # Sizes come from all the rows, so that a group with no complete row stays in the report.
        groups = grouped(every, list(map(pl.col, names)), attribute, columns, sizes)
        originals = [replace(c, expr=inputs.original(c).alias(c.name)) for c in columns]
        found = grouped(kept, keys, attribute, originals, estimates).drop(PLACE)
        parts.append(groups.join(found, on=[*names, "attribute", "group"], how="left", nulls_equal=True))
    return pl.concat(parts), rows


def _called(cell: Cell[Custom], weight: Weight | None) -> pl.Expr:
    try:
        expr = cell.entry(named(cell.prediction.name), weight)
    except (TypeError, AttributeError) as error:
        if "Frequency" not in str(error):
            raise
        raise TypeError(
            f"`metrics`: {cell.label!r} gets the rows' counts as a pm.frequency, which is not an "
            "expression. Hand it on as a method's `weight=`, or read the column of counts with pl.col."
        ) from error
    if not isinstance(expr, pl.Expr):
        raise TypeError(
            f"`metrics`: {cell.label!r} must return a Polars expression, not {type(expr).__name__}."
        )
    return expr


def _check_counts_are_read(frame: pl.LazyFrame, label: str, estimate: pl.Expr, counts: pl.Expr) -> None:
    read = frames.needed_columns(frame.collect_schema(), [estimate], [])
    if {COUNT, *counts.meta.root_names()}.isdisjoint(read):
        raise TypeError(
            f"`metrics`: the frame is a tally, and {label!r} ignores its counts. Build it from "
            f"metrics such as `mean`, or weigh its rows by pl.col({COUNT!r})."
        )


def _numbers(frame: pl.LazyFrame, label: str, estimate: pl.Expr) -> dict[str, pl.Expr]:
    """The estimate, and as much of an interval as a function gives."""
    # Only in a group does the dtype show whether an expression aggregates.
    name = estimate.meta.output_name()
    dtype = frame.group_by(pl.lit(0).alias("_")).agg(estimate).collect_schema()[name]
    if is_number(dtype):
        given = {"estimate": pl.col(name)}
    elif isinstance(dtype, pl.Struct) and "estimate" in dtype.to_schema():
        given = {
            key: pl.col(name).struct.field(key) for key in ("estimate", *INTERVAL) if key in dtype.to_schema()
        }
    else:
        raise TypeError(
            f"`metrics`: {label!r} gives {dtype}, but a report needs one number for each group, "
            "or a Struct with the field `estimate`."
        )
    return {key: value.cast(pl.Float64).fill_nan(None) for key, value in given.items()}
