"""Gather the cells that differ only in their model, threshold or class, to share one expression."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

import polars as pl

from polars_metrics._inputs.columns import Column, is_number
from polars_metrics._inputs.outcomes import EventBy
from polars_metrics._namespace import StackedMetrics
from polars_metrics._tables.reports.estimates import Cell, Censored, Counts, OutputLine
from polars_metrics._tables.reports.merging import OfMerged, Tally
from polars_metrics._tables.reports.metric_choice import MethodCall
from polars_metrics._tables.reports.stacking import COMPLETE, POINT, SOURCE, Stack
from polars_metrics._tables.reports.stand_ins import Inputs, stand_in
from polars_metrics._tables.result_columns import DELTA, INTERVAL

_TESTED = ("estimate", *INTERVAL, "p_value")


@dataclass(eq=False)
class _Source:
    """The cells of one model that have the same points. Its columns get names that other models share."""

    model: str
    points: tuple[Any, ...]
    complete: Mapping[str, Column]
    """For each model of the report, whether a row has all the predictions that it needs."""
    cells: list[tuple[Cell[MethodCall], Column, Column | None]] = field(default_factory=list)
    """Each with its prediction and the one that it is tested against, under their shared names."""
    names: dict[tuple[str, str], str] = field(default_factory=dict)
    """The shared name of each stand-in, on this model's side of a comparison or on the other."""
    masks: dict[str, str] = field(default_factory=dict)
    """For each prediction, the column that marks its model's complete rows. It is made null on the rest."""

    def add(self, cell: Cell[MethodCall], other: Column | None) -> None:
        own = self._prediction("own", cell.prediction, COMPLETE)
        if other is not None:
            complete = self.complete[cell.arguments["versus"]]
            other = self._prediction("other", other, self._name("other", complete))
        self.cells.append((cell, own, other))

    def _name(self, side: str, column: Column) -> str:
        return self.names.setdefault((side, stand_in(column)), f"_{side}{len(self.names)}")

    def _prediction(self, side: str, column: Column, mask: str) -> Column:
        name = self._name(side, column)
        self.masks[name] = mask
        return Column("", pl.col(name).alias(column.name), column.dtype)

    @property
    def shape(self) -> tuple[object, ...]:
        """What sources must have in common to be stacked. A lone point is a constant of its source."""
        reads = (
            (cell.form, *((stand_in(column), column.dtype) for column in columns if column))
            for cell, *columns in self.cells
        )
        return self.points if len(self.points) > 1 else len(self.points), *self.masks.items(), *reads


def blocks(
    inputs: Inputs, cells: Sequence[Cell[MethodCall]], complete: Mapping[str, Column]
) -> Iterator[tuple[Stack, list[OutputLine]]]:
    """The stacks to evaluate, each with the rows of the report that one row of its result holds."""
    predictions = {(cell.model, cell.form, cell.points): cell.prediction for cell in cells}
    sources: dict[object, _Source] = {}
    for cell in cells:
        # Where there are many copies, a metric that needs every row must not hold back the others.
        key = cell.model, cell.points, cell.per_class, len(cell.points) > 1 and cell.tallies
        source = sources.setdefault(key, _Source(cell.model, cell.points, complete))
        versus = cell.arguments.get("versus")
        source.add(cell, None if versus is None else predictions.get((versus, cell.form, cell.points)))
    alike = defaultdict(list)
    for source in sources.values():
        alike[source.shape].append(source)
    return (_block(inputs, same) for same in alike.values())


