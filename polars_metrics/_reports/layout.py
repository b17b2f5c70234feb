"""Unpack the aggregates into the long table: one row for each group and cell, labelled and in order."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import polars as pl

from polars_metrics._core.binding import record
from polars_metrics._inference import linearisation
from polars_metrics._reports.case_mix import LACKING
from polars_metrics._reports.estimates import OutputLine
from polars_metrics._reports.groups import Groups
from polars_metrics._reports.stacking import POINT
from polars_metrics._reports.subgroup_tests import LINEAR
from polars_metrics._results.checks import checked
from polars_metrics._results.columns import DELTA, DESIGN, LEVEL

Evaluated = tuple[pl.LazyFrame, list[OutputLine]]
"""A frame of aggregates, and the report's lines that are read from each of its rows."""

_NULL = pl.lit(None, pl.Float64)
_NULLS = {"versus": pl.lit(None, pl.String), LINEAR: pl.lit(None, linearisation.SCHEMA)}


@dataclass(frozen=True, eq=False)
class Layout:
    groups: Groups
    models: Sequence[str]
    metrics: Mapping[str, tuple[float | None, str | None]]
    """Each label, in order, with its level and its design."""
    numbers: Sequence[str]
    """The columns to take from each line's `numbers`."""
    point: tuple[str, pl.DataType] | None
    """The name and dtype of a column of thresholds or times."""
    classes: pl.Series | None
    min_n: int

    def table(self, evaluated: Sequence[Evaluated]) -> pl.LazyFrame:
        """The groups' keys, and all the columns that a report can have before its comparisons."""
        groups, places = self.groups, {label: place for place, label in enumerate(self.metrics)}
        long = pl.concat(
            wide.select(*groups.keys, line=pl.list([self._record(each, places) for each in lines]))
            .explode("line")
            .unnest("line")
            for wide, lines in evaluated
        )
        points = ["class_label"] * (self.classes is not None) + ([self.point[0]] if self.point else [])
        order = [*groups.keys, pl.col("model").cast(pl.Enum(self.models)), "metric", *points]
        nulls_last = [key in groups.parts for key in groups.keys] + [False] * (2 + len(points))
        long = checked(long.sort(order, nulls_last=nulls_last), *groups.faults)

        def looked_up(values: object, dtype: type[pl.DataType], by: str = "metric") -> pl.Expr:
            return pl.lit(pl.Series(values, dtype=dtype)).gather(pl.col(by))  # type: ignore[arg-type]

        levels, designs = zip(*self.metrics.values(), strict=True)
        design, lacks = looked_up(designs, pl.String), pl.col("lacks")
        labels = groups.labels | {
            "metric": looked_up(list(self.metrics), pl.String),
            LEVEL: looked_up(levels, pl.Float64),
            DESIGN: pl.when(lacks).then(f"{LACKING}; " + design).otherwise(design),
        }
        if self.classes is not None:
            labels["class_label"] = looked_up(self.classes, pl.String, "class_label")
        # A number that rests on fewer than `min_n` rows is null.
        own, paired = ((pl.col(size) >= max(1, self.min_n)) & ~lacks for size in ("n", "paired"))
        shown = [pl.when(own).then(pl.col([name for name in self.numbers if name not in (*DELTA, LINEAR)]))]
        if "versus" in self.numbers:
            other = pl.col("model") != pl.col("versus")
            shown += [pl.when(other).then("versus"), pl.when(other, paired).then(pl.col(DELTA[1:]))]
        return long.with_columns(*shown, **labels, n_missing=pl.col("size") - pl.col("n"))

    def _record(self, line: OutputLine, places: Mapping[str, int]) -> pl.Expr:
        cell = line.cell
        fields = {"model": line.model, "metric": pl.lit(places[cell.label], pl.UInt32)}
        if self.classes is not None:
            fields["class_label"] = (pl.col(POINT) if cell.per_class else pl.lit(None)).cast(pl.UInt32)
        if self.point is not None:
            shown = pl.col(POINT) if cell.points and not cell.per_class else pl.lit(cell.shown)
            fields[self.point[0]] = shown.cast(self.point[1])
        for name in self.numbers:
            fields[name] = line.numbers.get(name, _NULLS.get(name, _NULL))
        return record({**fields, **line.counts})
