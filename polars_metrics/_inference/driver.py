"""From a formula to its result: the estimate, its interval or a paired test."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import polars as pl

from polars_metrics._core.declarations import Shape
from polars_metrics._inference import influence, shapes
from polars_metrics._inference.estimators import Estimator
from polars_metrics._inference.shapes import Summary
from polars_metrics._inputs.rows import Rows

Statistic = Callable[[Rows], Estimator]


@dataclass(frozen=True)
class Request:
    level: float | None
    shape: Shape
    bounds: tuple[float, float]


def evaluate(rows: Rows, statistic: Callable[[Rows], Any], request: Request) -> pl.Expr:
    """The estimate, or with a level its interval, or with `versus` the paired test."""
    model: Estimator | pl.Expr = statistic(rows)
    if isinstance(model, pl.Expr):
        return model
    factor, shift = model.rescaled or (1, 0)
    if request.level is None:
        return model.estimate(rows) if model.rescaled is None else model.estimate(rows) * factor + shift
    other = statistic(rows.of_versus()) if "versus" in rows.columns else None
    independent = "cluster" not in rows.columns
    textbook = model.textbook if independent and rows.unweighted else None

    def shaped(summary: Summary, level: float = request.level) -> pl.Expr:
        if other is not None:
            return shapes.test(summary, level, factor)
        shape = (textbook and textbook.shape) or model.shape or request.shape
        return shapes.interval(summary, level, shape, model.bounds or request.bounds, model.rescaled)

    if textbook and textbook.summary and other is None:
        return shaped(textbook.summary())
    if independent and not rows.reweighted and (summary := model.shortcut(rows, other)):
        return shaped(summary)
    models = [model, other] if other else [model]
    fitted, summary = influence.summarise(rows, models, (textbook or model).correction)
    return fitted.value(shaped(summary))
