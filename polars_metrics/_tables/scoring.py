"""A stored format: the score functions that version 0.3.0 pickled name their loader by this path."""

from polars_metrics._tuning.function import _unpickle

__all__ = ["_unpickle"]
