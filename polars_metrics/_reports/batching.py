"""Gather the cells that differ only in their model, threshold, time or class, so they share one expression.

A *point* is a threshold, a time or a class. A *source* is the cells of one model that have the same points.
Each source's prediction columns are renamed to common names, such as `_own0`. Sources that then need the same
expressions go into one `Stack` (see `stacking.py`), and those expressions are built only once.
"""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import partial
from typing import Any

import polars as pl

from polars_metrics._inference import linearisation
from polars_metrics._inputs.columns import Column, IntoColumn, is_number
from polars_metrics._inputs.outcomes import EventBy
from polars_metrics._inputs.weights import Sampling
from polars_metrics._metrics.call import Call
from polars_metrics._reports.case_mix import CaseMix, denominator
from polars_metrics._reports.designs import PAIRED_LEVEL
from polars_metrics._reports.estimates import Cell, Censored, Chances, Counts, OutputLine
from polars_metrics._reports.groups import Groups
from polars_metrics._reports.layout import Evaluated
from polars_metrics._reports.merging import Merger
from polars_metrics._reports.metric_choice import MethodCall
from polars_metrics._reports.stacking import COMPLETE, POINT, SOURCE, Stack
from polars_metrics._reports.stand_ins import Inputs, stand_in
from polars_metrics._reports.subgroup_tests import LINEAR
from polars_metrics._results.columns import DELTA, INTERVAL

_TESTED = ("estimate", *INTERVAL, "p_value")


@dataclass(eq=False)
class _Source:
    """The cells of one model that have the same points, with their columns renamed to common names."""

    model: str
    points: tuple[Any, ...]
    complete: Mapping[str, Column]
    """For each model of the report, whether a row has all the predictions that it needs."""
    cells: list[tuple[Cell[MethodCall], Column, Column | None]] = field(default_factory=list)
    """Each cell, with its prediction and that of its `versus` model, both under their common names."""
    names: dict[tuple[str, str], str] = field(default_factory=dict)
    """The common name for each (side, stand-in). The side tells this model from its `versus` model."""
    masks: dict[str, str] = field(default_factory=dict)
    """For each prediction, the column that marks its model's complete rows. Elsewhere it is set to null."""

    def add(self, cell: Cell[MethodCall], other: Column | None) -> None:
        own = self._prediction("own", cell.prediction, COMPLETE)
        if other is not None:
            complete = self.complete[str(cell.versus)]
            other = self._prediction("other", other, self._name("other", complete))
        if isinstance(chances := cell.arguments.get("censoring"), Chances):
            # The chance at the horizon differs by time, as the prediction does.
            at = Column("", pl.col(self._name("chance", chances.at)).alias(chances.at.name), chances.at.dtype)
            cell = replace(cell, arguments={**cell.arguments, "censoring": replace(chances, at=at)})
        self.cells.append((cell, own, other))

    def _name(self, side: str, column: Column) -> str:
        return self.names.setdefault((side, stand_in(column)), f"_{side}{len(self.names)}")

    def _prediction(self, side: str, column: Column, mask: str) -> Column:
        name = self._name(side, column)
        self.masks[name] = mask
        return Column("", pl.col(name).alias(column.name), column.dtype)

    @property
    def columns(self) -> dict[str, str]:
        """The stand-in behind each common name."""
        shared = {shared: name for (_, name), shared in self.names.items()}
        return {COMPLETE: stand_in(self.complete[self.model])} | shared

    @property
    def shape(self) -> tuple[object, ...]:
        """A key that is equal for sources that can share a stack.

        Sources with several points must have the same points. Sources with one point each need not.
        """
        reads = (
            (cell.form, *((stand_in(column), column.dtype) for column in columns if column))
            for cell, *columns in self.cells
        )
        return self.points if len(self.points) > 1 else len(self.points), *self.masks.items(), *reads


