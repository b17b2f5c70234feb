"""Classification, regression and survival metrics as lazy Polars expressions.

Importing the package registers `Expr.metrics`. `Metrics` lists its methods.
"""

from importlib import import_module as _import_module
from typing import TYPE_CHECKING as _TYPE_CHECKING

from polars_metrics._inputs.outcomes import event_by
from polars_metrics._inputs.uncensored import uncensored
from polars_metrics._inputs.weights import frequency
from polars_metrics._namespace import Metrics, col

__version__ = "0.3.0"

__all__ = [
    "Metrics",
    "adjust_p",
    "bootstrap",
    "classification_report",
    "col",
    "compare_folds",
    "disparities",
    "event_by",
    "fairness_table",
    "find_slices",
    "format_report",
    "frequency",
    "metric",
    "pool",
    "regression_report",
    "score_function",
    "summarize",
    "survival_report",
    "tally",
    "uncensored",
    "write_html",
]

if _TYPE_CHECKING:
    from polars_metrics import plot as plot
    from polars_metrics import spark as spark
    from polars_metrics._tables import (
        adjust_p,
        bootstrap,
        classification_report,
        compare_folds,
        disparities,
        fairness_table,
        find_slices,
        format_report,
        metric,
        pool,
        regression_report,
        score_function,
        summarize,
        survival_report,
        tally,
        write_html,
    )
else:

    def __getattr__(name: str) -> object:
        # Imported on first use: two modules need extras, and the tables would slow the import.
        if name in ("plot", "spark"):
            return _import_module(f"{__name__}.{name}")
        if name in __all__:
            return getattr(_import_module(f"{__name__}._tables"), name)
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")

    def __dir__() -> list[str]:
        return sorted({*globals(), *__all__})
