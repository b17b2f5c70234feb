"""One cell of a report, and the counts that stand beside its estimate."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property, lru_cache, partial
from typing import Any, Generic, TypeVar

import polars as pl

from polars_metrics._core.binding import holds_unless
from polars_metrics._inputs.columns import (
    AT_HORIZON,
    OWN_TIME,
    Column,
    Uncensored,
    is_number,
    is_text,
    null_keeps_row,
)
from polars_metrics._inputs.options import Label
from polars_metrics._inputs.outcomes import Endpoint
from polars_metrics._inputs.weights import Sampling, too_many
from polars_metrics._metrics.custom import has_every_field
from polars_metrics._metrics.regression.forecasts import has_draws
from polars_metrics._reports.metric_choice import Custom, MethodCall
from polars_metrics._reports.stacking import COMPLETE

Entry = TypeVar("Entry", bound=MethodCall | Custom)
_Entry = TypeVar("_Entry", bound=MethodCall | Custom, covariant=True)


@dataclass(frozen=True, eq=False)
class Events:
    """The rows that the column `events` counts."""

    case: pl.Expr
    stray: pl.Expr | None = None
    """Rows whose label is neither the positive nor the negative one. Any such row makes the count null."""


@dataclass(frozen=True, eq=False)
class Chances:
    """A `pm.uncensored`, with its columns read."""

    own: Column
    at: Column

    @property
    def on_stand_ins(self) -> Uncensored:
        return Uncensored({OWN_TIME: self.own.expr, AT_HORIZON: self.at.expr})


@dataclass(frozen=True, eq=False)
class Censored:
    """A `pm.event_by`, with its columns read."""

    outcome: Endpoint
    time: Column
    event: Column
    chances: Chances | None


@dataclass(frozen=True, eq=False)
class Cell(Generic[_Entry]):
    """One estimate that a report makes for every group, or one for each of some thresholds or classes."""

    model: str
    label: str
    entry: _Entry
    prediction: Column
    arguments: Mapping[str, Any]
    """The method's arguments, with a `Column` for each input. Cells of the same `form` have the same ones."""
    sampling: Sampling[Column]
    level: float | None = None
    versus: str | None = None
    """The model that it is tested against."""
    events: Events | None = None
    shown: object = None
    """The threshold or time to show in the report."""
    points: tuple[Any, ...] = ()
    """The thresholds, times or positions among the classes that the column `POINT` takes for this cell."""
    per_class: bool = False
    extra_columns: Sequence[Column] = ()
    """The columns that a user's loss reads by name."""
    linearised: bool = False
    """Whether a comparison of subgroups needs its linearisation: see `_inference/linearisation.py`."""
    with_units: bool = False
    """Whether that must also list its units, for a covariance with the reference."""

    @property
    def cut(self) -> float | None:
        """Its threshold, if that is one number."""
        threshold = self.arguments.get("threshold")
        return None if isinstance(threshold, pl.Expr) else threshold

    @property
    def form(self) -> tuple[object, ...]:
        """A key that is equal for two models' cells if they estimate the same thing."""
        return (
            self.label,
            self.per_class,
            self.cut,
            self.arguments.get("at"),
            *self.arguments.get("times", ()),
        )

    @cached_property
    def columns(self) -> list[Column]:
        """Its data arguments, each with its role."""
        given = {**self.arguments, **self.sampling.columns}
        if isinstance(truth := given.get("y"), Censored):
            given |= {"time": truth.time, "event": truth.event, "censoring": truth.chances}
        if isinstance(chances := given.get("censoring"), Chances):
            given |= {OWN_TIME: chances.own, AT_HORIZON: chances.at}
        return [replace(value, role=role) for role, value in given.items() if isinstance(value, Column)]

    @property
    def needs(self) -> list[Column]:
        """The columns in which a null leaves a row out."""
        kept = null_keeps_row(self.entry.name if isinstance(self.entry, MethodCall) else "")
        return [column for column in self.columns if column.role not in kept]

    @property
    def kept(self) -> pl.Expr:
        """Whether a row of a stack counts in `n`."""
        return pl.all_horizontal(COMPLETE, *map(is_kept, self.needs))

    @property
    def further_rule(self) -> Callable[[Column], list[pl.Expr]] | None:
        """Any conditions that its method puts on a prediction, besides not being null.

        A row that fails them counts in `n_missing`.
        """
        if "loss" in self.arguments:
            return has_every_field
        is_distribution = (
            isinstance(self.entry, MethodCall) and self.entry.declaration.reads == "distribution"
        )
        return has_draws if is_distribution and "quantiles" not in self.arguments else None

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
        """Whether it needs only sums. Clusters, several classes and censoring need the rows in memory."""
        method, given = self.entry.declaration, self.arguments
        needs_influence = self.linearised or self.level is not None or self.versus is not None
        if needs_influence and (self.sampling.cluster or not method.interval_streams):
            return False
        held = isinstance(given.get("y"), Censored) or self.of_several_classes or "unit" in given
        return method.streams and not held

    @property
    def thresholds(self) -> tuple[float, ...]:
        return () if self.per_class else self.points if self.cut is None else (self.cut,)

    @property
    def mergeable(self: Cell[MethodCall]) -> bool:
        """Whether it needs only the confusion matrix, so that `merging.py` applies.

        A method that requires a threshold, such as net benefit, also uses it in its formula, and is excluded.
        """
        method = self.entry.declaration
        counts = self.streams and method.reads == "decision" and "threshold" not in method.required
        return counts and all(is_number(column.dtype) for column in self.sampling.weights.values())


