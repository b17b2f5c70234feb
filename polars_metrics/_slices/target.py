"""The metric of a search, with its data. Both are read once, and then evaluated on each half."""

from __future__ import annotations

import math
from collections.abc import Sequence
from dataclasses import replace
from typing import Any, Literal

import polars as pl

from polars_metrics._core.binding import holds_unless
from polars_metrics._core.declarations import Declaration
from polars_metrics._inputs import frames, options
from polars_metrics._inputs.columns import Column, IntoColumn, is_row_wise, named, null_keeps_row, parse
from polars_metrics._inputs.outcomes import EventBy, Outcome, columns_of
from polars_metrics._inputs.tallied import counted
from polars_metrics._inputs.weights import Sampling, Weight, read_counts, too_many, weight_from
from polars_metrics._reports import metric_choice
from polars_metrics._reports.metric_choice import MethodCall, MetricEntry
from polars_metrics._reports.tasks import classification_report, regression_report, survival_report

Direction = Literal["higher", "lower"]


class Target:
    """The arguments of `find_slices` that say what to measure, checked."""

    def __init__(
        self,
        frame: pl.LazyFrame,
        pred: str,
        truth: Sequence[Outcome],
        metric: str | MetricEntry,
        weight: Weight | None,
        cluster: IntoColumn | None,
        versus: str | None,
        worse: Direction | None,
    ) -> None:
        self.frame, self.schema = frame, frame.collect_schema()
        if not isinstance(pred, str) or not isinstance(versus, str | None):
            raise TypeError("`pred` and `versus` each take the name of one model's column.")
        if versus == pred:
            raise ValueError(f"`versus`: {pred!r} is the model that is searched. Name another.")
        (self.pred,), self.versus = frames.column_names("pred", pred, self.schema), versus
        self.models = [pred, *frames.column_names("versus", versus, self.schema)]
        self.call = _method(metric, len(truth))
        self.best = _best(self.call.declaration, worse)
        """The best value. It is infinite unless values can be worse on both sides of it."""
        self.given = [*self.models, *(column for outcome in truth for column in columns_of(outcome).values())]
        self.truth = [value if isinstance(value, EventBy) else self._fixed("truth", value) for value in truth]
        self.sampling = Sampling.of(counted(weight, self.schema), cluster).map(self._fixed)
        self.weights, self.cluster = self.sampling.weights, self.sampling.cluster
        self._call = self.call.method.call(self.pred, self.sampling, *self.truth, **self.call.options)

    def _fixed(self, role: str, value: IntoColumn) -> IntoColumn:
        """An input that means the same in both halves.

        An expression such as `x > x.median()` becomes a column of the whole frame. So do counts and clusters,
        which the split reads.
        """
        if isinstance(value, str):
            return frames.column_names(role, value, self.schema)[0]
        if is_row_wise(parse(role, value)) and role not in ("frequency", "cluster"):
            return value
        label = f"{role} from {Column(role, value, pl.Null()).name}"
        name = frames.unused_name(label, self.frame.collect_schema())
        self.frame = self.frame.with_columns(value.alias(name))
        return name

    def _overall(self) -> pl.Expr:
        """The estimate, or the difference from `versus`. Only an interval reads and checks the clusters."""
        if self.versus is not None:
            return self._call.test(self.versus, 0.95).struct.field("estimate")
        return (
            self._call.estimate()
            if self.cluster is None
            else self._call.interval(0.95).struct.field("estimate")
        )

    def collect(self, features: Sequence[pl.Expr]) -> tuple[pl.DataFrame, pl.DataFrame]:
        """The columns that the metric reads, and the features."""
        schema = self.frame.collect_schema()
        # The report counts the events even if the metric does not read them.
        truth = [parse("truth", value).first() for each in self.truth for value in columns_of(each).values()]
        read = (expr.alias(str(place)) for place, expr in enumerate([self._overall(), *truth]))
        needed = frames.needed_columns(schema, list(read), [])
        # One query reads the source once, so the two frames have their rows in the same order.
        added = {frames.unused_name(f"feature {place}", schema): expr for place, expr in enumerate(features)}
        both = self.frame.with_columns(**added).select(map(named, [*needed, *added])).collect()
        return both.drop(list(added)), both.select(list(added))

    def counts(self, rows: pl.DataFrame) -> pl.Series:
        """The number of rows that each row stands for."""
        if "frequency" not in self.weights:
            return pl.ones(rows.height, pl.Int64, eager=True)
        column = _column("weight", self.weights["frequency"], rows)
        counts, fault = read_counts("find_slices", column)
        rows.select(
            holds_unless(
                pl.lit("find_slices: ") + pl.coalesce(fault, too_many(column, counts.cast(pl.Float64).sum()))
            )
        )
        return rows.select(counts).to_series()

    def clusters(self, rows: pl.DataFrame) -> pl.Series | None:
        return None if self.cluster is None else rows.select(parse("cluster", self.cluster)).to_series()

    def half(self, rows: pl.DataFrame, counts: pl.Series) -> pl.DataFrame:
        """The rows of one half. `counts` says how many copies of each row that half has."""
        if "frequency" in self.weights:
            rows = rows.with_columns(counts.alias(str(self.weights["frequency"])))
        return rows.filter(counts > 0)

    def sizes(self, rows: pl.DataFrame) -> pl.DataFrame:
        """The `size` and `weight` of the complete rows that each row stands for."""
        inputs, optional = {**self._call.inputs, "versus": self.models[-1]}, null_keeps_row(self.call.name)
        data = [column for role, column in inputs.items() if role not in optional]
        weight = parse("weight", self.weights.get("weight", pl.lit(1.0))).cast(pl.Float64)
        complete = pl.all_horizontal(*(_column("", value, rows).complete for value in data), weight > 0)
        size = (
            pl.when(complete)
            .then(parse("n", self.weights.get("frequency", pl.lit(1, pl.Int64))))
            .otherwise(0)
        )
        return rows.select(size=size, weight=size * weight)

    def fit(self, rows: pl.DataFrame, complete: pl.Series) -> tuple[float | None, pl.Series]:
        """The metric or its difference from `versus`, and each row's influence on that."""
        overall = rows.select(self._overall()).item()
        number = frames.unused_name("row", rows.columns)
        call = replace(self._call, sampling=replace(self.sampling, cluster=None)).reading(unit=number)
        shared = rows.with_row_index(number).filter(complete)

        def influence(model: str) -> pl.Series:
            fitted = shared.select(call.reading(prediction=model).influences(with_units=True)).to_series()
            units = fitted.struct["units"].explode().struct.unnest().drop_nulls("unit")
            return pl.zeros(rows.height, eager=True).scatter(units["unit"], units["slope"])

        own = influence(self.pred)
        return overall, own if self.versus is None else own - influence(self.versus)

    def is_worse(self, value: pl.Expr, base: pl.Expr) -> pl.Expr:
        """Whether a value is further from the best value than another is."""
        if math.isinf(self.best):
            return value < base if self.best > 0 else value > base
        return (value - self.best).abs() > (base - self.best).abs()

    def is_candidate(self, change: pl.Expr, overall: float | None) -> pl.Expr:
        """Whether a slice looks worse, from its first-order difference from everyone, or from `versus`."""
        if self.versus is not None:
            # If both sides are worse, the difference cannot tell which model is. The test will.
            return self.is_worse(change, pl.lit(0.0)) if math.isinf(self.best) else change != 0
        # A first-order estimate can overshoot the metric's range, and would then seem far from the best.
        base = pl.lit(overall, pl.Float64)
        return self.is_worse((base + change).clip(*self.call.declaration.bounds), base)

    def report(
        self, rows: pl.DataFrame, subgroups: Sequence[str], ci: float | None, min_n: int
    ) -> pl.DataFrame:
        """The metric's own report, in which each of the subgroups is tested against everyone."""
        method, own = self.call.declaration, self.call.options
        shared: dict[str, Any] = {"subgroups": subgroups, "metrics": MetricEntry(self.call), "min_n": min_n}
        shared |= {"weight": weight_from(self.weights), "cluster": self.cluster, "ci": ci}
        shared |= {"reference": "overall", "test": "holm", "versus": self.versus}
        truth: list[Any] = self.truth or [None]
        if method.task != "survival":
            report = classification_report if method.task == "classification" else regression_report
            return report(rows, self.models, *truth, **shared)
        if method.reads == "forecasts":
            curves = "survival" if own["predicts"] == "survival" else "incidence"
            shared |= {curves: self.models, "times": own["times"]}
        else:
            shared["risk"] = self.models
        return survival_report(rows, *truth, **shared)


