"""One cell of a report, and the counts that stand beside its estimate."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any, Generic, TypeVar

import polars as pl

from polars_metrics._inputs.columns import Column, is_number, is_text
from polars_metrics._inputs.options import Label
from polars_metrics._inputs.outcomes import Endpoint
from polars_metrics._tables.reports.metric_choice import Custom, MethodCall
from polars_metrics._tables.reports.stacking import COMPLETE

_Entry = TypeVar("_Entry", bound=MethodCall | Custom, covariant=True)


@dataclass(frozen=True, eq=False)
class Events:
    """The rows that the column `events` counts."""

    case: pl.Expr
    stray: pl.Expr | None = None
    """Rows whose label is of neither kind, and makes the count null."""


@dataclass(frozen=True, eq=False)
class Censored:
    """A `pm.event_by`, with its columns read."""

    outcome: Endpoint
    time: Column
    event: Column


@dataclass(frozen=True, eq=False)
class Cell(Generic[_Entry]):
    """One estimate that a report makes for every group, or one for each of some thresholds or classes."""

    model: str
    label: str
    entry: _Entry
    prediction: Column
    arguments: Mapping[str, Any]
    """Those of the method, with a `Column` for data. They are the same for all cells of the same `form`."""
    events: Events | None = None
    shown: object = None
    """Its threshold or time."""
    points: tuple[Any, ...] = ()
    """The thresholds, or the positions among the classes, for which `POINT` stands."""
    per_class: bool = False
    extra_columns: Sequence[Column] = ()
    """The columns that a user's loss reads by name."""

    @property
    def cut(self) -> float | None:
        """Its threshold, if that is one number."""
        threshold = self.arguments.get("threshold")
        return None if isinstance(threshold, pl.Expr) else threshold

    @property
    def form(self) -> tuple[object, ...]:
        """What makes the cells of two models the same estimate."""
        return (
            self.label,
            self.per_class,
            self.cut,
            self.arguments.get("at"),
            *self.arguments.get("times", ()),
        )

    @property
    def columns(self) -> list[Column]:
        """Its data arguments, each with its role."""
        given = dict(self.arguments)
        if isinstance(truth := given.get("y"), Censored):
            given |= {"time": truth.time, "event": truth.event}
        return [replace(value, role=role) for role, value in given.items() if isinstance(value, Column)]

    @property
    def needs(self) -> list[Column]:
        """The columns in which a null leaves a row out. In `cluster` it is an error."""
        return [column for column in self.columns if column.role != "cluster"]

    @property
    def reads(self) -> list[pl.Expr]:
        """All that it takes from a row, besides the predictions."""
        events = [self.events.case] if self.events else []
        return [column.expr for column in (*self.columns, *self.extra_columns)] + events

    @property
    def of_several_classes(self) -> bool:
        return "classes" in self.arguments or any(map(self.arguments.get, ("average", "multiclass")))

    @property
    def streams(self: Cell[MethodCall]) -> bool:
        """Whether it is made of sums. Clusters, classes and censoring are found among the rows of a group."""
        method, given = self.entry.declaration, self.arguments
        if ("ci" in given or "versus" in given) and ("cluster" in given or not method.interval_streams):
            return False
        return method.streams and not (isinstance(given.get("y"), Censored) or self.of_several_classes)

    @property
    def thresholds(self) -> tuple[float, ...]:
        return () if self.per_class else self.points if self.cut is None else (self.cut,)

    @property
    def tallies(self: Cell[MethodCall]) -> bool:
        """Whether it needs only the confusion matrix. A threshold that is required is part of the formula."""
        method = self.entry.declaration
        counts = self.streams and method.reads == "decision" and "threshold" not in method.required
        return counts and all(map(is_float_exact, self.thresholds))


AnyCell = Cell[MethodCall | Custom]


@dataclass(frozen=True, eq=False)
class OutputLine:
    """Where a row of the report is, among the columns of an evaluated frame."""

    cell: AnyCell
    model: pl.Expr
    n: pl.Expr
    events: pl.Expr
    numbers: Mapping[str, pl.Expr]
    """Its estimate, and those other values that it has."""
    paired: pl.Expr | None = None
    """How many of its `n` rows the model that it is tested against also has."""


class Counts:
    """The conditions behind `n` and `events`, of which most cells share the same few."""

    def __init__(self) -> None:
        self.flags: dict[str, pl.Expr] = {}
        """The rows that each count takes in. Its column must come to hold their number."""

    def of(self, cell: AnyCell) -> tuple[pl.Expr, pl.Expr]:
        kept = _kept(cell)
        n = self._count(kept)
        if cell.events is None:
            return n, pl.lit(None, pl.Int64)
        events = self._count(kept & cell.events.case)
        if cell.events.stray is not None:
            events = pl.when(self._count(kept & cell.events.stray) == 0).then(events)
        return n, events

    def paired(self, cell: AnyCell, other: Column) -> pl.Expr:
        return self._count(_kept(cell) & other.complete)

    def _count(self, condition: pl.Expr) -> pl.Expr:
        known = (name for name, value in self.flags.items() if value.meta.eq(condition))
        name = next(known, f"_count{len(self.flags)}")
        self.flags[name] = condition
        return pl.col(name).fill_null(0)


def _kept(cell: AnyCell) -> pl.Expr:
    return pl.all_horizontal(COMPLETE, *map(is_kept, cell.needs))


def is_float_exact(threshold: float) -> bool:
    """Whether integer scores meet a threshold alike when both are taken as floats."""
    return isinstance(threshold, float) or abs(threshold) < 2**53


def is_kept(column: Column) -> pl.Expr:
    weighs = column.role == "weight"
    return column.complete & (column.expr.cast(pl.Float64, strict=False) != 0) if weighs else column.complete


def labelled(column: Column, label: Label | None) -> Events:
    """The rows with a label, or with 1 among labels 0 and 1."""
    if isinstance(label, str) and is_text(column.dtype):
        return Events(column.expr.cast(pl.String) == label)
    if isinstance(label, str) or not is_number(column.dtype):
        return Events(pl.lit(False), stray=pl.lit(True))
    value = column.expr.cast(pl.Float64)
    return Events(value == 1, (value != 0) & (value != 1)) if label is None else Events(value == float(label))
