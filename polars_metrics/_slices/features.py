"""Turn each feature into a few numbered levels: its values, or its bins between quantiles."""

from __future__ import annotations

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass

import polars as pl

from polars_metrics._inputs import frames
from polars_metrics._inputs.columns import IntoColumn, named, parse
from polars_metrics._inputs.tallied import COUNT
from polars_metrics._results.group_labels import OVERALL, refuse_unlabelled
from polars_metrics._slices import conditions
from polars_metrics._slices.conditions import Condition

# The edge of a bin is rounded to few digits. That may move it past at most this share of the rows.
_LEEWAY = 0.001


@dataclass(frozen=True, eq=False)
class Feature:
    name: str
    """No Series carries this name, since Series methods would read one such as "^a.*$" as a pattern."""
    codes: pl.Series
    """Each row's level, from 0. Values with too few rows to be part of a slice share the next code."""
    levels: pl.Series
    """What each code stands for: a value, or the number of a bin."""
    edges: pl.Series | None
    """The increasing upper ends of all the bins but the last, if the feature was cut."""

    def condition(self, code: int) -> Condition:
        level = self.levels.slice(code, 1)
        if self.edges is None or level.has_nulls():
            return conditions.equal_to(self.name, level)
        place = level.item()
        low = self.edges.slice(place - 1, 1) if place else self.edges.clear()
        return conditions.between(self.name, low, self.edges.slice(place, 1))


def expressions(
    features: IntoColumn | Sequence[IntoColumn], schema: pl.Schema, evaluated: Sequence[IntoColumn]
) -> dict[str, pl.Expr]:
    """Each feature's expression, by its name. `evaluated` has the prediction and the columns of the truth."""
    if isinstance(features, Mapping):
        raise TypeError("`features` takes a list, not a mapping. To name an expression, use .alias.")
    empty = pl.LazyFrame(schema=schema)
    barred = [_columns_read(value, schema) for value in evaluated]
    found: dict[str, pl.Expr] = {}
    for value in features if isinstance(features, Iterable) and not isinstance(features, str) else [features]:
        if isinstance(value, str):
            frames.column_names("features", value, schema)
        expr = parse("features", value)
        outputs, selects = empty.select(expr).collect_schema(), expr.meta.is_column_selection()
        if len(outputs) != 1 and not selects:
            raise ValueError(f"`features` takes expressions with one output each, not {outputs.names()}.")
        for name, dtype in outputs.items():
            if selects and name == COUNT:
                continue
            refuse_unlabelled("features", name, dtype)
            read = {name} if selects else _columns_read(expr, schema)
            for used in (columns for columns in barred if columns and columns <= read):
                raise ValueError(
                    f"`features`: {name!r} is made from the prediction or the truth, {sorted(used)}. Any "
                    "model looks wrong in such a slice, so leave it out. To see the errors by prediction, "
                    "use a calibration curve."
                )
            if name in found or name == OVERALL:
                raise ValueError(
                    f"`features`: the name {name!r} is taken. Drop it, or rename it with .alias."
                )
            if not selects and name in schema:
                raise ValueError(
                    f"`features`: a computed feature cannot be named {name!r}, or its `where` would select "
                    "other rows. Give it a name that the frame does not have, with .alias."
                )
            found[name] = named(name) if selects else expr
    if not found:
        raise ValueError(f"`features` names no column. Choose from {schema.names()}.")
    return found


def _columns_read(value: IntoColumn, schema: pl.Schema) -> set[str]:
    if isinstance(value, str):
        return {value}
    # `root_names` misses the columns that a selector, a pattern or `pl.nth` picks.
    return set(frames.needed_columns(schema, [value.implode()], []))


def coded(name: str, values: pl.Series, sizes: pl.Series, bins: int, fewest: int) -> Feature:
    """Code a feature. `sizes` has each row's number of copies, and a level needs `fewest` in total."""
    dtype = values.dtype
    if dtype.is_float() and values.is_nan().any():
        raise ValueError(
            f"`features`: the column {name!r} has NaN. If NaN means missing, use .fill_nan(None)."
        )
    totals, edges = _totals(values, sizes), None
    if (dtype.is_numeric() or dtype.is_temporal()) and totals["value"].count() > bins:
        edges = _edges(totals.drop_nulls(), bins)
        values = _binned(values, edges)
        totals = _totals(_binned(totals["value"], edges), totals["size"])
    levels = totals.filter(pl.col("size") >= fewest)["value"]
    numbered = levels.to_frame().with_row_index("code")
    found = values.to_frame("value").join(numbered, "value", "left", nulls_equal=True, maintain_order="left")
    return Feature(name, found["code"].fill_null(len(levels)), levels, edges)


def _totals(values: pl.Series, sizes: pl.Series) -> pl.DataFrame:
    """The number of rows that have each value, in the order of the values."""
    rows = pl.DataFrame({"value": values, "size": sizes}).filter(pl.col("size") > 0)
    return rows.group_by("value").agg(pl.col("size").sum()).sort("value", nulls_last=True)


def _binned(values: pl.Series, edges: pl.Series) -> pl.Series:
    return edges.search_sorted(values, "left").set(values.is_null(), None)


def _edges(totals: pl.DataFrame, bins: int) -> pl.Series:
    values, reached = totals["value"], totals["size"].cum_sum()
    total = int(reached[-1])

    def places(shift: float) -> pl.Series:
        """The place of the first value that reaches each quantile, shifted by a share of the rows."""
        ranks = pl.Series(
            [-(-total * k // bins) + int(shift * total) for k in range(1, bins)], dtype=pl.Int64
        )
        # An edge at the greatest value would leave nothing above it, so the value below it serves instead.
        return reached.search_sorted(ranks, "left").clip(upper_bound=len(values) - 2)

    edges = values.gather(places(0))
    if values.dtype.is_float():
        windows = zip(edges, values.gather(places(-_LEEWAY)), values.gather(places(_LEEWAY) + 1), strict=True)
        edges = pl.Series([_shortest(*window) for window in windows]).cast(values.dtype)
    return edges.unique().sort()


def _shortest(value: float, low: float, high: float) -> float:
    """The value, rounded to the fewest digits that keep it at least `low` and below `high`."""
    roundings = (float(f"{value:.{digits}g}") for digits in range(1, 18))
    return next(rounded for rounded in roundings if low <= rounded < high)