def _method(metric: str | MetricEntry, truths: int) -> MethodCall:
    methods = metric_choice.methods("classification", "regression", "survival")
    known = [method.name for method in methods if method.shape is not None]
    call = metric._metric if isinstance(metric, MetricEntry) else MethodCall(metric, {})
    if call.name not in known:
        raise ValueError(
            f"`metric`: {metric!r} cannot be searched. It takes one metric that has an interval, to test a "
            f"slice. Choose from {known}."
        )
    method = call.declaration
    for option in sorted(method.required - call.options.keys()):
        raise ValueError(
            f"`metric`: {call.name} needs `{option}`. Give pm.metric({call.name!r}, {option}=...)."
        )
    data = ["time", "event"] if method.task == "survival" else ["y"] * ("y" in method.arguments)
    for option in sorted(call.options.keys() & {*data, "weight", "cluster", "ci", "versus"}):
        raise ValueError(f"`metric` does not take `{option}` here. Give it to find_slices itself.")
    if call.options.get("threshold") is not None:
        options.number("threshold", call.options["threshold"])
    if truths != len(data) and (truths or method.needs_outcome):
        needs = f"`{', '.join(data)}`" if data else "no truth"
        raise ValueError(f"find_slices: {call.name} needs {needs} after `pred`, and got {truths}.")
    return call


def _best(method: Declaration, worse: Direction | None) -> float:
    (low, high), best = method.bounds, method.best
    best = math.inf if best == high else -math.inf if best == low else best
    if options.choice("worse", worse, None, "higher", "lower") is None:
        if best is None:
            raise ValueError(
                f"find_slices: {method.name} has no best value. Give worse='higher' or worse='lower'."
            )
        return best
    given = math.inf if worse == "lower" else -math.inf
    if best == -given:
        raise ValueError(f"`worse`: a {worse} {method.name} is better. Leave `worse` out.")
    return given


def _column(role: str, value: IntoColumn, rows: pl.DataFrame) -> Column:
    expr = parse(role, value)
    return Column(role, expr, rows.lazy().select(expr).collect_schema().dtypes()[0])
