"""The cells of a report with `classes`: each class against the rest, and all of them together."""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from functools import cached_property

import polars as pl

from polars_metrics._core.declarations import Declaration
from polars_metrics._inputs import options
from polars_metrics._inputs.columns import Column
from polars_metrics._inputs.labels import class_labels, predicted_class
from polars_metrics._inputs.options import Label
from polars_metrics._inputs.outcomes import EventBy, Outcome
from polars_metrics._inputs.rows import Rows
from polars_metrics._reports import classification, metric_choice
from polars_metrics._reports.builder import Report
from polars_metrics._reports.estimates import AnyCell, Events
from polars_metrics._reports.metric_choice import Custom, MethodCall, MetricNames
from polars_metrics._reports.stacking import POINT
from polars_metrics._reports.stand_ins import Columns
from polars_metrics._results.group_labels import label_of


def table(
    report: Report, pred: Columns, y: Outcome, classes: Sequence[Label], metrics: MetricNames | None
) -> pl.LazyFrame:
    if y is None or isinstance(y, EventBy):
        raise ValueError("`classes` needs the true labels as `y`: a column name or an expression.")
    names, classes = report.inputs.models("pred", pred), options.classes(classes)
    methods = metric_choice.methods("classification")
    known = metric_choice.by_name(methods) | {
        _label(method, average): MethodCall(method.name, {"average": average})
        for method in methods
        if "average" in method.arguments
        for average in ("macro", "weighted", *["micro"] * (method.reads == "decision"))
    }
    models, chosen = [_Model(report, name, report.inputs.read("y", y), classes) for name in names], []
    for model in models:
        usable = (method for method in methods if model.prediction.is_list or method.reads == "decision")
        default = [_label(method, average) for method in usable for average in method.by_class]
        chosen += [(model, *labelled) for labelled in metric_choice.chosen(metrics, default, known).items()]
    report.refuse_size(sum(len(classes) if _is_per_class(entry) else 1 for *_, entry in chosen))
    cells = [cell for model, label, entry in chosen for cell in model.cells(label, entry)]
    return report.build(
        cells,
        {name: [name] for name in names},
        events=True,
        point=classification.THRESHOLD,
        classes=pl.Series([label_of(label) for label in classes]),
    )


def _label(method: Declaration, average: str | None) -> str:
    return method.name if average is None else f"{method.name}_{average}"


def _is_per_class(entry: MethodCall | Custom) -> bool:
    """Whether an entry is reported for each class against the rest, and not once for all classes.

    That holds for a binary method, and for a method that takes `average` if none is given.
    """
    if not isinstance(entry, MethodCall) or entry.options.get("average") is not None:
        return False
    taken = entry.declaration.arguments
    if entry.declaration.reads == "number":
        return "y" not in taken
    return "classes" not in taken or "average" in taken or entry.part is not None


def _needs_every_class(entry: MethodCall) -> bool:
    """Whether it is a macro average of scores, which would be null in each subgroup that lacks a class."""
    is_macro = entry.options.get("average") == "macro" and "classes" not in entry.options
    return is_macro and entry.declaration.reads == "score"


class _Model:
    """One model's predictions, and the truth, as positions among the classes."""

    def __init__(self, report: Report, name: str, truth: Column, classes: Sequence[Label]) -> None:
        self.report, self.name, self.truth, self.classes = report, name, truth, classes
        self.prediction = report.inputs.read("pred", name)
        self._checked: set[tuple[object, ...]] = set()
        actual, predicted = self._read(True, report.sampling.weights)
        position = report.inputs.derive(actual, pl.UInt32(), truth.name)
        self.actual = Column("y", position.expr == pl.col(POINT), pl.Boolean())
        self.predicted = report.inputs.derive(predicted, pl.UInt32(), name)

    def _read(self, needs_outcome: bool, weights: Mapping[str, Column]) -> tuple[pl.Expr, ...]:
        """Each row's true position among the classes, if that is needed, and its predicted one.

        A label outside the classes becomes null here, where no metric would see it. So this also registers
        the checks on the labels, for the rows that a cell with these arguments keeps.
        """
        given = {"prediction": self.prediction, **({"y": self.truth} if needs_outcome else {}), **weights}
        columns = {role: replace(column, role=role) for role, column in given.items()}
        rows = Rows("classification_report", columns)
        positions = (
            class_labels(rows, self.classes) if needs_outcome else (predicted_class(rows, self.classes),)
        )
        self.report.check(self.name, rows)
        self._checked.add((needs_outcome, *weights.items()))
        return positions

    def cells(self, label: str, entry: MethodCall | Custom) -> Iterator[AnyCell]:
        if not _is_per_class(entry):
            supplied = {"y": self.truth, "classes": self.classes}
            if isinstance(entry, MethodCall) and _needs_every_class(entry):
                entry = replace(entry, options={**entry.options, "average": "macro_seen"})
            found = classification.cells(self.report, self.name, label, entry, supplied)
            yield from (replace(cell, events=None) for cell in found)
            return
        assert isinstance(entry, MethodCall)
        method = entry.declaration
        for option in (entry.options.keys() | method.required) & {"y", "threshold", "positive", "classes"}:
            raise ValueError(
                f"`metrics`: {entry.name} with `{option}` does not go with `classes`. Report one class by "
                "itself, with `y` as pl.col(name) == label."
            )
        cell = self.report.cell(self.name, label, entry, self.predicted, y=self.actual)
        cell = replace(cell, events=Events(self.actual.expr), per_class=True)
        if (method.needs_outcome, *cell.sampling.weights.items()) not in self._checked:
            self._read(method.needs_outcome, cell.sampling.weights)
        if method.reads == "decision":
            yield replace(cell, points=tuple(range(len(self.classes))))
        elif self.prediction.is_list:
            yield from (
                replace(cell, prediction=score, points=(index,)) for index, score in enumerate(self.scores)
            )
        else:
            raise ValueError(
                f"`metrics`: {entry.name} needs a list of scores, and {self.name!r} holds labels. "
                "Give one score for each of the `classes`, as in pl.concat_arr(columns)."
            )

    @cached_property
    def scores(self) -> list[Column]:
        items = (
            self.prediction.as_list.list.get(index, null_on_oob=True) for index in range(len(self.classes))
        )
        return [self.report.inputs.derive(item, self.prediction.inner, self.name) for item in items]
