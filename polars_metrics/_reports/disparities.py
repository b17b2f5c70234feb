"""Compare the subgroups of a finished report with a reference."""

from __future__ import annotations

import polars as pl

from polars_metrics._core.binding import plain_errors
from polars_metrics._inputs import frames
from polars_metrics._inputs.frames import Frame
from polars_metrics._kernels import mover
from polars_metrics._reports import references, subgroup_tests
from polars_metrics._reports.references import Reference, Rule
from polars_metrics._reports.subgroup_tests import CORRELATION, LINEAR
from polars_metrics._results.adjustment import Adjustment, adjust_p
from polars_metrics._results.checks import checked, repeated_keys
from polars_metrics._results.columns import (
    DISPARITIES,
    DISPARITY_INTERVALS,
    DISPARITY_TESTS,
    LABELS,
    report_roles,
)
from polars_metrics._results.group_labels import OVERALL


def disparities(report: Frame, *, reference: Reference | None = None) -> Frame:
    """Compare each subgroup of a report with a reference group of the same attribute.

    Adds `reference`, `difference` (group minus reference) and `ratio` (group over reference; null if either
    is negative). If the report has intervals, it also adds `difference_lower`, `difference_upper`,
    `ratio_lower` and `ratio_upper` by MOVER, which for proportions is Newcombe's method. The reference's own
    row has no such interval, and a ratio has one only for non-negative values, with a null upper end where it
    is unbounded.

    It sees only finished numbers, so it treats the groups as independent. That is wrong when a cluster holds
    rows of several groups. Give `reference=` to the report itself then, and for tests.

    Parameters
    ----------
    report
        Any report, eager or lazy. A column that you added acts like a `by` column.
    reference
        The reference group of some attributes, such as `{"sex": "M", ("sex", "age"): ("M", "young")}`. The
        default, `"largest"`, is an attribute's largest non-null group over the whole report. `"highest"`
        takes each cell's largest estimate among the non-null groups, and `"overall"` the rows for everyone;
        with these two, the intervals of the comparison are null.

    Examples
    --------
    >>> df = pl.DataFrame({"site": ["a", "a", "b"], "y": [1.0, 2.0, 4.0], "p": [1.5, 2.0, 3.0]})
    >>> report = pm.regression_report(df, "p", "y", subgroups="site", metrics="mae")
    >>> pm.disparities(report).select("group", "estimate", "reference", "difference", "ratio")
    shape: (3, 5)
    ┌─────────┬──────────┬───────────┬────────────┬───────┐
    │ group   ┆ estimate ┆ reference ┆ difference ┆ ratio │
    │ ---     ┆ ---      ┆ ---       ┆ ---        ┆ ---   │
    │ str     ┆ f64      ┆ str       ┆ f64        ┆ f64   │
    ╞═════════╪══════════╪═══════════╪════════════╪═══════╡
    │ overall ┆ 0.5      ┆ null      ┆ null       ┆ null  │
    │ a       ┆ 0.25     ┆ a         ┆ 0.0        ┆ 1.0   │
    │ b       ┆ 1.0      ┆ a         ┆ 0.75       ┆ 4.0   │
    └─────────┴──────────┴───────────┴────────────┴───────┘
    """
    return frames.like(report, compare(report, references.rule(reference)))


def compare(
    report: pl.DataFrame | pl.LazyFrame, rule: Rule, linear: str | None = None, test: Adjustment | None = None
) -> pl.LazyFrame:
    """Add the disparities to a report.

    `linear` names the column of linearisations, which only a report that is being built from its rows has.
    Without it there are no tests, and the groups are taken as independent.
    """
    # Each `collect_schema` of a lazy report would plan all its metrics again, so there is only this one.
    with plain_errors():
        schema = {
            name: dtype for name, dtype in frames.lazy(report).collect_schema().items() if name != linear
        }
    roles = report_roles(pl.LazyFrame(schema=schema))
    keys, values = roles.keys, roles.values
    with_intervals = "lower" in values and "upper" in values
    added = [*DISPARITIES, *DISPARITY_INTERVALS * with_intervals]
    frames.refuse_clashes(keys, [*added, *DISPARITY_TESTS * bool(test)])
    table = checked(report, repeated_keys(keys), *references.faults(rule))

    # Our own temporary columns cannot clash: all of the user's have stand-ins from here on.
    private = frames.private_names(name for name in keys if name not in LABELS)
    # Tests of an earlier comparison would not belong to the new differences.
    stale = [name for name in values if name in (*added, *DISPARITY_TESTS)]
    table = table.drop(stale).rename(private | ({linear: LINEAR} if linear else {}))
    shown = [private.get(name, name) for name in schema if name not in stale]
    points = [private[name] for name in roles.points]
    setting = [*(key for key in private.values() if key not in points), "model"]
    cell = [*setting, "metric", *points]
    table = references.marked(table, rule, setting, cell)

    own = [pl.col(name) for name in ("estimate", *("lower", "upper") * with_intervals)]
    other = [pl.col("_" + value.meta.output_name()) for value in own]
    alike = cell if rule == OVERALL else [*cell, "attribute"]
    table = table.with_columns(
        pl.when("_is_reference").then(value).max().over(alike).name.prefix("_") for value in own
    )
    table = subgroup_tests.with_reference(table, alike) if linear else table

    compared = [own[0] - other[0], pl.when((own[0] >= 0) & (other[0] > 0)).then(own[0] / other[0])]
    if with_intervals:
        r = pl.col(CORRELATION) if linear else pl.lit(None, pl.Float64)
        # Where the correlation is unknown, separate groups are taken as independent. With "overall" they
        # overlap, and "highest" is chosen by the data, so those two get no interval then.
        table, limits = _with_limits(table, own, other, r if isinstance(rule, str) else r.fill_null(0))
        compared += limits
    if test:
        p = subgroup_tests.p_value(own[0], other[0], overall=rule == OVERALL)
        compared.append(pl.when(~pl.col("_is_reference"), compared[0].is_not_null()).then(p))
        added.append(DISPARITY_TESTS[0])
    results = (pl.when(pl.col("attribute") != OVERALL).then(value) for value in compared)
    table = table.select(*shown, "reference", **dict(zip(added[1:], results, strict=True)))
    if test:
        table = table.with_columns(adjust_p(added[-1], method=test).over(setting).alias(DISPARITY_TESTS[1]))
    return frames.restore_names(table, private)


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