AnyCell = Cell[MethodCall | Custom]


@dataclass(frozen=True, eq=False)
class OutputLine:
    """A row of the report, as expressions on a frame of aggregates."""

    cell: AnyCell
    model: pl.Expr
    numbers: Mapping[str, pl.Expr]
    """Its estimate and any other numbers that it has, such as `se`, by column name."""
    counts: Mapping[str, pl.Expr]
    """The `size` of its group, the `n` rows that the estimate uses, their `events`, how many of them the
    `versus` model has too (`paired`), and whether the group `lacks` too many strata to be adjusted."""


class Counts:
    """The aggregates behind a line's counts. Most cells share the same few."""

    def __init__(self) -> None:
        self.aggregates: dict[str, pl.Expr] = {}
        self._known: list[tuple[pl.Expr, pl.Expr]] = []

    def line(
        self,
        cell: AnyCell,
        model: pl.Expr,
        numbers: Mapping[str, pl.Expr],
        other: Column | None = None,
        lacks: str | None = None,
    ) -> OutputLine:
        """A cell's numbers with its counts. `other` is the prediction that it is tested against."""
        count, kept = partial(self._count, cell.sampling.frequency), cell.kept
        n, events = count(kept), pl.lit(None, pl.Int64)
        if cell.events is not None:
            events = count(kept & cell.events.case)
            if cell.events.stray is not None:
                events = pl.when(count(kept & cell.events.stray) == 0).then(events)
        counts = {
            "size": count(None),
            "n": n,
            "events": events,
            "paired": n if other is None else count(kept & other.complete),
            "lacks": pl.lit(False) if lacks is None else pl.col(lacks).fill_null(False),
        }
        return OutputLine(cell, model, numbers, counts)

    def _count(self, frequency: Column | None, condition: pl.Expr | None) -> pl.Expr:
        if frequency is None:
            total = pl.len() if condition is None else condition.sum()
        else:
            # A sum of Int64 would wrap around. Float64 is exact up to the limit on a group.
            copies = frequency.expr.cast(pl.Float64)
            total = (copies if condition is None else copies * condition).sum()
        for known, column in self._known:
            if known.meta.eq(total):
                return column
        name = f"_count{len(self.aggregates)}"
        self._known.append((total, column := pl.col(name).cast(pl.Int64, strict=False).fill_null(0)))
        if frequency is not None and condition is None:
            fits = holds_unless(too_many(Column("weight", frequency.expr, frequency.dtype), total))
            total = pl.when(fits).then(total)
        self.aggregates[name] = total
        return column


def is_float_exact(threshold: float) -> bool:
    """Whether comparing integer scores with this threshold is still exact when both are cast to floats."""
    return isinstance(threshold, float) or abs(threshold) < 2**53


def is_kept(column: Column) -> pl.Expr:
    weighs = column.role in ("frequency", "weight")
    return column.complete & (column.expr.cast(pl.Float64, strict=False) != 0) if weighs else column.complete


@lru_cache(maxsize=8)
def labelled(column: Column, label: Label | None) -> Events:
    """The rows with a label, or with 1 among labels 0 and 1."""
    if isinstance(label, str) and is_text(column.dtype):
        return Events(column.expr.cast(pl.String) == label)
    if isinstance(label, str) or not is_number(column.dtype):
        return Events(pl.lit(False), stray=pl.lit(True))
    value = column.expr.cast(pl.Float64)
    return Events(value == 1, (value != 0) & (value != 1)) if label is None else Events(value == float(label))
