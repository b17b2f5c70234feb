"""Metrics that are the coefficient of a fitted model, such as a calibration slope."""

from __future__ import annotations

from collections.abc import Callable, Mapping

import polars as pl

from polars_metrics._core.binding import Table
from polars_metrics._inference.estimators import Estimator, Fit, OfRows, Support, Textbook
from polars_metrics._inference.shapes import Summary
from polars_metrics._kernels.newton import Coefficient


def fit_of(fitted: Coefficient) -> Fit:
    """A row's influence on a coefficient is its score over the information."""
    return Fit(fitted.table, fitted.estimate, fitted.score / fitted.information)


def estimator(
    inputs: Mapping[str, pl.Expr],
    fit: Callable[[Table], Fit],
    solve: Callable[[], Coefficient],
    support: Support,
    magnitude: float = 0,
) -> Estimator:
    """`solve` fits the model to a group's rows. That gives the estimate alone, and Wald's interval."""

    def quick() -> pl.Expr:
        fitted = solve()
        return fitted.table.value(fitted.estimate)

    def wald() -> Summary:
        fitted = solve()
        values = {"estimate": fitted.estimate, "se": fitted.information**-0.5, "magnitude": pl.lit(0.0)}
        return Summary(fitted.table, values)

    return OfRows(inputs, fit, quick, support=support, textbook=Textbook(wald), magnitude=magnitude)
