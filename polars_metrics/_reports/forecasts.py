"""Read a survival report's `survival` or `incidence`: a column for each time, or one column of curves."""

from __future__ import annotations

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from datetime import timedelta
from typing import Any

import polars as pl

from polars_metrics._inputs import frames, options
from polars_metrics._inputs.columns import Column
from polars_metrics._inputs.options import Time
from polars_metrics._inputs.rows import Rows
from polars_metrics._reports.builder import Report
from polars_metrics._reports.stand_ins import Columns, Inputs

Forecasts = Mapping[Any, str] | Mapping[str, Mapping[Any, str]] | Columns


@dataclass(eq=False)
class Forecast:
    """One model's probabilities, both at each time and as curves."""

    inputs: Inputs
    names: Sequence[str]
    """The user's columns that hold them."""
    at: Mapping[Time, Column]
    """The column of probabilities at each time, by ascending time."""
    _curves: dict[tuple[Time, ...], Column] = field(default_factory=dict)

    def curve(self, times: Iterable[Time]) -> Column:
        """A List column of the probabilities at some of the times."""
        key = tuple(times)
        if key not in self._curves:
            lists = pl.concat_list([self.inputs.original(self.at[at]) for at in key])
            dtype = self.inputs.outputs(lists).dtypes()[0]
            self._curves[key] = self.inputs.add(lists, dtype, self.at[key[0]].name)
        return self._curves[key]


def by_columns(inputs: Inputs, option: str, given: Forecasts) -> dict[str, Forecast]:
    """Each model's forecast, from a mapping of times to columns, or of models to such mappings."""
    nested = isinstance(given, Mapping) and any(isinstance(value, Mapping) for value in given.values())
    models: Mapping[Any, Any] = given if isinstance(given, Mapping) and nested else {option: given}
    forecasts = {}
    for model, columns in models.items():
        if (
            not isinstance(model, str)
            or not isinstance(columns, Mapping)
            or any(isinstance(at, str) for at in columns)
        ):
            raise ValueError(
                f"`{option}` maps times to columns, or model names to such mappings. For a List or Array "
                "column of whole curves, also give `times`."
            )
        listed = options.sequence(option, list(columns), 1, options.MAX_REPORTED_POINTS)
        names = {
            options.time(option, at): frames.column_names(option, [name], inputs.schema)[0]
            for at, name in zip(listed, columns.values(), strict=True)
        }
        read = {at: inputs.read(option, names[at]) for at in ascending(names)}
        forecasts[model] = Forecast(inputs, list(names.values()), read)
    return forecasts


def by_curves(
    report: Report, option: str, given: Any, times: Iterable[Time], needs: Mapping[str, Column]
) -> dict[str, Forecast]:
    """Each model's forecast, from one column of lists.

    The lists are checked only on the rows that are complete in the columns `needs`.
    """
    inputs = report.inputs
    listed = options.times(options.sequence("times", times, 1, options.MAX_REPORTED_POINTS), shortest=1)
    models = given if isinstance(given, Mapping) else {name: name for name in inputs.models(option, given)}
    if not all(isinstance(name, str) for pair in models.items() for name in pair):
        raise ValueError(
            f"With `times`, `{option}` names one List or Array column for each model, or maps model names to "
            "such columns. Leave `times` out for a mapping from times to columns."
        )
    forecasts = {}
    for model, name in models.items():
        whole = inputs.read(option, name)
        rows = Rows("survival_report", {"prediction": replace(whole, role="prediction"), **needs})
        rows.probabilities(len(listed), "times")
        report.check(model, rows)
        forecasts[model] = Forecast(inputs, [name], items(inputs, whole, listed), {tuple(listed): whole})
    return forecasts


def items(inputs: Inputs, column: Column, times: Sequence[Time]) -> dict[Time, Column]:
    """A column for each item of some lists, by its time."""
    original = inputs.original(column)
    lists = original.arr if isinstance(column.dtype, pl.Array) else original.cast(pl.List(column.inner)).list
    return {
        at: inputs.add(lists.get(index, null_on_oob=True), column.inner, column.name)
        for index, at in enumerate(times)
    }


def ascending(times: Iterable[Time]) -> list[Time]:
    """Distinct times in order. Numbers and timedeltas do not go together."""
    ordered = sorted(times, key=lambda at: at.total_seconds() if isinstance(at, timedelta) else at)
    return options.times(ordered, shortest=0)
