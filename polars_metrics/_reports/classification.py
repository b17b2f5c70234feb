"""The cells of a classification report, for two classes or several."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import replace
from typing import Any

import polars as pl

from polars_metrics._inputs import options
from polars_metrics._inputs.columns import Column, is_number
from polars_metrics._inputs.follow_up import follow_up, on_clock
from polars_metrics._inputs.labels import outcome
from polars_metrics._inputs.options import Label
from polars_metrics._inputs.outcomes import Outcome
from polars_metrics._inputs.rows import Rows
from polars_metrics._reports import metric_choice
from polars_metrics._reports.builder import Report
from polars_metrics._reports.estimates import AnyCell, Cell, Censored, Events, is_float_exact, labelled
from polars_metrics._reports.metric_choice import Custom, MethodCall, MetricNames
from polars_metrics._reports.stacking import POINT
from polars_metrics._reports.stand_ins import Columns

THRESHOLD = ("threshold", pl.Float64())


def table(
    report: Report,
    pred: Columns,
    y: Outcome | None,
    threshold: float | Sequence[float] | None,
    positive: Label | None,
    metrics: MetricNames | None,
) -> pl.LazyFrame:
    models = report.inputs.models("pred", pred)
    supplied = {
        "y": None if y is None else report.read("y", y),
        "threshold": None if threshold is None else _thresholds(threshold),
        "positive": options.positive(positive),
    }
    methods = metric_choice.methods("classification")
    known = metric_choice.by_name(methods)

    def listed() -> Iterator[AnyCell]:
        for model in models:
            prediction = report.inputs.read("pred", model)
            probability = threshold is None and prediction.dtype.is_float()
            given = {
                "decision": True,
                "score": probability or threshold is not None,
                "probability": probability,
            }
            default = [m.name for m in methods if m.reported and given.get(m.reads)]
            for label, entry in metric_choice.chosen(metrics, default, known).items():
                yield from cells(report, model, label, entry, supplied)

    return report.build(listed(), {model: [model] for model in models}, events=True, point=THRESHOLD)


def cells(
    report: Report, model: str, label: str, entry: MethodCall | Custom, supplied: Mapping[str, Any]
) -> list[AnyCell]:
    """The cells of one entry of `metrics=` for one model, unless the entry is reported class by class."""
    prediction, truth = report.inputs.read("pred", model), supplied["y"]
    if not isinstance(entry, MethodCall):
        cell = report.cell(model, label, entry, prediction, y=truth)
        return [replace(cell, events=_events(truth, supplied.get("positive")))]
    method = entry.declaration
    truth = report.read("y", entry.options["y"]) if "y" in entry.options else truth
    positive = options.positive(entry.options.get("positive", supplied.get("positive")))
    if isinstance(truth, Censored) and positive is not None:
        raise ValueError("`positive` does not go with pm.event_by. Name the event with its `cause`.")
    if truth is None and method.needs_outcome:
        raise ValueError(f"`metrics`: {entry.name} needs the true labels. Give `y`, or leave it out.")
    found = report.cell(model, label, entry, prediction, **supplied)
    arguments = dict(found.arguments)
    if isinstance(truth, Censored) and not method.needs_outcome:
        arguments.pop("y", None)
    found = replace(found, arguments=arguments, events=_events(truth, positive))
    if method.reads == "number":
        return [_with_numeric_truth(report, found, positive) if "y" in arguments else found]
    if not method.needs_threshold:
        # Any threshold will do. With one, the method takes scores that are no probabilities.
        cut = {"threshold": 0.5} if is_number(prediction.dtype) else {}
        return [replace(found, arguments=arguments | cut)]

    if "threshold" not in arguments:
        halved = method.reads == "decision" and prediction.dtype.is_float() and not found.of_several_classes
        return [replace(found, shown=0.5 if halved else None)]
    cuts = _thresholds(arguments["threshold"]) if "threshold" in entry.options else arguments["threshold"]
    # Integers too wide for a float cannot share a column with the other thresholds.
    parts = (tuple(cut for cut in cuts if is_float_exact(cut) == exact) for exact in (True, False))
    return [
        replace(found, arguments=arguments | {"threshold": part[0]}, shown=part[0])
        if len(part) == 1
        else replace(found, arguments=arguments | {"threshold": pl.col(POINT)}, points=part)
        for part in parts
        if part
    ]


def _with_numeric_truth(report: Report, cell: Cell[MethodCall], positive: Label | None) -> Cell[MethodCall]:
    """For a method that reads `y` as a number: with `positive`, that label is 1 and the other is 0."""
    truth = cell.arguments["y"]
    if isinstance(truth, Censored):
        raise ValueError(f"`metrics`: {cell.entry.name} does not take a pm.event_by. Leave it out.")
    if positive is None:
        return cell
    rows = Rows(cell.entry.name, {column.role: column for column in cell.needs})
    numeric = Column("y", outcome(rows, positive).alias(truth.name), pl.Boolean())
    report.check(cell.model, rows)
    return replace(cell, arguments={**cell.arguments, "y": numeric})


def _thresholds(threshold: float | Sequence[float]) -> tuple[float, ...]:
    if isinstance(threshold, str | pl.Expr):
        raise ValueError(
            "`threshold` in a report takes numbers. For a threshold that differs by row, report the decision "
            "itself: a column such as pl.col('score') >= pl.col('cut')."
        )
    listed = threshold if isinstance(threshold, Iterable) else [threshold]
    values = options.sequence("threshold", listed, 1, options.MAX_REPORTED_POINTS)
    return tuple(dict.fromkeys(options.number("threshold", value) for value in values))


def _events(truth: Column | Censored | None, positive: Label | None) -> Events | None:
    if not isinstance(truth, Censored):
        return None if truth is None else labelled(truth, positive)
    rows = Rows(
        "event_by", {"time": replace(truth.time, role="time"), "event": replace(truth.event, role="event")}
    )
    assert truth.outcome.at is not None
    followed, (at,) = follow_up(rows, truth.outcome.cause), on_clock(rows, "at", [truth.outcome.at])
    return Events(followed.case & (followed.time <= at))