def evaluated(
    inputs: Inputs,
    groups: Groups,
    strata: Sequence[Column],
    cells: Sequence[Cell[MethodCall]],
    complete: Mapping[str, Column],
) -> Iterator[Evaluated]:
    """Evaluate the cells in as few stacks as will do."""
    predictions = {(cell.model, cell.form, cell.points): cell.prediction for cell in cells}
    sources: dict[object, _Source] = {}
    for cell in cells:
        # With several points, the cells whose rows can be merged get a stack of their own.
        key = cell.model, cell.points, cell.per_class, len(cell.points) > 1 and cell.mergeable
        source = sources.setdefault(key, _Source(cell.model, cell.points, complete))
        source.add(
            cell, predictions.get((cell.versus, cell.form, cell.points)) if cell.versus is not None else None
        )
    alike = defaultdict(list)
    for source in sources.values():
        alike[source.shape].append(source)
    table, every = inputs.table(), range(len(groups.columns))
    for same in alike.values():
        # Everyone's rows are not adjusted, and must give exactly what they give without `adjust_for`.
        for attributes, mix in (
            ((every[:1], None), (every[1:], CaseMix(strata))) if strata else [(every, None)]
        ):
            stack, lines = _stack(inputs, groups, attributes, same, mix)
            yield stack.evaluate(table), lines


def _stack(
    inputs: Inputs, groups: Groups, attributes: range, sources: Sequence[_Source], mix: CaseMix | None
) -> tuple[Stack, list[OutputLine]]:
    """The sources have the same `shape`, so the expressions of the first serve them all."""
    first, lines, merger = sources[0], [], _merger(sources[0])
    counts, aggregates = Counts(), {}
    model = _of_source([source.model for source in sources], pl.col(SOURCE))
    for index, (cell, prediction, other) in enumerate(first.cells):
        if merger is not None:
            cell = replace(cell, sampling=merger.merged)
        quoted = [repr(source.cells[index][1].name) for source in sources]
        origin = _of_source(quoted, pl.col(SOURCE).first()) if len(set(quoted)) > 1 else None
        call, lacks, comparable = replace(_call(inputs, cell, prediction), origin=origin), None, True
        if mix is not None:
            dtypes = {column.role: column.dtype for column in cell.columns}
            dtypes |= {"prediction": _read(cell, prediction).dtype, "threshold": pl.Float64()}
            among, by_prediction = denominator(call, dtypes)
            factor, lacks = mix.add(cell.sampling, cell.kept, among)
            call = replace(call, sampling=_expressions(mix.scaled(cell.sampling, factor)))
            aggregates[lacks] = pl.col(lacks).first()
            # A paired test gives both models the same weights, but each has its own for a PPV or an NPV.
            comparable = not by_prediction
        name, linear, numbers = f"_estimate{index}", f"_linear{index}", {}
        if cell.linearised:
            aggregates[linear], numbers[LINEAR] = call.influences(with_units=cell.with_units), pl.col(linear)
        # The linearisation holds the estimate and its usual interval, unless it must take the general route.
        is_usual = cell.level in (None, linearisation.LEVEL) and "unit" not in cell.arguments
        if cell.linearised and is_usual and not call.no_interval:
            numbers |= {
                key: pl.col(linear).struct.field(key) for key in ("estimate", *INTERVAL * bool(cell.level))
            }
        elif cell.level is None:
            part = cell.entry.part
            aggregates[name] = call.estimate().struct.field(part).cast(float) if part else call.estimate()
            numbers["estimate"] = pl.col(name)
        else:
            aggregates[name] = call.interval(cell.level)
            numbers |= {key: pl.col(name).struct.field(key) for key in ("estimate", *INTERVAL)}
        if other is not None:
            numbers["versus"] = pl.lit(cell.versus)
        if other is not None and comparable:
            aggregates[name := f"_delta{index}"] = call.test(
                _read(cell, other).expr, cell.level or PAIRED_LEVEL
            )
            numbers |= zip(DELTA[1:], map(pl.col(name).struct.field, _TESTED), strict=True)
        lines.append(counts.line(cell, model, numbers, other, lacks))

    read = _roots(expr for cell, *_ in first.cells for expr in cell.reads)
    stack = Stack(
        groups=groups,
        attributes=attributes,
        shared=[name for name in read if name not in first.names.values()] + (mix.keys if mix else []),
        sources=[source.columns for source in sources],
        points=pl.Series(POINT, first.points, strict=False) if len(first.points) > 1 else None,
        constants=pl.Series([source.points[0] for source in sources]) if len(first.points) == 1 else None,
        masks=first.masks,
        restored={column.name: stand_in(column) for cell, *_ in first.cells for column in cell.extra_columns},
        aggregates=counts.aggregates | aggregates,
        holds=not all(cell.streams for cell, *_ in first.cells),
        merger=merger,
        mix=mix,
    )
    return stack, lines


