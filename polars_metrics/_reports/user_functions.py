"""Users' functions in a report. They may read any column, so they see the rows of the frame itself."""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace

import polars as pl

from polars_metrics._core.binding import record
from polars_metrics._inputs import frames
from polars_metrics._inputs.columns import Column, is_number, named
from polars_metrics._inputs.tallied import COUNT
from polars_metrics._inputs.weights import UNIT_WEIGHT, Weight, weight_from
from polars_metrics._reports.case_mix import CaseMix
from polars_metrics._reports.estimates import Cell, Counts, is_kept
from polars_metrics._reports.groups import ATTRIBUTE, Groups
from polars_metrics._reports.layout import Evaluated
from polars_metrics._reports.metric_choice import Custom
from polars_metrics._reports.stacking import COMPLETE
from polars_metrics._reports.stand_ins import Inputs
from polars_metrics._results.columns import INTERVAL


def evaluated(
    inputs: Inputs, groups: Groups, strata: Sequence[Column], cells: Sequence[Cell[Custom]], complete: Column
) -> Iterator[Evaluated]:
    """Evaluate cells that have the same `complete` rows, for one attribute at a time."""
    needed = [replace(column, expr=inputs.original(column)) for column in cells[0].needs]
    weights = {
        role: inputs.original(column).alias(column.name) for role, column in cells[0].sampling.weights.items()
    }
    kept = inputs.frame.filter(inputs.original(complete), *map(is_kept, needed))
    every = inputs.table().with_columns(complete.expr.alias(COMPLETE))

    def calls(weights: Mapping[str, pl.Expr]) -> dict[str, pl.Expr]:
        weight = weight_from(weights) if weights else UNIT_WEIGHT
        return {f"_estimate{index}": _called(cell, weight) for index, cell in enumerate(cells)}

    plain, counts, lines = calls(weights), Counts(), []
    for cell, (name, estimate) in zip(cells, plain.items(), strict=True):
        numbers = _numbers(inputs.frame, cell.label, estimate.alias(name))
        if COUNT in inputs.schema:
            _check_counts_are_read(inputs.frame, cell.label, estimate, weights["frequency"])
        lines.append(counts.line(cell, pl.lit(cell.model), numbers, lacks="_lacks"))

    for attribute in range(len(groups.columns)):
        rows, estimates = kept, plain | {"_lacks": pl.len() < 0}
        if strata and attribute:
            rows, factor, lacks = _with_factors(kept, every, inputs, groups, attribute, strata, cells[0])
            weight = weights["weight"].cast(pl.Float64) * factor if "weight" in weights else factor
            estimates = calls(weights | {"weight": weight})
            for cell, estimate in zip(cells, estimates.values(), strict=True):
                if factor.meta.root_names()[0] not in estimate.meta.root_names():
                    raise TypeError(
                        f"`metrics`: {cell.label!r} must use its weight for `adjust_for` to work."
                    )
            estimates["_lacks"] = lacks.first()
        # Sizes come from all the rows, so that a group with no complete row stays in the report.
        sizes = groups.aggregate(every, attribute, counts.aggregates)
        found = groups.aggregate(rows, attribute, estimates, inputs.original)
        yield sizes.join(found, on=groups.keys, how="left", nulls_equal=True), lines


def _with_factors(
    kept: pl.LazyFrame,
    every: pl.LazyFrame,
    inputs: Inputs,
    groups: Groups,
    attribute: int,
    strata: Sequence[Column],
    cell: Cell[Custom],
) -> tuple[pl.LazyFrame, pl.Expr, pl.Expr]:
    """The user's rows with a further column, and the factor and the flag of case mix that it holds."""
    mix, parts = CaseMix(strata), groups.columns[attribute]
    names = mix.add(cell.sampling, cell.kept)
    factors = mix.factors(
        every.with_columns(**groups.values(attribute)), [*groups.by, ATTRIBUTE], list(parts)
    )
    columns = groups.by_columns | parts | dict(zip(mix.keys, strata, strict=True))
    key, value = (frames.unused_name(name, kept.collect_schema()) for name in ("stratum", "case mix"))
    rows = kept.with_columns(record({n: inputs.original(c) for n, c in columns.items()}).alias(key)).join(
        factors.select(pl.struct(*columns).alias(key), pl.struct(names).alias(value)),
        key,
        "left",
        maintain_order="left",
    )
    return rows.drop(key), pl.col(value).struct.field(names[0]), pl.col(value).struct.field(names[1])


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
