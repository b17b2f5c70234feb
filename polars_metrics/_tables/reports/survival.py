"""The cells of a survival report."""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from dataclasses import replace
from datetime import timedelta
from typing import Any

import polars as pl

from polars_metrics._declarations import Declaration
from polars_metrics._inputs import options
from polars_metrics._inputs.columns import Column, IntoColumn, named
from polars_metrics._inputs.options import Time
from polars_metrics._tables import frames
from polars_metrics._tables.reports import metric_choice
from polars_metrics._tables.reports.builder import Report
from polars_metrics._tables.reports.estimates import AnyCell, Cell, labelled
from polars_metrics._tables.reports.metric_choice import Custom, MethodCall, MetricNames
from polars_metrics._tables.reports.stand_ins import Columns

Forecasts = Mapping[Any, str] | Mapping[str, Mapping[Any, str]]


class Survival:
    """The predictions and options of a survival report, checked."""

    def __init__(
        self,
        report: Report,
        risk: Columns | None,
        survival: Forecasts | None,
        incidence: Forecasts | None,
        data: Mapping[str, IntoColumn | None],
        supplied: Mapping[str, Any],
    ) -> None:
        self.report = report
        columns = {role: report.inputs.read(role, value) for role, value in data.items() if value is not None}
        self.supplied: dict[str, Any] = {**supplied, **columns}
        self.supplied["cause"] = options.cause(supplied["cause"])
        if survival is not None and (incidence is not None or supplied["cause"] is not None):
            raise ValueError("`survival` goes with neither `incidence` nor `cause`. Give `incidence` alone.")
        self.predicts = "risk" if survival is None else "survival"
        self.risks = [] if risk is None else report.inputs.models("risk", risk)
        given = ("incidence", incidence) if survival is None else ("survival", survival)
        self.forecasts = _forecasts(report.schema, *given)
        if not self.risks and not self.forecasts:
            raise ValueError("Give the predictions as `risk`, `survival` or `incidence`.")

    def table(self, metrics: MetricNames | None) -> pl.LazyFrame:
        given = {
            "risk": bool(self.risks),
            "forecast": bool(self.forecasts),
            "forecasts": any(len(columns) > 1 for columns in self.forecasts.values()),
        }
        methods = metric_choice.methods("survival")
        usable = [method for method in methods if given.get(method.reads)]
        default = (m.name for m in usable if m.reported and not (m.reads == "risk" and self._ignored(m)))
        # A metric with a time of its own can take a `risk` column as its forecast.
        timed = (method for method in methods if method.reads == "forecast")
        chosen = metric_choice.chosen(
            metrics, default, metric_choice.by_name(usable), metric_choice.by_name(timed)
        )
        cells = [cell for label, entry in chosen.items() for cell in self._cells(label, entry)]

        columns = {model: [model] for model in self.risks}
        for model, forecasts in self.forecasts.items():
            columns.setdefault(model, []).extend(forecasts.values())
        clock = self.supplied["time"].dtype
        durations = clock == pl.Duration or any(isinstance(cell.shown, timedelta) for cell in cells)
        return self.report.build(
            cells, columns, events=True, point=("at", pl.Duration() if durations else pl.Float64())
        )

    def _ignored(self, method: Declaration) -> list[str]:
        """The report's options that bear on a method, and that it does not take."""
        bearing = ("entry", "strata") if method.reads == "risk" else ("entry",)
        return [name for name in bearing if name in self.supplied and name not in method.arguments]

    def _cells(self, label: str, entry: MethodCall | Custom) -> Iterator[AnyCell]:
        if isinstance(entry, MethodCall):
            for name in self._ignored(entry.declaration):
                raise ValueError(
                    f"`{name}` does not go with {entry.name}. Choose other `metrics`, or give it to one, "
                    f"as in pm.metric('c_index', {name}=...)."
                )
            if "threshold" in entry.options:
                options.number("threshold", entry.options["threshold"])
        for model, prediction, own in self._predictions(entry):
            arguments = self.report.arguments(entry, **self.supplied, **own)
            cause = arguments.get("cause", self.supplied["cause"])
            events = labelled(arguments["event"], cause)
            ranks = (
                isinstance(entry, MethodCall)
                and entry.declaration.reads == "risk"
                and "cause" not in entry.options
            )
            if ranks and cause is not None:
                arguments.pop("cause", None)
                arguments["event"] = _is_cause(arguments["event"], cause)
            yield Cell(model, label, entry, prediction, arguments, events, own.get("at"))

    def _predictions(self, entry: MethodCall | Custom) -> list[tuple[str, Column, dict[str, Any]]]:
        """The models that an entry applies to, each with a prediction and the arguments that describe it."""
        inputs = self.report.inputs
        risks: list[tuple[str, Column, dict[str, Any]]]
        risks = [(model, inputs.read("risk", model), {}) for model in self.risks]
        forecasts: list[tuple[str, Column, dict[str, Any]]] = [
            (model, inputs.read(self.predicts, name), {"at": at, "predicts": self.predicts})
            for model, columns in self.forecasts.items()
            for at, name in columns.items()
        ]
        if not isinstance(entry, MethodCall):
            return risks or forecasts
        if entry.declaration.reads == "risk":
            return risks
        if entry.declaration.reads == "forecasts":
            return self._curves(entry)
        if "at" not in entry.options and forecasts:
            return forecasts
        at = options.time("at", entry.options.get("at"))
        found = [forecast for forecast in forecasts if forecast[2]["at"] == at]
        found = found or [(model, column, {"at": at, "predicts": "risk"}) for model, column, _ in risks]
        if not found:
            times = sorted({own["at"] for *_, own in forecasts}, key=_seconds)
            raise ValueError(
                f"`metrics`: there is no forecast at the time of {entry!r}. Choose from {times}."
            )
        return found

    def _curves(self, entry: MethodCall) -> list[tuple[str, Column, dict[str, Any]]]:
        curves = []
        for model, columns in self.forecasts.items():
            times = options.times(entry.options["times"]) if "times" in entry.options else list(columns)
            if len(times) > 1 and set(times) <= set(columns):
                curve = pl.concat_list([named(columns[at]) for at in times])
                dtype = self.report.inputs.outputs(curve).dtypes()[0]
                column = self.report.inputs.add(curve, dtype, columns[times[0]])
                curves.append((model, column, {"times": times, "predicts": self.predicts}))
        if not curves:
            choices = {model: list(columns) for model, columns in self.forecasts.items()}
            raise ValueError(f"`metrics`: no model has all the times of {entry!r}. Choose from {choices}.")
        return curves


