"""Merge the rows that no threshold separates, before the rows are copied for each threshold or class.

A metric of the confusion matrix needs only the number of rows in each cell, their weight and their squared
weight. So one counted row can stand for all those of a group that have the same label, and scores between the
same two thresholds. The metric's own formula and checks then run on those few rows.
"""

from __future__ import annotations

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace

import polars as pl

from polars_metrics._inputs.columns import Column
from polars_metrics._inputs.thresholds import cut_points
from polars_metrics._inputs.weights import Sampling
from polars_metrics._reports.stand_ins import stand_in

# Extra cuts. The checks on a probability must still see a value below 0, above 1, or exactly 0 or 1, and 0.5
# is the default threshold.
_OF_PROBABILITY = (0.0, math.nextafter(0, 1), 0.5, 1.0, math.nextafter(1, 2))


@dataclass(frozen=True, eq=False)
class Merger:
    labels: Sequence[str]
    """The columns in which merged rows are equal."""
    scores: Sequence[Column]
    thresholds: Sequence[float]
    sampling: Sampling[Column]
    """That of the rows before they are merged."""

    @property
    def merged(self) -> Sampling[Column]:
        counts, weight = (
            self.sampling.frequency or Column("", pl.col("_times"), pl.Int64()),
            self.sampling.weight,
        )
        if weight is None:
            return Sampling(counts)
        return Sampling(
            counts, replace(weight, dtype=pl.Float64()), squares=Column("", pl.col("_squares"), pl.Float64())
        )

    def merge(self, rows: pl.LazyFrame, keys: Sequence[str]) -> pl.LazyFrame:
        equal, merged = list(map(pl.col, (*keys, *self.labels))), {}
        for column in self.scores:
            name = stand_in(column)
            score = pl.col(name)
            equal.append(self._between(column).alias(f"{name}_between"))
            # Merged rows keep the score farthest from 0. If a check fails on any of them, it fails on that
            # one.
            merged[name] = pl.when(score.min() < 0).then(score.min()).otherwise(score.max())
        # Group by the sign of each weight too. Positive ones count, zeros are left out, and negative ones are
        # an error.
        given = {role: column.expr.cast(pl.Float64) for role, column in self.sampling.weights.items()}
        equal += [value.sign().alias(f"_{role}_sign") for role, value in given.items()]
        sums = {"frequency": given["frequency"].sum() if "frequency" in given else pl.len().cast(pl.Int64)}
        if "weight" in given:
            weight = given["weight"] * given["frequency"] if "frequency" in given else given["weight"]
            sums |= {"weight": weight.sum(), "squares": (weight * given["weight"]).sum()}
        merged |= {stand_in(column): sums[role] for role, column in self.merged.columns.items()}
        return rows.group_by(equal).agg(**merged)

    def _between(self, column: Column) -> pl.Expr:
        """The number of the interval between thresholds in which each score lies. NaN has its own number."""
        cuts, _ = cut_points(column, self.thresholds)
        score = column.expr.cast(cuts.dtype)
        if not column.dtype.is_float():
            return score.bin_intervals(cuts, labels=False)
        edges = sorted({*cuts, *_OF_PROBABILITY})
        return (
            pl.when(score.is_nan()).then(len(edges) + 1).otherwise(score.bin_intervals(edges, labels=False))
        )
