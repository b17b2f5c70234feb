"""The spread of a report's estimates across folds."""

from __future__ import annotations

import polars as pl

from polars_metrics._inputs import frames, options
from polars_metrics._inputs.columns import named
from polars_metrics._inputs.frames import ArrowStream, Frame, Names
from polars_metrics._results import design
from polars_metrics._results.checks import checked, other_keys, repeated_keys
from polars_metrics._results.columns import SUMMARY, report_roles
from polars_metrics._results.order import by_cell


def summarize(report: Frame | ArrowStream, *, across: Names, skip_undefined: bool = False) -> Frame:
    """The spread of a report's estimates across folds, or any other of its `by` columns.

    Gives `mean, sd, min, max, design, n_groups, n_undefined`, where `n_groups` counts the folds in which the
    subgroup occurs. There is no interval, because folds are not independent.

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
    report = frames.native(report)
    roles = report_roles(report.lazy())
    kept = frames.private_names(other_keys(roles, across))
    estimate = pl.col("estimate")
    defined = ~estimate.has_nulls() | options.flag("skip_undefined", skip_undefined)
    statistics = (estimate.mean(), estimate.std(), estimate.min(), estimate.max())
    results: list[pl.Expr] = [pl.when(defined).then(statistic) for statistic in statistics]
    results.append(design.combined(design.designs(roles.values)))
    results += [count.cast(pl.Int64) for count in (estimate.len(), estimate.null_count())]
    rows = by_cell(checked(report, repeated_keys(roles.keys)), roles, kept)
    aliased = [result.alias(name) for name, result in zip(SUMMARY, results, strict=True)]
    cells = [named(name).alias(key) for name, key in kept.items()]
    summary = rows.group_by(cells, maintain_order=True).agg(aliased) if kept else rows.select(aliased)
    return frames.like(report, frames.restore_names(summary, kept))
