"""From a formula to its result: the estimate, its interval or a paired test."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

import polars as pl

from polars_metrics._core.declarations import Shape
from polars_metrics._inference import influence, shapes
from polars_metrics._inference.estimators import Estimator
from polars_metrics._inference.shapes import Rule, Summary
from polars_metrics._inputs.rows import Rows

Statistic = Callable[[Rows], Estimator]


@dataclass(frozen=True)
class Request:
    level: float | None
    shape: Shape
    bounds: tuple[float, float]
    classical: bool = False
    """Whether the user's `interval=` chose the shape, and with it the classical limits and p-value."""


def evaluate(rows: Rows, statistic: Callable[[Rows], Any], request: Request) -> pl.Expr:
    """The estimate, or with a level its interval, or with `versus` the paired test."""
    model: Estimator | pl.Expr = statistic(rows)
    if isinstance(model, pl.Expr):
        return model
    factor, shift = model.rescaled or (1, 0)
    if request.level is None:
        return model.estimate(rows) if model.rescaled is None else model.estimate(rows) * factor + shift
    models = [model, statistic(rows.of_versus())] if "versus" in rows.columns else [model]
    rule = rule_of(rows, model, request)
    return shapes.result(shortcut(rows, models, rule) or influence.summarise(rows, models, rule), rule)


def rule_of(rows: Rows, model: Estimator, request: Request) -> Rule:
    assert request.level is not None
    shape = request.shape if request.classical else model.shape or request.shape
    return Rule(
        request.level,
        # An average of rates over classes has no denominator of its own.
        "padded" if shape == "wilson" and model.support.denominator is None else shape,
        model.bounds or request.bounds,
        paired="versus" in rows.columns,
        clustered="cluster" in rows.columns,
        classical=request.classical,
        unweighted=rows.unweighted,
        step=model.step,
        root=model.is_root,
        rescaled=model.rescaled,
    )


def shortcut(rows: Rows, models: Sequence[Estimator], rule: Rule) -> Summary | None:
    """The summary by a classical method or by a faster route than the general one, if these rows have one."""
    if rule.clustered or rows.reweighted:
        return None
    textbook = models[0].textbook
    if textbook and textbook.summary and rows.unweighted and not rule.paired:
        return textbook.summary()
    return models[0].shortcut(rows, models[1] if rule.paired else None, rule)
