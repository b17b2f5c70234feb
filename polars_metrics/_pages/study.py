"""The inputs of a validation: its rows, and what its predictions are."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any, Literal

import polars as pl

from polars_metrics._inputs import frames
from polars_metrics._inputs.columns import Column, IntoColumn, named, parse
from polars_metrics._inputs.options import Label
from polars_metrics._inputs.outcomes import EventBy, Outcome, columns_of, endpoint_of
from polars_metrics._inputs.tallied import counted
from polars_metrics._inputs.uncensored import censoring_columns
from polars_metrics._inputs.weights import Weight, frequency, weight_columns
from polars_metrics._metrics import Metrics
from polars_metrics._reports import metric_choice
from polars_metrics._reports.attributes import Subgroups
from polars_metrics._reports.stand_ins import Columns, Inputs
from polars_metrics._reports.tasks import classification_report, regression_report, survival_report
from polars_metrics._results.design import name_of

Task = Literal["classification", "regression"]
Kind = Literal["number", "label", "score", "probability"]

# What the metrics that apply to each kind of prediction read.
_READ = {
    "label": {"decision"},
    "score": {"decision", "score"},
    "probability": {"decision", "score", "probability"},
}
_SUM_TOLERANCE = 0.05


@dataclass(eq=False)
class Study:
    """The arguments of `pm.validate`. `frame` is read once, so all tables and charts have the same rows."""

    frame: pl.DataFrame
    models: list[str]
    y: Outcome
    task: Task
    by: Columns | None
    subgroups: Subgroups | None
    versus: str | None
    threshold: float | None
    positive: Label | None
    classes: Sequence[Label] | None
    weight: Weight | None
    cluster: IntoColumn | None
    ci: float | None

    @classmethod
    def of(cls, frame: frames.AnyFrame, pred: Columns, **arguments: Any) -> Study:
        source = frames.native(frame)
        inputs = Inputs(source.lazy())
        study = cls(pl.DataFrame(schema=inputs.schema), inputs.models("pred", pred), **arguments)
        for role, column in study.inputs:
            inputs.read(role, column)
        if isinstance(source, pl.LazyFrame):
            counts = [Metrics(parse(role, column)).count() for role, column in study.inputs]
            read = [count.alias(str(place)) for place, count in enumerate(counts)]
            needed = frames.collect(source.select(map(named, frames.needed_columns(inputs.schema, read, []))))
            source = frames.collect(frames.widen(needed, inputs.schema))
        study.frame = source
        return study

    @property
    def weights(self) -> dict[str, IntoColumn]:
        """Any "weight" and "frequency", which a tally has by itself."""
        return weight_columns(counted(self.weight, self.frame.schema))

    @cached_property
    def inputs(self) -> list[tuple[str, IntoColumn]]:
        """Each column or expression that is read, after its role."""
        selected = Inputs(self.frame.lazy()).selected

        def each(role: str, given: Any) -> Iterator[tuple[str, IntoColumn]]:
            for entry in selected(role, given):
                yield from ((role, column) for column in selected(role, entry))

        chances = censoring_columns(endpoint_of(self.y).censoring) if isinstance(self.y, EventBy) else {}
        single = {**columns_of(self.y), **chances, **self.weights}
        single |= {} if self.cluster is None else {"cluster": self.cluster}
        return [
            *each("pred", self.models),
            *single.items(),
            *each("by", self.by),
            *each("subgroups", self.subgroups),
        ]

    @cached_property
    def kinds(self) -> dict[str, Kind]:
        return {
            model: self._kind(Column("pred", named(model), self.frame.schema[model])) for model in self.models
        }

    @property
    def kind(self) -> Kind:
        """What all the models give. A probability is also a score, and a score is cut into a label."""
        return next(
            kind for kind in ("number", "label", "score", "probability") if kind in self.kinds.values()
        )

    def _kind(self, model: Column) -> Kind:
        if self.task == "regression":
            return "number"
        if not model.inner.is_numeric() or (self.classes is not None and not model.is_list):
            return "label"
        rows = self.frame.lazy().filter(model.complete)
        for role, column in self.weights.items():
            rows = rows.filter(parse(role, column).cast(pl.Float64, strict=False) > 0)
        if self.threshold is None and not model.is_list and self._has_labels(rows, model):
            return "label"
        if model.inner.is_integer() and not model.is_list:
            return "score"
        fault = model.any(lambda value: ~value.is_between(0, 1))
        if model.is_list:
            fault |= (model.as_list.list.sum() - 1).abs() > _SUM_TOLERANCE
        return "score" if rows.select(fault.any()).collect().item() else "probability"

    def _has_labels(self, rows: pl.LazyFrame, model: Column) -> bool:
        """Whether numbers look like labels. The report then takes them as such, or names the cure."""
        values = rows.select(model.expr.unique().head(3)).collect().to_series().to_list()
        if not model.inner.is_integer():
            return len(values) <= 2 and self.positive in values and not set(values) <= {0, 1}
        if len(values) <= 2 or isinstance(self.y, EventBy):
            return len(values) <= 2
        return bool(rows.select(parse("y", self.y).drop_nulls().n_unique() > 2).collect().item())

    @property
    def cut(self) -> float | None:
        """The threshold. As in a report, a probability is cut at 0.5 unless another is given."""
        halved = self.threshold is None and self.classes is None and self.kind == "probability"
        return 0.5 if halved else self.threshold

    @property
    def shared(self) -> dict[str, Any]:
        """The arguments of every table and chart that has intervals."""
        return {"weight": self.weight, "cluster": self.cluster, "ci": self.ci}

    def report(self, **more: Any) -> pl.DataFrame:
        more |= {**self.shared, "versus": self.versus}
        if self.task == "regression":
            assert not isinstance(self.y, EventBy)
            return regression_report(self.frame, self.models, self.y, **more)
        more |= {"threshold": self.cut, "positive": self.positive, "classes": self.classes}
        return classification_report(self.frame, self.models, self.y, metrics=self._metrics, **more)

    @property
    def _metrics(self) -> list[str] | None:
        """The report's default metrics, as far as they apply. A report does not look at the predictions."""
        methods = [
            method for method in metric_choice.methods("classification") if method.reads in _READ[self.kind]
        ]
        if self.classes is not None:
            averaged = ((method.name, average) for method in methods for average in method.by_class)
            return [name if average is None else f"{name}_{average}" for name, average in averaged]
        is_cut = self.cut is not None or self.kind == "label"
        return [
            method.name for method in methods if method.reported and (is_cut or method.reads != "decision")
        ]

    def concordance(self, y: EventBy) -> pl.DataFrame:
        end = endpoint_of(y)
        up_to: dict[str, Any] = {"tau": end.at, "cause": end.cause, "versus": self.versus}
        # Uno's C takes no chances of being uncensored, only a training set.
        up_to |= {"metrics": "c_index"} if censoring_columns(end.censoring) else {"censoring": end.censoring}
        return survival_report(self.frame, end.time, end.event, risk=self.models, **up_to, **self.shared)

    def missing(self) -> pl.DataFrame:
        """How many rows have a value, and how many have none, in each input."""
        given = self.weights.get("frequency")
        weight = None if given is None else frequency(given)
        columns = [named(self.models[0]).is_null(), *(parse(role, column) for role, column in self.inputs)]
        counts = (Metrics(column).count(weight=weight).alias(str(i)) for i, column in enumerate(columns))
        total, *present = frames.collect(self.frame.lazy().select(counts)).row(0)
        names = [name_of(column) for _, column in self.inputs]
        table = pl.DataFrame({"column": names, "role": [role for role, _ in self.inputs], "present": present})
        return table.with_columns(missing=total - pl.col("present")).unique(maintain_order=True)
