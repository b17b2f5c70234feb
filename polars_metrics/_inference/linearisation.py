"""What a report needs from each estimate in order to compare it with that of another subgroup.

Two estimates are correlated if they share rows or clusters, as a subgroup and the whole sample do. Their
covariance is the sum of the products of their influences on what they share. So each group gives a list of
`units`, each with an id, a `moment` and a `slope`. The covariance of groups A and B is the sum of A's
`moment` times B's `slope`, over the units in both lists. There are two kinds of list:

- In general, a unit is a cluster or a row. Its moment and its slope are then both its influence. For a
  counted row, the moment is the influence of one copy.
- A metric made of sums needs no list of rows. Its influence is linear in a few values of the row, and each of
  those values is a unit: see `Estimator.expansion`.
"""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import replace

import polars as pl

from polars_metrics._core.binding import Table, field
from polars_metrics._inference import driver, influence, shapes
from polars_metrics._inference.counts import OfCounts
from polars_metrics._inference.driver import Request, Statistic
from polars_metrics._inference.estimators import OfRows, streamed_kish
from polars_metrics._inference.shapes import Summary
from polars_metrics._inputs.rows import Rows

_NO_IDS = "Only rows with ids can be matched. Does the declaration lack `interval_streams=False`?"
LEVEL = 0.95
"""A test between subgroups agrees with the intervals of this level."""
UNITS = pl.List(pl.Struct({"unit": pl.UInt64, "moment": pl.Float64, "slope": pl.Float64}))
SCHEMA = pl.Struct(
    {
        # The interval at `LEVEL`.
        **dict.fromkeys(("estimate", "se", "lower", "upper"), pl.Float64),
        # Kish's effective number of rows in the scarcest class, and the degrees of freedom of a test.
        "size": pl.Float64,
        "df": pl.Float64,
        # The variance if the rows were independent. It is null for limits that need no floor on it.
        "row_variance": pl.Float64,
        # For an average over classes, a hash that tells which classes it covers. Otherwise null.
        "labels": pl.UInt64,
        # Null where no covariance was asked for.
        "units": UNITS,
        # Whether the estimate is a binomial proportion: a rate without weights or clusters.
        "is_binomial": pl.Boolean,
    }
)


def linearise(rows: Rows, statistic: Statistic, request: Request, with_units: bool) -> pl.Expr:
    """A Struct of `SCHEMA`. Rows can be units only if they have the input `unit`, an unsigned id."""
    model = statistic(rows)
    rule = driver.rule_of(rows, model, replace(request, level=LEVEL))
    # Only the general route lists each row's influence.
    general = "unit" in rows.columns and not isinstance(model, OfRows)
    summary = None if general else driver.shortcut(rows, [model], rule)
    if summary is None or (with_units and "size" in summary.values and isinstance(model, OfRows)):
        assert rule.clustered or "unit" in rows.columns or not with_units, _NO_IDS
        summary = influence.summarise(rows, [model], rule, listed=with_units)
    elif "size" not in summary.values:
        # Wald's method has its own limits, and nothing else.
        more = {"size": pl.min_horizontal(streamed_kish(rows, flag) for flag in model.support.classes)}
        if with_units:
            fitted = influence.summarise(rows, [model], rule, listed=True)
            more["influences"] = rows.bind(fitted.table.value(fitted.values["influences"])).expr
        summary = _beside(rows.bind(summary.as_struct()).expr, summary.values, **more)
    elif with_units:
        expansion = model.expansion(rows)
        assert expansion is not None, _NO_IDS
        summary = _beside(summary.as_struct(), summary.values, influences=expansion)

    def given(name: str, otherwise: pl.Expr) -> pl.Expr:
        return pl.field(name) if name in summary.values else otherwise

    factor, null = model.rescaled[0] if model.rescaled else 1, pl.lit(None)
    is_rate = isinstance(model, OfCounts) and model.support.denominator is not None
    units = given("influences", null)
    if with_units and factor != 1:
        scaled = {name: field(name) * factor for name in ("moment", "slope")}
        units = Table(units, ("unit", *scaled)).with_columns(**scaled).lists
    row_variance = given("row_squares", pl.field("se") ** 2) * factor**2
    # A few heavy rows can carry most of the variance of an area under a curve, and a sample may lack them.
    may_be_low = "weight" in rows.columns and isinstance(model, OfRows)
    fields = {
        "size": pl.field("size"),
        "df": pl.field("df")
        if rule.powers and "squares" in summary.values
        else given("units", pl.field("size")) - 1,
        "row_variance": null if rule.is_wilson and not may_be_low else row_variance,
        "labels": given("labels", null),
        "units": units,
        "is_binomial": pl.lit(is_rate and rows.unweighted and not rule.clustered),
    }
    return shapes.result(summary, rule, **fields).cast(SCHEMA)


def _beside(values: pl.Expr, names: Iterable[str], **more: pl.Expr) -> Summary:
    own = {name: field("own").struct.field(name) for name in names}
    return Summary(Table.row(own=values, **more), own | {name: field(name) for name in more})
