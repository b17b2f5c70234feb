"""Metrics of a Spark DataFrame: for each group, or from a tally of all its rows. Needs the extra `spark`."""

try:
    import pyarrow as _pyarrow  # type: ignore[import-untyped]  # noqa: F401
    import pyspark as _pyspark  # noqa: F401
except ImportError as _error:
    raise ImportError(
        'polars_metrics.spark needs PySpark and PyArrow. In a clone, run: pip install ".[spark]"'
    ) from _error

from polars_metrics.spark._groups import apply, evaluate
from polars_metrics.spark._tally import tally

__all__ = ["apply", "evaluate", "tally"]
