"""Metrics that are a function of the four cells of a confusion matrix."""

from __future__ import annotations

import operator
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from functools import reduce
from itertools import product

import polars as pl

from polars_metrics._core.binding import Table, field, let, within
from polars_metrics._core.sizes import kish, small_sample
from polars_metrics._core.totals import Total, as_expr, indicator
from polars_metrics._inference.estimators import Estimator, Fit, W, count, expansion_term, streamed_kish
from polars_metrics._inference.shapes import Rule, Summary, effective_units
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

    def shortcut(self, rows: Rows, other: Estimator | None, rule: Rule) -> Summary:
        """The summary from streamed totals.

        All the rows of a cell share one derivative, so the variance needs only each cell's sum of squared
        weights. With two models, the same holds for each combination of their two cells. For the fourth
        powers, a cell counts as Kish's number of rows of equal weight.
        """
        assert other is None or isinstance(other, OfCounts)
        models, used = [self, other] if other else [self], used_cells(self.function)
        joint, numbered = _JointCells(rows, models, used), range(len(models))
        known = self._sizes(rows, joint, rule) | self.stated(rows, other)
        counts = {f"{name}{i}": joint.added(rows.count, i, [name]) for i in numbered for name in used}
        results = [_applied(self.function, {name: field(f"{name}{i}") for name in used}) for i in numbered]
        slopes = {f"{name}{i}": as_expr(results[i].slopes[name]) for i in numbered for name in used}

        sums, squares, fourths = {}, [], []
        for index, (names, member) in enumerate(joint.members.items()):
            parts = (field(f"{name}{i}") if name in used else pl.lit(0.0) for i, name in enumerate(names))
            slope = reduce(operator.sub, parts)
            sums[f"squares{index}"] = rows.squares(member).expr
            squares.append(field(f"squares{index}") * slope**2)
            if rule.powers and not rows.unweighted:
                # The maximum skips the NaN of an empty cell.
                sums[f"each{index}"] = pl.max_horizontal(
                    0.0, sums[f"squares{index}"] / rows.count(member).expr
                )
                slope *= field(f"each{index}")
            fourths.append(squares[-1] * slope**2)

        estimates = {f"estimate{i}": result.expr for i, result in enumerate(results)}
        table = Table.row(**counts, **sums, **known).select(*sums, *known, where=None, **estimates, **slopes)
        total, magnitude = _sum(squares), _sum([field(name).abs() for name in estimates])
        values = {name: field(name) for name in known} | {
            "estimate": reduce(operator.sub, map(field, estimates)),
            "se": (total * field("factor")).sqrt(),
            "magnitude": self.rounded_at(magnitude, field("m")),
            "squares": total,
        }
        values |= {"tails": _sum(fourths) / total**2} if rule.powers else {}
        return Summary(table, values | ({"scale": magnitude / 2} if rule.is_relative else {}))

    def _sizes(self, rows: Rows, joint: _JointCells, rule: Rule) -> dict[str, pl.Expr]:
        """`m`, `size` and `units`, and the small-sample `factor`, which is null if a class is too small."""
        classes: list[tuple[int, Sequence[str], pl.Expr]] = [
            (0, ("tp", "fn") if flag.meta.eq(self.actual) else ("fp", "tn"), flag)
            for flag in self.support.classes
        ]
        for index, model in enumerate(joint.models):
            if model.support.denominator is not None:
                classes.append((index, joint.used, model.support.denominator))
        sizes = [joint.kish(*each) for each in classes]
        # Wilson's interval of one rate needs only its denominator, and works with a single row.
        alone = rule.shape == "wilson" and not rule.paired
        every = sizes[0] if alone else joint.kish(0, list(CELLS), None)
        m = every if rows.unweighted and not alone else rows.size().expr
        factor = small_sample(m)
        if classes and not alone:
            counts = sizes if rows.unweighted else [rows.size(flag).expr for *_, flag in classes]
            factor = pl.when(pl.min_horizontal(counts) >= self.support.rows).then(factor)
        size = pl.min_horizontal(sizes) if sizes else every
        return {"m": m, "size": size, "units": effective_units(every, sizes), "factor": factor}


class _JointCells:
    """The combinations of the models' cells that a row can be in, if the metric uses any of those cells."""

    def __init__(self, rows: Rows, models: Sequence[OfCounts], used: Sequence[str]) -> None:
        self._rows, self.models, self.used = rows, models, used
        own = [cells(model.actual, model.predicted) for model in models]
        self.members = {
            names: reduce(operator.and_, (each[name] for each, name in zip(own, names, strict=True)))
            for names in product(CELLS, repeat=len(models))
            if len({CELLS[name][0] for name in names}) == 1 and set(names) & set(used)
        }

    def added(self, total: Callable[[pl.Expr], Total], model: int, among: Sequence[str]) -> pl.Expr:
        """A total over some cells of one model."""
        parts = [total(member).expr for names, member in self.members.items() if names[model] in among]
        return _sum(parts).cast(pl.Float64)

    def kish(self, model: int, among: Sequence[str], flag: pl.Expr | None) -> pl.Expr:
        """Kish's size of some cells, whose rows meet `flag`. Their own totals save a pass over the rows."""
        if not set(among) <= set(self.used):
            return streamed_kish(self._rows, flag)
        weight = self.added(self._rows.count, model, among)
        return weight if self._rows.unweighted else kish(weight, self.added(self._rows.squares, model, among))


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
