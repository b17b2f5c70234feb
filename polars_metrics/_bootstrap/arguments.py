"""Read the bootstrap's `metrics` and `weight`, and warn of uses that give a wrong interval."""

from __future__ import annotations

from collections.abc import Callable, Collection, Iterable, Sequence
from typing import Any

import polars as pl
import polars.selectors as cs

from polars_metrics._bootstrap.draws import Design
from polars_metrics._bootstrap.replicates import hidden_name
from polars_metrics._core.binding import plain_errors
from polars_metrics._core.declarations import Declaration, recording
from polars_metrics._inputs import frames
from polars_metrics._inputs.columns import Column, is_number, is_row_wise, named, parse
from polars_metrics._inputs.weights import UNIT_WEIGHT, Weight, read_counts, weight_columns, weight_from

MetricsOfWeight = Callable[[Any], pl.Expr | Iterable[pl.Expr]]
"""It is given an expression, or a `pm.frequency` if that is what `weight` is."""

_IGNORED = "`metrics` ignores `weight`. Pass it on, as in lambda w: ...f1('y', weight=w)."


class Statistic:
    """What is bootstrapped: the user's expressions, on the original rows and on a replicate."""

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
        with plain_errors(), recording() as declarations:
            self.original = self._expressions(self.weights)
            # Only in a group does the dtype show whether an expression aggregates.
            keys = [named(name) for name in groups] or [pl.lit(0).alias(frames.unused_name("_", schema))]
            planned = pl.LazyFrame(schema=schema).group_by(keys).agg(self.original)
            _refuse_non_numbers(list(planned.collect_schema().items())[len(keys) :])
        self.declarations: list[Declaration] = declarations
        self.reads = frames.needed_columns(schema, self.original, groups)
        for column in weight_columns(weight).values():
            names = [column] if isinstance(column, str) else column.meta.root_names()
            if any(name in schema and name not in self.reads for name in names):
                raise ValueError(_IGNORED)

    def copies(self, data: pl.DataFrame) -> pl.Series | None:
        """How many rows each row stands for, if they are counted."""
        if (count := self.weights.get("frequency")) is None:
            return None
        within = count.over(map(named, self.groups)) if self.groups else count
        given = frames.collect(frames.widen(data, self.schema).select(within))
        counts, fault = read_counts(
            "bootstrap", Column("frequency", named(given.columns[0]), given.dtypes[0])
        )
        if message := given.select(fault).item():
            raise ValueError(f"bootstrap: {message}")
        return given.select(counts).to_series()

    def on_replicates(self, design: Design) -> list[pl.Expr]:
        """The expressions, with the weights and counts that the draws give to the rows."""
        weights = dict(self.weights)
        if design.stratified:
            weights["weight"] = weights.get("weight", UNIT_WEIGHT) * self._drawn("scale", pl.lit(1.0))
        if design.draws_copies:
            weights["frequency"] = self._drawn("copies", weights["frequency"].cast(pl.Int64))
        exprs = self._expressions(weights) if design.stratified or design.draws_copies else self.original
        if design.draws_copies:
            self._check_counts_are_read(exprs)
        return exprs

    def _drawn(self, column: str, otherwise: pl.Expr) -> pl.Expr:
        """A column of the draw, or `otherwise` in a frame that lacks it.

        A metric also evaluates its weight on any training set in `censoring=`, which is not resampled.
        """
        return pl.coalesce(cs.by_name(hidden_name(column, self.schema), require_all=False), otherwise)

    def _check_counts_are_read(self, exprs: Sequence[pl.Expr]) -> None:
        """Check that the expressions use the weight that they were given.

        One that read the column of counts by name would get the original counts in every replicate.
        """
        copies = hidden_name("copies", self.schema)
        schema = pl.Schema({**self.schema, copies: pl.Int64()})
        unaware = [
            place
            for place, expr in enumerate(exprs, 1)
            if copies not in frames.needed_columns(schema, [expr], self.groups)
        ]
        if len(unaware) == len(exprs):
            raise ValueError(_IGNORED)
        if unaware:
            frames.warn(
                f"The expressions {unaware} of `metrics`, counting from 1, do not use the weight that "
                "the function is given. Only it holds a replicate's counts, so their intervals are wrong."
            )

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


def warn_of_traps(
    statistic: Statistic, design: Design, clusters: Sequence[str], strata: Collection[str]
) -> None:
    fairness = [declaration.name for declaration in statistic.declarations if declaration.task == "fairness"]
    if fairness and not strata:
        frames.warn(
            f"{fairness[0]}: a subgroup that shrinks below `min_n` in a replicate, or vanishes, changes what "
            "that replicate measures. Give pm.bootstrap the sensitive columns as `strata=`."
        )
    fixed = (*statistic.groups, *strata)
    if labels_read := [name for name in clusters if name in statistic.reads and name not in fixed]:
        frames.warn(
            f"`metrics` or `weight` reads the `cluster` columns {labels_read}. A cluster that is drawn twice "
            "keeps its label, so .over() or n_unique() takes the two for one, and the interval is wrong. "
            "Make what depends on the label, such as a weight, a column of the frame first."
        )
    if design.lone_strata:
        frames.warn(
            f"`strata`: {design.lone_strata:,} of the strata of {list(strata)} hold only one "
            f"{'cluster' if clusters else 'row'}. Such a stratum is the same in every replicate, so the "
            "interval is too narrow. Merge it with a similar stratum."
        )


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
