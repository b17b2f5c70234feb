"""What is bootstrapped: the user's expressions, and the calls of metrics that they hold."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Sequence
from typing import Any

import polars as pl
import polars.selectors as cs

from polars_metrics._core.binding import plain_errors
from polars_metrics._inputs import frames
from polars_metrics._inputs.build import Term, substituting
from polars_metrics._inputs.columns import Column, is_number, is_row_wise, named, parse
from polars_metrics._inputs.weights import UNIT_WEIGHT, Weight, read_counts, weight_columns, weight_from

MetricsOfWeight = Callable[[Any], pl.Expr | Iterable[pl.Expr]]
"""It is given an expression, or a `pm.frequency` if the rows are counted."""

_PASS_ON = "Pass the function's argument to every metric, as in lambda w: ...f1('y', weight=w)."


class Statistic:
    def __init__(
        self, metrics: MetricsOfWeight, weight: Weight | None, schema: pl.Schema, groups: Sequence[str]
    ) -> None:
        self.metrics, self.schema, self.groups = metrics, schema, groups
        self.weights: dict[str, pl.Expr] = {}
        """The columns of `weight`, by their roles."""
        for role, column in weight_columns(weight).items():
            if isinstance(column, str):
                frames.column_names("weight", column, schema)
            expr = parse("weight", column)
            # A constant must count on every row.
            self.weights[role] = (
                expr if isinstance(column, str) or is_row_wise(expr) else pl.when(UNIT_WEIGHT > 0).then(expr)
            )
        self.terms: list[Term] = []
        with plain_errors(), substituting(self._noted):
            self.original = self._expressions(self.weights)
            # Only in a group does the dtype show whether an expression aggregates.
            keys = [named(name) for name in groups] or [pl.lit(0).alias(frames.unused_name("_", schema))]
            planned = pl.LazyFrame(schema=schema).group_by(keys).agg(self.original)
            _refuse_non_numbers(list(planned.collect_schema().items())[len(keys) :])
        self.reads = frames.needed_columns(schema, self.original, groups)
        for column in weight_columns(weight).values():
            names = [column] if isinstance(column, str) else column.meta.root_names()
            if any(name in schema and name not in self.reads for name in names):
                raise ValueError(f"`metrics` ignores `weight`. {_PASS_ON}")

    def _noted(self, term: Term) -> pl.Expr:
        self.terms.append(term)
        return term.result()

    def hidden(self, column: str) -> str:
        """The name that a column of ours, such as a draw's `scale`, has beside the user's columns."""
        return frames.unused_name(f"_{column}", self.schema)

    def on_rows(self, data: pl.DataFrame, *values: pl.Expr) -> pl.DataFrame:
        """Each row's values, as its own group would compute them. The columns are named by position."""
        within = (
            value.over(map(named, self.groups)) if self.groups and not is_row_wise(value) else value
            for value in values
        )
        added = {self.hidden(str(place)): value for place, value in enumerate(within)}
        return frames.collect(frames.widen(data, self.schema).with_columns(**added).select(list(added)))

    def on_groups(self, data: pl.DataFrame) -> tuple[pl.DataFrame, list[pl.Series]]:
        """The keys of the groups, sorted, and the expressions' results."""
        keys = [named(name) for name in self.groups]
        query = frames.aggregate(frames.widen(data, self.schema), keys, self.original)
        found = collect(query.sort(keys) if keys else query)
        return found[:, : len(keys)], numbers(found.get_columns()[len(keys) :])

    def copies(self, data: pl.DataFrame) -> pl.Series | None:
        """How many rows each row stands for, if they are counted."""
        if (count := self.weights.get("frequency")) is None:
            return None
        given = self.on_rows(data, count).to_series().to_frame(count.meta.output_name())
        counts, fault = read_counts(
            "bootstrap", Column("frequency", named(given.columns[0]), given.dtypes[0])
        )
        if message := given.select(fault).item():
            raise ValueError(f"bootstrap: {message}")
        return given.select(counts).to_series()

    def only_metrics(self) -> bool:
        """Whether the expressions see the rows through our metrics alone."""
        with substituting(blank):
            outside = set(frames.needed_columns(self.schema, self.original, self.groups))
        inside = sum(_lengths(column.expr) for term in self.terms for column in term.columns.values())
        return outside <= set(self.groups) and sum(map(_lengths, self.original)) <= inside

    def refuse_other_counts(self, data: pl.DataFrame, copies: pl.Series) -> None:
        """A replicate's counts reach the metrics that take the frame's counts, and nothing else."""
        counts = set(self.weights["frequency"].meta.root_names())
        for term in self.terms:
            own = term.columns.get("frequency")
            if own is None or not self.on_rows(data, own.expr).to_series().equals(copies):
                raise ValueError(f"`metrics`: {term.metric} ignores `weight`, the rows' counts. {_PASS_ON}")
        inputs = (c.expr for term in self.terms for role, c in term.columns.items() if role != "frequency")
        summed = any(not is_row_wise(expr) and counts & set(expr.meta.root_names()) for expr in inputs)
        if summed or not self.only_metrics():
            raise ValueError(
                "`metrics` aggregates counted rows by itself, where a replicate's `weight` cannot reach. Use "
                "metrics such as mean, count and mean_loss, and arithmetic on them."
            )

    def scaled(self) -> list[pl.Expr]:
        """The expressions, with each weight multiplied by the draw's `scale`.

        A metric also evaluates its weight on any training set in `censoring=`, which has no such column.
        """
        scale = pl.coalesce(cs.by_name(self.hidden("scale"), require_all=False), pl.lit(1.0))
        return self._expressions(self.weights | {"weight": self.weights.get("weight", UNIT_WEIGHT) * scale})

    def _expressions(self, weights: dict[str, pl.Expr]) -> list[pl.Expr]:
        result = (
            self.metrics(weight_from(weights) if weights else UNIT_WEIGHT) if callable(self.metrics) else None
        )
        exprs = list(result) if isinstance(result, Iterable) else [result]
        checked = [expr for expr in exprs if isinstance(expr, pl.Expr)]
        if not checked or len(checked) < len(exprs):
            raise TypeError(
                "`metrics` must be a function from a weight expression to one or more expressions, "
                "as in lambda w: pl.col('p').metrics.f1('y', weight=w)."
            )
        return checked


