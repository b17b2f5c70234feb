"""Frames in, frames out. These functions arrange the public expressions and compute no metric again."""

from polars_metrics._tables.comparisons import disparities, fairness_table, summarize
from polars_metrics._tables.entries import metric
from polars_metrics._tables.folds import compare_folds
from polars_metrics._tables.formatting import format_report
from polars_metrics._tables.pooling import pool
from polars_metrics._tables.reports import classification_report, regression_report, survival_report
from polars_metrics._tables.resampling import bootstrap

__all__ = [
    "bootstrap",
    "classification_report",
    "compare_folds",
    "disparities",
    "fairness_table",
    "format_report",
    "metric",
    "pool",
    "regression_report",
    "summarize",
    "survival_report",
]
