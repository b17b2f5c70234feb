"""A call of a metric, as a value from which its estimate, interval, test and influences are all made."""

from __future__ import annotations

from collections.abc import Callable, Hashable, Mapping
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

import polars as pl

from polars_metrics._core.declarations import Declaration, Shape
from polars_metrics._inference import censoring, driver
from polars_metrics._inference.censored import CensoredRows, Horizon
from polars_metrics._inference.censoring import Censoring
from polars_metrics._inference.estimators import Estimator
from polars_metrics._inference.linearisation import linearise
from polars_metrics._inputs.build import Reader, build
from polars_metrics._inputs.columns import Column, IntoColumn
from polars_metrics._inputs.options import OptionError
from polars_metrics._inputs.outcomes import Endpoint, EventBy, Outcome, endpoint_of
from polars_metrics._inputs.rows import Rows
from polars_metrics._inputs.uncensored import censoring_columns
from polars_metrics._inputs.weights import Sampling

Formula = Callable[[Rows], Estimator | pl.Expr]
"""It gives an `Estimator` if the metric has an interval, and otherwise the result itself."""
HorizonReader = Callable[[str, Mapping[str, Column], Horizon], Rows]


class Recipe:
    """What a method's body returns: its formula, and the columns that the formula reads, by their roles.

    The receiver, the weights and the clusters are not among them. `Call.of` adds those.
    """

    def __init__(
        self, formula: Formula, censored: HorizonReader = CensoredRows, /, **inputs: Outcome | None
    ) -> None:
        self.formula: Callable[..., Estimator | pl.Expr] = formula
        self.censored = censored
        """The kind of `Rows` that the formula gets if `y` is a `pm.event_by`."""
        self.inputs = inputs
        self.no_interval: str | None = None
        """Why one model has no interval with these options, if it has none."""
        self.endpoint = endpoint_of(y) if isinstance(y := inputs.get("y"), EventBy) else None

    @classmethod
    def with_censoring(cls, formula: Callable[[Rows, Censoring], Estimator], endpoint: Endpoint) -> Recipe:
        """For a formula that has no single horizon, and so applies the censoring weights itself."""
        recipe = cls(formula)  # type: ignore[arg-type]
        recipe.endpoint = endpoint
        return recipe


@dataclass(frozen=True, eq=False)
class Call:
    declaration: Declaration
    formula: Callable[[Rows], Any]
    inputs: Mapping[str, IntoColumn]
    """The columns by their roles, with the receiver first."""
    sampling: Sampling[IntoColumn]
    reader: Reader = Rows
    no_interval: str | None = None
    shape: Shape | None = None
    """The shape of interval that the user asked for."""
    origin: pl.Expr | None = None
    """If the receiver holds several models, stacked: the quoted name of each group's model, for errors."""
    key: str | None = None
    """A text that only calls with the same formula and reader have, if the options can be written as one."""

    @classmethod
    def of(
        cls, declaration: Declaration, recipe: Recipe, receiver: IntoColumn, sampling: Sampling[IntoColumn]
    ) -> Call:
        given = {role: value for role, value in recipe.inputs.items() if value is not None}
        inputs: dict[str, Any] = {"time" if declaration.reads == "time" else "prediction": receiver, **given}
        if (end := recipe.endpoint) is None or not (
            declaration.takes_event_by or declaration.task == "survival"
        ):
            return cls(declaration, recipe.formula, inputs, sampling)
        inputs.pop("y", None)
        inputs |= {"time": end.time, "event": end.event}
        inputs |= censoring_columns(end.censoring)
        fitted = censoring.fit(declaration.name, end, sampling)
        if end.at is None:
            return cls(declaration, lambda rows: recipe.formula(rows, fitted), inputs, sampling)
        kind, horizon = recipe.censored, Horizon(end.at, end.cause, fitted)
        return cls(
            declaration, recipe.formula, inputs, sampling, lambda name, columns: kind(name, columns, horizon)
        )

    def reading(self, **inputs: IntoColumn) -> Call:
        """The same call with further inputs, such as a horizon `at` that differs by group."""
        return replace(self, inputs={**self.inputs, **inputs})

    def estimate(self) -> pl.Expr:
        return self._evaluated(None, self.sampling.weights)

    def interval(self, level: float) -> pl.Expr:
        if self.no_interval and "versus" not in self.inputs:
            raise OptionError(f"{self.declaration.name}: {self.no_interval}")
        return self._evaluated(level, self.sampling.columns)

    def test(self, versus: IntoColumn, level: float) -> pl.Expr:
        """The paired difference from another model's prediction."""
        return self.reading(versus=versus).interval(level)

    def influences(self, *, with_units: bool) -> pl.Expr:
        """A Struct of `linearisation.SCHEMA`. To list each row's influence, give the rows ids as `unit`."""
        request = self._request(None)
        formula = partial(linearise, statistic=self.formula, request=request, with_units=with_units)
        return self._built(formula, self.sampling.columns, with_units)

    def _request(self, level: float | None) -> driver.Request:
        shape = self.shape or self.declaration.shape or "normal"
        return driver.Request(level, shape, self.declaration.bounds, classical=self.shape is not None)

    def _evaluated(self, level: float | None, sampled: Mapping[str, IntoColumn]) -> pl.Expr:
        request = self._request(level)
        return self._built(
            partial(driver.evaluate, statistic=self.formula, request=request), sampled, request
        )

    def _built(
        self, formula: Callable[[Rows], pl.Expr], sampled: Mapping[str, IntoColumn], asked: Hashable
    ) -> pl.Expr:
        key = None if self.key is None else (self.declaration.name, self.key, asked)
        return build(
            self.declaration.name, formula, {**self.inputs, **sampled}, self.reader, self.origin, key
        )
