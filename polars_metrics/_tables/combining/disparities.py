"""Compare the subgroups of a finished report with a reference."""

from __future__ import annotations

import polars as pl

from polars_metrics._kernels import mover
from polars_metrics._tables import frames
from polars_metrics._tables.combining import references
from polars_metrics._tables.combining.references import Reference
from polars_metrics._tables.frames import Frame
from polars_metrics._tables.group_labels import OVERALL
from polars_metrics._tables.result_checks import checked, repeated_keys
from polars_metrics._tables.result_columns import (
    DISPARITIES,
    DISPARITY_INTERVALS,
    DISPARITY_TESTS,
    LABELS,
    report_roles,
)


def disparities(report: Frame, *, reference: Reference | None = None) -> Frame:
    """Compare each subgroup of a report with a reference group of the same attribute.

    Adds `reference`, `difference` (group minus reference) and `ratio` (group over reference; null if either
    is negative). If the report has intervals, it also adds `difference_lower`, `difference_upper`,
    `ratio_lower` and `ratio_upper` by MOVER, which for proportions is Newcombe's method. The reference's own
    row has no such interval, and a ratio has one only for non-negative values, with a null upper end where it
    is unbounded.

    Parameters
    ----------
    report
        Any report, eager or lazy. A column that you added acts like a `by` column.
    reference
        The reference group of some attributes, such as `{"sex": "M", ("sex", "age"): ("M", "young")}`. The
        default is an attribute's largest non-null group over the whole report. `"highest"` takes each cell's
        largest estimate among the non-null groups, and `"overall"` the rows for everyone; with these two, the
        intervals of the comparison are null.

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
    return frames.like(report, _disparities(report, reference))


def _disparities(report: pl.DataFrame | pl.LazyFrame, reference: Reference | None) -> pl.LazyFrame:
    roles = report_roles(frames.lazy(report))
    keys, values = roles.keys, roles.values
    with_intervals = "lower" in values and "upper" in values
    added = [*DISPARITIES, *DISPARITY_INTERVALS * with_intervals]
    frames.refuse_clashes(keys, added)
    rule = references.rule(reference)
    table = checked(report, repeated_keys(keys), *references.faults(rule))

    # Our own temporary columns cannot clash: all of the user's have stand-ins from here on.
    private = frames.private_names(name for name in keys if name not in LABELS)
    # Tests of an earlier comparison would not belong to the new differences.
    table = table.drop(name for name in values if name in (*added, *DISPARITY_TESTS)).rename(private)
    points = [private[name] for name in roles.points]
    setting = [*(key for key in private.values() if key not in points), "model"]
    cell = [*setting, "metric", *points]
    table = references.marked(table, rule, setting, cell)

    own = [pl.col(name) for name in ("estimate", *("lower", "upper") * with_intervals)]
    alike = cell if rule == OVERALL else [*cell, "attribute"]
    table = table.with_columns(
        pl.when("_is_reference").then(value).max().over(alike).name.prefix("_") for value in own
    )
    other = [pl.col("_" + value.meta.output_name()) for value in own]
    compared = [own[0] - other[0], pl.when((own[0] >= 0) & (other[0] > 0)).then(own[0] / other[0])]
    if with_intervals:
        independent = ~pl.col("_is_reference") & (not isinstance(rule, str))
        ends = (*mover.of_difference(own, other), *mover.of_ratio(own, other))
        compared += [pl.when(independent).then(end) for end in ends]
    table = table.with_columns(
        pl.when(pl.col("attribute") != OVERALL).then(value).alias(name)
        for name, value in zip(added[1:], compared, strict=True)
    ).drop("_is_reference", *(value.meta.output_name() for value in other))
    return frames.restore_names(table, private)
