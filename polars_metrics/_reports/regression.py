"""The cells of a regression report."""

from __future__ import annotations

import polars as pl

from polars_metrics._inputs.columns import IntoColumn
from polars_metrics._reports import metric_choice
from polars_metrics._reports.builder import Report
from polars_metrics._reports.estimates import AnyCell
from polars_metrics._reports.metric_choice import MethodCall, MetricNames
from polars_metrics._reports.stand_ins import Columns


def table(report: Report, pred: Columns, y: IntoColumn | None, metrics: MetricNames | None) -> pl.LazyFrame:
    models = report.inputs.models("pred", pred)
    predictions = {model: report.inputs.read("pred", model) for model in models}
    truth = None if y is None else report.inputs.read("y", y)
    methods = metric_choice.methods("regression")
    for model, prediction in predictions.items():
        if metrics is None and prediction.is_list:
            of_lists = [m.name for m in methods if m.reads != "number"]
            raise TypeError(
                f"`pred`: the column {model!r} has the wrong dtype, {prediction.dtype}, for the default "
                f"metrics. Give `metrics` that read lists: {of_lists}."
            )
    if truth is None:
        default = [m.name for m in methods if m.reads == "number" and "y" not in m.arguments]
    else:
        default = [m.name for m in methods if m.reported]

    cells: list[AnyCell] = []
    for label, entry in metric_choice.chosen(metrics, default, metric_choice.by_name(methods)).items():
        reads_truth = isinstance(entry, MethodCall) and "y" in entry.declaration.arguments - set(
            entry.options
        )
        if truth is None and reads_truth:
            raise ValueError(f"`metrics`: {label} needs the truth. Give `y`, or leave that metric out.")
        cells += (report.cell(model, label, entry, column, y=truth) for model, column in predictions.items())
    return report.build(cells, {model: [model] for model in models})
