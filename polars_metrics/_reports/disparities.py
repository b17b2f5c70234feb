"""Compare the subgroups of a report with a reference."""

from __future__ import annotations

from collections.abc import Sequence

import polars as pl

from polars_metrics._kernels import mover
from polars_metrics._reports import references, subgroup_tests
from polars_metrics._reports.references import Rule
from polars_metrics._reports.subgroup_tests import CORRELATION, LINEAR
from polars_metrics._results.adjustment import Adjustment, adjust_p
from polars_metrics._results.checks import checked
from polars_metrics._results.columns import (
    DISPARITIES,
    DISPARITY_INTERVALS,
    DISPARITY_TESTS,
    POINTS,
)
from polars_metrics._results.group_labels import OVERALL


def compare(
    report: pl.DataFrame | pl.LazyFrame,
    columns: Sequence[str],
    by: Sequence[str],
    rule: Rule,
    test: Adjustment | None,
    with_units: bool,
) -> pl.LazyFrame:
    """Add the disparities to a report, whose `by` columns still have their private names.

    The `columns` may include `LINEAR`, which is dropped. Without it, the groups are taken as independent.
    """
    linear, with_intervals = LINEAR in columns, "lower" in columns
    shown = [name for name in columns if name != LINEAR]
    added = [*DISPARITIES, *DISPARITY_INTERVALS * with_intervals]
    table = checked(report, *references.faults(rule))
    setting = [*by, "model"]
    cell = [*setting, "metric", *(name for name in POINTS if name in columns)]
    table = references.marked(table, rule, setting, cell)

    own = [pl.col(name) for name in ("estimate", *("lower", "upper") * with_intervals)]
    other = [pl.col("_" + value.meta.output_name()) for value in own]
    alike = cell if rule == OVERALL else [*cell, "attribute"]
    table = table.with_columns(
        pl.when("_is_reference").then(value).max().over(alike).name.prefix("_") for value in own
    )
    table = subgroup_tests.with_reference(table, alike, with_units) if linear else table

    compared = [own[0] - other[0], pl.when((own[0] >= 0) & (other[0] > 0)).then(own[0] / other[0])]
    if with_intervals:
        r = pl.col(CORRELATION) if linear else pl.lit(None, pl.Float64)
        # Where the correlation is unknown, separate groups are taken as independent. With "overall" they
        # overlap, and "highest" is chosen by the data, so those two get no interval then.
        table, limits = _with_limits(table, own, other, r if isinstance(rule, str) else r.fill_null(0))
        compared += [pl.when(subgroup_tests.COMPARABLE).then(end) for end in limits] if linear else limits
    if test:
        kinds = (
            set(report[LINEAR].struct["is_binomial"].drop_nulls())
            if isinstance(report, pl.DataFrame)
            else set()
        )
        p = subgroup_tests.p_value(rule == OVERALL, kinds.pop() if len(kinds) == 1 else None)
        compared.append(pl.when(~pl.col("_is_reference"), compared[0].is_not_null()).then(p))
        added.append(DISPARITY_TESTS[0])
    results = (pl.when(pl.col("attribute") != OVERALL).then(value) for value in compared)
    table = table.select(*shown, "reference", **dict(zip(added[1:], results, strict=True)))
    if test:
        table = table.with_columns(adjust_p(added[-1], method=test).over(setting).alias(DISPARITY_TESTS[1]))
    return table


def _with_limits(
    table: pl.LazyFrame, own: list[pl.Expr], other: list[pl.Expr], r: pl.Expr
) -> tuple[pl.LazyFrame, list[pl.Expr]]:
    """The table with some working columns, and the limits of the difference and of the ratio.

    The limits are null where two perfectly correlated estimates would give an interval of no width.
    """
    # The formulas read each value many times, so a column for it keeps the plan small.
    scaled = {f"_scaled{index}": value / other[0] for index, value in enumerate((*own, *other))}
    lower, upper = mover.of_difference(own, other, pl.col("_r"))
    table = table.with_columns(_r=r, **scaled).with_columns(_low=lower, _high=upper)
    r, lower, upper, *parts = map(pl.col, ("_r", "_low", "_high", *scaled))
    has_width = (r < 1) | (upper - lower > 1e-9 * (own[2] - own[1]))
    of_ratio = (pl.when(other[0] > 0).then(end) for end in mover.of_ratio(parts[:3], parts[3:], r))
    return table, [
        pl.when(~pl.col("_is_reference"), has_width).then(end) for end in (lower, upper, *of_ratio)
    ]
