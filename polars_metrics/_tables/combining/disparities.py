"""Compare the subgroups of a finished report with a reference."""

from __future__ import annotations

from collections.abc import Sequence

import polars as pl

from polars_metrics._binding import holds_unless, plain_errors
from polars_metrics._inputs.columns import named
from polars_metrics._kernels import mover
from polars_metrics._tables import frames
from polars_metrics._tables.combining import references
from polars_metrics._tables.combining.references import Reference
from polars_metrics._tables.frames import Frame
from polars_metrics._tables.group_labels import OVERALL
from polars_metrics._tables.reports.builder import DELTA, INTERVAL, LABELS

DISPARITIES = ("reference", "difference", "ratio")
DISPARITY_INTERVALS = ("difference_lower", "difference_upper", "ratio_lower", "ratio_upper")
_VALUES = ("n", "n_missing", "events", "estimate", *INTERVAL, *DISPARITIES, *DISPARITY_INTERVALS)
_SUMMARY = ("mean", "sd", "min", "max", "n_groups", "n_undefined")
POOLED = ("n", "n_groups", "n_undefined", "estimate", "lower", "upper")
HETEROGENEITY = ("between_sd", "prediction_lower", "prediction_upper")
POINTS = ("class_label", "threshold", "at")


@plain_errors()
def report_columns(report: pl.LazyFrame) -> tuple[list[str], list[str]]:
    """The columns that say what a row is about, and those that hold its numbers.

    A column that the user added counts as the former, so that reports stacked under a label stay apart.
    So the columns of `versus`, and those of `pool`, are numbers only when all of them are there.
    """
    names = report.collect_schema().names()
    if missing := [name for name in (*LABELS, "n", "estimate") if name not in names]:
        raise ValueError(
            f"Expected a report, such as pm.classification_report gives, but {missing} are missing."
        )
    ours = names[names.index("attribute") :]
    known = set(_VALUES).union(
        *(whole for whole in (DELTA, POOLED, HETEROGENEITY) if set(whole) <= set(ours))
    )
    values = [name for name in ours if name in known]
    values += [name for name in ("n", "estimate") if name not in values]
    return [name for name in names if name not in values], values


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
    keys, values = report_columns(frames.lazy(report))
    with_intervals = "lower" in values and "upper" in values
    added = [*DISPARITIES, *DISPARITY_INTERVALS * with_intervals]
    frames.refuse_clashes(keys, added)
    rule = references.rule(reference)
    table = _checked(report, _repeated(keys), *references.faults(rule))

    # Our own temporary columns cannot clash: all of the user's have stand-ins from here on.
    private = frames.private_names(name for name in keys if name not in LABELS)
    table = table.drop(name for name in values if name in added).rename(private)
    points = [private[name] for name in keys[keys.index("attribute") :] if name in POINTS]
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


def _checked(report: pl.DataFrame | pl.LazyFrame, *faults: pl.Expr) -> pl.LazyFrame:
    """The report, unless one of these messages is not null. A lazy one fails when it runs."""
    fault = pl.coalesce(faults)
    if isinstance(report, pl.LazyFrame):
        return report.filter(holds_unless(fault))
    if message := report.select(fault).item():
        raise ValueError(message)
    return report.lazy()


def _repeated(keys: Sequence[str]) -> pl.Expr:
    """Rows that cannot be told apart would be compared with, or averaged with, the wrong ones."""
    message = (
        f"Several rows of the report have the same {list(keys)}. "
        "Keep its `by`, `threshold` and `at` columns, and give stacked reports a column that labels them."
    )
    row = pl.struct(named(name).alias(key) for name, key in frames.private_names(keys).items())
    return pl.when(row.n_unique() < pl.len()).then(pl.lit(message))
