"""Evaluate expressions for each model in each panel and colour."""

from __future__ import annotations

from collections.abc import Callable, Mapping

import polars as pl

from polars_metrics._inputs import frames, options
from polars_metrics._inputs.columns import Column, IntoColumn, is_row_wise, named, parse
from polars_metrics._inputs.frames import AnyFrame, Names
from polars_metrics._inputs.lookalikes import refuse_lookalikes
from polars_metrics._inputs.outcomes import EventBy, Outcome, columns_of, endpoint_of
from polars_metrics._inputs.tallied import counted
from polars_metrics._inputs.uncensored import censoring_columns
from polars_metrics._inputs.weights import Weight, frequency, weight_columns
from polars_metrics._metrics import Metrics
from polars_metrics._results.design import design_of
from polars_metrics._results.notation import CHART
from polars_metrics.plot import _style, _text
from polars_metrics.plot._style import About

_MAX_CURVES = 24


class Groups:
    """The groups of `by` and `color`, sorted and labelled. Too many are refused before any metric runs."""

    def __init__(
        self,
        frame: AnyFrame,
        by: Names | None,
        weight: Weight | None,
        color: str | None = None,
    ) -> None:
        given = frames.native(frame)
        source, self.is_small = given.lazy(), frames.is_small(given)
        self.schema = source.collect_schema()
        for role, column in weight_columns(weight).items():
            _check_name(role, column, self.schema)
        if (counts := weight_columns(counted(weight, self.schema)).get("frequency")) is not None:
            # A row with a count of 0 must not make a group or move an axis. The metrics refuse bad counts.
            source = source.filter(_as_number("frequency", counts).ne_missing(0))
        stem = "_key"
        while any(name.startswith(stem) for name in self.schema):
            stem += "_"
        self.stem = stem
        """The start of names that the user's frame does not have."""
        panels = frames.private_names(frames.column_names("by", by, self.schema), stem)
        colours = frames.private_names(frames.column_names("color", color, self.schema), f"{stem}c")
        private = [*panels.items(), *colours.items()]
        self.keys = [key for _, key in private]
        self.frame = source.with_columns(named(name).alias(key) for name, key in private)
        groups = pl.DataFrame(height=1)
        if private:
            # More combinations than this would exceed the limit on panels or the one on colours.
            most = _style.MAX_PANELS * _style.MAX_MODELS
            groups = frames.collect(self.frame.select(self.keys).unique().head(most + 1))
        groups = _labelled(groups, "color", colours, "group", _style.MAX_MODELS, "colours")
        groups = _labelled(groups, "by", panels, "panel", _style.MAX_PANELS, "panels")
        for name, key in private:
            refuse_lookalikes("by" if name in panels else "color", name, groups[key])
        self._groups = groups.sort("panel_place", "group_place").drop("panel_place")
        self.colours = groups["group"].n_unique()

    def numbered(self, rows: pl.DataFrame) -> pl.DataFrame:
        """Replace the keys with `group`, the position of each row's group in the order of `label`."""
        if not self.keys:
            return rows.with_columns(group=pl.lit(0, pl.UInt32))
        places = self._groups.select(self.keys).with_row_index("group")
        return rows.join(places, on=self.keys, nulls_equal=True).drop(self.keys)

    def label(self, results: pl.DataFrame) -> pl.DataFrame:
        """Sort results by their keys, and replace those with `panel`, `group` and `group_place`."""
        if not self.keys:
            return self._groups.join(results, how="cross", maintain_order="right")
        ordered = self._groups.join(results, on=self.keys, nulls_equal=True, maintain_order="left_right")
        return ordered.drop(self.keys)


def _check_name(role: str, column: object, schema: pl.Schema) -> None:
    if isinstance(column, str):
        frames.column_names(role, column, schema)


def _as_number(role: str, column: IntoColumn) -> pl.Expr:
    return parse(role, column).cast(pl.Float64, strict=False)


def about(description: str, weights: Mapping[str, IntoColumn], cluster: IntoColumn | None = None) -> About:
    """Counts go unmentioned, since the chart is that of the rows that they stand for."""
    design = design_of((), weight=weights.get("weight"), cluster=cluster)
    return About(
        description, f"Design: {design}".replace("; ", ";\n").split("\n") if design else [], side="right"
    )


def absence(min_n: int) -> pl.Expr:
    """What to write for a null result, from the column `n`."""
    too_few = _text.TOO_FEW.format(f"{min_n:,}")
    return pl.when(pl.col("n") < min_n).then(pl.lit(too_few)).otherwise(pl.lit(CHART.undefined))


def _labelled(
    groups: pl.DataFrame, option: str, columns: dict[str, str], name: str, limit: int, what: str
) -> pl.DataFrame:
    """Add the label of each value of the columns, and its place in their order."""
    if not columns:
        return groups.with_columns(pl.lit("").alias(name), pl.lit(0, pl.UInt32).alias(f"{name}_place"))
    keys, label = list(columns.values()), _text.joined(*_text.described(columns, groups.schema, option))
    values = groups.select(keys).unique().sort(keys, nulls_last=True)
    _style.refuse_beyond(limit, values, what, f"Filter the rows, or coarsen `{option}`.")
    labels = pl.Series(name, _text.distinct(values.select(label).to_series()), dtype=pl.String)
    return groups.join(values.with_columns(labels).with_row_index(f"{name}_place"), on=keys, nulls_equal=True)


