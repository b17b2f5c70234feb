"""Functions from frames to frames. They arrange the public expressions, and reimplement no metric."""

from polars_metrics._tables.combining.adjustment import adjust_p
from polars_metrics._tables.combining.disparities import disparities
from polars_metrics._tables.combining.folds import compare_folds
from polars_metrics._tables.combining.pooling import pool
from polars_metrics._tables.combining.summary import summarize
from polars_metrics._tables.presenting.formatting import format_report
from polars_metrics._tables.presenting.page import write_html
from polars_metrics._tables.reports.fairness import fairness_table
from polars_metrics._tables.reports.metric_choice import metric
from polars_metrics._tables.reports.tasks import classification_report, regression_report, survival_report
from polars_metrics._tables.resampling.bootstrap import bootstrap
from polars_metrics._tables.scoring import score_function
from polars_metrics._tables.slices.finding import find_slices
from polars_metrics._tables.tallies import tally

__all__ = [
    "adjust_p",
    "bootstrap",
    "classification_report",
    "compare_folds",
    "disparities",
    "fairness_table",
    "find_slices",
    "format_report",
    "metric",
    "pool",
    "regression_report",
    "score_function",
    "summarize",
    "survival_report",
    "tally",
    "write_html",
]
