"""Classification, regression and survival metrics as lazy Polars expressions.

Importing the package registers `Expr.metrics`. `Metrics` lists its methods.
"""

from importlib import import_module as _import_module
from typing import TYPE_CHECKING as _TYPE_CHECKING

from polars_metrics._inputs.outcomes import event_by
from polars_metrics._inputs.uncensored import uncensored
from polars_metrics._inputs.weights import frequency
from polars_metrics._metrics import Metrics, col

__version__ = "0.4.0"

__all__ = [
    "Metrics",
    "Validation",
    "adjust_p",
    "bootstrap",
    "check",
    "classification_report",
    "col",
    "compare_folds",
    "event_by",
    "fairness_table",
    "find_slices",
    "format_report",
    "frequency",
    "metric",
    "pool",
    "regression_report",
    "score_function",
    "scorer",
    "summarize",
    "survival_report",
    "tally",
    "uncensored",
    "validate",
    "write_html",
]

# The module of each function that is imported on first use, to keep the import of the package quick.
_HOMES = {
    "bootstrap": "_bootstrap.bootstrap",
    "format_report": "_pages.formatting",
    "write_html": "_pages.page",
    "Validation": "_pages.validation",
    "validate": "_pages.validation",
    "fairness_table": "_reports.fairness",
    "metric": "_reports.metric_choice",
    "classification_report": "_reports.tasks",
    "regression_report": "_reports.tasks",
    "survival_report": "_reports.tasks",
    "adjust_p": "_results.adjustment",
    "compare_folds": "_results.folds",
    "pool": "_results.pooling",
    "summarize": "_results.summary",
    "score_function": "_tuning.function",
    "scorer": "_tuning.scorer",
    "check": "_results.verdicts",
    "find_slices": "_slices.finding",
    "tally": "_tally",
}

if _TYPE_CHECKING:
    from polars_metrics import plot as plot
    from polars_metrics import spark as spark
    from polars_metrics._bootstrap.bootstrap import bootstrap
    from polars_metrics._pages.formatting import format_report
    from polars_metrics._pages.page import write_html
    from polars_metrics._pages.validation import Validation, validate
    from polars_metrics._reports.fairness import fairness_table
    from polars_metrics._reports.metric_choice import metric
    from polars_metrics._reports.tasks import classification_report, regression_report, survival_report
    from polars_metrics._results.adjustment import adjust_p
    from polars_metrics._results.folds import compare_folds
    from polars_metrics._results.pooling import pool
    from polars_metrics._results.summary import summarize
    from polars_metrics._results.verdicts import check
    from polars_metrics._slices.finding import find_slices
    from polars_metrics._tally import tally
    from polars_metrics._tuning.function import score_function
    from polars_metrics._tuning.scorer import scorer
else:

    def __getattr__(name: str) -> object:
        if name in ("plot", "spark"):
            return _import_module(f"{__name__}.{name}")
        if name in _HOMES:
            return getattr(_import_module(f"{__name__}.{_HOMES[name]}"), name)
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")

    def __dir__() -> list[str]:
        return sorted({*globals(), *__all__})
