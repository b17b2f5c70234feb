"""In a frame that has the column `tally_count`, each row stands for that many rows.

A metric learns of the column from the dtype of `PROBE`. A function that is given the frame asks `counted`.
"""

from __future__ import annotations

from collections.abc import Iterable, Mapping

import polars as pl
import polars.selectors as cs

from polars_metrics._core.declarations import DECLARATIONS
from polars_metrics._inputs import frames
from polars_metrics._inputs.columns import Column, Frequency
from polars_metrics._inputs.weights import Weight, weight_columns

COUNT = "tally_count"
# A Struct that has the field `COUNT` if the frame has that column. Nothing reads its values, so it leaves no
# trace in the plan. Without the literal, a selector that matches nothing would remove the metric's output.
PROBE = pl.struct(pl.lit(None).alias("_"), cs.by_name(COUNT, require_all=False))


def with_counts(metric: str, columns: Mapping[str, Column], probe: pl.DataType) -> dict[str, Column]:
    """A metric's columns, with a tally's counts unless it has others. `probe` is the dtype of `PROBE`."""
    assert isinstance(probe, pl.Struct)
    if len(probe.fields) == 1:
        return dict(columns)
    if "weight" in columns:
        _refuse_as_weight(f"{metric}: ", columns["weight"].expr.meta.root_names())
    if "frequency" in columns:
        return dict(columns)
    cure = f"Use the original rows, or drop {COUNT!r} to count each row of the tally once."
    if metric in DECLARATIONS and "weight" not in DECLARATIONS[metric].arguments:
        raise TypeError(f"{metric}: the frame is a tally, and this metric takes no counts. {cure}")
    if _reads_items(next(iter(columns.values())).expr):
        raise TypeError(
            f"{metric}: the frame is a tally, whose counts belong to its rows and not to pl.element(). "
            f"Name the column in a group_by, or drop {COUNT!r} to count each item once."
        )
    return {**columns, "frequency": Column("frequency", pl.col(COUNT), probe.fields[1].dtype)}  # type: ignore[arg-type]


def counted(weight: Weight | None, schema: pl.Schema) -> Weight | None:
    """The `weight=` of a frame, with a tally's counts unless it has others."""
    check_weight(weight, schema)
    return Frequency({"frequency": COUNT} | weight_columns(weight)) if COUNT in schema else weight


def check_weight(weight: Weight | None, schema: pl.Schema) -> None:
    sampling = weight_columns(weight).get("weight") if COUNT in schema else None
    if isinstance(sampling, pl.Expr):
        _refuse_as_weight("", frames.needed_columns(schema, [sampling], []))
    elif isinstance(sampling, str):
        _refuse_as_weight("", [sampling])


def with_own_counts(training: pl.DataFrame) -> pl.DataFrame:
    """A `censoring=` frame on which a tally's counts can be read. Unless it is a tally too, they are 1."""
    return training if COUNT in training.columns else training.with_columns(pl.lit(1, pl.Int64).alias(COUNT))


def _refuse_as_weight(caller: str, read: Iterable[str]) -> None:
    if COUNT in read:
        raise TypeError(
            f"{caller}`weight` reads {COUNT!r}, but a tally counts its rows by itself. Leave `weight` out, "
            "or give only the sampling weight of one original row."
        )


def _reads_items(expr: pl.Expr) -> bool:
    """Whether an expression has a `pl.element()` that it does not bind itself, as `.list.eval` would."""
    inputs = expr.meta.pop()
    if len(inputs) == 2:
        body, lists = inputs
        binders = lists.list.eval, lists.list.agg, lists.arr.eval, lists.arr.agg, lists.cumulative_eval
        bound = lists.arr.eval(body, as_list=True), *(bind(body) for bind in binders)
        if any(map(expr.meta.eq, bound)):
            return _reads_items(lists)
    return expr.meta.eq(pl.element()) or any(map(_reads_items, inputs))
