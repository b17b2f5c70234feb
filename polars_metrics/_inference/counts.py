"""Metrics that are a function of the four cells of a confusion matrix."""

from __future__ import annotations

import operator
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from functools import reduce
from itertools import product

import polars as pl

from polars_metrics._core.binding import Table, field, let, within
from polars_metrics._core.sizes import kish
from polars_metrics._core.totals import Total, as_expr, indicator
from polars_metrics._inference.estimators import (
    Estimator,
    Fit,
    W,
    count,
    expansion_term,
    streamed_factor,
)
from polars_metrics._inference.shapes import Summary
from polars_metrics._inputs.rows import Rows

OfCells = Callable[[Total, Total, Total, Total], Total]
"""A function of `tp, fp, fn, tn`. Multiplying all four by the same factor must not change it."""

# Whether the rows of each cell are positive, and whether they are predicted to be.
CELLS = {"tp": (True, True), "fp": (False, True), "fn": (True, False), "tn": (False, False)}
# Central differences are good to about eight digits.
NUMERIC_ROUGHNESS = 5e6


@dataclass(frozen=True)
class Rate:
    """A proportion, hits / (hits + misses), where each is the sum of some cells."""

    hits: tuple[str, ...]
    misses: tuple[str, ...]

    def __call__(self, *totals: Total) -> Total:
        named = dict(zip(CELLS, totals, strict=True))
        hits, misses = (
            sum((named[name] for name in rest), named[first]) for first, *rest in (self.hits, self.misses)
        )
        return hits / (hits + misses)


def cells(actual: pl.Expr, predicted: pl.Expr) -> dict[str, pl.Expr]:
    """Whether a row lies in each cell."""
    return {
        name: (actual if positive else ~actual) & (predicted if chosen else ~predicted)
        for name, (positive, chosen) in CELLS.items()
    }


def _applied(function: OfCells, counts: Mapping[str, pl.Expr]) -> Total:
    return function(*(Total.variable(name, counts.get(name, pl.lit(0.0))) for name in CELLS))


def used_cells(function: OfCells) -> list[str]:
    slopes = _applied(function, {}).slopes
    return [name for name in CELLS if name in slopes]