def _merger(source: _Source) -> Merger | None:
    """A `Merger`, if the cells read only labels and scores and all have the same weights."""
    cells = [cell for cell, *_ in source.cells]
    weights = cells[0].sampling.weights
    if not all(cell.mergeable and cell.sampling.weights == weights for cell in cells):
        return None
    labels = _roots(cell.arguments["y"].expr for cell in cells if "y" in cell.arguments)
    read = _roots(expr for cell in cells for expr in cell.reads)
    if sorted([*labels, *map(stand_in, weights.values())]) != sorted(read):
        return None
    predictions = {stand_in(column): column for _, *columns in source.cells for column in columns if column}
    always_cut = all(cell.thresholds for cell in cells)
    scores = [c for c in predictions.values() if c.dtype.is_float() or (always_cut and is_number(c.dtype))]
    labels += [name for name, column in predictions.items() if column not in scores]
    thresholds = {threshold for cell in cells for threshold in cell.thresholds}
    return Merger(
        [*dict.fromkeys(source.masks.values()), *labels], scores, list(thresholds), Sampling(**weights)
    )


def _roots(exprs: Iterable[pl.Expr]) -> list[str]:
    """The stand-ins that some expressions read."""
    names = dict.fromkeys(name for expr in exprs for name in expr.meta.root_names())
    return [name for name in names if name not in (POINT, COMPLETE)]


def _of_source(texts: Sequence[str], source: pl.Expr) -> pl.Expr:
    if len(set(texts)) == 1:
        return pl.lit(texts[0])
    return source.replace_strict(range(len(texts)), texts, return_dtype=pl.String)


def _read(cell: Cell[MethodCall], prediction: Column) -> Column:
    """The prediction to pass to the method. A decision for one class is whether that class is predicted."""
    against_rest = cell.per_class and cell.entry.declaration.reads == "decision"
    return Column("", prediction.expr == pl.col(POINT), pl.Boolean()) if against_rest else prediction


def _expressions(sampling: Sampling[Column]) -> Sampling[IntoColumn]:
    return sampling.map(lambda _, column: column.expr)


def _call(inputs: Inputs, cell: Cell[MethodCall], prediction: Column) -> Call:
    """A cell's call of its method, on the stand-ins. A `censoring` frame gets the same stand-ins."""
    arguments: dict[str, Any] = {
        name: v.expr if isinstance(v, Column) else v for name, v in cell.arguments.items()
    }
    further = {"unit": arguments.pop("unit")} if "unit" in arguments else {}
    further |= {"at": pl.col(POINT)} if cell.points and "at" in arguments else {}
    fitted = [column for column in cell.columns if column.role in ("time", "event", *cell.sampling.weights)]

    def moved(censoring: Any) -> Any:
        if isinstance(censoring, Chances):
            return censoring.on_stand_ins
        return inputs.training(censoring, fitted) if isinstance(censoring, pl.DataFrame) else censoring

    if "censoring" in arguments:
        arguments["censoring"] = moved(arguments["censoring"])
    if isinstance(y := arguments.get("y"), Censored):
        source = moved(y.chances or y.outcome.censoring)
        arguments["y"] = EventBy(replace(y.outcome, time=y.time.expr, event=y.event.expr, censoring=source))
    call = partial(cell.entry.call, _read(cell, prediction).expr, _expressions(cell.sampling), **arguments)
    if len(cell.thresholds) > 1:
        # The method refuses a bad number at once, but a bad column only when the query runs.
        for cut in (min(cell.thresholds), max(cell.thresholds)):
            call(threshold=cut)
    return call().reading(**further)
