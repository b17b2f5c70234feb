"""Charts of the metrics, on Altair. They need the `plot` extra.

Each function takes a frame, aggregates it in Polars and returns an Altair chart. Models
are told apart by colour and by dash or shape, and are compared on the rows complete for all of them. A chart
of predictions holds at most 8 models and 24 panels.
"""

try:
    import altair as _altair  # noqa: F401
except ModuleNotFoundError as _error:
    raise ImportError(
        'pm.plot needs Altair. In your clone of polars_metrics, install the extra: pip install ".[plot]"'
    ) from _error

from polars_metrics.plot._calibration import calibration
from polars_metrics.plot._confusion import confusion_matrix
from polars_metrics.plot._decision import decision
from polars_metrics.plot._distribution import risk_distribution
from polars_metrics.plot._forest import forest
from polars_metrics.plot._gains import gains
from polars_metrics.plot._residuals import residuals
from polars_metrics.plot._scores import precision_recall, roc
from polars_metrics.plot._survival import brier_over_time
from polars_metrics.plot._trend import trend

__all__ = [
    "brier_over_time",
    "calibration",
    "confusion_matrix",
    "decision",
    "forest",
    "gains",
    "precision_recall",
    "residuals",
    "risk_distribution",
    "roc",
    "trend",
]