@dataclass(frozen=True, eq=False)
class OfCounts(Estimator):
    actual: pl.Expr
    predicted: pl.Expr
    function: OfCells

    def estimate(self, rows: Rows) -> pl.Expr:
        used, members = used_cells(self.function), cells(self.actual, self.predicted)
        counts = rows.totals([members[name] for name in used])
        return _applied(
            self.function, {n: c.expr.cast(pl.Float64) for n, c in zip(used, counts, strict=True)}
        ).expr

    def columns(self, rows: Rows) -> Mapping[str, pl.Expr]:
        """Each row's position in `CELLS`. Polars copies one small integer faster than two Booleans."""
        return {"cell": indicator(~self.actual, pl.UInt8) + indicator(~self.predicted, pl.UInt8) * 2}

    def fit(self, table: Table) -> Fit:
        """A row's influence is its weight times the derivative of the function in the row's cell."""
        cell, used = field("cell"), used_cells(self.function)
        counts = {name: count(cell == index).value for index, name in enumerate(CELLS) if name in used}
        result = _applied(self.function, {name: field(name) for name in used})
        slopes = pl.list([as_expr(result.slopes.get(name, 0.0)) for name in CELLS])
        return Fit(table, within(result.expr, **counts), W * within(slopes, **counts).explode().gather(cell))

    def expansion(self, rows: Rows) -> pl.Expr:
        """Each `x_k` is the indicator of one cell."""
        used, members = used_cells(self.function), cells(self.actual, self.predicted)
        table = Table.row(
            **{name: rows.count(members[name]).expr.cast(pl.Float64) for name in used},
            **{f"{name}_squares": rows.squares(members[name]).expr for name in used},
        )
        slopes = _applied(self.function, {name: field(name) for name in used}).slopes
        table = table.with_columns(**{name: as_expr(slopes[name]) for name in used})
        terms = [expansion_term(k, field(n) * field(f"{n}_squares"), field(n)) for k, n in enumerate(used)]
        return table.value(pl.list(terms))

    def shortcut(self, rows: Rows, other: Estimator | None) -> Summary:
        """The standard error from streamed totals.

        All the rows of a cell share one derivative, so the variance needs only each cell's sum of squared
        weights. With two models, the same holds for each combination of their two cells.
        """
        assert other is None or isinstance(other, OfCounts)
        models, used = [self, other] if other else [self], used_cells(self.function)
        members = [cells(model.actual, model.predicted) for model in models]
        joint = {
            names: reduce(operator.and_, (each[name] for each, name in zip(members, names, strict=True)))
            for names in product(CELLS, repeat=len(models))
            if len({CELLS[name][0] for name in names}) == 1 and set(names) & set(used)
        }

        values = {f"squares{index}": rows.squares(member).expr for index, member in enumerate(joint.values())}
        for model, name in product(range(len(models)), used):
            parts = [rows.count(member).expr for names, member in joint.items() if names[model] == name]
            values[f"{name}{model}"] = _sum(parts).cast(pl.Float64)
        table = Table.row(**values, m=rows.size().expr, correction=streamed_factor(rows, models))

        results = [
            _applied(self.function, {name: field(f"{name}{i}") for name in used}) for i in range(len(models))
        ]
        table = table.with_columns(
            **{f"estimate{i}": result.expr for i, result in enumerate(results)},
            **{f"by_{n}{i}": as_expr(result.slopes[n]) for i, result in enumerate(results) for n in used},
        )
        terms = []
        for index, names in enumerate(joint):
            slopes = [field(f"by_{name}{i}") if name in used else pl.lit(0.0) for i, name in enumerate(names)]
            terms.append(field(f"squares{index}") * reduce(operator.sub, slopes) ** 2)
        estimates = [field(f"estimate{i}") for i in range(len(models))]
        size = None
        if self.support.denominator is not None and other is None:
            weight = _sum([field(f"{name}0") for name in used])
            size = (kish(weight, _sum([field(f"squares{index}") for index in range(len(joint))])),) * 2
        return Summary(
            table,
            estimate=reduce(operator.sub, estimates),
            se=(_sum(terms) * field("correction")).sqrt(),
            magnitude=self.rounded_at(_sum([estimate.abs() for estimate in estimates]), field("m")),
            size=size,
        )


def _sum(terms: Sequence[pl.Expr]) -> pl.Expr:
    """Unlike `pl.sum_horizontal`, it is null if any term is."""
    return reduce(operator.add, terms)


def numerically(tp: Total, fp: Total, fn: Total, tn: Total, *, body: pl.Expr) -> Total:
    """Evaluate a user's `body` on the cells' shares, and differentiate it by central differences.

    `body` reads each share with `field`.
    """
    step = 2.0**-14
    counts = dict(zip(CELLS, (tp.expr, fp.expr, fn.expr, tn.expr), strict=True))

    def value(cell: str = "", factor: float = 1.0) -> pl.Expr:
        moved = {name: count * factor if name == cell else count for name, count in counts.items()}
        whole = _sum([field(name) for name in CELLS])
        shares = Table.row(**moved).select(where=None, **{name: field(name) / whole for name in CELLS})
        result = shares.select(value=pl.when(field("tp").is_finite()).then(body).cast(pl.Float64))
        return result.value(pl.when(field("value").is_finite()).then(field("value")))

    def slope(up: pl.Expr, down: pl.Expr, count: pl.Expr) -> pl.Expr:
        return pl.when(count > 0).then((up - down) / (2 * step * count)).otherwise(0.0)

    return Total(
        value(),
        {
            name: let(slope, up=value(name, 1 + step), down=value(name, 1 - step), count=counts[name])
            for name in CELLS
        },
    )
