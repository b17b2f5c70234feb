"""Compare the rows of a report: subgroups with a reference, and folds with each other."""

from __future__ import annotations

from collections.abc import Sequence

import polars as pl

from polars_metrics._binding import holds_unless, plain_errors
from polars_metrics._inputs import options
from polars_metrics._inputs.columns import IntoColumn, named
from polars_metrics._inputs.options import Label
from polars_metrics._inputs.outcomes import Outcome
from polars_metrics._kernels import mover
from polars_metrics._tables import classification, entries, frames, references
from polars_metrics._tables.entries import MetricNames
from polars_metrics._tables.frames import Frame, Names
from polars_metrics._tables.layout import DELTA, INTERVAL, LABELS, Report, RowRule
from polars_metrics._tables.references import Reference
from polars_metrics._tables.subgroups import OVERALL, Subgroups, attributes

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


def fairness_table(
    frame: Frame,
    pred: Names,
    y: Outcome | None = None,
    *,
    sensitive: Subgroups,
    reference: Reference | None = None,
    threshold: float | Sequence[float] | None = None,
    positive: Label | None = None,
    by: Names | None = None,
    subgroups: Subgroups | None = None,
    metrics: MetricNames | None = None,
    weight: IntoColumn | None = None,
    ci: float | None = 0.95,
    rows: RowRule = "common",
    min_n: int = 0,
    cluster: IntoColumn | None = None,
    versus: str | None = None,
) -> Frame:
    """The usual fairness rates of each subgroup, with their disparities and intervals.

    It is `disparities` of a `classification_report`, and takes their arguments. The default metrics are
    `selection_rate`, `sensitivity`, `fpr`, `ppv`, `npv` and `accuracy`. `selection_rate` uses every row
    that has a prediction, whether or not its `y` is null.

    Parameters
    ----------
    y
        The true label, or a `pm.event_by`. Without it, the table holds `selection_rate` alone.
    sensitive
        The columns or expressions that define subgroups; a tuple is an intersection. Any `subgroups` are
        added to them.

    Examples
    --------
    >>> df = pl.DataFrame({"g": list("aaabb"), "y": [1, 1, 0, 1, 0], "p": [1, 1, 0, 0, 1]})
    >>> table = pm.fairness_table(df, "p", "y", sensitive="g", metrics="selection_rate")
    >>> table.select("group", "n", "estimate", "difference", "difference_lower", "difference_upper")
    shape: (3, 6)
    ┌─────────┬─────┬──────────┬────────────┬──────────────────┬──────────────────┐
    │ group   ┆ n   ┆ estimate ┆ difference ┆ difference_lower ┆ difference_upper │
    │ ---     ┆ --- ┆ ---      ┆ ---        ┆ ---              ┆ ---              │
    │ str     ┆ i64 ┆ f64      ┆ f64        ┆ f64              ┆ f64              │
    ╞═════════╪═════╪══════════╪════════════╪══════════════════╪══════════════════╡
    │ a       ┆ 3   ┆ 0.666667 ┆ 0.0        ┆ null             ┆ null             │
    │ b       ┆ 2   ┆ 0.5      ┆ -0.166667  ┆ -0.654829        ┆ 0.445781         │
    │ overall ┆ 5   ┆ 0.6      ┆ null       ┆ null             ┆ null             │
    └─────────┴─────┴──────────┴────────────┴──────────────────┴──────────────────┘
    """
    report = Report(
        frame, by, weight, ci, rows, min_n, cluster, versus, sensitive=sensitive, subgroups=subgroups
    )
    if not attributes(report.inputs, sensitive=sensitive):
        raise ValueError(f"`sensitive` names no column. Choose from {report.schema.names()}.")
    if metrics is None:
        audited = (method for method in entries.methods("classification") if method.audited)
        metrics = [method.name for method in audited if y is not None or not method.needs_outcome]
    table = classification.table(report, pred, y, threshold, positive, metrics)
    return disparities(frames.like(frame, table), reference=reference)


def summarize(report: Frame, *, across: Names, skip_undefined: bool = False) -> Frame:
    """The spread of a report's estimates across folds, or any other of its `by` columns.

    Gives `mean, sd, min, max, n_groups, n_undefined`, where `n_groups` counts the folds in which the subgroup
    occurs. There is no interval, because folds are not independent.

    Parameters
    ----------
    report
        Any report, eager or lazy. A column that you added acts like a `by` column.
    across
        The columns to summarise over.
    skip_undefined
        Leave out the folds with a null estimate. By default, one such fold makes the statistics null.

    Examples
    --------
    >>> df = pl.DataFrame({"fold": [1, 1, 2, 2], "y": [1.0, 2.0, 4.0, 3.0], "p": [1.5, 2.0, 3.0, 3.0]})
    >>> report = pm.regression_report(df, "p", "y", by="fold", metrics="mae")
    >>> pm.summarize(report, across="fold").select("metric", "mean", "sd", "n_groups")
    shape: (1, 4)
    ┌────────┬───────┬──────────┬──────────┐
    │ metric ┆ mean  ┆ sd       ┆ n_groups │
    │ ---    ┆ ---   ┆ ---      ┆ ---      │
    │ str    ┆ f64   ┆ f64      ┆ i64      │
    ╞════════╪═══════╪══════════╪══════════╡
    │ mae    ┆ 0.375 ┆ 0.176777 ┆ 2        │
    └────────┴───────┴──────────┴──────────┘
    """
    keys, _ = report_columns(frames.lazy(report))
    folds = frames.column_names("across", across, keys)
    if not folds:
        raise ValueError(f"`across` names no column. Choose from {keys}.")
    kept = frames.private_names(name for name in keys if name not in folds)
    frames.refuse_clashes(kept, _SUMMARY)
    estimate = pl.col("estimate")
    defined = ~estimate.has_nulls() | options.flag("skip_undefined", skip_undefined)
    statistics = (estimate.mean(), estimate.std(), estimate.min(), estimate.max())
    results: list[pl.Expr] = [pl.when(defined).then(statistic) for statistic in statistics]
    results += [count.cast(pl.Int64) for count in (estimate.len(), estimate.null_count())]
    summary = frames.aggregate(
        _checked(report, _repeated(keys)),
        [named(name).alias(key) for name, key in kept.items()],
        [result.alias(name) for name, result in zip(_SUMMARY, results, strict=True)],
    )
    return frames.like(report, frames.restore_names(summary.sort(pl.all().exclude(_SUMMARY)), kept))
