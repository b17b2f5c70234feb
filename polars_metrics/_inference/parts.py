"""Intervals for the parts of a group, such as the bins of a calibration curve.

The intervals treat the division into parts as fixed, even where it was chosen from the data.
"""

from __future__ import annotations

from collections.abc import Callable

import polars as pl

from polars_metrics._core.binding import Table, field
from polars_metrics._core.declarations import Shape
from polars_metrics._core.sizes import small_sample
from polars_metrics._core.totals import in_range
from polars_metrics._inference import shapes
from polars_metrics._inference.estimators import Fit, W
from polars_metrics._inference.units import U, Units
from polars_metrics._inputs.rows import Rows
from polars_metrics._kernels.bins import BIN


def cluster_column(rows: Rows) -> dict[str, pl.Expr]:
    """The column that a curve's table of rows needs for clustered intervals, or none without clusters."""
    return {"cluster": rows.cluster()} if "cluster" in rows.columns else {}


def risk_by_bin(rows: Rows, table: Table, fit: Callable[[Table], Fit], level: float, shape: Shape) -> pl.Expr:
    """The curve `predicted, observed, n, lower, upper` from `rows_by_bin` with a prediction `p`.

    `fit` estimates the risk from one bin's rows. Its interval is the one that those rows alone would get:
    that of a rate if `shape` is Wilson's, and otherwise that of a Kaplan-Meier estimate.
    """
    sizes, clustered = rows.sizes, "cluster" in table.columns
    bins = table.per(
        field("run"),
        shared=True,
        bin=BIN.first(),
        predicted=in_range(W.dot(field("p")) / W.sum(), 0, 1),
        n=W.sum().cast(rows.count_dtype),
        rows=pl.element().implode(),
    )
    fitted = fit(Table(field("rows"), table.columns))
    kept = ("w", *sizes.columns, *["cluster"] * clustered)
    found = fitted.table.select(*kept, u=fitted.influence, estimate=fitted.estimate)

    rule, units = (
        shapes.Rule(level, shape, (0, 1), clustered=clustered),
        Units(sizes, rows.unweighted, clustered),
    )
    values = units.values(rule.powers)
    m, squares = values["m"], values["squares"]
    summary = shapes.Summary(
        found.select(where=None, estimate=field("estimate").first(), **units.totals(U, (), rule.powers)),
        values
        | {
            "estimate": field("estimate"),
            "se": pl.when(m > 1).then((squares * small_sample(m) if shape == "wilson" else squares).sqrt()),
            "magnitude": pl.lit(1.0),
        },
    )
    result = field("result").struct.field
    points = bins.select("bin", "predicted", "n", result=shapes.result(summary, rule))
    fields = {
        "observed": result("estimate"),
        "n": field("n"),
        "lower": result("lower"),
        "upper": result("upper"),
    }
    return points.sort(BIN).select("predicted", where=None, **fields).to_list("observed", "lower", "upper")