def _forecasts(schema: pl.Schema, option: str, given: Forecasts | None) -> dict[str, dict[Time, str]]:
    """Each model's columns, by ascending time."""
    if given is None:
        return {}
    nested = isinstance(given, Mapping) and any(isinstance(value, Mapping) for value in given.values())
    models: Mapping[str, Any] = given if nested else {option: given}
    checked = {}
    for model, columns in models.items():
        if not isinstance(model, str) or not isinstance(columns, Mapping):
            raise ValueError(f"`{option}` maps times to columns, or model names to such mappings.")
        times = [
            options.time(option, at)
            for at in options.sequence(option, list(columns), 1, options.MAX_REPORTED_POINTS)
        ]
        names = {
            at: frames.column_names(option, [name], schema)[0]
            for at, name in zip(times, columns.values(), strict=True)
        }
        checked[model] = {at: names[at] for at in options.times(sorted(times, key=_seconds), shortest=1)}
    return checked


def _seconds(at: Time) -> float:
    return at.total_seconds() if isinstance(at, timedelta) else at


def _is_cause(status: Column, cause: int) -> Column:
    """Whether the event is of this cause. Invalid codes pass through, for the metric to refuse."""
    if not status.dtype.is_numeric():
        return status
    code = status.expr.cast(pl.Float64)
    valid = (code >= 0) & (code == code.floor()) & code.is_finite()
    return replace(status, expr=pl.when(~valid).then(code).otherwise(code == cause), dtype=pl.Float64())