def _block(inputs: Inputs, sources: Sequence[_Source]) -> tuple[Stack, list[OutputLine]]:
    first, rows, tally = sources[0], [], _tally(sources[0])
    counts, aggregates = Counts(), {}
    model = _of_source([source.model for source in sources], pl.col(SOURCE))
    for index, (cell, prediction, other) in enumerate(first.cells):
        quoted = [repr(source.cells[index][1].name) for source in sources]
        origin = _of_source(quoted, pl.col(SOURCE).first()) if len(set(quoted)) > 1 else None
        receiver = (OfMerged if tally else StackedMetrics)(_read(cell, prediction), origin)
        method, arguments = getattr(receiver, cell.entry.name), _arguments(inputs, cell)
        versus, name = arguments.pop("versus", None), f"_estimate{index}"
        alone = {key: value for key, value in arguments.items() if key != "cluster" or "ci" in arguments}
        aggregates[name], numbers = method(**alone), {"estimate": pl.col(name)}
        if "ci" in arguments:
            numbers = {key: pl.col(name).struct.field(key) for key in ("estimate", *INTERVAL)}
        if len(cell.thresholds) > 1:
            # A number that is out of a method's range is refused at once, and a column only when it is read.
            for cut in (min(cell.thresholds), max(cell.thresholds)):
                method(**alone | {"threshold": cut})
        if other is not None:
            name = f"_delta{index}"
            aggregates[name] = method(**arguments, versus=_read(cell, other))
            tested = [pl.lit(versus), *map(pl.col(name).struct.field, _TESTED)]
            numbers |= {key: pl.when(model != versus).then(v) for key, v in zip(DELTA, tested, strict=True)}
        paired = None if other is None else counts.paired(cell, other)
        rows.append(OutputLine(cell, model, *counts.of(cell), numbers, paired))

    # A null prediction is all that a metric needs to leave a row out.
    masked = [pl.when(mask).then(name).alias(name) for name, mask in first.masks.items()]
    stack = Stack(
        shared=_roots(expr for cell, *_ in first.cells for expr in cell.reads),
        sources=[
            {COMPLETE: stand_in(source.complete[source.model])}
            | {slot: name for (_, name), slot in source.names.items()}
            for source in sources
        ],
        points=pl.Series(POINT, first.points, strict=False) if len(first.points) > 1 else None,
        constants=pl.Series([source.points[0] for source in sources]) if len(first.points) == 1 else None,
        prepared=masked,
        restored={column.name: stand_in(column) for cell, *_ in first.cells for column in cell.extra_columns},
        counted=counts.flags,
        aggregates=aggregates,
        holds=not all(cell.streams for cell, *_ in first.cells),
        tally=tally,
    )
    return stack, rows


def _tally(source: _Source) -> Tally | None:
    """How to merge the rows, if the cells count them by nothing but labels, and weigh them alike."""
    cells = [cell for cell, *_ in source.cells]
    weight, *others = {cell.arguments.get("weight") for cell in cells}
    if others or not all(cell.tallies for cell in cells) or not (weight is None or is_number(weight.dtype)):
        return None
    labels = _roots(cell.arguments["y"].expr for cell in cells)
    weights = [] if weight is None else [stand_in(weight)]
    if sorted(labels + weights) != sorted(_roots(expr for cell in cells for expr in cell.reads)):
        return None
    predictions = {stand_in(column): column for _, *columns in source.cells for column in columns if column}
    always_cut = all(cell.thresholds for cell in cells)
    scores = [c for c in predictions.values() if c.dtype.is_float() or (always_cut and is_number(c.dtype))]
    labels += [name for name, column in predictions.items() if column not in scores]
    thresholds = {threshold for cell in cells for threshold in cell.thresholds}
    return Tally([*set(source.masks.values()), *labels], scores, list(thresholds), next(iter(weights), None))


def _roots(exprs: Iterable[pl.Expr]) -> list[str]:
    """The stand-ins that some expressions read."""
    names = dict.fromkeys(name for expr in exprs for name in expr.meta.root_names())
    return [name for name in names if name not in (POINT, COMPLETE)]


def _of_source(texts: Sequence[str], source: pl.Expr) -> pl.Expr:
    return source.replace_strict(range(len(texts)), texts, return_dtype=pl.String)


def _read(cell: Cell[MethodCall], prediction: Column) -> pl.Expr:
    """A predicted class, which is a position, is judged against the rest."""
    against_rest = cell.per_class and cell.entry.declaration.reads == "decision"
    return prediction.expr == pl.col(POINT) if against_rest else prediction.expr


def _arguments(inputs: Inputs, cell: Cell[MethodCall]) -> dict[str, Any]:
    """The arguments as a method takes them, on the stand-ins. A training set gets the same stand-ins."""
    arguments: dict[str, Any] = {
        name: v.expr if isinstance(v, Column) else v for name, v in cell.arguments.items()
    }
    fitted = [column for column in cell.columns if column.role in ("time", "event", "weight")]
    if isinstance(arguments.get("censoring"), pl.DataFrame):
        arguments["censoring"] = inputs.training(arguments["censoring"], fitted)
    if isinstance(y := arguments.get("y"), Censored):
        training = None if y.outcome.censoring is None else inputs.training(y.outcome.censoring, fitted)
        arguments["y"] = EventBy(replace(y.outcome, time=y.time.expr, event=y.event.expr, censoring=training))
    return arguments
