"""The cells of a survival report."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Mapping
from dataclasses import replace
from datetime import timedelta
from typing import Any

import polars as pl

from polars_metrics._core.declarations import Declaration
from polars_metrics._inputs import options
from polars_metrics._inputs.columns import Column, IntoColumn, Uncensored
from polars_metrics._inputs.options import Time
from polars_metrics._inputs.outcomes import event_by
from polars_metrics._inputs.weights import Sampling
from polars_metrics._metrics.call import Call
from polars_metrics._metrics.method import METHODS
from polars_metrics._reports import metric_choice
from polars_metrics._reports.builder import Report
from polars_metrics._reports.estimates import AnyCell, Chances, labelled
from polars_metrics._reports.forecasts import Forecast, Forecasts, ascending, by_columns, by_curves
from polars_metrics._reports.horizons import Horizons
from polars_metrics._reports.metric_choice import Custom, MethodCall, MetricNames
from polars_metrics._reports.stand_ins import Columns

# A model, one of its predictions, and the arguments that describe that prediction to a method.
_Prediction = tuple[str, Column, dict[str, Any]]
# The arguments of the report that supply each kind of prediction.
_SOURCES = {
    "risk": "one score for each row, given as `risk`",
    "forecast": "probabilities given as `survival` or `incidence`, or a time given as pm.metric(..., at=)",
    "forecasts": "probabilities at two or more times, given as `survival` or `incidence`",
}


class Survival:
    """The predictions and options of a survival report, checked."""

    def __init__(
        self,
        report: Report,
        risk: Columns | None,
        survival: Forecasts | None,
        incidence: Forecasts | None,
        times: Iterable[Time] | None,
        data: Mapping[str, IntoColumn | None],
        supplied: Mapping[str, Any],
    ) -> None:
        self.report = report
        columns = {role: report.inputs.read(role, value) for role, value in data.items() if value is not None}
        self._needs = {
            role: replace(column, role=role) for role, column in (columns | report.sampling.weights).items()
        }
        self._horizons: dict[Uncensored, Horizons] = {}
        self.supplied: dict[str, Any] = {**supplied, **columns}
        self.supplied["cause"] = options.cause(supplied["cause"])
        self._has_chances = isinstance(supplied["censoring"], Uncensored)
        if survival is not None and (incidence is not None or supplied["cause"] is not None):
            raise ValueError("`survival` goes with neither `incidence` nor `cause`. Give `incidence` alone.")
        self.predicts = "risk" if survival is None else "survival"
        self.risks = [] if risk is None else report.inputs.models("risk", risk)
        option, given = ("incidence", incidence) if survival is None else ("survival", survival)
        self.forecasts: dict[str, Forecast] = {}
        self.has_curves = times is not None
        if times is not None:
            if given is None:
                raise ValueError(
                    "`times` are those of the curves in `survival` or `incidence`. Give one of them."
                )
            self.forecasts = by_curves(report, option, given, times, self._needs)
        elif given is not None:
            self.forecasts = by_columns(report.inputs, option, given)
        if not self.risks and not self.forecasts:
            raise ValueError("Give the predictions as `risk`, `survival` or `incidence`.")
        self.times = ascending({at for forecast in self.forecasts.values() for at in forecast.at})

    def table(self, metrics: MetricNames | None) -> pl.LazyFrame:
        given = {
            "risk": bool(self.risks),
            "forecast": bool(self.forecasts),
            "forecasts": any(len(forecast.at) > 1 for forecast in self.forecasts.values()),
        }
        methods = metric_choice.methods("survival")
        usable = [method for method in methods if given.get(method.reads)]
        known = metric_choice.by_name(usable)
        default = [method.name for method in usable if self._is_default(method)]
        if self._has_chances and self.forecasts:
            known["oe_ratio"] = _AdjustedRatio("oe_ratio_at", {})
            default = ["oe_ratio" if name == "oe_ratio_at" else name for name in default]
        # A metric that is given its own `at` can read a `risk` column as the forecast at that time.
        timed = (method for method in methods if method.reads == "forecast")
        lacking = {
            method.name: _SOURCES[method.reads] for method in methods if given.get(method.reads) is False
        }
        chosen = metric_choice.chosen(metrics, default, known, metric_choice.by_name(timed), lacking)
        cells = [cell for label, entry in chosen.items() for cell in self._cells(label, entry)]
        is_adjusted = any("censoring" in cell.arguments for cell in cells)
        if self._has_chances and not is_adjusted:
            raise ValueError(
                "No metric of this report takes the pm.uncensored in `censoring`. Leave it out, or report "
                "one that does, such as auc_at of a `survival` or `incidence`."
            )

        columns = {model: [model] for model in self.risks}
        for model, forecast in self.forecasts.items():
            columns.setdefault(model, []).extend(forecast.names)
        clock = self.supplied["time"].dtype
        durations = clock == pl.Duration or any(isinstance(cell.shown, timedelta) for cell in cells)
        return self.report.build(
            cells, columns, events=True, point=("at", pl.Duration() if durations else pl.Float64())
        )

    def _is_default(self, method: Declaration) -> bool:
        wanted = method.reported or (method.reported_with_times and self.has_curves)
        # A concordance does not accept a `pm.uncensored`.
        refuses = "censoring" in method.arguments and self._has_chances
        return wanted and not (_ranks(method) and (refuses or self._ignored(method, self.supplied)))

    def _ignored(self, method: Declaration, supplied: Mapping[str, Any]) -> list[str]:
        """The report's options that should change a method's result, but that the method does not take."""
        bearing = ("entry", "strata", "cause") if _ranks(method) else ("entry",)
        return [name for name in bearing if supplied.get(name) is not None and name not in method.arguments]

    def _supplied_to(self, entry: MethodCall) -> dict[str, Any]:
        """The report's arguments for an entry, unless it would have to ignore one of them."""
        supplied, method = dict(self.supplied), entry.declaration
        if "event" in entry.options and self.report.read("event", entry.options["event"]).dtype == pl.Boolean:  # type: ignore[union-attr]
            supplied["cause"] = None
        for name in self._ignored(method, supplied):
            cure = f"give it to one, as in pm.metric('c_index', {name}=...)"
            if name == "cause":
                cure = (
                    "count competing events as censored, as in "
                    f"pm.metric({entry.name!r}, event=pl.col({supplied['event'].name!r}) == {supplied[name]})"
                )
            raise ValueError(f"`{name}` does not go with {entry.name}. Choose other `metrics`, or {cure}.")
        adjusts = "censoring" in method.arguments or isinstance(entry, _AdjustedRatio)
        if self._has_chances and method.reads == "forecast" and not adjusts:
            raise ValueError(
                f"`metrics`: {entry.name} would ignore the pm.uncensored. Ask for 'oe_ratio', which uses it, "
                f"or for {entry.name.removesuffix('_at')} in a classification report of a pm.event_by."
            )
        if "threshold" in entry.options:
            options.number("threshold", entry.options["threshold"])
        return supplied

    def _cells(self, label: str, entry: MethodCall | Custom) -> Iterator[AnyCell]:
        supplied = self._supplied_to(entry) if isinstance(entry, MethodCall) else self.supplied
        for model, prediction, own in self._predictions(entry):
            cell = self.report.cell(model, label, entry, prediction, **supplied, **own)
            arguments = dict(cell.arguments)
            events = labelled(arguments["event"], arguments.get("cause", supplied["cause"]))
            cell = replace(cell, arguments=arguments, events=events, shown=own.get("at"))
            if isinstance(entry, _AdjustedRatio):
                arguments["censoring"] = supplied["censoring"]
            if isinstance(entry, MethodCall):
                if isinstance(arguments.get("censoring"), Uncensored) and not _ranks(entry.declaration):
                    arguments["censoring"] = self._chances(model, entry, arguments)
                if "at" in own and "at" not in entry.options and len(self.times) > 1:
                    # The cells of all the times share one call, which reads each one's own as an input.
                    arguments["at"] = self.times[-1]
                    cell = replace(cell, points=(own["at"],))
            yield cell

    def _chances(self, model: str, entry: MethodCall, arguments: Mapping[str, Any]) -> Chances:
        """A cell's `pm.uncensored`, reduced to the cell's times.

        If an entry gives both its own `censoring` and its own times, they match already.
        """
        given, is_curve = arguments["censoring"], "times" in arguments
        chances = self.report.chances(given)
        assert chances is not None
        if "censoring" in entry.options and entry.options.keys() & {"at", "times"}:
            return chances
        if given not in self._horizons:
            self._horizons[given] = Horizons(self.report, chances, self.times, self._needs)
        times = options.times(arguments["times"]) if is_curve else [options.time("at", arguments["at"])]
        return self._horizons[given].select(model, times, as_list=is_curve)

    def _predictions(self, entry: MethodCall | Custom) -> list[_Prediction]:
        """The predictions that an entry applies to."""
        risks: list[_Prediction] = [(name, self.report.inputs.read("risk", name), {}) for name in self.risks]
        forecasts: list[_Prediction] = [
            (model, column, {"at": at, "predicts": self.predicts})
            for model, forecast in self.forecasts.items()
            for at, column in forecast.at.items()
        ]
        if not isinstance(entry, MethodCall):
            if self.has_curves and not risks:
                return [(model, forecast.curve(self.times), {}) for model, forecast in self.forecasts.items()]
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
            raise ValueError(
                f"`metrics`: there is no forecast at the time of {entry!r}. Choose from {self.times}."
            )
        return found

    def _curves(self, entry: MethodCall) -> list[_Prediction]:
        curves = []
        for model, forecast in self.forecasts.items():
            times = options.times(entry.options["times"]) if "times" in entry.options else list(forecast.at)
            if len(times) > 1 and set(times) <= set(forecast.at):
                curves.append((model, forecast.curve(times), {"times": times, "predicts": self.predicts}))
        if not curves:
            choices = {model: list(forecast.at) for model, forecast in self.forecasts.items()}
            raise ValueError(f"`metrics`: no model has all the times of {entry!r}. Choose from {choices}.")
        return curves


def _ranks(method: Declaration) -> bool:
    """Whether a method compares the rows at risk with each other, as a concordance does."""
    return method.reads == "risk" or "cause" not in method.arguments


class _AdjustedRatio(MethodCall):
    """With a `pm.uncensored`, `oe_ratio_at` becomes the `oe_ratio` of a `pm.event_by`, which takes that."""

    def call(self, receiver: pl.Expr, sampling: Sampling[IntoColumn], /, **arguments: Any) -> Call:
        if arguments.pop("predicts") == "survival":
            receiver = pl.lit(1.0, pl.Float64).sub(receiver).alias(receiver.meta.output_name())
        return METHODS["oe_ratio"].call(receiver, sampling, y=event_by(**arguments))
