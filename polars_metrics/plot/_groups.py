"""Evaluate expressions for each model in each panel and colour."""

from __future__ import annotations

from collections.abc import Callable, Mapping

import polars as pl

from polars_metrics._inputs.columns import Column, IntoColumn, named
from polars_metrics._inputs.outcomes import Outcome, columns_of
from polars_metrics._tables import frames
from polars_metrics._tables.frames import Names
from polars_metrics._tables.lookalikes import warn_of_lookalikes
from polars_metrics.plot import _style, _text

_MAX_CURVES = 24


class Groups:
    """The groups of `by` and `color`, sorted and labelled. They are counted before any metric is computed."""

    def __init__(
        self, frame: pl.DataFrame | pl.LazyFrame, by: Names | None, color: str | None = None
    ) -> None:
        source = frames.lazy(frame)
        self.schema = source.collect_schema()
        stem = "_key"
        while any(name.startswith(stem) for name in self.schema):
            stem += "_"
        panels = frames.private_names(frames.column_names("by", by, self.schema), stem)
        colours = frames.private_names(frames.column_names("color", color, self.schema), f"{stem}c")
        private = [*panels.items(), *colours.items()]
        self.keys = [key for _, key in private]
        self.frame = source.with_columns(named(name).alias(key) for name, key in private)
        groups = pl.DataFrame(height=1)
        if private:
            # Any more combinations than this would break one limit or the other.
            most = _style.MAX_PANELS * _style.MAX_MODELS
            groups = frames.collect(self.frame.select(self.keys).unique().head(most + 1))
        groups = _labelled(groups, "color", colours, "group", _style.MAX_MODELS, "colours")
        groups = _labelled(groups, "by", panels, "panel", _style.MAX_PANELS, "panels")
        warn_of_lookalikes({name: groups[key].alias(name) for name, key in private}.values())
        self._groups = groups.sort("panel_place", "group_place").drop("panel_place")
        self.colours = groups["group"].n_unique()

    def label(self, results: pl.DataFrame) -> pl.DataFrame:
        """Sort results by their keys, and replace those with `panel`, `group` and `group_place`."""
        if not self.keys:
            return self._groups.join(results, how="cross", maintain_order="right")
        ordered = self._groups.join(results, on=self.keys, nulls_equal=True, maintain_order="left_right")
        return ordered.drop(self.keys)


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
        frame: pl.DataFrame | pl.LazyFrame,
        pred: Names,
        y: Outcome,
        by: Names | None,
        weight: IntoColumn | None,
        color: str | None = None,
    ) -> None:
        self._groups = Groups(frame, by, color)
        self.names = frames.model_names("pred", pred, self._groups.schema)
        _style.refuse_many_models(self.names)
        curves = range(len(self.names) * self._groups.colours)
        _style.refuse_beyond(_MAX_CURVES, curves, "curves in a panel", "Use `by` in place of `color`.")
        for role, column in {**columns_of(y), "weight": weight}.items():
            if isinstance(column, str):
                frames.column_names(role, column, self._groups.schema)

    def evaluate(self, measure: Callable[[pl.Expr], Mapping[str, pl.Expr]]) -> pl.DataFrame:
        """One row for each `panel` and `series`, with the columns that `measure` makes of a prediction.

        A series is a model within a `group` of `color`. `hue` and `pattern` number its colour and its dashes.
        """
        groups = self._groups
        inputs = [Column("pred", named(name), groups.schema[name]) for name in self.names]
        # Masking, unlike filtering, keeps the panel of a group that has no complete row.
        complete = pl.all_horizontal(column.complete for column in inputs)
        measures = [measure(pl.when(complete).then(column.expr)) for column in inputs]
        exprs = [expr.alias(f"{name}{i}") for i, each in enumerate(measures) for name, expr in each.items()]
        wide = frames.collect(frames.aggregate(groups.frame, [pl.col(key) for key in groups.keys], exprs))
        results = groups.label(
            pl.concat(
                wide.select(*groups.keys, **{name: f"{name}{i}" for name in measures[i]}).with_columns(
                    model=pl.lit(model), model_place=pl.lit(i, pl.UInt32)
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