class Models:
    """The models of a chart, on the rows that are complete for all of them."""

    def __init__(
        self,
        frame: AnyFrame,
        pred: Names,
        y: Outcome,
        by: Names | None,
        weight: Weight | None,
        min_n: int,
        color: str | None = None,
        cluster: IntoColumn | None = None,
    ) -> None:
        self.min_n = options.integer("min_n", min_n, 0)
        self.groups = Groups(frame, by, weight, color)
        self._y, self.weights, self._cluster = y, weight_columns(counted(weight, self.groups.schema)), cluster
        self.names = frames.model_names("pred", pred, self.groups.schema)
        _style.refuse_many_models(self.names)
        curves = range(len(self.names) * self.groups.colours)
        _style.refuse_beyond(_MAX_CURVES, curves, "curves in a panel", "Use `by` in place of `color`.")
        chances = censoring_columns(endpoint_of(y).censoring) if isinstance(y, EventBy) else {}
        inputs = {**columns_of(y), **chances, **self.weights, "cluster": cluster}
        for role, column in inputs.items():
            _check_name(role, column, self.groups.schema)
        self._inputs = {role: column for role, column in inputs.items() if column is not None}
        computed = [column for column in inputs.values() if isinstance(column, pl.Expr)]
        self.is_as_in_reports = not self.groups.keys or all(map(is_row_wise, computed))
        """A chart evaluates an input such as `x > x.median()` in each group, and a report in the frame."""

    def about(self, subject: str, detail: str = "") -> About:
        return about(f"{subject} of {_text.listed(self.names)}{detail}.", self.weights, self._cluster)

    def rows(self) -> pl.DataFrame:
        """The complete rows: each input under its role, `pred0` and so on, and the place of the `group`."""
        keys = self.groups.keys
        inputs = {role: parse(role, column) for role, column in self._inputs.items()}
        if not self.is_as_in_reports:
            inputs = {role: column.over(keys) for role, column in inputs.items()}
        inputs |= {f"pred{place}": named(name) for place, name in enumerate(self.names)}
        rows = frames.collect(self.groups.frame.select(*keys, **inputs))
        return self.groups.numbered(rows.drop_nulls([role for role in inputs if role != "cluster"]))

    def _size(self, model: pl.Expr) -> pl.Expr:
        """The number of rows that the metrics use, as in a report's `n`."""
        weight, counts = map(self.weights.get, ("weight", "frequency"))
        weighed = [] if weight is None else [_as_number("weight", weight).replace(0, None)]
        return Metrics(model).count(self._y, *weighed, weight=None if counts is None else frequency(counts))

    def evaluate(self, measure: Callable[[pl.Expr], Mapping[str, pl.Expr]]) -> pl.DataFrame:
        """One row for each `panel` and `series`, with the columns that `measure` makes of a prediction.

        A series is a model within a `group` of `color`. `hue` and `pattern` number its colour and its dashes.
        `n` counts its rows. Under `min_n` its results are null, and `absence` is the text for a null result.
        """
        groups = self.groups
        inputs = [Column("pred", named(name), groups.schema[name]) for name in self.names]
        # Incomplete rows become null. Filtering them out would lose the panel of a group that has no other.
        complete = pl.all_horizontal(column.complete for column in inputs)
        masked = [pl.when(complete).then(column.expr) for column in inputs]
        measures = list(map(measure, masked))
        exprs = [expr.alias(f"{name}{i}") for i, each in enumerate(measures) for name, expr in each.items()]
        keys, size = [pl.col(key) for key in groups.keys], self._size(masked[0]).alias("n")
        wide = frames.collect(frames.aggregate(groups.frame, keys, [*exprs, size]), small=groups.is_small)
        enough = pl.when(pl.col("n") >= self.min_n)
        results = groups.label(
            pl.concat(
                wide.select(
                    *keys, "n", **{name: enough.then(f"{name}{i}") for name in measures[i]}
                ).with_columns(
                    absence=absence(self.min_n), model=pl.lit(model), model_place=pl.lit(i, pl.UInt32)
                )
                for i, model in enumerate(self.names)
            )
        )
        grouped, several = pl.col("group") != "", len(self.names) > 1
        model = pl.when(~grouped | several).then("model")
        return results.with_columns(
            series=_text.joined(model, pl.col("group").replace("", None)),
            hue=pl.when(grouped).then("group_place").otherwise("model_place"),
            pattern="model_place" if several else "group_place",
        ).drop("model", "model_place", "group_place")


def own_panels(results: pl.DataFrame) -> pl.Series:
    """Titles that give each model in each group a panel."""
    _style.refuse_beyond(_style.MAX_PANELS, results, "panels", "Draw fewer models or groups at a time.")
    titles = results.select(_text.joined(pl.col("series"), pl.col("panel").replace("", None))).to_series()
    return pl.Series(_text.distinct(titles), dtype=pl.String)