def blank(term: Term) -> pl.Expr:
    """A null of the term's dtype, which reads no column."""
    return pl.lit(None).cast(pl.dtype_of(term.result()))


@plain_errors()
def collect(query: pl.LazyFrame) -> pl.DataFrame:
    """Collect in memory. The streaming engine sums in varying order, so its last digits differ by run."""
    return query.collect(engine="in-memory")


def numbers(results: Iterable[pl.Series]) -> list[pl.Series]:
    """The results as Float64, with one for each field of a Struct."""
    parts: list[pl.Series] = []
    for result in results:
        fields = result.struct.unnest() if result.dtype == pl.Struct else None
        parts += [result] if fields is None else [each.alias(f"{result.name}_{each.name}") for each in fields]
    return [part.alias("").cast(pl.Float64).fill_nan(None).alias(part.name) for part in parts]


def _lengths(expr: pl.Expr) -> int:
    """How often an expression uses `pl.len()`, which depends on the rows though it reads no column."""
    return expr.meta.eq(pl.len()) + sum(map(_lengths, expr.meta.pop()))


def _refuse_non_numbers(results: Iterable[tuple[str, pl.DataType]]) -> None:
    for name, dtype in results:
        parts = dtype.to_schema().values() if isinstance(dtype, pl.Struct) else [dtype]
        if all(isinstance(part, pl.DataType) and is_number(part) for part in parts):
            continue
        cure = "Return aggregates that give a number, or a Struct of numbers."
        if isinstance(dtype, pl.List) and isinstance(dtype.inner, pl.Struct):
            cure = (
                "A curve's points differ between replicates. Bootstrap the points that you need, "
                "as in sensitivity('y', threshold=0.2) or kaplan_meier('event', at=5)."
            )
        raise TypeError(f"`metrics`: {name!r} gives {dtype}, not one number for each group. {cure}")
