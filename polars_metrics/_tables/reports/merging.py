"""Merge the rows that no threshold tells apart, before each threshold or class gets its copy of them.

A metric of the confusion matrix needs only the number of rows in each cell, their weight and their squared
weight. So one row can stand for all those of a group that have the same label, and scores between the same
two thresholds. The metric's own formula and checks then run on those few rows.
"""

from __future__ import annotations

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import polars as pl

from polars_metrics._inputs.build import Formula, Reader
from polars_metrics._inputs.columns import Column, IntoColumn
from polars_metrics._inputs.outcomes import Outcome
from polars_metrics._inputs.rows import Rows
from polars_metrics._inputs.weights import Weight
from polars_metrics._namespace import StackedMetrics
from polars_metrics._tables.reports.stand_ins import stand_in
from polars_metrics._totals import Total

TIMES, _SQUARES = pl.col("_times"), pl.col("_squares")
# The checks on a probability must still find one below 0 or above 1, and tell 0 and 1 from the others.
_OF_PROBABILITY = (0.0, math.nextafter(0, 1), 0.5, 1.0, math.nextafter(1, 2))


@dataclass(frozen=True, eq=False)
class Tally:
    labels: Sequence[str]
    """The columns in which merged rows are equal."""
    scores: Sequence[Column]
    thresholds: Sequence[float]
    weight: str | None

    def merge(self, rows: pl.LazyFrame, keys: Sequence[str]) -> pl.LazyFrame:
        equal, merged = list(map(pl.col, (*keys, *self.labels))), {"_times": pl.len().cast(pl.Int64)}
        for column in self.scores:
            name = stand_in(column)
            score = pl.col(name)
            edges = sorted({*column.rounded(map(float, self.thresholds)), *_OF_PROBABILITY})
            between = score.cast(pl.Float64).bin_intervals(edges, labels=False, right_closed=False)
            if column.dtype.is_float():
                between = pl.when(score.is_nan()).then(len(edges) + 1).otherwise(between)
            equal.append(between.alias(f"{name}_between"))
            # The score that stands for them is the farthest from 0, on which a check fails if it does on any.
            merged[name] = pl.when(score.min() < 0).then(score.min()).otherwise(score.max())
        if self.weight is not None:
            weight = pl.col(self.weight).cast(pl.Float64)
            equal.append(weight.sign().alias("_sign"))
            merged |= {self.weight: weight.sum(), "_squares": (weight**2).sum()}
        return rows.group_by(equal).agg(**merged)


class _MergedRows(Rows):
    def size(self, condition: pl.Expr | None = None) -> Total:
        return self.bind(pl.when(self.keep if condition is None else self.keep & condition).then(TIMES).sum())

    def sum(self, value: pl.Expr, condition: pl.Expr | None = None, *, nonnegative: bool = False) -> Total:
        if self.weight is not None and value.meta.eq(self.weight**2):
            return super().sum(_SQUARES, condition, nonnegative=nonnegative)
        assert value is self.weight, "Merged rows have kept no other sum."
        return super().sum(value, condition, nonnegative=nonnegative)


class OfMerged(StackedMetrics):
    """The same methods, for rows that a `Tally` has merged."""

    def _build(
        self,
        name: str,
        formula: Formula,
        weight: Weight | None,
        optional: Mapping[str, IntoColumn | None] | None = None,
        reader: Reader = Rows,
        /,
        **data: Outcome,
    ) -> pl.Expr:
        return super()._build(name, formula, weight, optional, _MergedRows, **data)
